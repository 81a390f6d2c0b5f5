//! Seeing and steering loads through their entities.

use std::future::pending;

use hecs_assets::{
    LoadPhase::*,
    hecs::{Entity, World},
    *,
};

use crate::support::{
    Game,
    gate::Gate,
    models::{Shelf, robot},
    notes::Note,
};

/// One load at a time: `busy` runs until it is released, and these files are queued behind it.
fn queued(files: &[&str]) -> (Game, Gate, Vec<Handle<Bytes>>) {
    let (mut game, gate) = Game::gated(&[]);
    game.assets.set_concurrency(1);
    gate.hold("busy");
    let handles = ["busy"].iter().chain(files).map(|file| game.assets.load(*file)).collect();
    game.update();
    (game, gate, handles)
}

/// The order in which the queued files are read.
fn order(game: &mut Game, gate: &Gate) -> Vec<String> {
    gate.release("busy");
    game.settle();
    gate.opened().split_off(1)
}

#[track_caller]
fn entity_of(world: &World, path: &str) -> Entity {
    let mut loads = world.query::<(Entity, &Load)>();
    let found: Vec<_> = loads.iter().filter(|(_, load)| load.path().as_str() == path).collect();
    assert_eq!(found.len(), 1, "{path}");
    found[0].0
}

#[track_caller]
fn steer(world: &mut World, path: &str, component: impl hecs::Component) -> Entity {
    let entity = entity_of(world, path);
    world.insert_one(entity, component).unwrap();
    entity
}

#[track_caller]
fn priority_of(world: &World, path: &str) -> i32 {
    world.get::<&Load>(entity_of(world, path)).unwrap().priority().0
}

#[track_caller]
fn assert_stages(world: &World, expected: &[(&str, LoadPhase)]) {
    let mut loads = world.query::<(&Load, &LoadPhase)>();
    let mut stages: Vec<_> = loads.iter().map(|(load, at)| (load.path().as_str(), *at)).collect();
    stages.sort_by_key(|(path, _)| *path);
    assert_eq!(stages, expected);
}

#[test]
fn a_priority_on_a_load_raises_or_lowers_it_for_as_long_as_it_is_there() {
    let (mut game, gate, _handles) = queued(&["lowered", "plain", "undone", "changed", "raised"]);
    steer(&mut game.world, "lowered", Priority(-1));
    steer(&mut game.world, "raised", Priority(2));
    let changed = steer(&mut game.world, "changed", Priority(9));
    let undone = steer(&mut game.world, "undone", Priority(9));
    game.update();
    assert_eq!(["lowered", "undone"].map(|path| priority_of(&game.world, path)), [-1, 9]);
    game.world.get::<&mut Priority>(changed).unwrap().0 = 1;
    game.world.remove_one::<Priority>(undone).unwrap();
    assert_eq!(order(&mut game, &gate), ["raised", "changed", "plain", "undone", "lowered"]);
}

#[test]
fn skip_queue_on_a_load_starts_it_past_the_cap() {
    let (mut game, gate, _handles) = queued(&["a", "b"]);
    steer(&mut game.world, "b", SkipQueue);
    game.update();
    assert_eq!(gate.opened(), ["busy", "b"]);
}

#[test]
fn a_priority_on_a_load_reaches_its_dependencies() {
    let (mut game, gate, _handles) = queued(&["other"]);
    game.files.insert("a.note", "need b.note");
    let _a = game.assets.load::<Note>(Request::new("a.note").skip_queue());
    game.update();
    steer(&mut game.world, "a.note", Priority(7));
    game.update();
    assert_eq!(["a.note", "b.note"].map(|path| priority_of(&game.world, path)), [7, 7]);
    assert_eq!(order(&mut game, &gate), ["a.note", "b.note", "other"]);
}

#[test]
fn a_low_priority_on_a_load_does_not_hold_up_block_on() {
    let (mut game, gate, _handles) = queued(&["other"]);
    game.files.insert("a.note", "need b.note");
    game.files.insert("b.note", "");
    let a = game.assets.load::<Note>(Request::new("a.note").skip_queue());
    game.update();
    game.update();
    steer(&mut game.world, "b.note", Priority::OPTIONAL);
    game.update();
    gate.release("busy");
    game.assets.block_on(&a).unwrap();
    assert_eq!(gate.opened()[..3], ["busy", "a.note", "b.note"]);
}

#[test]
fn steering_does_not_keep_a_load_that_nobody_wants() {
    let (mut game, gate, mut handles) = queued(&["kept", "dropped"]);
    steer(&mut game.world, "dropped", Priority::HIGH);
    game.update();
    handles.pop();
    assert_eq!(order(&mut game, &gate), ["kept"]);
}

#[test]
fn a_load_whose_entity_is_despawned_gets_another_without_its_steering() {
    let (mut game, gate, _handles) = queued(&["a", "b"]);
    let all = [("a", Queued), ("b", Queued), ("busy", Reading)];
    let b = steer(&mut game.world, "b", Priority::HIGH);
    game.update();
    game.world.despawn(b).unwrap();
    game.update();
    assert_stages(&game.world, &all);

    game.world.remove_one::<Load>(entity_of(&game.world, "a")).unwrap();
    game.world.remove_one::<LoadPhase>(entity_of(&game.world, "busy")).unwrap();
    game.update();
    assert_stages(&game.world, &all);

    game.world.clear();
    game.update();
    assert_stages(&game.world, &all);
    assert_eq!(order(&mut game, &gate), ["a", "b"]);
}

#[test]
fn the_highest_priority_among_worlds_counts_until_its_world_is_dropped() {
    let (mut game, gate, _handles) = queued(&["a", "b"]);
    let mut other = World::new();
    systems::update(&mut other, &mut game.assets);
    steer(&mut other, "a", Priority(5));
    steer(&mut game.world, "a", Priority(-5));
    systems::update(&mut other, &mut game.assets);
    game.update();
    assert_eq!([&game.world, &other].map(|world| priority_of(world, "a")), [5, 5]);
    drop(other);
    assert_eq!(order(&mut game, &gate), ["b", "a"]);
}

#[test]
fn a_world_shows_the_loads_of_two_assets_once_each_and_forgets_a_dropped_one() {
    let (mut game, _gate, _handles) = queued(&[]);
    let (Game { assets: mut second, .. }, gate) = Game::gated(&[("a.note", "need b.note")]);
    gate.hold("b.note");
    let _a = second.load::<Note>("a.note");
    for _ in 0..3 {
        systems::load(&mut game.world, &mut second);
        systems::load(&mut game.world, &mut game.assets);
    }
    let all = [("a.note", WaitingForDependencies), ("b.note", Reading), ("busy", Reading)];
    assert_stages(&game.world, &all);
    drop(second);
    game.update();
    game.update();
    assert_stages(&game.world, &[("busy", Reading)]);
}

#[test]
fn a_load_goes_through_its_stages_and_ends_after_its_dependencies() {
    let (mut game, gate, _handles) = queued(&[]);
    game.files.insert("a.note", "take b.note; read c; need d.note");
    for file in ["b.note", "c", "d.note"] {
        game.files.insert(file, "");
    }
    for file in ["a.note", "b.note", "c", "d.note"] {
        gate.hold(file);
    }
    let a = game.assets.load::<Note>("a.note");
    game.update();
    let entity = entity_of(&game.world, "a.note");
    let look =
        |game: &Game| (*game.world.get::<&LoadPhase>(entity).unwrap(), game.assets.state(&a));
    let mut seen = vec![look(&game)];
    for file in ["busy", "a.note", "b.note", "c", "d.note"] {
        gate.release(file);
        game.update();
        seen.push(look(&game));
    }
    let expected = [
        (Queued, LoadState::Pending),
        (Reading, LoadState::Pending),
        (WaitingForDependencies, LoadState::Pending),
        (Reading, LoadState::Pending),
        (WaitingForDependencies, LoadState::Loaded),
        (Ended, LoadState::Loaded),
    ];
    assert_eq!(seen, expected);
    game.update();
    assert!(!game.world.contains(entity));
}

#[test]
fn a_model_shows_the_stage_of_its_import() {
    struct Endless;
    impl Transformer for Endless {
        type Asset = SceneBundle;

        async fn transform(&self, _: SceneBundle, _: &LoadContext) -> Result<SceneBundle> {
            pending().await
        }
    }
    let (mut game, gate) = Game::gated(&[]);
    Shelf::new(&game).save(&game, "a.model", robot());
    game.assets.add_transformer(Endless);
    gate.hold("a.model");
    game.spawn_model("a.model", 0.0);
    game.update();
    game.update();
    game.update();
    assert_stages(&game.world, &[("a.model", Reading); 2]);
    gate.release("a.model");
    game.update();
    assert_stages(&game.world, &[("a.model", Decoding); 2]);
}

#[test]
fn a_load_waits_for_dependencies_at_any_depth_and_ends_if_they_fail_or_it_is_dropped() {
    for dropped in [false, true] {
        let (mut game, gate) = Game::gated(&[("a.note", "need b.note"), ("b.note", "need c.note")]);
        gate.hold("c.note");
        let mut a = Some(game.assets.load::<Note>("a.note"));
        game.update();
        game.update();
        let waiting = WaitingForDependencies;
        assert_stages(
            &game.world,
            &[("a.note", waiting), ("b.note", waiting), ("c.note", Reading)],
        );
        if dropped {
            a.take();
            systems::release(&mut game.assets);
        } else {
            gate.release("c.note");
        }
        game.update();
        assert_stages(&game.world, &[("a.note", Ended), ("b.note", Ended), ("c.note", Ended)]);
    }
}
