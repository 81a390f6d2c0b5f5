//! Parents and children across nodes, nested models, sockets and attached entities.

mod despawn;
pub(super) mod index;
mod links;
mod reparent;

use hecs::{Entity, Or, World};

pub use self::{
    despawn::despawn,
    reparent::{attach, attach_to_socket, detach},
};
use self::{
    index::ChildIndex,
    links::{parent_of, record_of},
};
use super::state::WorldState;
use crate::base::hash::FastSet;
use crate::prefab::{
    components::SGMesh,
    instance::{PrefabInstance, record::InstanceRecord},
};

/// The entity that this one hangs from; `None` if it has none, or if that was despawned.
pub fn parent(world: &World, entity: Entity) -> Option<Entity> {
    parent_of(world, world.entity(entity).ok()?).filter(|&parent| world.contains(parent))
}

/// Its parent, that one's parent, and so on. A cycle of parents is listed once, without `entity`.
pub fn ancestors(world: &World, entity: Entity) -> Vec<Entity> {
    let mut seen = FastSet::from_iter([entity]);
    std::iter::successors(parent(world, entity), |&each| parent(world, each))
        .take_while(|&each| seen.insert(each))
        .collect()
}

/// The last of its [`ancestors`], or itself if it has none: for a sword's blade, the knight.
pub fn root(world: &World, entity: Entity) -> Entity {
    ancestors(world, entity).pop().unwrap_or(entity)
}

/// The entities that hang directly from this one: first the nodes that its model puts there, in the
/// model's order, then those of a model that is placed at it, then all that you have attached.
pub fn children(world: &World, entity: Entity) -> Vec<Entity> {
    let mut children = Vec::new();
    with_index(world, |index| add_children(world, index, entity, &mut children));
    children
}

/// All that hangs from this entity at any depth, without itself. Each entity is followed by its own
/// descendants, and siblings are in the order of [`children`].
pub fn descendants(world: &World, entity: Entity) -> Vec<Entity> {
    with_index(world, |index| {
        let (mut all, mut stack, mut next) = (Vec::new(), Vec::new(), entity);
        loop {
            let first_child = stack.len();
            add_children(world, index, next, &mut stack);
            stack[first_child..].reverse();
            // Each entity has one parent, so a cycle can only lead back to the start.
            stack.pop_if(|child| *child == entity);
            let Some(child) = stack.pop() else { return all };
            all.push(child);
            next = child;
        }
    })
}

/// The placement that a node belongs to, wherever it hangs now. A placement that is no node belongs
/// to itself, flat or not, and any other entity to none.
pub fn placement(world: &World, entity: Entity) -> Option<Entity> {
    with_index(world, |index| placement_in(world, index, entity))
}

/// Like [`placement`], but through nested models to the outermost: the one that you spawned. Gear is
/// a placement of its own; [`root`] finds its carrier.
pub fn top_placement(world: &World, entity: Entity) -> Option<Entity> {
    with_index(world, |index| {
        let mut top = placement_in(world, index, entity)?;
        while let Some(outer) = placement_in(world, index, top).filter(|&outer| outer != top) {
            top = outer;
        }
        Some(top)
    })
}

fn with_index<T>(world: &World, read: impl FnOnce(&mut ChildIndex) -> T) -> T {
    let state = WorldState::of_shared(world);
    let index = &mut *state.children.lock();
    index.update(world, &state.log);
    read(index)
}

fn placement_in(world: &World, index: &ChildIndex, entity: Entity) -> Option<Entity> {
    let entity = world.entity(entity).ok()?;
    match index.node(world, entity) {
        Some((_, record)) => Some(record.root).filter(|&placement| world.contains(placement)),
        None => entity.satisfies::<Or<&SGMesh, &PrefabInstance>>().then(|| entity.entity()),
    }
}

fn hangs_from(world: &World, child: Entity, parent: Entity) -> bool {
    world.entity(child).is_ok_and(|child| parent_of(world, child) == Some(parent))
}

fn add_children(world: &World, index: &ChildIndex, parent: Entity, children: &mut Vec<Entity>) {
    let Ok(entity) = world.entity(parent) else { return };
    let first = children.len();
    let mut add_slots = |record: &InstanceRecord, mut slot: usize, end: usize| {
        while slot < end {
            let node = record.entities()[slot];
            if hangs_from(world, node, parent) {
                children.push(node);
            }
            slot = record.tree().end(slot);
        }
    };
    if let Some((slot, record)) = index.node(world, entity) {
        add_slots(&record, slot + 1, record.tree().end(slot));
    }
    if let Some(record) = record_of(entity) {
        add_slots(&record, 0, record.tree().len());
    }
    let mut listed =
        index.listed_under(parent).filter(|&child| hangs_from(world, child, parent)).peekable();
    if listed.peek().is_some() {
        // A node that has come back to its own parent may be listed too.
        let nodes: FastSet<_> = children[first..].iter().copied().collect();
        children.extend(listed.filter(|child| !nodes.contains(child)));
    }
}
