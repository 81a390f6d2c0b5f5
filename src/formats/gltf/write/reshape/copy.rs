//! Copying the nodes that a scene or a label places.

use std::{collections::BTreeMap, sync::Arc};

use glam::{DAffine3, DVec3};

use crate::base::{budget::Budget, error::Result, hash::FastMap, pose::LocalPose};
use crate::scene::{
    Channel, Clip, DetailLevel, DetailRange, Node, SceneBundle, Skin, ValueChannel,
};
use crate::store::Asset;

/// What follows from the parents of a bundle's nodes.
pub(crate) struct Tree {
    /// The nodes, each before its children.
    pub order: Vec<usize>,
    pub children: Vec<Vec<usize>>,
    /// Each node's rest pose in the model's space.
    pub poses: Vec<DAffine3>,
    /// The topmost ancestor of each node, or itself.
    pub roots: Vec<usize>,
}

impl Tree {
    pub fn of(nodes: &[Node]) -> Self {
        let count = nodes.len();
        let (mut children, mut pending) = (vec![Vec::<usize>::new(); count], Vec::<usize>::new());
        for (index, node) in nodes.iter().enumerate() {
            node.parent.map_or(&mut pending, |parent| &mut children[parent]).push(index);
        }
        pending.reverse();
        let mut poses = Vec::from_iter(nodes.iter().map(|node| node.local.to_affine()));
        let (mut order, mut roots) = (Vec::new(), Vec::from_iter(0..count));
        while let Some(index) = pending.pop() {
            order.push(index);
            pending.extend(children[index].iter().rev());
            if let Some(parent) = nodes[index].parent {
                poses[index] = poses[parent] * poses[index];
                roots[index] = roots[parent];
            }
        }
        Self { order, children, poses, roots }
    }

    /// The length of the longest axis of a node's pose in the model's space.
    pub(super) fn scale(&self, node: usize) -> f32 {
        let DAffine3 { matrix3: axes, .. } = self.poses[node];
        axes.x_axis.length().max(axes.y_axis.length()).max(axes.z_axis.length()) as f32
    }

    /// The same level, measured from `node`.
    fn measured_from(&self, mut detail: DetailLevel, node: usize) -> DetailLevel {
        let to_node = self.poses[node].inverse() * self.poses[detail.group];
        let center = to_node.transform_point3(detail.center.into()).as_vec3();
        let ratio = self.scale(detail.group) / self.scale(node);
        if let DetailRange::ScreenSize { size, .. } = &mut detail.range {
            *size *= if ratio.is_finite() { ratio } else { 1.0 };
        }
        let center = if center.is_finite() { center } else { detail.center };
        DetailLevel { group: node, center, ..detail }
    }
}

/// Nodes and skins that are numbered to follow those of some bundle. They still name the meshes of
/// their own.
pub(crate) struct Copied {
    pub nodes: Vec<Node>,
    pub skins: Vec<Arc<Skin>>,
    /// The copies that have no parent.
    pub tops: Vec<usize>,
    /// By original: the copy, and whether that is more than a pose for a joint.
    copy_of: FastMap<usize, (usize, bool)>,
}

impl Copied {
    /// Copies `roots` and all below them, as they are placed, and moved by `shift`. Joints outside
    /// them come with their ancestors, as poses alone.
    pub fn new(
        (from, tree): (&SceneBundle, &Tree),
        roots: &[usize],
        shift: DVec3,
        to: &SceneBundle,
        budget: &Budget,
    ) -> Result<Self> {
        let (mut placed, mut skin_of) = (BTreeMap::new(), BTreeMap::new());
        let mut pending = roots.to_vec();
        while let Some(index) = pending.pop() {
            if placed.insert(index, true).is_none() {
                pending.extend(&tree.children[index]);
                skin_of.extend(from.nodes[index].skin.map(|skin| (skin, 0)));
            }
        }
        for &joint in skin_of.keys().flat_map(|&skin| &from.skins[skin].joints) {
            let mut next = Some(joint);
            while let Some(index) = next.filter(|index| !placed.contains_key(index)) {
                placed.insert(index, false);
                next = from.nodes[index].parent;
            }
        }
        budget.limits.check_nodes(to.nodes.len() + placed.len())?;
        let numbered = placed.iter().zip(to.nodes.len()..);
        let copy_of: FastMap<_, _> =
            numbered.map(|((&index, &whole), copy)| (index, (copy, whole))).collect();

        let mut skins = Vec::new();
        for (&index, copy) in &mut skin_of {
            let skin = &*from.skins[index];
            budget.spend(1, skin.byte_size())?;
            *copy = to.skins.len() + skins.len();
            let joints = skin.joints.iter().map(|joint| copy_of[joint].0).collect();
            skins.push(Arc::new(Skin { joints, ..skin.clone() }));
        }
        let (mut nodes, mut tops) = (Vec::new(), Vec::new());
        for (&index, &is_whole) in &placed {
            let original = &from.nodes[index];
            budget.spend(1, original.byte_size())?;
            let mut node = match is_whole {
                true => original.clone(),
                false => Node::new(&*original.name, None, original.local),
            };
            node.parent = original.parent.and_then(|parent| Some(copy_of.get(&parent)?.0));
            if node.parent.is_none() {
                if original.parent.is_some() {
                    node.local = LocalPose::from_affine(tree.poses[index]);
                }
                node.local.translation += shift;
                tops.push(copy_of[&index].0);
            }
            node.skin = node.skin.map(|skin| skin_of[&skin]);
            if let Some(detail) = &mut node.detail {
                if !copy_of.contains_key(&detail.group) {
                    *detail = tree.measured_from(*detail, index);
                }
                detail.group = copy_of[&detail.group].0;
            }
            nodes.push(node);
        }
        Ok(Self { nodes, skins, tops, copy_of })
    }

    /// The channels of `clip` for the nodes that were copied, made to drive the copies.
    pub fn channels(
        &self,
        clip: &Clip,
        budget: &Budget,
    ) -> Result<(Vec<Channel>, Vec<ValueChannel>)> {
        let poses = clip.channels.iter().filter_map(|channel| {
            Some(Channel { node: self.copy_of.get(&channel.node)?.0, ..channel.clone() })
        });
        let of_nodes = clip.value_channels.iter().filter(|it| !it.property.is_of_material());
        let values = of_nodes.filter_map(|channel| {
            let &(target, is_whole) = self.copy_of.get(&channel.target)?;
            is_whole.then(|| ValueChannel { target, ..channel.clone() })
        });
        let (poses, values) = (Vec::from_iter(poses), Vec::from_iter(values));
        budget.spend(poses.len() + values.len(), size_of::<Channel>())?;
        Ok((poses, values))
    }
}
