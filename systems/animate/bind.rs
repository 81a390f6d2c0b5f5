//! Finding a playback's clip, and the slots that its curves drive.

use std::{collections::BTreeMap, sync::Arc};

use super::{targets::NodeFinder, values::bind_values};
use crate::animation::{
    binding::{Binding, Curve, MorphCurve, NodeCurves},
    clip_ref::ClipRef,
    tracks::GroupTracks,
};
use crate::assets::Assets;
use crate::base::{
    error::{Error, ErrorKind, Printable, Result},
    hash::FastMap,
    near::near_names,
};
use crate::prefab::{
    Prefab,
    components::{AnimationClips, MorphWeights},
};
use crate::scene::{Clip, Property};
use crate::store::{AssetId, Handle};

/// The asset that `clip` stands for in a model with these clips; `None` for a generated idle clip.
pub(super) fn find_clip<'a>(
    clip: ClipRef<'a>,
    clips: &'a AnimationClips,
) -> Result<Option<&'a Handle<Clip>>> {
    let missing = |cause: String| Error::new(ErrorKind::NotFound, cause);
    match clip {
        ClipRef::Handle(handle) => Ok(Some(handle)),
        ClipRef::Index(index) => clips.get(index).map(Some).ok_or_else(|| {
            missing(format!("the model has no clip {index}; it has {}", clips.len()))
        }),
        ClipRef::Name(name) => clips.named(name).map(Some).ok_or_else(|| {
            let hint = match near_names(name, clips.iter().map(|(name, _)| name)) {
                _ if clips.is_empty() => "; it has no clips".into(),
                near if near.is_empty() => "; its clips have no names, so give an index".into(),
                near => near,
            };
            missing(format!("the model has no clip named {name:?}{hint}"))
        }),
        ClipRef::Idle => {
            let idles = clips.iter().filter(|(name, _)| {
                name.as_bytes().windows(4).any(|part| part.eq_ignore_ascii_case(b"idle"))
            });
            Ok(idles.min_by_key(|(name, _)| name.len()).map(|(_, clip)| clip))
        }
    }
}

/// Finds the slot of each channel. `id` is `None` for a generated idle clip.
pub(super) fn bind<'a>(
    prefab: &Prefab,
    id: Option<AssetId<Clip>>,
    clip: &'a Clip,
    assets: &Assets,
) -> Result<Binding> {
    let index = prefab.clips().iter().position(|(_, own)| Some(own.id()) == id);
    let rests: FastMap<_, _> = prefab.0.columns.of::<MorphWeights>().collect();
    let (mut nodes, mut morphs) = (BTreeMap::new(), BTreeMap::new());
    let (mut timelines, mut by_times) = (Vec::new(), FastMap::<&[u8], u32>::default());
    let mut timeline_of = |times: &'a Arc<[f32]>| {
        *by_times.entry(bytemuck::cast_slice(times)).or_insert_with(|| {
            timelines.push(times.clone());
            timelines.len() as u32 - 1
        })
    };
    let (mut unmatched, mut missing) = (Vec::new(), Vec::new());
    let finder = NodeFinder::new(prefab, clip, index.is_some());
    for (i, channel) in clip.channels.iter().enumerate() {
        // No importer has validated a clip that was made or edited in code.
        channel
            .validate()
            .map_err(|error| error.context(format_args!("clip {:?}: channel {i}", clip.name)))?;
        let Some(node) = finder.find(channel.node, &channel.node_name) else {
            unmatched.push(&*channel.node_name);
            continue;
        };
        let Some(slot) = prefab.0.tree.slot_of(node) else { continue };
        let timeline = timeline_of(&channel.times);
        let (values, interpolation) = (channel.values.clone(), channel.interpolation);
        let curve = Curve { values, timeline, interpolation };
        if channel.property == Property::Weights {
            if let Some((&rest, mesh)) = rests.get(&slot).zip(prefab.nodes()[node].mesh) {
                let morph = morphs.entry(slot).or_insert_with(|| MorphCurve {
                    slot,
                    curves: Vec::new(),
                    sources: vec![None; rest.0.len()],
                    rest: rest.0.clone(),
                });
                let names = &prefab.0.model.meshes[mesh].morph_names;
                missing.extend(morph.add(channel, curve, names).err());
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
    let values = bind_values((prefab, clip), &finder, assets, timeline_of, &mut missing)?;
    report_unmatched(clip, &unmatched)?;
    report_missing(clip, unmatched.len(), missing)?;
    clip.validate_events().map_err(|error| error.context(format_args!("clip {:?}", clip.name)))?;
    morphs.values_mut().for_each(MorphCurve::keep_only_moved_weights);
    let (tree, nodes): (_, Vec<_>) = (&prefab.0.tree, nodes.into_values().collect());
    let first = nodes.first().map_or(0, |node| node.slot);
    let end = nodes.iter().map(|node| tree.end(node.slot)).max().unwrap_or(0);
    Ok(Binding {
        clip: id,
        name: clip.name.as_str().into(),
        index,
        duration: if clip.duration.is_finite() { clip.duration.max(0.0) } else { 0.0 },
        timelines,
        tracks: GroupTracks::of(&nodes, tree.rest_pose()),
        moved_slots: first..end,
        nodes,
        morphs: morphs.into_values().collect(),
        values,
        events: (!clip.events.is_empty()).then(|| clip.events[..].into()),
        root: None,
        root_path: None,
    })
}

/// Warns of channels that found no node, and fails if none found one. `unmatched` has their names.
fn report_unmatched(clip: &Clip, unmatched: &[&str]) -> Result<()> {
    let Some(first) = unmatched.first() else { return Ok(()) };
    let (name, count, all) = (&clip.name, unmatched.len(), channel_count(clip));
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

/// Warns of channels whose morph targets or other parts are `missing`, and fails if no channel is
/// left besides these and the `unmatched` ones.
fn report_missing(clip: &Clip, unmatched: usize, missing: Vec<Error>) -> Result<()> {
    let drives_nothing = unmatched + missing.len() == channel_count(clip);
    let Some(first) = missing.into_iter().next() else { return Ok(()) };
    let error = first.context(format_args!("clip {:?}", clip.name));
    if drives_nothing {
        return Err(error);
    }
    log::warn!("{error}");
    Ok(())
}

fn channel_count(clip: &Clip) -> usize {
    clip.channels.len() + clip.value_channels.len()
}
