//! A channel finds its target by name, and glTF's by index.

use std::sync::Arc;

use crate::base::hash::FastMap;
use crate::scene::{SceneBundle, ValueChannel};

/// Gives each channel the index of what it drives when it plays.
pub(super) fn resolve_names(bundle: &mut SceneBundle) {
    let SceneBundle { nodes, materials, clips, .. } = bundle;
    let first_named: FastMap<_, _> =
        nodes.iter().enumerate().rev().map(|(index, node)| (&*node.name, index)).collect();
    let node = |index: usize, name: &str| match name.is_empty() || nodes[index].name == name {
        true => index,
        false => first_named.get(name).copied().unwrap_or(index),
    };
    let mut materials_named = FastMap::<_, Vec<_>>::default();
    for (index, material) in materials.iter().enumerate() {
        materials_named.entry(&*material.name).or_default().push(index);
    }
    for clip in clips.iter_mut().map(Arc::make_mut) {
        for channel in &mut clip.channels {
            channel.node = node(channel.node, &channel.node_name);
        }
        for channel in std::mem::take(&mut clip.value_channels) {
            let (index, name) = (channel.target, &*channel.target_name);
            let targets = match channel.property.is_of_material() {
                false => &[node(index, name)],
                true if materials[index].name == name => &[index],
                true => materials_named
                    .get(name)
                    .filter(|_| !name.is_empty())
                    .map_or(&[][..], |all| all),
            };
            let copies = targets.iter().map(|&target| ValueChannel { target, ..channel.clone() });
            clip.value_channels.extend(copies);
        }
    }
}
