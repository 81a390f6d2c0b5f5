//! Skinned meshes whose own nodes move after they are bound.
//!
//! Most tools draw a skinned mesh where its bones put it. Maya deforms it in its node's space, so
//! moving that node moves the result too. A skin knows only joints, so such a mesh is given copies
//! of its bones, which hang from its node and have the same channels.

use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::nodes::index_of;
use crate::base::{
    error::Result,
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::import::SceneBuilder;
use crate::scene::{Channel, Node, Property, SceneBundle, Skin};

/// Runs when `builder` has the scene's nodes, skins and clips.
pub(super) fn follow_mesh_nodes(
    scene: &ufbx::Scene,
    metres: f64,
    builder: &mut SceneBuilder<usize>,
) -> Result<()> {
    if scene.skin_deformers.is_empty() || &*scene.metadata.original_application.name != "Maya" {
        return Ok(());
    }
    let channels = builder.bundle.clips.iter().flat_map(|clip| &clip.channels);
    let moving = channels.filter(|channel| leaves_rest(channel, &builder.bundle.nodes));
    let moving: FastSet<_> = moving.map(|channel| channel.node).collect();
    let mut copies = FastMap::<usize, Vec<usize>>::default();
    for source in &scene.nodes {
        let Some((node, since_binding)) = index_of(source).zip(move_since_binding(source, metres))
        else {
            continue;
        };
        let bundle = &builder.bundle;
        let Some(skin) = bundle.nodes[node].skin.map(|skin| bundle.skins[skin].clone()) else {
            continue;
        };
        let Some(first_bone) = skin.joints.first().copied() else { continue };
        // A group that holds the bones too moves the figure as a whole, which must count only once.
        let above_bone: FastSet<_> = self_and_ancestors(bundle, first_bone).collect();
        let group = self_and_ancestors(bundle, node).find(|it| above_bone.contains(it));
        let own = self_and_ancestors(bundle, node).take_while(|&it| Some(it) != group);
        let is_animated = own.into_iter().any(|it| moving.contains(&it));
        let has_moved = group.is_none() && !since_binding.abs_diff_eq(DAffine3::IDENTITY, 1e-4);
        if is_animated || has_moved {
            copy_bones(builder, (node, &skin), group, since_binding, &mut copies)?;
        }
    }
    copy_channels(builder, &copies)
}

fn self_and_ancestors(bundle: &SceneBundle, node: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(node), |&node| bundle.nodes[node].parent)
}

fn rest_pose(bundle: &SceneBundle, node: usize) -> DAffine3 {
    let locals = self_and_ancestors(bundle, node).map(|it| bundle.nodes[it].local.to_affine());
    locals.fold(DAffine3::IDENTITY, |below, local| local * below)
}

/// Whether any key differs from the node's rest pose. Takes often key all nodes.
fn leaves_rest(channel: &Channel, nodes: &[Node]) -> bool {
    let rest = &nodes[channel.node].local;
    let vectors = || channel.values.as_chunks().0.iter().map(|&it| glam::Vec3::from(it).as_dvec3());
    match channel.property {
        Property::Translation => vectors().any(|it| !it.abs_diff_eq(rest.translation, 1e-5)),
        Property::Scale => vectors().any(|it| !it.abs_diff_eq(rest.scale, 1e-5)),
        Property::Rotation => {
            let mut keys = channel.values.as_chunks().0.iter().copied().map(glam::Quat::from_array);
            keys.any(|it| it.as_dquat().normalize().dot(rest.rotation).abs() < 1.0 - 1e-10)
        }
        Property::Weights => false,
    }
}

/// In the model's space, what takes a skinned mesh from where it was bound to where it rests.
fn move_since_binding(node: &ufbx::Node, metres: f64) -> Option<DAffine3> {
    let affine = |m: &ufbx::Matrix| {
        DAffine3::from_cols(
            DVec3::new(m.m00, m.m10, m.m20),
            DVec3::new(m.m01, m.m11, m.m21),
            DVec3::new(m.m02, m.m12, m.m22),
            DVec3::new(m.m03, m.m13, m.m23) * metres,
        )
    };
    let cluster = node.mesh.as_ref()?.skin_deformers.first()?.clusters.first()?;
    let bound = affine(&cluster.bind_to_world) * affine(&cluster.geometry_to_bone);
    Some(affine(&node.geometry_to_world) * bound.inverse()).filter(DAffine3::is_finite)
}

/// Gives the mesh at `node` a skin over copies of its bones, up to the `group` that holds both.
/// Adds to `copies` each copy of a bone.
fn copy_bones(
    builder: &mut SceneBuilder<usize>,
    (node, skin): (usize, &Skin),
    group: Option<usize>,
    since_binding: DAffine3,
    copies: &mut FastMap<usize, Vec<usize>>,
) -> Result<()> {
    let group_pose = group.map_or(DAffine3::IDENTITY, |it| rest_pose(&builder.bundle, it));
    let local = rest_pose(&builder.bundle, node).inverse() * since_binding * group_pose;
    if !local.is_finite() {
        return Ok(());
    }
    let mesh_name = builder.bundle.nodes[node].name.clone();
    let top = Node::new(format!("Bones@{mesh_name}"), Some(node), LocalPose::from_affine(local));
    let top = builder.add_node(top)?;
    // Points that no bone weighs follow the mesh's own node already.
    let mut copy_of =
        FastMap::from_iter(group.map(|it| (it, top)).into_iter().chain([(node, node)]));
    let mut own = skin.clone();
    for joint in &mut own.joints {
        let chain = self_and_ancestors(&builder.bundle, *joint);
        let uncopied: Vec<_> = chain.take_while(|it| !copy_of.contains_key(it)).collect();
        for bone in uncopied.into_iter().rev() {
            let Node { name, parent, local, .. } = &builder.bundle.nodes[bone];
            let parent = parent.map_or(top, |parent| copy_of[&parent]);
            let copy = Node::new(format!("{name}@{mesh_name}"), Some(parent), *local);
            let copy = builder.add_node(copy)?;
            copy_of.insert(bone, copy);
            copies.entry(bone).or_default().push(copy);
        }
        *joint = copy_of[joint];
    }
    builder.nodes_mut()[node].skin = Some(builder.add_skin(own)?);
    Ok(())
}

fn copy_channels(
    builder: &mut SceneBuilder<usize>,
    copies: &FastMap<usize, Vec<usize>>,
) -> Result<()> {
    for index in 0..builder.bundle.clips.len() {
        let mut added = Vec::new();
        let channels = builder.bundle.clips[index].channels.iter();
        for channel in channels.filter(|channel| channel.property != Property::Weights) {
            for &node in copies.get(&channel.node).into_iter().flatten() {
                let name = &*builder.bundle.nodes[node].name;
                builder.count_bytes(1, size_of::<Channel>() + name.len())?;
                added.push(Channel { node, node_name: name.into(), ..channel.clone() });
            }
        }
        Arc::make_mut(&mut builder.bundle.clips[index]).channels.append(&mut added);
    }
    Ok(())
}
