//! The extract stage: flat tables of what a world draws, kept in step with its entities.

mod follow;
pub(crate) mod rows;
mod space;
pub(crate) mod table;
mod tables;

use glam::DVec3;
use hecs::{Entity, With, World};

use crate::assets::Assets;
use crate::prefab::{
    attachment::TransformAttachment,
    instance::PrefabInstance,
    journal::Happening,
    link::NodeMark,
    remove::removals_wait,
    site::{site, with_state},
};
use follow::Feed;
pub use tables::Tables;

#[derive(Clone, Copy, Default)]
struct Origin(DVec3);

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
    let (entity, inbox) = site(world);
    if !world.satisfies::<&Feed>(entity) {
        let origin = origin(world);
        let _ = world.insert_one(entity, Feed::new(world, inbox, origin));
        extract(world, assets);
    }
    &mut world.query_one_mut::<&mut Feed>(entity).expect("inserted above").tables
}

/// Makes the world's transform rows relative to this point from the next extract stage on, which
/// rewrites them all. Keep it within a few kilometres of the camera, and move it seldom.
/// `world.clear()` resets it to zero.
pub fn set_origin(world: &mut World, origin: impl Into<[f64; 3]>) {
    with_state(world, |_, kept: &mut Origin| kept.0 = origin.into().into());
}

/// Has the next extract stage read all of a placement again, given it or one of its nodes. Call it
/// after you write, add or remove a node's [`ShadedGeometry`](crate::ShadedGeometry) or
/// [`MeshSkin`](crate::MeshSkin) yourself, or add [`MorphWeights`](crate::MorphWeights).
///
/// Without it, a written component is found by a check of 256 mesh rows a frame, and an added or
/// removed `ShadedGeometry` has all placements read again.
pub fn touch(world: &mut World, entity: Entity) {
    let (placements, inbox) = ([placement_of(world, entity), Some(entity)], site(world).1);
    for placement in placements.into_iter().flatten() {
        inbox.journal.note(placement, Happening::Redressed);
    }
}

fn placement_of(world: &mut World, node: Entity) -> Option<Entity> {
    let attachment =
        world.query_one_mut::<With<Option<&TransformAttachment>, &NodeMark>>(node).ok()?;
    attachment.and_then(TransformAttachment::placement).or_else(|| {
        // The user has removed or replaced the attachment, which knew.
        let mut instances = world.query_mut::<&PrefabInstance>().into_iter();
        Some(instances.find(|instance| instance.link.entities().contains(&node))?.link.root)
    })
}

fn origin(world: &mut World) -> DVec3 {
    world.query_mut::<&Origin>().into_iter().next().map_or(DVec3::ZERO, |origin| origin.0)
}

/// Reads the journal, and the poses and drawing components that it points to; writes the tables.
pub(super) fn extract(world: &mut World, assets: &Assets) {
    let Some(entity) = world.query_mut::<With<Entity, &Feed>>().into_iter().next() else { return };
    let (origin, removals_wait) = (origin(world), removals_wait(world));
    if let Ok(mut feed) = world.get::<&mut Feed>(entity) {
        feed.follow(world, assets, origin, removals_wait);
    }
}
