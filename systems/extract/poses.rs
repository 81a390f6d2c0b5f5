//! Writing world poses to transform rows. It is the inner loop of a frame in which much moves.

use glam::{DVec4, Vec4};

use super::{rows::MatrixRow, steps::Step, tables::Tables};
use crate::base::pose::Transform64;
use crate::platform::simd::{Portable, Simd};

/// Marks neighbouring rows together, when it moves on from them or is dropped. `HAS_INDEX` says
/// whether the spatial index has started, so that a world without one runs none of its code.
pub(super) struct PoseWriter<'a, S: Simd, const HAS_INDEX: bool> {
    tables: &'a mut Tables,
    simd: S,
    offset: S::F64x4,
    /// A bit for each changed row among the 64 from `64 * word` on.
    marks: u64,
    word: u32,
}

impl<'a, S: Simd, const HAS_INDEX: bool> PoseWriter<'a, S, HAS_INDEX> {
    #[inline(always)]
    pub fn new(simd: S, tables: &'a mut Tables) -> Self {
        let offset = tables.offset(simd);
        Self { tables, simd, offset, marks: 0, word: 0 }
    }

    #[inline(always)]
    pub fn set(&mut self, row: u32, pose: &Transform64) {
        const AXES: u32 = 0b0111;
        if HAS_INDEX {
            self.tables.keep_translation(row, &pose.translation);
        }
        let place = &mut self.tables.transforms.unmarked_mut()[row as usize];
        let new = MatrixRow::rows_of(self.simd, pose, self.offset);
        let old: [Vec4; 3] = bytemuck::cast(*place);
        let columns = self.simd.differing_lanes(old, new);
        if columns == 0 {
            return;
        }
        *place = bytemuck::cast(new);
        if row / 64 != self.word {
            self.flush();
            self.word = row / 64;
        }
        self.marks |= 1 << (row % 64);
        if columns & AXES != 0 {
            if HAS_INDEX {
                self.tables.note_step(Step::of_axes(row, old, new));
            }
            self.tables.set_mirroring(row, pose.matrix3.determinant() < 0.0);
        }
    }

    #[inline(always)]
    fn flush(&mut self) {
        if self.marks != 0 {
            let marks = std::mem::take(&mut self.marks);
            self.tables.transforms.mark_word(64 * self.word as usize, marks);
        }
    }
}

impl<S: Simd, const HAS_INDEX: bool> Drop for PoseWriter<'_, S, HAS_INDEX> {
    #[inline(always)]
    fn drop(&mut self) {
        self.flush();
    }
}

impl Tables {
    #[inline(always)]
    pub(super) fn set_pose(&mut self, row: u32, pose: &Transform64) {
        self.set_pose_with(Portable, row, pose);
    }

    #[inline(always)]
    pub(super) fn set_pose_with(&mut self, simd: impl Simd, row: u32, pose: &Transform64) {
        match self.has_index() {
            true => PoseWriter::<_, true>::new(simd, self).set(row, pose),
            false => PoseWriter::<_, false>::new(simd, self).set(row, pose),
        }
    }

    /// Like [`set_pose`](Self::set_pose), for a row that has no mesh yet.
    #[inline(always)]
    pub(super) fn set_first_pose(&mut self, simd: impl Simd, row: u32, pose: &Transform64) {
        if self.has_index() {
            return PoseWriter::<_, true>::new(simd, self).set(row, pose);
        }
        let new = MatrixRow::rows_of(simd, pose, self.offset(simd));
        self.transforms.unmarked_mut()[row as usize] = bytemuck::cast(new);
        self.transforms.mark(row as usize);
        self.mirrors[row as usize] = pose.matrix3.determinant() < 0.0;
    }

    /// Added to the last four numbers of a pose, it subtracts the origin.
    #[inline(always)]
    fn offset<S: Simd>(&self, simd: S) -> S::F64x4 {
        simd.load_f64(-DVec4::new(0.0, self.origin.x, self.origin.y, self.origin.z))
    }

    #[inline(always)]
    pub(super) fn has_index(&self) -> bool {
        self.translations.is_some()
    }
}
