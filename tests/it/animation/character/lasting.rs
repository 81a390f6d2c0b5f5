//! A character through reloads and saves.

use super::*;
use crate::animation::crowds::Numbers;

const GRAPH: &str = r#"(
    parameters: {"z": 3}, triggers: ["attack"],
    root_motion: (joint: "root"),
    states: [(name: "Move", blend_by: "z", clips: [(2, "Curve"), (4, "Run")]), (name: "Back", clip: "Walk", speed: -1)],
    transitions: [(from: "Back", to: "Move", exit_time: 0.5, fade: 0.5, interruptible: false)],
    layers: [(name: "top", mask: {"chest": 1}, weight: 0.5,
        states: [(name: "Free", empty: true), (name: "Attack", clip: "Attack", once: true)],
        transitions: [(to: "Attack", when: "attack", fade: 0.5), (to: "Free", exit_time: 1, fade: 0.25)])],
    ik: [(name: "look", aim: [("chest", 0.5), ("head", 1)])],
)"#;

/// In the middle of everything that a character can do.
fn busy() -> Pair {
    let mut pair = Pair::following(GRAPH, |animator| {
        animator.trigger("attack");
        animator.ik_mut("look").set_target(dvec3(3.0, 2.0, 5.0));
        animator.ik_mut("look").set_weight(0.75);
        let leg = Ik::two_bone(["thigh.l", "shin.l", "foot.l"]).with_pelvis("hips");
        let ground = IkTarget::Ground { point: -0.1 * DVec3::Y, normal: dvec3(0.1, 1.0, 0.0) };
        animator.add_ik("leg", leg.with_pole(Pole::Direction(Vec3::X))).set_target(ground);
        let reference = ReferencePose::Of(Playback::new("Reach").at(0.5));
        let layer = animator.add_layer(
            "extra",
            AnimationLayer::new().additive(reference).with_mask(JointMask::of("chest")),
        );
        layer.play("Reach");
        layer.one_shot("Smile", 0.5, 0.25);
        animator.ragdoll_mut().set("shin.r", Transform64::from_xyz(0.0, 1.0, 1.0));
        animator.ragdoll_mut().release(2.0);
    });
    pair.pass(0.3).edit(|it| it.playback_mut("Run").unwrap().speed = 0.5);
    pair.edit(|it| it.layer_mut("top").set_weight(0.75));
    pair
}

#[track_caller]
fn assert_play_on_alike(mut found: Pair, mut expected: Pair, case: &str) {
    for frame in 0..12 {
        for pair in [&mut found, &mut expected] {
            if frame == 4 {
                pair.edit(|it| it.go_to("Back", 0.25));
            }
            pair.pass(0.17);
        }
        assert_eq!(
            (found.error(), found.events()),
            (String::new(), expected.events()),
            "{case}, frame {frame}"
        );
        assert_eq!(found.face(), expected.face());
        for (joint, ..) in JOINTS {
            let [found, expected] = [&found, &expected].map(|pair| pair.joint(joint));
            let is_alike = found.abs_diff_eq(expected, 1e-5);
            assert!(is_alike, "{case}, frame {frame}, {joint}: {found} is not {expected}");
        }
    }
}

fn saved_and_loaded(pair: &Pair) -> Pair {
    let bytes =
        SavedScene::capture(&pair.game.world, &pair.game.assets).unwrap().to_bytes().unwrap();
    // What animation did to the nodes is no edit of the game's.
    assert!(!String::from_utf8_lossy(&bytes).contains("\"nodes\""));
    let mut game = Pair::game_with(figure());
    game.files.insert("a.animgraph", GRAPH);
    let mut both = SavedScene::from_bytes(bytes).unwrap().spawn(&mut game.world, &game.assets);
    game.settle_in_no_time();
    both.sort_by_key(|&figure| game.world.satisfies::<&Flat>(figure));
    Pair { game, both: both.try_into().unwrap() }
}

#[test]
fn a_saved_character_plays_on_as_if_it_had_not_been() {
    let changes: [fn(&mut Animator); 5] = [
        |_| {},
        |it| it.go_to("Back", 0.125),
        |it| it.cross_fade("Strafe", 0.5),
        |it| it.set_root_motion(RootMotion::of("hips").with_turn(None)),
        |it| it.playback_mut("Run").unwrap().time = 0.4,
    ];
    for (index, later) in (0..changes.len()).flat_map(|index| [(index, None), (index, Some(0.6))]) {
        let mut pair = busy();
        pair.edit(changes[index]);
        later.into_iter().for_each(|seconds| _ = pair.pass(seconds));
        let loaded = saved_and_loaded(&pair);
        pair.pass(0.0);
        assert_play_on_alike(loaded, pair, &format!("change {index}, {later:?} later"));
    }
}

#[test]
fn a_save_keeps_how_often_a_figure_is_posed_and_survives_numbers_that_json_lacks() {
    let mut pair = Pair::new(|it| it.play(Playback::new("Reach").with_speed(f32::NAN)));
    pair.edit(|it| it.set_update_interval(3));
    let mut loaded = saved_and_loaded(&pair);
    loaded.edit(|it| it.playback_mut("Reach").unwrap().speed = 1.0);
    let figure = loaded.both[0];
    let mut arms = [(); 6].map(|()| loaded.pass(0.125).game.spot(figure, "arm")[0]).to_vec();
    arms.dedup();
    assert!(arms.len() <= 3, "{arms:?}");
    assert_eq!(saved_and_loaded(pair.edit(|it| it.set_posed(false))).pass(0.5).limbs()[0], 0.5);
}

#[test]
fn a_character_plays_on_through_a_reload_that_renumbers_its_joints() {
    let (mut pair, mut model) = (busy(), figure());
    // A subtree in front of the others moves them all to other slots.
    let first = model.add_node(Node::new("first", None, LocalPose::IDENTITY));
    (0..5).for_each(|_| _ = model.add_node(Node::new("", Some(1), LocalPose::IDENTITY)));
    model.nodes[0].parent = Some(first);
    pair.game.assets.insert("figure.model", model);
    pair.game.assets.reload("figure.model");
    pair.game.settle_in_no_time();
    pair.reload_graph(&GRAPH.replace(r#"{"z": 3}"#, r#"{"a": 0, "z": 3}"#));
    assert_play_on_alike(pair, busy(), "reloaded");
}

#[test]
fn a_reloaded_graph_changes_its_parts_and_keeps_what_the_game_set() {
    let text = r#"(states: [(name: "Sway", clip: "Sway")], ik: [(name: "look", aim: [("head", 1)])],
        layers: [(name: "top", weight: 0.5, mask: {"chest": 1}, states: [(name: "Hit", clip: "Attack")])])"#;
    let mut pair = Pair::following(text, |it| it.ik_mut("look").set_target(dvec3(9.0, 2.0, 0.0)));
    assert_eq!(pair.limbs(), [2.0, 1.0]);
    pair.reload_graph(&text.replace("0.5", "0.25").replace("chest", "hips"));
    assert_eq!(pair.limbs(), [1.5, 1.5]);
    pair.edit(|it| it.layer_mut("top").set_weight(1.0)).reload_graph(text);
    assert_eq!(pair.limbs(), [3.0, 1.0]);
    assert_close(pair.joint("head").z_axis, DVec3::X);
    pair.reload_graph(r#"(states: [(name: "Sway", clip: "Sway")])"#);
    assert_eq!((pair.limbs(), pair.joint("head").z_axis), ([1.0, 1.0], DVec3::Z));
}

/// One call of any kind, with sane and with absurd arguments.
fn call_at_random(animator: &mut Animator, numbers: &mut Numbers) {
    let mut number = || match numbers.below(12) {
        0 => [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -1.0, 0.0, 1e-30][numbers.below(6)],
        _ => numbers.next() + 1.0,
    };
    let (a, b) = (number(), number());
    let clip = ["Walk", "Run", "Curve", "Attack", "Reach", "Smile", "X", "Wlak"][numbers.below(8)];
    let layer = ["top", "extra"][numbers.below(2)];
    let playback = Playback::new(clip).with_weight(b);
    match numbers.below(20) {
        0 => animator.cross_fade(playback, a),
        1 => animator.blend(playback.with_speed(a - 1.0)),
        2 => animator.one_shot(clip, a, b),
        3 => animator.fade_out(clip, a),
        4 => animator.resume_graph(a),
        5 => animator.go_to(["Move", "Back", "Bcak"][numbers.below(3)], a),
        6 => animator.set("z", 2.0 * a),
        7 => animator.trigger("attack"),
        8 => animator.playbacks_mut().iter_mut().take(1).for_each(|it| it.time = a),
        9 => animator.playbacks_mut().iter_mut().take(1).for_each(|it| it.speed = a - 1.0),
        10 => animator.layer_mut(layer).set_weight(a),
        11 => animator.layer_mut(layer).one_shot(playback, a, b),
        12 => animator.layer_mut(layer).cross_fade(playback.once(), a),
        13 => animator.layer_mut(layer).resume_graph(a),
        14 => animator.layer_mut("extra").set_mask(JointMask::of("hips").with_joint("arm", a)),
        15 => animator.ik_mut("look").set_target(vec3(a, b, 9.0).as_dvec3()),
        16 => animator.ik_mut("leg").set_weight(a),
        17 => animator.ragdoll_mut().set("arm", Transform64::from_xyz(a.into(), 1.0, 0.0)),
        18 => animator.ragdoll_mut().release(a),
        _ => animator.set_root_motion((a > 0.5).then(|| RootMotion::of("root"))),
    }
}

#[test]
fn after_any_calls_poses_are_finite_and_a_save_is_the_same_character() {
    for seed in 1..=24 {
        let (mut pair, mut numbers) = (busy(), Numbers(seed));
        for step in 0..40 {
            for figure in pair.both {
                call_at_random(pair.game.animator(figure), &mut Numbers(numbers.0));
            }
            (0..7).for_each(|_| _ = numbers.next());
            pair.pass(if step % 9 == 8 { f32::NAN } else { (numbers.next() + 1.0) / 8.0 });
            for (joint, ..) in JOINTS {
                let poses = pair.game.both_poses(pair.both, joint);
                assert!(poses.iter().all(DAffine3::is_finite), "seed {seed}, step {step}, {joint}");
            }
        }
        let mut loaded = saved_and_loaded(&pair);
        for frame in 0..4 {
            assert_eq!(loaded.pass(0.2).events(), pair.pass(0.2).events(), "seed {seed}");
            for (joint, ..) in JOINTS {
                let [found, expected] = [&loaded, &pair].map(|it| it.joint(joint));
                assert!(found.abs_diff_eq(expected, 1e-4), "seed {seed}, frame {frame}, {joint}");
            }
        }
    }
}
