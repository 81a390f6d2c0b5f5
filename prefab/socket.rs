use std::fmt;

use hecs::Entity;

use crate::base::{error::Error, pose::LocalPose};

/// Attaches this entity to a named node of a placement, whether or not either has loaded.
///
/// The place stage gives the entity a [`TransformAttachment`](crate::TransformAttachment) to that
/// node, and finds the node again when the model is swapped or reloaded. Until the node is there,
/// the entity follows the placement itself. Remove the component to let go.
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
