//! Placements whose model has loaded, and that wait for a frame with room in its budget.

use std::{cmp::Reverse, collections::BinaryHeap};

use hecs::{Entity, World};

use crate::load::request::Priority;
use crate::prefab::{Prefab, components::SGMesh};
use crate::store::Handle;

/// On an entity in the queue. It keeps the model loaded.
pub(super) struct Queued {
    mesh: SGMesh,
    model: Handle<Prefab>,
    priority: Priority,
    /// Keeps equal priorities in the order in which they came.
    serial: u64,
}

/// It lasts from frame to frame, so a frame does not sort those that go on waiting.
#[derive(Default)]
pub(super) struct Queue {
    /// An entry is outdated, and skipped, if its entity's [`Queued`] says otherwise.
    heap: BinaryHeap<(Priority, Reverse<u64>, Entity)>,
    next_serial: u64,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.heap.is_empty()
    }

    pub fn add(
        &mut self,
        world: &mut World,
        entity: Entity,
        priority: Priority,
        mesh: &SGMesh,
        model: &Handle<Prefab>,
    ) {
        let serial = self.next_serial;
        self.next_serial += 1;
        // The entity's own `SGMesh` if it is equal, so that comparing them is comparing pointers.
        let own = world.query_one_mut::<&SGMesh>(entity).ok().filter(|own| *own == mesh);
        let mesh = own.unwrap_or(mesh).clone();
        let _ = world.insert_one(entity, Queued { mesh, model: model.clone(), priority, serial });
        self.heap.push((priority, Reverse(serial), entity));
    }

    /// Takes in new priorities, and lets go of the entities that no longer want that model.
    pub fn follow_changes(&mut self, world: &mut World) {
        let (mut count, mut left) = (0, Vec::new());
        type Waiter<'a> = (Entity, &'a mut Queued, Option<&'a SGMesh>, Option<&'a Priority>);
        for (entity, queued, mesh, priority) in world.query_mut::<Waiter>() {
            count += 1;
            let priority = priority.copied().unwrap_or_default();
            // One that was moved here from another entity or world has no entry.
            if mesh != Some(&queued.mesh) || self.heap.is_empty() {
                left.push(entity);
            } else if priority != queued.priority {
                queued.priority = priority;
                self.heap.push((priority, Reverse(queued.serial), entity));
            }
        }
        for entity in left {
            let _ = world.remove_one::<Queued>(entity);
        }
        if self.heap.len() > 2 * count {
            let entry =
                |(entity, queued): (_, &Queued)| (queued.priority, Reverse(queued.serial), entity);
            self.heap = world.query_mut::<(Entity, &Queued)>().into_iter().map(entry).collect();
        }
    }

    /// The entity whose turn it is, with its priority.
    pub fn first(&mut self, world: &mut World) -> Option<(Entity, Priority)> {
        while let Some(&(priority, Reverse(serial), entity)) = self.heap.peek() {
            let queued = world.query_one_mut::<&Queued>(entity);
            if queued.is_ok_and(|queued| (queued.priority, queued.serial) == (priority, serial)) {
                return Some((entity, priority));
            }
            self.heap.pop();
        }
        None
    }

    /// Takes the entity that [`first`](Self::first) has just named out of the queue.
    pub fn remove_first(&mut self, world: &mut World) -> Option<Queued> {
        world.remove_one(self.heap.pop()?.2).ok()
    }

    pub fn model_of(world: &mut World, entity: Entity) -> Option<Handle<Prefab>> {
        Some(world.query_one_mut::<&Queued>(entity).ok()?.model.clone())
    }
}
