//! From a model to a prefab: all the work that placements would otherwise repeat.

use std::sync::Arc;

use glam::DAffine3;
use hecs::Entity;

use super::{
    Prefab,
    animation::joints::Palette,
    bounds::{grow, widen},
    by_index::ByIndex,
    columns::{Columns, Group},
    components::{MeshSkin, MorphWeights, ShadedGeometry},
    model::{Model, ModelPrimitive, padded},
    rules::Rules,
    selection::{PlacedNodes, Role},
    sg_mesh::SGMesh,
    tree::{NO_SLOT, Tree},
};
use crate::base::{bounds::Aabb, error::Result, limits::Limits, pose::LocalPose};
use crate::scene::Node;

/// The part of a model that a prefab places.
#[derive(Clone, Copy)]
pub(crate) enum Selection {
    Default,
    Scene(usize),
    /// A node and all below it, turned and scaled as in the model, with its origin at the placement's.
    Subtree(usize),
}

pub(crate) struct Compiled {
    pub model: Arc<Model>,
    pub tree: Tree,
    pub columns: Columns,
    pub groups: Vec<Group>,
    pub drawn: Vec<Drawn>,
    /// Each holds, in its slot's space, the vertices that follow that slot. `NO_SLOT` is the placement.
    pub boxes: Vec<(u32, Aabb)>,
    pub rest_bounds: Option<Aabb>,
    pub palette: Palette,
    pub warnings: Arc<Vec<String>>,
    /// The entities of the models that its nodes place, at any depth.
    pub nested_entities: usize,
}

/// A slot that draws, and what.
#[derive(Clone, Copy)]
pub(crate) struct Drawn {
    pub slot: u32,
    mesh: u32,
    primitive: u32,
}

impl Compiled {
    pub fn primitive(&self, drawn: Drawn) -> &ModelPrimitive {
        &self.model.meshes[drawn.mesh as usize].primitives[drawn.primitive as usize]
    }

    pub fn byte_size(&self) -> usize {
        let lists = size_of_val(&*self.drawn) + size_of_val(&*self.boxes);
        size_of::<Self>()
            + self.model.byte_size()
            + self.tree.byte_size()
            + self.columns.byte_size()
            + self.palette.byte_size()
            + lists
    }
}

pub(crate) fn compile(
    model: Arc<Model>,
    selection: Selection,
    rules: &Rules,
    limits: &Limits,
) -> Result<Prefab> {
    let nodes = &model.nodes;
    let placed = PlacedNodes::of(&model, selection);
    let entities = placed.nodes.iter().map(|&node| match (placed.role(node), nodes[node].mesh) {
        (Role::Selected, Some(mesh)) if model.meshes[mesh].primitives.len() > 1 => {
            1 + model.meshes[mesh].primitives.len()
        }
        _ => 1,
    });
    limits.check_nodes(entities.sum())?;

    let slots = match selection {
        Selection::Default => ByIndex::All(vec![NO_SLOT; nodes.len()]),
        _ => ByIndex::default(),
    };
    let mut prefab = Compiled {
        model: model.clone(),
        tree: Tree::new(slots, model.names.clone()),
        columns: Columns::default(),
        groups: Vec::new(),
        drawn: Vec::new(),
        boxes: Vec::new(),
        rest_bounds: None,
        palette: Palette::default(),
        warnings: model.warnings.clone(),
        nested_entities: 0,
    };
    let shift = match selection {
        Selection::Subtree(root) => {
            DAffine3::from_translation(-model_pose(nodes, root).translation)
        }
        _ => DAffine3::IDENTITY,
    };
    let below_supports = placed.children_of_supports(&model);
    let tops = placed.nodes.iter().copied().filter(|&node| {
        nodes[node].parent.is_none_or(|parent| placed.role(parent) == Role::Absent)
    });
    let mut stack: Vec<_> = tops.rev().map(|node| (node, NO_SLOT)).collect();
    while let Some((index, parent)) = stack.pop() {
        let node = &nodes[index];
        let local = match (parent, node.parent) {
            (NO_SLOT, None) => {
                LocalPose { translation: node.local.translation + shift.translation, ..node.local }
            }
            (NO_SLOT, Some(_)) => LocalPose::from_affine(shift * model_pose(nodes, index)),
            _ => node.local,
        };
        let slot = prefab.add_slot(index, parent, local);
        if placed.role(index) == Role::Selected {
            prefab.furnish(&model, index, slot, rules);
            stack.extend(model.file.children_reversed(index).map(|child| (child, slot)));
        } else if let Some(children) = below_supports.get(&index) {
            stack.extend(children.iter().rev().map(|&child| (child, slot)));
        }
    }
    prefab.tree.close();
    prefab.groups = prefab.columns.groups(prefab.tree.len());
    prefab.take_bounds();
    prefab.palette = Palette::of(&prefab);
    Ok(Prefab(Arc::new(prefab)))
}

fn model_pose(nodes: &[Node], node: usize) -> DAffine3 {
    let upwards = std::iter::successors(Some(&nodes[node]), |node| Some(&nodes[node.parent?]));
    upwards.fold(DAffine3::IDENTITY, |below, node| node.local.to_affine() * below)
}

impl Compiled {
    fn add_slot(&mut self, node: usize, parent: u32, local: LocalPose) -> u32 {
        let slot = self.tree.push(node, parent, local);
        self.columns.put(slot, self.tree.names.get(node));
        slot
    }

    /// Gives a node's slot its components, and adds the slots of its primitives.
    fn furnish(&mut self, model: &Model, index: usize, slot: u32, rules: &Rules) {
        let (node, columns) = (&model.nodes[index], &mut self.columns);
        node.camera.into_iter().for_each(|camera| columns.put(slot, camera));
        node.light.into_iter().for_each(|light| columns.put(slot, light));
        node.model.iter().for_each(|path| columns.put(slot, SGMesh::new(path)));
        if !node.extras.is_empty() {
            columns.put(slot, node.extras.clone());
        }
        let mut warnings = Vec::new();
        rules.apply(node, slot, columns, &mut warnings);
        if !warnings.is_empty() {
            Arc::make_mut(&mut self.warnings).append(&mut warnings);
        }
        let Some(mesh_index) = node.mesh else { return };
        let mesh = &model.meshes[mesh_index];
        if !mesh.weights.is_empty() {
            let own = (!node.weights.is_empty()).then(|| padded(&node.weights, mesh.weights.len()));
            columns.put(slot, MorphWeights(own.unwrap_or_else(|| mesh.weights.clone())));
        }
        for (i, primitive) in mesh.primitives.iter().enumerate() {
            let slot = match mesh.primitives.len() {
                1 => slot,
                _ => self.add_slot(index, slot, LocalPose::IDENTITY),
            };
            self.columns.put(
                slot,
                ShadedGeometry {
                    geometry: primitive.geometry.id(),
                    material: primitive.material.id(),
                },
            );
            if let Some(skin) = node.skin.filter(|_| primitive.extent.skinnable) {
                self.columns.put(
                    slot,
                    MeshSkin { skin: model.skins[skin].0.id(), placement: Entity::DANGLING },
                );
            }
            self.drawn.push(Drawn { slot, mesh: mesh_index as u32, primitive: i as u32 });
        }
    }

    fn take_bounds(&mut self) {
        let (mut by_slot, mut unposed) = (vec![None; self.tree.len()], None);
        for &drawn in &self.drawn {
            let (slot, extent) = (drawn.slot as usize, &self.primitive(drawn).extent);
            let node = &self.model.nodes[self.tree.nodes[slot] as usize];
            let Some(skin) =
                node.skin.filter(|_| extent.skinnable).map(|skin| &self.model.skins[skin].1)
            else {
                extent.all.into_iter().for_each(|all| grow(&mut by_slot[slot], all));
                continue;
            };
            for &(joint, reach) in &extent.by_joint {
                if let Some(slot) = self.tree.slot_of(skin.joints[joint]) {
                    grow(&mut by_slot[slot], reach.transformed(&widen(&skin.inverse_binds[joint])));
                }
            }
            extent.unweighted.into_iter().for_each(|rest| grow(&mut unposed, rest));
        }
        let boxes = (0..).zip(by_slot).chain([(NO_SLOT, unposed)]);
        self.boxes = boxes.filter_map(|(slot, bounds)| Some((slot, bounds?))).collect();
        let at_rest = |&(slot, bounds): &(u32, Aabb)| {
            self.tree.rests.get(slot as usize).map_or(bounds, |rest| bounds.transformed(rest))
        };
        self.rest_bounds = self.boxes.iter().map(at_rest).reduce(Aabb::union);
    }
}
