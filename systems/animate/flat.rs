//! Posing a flat placement: from its clips straight to its node and joint matrices.

use std::{ops::Range, sync::Arc};

use glam::DAffine3;

use crate::animation::{
    blend::{ClipSample, blend_clips, blend_morphs, next_morphed},
    matrices::local_to_model,
    playback::{Playback, samples},
    pose::Pose,
};
use crate::prefab::{
    instance::flat::{FlatInstance, FlatPose},
    tree::Tree,
};

/// Gives the instance the pose of `playbacks`, unless it has that. Returns how many nodes it computed.
pub(super) fn pose(playbacks: &[Playback], instance: &mut FlatInstance, pose: &mut Pose) -> usize {
    let clips = samples(playbacks);
    if instance.pose.is_none() && clips.clone().next().is_none() {
        return 0;
    }
    let (prefab, posed) = (&*instance.prefab.0, &mut **instance.pose.get_or_insert_default());
    let tree = &prefab.tree;
    let bindings = clips.clone().map(|clip| Arc::as_ptr(clip.binding));
    if !posed.clips.iter().map(|(binding, ..)| Arc::as_ptr(binding)).eq(bindings) {
        change_clips(posed, tree, clips.clone());
    } else if !take_times_and_weights(posed, clips.clone()) {
        return 0;
    }

    let (rest, slots) = (tree.rest_pose(), moved_slots(clips.clone()));
    blend_clips(clips.clone(), rest, pose);
    if rest.needs_f64 {
        compute_exactly(posed, tree, pose, slots.clone());
    } else {
        local_to_model(pose, rest, &tree.parents, slots.clone(), &mut posed.nodes);
    }
    prefab.palette.compute(&posed.nodes, &mut posed.joints);
    for (slot, weights) in &mut posed.weights {
        if let Some((slot, rest)) = next_morphed(clips.clone(), *slot as usize) {
            blend_morphs(clips.clone(), slot, rest, weights);
        }
    }
    posed.revision = posed.revision.wrapping_add(1);
    slots.len() + posed.weights.len()
}

/// Starts again from the rest pose, so that nothing is left of the clips that have stopped.
#[cold]
fn change_clips<'a>(
    posed: &mut FlatPose,
    tree: &Tree,
    clips: impl Iterator<Item = ClipSample<'a>> + Clone,
) {
    posed.clips.clear();
    posed.clips.extend(clips.clone().map(|clip| (clip.binding.clone(), clip.time, clip.weight)));
    posed.nodes.clear();
    posed.nodes.extend(tree.rests.iter().map(DAffine3::as_affine3a));
    posed.exact_nodes.clear();
    if tree.rest_pose().needs_f64 {
        posed.exact_nodes.extend_from_slice(&tree.rests);
    }
    let (mut count, mut next) = (0, 0);
    while let Some((slot, rest)) = next_morphed(clips.clone(), next) {
        if count == posed.weights.len() {
            posed.weights.push(Default::default());
        }
        let (own_slot, weights) = &mut posed.weights[count];
        *own_slot = slot as u32;
        rest.clone_into(weights);
        count += 1;
        next = slot + 1;
    }
    posed.weights.truncate(count);
}

/// Records where the same clips stand now. Returns whether that differs from the last frame.
#[inline]
fn take_times_and_weights<'a>(
    posed: &mut FlatPose,
    clips: impl Iterator<Item = ClipSample<'a>>,
) -> bool {
    let mut has_changed = false;
    for ((_, time, weight), clip) in posed.clips.iter_mut().zip(clips) {
        has_changed |= (*time, *weight) != (clip.time, clip.weight);
        *time = clip.time;
        *weight = clip.weight;
    }
    has_changed
}

/// A range of slots outside which the clips leave all at rest.
#[inline]
fn moved_slots<'a>(clips: impl Iterator<Item = ClipSample<'a>>) -> Range<usize> {
    let ranges = clips.map(|clip| clip.binding.moved_slots.clone()).filter(|it| !it.is_empty());
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

/// Computes the nodes one by one in `f64`, which keeps shear and far offsets.
fn compute_exactly(posed: &mut FlatPose, tree: &Tree, pose: &Pose, slots: Range<usize>) {
    for slot in slots {
        let local = pose.local(slot, tree.locals[slot]).to_affine();
        let matrix = tree.parent(slot).map_or(local, |parent| posed.exact_nodes[parent] * local);
        posed.exact_nodes[slot] = matrix;
        posed.nodes[slot] = matrix.as_affine3a();
    }
}
