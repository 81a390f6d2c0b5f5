//! Which entities a save holds, and the entities that their components name.

use std::collections::HashMap;

use super::*;

#[test]
fn lights_cameras_and_direct_placements_are_saved() {
    let mut game = start();
    let sword = game.assets.load::<Prefab>("sword.model");
    game.assets.block_on(&sword).unwrap();
    let placed = game.assets[&sword].place(&mut game.world, Transform64::from_xyz(2.0, 0.0, 0.0));
    drop(sword);
    game.attachment(game.node(placed, "blade")).local_mut().translation.y = 1.0;
    let camera = full_robot().nodes[3].camera.unwrap();
    game.world.spawn((Light::new(LightKind::Point), Transform64::from_xyz(0.0, 4.0, 0.0)));
    game.world.spawn((camera,));
    game.rest();

    let (next, entities) = game.saved_and_loaded();
    assert_eq!(next.position(next.node(entities[0], "blade")), [2.5, 1.0, 0.0]);
    assert_eq!(
        (next.read(entities[1]), next.position(entities[1])),
        (Some(Light::new(LightKind::Point)), [0.0, 4.0, 0.0])
    );
    assert_eq!(
        (next.read(entities[2]), next.read::<Transform64>(entities[2])),
        (Some(camera), None)
    );
}

#[test]
fn an_entity_in_a_component_is_mapped_however_it_is_wrapped_and_a_number_is_not() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(transparent)]
    struct Owner(Entity);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(transparent)]
    struct Seed(u64);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Goal {
        Someone(Entity),
        Nowhere(String),
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Mind {
        owner: Owner,
        goal: Goal,
        seen: Vec<Option<Entity>>,
        grudges: HashMap<Entity, u8>,
        seed: Seed,
        score: u64,
    }
    let (mut game, _, robot) = with_robot();
    let mut next = start();
    for game in [&game, &next] {
        game.assets.add_saved_component::<Mind>("mind");
    }
    let waypoint = game.world.spawn((Transform64::from_xyz(3.0, 0.0, 0.0),));
    let bits = robot.to_bits().get();
    let mind = |robot, hand, waypoint, gone| Mind {
        owner: Owner(robot),
        goal: Goal::Someone(waypoint),
        seen: vec![Some(hand), None, Some(gone)],
        grudges: HashMap::from([(hand, 2)]),
        seed: Seed(bits),
        score: bits,
    };
    let gone = game.world.spawn(());
    game.world.spawn((mind(robot, game.node(robot, "hand"), waypoint, gone),));
    game.world.despawn(gone).unwrap();

    // So that no entity has the value that it had.
    next.world.spawn_batch([(); 20]).for_each(drop);
    let [robot, waypoint, thinker] = next.load_save(game.save_bytes())[..] else { panic!() };
    assert_eq!(
        next.read(thinker),
        Some(mind(robot, next.node(robot, "hand"), waypoint, Entity::DANGLING))
    );
    assert_eq!(next.position(waypoint), [3.0, 0.0, 0.0]);
}

#[test]
fn a_game_that_lacks_a_type_or_a_model_saves_their_references_again() {
    let (mut game, _, robot) = with_robot();
    game.world.spawn((Follows(game.node(robot, "hand")),));
    game.world.spawn((Follows(robot),));
    let mut unaware = Game::new();
    unaware.world.spawn_batch([(); 5]).for_each(drop);
    let entities = unaware.load_save(game.save_bytes());
    let error = unaware.read::<RestoreError>(entities[2]).unwrap().to_string();
    assert_eq!(error, "saved component \"follows\": no type is registered for it");

    let (next, entities) = unaware.saved_and_loaded();
    assert_eq!(next.read(entities[1]), Some(Follows(next.node(entities[0], "hand"))));
    assert_eq!(next.read(entities[2]), Some(Follows(entities[0])));
}

#[test]
fn what_hangs_from_a_node_is_not_drawn_before_that_node_is_placed() {
    let (mut game, _, robot) = with_robot();
    let on_hand = TransformAttachment::new(game.node(robot, "hand"), LocalPose::IDENTITY);
    game.world.spawn((SGMesh::new("sword.model"), on_hand));
    game.rest();

    let (mut next, shelf) = Game::with_models([("sword.model", sword())]);
    let entities = next.load_save(game.save_bytes());
    assert_eq!((next.names(), next.count::<ShadedGeometry>()), (vec!["blade".into()], 0));
    shelf.save(&next, "robot.model", full_robot());
    next.rest();
    let blade = next.node(entities[1], "blade");
    assert_eq!((next.position(blade), next.material_name(blade)), ([111.5, 0.0, 0.0], Some("")));
}
