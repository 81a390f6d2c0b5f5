//! Animation sequences as clips: alone with their skeleton, or on the components that play them.

use std::{collections::hash_map::Entry, sync::Arc};

use serde_json::json;

use super::sequence::{self, Sequence};
use crate::base::{
    error::Result,
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::formats::unreal::{
    Importer,
    content::{Export, Reference},
    extras::OtherFiles,
    mesh::{Attachments, Look},
    values::{Fields, widened},
};
use crate::import::{morph_curves, warnings::kept};
use crate::scene::{Channel, Clip, Extras, Node, OmissionKind, Property};

#[derive(Default)]
pub struct Animations {
    /// By the keys of their references; `None` for one that cannot be read.
    sequences: FastMap<String, Option<Arc<Sequence>>>,
    /// Components that play one sequence in the same way share a clip.
    playing: Vec<Clip>,
    by_settings: FastMap<(String, bool, bool, u32), usize>,
}

impl Importer<'_> {
    /// A sequence that is the load's own file: its skeleton's nodes, and one clip.
    pub async fn import_animation(&mut self, asset: &Export) -> Result<()> {
        let sequence = self.read_sequence(asset).await?;
        let skeleton = match &sequence.skeleton {
            Some(skeleton) => self.model(skeleton).await?,
            None => None,
        };
        let root = self.builder.add_node(Node::new(&*sequence.name, None, LocalPose::IDENTITY))?;
        let mut bones = Attachments::default();
        if let Some(skeleton) = skeleton {
            bones = self.place_model(&skeleton, root, &Look::default()).await?;
        }
        // The clip binds to meshes by name, so it is of use even where the skeleton lacks a bone.
        for channel in &sequence.channels {
            let key = channel.node_name.to_lowercase();
            if let Entry::Vacant(entry) = bones.entry(key) {
                let node = Node::new(&*channel.node_name, Some(root), LocalPose::IDENTITY);
                entry.insert(self.builder.add_node(node)?);
            }
        }
        let mut clip = self.empty_clip(&sequence).await?;
        clip.channels = self.bone_channels(&sequence, &bones)?;
        for curve in &sequence.curves {
            let cause = "animation curves drive nothing without their mesh";
            self.builder.warnings.omit(kept(OmissionKind::Animation, cause, &curve.node_name));
        }
        self.builder.add_clip(clip);
        Ok(())
    }

    /// Adds what a skeletal mesh component plays. Its mesh is on the nodes from `node` on.
    pub async fn animate(
        &mut self,
        fields: &Fields,
        node: usize,
        bones: &Attachments,
    ) -> Result<()> {
        let data = fields.nested("AnimationData");
        if fields.text("AnimationMode") != "AnimationSingleNode" {
            if let Some(class) = fields.reference("AnimClass") {
                let cause = "animation blueprints are not run";
                self.builder.warnings.seen(OmissionKind::Animation, cause, class.name());
            }
            return Ok(());
        }
        let Some(reference) = data.reference("AnimToPlay") else { return Ok(()) };
        let Some(sequence) = self.sequence(reference).await? else { return Ok(()) };
        let mut channels = self.bone_channels(&sequence, bones)?;
        channels.extend(self.morph_channels(&sequence, node)?);
        let [looping, playing] = ["bSavedLooping", "bSavedPlaying"].map(|it| data.flag(it, true));
        if !playing {
            self.hold_pose(&channels, data.number("SavedPosition", 0.0));
        }
        let rate =
            Some(data.number("SavedPlayRate", 1.0).abs()).filter(|&it| it > 1e-4).unwrap_or(1.0);
        let key = (reference.key(), looping, playing, rate.to_bits());
        if !self.animations.by_settings.contains_key(&key) {
            let mut clip = Clip { looping, autoplay: playing, ..self.empty_clip(&sequence).await? };
            clip.duration /= rate;
            for event in &mut clip.events {
                event.time /= rate;
            }
            self.animations.by_settings.insert(key.clone(), self.animations.playing.len());
            self.animations.playing.push(clip);
        }
        for channel in channels.iter_mut().filter(|_| rate != 1.0) {
            self.builder.count_bytes(channel.times.len(), 4)?;
            channel.times = channel.times.iter().map(|time| time / rate).collect();
        }
        self.animations.playing[self.animations.by_settings[&key]].channels.extend(channels);
        Ok(())
    }

    pub fn add_playing_clips(&mut self) {
        for clip in std::mem::take(&mut self.animations.playing) {
            self.builder.add_clip(clip);
        }
    }

    async fn sequence(&mut self, reference: &Reference) -> Result<Option<Arc<Sequence>>> {
        let key = reference.key();
        if !self.animations.sequences.contains_key(&key) {
            let sequence = match self.files.open(reference).await {
                Ok(asset) => {
                    self.read_sequence(&asset).await.map_err(|it| it.in_file(&asset.package.path))
                }
                Err(error) => Err(error),
            };
            let part = format!("animation {:?}", reference.name());
            let sequence = self.builder.warnings.tolerate(part, sequence)?;
            self.animations.sequences.insert(key.clone(), sequence.map(Arc::new));
        }
        Ok(self.animations.sequences[&key].clone())
    }

    /// Reads a sequence, without the translations that its skeleton says each mesh keeps.
    async fn read_sequence(&mut self, asset: &Export) -> Result<Sequence> {
        let budget = self.context.budget();
        let mut sequence = sequence::read(asset, budget)?;
        let Some(reference) = &sequence.skeleton else { return Ok(sequence) };
        // A skeleton that cannot be read is reported with the mesh, or by the clip's own model.
        let Ok(skeleton) = self.files.open(reference).await else { return Ok(sequence) };
        let Ok(mut object) = skeleton.read() else { return Ok(sequence) };
        let modes = object.properties.struct_array("BoneTree").unwrap_or_default();
        let bones =
            super::read_bones(&skeleton.package, &mut object.rest, budget).unwrap_or_default();
        let fixed = bones.iter().zip(&modes).filter(|(_, it)| {
            it.name("TranslationRetargetingMode").is_some_and(|mode| mode.ends_with("Skeleton"))
        });
        let fixed: FastSet<_> = fixed.map(|(bone, _)| bone.name.to_lowercase()).collect();
        sequence.channels.retain(|it| {
            it.property != Property::Translation || !fixed.contains(&it.node_name.to_lowercase())
        });
        Ok(sequence)
    }

    /// A clip with all but the channels of `sequence`.
    async fn empty_clip(&mut self, sequence: &Sequence) -> Result<Clip> {
        let mut members = self.members(&sequence.settings, |_, _| true, OtherFiles::Named).await?;
        self.builder.count_bytes(sequence.events.len(), 64)?;
        for curve in &sequence.curves {
            self.builder.count_bytes(curve.times.len(), 128)?;
            let keys = curve.times.iter().zip(&*curve.values).map(|(&a, &b)| [a, b].map(widened));
            members.entry("curves").or_insert(json!({}))[&*curve.node_name] =
                json!(Vec::from_iter(keys));
        }
        Ok(Clip {
            duration: sequence.duration,
            events: sequence.events.clone(),
            looping: sequence.looping,
            extras: Extras::from_members(members),
            ..Clip::new(&*sequence.name, Vec::new())
        })
    }

    fn bone_channels(&self, sequence: &Sequence, bones: &Attachments) -> Result<Vec<Channel>> {
        self.builder.count_bytes(sequence.channels.len(), size_of::<Channel>())?;
        let bound = sequence.channels.iter().filter_map(|channel| {
            let node = *bones.get(&channel.node_name.to_lowercase())?;
            let node_name = self.builder.bundle.nodes[node].name.as_str().into();
            Some(Channel { node, node_name, ..channel.clone() })
        });
        Ok(bound.collect())
    }

    /// A curve drives the morph target of its name, on each node from `first` on.
    fn morph_channels(&self, sequence: &Sequence, first: usize) -> Result<Vec<Channel>> {
        self.builder.count_bytes(sequence.curves.len(), 32)?;
        let curves: FastMap<_, _> =
            sequence.curves.iter().map(|it| (it.node_name.to_lowercase(), it)).collect();
        let bundle = &self.builder.bundle;
        let mut channels = Vec::new();
        for (index, node) in (first..).zip(&bundle.nodes[first..]) {
            let Some(primitive) = node.mesh.and_then(|it| bundle.meshes[it].primitives.first())
            else {
                continue;
            };
            let targets = primitive.geometry.morph_targets.iter();
            let targets: Vec<_> = targets
                .map(|it| (&*it.name, curves.get(&it.name.to_lowercase()).copied()))
                .collect();
            if targets.iter().any(|(_, curve)| curve.is_some()) {
                channels.push(morph_curves::join(
                    index,
                    &node.name,
                    &targets,
                    self.context.budget(),
                )?);
            }
        }
        Ok(channels)
    }

    /// Makes the pose at `time` the rest pose.
    fn hold_pose(&mut self, channels: &[Channel], time: f32) {
        for channel in channels {
            let node = &mut self.builder.nodes_mut()[channel.node];
            let value = Vec::from_iter(channel.sample(time).map(f64::from));
            match (channel.property, &value[..]) {
                (Property::Translation, &[x, y, z]) => node.local.translation = [x, y, z].into(),
                (Property::Scale, &[x, y, z]) => node.local.scale = [x, y, z].into(),
                (Property::Rotation, &[x, y, z, w]) => {
                    node.local.rotation = crate::import::numbers::unit_rotation([x, y, z, w]);
                }
                _ => node.weights = channel.sample(time).collect(),
            }
        }
    }
}
