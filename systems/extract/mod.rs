//! The extract stage: flat tables of what a world draws, kept in step with its entities.

mod columns;
mod drawn_assets;
mod entities;
mod flat;
pub(super) mod for_index;
mod new_rows;
mod poses;
pub(super) mod row_set;
pub(crate) mod rows;
mod skeleton_set;
mod skeletons;
mod space;
pub(super) mod steps;
pub(crate) mod table;
mod tables;
pub(super) mod updater;

use glam::DVec3;
use hecs::{Entity, World};

pub use self::tables::Tables;
use self::updater::TableUpdater;
use super::state::WorldState;
use crate::assets::Assets;
use crate::prefab::{components::TransformAttachment, instance::PrefabInstance};

/// What `world` draws, as of the last [extract](crate::systems::extract) stage.
///
/// The first call fills the tables and turns that stage on; so does the first after
/// `world.clear()`, and all rows then count as changed.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::new("assets"));
/// let point = assets.add(Geometry::new(Topology::Points, vec![[0.0; 3]]));
/// let material = assets.add(Material::default());
/// let drawn = ShadedGeometry { geometry: point.id(), material: material.id() };
/// world.spawn((drawn, Transform64::from_xyz(1e9 + 0.25, 0.0, 0.0)));
///
/// render::set_origin(&mut world, [1e9, 0.0, 0.0]);
/// systems::update(&mut world, &mut assets);
/// let tables = render::tables(&mut world, &assets);
/// let transform = tables.transforms[tables.meshes[0].transform as usize];
/// assert_eq!(transform.to_affine().translation.x, 0.25);
/// ```
pub fn tables<'w>(world: &'w mut World, assets: &Assets) -> &'w mut Tables {
    let state = WorldState::of_mut(world);
    if state.tables.get_mut().is_none() {
        state.log.start_tables();
        *state.tables.get_mut() = Some(TableUpdater::new());
        extract(world, assets);
    }
    let updater = WorldState::of_mut(world).tables.get_mut().as_mut().expect("started above");
    // The release stage comes after the extract stage.
    updater.follow_assets(assets);
    updater.tables()
}

/// Makes the world's transform rows relative to this point from the next extract stage on, which
/// rewrites them all. Keep it within a few kilometres of the camera, and move it seldom.
/// `world.clear()` resets it to zero.
pub fn set_origin(world: &mut World, origin: impl Into<[f64; 3]>) {
    *WorldState::of(world).origin.lock() = DVec3::from(origin.into());
}

/// Has the next frame check all the nodes of a placement, given it or one of its nodes, for the two
/// writes that a large world finds only in turn: attachments that were exchanged, as by
/// `mem::swap`, and a `Transform64` that was written. All else is noticed in its frame.
pub fn touch(world: &mut World, entity: Entity) {
    let of_node = world.get::<&TransformAttachment>(entity).ok().and_then(|it| it.placement());
    for placement in of_node.into_iter().chain([entity]) {
        let state = WorldState::of(world);
        if let Ok(instance) = world.get::<&PrefabInstance>(placement) {
            (0..instance.record.tree().len() as u32).for_each(|slot| instance.record.touch(slot));
            state.propagate.lock().audit.to_check.push(placement);
        }
    }
}

/// Brings the world's [`render::Tables`](crate::render::Tables) up to date with its entities; in a
/// world whose tables have never been read, it does nothing. Runs after
/// [`propagate`](super::propagate()).
///
/// - Reads: [`Transform64`](crate::Transform64), [`ShadedGeometry`](crate::ShadedGeometry),
///   [`MeshSkin`](crate::MeshSkin), [`MorphWeights`](crate::MorphWeights), [`TransformAttachment`],
///   [`InstanceData`](crate::InstanceData), [`FlatInstance`](crate::FlatInstance) and [`PrefabInstance`].
/// - Writes: the tables, and no component.
pub fn extract(world: &World, assets: &Assets) {
    let state = WorldState::of_shared(world);
    if let Some(updater) = &mut *state.tables.lock() {
        updater.update(world, assets, &state, *state.origin.lock());
    }
}
