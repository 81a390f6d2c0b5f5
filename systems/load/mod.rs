//! The load stage: the entities of requests and loads.

mod loads;
mod requests;

use hecs::World;

pub(super) use self::loads::LoadEntities;
use super::state::WorldState;
use crate::assets::Assets;

/// Starts loads by priority, moves their results into the arenas, and runs callbacks. It is the
/// first stage of a frame.
///
/// Reads the [`Priority`](crate::Priority) and [`SkipQueue`](crate::SkipQueue) of requests and
/// loads, and the [`Scope`](crate::Scope) of requests. Writes each
/// [`AssetRequest`](crate::AssetRequest), [`Load`](crate::Load) and
/// [`LoadPhase`](crate::LoadPhase), and spawns and despawns the entities of loads.
pub fn load(world: &mut World, assets: &mut Assets) {
    let state = WorldState::of(world);
    let entities = &mut *state.load.lock();
    start(world, assets, entities);
    assets.advance();
    entities.advance_loads(world);
}

/// The first half of [`load`], for a later stage that has made requests. It collects no results.
pub(super) fn start_loads(world: &mut World, assets: &Assets) {
    let state = WorldState::of(world);
    start(world, assets, &mut state.load.lock());
}

fn start(world: &mut World, assets: &Assets, entities: &mut LoadEntities) {
    requests::merge_requests(world, assets);
    let count = entities.steer_loads(world, assets);
    assets.dispatch();
    entities.spawn_loads(world, assets, count);
}
