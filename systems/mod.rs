//! The frame's work, as plain functions over a `World` and an [`Assets`].
//!
//! Call [`update`] once a frame, or the stages in this order with your own systems between them:
//! [`load`], [`place`], [`animate`], [`propagate`], [`extract`], [`release`]. New work is added
//! inside these stages, so a schedule that calls them all stays complete.
//!
//! The systems keep their own state on one entity in each world. It has no public component.

mod animate;
pub(crate) mod extract;
mod loads;
mod overrides;
mod placements;
mod preloads;
mod requests;
mod restore;
mod scenes;
mod sockets;
mod write_state;

use hecs::World;

use crate::assets::Assets;
pub use placements::{reserve, set_placement_budget};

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
    animate(world, assets, dt);
    propagate(world);
    extract(world, assets);
    release(assets);
}

/// Merges [`AssetRequest`](crate::AssetRequest)s, starts loads by priority, moves their results
/// into the arenas, runs callbacks, and keeps a [`Load`](crate::Load) entity for each load in flight.
pub fn load(world: &mut World, assets: &mut Assets) {
    requests::merge_requests(world, assets);
    assets.dispatch();
    loads::spawn_loads(world, assets);
    assets.advance();
    loads::despawn_ended_loads(world);
}

/// Builds, swaps, reloads and removes the nodes of [`SGMesh`](crate::SGMesh)es, and requests the
/// models that are not loaded. New nodes have valid world poses. Then applies
/// [`Overrides`](crate::Overrides) and [`Socket`](crate::Socket)s, and advances each
/// [`Preloader`](crate::Preloader). Runs after [`load`].
pub fn place(world: &mut World, assets: &mut Assets) {
    let mut spent = 0;
    loop {
        let mut writer = write_state::StateWriter::new(assets);
        let requested = placements::place_models(world, &mut writer, &mut spent);
        scenes::apply_scenes(world, &mut writer);
        restore::restore(world, &mut writer);
        if requested || writer.has_written {
            requests::merge_requests(world, assets);
            assets.dispatch();
            loads::spawn_loads(world, assets);
        }
        // A change can give a node another model, whose nodes can have changes in turn.
        if !writer.changed_a_model {
            break;
        }
    }
    let mut waiting = sockets::apply_sockets(world);
    restore::list_waiting(world, &mut waiting);
    overrides::hide_waiting(world, waiting);
    overrides::apply_overrides(world, assets);
    if preloads::advance_preloaders(world, assets) {
        assets.dispatch();
        loads::spawn_loads(world, assets);
    }
}

/// Advances each [`Animator`](crate::Animator) by `dt` seconds, and writes the
/// [`TransformAttachment`](crate::TransformAttachment)s and [`MorphWeights`](crate::MorphWeights)
/// that its clips drive. Runs after [`place`]. Systems that override the animated pose, such as
/// inverse kinematics, go between this and [`propagate`].
///
/// A placement with no `Animator` costs nothing. A `dt` that is negative or not finite counts as 0.
pub fn animate(world: &mut World, assets: &Assets, dt: f32) {
    animate::play_clips(world, assets, dt);
}

/// Writes the `Transform64` of every node and attached entity whose placement, parent or
/// [`TransformAttachment`](crate::TransformAttachment) has changed, and the
/// [joint matrices](crate::PrefabInstance::joints) of those placements. Runs after whatever moves them.
///
/// It costs a comparison for each placement at rest, and a product for each entity that you
/// attached or re-parented.
pub fn propagate(world: &mut World) {
    crate::prefab::propagate::propagate(world);
}

/// Brings the world's [`render::Tables`](crate::render::Tables) up to date with its entities; in a
/// world whose tables have never been read, it does nothing. Runs after [`propagate`].
pub fn extract(world: &mut World, assets: &Assets) {
    extract::extract(world, assets);
}

/// Frees the assets that have lost their last handle, and cancels the loads that nobody wants.
pub fn release(assets: &mut Assets) {
    assets.release();
}
