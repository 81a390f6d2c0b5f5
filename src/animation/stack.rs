//! Blending an animator's clips, one-shots and layers, from the bottom up.

use std::iter;

use super::{
    blend::{CHUNK, ClipSample, average_clips, blend_clips, fill_with_rest},
    layer::{AnimationLayer, ReferencePose},
    overlay::{Overlay, Reach, overlay},
    playback::{Playback, samples},
    player::ClipPlayer,
    pose::{Pose, RestPose},
};
use crate::platform::simd::{Lanes, with_simd};

/// The buffers that one thread blends in.
#[derive(Default)]
pub(crate) struct PoseBuffers {
    /// The result.
    pub pose: Pose,
    layer: Pose,
    one_shots: Pose,
    reference: Pose,
}

impl PoseBuffers {
    /// Gives each as much room as the largest has. Any thread may get the largest model in the next
    /// frame, and must not allocate for it.
    pub fn equalize(all: &mut [Self]) {
        let Some((first, others)) = all.split_first_mut() else { return };
        others.iter().for_each(|other| first.reserve_like(other));
        others.iter_mut().for_each(|other| other.reserve_like(first));
    }

    fn reserve_like(&mut self, other: &Self) {
        self.pose.reserve_like(&other.pose);
        self.layer.reserve_like(&other.layer);
        self.one_shots.reserve_like(&other.one_shots);
        self.reference.reserve_like(&other.reference);
    }
}

/// An animator's own clips, and the layers above them.
#[derive(Clone, Copy)]
pub(crate) struct Stack<'a> {
    pub base: &'a ClipPlayer,
    pub layers: &'a [AnimationLayer],
}

/// The time at which clips are sampled.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Now,
    FirstFrame,
}

impl<'a> Stack<'a> {
    /// The layers that have a share of the pose.
    pub fn active_layers(self) -> impl Iterator<Item = &'a AnimationLayer> + Clone {
        self.layers.iter().filter(|layer| layer.is_active())
    }

    /// Every clip that has a share of the pose.
    pub fn clips(self) -> impl Iterator<Item = ClipSample<'a>> + Clone {
        let players = iter::once(self.base).chain(self.active_layers().map(|layer| &layer.player));
        players.flat_map(|player| samples(&player.playbacks))
    }

    /// Makes `buffers.pose` the finished blend.
    pub fn blend_poses(self, rest: &RestPose, buffers: &mut PoseBuffers) {
        let PoseBuffers { pose, layer: top, one_shots, reference } = buffers;
        average_player(self.base, Moment::Now, None, rest, one_shots, pose);
        with_simd!(fill_with_rest(rest, pose));
        for layer in self.active_layers() {
            let (player, mask) = (&layer.player, layer.mask_lanes());
            average_player(player, Moment::Now, mask, rest, one_shots, top);
            match &layer.additive {
                None => {}
                Some(ReferencePose::Rest) => reference.reset(rest.groups.len()),
                Some(ReferencePose::FirstFrame) => {
                    average_player(player, Moment::FirstFrame, mask, rest, one_shots, reference);
                }
                Some(ReferencePose::Of(clip)) => {
                    blend_clips(clip.sample(1.0).into_iter(), rest, reference);
                }
            }
            let how =
                layer.additive.as_ref().map_or(Overlay::Override, |_| Overlay::Add(reference));
            overlay(top, how, Reach { weight: layer.weight(), mask }, rest, pose);
        }
    }

    /// Blends up to [`CHUNK`] numbers, which are at rest on the way in. Returns a bit for each that
    /// a clip drives.
    ///
    /// `read` reports the index and value of each number that a clip drives. `slot` is the node
    /// that they belong to; numbers with no node are outside every mask.
    pub fn blend_numbers(
        self,
        slot: Option<usize>,
        numbers: &mut [f32],
        read: impl Fn(ClipSample, &mut dyn FnMut(usize, f32)),
    ) -> u64 {
        let mut rest = [0.0; CHUNK];
        rest[..numbers.len()].copy_from_slice(numbers);
        let layers = self.active_layers().map(|it| (&it.player, it.reach(slot), &it.additive));
        let mut driven = 0;
        for (player, reach, additive) in iter::once((self.base, 1.0, &None)).chain(layers) {
            let top = Means::of_player(player, Moment::Now, numbers.len(), &read);
            let reference = additive.as_ref().map(|reference| match reference {
                ReferencePose::Rest => Means::NONE,
                ReferencePose::FirstFrame => {
                    Means::of_player(player, Moment::FirstFrame, numbers.len(), &read)
                }
                ReferencePose::Of(clip) => Means::of(clip.sample(1.0).into_iter(), &read),
            });
            for (i, number) in numbers.iter_mut().enumerate() {
                let share = top.sums[i].min(1.0) * reach;
                if share > 0.0 {
                    let from = match &reference {
                        None => *number,
                        Some(reference) if reference.sums[i] > 0.0 => reference.values[i],
                        Some(_) => rest[i],
                    };
                    *number = *number - from * share + top.values[i] * share;
                    driven |= 1 << i;
                }
            }
        }
        driven
    }

    /// Writes those of a slot's morph `weights` that are driven, and reports the index of each.
    pub fn blend_morphs(
        self,
        slot: usize,
        rest: &[f32],
        weights: &mut [f32],
        mut report: impl FnMut(usize),
    ) {
        let count = rest.len().min(weights.len());
        for first in (0..count).step_by(CHUNK) {
            let targets = first..count.min(first + CHUNK);
            let numbers = &mut [0.0; CHUNK][..targets.len()];
            numbers.copy_from_slice(&rest[targets.clone()]);
            let driven = self.blend_numbers(Some(slot), numbers, |clip, found| {
                if let Some(morph) = clip.binding.morph_at(slot) {
                    let values = morph.sample(&clip.binding.timelines, clip.time, first);
                    for (index, value) in values.take(targets.len()).enumerate() {
                        if let Some(value) = value {
                            found(index, value);
                        }
                    }
                }
            });
            for index in (0..targets.len()).filter(|index| driven >> index & 1 != 0) {
                weights[first + index] = numbers[index];
                report(first + index);
            }
        }
    }
}

/// A player's one-shots, or else its other clips.
fn clips_of(
    player: &ClipPlayer,
    one_shots: bool,
    moment: Moment,
) -> impl Iterator<Item = ClipSample<'_>> + Clone {
    let is_chosen = move |playback: &&Playback| playback.one_shot.is_some() == one_shots;
    player.playbacks.iter().filter(is_chosen).filter_map(move |playback| {
        let clip = playback.sample(playback.faded_weight())?;
        Some(if moment == Moment::Now { clip } else { ClipSample { time: 0.0, ..clip } })
    })
}

/// Makes `pose` the unfinished blend of a player's clips, with its one-shots over them.
fn average_player(
    player: &ClipPlayer,
    moment: Moment,
    mask: Option<&[Lanes]>,
    rest: &RestPose,
    scratch: &mut Pose,
    pose: &mut Pose,
) {
    average_clips(clips_of(player, false, moment), rest, mask, pose);
    if player.has_one_shots() {
        average_clips(clips_of(player, true, moment), rest, mask, scratch);
        overlay(scratch, Overlay::Within, Reach::FULL, rest, pose);
    }
}

/// An unfinished blend of plain numbers.
struct Means {
    values: [f32; CHUNK],
    sums: [f32; CHUNK],
}

impl Means {
    const NONE: Self = Self { values: [0.0; CHUNK], sums: [0.0; CHUNK] };

    fn of<'a>(
        clips: impl Iterator<Item = ClipSample<'a>>,
        read: &impl Fn(ClipSample, &mut dyn FnMut(usize, f32)),
    ) -> Self {
        let mut means = Self::NONE;
        for clip in clips {
            read(clip, &mut |index, value| means.add(index, value, clip.weight));
        }
        means
    }

    fn of_player(
        player: &ClipPlayer,
        moment: Moment,
        count: usize,
        read: &impl Fn(ClipSample, &mut dyn FnMut(usize, f32)),
    ) -> Self {
        let mut means = Self::of(clips_of(player, false, moment), read);
        if player.has_one_shots() {
            let top = Self::of(clips_of(player, true, moment), read);
            for index in (0..count).filter(|&index| top.sums[index] > 0.0) {
                let covered = top.sums[index].min(1.0);
                means.sums[index] = means.sums[index].min(1.0) * (1.0 - covered);
                means.add(index, top.values[index], covered);
            }
        }
        means
    }

    fn add(&mut self, index: usize, value: f32, weight: f32) {
        let (mean, sum) = (&mut self.values[index], &mut self.sums[index]);
        *mean =
            if *sum > 0.0 { *mean + (value - *mean) * (weight / (*sum + weight)) } else { value };
        *sum += weight;
    }
}
