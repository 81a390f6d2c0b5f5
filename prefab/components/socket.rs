use std::{fmt, sync::Weak};

use hecs::{Entity, EntityRef, Without, World};

use super::{TransformAttachment, new_parents};
use crate::base::{error::Error, pose::LocalPose};
use crate::prefab::{compile::Compiled, instance::record::RecordId};

/// Attaches this entity to a named node of a placement, whether or not either has loaded.
///
/// The place stage gives the entity a [`TransformAttachment`](crate::TransformAttachment) to that
/// node, and finds the node again when the model is swapped or reloaded. Until the node is there,
/// the entity follows the placement itself, and until the model is, it is not drawn.
///
/// To let go, remove the component, or give the entity another parent, which removes it. An edit of
/// the attachment's pose is copied into [`local`](Self::local).
///
/// ```
/// # use hecs_assets::*;
/// # let mut world = hecs::World::new();
/// let knight = world.spawn((SGMesh::new("knight.glb"), Transform64::IDENTITY));
/// world.spawn((SGMesh::new("sword.glb"), Socket::new(knight, "hand.r")));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Socket {
    /// The entity that has, or will have, the model.
    pub placement: Entity,
    /// The node's name, or a [path](crate::Prefab::find) to it.
    pub node: String,
    /// The pose relative to that node.
    pub local: LocalPose,
}

impl Socket {
    /// Exactly at `node` of `placement`.
    pub fn new(placement: Entity, node: impl Into<String>) -> Self {
        new_parents::add_one();
        Self { placement, node: node.into(), local: LocalPose::IDENTITY }
    }

    /// At `local`, relative to the node.
    #[must_use]
    pub fn with_local(self, local: LocalPose) -> Self {
        Self { local, ..self }
    }
}

/// Says that the model has no node for this entity's [`Socket`], and lists the nearest names.
#[derive(Clone, Debug, PartialEq)]
pub struct SocketError(pub Error);

impl fmt::Display for SocketError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for SocketError {}

/// What an entity's attachment was last made from.
pub(crate) struct AppliedSocket {
    pub socket: Socket,
    /// The parent that the attachment was given.
    pub parent: Entity,
    pub found_in: FoundIn,
}

/// The model in which a socket's node was looked for.
pub(crate) enum FoundIn {
    /// The carrier has none.
    Nothing,
    Nodes(RecordId),
    /// With the node's slot, if it has one. The attachment is to the carrier itself.
    Flat(Weak<Compiled>, Option<u32>),
}

impl AppliedSocket {
    /// If an attachment to `parent` is this socket's, and follows a node of a flat placement, its slot.
    pub fn flat_slot(&self, parent: Entity) -> Option<u32> {
        match self.found_in {
            FoundIn::Flat(_, slot) if parent == self.parent => slot,
            _ => None,
        }
    }

    /// Gives `entity` the socket and its attachment.
    pub fn insert(self, world: &mut World, entity: Entity) {
        let attachment = TransformAttachment::for_socket(self.parent, self.socket.local);
        let _ = world.insert(entity, (attachment, self.socket.clone(), self));
    }
}

/// The entity's socket with what the game has done to its attachment since, and whether the
/// attachment is up to date with it. `None` also if the game has given the entity another parent.
pub(crate) fn socket_in_force(entity: EntityRef) -> Option<(Socket, bool)> {
    let socket = Socket::clone(&*entity.get::<&Socket>()?);
    let Some(applied) = entity.get::<&AppliedSocket>().filter(|applied| applied.socket == socket)
    else {
        return Some((socket, false));
    };
    let attachment = entity.get::<&TransformAttachment>()?;
    (attachment.parent() == applied.parent).then(|| (socket.with_local(*attachment.local()), true))
}

/// Takes an entity out of its socket. An attachment that the game has given it or edited stays.
pub(crate) fn leave_socket(world: &mut World, entity: Entity) {
    let _ = world.remove_one::<Socket>(entity);
    let _ = world.remove_one::<AppliedSocket>(entity);
    let _ = world.remove_one::<SocketError>(entity);
    if world.query_one_mut::<&TransformAttachment>(entity).is_ok_and(|it| it.is_from_socket()) {
        let _ = world.remove_one::<TransformAttachment>(entity);
    }
}

/// Lets go of the entities whose `Socket` was removed.
pub(crate) fn release_removed_sockets(world: &mut World) {
    let released = world.query_mut::<Without<(Entity, &AppliedSocket), &Socket>>();
    let released: Vec<_> = released.into_iter().map(|(entity, _)| entity).collect();
    released.into_iter().for_each(|entity| leave_socket(world, entity));
}
