//! Vector instructions, chosen at run time.
//!
//! A function that is generic over [`Simd`] is compiled once for each set of instructions, and
//! [`with_simd`] calls the best copy that the CPU can run. Mark that function, and all that it calls
//! with vectors, `#[inline(always)]`, and keep vectors out of closures: code that is not inlined is
//! compiled without the wider instructions.

use std::ops::{Add, Div, Mul, Sub};

use glam::{Affine3A, DVec4, UVec4, Vec3A, Vec4};

/// How many numbers an [`F32x8`] holds.
pub(crate) const LANES: usize = 8;

/// The numbers of an [`F32x8`], in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(32))]
pub(crate) struct Lanes(pub [f32; LANES]);

/// A set of vector instructions. Having a value of it proves that the CPU can run them.
pub(crate) trait Simd: Copy {
    type F32x8: F32x8;
    type F64x4: F64x4;

    fn load(self, lanes: &Lanes) -> Self::F32x8;
    fn load_f64(self, numbers: DVec4) -> Self::F64x4;
    /// `column * factor + sum`.
    fn mul_add_column(self, column: Vec3A, factor: f32, sum: Vec3A) -> Vec3A;
    /// `left * right`.
    fn multiply(self, left: &Affine3A, right: &Affine3A) -> Affine3A;

    #[inline(always)]
    fn splat(self, number: f32) -> Self::F32x8 {
        self.load(&Lanes([number; LANES]))
    }

    /// The first of `numbers` in the first `COUNT` lanes, from 1 to 3, and the last in the others.
    #[inline(always)]
    fn spread<const COUNT: usize>(self, numbers: DVec4) -> Self::F64x4 {
        let lane = |index| if index < COUNT { numbers.x } else { numbers.w };
        self.load_f64(DVec4::new(lane(0), lane(1), lane(2), lane(3)))
    }

    /// For each row, the wrapping sum over its words of their low half times their high half, after
    /// an exclusive or with `keys`.
    #[inline(always)]
    fn sums_of_products(self, rows: [&[u64; 12]; 4], keys: &[u64; 12]) -> [u64; 4] {
        let mut sums = [0_u64; 4];
        for (sum, row) in sums.iter_mut().zip(rows) {
            for index in 0..12 {
                let word = row[index] ^ keys[index];
                *sum = sum.wrapping_add((word & 0xffff_ffff) * (word >> 32));
            }
        }
        sums
    }

    /// A bit for each lane in which the bits of any of the three pairs differ.
    #[inline(always)]
    fn differing_lanes(self, left: [Vec4; 3], right: [Vec4; 3]) -> u32 {
        let [left, right]: [[UVec4; 3]; 2] = bytemuck::cast([left, right]);
        let bits = (left[0] ^ right[0]) | (left[1] ^ right[1]) | (left[2] ^ right[2]);
        bits.cmpne(UVec4::ZERO).bitmask()
    }
}

pub(crate) trait F32x8:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn to_lanes(self) -> Lanes;
    /// `self * factor + sum`, rounded once or twice.
    fn mul_add(self, factor: Self, sum: Self) -> Self;
    fn sqrt(self) -> Self;
    /// Negated in the lanes where `other` has its sign bit set.
    fn times_sign_of(self, other: Self) -> Self;
    /// A bit for each lane in which it is less than `other`.
    fn less_than(self, other: Self) -> u8;
    /// `positive` in the lanes where it is above 0, and `otherwise` in the others.
    fn if_positive(self, positive: Self, otherwise: Self) -> Self;
}

pub(crate) trait F64x4: Copy + Add<Output = Self> + Mul<Output = Self> {
    /// `self * factor + sum`, rounded once or twice.
    fn mul_add(self, factor: Self, sum: Self) -> Self;
    fn to_dvec4(self) -> DVec4;
    fn rounded(self) -> Vec4;
}

/// Calls `function(simd, arguments...)` with the best [`Simd`] that the CPU has.
macro_rules! with_simd {
    ($function:ident$(::<$constant:literal>)?($($argument:expr),* $(,)?)) => {
        match $crate::platform::simd::Widest::detect() {
            Some(simd) => simd.enable(
                #[inline(always)]
                || $function$(::<$constant>)?(simd, $($argument),*),
            ),
            None => $function$(::<$constant>)?($crate::platform::simd::Portable, $($argument),*),
        }
    };
}
pub(crate) use with_simd;

/// Runs `work`, which must be marked `#[inline(always)]`, compiled for the best instructions that the
/// CPU has. It is for plain arithmetic that the compiler can widen by itself.
#[inline(always)]
pub(crate) fn with_widest<T>(work: impl FnOnce() -> T) -> T {
    match Widest::detect() {
        Some(simd) => simd.enable(work),
        None => work(),
    }
}

/// What every CPU of the target has, through glam: NEON, SSE2, or plain arithmetic.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

#[derive(Clone, Copy)]
pub(crate) struct Halves(Vec4, Vec4);

impl Simd for Portable {
    type F32x8 = Halves;
    type F64x4 = DVec4;

    #[inline(always)]
    fn load(self, lanes: &Lanes) -> Halves {
        let [low, high]: [Vec4; 2] = bytemuck::cast(lanes.0);
        Halves(low, high)
    }

    #[inline(always)]
    fn load_f64(self, numbers: DVec4) -> DVec4 {
        numbers
    }

    #[inline(always)]
    fn mul_add_column(self, column: Vec3A, factor: f32, sum: Vec3A) -> Vec3A {
        column * factor + sum
    }

    #[inline(always)]
    fn multiply(self, left: &Affine3A, right: &Affine3A) -> Affine3A {
        *left * *right
    }
}

macro_rules! operators_by_halves {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Halves {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        }
    )*};
}
operators_by_halves!(Add add, Sub sub, Mul mul, Div div);

impl F32x8 for Halves {
    #[inline(always)]
    fn to_lanes(self) -> Lanes {
        Lanes(bytemuck::cast([self.0, self.1]))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        self * factor + sum
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.map(f32::sqrt), self.1.map(f32::sqrt))
    }

    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        self * Self(Vec4::ONE.copysign(other.0), Vec4::ONE.copysign(other.1))
    }

    #[inline(always)]
    fn less_than(self, other: Self) -> u8 {
        (self.0.cmplt(other.0).bitmask() | self.1.cmplt(other.1).bitmask() << 4) as u8
    }

    #[inline(always)]
    fn if_positive(self, positive: Self, otherwise: Self) -> Self {
        Self(
            Vec4::select(self.0.cmpgt(Vec4::ZERO), positive.0, otherwise.0),
            Vec4::select(self.1.cmpgt(Vec4::ZERO), positive.1, otherwise.1),
        )
    }
}

impl F64x4 for DVec4 {
    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        self * factor + sum
    }

    #[inline(always)]
    fn to_dvec4(self) -> DVec4 {
        self
    }

    #[inline(always)]
    fn rounded(self) -> Vec4 {
        self.as_vec4()
    }
}

/// Starts loading `values` into the cache, where the target can.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    prefetch_bytes(values.as_ptr().cast(), size_of_val(values));
}

/// Starts loading the memory a page after `value`. It pays in a pass over things that were allocated
/// one after another, which stops too often for the CPU to see where it is going.
#[inline(always)]
pub(crate) fn prefetch_ahead<T>(value: &T) {
    prefetch_after(value, 4096);
}

/// Starts loading as much memory as `value` takes, this many bytes after it.
#[inline(always)]
pub(crate) fn prefetch_after<T>(value: &T, bytes: usize) {
    prefetch_bytes(std::ptr::from_ref(value).cast::<u8>().wrapping_add(bytes), size_of::<T>());
}

/// Like [`prefetch_after`], for a pass that goes backwards.
#[inline(always)]
pub(crate) fn prefetch_before<T>(value: &T, bytes: usize) {
    prefetch_after(value, bytes.wrapping_neg());
}

/// Starts loading the memory that the next `count` pushes to `list` will write.
#[inline(always)]
pub(crate) fn prefetch_room<T>(list: &[T], count: usize) {
    prefetch_bytes(list.as_ptr_range().end.cast(), count * size_of::<T>());
}

#[cfg(target_arch = "x86_64")]
use super::avx2::prefetch_bytes;

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_bytes(_: *const u8, _: usize) {}

/// The instructions that some CPUs of the target have beyond [`Portable`].
#[cfg(target_arch = "x86_64")]
pub(crate) type Widest = super::avx2::Avx2;
#[cfg(target_arch = "wasm32")]
pub(crate) type Widest = super::web::simd128::Simd128;
#[cfg(not(any(target_arch = "x86_64", target_arch = "wasm32")))]
pub(crate) type Widest = Portable;

#[cfg(not(any(target_arch = "x86_64", target_arch = "wasm32")))]
impl Portable {
    pub fn detect() -> Option<Self> {
        Some(Self)
    }

    #[inline(always)]
    pub fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }
}
