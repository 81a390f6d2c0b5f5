//! What a model is, and what one instance of it is. The work of each frame is in `systems/`.

mod bounds;
mod by_index;
pub(crate) mod columns;
pub(crate) mod compile;
pub(crate) mod components;
mod file_index;
pub(crate) mod instance;
pub(crate) mod joints;
pub(crate) mod loader;
pub(crate) mod model;
#[cfg(feature = "ship")]
mod nested;
pub(crate) mod rules;
mod selection;
pub(crate) mod shared;
pub(crate) mod tree;
mod unseen;

use std::{fmt, sync::Arc};

use hecs::{Entity, World};

use crate::base::{bounds::Aabb, pose::Transform64};
use crate::scene::{Environment, Extras, Material, Node, Texture};
use crate::store::{Asset, Handle};
use compile::Compiled;
use components::AnimationClips;
use instance::PrefabInstance;

/// A model compiled for placing: parents before children, nodes grouped by archetype, rest poses
/// multiplied out. It keeps its geometry, materials, skins and clips loaded. Cloning is cheap.
///
/// The systems place it for an [`SGMesh`](crate::SGMesh). Without them:
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::new("assets"));
/// let mut bundle = SceneBundle::default();
/// bundle.add_node(Node::new("lamp", None, LocalPose::from_xyz(0.0, 2.0, 0.0)));
/// let prefab = assets.compile(&bundle)?;
///
/// let placement = assets[&prefab].place(&mut world, Transform64::from_xyz(5.0, 0.0, 0.0));
/// let lamp = world.get::<&PrefabInstance>(placement)?.entity_of("lamp").unwrap();
/// assert_eq!(world.get::<&Transform64>(lamp)?.translation.to_array(), [5.0, 2.0, 0.0]);
///
/// Prefab::despawn(&mut world, placement);
/// assert!(!world.contains(lamp));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Prefab(pub(crate) Arc<Compiled>);

impl Prefab {
    /// Spawns a placing entity at `pose` with the model's nodes, their world poses valid.
    pub fn place(&self, world: &mut World, pose: Transform64) -> Entity {
        self.place_many(world, [pose])[0]
    }

    /// Like [`place`](Self::place) for each pose, writing all their nodes in shared column batches.
    pub fn place_many(
        &self,
        world: &mut World,
        poses: impl IntoIterator<Item = Transform64>,
    ) -> Vec<Entity> {
        let roots: Vec<_> = poses.into_iter().map(|pose| (world.spawn((pose,)), pose)).collect();
        let instances = instance::spawn::instantiate(world, &self.with_current_rules(), &roots);
        for (&(root, _), instance) in roots.iter().zip(instances) {
            let _ = world.insert(root, (instance, self.clips().clone()));
        }
        roots.into_iter().map(|(root, _)| root).collect()
    }

    /// Despawns a placement with its nodes, at once. After a plain `world.despawn`, the nodes go
    /// at the next update.
    pub fn despawn(world: &mut World, placement: Entity) {
        if let Ok(instance) = world.remove_one::<PrefabInstance>(placement) {
            instance::despawn::remove_now(world, instance);
        }
        let _ = world.despawn(placement);
    }

    /// The entities that one placement adds: its nodes, and the primitives of those with several.
    pub fn entity_count(&self) -> usize {
        self.0.tree.len()
    }

    /// All the file's nodes by index, whether or not this prefab places them.
    pub fn nodes(&self) -> &[Node] {
        &self.0.model.nodes
    }

    /// The index of the first placed node with this name, or at this path of names, such as
    /// `Hips/Spine/Head`. A path may start at any depth.
    pub fn find(&self, name_or_path: &str) -> Option<usize> {
        self.0.tree.find(name_or_path).map(|slot| self.0.tree.nodes[slot] as usize)
    }

    /// The indices of a placed node's children.
    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        let tree = &self.0.tree;
        let children = tree.slot_of(node).into_iter().flat_map(|slot| tree.children(slot));
        children.filter(|&slot| tree.is_node(slot)).map(|slot| tree.nodes[slot] as usize)
    }

    /// A box around what it draws at rest, in the placement's space; `None` if it draws nothing.
    /// What the file hides does not count.
    pub fn bounds(&self) -> Option<Aabb> {
        self.0.bounds().at_rest
    }

    /// Its animations. A `#Node` or `#Scene` label has those that drive one of its nodes.
    pub fn clips(&self) -> &AnimationClips {
        &self.0.model.clips
    }

    /// The file's materials, by index. A label has only those that it uses, in the file's order.
    pub fn materials(&self) -> &[Handle<Material>] {
        &self.0.model.materials
    }

    /// The file's textures, each with its image's name. A label has only those of its materials.
    pub fn textures(&self) -> impl ExactSizeIterator<Item = (&str, &Handle<Texture>)> {
        self.0.model.textures.iter().map(|(name, handle)| (name.as_str(), handle))
    }

    /// The light of the file's sky or dome lights, in the model's space. Placing the model does
    /// nothing with it. Of the labels, only that of the default scene has it.
    pub fn environment(&self) -> Option<&Environment> {
        self.0.model.environment.as_ref()
    }

    /// The names of its material variants.
    pub fn variants(&self) -> &[String] {
        &self.0.model.variants
    }

    /// The file's own extras.
    pub fn extras(&self) -> &Extras {
        &self.0.model.extras
    }

    /// What was left out or repaired, such as a missing texture.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// What the importer left out, as data: each part with its file and node, and whether a player
    /// would see it. One cause is listed for at most 1,024 parts.
    pub fn omissions(&self) -> &[crate::scene::Omission] {
        &self.0.model.omissions
    }

    /// The file's state machines over its clips, such as Unity's animator controllers, by name.
    pub fn graphs(
        &self,
    ) -> impl ExactSizeIterator<Item = (&str, &Handle<crate::scene::AnimationGraph>)> {
        self.0.model.graphs.iter().map(|(name, graph)| (name.as_str(), graph))
    }

    /// Whether both are the same version of a model, whatever rules they were compiled with.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.model, &other.0.model)
    }
}

impl Asset for Prefab {
    fn byte_size(&self) -> usize {
        self.0.byte_size()
    }
}

impl fmt::Debug for Prefab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prefab").field("entities", &self.entity_count()).finish_non_exhaustive()
    }
}
