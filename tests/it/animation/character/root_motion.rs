use super::*;

fn driven_by(motion: RootMotion, clip: impl Into<Playback>) -> Pair {
    Pair::new(|animator| {
        animator.set_root_motion(motion);
        animator.play(clip);
    })
}

fn walking(clip: impl Into<Playback>) -> Pair {
    driven_by(RootMotion::of("root"), clip)
}

#[test]
fn the_placement_travels_evenly_through_the_seam_and_the_joint_stays_on_it() {
    for speed in [1.0, -1.0] {
        let mut pair = walking(Playback::new("Walk").with_speed(speed));
        let mut z = 0.0;
        for dt in [0.375, 0.375, 0.375, 0.875, 0.25, 5.5, 4096.0] {
            z += f64::from(2.0 * speed * dt);
            assert_close(pair.pass(dt).placement().translation, [0.0, 0.0, z]);
            assert_close(pair.at("root"), [0.0, 0.0, z]);
        }
    }
}

#[test]
fn only_the_chosen_axes_are_taken() {
    let mut pair =
        driven_by(RootMotion::of("root").with_travel(BVec3::new(false, true, true)), "Climb");
    assert_close(pair.pass(1.5).placement().translation, [0.0, 3.0, 4.5]);
    assert_close(pair.at("root"), [0.5, 3.0, 4.5]);
    let mut pair = driven_by(RootMotion::of("root").with_turn(None), Playback::new("Curve").once());
    assert_eq!(pair.pass(1.0).placement().matrix3, DMat3::IDENTITY);
    assert_close(pair.joint("root").z_axis, DVec3::X);
}

#[test]
fn four_quarter_turns_come_full_circle() {
    let mut pair = walking("Curve");
    for (place, heading) in [([1.0, 0.0, 1.0], DVec3::X), ([2.0, 0.0, 0.0], DVec3::NEG_Z)] {
        assert_close(pair.pass(1.0).placement().translation, place);
        assert_close(pair.joint("root").z_axis, heading);
    }
    assert!(pair.pass(2.0).placement().abs_diff_eq(DAffine3::IDENTITY, 1e-5));
}

#[test]
fn within_a_clip_the_joints_are_where_they_would_be_without_it() {
    // Centimetres and another up axis above the joint, as in files from many tools.
    let mut model = figure();
    let top = LocalPose::from_trs([0.5, 0.0, 0.25], DQuat::from_rotation_x(0.3), [0.5; 3]);
    model.nodes[0].parent = Some(model.add_node(Node::new("armature", None, top)));
    for joint in ["root", "hips"] {
        let [mut taken, mut plain] = [Some(RootMotion::of(joint)), None].map(|motion| {
            let mut animator = Animator::playing(Playback::new("Curve").once());
            animator.set_root_motion(motion);
            Pair::spawn(Pair::game_with(model.clone()), animator)
        });
        for dt in [0.3, 0.45, 0.25] {
            let [taken, plain] = [&mut taken, &mut plain].map(|pair| pair.pass(dt).joint("arm"));
            assert!(taken.abs_diff_eq(plain, 1e-4), "{joint}: {taken} is not {plain}");
        }
        assert!(taken.placement().translation.length() > 0.5);
    }
}

#[test]
fn motion_is_blended_as_the_joint_is() {
    let mut pair = walking("Walk");
    pair.edit(|it| it.cross_fade("Strafe", 0.5));
    assert_close(pair.pass(1.0).placement().translation, [1.5, 0.0, 0.5]);

    let step = |pair: &mut Pair, change: &dyn Fn(&mut Animator)| {
        pair.edit(change).pass(0.5).read(|it| it.root_motion_delta().translation)
    };
    assert_close(step(&mut pair, &|it| it.blend("Blink")), [1.0, 0.0, 0.0]);
    let upper = |it: &mut Animator| {
        it.add_layer("top", AnimationLayer::new().with_mask(JointMask::of("chest"))).play("Run")
    };
    assert_close(step(&mut pair, &upper), [1.0, 0.0, 0.0]);
    let whole = |it: &mut Animator| {
        it.add_layer("top", AnimationLayer::new().with_weight(0.25)).play("Run")
    };
    assert_close(step(&mut pair, &whole), [0.75, 0.0, 0.5]);
    let adding = |it: &mut Animator| {
        it.add_layer("top", AnimationLayer::new().additive(ReferencePose::Rest)).play("Walk")
    };
    assert_close(step(&mut pair, &adding), [1.0, 0.0, 1.0]);
    pair.edit(|it| it.remove_layer("top"));
    assert_close(
        step(&mut pair, &|it| it.one_shot(Playback::new("Run").at(0.25), 0.0, 0.0)),
        [0.5, 0.0, 1.0],
    );
}

#[test]
fn unapplied_motion_is_left_to_the_game_and_a_seek_moves_nothing() {
    let mut pair = driven_by(RootMotion::of("root").unapplied(), "Walk");
    pair.edit(|it| it.playback_mut("Walk").unwrap().time = 0.5).pass(0.25);
    assert_close(pair.read(|it| it.root_motion_delta().translation), [0.0, 0.0, 0.5]);
    assert_eq!((pair.placement(), pair.at("root")), (DAffine3::IDENTITY, [0.0; 3]));
    pair.edit(|it| it.set_root_motion(None)).pass(0.0);
    assert_eq!(
        (pair.read(Animator::root_motion_delta), pair.at("root")),
        (LocalPose::IDENTITY, [0.0, 0.0, 1.5])
    );
}

#[test]
fn it_follows_the_placements_heading_and_scale_and_moves_an_attached_one_on_its_parent() {
    let mut pair = walking("Walk");
    let turned = LocalPose::from_trs([0.0; 3], DQuat::from_rotation_y(FRAC_PI_2.into()), [3.0; 3]);
    pair.place_at(turned.to_affine());
    assert_close(pair.pass(0.5).placement().translation, [3.0, 0.0, 0.0]);
    let ship = pair.game.world.spawn((Transform64::from_xyz(0.0, 9.0, 0.0),));
    for figure in pair.both {
        pair.game.world.insert_one(figure, TransformAttachment::new(ship, turned)).unwrap();
    }
    assert_close(pair.pass(0.5).pass(0.5).at("root"), [6.0, 9.0, 0.0]);
}

#[test]
fn splines_and_steps_keep_their_shape() {
    let channel = |way, values: &[f32]| {
        Channel::new(0, "root", Property::Translation, way, [0.0, 1.0], values)
    };
    let mut eased = [0.0; 18];
    eased[14] = 4.0;
    let hop = [0.0, 0.0, 0.0, 0.0, 0.0, 4.0];
    for (channel, z) in [
        (channel(Interpolation::CubicSpline, &eased), 0.625),
        (channel(Interpolation::Step, &hop), 0.0),
    ] {
        let mut pair = walking("Stand");
        let clip = pair.game.assets.add(Clip::new("", vec![channel]));
        assert_close(
            pair.edit(|it| it.play(&clip)).pass(0.25).placement().translation,
            [0.0, 0.0, z],
        );
        assert_close(pair.pass(1.0).placement().translation, [0.0, 0.0, 4.0 + z]);
    }
}

#[test]
fn a_graph_file_gives_root_motion_and_an_unknown_joint_is_an_error() {
    let text = r#"(states: [(name: "Go", clip: "Climb")], root_motion: (joint: "root", travel: "y", turn: ""))"#;
    let mut pair = Pair::following(text, |_| {});
    assert_close(pair.pass(1.5).placement().translation, [0.0, 3.0, 0.0]);
    pair.reload_graph(&text.replace("\"root\"", "\"Root\""));
    assert_starts(
        pair.error(),
        r#"root motion: the model has no node "Root"; the nearest are "root""#,
    );
}

#[test]
fn numbers_that_are_not_finite_never_move_the_placement_out_of_the_world() {
    let mut pair = walking("Walk");
    for odd in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let plain = Playback::new("Curve");
        for playback in
            [plain.clone().at(odd), plain.clone().with_speed(odd), plain.with_weight(odd)]
        {
            pair.edit(|it| it.cross_fade(playback.clone(), odd)).pass(0.1).pass(odd);
            assert!(pair.joint("foot.l").is_finite());
        }
    }
}

#[test]
fn a_velocity_moves_a_clip_that_plays_on_the_spot_and_no_other() {
    let motion = || {
        let given = RootMotion::of("root").with_velocity("Attack", Vec3::new(3.0, 7.0, 0.0));
        given.with_velocity("Walk", Vec3::X)
    };
    let mut pair = driven_by(motion(), "Attack");
    assert_close(pair.pass(2.5).placement().translation, [7.5, 0.0, 0.0]);
    assert_close(pair.at("root"), [7.5, 0.0, 0.0]);
    assert_close(driven_by(motion(), "Walk").pass(0.5).placement().translation, [0.0, 0.0, 1.0]);

    let graph = r#"(
        states: [(name: "Both", blend_by: "x", clips: [(0.0, "Attack"), (1.0, "Walk")])],
        parameters: { "x": 0.5 },
        root_motion: (joint: "root", velocities: { "Attack": (4, 0, 0) }),
    )"#;
    assert_close(Pair::following(graph, |_| {}).pass(1.0).placement().translation, [2.0, 0.0, 1.0]);
}
