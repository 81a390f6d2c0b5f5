use std::hash::Hash;

use super::container::BlobWriter;
use crate::base::hash::FastMap;
use crate::formats::stored::{
    clip::{ChannelRow, ClipJson, ClipsJson, SkinJson, ValueChannelJson},
    container::Span,
};
use crate::scene::{Channel, Clip, Skin};

/// Numbers distinct values in the order in which they are first seen.
struct Interner<T> {
    numbers: FastMap<T, u32>,
    pub values: Vec<T>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn new() -> Self {
        Self { numbers: FastMap::default(), values: Vec::new() }
    }

    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

/// The arrays of [`ClipsJson`] that take the room.
pub(super) struct Keys {
    pub channels: Span,
    pub floats: Span,
    pub layouts: Option<Span>,
}

/// Writes the keys as they are in memory.
pub(crate) fn write_clips<'a>(
    clips: impl IntoIterator<Item = &'a Clip>,
    blob: &mut BlobWriter,
) -> ClipsJson {
    write_clips_with(clips, blob, |rows, runs, blob| {
        let floats = Vec::from_iter(runs.iter().map(|(run, _)| *run)).concat();
        Keys { channels: blob.array(rows), floats: blob.array(&floats), layouts: None }
    })
}

/// `write_keys` takes the channels, and the bits of each run with the numbers in one of its keys.
pub(super) fn write_clips_with<'a>(
    clips: impl IntoIterator<Item = &'a Clip>,
    blob: &mut BlobWriter,
    write_keys: impl FnOnce(&[ChannelRow], &[(&[u32], usize)], &mut BlobWriter) -> Keys,
) -> ClipsJson {
    let (mut names, mut curves) = (Interner::new(), Interner::new());
    let (mut runs, mut rows) = (Interner::<(&[u32], usize)>::new(), Vec::new());
    let mut weight_lists = Interner::new();
    let mut run = |floats: &'a [f32], keys: usize| {
        runs.number((bytemuck::cast_slice(floats), floats.len() / keys.max(1)))
    };
    let clips = clips.into_iter().map(|clip| {
        let Clip { name, duration, channels, value_channels, events, looping, autoplay, extras } =
            clip;
        let mut listed = Vec::new();
        for (index, channel) in channels.iter().enumerate() {
            let Channel { node, node_name, property, interpolation, times, values, weights } =
                channel;
            if !weights.is_empty() {
                listed.push((index, weight_lists.number(weights.clone())));
            }
            rows.push(ChannelRow {
                node: *node as u32,
                node_name: names.number(node_name.clone()),
                curve: curves.number((*property, *interpolation)),
                times: run(times, times.len()),
                values: run(values, times.len()),
            });
        }
        let value_channels = value_channels.iter().map(|channel| ValueChannelJson {
            target: channel.target,
            target_name: names.number(channel.target_name.clone()),
            property: channel.property,
            interpolation: channel.interpolation,
            times: run(&channel.times, channel.times.len()),
            values: run(&channel.values, channel.times.len()),
        });
        ClipJson {
            name: name.clone(),
            duration: *duration,
            channels: channels.len(),
            weights: listed,
            value_channels: value_channels.collect(),
            events: events.clone(),
            looping: *looping,
            autoplay: *autoplay,
            extras: extras.clone(),
        }
    });
    let clips = clips.collect();
    let lengths: Vec<_> = runs.values.iter().map(|(run, _)| run.len() as u32).collect();
    let Keys { channels, floats, layouts } = write_keys(&rows, &runs.values, blob);
    ClipsJson {
        clips,
        node_names: names.values,
        curves: curves.values,
        weight_lists: weight_lists.values,
        channels,
        runs: blob.array(&lengths),
        floats,
        layouts,
    }
}

pub(crate) fn write_skin(skin: &Skin, blob: &mut BlobWriter) -> SkinJson {
    let Skin { name, joints, inverse_binds } = skin;
    let binds: Vec<_> = inverse_binds.iter().map(|bind| bind.to_cols_array()).collect();
    SkinJson { name: name.clone(), joints: joints.clone(), inverse_binds: blob.array(&binds) }
}
