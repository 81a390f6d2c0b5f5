//! What one entity's components say of its place in the hierarchy.

use hecs::{Entity, EntityRef, World};

use crate::prefab::shared::Shared;
use crate::prefab::{
    components::{Socket, TransformAttachment, socket::AppliedSocket},
    instance::{PrefabInstance, changes::read::PendingChanges, record::InstanceRecord},
};

/// The entity that this one follows, or will after the next place stage. It may be dead.
pub(super) fn parent_of(world: &World, entity: EntityRef) -> Option<Entity> {
    let attachment = entity.get::<&TransformAttachment>();
    if let Some(socket) = entity.get::<&Socket>() {
        let is_applied = entity.get::<&AppliedSocket>().is_some_and(|it| it.socket == *socket);
        if !is_applied {
            let carrier = world.get::<&PrefabInstance>(socket.placement).ok();
            let node = carrier.and_then(|carrier| carrier.entity_of(&socket.node));
            return node.or(Some(socket.placement));
        }
    } else if attachment.as_ref()?.is_from_socket() {
        // Its `Socket` was removed, and the attachment goes too.
        return None;
    }
    match attachment?.parent() {
        // A restored entity whose parent is a node that has yet to be placed.
        Entity::DANGLING => Some(entity.get::<&PendingChanges>()?.0.parent.set()?.target.entity),
        parent => Some(parent),
    }
}

/// A node's slot and its placement's record, if its attachment is its own.
pub(super) fn slot_of(entity: EntityRef) -> Option<(usize, Shared<InstanceRecord>)> {
    let attachment = entity.get::<&TransformAttachment>()?;
    let (slot, record) = attachment.node()?;
    (record.entities()[slot] == entity.entity()).then(|| (slot, record.clone()))
}

/// The record of the nodes that were made for this entity.
pub(super) fn record_of(entity: EntityRef) -> Option<Shared<InstanceRecord>> {
    let instance = entity.get::<&PrefabInstance>()?;
    (instance.record.root == entity.entity()).then(|| instance.record.clone())
}
