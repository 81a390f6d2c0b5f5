//! Bounds, culling, levels of detail and picking, over the rows of the draw tables.
//!
//! It is no stage: a query first brings the index up to date with the rows that the extract stage
//! has changed, so a frame with no query pays nothing for it.

mod authored;
mod box_tree;
mod classes;
pub(crate) mod cull;
pub(super) mod index;
mod levels;
pub(crate) mod overlap;
pub(crate) mod ray;
mod shapes;
mod surface;
pub(crate) mod view;

use hecs::{Entity, World};

use self::index::SpatialIndex;
use super::{
    extract::{Tables, updater::TableUpdater},
    state::WorldState,
};
use crate::assets::Assets;
use crate::base::bounds::Aabb;

/// A row of [`Tables::meshes`](crate::render::Tables::meshes), and what it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MeshRef {
    /// Its index in the table, which holds until the next extract stage.
    pub row: usize,
    /// The entity that draws it. For a flat placement, that is the placement.
    pub entity: Entity,
    /// The placement whose model has it; `None` for an entity of your own.
    pub placement: Option<Entity>,
    /// Its node's index in that model's [`nodes`](crate::Prefab::nodes), also for a flat placement.
    pub node: Option<usize>,
}

impl MeshRef {
    fn new(world: &World, tables: &Tables, row: u32) -> Self {
        let entity = tables.entity(row as usize).unwrap_or(Entity::DANGLING);
        let (placement, node) =
            tables.node_of(world, row).map(|it| (it.placement, it.index)).unzip();
        Self { row: row as usize, entity, placement, node }
    }
}

/// A box in the world around a row of [`Tables::meshes`](crate::render::Tables::meshes), morphed
/// and skinned, as of the last extract stage. A hidden row has one too.
///
/// `None` if there is no such row, its geometry has no vertices, or its pose is not finite.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::new("assets"));
/// let line = assets.add(Geometry::new(Topology::Lines, vec![[0.0; 3], [1.0, 2.0, 0.0]]));
/// let material = assets.add(Material::default());
/// let drawn = ShadedGeometry { geometry: line.id(), material: material.id() };
/// world.spawn((drawn, Transform64::from_xyz(1e9, 0.0, 0.0)));
///
/// systems::update(&mut world, &mut assets);
/// let bounds = spatial::bounds(&world, &assets, 0).unwrap();
/// assert_eq!(bounds.max.to_array(), [1e9 + 1.0, 2.0, 0.0]);
/// ```
pub fn bounds(world: &World, assets: &Assets, mesh_row: usize) -> Option<Aabb> {
    with_index(world, assets, |index, tables| index.bounds(tables, mesh_row))
}

/// Runs a query on an index that is up to date. The first starts the index, and the tables too.
fn with_index<T>(
    world: &World,
    assets: &Assets,
    query: impl FnOnce(&mut SpatialIndex, &Tables) -> T,
) -> T {
    let state = WorldState::of_shared(world);
    let (mut tables, mut index) = (state.tables.lock(), state.spatial.lock());
    let origin = tables.as_mut().map(|updater| updater.tables().origin());
    let updater = tables.get_or_insert_with(|| {
        state.log.start_tables();
        TableUpdater::new()
    });
    let index = index.get_or_insert_with(|| {
        updater.keep_translations();
        updater.add_coarser_levels();
        updater.update(world, assets, &state, origin.unwrap_or_else(|| *state.origin.lock()));
        Box::default()
    });
    // The release stage comes after the extract stage.
    updater.follow_assets(assets);
    index.follow(world, updater.tables(), assets);
    query(index, updater.tables())
}
