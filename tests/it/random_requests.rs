//! Random requests, drops, cancels, reloads and failures: every request ends, and nothing leaks.

use hecs_assets::*;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::support::{Game, notes::Note};

const FILES: [(&str, &str); 10] = [
    ("leaf.note", "L"),
    ("parts.note", "P; part x X; need leaf.note"),
    ("taker.note", "take leaf.note; take parts.note#Part/x"),
    ("top.note", "T; need taker.note; need parts.note#Part0; take-needs-of parts.note"),
    ("bad.note", "need leaf.note; part x X; fail bad"),
    ("above-bad.note", "A; need bad.note"),
    ("egg.note", "take hen.note"),
    ("hen.note", "take egg.note"),
    ("yin.note", "need yang.note"),
    ("yang.note", "need yin.note"),
];

/// Each path, with its text if it loads with all its dependencies.
const PATHS: [(&str, Option<&str>); 15] = [
    ("leaf.note", Some("L")),
    ("parts.note", Some("P")),
    ("parts.note#Part0", Some("X")),
    ("parts.note#Part/x", Some("X")),
    ("taker.note", Some("LX")),
    ("top.note", Some("TXL")),
    ("alias.note", Some("TXL")),
    ("parts.note#none", None),
    ("bad.note#Part0", None),
    ("above-bad.note", None),
    ("egg.note", None),
    ("hen.note", None),
    ("yin.note", None),
    ("yang.note", None),
    ("missing.note", None),
];

/// Steps are a kind, and two numbers that choose what it acts on.
fn play(steps: &[(u8, usize, usize)], workers: usize) {
    let (mut game, gate) = Game::gated_with_workers(&FILES, workers);
    game.assets.alias("alias.note", "top.note");
    let (mut asked, mut peeked, mut scope) = (Vec::new(), Vec::new(), Scope::new());
    for &(kind, a, b) in steps {
        let (file, (path, text)) = (FILES[a % FILES.len()].0, PATHS[a % PATHS.len()]);
        let request = Request::new(path).with_priority(Priority(b as i32 % 3));
        match kind {
            0..3 => asked.push((game.assets.load::<Note>(request), text, None)),
            3 => asked.push((game.assets.load(request.skip_queue()), text, None)),
            4 => {
                asked.push((game.assets.load(request.in_scope(&scope)), text, Some(scope.clone())))
            }
            5 => drop(game.world.spawn((AssetRequest::new::<Note>(request), scope.clone()))),
            6..9 if !asked.is_empty() => drop(asked.swap_remove(a % asked.len())),
            9 if b % 2 == 0 => std::mem::take(&mut scope).cancel(),
            9 => std::mem::take(&mut scope).despawn(&mut game.world),
            10 => gate.hold(file),
            11 => gate.release(file),
            12 => game.assets.reload(file),
            13 => game.assets.set_concurrency(b % 3),
            14 => game.assets.set_cache_budget([None, Some(2), Some(1000)][b % 3]),
            15 => peeked.extend(game.assets.peek::<Note>(path)),
            16 if !asked.is_empty() => {
                game.assets.set_priority(&asked[a % asked.len()].0, Priority(b as i32));
            }
            17 => systems::load(&mut game.world, &mut game.assets),
            18 => systems::release(&mut game.assets),
            _ => game.update(),
        }
    }
    FILES.iter().for_each(|(file, _)| gate.release(file));
    // A load that another one starts has its entity an update later.
    let mut quiet = 0;
    game.update_until(|game| {
        quiet = if game.count::<Load>() == 0 { quiet + 1 } else { 0 };
        quiet == 2
    });
    for (handle, text, scope) in asked {
        let (state, dump) = (game.assets.state_with_dependencies(&handle), || game.assets.dump());
        match (&state, text) {
            (LoadState::Loaded, Some(text)) => assert_eq!(game.assets[&handle].text, text),
            (LoadState::Failed(error), _) if error.kind() == ErrorKind::Cancelled => {
                assert!(scope.is_some_and(|scope| scope.is_cancelled()), "{error}: {}", dump());
            }
            (LoadState::Failed(_), None) => {}
            _ => panic!("{:?} is {state:?}: {}", game.assets.path(&handle), dump()),
        }
    }
    drop(peeked);
    game.world.clear();
    game.assets.set_cache_budget(None);
    game.update_until(|game| game.known_assets() == 0);
    assert_eq!((game.assets.len(), game.assets.total_bytes()), (0, 0));
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_request_ends_and_nothing_leaks(
        steps in prop::collection::vec((0..23u8, 0..30usize, 0..6usize), 0..80),
    ) {
        play(&steps, 0);
        play(&steps, 2);
    }
}
