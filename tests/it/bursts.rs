//! Many placements that come in one frame. Those with no component of the game's are built by column.

use std::collections::BTreeMap;

use hecs_assets::{glam::*, hecs::Entity, render::MatrixRow, scene::Material, *};

use crate::support::{Game, models::*};

const COUNT: usize = 2500;

/// A game with its tables on, and the handles of a rock, a robot and a camp that holds a rock.
fn start() -> (Game, [Handle<Prefab>; 3]) {
    let mut camp = tree(&[("tent", None, 7.0), ("spot", Some(0), 2.0)]);
    camp.nodes[1].model = Some("rock.model".into());
    let models = [
        ("rock.model", tree(&[("rock", None, 0.0)])),
        ("robot.model", robot()),
        ("camp.model", camp),
    ];
    let files = models.each_ref().map(|(file, _)| *file);
    let (mut game, _) = Game::with_models(models);
    let handles = files.map(|file| game.assets.load(file));
    game.settle();
    render::tables(&mut game.world, &game.assets);
    (game, handles)
}

/// Models by handle and by path, a rare one, and one that does not exist; each at a height of its own.
fn spawn(game: &mut Game, [rock, robot, _]: &[Handle<Prefab>; 3], is_flat: bool) -> Vec<Entity> {
    let spawn = |index: usize| {
        let mesh = match index % 10 {
            _ if index.is_multiple_of(500) => SGMesh::new("robot.model#Node/arm"),
            0 => SGMesh::new("missing.model"),
            1 => SGMesh::new("camp.model"),
            2 => SGMesh::from(robot.clone()),
            3 => SGMesh::new("robot.model"),
            _ => SGMesh::from(rock.clone()),
        };
        let pose = Transform64::from_xyz(0.0, index as f64, 0.0);
        if is_flat { game.world.spawn((mesh, pose, Flat)) } else { game.world.spawn((mesh, pose)) }
    };
    (0..COUNT).map(spawn).collect()
}

/// The x and y of each row that is drawn, sorted.
fn picture(game: &mut Game) -> Vec<[i32; 2]> {
    let tables = render::tables(&mut game.world, &game.assets);
    let rows = tables.meshes.iter().map(|mesh| tables.transforms[mesh.transform as usize].0);
    let mut picture = Vec::from_iter(rows.map(|[x, y, _]| [x[3] as i32, y[3] as i32]));
    picture.sort();
    picture
}

#[test]
fn a_burst_lives_as_placements_with_a_component_of_the_games_do() {
    for is_flat in [false, true] {
        let [bare, tagged] = [false, true].map(|is_tagged| {
            let (mut game, handles) = start();
            let mut reader = PlacementReader::new();
            reader.read(&game.world);
            let all = spawn(&mut game, &handles, is_flat);
            for &entity in all.iter().filter(|_| is_tagged) {
                game.world.insert_one(entity, "scenery").unwrap();
            }
            game.update();
            let mut story = vec![picture(&mut game)];
            game.settle();
            // The rock in each camp counts too.
            assert_eq!(reader.read(&game.world).len(), COUNT + COUNT / 10);
            story.push(picture(&mut game));

            game.move_to(all[4], -1.0);
            game.world.insert_one(all[5], SGMesh::new("robot.model")).unwrap();
            game.world.despawn(all[2]).unwrap();
            game.update();
            story.push(picture(&mut game));
            let kinds = [game.count::<FlatInstance>(), game.count::<PlacementError>()];

            drop(handles);
            all.iter().for_each(|&entity| _ = game.world.despawn(entity));
            (0..3).for_each(|_| game.update());
            assert_eq!((picture(&mut game), game.names()), (vec![], vec![]));
            assert_eq!(game.assets.iter::<Prefab>().count(), 0);
            (story, kinds)
        });
        assert_eq!(bare.0[0].len(), 1500 + 500 * 4 + 250 * 3);
        assert!(bare.0[2].contains(&[0, -1]) && bare.0[2].contains(&[111, 5]));
        assert!(bare == tagged);
    }
}

#[test]
fn a_burst_leaves_the_worlds_other_entities_and_free_ids_as_they_were() {
    let (mut game, [rock, ..]) = start();
    let gone = Vec::from_iter((0..300).map(|_| game.world.spawn(("gone",))));
    let placement = (SGMesh::from(rock), Transform64::IDENTITY, Flat);
    let rocks = Vec::from_iter((0..100).map(|_| game.world.spawn(placement.clone())));
    gone.iter().for_each(|&entity| game.world.despawn(entity).unwrap());
    let reserved = game.world.reserve_entity();
    let free = Vec::from_iter(game.world.freelist());
    game.update();
    assert!(rocks.iter().all(|&rock| game.world.satisfies::<&FlatInstance>(rock)));
    assert!(game.world.contains(reserved) && !gone.iter().any(|&it| game.world.contains(it)));
    assert_eq!(Vec::from_iter(game.world.freelist()), free);
}

#[test]
fn one_material_among_many_equal_ones_is_drawn_as_it_is_written_and_written_back() {
    let (mut game, [rock, ..]) = start();
    let placement = (SGMesh::from(rock), Transform64::IDENTITY);
    let rocks = Vec::from_iter((0..1000).map(|_| game.world.spawn(placement.clone())));
    game.update();
    let moss = game.assets.add(Material::default());
    let nodes = Vec::from_iter(rocks.iter().map(|&rock| game.node(rock, "rock")));
    let stone = game.world.get::<&ShadedGeometry>(nodes[0]).unwrap().material;
    let mut paint = |nodes: &[Entity], material| {
        for &node in nodes {
            game.world.query_one_mut::<&mut ShadedGeometry>(node).unwrap().material = material;
        }
        game.update();
        let meshes = &render::tables(&mut game.world, &game.assets).meshes;
        meshes.iter().filter(|mesh| mesh.material == moss.id().index()).count()
    };
    for painted in [0..1, 255..257, 300..301, 999..1000, 0..1000] {
        assert_eq!(paint(&nodes[painted.clone()], moss.id()), painted.len());
        assert_eq!(paint(&nodes[painted], stone), 0);
    }
}

#[test]
fn each_of_many_flat_props_has_the_visibility_that_it_is_spawned_with() {
    let (mut game, [rock, ..]) = start();
    for index in 0..100 {
        let visibility = if index % 3 == 0 { Visibility::Hidden } else { Visibility::default() };
        let pose = Transform64::from_xyz(0.0, index.into(), 0.0);
        game.world.spawn((SGMesh::from(rock.clone()), pose, Flat, visibility));
    }
    game.update();
    let tables = render::tables(&mut game.world, &game.assets);
    let seen = tables.meshes.iter().filter(|mesh| mesh.is_seen());
    let mut heights =
        Vec::from_iter(seen.map(|it| tables.transforms[it.transform as usize].0[1][3] as i32));
    heights.sort();
    assert_eq!(heights, Vec::from_iter((0..100).filter(|index| index % 3 != 0)));
}

/// Rows are written in batches, with short ways for those that are whole, in order, or at the end.
#[test]
fn an_upload_of_the_changed_rows_has_each_of_many_props_where_it_is() {
    for (is_flat, has_index) in [(false, false), (false, true), (true, false), (true, true)] {
        let (mut game, [rock, ..]) = start();
        let (mut all, mut uploaded) = (Vec::<Entity>::new(), Vec::new());
        // How many to spawn, n to despawn every nth, n to move every nth, and the new poses' scale.
        let steps = [
            (203, 0, 0, 1.0),
            (0, 0, 1, 1.0),
            (0, 0, 1, -1.0),
            (0, 0, 7, 1.0),
            (0, 3, 2, 1.0),
            (150, 0, 0, -1.0),
            (0, 0, 1, -1.0),
            (0, 0, 67, 2.0),
            (70, 2, 1, 1.0),
            (5, 0, 1, -1e-20),
        ];
        for (step, (spawned, despawned, moved, scale)) in (0..).zip(steps) {
            let pose = |index: usize| {
                let place = dvec3(10.0 * index as f64, f64::from(step), 0.0);
                Transform64(DAffine3::from_mat3_translation(DMat3::IDENTITY * scale, place))
            };
            let is_chosen =
                |index: usize, every: usize| every > 0 && (index + 1).is_multiple_of(every);
            for index in (0..all.len()).rev().filter(|&index| is_chosen(index, despawned)) {
                game.world.despawn(all.remove(index)).unwrap();
            }
            for (index, &prop) in all.iter().enumerate().filter(|it| is_chosen(it.0, moved)) {
                *game.world.get::<&mut Transform64>(prop).unwrap() = pose(index);
            }
            for _ in 0..spawned {
                let prop = game.world.spawn((SGMesh::from(rock.clone()), pose(all.len())));
                if is_flat {
                    game.world.insert_one(prop, Flat).unwrap();
                }
                all.push(prop);
            }
            game.update();

            let drawn = all.iter().map(|&it| if is_flat { it } else { game.node(it, "rock") });
            let poses = all.iter().map(|&it| game.world.get::<&Transform64>(it).unwrap().0);
            let expected = BTreeMap::from_iter(drawn.zip(poses));
            if has_index {
                for (&entity, pose) in &expected {
                    let around = spatial::Region::sphere(pose.translation, 0.1);
                    let found = spatial::overlapping_bounds(&game.world, &game.assets, &around);
                    assert!(found.iter().any(|mesh| mesh.entity == entity));
                }
            }
            let tables = render::tables(&mut game.world, &game.assets);
            uploaded.resize(tables.transforms.len(), MatrixRow([[f32::NAN; 4]; 3]));
            for (first, rows) in tables.transforms.take_changes() {
                uploaded[first..first + rows.len()].copy_from_slice(rows);
            }
            assert_eq!(tables.meshes.len(), all.len());
            for (row, mesh) in tables.meshes.iter().enumerate() {
                let pose = expected[&tables.entity(row).unwrap()];
                assert_eq!(uploaded[mesh.transform as usize].to_affine(), pose.as_affine3a());
                assert_eq!(mesh.is_mirrored(), pose.x_axis.x < 0.0);
            }
        }
    }
}
