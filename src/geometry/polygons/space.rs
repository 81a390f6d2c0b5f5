//! Axes and units.

use glam::{DAffine3, DMat3, DQuat, DVec3, Mat3, Vec2, Vec3};

use crate::base::pose::LocalPose;
use crate::scene::{Attribute, Geometry, Semantic, UvTransform, Values};

/// The change from a file's axes and unit to glTF's.
///
/// Applied to every vertex, local pose and bind matrix alike, it leaves no correcting node behind.
/// It also turns each node's own axes, so cameras and lights need aiming along -Z afterwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Space {
    axes: DMat3,
    metres: f64,
}

impl Space {
    /// glTF's own.
    pub const Y_UP: Self = Self::new(DVec3::X, DVec3::Y, DVec3::Z);
    /// Right-handed with Z up: `(x, z, -y)`.
    pub const Z_UP: Self = Self::new(DVec3::X, DVec3::NEG_Z, DVec3::Y);
    /// Left-handed with Y up, as in Unity: `(-x, y, z)`.
    pub const Y_UP_LEFT: Self = Self::new(DVec3::NEG_X, DVec3::Y, DVec3::Z);
    /// Left-handed with Z up, as in Unreal: `(x, z, y)`.
    pub const Z_UP_LEFT: Self = Self::new(DVec3::X, DVec3::Z, DVec3::Y);

    /// From where the file's axes point in glTF's space; each must lie along another of its axes.
    pub const fn new(x: DVec3, y: DVec3, z: DVec3) -> Self {
        Self { axes: DMat3::from_cols(x, y, z), metres: 1.0 }
    }

    /// These axes, with a unit of so many metres.
    pub const fn with_unit(self, metres: f64) -> Self {
        Self { metres, ..self }
    }

    pub fn point(&self, point: DVec3) -> DVec3 {
        self.axes * point * self.metres
    }

    pub fn direction(&self, direction: DVec3) -> DVec3 {
        self.axes * direction
    }

    pub fn rotation(&self, rotation: DQuat) -> DQuat {
        let axis = self.axes * rotation.xyz() * self.axes.determinant();
        DQuat::from_xyzw(axis.x, axis.y, axis.z, rotation.w)
    }

    /// Scale factors along the axes.
    pub fn scale(&self, scale: DVec3) -> DVec3 {
        self.axes.abs() * scale
    }

    /// A local, world or bind matrix.
    pub fn affine(&self, affine: DAffine3) -> DAffine3 {
        let matrix = self.axes * affine.matrix3 * self.axes.transpose();
        DAffine3::from_mat3_translation(matrix, self.point(affine.translation))
    }

    pub fn pose(&self, pose: LocalPose) -> LocalPose {
        if pose.shear != DVec3::ZERO {
            return LocalPose::from_affine(self.affine(pose.to_affine()));
        }
        LocalPose {
            translation: self.point(pose.translation),
            rotation: self.rotation(pose.rotation),
            scale: self.scale(pose.scale),
            ..pose
        }
    }

    /// Converts positions, normals, tangents and their morph offsets. A mirror also flips the
    /// winding and the bitangents, so the side that `(b - a) × (c - a)` pointed to stays the front.
    pub fn geometry(&self, geometry: &mut Geometry) {
        if *self == Self::Y_UP {
            return;
        }
        let morphs = geometry.morph_targets.iter_mut().flat_map(|target| &mut target.attributes);
        for values in geometry.attributes.iter_mut().chain(morphs) {
            self.attribute(values);
        }
        if self.axes.determinant() < 0.0 {
            geometry.flip_winding();
        }
    }

    fn attribute(&self, attribute: &mut Attribute) {
        let matrix: Mat3 = match attribute.semantic {
            Semantic::Position => (self.axes * self.metres).as_mat3(),
            Semantic::Normal | Semantic::Tangent => self.axes.as_mat3(),
            _ => return,
        };
        let (Values::F32(values), width @ 3..) = (&mut attribute.values, attribute.components)
        else {
            return;
        };
        let handedness = self.axes.determinant() as f32;
        for row in values.chunks_exact_mut(width) {
            (matrix * Vec3::from_slice(row)).write_to_slice(row);
            for sign in row[3..].iter_mut() {
                *sign *= handedness;
            }
        }
    }
}

/// A transform of texture coordinates whose origin is at the bottom left, for those whose origin is
/// at the top left. `rotation` is in radians, counter-clockwise.
pub(crate) fn uv_transform(offset: Vec2, rotation: f32, scale: Vec2) -> UvTransform {
    let top = offset + Vec2::from_angle(rotation).rotate(Vec2::new(0.0, scale.y));
    UvTransform { offset: [top.x, 1.0 - top.y], rotation, scale: scale.into() }
}
