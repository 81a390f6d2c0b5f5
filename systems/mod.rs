//! The frame's work, as plain functions over a `World` and an [`Assets`].
//!
//! Call [`update`] once a frame, or the stages in this order with your own systems between them:
//! [`load`], [`place`], [`animate`], [`propagate`], [`extract`], [`release`]. New work is added
//! inside these stages, so a schedule that calls them all stays complete.
//!
//! The systems keep their own state on one entity in each world. It has no public component.

mod animate;
pub(crate) mod extract;
mod load;
mod place;
mod propagate;

use hecs::World;

pub use self::{
    load::load,
    place::{
        models::{reserve, set_placement_budget},
        place,
    },
};
use crate::assets::Assets;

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
    propagate::propagate(world);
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
