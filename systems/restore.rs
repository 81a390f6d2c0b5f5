//! From a saved scene to entities, and the changes that must wait for their models.

use std::{cmp::Reverse, iter::successors, sync::Arc};

use hecs::{Entity, EntityBuilder, Or, With, World};

use crate::assets::Assets;
use crate::base::{error::Printable, path::AssetPath, pose::Transform64};
use crate::prefab::{
    attachment::TransformAttachment,
    components::MorphWeights,
    name::Name,
    overrides::Overrides,
    saved::{AwaitedNodes, AwaitedParent, Saved, Target, Unclaimed},
    socket::Socket,
};
use crate::scene::{
    SavedScene,
    saved::{Anchor, Components, SavedEntity, SavedNode},
};

impl SavedScene {
    /// Spawns its entities, and returns them in the order of the file. Their models are placed, and
    /// the changes to their nodes made, by the systems. A change to a node that the model no longer
    /// has is logged and dropped.
    pub fn spawn(&self, world: &mut World, assets: &Assets) -> Vec<Entity> {
        let entities: Vec<_> = world.reserve_entities(self.len() as u32).collect();
        let mut builder = EntityBuilder::new();
        for (saved, &entity) in self.entities.iter().zip(&entities) {
            builder.add(saved.matrix.unwrap_or(Transform64(saved.pose.to_affine())));
            if let Some(mesh) = saved.mesh() {
                builder.add(mesh);
            }
            if !saved.name.is_empty() {
                builder.add(Name::new(&saved.name));
            }
            if let Some(parent) = &saved.parent {
                builder.add(TransformAttachment::new(entities[parent.entity], saved.local()));
            }
            let _ = world.insert(entity, builder.build());
            furnish(world, assets, entity, saved, |index| Some(entities[index]));
        }
        entities
    }
}

/// Gives an entity what the scene says beyond its model, pose and parent.
fn furnish(
    world: &mut World,
    assets: &Assets,
    entity: Entity,
    saved: &SavedEntity,
    sibling: impl Fn(usize) -> Option<Entity>,
) {
    let target = |anchor: &Option<Anchor>| {
        let anchor = anchor.as_ref()?;
        Some(Target(sibling(anchor.entity)?, anchor.node.clone()))
    };
    let mut builder = EntityBuilder::new();
    match (target(&saved.parent), &saved.socket) {
        (Some(Target(placement, path)), Some(node)) if path.is_empty() => {
            builder.add(Socket::new(placement, node).with_local(saved.local()));
        }
        (Some(parent), socket) if !parent.1.is_empty() => {
            builder.add(AwaitedParent(parent, saved.local(), socket.clone()));
        }
        _ => {}
    }
    if let Some(overrides) = &saved.overrides {
        let load = |list: &[(String, AssetPath)]| {
            list.iter().map(|(name, path)| (name.clone(), assets.load(path))).collect()
        };
        builder.add(Overrides {
            variant: overrides.variant.clone(),
            materials: load(&overrides.materials),
            node_materials: load(&overrides.node_materials),
            hidden: overrides.hidden.clone(),
        });
    }
    if !saved.nodes.is_empty() {
        let nodes = saved.nodes.iter().map(|node| (node.clone(), target(&node.parent)));
        builder.add(AwaitedNodes(nodes.collect()));
    }
    let _ = world.insert(entity, builder.build());
    add_components(world, assets, entity, &saved.components);
}

fn add_components(world: &mut World, assets: &Assets, entity: Entity, components: &Components) {
    let (types, mut unclaimed) = (assets.saved_types.read(), Components::new());
    for (key, value) in components {
        let cause = match types.get(key).map(|saved| (saved.restore)(world, entity, value)) {
            Some(Ok(())) => continue,
            Some(Err(error)) => error.to_string(),
            None => "no type is registered for it".to_owned(),
        };
        log::warn!("saved component {key:?} of {entity:?}: {}", Printable(&cause));
        unclaimed.insert(key.clone(), value.clone());
    }
    if !unclaimed.is_empty() {
        let _ = world.insert_one(entity, Unclaimed(unclaimed));
    }
}

/// What a node of a placed scene was last furnished from.
struct Furnished(Arc<SavedEntity>);

/// Reads the nodes of placed scenes, and the changes that wait for a model; writes what they say.
/// Runs after placing, and before overrides and sockets.
pub(super) fn restore(world: &mut World, assets: &Assets) {
    furnish_scene_nodes(world, assets);
    let waiting: Vec<_> = world.query_mut::<With<Entity, &AwaitedParent>>().into_iter().collect();
    waiting.into_iter().for_each(|entity| attach(world, entity));

    let mut waiting: Vec<_> =
        world.query_mut::<With<Entity, &AwaitedNodes>>().into_iter().collect();
    // A scene has the last word on the nodes of the scenes within it.
    let outer = |entity: &Entity| world.get::<&TransformAttachment>(*entity).ok()?.placement();
    waiting.sort_by_cached_key(|entity| Reverse(successors(outer(entity), outer).take(64).count()));
    for entity in waiting {
        let Ok(awaited) = world.query_one_mut::<&mut AwaitedNodes>(entity) else { continue };
        let mut nodes = std::mem::take(&mut awaited.0);
        nodes.retain(|(node, parent)| match Target(entity, node.path.clone()).resolve(world) {
            Ok(Some(found)) => {
                change_node(world, assets, found, node, parent);
                false
            }
            Ok(None) => true,
            Err(error) => {
                log::warn!("a saved change to a node of {entity:?} is dropped: {error}");
                false
            }
        });
        match nodes.is_empty() {
            true => drop(world.remove_one::<AwaitedNodes>(entity)),
            false => world.insert_one(entity, AwaitedNodes(nodes)).unwrap_or(()),
        }
    }
}

fn furnish_scene_nodes(world: &mut World, assets: &Assets) {
    type SceneNode<'a> = (Entity, Or<&'a Saved, &'a Furnished>);
    let due = world.query_mut::<SceneNode>().into_iter().filter_map(|(entity, state)| {
        let (saved, furnished) = state.split();
        let (new, old) = (saved.map(|saved| &saved.0), furnished.map(|furnished| &furnished.0));
        (new.map(Arc::as_ptr) != old.map(Arc::as_ptr)).then(|| (entity, new.cloned(), old.cloned()))
    });
    for (entity, new, old) in due.collect::<Vec<_>>() {
        // A reload that says the same of this entity leaves it as the game has made it.
        let changed = new != old;
        if let Some(old) = old.filter(|_| changed) {
            let _ = world.remove_one::<Furnished>(entity);
            old.overrides.iter().for_each(|_| drop(world.remove_one::<Overrides>(entity)));
            old.socket.iter().for_each(|_| drop(world.remove_one::<Socket>(entity)));
        }
        let Some(saved) = new else { continue };
        let attachment = world.query_one_mut::<&TransformAttachment>(entity).ok();
        let link = attachment.and_then(|attachment| Some(attachment.node()?.1.clone()));
        if let Some(link) = link.filter(|_| changed) {
            let sibling = |index| Some(link.entities()[link.tree().slot_of(index)?]);
            furnish(world, assets, entity, &saved, sibling);
        }
        let _ = world.insert_one(entity, Furnished(saved));
    }
}

fn attach(world: &mut World, entity: Entity) {
    let Ok(found) = world.get::<&AwaitedParent>(entity).map(|awaited| awaited.0.resolve(world))
    else {
        return;
    };
    let Some(found) = found.transpose() else { return };
    let Ok(AwaitedParent(_, local, socket)) = world.remove_one(entity) else { return };
    let _ = match (found, socket) {
        (Ok(parent), Some(node)) => {
            world.insert_one(entity, Socket::new(parent, node).with_local(local))
        }
        (Ok(parent), None) => world.insert_one(entity, TransformAttachment::new(parent, local)),
        (Err(error), _) => return log::warn!("the saved parent of {entity:?} is gone: {error}"),
    };
}

fn change_node(
    world: &mut World,
    assets: &Assets,
    entity: Entity,
    node: &SavedNode,
    parent: &Option<Target>,
) {
    if node.removed {
        return world.despawn(entity).unwrap_or(());
    }
    type Editable<'a> = (&'a mut TransformAttachment, Option<&'a mut MorphWeights>);
    let Ok((attachment, weights)) = world.query_one_mut::<Editable>(entity) else { return };
    if let Some(pose) = node.pose {
        *attachment.local_mut() = pose;
    }
    if let Some((weights, saved)) = weights.zip(node.weights.as_ref()) {
        weights.iter_mut().zip(saved).for_each(|(weight, saved)| *weight = *saved);
    }
    if let Some(parent) = parent {
        let awaited = AwaitedParent(parent.clone(), *attachment.local(), None);
        let _ = world.insert_one(entity, awaited);
        attach(world, entity);
    }
    add_components(world, assets, entity, &node.components);
}
