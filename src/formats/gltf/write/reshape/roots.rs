//! In glTF a scene lists whole trees, which hold all the joints that it needs, and the joints of a
//! skin lie in one tree.

use std::sync::Arc;

use glam::DVec3;

use super::{Copied, Tree, add_node};
use crate::base::{
    budget::Budget,
    error::Result,
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::scene::{Node, SceneBundle};

/// The trees that skins tie together.
struct Ties {
    /// For each root, the first of those that it is tied to, or itself.
    leaders: Vec<usize>,
    /// For each leader, its number of trees.
    sizes: Vec<usize>,
}

impl Ties {
    fn of(bundle: &SceneBundle, tree: &Tree) -> Self {
        fn leader(leaders: &mut [usize], mut root: usize) -> usize {
            while leaders[root] != root {
                leaders[root] = leaders[leaders[root]];
                root = leaders[root];
            }
            root
        }

        let mut leaders = Vec::from_iter(0..bundle.nodes.len());
        for pair in bundle.skins.iter().flat_map(|skin| skin.joints.windows(2)) {
            let [a, b] = [pair[0], pair[1]].map(|joint| leader(&mut leaders, tree.roots[joint]));
            leaders[a.max(b)] = a.min(b);
        }
        let mut sizes = vec![0; leaders.len()];
        for node in 0..leaders.len() {
            leaders[node] = leader(&mut leaders, node);
            sizes[leaders[node]] += 1;
        }
        Self { leaders, sizes }
    }
}

/// A scene that takes only a part of a tree, or of trees that are tied, gets copies of the nodes
/// that it places. Then trees that are tied get one root.
pub(super) fn make_scenes_whole(bundle: &mut SceneBundle, budget: &Budget) -> Result<()> {
    let tree = Tree::of(&bundle.nodes);
    let ties = Ties::of(bundle, &tree);
    // For each root, the roots of a joint of each skin that its tree uses.
    let mut needed = FastMap::<usize, FastSet<usize>>::default();
    for (node, root) in bundle.nodes.iter().zip(&tree.roots) {
        if let Some(skin) = node.skin {
            needed.entry(*root).or_default().insert(tree.roots[bundle.skins[skin].joints[0]]);
        }
    }
    for index in 0..bundle.scenes.len() {
        let mut roots = std::mem::take(&mut bundle.scenes[index].roots);
        let mut listed = FastSet::default();
        roots.retain(|&root| listed.insert(root));
        let mut counts = FastMap::<usize, usize>::default();
        roots.iter().for_each(|&root| *counts.entry(ties.leaders[root]).or_default() += 1);
        let is_whole = roots.iter().all(|root| {
            let leader = ties.leaders[*root];
            tree.roots[*root] == *root
                && counts[&leader] == ties.sizes[leader]
                && needed.get(root).is_none_or(|needed| needed.is_subset(&listed))
        });
        if !is_whole {
            let mut copied = Copied::new((bundle, &tree), &roots, DVec3::ZERO, bundle, budget)?;
            for clip in bundle.clips.iter_mut().map(Arc::make_mut) {
                let (mut poses, mut values) = copied.channels(clip, budget)?;
                clip.channels.append(&mut poses);
                clip.value_channels.append(&mut values);
            }
            bundle.nodes.append(&mut copied.nodes);
            bundle.skins.append(&mut copied.skins);
            roots = copied.tops;
        }
        bundle.scenes[index].roots = roots;
    }
    join_tied_trees(bundle, budget)
}

fn join_tied_trees(bundle: &mut SceneBundle, budget: &Budget) -> Result<()> {
    let ties = Ties::of(bundle, &Tree::of(&bundle.nodes));
    for (root, &leader) in ties.leaders.iter().enumerate().filter(|it| ties.sizes[*it.1] > 1) {
        bundle.nodes[root].parent = match bundle.nodes[leader].parent {
            None => {
                Some(add_node(bundle, Node::new("skeleton", None, LocalPose::IDENTITY), budget)?)
            }
            shared => shared,
        };
    }
    for scene in &mut bundle.scenes {
        let mut listed = FastSet::default();
        let roots = scene.roots.iter().map(|&root| bundle.nodes[root].parent.unwrap_or(root));
        scene.roots = roots.filter(|&root| listed.insert(root)).collect();
    }
    Ok(())
}
