use super::*;

const GRAPH: &str = r#"(
    parameters: { "speed": 0, "armed": false },
    triggers: ["wave"],
    states: [
        (name: "Stand", clip: "Lift"),
        (name: "Go", clip: "Right", speed: 2),
        (name: "Wave", clip: 1, once: true),
    ],
    transitions: [
        (to: "Wave", when: ["wave", "!armed"]),
        (from: "Stand", to: "Go", when: "speed > 0.5", fade: 1),
        (from: "Go", to: "Stand", when: "speed<=0.5"),
        (from: ["Wave"], to: "Stand", at_end: true),
    ],
)"#;

fn robot_following(file: &str, text: &str) -> (Game, Entity) {
    let mut game = Game::with_robot();
    game.assets.add_loader(LibraryLoader);
    game.files.insert("moves/extra.library", "");
    game.files.insert(file, text.to_owned());
    let alone = source::MemorySource::new().with(file, text.to_owned());
    crate::support::seeds::keep_seed(&alone, file);
    let robot = game.spawn_robot(Animator::following(game.assets.load(file)));
    (game, robot)
}

/// Any file is a model with a clip `Dash` of one second that takes `arm` 8 metres along Z.
struct LibraryLoader;

impl Loader for LibraryLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["library"]
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        context.bytes().await?;
        let (mut bundle, mut dash) = (SceneBundle::default(), slide(1, "arm", [0.0, 0.0, 8.0]));
        dash.times = [0.0, 1.0].into();
        bundle.nodes =
            ["root", "arm"].map(|name| Node::new(name, None, LocalPose::IDENTITY)).into();
        let slow = Clip::new("Stroll", vec![slide(1, "arm", [8.0, 0.0, 0.0])]);
        bundle.clips = vec![Clip::new("Dash", vec![dash]).into(), slow.into()];
        Ok(bundle)
    }
}

#[test]
fn a_parameter_takes_a_transition_with_its_fade() {
    let (mut game, robot) = robot_following("a.animgraph", GRAPH);
    assert_eq!(game.animator(robot).state(), Some("Stand"));
    game.animator(robot).set("speed", 0.75);
    game.pass(0.25);
    assert_eq!(game.animator(robot).state(), Some("Go"));
    assert_eq!(game.spot(robot, "arm"), [0.5, 0.0, 0.75]);
    game.animator(robot).set("speed", 0.5);
    game.pass(0.25);
    assert_eq!(game.spot(robot, "arm"), [0.0, 0.0, 1.0]);
}

#[test]
fn a_trigger_lasts_one_frame_and_a_state_can_wait_for_its_clips_end() {
    let (mut game, robot) = robot_following("a.animgraph.ron", GRAPH);
    game.animator(robot).set("armed", true);
    game.animator(robot).trigger("wave");
    game.pass(0.0);
    game.animator(robot).set("armed", false);
    game.pass(0.0);
    assert_eq!(game.animator(robot).state(), Some("Stand"));

    game.animator(robot).trigger("wave");
    let heights = [1.5, 1.5, 0.0].map(|dt| {
        game.pass(dt);
        game.spot(robot, "arm")[1]
    });
    assert_eq!(heights, [6.0, 8.0, 0.0]);
    assert_eq!(game.animator(robot).state(), Some("Stand"));
}

#[test]
fn what_is_set_before_the_graph_loads_counts() {
    let mut game = Game::with_robot();
    game.files.insert("a.animgraph", GRAPH);
    let mut animator = Animator::following(game.assets.load("a.animgraph"));
    animator.trigger("wave");
    let (first, second) =
        (game.spawn_robot(animator), Animator::following(game.assets.load("a.animgraph")));
    let second = game.spawn_robot(second);
    assert_eq!(game.animator(first).state(), Some("Wave"));
    assert_eq!(game.animator(second).state(), Some("Stand"));
}

#[test]
fn a_blend_keeps_clips_of_another_file_in_step() {
    let text = r#"{ "parameters": { "speed": 2 }, "states": [{ "name": "Move", "file": "extra.library",
        "blend_by": "speed", "clips": [[1, 1], [3, "Dash"]] }] }"#;
    let (mut game, robot) = robot_following("moves/a.animgraph.json", text);
    // Half of each: a cycle takes 1.5 seconds.
    game.pass(0.75);
    assert_close(game.spot(robot, "arm"), [2.0, 0.0, 2.0]);
    game.animator(robot).set("speed", 9);
    game.pass(0.25);
    assert_close(game.spot(robot, "arm"), [0.0, 0.0, 6.0]);
    game.animator(robot).set("speed", -9);
    game.pass(0.25);
    assert_close(game.spot(robot, "arm"), [7.0, 0.0, 0.0]);
}

#[test]
fn a_reloaded_graph_keeps_the_state_its_time_and_the_parameters() {
    let (mut game, robot) = robot_following("a.animgraph", GRAPH);
    game.animator(robot).set("speed", 1);
    game.pass(1.25);
    let text = r#"(parameters: { "a": 1, "speed": 0 }, states: [(name: "New", clip: "Up"), (name: "Go", clip: "Right")],
        transitions: [(to: "New", when: "speed == 0")])"#;
    game.files.insert("a.animgraph", text);
    game.assets.reload("a.animgraph");
    game.settle_in_no_time();
    game.pass(0.5);
    assert_eq!(game.spot(robot, "arm"), [4.0, 0.0, 0.0]);
    assert_eq!(game.animator(robot).parameter("a"), Some(1.0));
}

#[test]
fn blended_clips_outlast_transitions_and_playing_one_leaves_the_graph() {
    let (mut game, robot) = robot_following("a.animgraph", GRAPH);
    game.animator(robot).blend("Turn");
    game.animator(robot).trigger("wave");
    game.pass(0.0);
    assert!(game.animator(robot).is_playing("Turn") && game.animator(robot).is_playing("Up"));
    game.animator(robot).play("Right");
    game.pass(1.0);
    assert_eq!(game.animator(robot).state(), None);
    assert_eq!(game.spot(robot, "hand"), [5.0, 0.0, 0.0]);
}

#[test]
fn a_misspelt_parameter_and_a_broken_file_are_the_animators_error() {
    let (mut game, robot) = robot_following("a.animgraph", GRAPH);
    game.animator(robot).set("sped", 1);
    game.pass(0.0);
    let error = game.animator(robot).error().unwrap().to_string();
    assert!(error.contains(r#"no parameter "sped"; the nearest are "speed""#), "{error}");

    let (mut game, robot) = robot_following("b.animgraph", "(states: [])");
    let error = game.animator(robot).error().unwrap().to_string();
    assert_eq!(error, "b.animgraph: the graph has no states");
}

#[test]
fn a_faulty_graph_is_refused_with_the_part_and_the_cause() {
    for (good, bad, cause) in [
        (
            r#"to: "Go""#,
            r#"to: "Goo""#,
            r#"transition 1: the graph has no state "Goo"; the nearest are "Go""#,
        ),
        ("speed > 0.5", "pace > 0.5", r#"transition 1: the graph has no parameter "pace""#),
        ("speed > 0.5", "speed => 0.5", r#"transition 1: the condition "speed => 0.5" is not"#),
        ("speed > 0.5", "speed > fast", r#"the condition "speed > fast" is not"#),
        ("fade: 1", "fade: -1", "transition 1: a fade cannot take -1 seconds"),
        ("fade: 1", "fadeout: 1", "fadeout"),
        (r#"name: "Go""#, r#"name: "Stand""#, r#"two states are named "Stand""#),
        (r#"["wave"]"#, r#"["speed"]"#, r#"two parameters are named "speed""#),
        (r#", clip: "Lift""#, "", r#"state "Stand": give it one of"#),
        ("clip: 1", "clip: -1", "a clip's name or index"),
        ("clip: 1", r#"blend_by: "speed", clips: [(1, 0), (1, 1)]"#, "must be finite and rise"),
        ("clip: 1", r#"clip: 1, file: "b.glb""#, "only a loaded graph"),
        ("speed: 2", "speed: NaN", "its speed is not finite"),
    ] {
        let error = AnimationGraph::from_ron(&GRAPH.replace(good, bad)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
