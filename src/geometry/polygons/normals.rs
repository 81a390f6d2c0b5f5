//! Normals for meshes that come without, or with some that have no direction.

use std::borrow::Cow;

use glam::{DVec3, Vec3};

use super::{Face, Layer, Polygons, Rate, weld::Vertex};
use crate::base::hash::FastMap;
use crate::geometry::is_unusable_normal;
use crate::scene::Semantic;

/// Which faces share their normals where they meet at a point.
#[derive(Clone, Debug, Default)]
pub(crate) enum Shading<'a> {
    /// No faces share normals.
    #[default]
    Flat,
    /// All faces share normals.
    Smooth,
    /// Faces with the same number in this list share normals. Faces with 0, or with none, are flat.
    Groups(Cow<'a, [u32]>),
}

/// The face's normal, as long as twice its area. In `f64`, where no `f32` face under- or overflows.
pub(crate) fn area_normal(points: &[[f32; 3]], face: &[u32]) -> DVec3 {
    let point = |index: u32| Vec3::from(points[index as usize]).as_dvec3();
    let Some((&first, rest)) = face.split_first() else { return DVec3::ZERO };
    let origin = point(first);
    rest.windows(2).map(|edge| (point(edge[0]) - origin).cross(point(edge[1]) - origin)).sum()
}

/// `given`, with its face's normal at each corner whose own is 0 or not a number. `None` if no
/// normal is.
pub(super) fn repaired(mesh: &Polygons, faces: &[Face], given: &Layer) -> Option<Layer<'static>> {
    let rows = given.values.as_chunks::<3>().0;
    rows.iter().find(|row| is_unusable_normal(row))?;
    let mut rows = rows.to_vec();
    let mut indices = Vec::with_capacity(mesh.corners.len());
    let sign = if mesh.clockwise { -1.0 } else { 1.0 };
    for &face in faces {
        let mut of_face = None;
        for corner in face.corners() {
            let at =
                Vertex { face: face.index, point: mesh.corners[corner], corner: corner as u32 };
            let mut row = given.row_index(at);
            if is_unusable_normal(&rows[row]) {
                row = *of_face.get_or_insert_with(|| {
                    let normal = area_normal(&mesh.points, &mesh.corners[face.corners()]) * sign;
                    rows.push(normal.normalize_or(DVec3::Y).as_vec3().into());
                    rows.len() - 1
                });
            }
            indices.push(row as u32);
        }
    }
    Some(Layer::new(Semantic::Normal, Rate::Corner, rows).indexed(indices))
}

pub(super) fn generate(mesh: &Polygons, faces: &[Face]) -> Layer<'static> {
    let sign = if mesh.clockwise { -1.0 } else { 1.0 };
    let of_faces = faces.iter().map(|&face| {
        let points = &mesh.corners[face.corners()];
        (face, points, area_normal(&mesh.points, points) * sign)
    });
    let layer = |rate, sums: Vec<DVec3>| {
        let units = sums.iter().map(|sum| sum.normalize_or(DVec3::Y).as_vec3().to_array());
        Layer::new(Semantic::Normal, rate, units.collect::<Vec<_>>())
    };
    match &mesh.shading {
        Shading::Flat => layer(Rate::Face, of_faces.map(|(_, _, normal)| normal).collect()),
        Shading::Smooth => {
            let mut sums = vec![DVec3::ZERO; mesh.points.len()];
            for (_, points, normal) in of_faces {
                for &point in points.iter() {
                    sums[point as usize] += normal;
                }
            }
            layer(Rate::Point, sums)
        }
        Shading::Groups(groups) => {
            let mut sums = Vec::new();
            let mut indices = Vec::with_capacity(mesh.corners.len());
            // Most points lie in one group only, and never reach the map.
            let mut first = vec![(0, 0); mesh.points.len()];
            let mut further = FastMap::default();
            for (face, points, normal) in of_faces {
                let group = groups.get(face.index as usize).copied().unwrap_or(0);
                if group == 0 {
                    indices.extend(points.iter().map(|_| sums.len() as u32));
                    sums.push(normal);
                    continue;
                }
                for &point in points {
                    let fresh = sums.len() as u32;
                    let index = match &mut first[point as usize] {
                        (known, index) if *known == group => *index,
                        unused @ (0, _) => {
                            *unused = (group, fresh);
                            fresh
                        }
                        _ => *further.entry((point, group)).or_insert(fresh),
                    };
                    match sums.get_mut(index as usize) {
                        Some(sum) => *sum += normal,
                        None => sums.push(normal),
                    }
                    indices.push(index);
                }
            }
            layer(Rate::Corner, sums).indexed(indices)
        }
    }
}
