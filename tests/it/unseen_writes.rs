//! Writes that hecs does not report, and the stages that share a world with the user's systems.

use hecs_assets::{hecs::Entity, *};

use crate::support::{Game, models::*};

/// The first of `count` robots, each at the origin.
fn robots(count: usize) -> (Game, Entity) {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    let all: Vec<_> = (0..count).map(|_| game.spawn_model("robot.model", 0.0)).collect();
    game.settle();
    (game, all[count / 2])
}

#[test]
fn an_attachment_that_is_removed_and_kept_is_noticed_in_its_frame_each_time() {
    let (mut game, robot) = robots(1000);
    let (arm, hand) = (game.node(robot, "arm"), game.node(robot, "hand"));
    for height in [1.0, 2.0] {
        let kept = game.world.remove_one::<TransformAttachment>(arm).unwrap();
        game.move_to(arm, 50.0);
        game.move_to(robot, height);
        game.update();
        assert_eq!(game.position(hand), [100.0, 50.0, 0.0]);
        game.world.insert_one(arm, kept).unwrap();
        game.update();
        assert_eq!(game.position(hand), [111.0, height, 0.0]);
    }
}

#[test]
fn exchanged_attachments_are_noticed_at_once_in_a_small_world_or_after_a_touch_and_else_in_turn() {
    for (count, touches, frames) in [(10, false, 1), (1000, true, 1), (1000, false, 5)] {
        let (mut game, robot) = robots(count);
        let [arm, head, hand] = ["arm", "head", "hand"].map(|name| game.node(robot, name));
        let [a, b] = game.world.query_disjoint_mut::<&mut TransformAttachment, 2>([arm, head]);
        std::mem::swap(a.unwrap(), b.unwrap());
        if touches {
            render::touch(&mut game.world, robot);
        }
        (0..frames).for_each(|_| game.update());
        assert_eq!([head, hand].map(|node| game.position(node)[0]), [11.0, 1101.0]);
    }
}

#[test]
fn the_users_own_attachments_follow_however_they_are_exchanged_or_put_back() {
    let mut game = Game::new();
    let [left, right] =
        [-1.0, 1.0].map(|x| game.world.spawn((Transform64::from_xyz(x, 0.0, 0.0),)));
    let on = |parent, y| TransformAttachment::new(parent, LocalPose::from_xyz(0.0, y, 0.0));
    let [a, b] = [on(left, 1.0), on(right, 2.0)].map(|attachment| game.world.spawn((attachment,)));
    let places = |game: &mut Game| {
        game.update();
        [a, b].map(|entity| game.position(entity))
    };
    assert_eq!(places(&mut game), [[-1.0, 1.0, 0.0], [1.0, 2.0, 0.0]]);
    let [first, second] = game.world.query_disjoint_mut::<&mut TransformAttachment, 2>([a, b]);
    std::mem::swap(first.unwrap(), second.unwrap());
    assert_eq!(places(&mut game), [[1.0, 2.0, 0.0], [-1.0, 1.0, 0.0]]);

    let kept = std::mem::replace(game.attachment(a), on(right, 7.0));
    assert_eq!(places(&mut game)[0], [1.0, 7.0, 0.0]);
    *game.attachment(a) = kept;
    game.move_to(b, 99.0);
    assert_eq!(places(&mut game), [[1.0, 2.0, 0.0], [-1.0, 1.0, 0.0]]);
}

#[test]
fn a_written_pose_of_a_node_is_computed_again() {
    let (mut game, robot) = robots(1);
    let arm = game.node(robot, "arm");
    game.move_to(arm, 5.0);
    game.update();
    game.update();
    assert_eq!(game.position(arm), [11.0, 0.0, 0.0]);
}

#[test]
fn a_world_pose_is_set_through_parents_that_have_just_moved() {
    let (mut game, robot) = robots(1);
    let [arm, hand] = ["arm", "hand"].map(|name| game.node(robot, name));
    game.move_to(robot, 3.0);
    systems::set_world_pose(&game.world, arm, Transform64::from_xyz(0.0, 5.0, 0.0)).unwrap();
    systems::set_world_pose(&game.world, hand, Transform64::from_xyz(0.0, 0.0, 7.0)).unwrap();
    game.update();
    assert_eq!([arm, hand].map(|node| game.position(node)), [[0.0, 5.0, 0.0], [0.0, 0.0, 7.0]]);

    game.attachment(arm).local_mut().scale.x = 0.0;
    let error = systems::set_world_pose(&game.world, hand, Transform64::IDENTITY).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
fn the_stages_that_spawn_nothing_run_beside_a_system_of_the_users() {
    let (mut game, _) = Game::with_models([("a.model", skinned())]);
    let figure = game.world.spawn((SGMesh::new("a.model"), Animator::playing("slide"), 0_u32));
    game.settle();
    game.world.insert_one(figure, Animator::playing("slide")).unwrap();
    render::tables(&mut game.world, &game.assets);

    let (world, assets) = (&game.world, &game.assets);
    let mut score = world.get::<&mut u32>(figure).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            systems::animate(world, assets, 0.5);
            systems::propagate(world);
            systems::extract(world, assets);
        });
        *score += 1;
    });
    drop(score);
    let tables = render::tables(&mut game.world, &game.assets);
    assert_eq!(tables.joints[0].to_affine().translation.x, 0.5);
}
