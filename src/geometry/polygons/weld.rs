//! Merging the corners that agree in every attribute into one vertex.
//!
//! Only corners at the same point can merge, so a short list for each point is enough. meshopt's
//! welding would need every attribute copied out for each corner, and hashed.

use super::{Face, Layer, Polygons, Rate, triangulate::Triangulator};

/// How many of a point's latest vertices a corner is compared with. The bound keeps the time
/// linear at the tip of a cone; a miss only costs a duplicate vertex.
const CANDIDATES: usize = 16;

/// The first corner that a vertex was made for.
#[derive(Clone, Copy)]
pub(super) struct Vertex {
    pub point: u32,
    pub face: u32,
    pub corner: u32,
}

pub(super) struct Welder<'a> {
    mesh: &'a Polygons<'a>,
    /// The layers in which corners at one point can differ.
    varying: Vec<&'a Layer<'a>>,
    /// For each point, its latest vertex in the part being welded.
    latest: Vec<u32>,
}

const NONE: u32 = u32::MAX;

impl<'a> Welder<'a> {
    pub fn new(mesh: &'a Polygons<'a>, layers: &[&'a Layer<'a>]) -> Self {
        let varying = layers.iter().filter(|layer| matches!(layer.rate, Rate::Face | Rate::Corner));
        Self { mesh, varying: varying.copied().collect(), latest: vec![NONE; mesh.points.len()] }
    }

    /// The triangles and vertices of one part.
    pub fn weld(
        &mut self,
        faces: &[Face],
        triangulator: &mut Triangulator,
    ) -> (Vec<u32>, Vec<Vertex>) {
        let points = &*self.mesh.points;
        let corners = &*self.mesh.corners;
        let triangles = faces.iter().map(|face| face.size as usize - 2).sum::<usize>();
        let mut indices = Vec::<[u32; 3]>::with_capacity(triangles);
        let mut vertices = Vec::<Vertex>::with_capacity(triangles);
        // For each vertex, the one made before it at the same point.
        let mut earlier = Vec::<u32>::with_capacity(triangles);
        let mut outline = Vec::new();
        for &face in faces {
            outline.clear();
            outline.extend(face.corners().map(|corner| {
                let at = Vertex { point: corners[corner], face: face.index, corner: corner as u32 };
                let latest = &mut self.latest[at.point as usize];
                let mut candidate = *latest;
                for _ in 0..CANDIDATES {
                    let Some(&other) = vertices.get(candidate as usize) else { break };
                    if self.varying.iter().all(|layer| layer.agrees(at, other)) {
                        return candidate;
                    }
                    candidate = earlier[candidate as usize];
                }
                earlier.push(std::mem::replace(latest, vertices.len() as u32));
                vertices.push(at);
                *latest
            }));
            triangulator.split(points, &corners[face.corners()], |[a, b, c]| {
                let triangle = if self.mesh.clockwise { [a, c, b] } else { [a, b, c] };
                indices.push(triangle.map(|corner| outline[corner]));
            });
        }
        for vertex in vertices.iter() {
            self.latest[vertex.point as usize] = NONE;
        }
        (indices.into_flattened(), vertices)
    }
}
