//! The tables that a renderer reads, against a plain recomputation from the entities.

use std::collections::BTreeMap;

use bytemuck::Pod;
use hecs_assets::{glam::*, hecs::Entity, render::*, scene::*, *};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::{Game, models::*};

/// What a GPU has after applying only the changes that were reported.
#[derive(Default)]
struct Buffers {
    transforms: Vec<MatrixRow>,
    meshes: Vec<MeshRow>,
    joints: Vec<MatrixRow>,
    weights: Vec<f32>,
}

impl Buffers {
    /// Returns the rows that were written to each.
    fn upload(&mut self, game: &mut Game) -> [usize; 4] {
        fn apply<T: Pod>(copy: &mut Vec<T>, table: &mut Table<T>) -> usize {
            copy.resize(table.len(), bytemuck::pod_read_unaligned(&[0x7f; 48][..size_of::<T>()]));
            let mut written = 0;
            for (first, rows) in table.take_changes() {
                copy[first..first + rows.len()].copy_from_slice(rows);
                written += rows.len();
            }
            assert_eq!(bytemuck::cast_slice::<T, u8>(copy), table.as_bytes());
            written
        }
        let tables = tables(&mut game.world, &game.assets);
        [
            apply(&mut self.transforms, &mut tables.transforms),
            apply(&mut self.meshes, &mut tables.meshes),
            apply(&mut self.joints, &mut tables.joints),
            apply(&mut self.weights, &mut tables.weights),
        ]
    }

    fn check(&mut self, game: &mut Game) {
        self.upload(game);
        let tables = tables(&mut game.world, &game.assets);
        let shift = DAffine3::from_translation(-tables.origin());
        let rows: BTreeMap<_, _> = self
            .meshes
            .iter()
            .enumerate()
            .map(|(i, row)| (tables.entity(i).unwrap(), row))
            .collect();
        let world = &game.world;
        assert_eq!([rows.len(), self.meshes.len()], [game.count::<ShadedGeometry>(); 2]);
        type Drawn<'a> = (Entity, &'a ShadedGeometry, Option<&'a MeshSkin>);
        for (entity, shaded, skin) in &mut world.query::<Drawn>() {
            let row = rows[&entity];
            assert_eq!(
                (row.geometry, row.material),
                (shaded.geometry.index(), shaded.material.index())
            );

            let pose =
                world.get::<&Transform64>(skin.map_or(entity, |skin| skin.placement)).unwrap();
            let transform = self.transforms[row.transform as usize].to_affine();
            assert_eq!(transform, (shift * pose.0).as_affine3a());

            let joints: Vec<_> = skin.map_or(Vec::new(), |skin| {
                let instance = world.get::<&PrefabInstance>(skin.placement).unwrap();
                instance.joint_matrices(world, &game.assets[skin.skin]).collect()
            });
            let found = &self.joints[row.first_joint as usize..][..row.joint_count as usize];
            assert_eq!(found.len(), joints.len());
            for (found, joint) in found.iter().zip(&joints) {
                assert!(found.to_affine().abs_diff_eq(*joint, 1e-3), "{found:?} is not {joint}");
            }
            let whole = transform * joints.first().copied().unwrap_or_default();
            assert_eq!(row.is_mirrored(), whole.matrix3.determinant() < 0.0);

            let weights = &self.weights[row.first_weight as usize..][..row.weight_count as usize];
            assert_eq!(weights, weights_of(world, entity).unwrap_or_default());
        }
    }
}

/// Only `face` is morphed, and its primitives have its name.
fn weights_of(world: &hecs::World, entity: Entity) -> Option<Vec<f32>> {
    world.get::<&Name>(entity).ok().filter(|name| **name == "face")?;
    let mut instances = world.query::<&PrefabInstance>();
    let instance =
        instances.iter().find(|instance| instance.entities().any(|own| own == entity))?;
    Some(world.get::<&MorphWeights>(instance.entity_of("face")?).ok()?.to_vec())
}

/// Rigid, skinned and morphed nodes, one with two primitives; the versions differ in each.
fn figure(version: usize) -> SceneBundle {
    let mut bundle = skinned();
    let mut face = triangle();
    let target = MorphTarget::new("", vec![Attribute::new(Semantic::Position, vec![[1.0; 3]; 3])]);
    face.morph_targets = vec![target; 1 + version];
    let face = bundle.add_mesh(face, None);
    let second = bundle.meshes[face].primitives[0].clone();
    bundle.meshes[face].primitives.push(second);
    bundle.add_node(Node::new("face", Some(0), LocalPose::from_xyz(0.0, 1.0, 0.0)).with_mesh(face));
    let rigid = bundle.add_mesh(triangle(), None);
    for i in 0..2 * version {
        let flipped = LocalPose::from_trs([1.0, 0.0, 0.0], DQuat::IDENTITY, [-1.0, 1.0, 1.0]);
        bundle.add_node(Node::new(format!("limb{i}"), Some(2 + i), flipped).with_mesh(rigid));
    }
    let joints = [0, 2].into_iter().take(1 + version % 2);
    bundle.skins[0] = Skin::new(joints.map(|node| (node, Affine3A::IDENTITY))).into();
    bundle
}

const FILES: [&str; 2] = ["0.model", "1.model"];

fn pick<Q: hecs::Query>(game: &Game, choice: usize) -> Option<Entity> {
    let mut all: Vec<_> = game.world.query::<hecs::With<Entity, Q>>().iter().collect();
    all.sort();
    all.get(choice % all.len().max(1)).copied()
}

fn act(
    game: &mut Game,
    shelf: &Shelf,
    own: ShadedGeometry,
    step: (u8, usize, usize),
) -> Option<()> {
    let (action, a, b) = step;
    let x = b as f64 - 20.5;
    let pose =
        LocalPose::from_trs([x, 1.0, 0.0], DQuat::from_rotation_y(x), [x.signum(), 1.0, 1.0]);
    let (placement, node) = (pick::<&SGMesh>(game, a), pick::<&Name>(game, a));
    let free = pick::<hecs::Without<&Transform64, &TransformAttachment>>(game, a);
    match action {
        0..3 => _ = game.spawn_model(FILES[a % 2], x),
        3 => game.world.insert_one(free?, Transform64(pose.to_affine())).ok()?,
        4 => *game.world.get::<&mut TransformAttachment>(node?).ok()?.local_mut() = pose,
        5 => {
            let parent = pick::<&Transform64>(game, b)?;
            game.world.get::<&mut TransformAttachment>(node?).ok()?.set_parent(parent);
        }
        6 => game.world.despawn(node?).ok()?,
        7 => game.world.despawn(free?).ok()?,
        8 => game.world.insert_one(placement?, SGMesh::new(FILES[b % 2])).ok()?,
        9 => shelf.save(game, FILES[a % 2], figure(b % 3)),
        10 if b % 4 == 0 => game.world.clear(),
        11 => set_origin(&mut game.world, [x, 1e3, 0.0]),
        12 => _ = game.world.spawn((own, Transform64(pose.to_affine()))),
        13 => {
            let hidden = Overrides::new().with_hidden(["face", "skin", "bone"][b % 3]);
            game.world.insert_one(placement?, hidden).ok()?;
        }
        14 => _ = game.world.remove_one::<Overrides>(placement?),
        15 => {
            game.world.get::<&mut MorphWeights>(pick::<&MorphWeights>(game, a)?).ok()?[0] = x as f32
        }
        16 => game.world.insert_one(placement?, Animator::playing("slide")).ok()?,
        17 => game.world.insert_one(node?, own).ok()?,
        18 => {
            game.world.remove_one::<ShadedGeometry>(pick::<&ShadedGeometry>(game, a)?).ok()?;
        }
        19 => {
            let mut taken = hecs::EntityBuilder::new();
            taken.add_bundle(game.world.take(placement?).ok()?);
            game.world.spawn(taken.build());
        }
        20 => Prefab::despawn(&mut game.world, placement?),
        21 => _ = game.world.remove_one::<TransformAttachment>(node?),
        _ => {}
    }
    Some(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn random_use_agrees_with_the_entities(steps in prop::collection::vec(((0..22_u8, 0..64_usize, 0..41_usize), 0..4_u8), 1..50)) {
        let (mut game, shelf) = Game::with_models([(FILES[0], figure(0)), (FILES[1], figure(1))]);
        let _kept = FILES.map(|file| game.assets.load::<Prefab>(file));
        let (geometry, material) = (game.assets.add(triangle()), game.assets.add(Material::default()));
        let own = ShadedGeometry { geometry: geometry.id(), material: material.id() };
        let mut buffers = Buffers::default();
        for (step, then) in steps {
            act(&mut game, &shelf, own, step);
            // Several actions in a frame, and frames that the renderer skips.
            if then > 0 {
                systems::update_by(&mut game.world, &mut game.assets, 0.125);
            }
            if then > 1 {
                buffers.check(&mut game);
            }
        }
        for entity in game.world.query_mut::<hecs::With<Entity, &Transform64>>().into_iter().collect::<Vec<_>>() {
            game.world.despawn(entity).unwrap();
        }
        game.update();
        buffers.check(&mut game);
        assert_eq!((buffers.transforms.len(), buffers.joints.len(), buffers.weights.len()), (0, 0, 0));
    }
}

fn crowd() -> (Game, Vec<Entity>, Buffers) {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let robots = (0..400).map(|i| game.spawn_model("robot.model", f64::from(i))).collect();
    game.settle();
    let mut buffers = Buffers::default();
    assert_eq!(buffers.upload(&mut game), [1600, 1600, 0, 0]);
    (game, robots, buffers)
}

#[test]
fn only_the_rows_that_changed_are_reported() {
    let (mut game, robots, mut buffers) = crowd();
    let mut frame = |game: &mut Game| {
        game.update();
        buffers.upload(game)
    };
    assert_eq!(frame(&mut game), [0; 4]);
    game.move_to(robots[7], -1.0);
    assert_eq!(frame(&mut game), [4, 0, 0, 0], "its nodes");
    game.attachment(game.node(robots[9], "arm")).local_mut().scale.x = -1.0;
    assert_eq!(frame(&mut game), [2, 2, 0, 0], "the arm and the hand, both mirrored");
    game.world.despawn(robots[3]).unwrap();
    game.spawn_model("robot.model", 0.5);
    assert_eq!(frame(&mut game)[0], 4);
    assert_eq!(buffers.transforms.len(), 1600, "the rows are used again");
}

#[test]
fn a_new_material_shows_in_its_frame() {
    let (mut game, robots, mut buffers) = crowd();
    let red = game.assets.add(Material::default());
    let paint = |game: &mut Game, robot| {
        let head = game.node(robot, "head");
        game.world.get::<&mut ShadedGeometry>(head).unwrap().material = red.id();
    };
    for pair in robots.chunks(50) {
        paint(&mut game, pair[0]);
        let painted = Overrides::new().with_node_material("arm", red.clone());
        game.world.insert_one(pair[1], painted).unwrap();
    }
    game.update();
    buffers.check(&mut game);

    // As many are added as removed.
    let [from, to] = [0, 1].map(|robot| game.node(robots[robot], "body"));
    let moved = game.world.remove_one::<ShadedGeometry>(from).unwrap();
    game.update();
    game.world.remove_one::<ShadedGeometry>(to).unwrap();
    game.world.insert_one(from, moved).unwrap();
    game.update();
    buffers.check(&mut game);
}

#[test]
fn a_despawned_placement_is_not_drawn_while_its_nodes_wait_for_the_budget() {
    let (mut game, robots, mut buffers) = crowd();
    systems::set_placement_budget(&mut game.world, Some(4));
    robots[1..].iter().for_each(|&robot| game.world.despawn(robot).unwrap());
    game.update();
    buffers.upload(&mut game);
    assert_eq!((buffers.meshes.len(), game.count::<ShadedGeometry>()), (4, 1596));
}

#[test]
fn an_entity_of_the_users_can_wear_a_placements_skin() {
    let (mut game, _) = Game::with_models([("a.model", skinned())]);
    let placement = game.spawn_model("a.model", 3.0);
    game.settle();
    let mut query =
        game.world.query_one::<(&ShadedGeometry, &MeshSkin)>(game.node(placement, "skin"));
    let worn = query.get().map(|(shaded, skin)| (*shaded, *skin, Transform64::IDENTITY)).unwrap();
    drop(query);
    let _kept = (game.assets.handle(worn.0.geometry), game.assets.handle(worn.0.material));
    game.world.spawn(worn);
    game.attachment(game.node(placement, "bone")).local_mut().translation.x = 2.0;
    game.update();
    let mut buffers = Buffers::default();
    buffers.check(&mut game);
    assert_eq!(buffers.meshes[0], buffers.meshes[1]);
    assert_eq!(buffers.joints[0].to_affine().translation.x, 2.0);

    game.world.despawn(placement).unwrap();
    game.update();
    buffers.upload(&mut game);
    let [row] = buffers.meshes[..] else { panic!("{:?}", buffers.meshes) };
    assert_eq!(row.joint_count, 0);
    assert_eq!(buffers.transforms[row.transform as usize].to_affine(), Affine3A::IDENTITY);
}
