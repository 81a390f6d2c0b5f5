use glam::{DQuat, DVec3};
use std::sync::Arc;

use super::{
    joints::{Joints, part_way},
    part::Resolved,
};
use crate::base::pose::Transform64;
use crate::scene::character::unit_weight;

/// The joints of an [`Animator`](crate::Animator) that your physics poses. They come after its
/// clips and IK; the joints between and below them keep their animation.
///
/// ```
/// # use hecs_assets::*;
/// # let mut animator = Animator::playing("Fall");
/// # let bodies = [("hips", Transform64::IDENTITY)];
/// // In each frame while physics has the body:
/// for (joint, pose) in bodies {
///     animator.ragdoll_mut().set(joint, pose);
/// }
/// // To get up:
/// animator.play(Playback::new("Stand up").once());
/// animator.ragdoll_mut().release(0.4);
/// ```
#[derive(Clone, Debug)]
pub struct Ragdoll {
    /// Parents first, once they are resolved.
    pub(crate) joints: Vec<HeldJoint>,
    pub(crate) weight: f32,
    /// While it is being released, the share that is left and how much of it goes in a second.
    pub(crate) releasing: Option<(f32, f32)>,
}

#[derive(Clone, Debug)]
pub(crate) struct HeldJoint {
    pub name: Arc<str>,
    pub pose: Transform64,
    pub slot: Resolved<usize>,
    /// Its local pose before physics, while a frame blends the two.
    animated: (DVec3, DQuat),
}

impl Default for Ragdoll {
    fn default() -> Self {
        Self { joints: Vec::new(), weight: 1.0, releasing: None }
    }
}

impl Ragdoll {
    /// Holds a joint at this position and rotation in the world, until it is set again or released.
    /// Joints can be set in any order. It ends a release; a pose that is not finite is ignored.
    pub fn set(&mut self, joint: &str, pose: Transform64) {
        if !pose.is_finite() {
            return;
        }
        self.releasing = None;
        match self.joints.iter_mut().find(|held| *held.name == *joint) {
            Some(held) => held.pose = pose,
            None => {
                let (name, animated) = (joint.into(), Default::default());
                self.joints.push(HeldJoint { name, pose, slot: None, animated });
            }
        }
    }

    /// Sets how far its joints go from their animation to the poses that were set: from 0 to 1,
    /// which is the default. NaN counts as 0.
    pub fn set_weight(&mut self, weight: f32) {
        self.weight = unit_weight(weight);
    }

    /// Blends all joints back to their animation, from where they were last set in the world.
    pub fn release(&mut self, seconds: f32) {
        let left = self.releasing.map_or(1.0, |(left, _)| left);
        if seconds > 0.0 && self.is_active() {
            self.releasing = Some((left, (left / seconds).min(f32::MAX)));
        } else {
            self.joints.clear();
            self.releasing = None;
        }
    }

    /// Whether it holds any joint, or is still blending one back.
    pub fn is_active(&self) -> bool {
        !self.joints.is_empty()
    }

    pub(crate) fn advance(&mut self, seconds: f32) {
        if let Some((left, rate)) = &mut self.releasing {
            *left -= *rate * seconds;
            if *left <= 0.0 {
                self.release(0.0);
            }
        }
    }

    /// Local poses are blended, so that limbs keep their lengths on the way.
    pub(crate) fn apply(&mut self, joints: &mut Joints) {
        let weight = f64::from(unit_weight(self.weight * self.releasing.map_or(1.0, |it| it.0)));
        for held in self.joints.iter_mut().filter(|_| weight > 0.0) {
            let Some(Ok(slot)) = held.slot else { continue };
            let animated = joints.local(slot);
            held.animated = (animated.translation, animated.rotation);
            if let Some(local) = joints.local_for(slot, joints.from_world * held.pose.0) {
                joints.set_translation(slot, local.translation);
                joints.set_rotation(slot, local.rotation);
            }
        }
        for held in self.joints.iter().filter(|_| weight > 0.0 && weight < 1.0) {
            let Some(Ok(slot)) = held.slot else { continue };
            let (local, (translation, rotation)) = (joints.local(slot), held.animated);
            joints.set_translation(slot, translation.lerp(local.translation, weight));
            joints.set_rotation(slot, part_way(rotation, local.rotation, weight));
        }
    }
}
