//! The place stage: all that spawns or despawns nodes, or adds or removes their components.

mod build;
mod burst;
mod flat;
mod kept_nodes;
pub(super) mod models;
mod overrides;
mod pass;
mod preloads;
mod queue;
mod removal;
mod replace;
mod restore;
mod scenes;
pub(super) mod sockets;
mod visibility;
mod waiting;
mod write_state;

use hecs::{Entity, With, Without, World};

use super::load::start_loads;
use crate::assets::Assets;
use crate::base::pose::Transform64;
use crate::prefab::components::TransformAttachment;

/// Builds, swaps, reloads and removes the nodes of [`SGMesh`](crate::SGMesh)es, and requests the
/// models that are not loaded. New nodes have valid world poses. Then applies
/// [`Overrides`](crate::Overrides) and [`Socket`](crate::Socket)s, and advances each
/// [`Preloader`](crate::Preloader). Runs after [`load`](super::load()).
///
/// It spawns and despawns entities and adds and removes components, so it needs the whole world.
pub fn place(world: &mut World, assets: &mut Assets) {
    visibility::add_and_remove_for_clips(world);
    let mut spent = 0;
    loop {
        let mut writer = write_state::StateWriter::new(assets);
        let requested = models::place_models(world, &mut writer, &mut spent);
        scenes::apply_scenes(world, &mut writer);
        restore::restore(world, &mut writer);
        if requested || writer.has_written {
            start_loads(world, assets);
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
    flat::apply_overrides(world, assets);
    show_and_hide(world, assets);
    add_missing_poses(world);
    if preloads::advance_preloaders(world, assets) {
        start_loads(world, assets);
    }
}

/// Does at once what the next place stage would do for the nodes that clips have just shown or hidden.
pub(super) fn follow_clips(world: &mut World, assets: &Assets) {
    visibility::add_and_remove_for_clips(world);
    show_and_hide(world, assets);
}

fn show_and_hide(world: &mut World, assets: &Assets) {
    if visibility::follow_visibility(world) {
        // A hidden node may be a placement.
        overrides::apply_overrides(world, assets);
    }
}

/// Gives each attached entity a `Transform64` for the propagate stage to write.
fn add_missing_poses(world: &mut World) {
    let unposed = world.query_mut::<Without<With<Entity, &TransformAttachment>, &Transform64>>();
    for entity in unposed.into_iter().collect::<Vec<_>>() {
        let _ = world.insert_one(entity, Transform64::IDENTITY);
    }
}
