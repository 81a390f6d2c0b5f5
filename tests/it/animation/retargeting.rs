use super::*;

const MIXAMO: [&str; 12] = [
    "Hips",
    "Spine",
    "Head",
    "LeftArm",
    "LeftForeArm",
    "LeftHand",
    "LeftUpLeg",
    "LeftLeg",
    "LeftFoot",
    "RightUpLeg",
    "RightLeg",
    "RightFoot",
];
const UNREAL: [&str; 12] = [
    "pelvis",
    "spine_01",
    "head",
    "upperarm_l",
    "lowerarm_l",
    "hand_l",
    "thigh_l",
    "calf_l",
    "foot_l",
    "thigh_r",
    "calf_r",
    "foot_r",
];

/// A one-armed figure. Its nodes have the indices of `names`, and hang from one more.
struct Figure {
    names: [&'static str; 12],
    leg: f64,
    /// From the shoulder to the elbow, and on to the hand, for a figure that faces +Z.
    arm: DVec3,
    facing: DQuat,
    /// The scale of the top node. Unless it is 1, each bone also has odd axes of its own.
    unit: DVec3,
}

const MAN: Figure =
    Figure { names: MIXAMO, leg: 1.0, arm: DVec3::X, facing: DQuat::IDENTITY, unit: DVec3::ONE };

/// Twice the legs and half the arm, in an A pose, facing -Z, in mirrored centimetres.
const TROLL: Figure = Figure {
    names: UNREAL,
    leg: 2.0,
    arm: dvec3(0.3, -0.4, 0.0),
    facing: DQuat::from_xyzw(0.0, 1.0, 0.0, 0.0),
    unit: dvec3(-0.01, 0.01, 0.01),
};

impl Figure {
    fn bundle(&self) -> SceneBundle {
        let (up, down, aside) = (DVec3::Y, DVec3::NEG_Y * self.leg, DVec3::X * 0.25);
        let parents = [12, 0, 1, 1, 3, 4, 0, 6, 7, 0, 9, 10];
        let steps =
            [-2.0 * down, up, up, aside, self.arm, self.arm, aside, down, down, -aside, down, down];
        let (mut bundle, top) = (SceneBundle::default(), DAffine3::from_scale(self.unit));
        let mut poses = [top; 13];
        for (i, (parent, step)) in parents.into_iter().zip(steps).enumerate() {
            let odd = if self.unit == DVec3::ONE { 0.0 } else { 1.0 + i as f64 };
            poses[i] = top * DAffine3::from_axis_angle(dvec3(0.6, 0.0, 0.8), odd);
            poses[i].translation = poses[parent].translation + self.facing * step;
            let local = LocalPose::from_affine(poses[parent].inverse() * poses[i]);
            bundle.add_node(Node::new(self.names[i], Some(parent), local));
        }
        bundle.add_node(Node::new(
            format!("{} rig", self.names[0]),
            None,
            LocalPose::from_affine(top),
        ));
        bundle
    }
}

/// The man walks a metre ahead, raises his arm upright, and bends his elbow to point back left.
fn greeting() -> Clip {
    let mut walk = slide(0, "Hips", [0.0; 3]);
    walk.values = [0.0, 2.0, 0.0, 0.0, 2.0, 1.0].into();
    Clip::new("Greet", vec![walk, turn(3, "LeftArm", 90.0), turn(4, "LeftForeArm", -90.0)])
}

fn posed(bundle: SceneBundle, clip: Clip, time: f32) -> (Game, Entity) {
    let mut game = Game::new();
    game.assets.insert("robot.model", bundle);
    let clip = game.assets.add(clip);
    let figure = game.spawn_robot(Animator::playing(Playback::new(&clip).once().at(time)));
    assert_eq!(game.animator(figure).error(), None);
    (game, figure)
}

#[test]
fn a_retargeted_clip_keeps_the_gesture_and_the_targets_own_proportions() {
    let map = BoneMap::guess(&MAN.bundle().nodes, &TROLL.bundle().nodes).unwrap();
    assert!(map.pairs().eq(MIXAMO.into_iter().zip(UNREAL)));
    // At the start, the troll takes the man's T pose.
    let (game, troll) = posed(TROLL.bundle(), map.retarget(&greeting()), 0.0);
    assert_close(game.spot(troll, "hand_l"), [-1.25, 5.0, 0.0]);

    let (game, troll) = posed(TROLL.bundle(), map.retarget(&greeting()), 2.0);
    assert_close(game.spot(troll, "foot_l"), [-0.25, 0.0, -2.0]);
    assert_close(game.spot(troll, "lowerarm_l"), [-0.25, 5.5, -2.0]);
    assert_close(game.spot(troll, "hand_l"), [-0.75, 5.5, -2.0]);
}

#[test]
fn a_bone_map_serves_names_that_say_nothing() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "m"];
    let (man, troll) = (MAN.bundle(), Figure { names, ..TROLL }.bundle());
    assert_eq!(BoneMap::guess(&man.nodes, &troll.nodes).unwrap_err().kind(), ErrorKind::NotFound);
    let map = BoneMap::new(&man.nodes, &troll.nodes, MIXAMO.into_iter().zip(names)).unwrap();
    let (game, troll) = posed(troll, map.retarget(&greeting()), 2.0);
    assert_close(game.spot(troll, "f"), [-0.75, 5.5, -2.0]);
}

#[test]
fn a_bone_map_with_an_unknown_name_lists_near_ones() {
    let error = BoneMap::new(&MAN.bundle().nodes, &TROLL.bundle().nodes, [("Hips", "pelvic")]);
    let error = error.unwrap_err().to_string();
    assert!(error.starts_with(r#"the target has no node "pelvic"; the nearest are "pelvis""#));
}

#[test]
fn an_unpaired_bone_of_the_source_still_turns_those_below_it() {
    let (man, troll) = (MAN.bundle(), TROLL.bundle());
    let pairs = MIXAMO.into_iter().zip(UNREAL).filter(|(name, _)| *name != "Spine");
    let map = BoneMap::new(&man.nodes, &troll.nodes, pairs).unwrap();
    let (game, troll) =
        posed(troll, map.retarget(&Clip::new("", vec![turn(1, "Spine", 90.0)])), 2.0);
    assert_close(game.spot(troll, "hand_l"), [-0.25, 6.0, 0.0]);
}

#[test]
fn retargeting_to_the_same_skeleton_changes_nothing_and_keeps_steps_sharp() {
    let (man, mut clip) = (MAN.bundle(), greeting());
    clip.channels[1].interpolation = Interpolation::Step;
    let again = BoneMap::guess(&man.nodes, &man.nodes).unwrap().retarget(&clip);
    assert_eq!((again.channels.len(), again.duration), (3, 2.0));
    for time in [0.0, 0.7, 1.999, 2.0] {
        let [(before, a), (after, b)] =
            [&clip, &again].map(|clip| posed(MAN.bundle(), clip.clone(), time));
        assert_close(after.spot(b, "LeftHand"), before.spot(a, "LeftHand"));
    }
}

#[test]
fn a_worn_garment_takes_the_wearers_size_rest_pose_and_motion() {
    // One point, 0.1 ahead of the man's wrist, on a bone that the troll lacks.
    let mut glove = MAN.bundle();
    let cuff = glove.add_node(Node::new("cuff", Some(5), LocalPose::from_xyz(0.0, 0.0, 0.1)));
    let point = Geometry::new(Topology::Points, vec![[2.25, 3.0, 0.1]]);
    let point = point.with_influences(0, vec![[0; 4]], vec![[1.0, 0.0, 0.0, 0.0]]);
    let mut node =
        Node::new("glove", None, LocalPose::IDENTITY).with_mesh(glove.add_mesh(point, Some(0)));
    node.skin = Some(0);
    glove.add_node(node);
    glove.materials.push(Material::default());
    glove
        .skins
        .push(Skin::new([(cuff, Affine3A::from_translation(vec3(-2.25, -3.0, -0.1)))]).into());

    let mut troll = TROLL.bundle();
    troll.materials.push(Material::default());
    let map = BoneMap::guess(&glove.nodes, &troll.nodes).unwrap();
    troll.wear(&glove, &map).unwrap();
    assert_eq!(troll.meshes[0].primitives[0].material, Some(1));
    for clip in [Clip::default(), map.retarget(&greeting())] {
        let (game, troll) = posed(troll.clone(), clip, 2.0);
        let (glove, _) = game.assets.deformed(&game.world, game.node(troll, "glove")).unwrap();
        let point = Vec3::from(glove.positions()[0]).as_dvec3();
        assert_close(point - DVec3::from(game.spot(troll, "hand_l")), [0.0, 0.0, -0.2]);
    }
    assert!(map.remap_skin(&Skin::new([(99, Affine3A::IDENTITY)])).is_err());
}

#[test]
fn a_made_idle_lowers_the_arms_keeps_the_feet_planted_and_loops_without_a_seam() {
    for figure in [MAN, TROLL] {
        let mut game = Game::new();
        game.assets.insert("robot.model", figure.bundle());
        let idler = game.spawn_robot(Animator::playing(Playback::new(ClipRef::Idle).once()));
        let spots = [0.0, 1.0, 3.0].map(|dt| {
            game.pass(dt);
            [2, 3, 5, 8].map(|bone| DVec3::from(game.spot(idler, figure.names[bone])))
        });
        let [head, shoulder, hand, foot] = spots[1];
        assert!((0.01..0.1).contains(&head.distance(spots[0][0])));
        assert!((hand - shoulder).normalize().y < -0.9);
        assert!((figure.facing.inverse() * (hand - shoulder)).x > 0.0);
        assert_close(foot, figure.facing * dvec3(0.25, 0.0, 0.0));
        assert_eq!(spots[2], spots[0]);
    }
}

#[test]
fn idle_is_the_models_own_if_it_has_one_and_else_any_model_breathes() {
    let mut game = Game::with_robot();
    let plain = game.spawn_robot(Animator::playing(ClipRef::Idle));
    game.pass(1.0);
    assert_close(game.spot(plain, "hand"), [1.01, 0.0, 1.0]);

    let mut gifted = robot();
    for name in ["Sit_Idle", "IDLE_1"] {
        gifted.clips.push(Clip::new(name, vec![slide(0, "arm", [1.0; 3])]).into());
    }
    game.assets.insert("gifted.model", gifted);
    game.world.insert_one(plain, SGMesh::new("gifted.model")).unwrap();
    game.settle_in_no_time();
    assert!(game.animator(plain).is_playing("IDLE_1"));
}
