//! Saving what the game did to a model's nodes.

use super::*;

#[test]
fn a_placement_that_is_only_animated_saves_no_node() {
    let (mut game, _, robot) = with_robot();
    game.world.insert_one(robot, Animator::playing("nod")).unwrap();
    game.run(0.5);
    assert!(!String::from_utf8(game.save_bytes()).unwrap().contains("nodes"));
}

#[test]
fn every_component_of_a_node_comes_back_changed_or_removed() {
    let (mut game, _, robot) = with_robot();
    let [body, arm, hand, head] = ["body", "arm", "hand", "head"].map(|it| game.node(robot, it));
    let second_primitive =
        game.world.get::<&PrefabInstance>(robot).unwrap().drawn().last().unwrap();
    game.edit::<ShadedGeometry>(second_primitive).material = game.part_of_robot(robot, 1);
    game.edit::<MorphWeights>(head)[1] = 0.75;
    game.edit::<Camera>(head).far = None;
    game.world.remove::<(Light, Health, Extras)>(hand).unwrap();
    game.world.remove_one::<ShadedGeometry>(body).unwrap();
    let lamp = Light::new(LightKind::Directional);
    game.world.insert(arm, (lamp, Name::new("wing"), SGMesh::new("sword.model"))).unwrap();
    game.rest();

    let (next, entities) = game.saved_and_loaded();
    let [body, arm, hand, head] =
        ["body", "arm", "hand", "head"].map(|it| next.node(entities[0], it));
    let instance = next.world.get::<&PrefabInstance>(entities[0]).unwrap();
    let materials: Vec<_> = instance.drawn().map(|node| next.material_name(node)).collect();
    assert_eq!(materials, [None, Some("steel"), Some("steel"), Some("steel"), Some("gold")]);
    assert_eq!(next.read::<MorphWeights>(head).unwrap()[..], [0.0, 0.75]);
    assert_eq!(next.read::<Camera>(head).map(|it| (it.near, it.far)), Some((0.1, None)));
    assert_eq!(
        (next.read::<Light>(hand), next.read::<Health>(hand), next.read::<Extras>(hand)),
        (None, None, None)
    );
    assert_eq!((next.read::<Light>(arm), next.read::<Light>(body)), (Some(lamp), None));
    assert_eq!(next.read::<Name>(arm).unwrap(), "wing");
    assert_eq!(next.position(next.node(arm, "blade")), [11.5, 0.0, 0.0]);
}

#[test]
fn nodes_come_back_detached_in_a_socket_and_under_plain_entities() {
    let (mut game, _, robot) = with_robot();
    let [arm, hand, head] = ["arm", "hand", "head"].map(|it| game.node(robot, it));
    let crane = game.world.spawn((Transform64::from_xyz(0.0, 0.0, 7.0),));
    game.world.remove_one::<TransformAttachment>(arm).unwrap();
    game.move_to(arm, 50.0);
    game.attachment(hand).set_parent(crane);
    game.world.insert_one(head, Socket::new(robot, "hand")).unwrap();
    game.rest();

    let (next, entities) = game.saved_and_loaded();
    let [arm, hand, head] = ["arm", "hand", "head"].map(|it| next.node(entities[0], it));
    assert_eq!(
        [arm, hand, head].map(|it| next.position(it)),
        [[0.0, 50.0, 0.0], [100.0, 0.0, 7.0], [100.0, 0.0, 7.0]]
    );
    assert!(next.read::<TransformAttachment>(arm).is_none());
    assert_eq!(next.read::<Socket>(head), Some(Socket::new(entities[0], "hand")));
}

#[test]
fn what_keeps_its_last_pose_comes_back_there() {
    let (mut game, _, robot) = with_robot();
    let [body, arm, hand, head] = ["body", "arm", "hand", "head"].map(|it| game.node(robot, it));
    let ring = game.world.spawn((Health(1), Socket::new(robot, "head")));
    game.rest();
    game.attachment(arm).set_parent(hand);
    game.world.despawn(head).unwrap();
    game.attachment(body).local_mut().translation.y = 5.0;
    game.rest();
    assert_eq!([arm, ring].map(|it| game.position(it)[0]), [11.0, 1001.0]);

    let (mut next, entities) = game.saved_and_loaded();
    next.run(0.0);
    let [arm, hand] = ["arm", "hand"].map(|it| next.node(entities[0], it));
    assert_eq!(
        [arm, hand, entities[1]].map(|it| next.position(it)),
        [[11.0, 0.0, 0.0], [111.0, 0.0, 0.0], [1001.0, 0.0, 0.0]]
    );
    assert_eq!(next.attachment(arm).parent(), hand);
}

#[test]
fn a_save_after_a_reload_knows_what_was_despawned_and_what_left_first() {
    let (mut game, shelf, robot) = with_robot();
    let (body, hand) = (game.node(robot, "body"), game.node(robot, "hand"));
    game.attachment(hand).set_parent(robot);
    game.world.despawn(body).unwrap();
    game.rest();
    shelf.save(&game, "robot.model", full_robot());
    game.rest();
    assert_eq!(game.saved_and_loaded().0.names(), ["hand"]);
}

#[test]
fn a_save_follows_a_later_export_in_all_that_the_game_left_alone() {
    let (mut game, _, robot) = with_robot();
    let hand = game.node(robot, "hand");
    game.attachment(hand).local_mut().scale.x = 2.0;
    game.edit::<Light>(hand).intensity = 3.0;
    let mut exported = full_robot();
    exported.nodes[2].local.translation.x = 200.0;
    exported.nodes[2].light.as_mut().unwrap().color = [1.0, 0.0, 0.0];
    exported.nodes[2].extras = Extras::new(Some(r#"{"health": 20}"#), None);

    let (mut next, _) = start_with(exported);
    let robot = next.load_save(game.save_bytes())[0];
    let hand = next.node(robot, "hand");
    let (local, light) = (*next.attachment(hand).local(), next.read::<Light>(hand).unwrap());
    assert_eq!((local.translation.x, local.scale.x), (200.0, 2.0));
    assert_eq!(
        (light.color, light.intensity, next.read(hand)),
        ([1.0, 0.0, 0.0], 3.0, Some(Health(20)))
    );
}

#[test]
fn a_graph_goes_on_in_the_middle_of_its_fade_beside_an_edit() {
    let (mut game, _, robot) = with_robot();
    let mut animator = Animator::following(game.assets.load("gaits.animgraph"));
    animator.set("speed", 0.25);
    game.world.insert_one(robot, animator).unwrap();
    game.rest();
    game.attachment(game.node(robot, "arm")).local_mut().scale.y = 3.0;
    game.run(0.5);
    game.edit::<Animator>(robot).trigger("jump");
    game.run(0.25);

    let (mut next, entities) = game.saved_and_loaded();
    let stance = |game: &Game, robot| {
        let animator = game.read::<Animator>(robot).unwrap();
        let poses = ["arm", "head"].map(|it| game.read::<Transform64>(game.node(robot, it)));
        (animator.state().map(String::from), animator.parameter("speed"), poses)
    };
    assert_eq!(stance(&next, entities[0]).0.unwrap(), "Jump");
    for _ in 0..12 {
        assert_eq!(stance(&next, entities[0]), stance(&game, robot));
        game.run(0.125);
        next.run(0.125);
    }
    assert_eq!(stance(&next, entities[0]).0.unwrap(), "Move");
}

#[test]
fn the_pose_that_a_removed_animator_left_is_saved() {
    let (mut game, _, robot) = with_robot();
    game.world.insert_one(robot, Animator::playing("wave")).unwrap();
    game.run(0.5);
    game.world.remove_one::<Animator>(robot).unwrap();
    let (next, entities) = game.saved_and_loaded();
    assert_eq!(next.position(next.node(entities[0], "arm")), [16.0, 0.0, 0.0]);
}

#[test]
fn changes_inside_a_placed_scene_come_back_even_where_they_undo_the_scene() {
    let level = scene_text(
        r#"{"name": "guard", "model": "robot.model", "components": {"health": 5},
            "nodes": [{"path": ["body", "arm"], "pose": {"translation": [20, 0, 0]}}]},
           {"name": "wreck", "model": "sword.model", "overrides": {"hidden": ["blade"]}}"#,
    );
    let (mut game, mut next) = (start(), start());
    game.files.insert("level.scene", level.clone());
    next.files.insert("level.scene", level);
    let placed = game.spawn_model("level.scene", 0.0);
    game.rest();
    assert!(!String::from_utf8(game.save_bytes()).unwrap().contains("nodes"));
    let (guard, wreck) = (game.node(placed, "guard"), game.node(placed, "wreck"));
    game.attachment(game.node(guard, "arm")).local_mut().translation.x = 10.0;
    game.world.remove_one::<Health>(guard).unwrap();
    game.world.remove_one::<Overrides>(wreck).unwrap();
    game.world.insert_one(wreck, SGMesh::new("cart.model")).unwrap();
    game.rest();
    game.world.despawn(game.node(game.node(wreck, "seat"), "arm")).unwrap();
    game.rest();

    let placed = next.load_save(game.save_bytes())[0];
    let guard = next.node(placed, "guard");
    assert_eq!(next.position(next.node(guard, "arm")), [11.0, 0.0, 0.0]);
    assert_eq!((next.read::<Health>(guard), next.count::<Overrides>()), (None, 0));
    assert_eq!((next.names(), next.count::<RestoreError>()), (game.names(), 0));
}

#[test]
fn the_paths_of_a_deep_model_stay_short() {
    let chain =
        |length: usize| tree(&Vec::from_iter((0..length).map(|i| ("link", i.checked_sub(1), 1.0))));
    let [short, long] = [100, 1000].map(|length| {
        let (mut game, _) = start_with(chain(length));
        let placement = game.spawn_model("robot.model", 0.0);
        game.rest();
        for attachment in game.world.query_mut::<&mut TransformAttachment>() {
            attachment.local_mut().translation.x = 2.0;
        }
        let (bytes, (mut next, _)) = (game.save_bytes(), start_with(chain(length)));
        let size = bytes.len();
        assert_eq!(next.load_save(bytes), [placement]);
        let tip = next.world.get::<&PrefabInstance>(placement).unwrap().entity(length - 1).unwrap();
        assert_eq!(next.position(tip)[0], 2.0 * length as f64);
        size
    });
    assert!(long < 10 * short, "{short} and {long} bytes");
}

#[test]
fn a_change_to_a_node_that_the_model_lacks_is_an_error_on_the_placement() {
    let mut game = start();
    let text = scene_text(
        r#"{"model": "robot.model", "nodes": [{"path": ["body", "tail"], "removed": true}]}"#,
    );
    let robot = game.load_save(text.into())[0];
    let error = game.read::<RestoreError>(robot).unwrap().to_string();
    assert!(error.starts_with("the model has no node \"body/tail\""), "{error}");
}
