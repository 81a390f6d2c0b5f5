//! The entities of loads: spawning them, passing on how the user steers them, advancing their
//! stage, and despawning them.

use std::sync::Arc;

use hecs::{Entity, Satisfies, World};

use crate::assets::Assets;
use crate::base::hash::FastSet;
use crate::load::{
    request::{Priority, SkipQueue},
    state::{Load, LoadPhase},
    steering::{Steering, SteeringGuard},
};

/// All that the load stage keeps for one world.
#[derive(Default)]
pub(in crate::systems) struct LoadEntities {
    /// The serial of the `Assets` that the world was last updated with.
    assets: u64,
    /// The loads from this serial on have not been given an entity.
    next_serial: u64,
    /// How many `Load`s the systems have left in the world. hecs has no hooks, so another count
    /// is how a despawn is noticed.
    count: usize,
}

impl LoadEntities {
    /// Reads the `Priority` and `SkipQueue` of each load entity, and writes their changes to the
    /// queue. Runs before loads are started. Returns the number of load entities.
    pub(super) fn steer_loads(&self, world: &mut World, assets: &Assets) -> usize {
        if self.count == 0 && self.assets == assets.serial {
            return 0;
        }
        type Steered<'a> = (&'a mut Load, Option<&'a Priority>, Satisfies<&'a SkipQueue>);
        let mut count = 0;
        for (load, priority, skip_queue) in world.query_mut::<Steered>() {
            count += 1;
            let wanted = Steering { priority: priority.map(|priority| priority.0), skip_queue };
            let applied = load.steering.as_ref().map(|guard| guard.steering()).unwrap_or_default();
            if wanted == applied || load.assets != assets.serial || load.end_was_shown {
                continue;
            }
            load.steering = (wanted != Steering::default())
                .then(|| Box::new(SteeringGuard::new(&assets.0, load.id(), wanted)));
        }
        count
    }

    /// Reads the table's loads, and spawns a `Load` and a `LoadPhase` for each that has no entity:
    /// a new one, or one whose entity was despawned. `count` is the number of load entities.
    pub(super) fn spawn_loads(&mut self, world: &mut World, assets: &Assets, count: usize) {
        let mut present = FastSet::default();
        if self.count != count || self.assets != assets.serial {
            *self = Self { assets: assets.serial, next_serial: 0, count };
            for load in world.query_mut::<&Load>() {
                if load.assets == assets.serial {
                    present.insert(load.tracker.serial);
                }
            }
        }
        let table = assets.0.table.lock();
        let mut missing: Vec<Arc<_>> = table.trackers_from(self.next_serial).cloned().collect();
        drop(table);
        let Some(newest) = missing.last() else { return };
        self.next_serial = newest.serial + 1;
        missing.retain(|tracker| !present.contains(&tracker.serial));
        self.count += missing.len();
        let entities = missing.into_iter().map(|tracker| {
            let stage = tracker.stage();
            (Load { tracker, assets: assets.serial, steering: None, end_was_shown: false }, stage)
        });
        world.spawn_batch(entities).for_each(drop);
    }

    /// Reads each load's progress and writes its `LoadPhase`. Despawns the entities that have shown
    /// their load's end for one update. Runs after results are collected.
    pub(super) fn advance_loads(&mut self, world: &mut World) {
        if self.count == 0 {
            return;
        }
        let mut finished = Vec::new();
        let mut without_stage = Vec::new();
        type Advanced<'a> = (Entity, &'a mut Load, Option<&'a mut LoadPhase>);
        for (entity, load, component) in world.query_mut::<Advanced>() {
            if load.end_was_shown {
                finished.push(entity);
                continue;
            }
            let stage = load.tracker.stage();
            match component {
                Some(component) => *component = stage,
                None => without_stage.push((entity, stage)),
            }
            if stage == LoadPhase::Ended {
                load.end_was_shown = true;
                // The asset's next load has an entity of its own.
                load.steering = None;
            }
        }
        for (entity, stage) in without_stage {
            let _ = world.insert_one(entity, stage);
        }
        self.count -= finished.len();
        for entity in finished.into_iter().rev() {
            let _ = world.despawn(entity);
        }
    }
}
