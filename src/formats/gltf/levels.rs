//! `MSFT_lod` on nodes. The coarser nodes are outside the file's scenes, so each is hung below the
//! node that it stands in for, and then moves and hides with it.

use glam::DAffine3;
use serde::Deserialize;

use super::{
    Builder,
    accessor::File,
    extensions::LOD,
    json::{Int, each, item},
};
use crate::base::{
    budget::Budget,
    error::Result,
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::import::levels::{LevelEnds, LevelGroup};
use crate::scene::{Node, Property, SceneBundle};

#[derive(Deserialize)]
struct Lod {
    #[serde(default)]
    ids: Vec<Int>,
}

pub(super) fn apply(file: &File, builder: &mut Builder) -> Result<()> {
    let document = file.document;
    let mut groups = Vec::new();
    each("node", &document.nodes, |index, node| {
        let Some(Lod { ids }) = node.extensions.get(LOD)? else { return Ok(()) };
        let coarser = ids.iter().map(|id| item("node", &document.nodes, id.0).map(|_| id.0));
        let ends = builder.bundle.nodes[index].extras.get("MSFT_screencoverage")?;
        groups.push(LevelGroup {
            node: index,
            levels: [Ok(index)].into_iter().chain(coarser).collect::<Result<_>>()?,
            ends: LevelEnds::ScreenSizes(ends.unwrap_or_default()),
        });
        Ok(())
    })?;
    if !groups.is_empty() {
        // All that follows walks the hierarchy.
        super::validate_before_images(&mut builder.bundle)?;
        place_coarser_levels(&mut groups, builder)?;
        builder.bundle.assign_levels(&groups);
    }
    Ok(())
}

fn place_coarser_levels(groups: &mut [LevelGroup], builder: &mut Builder) -> Result<()> {
    let bundle = &builder.bundle;
    let mut users = FastMap::<usize, usize>::default();
    for &coarser in groups.iter().flat_map(|group| &group.levels[1..]) {
        *users.entry(coarser).or_default() += 1;
    }
    let mut children = vec![Vec::new(); bundle.nodes.len()];
    let mut placed: FastSet<_> = bundle.scenes.iter().flat_map(|it| &it.roots).copied().collect();
    for (index, node) in bundle.nodes.iter().enumerate() {
        if let Some(parent) = node.parent {
            children[parent].push(index);
            placed.insert(index);
        }
    }
    let channels = bundle.clips.iter().flat_map(|clip| &clip.channels);
    let moving: FastSet<_> =
        channels.filter(|it| it.property != Property::Weights).map(|it| it.node).collect();

    // Nodes that become roots of the scenes of another root.
    let mut beside = FastMap::<usize, Vec<usize>>::default();
    let mut taken = FastSet::default();
    for group in groups {
        for coarser in group.levels[1..].iter_mut().filter(|it| **it != group.node) {
            let is_shared = users[coarser] > 1;
            if !taken.insert(*coarser) {
                *coarser = copy_subtree(*coarser, &children, builder)?;
            } else if placed.contains(coarser) {
                continue;
            }
            let nodes = builder.nodes_mut();
            let (finest, own) = (nodes[group.node].local, nodes[*coarser].local);
            let relative: DAffine3 = finest.to_affine().inverse() * own.to_affine();
            // A node that several share can only be meant to stand where each of them does.
            let local = match is_shared || own == finest {
                true => Some(LocalPose::IDENTITY),
                false => relative.is_finite().then(|| LocalPose::from_affine(relative)),
            };
            // Clips give a pose relative to the parent of the finest level.
            if let Some(local) = local.filter(|_| is_shared || !moving.contains(coarser)) {
                nodes[*coarser].parent = Some(group.node);
                nodes[*coarser].local = local;
            } else {
                nodes[*coarser].parent = nodes[group.node].parent;
                beside.entry(group.node).or_default().push(*coarser);
            }
        }
    }
    add_roots(&mut builder.bundle, &beside, &builder.budget)
}

fn add_roots(
    bundle: &mut SceneBundle,
    beside: &FastMap<usize, Vec<usize>>,
    budget: &Budget,
) -> Result<()> {
    for scene in &mut bundle.scenes {
        let mut added = Vec::new();
        for more in scene.roots.iter().filter_map(|root| beside.get(root)) {
            budget.spend(1, size_of_val(&**more))?;
            added.extend_from_slice(more);
        }
        scene.roots.append(&mut added);
    }
    Ok(())
}

/// Appends a copy of `top` and all below it, and returns the copy of `top`.
fn copy_subtree(top: usize, children: &[Vec<usize>], builder: &mut Builder) -> Result<usize> {
    let first = builder.bundle.nodes.len();
    let mut pending = vec![(top, None)];
    while let Some((original, parent)) = pending.pop() {
        let copy = builder.add_node(Node { parent, ..builder.bundle.nodes[original].clone() })?;
        pending.extend(children[original].iter().rev().map(|&child| (child, Some(copy))));
    }
    Ok(first)
}
