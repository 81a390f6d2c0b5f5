//! Giving an entity another parent, or none, without moving it.

use glam::DAffine3;
use hecs::{Entity, World};

use super::{ancestors, with_index};
use crate::base::{
    error::{Error, ErrorKind, Result},
    pose::{LocalPose, Transform64},
};
use crate::prefab::{
    components::{Socket, TransformAttachment, socket::leave_socket},
    instance::{
        PrefabInstance,
        changes::{Change, read::PendingChanges},
        flat::FlatInstance,
    },
};
use crate::systems::{propagate::world_pose::current_pose, state::WorldState};

/// Hangs `entity` from `parent`, and keeps its pose in the world, under any scale or shear. It leaves
/// its [`Socket`], if it has one. Moves that you have made since the last update count.
///
/// ```
/// # use hecs_assets::*;
/// # let mut world = hecs::World::new();
/// let ship = world.spawn((Transform64::from_xyz(10.0, 0.0, 0.0),));
/// let cargo = world.spawn((Transform64::from_xyz(12.0, 0.0, 0.0),));
/// hierarchy::attach(&mut world, cargo, ship)?;
/// assert_eq!(world.get::<&TransformAttachment>(cargo)?.local().translation.x, 2.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// After an error, the entity hangs where it did.
///
/// - [`NotFound`](ErrorKind::NotFound) if either entity is gone.
/// - [`Cycle`](ErrorKind::Cycle) if `parent` is the entity, or hangs from it.
/// - [`Unsupported`](ErrorKind::Unsupported) if `parent` has a scale of 0, so that no local pose will do.
pub fn attach(world: &mut World, entity: Entity, parent: Entity) -> Result<()> {
    let local = keep_pose_under(world, entity, parent, DAffine3::IDENTITY)?;
    with_index(world, |_| ());
    let _ = world.query_one_mut::<&mut TransformAttachment>(entity).map(|attachment| {
        attachment.set_parent(parent);
        *attachment.local_mut() = local;
    });
    if !world.satisfies::<&TransformAttachment>(entity) {
        let _ = world.insert_one(entity, TransformAttachment::new(parent, local));
    }
    tell_index(world, entity);
    Ok(())
}

/// Puts `entity` in a [`Socket`] at a node of `placement`, flat or not, and keeps its pose in the
/// world: an arrow that sticks, or a cup that is picked up. Unlike [`attach`], it finds the node
/// again in any model that the placement gets.
///
/// # Errors
///
/// Those of [`attach`], and [`NotFound`](ErrorKind::NotFound) if the placement's model is not
/// placed yet, or has no such node.
pub fn attach_to_socket(
    world: &mut World,
    entity: Entity,
    placement: Entity,
    node: &str,
) -> Result<()> {
    let carrier =
        world.query_one_mut::<(Option<&PrefabInstance>, Option<&FlatInstance>)>(placement);
    let (parent, below_parent) = match carrier.unwrap_or_default() {
        (Some(PrefabInstance { record, .. }), _) => {
            (record.entities()[record.tree().require(node)?], DAffine3::IDENTITY)
        }
        (_, Some(flat)) => (placement, flat.slot_pose(flat.prefab.0.tree.require(node)?)),
        (None, None) => {
            let cause =
                format_args!("{placement:?} has no placed model, so {node:?} has no pose yet");
            return Err(Error::new(ErrorKind::NotFound, cause));
        }
    };
    let local = keep_pose_under(world, entity, parent, below_parent)?;
    with_index(world, |_| ());
    let _ = world.insert_one(entity, Socket::new(placement, node).with_local(local));
    tell_index(world, entity);
    Ok(())
}

/// Takes `entity` from its parent or its [`Socket`], and leaves it where it is in the world. Its
/// `Transform64` is then yours to write. An entity that is gone is ignored.
pub fn detach(world: &mut World, entity: Entity) {
    let pose = pose_of(world, entity);
    forget_parent(world, entity, pose);
    let _ = world.remove_one::<TransformAttachment>(entity);
}

/// Makes `entity` ready for a new attachment or socket at `below_parent` in the space of `parent`,
/// and returns the local pose that it needs there.
fn keep_pose_under(
    world: &mut World,
    entity: Entity,
    parent: Entity,
    below_parent: DAffine3,
) -> Result<LocalPose> {
    if let Some(gone) = [entity, parent].into_iter().find(|&each| !world.contains(each)) {
        return Err(Error::new(ErrorKind::NotFound, format_args!("{gone:?} has been despawned")));
    }
    if parent == entity || ancestors(world, parent).contains(&entity) {
        let cause = format_args!("{entity:?} cannot hang from {parent:?}: itself, or a descendant");
        return Err(Error::new(ErrorKind::Cycle, cause));
    }
    let to_parent = (pose_of(world, parent).0 * below_parent).inverse();
    if !to_parent.is_finite() {
        return Err(Error::unsupported(format_args!("the parent {parent:?} has a scale of 0")));
    }
    let pose = pose_of(world, entity);
    forget_parent(world, entity, pose);
    Ok(LocalPose::from_affine(to_parent * pose.0))
}

/// Where the next update will put an entity. It first does for the entity and its ancestors what
/// the place stage would: it applies new sockets, and adds missing poses.
fn pose_of(world: &mut World, entity: Entity) -> Transform64 {
    for each in ancestors(world, entity).into_iter().chain([entity]) {
        crate::systems::place::sockets::attach_if_changed(world, each);
        if !world.satisfies::<&Transform64>(each) {
            let _ = world.insert_one(each, Transform64::IDENTITY);
        }
    }
    // An entity in or below a parent cycle keeps its last pose.
    let last = || world.get::<&Transform64>(entity).ok().map(|pose| *pose);
    current_pose(world, entity).or_else(last).unwrap_or_default()
}

/// Writes the entity's pose, and takes away the socket or the saved parent that would replace its
/// attachment.
fn forget_parent(world: &mut World, entity: Entity, pose: Transform64) {
    leave_socket(world, entity);
    let _ = world.insert_one(entity, pose);
    if let Ok(PendingChanges(pending)) = world.query_one_mut::<&mut PendingChanges>(entity) {
        pending.parent = Change::Same;
        pending.local = Change::Same;
        pending.world_pose = Change::Same;
    }
}

fn tell_index(world: &World, entity: Entity) {
    if let Ok(entity) = world.entity(entity) {
        WorldState::of_shared(world).children.lock().read_reparented(world, entity);
    }
}
