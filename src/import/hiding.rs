//! Hiding a node's mesh alone, where [`Node::hidden`] would hide its children too.

use std::sync::Arc;

use crate::base::hash::{FastMap, FastSet};
use crate::scene::{Node, Property, SceneBundle};

impl SceneBundle {
    /// Hides the meshes of `nodes`, and nothing else. A mesh moves to a new hidden child of the
    /// same name if its node has a child, a light or a nested model. Call it when the hierarchy is
    /// complete.
    pub(crate) fn hide_meshes(&mut self, nodes: &[usize]) {
        if nodes.is_empty() {
            return;
        }
        let parents: FastSet<_> = self.nodes.iter().filter_map(|node| node.parent).collect();
        for &index in nodes {
            let Some(node) = self.nodes.get_mut(index) else { continue };
            if node.mesh.is_none() {
                continue;
            }
            if !parents.contains(&index) && node.light.is_none() && node.model.is_none() {
                node.hidden = true;
                continue;
            }
            let child = Node { hidden: true, ..node.take_mesh_for_child(index) };
            self.nodes.push(child);
        }
        self.follow_hidden_meshes();
    }

    /// Points the channels for morph weights at the children that meshes have been moved to.
    pub(crate) fn follow_hidden_meshes(&mut self) {
        let hidden = self.nodes.iter().enumerate().filter(|(_, it)| it.hidden && it.mesh.is_some());
        let moved = hidden.filter_map(|(index, node)| {
            let parent = self.nodes.get(node.parent?)?;
            (parent.mesh.is_none() && parent.name == node.name).then_some((node.parent?, index))
        });
        let moved: FastMap<_, _> = moved.collect();
        for clip in self.clips.iter_mut().filter(|_| !moved.is_empty()) {
            for channel in &mut Arc::make_mut(clip).channels {
                if let (Property::Weights, Some(&to)) =
                    (&channel.property, moved.get(&channel.node))
                {
                    channel.node = to;
                }
            }
        }
    }
}
