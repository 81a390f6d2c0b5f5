//! What users do to placed nodes comes out right by the next update.

use hecs_assets::{glam::*, hecs::Entity, *};

use crate::support::{Game, models::*};

/// A robot at height 0: its placement, body, arm, hand and head.
fn placed() -> (Game, [Entity; 5]) {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let robot = game.spawn_model("robot.model", 0.0);
    game.settle();
    let [body, arm, hand, head] =
        ["body", "arm", "hand", "head"].map(|name| game.node(robot, name));
    (game, [robot, body, arm, hand, head])
}

#[test]
fn an_edited_node_moves_its_subtree_and_stays_edited() {
    let (mut game, [robot, _, arm, hand, head]) = placed();
    game.attachment(arm).local_mut().scale = DVec3::splat(2.0);
    game.update();
    assert_eq!(
        [hand, head].map(|node| game.position(node)),
        [[211.0, 0.0, 0.0], [1001.0, 0.0, 0.0]]
    );
    game.move_to(robot, 5.0);
    game.update();
    assert_eq!(
        [hand, head].map(|node| game.position(node)),
        [[211.0, 5.0, 0.0], [1001.0, 5.0, 0.0]]
    );
}

#[test]
fn an_overwritten_attachment_is_noticed_and_so_are_its_edits() {
    let (mut game, [_, body, arm, hand, _]) = placed();
    game.world
        .insert_one(arm, TransformAttachment::new(body, LocalPose::from_xyz(20.0, 0.0, 0.0)))
        .unwrap();
    game.update();
    assert_eq!(game.position(hand), [121.0, 0.0, 0.0]);
    game.attachment(arm).local_mut().translation.x = 30.0;
    game.update();
    assert_eq!(game.position(hand), [131.0, 0.0, 0.0]);
}

#[test]
fn a_reparented_node_follows_its_new_parent_and_goes_with_its_placement() {
    let (mut game, [robot, _, arm, hand, _]) = placed();
    let crane = game.world.spawn((Transform64::from_xyz(0.0, 9.0, 0.0),));
    game.attachment(arm).set_parent(crane);
    game.move_to(robot, -4.0);
    game.update();
    assert_eq!(game.position(hand), [110.0, 9.0, 0.0]);
    game.world.despawn(robot).unwrap();
    game.update();
    assert_eq!(game.count::<Name>(), 0);
}

#[test]
fn a_node_with_no_attachment_is_moved_by_its_world_pose() {
    let (mut game, [_, body, arm, hand, _]) = placed();
    game.world.remove_one::<TransformAttachment>(arm).unwrap();
    game.move_to(arm, 6.0);
    game.update();
    assert_eq!(game.position(hand), [100.0, 6.0, 0.0]);
    game.world.insert_one(arm, TransformAttachment::new(body, LocalPose::IDENTITY)).unwrap();
    game.update();
    assert_eq!(game.position(hand), [101.0, 0.0, 0.0]);
}

#[test]
fn a_despawned_node_takes_its_subtree_but_not_the_users_entities() {
    let (mut game, [robot, _, arm, hand, _]) = placed();
    let ring = game.world.spawn((TransformAttachment::new(hand, LocalPose::IDENTITY),));
    game.update();
    game.world.despawn(arm).unwrap();
    game.move_to(robot, 5.0);
    game.update();
    assert_eq!(game.names(), ["body", "head"]);
    assert_eq!(game.position(ring), [111.0, 0.0, 0.0], "a dead parent leaves the last pose");
    let instance = game.world.get::<&PrefabInstance>(robot).unwrap();
    assert_eq!((instance.entity_of("hand"), instance.drawn().count()), (None, 2));
}

#[test]
fn a_chain_of_attached_placements_is_right_within_one_update() {
    let (mut game, [first, ..]) = placed();
    // Spawned so that each hangs from a later one.
    let chain: Vec<_> =
        (0..4).map(|_| game.spawn_model("robot.model", 0.0)).chain([first]).collect();
    game.update();
    for pair in chain.windows(2) {
        let attachment = TransformAttachment::new(game.node(pair[1], "arm"), LocalPose::IDENTITY);
        game.world.insert_one(pair[0], attachment).unwrap();
    }
    game.move_to(first, 2.0);
    game.update();
    assert_eq!(game.position(game.node(chain[0], "arm")), [55.0, 2.0, 0.0]);
}

#[test]
fn a_ring_of_parents_keeps_its_poses() {
    let (mut game, [robot, _, _, hand, _]) = placed();
    game.world.insert_one(robot, TransformAttachment::new(hand, LocalPose::IDENTITY)).unwrap();
    (0..3).for_each(|_| game.update());
    assert_eq!(game.position(hand), [111.0, 0.0, 0.0]);
}

#[test]
fn an_idle_frame_writes_no_pose() {
    let (mut game, [robot, _, _, hand, _]) = placed();
    game.move_to(hand, 77.0);
    game.update();
    assert_eq!(game.position(hand), [0.0, 77.0, 0.0]);
    game.move_to(robot, 1.0);
    game.update();
    assert_eq!(game.position(hand), [111.0, 1.0, 0.0]);
}
