//! Triangles in small clusters that are culled and drawn one by one.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use serde::{Deserialize, Serialize};

/// The size of meshlets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MeshletSettings {
    /// From 3 to 256. Default: 64.
    pub max_vertices: u32,
    /// From 1 to 512. Default: 124.
    pub max_triangles: u32,
    /// From 0, for the most compact meshlets, to 1, for the narrowest cones. Default: 0.25.
    pub cone_weight: f32,
}

impl Default for MeshletSettings {
    fn default() -> Self {
        Self { max_vertices: 64, max_triangles: 124, cone_weight: 0.25 }
    }
}

/// A list of triangles as meshlets, in three arrays that upload as they are.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Meshlets {
    /// Each names a range of `vertices` and one of `triangles`.
    pub meshlets: Vec<Meshlet>,
    /// Indices of the geometry's vertices.
    pub vertices: Vec<u32>,
    /// Each corner counts from its meshlet's first entry in `vertices`.
    pub triangles: Vec<[u8; 3]>,
}

/// One cluster. Its bounds are in the geometry's space, neither morphed nor skinned.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Meshlet {
    /// The centre of a sphere around its vertices.
    pub center: [f32; 3],
    /// The radius of that sphere.
    pub radius: f32,
    /// The axis of a cone around its triangles' normals.
    pub cone_axis: [f32; 3],
    /// The sine of half that cone's angle; 1 if the normals spread too far to cull by.
    pub cone_cutoff: f32,
    /// Where it starts in [`Meshlets::vertices`].
    pub first_vertex: u32,
    /// How many vertices it has.
    pub vertex_count: u32,
    /// Where it starts in [`Meshlets::triangles`].
    pub first_triangle: u32,
    /// How many triangles it has.
    pub triangle_count: u32,
}

impl Meshlet {
    /// Whether all its triangles surely show their backs to `eye`, a point in the geometry's space.
    pub fn faces_away_from(&self, eye: impl Into<[f32; 3]>) -> bool {
        let view = Vec3::from(self.center) - Vec3::from(eye.into());
        view.dot(self.cone_axis.into()) >= self.cone_cutoff * view.length() + self.radius
    }
}

impl Meshlets {
    /// The geometry's vertices for each triangle of `meshlet`.
    ///
    /// # Panics
    ///
    /// If `meshlet` is not one of these, or the geometry does not
    /// [`validate`](super::Geometry::validate).
    pub fn triangles_of(&self, meshlet: &Meshlet) -> impl Iterator<Item = [u32; 3]> + use<'_> {
        let vertices = &self.vertices[meshlet.first_vertex as usize..];
        let triangles = self.triangles[meshlet.first_triangle as usize..].iter();
        let triangles = triangles.take(meshlet.triangle_count as usize);
        triangles.map(|corners| corners.map(|corner| vertices[usize::from(corner)]))
    }

    /// Whether every range and index holds, for geometry with this many vertices.
    pub(super) fn is_valid_for(&self, vertices: usize) -> bool {
        let fits = |meshlet: &Meshlet| {
            let own = self.vertices.get(meshlet.first_vertex as usize..)?;
            let own = own.get(..meshlet.vertex_count as usize)?;
            let triangles = self.triangles.get(meshlet.first_triangle as usize..)?;
            let corners = triangles.get(..meshlet.triangle_count as usize)?.as_flattened();
            Some(corners.len() <= 3 * 512 && corners.iter().all(|&at| usize::from(at) < own.len()))
        };
        self.vertices.iter().all(|&vertex| (vertex as usize) < vertices)
            && self.meshlets.iter().all(|meshlet| fits(meshlet) == Some(true))
    }

    pub(super) fn byte_size(&self) -> usize {
        size_of_val(&*self.meshlets) + size_of_val(&*self.vertices) + size_of_val(&*self.triangles)
    }
}
