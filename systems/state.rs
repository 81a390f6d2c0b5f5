//! All that the systems keep for one world.

use std::sync::Arc;

use glam::DVec3;
use hecs::World;

use super::{
    animate::AnimateState,
    extract::updater::TableUpdater,
    hierarchy::index::ChildIndex,
    load::LoadEntities,
    place::models::PlaceState,
    propagate::{PropagateState, appearance::Appearances},
    spatial::index::SpatialIndex,
};
use crate::platform::{frame_threads::Threads, locks::Mutex};
use crate::prefab::instance::change_log::ChangeLog;

/// It is a component of the entity that has the world's change log, so `world.clear()` resets it.
/// A stage holds it by its `Arc` and locks its own part, which leaves the world free to change.
#[derive(Default)]
pub(super) struct WorldState {
    pub log: Arc<ChangeLog>,
    pub load: Mutex<LoadEntities>,
    pub place: Mutex<PlaceState>,
    pub animate: Mutex<AnimateState>,
    pub propagate: Mutex<PropagateState>,
    pub appearances: Mutex<Appearances>,
    /// `None` until the tables are first asked for.
    pub tables: Mutex<Option<TableUpdater>>,
    /// `None` until the first spatial query. Lock `tables` first.
    pub spatial: Mutex<Option<Box<SpatialIndex>>>,
    /// The point that the tables' transforms are relative to.
    pub origin: Mutex<DVec3>,
    /// Empty until the hierarchy is first asked about.
    pub children: Mutex<ChildIndex>,
    pub threads: Mutex<Threads>,
}

impl WorldState {
    /// The world's state, made if need be.
    pub fn of(world: &mut World) -> Arc<Self> {
        if let Some(state) = world.query_mut::<&Arc<Self>>().into_iter().next() {
            return state.clone();
        }
        let (entity, log) = ChangeLog::of(world);
        let state = Arc::new(Self { log, ..Self::default() });
        let _ = world.insert_one(entity, state.clone());
        state
    }

    /// For a stage that cannot add a component. Where no earlier stage has run, it gets a state for
    /// this call alone.
    pub fn of_shared(world: &World) -> Arc<Self> {
        let kept = world.query::<&Arc<Self>>().iter().next().cloned();
        kept.unwrap_or_else(|| {
            Arc::new(Self { log: ChangeLog::find(world).unwrap_or_default(), ..Self::default() })
        })
    }

    /// For lending a part of it to the user.
    pub fn of_mut(world: &mut World) -> &mut Self {
        drop(Self::of(world));
        let state = world.query_mut::<&mut Arc<Self>>().into_iter().next();
        state.and_then(Arc::get_mut).expect("no stage is running while the world is borrowed")
    }
}
