//! Despawning an entity with all that hangs from it.

use hecs::{Entity, World};

use super::{add_children, hangs_from, index::ChildIndex, links::record_of, with_index};
use crate::base::hash::FastSet;
use crate::prefab::{Prefab, instance::PrefabInstance};

/// Despawns an entity and its [`descendants`](super::descendants), at once. A plain `world.despawn`
/// leaves gear and your attached entities where they stand.
///
/// A placement takes all its nodes along, also those that you gave another parent, and with them
/// what hangs from those. An entity that is gone already is ignored.
pub fn despawn(world: &mut World, entity: Entity) {
    let doomed = with_index(world, |index| list_doomed(world, index, entity));
    // Inner placements go first, or their nodes would wait for the next update.
    for entity in doomed.into_iter().rev() {
        Prefab::despawn(world, entity);
    }
}

/// Parents come first. It leaves out the plain nodes of the placements that it lists.
fn list_doomed(world: &World, index: &ChildIndex, top: Entity) -> Vec<Entity> {
    let (mut doomed, mut seen, mut due) = (Vec::new(), FastSet::default(), vec![top]);
    while let Some(entity) = due.pop() {
        if !seen.insert(entity) {
            continue;
        }
        doomed.push(entity);
        add_children(world, index, entity, &mut due);
        let Some(record) = world.entity(entity).ok().and_then(record_of) else { continue };
        for &node in record.entities().iter().filter(|&&node| world.contains(node)) {
            if world.satisfies::<&PrefabInstance>(node) {
                due.push(node);
            } else if seen.insert(node) {
                due.extend(index.listed_under(node).filter(|&it| hangs_from(world, it, node)));
            }
        }
    }
    doomed
}
