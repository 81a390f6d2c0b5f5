use std::f64::consts::FRAC_1_SQRT_2;

use super::*;

const LEFT_LEG: [&str; 3] = ["thigh.l", "shin.l", "foot.l"];
const RIGHT_LEG: [&str; 3] = ["thigh.r", "shin.r", "foot.r"];

fn reaching(ik: Ik, target: impl Into<IkTarget>) -> Pair {
    Pair::new(|animator| animator.add_ik("ik", ik).set_target(target))
}

/// The direction that is this many degrees from +Z towards +X.
fn heading(degrees: f64) -> DVec3 {
    DQuat::from_rotation_y(degrees.to_radians()) * DVec3::Z
}

#[test]
fn an_aim_shares_its_turn_along_the_chain_within_its_limit_and_by_its_weight() {
    let look = || Ik::aim([("chest", 0.25), ("head", 1.0)]);
    for (ik, degrees) in [
        (look(), 80.0),
        (look().with_max_angle(40_f32.to_radians()), 40.0),
        (look().with_max_angle(40_f32.to_radians()).with_weight(0.5), 20.0),
        (look().with_forward(Vec3::X), -10.0),
    ] {
        let mut pair = reaching(ik, heading(80.0) * 5.0 + 2.0 * DVec3::Y);
        for _ in 0..3 {
            assert_close(pair.pass(0.1).joint("head").z_axis, heading(degrees));
            assert_close(pair.joint("chest").z_axis, heading(degrees / 4.0));
        }
    }
}

#[test]
fn an_aim_hits_a_target_in_the_world_from_any_pose_and_placement() {
    let target = dvec3(3.0, 7.0, -2.0);
    let mut pair = reaching(Ik::aim([("hips", 0.2), ("chest", 0.5), ("head", 1.0)]), target);
    pair.edit(|it| it.play("X"));
    for scale in [[2.0; 3], [-1.0, 1.0, 1.0], [1.0, 3.0, 0.5]] {
        pair.place_at(Transform64::from_trs([1.0, 2.0, 3.0], DQuat::from_rotation_z(0.7), scale).0);
        let head = pair.pass(0.0).joint("head");
        assert_close(head.z_axis.normalize(), (target - head.translation).normalize());
    }
}

#[test]
fn a_limb_reaches_its_target_with_its_knee_towards_the_pole() {
    let target = dvec3(0.25, 0.4, 0.0);
    for (pole, knee) in [
        (None, [0.25, 0.7, 0.4]),
        (Some(Pole::Direction(vec3(0.0, 5.0, -1.0))), [0.25, 0.7, -0.4]),
        (Some(Pole::Point(dvec3(9.0, 0.0, 0.0))), [0.65, 0.7, 0.0]),
    ] {
        let mut pair = reaching(Ik::two_bone(LEFT_LEG), target);
        pair.edit(|it| it.ik_mut("ik").set_pole(pole)).pass(0.0).pass(0.0);
        assert_close(pair.at("foot.l"), target);
        assert_close(pair.at("shin.l"), knee);
    }
}

#[test]
fn a_bent_limb_keeps_its_side_and_joints_may_lie_between_its_three() {
    let mut model = figure();
    let bent = vec![
        holding("thigh.l", Quat::from_rotation_x(0.5)),
        holding("shin.l", Quat::from_rotation_x(-1.0)),
    ];
    model.clips.push(Clip::new("Bent", bent).into());
    model.nodes[8].local.translation.y = -0.25;
    let twist = LocalPose::from_trs([0.0, -0.25, 0.0], DQuat::from_rotation_y(1.0), [1.0; 3]);
    model.nodes[8].parent = Some(model.add_node(Node::new("twist", Some(7), twist)));
    let mut animator = Animator::playing("Bent");
    animator.add_ik("leg", Ik::two_bone(LEFT_LEG)).set_target(dvec3(0.25, 0.4, 0.0));
    let pair = Pair::spawn(Pair::game_with(model), animator);
    assert_close(pair.at("foot.l"), [0.25, 0.4, 0.0]);
    assert_close(pair.at("shin.l"), [0.25, 0.7, -0.4]);
}

#[test]
fn a_limb_points_at_what_it_cannot_reach_and_its_weight_takes_a_share_of_the_turn() {
    let mut pair = reaching(Ik::two_bone(LEFT_LEG), dvec3(0.25, 1.0, 50.0));
    assert_close(pair.at("foot.l"), [0.25, 1.0, 1.0]);
    pair.edit(|it| it.ik_mut("ik").set_weight(0.5)).pass(0.0);
    assert_close(pair.at("foot.l"), [0.25, 1.0 - FRAC_1_SQRT_2, FRAC_1_SQRT_2]);
    pair.edit(|it| it.ik_mut("ik").set_target(IkTarget::None)).pass(0.0);
    assert_eq!(pair.at("foot.l"), [0.25, 0.0, 0.0]);
}

#[test]
fn a_pose_target_turns_the_last_joint_too() {
    let (point, rotation) = (dvec3(0.5, 0.5, 0.25), DQuat::from_rotation_z(0.5));
    let pair = reaching(Ik::two_bone(LEFT_LEG), IkTarget::Pose(point, rotation));
    assert!(
        pair.joint("foot.l")
            .abs_diff_eq(DAffine3::from_rotation_translation(rotation, point), 1e-5)
    );
}

#[test]
fn feet_stand_on_a_slope_and_the_pelvis_sinks_for_the_lower_one() {
    let normal = dvec3(-0.5, 1.0, 0.0);
    let mut pair = Pair::new(|animator| {
        for (name, leg) in [("left", LEFT_LEG), ("right", RIGHT_LEG)] {
            let ik = animator.add_ik(name, Ik::two_bone(leg).with_pelvis("hips"));
            ik.set_target(IkTarget::Ground { point: DVec3::ZERO, normal });
        }
    });
    pair.place_at(DAffine3::from_translation(dvec3(4.0, 2.0, 0.0)));
    pair.pass(0.0).pass(0.0);
    assert_close(pair.at("foot.l"), [4.25, 2.125, 0.0]);
    assert_close(pair.at("foot.r"), [3.75, 1.875, 0.0]);
    assert_close(pair.at("hips"), [4.0, 2.875, 0.0]);
    assert_close(pair.joint("foot.l").y_axis, normal.normalize());
}

#[test]
fn ik_sees_this_frames_root_motion_parents_and_edits() {
    let target = dvec3(0.25, 0.5, 0.75);
    let mut pair = reaching(Ik::two_bone(LEFT_LEG), target);
    pair.edit(|animator| {
        animator.set_root_motion(RootMotion::of("root"));
        animator.play("Walk");
    });
    assert_close(pair.pass(0.25).at("foot.l"), target);
    let lift = pair.game.world.spawn((Transform64::from_xyz(0.0, 0.125, 0.0),));
    for figure in pair.both {
        pair.game
            .world
            .insert_one(figure, TransformAttachment::new(lift, LocalPose::IDENTITY))
            .unwrap();
    }
    assert_close(pair.pass(0.25).at("foot.l"), target);
    pair.game.local_pose(pair.both[0], "hips").scale = DVec3::splat(2.0);
    pair.pass(0.0);
    assert_close(pair.game.spot(pair.both[0], "foot.l"), target);
}

#[test]
fn a_graph_file_gives_chains_that_parameters_weight() {
    let text = r#"(parameters: {"care": 0.5}, states: [(name: "Stand", clip: "Stand")], ik: [
        (name: "look", aim: [("head", 1)], limit_degrees: 60, weight_by: "care"),
        (name: "leg", two_bone: ["thigh.l", "shin.l", "foot.l"], pole: (1, 0, 0), pelvis: "hips"),
    ])"#;
    let mut pair = Pair::following(text, |animator| {
        animator.ik_mut("leg").set_target(dvec3(0.25, 0.4, 0.0));
        animator.ik_mut("look").set_target(dvec3(9.0, 2.0, 0.0));
    });
    assert_close(pair.joint("head").z_axis, heading(30.0));
    assert_close(pair.at("shin.l"), [0.65, 0.7, 0.0]);
    pair.edit(|it| it.ik_mut("lock").set_weight(1.0)).pass(0.0);
    assert_starts(pair.error(), r#"the animator has no IK "lock"; the nearest are "look""#);
}

#[test]
fn a_faulty_chain_is_an_error() {
    for (ik, cause) in [
        (
            Ik::aim([("Head", 1.0)]),
            r#"IK "ik": the model has no node "Head"; the nearest are "head""#,
        ),
        (Ik::aim([]), r#"IK "ik": it has no joints to aim"#),
        (
            Ik::two_bone(["thigh.l", "shin.r", "foot.r"]),
            r#"IK "ik": "shin.r" is not below "thigh.l""#,
        ),
    ] {
        assert_starts(reaching(ik, DVec3::ONE).error(), cause);
    }
}

#[test]
fn no_target_pole_or_placement_makes_a_pose_that_is_not_finite() {
    let mut pair = Pair::new(|animator| {
        animator
            .add_ik("look", Ik::aim([("chest", f32::NAN), ("head", 1.0)]).with_forward(Vec3::NAN));
        animator.add_ik("leg", Ik::two_bone(LEFT_LEG).with_pelvis("hips"));
    });
    let hip = dvec3(0.25, 1.0, 0.0);
    let points =
        [DVec3::NAN, DVec3::INFINITY, DVec3::MAX, DVec3::ZERO, hip, hip + DVec3::Y, 2.0 * DVec3::Y];
    for (a, b) in points.into_iter().flat_map(|a| points.map(|b| (a, b))) {
        let (pose, ground) = (
            IkTarget::Pose(a, DQuat::from_vec4(b.extend(0.0))),
            IkTarget::Ground { point: a, normal: b },
        );
        for target in [a.into(), pose, ground] {
            pair.edit(|animator| {
                animator.ik_mut("look").set_target(target);
                animator.ik_mut("leg").set_target(target);
                animator.ik_mut("leg").set_pole(Pole::Point(b));
                animator.ragdoll_mut().set("arm", Transform64(DAffine3::from_scale(b)));
            });
            pair.pass(0.1);
            assert!(JOINTS.iter().all(|it| pair.joint(it.0).is_finite()), "{target:?} {b}");
        }
    }
    pair.place_at(DAffine3::ZERO);
    assert!(pair.pass(0.1).joint("foot.l").is_finite());
}

#[test]
fn a_joints_world_pose_is_there_before_the_propagate_stage() {
    let mut pair = Pair::new(|animator| animator.play("Reach"));
    pair.place_at(DAffine3::from_translation(dvec3(0.0, 0.0, 7.0)));
    let world = &pair.game.world;
    systems::animate(world, &pair.game.assets, 0.5);
    for figure in pair.both {
        assert_eq!(
            systems::node_pose(world, figure, "arm").unwrap().translation,
            dvec3(4.0, 1.5, 7.0)
        );
        let error = systems::node_pose(world, figure, "Arm").unwrap_err().to_string();
        assert_starts(error, r#"the model has no node "Arm"; the nearest are "arm""#);
    }
    assert_eq!(
        systems::node_pose(world, Entity::DANGLING, "arm").unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn a_ragdoll_holds_joints_in_the_world_and_blends_them_back() {
    let mut pair = Pair::new(|animator| animator.play("Sway"));
    pair.place_at(DAffine3::from_translation(dvec3(0.0, 0.0, 8.0)));
    let fallen =
        Transform64::from_trs([0.0, 0.0, 4.0], DQuat::from_rotation_x(FRAC_PI_2.into()), [1.0; 3]);
    pair.edit(|animator| {
        animator.ragdoll_mut().set("head", Transform64::from_xyz(0.0, 0.25, 5.0));
        animator.ragdoll_mut().set("hips", fallen);
    });
    assert!(pair.pass(0.1).joint("hips").abs_diff_eq(fallen.0, 1e-6));
    assert!(pair.joint("head").abs_diff_eq(Transform64::from_xyz(0.0, 0.25, 5.0).0, 1e-6));
    assert_close(pair.at("arm"), [1.0, 0.0, 4.5]);

    pair.edit(|it| it.ragdoll_mut().release(1.0)).pass(0.5);
    assert_close(pair.at("hips"), [0.0, 0.5, 6.0]);
    assert_close(pair.joint("hips").y_axis, [0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2]);
    assert_eq!(pair.pass(0.5).at("head"), [0.0, 2.0, 8.0]);

    pair.edit(|it| it.ragdoll_mut().set("hip", fallen));
    assert_starts(
        pair.pass(0.0).error(),
        r#"the ragdoll: the model has no node "hip"; the nearest are "hips""#,
    );
}

#[test]
fn leaving_a_ragdoll_state_takes_the_joints_back_with_its_fade() {
    let text = r#"(triggers: ["rise"], transitions: [(to: "Up", when: "rise", fade: 1)],
        states: [(name: "Down", empty: true, ragdoll: true), (name: "Up", clip: "Stand")])"#;
    let mut pair = Pair::following(text, |it| it.ragdoll_mut().set("hips", Transform64::IDENTITY));
    assert_eq!(pair.pass(1.0).at("hips"), [0.0; 3]);
    assert_eq!(pair.edit(|it| it.trigger("rise")).pass(0.25).at("hips"), [0.0, 0.25, 0.0]);
}
