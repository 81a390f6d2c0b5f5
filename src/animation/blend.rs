//! Sampling clips and blending them: into a [`Pose`], and into morph weights.
//!
//! Each property is the weighted mean of the clips that drive it. Where their weights add up to less
//! than 1, the rest pose makes up the difference. No result depends on the order of the clips.

use std::sync::Arc;

use super::{
    binding::Binding,
    pose::{Pose, RestPose},
    rotation_mean::{in_fixed_order, refine_rotations},
    tracks::{Cursor, Track, interpolate, load, store},
};
use crate::platform::simd::{F32x8, Lanes, Simd, with_simd};

/// As many numbers as are blended at a time, so that their sums fit on the stack.
pub(crate) const CHUNK: usize = 64;

/// A clip's part in a pose.
#[derive(Clone, Copy)]
pub(crate) struct ClipSample<'a> {
    pub binding: &'a Arc<Binding>,
    pub time: f32,
    /// Above 0, and small enough for sums to stay finite.
    pub weight: f32,
}

/// Makes `pose` the blend of `clips`, which must be bound to the model that `rest` is of.
pub(crate) fn blend_clips<'a>(
    clips: impl Iterator<Item = ClipSample<'a>> + Clone,
    rest: &RestPose,
    pose: &mut Pose,
) {
    average_clips(clips, rest, None, pose);
    with_simd!(fill_with_rest(rest, pose));
}

/// The first half of a blend: `pose` gets the means of `clips`, and the sums of their weights.
/// The groups in which `mask` is 0 throughout are left out.
#[inline]
pub(super) fn average_clips<'a>(
    mut clips: impl Iterator<Item = ClipSample<'a>> + Clone,
    rest: &RestPose,
    mask: Option<&[Lanes]>,
    pose: &mut Pose,
) {
    pose.reset(rest.groups.len());
    let all = clips.clone();
    let first_two = [clips.next(), clips.next()];
    if clips.next().is_some() {
        return average_many(all, rest, mask, pose);
    }
    for clip in first_two.into_iter().flatten() {
        add_clip_widely(clip, rest, mask, pose);
    }
}

/// Going along the arc from one rotation to the next gives the mean of two, but not of more.
#[inline(never)]
fn average_many<'a>(
    clips: impl Iterator<Item = ClipSample<'a>> + Clone,
    rest: &RestPose,
    mask: Option<&[Lanes]>,
    pose: &mut Pose,
) {
    for clip in in_fixed_order(clips.clone()) {
        add_clip_widely(clip, rest, mask, pose);
    }
    refine_rotations(in_fixed_order(clips), pose);
}

fn add_clip_widely(clip: ClipSample, rest: &RestPose, mask: Option<&[Lanes]>, pose: &mut Pose) {
    with_simd!(add_clip(clip, rest, mask, pose));
}

#[inline(always)]
fn add_clip<S: Simd>(
    simd: S,
    clip: ClipSample,
    rest: &RestPose,
    mask: Option<&[Lanes]>,
    pose: &mut Pose,
) {
    let cursor = &mut Cursor::new(&clip.binding.timelines, clip.time);
    let weight = simd.splat(clip.weight);
    for tracks in &clip.binding.tracks {
        let index = tracks.index as usize;
        if mask.is_some_and(|mask| mask[index] == Lanes::default()) {
            continue;
        }
        let (group, driven) = (&mut pose.groups[index], &mut pose.driven[index]);
        if driven.lanes() == 0 {
            pose.in_use.push(tracks.index);
            let rest = &rest.groups[index];
            if tracks.translation.is_none() {
                group.translation = rest.translation;
            }
            if tracks.rotation.is_none() {
                group.rotation = rest.rotation;
            }
            if tracks.scale.is_none() {
                group.scale = rest.scale;
            }
        }
        let [translation_weight, rotation_weight, scale_weight] = &mut pose.weights[index];
        if let Some(track) = &tracks.translation {
            let mean = (&mut group.translation, translation_weight, &mut driven.translation);
            add_track(simd, track, cursor, weight, mean);
        }
        if let Some(track) = &tracks.rotation {
            let mean = (&mut group.rotation, rotation_weight, &mut driven.rotation);
            add_track(simd, track, cursor, weight, mean);
        }
        if let Some(track) = &tracks.scale {
            let mean = (&mut group.scale, scale_weight, &mut driven.scale);
            add_track(simd, track, cursor, weight, mean);
        }
    }
}

/// Adds a track to a running mean, which is its values, its weights and its driven lanes.
#[inline(always)]
fn add_track<S: Simd, const N: usize>(
    simd: S,
    track: &Track<N>,
    cursor: &mut Cursor,
    weight: S::F32x8,
    (mean, sum, driven): (&mut [Lanes; N], &mut Lanes, &mut u8),
) {
    let (value, weight) = (track.sample(simd, cursor), simd.load(&track.mask) * weight);
    if *driven == 0 {
        *mean = store(value);
        *sum = weight.to_lanes();
    } else {
        let (old, old_weight) = (load(simd, mean), simd.load(sum));
        let total = old_weight + weight;
        let mut mixed = interpolate(simd, old, value, weight / total);
        if *driven & track.driven != u8::MAX {
            for i in 0..N {
                mixed[i] = weight.if_positive(old_weight.if_positive(mixed[i], value[i]), old[i]);
            }
        }
        *mean = store(mixed);
        *sum = total.to_lanes();
    }
    *driven |= track.driven;
}

/// Finishes a blend.
#[inline(always)]
pub(super) fn fill_with_rest<S: Simd>(simd: S, rest: &RestPose, pose: &mut Pose) {
    if !pose.in_use.is_sorted() {
        pose.in_use.sort_unstable();
    }
    for &index in &pose.in_use {
        let index = index as usize;
        let (group, rest) = (&mut pose.groups[index], &rest.groups[index]);
        let (driven, [translation, rotation, scale]) = (pose.driven[index], &pose.weights[index]);
        fill(simd, &mut group.translation, translation, driven.translation, &rest.translation);
        fill(simd, &mut group.rotation, rotation, driven.rotation, &rest.rotation);
        fill(simd, &mut group.scale, scale, driven.scale, &rest.scale);
    }
}

#[inline(always)]
fn fill<S: Simd, const N: usize>(
    simd: S,
    mean: &mut [Lanes; N],
    sum: &Lanes,
    driven: u8,
    rest: &[Lanes; N],
) {
    let (one, sum) = (simd.splat(1.0), simd.load(sum));
    if sum.less_than(one) & driven == 0 {
        return;
    }
    let (value, missing) = (load(simd, mean), one - sum);
    let mut filled = interpolate(simd, value, load(simd, rest), missing);
    for i in 0..N {
        filled[i] = (missing * sum).if_positive(filled[i], value[i]);
    }
    *mean = store(filled);
}

/// The lowest slot from `first` on whose morph weights any of `clips` drives, with its rest weights.
pub(crate) fn next_morphed<'a>(
    clips: impl Iterator<Item = ClipSample<'a>>,
    first: usize,
) -> Option<(usize, &'a [f32])> {
    let next = clips.filter_map(|clip| {
        let morphs = &clip.binding.morphs;
        morphs.get(morphs.partition_point(|morph| morph.slot < first))
    });
    next.min_by_key(|morph| morph.slot).map(|morph| (morph.slot, &*morph.rest))
}

/// Writes those of a slot's morph `weights` that `clips` drive.
pub(crate) fn blend_morphs<'a>(
    clips: impl Iterator<Item = ClipSample<'a>> + Clone,
    slot: usize,
    rest: &[f32],
    weights: &mut [f32],
) {
    for (chunk, (weights, rest)) in weights.chunks_mut(CHUNK).zip(rest.chunks(CHUNK)).enumerate() {
        let mut sums = [0.0; CHUNK];
        for ClipSample { binding, time, weight } in clips.clone() {
            let Some(morph) = binding.morph_at(slot) else { continue };
            let values = morph.sample(&binding.timelines, time, chunk * CHUNK);
            for ((mean, sum), value) in weights.iter_mut().zip(&mut sums).zip(values) {
                let Some(value) = value else { continue };
                let total = *sum + weight;
                *mean = if *sum > 0.0 { *mean + (value - *mean) * (weight / total) } else { value };
                *sum = total;
            }
        }
        for ((mean, sum), rest) in weights.iter_mut().zip(sums).zip(rest) {
            if sum > 0.0 && sum < 1.0 {
                *mean += (rest - *mean) * (1.0 - sum);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{Affine3A, DQuat, DVec3, Quat, Vec3};

    use super::*;
    use crate::animation::{
        binding::{Curve, NodeCurves},
        matrices::{joint_matrices_with, local_to_model_with},
        tracks::GroupTracks,
    };
    use crate::base::pose::LocalPose;
    use crate::platform::simd::Portable;
    use crate::scene::Interpolation;

    const SLOTS: usize = 19;

    /// Two keys for two slots in three. The rotations of the later slots are further apart.
    fn clip(interpolation: Interpolation, skipped: usize, rest: &RestPose) -> Arc<Binding> {
        let rows = if interpolation == Interpolation::CubicSpline { 6 } else { 2 };
        let curves = |slot: usize| {
            let at = |row: usize| Vec3::new(0.1, -0.05, 0.07) * (slot * row + skipped) as f32;
            let curve = |value: &dyn Fn(Vec3) -> Vec<f32>| {
                let values = (0..rows).flat_map(|row| value(at(row))).collect();
                Some(Curve { values, timeline: 0, interpolation })
            };
            NodeCurves {
                slot,
                translation: curve(&|at| at.map(f32::sin).to_array().into()),
                rotation: curve(&|at| Quat::from_scaled_axis(at).to_array().into()),
                scale: curve(&|at| (at.map(f32::sin) * 0.1 + 1.0).to_array().into()),
            }
        };
        let nodes: Vec<_> = (0..SLOTS).filter(|slot| slot % 3 != skipped).map(curves).collect();
        Arc::new(Binding {
            duration: 1.0,
            timelines: vec![[0.0, 1.0].into()],
            tracks: GroupTracks::of(&nodes, rest),
            moved_slots: 0..SLOTS,
            nodes,
            ..Binding::default()
        })
    }

    fn joints<S: Simd>(simd: S, clips: &[ClipSample], rest: &RestPose) -> [Affine3A; SLOTS] {
        let mut pose = Pose::default();
        pose.reset(rest.groups.len());
        clips.iter().for_each(|&clip| add_clip(simd, clip, rest, None, &mut pose));
        fill_with_rest(simd, rest, &mut pose);
        let slots: [u32; SLOTS] = std::array::from_fn(|slot| slot as u32);
        let parents = slots.map(|slot| slot.checked_sub(1).map_or(u32::MAX, |before| before / 2));
        let [mut model, mut joints] = [[Affine3A::IDENTITY; SLOTS]; 2];
        local_to_model_with(simd, &pose, rest, &parents, 0..SLOTS, &mut model);
        let binds = slots.map(|slot| Affine3A::from_rotation_y(slot as f32));
        joint_matrices_with(simd, &model, &slots, &binds, &mut joints);
        joints
    }

    #[test]
    fn the_widest_instructions_and_the_portable_ones_give_the_same_joints() {
        let rest = RestPose::of(&[LocalPose::from_xyz(0.0, 1.0, 0.0); SLOTS]);
        let ways = [Interpolation::Linear, Interpolation::CubicSpline, Interpolation::Step];
        let bindings = [0, 1, 2].map(|index| clip(ways[index], index, &rest));
        for (time, weight) in [(0.0, 1.0), (0.3, 1.0), (0.6, 0.2), (1.0, 0.4)] {
            let clips = bindings.each_ref().map(|binding| ClipSample { binding, time, weight });
            for clips in [&clips[..1], &clips[1..], &clips[..]] {
                let widest = with_simd!(joints(clips, &rest));
                for (widest, portable) in widest.iter().zip(joints(Portable, clips, &rest)) {
                    assert!(widest.abs_diff_eq(portable, 1e-5), "{widest} is not {portable}");
                }
            }
        }
    }

    #[test]
    fn noise_in_a_key_is_dropped_but_still_decides_which_way_half_a_turn_goes() {
        let rest = RestPose::of(&[LocalPose::IDENTITY]);
        for noise in [4e-11_f32, -4e-11] {
            let values = [0.0, 1e-20, 0.0, 1.0, 1.0, 0.0, 0.0, noise].into();
            let rotation =
                Some(Curve { values, timeline: 0, interpolation: Interpolation::Linear });
            let tracks =
                GroupTracks::of(&[NodeCurves { rotation, ..NodeCurves::default() }], &rest);
            let timelines = vec![[0.0, 1.0].into()];
            let binding = &Arc::new(Binding { timelines, tracks, ..Binding::default() });
            let mut pose = Pose::default();
            blend_clips(
                [ClipSample { binding, time: 0.5, weight: 1.0 }].into_iter(),
                &rest,
                &mut pose,
            );
            let found = pose.local(0, LocalPose::IDENTITY).rotation;
            let expected = DQuat::from_rotation_x(90_f64.copysign(noise.into()).to_radians());
            assert!(found.y == 0.0 && found.abs_diff_eq(expected, 1e-6), "{found}");
        }
    }

    fn slerp<S: Simd>(simd: S, from: Quat, to: Quat, t: f32) -> Quat {
        let [from, to] = [from, to].map(|it| it.to_array().map(|number| simd.splat(number)));
        Quat::from_array(store(interpolate(simd, from, to, simd.splat(t))).map(|lanes| lanes.0[7]))
    }

    #[test]
    fn rotations_turn_at_constant_speed_along_the_shorter_arc_with_any_instructions() {
        let (start, axis) = (DQuat::from_rotation_x(0.7), DVec3::new(1.0, 2.0, 3.0).normalize());
        let turned = |degrees: f64| start * DQuat::from_axis_angle(axis, degrees.to_radians());
        for degrees in (0..180).map(f64::from) {
            for (t, sign) in [(0.1, 1.0), (0.3, -1.0), (0.5, 1.0), (0.85, -1.0)] {
                let (from, to) = (start.as_quat(), turned(degrees).as_quat() * sign);
                let expected = turned(degrees * f64::from(t)).as_quat();
                for found in [with_simd!(slerp(from, to, t)), slerp(Portable, from, to, t)] {
                    assert!(found.abs_diff_eq(expected, 1e-6), "{degrees} {t}");
                }
            }
        }
    }
}
