//! The extract stage: flat tables of what a world draws, kept in step with its entities.

mod borrowed;
mod follow;
pub(crate) mod rows;
mod space;
pub(crate) mod table;
mod tables;

use glam::DVec3;
use hecs::{Entity, With, World};

use self::follow::Feed;
use crate::assets::Assets;
use crate::prefab::{
    components::TransformAttachment,
    instance::{
        despawn::removals_wait,
        journal::Happening,
        record::NodeMark,
        site::{site, with_state},
    },
};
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
    let feed = world.query_one_mut::<&mut Feed>(entity).expect("inserted above");
    // The release stage comes after the extract stage.
    feed.follow_borrowed_assets(assets);
    &mut feed.tables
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
    let (state_entity, inbox) = site(world);
    inbox.journal.note(entity, Happening::Redressed);
    type Node<'a> = With<Option<&'a TransformAttachment>, &'a NodeMark>;
    let Ok(attachment) = world.query_one_mut::<Node>(entity) else { return };
    if let Some(placement) = attachment.and_then(TransformAttachment::placement) {
        inbox.journal.note(placement, Happening::Redressed);
    } else if let Ok(feed) = world.query_one_mut::<&mut Feed>(state_entity) {
        // The user has removed or replaced the attachment, which knew the placement.
        feed.must_read_all = true;
    }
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
