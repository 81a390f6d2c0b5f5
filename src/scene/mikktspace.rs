//! Tangents by Mikkelsen's method, in linear time.
//!
//! Corners share a tangent if they have the same position, normal and texture coordinates, and their
//! triangles map the texture the same way round. The reference also wants the triangles joined by
//! edges, at a cost that is quadratic in a vertex's triangles; that matters only where two separate
//! surfaces touch in such a point.

use std::collections::HashMap;

use glam::{Vec2, Vec3A};
use rustc_hash::FxBuildHasher;

/// A tangent for each corner of `triangles`, whose indices must be in range, in glTF's convention.
pub(super) fn tangents(
    triangles: &[[u32; 3]],
    positions: &[[f32; 3]],
    normals: &[[f32; 3]],
    uvs: &[[f32; 2]],
) -> Vec<[f32; 4]> {
    let mut firsts = HashMap::with_capacity_and_hasher(positions.len(), FxBuildHasher);
    let vertices = (0..).zip(positions.iter().zip(normals).zip(uvs));
    let welded = vertices.map(|(vertex, ((&[x, y, z], &[i, j, k]), &[u, v]))| {
        *firsts
            .entry([x, y, z, i, j, k, u, v].map(|number| (number + 0.0).to_bits()))
            .or_insert(vertex)
    });
    let welded: Vec<u32> = welded.collect();
    drop(firsts);

    // For each vertex, the sums over its upright triangles and over its mirrored ones.
    let mut sums = vec![[Vec3A::ZERO; 2]; positions.len()];
    let sides = triangles.iter().map(|triangle| {
        let corners = triangle.map(|vertex| welded[vertex as usize] as usize);
        let points = corners.map(|vertex| Vec3A::from(positions[vertex]));
        let [a, b, c] = corners.map(|vertex| Vec2::from(uvs[vertex]));
        let (area, edges) = ((b - a).perp_dot(c - a), [1, 2].map(|i| points[i] - points[0]));
        let along_u = (edges[0] * (c.y - a.y) - edges[1] * (b.y - a.y)) * area.signum();
        let along_u = along_u.try_normalize().filter(|_| area != 0.0)?;
        // V points down, so an upright texture turns the other way round than its triangle.
        let side = usize::from(area > 0.0);
        for (i, vertex) in corners.into_iter().enumerate() {
            let normal = Vec3A::from(normals[vertex]);
            let flat = |direction: Vec3A| direction.reject_from_normalized(normal);
            let angle = flat(points[(i + 1) % 3] - points[i])
                .angle_between(flat(points[(i + 2) % 3] - points[i]));
            if angle.is_finite() {
                sums[vertex][side] += flat(along_u).normalize_or_zero() * angle;
            }
        }
        Some(side as u8)
    });
    let sides: Vec<_> = sides.collect();

    let mut tangents = Vec::with_capacity(3 * triangles.len());
    for (triangle, side) in triangles.iter().zip(sides) {
        tangents.extend(triangle.map(|vertex| {
            let vertex = welded[vertex as usize] as usize;
            // A triangle with no area in the texture goes with its neighbours.
            let only_mirrored = || sums[vertex][0] == Vec3A::ZERO && sums[vertex][1] != Vec3A::ZERO;
            let side = side.map_or_else(|| only_mirrored().into(), usize::from);
            let any =
                || Vec3A::from(normals[vertex]).normalize_or(Vec3A::Z).any_orthonormal_vector();
            let tangent = sums[vertex][side].try_normalize().unwrap_or_else(any);
            tangent.extend([1.0, -1.0][side]).to_array()
        }));
    }
    tangents
}

#[cfg(test)]
mod tests {
    use glam::Vec4;

    use super::*;

    #[test]
    fn a_bumpy_unwelded_surface_with_a_mirror_gets_the_tangents_of_another_implementation() {
        let grid = (0..8).flat_map(|y| (0..8).map(move |x| (x, y)));
        let corners = grid.flat_map(|(x, y)| {
            [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)]
                .map(|(i, j)| [x + i, y + j].map(|at| at as f32))
        });
        let positions: Vec<_> = corners.map(|[x, y]| [x, y, (x * y).sin()]).collect();
        let normal = |&[x, y, _]: &[f32; 3]| {
            Vec3A::new(0.3 * x.cos(), 0.3 * y.sin(), 1.0).normalize().into()
        };
        let normals: Vec<[f32; 3]> = positions.iter().map(normal).collect();
        let uvs: Vec<_> =
            positions.iter().map(|&[x, y, z]| [(x - 4.0).abs(), 0.2 * z - y]).collect();
        let indices = Vec::from_iter(0..positions.len() as u32);
        let ours = tangents(indices.as_chunks().0, &positions, &normals, &uvs);
        let options = meshopt::TangentOptions::Compatible;
        let theirs = meshopt::generate_tangents(None, &positions, &normals, &uvs, options);
        assert_eq!(ours.len(), theirs.len());
        for (ours, [x, y, z, w]) in ours.into_iter().zip(theirs) {
            // Its V points up.
            assert!(Vec4::from(ours).abs_diff_eq(Vec4::new(x, y, z, -w), 1e-3), "{ours:?}");
        }
    }

    #[test]
    fn a_triangle_with_no_area_in_the_texture_still_gets_unit_tangents_across_its_normal() {
        let positions = [[0.0; 3], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        for tangent in tangents(&[[0, 1, 2]], &positions, &[[1.0, 0.0, 0.0]; 3], &[[0.5; 2]; 3]) {
            assert_eq!((tangent[0], Vec4::from(tangent).truncate().length()), (0.0, 1.0));
        }
    }
}
