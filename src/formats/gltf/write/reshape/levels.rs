//! Authored levels of detail, as `MSFT_lod` has them: a node of the finest level lists nodes outside
//! the scenes, which stand in for it. A tool that does not know the extension sees the finest alone.

use std::collections::BTreeMap;

use glam::DAffine3;

use super::{MeshMover, Tree, add_node};
use crate::base::{
    budget::Budget,
    error::Result,
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::formats::gltf::write::label;
use crate::import::{Warnings, levels::MeshBounds, warnings::kept};
use crate::scene::{DetailLevel, DetailRange, Node, OmissionKind, SceneBundle};

/// The distance at which something one metre high fills a view of 60°.
const FILLS_VIEW_AT: f32 = 0.866_025;

/// What `MSFT_lod` says of one node.
pub(crate) struct CoarserLevels {
    pub nodes: Vec<usize>,
    /// For the node and each of those, the share of the view below which it is no longer shown.
    pub coverage: Vec<f32>,
}

/// What a node always moves and hides with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Anchor {
    Node(usize),
    /// The first scene that it is in.
    Scene(Option<usize>),
}

/// The meshes of one group that have one anchor, and so can stand in for each other.
#[derive(Default)]
struct Members {
    finest: Vec<usize>,
    coarser: BTreeMap<u32, Vec<usize>>,
}

fn detail(node: &Node) -> Option<DetailLevel> {
    // Other tools see no mesh that only casts shadows.
    node.detail.filter(|_| node.mesh.is_some() && !node.draw.shadows_only)
}

/// Takes the coarser levels out of the hierarchy.
pub(super) fn detach(
    bundle: &mut SceneBundle,
    mover: &mut MeshMover,
    warnings: &mut Warnings,
    budget: &Budget,
) -> Result<BTreeMap<usize, CoarserLevels>> {
    let mut levels = BTreeMap::new();
    if bundle.nodes.iter().all(|node| detail(node).is_none()) {
        return Ok(levels);
    }
    for index in 0..bundle.nodes.len() {
        if detail(&bundle.nodes[index]).is_some_and(|detail| detail.level > 0) {
            mover.isolate(bundle, index, budget)?;
        }
    }
    let mut tree = Tree::of(&bundle.nodes);
    let groups = groups(bundle, &tree, mover);
    for Members { finest, coarser } in groups.values() {
        // With no finest level, the first of the others stays where it is.
        let leaving = coarser.values().flatten().skip(usize::from(finest.is_empty()));
        for parent in leaving.filter_map(|&node| bundle.nodes[node].parent) {
            mover.child_counts[parent] -= 1;
        }
    }
    let mut bounds = MeshBounds::default();
    let mut detached = FastSet::<usize>::default();
    for ((group, _), Members { mut finest, mut coarser }) in groups {
        let mut all = finest
            .iter()
            .chain(coarser.values().flatten())
            .filter_map(|&it| bundle.nodes[it].detail);
        if coarser.is_empty() || all.any(|it| matches!(it.range, DetailRange::Distance { .. })) {
            let cause = match coarser.is_empty() {
                true => "glTF has no range in which a mesh with no coarser level is shown",
                false => "glTF has no distances for levels of detail, so a view of 60° is assumed",
            };
            let part = label("node", group, &bundle.nodes[group].name);
            warnings.omit(kept(OmissionKind::Geometry, cause, part).with_visible(false));
        }
        let Some(first) = coarser.values_mut().next().map(|level| &mut level[0]) else { continue };
        finest.retain(|&node| tree.poses[node].inverse().is_finite());
        for node in &mut finest {
            let alone = mover.isolate(bundle, *node, budget)?;
            tree.poses.resize(bundle.nodes.len(), tree.poses[*node]);
            *node = alone;
        }
        if finest.is_empty() {
            // Nothing is shown from near by, so a node with no mesh stands for that.
            finest.push(*first);
            *first = mover.move_to_child(bundle, *first, budget)?;
            tree.poses.resize(bundle.nodes.len(), tree.poses[finest[0]]);
        }
        let ranges = coarser.values().filter_map(|level| bundle.nodes[level[0]].detail);
        let ranges = Vec::from_iter(ranges.map(|detail| detail.range));
        for (place, &node) in finest.iter().enumerate() {
            let mut nodes = Vec::new();
            for level in coarser.values() {
                // The meshes of the levels are paired in order, and the last node takes the rest.
                let end = if place + 1 == finest.len() { level.len() } else { place + 1 };
                let parts = level.get(place..end).unwrap_or_default();
                nodes.push(stand_in(bundle, &tree, node, parts, budget)?);
                detached.extend(parts);
            }
            tree.poses.resize(bundle.nodes.len(), DAffine3::IDENTITY);
            let mesh = bundle.nodes[node].mesh.or(bundle.nodes[nodes[0]].mesh);
            let size = mesh.and_then(|mesh| bounds.of(&bundle.meshes[mesh]));
            let size = size.map_or(1.0, |it| it.min.distance(it.max) as f32) * tree.scale(node);
            levels.insert(
                node,
                CoarserLevels { nodes, coverage: coverage(&ranges, size, tree.scale(group)) },
            );
        }
    }
    for scene in &mut bundle.scenes {
        scene.roots.retain(|root| !detached.contains(root));
    }
    Ok(levels)
}

fn groups(
    bundle: &SceneBundle,
    tree: &Tree,
    mover: &MeshMover,
) -> BTreeMap<(usize, Anchor), Members> {
    let scenes = bundle.scenes.iter().enumerate().rev();
    let scene_of: FastMap<_, _> = scenes
        .flat_map(|(index, scene)| scene.roots.iter().map(move |&root| (root, index)))
        .collect();
    let mut anchors = vec![Anchor::Scene(None); bundle.nodes.len()];
    let mut groups = BTreeMap::<_, Members>::new();
    for &index in &tree.order {
        let node = &bundle.nodes[index];
        anchors[index] = match node.parent {
            _ if mover.is_changing[index] => Anchor::Node(index),
            Some(parent) => anchors[parent],
            None => Anchor::Scene(scene_of.get(&index).copied()),
        };
        let Some(DetailLevel { group, level, .. }) = detail(node) else { continue };
        let members = groups.entry((group, anchors[index])).or_default();
        match level {
            0 => members.finest.push(index),
            _ => members.coarser.entry(level).or_default().push(index),
        }
    }
    groups
}

/// A node with no parent that shows `parts` where they are, when it takes the place of `finest`.
fn stand_in(
    bundle: &mut SceneBundle,
    tree: &Tree,
    finest: usize,
    parts: &[usize],
    budget: &Budget,
) -> Result<usize> {
    let Node { parent, local, .. } = bundle.nodes[finest];
    let relative = |part: usize| {
        let pose = tree.poses[finest].inverse() * tree.poses[part];
        let differs = pose.is_finite() && !pose.abs_diff_eq(DAffine3::IDENTITY, 1e-9);
        differs.then(|| LocalPose::from_affine(pose))
    };
    if let [only] = *parts {
        let node = &mut bundle.nodes[only];
        if node.parent == parent || relative(only).is_none() {
            if node.parent != parent {
                node.local = local;
            }
            node.parent = None;
            return Ok(only);
        }
    }
    let top = add_node(bundle, Node::new("level of detail", None, local), budget)?;
    for &part in parts {
        bundle.nodes[part].parent = Some(top);
        bundle.nodes[part].local = relative(part).unwrap_or(LocalPose::IDENTITY);
    }
    Ok(top)
}

/// The shares of the view that a node of `size` metres covers where each of `ranges` starts, and
/// where the last ends.
fn coverage(ranges: &[DetailRange], size: f32, group_scale: f32) -> Vec<f32> {
    let ends = |range: &DetailRange| {
        let (min, max) = range.limits();
        match *range {
            DetailRange::Distance { .. } => {
                [min, max].map(|distance| size * FILLS_VIEW_AT / distance)
            }
            DetailRange::ScreenSize { size: whole, .. } => {
                [max, min].map(|share| share * (size / (whole * group_scale)))
            }
        }
    };
    let shares = ranges.iter().map(|it| ends(it)[0]).chain(ranges.last().map(|it| ends(it)[1]));
    shares.map(|share| if share > 0.0 { share.min(1.0) } else { 0.0 }).collect()
}
