//! The load stage: the entities of requests and loads.

mod loads;
mod requests;

use hecs::World;

pub(super) use self::loads::LoadStageState;
use crate::assets::Assets;

/// Merges [`AssetRequest`](crate::AssetRequest)s, starts loads by priority, moves their results
/// into the arenas, runs callbacks, and keeps a [`Load`](crate::Load) entity for each load in flight.
pub fn load(world: &mut World, assets: &mut Assets) {
    start_loads(world, assets);
    assets.advance();
    loads::despawn_ended_loads(world);
}

/// Starts the loads that the world's requests ask for, and gives each new load its entity.
pub(super) fn start_loads(world: &mut World, assets: &Assets) {
    requests::merge_requests(world, assets);
    assets.dispatch();
    loads::spawn_loads(world, assets);
}
