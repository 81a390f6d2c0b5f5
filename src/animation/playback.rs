use std::{
    any::Any,
    sync::{Arc, Weak},
};

use super::{binding::Binding, blend::ClipSample, clip_ref::ClipRef, in_step::spread_writes};
use crate::base::error::Error;
use crate::scene::{character::unit_weight, graph::ClipKey, saved::animator::Progress};

/// One clip as an [`Animator`](crate::Animator) plays it. Its fields can be changed at any time.
///
/// Wherever one is taken, a clip's name, index or `&Handle` will do, and loops from its start.
///
/// ```
/// # use hecs_assets::*;
/// let mut animator = Animator::playing(Playback::new("Open").once().with_speed(2.0));
/// animator.playback_mut("Open").unwrap().time = 0.5;
/// ```
#[derive(Clone, Debug)]
pub struct Playback {
    /// Seconds into the clip; write it to seek. The next frame wraps or clamps it.
    pub time: f32,
    /// 1 as authored, 0 paused, below 0 backwards.
    pub speed: f32,
    /// Its share of the pose, before fading. Where the clips that drive a property add up to less
    /// than 1, the rest pose makes up the difference; to more, they are scaled down to 1.
    pub weight: f32,
    /// Whether it starts over at its end. If not, it holds its last pose until it is stopped.
    pub looping: bool,
    pub(crate) clip: ClipKey,
    /// From 0 to 1, changing by `fade_rate` a second.
    pub(crate) fade: f32,
    pub(crate) fade_rate: f32,
    /// Whether it is removed once it has faded out.
    pub(crate) leaving: bool,
    pub(crate) progress: Progress,
    /// If a graph started it, its index among its state's clips.
    pub(crate) state_clip: Option<u32>,
    /// What a graph multiplies `speed` by.
    pub(crate) rate: f32,
    /// For a one-shot, over how many seconds at the clip's end it fades out.
    pub(crate) one_shot: Option<f32>,
    /// Whether any time has passed for it. Until then, the events at its start are still to fire.
    pub(crate) has_moved: bool,
    /// As the last frame left them, which shows what the game has written since.
    pub(crate) seen: Controls,
    pub(crate) bind_state: BindState,
    /// The model, and the revision of the clips' store, for which it was last looked up.
    pub(crate) bound_for: (Option<Weak<dyn Any + Send + Sync>>, u64),
}

/// The fields of a playback that the clips of a blend have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Controls {
    pub time: f32,
    pub speed: f32,
    pub looping: bool,
}

/// Whether a playback's clip has been found and matched to its placement's nodes.
#[derive(Clone, Debug)]
pub(crate) enum BindState {
    /// Not looked up yet, or still loading.
    Waiting,
    Ready(Arc<Binding>),
    Failed(Error),
}

impl Playback {
    /// `clip` from its start, looping, at speed 1 and weight 1.
    pub fn new<'a>(clip: impl Into<ClipRef<'a>>) -> Self {
        Self::of(clip.into().to_key())
    }

    pub(crate) fn of(clip: ClipKey) -> Self {
        Self {
            time: 0.0,
            speed: 1.0,
            weight: 1.0,
            looping: true,
            clip,
            fade: 1.0,
            fade_rate: 0.0,
            leaving: false,
            progress: Progress::New,
            state_clip: None,
            rate: 1.0,
            one_shot: None,
            has_moved: false,
            seen: Controls { time: 0.0, speed: 1.0, looping: true },
            bind_state: BindState::Waiting,
            bound_for: Default::default(),
        }
    }

    /// Not looping. Backwards from time 0, it starts at the clip's end.
    #[must_use]
    pub fn once(self) -> Self {
        Self { looping: false, ..self }
    }

    /// Starting this many seconds into the clip.
    #[must_use]
    pub fn at(self, time: f32) -> Self {
        Self { time, ..self }
    }

    /// At this [`speed`](Self::speed).
    #[must_use]
    pub fn with_speed(self, speed: f32) -> Self {
        Self { speed, ..self }
    }

    /// With this [`weight`](Self::weight).
    #[must_use]
    pub fn with_weight(self, weight: f32) -> Self {
        Self { weight, ..self }
    }

    /// Rising from nothing to its weight over this time.
    #[must_use]
    pub fn fading_in(self, seconds: f32) -> Self {
        if seconds > 0.0 { Self { fade: 0.0, fade_rate: 1.0 / seconds, ..self } } else { self }
    }

    /// The clip, as it was asked for.
    pub fn clip(&self) -> ClipRef<'_> {
        ClipRef::of_key(&self.clip)
    }

    /// The clip's length in seconds, once it and the model have loaded.
    pub fn duration(&self) -> Option<f32> {
        self.binding().map(|binding| binding.duration)
    }

    /// Its share of the pose now: its weight, faded.
    #[inline]
    pub fn faded_weight(&self) -> f32 {
        self.weight_after(0.0, false)
    }

    /// Whether it stands at its end, or backwards at its start. A looping clip never does.
    pub fn has_ended(&self) -> bool {
        matches!(self.progress, Progress::JustEnded | Progress::Ended)
    }

    /// Whether it reached its end in the last frame. True for one frame.
    pub fn just_ended(&self) -> bool {
        self.progress == Progress::JustEnded
    }

    /// Whether it started over in the last frame.
    pub fn just_looped(&self) -> bool {
        self.progress == Progress::JustLooped
    }

    pub(crate) fn binding(&self) -> Option<&Arc<Binding>> {
        match &self.bind_state {
            BindState::Ready(binding) => Some(binding),
            _ => None,
        }
    }

    /// Whether it plays this clip. Once it is bound, the name, the index and the handle all match.
    pub(crate) fn is(&self, clip: ClipRef) -> bool {
        self.clip() == clip
            || self.binding().is_some_and(|binding| match clip {
                ClipRef::Name(name) => binding.index.is_some() && *binding.name == *name,
                ClipRef::Index(index) => binding.index == Some(index),
                ClipRef::Handle(handle) => binding.clip == Some(handle.id()),
                ClipRef::Idle => false,
            })
    }

    pub(crate) fn controls(&self) -> Controls {
        Controls { time: self.time, speed: self.speed, looping: self.looping }
    }

    pub(crate) fn error(&self) -> Option<&Error> {
        match &self.bind_state {
            BindState::Failed(error) => Some(error),
            _ => None,
        }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self.bind_state, BindState::Waiting)
    }

    pub(crate) fn key(&self) -> &ClipKey {
        &self.clip
    }

    /// Whether it belongs to the state that a graph is in.
    pub(crate) fn in_state(&self) -> bool {
        self.state_clip.is_some() && !self.leaving
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.leaving
    }

    /// Fades out from its current level, so that the weights of a cross-fade keep adding up to 1.
    fn fade_out(&mut self, seconds: f32) {
        self.leaving = true;
        if seconds > 0.0 {
            self.fade_rate = -self.fade / seconds;
        } else {
            self.fade = 0.0;
        }
    }

    pub(crate) fn has_left(&self) -> bool {
        self.leaving && self.fade == 0.0
    }

    /// How far it will be faded in after this time.
    #[inline]
    pub(crate) fn fade_after(&self, seconds: f32) -> f32 {
        if seconds > 0.0 {
            (self.fade + self.fade_rate * seconds).clamp(0.0, 1.0)
        } else {
            self.fade
        }
    }

    /// Its share of the pose after this time. `fades_run` is whether its fade goes on meanwhile.
    #[inline]
    pub(crate) fn weight_after(&self, seconds: f32, fades_run: bool) -> f32 {
        let weight = self.weight * if fades_run { self.fade_after(seconds) } else { self.fade };
        match self.one_shot {
            None => weight,
            Some(tail) => weight * self.one_shot_level(tail, seconds),
        }
    }

    /// 1, and falling to 0 over the last `tail` seconds of the clip.
    fn one_shot_level(&self, tail: f32, seconds: f32) -> f32 {
        let Some(left) = self.clip_time_left() else { return 1.0 };
        let left = left - self.velocity().abs() * seconds;
        if tail > 0.0 {
            unit_weight(left / tail)
        } else {
            f32::from(left > -1e-6 && !self.has_ended())
        }
    }

    /// The times from now at which its weight changes course. Some may be past, or not finite.
    pub(crate) fn weight_corners(&self) -> [f32; 3] {
        let fade_end = (f32::from(self.fade_rate > 0.0) - self.fade) / self.fade_rate;
        let Some((tail, left)) = self.one_shot.zip(self.clip_time_left()) else {
            return [fade_end; 3];
        };
        [fade_end, (left - tail) / self.velocity().abs(), left / self.velocity().abs()]
    }

    /// What it adds to a pose with this weight; `None` for nothing.
    #[inline]
    pub(crate) fn sample(&self, weight: f32) -> Option<ClipSample<'_>> {
        let binding = self.binding().filter(|_| weight > 0.0)?;
        // Bounded, so that sums of weights stay finite.
        Some(ClipSample { binding, time: self.time, weight: weight.min(1e30) })
    }
}

/// What each playback that has a share of the pose adds to it.
#[inline]
pub(crate) fn samples(playbacks: &[Playback]) -> impl Iterator<Item = ClipSample<'_>> + Clone {
    playbacks.iter().filter_map(|playback| playback.sample(playback.faded_weight()))
}

/// Fades the chosen playbacks out. With `seconds` of 0, it removes them at once.
pub(crate) fn fade_out_where(
    playbacks: &mut Vec<Playback>,
    seconds: f32,
    chosen: impl Fn(&Playback) -> bool,
) {
    // The clips of a state that is left stay in step, also with what the game has just written.
    spread_writes(playbacks);
    playbacks.retain_mut(|playback| {
        if chosen(playback) {
            playback.fade_out(seconds);
        }
        !playback.has_left()
    });
}

impl<'a, C: Into<ClipRef<'a>>> From<C> for Playback {
    fn from(clip: C) -> Self {
        Self::new(clip)
    }
}
