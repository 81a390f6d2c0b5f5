//! The shapes that formats name instead of storing: centred on the origin, their axis along Y,
//! with normals and texture coordinates. Seen from outside, a texture is upright and not mirrored.

#![cfg_attr(not(feature = "full"), allow(dead_code, reason = "each importer uses some of them"))]

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::{Affine3A, Vec2, Vec3};

use crate::scene::{Geometry, Semantic, Topology, Values};

/// A shape under construction. Parts are appended, and share no vertices.
#[derive(Default)]
pub(crate) struct Shape {
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    indices: Vec<u32>,
}

/// A circle around the Y axis, of which [`Shape::revolve`] joins several.
#[derive(Clone, Copy)]
pub(crate) struct Ring {
    /// Radius and height.
    pub at: Vec2,
    /// Outward and upward.
    pub normal: Vec2,
    pub v: f32,
}

impl Shape {
    /// Appends a grid of `cells`, whose `vertex` at a column and a row gives a
    /// position, a normal and texture coordinates. Triangles with two equal corners are left out.
    fn grid(&mut self, cells: [u32; 2], vertex: impl Fn(u32, u32) -> (Vec3, Vec3, Vec2)) {
        let first = self.positions.len() as u32;
        let stride = cells[0] + 1;
        for (column, row) in (0..=cells[1]).flat_map(|row| (0..stride).map(move |at| (at, row))) {
            let (position, normal, uv) = vertex(column, row);
            self.push(position, normal, uv);
        }
        for row in 0..cells[1] {
            for above in (0..cells[0]).map(|column| first + row * stride + column) {
                self.triangle([above, above + stride, above + 1]);
                self.triangle([above + 1, above + stride, above + stride + 1]);
            }
        }
    }

    fn push(&mut self, position: Vec3, normal: Vec3, uv: Vec2) {
        self.positions.push(position.into());
        self.normals.push(normal.into());
        self.uvs.push(uv.into());
    }

    fn triangle(&mut self, corners: [u32; 3]) {
        let [a, b, c] = corners.map(|corner| self.positions[corner as usize]);
        if a != b && b != c && a != c {
            self.indices.extend(corners);
        }
    }

    /// Appends a flat face. `corners` are its top left, top right, bottom left and bottom right as
    /// seen from the front; two may be equal. `uvs` are those of the first and the last.
    pub fn face(&mut self, corners: [Vec3; 4], uvs: [Vec2; 2], cells: [u32; 2]) {
        let [a, b, c, d] = corners;
        let cells = cells.map(|count| count.max(1));
        let normal = (c - b).cross(d - a).normalize_or(Vec3::Y);
        self.grid(cells, |column, row| {
            let share = Vec2::new(column as f32 / cells[0] as f32, row as f32 / cells[1] as f32);
            let top = a + (b - a) * share.x;
            let bottom = c + (d - c) * share.x;
            (top.lerp(bottom, share.y), normal, uvs[0] + (uvs[1] - uvs[0]) * share)
        });
    }

    /// Appends the surface through `rings`, listed from the top down. U starts at +Z.
    pub fn revolve(&mut self, rings: &[Ring], segments: u32) {
        let segments = segments.max(3);
        self.grid([segments, rings.len().max(1) as u32 - 1], |column, row| {
            let ring = rings[row as usize];
            let outward = around(column, segments);
            let place = |part: Vec2| outward * part.x + Vec3::Y * part.y;
            let uv = Vec2::new(column as f32 / segments as f32, ring.v);
            (place(ring.at), place(ring.normal), uv)
        });
    }

    /// Appends a disc at the height `y` that faces up or down, as the sign of `side` says. Its
    /// texture is the circle that fits between the corners `uvs`.
    pub fn disc(&mut self, radius: f32, y: f32, side: f32, segments: u32, uvs: [Vec2; 2]) {
        let centre = self.positions.len() as u32;
        let segments = segments.max(3);
        for outward in [Vec3::ZERO].into_iter().chain((0..segments).map(|i| around(i, segments))) {
            let share = Vec2::new(outward.x, outward.z * side) / 2.0 + 0.5;
            let uv = uvs[0] + (uvs[1] - uvs[0]) * share;
            self.push(outward * radius + Vec3::Y * y, Vec3::Y * side, uv);
        }
        for i in 0..segments {
            let a = centre + 1 + i;
            let b = centre + 1 + (i + 1) % segments;
            self.triangle(if side > 0.0 { [centre, a, b] } else { [centre, b, a] });
        }
    }

    pub fn finish(self) -> Geometry {
        Geometry::new(Topology::Triangles, self.positions)
            .with_attribute(Semantic::Normal, self.normals)
            .with_attribute(Semantic::TexCoord(0), self.uvs)
            .with_indices(self.indices)
    }
}

/// The direction at `step` of `steps` around the Y axis. The last step is the first again, so that
/// a seam closes exactly.
fn around(step: u32, steps: u32) -> Vec3 {
    let (x, z) = (TAU * (step % steps) as f32 / steps as f32).sin_cos();
    Vec3::new(x, 0.0, z)
}

/// The corners of a whole texture.
pub(crate) const WHOLE_TEXTURE: [Vec2; 2] = [Vec2::ZERO, Vec2::ONE];

/// The corners of a box's faces +Z, +X, -Z, -X, +Y and -Y, as [`Shape::face`] takes them.
pub(crate) fn box_faces(size: Vec3) -> [[Vec3; 4]; 6] {
    let x = Vec3::X;
    let y = Vec3::Y;
    let z = Vec3::Z;
    [(x, y), (-z, y), (-x, y), (z, y), (x, -z), (x, z)].map(|(right, up)| {
        [up - right, up + right, -up - right, right - up]
            .map(|corner| (corner + right.cross(up)) * size / 2.0)
    })
}

/// Twelve triangles; each face shows the whole texture.
pub(crate) fn cuboid(size: [f32; 3]) -> Geometry {
    let mut shape = Shape::default();
    for corners in box_faces(size.into()) {
        shape.face(corners, WHOLE_TEXTURE, [1, 1]);
    }
    shape.finish()
}

/// Faces +Y. `size` and `cells` are along X and Z; the texture's top is at -Z.
pub(crate) fn plane(size: [f32; 2], cells: [u32; 2]) -> Geometry {
    let mut shape = Shape::default();
    shape.face(box_faces(Vec3::new(size[0], 0.0, size[1]))[4], WHOLE_TEXTURE, cells);
    shape.finish()
}

/// `bands` counts the strips from pole to pole.
pub(crate) fn sphere(radius: f32, segments: u32, bands: u32) -> Geometry {
    let mut shape = Shape::default();
    let bands = bands.max(2);
    let rings = (0..=bands).map(|band| {
        let v = band as f32 / bands as f32;
        let normal = latitude(v * PI);
        Ring { at: normal * radius, normal, v }
    });
    shape.revolve(&rings.collect::<Vec<_>>(), segments);
    shape.finish()
}

/// The direction at `angle` from +Y. The poles are exact, so that their slivers are dropped.
pub(crate) fn latitude(angle: f32) -> Vec2 {
    let (outward, up) = angle.sin_cos();
    Vec2::new(if outward.abs() < 1e-6 { 0.0 } else { outward }, up)
}

/// The rings of a cylinder's side, in `bands` strips, with V from 0 to `last_v`.
pub(crate) fn side_rings(radii: [f32; 2], height: f32, bands: u32, last_v: f32) -> Vec<Ring> {
    let top = Vec2::new(radii[0], height / 2.0);
    let bottom = Vec2::new(radii[1], -height / 2.0);
    let normal = (bottom - top).perp().normalize_or(Vec2::X);
    let shares = (0..=bands.max(1)).map(|band| band as f32 / bands.max(1) as f32);
    shares.map(|share| Ring { at: top.lerp(bottom, share), normal, v: share * last_v }).collect()
}

/// Closed at both ends. `radii` are the top's and the bottom's: with a top of 0 it is a cone.
pub(crate) fn cylinder(radii: [f32; 2], height: f32, segments: u32) -> Geometry {
    let mut shape = Shape::default();
    shape.revolve(&side_rings(radii, height, 1, 1.0), segments);
    for (radius, side) in radii.into_iter().zip([1.0, -1.0]).filter(|(radius, _)| *radius > 0.0) {
        shape.disc(radius, side * height / 2.0, side, segments, WHOLE_TEXTURE);
    }
    shape.finish()
}

/// `spine` is the distance between the centres of the half spheres, whose `radii` are the top's and
/// the bottom's and which have `bands` strips each. Each of the three parts has a third of V.
pub(crate) fn capsule(radii: [f32; 2], spine: f32, segments: u32, bands: u32) -> Geometry {
    let mut shape = Shape::default();
    let bands = bands.max(1);
    let half = |lower: f32, radius: f32| {
        (0..=bands).map(move |band| {
            let share = band as f32 / bands as f32;
            let normal = latitude((lower + share) * FRAC_PI_2);
            let at = normal * radius + Vec2::Y * spine * (0.5 - lower);
            Ring { at, normal, v: (2.0 * lower + share) / 3.0 }
        })
    };
    shape.revolve(&half(0.0, radii[0]).chain(half(1.0, radii[1])).collect::<Vec<_>>(), segments);
    shape.finish()
}

/// `shape` moved by `affine`. If that mirrors, the faces are turned so that they still look
/// outward.
pub(crate) fn transformed(mut shape: Geometry, affine: Affine3A) -> Geometry {
    let for_normals = affine.matrix3.inverse().transpose();
    for attribute in &mut shape.attributes {
        let Values::F32(values) = &mut attribute.values else { continue };
        for row in values.as_chunks_mut::<3>().0 {
            let old = Vec3::from(*row);
            match attribute.semantic {
                Semantic::Position => *row = affine.transform_point3(old).into(),
                Semantic::Normal => *row = (for_normals * old).normalize_or(old).into(),
                _ => break,
            }
        }
    }
    if affine.matrix3.determinant() < 0.0 {
        shape.flip_winding();
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corners(shape: &Geometry) -> impl Iterator<Item = ([usize; 3], [Vec3; 3])> {
        let triangles = shape.triangles().map(|triangle| triangle.map(|index| index as usize));
        triangles.map(|triangle| (triangle, triangle.map(|at| shape.positions()[at].into())))
    }

    fn solids() -> [(Geometry, f32); 6] {
        let mirror = Affine3A::from_scale(Vec3::new(-2.0, 1.0, 1.0));
        [
            (cuboid([1.0, 2.0, 3.0]), 6.0),
            (sphere(2.0, 64, 32), PI * 32.0 / 3.0),
            (cylinder([1.0; 2], 3.0, 64), PI * 3.0),
            (cylinder([0.0, 1.0], 3.0, 64), PI),
            (capsule([1.0; 2], 2.0, 64, 16), PI * 10.0 / 3.0),
            (transformed(cuboid([1.0; 3]), mirror), 2.0),
        ]
    }

    #[test]
    fn solids_are_closed_and_face_the_way_of_their_normals() {
        for (shape, expected) in solids() {
            shape.validate().unwrap();
            let volume: f32 = corners(&shape).map(|(_, [a, b, c])| a.dot(b.cross(c)) / 6.0).sum();
            assert!((volume / expected - 1.0).abs() < 0.01, "{volume} for {expected}");
            for (triangle, [a, b, c]) in corners(&shape) {
                let normal = Vec3::from(shape.normals().unwrap()[triangle[0]]);
                assert!((b - a).cross(c - a).normalize().dot(normal) > 0.99);
            }
        }
    }

    #[test]
    fn textures_are_not_mirrored() {
        for (shape, _) in &solids()[..5] {
            for (triangle, _) in corners(shape) {
                // V points down, so counter-clockwise on the image is a negative area.
                let [a, b, c] = triangle.map(|at| Vec2::from(shape.uvs(0).unwrap()[at]));
                assert!((b - a).perp_dot(c - a) < 0.0);
            }
        }
    }

    #[test]
    fn a_plane_faces_up_with_the_textures_top_away() {
        let plane = plane([4.0, 2.0], [2, 1]);
        assert_eq!(plane.triangles().count(), 4);
        assert_eq!(plane.positions()[0], [-2.0, 0.0, -1.0]);
        assert_eq!(plane.uvs(0).unwrap()[0], [0.0, 0.0]);
        assert_eq!(plane.normals().unwrap()[0], [0.0, 1.0, 0.0]);
    }
}
