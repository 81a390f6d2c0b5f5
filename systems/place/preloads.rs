//! Advancing the preloaders of a world.

use std::task::Poll;

use hecs::{Entity, World};

use crate::assets::{
    Assets,
    preload::{PlacementLookup, Preloader},
};
use crate::base::error::{Error, ErrorKind, Result};
use crate::prefab::{
    Prefab,
    components::{PlacementError, SGMesh, sg_mesh::ModelRef},
    instance::{PrefabInstance, flat::FlatInstance},
};
use crate::store::{Handle, UntypedHandle};

/// Reads the states of loads and placements; writes each `Preloader`. Runs after placing. Returns
/// whether one has made requests.
pub(super) fn advance_preloaders(world: &World, assets: &Assets) -> bool {
    let placements = WorldPlacements { world, assets };
    let mut requested = false;
    for preloader in &mut world.query::<&mut Preloader>() {
        requested |= preloader.advance(assets, &placements);
    }
    requested
}

struct WorldPlacements<'a> {
    world: &'a World,
    assets: &'a Assets,
}

impl WorldPlacements<'_> {
    fn prefab_of(&self, placement: Entity) -> Option<Handle<Prefab>> {
        match self.world.get::<&SGMesh>(placement).ok()?.model() {
            ModelRef::Key(key) => self.assets.peek(key.as_ref().clone().into_request()),
            ModelRef::Handle(handle) => Some(handle.clone()),
        }
    }
}

impl PlacementLookup for WorldPlacements<'_> {
    fn model_of(&self, placement: Entity) -> Option<UntypedHandle> {
        self.prefab_of(placement).map(Into::into)
    }

    fn placed(&self, placement: Entity) -> Poll<Result<()>> {
        if !self.world.satisfies::<&SGMesh>(placement) {
            let cause = format_args!("entity {placement:?} has been despawned, or has no SGMesh");
            return Poll::Ready(Err(Error::new(ErrorKind::NotFound, cause)));
        }
        if let Ok(error) = self.world.get::<&PlacementError>(placement) {
            return Poll::Ready(Err(error.0.clone()));
        }
        let ordinary = self.world.get::<&PrefabInstance>(placement).map(|it| it.prefab().clone());
        let flat = |_| self.world.get::<&FlatInstance>(placement).map(|it| it.prefab().clone());
        let Ok(placed) = ordinary.or_else(flat) else {
            return Poll::Pending;
        };
        // During a swap, the nodes are still those of the model before.
        match self.prefab_of(placement).and_then(|prefab| self.assets.get(&prefab)) {
            Some(wanted) if placed.is(wanted) => Poll::Ready(Ok(())),
            _ => Poll::Pending,
        }
    }
}
