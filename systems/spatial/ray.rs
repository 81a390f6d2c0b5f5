//! Finding the nearest triangle along a ray.

use glam::{Affine3A, DAffine3, DMat3, DVec3, Vec2, Vec3};
use hecs::{Entity, World};

use super::{
    MeshRef,
    box_tree::RayProbe,
    index::{SpatialIndex, remeasure},
    surface::{Surface, dropped_copy},
    with_index,
};
use crate::assets::Assets;
use crate::base::{bounds::Aabb, error::Result};
use crate::geometry::intersect::{Crossing, cross_z_axis};
use crate::scene::{Semantic, Topology};
use crate::systems::extract::{Tables, rows::MatrixRow};

/// A ray in the world. [`View::ray`](crate::spatial::View::ray) makes the one under a cursor.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ray {
    /// Where it starts.
    pub origin: DVec3,
    /// Of any length. A ray with no direction meets nothing.
    pub direction: DVec3,
    /// How far it goes, in metres. Default: no end.
    pub max_distance: f64,
    /// It meets only the rows in one of these render layers. Default: all.
    pub layers: u32,
    /// Whether it passes through the back of a triangle whose material is not double-sided.
    /// Default: `false`.
    pub skips_back_faces: bool,
}

impl Ray {
    /// An endless ray that meets both sides of all that is shown.
    pub fn new(origin: impl Into<[f64; 3]>, direction: impl Into<[f64; 3]>) -> Self {
        Self {
            origin: origin.into().into(),
            direction: direction.into().into(),
            max_distance: f64::INFINITY,
            layers: u32::MAX,
            skips_back_faces: false,
        }
    }

    /// This ray, ending after `max_distance`.
    #[must_use]
    pub fn with_max_distance(self, max_distance: f64) -> Self {
        Self { max_distance, ..self }
    }

    /// This ray, meeting only these [`layers`](Self::layers).
    #[must_use]
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// This ray, passing through the back faces that a renderer leaves out.
    #[must_use]
    pub fn skipping_back_faces(self) -> Self {
        Self { skips_back_faces: true, ..self }
    }
}

/// Where a ray meets a mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// As [`MeshRef::row`].
    pub row: usize,
    /// As [`MeshRef::entity`].
    pub entity: Entity,
    /// As [`MeshRef::placement`].
    pub placement: Option<Entity>,
    /// As [`MeshRef::node`].
    pub node: Option<usize>,
    /// Its index among the geometry's [`triangles`](crate::scene::Geometry::triangles).
    pub triangle: usize,
    /// The share of each of the triangle's corners in the point, for blending any attribute.
    pub barycentric: Vec3,
    /// From the ray's origin, in metres.
    pub distance: f64,
    /// In the world.
    pub point: DVec3,
    /// The unit normal in the world, blended from the vertices' normals. Where the geometry has
    /// none, it is the face's.
    pub normal: DVec3,
    /// The unit normal of the triangle's front. It points along the ray if that met the back.
    pub face_normal: DVec3,
    /// Of the first set, with no texture transform; `None` if the geometry has none.
    pub uv: Option<Vec2>,
}

/// The nearest triangle that a ray meets, as of the last extract stage, on meshes as they are
/// morphed and skinned. It passes through hidden rows, those that only cast shadows, points and
/// lines, and tests the finest level of detail. Of triangles at one distance, the lowest row wins.
///
/// The first ray at a geometry builds a tree over its triangles.
///
/// # Errors
/// [`Unsupported`](crate::ErrorKind::Unsupported) if, before any hit, the ray enters the bounds of a
/// mesh whose [CPU copy was dropped](Assets::drop_cpu_copy).
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::new("assets"));
/// let corners = vec![[-1.0, 0.0, 1.0], [1.0, 0.0, 1.0], [0.0, 0.0, -1.0]];
/// let ground = assets.add(Geometry::new(Topology::Triangles, corners));
/// # let material = assets.add(Material::default());
/// let drawn = ShadedGeometry { geometry: ground.id(), material: material.id() };
/// let entity = world.spawn((drawn, Transform64::from_xyz(0.0, 2.0, 0.0)));
/// systems::update(&mut world, &mut assets);
///
/// let down = spatial::Ray::new([0.0, 10.0, 0.0], [0.0, -1.0, 0.0]);
/// let hit = spatial::cast_ray(&world, &assets, &down)?.unwrap();
/// assert_eq!((hit.entity, hit.distance, hit.normal.y), (entity, 8.0, 1.0));
/// # Ok::<(), Error>(())
/// ```
pub fn cast_ray(world: &World, assets: &Assets, ray: &Ray) -> Result<Option<Hit>> {
    with_index(world, assets, |index, tables| cast(index, tables, world, assets, ray, |_| true))
}

/// Like [`cast_ray`], through the rows that `accept` refuses, such as those of whoever shoots.
/// `accept` may read the world, but would wait for ever on a spatial query of its own.
///
/// # Errors
/// As [`cast_ray`], for the rows that are accepted.
pub fn cast_ray_where(
    world: &World,
    assets: &Assets,
    ray: &Ray,
    mut accept: impl FnMut(&MeshRef) -> bool,
) -> Result<Option<Hit>> {
    with_index(world, assets, |index, tables| {
        cast(index, tables, world, assets, ray, |row| accept(&MeshRef::new(world, tables, row)))
    })
}

#[derive(Clone, Copy)]
struct Nearest {
    row: u32,
    triangle: u32,
    crossing: Crossing,
    /// In the ray's space.
    corners: [DVec3; 3],
}

/// A search in progress.
struct Search {
    origin: DVec3,
    /// Turns the world so that the ray runs along +Z.
    to_ray: DMat3,
    /// The distance of the nearest hit, or else the ray's end.
    limit: f64,
    nearest: Option<Nearest>,
}

fn cast(
    index: &mut SpatialIndex,
    tables: &Tables,
    world: &World,
    assets: &Assets,
    ray: &Ray,
    mut accept: impl FnMut(u32) -> bool,
) -> Result<Option<Hit>> {
    let direction = (ray.direction / ray.direction.abs().max_element()).try_normalize();
    let is_sound = ray.origin.is_finite() && ray.max_distance >= 0.0;
    let Some(direction) = direction.filter(|_| is_sound) else { return Ok(None) };
    let side = direction.any_orthonormal_vector();
    let to_ray = DMat3::from_cols(side, direction.cross(side), direction).transpose();
    let mut search = Search { origin: ray.origin, to_ray, limit: ray.max_distance, nearest: None };
    // The nearest row with no triangles to test, and where the ray enters its bounds.
    let mut untested: Option<(f64, u32)> = None;

    let SpatialIndex { tree, classes, shapes, posed, .. } = index;
    let probe = RayProbe::new(ray.origin, direction);
    tree.find_along(&probe, &remeasure(classes, tables), search.limit, |tag, distance| {
        let (row, class) = (tag.mesh_row, &classes[tag.class]);
        let has_faces =
            || assets.get(class.geometry()).is_some_and(|it| it.topology == Topology::Triangles);
        if !(class.is_picked(ray.layers) && has_faces() && accept(row)) {
            return search.limit;
        }
        let is_one_sided = ray.skips_back_faces
            && assets.get(class.look.shaded.material).is_some_and(|it| !it.double_sided);
        let front = is_one_sided.then_some(!class.look.is_mirrored);
        match posed.surface(shapes, tables, assets, row) {
            Some(surface) => search.test(&surface, row, front),
            None if untested.is_none_or(|it| distance < it.0) => untested = Some((distance, row)),
            None => {}
        }
        search.limit
    });
    if let Some((_, row)) = untested.filter(|&(distance, _)| distance <= search.limit) {
        return Err(dropped_copy(tables, assets, row));
    }
    let found = |nearest: Nearest| (nearest, MeshRef::new(world, tables, nearest.row));
    Ok(search.nearest.map(found).map(|(it, found)| search.describe(&it, found, tables, assets)))
}

impl Search {
    /// If `counter_clockwise` is given, only triangles that the ray sees so wound, or not, count.
    fn test(&mut self, surface: &Surface, row: u32, counter_clockwise: Option<bool>) {
        // The large numbers cancel here, in `f64`, before anything is rounded.
        let pose = DAffine3::from_mat3_translation(
            self.to_ray * surface.pose.matrix3,
            self.to_ray * (surface.pose.translation - self.origin),
        );
        let offset = pose.translation.abs().max_element();
        let distance_to = |&Aabb { min, max }: &Aabb| {
            // Room for the rounding of the box, which is not that of the corners.
            let slack = 1e-13 * (offset + (max - min).max_element() + max.z.abs());
            let is_met = min.x.max(min.y) <= slack && max.min_element() >= -slack;
            is_met.then_some(min.z - slack)
        };
        surface.triangles.search(&pose, self.limit, distance_to, |triangle| {
            let corners = surface.corners(triangle, &pose);
            if let Some(crossing) = cross_z_axis(corners)
                && (0.0..=self.limit).contains(&crossing.distance)
                && counter_clockwise.is_none_or(|it| it == crossing.is_counter_clockwise)
                && self.nearest.is_none_or(|old| {
                    (crossing.distance, row, triangle) < (self.limit, old.row, old.triangle)
                })
            {
                self.limit = crossing.distance;
                self.nearest = Some(Nearest { row, triangle, crossing, corners });
            }
            self.limit
        });
    }

    fn describe(&self, nearest: &Nearest, found: MeshRef, tables: &Tables, assets: &Assets) -> Hit {
        let Nearest { row, triangle, crossing, corners: [a, b, c] } = *nearest;
        let (mesh, geometry) = (&tables.meshes[row as usize], &assets[tables.shaded(row).geometry]);
        let to_world = self.to_ray.transpose();
        let winding = if mesh.is_mirrored() { -1.0 } else { 1.0 };
        let face_normal = (to_world * (b - a).cross(c - a) * winding).normalize_or_zero();

        let (weights, joints) = tables.deformation(mesh);
        let joints: Vec<Affine3A> = joints.iter().map(MatrixRow::to_affine).collect();
        let shares = geometry.vertices_of(triangle).into_iter().zip(crossing.weights.to_array());
        let uvs = shares.clone().map(|(vertex, share)| {
            let uv = geometry.morphed_value(vertex, &Semantic::TexCoord(0), weights)?;
            Some(Vec2::from(uv).as_dvec2() * share)
        });
        let to_world_normal = cofactors(tables.world_pose(mesh.transform).matrix3);
        let normals = shares.map(|(vertex, share)| {
            let normal = Vec3::from(geometry.deformed_normal(vertex, weights, &joints)?);
            Some((to_world_normal * normal.as_dvec3()).normalize_or_zero() * share)
        });
        let normal: Option<DVec3> = normals.sum();
        let MeshRef { row, entity, placement, node } = found;
        Hit {
            row,
            entity,
            placement,
            node,
            triangle: triangle as usize,
            barycentric: crossing.weights.as_vec3(),
            distance: crossing.distance,
            point: self.origin + to_world.z_axis * crossing.distance,
            normal: normal.and_then(DVec3::try_normalize).unwrap_or(face_normal),
            face_normal,
            uv: uvs.sum::<Option<glam::DVec2>>().map(|uv| uv.as_vec2()),
        }
    }
}

/// The matrix that turns normals. Unlike the inverse transpose, it exists for a flattened mesh.
fn cofactors(matrix: DMat3) -> DMat3 {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix;
    let handedness = if matrix.determinant() < 0.0 { -1.0 } else { 1.0 };
    DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * handedness
}
