//! Quantising clips within an error at the tips of the joints.
//!
//! Keys are snapped to grids, and none is removed, so the error between two keys is no more than at
//! them. Each channel's grid comes from a bound on how far it can move any point below its node, in
//! any pose of any clip, and the channels along a chain share the allowed error. So the bound also
//! holds where clips are mixed.

use std::sync::Arc;

use glam::{DVec3, DVec4, Vec3, Vec4};

use crate::base::hash::FastSet;
use crate::geometry::grid::Grid;
use crate::scene::{Channel, Interpolation, Property, SceneBundle, influences_on};

/// A bound on the angle in radians by which a rotation changes, for each unit of its grid's step.
/// Four components move by half a step, the angle is twice that length, and an arc between keys can
/// add a factor of √2.
const ANGLE_PER_STEP: f64 = 3.5;
/// The same for the length by which three components change.
const LENGTH_PER_STEP: f64 = 0.87;
/// However little hangs from a node, its motion keeps this many steps.
const LEAST_STEPS: f64 = 4096.0;

/// What one node can do in the rest pose and all clips.
#[derive(Clone, Default)]
struct Joint {
    /// The most that it scales any direction.
    scale: f64,
    /// Its furthest distance from its parent.
    offset: f64,
    /// The furthest point that it moves, in its own space.
    reach: f64,
    /// The same at rest, along the chain of nodes.
    rest_reach: f64,
    /// The most that its ancestors scale any direction, together.
    parent_scale: f64,
    /// Which of its translation, rotation and scale are quantised in any clip.
    quantized: [bool; 3],
    /// The most quantised properties along a chain through it: of its ancestors, and of itself and
    /// its descendants.
    above: u32,
    below: u32,
    /// The size at rest of the rig that it is part of; `None` above all animated nodes.
    rig_size: Option<f64>,
}

impl Joint {
    fn own_count(&self) -> u32 {
        self.quantized.iter().map(|&it| u32::from(it)).sum()
    }
}

impl SceneBundle {
    /// Snaps the keys of its clips, so that no joint, and no vertex that follows one, moves by more
    /// than `error` times the size of its rig. That size is the longest chain from the topmost
    /// animated node to a tip, at rest. The bundle must be valid.
    pub(crate) fn quantize_clips(&mut self, error: f32) {
        if self.clips.is_empty() {
            return;
        }
        let joints = joints_of(self);
        for clip in &mut self.clips {
            for channel in &mut Arc::make_mut(clip).channels {
                if let Some(grid) = grid_for(channel, &joints[channel.node], error.into()) {
                    channel.values = channel.values.iter().map(|&it| grid.snap(it)).collect();
                }
            }
        }
    }
}

/// The place of the channel's property in [`Joint::quantized`]; `None` if it stays exact.
fn quantized_property(channel: &Channel) -> Option<usize> {
    let width = channel.width();
    let is_constant = || channel.values[width..] == channel.values[..channel.values.len() - width];
    // A spline's tangents could magnify the error.
    if channel.interpolation == Interpolation::CubicSpline || is_constant() {
        return None;
    }
    match channel.property {
        Property::Translation => Some(0),
        Property::Rotation => {
            let keys =
                channel.values.as_chunks::<4>().0.iter().map(|&it| Vec4::from(it).as_dvec4());
            let is_unit = |key: DVec4| (key.length_squared() - 1.0).abs() < 0.02;
            // Between keys that are half a turn apart, rounding could choose the other way round.
            let has_one_arc = |(a, b): (DVec4, DVec4)| a.dot(b).abs() > 0.01;
            let is_safe =
                keys.clone().all(is_unit) && keys.clone().zip(keys.skip(1)).all(has_one_arc);
            is_safe.then_some(1)
        }
        Property::Scale => Some(2),
        Property::Weights => None,
    }
}

fn grid_for(channel: &Channel, joint: &Joint, error: f64) -> Option<Grid> {
    let property = quantized_property(channel)?;
    let share = error * joint.rig_size? / f64::from(joint.above + joint.below);
    let (moved_per_step, own_size) = match property {
        0 => (LENGTH_PER_STEP, travel(channel)),
        1 => (ANGLE_PER_STEP * joint.scale * joint.reach, 1.0),
        _ => (0.5 * joint.reach, travel(channel)),
    };
    let step = share / (joint.parent_scale * moved_per_step);
    if step.is_nan() { None } else { Grid::within(step.min(own_size / LEAST_STEPS)) }
}

fn vectors(channel: &Channel) -> impl Iterator<Item = DVec3> + Clone {
    channel.values.as_chunks::<3>().0.iter().map(|&it| Vec3::from(it).as_dvec3())
}

/// The longest side of the box around the keys of a translation or a scale.
fn travel(channel: &Channel) -> f64 {
    let min = vectors(channel).fold(DVec3::MAX, DVec3::min);
    (vectors(channel).fold(DVec3::MIN, DVec3::max) - min).max_element()
}

/// A bound on `measure` of a translation or a scale, at any time.
fn largest(channel: &Channel, measure: impl Fn(DVec3) -> f64) -> f64 {
    let mut measures = vectors(channel).map(measure).enumerate();
    if channel.interpolation != Interpolation::CubicSpline {
        return measures.fold(0.0, |most, (_, value)| value.max(most));
    }
    let mut most = [0.0_f64; 3];
    for (row, value) in &mut measures {
        most[row % 3] = most[row % 3].max(value);
    }
    let seconds = channel.times.windows(2).fold(0.0, |most, pair| (pair[1] - pair[0]).max(most));
    most[1] + most[0].max(most[2]) * f64::from(seconds) / 4.0
}

fn joints_of(bundle: &SceneBundle) -> Vec<Joint> {
    let shear = |node: usize| bundle.nodes[node].local.shear.length();
    let rest_scale = |node: usize| bundle.nodes[node].local.scale.abs().max_element() + shear(node);
    let rest_offset = |node: usize| bundle.nodes[node].local.translation.length();
    let at_rest = |(node, reach)| Joint {
        scale: rest_scale(node),
        offset: rest_offset(node),
        reach,
        rest_reach: reach,
        parent_scale: 1.0,
        ..Joint::default()
    };
    let mut joints: Vec<_> = own_reaches(bundle).into_iter().enumerate().map(at_rest).collect();
    for channel in bundle.clips.iter().flat_map(|clip| &clip.channels) {
        let joint = &mut joints[channel.node];
        if let Some(property) = quantized_property(channel) {
            joint.quantized[property] = true;
        }
        if channel.property == Property::Translation {
            joint.offset = joint.offset.max(largest(channel, DVec3::length));
        } else if channel.property == Property::Scale {
            let scale = largest(channel, |scale| scale.abs().max_element());
            joint.scale = joint.scale.max(scale + shear(channel.node));
        }
    }
    let order = bundle.parents_first();
    for &index in order.iter().rev() {
        let node = &bundle.nodes[index];
        let joint = &mut joints[index];
        joint.below += joint.own_count();
        // What these see, light or hold may be at any distance.
        if node.camera.is_some() || node.light.is_some() || node.model.is_some() {
            joint.reach = f64::INFINITY;
        }
        let Joint { scale, offset, reach, rest_reach, below, .. } = *joint;
        let Some(parent) = node.parent.map(|parent| &mut joints[parent]) else { continue };
        parent.reach = parent.reach.max(offset + scale * reach);
        parent.rest_reach =
            parent.rest_reach.max(rest_offset(index) + rest_scale(index) * rest_reach);
        parent.below = parent.below.max(below);
    }
    let mut rest_scales = vec![1.0; joints.len()];
    for index in order {
        rest_scales[index] = rest_scale(index);
        if let Some(parent) = bundle.nodes[index].parent {
            rest_scales[index] *= rest_scales[parent];
            let parent = joints[parent].clone();
            let joint = &mut joints[index];
            joint.parent_scale = parent.parent_scale * parent.scale;
            joint.above = parent.above + parent.own_count();
            joint.rig_size = parent.rig_size;
        }
        let joint = &mut joints[index];
        if joint.rig_size.is_none() && joint.own_count() > 0 {
            joint.rig_size = Some(rest_scales[index] * joint.rest_reach);
        }
    }
    joints
}

/// For each node, the furthest vertex that follows it directly, in its own space.
fn own_reaches(bundle: &SceneBundle) -> Vec<f64> {
    let length = |position: &[f32; 3]| Vec3::from(*position).as_dvec3().length();
    let mesh_reaches = bundle.meshes.iter().map(|mesh| {
        let positions = mesh.primitives.iter().flat_map(|it| it.geometry.positions());
        positions.map(length).fold(0.0, f64::max)
    });
    let mesh_reaches: Vec<_> = mesh_reaches.collect();
    let mut reaches = vec![0.0_f64; bundle.nodes.len()];
    let mut seen = FastSet::default();
    for (index, node) in bundle.nodes.iter().enumerate() {
        let Some(mesh) = node.mesh else { continue };
        for primitive in &bundle.meshes[mesh].primitives {
            let sets: Vec<_> = primitive.geometry.influences().collect();
            let Some(skin) = node.skin.filter(|_| !sets.is_empty()) else {
                reaches[index] = reaches[index].max(mesh_reaches[mesh]);
                continue;
            };
            if !seen.insert((skin, Arc::as_ptr(&primitive.geometry))) {
                continue;
            }
            let skin = &bundle.skins[skin];
            for (vertex, &position) in primitive.geometry.positions().iter().enumerate() {
                for (joint, _) in influences_on(&sets, vertex) {
                    let bind = skin.inverse_binds[joint].as_daffine3();
                    let distance = bind.transform_point3(Vec3::from(position).as_dvec3()).length();
                    let reach = &mut reaches[skin.joints[joint]];
                    *reach = reach.max(distance);
                }
            }
        }
    }
    reaches
}
