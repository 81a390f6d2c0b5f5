//! Computing the nodes of one placement.

use std::ops::Range;

use glam::{Affine3A, DAffine3};
use hecs::{Entity, PreparedView, With};

use crate::animation::matrices::WideAffine;
use crate::base::pose::Transform64;
use crate::platform::simd::{Simd, with_simd};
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
    /// For the slots that are being computed: their poses in the world, and in the placement's space.
    in_world: Vec<WideAffine>,
    in_model: Vec<WideAffine>,
    /// `in_model` in `f32`, for the joints.
    rounded: Vec<Affine3A>,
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
        let stale_count =
            || stale.iter().map(|&it| tree.end(it as usize) - it as usize).sum::<usize>();
        let joint_count = instance.prefab().0.palette.len();
        // Joints are cheaper to compute along with all the nodes than from world poses, unless they
        // and the stale nodes are a small part of the model.
        if instance.joints_are_stale()
            && instance.edits.as_ref().is_some_and(|edits| edits.reparented.is_empty())
            && (has_moved || 2 * (stale_count() + joint_count) >= tree.len())
        {
            let slots = 0..tree.len();
            with_simd!(compute_slots(self, instance, slots.clone(), &pose.0, true));
            instance.compute_joints_from_model(&self.scratch.rounded[slots]);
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
            self.scratch.events.push((instance.record.root, Event::Touched(slot as u32)));
        }
        if let Some(pose) = self.pose(entity) {
            self.note_posed(instance.record.root, slot..slot + 1);
            self.compute(instance, slot + 1..instance.record.tree().end(slot), pose.0);
        }
    }

    /// Computes a range of whole subtrees whose parent is at `above`, but not the re-parented ones.
    fn compute(&mut self, instance: &PrefabInstance, slots: Range<usize>, above: DAffine3) {
        with_simd!(compute_slots(self, instance, slots, &above, false));
    }
}

/// See [`NodeWriter::compute`]. With `for_joints`, `slots` must be all of them, and the scratch also
/// gets their poses in the placement's space.
#[inline(always)]
fn compute_slots<S: Simd>(
    simd: S,
    writer: &mut NodeWriter,
    instance: &PrefabInstance,
    slots: Range<usize>,
    above: &DAffine3,
    for_joints: bool,
) {
    let NodeWriter { poses, attachments, scratch, has_tables } = writer;
    let NodeScratch { in_world, in_model, rounded, events } = &mut **scratch;
    let (record, count) = (&*instance.record, slots.len());
    let tree = record.tree();
    let (entities, parents) = (&record.entities()[slots.clone()], &tree.parents[slots.clone()]);
    let states = instance.edits.as_ref().map_or(&[][..], |edits| &edits.states[slots.clone()]);
    let in_world = at_least(in_world, count, WideAffine::IDENTITY);
    let model_count = if for_joints { count } else { 0 };
    let in_model = at_least(in_model, model_count, WideAffine::IDENTITY);
    let rounded = at_least(rounded, model_count, Affine3A::IDENTITY);
    let mut note_posed = |run: Range<usize>| {
        if *has_tables {
            let run = (slots.start + run.start) as u32..(slots.start + run.end) as u32;
            events.push((record.root, Event::Posed(run)));
        }
    };

    let above = WideAffine::from(above);
    let (mut at, mut run_start) = (0, 0);
    while at < count {
        let slot = slots.start + at;
        let attachment = match states.get(at).unwrap_or(&SlotState::AtRest) {
            SlotState::AtRest => None,
            SlotState::Posed => attachments.get(entities[at]),
            SlotState::Reparented | SlotState::Despawned => {
                note_posed(run_start..at);
                run_start = tree.end(slot) - slots.start;
                // A despawned joint keeps its rest pose.
                for (matrix, rest) in rounded.iter_mut().zip(&tree.rests).take(run_start).skip(at) {
                    *matrix = rest.as_affine3a();
                }
                at = run_start;
                continue;
            }
        };
        let local = match attachment {
            Some(attachment) => attachment.local(),
            None => &tree.locals[slot],
        };
        let local = local.to_affine();
        // A parent outside the range wraps around to an index that is out of bounds.
        let parent = (parents[at] as usize).wrapping_sub(slots.start);
        let pose = in_world.get(parent).unwrap_or(&above).times(simd, &local);
        in_world[at] = pose;
        if let Some(place) = poses.get_mut(entities[at]) {
            place.0 = pose.to_affine();
        }
        if for_joints {
            let pose = in_model.get(parent).unwrap_or(&WideAffine::IDENTITY).times(simd, &local);
            in_model[at] = pose;
            rounded[at] = pose.rounded(simd);
        }
        at += 1;
    }
    note_posed(run_start..count);
}

/// The first `count` items of a buffer, which grows if need be.
#[inline]
fn at_least<T: Clone>(buffer: &mut Vec<T>, count: usize, filler: T) -> &mut [T] {
    if buffer.len() < count {
        buffer.resize(count, filler);
    }
    &mut buffer[..count]
}
