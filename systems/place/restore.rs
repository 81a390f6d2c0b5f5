//! From a saved scene to entities, and the changes that must wait for their models.

use hecs::{Entity, With, World};

use super::{
    kept_nodes::WantsFlat,
    overrides::{apply_overrides, has_all_materials},
    write_state::{StateWriter, report, resolve},
};
use crate::assets::Assets;
use crate::base::pose::Transform64;
use crate::prefab::{
    components::SGMesh,
    instance::{
        PrefabInstance,
        changes::{
            NodeChanges,
            baseline::has_wanted_model,
            read::{PendingChanges, PendingNodes},
        },
        flat::FlatInstance,
    },
};
use crate::save::from_file::FromFile;
use crate::scene::SavedScene;
use crate::systems::node_edits::take_in_edits;

impl SavedScene {
    /// Spawns its entities, and returns them in the order of the file.
    ///
    /// The systems then place their models, and change their nodes in the frame in which those
    /// appear. A component that names a node is added once that node is there, and a
    /// `ShadedGeometry` once its assets are. What cannot be restored leaves a
    /// [`RestoreError`](crate::RestoreError) on its entity.
    pub fn spawn(&self, world: &mut World, assets: &Assets) -> Vec<Entity> {
        let entities: Vec<_> = world.spawn_batch(self.entities.iter().map(|_| ())).collect();
        let sibling = |index| entities[index];
        let file = FromFile::new(assets, &self.assets, &sibling);
        let mut own_changes = Vec::with_capacity(entities.len());
        // Models come first, so that a path through any of them is seen to wait.
        for (saved, &entity) in self.entities.iter().zip(&entities) {
            let (own, nodes) = file.entity(saved);
            if let Some(model) = own.model.set() {
                let _ = world.insert_one(entity, model.clone());
            }
            if !nodes.is_empty() {
                let _ = world.insert_one(entity, PendingNodes(nodes));
            }
            if own.parent.set().is_some() {
                let pose = saved.whole_pose().unwrap_or_default().to_affine();
                let _ = world.insert_one(entity, Transform64(pose));
            }
            own_changes.push(own);
        }
        let mut writer = StateWriter::new(assets);
        for (changes, &entity) in own_changes.iter().zip(&entities) {
            writer.apply(world, entity, changes);
        }
        entities
    }
}

/// Reads the saved changes that wait; makes those whose nodes and assets are there. Runs after
/// placing and scenes, and before sockets.
pub(super) fn restore(world: &mut World, writer: &mut StateWriter) {
    // Each round reaches one level further into nested models.
    while restore_nodes(world, writer) {
        take_in_edits(world);
        if writer.changed_a_model {
            return;
        }
    }
    continue_pending(world, writer);
}

/// Returns whether it changed the nodes of any placement.
fn restore_nodes(world: &mut World, writer: &mut StateWriter) -> bool {
    let waiting = world.query_mut::<With<Entity, &PendingNodes>>().into_iter().collect::<Vec<_>>();
    let mut due: Vec<_> = waiting.into_iter().filter(|&it| has_wanted_model(world, it)).collect();
    // A flat placement must get its nodes first.
    for flat in due.extract_if(.., |it| world.satisfies::<&FlatInstance>(*it)) {
        writer.changed_a_model |= world.satisfies::<WantsFlat>(flat);
    }
    if due.is_empty() {
        return false;
    }
    // A node's saved material goes over the one that overrides give it, so it must come later.
    apply_overrides(world, writer.assets);
    due.retain(|&placement| has_all_materials(world, writer.assets, placement));
    for &placement in &due {
        // The component stays for now, so that a path through this placement is seen to wait.
        let Ok((pending, instance)) =
            world.query_one_mut::<(&mut PendingNodes, Option<&PrefabInstance>)>(placement)
        else {
            continue;
        };
        let mut nodes = std::mem::take(&mut pending.0);
        // Despawn last, so that the nodes that had left a subtree are seen to leave it.
        nodes.sort_by_key(|node| node.changes.despawned);
        let Some(record) = instance.map(|instance| instance.record.clone()) else {
            let _ = world.remove_one::<PendingNodes>(placement);
            continue;
        };
        let mut inner = Vec::new();
        for NodeChanges { path, changes } in nodes {
            match record.tree().follow(&path) {
                Some((slot, rest)) if rest.is_empty() => {
                    writer.apply(world, record.entities()[slot], &changes);
                }
                Some((slot, rest)) => {
                    inner.push((
                        record.entities()[slot],
                        path,
                        NodeChanges { path: rest, changes },
                    ));
                }
                None => report(world, placement, record.tree().lacks(&path)),
            }
        }
        for (node, whole_path, changes) in inner {
            match world.query_one_mut::<With<Option<&mut PendingNodes>, &SGMesh>>(node) {
                Ok(Some(pending)) => pending.0.push(changes),
                Ok(None) => drop(world.insert_one(node, PendingNodes(vec![changes]))),
                Err(hecs::QueryOneError::NoSuchEntity) => {}
                Err(_) => report(world, placement, record.tree().lacks(&whole_path)),
            }
        }
        let _ = world.remove_one::<PendingNodes>(placement);
    }
    !due.is_empty()
}

fn continue_pending(world: &mut World, writer: &mut StateWriter) {
    if world.query_mut::<&PendingChanges>().into_iter().next().is_none() {
        return;
    }
    let due: Vec<_> = {
        let mut all = world.query::<(Entity, &PendingChanges)>();
        let all: Vec<_> = all.iter().collect();
        let mut keeping_pose = all.iter().filter(|(_, it)| it.0.world_pose.set().is_some());
        writer.closes_cycles = world.query::<&PendingNodes>().iter().next().is_none()
            && keeping_pose.all(|(_, pending)| {
                pending.0.parent.set().is_none_or(|parent| resolve(world, &parent.target).is_some())
            });
        let due = all.iter().filter(|(_, pending)| writer.can_continue(world, &pending.0));
        due.map(|&(entity, _)| entity).collect()
    };
    for entity in due {
        // An entity's state includes what is pending.
        writer.apply(world, entity, &Default::default());
    }
}

/// Adds the entities that must not be drawn yet: those that wait for their parent, and the
/// placements whose nodes are not yet as they were saved.
pub(super) fn list_waiting(world: &mut World, waiting: &mut Vec<Entity>) {
    waiting.extend(world.query_mut::<With<Entity, (&PendingNodes, &PrefabInstance)>>());
    for (entity, PendingChanges(pending)) in world.query_mut::<(Entity, &PendingChanges)>() {
        if pending.parent.set().is_some() && pending.world_pose.set().is_none() {
            waiting.push(entity);
        }
    }
}
