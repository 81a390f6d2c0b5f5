//! The clips of models, as their `.import` files loop and slice them.

use super::super::{
    Importer,
    document::{Fields, Properties},
    emit::EmittedNodes,
    model::options,
    tree::ModelOrigin,
};
use crate::base::{
    budget::Budget,
    error::Result,
    hash::{FastMap, FastSet},
    path::AssetPath,
};
use crate::load::request::Request;
use crate::scene::{Channel, Clip, OmissionKind, SceneBundle, ValueChannel};

/// The most slices that Godot's import dialog has.
const MAX_SLICES: i64 = 256;

/// A clip's name as Godot shows it: without the hint that it loops.
pub(super) fn plain_name(name: &str) -> &str {
    let hinted = name.rsplit_once(['-', '_']);
    let is_hint = |word: &str| ["loop", "cycle"].iter().any(|hint| word.eq_ignore_ascii_case(hint));
    hinted.filter(|(_, last)| is_hint(last)).map_or(name, |(stem, _)| stem)
}

/// The model's clips, each followed by its slices.
pub(in super::super) fn clips(
    model: &SceneBundle,
    settings: &Properties,
    budget: &Budget,
) -> Result<Vec<Clip>> {
    let rate = settings.float("animation/fps", 30.0).max(1e-3);
    let looped = |mut clip: Clip, mode: i64| {
        clip.looping = mode != 0;
        if mode == 2 { clip.forth_and_back(budget) } else { Ok(clip) }
    };
    let mut clips = Vec::new();
    for take in model.clips.iter().filter(|_| settings.flag("animation/import", true)) {
        let options = options(settings, "animations", plain_name(&take.name));
        let hint = take.looping || plain_name(&take.name) != take.name;
        clips.push(looped(Clip::clone(take), options.int("settings/loop_mode", hint.into()))?);
        for number in 1..=options.int("slices/amount", 0).min(MAX_SLICES) {
            let key = |name: &str| format!("slice_{number}/{name}");
            let [start, end] =
                ["start_frame", "end_frame"].map(|it| options.int(&key(it), 0) as f32 / rate);
            if let Some(name) = options.text(&key("name")).filter(|_| start < end) {
                clips.push(looped(
                    take.cut(name, start, end, budget)?,
                    options.int(&key("loop_mode"), 0),
                )?);
            }
        }
    }
    Ok(clips)
}

impl Importer<'_> {
    /// A model's clip, driving the nodes of the instance that the item `item` belongs to.
    pub(super) fn bind_model_clip(
        &self,
        emitted: &EmittedNodes,
        item: usize,
        origin: &ModelOrigin,
        clip: &Clip,
    ) -> Result<Clip> {
        let node = |node| emitted.model_node(item, origin, node);
        self.rebind(clip, |index, _| node(index), |material| origin.model.materials[material])
    }

    /// The clips of a model that is imported as a library, bound by name to the nodes below `root`.
    pub(super) async fn library_of_model(
        &mut self,
        emitted: &EmittedNodes<'_>,
        root: usize,
        path: &AssetPath,
    ) -> Result<Vec<Clip>> {
        let loaded =
            self.context.load_value::<SceneBundle>(Request::new(path).data_optional()).await;
        let Some(model) = self.tolerate(loaded, path)? else { return Ok(Vec::new()) };
        let settings = self.import_settings(path).await?;
        let nodes = &self.builder.bundle.nodes;
        let first = emitted.nodes[root];
        let mut below = FastSet::from_iter(first);
        let mut by_name = FastMap::default();
        self.builder.count_bytes(nodes.len(), 1)?;
        for (index, node) in nodes.iter().enumerate() {
            if first.is_none() || node.parent.is_some_and(|parent| below.contains(&parent)) {
                below.insert(index);
                by_name.entry(&*node.name).or_insert(index);
            }
        }
        let named = |_, name: &str| by_name.get(&*name.replace([':', '/'], "_")).copied();
        let clips = clips(&model, &settings, self.context.budget())?;
        let bound: Vec<_> =
            clips.iter().map(|clip| self.rebind(clip, named, |_| None)).collect::<Result<_>>()?;
        if bound.iter().zip(&clips).any(|(bound, clip)| bound.channels.len() < clip.channels.len())
        {
            let cause =
                "channels of a library's model that find no node of their name are left out";
            self.builder.warnings.seen(OmissionKind::Animation, cause, path);
        }
        Ok(bound)
    }

    /// `clip` with other targets. Channels that get none are dropped.
    fn rebind(
        &self,
        clip: &Clip,
        node_for: impl Fn(usize, &str) -> Option<usize>,
        material_for: impl Fn(usize) -> Option<usize>,
    ) -> Result<Clip> {
        let bundle = &self.builder.bundle;
        self.builder
            .count_bytes(1, size_of::<Clip>() + clip.name.len() + size_of_val(&*clip.events))?;
        let mut bound = Clip { channels: Vec::new(), value_channels: Vec::new(), ..clip.clone() };
        for channel in &clip.channels {
            let Some(node) = node_for(channel.node, &channel.node_name) else { continue };
            let name = &*bundle.nodes[node].name;
            self.builder.count_bytes(1, size_of::<Channel>() + name.len())?;
            bound.channels.push(Channel { node, node_name: name.into(), ..channel.clone() });
        }
        for channel in &clip.value_channels {
            let found = match channel.property.is_of_material() {
                true => material_for(channel.target).map(|it| (it, &bundle.materials[it].name)),
                false => node_for(channel.target, &channel.target_name)
                    .map(|it| (it, &bundle.nodes[it].name)),
            };
            let Some((target, name)) = found else { continue };
            self.builder.count_bytes(1, size_of::<ValueChannel>() + name.len())?;
            let target_name = name.as_str().into();
            bound.value_channels.push(ValueChannel { target, target_name, ..channel.clone() });
        }
        Ok(bound)
    }
}
