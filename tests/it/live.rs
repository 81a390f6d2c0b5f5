//! Reloading in place, sockets, components from the file, overrides and nesting.

use hecs_assets::{hecs::Entity, scene::*, *};

use crate::support::{Game, models::*};

#[test]
fn a_reload_keeps_surviving_nodes_with_what_the_user_added() {
    let (mut game, shelf) = Game::with_models([("robot.model", robot())]);
    let robot = game.spawn_model("robot.model", 5.0);
    game.settle();
    let (arm, hand) = (game.node(robot, "arm"), game.node(robot, "hand"));
    game.world.insert_one(arm, 7_u32).unwrap();
    let ring = game.world.spawn((TransformAttachment::new(hand, LocalPose::IDENTITY),));

    let mut edited = tree(&[
        ("tail", Some(1), -5.0),
        ("body", None, 2.0),
        ("arm", Some(1), 20.0),
        ("hand", Some(2), 200.0),
    ]);
    edited.nodes[2].mesh = None;
    edited.nodes[3].light = Some(Light::new(LightKind::Point));
    shelf.save(&game, "robot.model", edited);
    game.settle();

    assert_eq!(game.names(), ["arm", "body", "hand", "tail"]);
    assert_eq!((game.node(robot, "arm"), *game.world.get::<&u32>(arm).unwrap()), (arm, 7));
    assert_eq!(game.position(ring), [222.0, 5.0, 0.0]);
    assert_eq!(game.position(game.node(robot, "tail")), [-3.0, 5.0, 0.0]);
    assert!(!game.world.satisfies::<&ShadedGeometry>(arm) && game.world.satisfies::<&Light>(hand));
    assert_eq!(game.world.get::<&PrefabInstance>(robot).unwrap().entity(2), Some(arm));
}

#[test]
fn a_reload_that_fails_leaves_the_placement() {
    let (mut game, shelf) = Game::with_models([("robot.model", robot())]);
    let placement = game.spawn_model("robot.model", 0.0);
    game.settle();
    let hand = game.node(placement, "hand");
    shelf.save(&game, "robot.model", tree(&[("ring", Some(0), 0.0)]));
    game.settle();
    assert_eq!((game.node(placement, "hand"), game.count::<PlacementError>()), (hand, 0));
}

#[test]
fn a_socket_is_set_before_loading_and_follows_in_the_same_frame() {
    let models = [
        ("robot.model", robot()),
        ("sword.model", tree(&[("blade", None, 0.5)])),
        ("ape.model", tree(&[("hand", None, 3.0)])),
    ];
    let (mut game, _) = Game::with_models(models);
    let robot = game.spawn_model("robot.model", 0.0);
    let socket = Socket::new(robot, "hand").with_local(LocalPose::from_xyz(0.0, 0.0, 1.0));
    let sword = game.world.spawn((SGMesh::new("sword.model"), socket));
    game.settle();
    let blade = game.node(sword, "blade");
    game.attachment(game.node(robot, "arm")).local_mut().translation.y = 4.0;
    game.update();
    assert_eq!(game.position(blade), [111.5, 4.0, 1.0]);

    game.world.insert_one(robot, SGMesh::new("ape.model")).unwrap();
    game.settle();
    assert_eq!(game.position(blade), [3.5, 0.0, 1.0]);
    game.world.remove_one::<Socket>(sword).unwrap();
    game.move_to(robot, 9.0);
    game.update();
    assert_eq!(game.position(blade), [3.5, 0.0, 1.0]);
}

#[test]
fn an_unknown_socket_lists_the_near_names() {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let robot = game.spawn_model("robot.model", 0.0);
    let ring = game.world.spawn((Socket::new(robot, "Hands"),));
    game.settle();
    let error = game.world.get::<&SocketError>(ring).unwrap().to_string();
    assert!(
        error.starts_with("the model has no node \"Hands\"; the nearest are \"hand\", \"head\""),
        "{error}"
    );
    game.world.get::<&mut Socket>(ring).unwrap().node = "arm/hand".into();
    game.update();
    assert_eq!((game.count::<SocketError>(), game.position(ring)), (0, [111.0, 0.0, 0.0]));
}

#[test]
fn rules_and_extras_give_components_and_run_once_a_prefab() {
    #[derive(Clone, Debug, PartialEq, serde::Deserialize)]
    struct Health(u32);
    #[derive(Clone)]
    struct Collider;

    let mut model = tree(&[("wall", None, 0.0), ("wall_collider", None, 0.0), ("door", None, 0.0)]);
    model.nodes[0].extras = Extras::new(Some(r#"{"health": 40}"#), None);
    model.nodes[2].extras = Extras::new(Some(r#"{"health": "lots"}"#), None);
    model.nodes[2].camera =
        Some(Camera::new(Projection::Perspective { fov_y: 1.0, aspect: None }, 0.1, None));
    let (mut game, _) = Game::with_models([("a.model", model)]);
    let (asked, questions) = std::sync::mpsc::channel();
    game.assets.add_extras_component::<Health>("health");
    game.assets.add_node_rule(move |node| {
        asked.send(()).unwrap();
        node.name.ends_with("_collider").then_some(Collider)
    });
    let placements = [0.0, 1.0].map(|y| game.spawn_model("a.model", y));
    game.settle();

    assert_eq!(
        (questions.try_iter().count(), game.count::<Health>(), game.count::<Collider>()),
        (3, 2, 2)
    );
    for placement in placements {
        assert_eq!(*game.world.get::<&Health>(game.node(placement, "wall")).unwrap(), Health(40));
        assert!(game.world.satisfies::<&Collider>(game.node(placement, "wall_collider")));
        assert!(game.world.satisfies::<(&Camera, &Extras)>(game.node(placement, "door")));
    }
    let instance = game.world.get::<&PrefabInstance>(placements[0]).unwrap();
    assert!(
        instance.prefab().warnings()[0].starts_with("node \"door\": extras: health: invalid type")
    );
}

fn material<T>(name: &str) -> Material<T> {
    let mut material = Material::default();
    material.name = name.into();
    material
}

/// The material of each of the robot's nodes; `-` where it draws nothing.
fn looks(game: &Game, robot: Entity) -> [String; 4] {
    ["body", "arm", "hand", "head"].map(|name| {
        let drawn = game.world.get::<&ShadedGeometry>(game.node(robot, name));
        drawn.map_or("-".into(), |drawn| game.assets[drawn.material].name.clone())
    })
}

#[test]
fn overrides_change_one_placement_and_can_be_taken_back() {
    let mut model = robot();
    (model.materials, model.variants) =
        (vec![material("steel"), material("gold")], vec!["royal".into()]);
    (model.meshes[0].primitives[0].material, model.meshes[0].primitives[0].variants) =
        (Some(0), vec![(0, 1)]);
    let (mut game, shelf) = Game::with_models([("robot.model", model.clone())]);
    let (rust, late) = (game.assets.add(material("rust")), game.assets.reserve());
    let [plain, royal, wreck] = [0.0; 3].map(|y| game.spawn_model("robot.model", y));
    game.world
        .insert_one(
            royal,
            Overrides::new().with_variant("royal").with_node_material("arm", late.clone()),
        )
        .unwrap();
    game.world
        .insert_one(
            wreck,
            Overrides::new().with_material("steel", rust).with_hidden("arm").with_hidden("hed"),
        )
        .unwrap();
    game.settle();
    assert_eq!(looks(&game, plain), ["steel"; 4]);
    assert_eq!(looks(&game, royal), ["gold"; 4]);
    assert_eq!(looks(&game, wreck), ["rust", "-", "-", "rust"]);
    assert!(
        game.world
            .get::<&OverridesError>(wreck)
            .unwrap()
            .to_string()
            .contains("no node \"hed\"; the nearest are \"head\"")
    );

    game.assets.set(&late, material("glass"));
    shelf.save(&game, "robot.model", model);
    game.settle();
    assert_eq!(looks(&game, royal), ["gold", "glass", "glass", "gold"]);
    assert_eq!(looks(&game, wreck), ["rust", "-", "-", "rust"]);

    game.world.remove_one::<Overrides>(wreck).unwrap();
    game.update();
    assert_eq!(
        (looks(&game, wreck), game.count::<OverridesError>()),
        (["steel"; 4].map(String::from), 0)
    );
    assert_eq!(game.assets.iter::<Material>().count(), 3, "the rust is freed");
}

fn holding(inner: &str) -> SceneBundle {
    let mut model = tree(&[("hull", None, 0.25), ("seat", Some(0), 0.5)]);
    model.nodes[1].model = Some(inner.into());
    model
}

#[test]
fn nested_models_come_move_hide_and_go_with_the_outer_one() {
    let (mut game, _) = Game::with_models([
        ("ship.model", holding("boat.model")),
        ("boat.model", holding("robot.model")),
        ("robot.model", robot()),
    ]);
    let ship = game.spawn_model("ship.model", 0.0);
    while game.count::<Name>() == 0 {
        game.update();
    }
    let hand = game.node(game.node(game.node(ship, "seat"), "seat"), "hand");
    game.move_to(ship, 3.0);
    game.update();
    assert_eq!(game.position(hand), [112.5, 3.0, 0.0]);
    game.world.insert_one(ship, Overrides::new().with_hidden("seat")).unwrap();
    game.update();
    assert_eq!(game.count::<ShadedGeometry>(), 1);
    game.world.despawn(ship).unwrap();
    game.update();
    assert_eq!((game.count::<Name>(), game.assets.len()), (0, 0));
}

#[test]
fn models_that_nest_each_other_are_an_error() {
    let (mut game, _) =
        Game::with_models([("a.model", holding("b.model")), ("b.model", holding("a.model"))]);
    game.spawn_model("a.model", 0.0);
    game.settle();
    let errors: Vec<_> =
        game.world.query_mut::<&PlacementError>().into_iter().map(|error| error.0.kind()).collect();
    assert_eq!(errors, [ErrorKind::Cycle]);
}
