use std::ops::{Deref, DerefMut, Mul};

use glam::{DAffine3, DMat3, DQuat, DVec3};
use serde::{Deserialize, Serialize};

/// An entity's pose in the world: an `f64` affine, so that shear and far coordinates survive.
///
/// Write it on a placement to move the placement. On a node, or any attached entity, it is an
/// output. A value written there is replaced, and on a node that is logged as an error. Edit the
/// [`TransformAttachment`](crate::TransformAttachment), or call
/// [`set_world_pose`](crate::systems::set_world_pose).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Transform64(pub DAffine3);

impl Transform64 {
    /// At the origin, unturned, at scale 1.
    pub const IDENTITY: Self = Self(DAffine3::IDENTITY);

    /// At this position, unturned, at scale 1.
    #[inline]
    pub fn from_xyz(x: f64, y: f64, z: f64) -> Self {
        Self(DAffine3::from_translation(DVec3::new(x, y, z)))
    }

    /// Scales, then rotates by a unit quaternion (`[x, y, z, w]`), then translates.
    #[inline]
    pub fn from_trs(
        translation: impl Into<[f64; 3]>,
        rotation: impl Into<[f64; 4]>,
        scale: impl Into<[f64; 3]>,
    ) -> Self {
        Self(LocalPose::from_trs(translation, rotation, scale).to_affine())
    }
}

impl Transform64 {
    /// The bits of NaNs, which no entry of a pose is likely to cancel.
    pub(crate) const FINGERPRINT_KEYS: [u64; 12] = {
        let (mut keys, mut index) = ([0; 12], 0);
        while index < keys.len() {
            let mixed = (2 * index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            keys[index] =
                (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) | 0x7ff << 52 | 1;
            index += 1;
        }
        keys
    };

    /// A hash of its bits. Keeping this in place of a copy halves the memory that an idle frame
    /// reads. It misses about one change in 2^50; or in 2^32, if several numbers change, and each by
    /// under a millionth.
    #[inline(always)]
    pub(crate) fn fingerprint(&self) -> u64 {
        let words = self.to_cols_array().map(f64::to_bits);
        let keyed: [u64; 12] =
            std::array::from_fn(|index| words[index] ^ Self::FINGERPRINT_KEYS[index]);
        // Products of halves suit vector instructions.
        keyed.iter().fold(0, |sum, word| sum.wrapping_add((word & 0xffff_ffff) * (word >> 32)))
    }
}

impl Deref for Transform64 {
    type Target = DAffine3;

    #[inline]
    fn deref(&self) -> &DAffine3 {
        &self.0
    }
}

impl DerefMut for Transform64 {
    #[inline]
    fn deref_mut(&mut self) -> &mut DAffine3 {
        &mut self.0
    }
}

impl Mul<&LocalPose> for Transform64 {
    type Output = Self;

    #[inline]
    fn mul(self, local: &LocalPose) -> Self {
        Self(self.0 * local.to_affine())
    }
}

/// A pose relative to a parent. Any affine matrix has one: see [`from_affine`](Self::from_affine).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LocalPose {
    /// The origin, in the parent's space.
    pub translation: DVec3,
    /// A unit quaternion.
    pub rotation: DQuat,
    /// Applied before the rotation.
    pub scale: DVec3,
    /// The xy, xz and yz entries of the upper triangular matrix whose diagonal is `scale`.
    /// Zero, unless the pose came from a sheared matrix.
    pub shear: DVec3,
}

impl LocalPose {
    /// The parent's own pose.
    pub const IDENTITY: Self = Self {
        translation: DVec3::ZERO,
        rotation: DQuat::IDENTITY,
        scale: DVec3::ONE,
        shear: DVec3::ZERO,
    };

    /// At this offset from the parent.
    #[inline]
    pub fn from_xyz(x: f64, y: f64, z: f64) -> Self {
        Self { translation: DVec3::new(x, y, z), ..Self::IDENTITY }
    }

    /// Scales, then rotates by a unit quaternion (`[x, y, z, w]`), then translates.
    #[inline]
    pub fn from_trs(
        translation: impl Into<[f64; 3]>,
        rotation: impl Into<[f64; 4]>,
        scale: impl Into<[f64; 3]>,
    ) -> Self {
        Self {
            translation: translation.into().into(),
            rotation: DQuat::from_array(rotation.into()),
            scale: scale.into().into(),
            shear: DVec3::ZERO,
        }
    }

    /// The pose that places points as `affine` does, be it sheared, mirrored or flat.
    /// A mirror shows as a negative x scale.
    pub fn from_affine(affine: DAffine3) -> Self {
        // A QR decomposition; where a column gives no direction, the later ones choose it.
        let DMat3 { x_axis: a, y_axis: b, z_axis: c } = affine.matrix3;
        let sign = if affine.matrix3.determinant() < 0.0 { -1.0 } else { 1.0 };
        let x = (a * sign).try_normalize().or(b.cross(c).try_normalize()).unwrap_or(DVec3::X);
        let across = |v: DVec3| {
            let rest = v.reject_from_normalized(x);
            (rest.length() > 1e-12 * v.length())
                .then(|| rest.normalize().reject_from_normalized(x).normalize())
        };
        let y = across(b).or(across(c.cross(x))).or(across(DVec3::Y)).unwrap_or(DVec3::Z);
        let z = x.cross(y);
        Self {
            translation: affine.translation,
            rotation: DQuat::from_mat3(&DMat3::from_cols(x, y, z)).normalize(),
            scale: DVec3::new(x.dot(a), y.dot(b), z.dot(c)),
            shear: DVec3::new(x.dot(b), x.dot(c), y.dot(c)),
        }
    }

    /// The matrix from this pose's space to its parent's.
    #[inline]
    pub fn to_affine(&self) -> DAffine3 {
        let DMat3 { x_axis: x, y_axis: y, z_axis: z } = DMat3::from_quat(self.rotation);
        let (scale, shear) = (self.scale, self.shear);
        DAffine3::from_cols(
            x * scale.x,
            y * scale.y + x * shear.x,
            z * scale.z + x * shear.y + y * shear.z,
            self.translation,
        )
    }
}

impl Default for LocalPose {
    fn default() -> Self {
        Self::IDENTITY
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn poses_that_differ_in_signs_and_small_numbers_have_different_fingerprints() {
        let entries = [0.0, 1.0, -1.0];
        let fingerprints: std::collections::HashSet<_> = (0..3_usize.pow(11))
            .map(|code| {
                let columns =
                    std::array::from_fn(|i| entries[code / 3_usize.pow(11 - i as u32) % 3]);
                Transform64(DAffine3::from_cols_array(&columns)).fingerprint()
            })
            .collect();
        assert_eq!(fingerprints.len(), 3_usize.pow(11));
    }

    #[test]
    fn every_matrix_of_small_integers_survives_decomposition() {
        // All 3^9 of them: sheared, mirrored, and of every rank.
        for code in 0..3_i32.pow(9) {
            let entries = std::array::from_fn(|i| f64::from(code / 3_i32.pow(i as u32) % 3 - 1));
            let affine =
                DAffine3::from_mat3_translation(DMat3::from_cols_array(&entries), DVec3::X);
            let again = LocalPose::from_affine(affine).to_affine();
            assert!(again.abs_diff_eq(affine, 1e-12), "{affine} became {again}");
        }
    }
}
