//! Finding the nodes and the morph targets that a clip's channels name.

use std::cell::OnceCell;

use crate::animation::{
    binding::{Curve, MorphCurve},
    rig::{without_deformer, without_namespace},
};
use crate::base::{
    error::{Error, Result},
    hash::{FastMap, FastSet},
    near::not_among,
};
use crate::prefab::Prefab;
use crate::scene::{Channel, Clip};

/// Finds the nodes of one clip in one model.
pub(super) struct NodeFinder<'a> {
    prefab: &'a Prefab,
    clip: &'a Clip,
    /// Whether the clip is one of the model's own.
    pub is_own: bool,
    /// The node for each name of the clip that is found only in another namespace.
    across_namespaces: OnceCell<FastMap<&'a str, usize>>,
}

impl<'a> NodeFinder<'a> {
    pub fn new(prefab: &'a Prefab, clip: &'a Clip, is_own: bool) -> Self {
        Self { prefab, clip, is_own, across_namespaces: OnceCell::new() }
    }

    /// The node that a channel with this index and name drives.
    pub fn find(&self, index: usize, name: &str) -> Option<usize> {
        self.find_exactly(index, name).or_else(|| {
            self.across_namespaces.get_or_init(|| self.pair_namespaces()).get(name).copied()
        })
    }

    /// The node at `index` if that has the name, and otherwise the first with the name. The index
    /// tells nodes with one name apart. It can be wrong even in a model's own clip, for a placement
    /// that keeps the old version after a reload.
    fn find_exactly(&self, index: usize, name: &str) -> Option<usize> {
        let by_name = || self.prefab.find(name).filter(|_| !name.is_empty());
        match self.prefab.nodes().get(index) {
            Some(node) if node.name == name => Some(index),
            Some(_) if self.is_own => by_name().or(Some(index)),
            _ => by_name(),
        }
    }

    /// Pairs names that are equal but for their namespaces. A file may hold several figures, so no
    /// node is taken twice, and a namespace that the model has is never paired with another.
    fn pair_namespaces(&self) -> FastMap<&'a str, usize> {
        let namespace = |name: &'a str| &name[..name.len() - without_namespace(name).len()];
        let of_poses = self.clip.channels.iter().map(|it| (it.node, &*it.node_name));
        let of_values = self.clip.value_channels.iter().filter(|it| !it.property.is_of_material());
        let (mut taken, mut shared, mut missing) =
            (FastSet::default(), FastSet::default(), Vec::new());
        for (index, name) in of_poses.chain(of_values.map(|it| (it.target, &*it.target_name))) {
            match self.find_exactly(index, name) {
                Some(node) => {
                    taken.insert(node);
                    shared.insert(namespace(name));
                }
                None => missing.push(name),
            }
        }
        shared.remove("");
        let tree = &self.prefab.0.tree;
        let mut first_with_name = FastMap::default();
        for slot in 0..tree.len() {
            let node = tree.nodes[slot] as usize;
            first_with_name.entry(without_namespace(tree.name(slot))).or_insert(node);
        }
        first_with_name.remove("");
        let missing = missing.into_iter().filter(|name| !shared.contains(namespace(name)));
        let pairs = missing.filter_map(|name| {
            let node = *first_with_name.get(without_namespace(name))?;
            taken.insert(node).then_some((name, node))
        });
        pairs.collect()
    }
}

impl MorphCurve {
    /// Lets `curve`, which is that of `channel`, drive the weights of the morph targets with these
    /// `names`. Fails if the node has none of those that the channel names.
    pub(super) fn add(
        &mut self,
        channel: &Channel,
        curve: Curve,
        names: &[Box<str>],
    ) -> Result<()> {
        let (index, width) = (self.curves.len() as u32, channel.width());
        self.curves.push((curve, width));
        let by_name = OnceCell::new();
        let has_names = names.iter().any(|name| !name.is_empty());
        let (mut any_found, mut missing) = (false, None);
        for place in 0..width {
            let weight = channel.weights.get(place);
            if weight.is_some_and(|weight| !weight.is_driven) {
                continue;
            }
            let name = weight.map_or("", |weight| &weight.name);
            let is_in_place =
                !has_names || name.is_empty() || names.get(place).is_some_and(|it| **it == *name);
            let target = if is_in_place {
                Some(place)
            } else {
                let [exact, short] = by_name.get_or_init(|| index_names(names));
                exact.get(name).or_else(|| short.get(without_deformer(name))).copied()
            };
            match target.and_then(|target| self.sources.get_mut(target)) {
                Some(source) => {
                    *source = Some((index, place as u32));
                    any_found = true;
                }
                None => missing = missing.or(Some(name).filter(|name| !name.is_empty())),
            }
        }
        match missing.filter(|_| !any_found) {
            Some(name) => Err(missing_target(channel, name, names)),
            None => Ok(()),
        }
    }
}

fn missing_target(channel: &Channel, name: &str, names: &[Box<str>]) -> Error {
    let error = not_among("morph target", name, names.iter().map(|name| &**name));
    error.context(format_args!("node {:?}", channel.node_name))
}

/// The first target with each name, in full and [short](without_deformer).
fn index_names(names: &[Box<str>]) -> [FastMap<&str, usize>; 2] {
    let last_first = || names.iter().enumerate().rev();
    [
        last_first().map(|(index, name)| (&**name, index)).collect(),
        last_first().map(|(index, name)| (without_deformer(name), index)).collect(),
    ]
}
