//! The rows of the tables, laid out as shaders read them.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, DAffine3, DVec3, DVec4, Mat4, Vec3A, Vec4};

use crate::platform::simd::{F64x4, Simd};
use crate::systems::propagate::appearance::Appearance;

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

    /// The three rows of a pose. `offset` is added to its last four numbers in `f64`, so what is near the
    /// origin keeps its precision.
    #[inline(always)]
    pub(super) fn rows_of<S: Simd>(simd: S, pose: &DAffine3, offset: S::F64x4) -> [Vec4; 3] {
        // Rounding comes first, since `f32`s are cheaper to reorder.
        let [a, b, c]: [DVec4; 3] = bytemuck::cast(*pose);
        let c = simd.load_f64(c) + offset;
        let (a, b, c) = (simd.load_f64(a).rounded(), simd.load_f64(b).rounded(), c.rounded());
        [
            Vec4::new(a.x, a.w, b.z, c.y),
            Vec4::new(a.y, b.x, b.w, c.z),
            Vec4::new(a.z, b.y, c.x, c.w),
        ]
    }

    #[inline]
    pub(super) fn from_affine(affine: &Affine3A) -> Self {
        // The fourth number of each column is padding, and ends up in the row that is dropped.
        let [x, y, z, _] = bytemuck::cast::<_, Mat4>(*affine).transpose().to_cols_array_2d();
        Self([x, y, z])
    }

    #[inline(always)]
    pub(super) fn mirrors(&self) -> bool {
        let [x, y, z] = bytemuck::cast::<_, [Vec4; 3]>(*self).map(Vec3A::from_vec4);
        let determinant = x.cross(y).dot(z);
        if determinant.is_normal() { determinant < 0.0 } else { self.mirrors_exactly() }
    }

    /// The product of three scales may be too small or too large for `f32`.
    #[cold]
    fn mirrors_exactly(self) -> bool {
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
    /// The low 8 bits are flags such as [`MIRRORED`](Self::MIRRORED); ignore those that you do not
    /// know. The others are its [`instance`](Self::instance).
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

    /// It has [`Visibility::Hidden`](crate::Visibility), or hangs from something that has.
    pub const HIDDEN: u32 = 2;
    /// It is left out of shadow maps.
    pub const NO_SHADOW: u32 = 4;
    /// It is left out of cameras' views.
    pub const SHADOWS_ONLY: u32 = 8;
    /// It is an authored level of detail other than the finest. Only a world that culls has such rows.
    pub const COARSER_LEVEL: u32 = 16;
    /// How far to shift `flags` to the right for its [`instance`](Self::instance).
    pub const INSTANCE_SHIFT: u32 = 8;

    /// Whether [`MIRRORED`](Self::MIRRORED) is set.
    pub fn is_mirrored(&self) -> bool {
        self.flags & Self::MIRRORED != 0
    }

    /// Whether a renderer that does not cull draws it for a camera.
    pub fn is_seen(&self) -> bool {
        self.flags & (Self::HIDDEN | Self::SHADOWS_ONLY | Self::COARSER_LEVEL) == 0
    }

    /// Whether a renderer that does not cull draws it into shadow maps.
    pub fn casts_shadow(&self) -> bool {
        self.flags & (Self::HIDDEN | Self::NO_SHADOW | Self::COARSER_LEVEL) == 0
    }

    /// Its row in [`instances`](super::Tables::instances).
    pub fn instance(&self) -> u32 {
        self.flags >> Self::INSTANCE_SHIFT
    }
}

/// What a mesh row says of an entity's [`Appearance`].
#[derive(Clone, Copy, PartialEq)]
pub(super) struct RowStyle {
    /// All but [`MeshRow::MIRRORED`].
    pub flags: u32,
    pub layers: u32,
}

impl RowStyle {
    #[inline]
    pub fn new(
        Appearance { is_hidden, flags, data_row }: Appearance,
        is_coarser_level: bool,
    ) -> Self {
        let bit = |bit: u32, is_set: bool| if is_set { bit } else { 0 };
        Self {
            flags: bit(MeshRow::HIDDEN, is_hidden)
                | bit(MeshRow::NO_SHADOW, !flags.casts_shadow)
                | bit(MeshRow::SHADOWS_ONLY, flags.shadows_only)
                | bit(MeshRow::COARSER_LEVEL, is_coarser_level)
                | data_row.checked_mul(1 << MeshRow::INSTANCE_SHIFT).unwrap_or(0),
            layers: flags.layers,
        }
    }
}
