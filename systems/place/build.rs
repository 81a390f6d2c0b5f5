//! Giving placements of one model their nodes, or their `FlatInstance`.

use std::sync::Arc;

use hecs::{Entity, World};

use super::{
    replace::{SlotMatches, replace},
    waiting::{clear_request, fail},
    write_state::StateWriter,
};
use crate::base::{
    error::{Error, ErrorKind},
    pose::Transform64,
};
use crate::load::request::Priority;
use crate::prefab::{
    Prefab,
    components::{SGMesh, TransformAttachment, sg_mesh::Placed},
    instance::{
        PrefabInstance,
        change_log::{ChangeLog, Event},
        despawn::remove_now,
        flat::FlatInstance,
        spawn::instantiate,
    },
    shared::Shared,
};
use crate::store::Handle;

/// An entity whose `SGMesh` is not the one placed.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub entity: Entity,
    pub priority: Priority,
    /// Its place in the list of models.
    pub model: u32,
    /// A nested model is a part of what was just built, and cannot wait.
    pub nested: bool,
    /// Whether it has a request, an error or nodes from before.
    pub needs_cleanup: bool,
    pub is_flat: bool,
    /// Whether it needs no preparing: it is new, has a pose, and its `SGMesh` is a clone of its model's.
    pub is_ready: bool,
}

/// The model that is being placed.
pub(super) struct Build<'a> {
    pub wanted: &'a SGMesh,
    pub handle: &'a Handle<Prefab>,
    pub prefab: &'a Prefab,
    pub log: &'a Arc<ChangeLog>,
}

impl Build<'_> {
    /// Returns whether the new nodes name further models.
    pub fn chunk(
        &self,
        world: &mut World,
        writer: &mut StateWriter,
        candidates: &[Candidate],
        matches: &mut SlotMatches,
    ) -> bool {
        let (can_be_flat, mut placements) = (self.prefab.0.can_be_flat(), Vec::new());
        let mut flat_prefab = None;
        for candidate in candidates {
            let entity = candidate.entity;
            let mesh = match candidate.is_ready {
                true => Some(self.wanted.clone()),
                false => prepare(world, candidate, self.wanted, self.prefab),
            };
            let Some(placed) = mesh.map(|mesh| Placed::new(mesh, self.handle)) else { continue };
            if candidate.is_flat && can_be_flat {
                let prefab = flat_prefab.get_or_insert_with(|| Shared::new(self.prefab.clone()));
                self.make_flat(world, candidate, placed, FlatInstance::new(prefab.clone()));
            } else if candidate.needs_cleanup
                && swap_nodes(world, writer, entity, self.prefab, matches)
            {
                let _ = world.insert_one(entity, placed);
            } else {
                placements.push((entity, placed));
            }
        }
        self.give_nodes(world, placements) && !can_be_flat
    }

    #[inline]
    fn make_flat(
        &self,
        world: &mut World,
        candidate: &Candidate,
        placed: Placed,
        instance: FlatInstance,
    ) {
        if candidate.needs_cleanup {
            remove_instance(world, candidate.entity);
        }
        if self.log.is_followed() {
            self.log.post(candidate.entity, Event::Placed);
        }
        let _ = world.insert(candidate.entity, (instance, self.prefab.clips().clone(), placed));
    }

    /// Returns whether there were any.
    fn give_nodes(&self, world: &mut World, mut placements: Vec<(Entity, Placed)>) -> bool {
        let mut roots = Vec::with_capacity(placements.len());
        let poses = world.view_mut::<&Transform64>();
        // One may have gone with an outer model that was swapped after it was prepared.
        placements.retain(|&(entity, _)| {
            let pose = poses.get(entity);
            roots.extend(pose.map(|pose| (entity, *pose)));
            pose.is_some()
        });
        drop(poses);
        if roots.is_empty() {
            return false;
        }
        let instances = instantiate(world, self.prefab, &roots);
        for ((entity, placed), mut instance) in placements.into_iter().zip(instances) {
            instance.stamp = PrefabInstance::stamp_for(entity, self.log, Some(&placed.mesh));
            let _ = world.insert(entity, (instance, self.prefab.clips().clone(), placed));
        }
        true
    }
}

/// Moves the nodes that an entity has on to `prefab` and returns true, if the two models have any
/// node in common. Otherwise it removes them.
fn swap_nodes(
    world: &mut World,
    writer: &mut StateWriter,
    entity: Entity,
    prefab: &Prefab,
    matches: &mut SlotMatches,
) -> bool {
    if let Ok(old) = world.get::<&PrefabInstance>(entity).map(|old| old.prefab().clone()) {
        let matches = matches.between(&old, prefab);
        if matches.iter().any(Option::is_some) {
            replace(world, writer, entity, prefab, matches);
            return true;
        }
    }
    remove_instance(world, entity);
    false
}

fn remove_instance(world: &mut World, entity: Entity) {
    let _ = world.remove_one::<FlatInstance>(entity);
    if let Ok(old) = world.remove_one::<PrefabInstance>(entity) {
        remove_now(world, old);
    }
}

/// Takes away an entity's request and error, and sees that it has a pose. Returns a clone of its own
/// `SGMesh`, so that comparing the two is comparing pointers.
fn prepare(
    world: &mut World,
    candidate: &Candidate,
    wanted: &SGMesh,
    prefab: &Prefab,
) -> Option<SGMesh> {
    let entity = candidate.entity;
    if candidate.nested && is_nested_in(world, entity, prefab) {
        fail(world, entity, Error::new(ErrorKind::Cycle, "the model is nested in itself"), true);
        return None;
    }
    if candidate.needs_cleanup {
        clear_request(world, entity);
    }
    // It may have gone with an outer model that was swapped just now.
    let (pose, mesh) = world.query_one_mut::<(Option<&Transform64>, &SGMesh)>(entity).ok()?;
    let (has_pose, mesh) = (pose.is_some(), mesh.clone());
    // A swap of the outer model may have given it another one.
    if mesh != *wanted {
        return None;
    }
    if !has_pose {
        world.insert_one(entity, Transform64::IDENTITY).ok()?;
    }
    Some(mesh)
}

/// Whether `entity` is a node that `prefab` gives an `SGMesh`, or lies in a placement on such a node.
fn is_nested_in(world: &World, entity: Entity, prefab: &Prefab) -> bool {
    let record_of = |node: Entity| {
        let attachment = world.get::<&TransformAttachment>(node).ok()?;
        let (slot, record) =
            attachment.node().filter(|(slot, record)| record.entities()[*slot] == node)?;
        record.prefab.0.columns.value::<SGMesh>(slot).map(|_| record.clone())
    };
    std::iter::successors(record_of(entity), |record| record_of(record.root))
        .any(|record| record.prefab.is(prefab))
}
