//! Computing world poses. A placement is one unit of work; only what hangs from something else, by
//! the user's doing or by nesting, needs ordering.

use std::{cell::RefCell, sync::Arc};

use glam::DAffine3;
use hecs::{Entity, PreparedQuery, PreparedView, Satisfies, With, Without, World};
use rustc_hash::FxHashMap;

use crate::base::pose::Transform64;
use crate::prefab::{
    components::{TransformAttachment, socket::release_removed_sockets},
    instance::{
        PrefabInstance,
        edits::{SlotState, take_in_edits},
        journal::Happening,
        record::NodeMark,
        site::{Inbox, site, with_state},
    },
};

/// An entity whose pose comes from elsewhere, and which others may depend on.
#[derive(Clone, Copy)]
enum Hanger {
    /// The user's entity with an attachment.
    Attached,
    /// A node that has left its parent: its placement and slot.
    Reparented(Entity, u32),
    /// A node in its usual place that is itself a placement.
    Nested,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Due,
    Waiting,
    Done,
}

#[derive(Default)]
struct Scratch {
    /// Free-standing placements that moved or were edited.
    changed: Vec<Entity>,
    /// Placements whose joint matrices must be computed.
    posed: Vec<Entity>,
    hangers: FxHashMap<Entity, (Hanger, Visit)>,
    order: Vec<Entity>,
    stack: Vec<Entity>,
    poses: Vec<DAffine3>,
    warned_of_ring: bool,
}

type Queries = (
    PreparedQuery<&'static mut Transform64>,
    PreparedQuery<&'static TransformAttachment>,
    PreparedQuery<&'static mut PrefabInstance>,
);

thread_local! {
    static QUERIES: RefCell<Queries> = RefCell::default();
}

struct Views<'a> {
    poses: PreparedView<'a, &'static mut Transform64>,
    attachments: PreparedView<'a, &'static TransformAttachment>,
}

type Instances<'a> = PreparedView<'a, &'static mut PrefabInstance>;

pub(crate) fn propagate(world: &mut World) {
    let inbox = site(world).1;
    release_removed_sockets(world);
    take_in_edits(world);
    let unposed = world.query_mut::<Without<With<Entity, &TransformAttachment>, &Transform64>>();
    for entity in unposed.into_iter().collect::<Vec<_>>() {
        let _ = world.insert_one(entity, Transform64::IDENTITY);
    }
    with_state(world, |world, scratch: &mut Scratch| {
        scratch.survey(world, &inbox);
        if scratch.changed.is_empty() && scratch.order.is_empty() && scratch.posed.is_empty() {
            return;
        }
        QUERIES.with_borrow_mut(|(poses, attachments, instances)| {
            let (mut poses, mut attachments, mut instances) =
                (poses.query(world), attachments.query(world), instances.query(world));
            let (mut views, mut instances) =
                (Views { poses: poses.view(), attachments: attachments.view() }, instances.view());
            for root in scratch.changed.drain(..) {
                instances
                    .get_mut(root)
                    .into_iter()
                    .for_each(|instance| views.refresh(instance, &mut scratch.poses));
            }
            scratch.resolve_hangers(&mut views, &mut instances, &inbox);
            for root in scratch.posed.drain(..) {
                if let Some(instance) = instances.get_mut(root) {
                    instance.compute_joints(|node| Some(views.pose(node)?.0));
                }
            }
        });
    });
}

impl Scratch {
    /// Lists the work. It reads each placement, and no node.
    fn survey(&mut self, world: &mut World, inbox: &Arc<Inbox>) {
        self.hangers.clear();
        self.order.clear();
        let mut add = |entity, hanger| {
            let listed = self.hangers.entry(entity).or_insert_with(|| {
                self.order.push(entity);
                (hanger, Visit::Due)
            });
            if let Hanger::Reparented(..) = hanger {
                listed.0 = hanger;
            }
        };
        type Placement<'a> = (
            Entity,
            &'a Transform64,
            &'a PrefabInstance,
            Satisfies<&'a TransformAttachment>,
            Satisfies<&'a NodeMark>,
        );
        for (entity, pose, instance, attached, is_node) in world.query_mut::<Placement>() {
            if !instance.is_at_home(entity, inbox) {
                continue;
            }
            let mut edited = false;
            if let Some(edits) = &instance.edits {
                edited = !edits.stale.is_empty();
                if instance.joints_are_stale() {
                    self.posed.push(entity);
                }
                for &slot in &edits.reparented {
                    add(
                        instance.record.entities()[slot as usize],
                        Hanger::Reparented(entity, slot),
                    );
                }
            }
            if is_node {
                add(entity, Hanger::Nested);
            } else if !attached && (edited || differ(pose, &instance.applied)) {
                self.changed.push(entity);
            }
        }
        for entity in world.query_mut::<Without<With<Entity, &TransformAttachment>, &NodeMark>>() {
            add(entity, Hanger::Attached);
        }
    }

    /// Computes each hanger after the one that it depends on.
    fn resolve_hangers(
        &mut self,
        views: &mut Views,
        instances: &mut Instances,
        inbox: &Arc<Inbox>,
    ) {
        let mut ring_seen = false;
        for i in 0..self.order.len() {
            // Up the chain of dependencies, then down again.
            let mut next = Some(self.order[i]);
            let mut ring_from = usize::MAX;
            while let Some((entity, (hanger, visit))) =
                next.and_then(|entity| Some((entity, self.hangers.get_mut(&entity)?)))
            {
                match *visit {
                    Visit::Done => break,
                    Visit::Waiting => {
                        ring_from =
                            self.stack.iter().position(|&waiting| waiting == entity).unwrap_or(0);
                        ring_seen = true;
                        break;
                    }
                    Visit::Due => *visit = Visit::Waiting,
                }
                self.stack.push(entity);
                next = match *hanger {
                    Hanger::Nested => views.anchor(entity, instances),
                    _ => views.attachments.get(entity).map(TransformAttachment::parent).and_then(
                        |parent| {
                            if self.hangers.contains_key(&parent) {
                                Some(parent)
                            } else {
                                views.anchor(parent, instances)
                            }
                        },
                    ),
                };
            }
            while let Some(entity) = self.stack.pop() {
                let Some((hanger, visit)) = self.hangers.get_mut(&entity) else { continue };
                *visit = Visit::Done;
                if self.stack.len() < ring_from && !matches!(hanger, Hanger::Nested) {
                    views.follow_parent(entity);
                }
                if let Hanger::Reparented(root, slot) = *hanger
                    && let Some(instance) = instances.get_mut(root)
                {
                    views.carry_subtree(instance, slot as usize, &mut self.poses);
                }
                if let Some(instance) =
                    instances.get_mut(entity).filter(|instance| instance.is_at_home(entity, inbox))
                {
                    views.refresh(instance, &mut self.poses);
                }
            }
        }
        if ring_seen && !self.warned_of_ring {
            log::warn!(
                "some entities are attached to each other in a ring; they keep their last poses"
            );
        }
        self.warned_of_ring = ring_seen;
    }
}

/// By bits: it vectorises, and a NaN does not count as moving for ever.
#[inline]
fn differ(a: &Transform64, b: &Transform64) -> bool {
    let (a, b) = (a.to_cols_array(), b.to_cols_array());
    a.iter().zip(&b).fold(0, |bits, (a, b)| bits | (a.to_bits() ^ b.to_bits())) != 0
}

impl Views<'_> {
    fn pose(&mut self, entity: Entity) -> Option<Transform64> {
        self.poses.get_mut(entity).copied()
    }

    #[inline]
    fn set_pose(&mut self, entity: Entity, pose: DAffine3) {
        if let Some(place) = self.poses.get_mut(entity) {
            place.0 = pose;
        }
    }

    fn follow_parent(&mut self, entity: Entity) {
        let Some((parent, local)) = self
            .attachments
            .get(entity)
            .map(|attachment| (attachment.parent(), attachment.local().to_affine()))
        else {
            return;
        };
        if let Some(parent) = self.pose(parent) {
            self.set_pose(entity, parent.0 * local);
        }
    }

    /// For a node in its usual place, the entity whose computing computes it: the nearest reparented
    /// node above it, or else its placement.
    fn anchor(&self, node: Entity, instances: &mut Instances) -> Option<Entity> {
        let (slot, record) = self.attachments.get(node)?.node()?;
        let instance = instances
            .get_mut(record.root)
            .filter(|instance| Arc::ptr_eq(&instance.record, record))?;
        Some(instance.reparented_above(slot).map_or(record.root, |slot| record.entities()[slot]))
    }

    /// Brings a placement's nodes up to date with its pose and their edits.
    fn refresh(&mut self, instance: &mut PrefabInstance, scratch: &mut Vec<DAffine3>) {
        let pose = self.pose(instance.record.root).unwrap_or(instance.applied);
        let moved = differ(&pose, &instance.applied);
        instance.applied = pose;
        let Some(edits) = &mut instance.edits else {
            if moved {
                instance.record.note(Happening::Posed(0..instance.record.tree().len() as u32));
                for (&entity, rest) in
                    instance.record.entities().iter().zip(&instance.record.tree().rests)
                {
                    self.set_pose(entity, pose.0 * *rest);
                }
            }
            return;
        };
        let mut stale = std::mem::take(&mut edits.stale);
        let tree = instance.record.tree();
        if moved {
            self.compute(instance, 0..tree.len(), pose.0, scratch);
        } else {
            stale.sort_unstable();
            let mut covered = 0;
            for slot in stale.iter().map(|&slot| slot as usize) {
                if slot >= covered
                    && let Some(parent) = self.pose(instance.record.parent_of(slot))
                {
                    covered = tree.end(slot);
                    self.compute(instance, slot..covered, parent.0, scratch);
                }
            }
        }
        stale.clear();
        instance.edits.iter_mut().for_each(|edits| edits.stale = std::mem::take(&mut stale));
    }

    /// Computes what hangs below a reparented node.
    fn carry_subtree(
        &mut self,
        instance: &PrefabInstance,
        slot: usize,
        scratch: &mut Vec<DAffine3>,
    ) {
        let entity = instance.record.entities()[slot];
        if self.attachments.get(entity).is_none_or(|attachment| attachment.node().is_none()) {
            // With no attachment of ours it cannot post its own changes, so it is looked at each frame.
            instance.record.touch(slot as u32);
        }
        if let Some(pose) = self.pose(entity) {
            instance.record.note(Happening::Posed(slot as u32..slot as u32 + 1));
            self.compute(instance, slot + 1..instance.record.tree().end(slot), pose.0, scratch);
        }
    }

    /// Computes a range of whole subtrees whose parent is at `above`, but not the reparented ones in it.
    fn compute(
        &mut self,
        instance: &PrefabInstance,
        slots: std::ops::Range<usize>,
        above: DAffine3,
        scratch: &mut Vec<DAffine3>,
    ) {
        let (tree, entities) = (instance.record.tree(), instance.record.entities());
        let note = |run: std::ops::Range<usize>| {
            instance.record.note(Happening::Posed(run.start as u32..run.end as u32));
        };
        if scratch.len() < slots.len() {
            scratch.resize(slots.len(), DAffine3::IDENTITY);
        }
        let (mut slot, mut run_start) = (slots.start, slots.start);
        while slot < slots.end {
            let local = match instance.state(slot) {
                SlotState::AtRest => &tree.locals[slot],
                SlotState::Posed => self
                    .attachments
                    .get(entities[slot])
                    .map_or(&tree.locals[slot], TransformAttachment::local),
                SlotState::Reparented | SlotState::Despawned => {
                    note(run_start..slot);
                    slot = tree.end(slot);
                    run_start = slot;
                    continue;
                }
            };
            let parent = tree.parent(slot).and_then(|parent| parent.checked_sub(slots.start));
            let pose = parent.map_or(above, |parent| scratch[parent]) * local.to_affine();
            scratch[slot - slots.start] = pose;
            self.set_pose(entities[slot], pose);
            slot += 1;
        }
        note(run_start..slots.end);
    }
}
