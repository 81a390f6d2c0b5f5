//! Computing the nodes of one placement.

use std::ops::Range;

use glam::DAffine3;
use hecs::Entity;

use super::{
    node_poses::NodePoses,
    subtrees::{Attachments, Subtrees},
};
use crate::animation::matrices_f64::LeftFactor;
use crate::base::pose::Transform64;
use crate::platform::simd::{Portable, Simd, prefetch_after, with_simd};
use crate::prefab::instance::{
    PrefabInstance, edits::SlotState, follower::Hint, record::InstanceRecord,
};

pub(super) struct NodeWriter<'a, 'w> {
    pub poses: NodePoses<'a, 'w>,
    pub attachments: &'a Attachments<'w>,
    pub subtrees: &'a mut Subtrees,
    /// Gets the slots that it writes, if anything wants to know them.
    pub posed: Option<&'a mut Vec<Hint>>,
}

/// Gives each node `pose` times its rest pose. It is out of line, so that its loop has the registers to
/// itself.
#[inline(never)]
fn place_nodes(poses: NodePoses, record: &InstanceRecord, pose: &Transform64) {
    #[inline(always)]
    fn run(simd: impl Simd, mut poses: NodePoses, record: &InstanceRecord, pose: &Transform64) {
        let pose = LeftFactor::new(simd, pose);
        for (&node, rest) in record.entities().iter().zip(&record.tree().rests) {
            if let Some(place) = poses.get_mut(node) {
                prefetch_after(&*place, 1024);
                place.0 = pose.times(rest);
            }
        }
    }
    with_simd!(run(poses, record, pose));
}

impl NodeWriter<'_, '_> {
    #[inline]
    pub fn pose_mut(&mut self, node: Entity) -> Option<&mut Transform64> {
        self.poses.get_mut(node)
    }

    #[inline]
    pub fn pose(&mut self, node: Entity) -> Option<Transform64> {
        self.pose_mut(node).copied()
    }

    #[inline(always)]
    fn note_posed(&mut self, placement: Entity, slots: Range<usize>) {
        if let Some(posed) = &mut self.posed {
            posed.push((placement, slots.start as u32..slots.end as u32));
        }
    }

    /// Brings a placement's nodes up to date with its pose and their edits.
    #[inline]
    pub fn refresh(&mut self, instance: &mut PrefabInstance, pose: &Transform64, fingerprint: u64) {
        let has_moved =
            std::mem::replace(&mut instance.pose_fingerprint, fingerprint) != fingerprint;
        if instance.edits.is_some() {
            self.refresh_edited(instance, pose, has_moved);
        } else if has_moved {
            self.move_unedited(Portable, &instance.record, pose);
        }
    }

    /// Writes all the nodes of a placement of which none was edited.
    #[inline(always)]
    pub fn move_unedited(&mut self, simd: impl Simd, record: &InstanceRecord, pose: &Transform64) {
        let (entities, tree) = (record.entities(), record.tree());
        if tree.is_one_slot_at_origin {
            if let Some(place) = self.poses.get_mut(entities[0]) {
                prefetch_after(&*place, 1024);
                *place = *pose;
            }
        } else if let ([entity], [rest]) = (entities, &tree.rests[..]) {
            if let Some(place) = self.poses.get_mut(*entity) {
                prefetch_after(&*place, 1024);
                place.0 = LeftFactor::new(simd, pose).times(rest);
            }
        } else {
            place_nodes(self.poses.reborrow(), record, pose);
        }
        self.note_posed(record.root, 0..entities.len());
    }

    fn refresh_edited(
        &mut self,
        instance: &mut PrefabInstance,
        pose: &Transform64,
        has_moved: bool,
    ) {
        if !has_moved && !instance.is_outdated(instance.pose_fingerprint) {
            return;
        }
        let mut stale = std::mem::take(&mut instance.edits_mut().stale);
        let tree = instance.record.tree();
        let stale_count =
            || stale.iter().map(|&it| tree.end(it as usize) - it as usize).sum::<usize>();
        let joint_count = instance.prefab().0.palette.len();
        // Joints are cheaper to compute along with all the nodes than from world poses, unless they
        // and the stale nodes are a small part of the model.
        if instance.joints_are_stale()
            && instance.edits.as_ref().is_some_and(|edits| edits.reparented.is_empty())
            && (has_moved || 2 * (stale_count() + joint_count) >= tree.len())
        {
            let first = stale.iter().min().map_or(0, |&slot| slot as usize);
            let end = stale.iter().map(|&slot| tree.end(slot as usize)).max().unwrap_or(0);
            let changed = if has_moved { 0..tree.len() } else { first..end };
            self.compute_with_joints(instance, changed, &pose.0);
        } else if has_moved {
            self.compute(instance, 0..tree.len(), pose.0);
        } else {
            stale.sort_unstable();
            let mut covered = 0;
            for slot in stale.iter().map(|&slot| slot as usize) {
                if slot < covered {
                    continue;
                }
                let parent = tree.parent(slot).map(|parent| instance.record.entities()[parent]);
                if let Some(above) = parent.map_or(Some(*pose), |parent| self.pose(parent)) {
                    covered = tree.end(slot);
                    self.compute(instance, slot..covered, above.0);
                }
            }
        }
        stale.clear();
        let edits = instance.edits_mut();
        edits.stale = stale;
        edits.placement_pose = Some(*pose);
        edits.joints_stale |= edits.joints_wait;
        // While the nodes are still in the cache.
        if edits.reparented.is_empty() && instance.joints_are_stale() {
            instance.compute_joints(pose, |node| Some(self.pose(node)?.0));
            self.note_posed(instance.record.root, 0..0);
        }
    }

    /// Computes what hangs below a re-parented node.
    pub fn compute_below(&mut self, instance: &PrefabInstance, slot: usize) {
        let entity = instance.record.entities()[slot];
        if self.attachments.get(entity).is_none_or(|attachment| attachment.node().is_none()) {
            // With no attachment of ours it cannot post its own changes, so it is looked at each frame.
            instance.record.touch(slot as u32);
        }
        if let Some(pose) = self.pose(entity) {
            self.note_posed(instance.record.root, slot..slot + 1);
            self.compute(instance, slot + 1..instance.record.tree().end(slot), pose.0);
        }
    }

    /// Computes a range of whole subtrees whose parent is at `above`, but not the re-parented ones.
    fn compute(&mut self, instance: &PrefabInstance, slots: Range<usize>, above: DAffine3) {
        self.subtrees.start(slots.clone(), &above, false);
        self.compute_started(instance, slots.clone(), slots);
    }

    /// Computes the joints, and the nodes in `changed`, in one pass over all slots. No node may be
    /// re-parented.
    fn compute_with_joints(
        &mut self,
        instance: &mut PrefabInstance,
        changed: Range<usize>,
        placement: &DAffine3,
    ) {
        let slots = 0..instance.record.tree().len();
        self.subtrees.start(slots.clone(), placement, true);
        self.compute_started(instance, slots, changed);
        instance.compute_joints_from_model(self.subtrees.in_model());
    }

    /// Computes `slots` in runs between the subtrees that have left, and writes those in `changed`.
    fn compute_started(
        &mut self,
        instance: &PrefabInstance,
        slots: Range<usize>,
        changed: Range<usize>,
    ) {
        let tree = instance.record.tree();
        let states = instance.edits.as_ref().map_or(&[][..], |edits| &edits.states[..slots.end]);
        let has_left = |state: &_| matches!(state, SlotState::Reparented | SlotState::Despawned);
        let mut start = slots.start;
        while start < slots.end {
            let length = states.iter().skip(start).position(has_left);
            let end = length.map_or(slots.end, |length| start + length);
            let subtrees = &mut *self.subtrees;
            let written = changed.start.clamp(start, end)..changed.end.clamp(start, end);
            let views = (self.attachments, &mut self.poses);
            subtrees.compute(instance, views, start..end, written.clone());
            start = if end < slots.end { tree.end(end) } else { end };
            subtrees.leave_at_rest(tree, end..start);
            self.note_posed(instance.record.root, written);
        }
    }
}
