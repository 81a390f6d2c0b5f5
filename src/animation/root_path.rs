//! Taking a joint's travel and turning out of a clip, once for each model.
//!
//! The clip is left to play on the spot, so it is sampled and blended like any other.

use std::{
    collections::BTreeMap,
    f64::consts::{PI, TAU},
    sync::Arc,
};

use glam::{BVec3, DAffine3, DQuat, DVec3, Vec3};

use super::{
    binding::{Binding, Curve, NodeCurves},
    joints::Skeleton,
    root_motion::Motion,
    sample::Span,
    tracks::GroupTracks,
};
use crate::base::pose::LocalPose;
use crate::scene::{Interpolation, character::RootMotion};

/// A path that is not straight between its keys gets this many points a second.
const POINTS_PER_SECOND: f32 = 60.0;
const MOST_POINTS_PER_KEY: f32 = 64.0;
/// A clip plays on the spot if it ends within this share of the travel that it is given.
const ON_THE_SPOT: f64 = 0.05;

/// What is taken out of clips, in one model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RootJoint {
    pub slot: usize,
    travel: BVec3,
    /// The bits of a unit vector.
    turn: Option<[u32; 3]>,
    /// For clips that play on the spot, by name.
    velocities: Option<Arc<BTreeMap<String, [u32; 3]>>>,
}

fn to_bits(vector: Vec3) -> [u32; 3] {
    vector.to_array().map(f32::to_bits)
}

fn from_bits(bits: [u32; 3]) -> DVec3 {
    Vec3::from(bits.map(f32::from_bits)).as_dvec3()
}

impl RootJoint {
    /// `slot` is that of the joint that `motion` names.
    pub fn new(slot: usize, motion: &RootMotion) -> Self {
        let turn = motion.turn.and_then(Vec3::try_normalize).map(to_bits);
        let velocities = motion.velocities.iter().map(|(clip, &it)| (clip.clone(), to_bits(it)));
        let velocities = (velocities.len() > 0).then(|| Arc::new(velocities.collect()));
        Self { slot, travel: motion.travel, turn, velocities }
    }

    /// What it turns about. Any axis will do for one that does not turn.
    pub fn axis(&self) -> DVec3 {
        self.turn.map_or(DVec3::Y, |bits| from_bits(bits).normalize())
    }

    /// The point that the placement turns about: the joint at rest, on the axes that it travels along.
    pub fn pivot(&self, skeleton: Skeleton) -> DVec3 {
        self.on_axes(skeleton.rests[self.slot].translation)
    }

    fn on_axes(&self, point: DVec3) -> DVec3 {
        DVec3::select(self.travel, point, DVec3::ZERO)
    }
}

/// Where a clip takes the pivot, and how far it has turned it since the start.
pub(crate) struct RootPath {
    times: Vec<f32>,
    points: Vec<Motion>,
}

impl RootPath {
    pub fn at(&self, time: f32) -> Motion {
        let key = Span::at(&self.times, time).key;
        let (from, start) = (self.points[key], f64::from(self.times[key]));
        let Some(to) = self.points.get(key + 1) else { return from };
        let share = ((f64::from(time) - start) / (f64::from(self.times[key + 1]) - start)).max(0.0);
        let angle = from.angle + (to.angle - from.angle) * share;
        Motion { offset: from.offset + (to.offset - from.offset) * share, angle }
    }
}

/// Makes `binding`, which is of the clip with this name, play on the spot, and gives it the path
/// that it took.
pub(crate) fn take_root_path(
    binding: &mut Binding,
    clip: &str,
    root: &RootJoint,
    skeleton: Skeleton,
) {
    binding.root = Some(root.clone());
    let chain: Vec<_> = skeleton.ancestry(root.slot).collect();
    let velocity = root.velocities.as_ref().and_then(|all| all.get(clip)).copied().map(from_bits);
    let mut times = key_times(binding, &chain);
    if velocity.is_some() {
        times.extend([0.0, binding.duration]);
        times.sort_by(f32::total_cmp);
        times.dedup();
    }
    if times.is_empty() {
        return;
    }
    let (axis, pivot) = (root.axis(), root.pivot(skeleton));
    let (mut translations, mut rotations) = (Vec::new(), Vec::new());
    let (mut points, mut start, mut angle) = (Vec::new(), None, 0.0);
    for &time in &times {
        let local_at = |slot: usize| local_pose(binding, slot, skeleton.locals[slot], time);
        let above = chain[1..].iter().map(|&slot| local_at(slot).to_affine());
        let parent = above.fold(DAffine3::IDENTITY, |below, above| above * below);
        let mut local = local_at(root.slot);
        let joint = parent * local.to_affine();
        if root.turn.is_some() {
            let rotation = LocalPose::from_affine(joint).rotation;
            angle = turn_about(axis, rotation * start.get_or_insert(rotation).inverse(), angle);
        }
        let offset = root.on_axes(joint.translation);
        points.push(Motion { offset, angle });

        let to_parent = parent.inverse();
        if to_parent.is_finite() {
            let turned_back = DQuat::from_axis_angle(axis, -angle) * (joint.translation - offset);
            local.translation = to_parent.transform_point3(turned_back + pivot);
            let own_axis = to_parent.transform_vector3(axis).normalize_or(axis);
            let own_angle = angle * parent.matrix3.determinant().signum();
            local.rotation = DQuat::from_axis_angle(own_axis, -own_angle) * local.rotation;
        }
        translations.extend(local.translation.as_vec3().to_array());
        rotations.extend(local.rotation.as_quat().to_array());
    }
    let travel = points[points.len() - 1].offset - points[0].offset;
    if let Some(velocity) = velocity.map(|it| root.on_axes(it))
        && travel.length() <= ON_THE_SPOT * velocity.length() * f64::from(binding.duration)
    {
        for (point, &time) in points.iter_mut().zip(&times) {
            point.offset += velocity * f64::from(time);
        }
    }

    let known = binding.timelines.iter().position(|timeline| **timeline == *times);
    let timeline = known.unwrap_or(binding.timelines.len()) as u32;
    if known.is_none() {
        binding.timelines.push(times[..].into());
    }
    let curve = |values: Vec<f32>| {
        Some(Curve { values: values.into(), timeline, interpolation: Interpolation::Linear })
    };
    let place = binding.nodes.partition_point(|node| node.slot < root.slot);
    if binding.nodes.get(place).is_none_or(|node| node.slot != root.slot) {
        binding.nodes.insert(place, NodeCurves { slot: root.slot, ..NodeCurves::default() });
    }
    binding.nodes[place].translation = curve(translations);
    if points.iter().any(|point| point.angle != 0.0) {
        binding.nodes[place].rotation = curve(rotations);
    }
    binding.tracks = GroupTracks::of(&binding.nodes, skeleton.rest_pose);
    binding.root_path = Some(Box::new(RootPath { times, points }));
}

/// How far `rotation` turns about `axis`, counting whole turns so as to be nearest to `last`.
fn turn_about(axis: DVec3, rotation: DQuat, last: f64) -> f64 {
    let along = rotation.xyz().dot(axis);
    // Upside down, as in a somersault, it has no heading.
    if along.hypot(rotation.w) < 0.25 {
        return last;
    }
    let angle = 2.0 * along.atan2(rotation.w);
    angle - TAU * ((angle - last + PI) / TAU).floor()
}

fn curves_of(binding: &Binding, slot: usize) -> Option<&NodeCurves> {
    binding.nodes.binary_search_by_key(&slot, |node| node.slot).ok().map(|at| &binding.nodes[at])
}

fn local_pose(binding: &Binding, slot: usize, mut local: LocalPose, time: f32) -> LocalPose {
    let Some(curves) = curves_of(binding, slot) else { return local };
    let span = |curve: &Curve| Span::at(&binding.timelines[curve.timeline as usize], time);
    let vector = |curve: &Curve| span(curve).vector(curve.interpolation, &curve.values).as_dvec3();
    local.translation = curves.translation.as_ref().map_or(local.translation, vector);
    local.scale = curves.scale.as_ref().map_or(local.scale, vector);
    if let Some(curve) = &curves.rotation {
        local.rotation =
            span(curve).rotation(curve.interpolation, &curve.values).as_dquat().normalize();
    }
    local
}

/// Rising times, between which the first of `chain` goes straight. The others are its ancestors.
fn key_times(binding: &Binding, chain: &[usize]) -> Vec<f32> {
    let mut all = Vec::new();
    for (depth, curves) in chain.iter().map(|&slot| curves_of(binding, slot)).enumerate() {
        let Some(NodeCurves { translation, rotation, scale, .. }) = curves else { continue };
        let swings = depth > 0;
        for (curve, swings) in [(translation, false), (rotation, swings), (scale, false)] {
            let Some(Curve { timeline, interpolation, .. }) = curve else { continue };
            let times = &binding.timelines[*timeline as usize];
            all.extend_from_slice(times);
            for pair in times.windows(2) {
                let seconds = pair[1] - pair[0];
                if *interpolation == Interpolation::Step || seconds == 0.0 {
                    all.push(pair[1].next_down());
                } else if *interpolation == Interpolation::CubicSpline || swings {
                    let count = (seconds * POINTS_PER_SECOND).round().min(MOST_POINTS_PER_KEY);
                    all.extend((1..count as u32).map(|i| pair[0] + seconds * i as f32 / count));
                }
            }
        }
    }
    all.sort_by(f32::total_cmp);
    all.dedup();
    all
}
