//! Computing the nodes of one placement.

use std::ops::Range;

use glam::DAffine3;
use hecs::{Entity, PreparedView, With};

use crate::base::pose::Transform64;
use crate::prefab::{
    components::TransformAttachment,
    instance::{
        PrefabInstance,
        change_log::{ChangeLog, Entry, Event},
        edits::SlotState,
        record::NodeMark,
    },
};

/// Buffers that last from frame to frame.
#[derive(Default)]
pub(super) struct NodeScratch {
    poses: Vec<DAffine3>,
    /// Posted together at the end of the stage, under one lock.
    events: Vec<Entry>,
}

impl NodeScratch {
    pub fn post_events(&mut self, log: &ChangeLog) {
        if !self.events.is_empty() {
            log.post_all(self.events.drain(..));
        }
    }
}

pub(super) struct NodeWriter<'a> {
    poses: PreparedView<'a, With<&'static mut Transform64, &'static NodeMark>>,
    pub attachments: PreparedView<'a, &'static TransformAttachment>,
    scratch: &'a mut NodeScratch,
    has_tables: bool,
}

impl<'a> NodeWriter<'a> {
    pub fn new(
        poses: PreparedView<'a, With<&'static mut Transform64, &'static NodeMark>>,
        attachments: PreparedView<'a, &'static TransformAttachment>,
        scratch: &'a mut NodeScratch,
        log: &ChangeLog,
    ) -> Self {
        Self { poses, attachments, scratch, has_tables: log.has_tables() }
    }

    #[inline]
    pub fn pose_mut(&mut self, node: Entity) -> Option<&mut Transform64> {
        self.poses.get_mut(node)
    }

    #[inline]
    pub fn pose(&mut self, node: Entity) -> Option<Transform64> {
        self.pose_mut(node).copied()
    }

    #[inline]
    fn set_pose(&mut self, node: Entity, pose: DAffine3) {
        if let Some(place) = self.pose_mut(node) {
            place.0 = pose;
        }
    }

    #[inline]
    fn note_posed(&mut self, placement: Entity, slots: Range<usize>) {
        if self.has_tables {
            self.scratch
                .events
                .push((placement, Event::Posed(slots.start as u32..slots.end as u32)));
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
            let (record, pose) = (&*instance.record, pose.0);
            let (entities, rests) = (record.entities(), &record.tree().rests);
            for (&entity, rest) in entities.iter().zip(rests) {
                self.set_pose(entity, pose * *rest);
            }
            self.note_posed(record.root, 0..entities.len());
        }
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
        if has_moved {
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
            self.scratch.events.push((instance.record.root, Event::Touched(slot as u32)));
        }
        if let Some(pose) = self.pose(entity) {
            self.note_posed(instance.record.root, slot..slot + 1);
            self.compute(instance, slot + 1..instance.record.tree().end(slot), pose.0);
        }
    }

    /// Computes a range of whole subtrees whose parent is at `above`, but not the re-parented ones.
    fn compute(&mut self, instance: &PrefabInstance, slots: Range<usize>, above: DAffine3) {
        let (tree, entities) = (instance.record.tree(), instance.record.entities());
        if self.scratch.poses.len() < slots.len() {
            self.scratch.poses.resize(slots.len(), DAffine3::IDENTITY);
        }
        let (mut slot, mut run_start) = (slots.start, slots.start);
        while slot < slots.end {
            let local = match instance.state(slot) {
                SlotState::AtRest => &tree.locals[slot],
                SlotState::Posed => {
                    let attachment = self.attachments.get(entities[slot]);
                    attachment.map_or(&tree.locals[slot], TransformAttachment::local)
                }
                SlotState::Reparented | SlotState::Despawned => {
                    self.note_posed(instance.record.root, run_start..slot);
                    slot = tree.end(slot);
                    run_start = slot;
                    continue;
                }
            };
            let parent = tree.parent(slot).and_then(|parent| parent.checked_sub(slots.start));
            let pose =
                parent.map_or(above, |parent| self.scratch.poses[parent]) * local.to_affine();
            self.scratch.poses[slot - slots.start] = pose;
            self.set_pose(entities[slot], pose);
            slot += 1;
        }
        self.note_posed(instance.record.root, run_start..slots.end);
    }
}
