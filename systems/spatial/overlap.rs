//! Finding the rows in a box or a sphere.

use glam::{DAffine3, DVec3};
use hecs::World;

use super::{
    MeshRef,
    index::{SpatialIndex, remeasure},
    surface::{Surface, dropped_copy},
    with_index,
};
use crate::assets::Assets;
use crate::base::{bounds::Aabb, error::Result};
use crate::geometry::intersect::{touches_box, touches_sphere};
use crate::systems::extract::Tables;

/// A solid box or sphere in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    /// Of a sphere. A box has the origin here.
    center: DVec3,
    form: Form,
    layers: u32,
}

/// Relative to the region's centre.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Box(Aabb),
    Sphere { radius: f64 },
}

impl Region {
    /// A box along the world's axes. Any of its sides may be infinitely far.
    pub fn aabb(bounds: Aabb) -> Self {
        Self { center: DVec3::ZERO, form: Form::Box(bounds), layers: u32::MAX }
    }

    /// A ball.
    pub fn sphere(center: impl Into<[f64; 3]>, radius: f64) -> Self {
        Self { center: center.into().into(), form: Form::Sphere { radius }, layers: u32::MAX }
    }

    /// This region, meeting only the rows in one of these render layers. Default: all.
    #[must_use]
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    fn relative(&self, bounds: &Aabb) -> Aabb {
        Aabb { min: bounds.min - self.center, max: bounds.max - self.center }
    }

    /// The mesh rows whose bounds it reaches, in rising order, each with whether it holds them.
    fn rows_in(&self, index: &mut SpatialIndex, tables: &Tables) -> Vec<(u32, bool)> {
        let mut rows = Vec::new();
        index.tree.find_where(
            |bounds| self.form.reaches(&self.relative(bounds)),
            &remeasure(&index.classes, tables),
            |entry, tag| {
                if index.classes[entry.class].is_picked(self.layers) {
                    let is_inside = self.form.holds(&self.relative(&entry.bounds));
                    rows.push((tag.mesh_row, is_inside));
                }
            },
        );
        rows.sort_unstable();
        rows
    }

    fn touches(&self, surface: &Surface) -> bool {
        let pose = DAffine3 { translation: surface.pose.translation - self.center, ..surface.pose };
        let offset = pose.translation.abs().max_element();
        let distance_to = |&Aabb { min, max }: &Aabb| {
            // Room for the rounding of the box, which is not that of the corners.
            let slack = 1e-13 * (offset + min.abs().max(max.abs()).max_element());
            self.form.reaches(&Aabb { min: min - slack, max: max + slack }).then_some(0.0)
        };
        let mut touches = false;
        surface.triangles.search(&pose, 0.0, distance_to, |triangle| {
            let corners = surface.corners(triangle, &pose);
            touches |= match self.form {
                Form::Box(bounds) => touches_box(corners, &bounds),
                Form::Sphere { radius } => touches_sphere(corners, radius),
            };
            // A limit below every box's distance ends the search.
            if touches { -1.0 } else { 0.0 }
        });
        touches
    }
}

impl Form {
    /// Whether some point of the box is in it.
    fn reaches(&self, bounds: &Aabb) -> bool {
        match *self {
            Self::Box(own) => {
                (own.min.cmple(bounds.max) & bounds.min.cmple(own.max) & own.min.cmple(own.max))
                    .all()
            }
            Self::Sphere { radius } => {
                let beyond = bounds.min.max(-bounds.max);
                !beyond.is_nan() && beyond.max(DVec3::ZERO).length() <= radius
            }
        }
    }

    /// Whether every point of the box is in it.
    fn holds(&self, bounds: &Aabb) -> bool {
        match *self {
            Self::Box(own) => (own.min.cmple(bounds.min) & bounds.max.cmple(own.max)).all(),
            Self::Sphere { radius } => bounds.min.abs().max(bounds.max.abs()).length() <= radius,
        }
    }
}

/// The mesh rows with a triangle, line or point in `region`, in rising order, as of the last extract
/// stage. It leaves out the same rows as [`cast_ray`](crate::spatial::cast_ray). A mesh is a surface:
/// a region that lies wholly inside a closed one does not touch it.
///
/// # Errors
/// [`Unsupported`](crate::ErrorKind::Unsupported) if the region holds only a part of the bounds of a
/// mesh whose [CPU copy was dropped](Assets::drop_cpu_copy).
pub fn overlapping(world: &World, assets: &Assets, region: &Region) -> Result<Vec<MeshRef>> {
    with_index(world, assets, |index, tables| {
        let mut found = Vec::new();
        for (row, is_inside) in region.rows_in(index, tables) {
            let touches = if is_inside {
                assets.get(tables.shaded(row).geometry).is_some_and(|it| it.corner_count() > 0)
            } else {
                let surface = index.posed.surface(&mut index.shapes, tables, assets, row);
                region.touches(&surface.ok_or_else(|| dropped_copy(tables, assets, row))?)
            };
            found.extend(touches.then(|| MeshRef::new(world, tables, row)));
        }
        Ok(found)
    })
}

/// Like [`overlapping`], for the rows whose [`bounds`](crate::spatial::bounds) reach into `region`.
/// It reads no triangles.
pub fn overlapping_bounds(world: &World, assets: &Assets, region: &Region) -> Vec<MeshRef> {
    with_index(world, assets, |index, tables| {
        region
            .rows_in(index, tables)
            .into_iter()
            .map(|(row, _)| MeshRef::new(world, tables, row))
            .collect()
    })
}
