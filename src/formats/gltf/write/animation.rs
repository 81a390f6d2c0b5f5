//! Clips: their curves of poses and morph weights, their length, and their events.

use std::collections::BTreeMap;

use super::{
    curve::{Column, Curve},
    extras, label,
    object::Object,
    output::{Output, Usage},
    pointers::{self, Animated},
};
use crate::animation::rig::without_deformer;
use crate::base::{
    error::Result,
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::formats::gltf::{
    extensions::{OWN, POINTER},
    own::OwnClip,
};
use crate::import::{Warnings, warnings::kept};
use crate::scene::{
    AuthoredEvent, Channel, Clip, ClipEvent, Extras, Interpolation, Node, OmissionKind, Property,
    SceneBundle,
};

/// What a curve drives.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    /// A node, and the name of one of its properties.
    Node(usize, &'static str),
    Pointer(String),
    /// A pointer to a boolean.
    Switch(String),
}

/// May add a node, for the clips that drive nothing: glTF has no animation without a channel.
pub(super) fn animations(
    bundle: &mut SceneBundle,
    animated: &Animated,
    out: &mut Output,
) -> Result<Vec<Object>> {
    let mut idle_node = None;
    let mut animations = Vec::new();
    for (index, clip) in bundle.clips.clone().iter().enumerate() {
        let part = &label("clip", index, &clip.name);
        let mut curves = node_curves(bundle, clip, out)?;
        curves.append(&mut pointers::curves(bundle, clip, animated, out)?);
        if curves.is_empty() {
            let node = Node::new("empty clips", None, LocalPose::IDENTITY);
            let node = *idle_node.get_or_insert_with(|| bundle.add_node(node));
            curves.insert(Target::Node(node, "translation"), Curve::constant(&[0.0; 3]));
        }
        let mut animation = Object::named(&clip.name);
        add_channels(&mut animation, curves, clip, part, out);
        let own = OwnClip { looping: clip.looping, autoplay: clip.autoplay };
        if own != OwnClip::default() {
            let cause = "glTF does not say that a clip loops or starts by itself";
            out.warnings.omit(kept(OmissionKind::Animation, cause, part));
            out.extend(&mut animation, OWN, own);
        }
        extras::add(&mut animation, &clip.extras, part, out);
        add_events(&mut animation, clip, part, out);
        animations.push(animation);
    }
    Ok(animations)
}

/// Of two channels with one target, the later counts, as it does when the clip plays.
fn node_curves(
    bundle: &SceneBundle,
    clip: &Clip,
    out: &mut Output,
) -> Result<BTreeMap<Target, Curve>> {
    let mut curves = BTreeMap::new();
    let mut of_weights = BTreeMap::<usize, Vec<&Channel>>::new();
    for channel in &clip.channels {
        let path = match channel.property {
            Property::Translation => "translation",
            Property::Rotation => "rotation",
            Property::Scale => "scale",
            Property::Weights => {
                of_weights.entry(channel.node).or_default().push(channel);
                continue;
            }
        };
        curves.insert(Target::Node(channel.node, path), Curve::of_channel(channel));
    }
    for (node, channels) in of_weights {
        let curve = weights_curve(bundle, &bundle.nodes[node], &channels, out)?;
        curves.extend(curve.map(|curve| (Target::Node(node, "weights"), curve)));
    }
    Ok(curves)
}

/// One curve of all the node's weights. Those that no channel drives stay at rest.
fn weights_curve(
    bundle: &SceneBundle,
    node: &Node,
    channels: &[&Channel],
    out: &mut Output,
) -> Result<Option<Curve>> {
    let Some(mesh) = node.mesh.map(|mesh| &bundle.meshes[mesh]) else { return Ok(None) };
    let names = Vec::from_iter(mesh.morph_names());
    let has_names = names.iter().any(|name| !name.is_empty());
    let last_first = || names.iter().copied().enumerate().rev();
    let exact: FastMap<_, _> = last_first().map(|(at, name)| (name, at)).collect();
    let short: FastMap<_, _> = last_first().map(|(at, it)| (without_deformer(it), at)).collect();

    let rest = if node.weights.is_empty() { &mesh.weights } else { &node.weights };
    let rest = (0..names.len()).map(|at| Column::Constant(rest.get(at).copied().unwrap_or(0.0)));
    let mut columns = Vec::from_iter(rest);
    let curves = Vec::from_iter(channels.iter().map(|channel| Curve::of_channel(channel)));
    for (channel, curve) in channels.iter().zip(&curves) {
        for place in 0..curve.width {
            let weight = channel.weights.get(place);
            let name = weight.map_or("", |weight| &weight.name);
            let target = match !has_names || name.is_empty() || names.get(place) == Some(&name) {
                true => Some(place),
                false => exact.get(name).or_else(|| short.get(without_deformer(name))).copied(),
            };
            let target = target.filter(|_| weight.is_none_or(|weight| weight.is_driven));
            if let Some(column) = target.and_then(|target| columns.get_mut(target)) {
                *column = Column::Of(curve, place);
            }
        }
    }
    let is_driven = columns.iter().any(|column| matches!(column, Column::Of(..)));
    is_driven.then(|| Curve::join(&columns, &out.budget)).transpose()
}

/// A glTF animation lasts from 0 to its last key, so curves are cut to the clip, or one is held.
fn add_channels(
    animation: &mut Object,
    curves: BTreeMap<Target, Curve>,
    clip: &Clip,
    part: &str,
    out: &mut Output,
) {
    let duration = if clip.duration.is_finite() { clip.duration.max(0.0) } else { 0.0 };
    if curves.values().any(|curve| curve.times[0] < -1e-3 || curve.end() > duration + 1e-3) {
        out.warnings.unseen(OmissionKind::Animation, "keys outside their clip are left out", part);
    }
    let mut ends_early = curves.values().all(|curve| curve.end() < duration);
    let (mut samplers, mut channels) = (Vec::new(), Vec::new());
    for (target, curve) in curves {
        let mut curve = curve.cut(duration);
        if std::mem::take(&mut ends_early) && curve.end() < duration {
            curve = curve.held_until(duration);
        }
        let curve = curve.finished();
        let output = match target {
            Target::Switch(_) => out.switches(&curve.values),
            Target::Node(_, "weights") => out.floats(Usage::KeyValues, &curve.values, 1),
            _ => out.floats(Usage::KeyValues, &curve.values, curve.width),
        };
        let mut sampler = Object::of("input", out.floats(Usage::KeyTimes, &curve.times, 1));
        let interpolation = match curve.interpolation {
            Interpolation::Step => "STEP",
            Interpolation::Linear => "LINEAR",
            Interpolation::CubicSpline => "CUBICSPLINE",
        };
        sampler.set_unless("interpolation", interpolation, "LINEAR");
        let target = match target {
            Target::Node(node, path) => Object::of("node", node).with("path", path),
            Target::Pointer(pointer) | Target::Switch(pointer) => {
                let mut target = Object::of("path", "pointer");
                out.extend(&mut target, POINTER, Object::of("pointer", pointer));
                target
            }
        };
        channels.push(Object::of("sampler", samplers.len()).with("target", target));
        samplers.push(sampler.with("output", output));
    }
    animation.set("channels", channels);
    animation.set("samplers", samplers);
}

/// Lists in the extras the events that those do not give already.
fn add_events(animation: &mut Object, clip: &Clip, part: &str, out: &mut Output) {
    let mut reread =
        Clip { extras: clip.extras.clone(), duration: clip.duration, ..Clip::default() };
    reread.add_events_of_extras(&mut Warnings::default());
    let key = |it: &ClipEvent| {
        (it.time.to_bits(), it.name.clone(), it.extras.json().map(Box::<str>::from))
    };
    let listed: FastSet<_> = reread.events.iter().map(key).collect();
    let mut list = Vec::new();
    for event in clip.events.iter().filter(|event| !listed.contains(&key(event))) {
        let Ok(mut event) = clip.fit_event(event.clone()) else {
            let cause = "events outside their clip are left out";
            out.warnings.unseen(OmissionKind::Animation, cause, part);
            continue;
        };
        // Its extras become members beside these two.
        let members = event.extras.json().and_then(Object::parse).unwrap_or_default();
        if members.get("name").or(members.get("time")).is_some() {
            let cause = "an event's extras that have a \"name\" or a \"time\" move into \"value\"";
            out.warnings.unseen(OmissionKind::Animation, cause, part);
            let nested = serde_json::to_string(&Object::of("value", members)).ok();
            event.extras = Extras::new(nested.as_deref(), None);
        }
        list.extend(serde_json::value::to_raw_value(&AuthoredEvent::from(&event)));
    }
    if list.is_empty() {
        return;
    }
    // The reader takes both keys, so one that the author has used for something else is left alone.
    let extras = clip.extras.json().and_then(Object::parse).unwrap_or_default();
    let list_at = |key| extras.get(key).map_or(Ok(Vec::new()), |it| serde_json::from_str(it.get()));
    let free = ["events", "markers"].into_iter().find_map(|key| Some((key, list_at(key).ok()?)));
    let Some((key, mut all)) = free else {
        let cause = "events are left out where the extras have other \"events\" and \"markers\"";
        return out.warnings.unseen(OmissionKind::Animation, cause, part);
    };
    all.append(&mut list);
    extras::add_member(animation, (key, all), part, out);
}
