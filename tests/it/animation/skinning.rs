use super::*;

impl Game {
    /// The robot's three corners, in its own space.
    fn corners(&self, robot: Entity) -> Vec<DVec3> {
        let node = self.world.entity(self.node(robot, "skin")).unwrap();
        let geometry = &self.assets[node.get::<&ShadedGeometry>().unwrap().geometry];
        let instance = self.world.get::<&PrefabInstance>(robot).unwrap();
        let joints = instance.joints(node.get::<&MeshSkin>().unwrap().skin).unwrap();
        let corners = geometry.deformed_positions(&node.get::<&MorphWeights>().unwrap(), joints);
        corners.into_iter().map(|corner| Vec3::from(corner).as_dvec3()).collect()
    }

    fn move_robot(&mut self, robot: Entity, pose: Transform64) {
        self.world.insert_one(robot, pose).unwrap();
    }
}

#[test]
fn joint_matrices_are_relative_to_the_placement_however_far_it_is() {
    let mut game = Game::with_robot();
    let (posed, still) =
        (game.spawn_robot(Animator::playing("Up")), game.spawn_robot(Animator::new()));
    let turned = DQuat::from_rotation_y(1.0).to_array();
    game.move_robot(posed, Transform64::from_trs([1e9, 0.0, 0.0], turned, [2.0, 3.0, -4.0]));
    game.pass(1.0);
    assert_close(game.corners(posed)[1], [1.0, 4.0, 0.0]);
    assert_eq!(game.corners(still), [DVec3::Z, dvec3(1.0, 0.0, 1.0), dvec3(0.0, 0.25, 0.0)]);
}

#[test]
fn joints_follow_edits_made_by_hand() {
    let mut game = Game::with_robot();
    let robot = game.spawn_robot(Animator::new());
    game.local_pose(robot, "hand").translation.x = 5.0;
    game.pass(0.0);
    assert_eq!(game.corners(robot)[1], dvec3(5.0, 0.0, 1.0));
    game.world.despawn(game.node(robot, "hand")).unwrap();
    game.pass(0.0);
    assert_eq!(game.corners(robot)[1], dvec3(1.0, 0.0, 1.0));
}

#[test]
fn a_joint_that_hangs_elsewhere_stays_there_when_the_placement_moves() {
    let mut game = Game::with_robot();
    let (robot, hook) =
        (game.spawn_robot(Animator::new()), game.world.spawn((Transform64::IDENTITY,)));
    game.world.get::<&mut TransformAttachment>(game.node(robot, "hand")).unwrap().set_parent(hook);
    game.pass(0.0);
    game.move_robot(robot, Transform64::from_xyz(0.0, 7.0, 0.0));
    game.pass(0.0);
    assert_eq!(game.corners(robot)[1], dvec3(1.0, -7.0, 0.0));
}

#[test]
fn joints_catch_up_when_a_placement_grows_from_nothing() {
    let mut game = Game::with_robot();
    let robot = game.spawn_robot(Animator::playing(Playback::new("Up").once()));
    game.move_robot(robot, Transform64(DAffine3::ZERO));
    game.pass(2.0);
    assert!(game.corners(robot).iter().all(|corner| corner.is_finite()));
    game.move_robot(robot, Transform64::IDENTITY);
    game.pass(0.0);
    assert_eq!(game.corners(robot)[1], dvec3(1.0, 8.0, 0.0));
}

#[test]
fn world_bounds_follow_the_pose() {
    let mut game = Game::with_robot();
    let robot = game.spawn_robot(Animator::playing("Right"));
    game.move_robot(robot, Transform64::from_xyz(0.0, 10.0, 0.0));
    game.pass(1.0);
    let bounds = game.world.get::<&PrefabInstance>(robot).unwrap().bounds(&game.world).unwrap();
    // The morph target can lift one corner by a metre.
    assert_eq!((bounds.min, bounds.max), (dvec3(0.0, 10.0, 0.0), dvec3(5.0, 11.0, 0.0)));
}

#[test]
fn an_entitys_geometry_comes_deformed_with_its_pose() {
    let mut game = Game::with_robot();
    let robot = game.spawn_robot(Animator::playing("Up"));
    game.animator(robot).blend("Lift");
    game.move_robot(robot, Transform64::from_xyz(7.0, 0.0, 0.0));
    game.pass(1.0);
    let (geometry, pose) = game.assets.deformed(&game.world, game.node(robot, "skin")).unwrap();
    assert_eq!(geometry.positions(), [[0.0, 4.0, 0.0], [1.0, 4.0, 0.0], [0.0, 0.5, 0.0]]);
    assert_eq!(pose, Transform64::from_xyz(7.0, 0.0, 0.0));
    assert!(geometry.morph_targets.is_empty() && geometry.influences().next().is_none());
    assert_eq!(game.assets.deformed(&game.world, game.node(robot, "arm")), None);
}

#[test]
fn normals_and_tangents_morph_and_then_follow_a_stretched_and_mirrored_surface() {
    let mut slope = Geometry::new(Topology::Points, vec![[1.0, 1.0, 0.0]])
        .with_attribute(Semantic::Normal, vec![[0.0, 1.0, 0.0]])
        .with_attribute(Semantic::Tangent, vec![[1.0, 0.0, 0.0, 1.0]])
        .with_attribute(Semantic::TexCoord(0), vec![[0.0, 0.5]])
        .with_influences(0, vec![[0, 0, 0, 0]], vec![[0.5, 0.0, 0.0, 0.0]])
        .with_influences(1, vec![[0, 0, 0, 1]], vec![[0.0, 0.0, 0.0, 0.5]]);
    let offsets = vec![
        Attribute::new(Semantic::Normal, vec![[2.0, 0.0, 0.0]]),
        Attribute::new(Semantic::Tangent, vec![[0.0, -2.0, 0.0]]),
        Attribute::new(Semantic::TexCoord(0), vec![[1.0, 0.0]]),
    ];
    slope.morph_targets.push(MorphTarget::new("tilt", offsets));
    let joints = [vec3(-2.0, 4.0, 1.0), vec3(-4.0, 4.0, 1.0)].map(Affine3A::from_scale);

    let rigid = slope.deformed(&[0.5], &joints);
    assert_eq!(rigid.positions(), [[-3.0, 4.0, 0.0]]);
    assert_eq!(rigid.positions(), slope.deformed_positions(&[0.5], &joints));
    assert_eq!(rigid.uvs(0).unwrap(), [[0.5, 0.5]]);
    assert!(Vec3::from(rigid.normals().unwrap()[0]).abs_diff_eq(vec3(-0.8, 0.6, 0.0), 1e-6));
    assert!(
        Vec4::from(rigid.tangents().unwrap()[0]).abs_diff_eq(vec4(-0.6, -0.8, 0.0, -1.0), 1e-6)
    );
}
