//! Placements whose model is not there: their requests and their errors.

use hecs::{Entity, Satisfies, World};

use crate::assets::Assets;
use crate::base::error::Error;
use crate::load::{request::AssetRequest, state::LoadState};
use crate::prefab::{
    Prefab,
    components::{PlacementError, SGMesh, sg_mesh::ModelRef},
};

/// On an entity whose `AssetRequest` we added for this `SGMesh`.
pub(super) struct Requested(SGMesh);

pub(super) fn clear_request(world: &mut World, entity: Entity) {
    let _ = world.remove::<(Requested, AssetRequest)>(entity);
    let _ = world.remove_one::<PlacementError>(entity);
}

/// Makes sure that an entity has a request for its `SGMesh`, and an error if that has failed. Returns
/// whether it added the request.
pub(super) fn wait_for_model(world: &mut World, assets: &Assets, entity: Entity) -> bool {
    type Waiter<'a> = (
        &'a SGMesh,
        Option<&'a Requested>,
        Option<&'a AssetRequest>,
        Satisfies<&'a PlacementError>,
    );
    let Ok((mesh, requested, request, failed)) = world.query_one_mut::<Waiter>(entity) else {
        return false;
    };
    let current = requested.is_some_and(|requested| requested.0 == *mesh);
    let (state, stale_request) = match (mesh.model(), request.filter(|_| current)) {
        (ModelRef::Handle(handle), _) => (assets.state(handle), requested.is_some()),
        (_, Some(request)) => (
            request.handle.as_ref().map_or(LoadState::Pending, |handle| assets.state(handle)),
            false,
        ),
        (ModelRef::Key(key), None) => {
            let request = (
                AssetRequest::new::<Prefab>(key.as_ref().clone().into_request()),
                Requested(mesh.clone()),
            );
            let _ = world.remove_one::<PlacementError>(entity);
            return world.insert(entity, request).is_ok();
        }
    };
    if stale_request {
        clear_request(world, entity);
    }
    match state {
        // Not logged here: the load stage logs each failed load once.
        LoadState::Failed(error) => fail(world, entity, error, false),
        _ if failed => drop(world.remove_one::<PlacementError>(entity)),
        _ => {}
    }
    false
}

/// Gives an entity a `PlacementError`, unless it has this one already.
pub(super) fn fail(world: &mut World, entity: Entity, error: Error, log: bool) {
    if !world.query_one_mut::<&PlacementError>(entity).is_ok_and(|known| known.0 == error) {
        if log {
            log::error!("{error}");
        }
        let _ = world.insert_one(entity, PlacementError(error));
    }
}
