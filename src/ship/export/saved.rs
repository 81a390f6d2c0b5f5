//! What a saved scene says of its entities, and of the nodes of their models, worked into the nodes.

use std::collections::BTreeMap;

use super::{graft::ends_path, nested::Gatherer, saved_assets::SavedAssets};
use crate::base::{error::Result, hash::FastMap, pose::LocalPose};
use crate::formats::gltf::write::reshape::Tree;
use crate::import::Warnings;
use crate::load::record::AssetKey;
use crate::scene::{
    Camera, Light, OmissionKind, Primitive, SceneBundle,
    saved::{
        assets::AssetRef,
        entity::{Part, SavedEntity, SavedOverrides, Step},
        patch::Patched,
    },
    visibility::Visibility,
};

/// By node.
pub(super) type Entities = BTreeMap<usize, SavedEntity>;

/// Takes the entities out of the nodes' extras, where a scene that is loaded as a model has them.
pub(super) fn take_entities(bundle: &mut SceneBundle) -> Result<Entities> {
    let mut entities = Entities::new();
    for (index, node) in bundle.nodes.iter_mut().enumerate() {
        if let Some(entity) = node.extras.extension(SavedEntity::EXTENSION)? {
            node.extras = Default::default();
            entities.insert(index, entity);
        }
    }
    Ok(entities)
}

pub(super) fn model_of(entity: &SavedEntity) -> Option<AssetKey> {
    let (path, settings) = match entity.model.as_ref()? {
        AssetRef::Path(path) => (path, &entity.settings),
        AssetRef::WithSettings { path, settings } => (path, settings),
        AssetRef::Embedded(_) => return None,
    };
    Some(AssetKey { path: path.clone(), settings: settings.clone() })
}

/// The bundle has the entities' models inside it, from the node `first_nested` on.
pub(super) fn apply(
    (entities, first_nested): (&Entities, usize),
    bundle: &mut SceneBundle,
    gatherer: &mut Gatherer,
    warnings: &mut Warnings,
) -> Result<()> {
    let assets = SavedAssets::take(bundle, gatherer)?;
    for path in assets.edited() {
        warnings.seen(OmissionKind::Other, "edits of files' assets are left out", path);
    }
    if entities.is_empty() {
        return Ok(());
    }
    let mut children = Tree::of(&bundle.nodes).children;
    children.iter_mut().for_each(|list| list.retain(|&child| child >= first_nested));
    let mut named = FastMap::<_, Vec<_>>::default();
    for (index, node) in bundle.nodes.iter().enumerate().skip(first_nested) {
        named.entry((node.parent, node.name.clone())).or_default().push(index);
    }
    let mut scene =
        Scene { bundle, children, named, assets, warnings, redrawn: FastMap::default() };
    let mut changed = Vec::new();
    for (&index, entity) in entities {
        if let Some(overrides) = &entity.overrides {
            scene.apply_overrides(index, overrides)?;
        }
        changed.push((index, None, entity));
        for saved in &entity.nodes {
            match scene.find(index, &saved.path)? {
                Some((node, primitive)) => changed.push((node, primitive, saved)),
                None => scene.omit(index, "changes to nodes that the model lacks are left out"),
            }
        }
    }
    // Parents change last, since paths follow the models' own hierarchies.
    for &(node, primitive, saved) in &changed {
        scene.apply_state(node, primitive, saved, node >= first_nested)?;
    }
    for (node, _, saved) in changed.into_iter().filter(|it| it.1.is_none()) {
        scene.apply_parent(node, saved)?;
    }
    scene.bundle.validate()
}

/// The address of a primitive's geometry, and its material.
type Drawn = (usize, Option<usize>);

struct Scene<'a, 'b> {
    bundle: &'a mut SceneBundle,
    /// Of each node, those that belong to models.
    children: Vec<Vec<usize>>,
    /// The same, by parent and name.
    named: FastMap<(Option<usize>, String), Vec<usize>>,
    assets: SavedAssets<'a, 'b>,
    warnings: &'a mut Warnings,
    /// The copy of a mesh with each list of geometries and materials.
    redrawn: FastMap<(Option<usize>, Vec<Drawn>), usize>,
}

impl Scene<'_, '_> {
    fn omit(&mut self, node: usize, cause: &str) {
        self.warnings.seen(OmissionKind::Other, cause, &self.bundle.nodes[node].name);
    }

    /// `top` and the nodes of models below it, depth first.
    fn subtree(&self, top: usize) -> Result<Vec<usize>> {
        let (mut all, mut pending) = (Vec::new(), vec![top]);
        while let Some(node) = pending.pop() {
            all.push(node);
            pending.extend(self.children[node].iter().rev());
        }
        self.assets.gatherer.budget.spend(all.len(), size_of::<usize>())?;
        Ok(all)
    }

    /// The nodes below `top` with this name, or at the end of this path of names.
    fn nodes_called(&self, top: usize, name: &str) -> Result<Vec<usize>> {
        let mut nodes = self.subtree(top)?.split_off(1);
        nodes.retain(|&node| {
            self.bundle.nodes[node].name == name || ends_path(self.bundle, node, name)
        });
        Ok(nodes)
    }

    /// The node at the end of `path`, and its primitive if the path goes on to one.
    fn find(&self, mut node: usize, path: &[Step]) -> Result<Option<(usize, Option<usize>)>> {
        for step in path {
            let child =
                |name: &String, nth| self.named.get(&(Some(node), name.clone()))?.get(nth).copied();
            let next = match step {
                Step::First(name) => child(name, 0),
                Step::Nth(name, nth) => child(name, *nth),
                Step::Deep { deep: (name, nth) } => {
                    self.nodes_called(node, name)?.get(*nth).copied()
                }
                Step::Primitive { primitive } => return Ok(Some((node, Some(*primitive)))),
            };
            let Some(next) = next else { return Ok(None) };
            node = next;
        }
        Ok(Some((node, None)))
    }

    /// Gives `node` a mesh whose primitives `change` has been applied to.
    fn redraw(&mut self, node: usize, change: impl FnOnce(&mut Vec<Primitive>)) {
        let old = self.bundle.nodes[node].mesh;
        let mut mesh = old.map(|mesh| self.bundle.meshes[mesh].clone()).unwrap_or_default();
        let drawn = |primitives: &[Primitive]| {
            Vec::from_iter(
                primitives
                    .iter()
                    .map(|it| (std::sync::Arc::as_ptr(&it.geometry).addr(), it.material)),
            )
        };
        let before = drawn(&mesh.primitives);
        change(&mut mesh.primitives);
        mesh.primitives.retain(|primitive| primitive.geometry.corners().len() > 0);
        let after = drawn(&mesh.primitives);
        if after.is_empty() {
            self.bundle.nodes[node].mesh = None;
            self.bundle.nodes[node].skin = None;
        } else if after != before {
            let new = self.redrawn.entry((old, after)).or_insert_with(|| {
                self.bundle.meshes.push(mesh);
                self.bundle.meshes.len() - 1
            });
            self.bundle.nodes[node].mesh = Some(*new);
        }
    }

    fn material(&mut self, asset: &AssetRef) -> Result<Option<usize>> {
        let material = self.assets.material(asset, self.bundle);
        self.warnings.tolerate("a material of the scene", material)
    }

    fn apply_overrides(&mut self, top: usize, overrides: &SavedOverrides) -> Result<()> {
        let variant =
            self.bundle.variants.iter().position(|it| Some(it) == overrides.variant.as_ref());
        let mut by_name = FastMap::default();
        for (name, asset) in &overrides.materials {
            by_name.extend(self.material(asset)?.map(|material| (name, material)));
        }
        let materials = std::mem::take(&mut self.bundle.materials);
        for node in self.subtree(top)? {
            self.redraw(node, |primitives| {
                for primitive in primitives {
                    let chosen = primitive.variants.iter().find(|it| Some(it.0) == variant);
                    let own = chosen.map(|it| it.1).or(primitive.material);
                    primitive.material =
                        own.map(|it| by_name.get(&materials[it].name).map_or(it, |new| *new));
                }
            });
        }
        self.bundle.materials = materials;
        for (name, asset) in &overrides.node_materials {
            let Some(material) = self.material(asset)? else { continue };
            for named in self.nodes_called(top, name)? {
                for node in self.subtree(named)? {
                    self.redraw(node, |all| {
                        all.iter_mut().for_each(|it| it.material = Some(material))
                    });
                }
            }
        }
        for name in &overrides.shown {
            for node in self.nodes_called(top, name)? {
                self.bundle.nodes[node].hidden = false;
            }
        }
        // Gear on these is still drawn, so they cannot be hidden as nodes.
        for name in &overrides.hidden {
            for named in self.nodes_called(top, name)? {
                for node in self.subtree(named)? {
                    self.redraw(node, Vec::clear);
                    self.bundle.nodes[node].light = None;
                }
            }
        }
        Ok(())
    }

    fn apply_drawing(
        &mut self,
        node: usize,
        only: Option<usize>,
        saved: &SavedEntity,
    ) -> Result<()> {
        let geometry = saved.geometry.as_ref().map(|asset| self.assets.geometry(asset)).transpose();
        let geometry = self.warnings.tolerate("a geometry of the scene", geometry)?.flatten();
        let material = saved.material.as_ref().map(|it| self.material(it)).transpose()?.flatten();
        let is_hidden = only.is_some() && saved.visibility == Some(Visibility::Hidden);
        let is_gone = saved.removed || is_hidden || saved.without.contains(&Part::Geometry);
        if geometry.is_some() {
            self.bundle.nodes[node].skin = None;
        }
        self.redraw(node, |primitives| {
            if primitives.is_empty() {
                primitives.extend(geometry.clone().map(|geometry| Primitive::new(geometry, None)));
            }
            let Some(primitive) = primitives.get_mut(only.unwrap_or(0)) else { return };
            primitive.material = material.or(primitive.material);
            if let Some(geometry) = geometry.or(is_gone.then(Default::default)) {
                primitive.geometry = geometry;
            }
        });
        Ok(())
    }

    /// An entity of the scene has its pose already, and a node of a model does not.
    fn apply_state(
        &mut self,
        index: usize,
        primitive: Option<usize>,
        saved: &SavedEntity,
        is_of_model: bool,
    ) -> Result<()> {
        self.name_what_is_lost(index, saved, is_of_model);
        self.apply_drawing(index, primitive, saved)?;
        if primitive.is_some() {
            return Ok(());
        }
        let colliders = saved.colliders.clone().map(|patch| self.assets.with_shapes(patch));
        let rest =
            self.bundle.nodes[index].mesh.map(|mesh| self.bundle.meshes[mesh].weights.clone());
        let node = &mut self.bundle.nodes[index];
        let has = |part| !saved.without.contains(&part);
        let whole = saved.whole_pose().filter(|_| is_of_model).unwrap_or(node.local);
        node.local = LocalPose::from_patch(&saved.local, Some(&whole)).unwrap_or(whole);
        node.name = saved.name.clone().unwrap_or(std::mem::take(&mut node.name));
        let hidden = saved.visibility.map(|it| it == Visibility::Hidden);
        node.hidden = hidden.unwrap_or(node.hidden && has(Part::Visibility));
        let light = saved.light.and_then(|patch| Light::from_patch(&patch, node.light.as_ref()));
        node.light = light.or(node.light).filter(|_| has(Part::Light));
        let camera =
            saved.camera.and_then(|patch| Camera::from_patch(&patch, node.camera.as_ref()));
        node.camera = camera.or(node.camera).filter(|_| has(Part::Camera));
        if let Some(colliders) = colliders {
            node.colliders = colliders.laid_over(&node.colliders);
        }
        node.colliders.retain(|_| has(Part::Colliders));
        if saved.extras.is_some() || !has(Part::Extras) {
            node.extras = saved.extras.clone().unwrap_or_default();
        }
        if let Some(weights) = &saved.weights {
            let old = if node.weights.is_empty() {
                rest.unwrap_or_default()
            } else {
                node.weights.clone()
            };
            let new = weights.iter().enumerate().map(|(at, new)| new.or(old.get(at).copied()));
            node.weights = new.map(Option::unwrap_or_default).collect();
        }
        if let Some(flags) = saved.draw_flags {
            for below in if is_of_model { vec![index] } else { self.subtree(index)? } {
                let draw = &mut self.bundle.nodes[below].draw;
                *draw = if below == index { flags } else { draw.within(flags) };
            }
        }
        for below in if saved.removed { self.subtree(index)? } else { Vec::new() } {
            let node = &mut self.bundle.nodes[below];
            *node = crate::scene::Node::new(&*node.name, node.parent, node.local);
        }
        Ok(())
    }

    fn name_what_is_lost(&mut self, node: usize, saved: &SavedEntity, is_of_model: bool) {
        let has_other_model = saved.model.is_some() && (is_of_model || model_of(saved).is_none());
        let lost = [
            (saved.animator.is_some(), "what a saved scene's animators play is left out"),
            (saved.instance_data.is_some(), "a saved scene's tints and instance data are left out"),
            (saved.skin.is_some(), "a saved scene's own skins are left out"),
            (
                has_other_model,
                "models that a saved scene holds itself, or puts on a node, are left out",
            ),
        ];
        for (_, cause) in lost.into_iter().filter(|it| it.0) {
            self.omit(node, cause);
        }
        for key in saved.components.keys() {
            self.warnings.unseen(
                OmissionKind::Script,
                "a saved scene's components are left out",
                key,
            );
        }
    }

    fn apply_parent(&mut self, index: usize, saved: &SavedEntity) -> Result<()> {
        let parent = match (&saved.world_pose, &saved.parent) {
            (Some(pose), _) => {
                self.bundle.nodes[index].local = LocalPose::from_affine(pose.0);
                None
            }
            (None, Some(anchor)) => {
                let Some(top) = anchor.entity.filter(|&it| it < self.children.len()) else {
                    return Ok(());
                };
                let found = match &saved.socket {
                    Some(name) => self.nodes_called(top, name)?.first().copied(),
                    None => self.find(top, &anchor.node)?.map(|it| it.0),
                };
                let nodes = &self.bundle.nodes;
                let is_below = |node| {
                    std::iter::successors(Some(node), |&it: &usize| nodes[it].parent)
                        .any(|it| it == index)
                };
                let Some(parent) =
                    found.filter(|&it| nodes[index].parent == Some(it) || !is_below(it))
                else {
                    self.omit(index, "a parent that is not there is left out");
                    return Ok(());
                };
                Some(parent)
            }
            (None, None) => return Ok(()),
        };
        let old = std::mem::replace(&mut self.bundle.nodes[index].parent, parent);
        let roots = &mut self.bundle.scenes[self.bundle.default_scene].roots;
        match (old, parent) {
            (Some(_), None) => roots.push(index),
            (None, Some(_)) => roots.retain(|&root| root != index),
            _ => {}
        }
        Ok(())
    }
}
