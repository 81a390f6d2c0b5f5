//! The triangles of one mesh row, in its present pose.

use glam::{Affine3A, DAffine3, DVec3, Vec3};

use super::shapes::Shapes;
use crate::assets::Assets;
use crate::base::{error::Error, hash::FastMap};
use crate::geometry::triangle_tree::TriangleTree;
use crate::scene::Geometry;
use crate::systems::extract::{Tables, rows::MatrixRow};

/// The posed surfaces are all dropped when they hold more vertices than this.
const MOST_VERTICES: usize = 1 << 20;

pub(super) struct Surface<'a> {
    pub geometry: &'a Geometry,
    /// Morphed and skinned.
    pub positions: &'a [[f32; 3]],
    pub triangles: &'a TriangleTree,
    /// From the positions' space to the world.
    pub pose: DAffine3,
}

impl Surface<'_> {
    /// The corners of a triangle, after `pose`.
    #[inline]
    pub fn corners(&self, triangle: u32, pose: &DAffine3) -> [DVec3; 3] {
        let vertices = self.geometry.vertices_of(triangle);
        vertices.map(|vertex| pose.transform_point3(Vec3::from(self.positions[vertex]).as_dvec3()))
    }
}

/// The deformed rows that a query has reached since they were last posed, so that many rays at one
/// figure skin it once.
#[derive(Default)]
pub(super) struct PosedSurfaces {
    /// By an item's id.
    surfaces: FastMap<u32, (Vec<[f32; 3]>, TriangleTree)>,
    vertices: usize,
    joints: Vec<Affine3A>,
}

impl PosedSurfaces {
    #[inline]
    pub fn forget(&mut self, id: u32) {
        if !self.surfaces.is_empty()
            && let Some((positions, _)) = self.surfaces.remove(&id)
        {
            self.vertices -= positions.len();
        }
    }

    /// The surface of a mesh row, or `None` if its geometry's CPU copy was dropped.
    pub fn surface<'a>(
        &'a mut self,
        shapes: &'a mut Shapes,
        tables: &Tables,
        assets: &'a Assets,
        row: u32,
    ) -> Option<Surface<'a>> {
        let mesh = &tables.meshes[row as usize];
        let geometry =
            assets.get(tables.shaded(row).geometry).filter(|it| it.summary().is_none())?;
        let at_rest = &mut shapes.get_mut(mesh.geometry)?.triangles;
        let at_rest = &*at_rest.get_or_insert_with(|| TriangleTree::new(geometry));
        let pose = tables.world_pose(mesh.transform);
        let (weights, joints) = tables.deformation(mesh);
        if joints.is_empty() && weights.iter().all(|&weight| weight == 0.0) {
            let positions = geometry.positions();
            return Some(Surface { geometry, positions, triangles: at_rest, pose });
        }
        let id = tables.own_transform(row);
        if self.vertices > MOST_VERTICES && !self.surfaces.contains_key(&id) {
            self.surfaces.clear();
            self.vertices = 0;
        }
        let (positions, triangles) = self.surfaces.entry(id).or_insert_with(|| {
            self.joints.clear();
            self.joints.extend(joints.iter().map(MatrixRow::to_affine));
            let positions = geometry.deformed_positions(weights, &self.joints);
            let mut triangles = at_rest.clone();
            triangles.fit(geometry, &positions);
            self.vertices += positions.len();
            (positions, triangles)
        });
        Some(Surface { geometry, positions, triangles, pose })
    }
}

/// The error for a query whose answer depends on the triangles of a row that has none on the CPU.
pub(super) fn dropped_copy(tables: &Tables, assets: &Assets, row: u32) -> Error {
    let error = Error::unsupported(
        "cannot be picked, since its CPU copy was dropped; keep the copy, or put what draws it in \
         a layer that the query leaves out",
    );
    match assets.path(tables.shaded(row).geometry) {
        Some(path) => error.in_file(&path),
        None => error.context("a geometry made in code"),
    }
}
