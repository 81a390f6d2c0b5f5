use super::*;

const MOVES: &str = r#"(
    parameters: {"x": 0, "z": 0, "pace": 1}, triggers: ["attack", "flinch"],
    states: [
        (name: "Move", blend_by: ["x", "z"], speed_by: "pace",
            clips: [((0, 0), "Stand"), ((0, 2), "Walk"), ((0, 4), "Run"), ((2, 0), "Strafe")]),
        (name: "Reach", clip: "Reach", once: true),
        (name: "Sway", clip: "Sway"),
        (name: "Flinch", clip: "Attack"),
    ],
    transitions: [
        (to: "Reach", when: "attack", fade: 0.5, interruptible: false),
        (to: "Flinch", when: "flinch", fade: 0.5),
        (from: "Reach", to: "Sway", exit_time: 0.75, fade: 0.5),
        (from: "Sway", to: "Move", exit_time: 0.5, when: "z > 0"),
    ],
)"#;

fn moving_at(x: f32, z: f32) -> Pair {
    Pair::following(MOVES, |animator| {
        animator.set("x", x);
        animator.set("z", z);
    })
}

fn each<T: PartialEq + std::fmt::Debug>(pair: &Pair, read: impl Fn(&Playback) -> T) -> Vec<T> {
    pair.read(|animator| animator.playbacks().iter().map(&read).collect())
}

#[test]
fn a_blend_in_the_plane_shares_among_the_nearest_clips() {
    for ([x, z], weights) in [
        ([0.0, 2.0], [0.0, 1.0, 0.0, 0.0]),
        ([0.5, 1.0], [0.25, 0.5, 0.0, 0.25]),
        ([0.0, 3.5], [0.0, 0.25, 0.75, 0.0]),
        ([-7.0, 1.0], [0.5, 0.5, 0.0, 0.0]),
        ([f32::INFINITY, f32::NAN], [0.0, 0.0, 0.0, 1.0]),
    ] {
        assert_eq!(each(&moving_at(x, z), |it| it.weight), weights, "{x} {z}");
    }
}

#[test]
fn its_clips_stay_in_step_at_the_speed_that_a_parameter_gives() {
    // Half a walk of one second and half a run of half a second.
    let mut pair = moving_at(0.0, 3.0);
    assert_eq!(each(pair.pass(0.1875), |it| it.time), [0.25, 0.25, 0.125, 0.25]);
    pair.edit(|it| it.set("pace", 2));
    assert_eq!(each(pair.pass(0.1875), |it| it.time), [0.75, 0.75, 0.375, 0.75]);
    pair.edit(|it| it.set("pace", f32::NAN));
    assert_eq!(pair.pass(0.1875).at("root"), [0.0, 0.0, 1.5]);
}

#[test]
fn a_write_to_one_clip_of_a_state_holds_for_all_of_them() {
    let mut pair = moving_at(0.0, 4.0);
    pair.edit(|it| it.playback_mut("Run").unwrap().time = 0.25);
    assert_eq!(each(pair.pass(0.125), |it| it.time), [0.75, 0.75, 0.375, 0.75]);
    assert!(pair.events().is_empty());
    pair.edit(|it| it.playback_mut("Run").unwrap().speed = 0.0);
    assert_eq!(pair.pass(0.1).pass(0.1).at("root"), [0.0, 0.0, 1.5]);
    pair.edit(|it| it.playback_mut("Walk").unwrap().speed = 1.0);
    pair.edit(|it| it.playback_mut("Run").unwrap().looping = false);
    assert_eq!(each(pair.pass(3.0), Playback::has_ended), [true; 4]);
    assert_eq!(pair.edit(|it| it.go_to("Move", 0.0)).pass(0.625).at("root"), [0.0, 0.0, 0.5]);
}

#[test]
fn stopping_a_clip_that_was_blended_in_leaves_the_graph_whole() {
    let mut pair = moving_at(0.0, 1.0);
    pair.edit(|it| it.blend(Playback::new("Walk").with_weight(0.1))).pass(0.25);
    pair.edit(|it| it.fade_out("Walk", 0.125)).pass(0.25).edit(|it| it.stop("Walk"));
    assert_eq!(pair.pass(0.25).at("root"), [0.0, 0.0, 0.75]);
}

#[test]
fn an_exit_time_is_met_within_the_frame() {
    let mut pair = Pair::following(MOVES, |it| it.go_to("Reach", 0.0));
    assert_eq!(pair.pass(0.5).state(), "Reach");
    assert_eq!(pair.pass(0.5).limbs()[0], 3.5);
    assert_eq!(
        pair.read(|it| it.events().iter().map(|it| it.offset()).collect::<Vec<_>>()),
        [0.25; 2]
    );
    // A loop is left only as it passes that time while the conditions hold.
    pair.pass(0.5).edit(|it| it.set("z", 2));
    assert_eq!(pair.pass(0.5).state(), "Sway");
    assert_eq!(pair.pass(0.5).events(), ["-Sway", "+Move", "left"]);
    assert_eq!(pair.at("root"), [0.0, 0.0, 0.5]);
}

#[test]
fn a_fade_is_interrupted_without_a_jump_unless_it_forbids_that() {
    let mut pair = Pair::following(MOVES, |it| it.go_to("Sway", 0.0));
    assert_eq!(pair.edit(|it| it.trigger("flinch")).pass(0.25).limbs()[0], 2.0);
    assert_eq!(pair.edit(|it| it.trigger("attack")).pass(0.0).limbs()[0], 2.0);
    assert_eq!(pair.edit(|it| it.trigger("flinch")).pass(0.25).state(), "Reach");
    assert_eq!(pair.limbs()[0], 2.5);
    assert_eq!(pair.pass(0.25).edit(|it| it.trigger("flinch")).pass(0.0).state(), "Flinch");
}

#[test]
fn the_graph_is_faded_back_to_after_a_clip_of_the_games_choice() {
    let mut pair = Pair::following(MOVES, |it| it.go_to("Sway", 0.0));
    pair.edit(|it| it.cross_fade("Attack", 0.25)).pass(0.5).edit(|it| it.set("x", 2));
    assert_eq!((pair.state(), pair.limbs()[0]), (String::new(), 3.0));
    assert_eq!(pair.edit(|it| it.resume_graph(0.5)).pass(0.25).limbs()[0], 2.0);
    assert_eq!(pair.events(), ["+Sway"]);
    pair.edit(|it| it.play("Attack")).pass(0.0).edit(|it| it.go_to("Move", 0.25));
    assert_eq!(pair.pass(0.5).at("arm"), [1.5, 1.5, 0.0]);
}

#[test]
fn an_unknown_state_is_an_error_until_a_known_one_is_asked_for() {
    let mut pair = Pair::following(MOVES, |it| it.go_to("sway", 0.0));
    assert_starts(
        pair.error(),
        r#"the animation graph has no state "sway"; the nearest are "Sway""#,
    );
    assert_eq!(pair.state(), "Move");
    assert_eq!(pair.edit(|it| it.go_to("Sway", f32::NAN)).pass(0.0).error(), "");
}

#[test]
fn states_that_lead_to_each_other_in_no_time_do_not_hang() {
    let text = r#"(states: [(name: "A", empty: true), (name: "B", empty: true)],
        transitions: [(to: "A", exit_time: 1), (to: "B", exit_time: 1)])"#;
    assert!(Pair::following(text, |_| {}).pass(1.0).events().len() < 4096);
}

#[test]
fn faulty_parts_of_a_graph_are_refused_with_the_cause() {
    let with_parts = |parts: &str| MOVES.replace("    states: [", &format!("{parts}, states: ["));
    for (text, cause) in [
        (
            MOVES.replace("(0, 4)", "(0, 2)"),
            r#"state "Move": the points of its clips must be finite and differ"#,
        ),
        (MOVES.replace("(0, 4)", "4"), "or by two with a pair for each"),
        (
            MOVES.replace(r#"by: "pace""#, r#"by: "pase""#),
            r#"no parameter "pase"; the nearest are "pace""#,
        ),
        (MOVES.replace("0.75", "-1.5"), "transition 2: `exit_time` must be above 0"),
        (MOVES.replace("0.75", "0.75, at_end: true"), "and not both"),
        (MOVES.replace("once: true", r#"events: [(2, "a")]"#), "its events must be from 0 to 1"),
        (with_parts("version: 3, novelty: 1"), "needs a newer hecs-assets"),
        (with_parts(r#"layers: [(name: "a"), (name: "a")]"#), r#"two layers are named "a""#),
        (
            with_parts(r#"layers: [(name: "a", mask: {"b": NaN})]"#),
            r#"layer "a": the weight NaN is not"#,
        ),
        (with_parts(r#"layers: [(name: "a", additive: "yes")]"#), r#"`additive` is "yes""#),
        (with_parts(r#"root_motion: (joint: "a", turn: "xy")"#), r#"root motion: `turn` is "xy""#),
        (
            with_parts(r#"ik: [(name: "a", two_bone: ["b"])]"#),
            r#"IK "a": `two_bone` takes three joints"#,
        ),
        (with_parts(r#"ik: [(name: "a", aim: [("b", 1)], pelvis: "c")]"#), "give it either `aim`"),
        (
            with_parts(r#"ik: [(name: "a", aim: [("b", 1)], forward: (0, 0, 0))]"#),
            "is not a direction",
        ),
    ] {
        let error = AnimationGraph::from_ron(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_exit_time_above_1_counts_cycles_also_past_the_end_of_a_clip() {
    for once in [false, true] {
        let graph = format!(
            r#"(states: [(name: "A", clip: "Run", once: {once}), (name: "B", clip: "Reach")],
                transitions: [(from: "A", to: "B", exit_time: 2.5)])"#
        );
        // A cycle takes half a second.
        let mut pair = Pair::following(&graph, |_| {});
        assert_eq!(pair.pass(0.75).pass(0.375).state(), "A");
        assert_eq!(pair.pass(0.375).state(), "B");
        assert_eq!(pair.read(|it| it.playback("Reach").unwrap().time), 0.25);
    }
}
