use super::*;

fn robot_playing(playback: impl Into<Playback>) -> (Game, Entity) {
    let mut game = Game::with_robot();
    let robot = game.spawn_robot(Animator::playing(playback));
    (game, robot)
}

fn direction(degrees: f64) -> DVec3 {
    DQuat::from_rotation_z(degrees.to_radians()) * DVec3::X
}

#[test]
fn two_placements_play_different_clips_and_a_third_stays_at_rest() {
    let (mut game, first) = robot_playing("Right");
    let second = game.spawn_robot(Animator::playing(Playback::new(1).with_speed(2.0)));
    let third = game.spawn_robot(Animator::new());
    game.pass(0.5);
    let hands = [first, second, third].map(|robot| game.spot(robot, "hand"));
    assert_eq!(hands, [[3.0, 0.0, 0.0], [1.0, 4.0, 0.0], [1.0, 0.0, 1.0]]);
}

#[test]
fn a_clip_waits_for_its_model() {
    let mut game = Game::new();
    let model = game.assets.reserve::<Prefab>();
    let robot = game.world.spawn((SGMesh::from(model.clone()), Animator::playing("Right")));
    game.pass(1.0);
    let compiled = game.assets.compile(&super::robot()).unwrap();
    game.assets.set(&model, game.assets[&compiled].clone());
    game.pass(0.25);
    assert_eq!(game.spot(robot, "arm"), [1.0, 0.0, 0.0]);
}

#[test]
fn a_loop_wraps_in_both_directions_and_never_ends() {
    let (mut game, robot) = robot_playing("Right");
    game.pass(4.5);
    assert_eq!(game.spot(robot, "arm"), [2.0, 0.0, 0.0]);
    let playback = game.animator(robot).playback_mut("Right").unwrap();
    assert!(playback.just_looped() && !playback.has_ended());
    playback.speed = -1.0;
    game.pass(1.0);
    assert_eq!(game.spot(robot, "arm"), [6.0, 0.0, 0.0]);
}

#[test]
fn a_single_play_gives_one_notice_and_holds_its_end() {
    for (speed, end) in [(1.0, 8.0), (-1.0, 0.0)] {
        let (mut game, robot) = robot_playing(Playback::new("Right").once().with_speed(speed));
        let notices = [1.5, 1.5, 1.5].map(|dt| {
            game.pass(dt);
            game.animator(robot).just_ended().any(|clip| clip == "Right".into())
        });
        assert_eq!(notices, [false, true, false]);
        assert_eq!(game.spot(robot, "arm"), [end, 0.0, 0.0]);
        assert!(!game.animator(robot).is_playing("Right"));
    }
}

#[test]
fn seeking_by_index_finds_a_clip_that_was_started_by_name() {
    let (mut game, robot) = robot_playing(Playback::new("Up").with_speed(0.0));
    game.animator(robot).playback_mut(1).unwrap().time = 1.5;
    game.pass(9.0);
    assert_eq!(game.spot(robot, "arm"), [0.0, 6.0, 0.0]);
}

#[test]
fn rotations_turn_at_constant_speed() {
    let (mut game, robot) = robot_playing("Turn");
    game.pass(0.5);
    assert_close(game.spot(robot, "hand"), direction(40.0) + DVec3::Z);
}

#[test]
fn weights_below_one_mix_with_the_rest_pose_and_above_one_are_scaled_down() {
    let (mut game, robot) = robot_playing(Playback::new("Right").with_weight(0.25));
    game.pass(1.0);
    assert_eq!(game.spot(robot, "arm"), [1.0, 0.0, 0.75]);

    game.animator(robot).playback_mut("Right").unwrap().weight = 1.0;
    game.animator(robot).blend(Playback::new("Up").at(1.0).with_weight(3.0));
    game.animator(robot).blend(Playback::new("Turn").at(1.0).with_weight(0.25));
    game.pass(0.0);
    assert_close(game.spot(robot, "hand"), dvec3(1.0, 3.0, 0.0) + direction(20.0));
}

#[test]
fn an_interrupted_cross_fade_keeps_a_whole_pose() {
    let held = |clip| Playback::new(clip).once().at(2.0);
    let (mut game, robot) = robot_playing(held("Right"));
    game.animator(robot).cross_fade(held("Up"), 1.0);
    game.pass(0.25);
    assert_eq!(game.spot(robot, "arm"), [6.0, 2.0, 0.0]);

    game.animator(robot).cross_fade(held("Right"), 2.0);
    game.pass(1.0);
    assert_close(game.spot(robot, "arm"), [7.0, 1.0, 0.0]);
    game.pass(1.0);
    assert_eq!(game.spot(robot, "arm"), [8.0, 0.0, 0.0]);
    assert_eq!(game.animator(robot).playbacks().len(), 1);
}

#[test]
fn a_clip_fades_out_to_the_rest_pose_and_then_goes() {
    let (mut game, robot) = robot_playing(Playback::new("Right").once().at(2.0));
    game.animator(robot).fade_out("Right", 1.0);
    game.pass(0.5);
    assert_eq!(game.spot(robot, "arm"), [4.0, 0.0, 0.5]);
    assert!(!game.animator(robot).is_playing("Right"));
    game.pass(0.5);
    assert_eq!(game.spot(robot, "arm"), [0.0, 0.0, 1.0]);
    assert_eq!(game.animator(robot).playbacks().len(), 0);
}

#[test]
fn stopping_returns_what_the_clip_drove_to_rest_and_leaves_the_users_edits() {
    let (mut game, robot) = robot_playing("Right");
    game.local_pose(robot, "arm").scale.x = 3.0;
    game.pass(1.0);
    assert_eq!(game.spot(robot, "hand"), [7.0, 0.0, 0.0]);
    game.animator(robot).stop("Right");
    game.pass(1.0);
    assert_eq!(game.spot(robot, "hand"), [3.0, 0.0, 1.0]);
}

#[test]
fn a_new_animator_undoes_the_old_one_and_none_freezes_the_pose() {
    let (mut game, robot) = robot_playing("Right");
    game.pass(1.0);
    game.world.remove_one::<Animator>(robot).unwrap();
    game.pass(0.5);
    assert_eq!(game.spot(robot, "arm"), [4.0, 0.0, 0.0]);
    game.world.insert_one(robot, Animator::playing("Turn")).unwrap();
    game.pass(0.5);
    assert_eq!(game.spot(robot, "arm"), [0.0, 0.0, 1.0]);
}

#[test]
fn morph_weights_play_blend_and_return_to_their_defaults() {
    let (mut game, robot) = robot_playing(Playback::new("Lift").at(1.5));
    let other = game.spawn_robot(Animator::playing(Playback::new("Lift").at(1.5).with_weight(0.5)));
    let lift =
        |game: &Game, robot| game.world.get::<&MorphWeights>(game.node(robot, "skin")).unwrap()[0];
    assert_eq!([lift(&game, robot), lift(&game, other)], [0.75, 0.5]);
    game.animator(robot).stop_all();
    game.pass(0.0);
    assert_eq!([lift(&game, robot), lift(&game, other)], [0.25, 0.5]);
}

#[test]
fn a_system_between_the_stages_overrides_the_pose_and_does_not_build_up() {
    let (mut game, robot) = robot_playing(Playback::new("Right").at(1.0).with_speed(0.0));
    for _ in 0..3 {
        systems::animate(&game.world, &game.assets, 0.1);
        game.local_pose(robot, "arm").translation.y += 2.0;
        systems::propagate(&game.world);
        assert_eq!(game.spot(robot, "hand"), [5.0, 2.0, 0.0]);
    }
    game.pass(0.1);
    assert_eq!(game.spot(robot, "hand"), [5.0, 0.0, 0.0]);
}

#[test]
fn an_unknown_clip_is_an_error_that_lists_near_names() {
    let (mut game, robot) = robot_playing("turn");
    let error = game.animator(robot).error().unwrap().to_string();
    assert!(error.starts_with(r#"the model has no clip named "turn"; the nearest are "Turn""#));
    game.animator(robot).play(4);
    game.pass(0.0);
    let error = game.animator(robot).error().unwrap().to_string();
    assert_eq!(error, "the model has no clip 4; it has 4");
    game.animator(robot).play("Turn");
    assert_eq!(game.animator(robot).error(), None);
}

#[test]
fn a_models_own_clip_tells_namesakes_apart() {
    let (mut game, mut twins) = (Game::new(), SceneBundle::default());
    twins.nodes = vec![Node::new("wheel", None, LocalPose::IDENTITY); 2];
    twins.clips.push(Clip::new("", vec![slide(1, "wheel", [2.0, 0.0, 0.0])]).into());
    game.assets.insert("robot.model", twins);
    let placement = game.spawn_robot(Animator::playing(Playback::new(0).at(1.0)));
    let instance = game.world.get::<&PrefabInstance>(placement).unwrap();
    let wheels = [0, 1].map(|node| game.position(instance.entity(node).unwrap())[0]);
    assert_eq!(wheels, [0.0, 1.0]);
}

#[test]
fn a_clip_from_another_file_binds_by_name_and_a_fade_waits_for_it() {
    let (mut game, robot) = robot_playing(Playback::new("Right").once().at(2.0));
    let (mut library, channels) = (
        SceneBundle::default(),
        vec![slide(0, "hand", [0.0, 0.0, 8.0]), slide(1, "tail", [1.0; 3])],
    );
    library.nodes = ["hand", "tail"].map(|name| Node::new(name, None, LocalPose::IDENTITY)).into();
    library.clips.push(Clip::new("Reach", channels).into());
    let library = game.assets.compile(&library).unwrap();
    let reach = game.assets[game.assets[&library].clips().get(0).unwrap()].clone();

    let late = game.assets.reserve::<Clip>();
    game.animator(robot).cross_fade(&late, 1.0);
    game.pass(5.0);
    assert_eq!(game.spot(robot, "hand"), [9.0, 0.0, 0.0]);
    game.assets.set(&late, reach);
    game.pass(1.0);
    assert_eq!(game.spot(robot, "hand"), [0.0, 0.0, 5.0]);
}

#[test]
fn a_clip_that_cannot_play_says_why() {
    let (mut game, robot) = robot_playing("Right");
    let mut short = slide(0, "arm", [1.0; 3]);
    short.values = [0.0].into();
    let stranger = game.assets.add(Clip::new("Wag", vec![slide(0, "tail", [1.0; 3])]));
    let broken = game.assets.add(Clip::new("Short", vec![short]));
    let missing = game.assets.load::<Clip>("none.glb#Clip0");
    for (clip, cause) in [(stranger, "\"tail\""), (broken, "do not fit"), (missing, "none.glb")] {
        game.animator(robot).play(&clip);
        game.settle_in_no_time();
        let error = game.animator(robot).error().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn clips_play_on_through_a_reload_that_renumbers_nodes_and_clips() {
    let (mut game, robot) = robot_playing("Right");
    game.animator(robot).blend("Turn");
    game.pass(0.5);
    let arm = game.node(robot, "arm");

    let mut new = SceneBundle::default();
    new.add_node(Node::new("base", None, LocalPose::IDENTITY));
    new.add_node(Node::new("hand", Some(2), LocalPose::from_xyz(1.0, 0.0, 0.0)));
    new.add_node(Node::new("arm", None, LocalPose::IDENTITY));
    let clips =
        [("Turn", slide(0, "base", [4.0; 3])), ("Right", slide(2, "arm", [20.0, 0.0, 0.0]))];
    new.clips = clips.map(|(name, channel)| Clip::new(name, vec![channel]).into()).into();
    game.assets.insert("robot.model", new);
    game.assets.reload("robot.model");
    game.settle_in_no_time();
    game.pass(0.5);
    assert_eq!(game.node(robot, "arm"), arm);
    // No clip turns the arm any more.
    assert_eq!([game.spot(robot, "hand"), game.spot(robot, "base")], [[11.0, 0.0, 0.0], [2.0; 3]]);
}

#[test]
fn despawned_and_reparented_nodes_do_not_stop_the_others() {
    let (mut game, robot) = robot_playing("Right");
    game.animator(robot).blend("Lift");
    game.world.despawn(game.node(robot, "skin")).unwrap();
    let crane = game.world.spawn((Transform64::from_xyz(0.0, 9.0, 0.0),));
    game.world.get::<&mut TransformAttachment>(game.node(robot, "arm")).unwrap().set_parent(crane);
    for x in [3.0, 5.0] {
        game.pass(0.5);
        assert_eq!(game.spot(robot, "hand"), [x, 9.0, 0.0]);
    }
}

#[test]
fn numbers_that_are_not_finite_never_reach_the_pose() {
    let (mut game, robot) = robot_playing("Right");
    for odd in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let plain = Playback::new("Up");
        for playback in
            [plain.clone().at(odd), plain.clone().with_speed(odd), plain.with_weight(odd)]
        {
            game.animator(robot).cross_fade(playback.clone(), odd);
            game.animator(robot).blend(playback.once());
            for dt in [0.1, odd] {
                game.pass(dt);
                assert!(DVec3::from(game.spot(robot, "hand")).is_finite());
            }
        }
    }
}

#[test]
fn update_animates_by_the_clock() {
    let (mut game, robot) = robot_playing("Right");
    game.update();
    assert_eq!(game.animator(robot).playbacks()[0].time, 0.0);
    let first = std::time::Instant::now();
    while first.elapsed().is_zero() {}
    game.update();
    let time = game.animator(robot).playbacks()[0].time;
    assert!(time > 0.0 && time <= 0.25, "{time}");
}

#[test]
fn an_animator_keeps_nothing_of_a_removed_model_loaded() {
    let (mut game, robot) = robot_playing("Right");
    game.world.remove_one::<SGMesh>(robot).unwrap();
    game.settle_in_no_time();
    assert_eq!(game.assets.iter::<Clip>().count(), 0);
}
