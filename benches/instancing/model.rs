//! The work that every subject does, and the check of its result.

use hecs_assets::{glam::*, scene::*, *};

pub const NODES: usize = 64;

/// A binary tree in which every other node draws.
pub fn binary_tree(nodes: usize) -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let corners = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    let mesh = bundle.add_mesh(Geometry::new(Topology::Triangles, corners), None);
    for i in 0..nodes {
        let local = LocalPose::from_trs(
            [0.5, 1.0, 0.25 * (i % 3) as f64],
            DQuat::from_rotation_y(0.1 * i as f64),
            [1.0; 3],
        );
        let node = Node::new(format!("node_{i:02}"), i.checked_sub(1).map(|i| i / 2), local);
        bundle.add_node(if i % 2 == 0 { node.with_mesh(mesh) } else { node });
    }
    bundle
}

pub fn placement_pose(index: usize) -> Transform64 {
    // Turned too, so that no subject gets by with additions.
    let turn = DMat3::from_cols(dvec3(0.8, 0.0, -0.6), DVec3::Y, dvec3(0.6, 0.0, 0.8));
    Transform64(DAffine3::from_mat3_translation(
        turn,
        dvec3((index % 128) as f64, 0.0, (index / 128) as f64),
    ))
}

/// Panics unless `positions` add up to those of the model's nodes at each of `poses`.
pub fn check(
    model: &SceneBundle,
    poses: impl Iterator<Item = Transform64>,
    positions: impl Iterator<Item = DVec3>,
) {
    fn rest(nodes: &[Node], node: usize) -> DAffine3 {
        nodes[node].parent.map_or(DAffine3::IDENTITY, |parent| rest(nodes, parent))
            * nodes[node].local.to_affine()
    }
    let rests: Vec<_> =
        (0..model.nodes.len()).map(|node| rest(&model.nodes, node).translation).collect();
    let total = |(count, sum), position| (count + 1, sum + position);
    let expected =
        poses.flat_map(|pose| rests.iter().map(move |&rest| pose.transform_point3(rest)));
    let (expected, found) =
        (expected.fold((0_usize, DVec3::ZERO), total), positions.fold((0, DVec3::ZERO), total));
    assert_eq!(found.0, expected.0, "the number of nodes");
    // Loose enough for a subject that works in f32.
    assert!(
        found.1.distance(expected.1) <= 1e-4 * found.0 as f64,
        "{} is not {}",
        found.1,
        expected.1
    );
}
