//! The events of one frame: the named times that clips pass, and changes of state.

use std::sync::Arc;

use super::travel::Travel;
use crate::scene::{ClipEvent, Extras};

/// So many events of one animator in one frame can only come of a faulty speed or time step.
const MOST_EVENTS: usize = 1 << 16;

/// Something that happened to an [`Animator`](crate::Animator) in the last frame.
#[derive(Clone, Debug)]
pub struct AnimationEvent {
    kind: AnimationEventKind,
    source: Arc<str>,
    /// A list, and this one's index in it.
    marker: Option<(Arc<[ClipEvent]>, usize)>,
    layer: Option<Arc<str>>,
    weight: f32,
    offset: f32,
    /// Keeps the order of those with one offset.
    serial: u32,
}

/// What an [`AnimationEvent`] tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AnimationEventKind {
    /// A [named time](ClipEvent) of a clip, or of a graph's state, was passed.
    Marker,
    /// A graph entered a state.
    Entered,
    /// A graph left a state.
    Exited,
}

impl AnimationEvent {
    /// What it tells of.
    pub fn kind(&self) -> AnimationEventKind {
        self.kind
    }

    /// The name of the marker, or of the state that was entered or left.
    pub fn name(&self) -> &str {
        self.marker.as_ref().map_or(&self.source, |(all, index)| &all[*index].name)
    }

    /// The name of the clip or state that it belongs to.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The name of its [`AnimationLayer`](crate::AnimationLayer); `None` for the animator's own clips and states.
    pub fn layer(&self) -> Option<&str> {
        self.layer.as_deref()
    }

    /// The faded weight of a marker's clip or state at that moment, times that of its layer.
    /// For a change of state, the weight of the layer.
    pub fn weight(&self) -> f32 {
        self.weight
    }

    /// How many seconds into the frame it happened.
    pub fn offset(&self) -> f32 {
        self.offset
    }

    /// The author's own data for a marker.
    pub fn extras(&self) -> Option<&Extras> {
        self.marker.as_ref().map(|(all, index)| &all[*index].extras)
    }
}

/// Collects a frame's events, for one layer after another.
pub(crate) struct EventLog<'a> {
    pub events: &'a mut Vec<AnimationEvent>,
    /// The name and weight of the layer whose turn it is.
    pub layer: Option<(&'a Arc<str>, f32)>,
    /// The seconds of the frame before this step.
    pub elapsed: f32,
}

/// The named times of a clip or a state.
pub(crate) struct Markers<'a> {
    pub source: &'a Arc<str>,
    pub all: &'a Arc<[ClipEvent]>,
    /// The seconds that a time of 1 stands for.
    pub unit: f32,
}

impl EventLog<'_> {
    pub fn state_changed(&mut self, kind: AnimationEventKind, state: &Arc<str>) {
        self.push(kind, state, None, 1.0, 0.0);
    }

    fn push(
        &mut self,
        kind: AnimationEventKind,
        source: &Arc<str>,
        marker: Option<(Arc<[ClipEvent]>, usize)>,
        weight: f32,
        offset: f32,
    ) {
        self.events.push(AnimationEvent {
            kind,
            source: source.clone(),
            marker,
            layer: self.layer.map(|(name, _)| name.clone()),
            weight: weight * self.layer.map_or(1.0, |(_, weight)| weight),
            offset: self.elapsed + offset,
            serial: self.events.len() as u32,
        });
    }

    /// Fires the markers that `travel` arrives at or passes, in a step of `seconds`. Those that it
    /// sets out from have fired before, unless it `is_first` and sets out from the clip's start.
    ///
    /// `weight_at` gives the weight at a time in the step, or `None` if the clip has gone by then.
    pub fn fire(
        &mut self,
        markers: Markers,
        (travel, seconds): (Travel, f32),
        is_first: bool,
        weight_at: impl Fn(f32) -> Option<f32>,
    ) {
        let Travel { from, to, wraps, duration, velocity } = travel;
        if velocity == 0.0 || self.layer.is_some_and(|(_, weight)| weight == 0.0) {
            return;
        }
        let time_of = |event: &ClipEvent| (event.time * markers.unit).min(duration);
        let before = |time: f32| markers.all.partition_point(|event| time_of(event) < time);
        let through = |time: f32| markers.all.partition_point(|event| time_of(event) <= time);
        let is_forwards = velocity > 0.0;
        let (start, end) = if is_forwards { (0.0, duration) } else { (duration, 0.0) };
        for lap in 0..=if duration > 0.0 { wraps } else { 0 } {
            let lap_from = if lap == 0 { from } else { start };
            let lap_to = if lap == wraps { to } else { end };
            let includes_from = lap > 0 || (is_first && from == start);
            let passed = match (is_forwards, includes_from) {
                (true, true) => before(lap_from)..through(lap_to),
                (true, false) => through(lap_from)..through(lap_to),
                (false, true) => before(lap_to)..through(lap_from),
                (false, false) => before(lap_to)..before(lap_from),
            };
            for nth in 0..passed.len() {
                let index = if is_forwards { passed.start + nth } else { passed.end - 1 - nth };
                let laps = lap as f32 * duration / velocity.abs();
                let offset = laps + (time_of(&markers.all[index]) - from) / velocity;
                let offset = offset.max(0.0).min(seconds);
                let Some(weight) = weight_at(offset) else { return };
                if self.events.len() >= MOST_EVENTS {
                    return;
                }
                let marker = Some((markers.all.clone(), index));
                self.push(AnimationEventKind::Marker, markers.source, marker, weight, offset);
            }
        }
    }
}

/// Puts the events of all clips and layers in the order in which they happened.
pub(crate) fn sort_by_time(events: &mut [AnimationEvent]) {
    events.sort_unstable_by(|a, b| a.offset.total_cmp(&b.offset).then(a.serial.cmp(&b.serial)));
}
