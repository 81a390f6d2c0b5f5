//! What hangs from something else: the user's attached entities, and nodes that left their parents.
//!
//! They are kept in a lasting order, parents first, which is worked out again only when something
//! is attached, detached or given another parent. Neighbours with one parent form a group, and a
//! group at rest costs one look at that parent's pose.

mod scan;

use std::sync::Arc;

use hecs::{Entity, PreparedView, With, Without, World};

use super::nodes::NodeWriter;
use crate::base::{
    hash::{FastMap, FastSet},
    pose::Transform64,
};
use crate::platform::simd::with_widest;
use crate::prefab::{
    components::{Socket, TransformAttachment, new_parents, socket::AppliedSocket},
    instance::{PrefabInstance, change_log::ChangeLog, flat::FlatInstance, record::NodeMark},
};

/// `Q` of the user's entities and placements that hang from something.
type Attached<'a, Q> = Without<With<Q, (&'a TransformAttachment, &'a Transform64)>, &'a NodeMark>;

/// A node under another parent than its model gives it, or under none.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reparented {
    pub placement: Entity,
    slot: u32,
    node: Entity,
    /// Filled in when the order is checked.
    parent: Entity,
}

impl Reparented {
    /// Adds those of one placement.
    #[inline]
    pub fn list(instance: &PrefabInstance, all: &mut Vec<Self>) {
        let Some(edits) = instance.edits.as_ref().filter(|it| !it.reparented.is_empty()) else {
            return;
        };
        all.extend(edits.reparented.iter().map(|&slot| Self {
            placement: instance.record.root,
            slot,
            node: instance.record.entities()[slot as usize],
            parent: Entity::DANGLING,
        }));
    }
}

#[derive(Clone, Copy)]
enum Kind {
    /// An entity of the user's, or a placement, with an attachment.
    Attached,
    /// With its index among the re-parented nodes.
    Reparented(u32),
    /// A node in its usual place that is a placement, from whose nodes something hangs.
    Nested,
}

struct Dependent {
    /// Of the pose that it was last seen with, if it is no placement.
    fingerprint: u64,
    kind: Kind,
    group: u32,
    is_due: bool,
}

/// A run of the order with one parent.
struct Group {
    /// `DANGLING` for entities that follow none, such as those in a parent cycle.
    parent: Entity,
    /// If the parent is a flat placement, the slot of the node that they follow.
    flat_slot: Option<u32>,
    /// Of the parent's pose when the group was last computed.
    fingerprint: u64,
    end: u32,
    /// Whether any of its members is due.
    is_due: bool,
}

#[derive(Default)]
pub(super) struct Dependents {
    order: Vec<Dependent>,
    /// The entity of each of `order`. A frame at rest reads only these.
    entities: Vec<Entity>,
    groups: Vec<Group>,
    /// What the order was made for.
    reparented: Vec<Reparented>,
    attached_count: usize,
    /// An attachment's stamp is this plus its entity's index in the order. It moves on with each
    /// new order, so that a stamp from an earlier one never fits.
    first_stamp: u32,
    /// Counts the orders that have been made.
    revision: u64,
    is_outdated: bool,
    has_cycle: bool,
    /// Entities whose `Socket` was removed since the place stage. They stay where they are.
    released: FastSet<Entity>,
    /// For making the order: each entity's kind, and whether it has its place yet.
    visits: FastMap<Entity, (Kind, Visit)>,
    chain: Vec<Entity>,
    starts: Vec<Entity>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Due,
    OnChain,
    Done,
}

/// The components that dependents are computed from.
pub(super) struct Access<'a, 'n, 'w> {
    pub world: &'a World,
    pub log: &'a Arc<ChangeLog>,
    pub nodes: &'a mut NodeWriter<'n, 'w>,
    pub other_poses: PreparedView<'a, Without<&'static mut Transform64, &'static NodeMark>>,
    pub instances: PreparedView<'a, &'static mut PrefabInstance>,
    pub flats: PreparedView<'a, &'static FlatInstance>,
}

impl Dependents {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Each parent, or `DANGLING`, with a run of the entities that hang from it.
    pub fn groups(&self) -> impl Iterator<Item = (Entity, impl Iterator<Item = Entity>)> {
        self.runs().map(|(group, members)| (group.parent, members))
    }

    /// Each flat placement and slot, with a run of the gear that follows that node.
    pub fn gear_of_flats(
        &self,
    ) -> impl Iterator<Item = (Entity, u32, impl Iterator<Item = Entity>)> {
        self.runs().filter_map(|(group, members)| Some((group.parent, group.flat_slot?, members)))
    }

    fn runs(&self) -> impl Iterator<Item = (&Group, impl Iterator<Item = Entity>)> {
        let starts = [0].into_iter().chain(self.groups.iter().map(|group| group.end));
        self.groups.iter().zip(starts).map(|(group, start)| {
            (group, self.entities[start as usize..group.end as usize].iter().copied())
        })
    }

    /// The placement, slot and entity of each node that has left its parent.
    pub fn reparented_nodes(&self) -> impl Iterator<Item = (Entity, usize, Entity)> {
        self.reparented.iter().map(|each| (each.placement, each.slot as usize, each.node))
    }

    pub fn has_work(&self, reparented: &[Reparented]) -> bool {
        self.is_outdated || !self.order.is_empty() || !reparented.is_empty()
    }

    /// Computes each dependent that is due or whose parent has moved, after that parent.
    pub fn compute(&mut self, access: &mut Access, reparented: &mut [Reparented]) {
        for each in &mut *reparented {
            each.parent = access.parent_of(each.node);
        }
        if self.is_outdated || self.reparented != reparented {
            self.reparented.clear();
            self.reparented.extend_from_slice(reparented);
            self.make_order(access);
        }
        self.released.clear();
        type Released<'a> = Without<With<Entity, &'a AppliedSocket>, &'a Socket>;
        self.released.extend(access.world.query::<Released>().iter());

        let mut next = 0;
        while let Some(index) = with_widest(
            #[inline(always)]
            || self.skip_resting_groups(access, next),
        ) {
            next = index + 1;
            let start = index.checked_sub(1).map_or(0, |before| self.groups[before].end);
            let group = &mut self.groups[index];
            let members = start as usize..group.end as usize;
            let mut parent = access.pose_mut(group.parent).copied();
            if let Some((slot, pose)) = group.flat_slot.zip(parent.as_mut())
                && let Some(flat) = access.flats.get(group.parent)
            {
                pose.0 *= flat.slot_pose(slot as usize);
            }
            let fingerprint = parent.as_ref().map_or(0, |pose| pose.fingerprint());
            let has_moved = std::mem::replace(&mut group.fingerprint, fingerprint) != fingerprint;
            if has_moved || group.is_due {
                self.groups[index].is_due = self.compute_group(access, members, parent, has_moved);
            }
        }
    }

    /// The first group from `first` on that may have to be computed.
    #[inline(always)]
    fn skip_resting_groups(&self, access: &mut Access, first: usize) -> Option<usize> {
        for (index, group) in self.groups.iter().enumerate().skip(first) {
            if group.is_due || group.flat_slot.is_some() {
                return Some(index);
            }
            match access.pose_mut(group.parent) {
                Some(pose) if pose.fingerprint() == group.fingerprint => {}
                _ => return Some(index),
            }
        }
        None
    }

    /// Returns whether any member is due in the next frame too.
    fn compute_group(
        &mut self,
        access: &mut Access,
        members: std::ops::Range<usize>,
        parent: Option<Transform64>,
        has_moved: bool,
    ) -> bool {
        let mut stays_due = false;
        let members = self.order[members.clone()].iter_mut().zip(&self.entities[members]);
        for (dependent, &entity) in members.filter(|(it, _)| has_moved || it.is_due) {
            if let Some(parent) = parent
                && let Some(attachment) = access.nodes.attachments.get(entity)
                && !(attachment.is_from_socket() && self.released.contains(&entity))
            {
                let pose = parent * attachment.local();
                if let Some(place) = access.pose_mut(entity) {
                    *place = pose;
                }
            }
            if let Kind::Reparented(index) = dependent.kind {
                let Reparented { placement, slot, .. } = self.reparented[index as usize];
                if let Some(instance) = access.instances.get_mut(placement) {
                    access.nodes.compute_below(instance, slot as usize);
                }
            }
            if let Some(pose) = access.pose_mut(entity).copied() {
                dependent.fingerprint = pose.fingerprint();
                let instance = access.instances.get_mut(entity);
                if let Some(instance) = instance.filter(|it| it.belongs_to(entity, access.log)) {
                    access.nodes.refresh(instance, &pose, dependent.fingerprint);
                }
            }
            // The scan of attached entities does not see nodes.
            dependent.is_due = !matches!(dependent.kind, Kind::Attached);
            stays_due |= dependent.is_due;
        }
        stays_due
    }

    fn make_order(&mut self, access: &mut Access) {
        // Attachments that were exchanged, or made long before they were used, raised no count.
        new_parents::add_unknown_number();
        self.first_stamp =
            (self.first_stamp + self.order.len() as u32) % TransformAttachment::STAMP_CYCLE;
        self.revision += 1;
        self.order.clear();
        self.entities.clear();
        self.groups.clear();
        self.visits.clear();
        self.starts.extend(access.world.query::<Attached<Entity>>().iter());
        self.attached_count = self.starts.len();
        self.visits
            .extend(self.starts.iter().map(|&entity| (entity, (Kind::Attached, Visit::Due))));
        for (index, each) in (0..).zip(&self.reparented) {
            self.starts.push(each.node);
            self.visits.insert(each.node, (Kind::Reparented(index), Visit::Due));
        }

        let (mut starts, mut has_cycle) = (std::mem::take(&mut self.starts), false);
        for start in starts.drain(..) {
            let cycle_start = self.climb(access, start);
            has_cycle |= cycle_start.is_some();
            while let Some(entity) = self.chain.pop() {
                let is_in_cycle = cycle_start.is_some_and(|start| self.chain.len() >= start);
                self.append(access, entity, is_in_cycle);
            }
        }
        self.starts = starts;
        self.is_outdated = false;
        if has_cycle && !self.has_cycle {
            log::warn!(
                "some entities are attached to each other in a cycle; they keep their last poses"
            );
        }
        self.has_cycle = has_cycle;
    }

    /// Fills `chain` with `start` and the dependents that must be computed before it and have no
    /// place yet. If they form a cycle, returns where in `chain` that begins.
    fn climb(&mut self, access: &mut Access, start: Entity) -> Option<usize> {
        let mut entity = start;
        loop {
            let (kind, visit) = self.visits.get_mut(&entity)?;
            match *visit {
                Visit::Done => return None,
                Visit::OnChain => return self.chain.iter().position(|&each| each == entity),
                Visit::Due => *visit = Visit::OnChain,
            }
            self.chain.push(entity);
            entity = match kind {
                Kind::Nested => access.computed_with(entity)?,
                _ => match access.parent_of(entity) {
                    parent if self.visits.contains_key(&parent) => parent,
                    parent => access.computed_with(parent)?,
                },
            };
            if access.nodes.pose_mut(entity).is_some() {
                self.visits.entry(entity).or_insert((Kind::Nested, Visit::Due));
            }
        }
    }

    fn append(&mut self, access: &Access, entity: Entity, is_in_cycle: bool) {
        let Some((kind, visit)) = self.visits.get_mut(&entity) else { return };
        *visit = Visit::Done;
        let follows = !is_in_cycle && !matches!(kind, Kind::Nested);
        let parent = if follows { access.parent_of(entity) } else { Entity::DANGLING };
        let index = self.order.len() as u32;
        if let (Kind::Attached, Some(attachment)) = (*kind, access.nodes.attachments.get(entity)) {
            attachment.set_stamp(self.first_stamp + index);
        }
        let flat_slot = access
            .flats
            .contains(parent)
            .then(|| access.world.get::<&AppliedSocket>(entity).ok()?.flat_slot(parent))
            .flatten();
        match self.groups.last_mut() {
            Some(last) if (last.parent, last.flat_slot) == (parent, flat_slot) => last.end += 1,
            _ => self.groups.push(Group {
                parent,
                flat_slot,
                fingerprint: 0,
                end: index + 1,
                is_due: true,
            }),
        }
        let group = self.groups.len() as u32 - 1;
        self.entities.push(entity);
        self.order.push(Dependent { fingerprint: 0, kind: *kind, group, is_due: true });
    }
}

impl Access<'_, '_, '_> {
    fn parent_of(&self, entity: Entity) -> Entity {
        self.nodes.attachments.get(entity).map_or(Entity::DANGLING, TransformAttachment::parent)
    }

    #[inline(always)]
    fn pose_mut(&mut self, entity: Entity) -> Option<&mut Transform64> {
        self.other_poses.get_mut(entity).or_else(|| self.nodes.pose_mut(entity))
    }

    /// For a node in its usual place, the entity that it is computed with: the nearest re-parented
    /// node above it, or else its placement.
    fn computed_with(&mut self, node: Entity) -> Option<Entity> {
        let (slot, record) = self.nodes.attachments.get(node)?.node()?;
        let instance = self.instances.get_mut(record.root)?;
        instance.record.ptr_eq(record).then(|| {
            instance.reparented_above(slot).map_or(record.root, |it| record.entities()[it])
        })
    }
}
