//! Animator controllers.

use serde_json::json;

use super::{
    super::fbx::Fbx,
    clips::{CUTS, slide, walker},
    *,
};

/// The id of the `Animator` on every model's root.
const ROOT_ANIMATOR: i64 = 5_866_666_021_909_216_657;

fn ids(list: &[i64], key: &str) -> String {
    let item = |id| {
        if key.is_empty() {
            format!("{{fileID: {id}}}")
        } else {
            format!("{{{key}: {{fileID: {id}}}}}")
        }
    };
    format!("[{}]", Vec::from_iter(list.iter().map(item)).join(", "))
}

fn state(id: i64, name: &str, motion: &str, transitions: &[i64]) -> String {
    let fields =
        format!("m_Name: {name}\nm_Motion: {motion}\nm_Transitions: {}", ids(transitions, ""));
    entry(1102, id, "AnimatorState", &fields)
}

/// The last of `states` is the default.
fn machine(id: i64, states: &[i64], more: &str) -> String {
    let default = states[states.len() - 1];
    let fields = format!(
        "m_ChildStates: {}\nm_DefaultState: {{fileID: {default}}}\n{more}",
        ids(states, "m_State")
    );
    entry(1107, id, "AnimatorStateMachine", &fields)
}

fn when(mode: u8, parameter: &str, value: f32) -> String {
    format!(
        "m_Conditions: [{{m_ConditionMode: {mode}, m_ConditionEvent: {parameter}, m_EventTreshold: {value}}}]"
    )
}

/// Its first layer has the machine 1.
fn controller(more_layers: &str, objects: &[String]) -> String {
    let fields = format!(
        "m_Name: Moves\nm_AnimatorParameters:\n- {{m_Name: speed, m_Type: 1}}\n- {{m_Name: side, m_Type: 1}}\n\
         - {{m_Name: jump, m_Type: 9}}\n- {{m_Name: tired, m_Type: 4, m_DefaultBool: 1}}\n\
         m_AnimatorLayers:\n- {{m_Name: Base, m_StateMachine: {{fileID: 1}}, m_SyncedLayerIndex: -1}}\n{more_layers}"
    );
    file(&[&[entry(91, 9_100_000, "AnimatorController", &fields)], objects].concat())
}

fn clip(number: u32) -> String {
    to(7_400_000, number)
}

fn animator(owner: i64, controller: &str) -> String {
    entry(
        95,
        owner + 5,
        "Animator",
        &format!("m_GameObject: {{fileID: {owner}}}\nm_Controller: {controller}"),
    )
}

/// `Post` under `controller`. The clips 11, 12 and 13 take its sign 1, 2 and 4 metres in a second.
fn game(controller: String) -> Game {
    let objects = [&post()[..], &[animator(10, &to(9_100_000, 2))]].concat();
    Game::new()
        .with_objects("a.prefab", 1, &objects)
        .with_asset("Moves.controller", 2, controller, "")
        .with_asset(
            "Idle.anim",
            11,
            slide("Idle", "Sign", -1.0, "m_AnimationClipSettings: {m_LoopTime: 1}"),
            "",
        )
        .with_asset("Walk.anim", 12, slide("Walk", "Sign", -2.0, ""), "")
        .with_asset("Run.anim", 13, slide("Run", "Sign", -4.0, ""), "")
}

impl Game {
    fn follow(&mut self, model: &str, graph: &str) -> Entity {
        keep_seed(&self.files, model);
        let graph = self.loaded::<AnimationGraph>(graph);
        self.start(model, Animator::following(graph))
    }

    /// Places `model` with no time passing.
    fn start(&mut self, model: &str, animator: Animator) -> Entity {
        let _loaded = self.loaded::<Prefab>(model);
        let placement = self.world.spawn((SGMesh::new(model), animator));
        (0..2).for_each(|_| self.step(0.0));
        placement
    }

    fn step(&mut self, seconds: f32) {
        systems::update_by(&mut self.world, &mut self.assets, seconds);
    }

    /// Steers the animator, lets `seconds` pass, and returns its state and how far the sign has gone.
    fn after(
        &mut self,
        placement: Entity,
        seconds: f32,
        steer: impl FnOnce(&mut Animator),
    ) -> (String, f64) {
        steer(&mut self.world.get::<&mut Animator>(placement).unwrap());
        self.step(seconds);
        let state = self.world.get::<&Animator>(placement).unwrap().state().unwrap().to_owned();
        (state, (self.position(self.node(placement, "Sign"))[0] * 1e3).round() / 1e3)
    }
}

fn moves() -> String {
    let transition = |id, fields: &str| entry(1101, id, "AnimatorStateTransition", fields);
    controller(
        "",
        &[
            machine(
                1,
                &[11, 10],
                "m_AnyStateTransitions: [{fileID: 22}]\nm_ChildStateMachines: [{m_StateMachine: {fileID: 2}}]",
            ),
            machine(2, &[13, 12], "m_EntryTransitions: [{fileID: 24}]"),
            state(10, "Idle", &clip(11), &[25, 20]),
            state(11, "Walk", &clip(12), &[]),
            state(12, "Leap", &clip(13), &[23]),
            state(13, "Hop", &clip(12), &[23]),
            transition(20, &format!("m_DstState: {{fileID: 11}}\n{}", when(3, "speed", 0.5))),
            transition(22, &format!("m_DstStateMachine: {{fileID: 2}}\n{}", when(1, "jump", 0.0))),
            transition(23, "m_IsExit: 1\nm_HasExitTime: 1\nm_ExitTime: 0.5"),
            entry(
                1109,
                24,
                "AnimatorTransition",
                &format!("m_DstState: {{fileID: 13}}\n{}", when(1, "tired", 0.0)),
            ),
            transition(
                25,
                &format!("m_DstState: {{fileID: 12}}\nm_Mute: 1\n{}", when(3, "speed", 0.5)),
            ),
        ],
    )
}

#[test]
fn a_controller_is_a_graph_of_the_prefab_and_by_itself() {
    for graph in ["Assets/a.prefab#Graph/Moves", "Assets/Moves.controller#Graph0"] {
        let mut game = game(moves());
        let post = game.follow("Assets/a.prefab", graph);
        assert_eq!(game.after(post, 1.25, |_| {}), ("Idle".into(), 0.25));
        assert_eq!(game.after(post, 1.5, |it| it.set("speed", 1.0)), ("Walk".into(), 2.0));
        let jump = |animator: &mut Animator| {
            animator.set("speed", 0.0);
            animator.trigger("jump");
        };
        assert_eq!(game.after(post, 0.25, jump), ("Hop".into(), 0.5));
        assert_eq!(game.after(post, 0.5, |it| it.set("tired", 0.0)), ("Idle".into(), 0.25));
        assert_eq!(game.after(post, 0.25, jump), ("Leap".into(), 1.0));
    }
}

#[test]
fn timing_that_a_graph_cannot_hold_is_reported() {
    let causes = |of_state: &str, of_transition: &str| {
        let transition = format!("m_DstState: {{fileID: 11}}\nm_HasExitTime: 1\n{of_transition}");
        let objects = [
            machine(1, &[11, 10], ""),
            state(10, "Idle", &format!("{}\n{of_state}", clip(11)), &[20]),
            state(11, "Walk", &clip(12), &[]),
            entry(1101, 20, "AnimatorStateTransition", &transition),
        ];
        let bundle = game(controller("", &objects)).import("Assets/a.prefab").unwrap();
        Vec::from_iter(bundle.omissions.iter().map(|it| format!("{}: {}", it.cause, it.part)))
    };
    assert_eq!(causes("m_CycleOffset: 0", "m_ExitTime: 1\nm_TransitionOffset: 0"), [""; 0]);
    assert_eq!(
        causes("m_CycleOffset: 0.5", "m_ExitTime: 3\nm_TransitionOffset: 0.25"),
        [
            "the cycle offsets of states are left out: Moves: Idle",
            "the offsets of transitions are left out: Moves: Idle",
        ]
    );
}

#[test]
fn each_animator_of_a_scene_has_its_own_clips_and_starts_by_itself() {
    let second = [(10, "m_Name", "Other"), (11, "m_LocalPosition.y", "7")];
    let scene = [instance(1 << 8, 1, 0, &[], ""), instance(2 << 8, 1, 0, &second, "")];
    let mut game = game(moves()).with_objects("a.unity", 3, &scene);
    let bundle = game.import("Assets/a.unity").unwrap();
    assert_eq!(extras(&bundle, "Other")["graph"], "Graph/Moves@Other");
    assert_eq!(extras(&bundle, "Other")["clips"], json!(["Walk@Other", "Idle@Other", "Run@Other"]));
    assert_eq!(bundle.warnings, [""; 0]);
    let level = game.loaded::<Prefab>("Assets/a.unity");
    let animator = game.assets.autoplay(game.assets[&level].clips()).unwrap();
    let placement = game.start("Assets/a.unity", animator);
    game.step(0.5);
    let instance = game.world.get::<&PrefabInstance>(placement).unwrap();
    let signs = Vec::from_iter(instance.drawn().map(|sign| game.position(sign)));
    assert_eq!(signs, [[0.5, 0.0, 0.0], [0.5, 7.0, 0.0]]);
}

#[cfg(feature = "ship")]
#[test]
fn graphs_extras_and_omissions_outlast_a_pack() {
    use hecs_assets::{ship::*, source::Pack};

    let decal = "m_Script: {fileID: 11500000, guid: 0777d029ed3dffa4692f417d4aba19ca}";
    let decal = format!("m_GameObject: {{fileID: 10}}\n{decal}\nimage: {}", to(2_800_000, 6));
    let parts = [animator(10, &to(9_100_000, 2)), entry(114, 9, "MonoBehaviour", &decal)];
    let game = game(moves()).with_objects("b.prefab", 5, &[&post()[..], &parts].concat());
    let mut game = game.with_asset("mud.tga", 6, pixel([1, 2, 3, 4]), "");
    let loose = game.import("Assets/b.prefab").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.pack");
    let mut processor = Processor::new(Assets::builder().source("", game.files.clone()).build());
    let report = processor.pack(&path, &PackOptions::default(), |_| {}).unwrap();
    assert_eq!(report.failed.len(), 0, "{:?}", report.failed);

    game.assets = Assets::builder().source("", Pack::open(path).unwrap()).workers(0).build();
    let packed = game.import("Assets/b.prefab").unwrap();
    assert_eq!((&packed.nodes, &packed.omissions), (&loose.nodes, &loose.omissions));
    let label = extras(&packed, "Post")["DecalProjector"]["image"]["texture"].clone();
    game.loaded::<Texture>(format!("Assets/b.prefab#{}", label.as_str().unwrap()));
    for graph in ["Assets/b.prefab#Graph/Moves", "Assets/Moves.controller#Graph0"] {
        let post = game.follow("Assets/b.prefab", graph);
        assert_eq!(game.after(post, 0.5, |it| it.set("speed", 1.0)), ("Walk".into(), 1.0));
    }
}

#[test]
fn blend_trees_blend_along_a_line_and_in_a_plane() {
    let tree = |id, kind: u8, by: &str, children: &[(&str, &str)]| {
        let children =
            children.iter().map(|(motion, at)| format!("- {{m_Motion: {motion}, {at}}}\n"));
        let fields = format!(
            "m_BlendType: {kind}\nm_BlendParameter: {by}\nm_BlendParameterY: side\nm_Childs:\n{}",
            String::from_iter(children)
        );
        entry(206, id, "BlendTree", &fields)
    };
    let [idle, walk, run] = [11, 12, 13].map(clip);
    let at = |x, y| format!("m_Position: {{x: {x}, y: {y}}}");
    let line = [(&*run, "m_Threshold: 1"), (&*walk, "m_Threshold: 0")];
    let cases = [
        (vec![tree(30, 0, "speed", &line)], 0.75),
        (
            vec![tree(
                30,
                2,
                "speed",
                &[(&idle, &at(0, 0)), (&walk, &at(1, 0)), (&run, &at(0, 1))],
            )],
            0.75,
        ),
        (
            vec![
                tree(
                    30,
                    0,
                    "side",
                    &[(&idle, "m_Threshold: 0"), ("{fileID: 31}", "m_Threshold: 0.5")],
                ),
                tree(31, 0, "speed", &line),
            ],
            0.75,
        ),
        (vec![tree(30, 0, "speed", &[(&run, "m_Threshold: 0, m_TimeScale: -2")])], 2.0),
    ];
    for (trees, gone) in cases {
        let objects =
            [vec![machine(1, &[10], ""), state(10, "Move", "{fileID: 30}", &[])], trees].concat();
        let mut game = game(controller("", &objects));
        let post = game.follow("Assets/a.prefab", "Assets/a.prefab#Graph0");
        let steer = |animator: &mut Animator| {
            ["speed", "side"].into_iter().for_each(|it| animator.set(it, 0.5))
        };
        assert_eq!(game.after(post, 0.25, steer).1, gone, "{objects:?}");
    }
}

#[test]
fn a_layer_plays_over_the_base_where_its_mask_allows() {
    for (weight, gone) in [(1, 1.25), (0, 0.5)] {
        let layer = format!(
            "- {{m_Name: Arms, m_StateMachine: {{fileID: 2}}, m_DefaultWeight: 0.5, m_Mask: {}}}",
            to(31_900_000, 4)
        );
        let objects = [
            machine(1, &[10], ""),
            state(10, "Idle", &clip(11), &[]),
            machine(2, &[11], ""),
            state(11, "Run", &clip(13), &[]),
        ];
        let mask = [entry(
            319,
            31_900_000,
            "AvatarMask",
            &format!("m_Elements: [{{m_Path: Sign, m_Weight: {weight}}}]"),
        )];
        let mut game = game(controller(&layer, &objects)).with_objects("Arms.mask", 4, &mask);
        let post = game.follow("Assets/a.prefab", "Assets/a.prefab#Graph0");
        assert_eq!(game.after(post, 0.5, |_| {}).1, gone);
    }
}

#[test]
fn an_override_controller_swaps_clips_and_a_missing_clip_leaves_the_rest() {
    let swaps = [(11, 13), (12, 0xdead)].map(|(from, to)| {
        format!("- {{m_OriginalClip: {}, m_OverrideClip: {}}}\n", clip(from), clip(to))
    });
    let fields =
        format!("m_Name: Fast\nm_Controller: {}\nm_Clips:\n{}", to(9_100_000, 2), swaps.concat());
    let objects = [&post()[..], &[animator(10, &to(22_100_000, 4))]].concat();
    let game = game(moves()).with_objects(
        "Fast.overrideController",
        4,
        &[entry(221, 22_100_000, "AnimatorOverrideController", &fields)],
    );
    let mut game = game.with_objects("b.prefab", 5, &objects);
    assert_warns(
        &game.import("Assets/b.prefab").unwrap(),
        &format!("a clip is left out: no .meta file has the GUID {}", guid(0xdead)),
    );
    let post = game.follow("Assets/b.prefab", "Assets/b.prefab#Graph/Fast");
    assert_eq!(game.after(post, 0.5, |_| {}), ("Idle".into(), 2.0));
}

/// A scene with an instance of the model 3, which plays `motion`.
fn figure_playing(motion: &str) -> Game {
    let controller = controller("", &[machine(1, &[10], ""), state(10, "Go", motion, &[])]);
    let changes = [(ROOT_ANIMATOR, "m_Controller", &*to(9_100_000, 2))];
    game(controller).with_objects("a.unity", 4, &[instance(5, 3, 0, &changes, "")])
}

#[test]
fn a_models_instance_plays_the_cut_clips_of_another_model() {
    let game = figure_playing(&to(7_400_004, 6)).with_asset("Moves.fbx", 6, walker().text(), CUTS);
    let figure = Fbx::new(false, 100.0).node(3, "Hat", 0, &[]).node(4, "Cape", 0, &[]).node(
        2,
        "Bone",
        0,
        &[],
    );
    let mut game = game.with_asset("Hero.fbx", 3, figure.text(), "ModelImporter: {}");
    let placement = game.place_at("Assets/a.unity", Some(0.25));
    assert_eq!(game.position(game.node(placement, "Bone")), [1.5, 0.0, 0.0]);
}

#[test]
fn a_humanoid_clip_is_retargeted_to_other_bones() {
    let figure = |[hips, spine, leg]: [&str; 3]| {
        let up = [("Lcl Translation", "0,1,0")];
        let fbx = Fbx::new(false, 100.0).node(1, hips, 0, &up).node(2, spine, 1, &up);
        fbx.node(3, leg, 1, &[("Lcl Translation", "1,0,0")]).node(4, "Head", 2, &up).node(
            9,
            "Skin",
            0,
            &[],
        )
    };
    let moves = figure(["Hips", "Spine", "LeftUpLeg"]).take(2, "Lcl Rotation", "d|X", "0,90");
    let game = figure_playing(&to(7_400_000, 6)).with_asset(
        "Bow.fbx",
        6,
        moves.text(),
        "ModelImporter: {animationType: 3}",
    );
    let hero = figure(["pelvis", "spine_01", "thigh_l"]).text();
    let mut game = game.with_asset("Hero.fbx", 3, hero, "ModelImporter: {animationType: 3}");
    let placement = game.place_at("Assets/a.unity", Some(1.0));
    let (head, half) = (DVec3::from(game.position(game.node(placement, "Head"))), 0.5_f64.sqrt());
    assert!(head.abs_diff_eq(dvec3(0.0, 2.0 + half, half), 1e-3), "{head}");
}

#[test]
fn root_motion_leaves_the_pose_and_moves_the_placement_if_it_is_applied() {
    for (is_applied, moved) in [("0", 0.0), ("1", 1.0)] {
        let changes = [
            (ROOT_ANIMATOR, "m_Controller", &*to(9_100_000, 2)),
            (ROOT_ANIMATOR, "m_ApplyRootMotion", is_applied),
        ];
        let settings = "ModelImporter: {humanDescription: {rootMotionBoneName: Bone}}";
        let game =
            figure_playing(&to(7_400_000, 3)).with_asset("Hero.fbx", 3, walker().text(), settings);
        let mut game = game.with_objects("Hero.prefab", 7, &[instance(5, 3, 0, &changes, "")]);
        let hero = game.follow("Assets/Hero.prefab", "Assets/Hero.prefab#Graph0");
        game.step(0.5);
        let [placement, bone] = [hero, game.node(hero, "Bone")].map(|it| game.position(it)[0]);
        assert!(
            (placement - moved).abs() < 1e-4 && (bone - 1.0 - moved).abs() < 1e-4,
            "{placement} {bone}"
        );
    }
}

#[test]
fn damaged_controllers_are_refused_or_load() {
    let (name, damaged) = ("Assets/a.prefab", "Assets/Moves.controller");
    game(moves()).survives_damage(name, damaged, 128, |bytes| bytes, moves().as_bytes());
}
