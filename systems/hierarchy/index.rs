//! The children that no model's tree lists: attached entities, gear, and nodes that left their parents.
//!
//! It is made at the first call that needs it, and brought up to date by each later one. Nodes post
//! their edits to the change log. Other attachments do not know their world, so they only raise a
//! count of new parents. hecs puts new entities at the ends of their archetypes; if as many are
//! found there as the count has risen by, nothing else has changed. Otherwise all are read again.

use std::{collections::BTreeSet, sync::Arc};

use hecs::{Entity, EntityRef, Or, Without, World};

use super::links::{parent_of, record_of, slot_of};
use crate::base::hash::FastMap;
use crate::prefab::shared::Shared;
use crate::prefab::{
    components::{Socket, TransformAttachment, new_parents},
    instance::{
        PrefabInstance,
        change_log::ChangeLog,
        follower::{Follower, Hint, News, Topic},
        record::{InstanceRecord, NodeMark},
    },
};
use crate::systems::entity_column::EntityColumn;

type Attached<'a> = Or<Without<&'a TransformAttachment, &'a NodeMark>, &'a Socket>;

#[derive(Default)]
pub(in crate::systems) struct ChildIndex {
    follower: Follower,
    hints: Vec<Hint>,
    /// The count of new parents when it was last brought up to date.
    parents_seen: u64,
    /// The indices of the archetypes of attached entities, among the first `archetypes_seen`.
    archetypes: Vec<usize>,
    archetypes_seen: usize,
    /// The parent under which each entity is listed.
    listed: FastMap<Entity, Entity>,
    /// Pairs of a parent and a child. A child may since have left, or been despawned.
    pairs: BTreeSet<(Entity, Option<Entity>)>,
    /// The nodes that have another parent than their model gives them, or not their own attachment,
    /// each with its placement and its slot.
    loose_nodes: FastMap<Entity, (Entity, u32)>,
}

impl ChildIndex {
    pub fn update(&mut self, world: &World, log: &Arc<ChangeLog>) {
        let count = new_parents::count();
        let expected = count.wrapping_sub(std::mem::replace(&mut self.parents_seen, count));
        let mut hints = std::mem::take(&mut self.hints);
        let news = self.follower.read(Some(log), Topic::Edits, self.listed.len(), &mut hints);
        if news != News::Complete {
            for (placement, instance) in world.query::<(Entity, &PrefabInstance)>().iter() {
                let slots = instance.edits.iter().flat_map(|edits| &edits.reparented);
                hints.extend(slots.map(|&slot| (placement, slot..slot + 1)));
            }
        }
        let mut found = 0;
        for (placement, slots) in &hints {
            found += u64::from(self.read_node(world, *placement, slots.start));
        }
        self.hints = hints;
        found += self.read_newest(world);
        if news != News::Complete || found != expected {
            self.read_all(world);
        }
    }

    /// Lists an entity under its parent. Returns whether that is a new one.
    pub fn read(&mut self, world: &World, entity: EntityRef) -> bool {
        let (child, parent) = (entity.entity(), parent_of(world, entity));
        let Some(parent) = parent else {
            self.unlist(child);
            return false;
        };
        let before = self.listed.insert(child, parent);
        if before != Some(parent) {
            if let Some(before) = before {
                self.pairs.remove(&(before, Some(child)));
            }
            self.pairs.insert((parent, Some(child)));
        }
        before != Some(parent)
    }

    /// Takes note of a change of parent that raised the count by one, and that nothing else has
    /// followed. It saves the next call from reading all attached entities.
    pub fn read_reparented(&mut self, world: &World, entity: EntityRef) {
        self.read(world, entity);
        self.parents_seen = self.parents_seen.wrapping_add(1);
    }

    fn unlist(&mut self, child: Entity) {
        if let Some(parent) = self.listed.remove(&child) {
            self.pairs.remove(&(parent, Some(child)));
        }
    }

    /// Returns whether the node has a new parent, and not that of its model.
    fn read_node(&mut self, world: &World, placement: Entity, slot: u32) -> bool {
        let Some(record) = world.entity(placement).ok().and_then(record_of) else { return false };
        let Some(&node) = record.entities().get(slot as usize) else { return false };
        let is_in_place = |entity| {
            slot_of(entity).is_some()
                && parent_of(world, entity) == Some(record.parent_of(slot as usize))
        };
        match world.entity(node) {
            Ok(entity) if !is_in_place(entity) => {
                self.loose_nodes.insert(node, (placement, slot));
                self.read(world, entity)
            }
            _ => {
                self.loose_nodes.remove(&node);
                self.unlist(node);
                false
            }
        }
    }

    /// Reads the ends of the archetypes. Returns how many new parents it found.
    fn read_newest(&mut self, world: &World) -> u64 {
        for (index, archetype) in world.archetypes().enumerate().skip(self.archetypes_seen) {
            if archetype.satisfies::<Attached>() {
                self.archetypes.push(index);
            }
            self.archetypes_seen = index + 1;
        }
        let mut found = 0;
        for at in 0..self.archetypes.len() {
            let Some(archetype) = world.archetypes().nth(self.archetypes[at]) else { continue };
            let newest = (0..archetype.len() as usize).rev();
            let newest = newest
                .filter_map(|row| world.entity(EntityColumn::of(world, archetype).at(row)).ok());
            found += newest.take_while(|&entity| self.read(world, entity)).count() as u64;
        }
        found
    }

    fn read_all(&mut self, world: &World) {
        self.loose_nodes.retain(|&node, _| world.contains(node));
        self.listed.retain(|&child, &mut parent| {
            let is_alive = world.contains(child);
            if !is_alive {
                self.pairs.remove(&(parent, Some(child)));
            }
            is_alive
        });
        let mut all: Vec<_> = self.loose_nodes.keys().copied().collect();
        all.extend(world.query::<Entity>().with::<Attached>().iter());
        for entity in all.into_iter().filter_map(|entity| world.entity(entity).ok()) {
            self.read(world, entity);
        }
    }

    /// The entities that may hang from `parent`, in the order of their ids.
    pub fn listed_under(&self, parent: Entity) -> impl Iterator<Item = Entity> {
        let pairs = self.pairs.range((parent, None)..).take_while(move |pair| pair.0 == parent);
        pairs.filter_map(|pair| pair.1)
    }

    /// For a node, its slot and its placement's record.
    pub fn node(
        &self,
        world: &World,
        entity: EntityRef,
    ) -> Option<(usize, Shared<InstanceRecord>)> {
        if !entity.has::<NodeMark>() {
            return None;
        }
        let node = entity.entity();
        let known = || {
            let &(placement, slot) = self.loose_nodes.get(&node)?;
            let record = record_of(world.entity(placement).ok()?)?;
            (record.entities().get(slot as usize) == Some(&node)).then_some((slot as usize, record))
        };
        // Only for an attachment that was taken out and kept since the last update, which posts nothing.
        let searched = || {
            world.query::<&PrefabInstance>().iter().find_map(|instance| {
                let slot = instance.record.entities().iter().position(|&each| each == node)?;
                Some((slot, instance.record.clone()))
            })
        };
        slot_of(entity).or_else(known).or_else(searched)
    }
}
