use std::ops::{Deref, DerefMut};

use super::{
    part::{Part, Resolved},
    playback::Playback,
    player::ClipPlayer,
};
use crate::platform::simd::{LANES, Lanes};
use crate::scene::character::JointMask;

/// Clips that play over those of an [`Animator`](crate::Animator), and over its earlier layers.
///
/// It dereferences to a [`ClipPlayer`], which plays its clips or follows its graph. It changes only
/// what those clips drive, and with none it costs next to nothing.
///
/// ```
/// # use hecs_assets::*;
/// let mut animator = Animator::playing("Run");
/// animator.add_layer("upper body", AnimationLayer::new().with_mask(JointMask::of("chest")));
/// animator.add_layer("breath", AnimationLayer::new().additive(ReferencePose::FirstFrame)).play("Pant");
/// // Later:
/// animator.layer_mut("upper body").one_shot("Attack", 0.1, 0.2);
/// animator.layer_mut("breath").set_weight(0.5);
/// ```
#[derive(Clone, Debug, Default)]
pub struct AnimationLayer {
    pub(crate) part: Part,
    pub(crate) player: ClipPlayer,
    pub(crate) mask: Option<JointMask>,
    pub(crate) additive: Option<ReferencePose>,
    /// The mask by group; empty if there is none.
    pub(crate) resolved: Resolved<Vec<Lanes>>,
}

/// What an [additive](AnimationLayer::additive) layer takes the difference of its clips from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ReferencePose {
    /// The model's rest pose.
    Rest,
    /// Each clip's own pose at time 0.
    FirstFrame,
    /// One clip's pose at one time, such as `Playback::new("Idle").at(0.5)`.
    Of(Playback),
}

impl AnimationLayer {
    /// One that overrides the whole model at weight 1, and plays nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reaching only these joints, and the morph weights of these nodes.
    #[must_use]
    pub fn with_mask(mut self, mask: JointMask) -> Self {
        self.set_mask(mask);
        self
    }

    /// With this [weight](Self::set_weight).
    #[must_use]
    pub fn with_weight(mut self, weight: f32) -> Self {
        self.set_weight(weight);
        self
    }

    /// Adding the difference between its clips and `reference` to the pose below.
    #[must_use]
    pub fn additive(self, reference: ReferencePose) -> Self {
        Self { additive: Some(reference), ..self }
    }

    /// The name that its animator knows it by.
    pub fn name(&self) -> &str {
        &self.part.name
    }

    /// Its weight, times the parameter that its graph weights it by.
    #[inline]
    pub fn weight(&self) -> f32 {
        self.part.weight()
    }

    /// Sets how much of it shows, from 0 to 1. NaN counts as 0. Its clips play on at any weight.
    pub fn set_weight(&mut self, weight: f32) {
        self.part.set_weight(weight);
    }

    /// Changes its mask; with `None` it reaches the whole model. A layer that a graph defines
    /// returns to the graph's mask when that is loaded again.
    pub fn set_mask(&mut self, mask: impl Into<Option<JointMask>>) {
        self.mask = mask.into();
        self.resolved = None;
    }

    /// Whether it has a share of the pose, or may have before the frame ends.
    #[inline]
    pub(crate) fn is_active(&self) -> bool {
        !self.player.playbacks.is_empty()
            && self.weight() > 0.0
            && matches!(self.resolved, Some(Ok(_)))
            && self.reference_clip().is_none_or(|clip| clip.binding().is_some())
    }

    pub(crate) fn reference_clip(&self) -> Option<&Playback> {
        match &self.additive {
            Some(ReferencePose::Of(clip)) => Some(clip),
            _ => None,
        }
    }

    pub(crate) fn mask_lanes(&self) -> Option<&[Lanes]> {
        self.resolved.as_ref()?.as_deref().ok().filter(|_| self.mask.is_some())
    }

    /// Its weight at a slot. Without a slot, that is 0 if it has a mask.
    pub(crate) fn reach(&self, slot: Option<usize>) -> f32 {
        let at_slot = |mask: &[Lanes]| slot.map_or(0.0, |slot| mask[slot / LANES].0[slot % LANES]);
        self.weight() * self.mask_lanes().map_or(1.0, at_slot)
    }
}

impl Deref for AnimationLayer {
    type Target = ClipPlayer;

    fn deref(&self) -> &ClipPlayer {
        &self.player
    }
}

impl DerefMut for AnimationLayer {
    fn deref_mut(&mut self) -> &mut ClipPlayer {
        &mut self.player
    }
}
