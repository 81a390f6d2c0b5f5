//! Posing a placement that has node entities: writing their local poses and morph weights.

use std::sync::Arc;

use super::node_views::{Nodes, Placement};
use crate::animation::{
    binding::Binding,
    blend::{blend_clips, blend_morphs, next_morphed},
    playback::{Playback, samples},
    pose::Pose,
};
use crate::base::pose::LocalPose;
use crate::platform::simd::prefetch_ahead;
use crate::prefab::{
    instance::edits::{Edits, SlotState},
    tree::Tree,
};

/// Writes what `playbacks` drive, and marks the nodes that this changes as stale. Returns how many
/// nodes it wrote.
pub(super) fn pose(playbacks: &[Playback], placement: &mut Placement, pose: &mut Pose) -> usize {
    let clips = samples(playbacks);
    if placement.instance().edits.is_none() && clips.clone().next().is_none() {
        return 0;
    }
    let (nodes, tree, edits) = placement.split();
    let mut writer = LocalWriter { nodes, tree, edits, stale_until: 0 };
    let bindings = clips.clone().map(|clip| clip.binding);
    if !writer.edits.drivers.iter().map(Arc::as_ptr).eq(bindings.clone().map(Arc::as_ptr)) {
        writer.change_drivers(bindings);
    }

    blend_clips(clips.clone(), tree.rest_pose(), pose);
    let mut count = 0;
    for (first_slot, group, driven) in pose.driven_groups() {
        let mut lanes = driven.lanes();
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            writer.write(first_slot + lane, |local| group.write_driven(driven, lane, local));
            lanes &= lanes - 1;
            count += 1;
        }
    }

    let mut next = 0;
    while let Some((slot, rest)) = next_morphed(clips.clone(), next) {
        if let Some(weights) = writer.nodes.morph_weights(slot) {
            blend_morphs(clips.clone(), slot, rest, weights);
        }
        next = slot + 1;
        count += 1;
    }
    count
}

struct LocalWriter<'a> {
    nodes: Nodes<'a>,
    tree: &'a Tree,
    edits: &'a mut Edits,
    /// The end of the last subtree that was marked as stale.
    stale_until: usize,
}

impl LocalWriter<'_> {
    /// Lets `change` edit a node's local pose. Slots must come in rising order.
    #[inline(always)]
    fn write(&mut self, slot: usize, change: impl Fn(&mut LocalPose)) {
        // A node in a socket has its pose from that.
        let attachment = self.nodes.attachment(slot).filter(|it| !it.is_from_socket());
        let Some(attachment) = attachment else { return };
        let local = attachment.local_unposted();
        prefetch_ahead(&*local);
        let is_stale = match self.edits.states[slot] {
            SlotState::AtRest => true,
            SlotState::Posed if slot >= self.stale_until => {
                let before = *local;
                change(local);
                *local != before
            }
            // It is in a stale subtree already, or it is re-parented and computed in every frame.
            _ => false,
        };
        change(local);
        if is_stale {
            self.edits.mark_posed(slot);
            self.stale_until = self.stale_until.max(self.tree.end(slot));
        }
    }

    /// Records which clips play now, and returns what the others drove to rest.
    #[cold]
    fn change_drivers<'b>(&mut self, playing: impl Iterator<Item = &'b Arc<Binding>> + Clone) {
        let mut drivers = std::mem::take(&mut self.edits.drivers);
        for old in drivers.drain(..) {
            if !playing.clone().any(|binding| Arc::ptr_eq(binding, &old)) {
                self.return_to_rest(&old);
            }
        }
        drivers.extend(playing.cloned());
        self.edits.drivers = drivers;
    }

    fn return_to_rest(&mut self, binding: &Binding) {
        for node in &binding.nodes {
            let rest = &self.tree.locals[node.slot];
            self.write(node.slot, |local| node.return_to_rest(local, rest));
        }
        self.stale_until = 0;
        for morph in &binding.morphs {
            if let Some(weights) = self.nodes.morph_weights(morph.slot) {
                morph.return_to_rest(weights);
            }
        }
    }
}
