//! What a character is set up with, as plain data: masks, root motion and inverse kinematics.

use std::collections::BTreeMap;

use glam::{BVec3, DQuat, DVec3, Vec3};
use serde::{Deserialize, Serialize};

use crate::base::format::is_default;

/// How much of an [`AnimationLayer`](crate::AnimationLayer) reaches each joint: from 0 to 1, and 0 for a joint that
/// it does not name. Where subtrees overlap, the innermost counts.
///
/// ```
/// # use hecs_assets::JointMask;
/// let upper_body = JointMask::of("chest").with_joint("spine", 0.5).with_subtree("head", 0.0);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JointMask {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) subtrees: BTreeMap<String, f32>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) joints: BTreeMap<String, f32>,
}

impl JointMask {
    /// All of the joint with this name or [path](crate::Prefab::find), and of what is below it.
    pub fn of(joint: &str) -> Self {
        Self::default().with_subtree(joint, 1.0)
    }

    /// With this weight for a joint and what is below it.
    #[must_use]
    pub fn with_subtree(mut self, joint: &str, weight: f32) -> Self {
        self.subtrees.insert(joint.into(), unit_weight(weight));
        self
    }

    /// With this weight for one joint alone.
    #[must_use]
    pub fn with_joint(mut self, joint: &str, weight: f32) -> Self {
        self.joints.insert(joint.into(), unit_weight(weight));
        self
    }
}

/// Clamped to the range from 0 to 1. NaN becomes 0.
#[inline]
pub(crate) fn unit_weight(weight: f32) -> f32 {
    if weight > 0.0 { weight.min(1.0) } else { 0.0 }
}

/// Takes the travel and turning of one joint out of an [`Animator`](crate::Animator)'s clips, and
/// moves the placement by them instead. Axes are the model's.
///
/// ```
/// # use hecs_assets::*;
/// let mut animator = Animator::playing("Walk");
/// animator.set_root_motion(RootMotion::of("hips").with_turn(None));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RootMotion {
    pub(crate) joint: String,
    pub(crate) travel: BVec3,
    pub(crate) turn: Option<Vec3>,
    pub(crate) applied: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) velocities: BTreeMap<String, Vec3>,
}

impl RootMotion {
    /// The travel of this joint along X and Z, and its turning about Y, applied to the placement.
    pub fn of(joint: &str) -> Self {
        let travel = BVec3::new(true, false, true);
        let velocities = BTreeMap::new();
        Self { joint: joint.into(), travel, turn: Some(Vec3::Y), applied: true, velocities }
    }

    /// Taking the travel along these axes. Along the others it stays in the pose.
    #[must_use]
    pub fn with_travel(self, axes: BVec3) -> Self {
        Self { travel: axes, ..self }
    }

    /// Taking the turning about this axis, or with `None` leaving it in the pose.
    #[must_use]
    pub fn with_turn(self, axis: impl Into<Option<Vec3>>) -> Self {
        Self { turn: axis.into().and_then(Vec3::try_normalize), ..self }
    }

    /// Giving the clip with this name a steady travel, in units for each second of the clip, if it
    /// plays on the spot. A clip that travels keeps its own path.
    #[must_use]
    pub fn with_velocity(mut self, clip: &str, velocity: Vec3) -> Self {
        self.velocities
            .insert(clip.into(), if velocity.is_finite() { velocity } else { Vec3::ZERO });
        self
    }

    /// Leaving the placement where it is, for your physics to move by
    /// [`Animator::root_motion_delta`](crate::Animator::root_motion_delta).
    #[must_use]
    pub fn unapplied(self) -> Self {
        Self { applied: false, ..self }
    }

    /// One that takes nothing.
    pub(crate) fn off() -> Self {
        Self::of("").with_travel(BVec3::FALSE).with_turn(None)
    }

    pub(crate) fn is_off(&self) -> bool {
        !self.travel.any() && self.turn.is_none()
    }
}

/// What an [`Ik`](crate::Ik) reaches for, in the world. A `DVec3` converts to a point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IkTarget {
    /// Nothing: the pose stays as the clips made it.
    #[default]
    None,
    /// A point to aim at, or for a limb to end at.
    Point(DVec3),
    /// A point, and the rotation that a limb's last joint takes there.
    Pose(DVec3, DQuat),
    /// The plane under a foot, as a ray cast finds it. The foot is as high above it as the clips
    /// have it above the placement's origin, and tilts with it.
    Ground {
        /// Any point of the plane.
        point: DVec3,
        /// Its normal, of any length.
        normal: DVec3,
    },
}

impl IkTarget {
    pub(crate) fn is_finite(&self) -> bool {
        match self {
            Self::None => true,
            Self::Point(point) => point.is_finite(),
            Self::Pose(point, rotation) => point.is_finite() && rotation.is_finite(),
            Self::Ground { point, normal } => point.is_finite() && normal.is_finite(),
        }
    }
}

impl From<DVec3> for IkTarget {
    fn from(point: DVec3) -> Self {
        Self::Point(point)
    }
}

/// Where the knee or elbow of a [two-bone](crate::Ik::two_bone) limb points.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pole {
    /// Along a direction in the model's space.
    Direction(Vec3),
    /// Towards a point in the world.
    Point(DVec3),
}

impl Pole {
    pub(crate) fn is_finite(&self) -> bool {
        match self {
            Self::Direction(direction) => direction.is_finite(),
            Self::Point(point) => point.is_finite(),
        }
    }
}

/// The joints that an `Ik` turns, by name, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum IkChain {
    Aim {
        /// Each with its share of the turn that those before it have left.
        joints: Vec<(String, f32)>,
        /// Where the last joint looks at rest, in the model's space.
        forward: Vec3,
        /// In radians.
        limit: f32,
    },
    TwoBone {
        joints: [String; 3],
        pole: Option<Pole>,
        pelvis: Option<String>,
    },
}
