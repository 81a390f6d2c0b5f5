//! A glTF node has no shear. Any matrix is a rotation, a scale and another rotation, so a sheared
//! node becomes a rotated child of a scaled one.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};

use super::add_node;
use crate::base::{
    budget::Budget,
    error::Result,
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::formats::gltf::write::label;
use crate::import::Warnings;
use crate::scene::{Node, OmissionKind, Property, SceneBundle};

/// Less shear than this share of the scale comes from a matrix's rounding.
const ROUNDING: f64 = 2e-6;

/// Leaves every node with no shear and a unit rotation, in the same place.
pub(super) fn remove(
    bundle: &mut SceneBundle,
    warnings: &mut Warnings,
    budget: &Budget,
) -> Result<()> {
    let (mut moving, mut scale_keys) = (FastSet::default(), FastMap::<_, Vec<_>>::default());
    for channel in bundle.clips.iter().flat_map(|clip| &clip.channels) {
        if channel.property == Property::Scale {
            scale_keys.entry(channel.node).or_default().push(channel.values.clone());
        } else if channel.property != Property::Weights {
            moving.insert(channel.node);
        }
    }
    // The topmost of the nodes that have been put above each.
    let mut top_of = FastMap::default();
    for index in 0..bundle.nodes.len() {
        let node = &mut bundle.nodes[index];
        if (node.local.rotation.length_squared() - 1.0).abs() > 1e-6 {
            node.local = LocalPose::from_affine(node.local.to_affine());
        }
        let mut pose = node.local;
        node.local.shear = DVec3::ZERO;
        let column_scales = DVec3::new(pose.scale.y, pose.scale.z, pose.scale.z);
        if pose.shear.abs().cmple(ROUNDING * column_scales.abs()).all() {
            continue;
        }
        let mut own_scale = DVec3::ONE;
        if let Some(keys) = scale_keys.get(&index) {
            // The scale stays on the node, and the shear above it is exact for the rest scale.
            let shear = pose.shear / column_scales;
            let mut keys = keys.iter().flat_map(|values| values.as_chunks().0);
            let is_at_rest =
                keys.all(|&key| Vec3::from_array(key).abs_diff_eq(pose.scale.as_vec3(), 1e-4));
            if !is_at_rest || !shear.is_finite() {
                let cause = "the shear of a node whose scale is animated grows with that scale";
                warnings.seen(OmissionKind::Geometry, cause, label("node", index, &node.name));
            }
            if !shear.is_finite() {
                continue;
            }
            own_scale = pose.scale;
            pose = LocalPose { scale: DVec3::ONE, shear, ..pose };
        }
        let (name, mut parent) = (format!("{} shear", node.name), node.parent);
        let top = bundle.nodes.len();
        if moving.contains(&index) {
            let moved = LocalPose::from_trs(pose.translation, pose.rotation, DVec3::ONE);
            parent = Some(add_node(bundle, Node::new(&*name, parent, moved), budget)?);
            pose = LocalPose { scale: pose.scale, shear: pose.shear, ..LocalPose::IDENTITY };
        }
        let turn = squaring_turn(pose.to_affine().matrix3);
        let scaled = square_pose(pose.to_affine() * DAffine3::from_quat(turn));
        let scaled = Node::new(name, parent, scaled);
        bundle.nodes[index].parent = Some(add_node(bundle, scaled, budget)?);
        bundle.nodes[index].local = LocalPose::from_trs(DVec3::ZERO, turn.inverse(), own_scale);
        top_of.insert(index, top);
    }
    if top_of.is_empty() {
        return Ok(());
    }
    let channels = bundle.clips.iter_mut().flat_map(|clip| &mut Arc::make_mut(clip).channels);
    let moved = channels
        .filter(|it| matches!(it.property, Property::Translation | Property::Rotation))
        .map(|it| &mut it.node);
    for node in bundle.scenes.iter_mut().flat_map(|scene| &mut scene.roots).chain(moved) {
        *node = top_of.get(node).copied().unwrap_or(*node);
    }
    Ok(())
}

/// The pose of a matrix whose columns are at right angles. The longest give the axes, since a flat
/// matrix has columns that are only rounding.
fn square_pose(affine: DAffine3) -> LocalPose {
    let columns = [0, 1, 2].map(|at| affine.matrix3.col(at));
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| columns[b].length().total_cmp(&columns[a].length()));
    let [first, second, third] = order;
    let mut axes = [DVec3::ZERO; 3];
    axes[first] = columns[first].normalize_or(DVec3::X);
    let across = columns[second].reject_from_normalized(axes[first]);
    axes[second] = match across.length() > 1e-10 * columns[first].length() {
        true => across.normalize(),
        false => axes[first].any_orthonormal_vector(),
    };
    axes[third] = axes[(third + 1) % 3].cross(axes[(third + 2) % 3]);
    let rotation = DQuat::from_mat3(&DMat3::from_cols(axes[0], axes[1], axes[2])).normalize();
    LocalPose::from_trs(affine.translation, rotation, [0, 1, 2].map(|at| axes[at].dot(columns[at])))
}

/// The rotation that, applied before `matrix`, leaves its columns at right angles. It is found by
/// Jacobi's method: each step squares one pair of columns.
fn squaring_turn(matrix: DMat3) -> DQuat {
    const SWEEPS: usize = 12;
    let mut turn = DQuat::IDENTITY;
    for (first, second, axis) in
        [(0, 1, DVec3::Z), (1, 2, DVec3::X), (2, 0, DVec3::Y)].repeat(SWEEPS)
    {
        let turned = matrix * DMat3::from_quat(turn);
        let (a, b) = (turned.col(first), turned.col(second));
        let angle = 0.5 * (2.0 * a.dot(b) / (a.length_squared() - b.length_squared())).atan();
        if a.dot(b).abs() > 1e-15 * a.length() * b.length() && angle.is_finite() {
            turn = (turn * DQuat::from_axis_angle(axis, angle)).normalize();
        }
    }
    turn
}
