//! Finding the attached entities that must be computed. It is all that a frame at rest reads of them.

use std::sync::Arc;

use hecs::{Entity, Without, World};

use super::{Attached, Dependents, Group, Reparented};
use crate::base::pose::Transform64;
use crate::platform::simd::{Simd, with_simd};
use crate::prefab::{
    components::TransformAttachment,
    instance::{PrefabInstance, change_log::ChangeLog},
};
use crate::systems::{entity_column::EntityColumn, propagate::free::skip_resting};

#[inline(always)]
fn scan_poses(
    simd: impl Simd,
    dependents: &mut Dependents,
    world: &World,
    log: &Arc<ChangeLog>,
    reparented: &mut Vec<Reparented>,
) {
    dependents.scan_placements(simd, world, log, reparented);
    dependents.scan_others(world);
}

impl Dependents {
    /// Finds which attached entities are due, and whether the order still holds. It follows no
    /// pointer for one at rest. Lists the re-parented nodes of those that are placements.
    pub fn scan_attached(
        &mut self,
        world: &World,
        log: &Arc<ChangeLog>,
        reparented: &mut Vec<Reparented>,
    ) {
        self.scan_attachments(world);
        with_simd!(scan_poses(self, world, log, reparented));
    }

    /// Finds the attachments that are new, edited, or on another entity.
    fn scan_attachments(&mut self, world: &World) {
        let mut attached = world.query::<Attached<(Entity, &mut TransformAttachment)>>();
        let attached = attached.iter();
        self.is_outdated |= attached.len() != self.attached_count;
        let (entities, first_stamp) = (std::mem::take(&mut self.entities), self.first_stamp);
        let in_order = &entities[..];
        attached.for_each(|(entity, attachment)| {
            let index = attachment.stamp_or_more().wrapping_sub(first_stamp) as usize;
            if in_order.get(index).is_none_or(|known| known.to_bits() != entity.to_bits()) {
                std::hint::cold_path();
                self.follow_attachment(in_order, entity, attachment);
            }
        });
        self.entities = entities;
    }

    #[inline(never)]
    fn follow_attachment(
        &mut self,
        in_order: &[Entity],
        entity: Entity,
        attachment: &mut TransformAttachment,
    ) {
        let (stamp, was_edited) = attachment.take_stamp();
        match self.index_of(stamp).filter(|&index| in_order[index] == entity) {
            None => self.is_outdated = true,
            Some(index) if was_edited => {
                self.is_outdated |= self.make_due(index).parent != attachment.parent();
            }
            Some(_) => {}
        }
    }

    /// Finds the attached placements that were moved or edited.
    #[inline(always)]
    fn scan_placements(
        &mut self,
        simd: impl Simd,
        world: &World,
        log: &Arc<ChangeLog>,
        all: &mut Vec<Reparented>,
    ) {
        for archetype in world.archetypes() {
            if !archetype.is_empty()
                && archetype.satisfies::<Attached<&PrefabInstance>>()
                && let Some(poses) = archetype.get::<&Transform64>()
                && let Some(instances) = archetype.get::<&PrefabInstance>()
                && let Some(attachments) = archetype.get::<&TransformAttachment>()
            {
                let (entities, mut row) = (EntityColumn::of(world, archetype), 0);
                while let Some(fingerprint) = skip_resting(simd, &poses, &instances, &mut row) {
                    let instance = &instances[row];
                    if instance.edits.is_some() && instance.belongs_to(entities.at(row), log) {
                        Reparented::list(instance, all);
                    }
                    if instance.is_outdated(fingerprint)
                        && let Some(index) = self.index_of(attachments[row].stamp())
                    {
                        self.make_due(index);
                    }
                    row += 1;
                }
            }
        }
    }

    /// Finds the other attached entities whose pose was written.
    #[inline(always)]
    fn scan_others(&mut self, world: &World) {
        type Others<'a> = Without<(&'a TransformAttachment, &'a Transform64), &'a PrefabInstance>;
        for (attachment, pose) in world.query::<Attached<Others>>().iter() {
            let fingerprint = pose.fingerprint();
            if let Some(index) = self.index_of(attachment.stamp())
                && self.order[index].fingerprint != fingerprint
            {
                self.make_due(index);
            }
        }
    }

    /// The place in the order that a stamp stands for.
    #[inline(always)]
    fn index_of(&self, stamp: Option<u32>) -> Option<usize> {
        Some(stamp?.wrapping_sub(self.first_stamp) as usize).filter(|&it| it < self.order.len())
    }

    #[inline]
    fn make_due(&mut self, index: usize) -> &Group {
        let dependent = &mut self.order[index];
        let group = &mut self.groups[dependent.group as usize];
        (dependent.is_due, group.is_due) = (true, true);
        group
    }
}
