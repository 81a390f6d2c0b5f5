use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ClipEvent, Extras, ValueChannel};
use crate::base::hash::FastSet;
use crate::store::Asset;

/// An animation: curves that drive nodes and materials, and events. Shared by all placements.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Clip {
    /// May be empty.
    pub name: String,
    /// The time of the last key, in seconds.
    pub duration: f32,
    /// The curves of poses and morph weights.
    pub channels: Vec<Channel>,
    /// The curves of materials, lights, cameras and visibility.
    pub value_channels: Vec<ValueChannel>,
    /// In rising order of time, which [`add_event`](Self::add_event) keeps.
    pub events: Vec<ClipEvent>,
    /// Whether its file says that it loops. A [`Playback`](crate::Playback) has its own setting.
    pub looping: bool,
    /// Whether its file plays it from the start: see [`Assets::autoplay`](crate::Assets::autoplay).
    pub autoplay: bool,
    /// The author's own data.
    pub extras: Extras,
}

impl Clip {
    /// A clip that lasts until its last key.
    pub fn new(name: impl Into<String>, channels: Vec<Channel>) -> Self {
        let ends = channels.iter().filter_map(|channel| channel.times.last().copied());
        let duration = ends.fold(0.0, f32::max);
        Self { name: name.into(), duration, channels, ..Self::default() }
    }

    /// This clip with one more curve, and long enough for its last key.
    #[must_use]
    pub fn with_value_channel(mut self, channel: ValueChannel) -> Self {
        self.duration = channel.times.last().map_or(self.duration, |last| last.max(self.duration));
        self.value_channels.push(channel);
        self
    }

    /// The nodes that its curves drive, some perhaps more than once.
    pub(crate) fn driven_nodes(&self) -> impl Iterator<Item = usize> {
        let of_values = self.value_channels.iter().filter(|it| !it.property.is_of_material());
        self.channels.iter().map(|it| it.node).chain(of_values.map(|it| it.target))
    }
}

impl Asset for Clip {
    fn byte_size(&self) -> usize {
        /// Values up to this length are counted for each channel, though a few may share them.
        const SHORT: usize = 512;
        let mut seen = FastSet::default();
        let mut once = |array: &[f32]| usize::from(seen.insert(array.as_ptr())) * array.len();
        // Most channels have the times of the clip's constant channels, or those of its others.
        let mut last_times = [std::ptr::null(); 2];
        let arrays = self.channels.iter().map(|it| (&it.times, &it.values));
        let mut floats = 0;
        for (times, values) in
            arrays.chain(self.value_channels.iter().map(|it| (&it.times, &it.values)))
        {
            if !last_times.contains(&times.as_ptr()) {
                last_times = [times.as_ptr(), last_times[0]];
                floats += once(times);
            }
            floats += if values.len() <= SHORT { values.len() } else { once(values) };
        }
        let lists = size_of_val(&*self.channels)
            + size_of_val(&*self.value_channels)
            + size_of_val(&*self.events);
        size_of::<Self>() + self.name.len() + lists + floats * size_of::<f32>()
    }
}

/// One property of one node over time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Channel {
    /// The node's index in the clip's own model.
    pub node: usize,
    /// That node's name, by which the clip binds to other models.
    pub node_name: Arc<str>,
    /// What it drives.
    pub property: Property,
    /// How it moves between keys.
    pub interpolation: Interpolation,
    /// Key times in seconds, in rising order.
    pub times: Arc<[f32]>,
    /// For each key its value's components; for a cubic spline, in-tangent, value, out-tangent.
    pub values: Arc<[f32]>,
    /// For [`Property::Weights`], what each number of a value is for. If this is empty, the channel
    /// drives the node's morph targets in order.
    pub weights: Arc<[ChannelWeight]>,
}

/// One of the morph weights in a [`Channel`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChannelWeight {
    /// Its morph target's name, by which the clip binds to other models. May be empty.
    pub name: Arc<str>,
    /// If false, its numbers only fill their place, and the target is left to other clips.
    pub is_driven: bool,
}

impl ChannelWeight {
    /// The weight of the morph target with this name.
    pub fn new(name: impl Into<Arc<str>>, is_driven: bool) -> Self {
        Self { name: name.into(), is_driven }
    }
}

impl Channel {
    /// A channel for the node with this index and name.
    pub fn new(
        node: usize,
        node_name: &str,
        property: Property,
        interpolation: Interpolation,
        times: impl Into<Arc<[f32]>>,
        values: impl Into<Arc<[f32]>>,
    ) -> Self {
        let times = times.into();
        let values = values.into();
        let weights = Arc::default();
        Self { node, node_name: node_name.into(), property, interpolation, times, values, weights }
    }

    /// This channel of weights, driving only the morph targets with these names: one for each
    /// number of a value.
    ///
    /// ```
    /// # use hecs_assets::scene::*;
    /// let weights = Channel::new(0, "Face", Property::Weights, Interpolation::Linear, [0.0, 0.1], [0.0, 1.0]);
    /// let blink = Clip::new("Blink", vec![weights.with_morph_targets(["eyes_closed"])]);
    /// ```
    #[must_use]
    pub fn with_morph_targets<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let weights = names.into_iter().map(|name| ChannelWeight::new(name, true)).collect();
        Self { weights, ..self }
    }

    /// This channel of all a node's weights, of which it drives those that are `true`.
    pub(crate) fn driving(self, driven: impl IntoIterator<Item = bool>) -> Self {
        let unnamed = Arc::<str>::default();
        let weights = driven.into_iter().map(|it| ChannelWeight::new(unnamed.clone(), it));
        Self { weights: weights.collect(), ..self }
    }

    /// Components in one value: 3, 4, or the number of morph weights.
    pub fn width(&self) -> usize {
        self.values.len().checked_div(self.times.len() * self.values_per_key()).unwrap_or(0)
    }

    pub(crate) fn values_per_key(&self) -> usize {
        if self.interpolation == Interpolation::CubicSpline { 3 } else { 1 }
    }
}

/// What a [`Channel`] drives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Property {
    /// The local translation.
    Translation,
    /// The local rotation, as `[x, y, z, w]`.
    Rotation,
    /// The local scale.
    Scale,
    /// The node's morph weights: all, or those that [`Channel::weights`] lists.
    Weights,
}

/// How a [`Channel`] moves between keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Interpolation {
    /// Holds each key until the next.
    Step,
    /// Straight lines; for rotations, arcs.
    Linear,
    /// Hermite splines.
    CubicSpline,
}
