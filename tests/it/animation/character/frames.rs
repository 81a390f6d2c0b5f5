//! What must not depend on how time is cut into frames, or on how often a figure is posed.

use super::*;
use crate::animation::crowds::Numbers;

/// States that follow each other at exit times, with fades, turning, a blend and a layer.
const ROUND: &str = r#"(
    parameters: {"x": 0, "z": 0, "pace": 1},
    root_motion: (joint: "root"),
    states: [
        (name: "Move", blend_by: ["x", "z"], speed_by: "pace", events: [(0.4, "beat")],
            clips: [((0, 0), "Curve"), ((0, 2), "Walk"), ((0, 4), "Run"), ((2, 0), "Strafe")]),
        (name: "Turn", clip: "Curve", once: true, speed: 1.3),
        (name: "Back", clip: "Walk", speed: -0.7),
    ],
    transitions: [
        (from: "Move", to: "Turn", exit_time: 0.9, fade: 0.37),
        (from: "Turn", to: "Back", exit_time: 1, fade: 0.21, interruptible: false),
        (from: "Back", to: "Move", exit_time: 0.8),
    ],
    layers: [(name: "top", weight: 0.3, states: [(name: "Run", clip: "Run", speed: 0.43)],
        transitions: [(from: "Run", to: "Run", exit_time: 0.7, fade: 0.11)])],
)"#;

/// The events with their times and weights, and where the placement ends.
fn play_through(seed: u64, frames: &[f32]) -> (Vec<(String, f32, f32)>, DAffine3) {
    let mut numbers = Numbers(seed);
    let mut pair = Pair::following(ROUND, |animator| {
        animator.set("x", numbers.next() + 1.0);
        animator.set("z", 2.0 * numbers.next() + 2.0);
        animator.set("pace", 1.5 * numbers.next());
        let shot = Playback::new("Walk").with_speed(0.6 + numbers.next() / 4.0).at(0.1);
        animator.one_shot(shot, 0.3 + numbers.next() / 4.0, 0.25);
    });
    let (mut events, mut now) = (Vec::new(), 0.0);
    for &dt in frames {
        let names = pair.pass(dt).events();
        let numbers: Vec<_> =
            pair.read(|it| it.events().iter().map(|it| (it.offset(), it.weight())).collect());
        events.extend(names.into_iter().zip(numbers).map(|(name, it)| (name, now + it.0, it.1)));
        now += dt;
    }
    (events, pair.placement())
}

#[test]
fn events_and_root_motion_are_the_same_however_time_is_divided_into_frames() {
    const SECONDS: f32 = 6.0;
    for seed in 1..=12 {
        let (events, end) = play_through(seed, &[SECONDS]);
        assert!(events.len() > 10 && end.translation.length() > 0.1);
        let mut numbers = Numbers(seed + 100);
        for cuts in [1, 7, 40, 400] {
            let mut times: Vec<_> =
                (0..cuts).map(|_| (numbers.next() + 1.0) * SECONDS / 2.0).collect();
            times.extend([0.0, 0.0, SECONDS]);
            times.sort_by(f32::total_cmp);
            let frames: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let (found, found_end) = play_through(seed, &frames);
            let case = format!("seed {seed}, {cuts} cuts");
            let names =
                |all: &[(String, f32, f32)]| all.iter().map(|it| it.0.clone()).collect::<Vec<_>>();
            assert_eq!(names(&found), names(&events), "{case}");
            for (a, b) in found.iter().zip(&events) {
                assert!(
                    (a.1 - b.1).abs() < 1e-3 && (a.2 - b.2).abs() < 1e-3,
                    "{case}: {a:?} is not {b:?}"
                );
            }
            assert!(found_end.abs_diff_eq(end, 1e-3), "{case}: {found_end} is not {end}");
        }
    }
}

#[test]
fn animators_with_an_update_interval_take_turns_evenly() {
    let mut game = Pair::game_with(figure());
    let text = r#"(update_interval: 2, states: [(name: "Reach", clip: "Reach")])"#;
    let graph = game.assets.add(AnimationGraph::from_ron(text).unwrap());
    let figures: Vec<_> = (0..24)
        .map(|index| {
            let mut animator = Animator::following(graph.clone());
            if index % 2 == 0 {
                animator.set_update_interval(4);
            }
            let figure = game.world.spawn((SGMesh::new("figure.model"), animator));
            if index % 3 == 0 {
                game.world.insert_one(figure, Flat).unwrap();
            }
            figure
        })
        .collect();
    game.settle_in_no_time();
    let mut times_posed = [0; 24];
    for frame in 1..=8 {
        game.pass(0.0625);
        let arm = |figure| systems::node_pose(&game.world, figure, "arm").unwrap().translation.x;
        let posed = (0..24).filter(|&index| arm(figures[index]) == 2.0 + 0.25 * f64::from(frame));
        assert_eq!(posed.inspect(|&index| times_posed[index] += 1).count(), 3 + 6);
    }
    assert_eq!(times_posed[..], [2, 4].repeat(12));
}

#[test]
fn an_unposed_figure_has_its_time_events_and_root_motion() {
    let mut pair = Pair::new(|animator| {
        animator.set_root_motion(RootMotion::of("root"));
        animator.set_update_interval(1000);
        animator.play("Walk");
        animator.blend("Reach");
    });
    assert_eq!(pair.edit(|it| it.set_posed(false)).pass(0.75).events(), ["left", "right"]);
    assert_close(pair.at("arm"), [2.0, 1.5, 1.5]);
    assert_close(pair.edit(|it| it.set_posed(true)).pass(0.0).at("arm"), [5.0, 1.5, 1.5]);
}
