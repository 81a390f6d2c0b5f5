//! A clip's curves sorted by the slots that they drive in one prefab. All placements share it.

use std::{collections::BTreeMap, fmt, sync::Arc};

use rustc_hash::FxHashMap;

use crate::base::error::{Error, ErrorKind, Printable, Result};
use crate::prefab::{Prefab, components::MorphWeights, name::Name};
use crate::scene::{Channel, Clip, Interpolation, Property};
use crate::store::AssetId;

pub(crate) struct Binding {
    /// `None` for a made idle clip.
    pub clip: Option<AssetId<Clip>>,
    pub name: Name,
    /// Its place among the model's own clips.
    pub index: Option<usize>,
    pub duration: f32,
    /// The distinct lists of key times. Baked clips have one.
    pub timelines: Vec<Arc<[f32]>>,
    /// By rising slot.
    pub nodes: Vec<NodeCurves>,
    /// By rising slot.
    pub morphs: Vec<MorphCurve>,
}

pub(crate) struct Curve {
    pub values: Arc<[f32]>,
    pub timeline: u32,
    pub interpolation: Interpolation,
}

#[derive(Default)]
pub(crate) struct NodeCurves {
    pub slot: usize,
    pub translation: Option<Curve>,
    pub rotation: Option<Curve>,
    pub scale: Option<Curve>,
}

pub(crate) struct MorphCurve {
    pub slot: usize,
    pub curve: Curve,
    pub width: usize,
    pub rest: MorphWeights,
}

impl Binding {
    pub fn new(prefab: &Prefab, id: Option<AssetId<Clip>>, clip: &Clip) -> Result<Self> {
        let index = prefab.clips().iter().position(|(_, own)| Some(own.id()) == id);
        let rests: FxHashMap<_, _> = prefab.0.columns.of::<MorphWeights>().collect();
        let (mut nodes, mut morphs) = (BTreeMap::new(), BTreeMap::new());
        let (mut timelines, mut by_times) = (Vec::new(), FxHashMap::<&[u8], u32>::default());
        let mut strangers = Vec::new();
        for (i, channel) in clip.channels.iter().enumerate() {
            // One that was made or edited in code has not been checked.
            channel.validate().map_err(|error| {
                error.context(format_args!("clip {:?}: channel {i}", clip.name))
            })?;
            let Some(node) = node_of(prefab, channel, index.is_some()) else {
                strangers.push(&*channel.node_name);
                continue;
            };
            let Some(slot) = prefab.0.tree.slot_of(node) else { continue };
            let timeline =
                *by_times.entry(bytemuck::cast_slice(&channel.times)).or_insert_with(|| {
                    timelines.push(channel.times.clone());
                    timelines.len() as u32 - 1
                });
            let (values, interpolation) = (channel.values.clone(), channel.interpolation);
            let curve = Curve { values, timeline, interpolation };
            if channel.property == Property::Weights {
                if let Some(&rest) = rests.get(&slot) {
                    let (width, rest) = (channel.width(), rest.clone());
                    morphs.insert(slot, MorphCurve { slot, curve, width, rest });
                }
                continue;
            }
            let curves = nodes.entry(slot).or_insert(NodeCurves { slot, ..NodeCurves::default() });
            match channel.property {
                Property::Translation => curves.translation = Some(curve),
                Property::Rotation => curves.rotation = Some(curve),
                _ => curves.scale = Some(curve),
            }
        }
        report_strangers(clip, &strangers)?;
        Ok(Self {
            clip: id,
            name: Name::new(&clip.name),
            index,
            duration: if clip.duration.is_finite() { clip.duration.max(0.0) } else { 0.0 },
            timelines,
            nodes: nodes.into_values().collect(),
            morphs: morphs.into_values().collect(),
        })
    }
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binding").field("duration", &self.duration).finish_non_exhaustive()
    }
}

/// The node at the channel's index if that has the channel's name, which tells namesakes apart;
/// else the first of that name. Even a model's `own` clip can have other indices: after a reload,
/// for a placement that keeps the old version.
fn node_of(prefab: &Prefab, channel: &Channel, own: bool) -> Option<usize> {
    let (indexed, name) = (prefab.nodes().get(channel.node), &*channel.node_name);
    let by_name = || prefab.find(name).filter(|_| !name.is_empty());
    match indexed {
        Some(node) if node.name == name => Some(channel.node),
        Some(_) if own => by_name().or(Some(channel.node)),
        _ => by_name(),
    }
}

/// `strangers` has a name for each channel that found no node.
fn report_strangers(clip: &Clip, strangers: &[&str]) -> Result<()> {
    let Some(first) = strangers.first() else { return Ok(()) };
    let (name, count, all) = (&clip.name, strangers.len(), clip.channels.len());
    let cause = format!(
        "clip {name:?}: {count} of {all} channels drive nodes that the model lacks, such as {first:?}"
    );
    if count == all {
        let cause = format_args!("{cause}; a clip for another skeleton needs retargeting");
        return Err(Error::new(ErrorKind::NotFound, cause));
    }
    log::warn!("{}", Printable(&cause));
    Ok(())
}
