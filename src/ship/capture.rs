//! From a world's entities to a saved scene, and from a loaded material to its file.

use std::collections::BTreeSet;

use hecs::{Entity, EntityRef, World};
use rustc_hash::FxHashMap;

use crate::assets::Assets;
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
    pose::{LocalPose, Transform64},
};
use crate::load::record::AssetKey;
use crate::prefab::{
    animation::animator::Animator,
    attachment::TransformAttachment,
    components::MorphWeights,
    link::NodeMark,
    name::Name,
    overrides::Overrides,
    saved::{AwaitedNodes, AwaitedParent, Place, Target, Unclaimed, children, name_at},
    sg_mesh::{ModelRef, SGMesh},
    socket::Socket,
};
use crate::scene::{
    Material, SavedScene,
    saved::{Anchor, Components, SavedEntity, SavedNode, SavedOverrides, Step},
};
use crate::store::Handle;

impl SavedScene {
    /// The entities of `world` that have an [`SGMesh`] or a
    /// [saved component](Assets::add_saved_component), and those that they are attached to. Models
    /// and materials that live in memory only are left out.
    ///
    /// Nodes are saved where they differ from the model's, except for the poses and weights of a
    /// placement that has an [`Animator`](crate::Animator).
    pub fn capture(world: &World, assets: &Assets) -> Result<Self> {
        let types = assets.saved_types.read().clone();
        let chosen = world.iter().filter(|entity| {
            !entity.has::<NodeMark>()
                && (entity.has::<SGMesh>()
                    || entity.has::<Unclaimed>()
                    || types.values().any(|saved| (saved.is_on)(*entity)))
        });
        let mut entities: BTreeSet<_> = chosen.map(|entity| entity.entity()).collect();
        let mut climbing: Vec<_> = entities.iter().copied().collect();
        while let Some(entity) = climbing.pop() {
            let parent = parent_of(world, entity).map(|(parent, ..)| parent.0);
            let above =
                parent.or_else(|| world.get::<&TransformAttachment>(entity).ok()?.placement());
            climbing.extend(above.filter(|&above| entities.insert(above)));
        }
        Self::capture_only(world, assets, entities)
    }

    /// Like [`capture`](Self::capture), for these entities alone. One whose parent is not among them
    /// is saved at its pose in the world.
    pub fn capture_only(
        world: &World,
        assets: &Assets,
        entities: impl IntoIterator<Item = Entity>,
    ) -> Result<Self> {
        let in_memory = |entity: &EntityRef| {
            entity.get::<&SGMesh>().is_some_and(|mesh| key_of(&mesh, assets).is_none())
        };
        let entities = entities.into_iter().filter_map(|entity| world.entity(entity).ok());
        let mut entities: Vec<_> =
            entities.filter(|entity| !entity.has::<NodeMark>() && !in_memory(entity)).collect();
        entities.sort_by_key(|entity| entity.entity().id());
        entities.dedup_by_key(|entity| entity.entity());
        let numbers = entities.iter().enumerate().map(|(i, entity)| (entity.entity(), i)).collect();
        let mut capture = Capture { world, assets, numbers, nodes: FxHashMap::default() };
        let nodes: Vec<_> = entities.iter().map(|entity| capture.survey(entity.entity())).collect();
        let saved =
            entities.iter().zip(nodes).map(|(entity, nodes)| capture.entity(*entity, nodes));
        Ok(Self { entities: saved.collect::<Result<_>>()? })
    }

    /// Refers by id to each file that has one, so that the scene survives its renaming.
    pub fn use_ids(&mut self, assets: &Assets) {
        let mut known = FxHashMap::default();
        self.map_paths(|path| {
            let id = *known.entry(path.clone()).or_insert_with(|| assets.sidecar(path).ok()?.id);
            id.map_or(path.clone(), |id| {
                AssetPath::from(id).with_label(path.label().unwrap_or_default())
            })
        });
    }
}

impl Material {
    /// This material as its file holds it, for [`save`](super::save). An error if one of its
    /// textures lives in memory only.
    pub fn with_paths(&self, assets: &Assets) -> Result<Material<AssetPath>> {
        if let Some(binding) =
            self.textures.iter().find(|binding| assets.path(&binding.texture).is_none())
        {
            let cause = format_args!("its {:?} texture lives in memory only", binding.slot);
            return Err(Error::new(ErrorKind::NotFound, cause));
        }
        Ok(self.map_textures(|texture| assets.path(texture).expect("checked above")))
    }
}

fn key_of(mesh: &SGMesh, assets: &Assets) -> Option<AssetKey> {
    match &mesh.0 {
        ModelRef::Key(key) => Some(key.clone()),
        ModelRef::Handle(handle) => assets.0.table.lock().records.get(handle.into())?.key.clone(),
    }
}

/// What an entity follows, at which pose, and by which socket.
fn parent_of(world: &World, entity: Entity) -> Option<(Target, LocalPose, Option<String>)> {
    let entity = world.entity(entity).ok()?;
    if let Some(awaited) = entity.get::<&AwaitedParent>() {
        return Some((awaited.0.clone(), awaited.1, awaited.2.clone()));
    }
    if let Some(socket) = entity.get::<&Socket>() {
        return Some((
            Target(socket.placement, Vec::new()),
            socket.local,
            Some(socket.node.clone()),
        ));
    }
    let attachment = entity.get::<&TransformAttachment>()?;
    Some((Target(attachment.parent(), Vec::new()), *attachment.local(), None))
}

struct Capture<'a> {
    world: &'a World,
    assets: &'a Assets,
    numbers: FxHashMap<Entity, usize>,
    /// Each node of the saved placements, with the entity above it and the step from there.
    nodes: FxHashMap<Entity, (Entity, Step)>,
}

impl Capture<'_> {
    /// Notes the nodes of a placement, nested ones too, and returns them, parents first.
    fn survey(&mut self, placement: Entity) -> Vec<(Entity, Place)> {
        let (mut found, mut next) = (Vec::<(Entity, Place)>::new(), Some((placement, None)));
        for visited in 0.. {
            let Some((entity, at)) = next else { break };
            let (below, mut seen) =
                (children(self.world, entity, at.as_ref()), FxHashMap::default());
            for child in &below {
                let step = match *seen
                    .entry(name_at(child))
                    .and_modify(|count| *count += 1)
                    .or_insert(0)
                {
                    0 => Step::First(name_at(child).to_owned()),
                    earlier => Step::Nth(name_at(child).to_owned(), earlier),
                };
                let node = child.0.entities()[child.1];
                self.nodes.insert(node, (entity, step));
                found.push((node, child.clone()));
            }
            next = found.get(visited).map(|(node, place)| (*node, Some(place.clone())));
        }
        found
    }

    fn anchor(&self, Target(entity, below): &Target) -> Option<Anchor> {
        let (mut entity, mut node) = (*entity, Vec::new());
        while let Some((above, step)) = self.nodes.get(&entity) {
            node.push(step.clone());
            entity = *above;
        }
        node.reverse();
        node.extend(below.iter().cloned());
        Some(Anchor { entity: *self.numbers.get(&entity)?, node })
    }

    fn entity(&self, entity: EntityRef, nodes: Vec<(Entity, Place)>) -> Result<SavedEntity> {
        let mut saved = SavedEntity { components: self.components(entity)?, ..Default::default() };
        saved.name = entity.get::<&Name>().map(|name| name.to_string()).unwrap_or_default();
        if let Some(key) = entity.get::<&SGMesh>().and_then(|mesh| key_of(&mesh, self.assets)) {
            (saved.model, saved.settings) = (Some(key.path), key.settings);
        }
        let parent = parent_of(self.world, entity.entity());
        match parent
            .and_then(|(target, local, socket)| Some((self.anchor(&target)?, local, socket)))
        {
            Some((anchor, local, socket)) => {
                (saved.parent, saved.pose, saved.socket) = (Some(anchor), local, socket)
            }
            None => {
                let pose = entity.get::<&Transform64>().map_or(Transform64::IDENTITY, |pose| *pose);
                match LocalPose::from_affine(pose.0) {
                    local if local.to_affine() == pose.0 => saved.pose = local,
                    _ => saved.matrix = Some(pose),
                }
            }
        }
        saved.overrides = entity.get::<&Overrides>().map(|overrides| self.overrides(&overrides));
        for (node, place) in &nodes {
            saved.nodes.extend(self.node(*node, place)?);
        }
        // Removals go last, so that what was moved out of a subtree has left it by then.
        saved.nodes.sort_by_key(|node| node.removed);
        for (node, parent) in entity.get::<&AwaitedNodes>().iter().flat_map(|awaited| &awaited.0) {
            let parent = parent.as_ref().and_then(|parent| self.anchor(parent));
            saved.nodes.push(SavedNode { parent, ..node.clone() });
        }
        Ok(saved)
    }

    fn overrides(&self, overrides: &Overrides) -> SavedOverrides {
        let paths = |list: &[(String, Handle<Material>)]| {
            let with_path =
                |(name, material): &(String, _)| Some((name.clone(), self.assets.path(material)?));
            list.iter().filter_map(with_path).collect()
        };
        let Overrides { variant, materials, node_materials, hidden } = overrides;
        SavedOverrides {
            variant: variant.clone(),
            materials: paths(materials),
            node_materials: paths(node_materials),
            hidden: hidden.clone(),
        }
    }

    /// `None` if the node is as its model has it, or went with a node above it.
    fn node(&self, node: Entity, (link, slot): &Place) -> Result<Option<SavedNode>> {
        let mut saved = SavedNode::default();
        if let Ok(entity) = self.world.entity(node) {
            saved.components = self.components(entity)?;
            let animated = self.world.satisfies::<&Animator>(link.root);
            // A scene's own socket is made again when that scene is placed.
            let parent = parent_of(self.world, node).filter(|(.., socket)| socket.is_none());
            if let Some((parent, local, _)) = parent {
                let moved = parent.0 != link.parent_of(*slot) || !parent.1.is_empty();
                saved.parent = self.anchor(&parent).filter(|_| moved);
                saved.pose = Some(local)
                    .filter(|local| *local != link.tree().locals[*slot] && (moved || !animated));
            }
            if let Some(weights) = entity.get::<&MorphWeights>().filter(|_| !animated) {
                let mut rest = link.prefab.0.columns.of::<MorphWeights>();
                saved.weights = (!rest.any(|(own, rest)| own == *slot && *rest == *weights))
                    .then(|| weights.to_vec());
            }
        } else {
            saved.removed = self.world.contains(self.nodes[&node].0);
        }
        let changed = saved != SavedNode::default();
        let anchor = changed.then(|| self.anchor(&Target(node, Vec::new()))).flatten();
        Ok(anchor.map(|anchor| SavedNode { path: anchor.node, ..saved }))
    }

    fn components(&self, entity: EntityRef) -> Result<Components> {
        let mut components =
            entity.get::<&Unclaimed>().map(|kept| kept.0.clone()).unwrap_or_default();
        for (key, saved) in self.assets.saved_types.read().iter() {
            if let Some(value) = (saved.save)(entity) {
                let blame =
                    |error| Error::malformed(error).context(format_args!("component {key:?}"));
                components.insert(key.clone(), value.map_err(blame)?);
            }
        }
        Ok(components)
    }
}
