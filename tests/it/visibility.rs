//! Showing and hiding, draw flags and instance data.

use hecs_assets::{hecs::Entity, render::MeshRow, scene::*, *};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::{Game, models::*};

const RED: InstanceData = InstanceData::tinted([1.0, 0.0, 0.0, 1.0]);
const BLUE: InstanceData = InstanceData::tinted([0.0, 0.0, 1.0, 1.0]);

fn with_hidden_arm() -> SceneBundle {
    let mut model = robot();
    model.nodes[1].hidden = true;
    model
}

/// The robot with a `cart` at 0.5 that nests another, and a `blade` at 0.25.
fn start(robot_model: SceneBundle) -> (Game, Shelf) {
    let mut cart = tree(&[("cart", None, 0.5)]);
    cart.nodes[0].model = Some("robot.model".into());
    let sword = tree(&[("blade", None, 0.25)]);
    Game::with_models([("robot.model", robot_model), ("cart.model", cart), ("sword.model", sword)])
}

/// One value for each mesh row, by its X, in the order of that.
fn rows<T>(game: &mut Game, value: impl Fn(&render::Tables, usize) -> Option<T>) -> Vec<(f32, T)> {
    let tables = &*render::tables(&mut game.world, &game.assets);
    let x = |mesh: &MeshRow| tables.transforms[mesh.transform as usize].0[0][3];
    let rows = tables.meshes.iter().enumerate();
    let mut rows: Vec<_> = rows.filter_map(|(at, it)| Some((x(it), value(tables, at)?))).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    rows
}

fn seen(game: &mut Game) -> Vec<f32> {
    let seen = rows(game, |tables, row| tables.meshes[row].is_seen().then_some(()));
    seen.into_iter().map(|(x, ())| x).collect()
}

/// What the README's loop draws.
fn queried(game: &mut Game) -> Vec<f64> {
    let drawn = game.world.query_mut::<(&Transform64, &ShadedGeometry)>().into_iter();
    let mut drawn: Vec<_> = drawn.map(|(pose, _)| pose.translation.x).collect();
    drawn.sort_by(f64::total_cmp);
    drawn
}

fn set(game: &mut Game, entity: Entity, component: impl hecs::Component) {
    game.world.insert_one(entity, component).unwrap();
    game.update();
}

fn saved_and_loaded(game: &Game, robot_model: SceneBundle) -> Game {
    let bytes = SavedScene::capture(&game.world, &game.assets).unwrap().to_bytes().unwrap();
    let (mut next, _) = start(robot_model);
    seen(&mut next);
    SavedScene::from_bytes(bytes).unwrap().spawn(&mut next.world, &next.assets);
    next.settle();
    next
}

#[test]
fn blinking_hides_nested_models_and_gear_and_moves_no_entity_or_row() {
    for flat_gear in [false, true] {
        let (mut game, _) = start(robot());
        seen(&mut game);
        let cart = game.spawn_model("cart.model", 0.0);
        game.settle();
        let rider = game.node(cart, "cart");
        let sword = game.world.spawn((SGMesh::new("sword.model"), Socket::new(rider, "hand")));
        if flat_gear {
            set(&mut game, sword, Flat);
        }
        set(&mut game, cart, Visibility::Shown);
        game.settle();
        let all = [0.5, 1.5, 11.5, 111.5, 111.75, 1001.5];
        let order = |game: &mut Game| {
            let entities = Vec::from_iter(game.world.iter().map(|entity| entity.entity()));
            (entities, rows(game, |tables, row| Some((row, tables.entity(row)))))
        };
        let before = order(&mut game);
        for frame in 0..4 {
            set(&mut game, cart, Visibility::shown_if(frame % 2 == 1));
            assert_eq!(seen(&mut game), if frame % 2 == 1 { &all[..] } else { &[] });
            assert_eq!(order(&mut game), before);
        }
        let arm = game.node(rider, "arm");
        set(&mut game, arm, Visibility::Hidden);
        assert_eq!(seen(&mut game), [0.5, 1.5, 1001.5]);
        assert_eq!(seen(&mut saved_and_loaded(&game, robot())), [0.5, 1.5, 1001.5]);
        game.world.remove_one::<Socket>(sword).unwrap();
        game.update();
        assert_eq!(seen(&mut game), [0.5, 1.5, 111.75, 1001.5]);
    }
}

#[test]
fn what_a_file_hides_can_be_shown_and_stays_so_through_a_reload_and_a_save() {
    let (mut game, shelf) = start(with_hidden_arm());
    let placement = game.spawn_model("robot.model", 0.0);
    game.settle();
    assert_eq!(queried(&mut game), [1.0, 1001.0]);
    assert_eq!(rows(&mut game, |_, _| Some(())).len(), 2);
    assert_eq!(game.world.get::<&PrefabInstance>(placement).unwrap().drawn().count(), 2);

    // Shown between two stages, as a clip would.
    let arm = game.node(placement, "arm");
    *game.world.get::<&mut Visibility>(arm).unwrap() = Visibility::Shown;
    systems::propagate(&game.world);
    systems::extract(&game.world, &game.assets);
    assert_eq!(seen(&mut game), [1.0, 11.0, 111.0, 1001.0]);
    shelf.save(&game, "robot.model", with_hidden_arm());
    game.settle();
    for game in [&mut saved_and_loaded(&game, with_hidden_arm()), &mut game] {
        assert_eq!(queried(game), [1.0, 11.0, 111.0, 1001.0]);
        assert_eq!(seen(game), [1.0, 11.0, 111.0, 1001.0]);
    }
}

#[test]
fn a_reload_hides_and_shows_what_the_file_now_says_in_nested_models_too() {
    let (mut game, shelf) = start(robot());
    seen(&mut game);
    game.spawn_model("cart.model", 0.0);
    game.settle();
    shelf.save(&game, "robot.model", with_hidden_arm());
    game.settle();
    assert_eq!(
        (queried(&mut game), seen(&mut game)),
        (vec![0.5, 1.5, 1001.5], vec![0.5, 1.5, 1001.5])
    );
    shelf.save(&game, "robot.model", robot());
    game.settle();
    assert_eq!((queried(&mut game).len(), seen(&mut game).len()), (5, 5));

    let mut cart = tree(&[("cart", None, 0.5)]);
    (cart.nodes[0].model, cart.nodes[0].hidden) = (Some("robot.model".into()), true);
    shelf.save(&game, "cart.model", cart);
    game.settle();
    assert_eq!((queried(&mut game), seen(&mut game)), (vec![], vec![]));
}

#[test]
fn a_placement_made_with_no_systems_hides_what_its_file_does() {
    let mut game = Game::new();
    let mut model = with_hidden_arm();
    model.nodes[3].draw = DrawFlags::SHADOWS_ONLY;
    let prefab = game.assets.compile(&model).unwrap();
    game.assets[&prefab].place(&mut game.world, Transform64::IDENTITY);
    assert_eq!((queried(&mut game), seen(&mut game)), (vec![1.0], vec![1.0]));
    assert_eq!(game.assets[&prefab].bounds().unwrap().max.x, 2.0);
}

#[test]
fn with_no_tables_a_query_misses_what_is_hidden_and_a_hidden_light_is_always_off() {
    for has_tables in [false, true] {
        let mut model = robot();
        let lamp = model.add_node(Node::new("lamp", Some(2), LocalPose::IDENTITY));
        model.nodes[lamp].light = Some(Light::new(LightKind::Point));
        let (mut game, _) = start(model);
        if has_tables {
            seen(&mut game);
        }
        let placement = game.spawn_model("robot.model", 0.0);
        game.settle();
        let arm = game.node(placement, "arm");
        set(&mut game, arm, Visibility::Hidden);
        assert_eq!(queried(&mut game).len(), if has_tables { 4 } else { 2 });
        assert_eq!(game.count::<Light>(), 0);
        game.world.remove_one::<Visibility>(arm).unwrap();
        game.update();
        assert_eq!((queried(&mut game).len(), game.count::<Light>()), (4, 1));
    }
}

#[test]
fn overrides_show_and_hide_every_node_of_a_name_in_flat_placements_too() {
    let mut model = tree(&[
        ("wall", None, 1.0),
        ("proxy", None, 2.0),
        ("proxy", Some(0), 2.0),
        ("rubble", None, 4.0),
        ("rubble", None, 5.0),
    ]);
    (model.nodes[3].hidden, model.nodes[4].hidden) = (true, true);
    for flat in [false, true] {
        let (mut game, shelf) = start(model.clone());
        let room = game.spawn_model("robot.model", 0.0);
        if flat {
            set(&mut game, room, Flat);
        }
        game.settle();
        assert_eq!(seen(&mut game), [1.0, 2.0, 3.0]);
        set(&mut game, room, Overrides::new().with_hidden("proxy").with_shown("rubble"));
        assert_eq!(seen(&mut game), [1.0, 4.0, 5.0]);
        shelf.save(&game, "robot.model", model.clone());
        game.settle();
        assert_eq!(seen(&mut game), [1.0, 4.0, 5.0]);
        assert_eq!(seen(&mut saved_and_loaded(&game, model.clone())), [1.0, 4.0, 5.0]);
        set(&mut game, room, Overrides::new().with_hidden("wall/proxy"));
        assert_eq!(seen(&mut game), [1.0, 2.0]);
    }
}

#[test]
fn gear_is_hidden_with_a_node_above_its_socket_in_flat_placements_too() {
    for flat in [false, true] {
        let (mut game, _) = start(with_hidden_arm());
        seen(&mut game);
        let robot = game.spawn_model("robot.model", 0.0);
        if flat {
            set(&mut game, robot, Flat);
        }
        let sword = game.world.spawn((SGMesh::new("sword.model"), Socket::new(robot, "hand")));
        game.settle();
        assert_eq!(seen(&mut game), [1.0, 1001.0], "flat: {flat}");
        set(&mut game, robot, Overrides::new().with_shown("arm"));
        assert_eq!(seen(&mut game), [1.0, 11.0, 111.0, 111.25, 1001.0], "flat: {flat}");
        set(&mut game, sword, RED);
        // Gear can stand in for a part that the overrides take out.
        set(&mut game, robot, Overrides::new().with_shown("arm").with_hidden("hand"));
        assert_eq!(seen(&mut game), [1.0, 11.0, 111.25, 1001.0], "flat: {flat}");
        set(&mut game, robot, Overrides::new());
        assert_eq!(seen(&mut game), [1.0, 1001.0], "flat: {flat}");
        game.world.remove_one::<Socket>(sword).unwrap();
        game.update();
        assert_eq!(seen(&mut game), [1.0, 111.25, 1001.0], "flat: {flat}");
    }
}

#[test]
fn rows_have_the_flags_of_their_nodes_under_those_of_their_placement() {
    let mut model = robot();
    model.nodes[0].draw = DrawFlags::NO_SHADOW.with_layers(6);
    model.nodes[2].draw = DrawFlags::SHADOWS_ONLY;
    let near = DetailRange::Distance { min: 10.0, max: None };
    model.nodes[3].detail = Some(DetailLevel::new(0, 1, near));
    let flags = |tables: &render::Tables, row: usize| {
        let mesh = tables.meshes[row];
        Some((mesh.is_seen(), mesh.casts_shadow(), tables.layers[row]))
    };
    for flat in [false, true] {
        let (mut game, _) = start(model.clone());
        seen(&mut game);
        let placement = game.spawn_model("robot.model", 0.0);
        if flat {
            set(&mut game, placement, Flat);
        }
        game.settle();
        assert_eq!(queried(&mut game), if flat { &[][..] } else { &[1.0, 11.0] });
        let of_file = [(1.0, (true, false, 6)), (11.0, (true, true, 1)), (111.0, (false, true, 1))];
        assert_eq!(rows(&mut game, flags), of_file);
        set(&mut game, placement, DrawFlags::DEFAULT.with_layers(8));
        let in_layer = of_file.map(|(x, (seen, casts, _))| (x, (seen, casts, 8)));
        assert_eq!(rows(&mut game, flags), in_layer);
        assert_eq!(rows(&mut saved_and_loaded(&game, model.clone()), flags), in_layer);
    }
}

#[test]
fn a_new_tint_changes_one_row_and_reaches_the_nodes_of_a_reload() {
    let data = |tables: &render::Tables, row: usize| {
        Some(tables.instances[tables.meshes[row].instance() as usize])
    };
    let (mut game, shelf) = start(tree(&[("body", None, 1.0), ("arm", Some(0), 10.0)]));
    seen(&mut game);
    let (team, _) = (game.spawn_model("robot.model", 0.0), game.spawn_model("sword.model", 0.0));
    game.settle();
    let arm = game.node(team, "arm");
    set(&mut game, arm, BLUE);
    set(&mut game, team, InstanceData { values: [f32::INFINITY; 4], ..RED });
    let tables = render::tables(&mut game.world, &game.assets);
    let _ = tables.meshes.take_changes().count() + tables.instances.take_changes().count();
    set(&mut game, team, RED);
    let tables = render::tables(&mut game.world, &game.assets);
    assert_eq!(tables.meshes.take_changes().count(), 0);
    assert_eq!(Vec::from_iter(tables.instances.take_changes().map(|it| it.1)), [[RED]]);

    shelf.save(&game, "robot.model", robot());
    game.settle();
    let expected =
        [(0.25, InstanceData::DEFAULT), (1.0, RED), (11.0, BLUE), (111.0, BLUE), (1001.0, RED)];
    assert_eq!(rows(&mut game, data), expected);
    assert_eq!(rows(&mut saved_and_loaded(&game, robot()), data), expected);
}

/// Whether an entity is hidden, and its data, by asking each of its ancestors.
fn by_ancestors(world: &hecs::World, entity: Entity) -> (bool, InstanceData) {
    let upwards = || [entity].into_iter().chain(hierarchy::ancestors(world, entity));
    let hides = |it| world.get::<&Visibility>(it).is_ok_and(|it| *it == Visibility::Hidden);
    let data = upwards().find_map(|it| world.get::<&InstanceData>(it).ok().map(|data| *data));
    (upwards().any(hides), data.unwrap_or_default())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn in_any_play_each_row_is_as_its_ancestors_say(
        steps in prop::collection::vec((0..13u8, any::<usize>(), any::<usize>(), any::<bool>()), 1..60),
    ) {
        let (mut game, shelf) = start(robot());
        seen(&mut game);
        game.spawn_model("cart.model", 0.0);
        game.settle();
        for (kind, first, second, ends_frame) in steps {
            let posed = game.world.query_mut::<(Entity, &Transform64)>().into_iter();
            let all: Vec<_> = posed.map(|(entity, _)| entity).collect();
            let pick = |index: usize| *all.get(index % all.len().max(1)).unwrap_or(&Entity::DANGLING);
            let (a, b, world) = (pick(first), pick(second), &mut game.world);
            match kind {
                0 | 1 => drop(world.insert_one(a, Visibility::shown_if(second % 3 == 0))),
                2 => drop(world.remove_one::<Visibility>(a)),
                3 => drop(world.insert_one(a, InstanceData::tinted([(second % 9) as f32; 4]))),
                4 => drop(world.remove_one::<InstanceData>(a)),
                5 | 6 => drop(hierarchy::attach(world, a, b)),
                7 => hierarchy::detach(world, a),
                8 => drop(world.despawn(a)),
                9 => drop(world.spawn((SGMesh::new("robot.model"), Transform64::IDENTITY, RED))),
                10 => drop(world.spawn((SGMesh::new("sword.model"), Transform64::IDENTITY, Flat))),
                11 => drop(game.spawn_model("cart.model", 0.0)),
                _ => {
                    let small = tree(&[("body", None, 1.0), ("arm", Some(0), 10.0)]);
                    shelf.save(&game, "robot.model", if second % 2 == 0 { robot() } else { small });
                }
            }
            if ends_frame {
                game.update();
                let rows = rows(&mut game, |tables, row| {
                    let mesh = tables.meshes[row];
                    let data = tables.instances[mesh.instance() as usize];
                    Some((tables.entity(row)?, (!mesh.is_seen(), data)))
                });
                prop_assert_eq!(rows.len(), game.count::<ShadedGeometry>() + game.count::<FlatInstance>());
                for (_, (entity, found)) in rows {
                    prop_assert_eq!(found, by_ancestors(&game.world, entity));
                }
            }
        }
    }
}
