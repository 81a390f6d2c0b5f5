use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Clip, Extras};
use crate::base::{
    error::{Error, Result},
    format::is_default,
    hash::FastSet,
};

/// A named time on a [`Clip`], such as a footstep or the moment of a hit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClipEvent {
    /// Need not be unique.
    pub name: Arc<str>,
    /// In seconds from the start of the clip.
    pub time: f32,
    /// The author's own data.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extras: Extras,
}

impl ClipEvent {
    /// An event with no extras.
    pub fn new(name: impl Into<Arc<str>>, time: f32) -> Self {
        Self { name: name.into(), time, extras: Extras::default() }
    }

    /// This event, with data for whoever handles it.
    #[must_use]
    pub fn with_extras(self, extras: Extras) -> Self {
        Self { extras, ..self }
    }
}

/// An event as people write it in JSON. Its members other than these two become its extras.
#[derive(Serialize, Deserialize)]
pub(crate) struct AuthoredEvent {
    name: Arc<str>,
    time: f32,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl From<AuthoredEvent> for ClipEvent {
    fn from(AuthoredEvent { name, time, rest }: AuthoredEvent) -> Self {
        Self { name, time, extras: Extras::from_members(rest) }
    }
}

impl From<&ClipEvent> for AuthoredEvent {
    fn from(ClipEvent { name, time, extras }: &ClipEvent) -> Self {
        let rest = match extras.json().and_then(|json| serde_json::from_str(json).ok()) {
            Some(Value::Object(members)) => members,
            Some(other) => Map::from_iter([("value".to_owned(), other)]),
            None => Map::new(),
        };
        Self { name: name.clone(), time: *time, rest }
    }
}

impl Clip {
    /// Adds an event in order of time, after any others at the same time.
    pub fn add_event(&mut self, event: ClipEvent) {
        let place = self.events.partition_point(|other| other.time <= event.time);
        self.events.insert(place, event);
    }

    /// This clip, with one more event.
    ///
    /// ```
    /// # use hecs_assets::scene::Clip;
    /// let clip = Clip::new("Walk", Vec::new()).with_event("right", 0.5).with_event("left", 0.0);
    /// assert_eq!(&*clip.events[0].name, "left");
    /// ```
    #[must_use]
    pub fn with_event(mut self, name: &str, time: f32) -> Self {
        self.add_event(ClipEvent::new(name, time));
        self
    }

    /// `event`, if it lies within this clip. One that rounding has put just past the end is moved there.
    pub(crate) fn fit_event(&self, event: ClipEvent) -> Result<ClipEvent> {
        const ROUNDING: f32 = 0.001;
        let (time, duration) = (event.time, self.duration);
        if (0.0..=duration + ROUNDING).contains(&time) {
            return Ok(ClipEvent { time: time.min(duration), ..event });
        }
        Err(Error::malformed(format_args!(
            "clip {:?}: event {:?} is at {time} s, and the clip lasts from 0 to {duration} s",
            self.name, event.name
        )))
    }

    /// Adds those of `events` that it does not have already.
    pub(crate) fn merge_events(&mut self, events: impl IntoIterator<Item = ClipEvent>) {
        self.events.extend(events);
        self.events.sort_by(|a, b| a.time.total_cmp(&b.time));
        let mut seen = FastSet::default();
        self.events.retain(|event| {
            let extras = event.extras.json().map(str::to_owned);
            seen.insert((event.time.to_bits(), event.name.clone(), extras))
        });
    }

    /// Checks that the times of the events are finite, not negative, and in rising order.
    pub(crate) fn validate_events(&self) -> Result<()> {
        let mut earliest = 0.0;
        for ClipEvent { name, time, .. } in &self.events {
            if !(earliest..f32::INFINITY).contains(time) {
                return Err(Error::malformed(format_args!(
                    "event {name:?} is at {time} s; the times of events must be finite, and rise from 0"
                )));
            }
            earliest = *time;
        }
        Ok(())
    }
}
