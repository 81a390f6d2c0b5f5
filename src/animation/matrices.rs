//! From local poses to matrices in the model's space, and from those to joint matrices.

use std::ops::Range;

use glam::{Affine3A, Vec3A};

use super::{
    pose::{Pose, PoseGroup, RestPose},
    tracks::{load, store},
};
use crate::platform::simd::{F32x8, LANES, Lanes, Simd, with_simd};

/// Computes `slots` of `model`, which has a matrix for each slot, from `pose`. Parents come before
/// their children, and one that is out of range stands for the model's origin. The parents before
/// `slots` must be up to date.
pub(crate) fn local_to_model(
    pose: &Pose,
    rest: &RestPose,
    parents: &[u32],
    slots: Range<usize>,
    model: &mut [Affine3A],
) {
    with_simd!(local_to_model_with(pose, rest, parents, slots, model));
}

#[inline(always)]
pub(super) fn local_to_model_with<S: Simd>(
    simd: S,
    pose: &Pose,
    rest: &RestPose,
    parents: &[u32],
    slots: Range<usize>,
    model: &mut [Affine3A],
) {
    let (parents, model) = (&parents[..slots.end], &mut model[..slots.end]);
    // Most nodes follow their parent, whose matrix is then still in registers.
    let (mut last_slot, mut last) = (u32::MAX, Affine3A::IDENTITY);
    for index in slots.start / LANES..slots.end.div_ceil(LANES) {
        let locals = local_matrices(simd, pose.group(index).unwrap_or(&rest.groups[index]));
        for slot in slots.start.max(index * LANES)..slots.end.min((index + 1) * LANES) {
            if parents[slot] != last_slot {
                last = *model.get(parents[slot] as usize).unwrap_or(&Affine3A::IDENTITY);
            }
            let column = |at: usize| [0, 1, 2].map(|row| locals[at + row].0[slot % LANES]);
            last = multiply(simd, &last, [column(0), column(3), column(6), column(9)]);
            last_slot = slot as u32;
            model[slot] = last;
        }
    }
}

/// The twelve entries of each node's matrix, column by column.
#[inline(always)]
fn local_matrices<S: Simd>(simd: S, group: &PoseGroup) -> [Lanes; 12] {
    let [x, y, z, w] = load(simd, &group.rotation);
    let [scale_x, scale_y, scale_z] = load(simd, &group.scale);
    let [move_x, move_y, move_z] = load(simd, &group.translation);
    let (x2, y2, z2, one) = (x + x, y + y, z + z, simd.splat(1.0));
    let (xx, yy, zz, wx, wy, wz) = (x * x2, y * y2, z * z2, w * x2, w * y2, w * z2);
    store([
        (one - (yy + zz)) * scale_x,
        x.mul_add(y2, wz) * scale_x,
        (x * z2 - wy) * scale_x,
        (x * y2 - wz) * scale_y,
        (one - (xx + zz)) * scale_y,
        y.mul_add(z2, wx) * scale_y,
        x.mul_add(z2, wy) * scale_z,
        (y * z2 - wx) * scale_z,
        (one - (xx + yy)) * scale_z,
        move_x,
        move_y,
        move_z,
    ])
}

/// Writes for each joint its node's matrix in `model` times its inverse bind matrix. A joint whose
/// slot is out of range gets the latter alone.
pub(crate) fn joint_matrices(
    model: &[Affine3A],
    slots: &[u32],
    inverse_binds: &[Affine3A],
    joints: &mut [Affine3A],
) {
    with_simd!(joint_matrices_with(model, slots, inverse_binds, joints));
}

#[inline(always)]
pub(super) fn joint_matrices_with<S: Simd>(
    simd: S,
    model: &[Affine3A],
    slots: &[u32],
    inverse_binds: &[Affine3A],
    joints: &mut [Affine3A],
) {
    for ((joint, &slot), bind) in joints.iter_mut().zip(slots).zip(inverse_binds) {
        let node = model.get(slot as usize).unwrap_or(&Affine3A::IDENTITY);
        *joint = simd.multiply(node, bind);
    }
}

/// `left` times the matrix with these columns.
#[inline(always)]
fn multiply<S: Simd>(simd: S, left: &Affine3A, [x, y, z, w]: [[f32; 3]; 4]) -> Affine3A {
    let first = left.matrix3.x_axis;
    Affine3A::from_cols(
        finish_column(simd, left, x, first * x[0]),
        finish_column(simd, left, y, first * y[0]),
        finish_column(simd, left, z, first * z[0]),
        finish_column(simd, left, w, simd.mul_add_column(first, w[0], left.translation)),
    )
}

/// Adds the second and third terms of `left * column` to the first.
#[inline(always)]
fn finish_column<S: Simd>(simd: S, left: &Affine3A, column: [f32; 3], first: Vec3A) -> Vec3A {
    let sum = simd.mul_add_column(left.matrix3.y_axis, column[1], first);
    simd.mul_add_column(left.matrix3.z_axis, column[2], sum)
}
