//! Taking a placement's nodes out of the world.

use std::sync::Arc;

use hecs::{Entity, World};

use super::{
    PrefabInstance,
    record::InstanceRecord,
    site::{site, with_state},
    spawn::instantiate,
};
use crate::base::pose::Transform64;
use crate::prefab::components::SGMesh;
use crate::prefab::shared::with_shares;

/// Placements whose nodes wait to be despawned.
#[derive(Default)]
struct Backlog(Vec<Arc<InstanceRecord>>);

/// Despawns the nodes of dropped instances, whole placements at a time, until `budget` nodes have
/// gone. Returns how many did.
pub(crate) fn remove_retired(world: &mut World, budget: usize) -> usize {
    let inbox = site(world).1;
    with_state(world, |world, Backlog(backlog)| {
        let mut removed = 0;
        loop {
            // The newest first: hecs then has the fewest rows to move into the gaps. Nested
            // placements come up as their nodes go.
            if backlog.is_empty() || removed == 0 {
                inbox.take_retired(backlog);
            }
            let fits = |record: &mut Arc<InstanceRecord>| {
                removed == 0 || removed + record.tree().len() <= budget
            };
            let Some(record) = backlog.pop_if(fits) else { return removed };
            removed += despawn_nodes(world, &record);
        }
    })
}

/// Whether any nodes are still in the world whose instance has been dropped.
pub(crate) fn removals_wait(world: &mut World) -> bool {
    let waiting = |Backlog(backlog): &Backlog| !backlog.is_empty();
    site(world).1.has_retired() || world.query_mut::<&Backlog>().into_iter().any(waiting)
}

/// Despawns an instance's nodes at once, with the placements nested in them.
pub(crate) fn remove_now(world: &mut World, instance: PrefabInstance) {
    let inbox = site(world).1;
    let mut instances = vec![instance];
    // One from another world posts itself there as it is dropped.
    while let Some(instance) = instances.pop() {
        if Arc::ptr_eq(&instance.record.inbox, &inbox) {
            instance.record.retire();
            let nested = instance
                .prefab()
                .0
                .columns
                .of::<SGMesh>()
                .filter_map(|(slot, _)| instance.at(slot));
            instances
                .extend(nested.filter_map(|node| world.remove_one::<PrefabInstance>(node).ok()));
            despawn_nodes(world, &instance.record);
        }
    }
}

fn despawn_nodes(world: &mut World, record: &Arc<InstanceRecord>) -> usize {
    let despawn = || {
        for &entity in record.entities().iter().rev() {
            // The user may have been first.
            let _ = world.despawn(entity);
        }
    };
    with_shares(&record.tree().names, 0, || with_shares(record, 0, despawn));
    record.entities().len()
}

/// Gives fresh nodes to the instances that were moved to another entity or world, as by `world.take`.
pub(crate) fn rebuild_moved_instances(world: &mut World) {
    let inbox = site(world).1;
    let instances =
        world.query_mut::<(Entity, &PrefabInstance, Option<&Transform64>)>().into_iter();
    let moved = instances.filter(|(entity, instance, _)| !instance.is_at_home(*entity, &inbox));
    let moved: Vec<_> = moved
        .map(|(entity, instance, pose)| (entity, instance.prefab().clone(), pose.copied()))
        .collect();
    for (entity, prefab, pose) in moved {
        let fresh = instantiate(world, &prefab, &[(entity, pose.unwrap_or_default())]).remove(0);
        let _ = world.insert_one(entity, fresh);
    }
}
