//! The rows of the tables, laid out as shaders read them.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, DAffine3, DVec3, Mat4};

/// An affine matrix as its three rows, each with its share of the translation last: 48 bytes.
/// In WGSL it is a `mat3x4<f32>`, and `vec4(point, 1.0) * row` transforms a point.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct MatrixRow(pub [[f32; 4]; 3]);

impl MatrixRow {
    /// The same matrix, for use on the CPU.
    pub fn to_affine(&self) -> Affine3A {
        Affine3A::from_cols_array_2d(&std::array::from_fn(|column| self.0.map(|row| row[column])))
    }

    /// The origin is subtracted in `f64`, so what is near it keeps its precision.
    #[inline]
    pub(super) fn new(pose: &DAffine3, origin: DVec3) -> Self {
        let [x, y, z] = [pose.x_axis, pose.y_axis, pose.z_axis].map(DVec3::as_vec3);
        let w = (pose.translation - origin).as_vec3();
        Self([[x.x, y.x, z.x, w.x], [x.y, y.y, z.y, w.y], [x.z, y.z, z.z, w.z]])
    }

    #[inline]
    pub(super) fn from_affine(affine: &Affine3A) -> Self {
        // The fourth number of each column is padding, and ends up in the row that is dropped.
        let [x, y, z, _] = bytemuck::cast::<_, Mat4>(*affine).transpose().to_cols_array_2d();
        Self([x, y, z])
    }

    #[inline]
    pub(super) fn mirrors(&self) -> bool {
        // In `f64`, since the product of three small scales may be too small for `f32`.
        let [x, y, z] = self.0.map(|[x, y, z, _]| DVec3::new(x.into(), y.into(), z.into()));
        x.cross(y).dot(z) < 0.0
    }
}

/// One primitive to draw: eight `u32`s. A vertex is morphed by the weights, then skinned by the
/// joints, then moved by the transform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct MeshRow {
    /// Its row in [`transforms`](super::Tables::transforms); the placement's, if it is skinned.
    pub transform: u32,
    /// Its geometry's [`AssetId::index`](crate::AssetId::index).
    pub geometry: u32,
    /// Its material's [`AssetId::index`](crate::AssetId::index).
    pub material: u32,
    /// Bits such as [`MIRRORED`](Self::MIRRORED). Ignore those that you do not know.
    pub flags: u32,
    /// Where its skin's matrices start in [`joints`](super::Tables::joints).
    pub first_joint: u32,
    /// 0 if it is not skinned.
    pub joint_count: u32,
    /// Where its morph weights start in [`weights`](super::Tables::weights).
    pub first_weight: u32,
    /// 0 if it is not morphed.
    pub weight_count: u32,
}

impl MeshRow {
    /// Its pose turns it inside out, so its front faces are the clockwise ones.
    pub const MIRRORED: u32 = 1;

    /// Whether [`MIRRORED`](Self::MIRRORED) is set.
    pub fn is_mirrored(&self) -> bool {
        self.flags & Self::MIRRORED != 0
    }
}
