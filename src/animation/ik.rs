use std::f32::consts::PI;

use glam::{DVec3, Vec3};

use super::part::{Part, Resolved};
use crate::scene::character::{IkChain, IkTarget, Pole, unit_weight};

/// A chain of joints that turns towards a target in the world, after its
/// [`Animator`](crate::Animator)'s clips and layers. With no target, it costs next to nothing.
///
/// ```
/// # use hecs_assets::{glam::*, *};
/// let mut animator = Animator::playing("Walk");
/// animator.add_ik("look", Ik::aim([("chest", 0.3), ("head", 1.0)]).with_max_angle(1.2));
/// animator.add_ik("left foot", Ik::two_bone(["thigh.l", "shin.l", "foot.l"]).with_pelvis("hips"));
/// // In each frame:
/// animator.ik_mut("look").set_target(dvec3(4.0, 1.7, 9.0));
/// animator.ik_mut("left foot").set_target(IkTarget::Ground { point: DVec3::ZERO, normal: DVec3::Y });
/// ```
#[derive(Clone, Debug)]
pub struct Ik {
    pub(crate) part: Part,
    /// `None` until something defines it.
    pub(crate) chain: Option<IkChain>,
    pub(crate) target: IkTarget,
    /// The pole that the game has set, which comes before the chain's.
    pub(crate) pole: Option<Pole>,
    pub(crate) resolved: Resolved<IkSlots>,
    /// For a foot on the ground, its place in the model's space before the pelvis was lowered.
    pub(crate) foothold: Option<Foothold>,
}

/// An [`IkChain`] in one model.
#[derive(Clone, Debug)]
pub(crate) enum IkSlots {
    Aim {
        /// Never empty. Each is above the next.
        joints: Vec<(usize, f32)>,
        /// In the last joint's space.
        forward: DVec3,
        limit: f64,
    },
    TwoBone {
        joints: [usize; 3],
        pole: Option<Pole>,
        pelvis: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Foothold {
    /// Where the foot belongs.
    pub goal: glam::DAffine3,
    /// The pelvis, and how far it must sink for this foot.
    pub sink: Option<(usize, f64)>,
}

impl Ik {
    /// Points the last of these joints at the target. Each must be above the next, and takes its
    /// share, from 0 to 1, of the turn that those before it have left; so give the last 1.
    pub fn aim<'a>(joints: impl IntoIterator<Item = (&'a str, f32)>) -> Self {
        let joints = joints.into_iter().map(|(name, share)| (name.into(), unit_weight(share)));
        Self::of(Some(IkChain::Aim { joints: joints.collect(), forward: Vec3::Z, limit: PI }))
    }

    /// Bends a limb at the first two of these joints, so that the third reaches the target, or
    /// comes as near as it can. Each must be above the next; there may be others between them.
    pub fn two_bone(joints: [&str; 3]) -> Self {
        Self::of(Some(IkChain::TwoBone {
            joints: joints.map(Into::into),
            pole: None,
            pelvis: None,
        }))
    }

    pub(crate) fn of(chain: Option<IkChain>) -> Self {
        let (part, target) = Default::default();
        Self { part, chain, target, pole: None, resolved: None, foothold: None }
    }

    /// For an aim: where its last joint looks in the rest pose, in the model's space. By default +Z.
    #[must_use]
    pub fn with_forward(mut self, direction: Vec3) -> Self {
        if let Some(IkChain::Aim { forward, .. }) = &mut self.chain {
            *forward = direction.normalize_or(Vec3::Z);
        }
        self
    }

    /// For an aim: turning at most this many radians from where the clips have it look.
    #[must_use]
    pub fn with_max_angle(mut self, radians: f32) -> Self {
        if let Some(IkChain::Aim { limit, .. }) = &mut self.chain {
            *limit = if radians > 0.0 { radians.min(PI) } else { 0.0 };
        }
        self
    }

    /// For a leg: this joint sinks where the [ground](IkTarget::Ground) is below the placement, by
    /// as much as the lowest of its feet does.
    #[must_use]
    pub fn with_pelvis(mut self, joint: &str) -> Self {
        if let Some(IkChain::TwoBone { pelvis, .. }) = &mut self.chain {
            *pelvis = Some(joint.into());
        }
        self
    }

    /// With this [pole](Self::set_pole).
    #[must_use]
    pub fn with_pole(mut self, pole: Pole) -> Self {
        self.set_pole(pole);
        self
    }

    /// With this [weight](Self::set_weight).
    #[must_use]
    pub fn with_weight(mut self, weight: f32) -> Self {
        self.set_weight(weight);
        self
    }

    /// What it reaches for.
    pub fn target(&self) -> IkTarget {
        self.target
    }

    /// Sets what it reaches for from now on. A target that is not finite counts as none.
    pub fn set_target(&mut self, target: impl Into<IkTarget>) {
        self.target = Some(target.into()).filter(IkTarget::is_finite).unwrap_or_default();
    }

    /// Sets where a limb's middle joint points. Without a pole, it keeps the side that the clips
    /// give it. A pole that is not finite counts as none.
    pub fn set_pole(&mut self, pole: impl Into<Option<Pole>>) {
        self.pole = pole.into().filter(Pole::is_finite);
    }

    /// Its weight, times the parameter that its graph weights it by.
    pub fn weight(&self) -> f32 {
        self.part.weight()
    }

    /// Sets how much of its turn it makes, from 0 to 1. NaN counts as 0.
    pub fn set_weight(&mut self, weight: f32) {
        self.part.set_weight(weight);
    }

    /// Its slots, if it changes the pose.
    pub(crate) fn active_slots(&self) -> Option<&IkSlots> {
        let is_active = self.target != IkTarget::None && self.weight() > 0.0;
        self.resolved.as_ref().filter(|_| is_active)?.as_ref().ok()
    }
}
