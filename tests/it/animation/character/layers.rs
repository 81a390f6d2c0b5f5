use super::*;

fn swaying_under(layer: AnimationLayer, clip: impl Into<Playback>) -> Pair {
    Pair::new(|animator| {
        animator.play("Sway");
        animator.add_layer("top", layer).play(clip);
    })
}

#[test]
fn a_layer_overrides_by_its_weight_and_its_mask() {
    let masks = [
        (None, 1.0, [3.0, 3.0]),
        (None, 0.25, [1.5, 1.5]),
        (Some(JointMask::of("chest")), 1.0, [3.0, 1.0]),
        (Some(JointMask::of("chest").with_joint("thigh.r", 0.5)), 0.5, [2.0, 1.5]),
        (Some(JointMask::of("root").with_subtree("chest", 0.25)), 1.0, [1.5, 3.0]),
        (Some(JointMask::default().with_joint("chest", 1.0)), 1.0, [1.0, 1.0]),
    ];
    let mut pair = swaying_under(AnimationLayer::new(), "Attack");
    for (mask, weight, limbs) in masks {
        pair.edit(|animator| {
            animator.layer_mut("top").set_mask(mask.clone());
            animator.layer_mut("top").set_weight(weight);
        });
        assert_eq!(pair.pass(0.125).limbs(), limbs, "{mask:?}");
    }
}

#[test]
fn what_a_layers_clips_do_not_drive_or_only_weakly_shows_through() {
    let mut pair = swaying_under(AnimationLayer::new(), Playback::new("Reach").with_weight(0.5));
    assert_eq!(pair.pass(0.25).limbs(), [2.0, 1.0]);
}

#[test]
fn later_layers_lie_over_earlier_ones() {
    let mut pair = swaying_under(AnimationLayer::new(), "Attack");
    pair.edit(|it| it.add_layer("last", AnimationLayer::new().with_weight(0.5)).play("Reach"));
    assert_eq!(pair.pass(0.75).limbs(), [4.0, 3.0]);
    assert_eq!(pair.edit(|it| it.remove_layer("top")).pass(0.0).limbs(), [3.0, 1.0]);
}

#[test]
fn an_additive_layer_adds_its_difference_from_the_reference_pose() {
    for (reference, added) in [
        (ReferencePose::Rest, 3.5),
        (ReferencePose::FirstFrame, 2.0),
        (ReferencePose::Of(Playback::new("Reach").at(0.75)), -1.0),
        (ReferencePose::Of("Attack".into()), 1.0),
    ] {
        let mut pair =
            swaying_under(AnimationLayer::new().additive(reference).with_weight(0.5), "Reach");
        assert_eq!(pair.pass(0.5).limbs(), [1.0 + added / 2.0, 1.0]);
    }
}

#[test]
fn additive_rotations_and_scales_multiply() {
    let mut model = figure();
    let [from, to] = [0.25, 1.25].map(|angle| Quat::from_rotation_z(angle).to_array());
    let scaling = |sizes: [f32; 2]| keys("chest", Property::Scale, 1.0, &sizes.map(|it| [it; 3]));
    let lean = vec![keys("chest", Property::Rotation, 1.0, &[from, to]), scaling([2.0, 6.0])];
    model.clips.push(Clip::new("Lean", lean).into());
    model.clips.push(Clip::new("Big", vec![scaling([3.0; 2])]).into());
    let mut animator = Animator::playing("Y");
    animator.blend("Big");
    let layer = AnimationLayer::new().additive(ReferencePose::FirstFrame).with_weight(0.5);
    animator.add_layer("lean", layer).play(Playback::new("Lean").once().at(1.0));
    let chest = Pair::spawn(Pair::game_with(model), animator).joint("chest").matrix3;
    let expected = DMat3::from_rotation_y(FRAC_PI_2.into()) * DMat3::from_rotation_z(0.5) * 6.0;
    assert!(chest.abs_diff_eq(expected, 1e-5), "{chest}");
}

#[test]
fn layers_blend_morph_weights_within_their_masks() {
    let mut pair = Pair::new(|animator| {
        animator.play("Smile");
        animator.add_layer("eyes", AnimationLayer::new().with_weight(0.5)).play("Blink");
        animator
            .add_layer("grin", AnimationLayer::new().additive(ReferencePose::Rest))
            .play("Smile");
    });
    assert_eq!(pair.pass(0.25).face(), [0.5, 0.125]);
    pair.edit(|it| it.layer_mut("eyes").set_mask(JointMask::of("arm")));
    assert_eq!(pair.pass(0.0).face(), [0.5, 0.0]);
    pair.edit(|it| it.one_shot(Playback::new("Smile").at(0.75).with_weight(0.5), 0.0, 0.0));
    assert_eq!(pair.pass(0.0).face(), [0.75, 0.0]);
}

#[test]
fn a_one_shot_fades_in_plays_fades_out_and_goes() {
    let mut pair = Pair::new(|animator| {
        animator.play("Sway");
        animator.add_layer("top", AnimationLayer::new().with_mask(JointMask::of("chest")));
        animator.layer_mut("top").one_shot("Attack", 0.25, 0.5);
    });
    let arms = [0.125, 0.125, 0.25, 0.25, 0.25].map(|dt| pair.pass(dt).limbs());
    assert_eq!(arms, [2.0, 3.0, 3.0, 2.0, 1.0].map(|arm| [arm, 1.0]));
    assert_eq!(pair.read(|it| it.layer("top").unwrap().just_ended().count()), 1);
    assert_eq!(pair.pass(0.0).read(|it| it.layer("top").unwrap().playbacks().len()), 0);
}

#[test]
fn a_one_shot_covers_the_clips_beside_it_only_where_it_drives() {
    let mut pair = Pair::new(|animator| animator.play("Sway"));
    pair.edit(|it| it.one_shot("Reach", 0.5, 0.0));
    assert_eq!(pair.pass(0.25).limbs(), [2.0, 1.0]);
    assert_eq!(pair.pass(0.5).limbs(), [5.0, 1.0]);
    // The second takes over from the first, and the clip beneath does not show between them.
    pair.edit(|it| it.one_shot("Attack", 0.25, 0.0));
    assert_eq!(pair.pass(0.125).limbs(), [4.25, 2.0]);
    assert_eq!(pair.pass(1.0).limbs(), [1.0, 1.0]);

    let mut pair = swaying_under(AnimationLayer::new().with_weight(0.5), "Attack");
    pair.edit(|it| it.layer_mut("top").one_shot(Playback::new("Reach").at(0.75), 0.0, 0.0));
    assert_eq!(pair.pass(0.0).limbs(), [3.0, 2.0]);
}

#[test]
fn what_a_layer_drove_returns_to_rest_and_the_games_edits_outside_its_mask_stay() {
    let mut pair = Pair::new(|it| it.add_layer("top", AnimationLayer::new()).play("Attack"));
    assert_eq!(pair.limbs(), [3.0, 3.0]);
    pair.edit(|it| it.layer_mut("top").set_mask(JointMask::of("chest")));
    assert_eq!(pair.pass(0.0).limbs(), [3.0, -0.25]);
    let figure = pair.both[0];
    pair.game.local_pose(figure, "thigh.r").translation.x = 9.0;
    pair.edit(|it| it.layer_mut("top").stop_all()).pass(0.0);
    assert_eq!([pair.at("arm")[0], pair.game.spot(figure, "thigh.r")[0]], [0.5, 9.0]);
}

const GRAPH: &str = include_str!("../../../golden/v2/layers.animgraph");

#[test]
fn a_graph_file_gives_layers_with_states_of_their_own() {
    let mut pair = Pair::following(GRAPH, |_| {});
    assert_eq!((pair.error(), pair.limbs()), (String::new(), [1.0, 1.0]));
    assert_eq!(pair.edit(|it| it.trigger("attack")).pass(0.5).limbs(), [3.0, 2.0]);
    assert_eq!(pair.edit(|it| it.set("effort", 0.5)).pass(0.0).limbs(), [2.0, 1.5]);
    assert_eq!(pair.pass(0.5).limbs(), [1.5, 1.25]);
    assert_eq!(
        pair.read(|it| it.layer("top").unwrap().state().map(str::to_owned)).unwrap(),
        "Free"
    );
    assert_eq!(pair.edit(|it| it.layer_mut("extra").play("Reach")).pass(0.75).limbs(), [2.0, 1.0]);
}

#[test]
fn a_graphs_layer_can_be_steered_before_the_graph_has_loaded() {
    let pair = Pair::following(GRAPH, |animator| {
        animator.set("effort", 0.5);
        animator.layer_mut("extra").set_weight(1.0);
        animator.layer_mut("extra").play(Playback::new("Reach").at(0.5));
        animator.layer_mut("top").go_to("Attack", 0.0);
    });
    assert_eq!((pair.error(), pair.limbs()), (String::new(), [3.0, 1.5]));
}

#[test]
fn a_layer_follows_a_graph_of_its_own_with_the_animators_parameters() {
    let text = r#"(parameters: {"angry": false}, transitions: [(to: "Hit", when: "angry")],
        states: [(name: "Calm", empty: true), (name: "Hit", clip: "Attack")])"#;
    let mut pair = Pair::following(GRAPH, |_| {});
    let graph = pair.game.assets.add(AnimationGraph::from_ron(text).unwrap());
    pair.edit(|it| it.add_layer("mood", AnimationLayer::new()).follow(graph.clone(), 0.0))
        .pass(0.0);
    pair.edit(|it| it.set("angry", true)).pass(0.0);
    assert_eq!((pair.error(), pair.limbs()), (String::new(), [3.0, 3.0]));
    pair.edit(|it| it.set("angyr", true)).pass(0.0);
    assert_starts(
        pair.error(),
        r#"the animation graph has no parameter "angyr"; the nearest are "angry""#,
    );
}

#[test]
fn unknown_layers_joints_and_clips_are_errors_that_list_near_names() {
    let mut pair = Pair::following(GRAPH, |it| it.layer_mut("tip").play("Attack"));
    assert_starts(pair.error(), r#"the animator has no layer "tip"; the nearest are "top""#);
    assert_eq!(pair.limbs(), [1.0, 1.0]);
    pair.edit(|it| {
        it.add_layer("tip", AnimationLayer::new().with_mask(JointMask::of("Chest"))).play("Attack")
    });
    assert_starts(
        pair.pass(0.0).error(),
        r#"layer "tip": the model has no node "Chest"; the nearest are "chest""#,
    );
    assert_eq!(pair.limbs(), [1.0, 1.0]);
    pair.edit(|it| {
        it.add_layer("tip", AnimationLayer::new().additive(ReferencePose::Of("reach".into())))
            .play("Attack")
    });
    assert_starts(
        pair.pass(0.0).error(),
        r#"the model has no clip named "reach"; the nearest are "Reach""#,
    );
    assert_eq!(pair.edit(|it| it.remove_layer("tip")).pass(0.0).error(), "");
}

#[test]
fn weights_that_are_not_numbers_count_as_nothing() {
    let mut pair = swaying_under(AnimationLayer::new().with_weight(f32::NAN), "Attack");
    assert_eq!(pair.limbs(), [1.0, 1.0]);
    pair.edit(|animator| {
        let mask = JointMask::of("root").with_joint("arm", f32::NAN);
        let layer = AnimationLayer::new().with_mask(mask).with_weight(f32::INFINITY);
        animator.add_layer("top", layer).one_shot("Attack", f32::NAN, f32::NAN);
    });
    assert_eq!(pair.pass(f32::NAN).limbs(), [1.0, 3.0]);
    let mut pair = Pair::following(GRAPH, |it| it.trigger("attack"));
    assert_eq!(pair.edit(|it| it.set("effort", f32::NAN)).pass(0.1).limbs(), [1.0, 1.0]);
}
