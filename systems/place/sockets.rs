//! Keeping each entity with a `Socket` attached to the node that it names.

use std::sync::{Arc, Weak};

use hecs::{Entity, World};

use super::write_state::set;
use crate::prefab::{
    components::{
        Socket, SocketError, TransformAttachment,
        socket::{AppliedSocket, leave_socket, release_removed_sockets, socket_in_force},
    },
    instance::PrefabInstance,
};

/// Reads `Socket`s and the `PrefabInstance`s that they name; writes attachments and `SocketError`s.
/// Runs after placing. Returns the entities whose carrier is not placed yet.
pub(super) fn apply_sockets(world: &mut World) -> Vec<Entity> {
    release_removed_sockets(world);
    let (mut outdated, mut waiting) = (Vec::new(), Vec::new());
    type Gear<'a> = (Entity, &'a Socket, Option<(&'a AppliedSocket, &'a TransformAttachment)>);
    for (entity, socket, applied) in world.query::<Gear>().iter() {
        let record = match world.get::<&PrefabInstance>(socket.placement) {
            Ok(instance) => Arc::as_ptr(&instance.record),
            Err(error) => {
                if error != hecs::ComponentError::NoSuchEntity {
                    waiting.push(entity);
                }
                Weak::new().as_ptr()
            }
        };
        if !applied.is_some_and(|(applied, attachment)| {
            applied.record.as_ptr() == record
                && attachment.is_from_socket()
                && applied.socket == *socket
        }) {
            outdated.push(entity);
        }
    }
    outdated.into_iter().for_each(|entity| attach(world, entity));
    waiting.retain(|&entity| world.satisfies::<&Socket>(entity));
    waiting
}

fn attach(world: &mut World, entity: Entity) {
    let Some((socket, _)) = world.entity(entity).ok().and_then(socket_in_force) else {
        return leave_socket(world, entity);
    };
    let record = world.get::<&PrefabInstance>(socket.placement).ok().map(|it| it.record.clone());
    let node =
        record.as_ref().map(|record| Ok(record.entities()[record.tree().require(&socket.node)?]));
    let (parent, error) = match node.transpose() {
        Ok(node) => (node.unwrap_or(socket.placement), None),
        Err(error) => {
            log::error!("socket of {entity:?}: {error}");
            (socket.placement, Some(SocketError(error)))
        }
    };
    let record = record.as_ref().map_or(Weak::new(), Arc::downgrade);
    AppliedSocket { socket, parent, record }.insert(world, entity);
    set(world, entity, error);
}
