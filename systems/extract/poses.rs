//! Writing world poses to transform rows. It is the inner loop of a frame in which much moves.

use glam::{DVec4, Vec4};

use super::{rows::MatrixRow, steps::Step, tables::Tables};
use crate::base::pose::Transform64;
use crate::platform::simd::{Portable, Simd, with_simd};

/// How many entities are looked up before their rows are written. Each step is then a loop that is
/// small enough to keep its state in registers.
pub(super) const BATCH: usize = 64;

/// A transform row, and the pose that it must have.
pub(super) type RowPose<'a> = (u32, &'a Transform64);

/// Fills the places of a batch that are not in use.
pub(super) const NO_POSE: RowPose = (0, &Transform64::IDENTITY);

/// A bit for each lane of a [`MatrixRow`] that is not the translation's.
const AXES: u32 = 0b0111;

impl Tables {
    #[inline(always)]
    pub(super) fn set_pose(&mut self, row: u32, pose: &Transform64) {
        self.set_pose_with(Portable, row, pose);
    }

    #[inline(always)]
    pub(super) fn set_pose_with(&mut self, simd: impl Simd, row: u32, pose: &Transform64) {
        if self.has_index() {
            self.keep_translation(row, &pose.translation);
        }
        let new = MatrixRow::rows_of(simd, pose, self.offset(simd));
        let place = &mut self.transforms.unmarked_mut()[row as usize];
        let old: [Vec4; 3] = bytemuck::cast(*place);
        let lanes = simd.differing_lanes(old, new);
        if lanes == 0 {
            return;
        }
        *place = bytemuck::cast(new);
        self.transforms.mark(row as usize);
        if lanes & AXES != 0 {
            if self.has_index() {
                self.note_step(Step::of_axes(row, old, new));
            }
            self.set_mirroring(row, bytemuck::cast::<_, MatrixRow>(new).mirrors());
        }
    }

    /// Like [`set_pose`](Self::set_pose) for each, of at most [`BATCH`].
    #[inline(never)]
    pub(super) fn set_poses(&mut self, poses: &[RowPose]) {
        match self.has_index() {
            true => with_simd!(set_each::<true>(self, poses)),
            false => with_simd!(set_each::<false>(self, poses)),
        }
    }

    /// Added to the last four numbers of a pose, it subtracts the origin.
    #[inline(always)]
    pub(super) fn offset<S: Simd>(&self, simd: S) -> S::F64x4 {
        simd.load_f64(-DVec4::new(0.0, self.origin.x, self.origin.y, self.origin.z))
    }

    #[inline(always)]
    pub(super) fn has_index(&self) -> bool {
        self.translations.is_some()
    }
}

/// `HAS_INDEX` says whether the spatial index has started, so that a world without one runs none of
/// its code.
#[inline(always)]
fn set_each<const HAS_INDEX: bool>(simd: impl Simd, tables: &mut Tables, poses: &[RowPose]) {
    assert!(poses.len() <= BATCH);
    if HAS_INDEX {
        poses.iter().for_each(|&(row, pose)| tables.keep_translation(row, &pose.translation));
    }
    // For each of `poses`, the lanes in which its row has changed.
    let mut changes = [0_u8; BATCH];
    let (offset, row_count) = (tables.offset(simd), tables.transforms.len());
    let rows = tables.transforms.unmarked_mut();
    for (&(row, pose), change) in poses.iter().zip(&mut changes) {
        let place = &mut rows[row as usize];
        let (old, new) = (bytemuck::cast(*place), MatrixRow::rows_of(simd, pose, offset));
        let lanes = simd.differing_lanes(old, new);
        if lanes != 0 {
            *place = bytemuck::cast(new);
            *change = lanes as u8;
            if HAS_INDEX && lanes & AXES != 0 {
                tables.steps.push(Step::of_axes(row, old, new), row_count);
            }
        }
    }
    let all_lanes = u32::from(changes.iter().fold(0, |all, lanes| all | lanes));
    if all_lanes == 0 {
        return;
    }
    let changed = poses.iter().zip(changes).filter(|(_, lanes)| *lanes != 0);
    let first = poses[0].0;
    let gaps = (first..).zip(poses).fold(0, |bits, (next, &(row, _))| bits | (next ^ row));
    if gaps == 0 && changes.iter().fold(true, |all, &lanes| all & (lanes != 0)) {
        tables.transforms.mark_all(first as usize..first as usize + BATCH);
    } else {
        changed.clone().for_each(|(&(row, _), _)| tables.transforms.mark(row as usize));
    }
    if all_lanes & AXES != 0 {
        for (&(row, _), _) in changed.filter(|&(_, lanes)| u32::from(lanes) & AXES != 0) {
            tables.set_mirroring(row, tables.transforms[row as usize].mirrors());
        }
    }
}
