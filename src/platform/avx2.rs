//! [`Simd`] by AVX2 and FMA.
//!
//! SAFETY, for the whole file: these intrinsics touch no memory, and are unsafe only on a CPU that
//! lacks them. An [`Avx2`] is made only once both are detected, and a vector only from an `Avx2`.
#![allow(unsafe_code)]

use std::{
    arch::x86_64::*,
    ops::{Add, Div, Mul, Sub},
};

use bytemuck::cast;
use glam::{Affine3A, DVec4, Vec3A, Vec4};

use super::simd::{F32x8, F64x4, Lanes, Simd};

#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

#[derive(Clone, Copy)]
pub(crate) struct Singles(__m256);

#[derive(Clone, Copy)]
pub(crate) struct Doubles(__m256d);

impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }

    /// Runs `work`. What is inlined into it is compiled with these instructions.
    #[inline(always)]
    pub fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        unsafe { run(work) }
    }
}

impl Simd for Avx2 {
    type F32x8 = Singles;
    type F64x4 = Doubles;

    #[inline(always)]
    fn load(self, lanes: &Lanes) -> Singles {
        Singles(cast(lanes.0))
    }

    #[inline(always)]
    fn splat(self, number: f32) -> Singles {
        Singles(unsafe { _mm256_set1_ps(number) })
    }

    #[inline(always)]
    fn load_f64(self, numbers: DVec4) -> Doubles {
        Doubles(unsafe { _mm256_setr_pd(numbers.x, numbers.y, numbers.z, numbers.w) })
    }

    #[inline(always)]
    fn mul_add_column(self, column: Vec3A, factor: f32, sum: Vec3A) -> Vec3A {
        cast(unsafe { _mm_fmadd_ps(cast(column), _mm_set1_ps(factor), cast(sum)) })
    }

    #[inline(always)]
    fn differing_lanes(self, left: [Vec4; 3], right: [Vec4; 3]) -> u32 {
        let [a, b]: [[__m128i; 3]; 2] = cast([left, right]);
        unsafe {
            let same = _mm_and_si128(_mm_cmpeq_epi32(a[0], b[0]), _mm_cmpeq_epi32(a[1], b[1]));
            let same = _mm_and_si128(same, _mm_cmpeq_epi32(a[2], b[2]));
            _mm_movemask_ps(cast(same)) as u32 ^ 0b1111
        }
    }

    #[inline(always)]
    fn spread<const COUNT: usize>(self, numbers: DVec4) -> Doubles {
        let numbers = cast(numbers);
        Doubles(match COUNT {
            1 => unsafe { _mm256_permute4x64_pd::<0b11_11_11_00>(numbers) },
            2 => unsafe { _mm256_permute4x64_pd::<0b11_11_00_00>(numbers) },
            _ => unsafe { _mm256_permute4x64_pd::<0b11_00_00_00>(numbers) },
        })
    }

    /// The lanes of all four are summed together, in half the instructions.
    #[inline(always)]
    fn sums_of_products(self, rows: [&[u64; 12]; 4], keys: &[u64; 12]) -> [u64; 4] {
        let keys: [__m256i; 3] = cast(*keys);
        unsafe {
            let mut sums = [_mm256_setzero_si256(); 4];
            for (sum, row) in sums.iter_mut().zip(rows) {
                let words: [__m256i; 3] = cast(*row);
                for part in 0..3 {
                    let keyed = _mm256_xor_si256(words[part], keys[part]);
                    let products = _mm256_mul_epu32(keyed, _mm256_srli_epi64::<32>(keyed));
                    *sum = _mm256_add_epi64(*sum, products);
                }
            }
            let [a, b, c, d] = sums;
            let ab = _mm256_add_epi64(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
            let cd = _mm256_add_epi64(_mm256_unpacklo_epi64(c, d), _mm256_unpackhi_epi64(c, d));
            let crossed = _mm256_permute2x128_si256::<0x21>(ab, cd);
            cast(_mm256_add_epi64(_mm256_blend_epi32::<0xf0>(ab, cd), crossed))
        }
    }

    /// Two columns of the product at a time.
    #[inline(always)]
    fn multiply(self, left: &Affine3A, right: &Affine3A) -> Affine3A {
        let [x, y, z, w]: [__m128; 4] = cast(*left);
        let [first, last]: [__m256; 2] = cast(*right);
        unsafe {
            let (x, y, z) = (_mm256_set_m128(x, x), _mm256_set_m128(y, y), _mm256_set_m128(z, z));
            let w = _mm256_set_m128(w, _mm_setzero_ps());
            let mut sums = [
                _mm256_mul_ps(x, _mm256_permute_ps::<0x00>(first)),
                _mm256_fmadd_ps(x, _mm256_permute_ps::<0x00>(last), w),
            ];
            for (sum, columns) in sums.iter_mut().zip([first, last]) {
                *sum = _mm256_fmadd_ps(y, _mm256_permute_ps::<0x55>(columns), *sum);
                *sum = _mm256_fmadd_ps(z, _mm256_permute_ps::<0xaa>(columns), *sum);
            }
            cast(sums)
        }
    }
}

/// SAFETY: every x86-64 CPU has this instruction, and it faults on no address.
#[inline(always)]
pub(super) fn prefetch_bytes(start: *const u8, length: usize) {
    for line in 0..length.div_ceil(64) {
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(64 * line).cast()) }
    }
}

macro_rules! operators {
    ($($vector:ident $operator:ident $method:ident $intrinsic:ident,)*) => {$(
        impl $operator for $vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        }
    )*};
}
operators! {
    Singles Add add _mm256_add_ps,
    Singles Sub sub _mm256_sub_ps,
    Singles Mul mul _mm256_mul_ps,
    Singles Div div _mm256_div_ps,
    Doubles Add add _mm256_add_pd,
    Doubles Mul mul _mm256_mul_pd,
}

impl F32x8 for Singles {
    #[inline(always)]
    fn to_lanes(self) -> Lanes {
        Lanes(cast(self.0))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        Self(unsafe { _mm256_fmadd_ps(self.0, factor.0, sum.0) })
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(unsafe { _mm256_sqrt_ps(self.0) })
    }

    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        Self(unsafe { _mm256_xor_ps(self.0, _mm256_and_ps(other.0, _mm256_set1_ps(-0.0))) })
    }

    #[inline(always)]
    fn less_than(self, other: Self) -> u8 {
        unsafe { _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0)) as u8 }
    }

    #[inline(always)]
    fn if_positive(self, positive: Self, otherwise: Self) -> Self {
        unsafe {
            let is_positive = _mm256_cmp_ps::<_CMP_GT_OQ>(self.0, _mm256_setzero_ps());
            Self(_mm256_blendv_ps(otherwise.0, positive.0, is_positive))
        }
    }
}

impl F64x4 for Doubles {
    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        Self(unsafe { _mm256_fmadd_pd(self.0, factor.0, sum.0) })
    }

    #[inline(always)]
    fn to_dvec4(self) -> DVec4 {
        cast(self.0)
    }

    #[inline(always)]
    fn rounded(self) -> Vec4 {
        cast(unsafe { _mm256_cvtpd_ps(self.0) })
    }
}
