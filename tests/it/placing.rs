//! From an `SGMesh` or a bundle to entities, and back.

use hecs_assets::{glam::*, hecs::World, scene::*, *};

use crate::support::{Game, models::*};

#[test]
fn nodes_become_entities_with_their_components() {
    let mut model = robot();
    model.nodes[0].mesh = None;
    let (mut game, _) = Game::with_models([("robot.model", model)]);
    let robot = game.spawn_model("robot.model", 5.0);
    game.settle();

    let instance = game.world.get::<&PrefabInstance>(robot).unwrap();
    let [body, arm, hand, head] = [0, 1, 2, 3].map(|node| instance.entity(node).unwrap());
    assert_eq!(instance.entity(4), None);
    assert_eq!(instance.drawn().collect::<Vec<_>>(), [arm, hand, head]);
    assert_eq!(instance.entity_of("hand"), Some(hand));
    assert_eq!(instance.entity_of("body/arm/hand"), Some(hand));
    assert_eq!(instance.entity_of("head/hand"), None);
    assert_eq!(instance.children_of("body").collect::<Vec<_>>(), [arm, head]);
    let bounds = Aabb { min: dvec3(11.0, 5.0, 0.0), max: dvec3(1002.0, 6.0, 0.0) };
    assert_eq!(instance.bounds(&game.world), Some(bounds));

    assert_eq!(game.position(hand), [111.0, 5.0, 0.0]);
    assert_eq!(*game.world.get::<&Name>(hand).unwrap(), "hand");
    assert!(!game.world.satisfies::<&ShadedGeometry>(body));
    let drawn = *game.world.get::<&ShadedGeometry>(hand).unwrap();
    assert_eq!(game.assets[drawn.geometry], triangle());
    assert_eq!(game.assets[drawn.material], Material::default());
    let attachment = game.world.get::<&TransformAttachment>(hand).unwrap();
    assert_eq!(
        (attachment.parent(), attachment.placement(), attachment.node_index()),
        (arm, Some(robot), Some(2))
    );
    assert_eq!(*attachment.local(), LocalPose::from_xyz(100.0, 0.0, 0.0));
    assert_eq!(game.world.get::<&TransformAttachment>(body).unwrap().parent(), robot);
}

#[test]
fn the_request_and_the_load_are_entities_while_the_model_loads() {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let placements = [0.0, 1.0].map(|y| game.spawn_model("robot.model", y));
    game.update();
    for placement in placements {
        assert_eq!(
            game.world.get::<&AssetRequest>(placement).unwrap().path().as_str(),
            "robot.model"
        );
    }
    let loads: Vec<_> = game
        .world
        .query_mut::<&Load>()
        .into_iter()
        .map(|load| (load.path().to_string(), load.state()))
        .collect();
    assert_eq!(loads, [("robot.model".into(), LoadState::Pending)]);
    game.settle();
    assert_eq!((game.count::<AssetRequest>(), game.count::<PrefabInstance>()), (0, 2));
}

#[test]
fn a_loaded_model_is_placed_by_the_place_stage_alone() {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let preloaded = game.assets.load::<Prefab>("./robot.model");
    game.assets.block_on(&preloaded).unwrap();
    let robot = game.spawn_model("robot.model", 5.0);
    systems::place(&mut game.world, &mut game.assets);
    assert_eq!(game.position(game.node(robot, "hand")), [111.0, 5.0, 0.0]);
}

#[test]
fn the_last_placement_frees_the_model() {
    let (mut game, _) = Game::with_models([("a.model", skinned())]);
    let [first, second] = [0.0, 1.0].map(|y| game.spawn_model("a.model", y));
    game.settle();
    let loaded = game.assets.len();
    game.world.despawn(first).unwrap();
    game.update();
    assert_eq!((game.count::<Name>(), game.assets.len()), (2, loaded));
    game.world.despawn(second).unwrap();
    game.update();
    assert_eq!((game.count::<Name>(), game.assets.len(), game.assets.total_bytes()), (0, 0, 0));
}

#[test]
fn placements_share_assets_and_never_joints() {
    let (mut game, _) = Game::with_models([("a.model", skinned())]);
    let placements = [0.0, 7.0].map(|y| game.spawn_model("a.model", y));
    game.settle();
    game.attachment(game.node(placements[1], "bone")).local_mut().translation.x = 3.0;
    game.update();

    let [a, b] = placements.map(|placement| {
        let node = game.world.entity(game.node(placement, "skin")).unwrap();
        let (skin, instance) = (
            *node.get::<&MeshSkin>().unwrap(),
            game.world.get::<&PrefabInstance>(placement).unwrap(),
        );
        assert_eq!(skin.placement, placement);
        let clip =
            game.world.get::<&AnimationClips>(placement).unwrap().named("slide").unwrap().id();
        let joints: Vec<_> =
            instance.joint_matrices(&game.world, &game.assets[skin.skin]).collect();
        (
            (*node.get::<&ShadedGeometry>().unwrap(), skin.skin, clip),
            joints,
            instance.bounds(&game.world).unwrap().min,
        )
    });
    assert_eq!(a.0, b.0);
    assert_eq!((a.1, a.2), (vec![Affine3A::IDENTITY], DVec3::ZERO));
    assert_eq!(
        (b.1, b.2),
        (vec![Affine3A::from_translation(vec3(3.0, 0.0, 0.0))], dvec3(3.0, 7.0, 0.0))
    );
}

#[test]
fn a_node_with_several_primitives_has_a_child_for_each() {
    let mut model = tree(&[("crate", None, 2.0)]);
    model.meshes[0].primitives.push(Primitive::new(triangle(), None));
    let (mut game, _) = Game::with_models([("a.model", model)]);
    let placement = game.spawn_model("a.model", 0.0);
    game.settle();
    let node = game.node(placement, "crate");
    let drawn: Vec<_> = game.world.get::<&PrefabInstance>(placement).unwrap().drawn().collect();
    assert_eq!(drawn.len(), 2);
    for primitive in drawn {
        assert_eq!(
            (game.attachment(primitive).parent(), game.position(primitive)),
            (node, [2.0, 0.0, 0.0])
        );
    }
    assert!(!game.world.satisfies::<&ShadedGeometry>(node));
}

#[test]
fn a_placement_that_fails_carries_the_error_until_it_loads() {
    let (mut game, shelf) = Game::with_models([]);
    let placement = game.spawn_model("late.model", 0.0);
    game.settle();
    assert_eq!(
        game.world.get::<&PlacementError>(placement).unwrap().to_string(),
        "late.model: not found"
    );
    shelf.save(&game, "late.model", robot());
    game.settle();
    assert_eq!((game.count::<PlacementError>(), game.count::<Name>()), (0, 4));
}

#[test]
fn swapping_keeps_the_old_model_until_the_new_one_is_there() {
    let (mut game, _) = Game::with_models([
        ("a.model", tree(&[("a", None, 1.0)])),
        ("b.model", tree(&[("b", None, 2.0)])),
    ]);
    let placement = game.spawn_model("a.model", 3.0);
    game.settle();
    game.world.insert_one(placement, SGMesh::new("b.model")).unwrap();
    game.update();
    assert_eq!(game.names(), ["a"]);
    game.update();
    assert_eq!(
        (game.names(), game.position(game.node(placement, "b"))),
        (vec!["b".into()], [2.0, 3.0, 0.0])
    );
    assert_eq!(game.assets.iter::<Prefab>().count(), 1);

    game.world.insert_one(placement, SGMesh::new("missing.model")).unwrap();
    game.settle();
    assert_eq!((game.names(), game.count::<PlacementError>()), (vec!["b".into()], 1));
    game.world.insert_one(placement, SGMesh::new("b.model")).unwrap();
    game.update();
    assert_eq!((game.count::<PlacementError>(), game.count::<AssetRequest>()), (0, 0));
}

#[test]
fn removing_the_sg_mesh_takes_the_model_away() {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let [placed, failed] = ["robot.model", "missing.model"].map(|path| game.spawn_model(path, 0.0));
    game.settle();
    for entity in [placed, failed] {
        game.world.remove_one::<SGMesh>(entity).unwrap();
        game.update();
        assert_eq!(game.world.entity(entity).unwrap().len(), 1, "only its pose is left");
    }
    assert_eq!((game.count::<Name>(), game.assets.len()), (0, 0));
}

#[test]
fn entities_that_repeat_after_a_clear_are_left_alone() {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    game.spawn_model("robot.model", 0.0);
    game.settle();
    game.spawn_model("other.model", 0.0);
    game.update();
    game.world.clear();
    game.world.extend((0..20_u32).map(|n| (n,)));
    game.update();
    assert_eq!((game.count::<u32>(), game.assets.len()), (20, 0));
    let again = game.spawn_model("robot.model", 2.0);
    game.settle();
    assert_eq!(
        (game.count::<Name>(), game.position(game.node(again, "arm"))),
        (4, [11.0, 2.0, 0.0])
    );
}

#[test]
fn a_placement_that_is_taken_to_another_world_gets_its_nodes_there() {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let placement = game.spawn_model("robot.model", 4.0);
    game.settle();
    let mut other = World::new();
    let moved = other.spawn(game.world.take(placement).unwrap());
    systems::update(&mut other, &mut game.assets);
    game.update();
    assert_eq!(game.count::<Name>(), 0);
    game.world = other;
    assert_eq!(
        (game.count::<Name>(), game.position(game.node(moved, "arm"))),
        (4, [11.0, 4.0, 0.0])
    );
}

#[test]
fn despawning_the_systems_own_entity_does_no_harm() {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let placement = game.spawn_model("robot.model", 4.0);
    game.settle();
    let own = game.world.iter().find(|entity| !entity.has::<Transform64>()).unwrap().entity();
    game.world.despawn(own).unwrap();
    game.update();
    assert_eq!(
        (game.count::<Name>(), game.position(game.node(placement, "arm"))),
        (4, [11.0, 4.0, 0.0])
    );
}

#[test]
fn a_bundle_is_placed_and_taken_back_without_systems() {
    let mut game = Game::new();
    let prefab = game.assets.compile(&robot()).unwrap();
    // More than one batch, into new archetypes and then into existing ones.
    for _ in 0..2 {
        let poses = (0..300).map(|y| Transform64::from_xyz(0.0, y.into(), 0.0));
        let placements = game.assets[&prefab].place_many(&mut game.world, poses);
        for (y, &placement) in placements.iter().enumerate() {
            let (hand, arm) = (game.node(placement, "hand"), game.node(placement, "arm"));
            assert_eq!(
                (game.position(hand), game.attachment(hand).parent()),
                ([111.0, y as f64, 0.0], arm)
            );
        }
        placements.into_iter().for_each(|placement| Prefab::despawn(&mut game.world, placement));
        assert_eq!(game.count::<Transform64>(), 0);
    }
    drop(prefab);
    game.assets.update();
    assert!(game.assets.is_empty());
}

#[test]
fn a_broken_bundle_is_refused_with_its_cause() {
    type Damage = fn(&mut SceneBundle);
    let cases: [(Damage, &str); 5] = [
        (|b| b.nodes[0].parent = Some(2), "node 0 is its own ancestor: the hierarchy has a cycle"),
        (|b| b.nodes[1].mesh = Some(1), "node 1: mesh index 1 is out of range (there are 1)"),
        (|b| b.nodes[3].local.scale.x = f64::NAN, "node 3: its pose is not finite"),
        (
            |b| b.meshes[0].primitives[0].material = Some(0),
            "mesh 0: primitive 0: material index 0 is out of range (there are 0)",
        ),
        (
            |b| b.meshes[0].primitives[0].geometry = triangle().with_indices(vec![0, 1, 3]).into(),
            "mesh 0: primitive 0: vertex index 3 is out of range (there are 3)",
        ),
    ];
    for (damage, cause) in cases {
        let mut bundle = robot();
        damage(&mut bundle);
        assert_eq!(Game::new().assets.compile(&bundle).unwrap_err().to_string(), cause);
    }
}

#[test]
fn a_chain_of_100_000_nodes_needs_no_deep_stack() {
    let mut bundle = SceneBundle::default();
    bundle.nodes.extend(
        (0..100_000_usize)
            .map(|i| Node::new("", i.checked_sub(1), LocalPose::from_xyz(1.0, 0.0, 0.0))),
    );
    let mut game = Game::new();
    let prefab = game.assets.compile(&bundle).unwrap();
    let placement = game.world.spawn((SGMesh::from(prefab),));
    game.update();
    let [first, last] = [0, 99_999]
        .map(|node| game.world.get::<&PrefabInstance>(placement).unwrap().entity(node).unwrap());
    game.attachment(first).local_mut().translation.y = 2.0;
    game.update();
    assert_eq!(game.position(last), [100_000.0, 2.0, 0.0]);
}

#[test]
fn labels_choose_a_scene_or_a_subtree() {
    let mut model = robot();
    model.nodes[0].local.scale = DVec3::splat(2.0);
    model.add_node(Node::new("moon", None, LocalPose::IDENTITY));
    for (name, root) in [("day", 0), ("night", 4)] {
        let mut scene = Scene::default();
        (scene.name, scene.roots) = (name.into(), vec![root]);
        model.scenes.push(scene);
    }
    let (mut game, _) = Game::with_models([("a.model", model)]);
    let [night, arm, wrong] = ["Scene/night", "Node/arm", "Node/harm"]
        .map(|label| game.spawn_model(&format!("a.model#{label}"), 3.0));
    game.settle();
    assert_eq!(game.names(), ["arm", "hand", "moon"]);
    assert_eq!(game.position(game.node(night, "moon")), [0.0, 3.0, 0.0]);
    assert_eq!(
        game.position(game.node(arm, "hand")),
        [200.0, 3.0, 0.0],
        "at the placement, scaled as in the model"
    );
    let error = game.world.get::<&PlacementError>(wrong).unwrap().to_string();
    assert!(
        error.starts_with("a.model#Node/harm: ") && error.contains("nearest are \"Node/arm\""),
        "{error}"
    );
}
