//! An animator's methods for all beyond its own clips.

use super::Animator;
use crate::animation::{
    character::Character,
    events::{AnimationEvent, AnimationEventKind},
    ik::Ik,
    layer::AnimationLayer,
    ragdoll::Ragdoll,
};
use crate::base::pose::LocalPose;
use crate::scene::character::RootMotion;

impl Animator {
    fn character_mut(&mut self) -> &mut Character {
        self.character.get_or_insert_default()
    }

    /// Adds a layer above the others, or in place of the one with this name.
    pub fn add_layer(&mut self, name: &str, mut layer: AnimationLayer) -> &mut AnimationLayer {
        layer.part.name = name.into();
        layer.part.make_the_games_own();
        layer.resolved = None;
        let place = self.layer_mut(name);
        *place = layer;
        place
    }

    /// The layer with this name.
    pub fn layer(&self, name: &str) -> Option<&AnimationLayer> {
        self.layers().iter().find(|layer| layer.name() == name)
    }

    /// The layer with this name, which may be one of a graph that is still loading. A name that
    /// turns out to be unknown is the animator's [`error`](Self::error).
    pub fn layer_mut(&mut self, name: &str) -> &mut AnimationLayer {
        self.character.get_or_insert_default().layer_mut(name, self.player.graph.as_deref())
    }

    /// Its layers from the bottom up: those of its graph, and then yours.
    pub fn layers(&self) -> &[AnimationLayer] {
        self.character.as_ref().map_or(&[], |character| &character.layers)
    }

    /// Removes a layer at once. One that its graph defines returns when that is loaded again.
    pub fn remove_layer(&mut self, name: &str) {
        if let Some(character) = &mut self.character {
            character.layers.retain(|layer| layer.name() != name);
        }
    }

    /// What happened in the last frame, in all its layers, in the order of time.
    ///
    /// ```
    /// # use hecs_assets::*;
    /// # let animator = Animator::playing("Walk");
    /// for event in animator.events() {
    ///     if event.kind() == AnimationEventKind::Marker && event.name() == "step" {
    ///         println!("a footstep at volume {}", event.weight());
    ///     }
    /// }
    /// ```
    pub fn events(&self) -> &[AnimationEvent] {
        self.character.as_ref().map_or(&[], |character| &character.events)
    }

    /// Whether a clip or a state passed a marker with this name in the last frame.
    pub fn fired(&self, marker: &str) -> bool {
        self.events()
            .iter()
            .any(|it| it.kind() == AnimationEventKind::Marker && it.name() == marker)
    }

    /// Sets what is taken out of its clips to move the placement, in place of what its graph says.
    /// With `None`, nothing is.
    pub fn set_root_motion(&mut self, motion: impl Into<Option<RootMotion>>) {
        let (character, motion) =
            (self.character_mut(), motion.into().unwrap_or_else(RootMotion::off));
        if character.root_motion.given.as_ref() != Some(&motion) {
            character.root_motion.given = Some(motion);
            character.root = None;
        }
    }

    /// The root motion of the last frame, in the placement's space as that frame began. Applying it
    /// is `*transform = *transform * &animator.root_motion_delta()`.
    pub fn root_motion_delta(&self) -> LocalPose {
        self.character.as_ref().map_or(LocalPose::IDENTITY, |character| character.motion)
    }

    /// Adds an IK chain to be solved after the others, or in place of the one with this name.
    pub fn add_ik(&mut self, name: &str, mut ik: Ik) -> &mut Ik {
        ik.part.name = name.into();
        ik.part.make_the_games_own();
        ik.resolved = None;
        let place = self.ik_mut(name);
        *place = ik;
        place
    }

    /// The IK chain with this name.
    pub fn ik(&self, name: &str) -> Option<&Ik> {
        self.character.as_ref()?.ik.iter().find(|ik| *ik.part.name == *name)
    }

    /// The IK chain with this name, which may be one of a graph that is still loading. A name that
    /// turns out to be unknown is the animator's [`error`](Self::error).
    pub fn ik_mut(&mut self, name: &str) -> &mut Ik {
        self.character_mut().ik_mut(name)
    }

    /// Removes an IK chain. One that its graph defines returns when that is loaded again.
    pub fn remove_ik(&mut self, name: &str) {
        if let Some(character) = &mut self.character {
            character.ik.retain(|ik| *ik.part.name != *name);
        }
    }

    /// The joints that your physics poses; at first, none.
    pub fn ragdoll_mut(&mut self) -> &mut Ragdoll {
        &mut self.character_mut().ragdoll
    }

    /// Has it posed once in this many frames, in place of what its graph says; 0 counts as 1.
    /// Animators with one interval take turns. Time, events and root motion go on in every frame.
    pub fn set_update_interval(&mut self, frames: u32) {
        if frames > 1 || self.character.is_some() || self.player.graph.is_some() {
            let character = self.character_mut();
            if character.interval() != frames.max(1) {
                character.turn = None;
            }
            character.update_interval.given = Some(frames.max(1));
        }
    }

    /// With `false`, its nodes stay as they are while its time, events and root motion go on: for a
    /// figure that nobody sees. With `true` again, it is posed in the next frame.
    pub fn set_posed(&mut self, posed: bool) {
        if !posed || self.character.is_some() {
            let character = self.character_mut();
            character.is_overdue |= character.is_unposed;
            character.is_unposed = !posed;
        }
    }
}
