//! From an `Animation` resource to a clip: each track is bound to what it drives.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3, DVec4, EulerRot};
use serde_json::json;

use super::{
    super::{
        Importer, classes,
        document::{Fields, Value},
        emit::EmittedNodes,
        extras::{Members, OtherFiles},
        files::ResolvedResource,
        kept,
    },
    track::{Curve, Curves, Track},
    values,
};
use crate::base::error::{Error, Result};
use crate::import::numbers::unit_rotation;
use crate::scene::{Channel, Clip, ClipEvent, Extras, OmissionKind, Property, ValueChannel};

const POSES: [&str; 5] = ["position", "quaternion", "rotation", "rotation_degrees", "scale"];

const NO_TARGET: &str = "tracks whose nodes are not found are left out";

/// What a track's path leads to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Target {
    pub item: usize,
    /// The item's node, or that of one of its bones.
    pub node: usize,
}

/// The property of a value track's path, and the component of it that the path names.
fn split_component(path: &str) -> (&str, Option<usize>) {
    let named = path.rsplit_once(':').and_then(|(property, last)| {
        Some((
            property,
            ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|it| *it == last)? % 4,
        ))
    });
    named.map_or((path, None), |(property, component)| (property, Some(component)))
}

impl Importer<'_> {
    /// Converts `animation`, whose paths start at the item `root`.
    pub async fn convert_animation(
        &mut self,
        emitted: &EmittedNodes<'_>,
        root: usize,
        name: &str,
        animation: &ResolvedResource,
    ) -> Result<Clip> {
        let length = f64::from(animation.float("length", 1.0).clamp(0.0, 1e9));
        let length = if length.is_nan() { 0.0 } else { length };
        let mode = animation.int("loop_mode", animation.int("loop", 0));
        let mut clip =
            Clip { duration: length as f32, looping: mode != 0, ..Clip::new(name, Vec::new()) };
        self.builder.count_bytes(1, size_of::<Clip>() + name.len())?;
        let mut driven = BTreeMap::<(Target, String), Curves>::new();
        let (mut events, mut others) = (Vec::new(), Vec::new());
        for number in 0.. {
            let track = Track { animation, number };
            let Some(kind) = track.text("type") else { break };
            let path = track.text("path").unwrap_or_default();
            self.builder.count_bytes(1, size_of::<Channel>() + path.len())?;
            let (node_path, rest) = path.split_once(':').unwrap_or((path, ""));
            // Godot passes over these too.
            let found = emitted.tree.find(root, node_path).filter(|_| track.flag("enabled", true));
            let Some(item) = found else {
                if track.flag("enabled", true) {
                    self.builder.warnings.unseen(OmissionKind::Animation, NO_TARGET, path);
                }
                continue;
            };
            if kind == "method" {
                self.add_calls(&track, &emitted.tree.items[item].name, &mut events).await?;
                continue;
            }
            let owner = &emitted.tree.items[item];
            if owner.class.starts_with("CSG")
                && !rest.contains("material")
                && owner.parent.is_some_and(|it| emitted.tree.items[it].class.starts_with("CSG"))
            {
                self.builder.warnings.seen(
                    OmissionKind::Animation,
                    "CSG is not evaluated again as its shapes move",
                    path,
                );
            }
            let period = (mode == 1).then_some(length);
            let is_played = match (kind, emitted.nodes[item]) {
                ("position_3d" | "rotation_3d" | "scale_3d", node) => {
                    let node = if rest.is_empty() { node } else { self.bone(emitted, item, rest) };
                    let Some(node) = node else {
                        self.builder.warnings.unseen(OmissionKind::Animation, NO_TARGET, path);
                        continue;
                    };
                    let scale =
                        if rest.is_empty() { 1.0 } else { owner.float("motion_scale", 1.0) };
                    let channel = self.track_channel(&track, node, scale, length, period)?;
                    channel.map(|channel| clip.channels.push(channel)).is_some()
                }
                ("value" | "bezier" | "blend_shape", Some(node)) => {
                    let (property, component) = match split_component(rest) {
                        _ if kind == "blend_shape" => (format!("blend_shapes/{rest}"), None),
                        (property, component) => (property.to_owned(), component),
                    };
                    if values::is_of_sprite(owner, &property) {
                        self.unshare_sprite(owner, node).await?;
                    }
                    let target = Target { item, node };
                    let curve = match self.can_drive(emitted, target, &property) {
                        true => Curve::new(&track, period, self.context.budget())?,
                        false => None,
                    };
                    curve
                        .map(|mut curve| {
                            curve.is_rotation = property == "quaternion" && component.is_none();
                            if matches!(&*property, "frame" | "frame_coords") {
                                curve.make_whole_steps(self.context.budget())?;
                            }
                            driven
                                .entry((target, property))
                                .or_default()
                                .0
                                .push((component, curve));
                            Ok::<_, Error>(())
                        })
                        .transpose()?
                        .is_some()
                }
                _ => false,
            };
            if !is_played {
                others.extend(self.other_track(emitted, [root, item], &track).await?);
            }
        }
        let mut morphs = BTreeMap::<usize, Vec<(&str, &Curves)>>::new();
        for ((target, property), curves) in &driven {
            match property.strip_prefix("blend_shapes/") {
                Some(shape) => morphs.entry(target.node).or_default().push((shape, curves)),
                None if POSES.contains(&&**property) => {
                    clip.channels.push(self.pose_channel(target.node, property, curves, length)?);
                }
                None => self.add_value_channels(emitted, *target, property, curves, &mut clip)?,
            }
        }
        for (node, shapes) in morphs {
            clip.channels.push(self.weights_channel(node, &shapes, length)?);
        }
        for (key, time) in
            animation.list("markers").iter().map(|it| (it.text("name"), it.float("time", 0.0)))
        {
            events.extend(key.map(|name| ClipEvent::new(name, time)));
        }
        clip.add_events_of_file(events, &mut self.builder.warnings);
        if !others.is_empty() {
            clip.extras =
                Extras::from_members(Members::from_iter([("tracks".into(), others.into())]));
        }
        if mode == 2 { clip.forth_and_back(self.context.budget()) } else { Ok(clip) }
    }

    /// The channel of a 3D track, whose positions are multiplied by `scale`.
    fn track_channel(
        &mut self,
        track: &Track<ResolvedResource>,
        node: usize,
        scale: f32,
        length: f64,
        period: Option<f64>,
    ) -> Result<Option<Channel>> {
        let key = (track.animation.key(), track.number, scale.to_bits());
        if !self.track_channels.contains_key(&key) {
            let property = match track.text("type") {
                Some("position_3d") => "position",
                Some("rotation_3d") => "quaternion",
                _ => "scale",
            };
            let curve = Curve::new(track, period, self.context.budget())?;
            let curves = curve.map(|curve| Curves(vec![(None, curve)]));
            let mut channel =
                curves.map(|it| self.pose_channel(node, property, &it, length)).transpose()?;
            if let Some(channel) =
                channel.as_mut().filter(|_| property == "position" && scale != 1.0)
            {
                channel.values = channel.values.iter().map(|value| value * scale).collect();
            }
            self.track_channels.insert(key.clone(), channel);
        }
        let node_name = self.builder.bundle.nodes[node].name.as_str().into();
        Ok(self.track_channels[&key].clone().map(|channel| Channel { node, node_name, ..channel }))
    }

    fn can_drive(&self, emitted: &EmittedNodes, target: Target, property: &str) -> bool {
        match property.strip_prefix("blend_shapes/") {
            Some(shape) => self.morph_names(target.node).any(|name| name == shape),
            None => {
                POSES.contains(&property)
                    || values::driven(self, emitted, target, property).is_some()
            }
        }
    }

    fn morph_names(&self, node: usize) -> impl Iterator<Item = &str> {
        let bundle = &self.builder.bundle;
        bundle.nodes[node].mesh.into_iter().flat_map(|mesh| bundle.meshes[mesh].morph_names())
    }

    async fn add_calls(
        &mut self,
        track: &Track<'_, ResolvedResource>,
        node: &str,
        events: &mut Vec<ClipEvent>,
    ) -> Result<()> {
        let keys = track.field("keys").unwrap_or(&Value::Nil);
        for (&time, call) in keys.numbers("times").iter().zip(keys.list("values")) {
            let method = call.text("method").unwrap_or_default();
            self.builder.count_bytes(1, size_of::<ClipEvent>() + method.len() + node.len())?;
            let arguments = call.field("args").unwrap_or(&Value::Nil);
            let arguments =
                self.json(&track.animation.document, arguments, OtherFiles::Named).await?;
            let extras = json!({ "node": node, "args": arguments }).to_string();
            events.push(
                ClipEvent::new(method, time as f32).with_extras(Extras::new(Some(&extras), None)),
            );
        }
        Ok(())
    }

    /// Warns of a track that drives nothing of ours, and returns it as JSON.
    async fn other_track(
        &mut self,
        emitted: &EmittedNodes<'_>,
        [root, item]: [usize; 2],
        track: &Track<'_, ResolvedResource>,
    ) -> Result<Option<serde_json::Value>> {
        let (kind, path) = (track.text("type"), track.text("path").unwrap_or_default());
        if track.field("compressed_track").is_some() {
            self.builder.warnings.seen(
                OmissionKind::Animation,
                "compressed tracks are left out",
                path,
            );
            return Ok(None);
        }
        let keys = track.field("keys").unwrap_or(&Value::Nil);
        if keys.numbers("times").is_empty() && track.numbers("keys").is_empty() {
            return Ok(None);
        }
        let class = &*emitted.tree.items[item].class;
        let is_unseen =
            matches!(classes::purpose(class).0, OmissionKind::Sound | OmissionKind::Physics);
        let is_seen = !is_unseen && !class.starts_with("Collision");
        let omission =
            kept(OmissionKind::Animation, "tracks of other properties are not played", path);
        self.builder.warnings.omit(omission.with_visible(is_seen));
        let keys = self.json(&track.animation.document, keys, OtherFiles::Named).await?;
        Ok(Some(
            json!({ "type": kind, "root": emitted.tree.items[root].name, "path": path, "keys": keys }),
        ))
    }

    fn pose_channel(
        &self,
        node: usize,
        property: &str,
        curves: &Curves,
        length: f64,
    ) -> Result<Channel> {
        let own = &self.builder.bundle.nodes[node];
        let (y, x, z) = own.local.rotation.to_euler(EulerRot::YXZ);
        let unit = if property == "rotation_degrees" { 1_f64.to_radians() } else { 1.0 };
        let is_euler = property.starts_with("rotation");
        let (driven, rest) = match property {
            "position" => (Property::Translation, own.local.translation.extend(0.0)),
            "scale" => (Property::Scale, own.local.scale.extend(0.0)),
            "quaternion" => (Property::Rotation, own.local.rotation.into()),
            _ => (Property::Rotation, DVec3::new(x, y, z).extend(0.0) / unit),
        };
        let (interpolation, times, values) =
            curves.sample(rest, length, is_euler, self.context.budget())?;
        let values = values.into_iter().flat_map(|value| {
            let value = match driven {
                _ if is_euler => {
                    let angles = value * unit;
                    DQuat::from_euler(EulerRot::YXZ, angles.y, angles.x, angles.z).into()
                }
                Property::Rotation => unit_rotation(value.into()).into(),
                _ => value,
            };
            value.as_vec4().to_array().into_iter().take(if driven == Property::Rotation {
                4
            } else {
                3
            })
        });
        Ok(Channel::new(node, &own.name, driven, interpolation, times, Vec::from_iter(values)))
    }

    /// One channel for all the blend shapes of a node that have tracks.
    fn weights_channel(
        &self,
        node: usize,
        shapes: &[(&str, &Curves)],
        length: f64,
    ) -> Result<Channel> {
        let mut curves = BTreeMap::new();
        for (shape, tracks) in shapes {
            let (interpolation, times, values) =
                tracks.sample(DVec4::ZERO, length, false, self.context.budget())?;
            let values = Vec::from_iter(values.iter().map(|value| value.x as f32));
            curves.insert(
                *shape,
                Channel::new(node, "", Property::Weights, interpolation, times, values),
            );
        }
        let curves = self.morph_names(node).map(|name| (name, curves.get(name)));
        let name = &self.builder.bundle.nodes[node].name;
        crate::import::morph_curves::join(
            node,
            name,
            &Vec::from_iter(curves),
            self.context.budget(),
        )
    }

    fn add_value_channels(
        &mut self,
        emitted: &EmittedNodes,
        target: Target,
        property: &str,
        curves: &Curves,
        clip: &mut Clip,
    ) -> Result<()> {
        let Some(driven) = values::driven(self, emitted, target, property) else { return Ok(()) };
        let (interpolation, times, keys) = curves.sample(
            driven.rest,
            clip.duration.into(),
            driven.is_bent,
            self.context.budget(),
        )?;
        for (property, convert) in driven.outputs {
            let bundle = &self.builder.bundle;
            let name = match property.is_of_material() {
                true => &bundle.materials[driven.target].name,
                false => &bundle.nodes[driven.target].name,
            };
            let values = keys.iter().flat_map(|key| {
                convert(key.as_vec4()).to_array().into_iter().take(property.width())
            });
            let values =
                Vec::from_iter(values.map(|value| if value.is_finite() { value } else { 0.0 }));
            self.builder.count_bytes(
                1,
                size_of::<ValueChannel>() + name.len() + 2 * size_of_val(&*values),
            )?;
            let channel =
                ValueChannel::new(driven.target, name, property, interpolation, &*times, values);
            clip.value_channels.push(channel);
        }
        Ok(())
    }
}
