//! Taking a placement's nodes out of the world.

use std::sync::Arc;

use hecs::World;

use super::{
    PrefabInstance,
    change_log::ChangeLog,
    record::{InstanceRecord, ModelInWorld},
};
use crate::prefab::{
    components::SGMesh,
    shared::{Room, Shared},
};

/// Despawns an instance's nodes at once, with the placements nested in them.
pub(crate) fn remove_now(world: &mut World, instance: PrefabInstance) {
    let log = ChangeLog::of(world).1;
    let mut instances = vec![instance];
    // An instance from another world is only dropped, which tells that world to despawn its nodes.
    while let Some(instance) = instances.pop() {
        if Arc::ptr_eq(&instance.record.log, &log) {
            instance.record.retire();
            let nested = instance
                .prefab()
                .0
                .columns
                .of::<SGMesh>()
                .filter_map(|(slot, _)| instance.at(slot));
            instances
                .extend(nested.filter_map(|node| world.remove_one::<PrefabInstance>(node).ok()));
            let record = &*instance.record;
            despawning(&record.model, || despawn_nodes(world, record.clone()));
        }
    }
}

/// Runs `work`, which despawns placements of `model`, and settles the counts that they share once.
pub(crate) fn despawning<R>(model: &Shared<ModelInWorld>, work: impl FnOnce() -> R) -> R {
    model.with_shares(0, || model.prefab.0.tree.names.with_shares(0, work))
}

/// Returns the record's memory, unless something else still has the record.
#[inline]
pub(crate) fn despawn_nodes(
    world: &mut World,
    record: Shared<InstanceRecord>,
) -> Option<Room<InstanceRecord>> {
    record.drop_after(|record| {
        for &entity in record.entities().iter().rev() {
            // The game may have despawned it already.
            let _ = world.despawn(entity);
        }
    })
}
