//! Sampling clips and blending them: into a [`Pose`], and into morph weights.
//!
//! Each property is the weighted mean of the clips that drive it. Where their weights add up to less
//! than 1, the rest pose makes up the difference.

use std::sync::Arc;

use super::{
    binding::Binding,
    pose::{Pose, RestPose},
    sample::Span,
    tracks::{Cursor, Track, interpolate, load, store},
};
use crate::platform::simd::{F32x8, Lanes, Simd, with_simd};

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
    clips: impl Iterator<Item = ClipSample<'a>>,
    rest: &RestPose,
    pose: &mut Pose,
) {
    pose.reset(rest.groups.len());
    for clip in clips {
        with_simd!(add_clip(clip, rest, pose));
    }
    with_simd!(fill_with_rest(rest, pose));
}

#[inline(always)]
pub(super) fn add_clip<S: Simd>(simd: S, clip: ClipSample, rest: &RestPose, pose: &mut Pose) {
    let cursor = &mut Cursor::new(&clip.binding.timelines, clip.time);
    let weight = simd.splat(clip.weight);
    for tracks in &clip.binding.tracks {
        let index = tracks.index as usize;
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
    /// As many as are blended at a time, so that their sums fit on the stack.
    const CHUNK: usize = 64;

    for (chunk, (weights, rest)) in weights.chunks_mut(CHUNK).zip(rest.chunks(CHUNK)).enumerate() {
        let mut sums = [0.0; CHUNK];
        for ClipSample { binding, time, weight } in clips.clone() {
            let Some(morph) = binding.morph_at(slot) else { continue };
            let curve = &morph.curve;
            let span = Span::at(&binding.timelines[curve.timeline as usize], time);
            let targets = chunk * CHUNK..morph.width.min(chunk * CHUNK + rest.len());
            for ((mean, sum), target) in weights.iter_mut().zip(&mut sums).zip(targets) {
                let value = span.number(curve.interpolation, &curve.values, morph.width, target);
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
