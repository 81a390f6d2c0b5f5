//! Converts takes (FBX's animations) to clips. The parser flattens layers, pivots, Euler angles and
//! curves into linear keys.

use std::sync::Arc;

use ufbx::{BakedVec3, evaluate_baked_quat, evaluate_baked_vec3};

use super::{
    attributes::scaled,
    deformers,
    nodes::{index_of, rotation},
    parse, values,
};
use crate::base::{budget::Budget, error::Result, hash::FastMap};
use crate::import::Warnings;
use crate::scene::{
    Channel, ChannelWeight, Clip, Interpolation, Omission, OmissionKind, Property, ValueChannel,
};

const BLEND_WEIGHT: &str = "DeformPercent";

/// A take with its keys.
#[derive(Clone, Copy)]
pub(super) struct Take<'a> {
    pub stack: &'a ufbx::AnimStack,
    pub baked: &'a ufbx::BakedAnim,
    pub span: TimeSpan,
}

/// Gives the value channels of a take.
pub(super) type ReadValues<'a> = &'a mut dyn FnMut(Take) -> Result<Vec<ValueChannel>>;

/// With no `read_values`, the clips have only poses, morph weights and events.
pub(super) fn convert_all(
    scene: &ufbx::Scene,
    metres: f64,
    budget: &Budget,
    warnings: &mut Warnings,
    mut read_values: Option<ReadValues>,
) -> Result<Vec<Clip>> {
    let mut clips = Vec::new();
    for stack in &scene.anim_stacks {
        let name = &*stack.element.name;
        let options = ufbx::BakeOpts {
            temp_allocator: parse::allocator(budget.left() / 2),
            result_allocator: parse::allocator(budget.left() / 2),
            key_reduction_enabled: true,
            ..Default::default()
        };
        let baked = ufbx::bake_anim(scene, &stack.anim, options)
            .map_err(|error| parse::convert_error(&error).context(format_args!("take {name:?}")))?;
        let span = match (stack.time_begin, stack.time_end) {
            (start, end) if start < end => TimeSpan { start, end },
            _ => TimeSpan { start: baked.key_time_min, end: baked.key_time_max },
        };
        let mut channels = poses(&baked, scene, span, metres);
        for Channel { node_name, times, values, .. } in &channels {
            budget.spend(
                1,
                size_of::<Channel>() + node_name.len() + 4 * (times.len() + values.len()),
            )?;
        }
        let mut blends = FastMap::default();
        for element in &baked.elements {
            let animated = &scene.elements[element.element_id as usize];
            for property in &element.props {
                let is_read = property.name == values::EVENTS
                    || (read_values.is_some() && values::is_read(animated, &property.name));
                if property.name == BLEND_WEIGHT {
                    blends.insert(element.element_id, &*property.keys);
                } else if !property.constant_value && !is_read {
                    let name = &*property.name;
                    let cause = "the animation of other properties is left out";
                    let omission = Omission::new(OmissionKind::Animation, cause, name);
                    warnings
                        .add_as(format_args!("the animation of {name:?} is left out"), omission);
                }
            }
        }
        for node in scene.nodes.iter().filter(|_| !blends.is_empty()) {
            channels.extend(weights(node, &blends, span, budget)?);
        }
        let take = Take { stack, baked: &baked, span };
        let values = read_values.as_mut().map(|read| read(take)).transpose()?.unwrap_or_default();
        let events = values::events(take, budget)?;
        // Most tools write a take even where nothing moves.
        if !(channels.is_empty() && values.is_empty() && events.is_empty()) {
            let mut clip = Clip { value_channels: values, ..Clip::new(name, channels) };
            clip.duration = clip.duration.max((span.end - span.start) as f32);
            clip.add_events_of_file(events, warnings);
            clips.push(clip);
        }
    }
    Ok(clips)
}

/// The part of the file's timeline that a take plays.
#[derive(Clone, Copy)]
pub(super) struct TimeSpan {
    pub start: f64,
    pub end: f64,
}

impl TimeSpan {
    /// Returns the `times` that lie inside the span, with its start and end added.
    pub fn key_times(self, times: impl Iterator<Item = f64>) -> Vec<f64> {
        let inside = times.filter(|&time| self.start < time && time < self.end);
        let end = Some(self.end).filter(|&end| end > self.start);
        [self.start].into_iter().chain(inside).chain(end).collect()
    }

    fn seconds(self, times: &[f64]) -> Arc<[f32]> {
        times.iter().map(|time| (time - self.start) as f32).collect()
    }
}

fn poses(
    baked: &ufbx::BakedAnim,
    scene: &ufbx::Scene,
    span: TimeSpan,
    metres: f64,
) -> Vec<Channel> {
    let mut channels = Vec::new();
    for curves in &baked.nodes {
        let Some(node) = (curves.typed_id as usize).checked_sub(1) else { continue };
        let mut add = |property, times: &[f64], values: Vec<f32>| {
            let name = &scene.nodes[node + 1].element.name;
            let times = span.seconds(times);
            channels.push(Channel::new(node, name, property, Interpolation::Linear, times, values));
        };
        let vectors = [
            (Property::Translation, &curves.translation_keys, metres),
            (Property::Scale, &curves.scale_keys, 1.0),
        ];
        for (property, keys, factor) in vectors.into_iter().filter(|(_, keys, _)| !keys.is_empty())
        {
            let times = span.key_times(keys.iter().map(|key| key.time));
            let values = times.iter().flat_map(|&t| scaled(evaluate_baked_vec3(keys, t), factor));
            add(property, &times, values.collect());
        }
        let keys = &curves.rotation_keys;
        if !keys.is_empty() {
            let times = span.key_times(keys.iter().map(|key| key.time));
            let values = times.iter().map(|&time| rotation(evaluate_baked_quat(keys, time)));
            add(Property::Rotation, &times, values.flat_map(|q| q.as_quat().to_array()).collect());
        }
    }
    channels
}

/// One channel for all the node's morph targets, keyed wherever any of their curves is. It drives
/// those that have a curve in this take.
fn weights(
    node: &ufbx::Node,
    blends: &FastMap<u32, &[BakedVec3]>,
    span: TimeSpan,
    budget: &Budget,
) -> Result<Option<Channel>> {
    let Some((mesh, index)) = node.mesh.as_ref().zip(index_of(node)) else { return Ok(None) };
    let keys_of = |channel: &ufbx::BlendChannel| blends.get(&channel.element.element_id).copied();
    let targets = deformers::keyframes(mesh).count();
    if targets == 0 || deformers::channels(mesh).all(|channel| keys_of(channel).is_none()) {
        return Ok(None);
    }
    budget.spend(targets, size_of::<ChannelWeight>())?;
    let curves: Vec<_> = deformers::channels(mesh)
        .map(|channel| (channel, deformers::in_betweens(channel), keys_of(channel)))
        .collect();
    let mut times = Vec::new();
    for (_, shapes, keys) in &curves {
        let keys = keys.unwrap_or_default();
        times.extend(keys.iter().map(|key| key.time));
        for pair in keys.windows(2) {
            let [from, to] = [&pair[0], &pair[1]].map(|key| (key.time, key.value.x / 100.0));
            times.extend(shapes.crossings(from, to));
            budget.afford(times.len(), 8)?;
        }
        budget.afford(times.len(), 8)?;
    }
    times.sort_by(f64::total_cmp);
    times.dedup();
    let times = span.key_times(times.into_iter());
    budget.spend(times.len(), 4 * (1 + targets))?;
    let mut values = Vec::with_capacity(times.len() * targets);
    for &time in &times {
        for (channel, shapes, keys) in &curves {
            let percent = keys.map(|keys| evaluate_baked_vec3(keys, time).x);
            let first = values.len();
            values.resize(first + channel.keyframes.len(), 0.0);
            for (shape, share) in shapes.shares(percent.map_or(channel.weight, |it| it / 100.0)) {
                values[first + shape] = share;
            }
        }
    }
    let (name, times) = (&node.element.name, span.seconds(&times));
    let channel =
        Channel::new(index, name, Property::Weights, Interpolation::Linear, times, values);
    let weights = deformers::keyframes(mesh).map(|(channel, key)| {
        ChannelWeight::new(deformers::morph_name(channel, key), keys_of(channel).is_some())
    });
    Ok(Some(Channel { weights: weights.collect(), ..channel }))
}
