//! Despawning the nodes of placements that are gone, and rebuilding those that were moved.

use std::sync::Arc;

use hecs::{Entity, World};

use crate::base::pose::Transform64;
use crate::prefab::instance::{
    PrefabInstance,
    change_log::ChangeLog,
    despawn::{despawn_nodes, despawning},
    record::{InstanceRecord, SpareRecords},
    spawn::instantiate,
};
use crate::prefab::shared::Shared;

/// Placements whose nodes wait to be despawned.
#[derive(Default)]
pub(super) struct Backlog(Vec<Shared<InstanceRecord>>);

impl Backlog {
    /// Despawns the nodes of dropped instances, whole placements at a time, until `budget` nodes
    /// have gone. Returns how many did.
    pub fn remove(&mut self, world: &mut World, log: &ChangeLog, budget: usize) -> usize {
        let announced = self.0.len();
        log.take_retired(&mut self.0);
        if self.0.is_empty() {
            return 0;
        }
        let (log_owner, _) = ChangeLog::of(world);
        SpareRecords::lend(world, log_owner, |world, spare| {
            self.despawn(world, log, spare, announced, budget)
        })
    }

    /// The first `announced` of the backlog are known to be delayed.
    fn despawn(
        &mut self,
        world: &mut World,
        log: &ChangeLog,
        SpareRecords(spare): &mut SpareRecords,
        mut announced: usize,
        budget: usize,
    ) -> usize {
        let mut removed = 0;
        let fits = |record: &InstanceRecord, removed| {
            removed == 0 || removed + record.entities().len() <= budget
        };
        // The newest first: hecs then has the fewest rows to move into the gaps.
        while let Some(newest) = self.0.last().filter(|record| fits(record, removed)) {
            let model = newest.model.clone();
            despawning(&model, || {
                while let Some(record) =
                    self.0.pop_if(|it| it.model.ptr_eq(&model) && fits(it, removed))
                {
                    removed += record.entities().len();
                    if let Some(room) = despawn_nodes(world, record) {
                        spare.push(room);
                    }
                }
            });
            announced = announced.min(self.0.len());
            // Nested placements come up as their nodes go.
            if self.0.is_empty() {
                log.take_retired(&mut self.0);
            }
        }
        log.post_delayed(&self.0[announced..]);
        removed
    }
}

/// Gives fresh nodes to those of `placements` whose instance was moved there from another entity or
/// world, as by `world.take`.
pub(super) fn rebuild_moved_instances(
    world: &mut World,
    log: &Arc<ChangeLog>,
    placements: &[Entity],
) {
    for &entity in placements {
        let placement = world.query_one_mut::<(&PrefabInstance, Option<&Transform64>)>(entity);
        let Ok((instance, pose)) = placement else { continue };
        if !instance.belongs_to(entity, log) {
            let (prefab, pose) = (instance.prefab().clone(), pose.copied().unwrap_or_default());
            let fresh = instantiate(world, &prefab, &[(entity, pose)]).remove(0);
            let _ = world.insert_one(entity, fresh);
        }
    }
}
