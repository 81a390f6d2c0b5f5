//! Changing a model into one that looks, moves and collides the same, and whose hierarchy glTF allows.

mod copy;
mod levels;
mod roots;
mod shear;
mod skins;
mod targets;

use std::{collections::BTreeMap, mem::take, sync::Arc};

pub(crate) use self::copy::{Copied, Tree};
pub(super) use self::levels::CoarserLevels;
use crate::base::{budget::Budget, error::Result, hash::FastMap, pose::LocalPose};
use crate::import::Warnings;
use crate::scene::{Node, Property, SceneBundle, ValueProperty};

/// The steps that depend on the model's own origin and names, and so come before it is put inside
/// another. The bundle then has a scene.
pub(crate) fn prepare(bundle: &mut SceneBundle, budget: &Budget) -> Result<()> {
    bundle.validate()?;
    if bundle.scenes.is_empty() {
        let roots = (0..bundle.nodes.len()).filter(|&node| bundle.nodes[node].parent.is_none());
        bundle.scenes.push(crate::scene::Scene { roots: roots.collect(), ..Default::default() });
    }
    targets::resolve_names(bundle);
    for mesh in &mut bundle.meshes {
        mesh.primitives.retain(|primitive| primitive.geometry.corners().len() > 0);
    }
    for node in &mut bundle.nodes {
        node.mesh.take_if(|mesh| bundle.meshes[*mesh].primitives.is_empty());
    }
    skins::bind_every_vertex(bundle, budget)
}

/// The other steps. Returns the coarser levels of detail of each node that has some.
pub(super) fn for_gltf(
    bundle: &mut SceneBundle,
    warnings: &mut Warnings,
    budget: &Budget,
) -> Result<BTreeMap<usize, CoarserLevels>> {
    skins::make_joints_distinct(bundle, budget)?;
    roots::make_scenes_whole(bundle, budget)?;
    spread_colliders(bundle, budget)?;
    shear::remove(bundle, warnings, budget)?;
    // Other tools must not draw these, and hiding a node would hide more than its mesh.
    let mut mover = MeshMover::new(bundle);
    for index in 0..bundle.nodes.len() {
        if bundle.nodes[index].draw.shadows_only && bundle.nodes[index].mesh.is_some() {
            mover.isolate(bundle, index, budget)?;
        }
    }
    let levels = levels::detach(bundle, &mut mover, warnings, budget)?;
    mover.finish(bundle);
    // A level's pose relative to the finest may be sheared.
    shear::remove(bundle, warnings, budget)?;
    Ok(levels)
}

fn add_node(bundle: &mut SceneBundle, node: Node, budget: &Budget) -> Result<usize> {
    budget.limits.check_nodes(bundle.nodes.len() + 1)?;
    budget.spend(1, node.byte_size())?;
    Ok(bundle.add_node(node))
}

/// A glTF node has one collider, at its origin. Any other moves to a child.
fn spread_colliders(bundle: &mut SceneBundle, budget: &Budget) -> Result<()> {
    for index in 0..bundle.nodes.len() {
        for (place, collider) in take(&mut bundle.nodes[index].colliders).into_iter().enumerate() {
            let owner = match collider.offset {
                offset if place == 0 && offset == LocalPose::IDENTITY => index,
                offset => add_node(bundle, Node::new("collider", Some(index), offset), budget)?,
            };
            bundle.nodes[owner].colliders.push(collider.with_offset(LocalPose::IDENTITY));
        }
    }
    Ok(())
}

/// Gives meshes nodes that do nothing else.
struct MeshMover {
    /// For each node, whether clips move it, or it is or can be hidden.
    is_changing: Vec<bool>,
    is_joint: Vec<bool>,
    child_counts: Vec<usize>,
    /// The child that each node's mesh has gone to.
    moved: FastMap<usize, usize>,
}

impl MeshMover {
    fn new(bundle: &SceneBundle) -> Self {
        let mut is_changing = Vec::from_iter(bundle.nodes.iter().map(|node| node.hidden));
        for clip in &bundle.clips {
            let moves = clip.channels.iter().filter(|it| it.property != Property::Weights);
            let blinks =
                clip.value_channels.iter().filter(|it| it.property == ValueProperty::Visible);
            for node in moves.map(|it| it.node).chain(blinks.map(|it| it.target)) {
                is_changing[node] = true;
            }
        }
        let mut is_joint = vec![false; bundle.nodes.len()];
        for &joint in bundle.skins.iter().flat_map(|skin| &skin.joints) {
            is_joint[joint] = true;
        }
        let mut child_counts = vec![0; bundle.nodes.len()];
        for parent in bundle.nodes.iter().filter_map(|node| node.parent) {
            child_counts[parent] += 1;
        }
        Self { is_changing, is_joint, child_counts, moved: FastMap::default() }
    }

    /// The node that has the mesh of `index`, and nothing else: itself, or a new child.
    fn isolate(
        &mut self,
        bundle: &mut SceneBundle,
        index: usize,
        budget: &Budget,
    ) -> Result<usize> {
        let node = &bundle.nodes[index];
        let has_more = node.light.is_some() || node.camera.is_some() || !node.colliders.is_empty();
        if has_more
            || self.is_changing[index]
            || self.is_joint[index]
            || self.child_counts[index] > 0
        {
            return self.move_to_child(bundle, index, budget);
        }
        Ok(index)
    }

    fn move_to_child(
        &mut self,
        bundle: &mut SceneBundle,
        index: usize,
        budget: &Budget,
    ) -> Result<usize> {
        let child = bundle.nodes[index].take_mesh_for_child(index);
        let child = add_node(bundle, child, budget)?;
        self.child_counts[index] += 1;
        self.child_counts.resize(child + 1, 0);
        self.is_changing.resize(child + 1, false);
        self.is_joint.resize(child + 1, false);
        self.moved.insert(index, child);
        Ok(child)
    }

    /// Points the channels of morph weights at the nodes that now have the meshes.
    fn finish(self, bundle: &mut SceneBundle) {
        for clip in bundle.clips.iter_mut().filter(|_| !self.moved.is_empty()) {
            for channel in &mut Arc::make_mut(clip).channels {
                while channel.property == Property::Weights
                    && let Some(&child) = self.moved.get(&channel.node)
                {
                    channel.node = child;
                }
            }
        }
    }
}
