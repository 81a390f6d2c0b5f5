//! Giving a model's clips the names of the morph targets that they drive.

use std::sync::Arc;

use super::{Channel, ChannelWeight, Clip, Mesh, Property, SceneBundle};
use crate::base::hash::FastMap;

impl Mesh {
    /// The name of each morph target. Primitives that have targets have the same ones.
    pub(crate) fn morph_names(&self) -> impl ExactSizeIterator<Item = &str> {
        let lists = self.primitives.iter().rev().map(|it| &it.geometry.morph_targets[..]);
        let longest = lists.max_by_key(|targets| targets.len()).unwrap_or_default();
        longest.iter().map(|target| target.name.as_str())
    }
}

impl SceneBundle {
    /// Its clips, in which each channel of weights names the morph targets of its node. A clip that
    /// gains no name is not copied.
    pub(crate) fn clips_with_morph_names(&self) -> Vec<Arc<Clip>> {
        if self.meshes.iter().all(|mesh| mesh.morph_names().all(str::is_empty)) {
            return self.clips.clone();
        }
        let mut names_of_meshes = FastMap::<usize, Arc<[ChannelWeight]>>::default();
        let mut named = |channel: &Channel| {
            let is_unnamed = channel.weights.iter().all(|weight| weight.name.is_empty());
            if channel.property != Property::Weights || !is_unnamed {
                return None;
            }
            let index = self.nodes.get(channel.node)?.mesh?;
            let mesh = self.meshes.get(index)?;
            let all = names_of_meshes.entry(index).or_insert_with(|| {
                let weights = mesh.morph_names().map(|name| ChannelWeight::new(name, true));
                let weights: Arc<[_]> = weights.collect();
                if weights.iter().all(|it| it.name.is_empty()) { Arc::default() } else { weights }
            });
            let width = channel.width();
            if all.is_empty() || (all.len() == width && channel.weights.is_empty()) {
                return Some(all.clone()).filter(|all| !all.is_empty());
            }
            let weights = (0..width).map(|at| ChannelWeight {
                name: all.get(at).map(|it| it.name.clone()).unwrap_or_default(),
                is_driven: channel.weights.get(at).is_none_or(|it| it.is_driven),
            });
            Some(weights.collect())
        };
        let mut clips = self.clips.clone();
        for clip in &mut clips {
            for index in 0..clip.channels.len() {
                if let Some(weights) = named(&clip.channels[index]) {
                    Arc::make_mut(clip).channels[index].weights = weights;
                }
            }
        }
        clips
    }
}
