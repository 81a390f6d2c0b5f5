//! Look-ups over a whole file, so that the cost of a label depends on its own size alone.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::components::name::Names;
use crate::base::hash::{FastMap, FastSet};
use crate::prefab::shared::Shared;
use crate::scene::{Scene, SceneBundle};

const NONE: u32 = u32::MAX;
/// How many unknown labels of one import are told the nearest names. Each search reads them all.
const MOST_SUGGESTIONS: usize = 16;

/// All prefabs of one import share it. It keeps no asset loaded. Only labels need the maps, so
/// each is made at its first use.
pub(crate) struct FileIndex {
    names: Shared<Names>,
    scenes: Arc<[Scene]>,
    last_child: Vec<u32>,
    previous_sibling: Vec<u32>,
    material_names: FastSet<String>,
    /// For each material, the indices of its textures.
    pub textures_of: Vec<Box<[usize]>>,
    /// For each clip, the nodes that it drives.
    clip_nodes: Vec<Box<[usize]>>,
    /// Sorted pairs of a material and a clip that drives it.
    material_clips: Vec<(usize, usize)>,
    clips_by_node: OnceLock<FastMap<usize, Vec<usize>>>,
    nodes_by_name: OnceLock<FastMap<String, usize>>,
    scenes_by_name: OnceLock<FastMap<String, usize>>,
    unknown_labels: AtomicUsize,
}

impl FileIndex {
    /// `bundle` must be valid.
    pub fn new(bundle: &SceneBundle, names: Shared<Names>, scenes: Arc<[Scene]>) -> Self {
        let mut last_child = vec![NONE; bundle.nodes.len()];
        let previous_sibling = (0..).zip(&bundle.nodes).map(|(index, node)| {
            node.parent.map_or(NONE, |parent| std::mem::replace(&mut last_child[parent], index))
        });
        let previous_sibling = previous_sibling.collect();
        let textures_of = bundle
            .materials
            .iter()
            .map(|material| material.textures.iter().map(|binding| binding.texture).collect());
        let clip_nodes = bundle.clips.iter().map(|clip| clip.driven_nodes().collect());
        let mut material_clips = Vec::new();
        for (index, clip) in bundle.clips.iter().enumerate() {
            let channels = clip.value_channels.iter().filter(|it| it.property.is_of_material());
            material_clips.extend(channels.map(|channel| (channel.target, index)));
        }
        material_clips.sort_unstable();
        material_clips.dedup();
        Self {
            names,
            scenes,
            last_child,
            previous_sibling,
            material_names: bundle.materials.iter().map(|it| it.name.clone()).collect(),
            textures_of: textures_of.collect(),
            clip_nodes: clip_nodes.collect(),
            material_clips,
            clips_by_node: OnceLock::new(),
            nodes_by_name: OnceLock::new(),
            scenes_by_name: OnceLock::new(),
            unknown_labels: AtomicUsize::new(0),
        }
    }

    /// A node's children, the last first.
    pub fn children_reversed(&self, node: usize) -> impl Iterator<Item = usize> {
        let link = |node: u32| (node != NONE).then_some(node as usize);
        std::iter::successors(link(self.last_child[node]), move |&child| {
            link(self.previous_sibling[child])
        })
    }

    /// Whether the file has a material with this name, which a label may not use.
    pub fn has_material(&self, name: &str) -> bool {
        self.material_names.contains(name)
    }

    /// The clips that drive a node.
    pub fn clips_of(&self, node: usize) -> &[usize] {
        let by_node = self.clips_by_node.get_or_init(|| {
            let mut by_node = FastMap::<_, Vec<_>>::default();
            for (clip, nodes) in self.clip_nodes.iter().enumerate() {
                for &node in nodes {
                    let clips = by_node.entry(node).or_default();
                    if clips.last() != Some(&clip) {
                        clips.push(clip);
                    }
                }
            }
            by_node
        });
        by_node.get(&node).map_or(&[], Vec::as_slice)
    }

    /// The clips that drive a material.
    pub fn clips_of_material(&self, material: usize) -> impl Iterator<Item = usize> {
        let from = self.material_clips.partition_point(|pair| pair.0 < material);
        let pairs = self.material_clips[from..].iter();
        pairs.take_while(move |pair| pair.0 == material).map(|pair| pair.1)
    }

    /// The first node with this name, in any scene or none.
    pub fn node_named(&self, name: &str) -> Option<usize> {
        let names = (0..self.last_child.len()).map(|node| self.names.text(node));
        self.nodes_by_name.get_or_init(|| first_of_each(names)).get(name).copied()
    }

    /// Counts an unknown label, and says whether its error may list the nearest names.
    pub fn may_suggest(&self) -> bool {
        self.unknown_labels.fetch_add(1, Relaxed) < MOST_SUGGESTIONS
    }

    /// The first scene with this name.
    pub fn scene_named(&self, name: &str) -> Option<usize> {
        let names = self.scenes.iter().map(|scene| scene.name.as_str());
        self.scenes_by_name.get_or_init(|| first_of_each(names)).get(name).copied()
    }
}

fn first_of_each<'a>(names: impl Iterator<Item = &'a str>) -> FastMap<String, usize> {
    let mut first = FastMap::default();
    for (index, name) in names.enumerate() {
        first.entry(name.to_owned()).or_insert(index);
    }
    first
}
