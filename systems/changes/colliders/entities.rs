//! The colliders of each entity as they were last read, and how they differ from what it has now.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};
use hecs::{Entity, EntityRef};

use super::{
    events::{ColliderEvent, ColliderId, WorldCollider},
    shapes::{ScaledShape, ScaledShapes},
};
use crate::base::pose::Transform64;
use crate::geometry::collider_scale::split;
use crate::prefab::{components::Colliders, instance::flat::FlatInstance};
use crate::scene::{Collider, ColliderShape};

/// An entity that has `Colliders`, or is a flat placement whose model has any.
pub(super) struct SeenEntity {
    pub entity: Entity,
    /// Whether it is among those whose poses each read compares.
    pub is_polled: bool,
    /// Those that collide or are invalid, in the order of their ids.
    colliders: Vec<SeenCollider>,
}

struct SeenCollider {
    id: ColliderId,
    /// The newest copy of what `shape` was made from, so that equal data is compared only once.
    source: ColliderShape,
    shape: Arc<ScaledShape>,
    translation: DVec3,
    rotation: DQuat,
    /// Its layers, its mask and whether it is a trigger.
    filter: (u32, u32, bool),
}

impl SeenCollider {
    /// Its event, leaving out the removal of `before`.
    fn event_since(&self, before: Option<&Self>) -> Option<ColliderEvent> {
        let pose = |collider: &Self| (collider.translation, collider.rotation);
        match (before.filter(|before| is_same_but_for_pose(before, self)), &self.shape.shape) {
            (Some(before), _) if pose(before) == pose(self) => None,
            (Some(_), _) => self.in_world().map(ColliderEvent::Moved),
            (None, Ok(_)) => self.in_world().map(ColliderEvent::Added),
            (None, Err(error)) => Some(ColliderEvent::Invalid(self.id, error.clone())),
        }
    }

    /// `None` if it is invalid.
    fn in_world(&self) -> Option<WorldCollider> {
        let (layers, mask, trigger) = self.filter;
        let Self { id, translation, rotation, .. } = *self;
        let shape = self.shape.shape.as_ref().ok()?.clone();
        Some(WorldCollider { id, shape, translation, rotation, layers, mask, trigger })
    }
}

/// Works out events, and collects them.
#[derive(Default)]
pub(super) struct Differ {
    pub shapes: ScaledShapes,
    /// These come before the other events.
    pub removed: Vec<ColliderEvent>,
    pub others: Vec<ColliderEvent>,
    /// The list of the entity that is being compared. It trades places with that entity's old one.
    next: Vec<SeenCollider>,
}

impl SeenEntity {
    pub fn new(entity: Entity) -> Self {
        Self { entity, is_polled: false, colliders: Vec::new() }
    }

    pub fn in_world(&self) -> impl Iterator<Item = WorldCollider> {
        self.colliders.iter().filter_map(SeenCollider::in_world)
    }

    fn find(&self, id: ColliderId) -> Option<&SeenCollider> {
        Some(&self.colliders[self.colliders.binary_search_by_key(&id, |seen| seen.id).ok()?])
    }
}

impl Differ {
    /// Brings `seen` up to date with its entity, which is at `pose`.
    pub fn compare(&mut self, seen: &mut SeenEntity, entity: EntityRef, pose: Transform64) {
        if let Some(own) = entity.get::<&Colliders>() {
            self.add_all(seen, None, pose.0, &own);
        }
        if let Some(flat) = entity.get::<&FlatInstance>() {
            for (node, in_placement, colliders) in flat.components::<Colliders>() {
                self.add_all(seen, Some(node), pose.0 * in_placement, colliders);
            }
            self.next.sort_unstable_by_key(|collider| collider.id);
        }
        let mut old = std::mem::replace(&mut seen.colliders, std::mem::take(&mut self.next));
        for before in old.drain(..) {
            match seen.find(before.id) {
                Some(now) if is_same_but_for_pose(&before, now) => {
                    self.shapes.release(before.shape)
                }
                _ => self.remove(before),
            }
        }
        self.next = old;
    }

    fn add_all(
        &mut self,
        seen: &SeenEntity,
        node: Option<usize>,
        pose: DAffine3,
        all: &[Collider],
    ) {
        for (index, collider) in all.iter().enumerate().filter(|(_, collider)| collider.enabled) {
            let matrix = pose * collider.offset.to_affine();
            let Some((rotation, stretch)) = split(matrix, &collider.shape) else { continue };
            let id = ColliderId { entity: seen.entity, node, index };
            let before = seen.find(id);
            let shape_before = before.map(|before| (&before.source, &before.shape));
            let now = SeenCollider {
                id,
                source: collider.shape.clone(),
                shape: self.shapes.get(&collider.shape, stretch, shape_before),
                translation: matrix.translation,
                rotation,
                filter: (collider.layers, collider.mask, collider.trigger),
            };
            self.others.extend(now.event_since(before));
            if self.next.is_empty() {
                // Most entities have one collider, and keep this list.
                self.next.reserve_exact(all.len());
            }
            self.next.push(now);
        }
    }

    pub fn remove_all(&mut self, seen: SeenEntity) {
        seen.colliders.into_iter().for_each(|collider| self.remove(collider));
    }

    fn remove(&mut self, collider: SeenCollider) {
        if collider.shape.shape.is_ok() {
            self.removed.push(ColliderEvent::Removed(collider.id));
        }
        self.shapes.release(collider.shape);
    }
}

fn is_same_but_for_pose(before: &SeenCollider, now: &SeenCollider) -> bool {
    Arc::ptr_eq(&before.shape, &now.shape) && before.filter == now.filter
}
