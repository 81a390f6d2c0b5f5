use hecs::{Entity, World};

use crate::assets::Assets;
use crate::load::state::Load;
use crate::systems::state::WorldState;

/// How far this world has followed the loads of one `Assets`.
#[derive(Default)]
pub(in crate::systems) struct LoadStageState {
    assets: u64,
    next_serial: u64,
}

/// Spawns an entity for each load that has begun since the last call.
pub(super) fn spawn_loads(world: &mut World, assets: &Assets) {
    let state = WorldState::of(world);
    let cursor = &mut *state.load.lock();
    if cursor.assets != assets.serial {
        *cursor = LoadStageState { assets: assets.serial, next_serial: 0 };
    }
    let table = assets.0.table.lock();
    let begun: Vec<_> = table.trackers_from(cursor.next_serial).cloned().collect();
    drop(table);
    if let Some(last) = begun.last() {
        cursor.next_serial = last.serial + 1;
        let loads = begun.into_iter().map(|tracker| (Load { tracker, shown: false },));
        world.spawn_batch(loads).for_each(drop);
    }
}

/// Despawns the loads whose end has been on show for one update.
pub(super) fn despawn_ended_loads(world: &mut World) {
    let loads = world.query_mut::<(Entity, &mut Load)>().into_iter();
    let ended = loads.filter(|(_, load)| load.tracker.end().is_some());
    let seen: Vec<_> = ended
        .filter_map(|(entity, load)| std::mem::replace(&mut load.shown, true).then_some(entity))
        .collect();
    for entity in seen.into_iter().rev() {
        let _ = world.despawn(entity);
    }
}
