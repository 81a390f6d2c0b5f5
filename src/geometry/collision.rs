//! Collision shapes from triangles.

use std::{collections::BTreeMap, sync::Arc};

use glam::{Affine3A, Vec3};

use crate::base::hash::FastMap;
use crate::scene::{ColliderShape, Geometry, TriangleMesh};

impl ColliderShape {
    /// The triangles of `geometries` as one [`TriangleMesh`](Self::TriangleMesh), with no skin or
    /// morph applied. Corners at one position become one, and triangles that this collapses are
    /// dropped. `None` if no triangle is left.
    pub fn triangles_of<'a>(geometries: impl IntoIterator<Item = &'a Geometry>) -> Option<Self> {
        CollisionMesh::of(geometries).into_triangles()
    }

    /// The [`ConvexHull`](Self::ConvexHull) around the triangles of `geometries`, which lists each
    /// of their corners once. `None` if there is no triangle.
    pub fn hull_of<'a>(geometries: impl IntoIterator<Item = &'a Geometry>) -> Option<Self> {
        CollisionMesh::of(geometries).into_hull()
    }
}

/// Collects triangles, and keeps each position once.
#[derive(Default)]
pub(crate) struct CollisionMesh {
    pub(super) positions: Vec<[f32; 3]>,
    pub(super) triangles: Vec<[u32; 3]>,
    index_of: FastMap<[u32; 3], u32>,
}

impl CollisionMesh {
    fn of<'a>(geometries: impl IntoIterator<Item = &'a Geometry>) -> Self {
        let mut mesh = Self::default();
        for geometry in geometries {
            mesh.add_geometry(geometry, Affine3A::IDENTITY);
        }
        mesh
    }

    /// Adds the triangles of `geometry`, moved by `pose`. One with an index out of range is skipped.
    pub fn add_geometry(&mut self, geometry: &Geometry, pose: Affine3A) {
        let (positions, mirrors) = (geometry.positions(), pose.matrix3.determinant() < 0.0);
        for triangle in geometry.triangles() {
            if let [Some(a), Some(b), Some(c)] = triangle.map(|at| positions.get(at as usize)) {
                let corners = if mirrors { [a, c, b] } else { [a, b, c] };
                self.add_triangle(corners.map(|&corner| pose.transform_point3(corner.into())));
            }
        }
    }

    /// Adds a triangle, unless two of its corners are at one position.
    pub fn add_triangle(&mut self, [a, b, c]: [Vec3; 3]) {
        if a != b && b != c && c != a {
            let triangle = [a, b, c].map(|corner| self.add_point(corner));
            self.triangles.push(triangle);
        }
    }

    fn add_point(&mut self, point: Vec3) -> u32 {
        // Adding 0 turns -0 into 0, so that equal numbers have equal bits.
        let point = (point + 0.0).to_array();
        *self.index_of.entry(point.map(f32::to_bits)).or_insert_with(|| {
            self.positions.push(point);
            self.positions.len() as u32 - 1
        })
    }

    pub fn into_triangles(self) -> Option<ColliderShape> {
        let mesh = TriangleMesh::new(self.positions, self.triangles);
        (!mesh.triangles.is_empty()).then(|| ColliderShape::TriangleMesh(Arc::new(mesh)))
    }

    /// A hull around each set of triangles that are joined at their corners.
    pub fn into_hulls(self) -> impl Iterator<Item = ColliderShape> {
        // Each point leads to an earlier one of its piece, and the first to itself.
        let mut leads: Vec<_> = (0..self.positions.len()).collect();
        let first_of = |leads: &mut [usize], mut point: usize| {
            while leads[point] != point {
                leads[point] = leads[leads[point]];
                point = leads[point];
            }
            point
        };
        for triangle in &self.triangles {
            let firsts = triangle.map(|corner| first_of(&mut leads, corner as usize));
            let first = firsts[0].min(firsts[1]).min(firsts[2]);
            for other in firsts {
                leads[other] = first;
            }
        }
        let mut pieces = BTreeMap::<usize, Vec<[f32; 3]>>::new();
        for (point, position) in self.positions.into_iter().enumerate() {
            pieces.entry(first_of(&mut leads, point)).or_default().push(position);
        }
        pieces.into_values().map(|points| ColliderShape::ConvexHull(points.into()))
    }

    pub fn into_hull(self) -> Option<ColliderShape> {
        (!self.positions.is_empty()).then(|| ColliderShape::ConvexHull(self.positions.into()))
    }
}
