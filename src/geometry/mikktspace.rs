//! Tangents by Mikkelsen's method, in linear time.
//!
//! Corners share a tangent if they have the same position, normal and texture coordinates, and
//! their triangles map the texture the same way round. The reference also wants the triangles
//! joined by edges, at a cost that is quadratic in a vertex's triangles; that matters only where
//! two separate surfaces touch in such a point.

use glam::{Mat3A, Vec2, Vec3A, Vec3Swizzles};

use super::weld::first_equal_vertices;
use crate::platform::{pages::vec_to_fill, steps::pause};

const TRIANGLES_PER_STEP: usize = 2048;

/// A tangent for each corner of `triangles`, whose indices must be in range, in glTF's convention.
pub(super) async fn tangents(
    triangles: &[[u32; 3]],
    positions: &[[f32; 3]],
    normals: &[[f32; 3]],
    uvs: &[[f32; 2]],
) -> Vec<[f32; 4]> {
    // Adding zero turns -0 into 0, so that equal numbers have equal bytes.
    let vertices = positions.iter().zip(normals).zip(uvs);
    let mut rows = vec_to_fill::<[f32; 8]>(positions.len());
    rows.extend(
        vertices
            .map(|((&[x, y, z], &[i, j, k]), &[u, v])| [x, y, z, i, j, k, u, v].map(|it| it + 0.0)),
    );
    pause().await;
    let welded =
        first_equal_vertices(rows.len(), &[(bytemuck::cast_slice(&rows), size_of::<[f32; 8]>())]);
    drop(rows);

    // For each vertex, the sums over its upright triangles and over its mirrored ones.
    let mut sums = vec_to_fill(positions.len());
    sums.resize(positions.len(), [Vec3A::ZERO; 2]);
    let mut add_to_sums = |triangle: &[u32; 3]| {
        let corners = triangle.map(|vertex| welded[vertex as usize] as usize);
        let points = corners.map(|vertex| Vec3A::from(positions[vertex]));
        let [a, b, c] = corners.map(|vertex| Vec2::from(uvs[vertex]));
        let area = (b - a).perp_dot(c - a);
        let edges = [1, 2].map(|i| points[i] - points[0]);
        let along_u = (edges[0] * (c.y - a.y) - edges[1] * (b.y - a.y)) * area.signum();
        let along_u = along_u.try_normalize().filter(|_| area != 0.0)?;
        // V points down, so an upright texture turns the other way round than its triangle.
        let side = usize::from(area > 0.0);
        let normals = corners.map(|vertex| Vec3A::from(normals[vertex]));
        for (vertex, share) in corners.into_iter().zip(shares(points, normals, along_u)) {
            sums[vertex][side] += share;
        }
        Some(side as u8)
    };
    let mut sides = Vec::with_capacity(triangles.len());
    for step in triangles.chunks(TRIANGLES_PER_STEP) {
        pause().await;
        sides.extend(step.iter().map(&mut add_to_sums));
    }

    for sum in sums.as_flattened_mut().iter_mut() {
        *sum = sum.normalize_or_zero();
    }
    let mut tangents = vec_to_fill(3 * triangles.len());
    let mut add_tangents = |triangle: &[u32; 3], side: Option<u8>| {
        for vertex in triangle.map(|vertex| welded[vertex as usize] as usize) {
            // A triangle with no area in the texture goes with its neighbours.
            let only_mirrored = || sums[vertex][0] == Vec3A::ZERO && sums[vertex][1] != Vec3A::ZERO;
            let side = side.map_or_else(|| only_mirrored().into(), usize::from);
            let mut tangent = sums[vertex][side];
            if tangent == Vec3A::ZERO {
                tangent =
                    Vec3A::from(normals[vertex]).normalize_or(Vec3A::Z).any_orthonormal_vector();
            }
            tangents.push(tangent.extend([1.0, -1.0][side]).to_array());
        }
    };
    for (step, sides) in triangles.chunks(TRIANGLES_PER_STEP).zip(sides.chunks(TRIANGLES_PER_STEP))
    {
        pause().await;
        for (triangle, &side) in step.iter().zip(sides) {
            add_tangents(triangle, side);
        }
    }
    tangents
}

/// For each corner, `along_u` as a direction across its normal, times the corner's angle there.
/// The three are computed at once: each `Vec3A` in between holds one coordinate of them all.
#[inline]
fn shares(points: [Vec3A; 3], normals: [Vec3A; 3], along_u: Vec3A) -> [Vec3A; 3] {
    type Lanes = [Vec3A; 3];
    let transposed = |[a, b, c]: Lanes| {
        let rows = Mat3A::from_cols(a, b, c).transpose();
        [rows.x_axis, rows.y_axis, rows.z_axis]
    };
    let [x, y, z] = transposed(points);
    let normal = transposed(normals);
    let dot = |a: Lanes, b: Lanes| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let flat = |all @ [x, y, z]: Lanes| {
        let out = dot(all, normal);
        [x - normal[0] * out, y - normal[1] * out, z - normal[2] * out]
    };
    let next = flat([x.yzx() - x, y.yzx() - y, z.yzx() - z]);
    let last = flat([x.zxy() - x, y.zxy() - y, z.zxy() - z]);
    let along = flat([along_u.xxx(), along_u.yyy(), along_u.zzz()]);
    let cosine = dot(next, last) / (dot(next, next).sqrt() * dot(last, last).sqrt());
    let weight = arc_cosine(cosine) / dot(along, along).sqrt();
    let sound = cosine.is_finite_mask() & weight.is_finite_mask();
    let [x, y, z] = along;
    let scaled = |lanes: Vec3A| Vec3A::select(sound, lanes * weight, Vec3A::ZERO);
    transposed([scaled(x), scaled(y), scaled(z)])
}

/// Within 0.0001 (Abramowitz and Stegun, formula 4.4.45).
#[inline]
fn arc_cosine(cosine: Vec3A) -> Vec3A {
    let x = cosine.abs().min(Vec3A::ONE);
    let acute =
        (1.0 - x).sqrt() * (1.570_728_8 + x * (-0.212_114_4 + x * (0.074_261 - x * 0.018_729_3)));
    Vec3A::select(cosine.cmplt(Vec3A::ZERO), std::f32::consts::PI - acute, acute)
}

#[cfg(test)]
mod tests {
    use glam::Vec4;

    use super::*;

    fn tangents(
        triangles: &[[u32; 3]],
        positions: &[[f32; 3]],
        normals: &[[f32; 3]],
        uvs: &[[f32; 2]],
    ) -> Vec<[f32; 4]> {
        crate::platform::steps::without_pauses(super::tangents(triangles, positions, normals, uvs))
    }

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
