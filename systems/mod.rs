//! The frame's work, as plain functions over a `World` and an [`Assets`].
//!
//! Call [`update`] once a frame, or the stages in this order with your own systems between them:
//! [`load()`], [`place()`], [`animate()`], [`propagate()`], [`extract()`], [`release`]. New work is added
//! inside these stages, so a schedule that calls them all stays complete.
//!
//! [`animate()`], [`propagate()`] and [`extract()`] spawn nothing and take `&World`, so a parallel scheduler
//! can run each beside your systems that do not borrow what it writes.
//!
//! The systems keep their own state on one entity in each world. It has no public component.

mod animate;
pub(crate) mod changes;
mod entity_column;
pub(crate) mod extract;
pub(crate) mod hierarchy;
mod load;
mod node_edits;
mod place;
mod propagate;
pub(crate) mod spatial;
mod state;

use hecs::World;

pub use self::{
    animate::{animate, node_pose},
    extract::extract,
    load::load,
    place::{
        models::{reserve, set_placement_budget},
        place,
    },
    propagate::{propagate, set_world_pose},
};
use crate::assets::Assets;
pub use crate::platform::frame_threads::{ThreadPool, Threads};

/// Runs all the stages in order. Clips advance by the real time since the last call for this world,
/// up to a quarter of a second.
pub fn update(world: &mut World, assets: &mut Assets) {
    let dt = animate::tick(world);
    update_by(world, assets, dt);
}

/// Like [`update`], advancing clips by `dt` seconds: for a fixed step, a pause, a replay or a test.
pub fn update_by(world: &mut World, assets: &mut Assets, dt: f32) {
    load(world, assets);
    place(world, assets);
    if animate::animate_and_report(world, assets, dt).shows_or_hides {
        place::follow_clips(world, assets);
    }
    propagate(world);
    extract(world, assets);
    release(assets);
}

/// Chooses the threads that share this world's large passes, such as posing a crowd. A pass with
/// little work stays on the calling thread, and no result depends on the choice. `world.clear()`
/// resets it to [`Threads::Default`], and [`clear`] keeps it.
///
/// ```
/// # use hecs_assets::*;
/// # let mut world = hecs::World::new();
/// systems::set_threads(&mut world, systems::Threads::One);
/// ```
pub fn set_threads(world: &mut World, threads: Threads) {
    *state::WorldState::of(world).threads.lock() = threads;
}

/// Despawns all entities, as `world.clear()` does, but keeps what you have set for this world: its
/// placement budget, its render origin and its threads.
pub fn clear(world: &mut World) {
    let old = state::WorldState::of(world);
    world.clear();
    let new = state::WorldState::of(world);
    new.place.lock().budget = old.place.lock().budget;
    *new.origin.lock() = *old.origin.lock();
    *new.threads.lock() = std::mem::take(&mut *old.threads.lock());
}

/// Frees the assets that have lost their last handle, and cancels the loads that nobody wants.
/// It touches no world.
pub fn release(assets: &mut Assets) {
    assets.release();
}
