//! Random play, after which a reader's events must add up to what a scan of the world finds.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const FILES: [&str; 2] = ["robot.model", "cart.model"];

fn cart() -> SceneBundle {
    let mut model = tree(&[("body", None, 0.25), ("seat", Some(0), 0.5)]);
    model.nodes[1].model = Some("robot.model".into());
    model.nodes[1].colliders.push(sphere(2.0));
    model
}

/// Each collider's entity, node and index, with where it is and its layers.
type Listed = Vec<((Entity, Option<usize>, usize), DVec3, u32)>;

fn scan(game: &Game) -> Listed {
    let mut all = Listed::new();
    let mut add = |entity, node, pose: DAffine3, colliders: &[Collider]| {
        for (index, collider) in colliders.iter().enumerate().filter(|it| it.1.enabled) {
            let at = (pose * collider.offset.to_affine()).translation;
            all.push(((entity, node, index), at, collider.layers));
        }
    };
    for (entity, pose, colliders) in game.world.query::<(Entity, &Transform64, &Colliders)>().iter()
    {
        add(entity, None, pose.0, colliders);
    }
    for (entity, pose, flat) in game.world.query::<(Entity, &Transform64, &FlatInstance)>().iter() {
        for (index, node) in flat.prefab().nodes().iter().enumerate() {
            add(entity, Some(index), pose.0 * flat.pose(index).unwrap(), &node.colliders);
        }
    }
    all.sort_by_key(|collider| collider.0);
    all
}

fn play(game: &mut Game, shelf: &Shelf, own: &Colliders, (action, a, b): (u8, usize, usize)) {
    let all = Vec::from_iter(game.world.query::<Entity>().with::<&Transform64>().iter());
    let pick =
        |index: usize| all.get(index % all.len().max(1)).copied().unwrap_or(Entity::DANGLING);
    let (it, pose, world) = (pick(a), Transform64::from_xyz(b as f64, 1.0, 0.0), &mut game.world);
    match action {
        0 => drop(world.spawn((SGMesh::new(FILES[a % 2]), pose))),
        1 => drop(world.spawn((SGMesh::new(FILES[0]), pose, Flat))),
        2 => drop(world.spawn((own.clone(), pose))),
        3 => drop(world.despawn(it)),
        4 => hierarchy::despawn(world, it),
        5 | 6 => drop(systems::set_world_pose(world, it, pose)),
        7 => drop(hierarchy::attach(world, it, pick(b))),
        8 => drop(hierarchy::attach_to_socket(world, it, pick(b), "hand")),
        9 => hierarchy::detach(world, it),
        10 => drop(world.insert_one(it, own.clone())),
        11 => drop(world.remove_one::<Colliders>(it)),
        12 => {
            if let Ok(colliders) = world.query_one_mut::<&mut Colliders>(it) {
                colliders.make_mut()[0].enabled = b % 3 > 0;
                colliders.make_mut()[0].layers = b as u32;
            }
        }
        13 if world.remove_one::<Flat>(it).is_err() => drop(world.insert_one(it, Flat)),
        14 if world.satisfies::<&SGMesh>(it) => {
            drop(world.insert_one(it, Animator::playing("wave")))
        }
        15 if world.satisfies::<&SGMesh>(it) => drop(world.insert_one(it, SGMesh::new(FILES[0]))),
        16 => {
            let mut model = solid_robot();
            model.nodes[a % 4].colliders.push(sphere(1.0));
            model.nodes[b % 4].local.translation.y = 2.0;
            shelf.save(game, FILES[0], model);
        }
        17 => drop(world.remove_one::<SGMesh>(it)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_events_add_up_to_a_scan_of_the_world(steps in prop::collection::vec((0..26_u8, 0..64_usize, 0..64_usize), 1..90)) {
        let (mut game, shelf) = Game::with_models([(FILES[0], solid_robot()), (FILES[1], cart())]);
        let _loaded = FILES.map(|file| game.assets.load::<Prefab>(file));
        let (mut physics, own) = (Physics::default(), Colliders::from(sphere(1.0)));
        let (mut placements, mut placed) = (PlacementReader::new(), std::collections::BTreeSet::new());
        for step in steps.into_iter().chain([(25, 0, 0)]) {
            play(&mut game, &shelf, &own, step);
            if step.0 >= 18 {
                systems::update_by(&mut game.world, &mut game.assets, 0.125);
            }
            if step.0 >= 21 {
                physics.read(&game);
                let found = physics.colliders.values().map(|it| ((it.id.entity, it.id.node, it.id.index), it.translation, it.layers));
                prop_assert_eq!(Listed::from_iter(found), scan(&game));

                for event in placements.read(&game.world) {
                    let is_in_order = match event.kind {
                        PlacementEventKind::Placed => placed.insert(event.placement),
                        PlacementEventKind::Removed => placed.remove(&event.placement),
                        _ => placed.contains(&event.placement),
                    };
                    prop_assert!(is_in_order, "{:?}", event);
                }
                let mut instances = game.world.query::<Entity>().with::<hecs::Or<&PrefabInstance, &FlatInstance>>();
                prop_assert_eq!(&placed, &instances.iter().collect());
            }
        }
    }
}
