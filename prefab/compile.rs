//! From a model to a prefab: all the work that placements would otherwise repeat.

use std::sync::{Arc, OnceLock, Weak};

use glam::DAffine3;
use hecs::Entity;

use super::{
    Prefab,
    bounds::CachedBounds,
    by_index::ByIndex,
    columns::{Columns, Group},
    components::{Colliders, MeshSkin, MorphWeights, SGMesh, ShadedGeometry},
    instance::flat::FlatDraws,
    joints::Palette,
    model::{Model, ModelPrimitive, padded},
    rules::{Rules, SharedRules},
    selection::{PlacedNodes, Role},
    tree::{NO_SLOT, Tree},
};
use crate::base::{
    error::{Printable, Result},
    limits::Limits,
    pose::LocalPose,
};
use crate::load::record::AssetKey;
use crate::platform::locks::{Mutex, RwLock};
use crate::scene::{DrawFlags, Node, visibility::Visibility};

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
    pub(super) cached_bounds: CachedBounds,
    pub palette: Palette,
    pub(super) flat_draws: OnceLock<FlatDraws>,
    pub warnings: Arc<Vec<String>>,
    /// The entities of the models that its nodes place, at any depth.
    pub nested_entities: usize,
    /// The request that loaded it; `None` for one that was compiled in code.
    pub origin: Option<AssetKey>,
    selection: Selection,
    /// Those that it was compiled with.
    pub rules: Rules,
    current_rules: Weak<RwLock<Rules>>,
    /// The same model, compiled with the rules that were added since.
    with_later_rules: Mutex<Option<Prefab>>,
}

/// A slot that draws, and what.
#[derive(Clone, Copy)]
pub(crate) struct Drawn {
    pub slot: u32,
    mesh: u32,
    primitive: u32,
}

impl Compiled {
    /// The file's node for a slot.
    pub fn node(&self, slot: usize) -> &Node {
        &self.model.nodes[self.tree.nodes[slot] as usize]
    }

    pub fn primitive(&self, drawn: Drawn) -> &ModelPrimitive {
        &self.model.meshes[drawn.mesh as usize].primitives[drawn.primitive as usize]
    }

    pub fn byte_size(&self) -> usize {
        let lists = size_of_val(&*self.drawn) + self.cached_bounds.byte_size();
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
    shared_rules: &SharedRules,
    limits: &Limits,
) -> Result<Prefab> {
    let rules = &shared_rules.read().clone();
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
        cached_bounds: CachedBounds::default(),
        palette: Palette::default(),
        flat_draws: OnceLock::new(),
        warnings: model.warnings.clone(),
        nested_entities: 0,
        origin: None,
        selection,
        rules: rules.clone(),
        current_rules: Arc::downgrade(shared_rules),
        with_later_rules: Mutex::default(),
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
            prefab.add_components(&model, index, slot, rules);
            stack.extend(model.file.children_reversed(index).map(|child| (child, slot)));
        } else if let Some(children) = below_supports.get(&index) {
            stack.extend(children.iter().rev().map(|&child| (child, slot)));
        }
    }
    prefab.tree.close();
    prefab.add_hidden_column();
    prefab.groups = prefab.columns.groups(prefab.tree.len(), |slot, id| prefab.withholds(slot, id));
    prefab.cached_bounds = CachedBounds::of(&prefab);
    prefab.palette = Palette::of(&prefab);
    Ok(Prefab(Arc::new(prefab)))
}

impl Prefab {
    /// This prefab, compiled again if a rule was added since. That happens once for each rule.
    pub(crate) fn with_current_rules(&self) -> Self {
        let Some(rules) = self.0.current_rules.upgrade() else { return self.clone() };
        let count = rules.read().len();
        if count == self.0.rules.len() {
            return self.clone();
        }
        let mut later = self.0.with_later_rules.lock();
        later.take_if(|later| later.0.rules.len() != count);
        later.get_or_insert_with(|| self.compiled_again(&rules)).clone()
    }

    fn compiled_again(&self, rules: &SharedRules) -> Self {
        let limits = Limits { nodes: u64::MAX, ..Limits::default() };
        let mut prefab = compile(self.0.model.clone(), self.0.selection, rules, &limits)
            .expect("only a limit can refuse a model");
        let compiled = Arc::get_mut(&mut prefab.0).expect("it was just compiled");
        compiled.origin = self.0.origin.clone();
        let known: crate::base::hash::FastSet<_> = self.warnings().iter().collect();
        for warning in compiled.warnings.iter().filter(|warning| !known.contains(warning)) {
            log::warn!("{}", Printable(warning));
        }
        prefab
    }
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
    fn add_components(&mut self, model: &Model, index: usize, slot: u32, rules: &Rules) {
        let (node, columns) = (&model.nodes[index], &mut self.columns);
        node.camera.into_iter().for_each(|camera| columns.put(slot, camera));
        node.light.into_iter().for_each(|light| columns.put(slot, light));
        node.model.iter().for_each(|path| columns.put(slot, SGMesh::new(path)));
        if node.hidden {
            columns.put(slot, Visibility::Hidden);
        }
        if node.draw != DrawFlags::DEFAULT {
            columns.put(slot, node.draw);
        }
        if !node.colliders.is_empty() {
            columns.put(slot, Colliders::from_iter(node.colliders.iter().cloned()));
        }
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
}
