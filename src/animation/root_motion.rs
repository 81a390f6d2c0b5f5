//! Blending the root motion of an animator's clips over a step of time.

use glam::{DQuat, DVec3, DVec4, Vec4Swizzles};

use super::{playback::Playback, player::ClipPlayer, root_path::RootJoint, stack::Stack};
use crate::base::pose::LocalPose;

/// Weights and headings change within a long frame, so it is summed in slices of this many seconds.
const SLICE: f32 = 0.017;
const MOST_SLICES: f32 = 4096.0;

/// A move, and then a turn about the root's axis.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Motion {
    pub offset: DVec3,
    /// In radians, with whole turns counted.
    pub angle: f64,
}

fn turned(offset: DVec3, axis: DVec3, angle: f64) -> DVec3 {
    if angle == 0.0 { offset } else { DQuat::from_axis_angle(axis, angle) * offset }
}

impl Motion {
    /// This, and from where it ends, `next`.
    pub fn then(self, next: Self, axis: DVec3) -> Self {
        let offset = self.offset + turned(next.offset, axis, self.angle);
        Self { offset, angle: self.angle + next.angle }
    }

    /// What leads from where this ends to where `end` does.
    fn until(self, end: Self, axis: DVec3) -> Self {
        let offset = turned(end.offset - self.offset, axis, -self.angle);
        Self { offset, angle: end.angle - self.angle }
    }

    fn repeated(mut self, mut count: u32, axis: DVec3) -> Self {
        let mut all = Self::default();
        while count > 0 {
            if count % 2 == 1 {
                all = all.then(self, axis);
            }
            self = self.then(self, axis);
            count /= 2;
        }
        all
    }

    /// The offset as it is seen halfway through the turn, and the angle. In that form, motions can
    /// be weighted and added.
    fn to_rates(self, axis: DVec3) -> DVec4 {
        turned(self.offset, axis, -self.angle / 2.0).extend(self.angle)
    }

    fn from_rates(rates: DVec4, axis: DVec3) -> Self {
        Self { offset: turned(rates.xyz(), axis, rates.w / 2.0), angle: rates.w }
    }

    /// As a move of the placement, which turns about `pivot`.
    pub fn to_pose(self, axis: DVec3, pivot: DVec3) -> LocalPose {
        let translation = self.offset + (pivot - turned(pivot, axis, self.angle));
        let rotation = DQuat::from_axis_angle(axis, self.angle);
        if !(translation.is_finite() && rotation.is_finite()) {
            return LocalPose::IDENTITY;
        }
        LocalPose { translation, rotation, ..LocalPose::IDENTITY }
    }
}

/// The motion of the next `seconds`. Each clip has the share of it that it has of the joint's pose.
pub(crate) fn motion_over(stack: Stack, root: &RootJoint, seconds: f32) -> Motion {
    let (axis, longest) = (root.axis(), SLICE.max(seconds / MOST_SLICES));
    let layers = stack.active_layers().filter(|layer| layer.reach(Some(root.slot)) > 0.0);
    let playbacks = stack.base.playbacks.iter().chain(layers.clone().flat_map(|it| &it.playbacks));
    let (mut motion, mut from) = (Motion::default(), 0.0);
    while from < seconds {
        let corners = playbacks.clone().flat_map(Playback::weight_corners);
        let to =
            corners.filter(|&corner| corner > from).fold(seconds.min(from + longest), f32::min);
        let (mut rates, _) = rates_of(stack.base, [from, to], axis);
        for layer in layers.clone() {
            let reach = f64::from(layer.reach(Some(root.slot)));
            let (top, coverage) = rates_of(layer, [from, to], axis);
            let hidden = if layer.additive.is_some() { 0.0 } else { reach * coverage };
            rates = rates * (1.0 - hidden) + top * reach;
        }
        motion = motion.then(Motion::from_rates(rates, axis), axis);
        from = to;
    }
    motion
}

/// A player's weighted motion between two times from now, and how much of the joint it covers.
fn rates_of(player: &ClipPlayer, [from, to]: [f32; 2], axis: DVec3) -> (DVec4, f64) {
    let fades_run = player.fades_run();
    // Of the plain clips, and of the one-shots.
    let mut sums = [(DVec4::ZERO, 0.0); 2];
    for playback in &player.playbacks {
        let clip = playback.sample(playback.weight_after(from.midpoint(to), fades_run));
        if let Some(weight) = clip.map(|clip| f64::from(clip.weight))
            && let Some(motion) = motion_of(playback, [from, to], axis)
        {
            let (rates, sum) = &mut sums[usize::from(playback.one_shot.is_some())];
            *rates += motion.to_rates(axis) * weight;
            *sum += weight;
        }
    }
    let [(below, below_sum), (top, top_sum)] =
        sums.map(|(rates, sum): (DVec4, f64)| (rates / sum.max(1.0), sum.min(1.0)));
    (below * (1.0 - top_sum) + top, below_sum * (1.0 - top_sum) + top_sum)
}

/// `None` for a clip that does not drive the joint.
fn motion_of(playback: &Playback, [from, to]: [f32; 2], axis: DVec3) -> Option<Motion> {
    let path = playback.binding()?.root_path.as_ref()?;
    let (before, after) = (playback.travel(from)?, playback.travel(to)?);
    let (first, last) = (path.at(before.to), path.at(after.to));
    let Some(laps) = after.wraps.checked_sub(before.wraps).and_then(|it| it.checked_sub(1)) else {
        return Some(first.until(last, axis));
    };
    let ends = if after.velocity > 0.0 { [0.0, after.duration] } else { [after.duration, 0.0] };
    let [start, end] = ends.map(|time| path.at(time));
    let whole_laps = start.until(end, axis).repeated(laps, axis);
    Some(first.until(end, axis).then(whole_laps, axis).then(start.until(last, axis), axis))
}
