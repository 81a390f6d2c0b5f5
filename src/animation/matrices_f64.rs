//! The `f64` matrices of node entities, on vector instructions.

use glam::{Affine3A, DAffine3, DVec3, DVec4, Vec3A};

use crate::base::pose::LocalPose;
use crate::platform::simd::{F64x4, Simd};

/// As [`LocalPose::to_affine`], with less work for a pose with no shear.
#[inline(always)]
pub(crate) fn local_matrix(local: &LocalPose) -> DAffine3 {
    let LocalPose { translation, rotation, scale, shear } = *local;
    if shear.x.to_bits() | shear.y.to_bits() | shear.z.to_bits() == 0 {
        DAffine3::from_scale_rotation_translation(scale, rotation, translation)
    } else {
        std::hint::cold_path();
        local.to_affine()
    }
}

/// An `f64` affine matrix whose columns are padded to whole vectors.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct PaddedAffine([DVec4; 4]);

impl PaddedAffine {
    pub const IDENTITY: Self = Self([DVec4::X, DVec4::Y, DVec4::Z, DVec4::ZERO]);

    /// The product, with the same bits as that of two `DAffine3`s.
    #[inline(always)]
    pub fn times<S: Simd>(&self, simd: S, right: &DAffine3) -> Self {
        let moved = self.times_vector(simd, right.translation) + simd.load_f64(self.0[3]);
        Self([
            self.times_vector(simd, right.matrix3.x_axis).to_dvec4(),
            self.times_vector(simd, right.matrix3.y_axis).to_dvec4(),
            self.times_vector(simd, right.matrix3.z_axis).to_dvec4(),
            moved.to_dvec4(),
        ])
    }

    #[inline(always)]
    fn times_vector<S: Simd>(&self, simd: S, vector: DVec3) -> S::F64x4 {
        simd.load_f64(self.0[0]) * simd.load_f64(DVec4::splat(vector.x))
            + simd.load_f64(self.0[1]) * simd.load_f64(DVec4::splat(vector.y))
            + simd.load_f64(self.0[2]) * simd.load_f64(DVec4::splat(vector.z))
    }

    /// The product in fewer instructions. Its last bits depend on the CPU.
    #[inline(always)]
    pub fn times_fused<S: Simd>(&self, simd: S, right: &DAffine3) -> Self {
        let (axes, zero) = (&right.matrix3, DVec4::ZERO);
        Self([
            self.times_vector_plus(simd, axes.x_axis, zero),
            self.times_vector_plus(simd, axes.y_axis, zero),
            self.times_vector_plus(simd, axes.z_axis, zero),
            self.times_vector_plus(simd, right.translation, self.0[3]),
        ])
    }

    #[inline(always)]
    fn times_vector_plus<S: Simd>(&self, simd: S, vector: DVec3, offset: DVec4) -> DVec4 {
        let mut sum = simd.load_f64(offset);
        sum = simd.load_f64(self.0[0]).mul_add(simd.load_f64(DVec4::splat(vector.x)), sum);
        sum = simd.load_f64(self.0[1]).mul_add(simd.load_f64(DVec4::splat(vector.y)), sum);
        sum = simd.load_f64(self.0[2]).mul_add(simd.load_f64(DVec4::splat(vector.z)), sum);
        sum.to_dvec4()
    }

    #[inline(always)]
    pub fn to_affine(self) -> DAffine3 {
        let [x, y, z, w] = self.0;
        DAffine3::from_cols(x.truncate(), y.truncate(), z.truncate(), w.truncate())
    }

    #[inline(always)]
    pub fn rounded<S: Simd>(self, simd: S) -> Affine3A {
        let [x, y, z, w] = self.0;
        Affine3A::from_cols(
            Vec3A::from_vec4(simd.load_f64(x).rounded()),
            Vec3A::from_vec4(simd.load_f64(y).rounded()),
            Vec3A::from_vec4(simd.load_f64(z).rounded()),
            Vec3A::from_vec4(simd.load_f64(w).rounded()),
        )
    }
}

impl From<&DAffine3> for PaddedAffine {
    #[inline(always)]
    fn from(affine: &DAffine3) -> Self {
        let (axes, moved) = (affine.matrix3, affine.translation);
        Self([axes.x_axis, axes.y_axis, axes.z_axis, moved].map(|column| column.extend(0.0)))
    }
}

/// An `f64` affine matrix, ready to be multiplied by many. Its numbers are laid out as they are needed
/// for the three vectors of a `DAffine3`, so a product needs no padding and no packing.
pub(crate) struct LeftFactor<S: Simd> {
    simd: S,
    /// For each axis, its components in the order of the product's twelve numbers.
    axes: [[S::F64x4; 3]; 3],
    /// For the last four numbers. Adding -0 changes no bit.
    translation: S::F64x4,
}

impl<S: Simd> LeftFactor<S> {
    #[inline(always)]
    pub fn new(simd: S, affine: &DAffine3) -> Self {
        #[inline(always)]
        fn repeated<S: Simd>(simd: S, DVec3 { x, y, z }: DVec3) -> [S::F64x4; 3] {
            let [a, b, c] =
                [DVec4::new(x, y, z, x), DVec4::new(y, z, x, y), DVec4::new(z, x, y, z)];
            [simd.load_f64(a), simd.load_f64(b), simd.load_f64(c)]
        }
        let (axes, DVec3 { x, y, z }) = (affine.matrix3, affine.translation);
        Self {
            simd,
            axes: [
                repeated(simd, axes.x_axis),
                repeated(simd, axes.y_axis),
                repeated(simd, axes.z_axis),
            ],
            translation: simd.load_f64(DVec4::new(-0.0, x, y, z)),
        }
    }

    /// The product, with the same bits as that of two `DAffine3`s.
    #[inline(always)]
    pub fn times(&self, right: &DAffine3) -> DAffine3 {
        let right = bytemuck::cast_ref(right);
        let (first, second) = (self.part::<3>(right), self.part::<2>(right));
        let third = self.part::<1>(right) + self.translation;
        bytemuck::cast([first.to_dvec4(), second.to_dvec4(), third.to_dvec4()])
    }

    /// The four numbers of the product of which `COUNT` end one column, and the others start the next.
    #[inline(always)]
    fn part<const COUNT: usize>(&self, right: &[f64; 12]) -> S::F64x4 {
        let (part, [x, y, z]) = (3 - COUNT, &self.axes);
        let from = |row: usize| DVec4::from_slice(&right[3 * part + row..]);
        x[part] * self.simd.spread::<COUNT>(from(0))
            + y[part] * self.simd.spread::<COUNT>(from(1))
            + z[part] * self.simd.spread::<COUNT>(from(2))
    }
}

#[cfg(test)]
mod tests {
    use glam::DQuat;

    use super::*;
    use crate::platform::simd::{Portable, with_simd};

    fn products<S: Simd>(simd: S, parent: &DAffine3, local: &LocalPose) -> [DAffine3; 3] {
        let (padded, local) = (PaddedAffine::from(parent), local_matrix(local));
        [
            padded.times(simd, &local).to_affine(),
            LeftFactor::new(simd, parent).times(&local),
            padded.times_fused(simd, &local).to_affine(),
        ]
    }

    #[test]
    fn any_instructions_give_the_product_of_plain_arithmetic() {
        let pose = |n: f64| LocalPose {
            translation: DVec3::new(1.9, -0.3, 0.7) * n,
            rotation: DQuat::from_scaled_axis(DVec3::new(0.1, -0.7, 0.3) * n),
            scale: DVec3::new(0.9, -1.1, 1.3) * n,
            shear: DVec3::new(0.1, 0.2, 0.3) * (n - 1.0),
        };
        let parent = pose(0.7).to_affine();
        for local in [1.0, 2.0].map(pose) {
            let expected = parent * local.to_affine();
            let widest = with_simd!(products(&parent, &local));
            for [padded, unpadded, fused] in [widest, products(Portable, &parent, &local)] {
                assert_eq!([padded, unpadded], [expected; 2]);
                assert!(fused.abs_diff_eq(expected, 1e-14));
            }
        }
    }
}
