//! Which events a change gives.

use super::*;

fn move_along_x(game: &mut Game, entity: Entity, x: f64) {
    game.world.insert_one(entity, Transform64::from_xyz(x, 0.0, 0.0)).unwrap();
}

#[test]
fn colliders_come_move_and_go_with_their_placement_flat_or_not() {
    for is_flat in [false, true] {
        let mut model = solid_robot();
        model.nodes[1].hidden = true;
        let (mut game, shelf) = Game::with_models([("robot.model", model.clone())]);
        let mut physics = Physics::default();
        assert_eq!(physics.step(&mut game), "");
        let robot = game.spawn_model("robot.model", 0.0);
        if is_flat {
            game.world.insert_one(robot, Flat).unwrap();
        }
        assert_eq!(physics.step(&mut game), "+1 +111");
        assert_eq!(game.count::<Colliders>(), if is_flat { 0 } else { 2 });
        game.world.insert_one(robot, Overrides::new().with_hidden("body")).unwrap();
        assert_eq!(physics.step(&mut game), "", "hidden nodes collide");
        move_along_x(&mut game, robot, 1000.0);
        assert_eq!(physics.step(&mut game), ">1001 >1111");

        game.world.insert_one(robot, Animator::playing("wave")).unwrap();
        systems::update_by(&mut game.world, &mut game.assets, 0.5);
        assert_eq!(physics.read(&game), ">1116");
        game.world.get::<&mut Animator>(robot).unwrap().stop_all();
        physics.step(&mut game);

        // The wall is a new copy of the same triangles.
        model.nodes[0].colliders = vec![wall(1.0)];
        model.nodes[2].colliders.clear();
        model.nodes[3].colliders.push(sphere(2.0));
        let hand = physics.colliders.values().map(|it| it.translation.x).fold(0.0, f64::max);
        shelf.save(&game, "robot.model", model);
        assert_eq!(physics.step(&mut game), format!("+2001 -{hand}"));
        game.world.despawn(robot).unwrap();
        assert_eq!(physics.step(&mut game), "-1001 -2001");
    }
}

#[test]
fn plain_edits_of_the_component_are_noticed() {
    let (mut game, _) = Game::with_models([("robot.model", solid_robot())]);
    let [robot, other] = [(); 2].map(|()| game.spawn_model("robot.model", 0.0));
    let mut physics = Physics::default();
    assert_eq!(physics.step(&mut game), "+1 +1 +111 +111");
    let [arm, hand] = ["arm", "hand"].map(|name| game.node(robot, name));
    edit(&mut game, hand)[0].offset.translation.x = 1.0;
    assert_eq!(physics.step(&mut game), ">112");
    edit(&mut game, hand)[0].layers = 4;
    assert_eq!(physics.step(&mut game), "+112 -112");
    edit(&mut game, hand)[0].enabled = false;
    assert_eq!(physics.step(&mut game), "-112");
    assert_eq!(colliders_of(&game, game.node(other, "hand")), [sphere(1.0)]);

    game.world.insert_one(arm, Colliders::from(sphere(3.0))).unwrap();
    assert_eq!(physics.step(&mut game), "+11");
    game.attachment(arm).local_mut().translation.x = 20.0;
    assert_eq!(physics.step(&mut game), ">21");
    game.world.remove_one::<Colliders>(arm).unwrap();
    assert_eq!(physics.step(&mut game), "-21");
}

#[test]
fn your_own_entities_collide_with_or_without_systems() {
    let (mut game, mut physics) = (Game::new(), Physics::default());
    let ball = game.world.spawn((Colliders::from(sphere(1.0)), Transform64::IDENTITY));
    assert_eq!(physics.read(&game), "+0");
    move_along_x(&mut game, ball, 2.0);
    assert_eq!(physics.read(&game), ">2");
    let attachment = TransformAttachment::new(ball, LocalPose::from_xyz(1.0, 0.0, 0.0));
    game.world.spawn((Colliders::from(sphere(1.0)), attachment));
    assert_eq!(physics.step(&mut game), "+3");
    move_along_x(&mut game, ball, 4.0);
    assert_eq!(physics.step(&mut game), ">4 >5");
    game.world.clear();
    game.world.spawn((Colliders::from(sphere(1.0)), Transform64::from_xyz(4.0, 0.0, 0.0)));
    assert_eq!(physics.step(&mut game), "+4 -4 -5");
}

#[test]
fn an_entity_that_takes_the_id_and_the_row_of_another_is_a_new_collider() {
    let (mut game, mut physics) = (Game::new(), Physics::default());
    game.update();
    let shared = Colliders::from(sphere(1.0));
    let spawn =
        |game: &mut Game, x| game.world.spawn((shared.clone(), Transform64::from_xyz(x, 0.0, 0.0)));
    let [first, second] = [1.0, 2.0].map(|x| spawn(&mut game, x));
    assert_eq!(physics.step(&mut game), "+1 +2");
    game.world.despawn(second).unwrap();
    game.world.despawn(first).unwrap();
    assert_eq!(spawn(&mut game, 3.0).id(), first.id());
    assert_eq!(physics.step(&mut game), "+3 -1 -2");
}

#[test]
fn an_invalid_shape_is_reported_once_and_cannot_be_saved() {
    let (mut game, mut physics) = (Game::new(), Physics::default());
    let mesh = TriangleMesh::new(vec![[0.0; 3]], vec![[0, 0, 7]]);
    let broken = Collider::new(ColliderShape::TriangleMesh(Arc::new(mesh)));
    let it = game.world.spawn((Colliders::from_iter([broken, sphere(1.0)]), Transform64::IDENTITY));
    assert_eq!(physics.step(&mut game), "! +0");
    move_along_x(&mut game, it, 1.0);
    assert_eq!(physics.step(&mut game), ">1");
    let error = SavedScene::capture(&game.world, &game.assets).unwrap_err();
    assert!(error.to_string().contains("a collider: vertex index 7"), "{error}");
    edit(&mut game, it)[0] = wall(1.0);
    assert_eq!(physics.step(&mut game), "+1");
}
