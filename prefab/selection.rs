//! Which of a file's nodes a prefab places, and the part of the model that those need.

use std::collections::BTreeSet;

use super::{by_index::ByIndex, compile::Selection, components::AnimationClips, model::Model};
use crate::base::hash::{FastMap, FastSet};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Absent,
    /// Outside the selection, but a joint of it or above one: it has a pose and nothing else.
    Support,
    Selected,
}

/// The nodes that a selection places.
pub(super) struct PlacedNodes {
    roles: ByIndex<Role>,
    /// In rising order.
    pub nodes: Vec<usize>,
}

impl PlacedNodes {
    pub fn of(model: &Model, selection: Selection) -> Self {
        let count = model.nodes.len();
        let (mut stack, roles) = match selection {
            Selection::Default if model.scenes.is_empty() => {
                let roles = ByIndex::All(vec![Role::Selected; count]);
                return Self { roles, nodes: (0..count).collect() };
            }
            Selection::Default => (
                model.scenes[model.default_scene].roots.clone(),
                ByIndex::All(vec![Role::Absent; count]),
            ),
            Selection::Scene(scene) => (model.scenes[scene].roots.clone(), ByIndex::default()),
            Selection::Subtree(root) => (vec![root], ByIndex::default()),
        };
        let (mut placed, mut skins) = (Self { roles, nodes: Vec::new() }, FastSet::default());
        while let Some(node) = stack.pop() {
            if placed.add(node, Role::Selected) {
                stack.extend(model.file.children_reversed(node));
                skins.extend(model.nodes[node].skin);
            }
        }
        for &joint in skins.into_iter().flat_map(|skin| &model.skins[skin].1.joints) {
            let mut next = Some(joint);
            while let Some(node) = next
                && placed.add(node, Role::Support)
            {
                next = model.nodes[node].parent;
            }
        }
        placed.nodes.sort_unstable();
        placed
    }

    /// Gives a node its role, unless it has one. Returns whether it did.
    fn add(&mut self, node: usize, role: Role) -> bool {
        let is_new = self.role(node) == Role::Absent;
        if is_new {
            self.roles.set(node, role);
            self.nodes.push(node);
        }
        is_new
    }

    pub fn role(&self, node: usize) -> Role {
        self.roles.get(node).copied().unwrap_or(Role::Absent)
    }

    /// The placed children of each supporting node, in order. It may have any number of others.
    pub fn children_of_supports(&self, model: &Model) -> FastMap<usize, Vec<usize>> {
        let mut children = FastMap::<_, Vec<_>>::default();
        for &node in &self.nodes {
            if let Some(parent) = model.nodes[node].parent
                && self.role(parent) == Role::Support
            {
                children.entry(parent).or_default().push(node);
            }
        }
        children
    }
}

impl Model {
    /// This whole file's model with only the assets that `selection` uses: the meshes and skins of
    /// its nodes, their materials in every variant, the textures of those, and the clips that
    /// drive a placed node or one of those materials. Nodes, meshes and skins keep their indices;
    /// the other lists close up.
    pub(super) fn subset(&self, selection: Selection) -> Self {
        let placed = PlacedNodes::of(self, selection);
        let (mut meshes, mut skins) = (FastMap::default(), FastMap::default());
        let mut clips = BTreeSet::<usize>::new();
        for &index in &placed.nodes {
            clips.extend(self.file.clips_of(index));
            if placed.role(index) != Role::Selected {
                continue;
            }
            if let Some(mesh) = self.nodes[index].mesh {
                meshes.entry(mesh).or_insert_with(|| self.meshes[mesh].clone());
            }
            if let Some(skin) = self.nodes[index].skin {
                skins.entry(skin).or_insert_with(|| self.skins[skin].clone());
            }
        }
        let mut materials = BTreeSet::new();
        for primitive in meshes.values().flat_map(|mesh| &mesh.primitives) {
            materials.extend(primitive.material_index);
            materials.extend(primitive.variants.iter().map(|&(_, material)| material));
        }
        let materials = Vec::from_iter(materials);
        clips.extend(materials.iter().flat_map(|&material| self.file.clips_of_material(material)));
        for primitive in meshes.values_mut().flat_map(|mesh| &mut mesh.primitives) {
            let of_variants = primitive.variants.iter_mut().map(|(_, material)| material);
            for material in of_variants.chain(&mut primitive.material_index) {
                *material = materials.partition_point(|kept| kept < material);
            }
        }
        let textures: BTreeSet<_> =
            materials.iter().flat_map(|&material| &self.file.textures_of[material]).collect();
        let is_default_scene =
            matches!(selection, Selection::Scene(scene) if scene == self.default_scene);
        Self {
            nodes: self.nodes.clone(),
            names: self.names.clone(),
            scenes: self.scenes.clone(),
            default_scene: self.default_scene,
            meshes: ByIndex::Few(meshes),
            materials: materials.iter().map(|&index| self.materials[index].clone()).collect(),
            textures: textures.into_iter().map(|&index| self.textures[index].clone()).collect(),
            material_indices: Some(materials),
            skins: ByIndex::Few(skins),
            clips: AnimationClips::new(
                clips.into_iter().map(|i| self.clips.list()[i].clone()).collect(),
            ),
            environment: self.environment.clone().filter(|_| is_default_scene),
            variants: self.variants.clone(),
            extras: self.extras.clone(),
            warnings: self.warnings.clone(),
            omissions: self.omissions.clone(),
            graphs: self.graphs.clone(),
            file: self.file.clone(),
            extents: self.extents.clone(),
            node_bytes: placed.nodes.iter().map(|&node| self.nodes[node].byte_size()).sum(),
        }
    }
}
