//! Finding the writes to nodes that post nothing: an attachment that was moved out and kept, as by
//! `mem::swap`, and a `Transform64` that was written though it is an output.
//!
//! Reading every node in each frame would cost ten times an idle frame, so each frame reads the next
//! few. A node with no attachment at all is found at once, by its archetype.

use std::{ops::Range, sync::Arc};

use hecs::{Archetype, Entity, With, Without, World};

use super::Queries;
use crate::animation::matrices_f64::local_matrix;
use crate::base::{error::Printable, hash::FastSet, pose::Transform64};
use crate::prefab::{
    components::TransformAttachment,
    instance::{PrefabInstance, change_log::ChangeLog, edits::SlotState, record::NodeMark},
};

const ATTACHMENTS_PER_FRAME: usize = 1024;
const POSES_PER_FRAME: usize = 32;

#[derive(Default)]
pub(in crate::systems) struct Audit {
    attachments: Rotation,
    poses: Rotation,
    /// The nodes that their placements knew to be re-parented when that was last asked.
    known_reparented: FastSet<Entity>,
    /// The ids of nodes whose placements must be found and told.
    suspects: FastSet<u32>,
    /// Placements of which the next frame checks every pose.
    pub to_check: Vec<Entity>,
    /// The names that have been reported.
    reported: FastSet<Box<str>>,
}

/// Goes round the nodes that have attachments, a few at a time.
#[derive(Default)]
struct Rotation {
    archetype: usize,
    row: usize,
}

impl Rotation {
    fn advance(
        &mut self,
        world: &World,
        mut count: usize,
        mut visit: impl FnMut(&Archetype, Range<usize>),
    ) {
        for (index, archetype) in world.archetypes().enumerate().skip(self.archetype) {
            let start = if index == self.archetype { self.row } else { 0 };
            let length = archetype.len() as usize;
            if start < length
                && archetype.has::<NodeMark>()
                && archetype.has::<TransformAttachment>()
            {
                let end = length.min(start + count);
                visit(archetype, start..end);
                count -= end - start;
                if count == 0 {
                    *self = Self { archetype: index, row: end };
                    return;
                }
            }
        }
        *self = Self::default();
    }
}

impl Audit {
    /// Touches the nodes whose attachment was taken away or exchanged. Returns whether there were any.
    pub(super) fn find_unreported_edits(&mut self, world: &World, log: &Arc<ChangeLog>) -> bool {
        self.attachments.advance(world, ATTACHMENTS_PER_FRAME, |archetype, rows| {
            let Some(attachments) = archetype.get::<&TransformAttachment>() else { return };
            for (attachment, &id) in attachments[rows.clone()].iter().zip(&archetype.ids()[rows]) {
                if attachment.node().is_none_or(|(slot, record)| record.entities()[slot].id() != id)
                {
                    self.suspects.insert(id);
                }
            }
        });
        self.find_newly_detached(world);
        if self.suspects.is_empty() {
            return false;
        }
        for (root, instance) in world.query::<(Entity, &PrefabInstance)>().iter() {
            for (slot, node) in (0..).zip(instance.record.entities()) {
                if self.suspects.contains(&node.id()) && instance.belongs_to(root, log) {
                    instance.record.touch(slot);
                }
            }
        }
        self.suspects.clear();
        true
    }

    fn find_newly_detached(&mut self, world: &World) {
        let mut detached = world.query::<Without<With<Entity, &NodeMark>, &TransformAttachment>>();
        if detached.iter().all(|node| self.known_reparented.contains(&node)) {
            return;
        }
        // Mostly the attachment was dropped, which has told its placement.
        self.known_reparented.clear();
        for instance in world.query::<&PrefabInstance>().iter() {
            let slots = instance.edits.iter().flat_map(|edits| &edits.reparented);
            self.known_reparented
                .extend(slots.map(|&slot| instance.record.entities()[slot as usize]));
        }
        for node in detached.iter() {
            if self.known_reparented.insert(node) {
                self.suspects.insert(node.id());
            }
        }
    }

    /// Forgets the nodes that have an attachment again, so that they are found when they next lose it.
    pub(super) fn forget_reattached(&mut self, world: &World) {
        self.known_reparented
            .retain(|&node| world.contains(node) && !world.satisfies::<&TransformAttachment>(node));
    }

    /// Reports nodes that are not where their attachments put them, and has them computed again.
    /// All else must be up to date.
    pub(super) fn check_poses(
        &mut self,
        world: &World,
        log: &Arc<ChangeLog>,
        queries: &mut Queries,
    ) {
        let (mut nodes, mut others) =
            (queries.node_poses.query(world), queries.other_poses.query(world));
        let (mut nodes, mut others) = (nodes.view(), others.view());
        let mut pose_of =
            |entity| nodes.get_mut(entity).or_else(|| others.get_mut(entity)).copied();
        let mut is_misplaced = |node: Entity, attachment: &TransformAttachment| {
            let poses = pose_of(attachment.parent()).zip(pose_of(node));
            poses.is_some_and(|(parent, own)| {
                differ(&parent, &(Transform64(parent.0 * local_matrix(attachment.local()))), &own)
            })
        };
        self.poses.advance(world, POSES_PER_FRAME, |archetype, rows| {
            let Some(attachments) = archetype.get::<&TransformAttachment>() else { return };
            for attachment in &attachments[rows] {
                if let Some((slot, record)) = attachment.node()
                    && attachment.parent() == record.parent_of(slot)
                    && is_misplaced(record.entities()[slot], attachment)
                {
                    self.to_check.push(record.root);
                }
            }
        });
        self.to_check.dedup();
        for root in self.to_check.drain(..) {
            let Ok(mut instance) = world.get::<&mut PrefabInstance>(root) else { continue };
            let is_written = |&slot: &usize| {
                let node = instance.record.entities()[slot];
                matches!(instance.state(slot), SlotState::AtRest | SlotState::Posed)
                    && world
                        .get::<&TransformAttachment>(node)
                        .is_ok_and(|it| is_misplaced(node, &it))
            };
            // Parents come first, and the children of a written node look misplaced too.
            let Some(slot) = (0..instance.record.tree().len()).find(is_written) else { continue };
            if !instance.belongs_to(root, log) {
                continue;
            }
            let name = instance.record.tree().name(slot);
            if self.reported.insert(name.into()) {
                log::error!(
                    "the Transform64 of the node \"{}\" of {root:?} was written, but it is computed from \
                     the node's TransformAttachment; edit that, or call systems::set_world_pose",
                    Printable(name)
                );
            }
            // The next frame computes all its nodes.
            instance.pose_fingerprint = !instance.pose_fingerprint;
        }
    }
}

/// By more than the order of multiplying can explain. A NaN differs from nothing.
fn differ(parent: &Transform64, expected: &Transform64, found: &Transform64) -> bool {
    let largest =
        |pose: &Transform64| pose.to_cols_array().into_iter().map(f64::abs).fold(1.0, f64::max);
    let entries = expected.to_cols_array().into_iter().zip(found.to_cols_array());
    let errors = entries.map(|(expected, found)| (expected - found).abs());
    let exceeds =
        |tolerance: f64| errors.clone().fold(false, |any, error| any | (error > tolerance));
    exceeds(1e-7) && exceeds(1e-11 * largest(parent).max(largest(expected)))
}
