//! What entities carry between a saved scene and the moment that its models are placed, and the
//! paths of names by which it finds their nodes.

use std::sync::Arc;

use hecs::{Component, Entity, EntityRef, World};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    instance::PrefabInstance,
    link::Link,
    rules::Rules,
    sg_mesh::{ModelRef, PlacementError, SGMesh},
    tree::Tree,
};
use crate::base::{
    error::{Error, Result},
    near::not_among,
    pose::LocalPose,
};
use crate::load::record::AssetKey;
use crate::scene::{
    Node,
    saved::{Components, SavedEntity, SavedNode, Step},
};

/// A component type that the user has registered for saving.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "ship"), expect(dead_code, reason = "only that feature saves"))]
pub(crate) struct SavedType {
    pub is_on: fn(EntityRef) -> bool,
    pub save: fn(EntityRef) -> Option<serde_json::Result<Value>>,
    pub restore: fn(&mut World, Entity, &Value) -> serde_json::Result<()>,
}

/// By key.
pub(crate) type SavedTypes = parking_lot::RwLock<std::collections::BTreeMap<String, SavedType>>;

impl SavedType {
    pub fn of<C: Component + Serialize + DeserializeOwned>() -> Self {
        Self {
            is_on: |entity| entity.has::<C>(),
            save: |entity| entity.get::<&C>().map(|component| serde_json::to_value(&*component)),
            restore: |world, entity, value| {
                C::deserialize(value)
                    .map(|component| world.insert_one(entity, component).unwrap_or(()))
            },
        }
    }
}

/// On a node of a placed scene, with all that the scene says of it.
#[derive(Clone)]
pub(crate) struct Saved(pub Arc<SavedEntity>);

/// Saved components that could not be restored. They are saved again as they were.
#[cfg_attr(not(feature = "ship"), expect(dead_code, reason = "only that feature saves"))]
pub(crate) struct Unclaimed(pub Components);

/// An entity, or the node at the end of a path from it.
#[derive(Clone)]
pub(crate) struct Target(pub Entity, pub Vec<Step>);

/// On an entity that will follow a node, or a socket of it, at this pose, once that is placed.
pub(crate) struct AwaitedParent(pub Target, pub LocalPose, pub Option<String>);

/// On a placement: changes to nodes that are not placed yet, each with its new parent, if any.
pub(crate) struct AwaitedNodes(pub Vec<(SavedNode, Option<Target>)>);

impl SavedEntity {
    pub(crate) fn mesh(&self) -> Option<SGMesh> {
        let key = AssetKey { path: self.model.clone()?, settings: self.settings.clone() };
        Some(SGMesh(ModelRef::Key(key)))
    }
}

/// The rules that turn the nodes of a scene's bundle back into its entities.
pub(crate) fn add_rules(rules: &mut Rules) {
    fn saved(node: &Node) -> Result<Option<SavedEntity>> {
        match node.extras.extensions_json() {
            Some(json) if json.contains(SavedEntity::EXTENSION) => {
                node.extras.extension(SavedEntity::EXTENSION)
            }
            _ => Ok(None),
        }
    }
    rules.add(|node| Ok(saved(node)?.map(|entity| Saved(Arc::new(entity)))));
    rules.add(|node| match node.model {
        None => Ok(saved(node).ok().flatten().and_then(|entity| entity.mesh())),
        Some(_) => Ok(None),
    });
}

/// A node, by its placement and its slot there.
pub(crate) type Place = (Arc<Link>, usize);

/// The nodes that a path can step to from `entity`: its own children if it is the node `at`, and
/// then the top nodes of its model.
pub(crate) fn children(world: &World, entity: Entity, at: Option<&Place>) -> Vec<Place> {
    fn tops(tree: &Tree) -> impl Iterator<Item = usize> {
        let within = |slot: &usize| *slot < tree.len();
        std::iter::successors(Some(0).filter(within), move |&slot| {
            Some(tree.end(slot)).filter(within)
        })
    }
    let mut found = Vec::new();
    if let Some((link, slot)) = at {
        let nodes = link.tree().children(*slot).filter(|&child| link.tree().is_node(child));
        found.extend(nodes.map(|child| (link.clone(), child)));
    }
    if let Ok(instance) = world.get::<&PrefabInstance>(entity) {
        found.extend(tops(instance.link.tree()).map(|slot| (instance.link.clone(), slot)));
    }
    found
}

pub(crate) fn name_at((link, slot): &Place) -> &str {
    link.tree().name(*slot)
}

impl Target {
    /// `Ok(None)` while a model on the way is still to be placed.
    pub fn resolve(&self, world: &World) -> Result<Option<Entity>, Error> {
        let (mut entity, mut at) = (self.0, None);
        for (name, earlier) in self.1.iter().map(Step::parts) {
            let children = children(world, entity, at.as_ref());
            let Some(next) = children.iter().filter(|child| name_at(child) == name).nth(earlier)
            else {
                let unplaced = world.satisfies::<&SGMesh>(entity)
                    && !world.satisfies::<&PrefabInstance>(entity);
                return match unplaced || world.satisfies::<&PlacementError>(entity) {
                    true => Ok(None),
                    false => Err(not_among("node", name, children.iter().map(name_at))),
                };
            };
            (entity, at) = (next.0.entities()[next.1], Some(next.clone()));
        }
        Ok(Some(entity))
    }
}
