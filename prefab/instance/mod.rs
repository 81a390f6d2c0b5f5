//! One placement of a model: its record, what the game changed, spawning and despawning.

pub(crate) mod change_log;
pub(crate) mod changes;
pub(crate) mod despawn;
pub(crate) mod driven;
pub(crate) mod edits;
pub(crate) mod flat;
pub(crate) mod follower;
mod held_pose;
pub(crate) mod hidden;
pub(crate) mod record;
pub(crate) mod spawn;

use std::{fmt, sync::Arc};

use glam::{Affine3A, DAffine3};
use hecs::{Entity, World};

use self::{
    change_log::ChangeLog,
    edits::{Edits, SlotState},
    record::{InstanceRecord, OwnedRecord},
};
use super::{Prefab, components::SGMesh};
use crate::base::pose::Transform64;
use crate::prefab::shared::Shared;
use crate::scene::Skin;

/// The component of a placing entity once its nodes exist. It owns them: when it is dropped, they
/// are despawned at the next update.
///
/// What it says of edited and despawned nodes is as of the last update.
pub struct PrefabInstance {
    /// Of the placement's pose when its nodes were last computed.
    pub(crate) pose_fingerprint: u64,
    pub(crate) record: OwnedRecord,
    /// `None` until a node is edited or despawned.
    pub(crate) edits: Option<Box<Edits>>,
    /// A hash of its entity, its world and its `SGMesh`, from when it was last found to be what
    /// those ask for. Comparing it follows no pointer.
    pub(crate) stamp: u64,
}

impl PrefabInstance {
    #[inline]
    pub(crate) fn new(record: Shared<InstanceRecord>, pose_fingerprint: u64) -> Self {
        let stamp = Self::stamp_for(record.root, &record.log, None);
        Self { pose_fingerprint, record: OwnedRecord::new(record), edits: None, stamp }
    }

    /// The address of `mesh` must stay taken for as long as the stamp is kept.
    #[inline]
    pub(crate) fn stamp_for(entity: Entity, log: &Arc<ChangeLog>, mesh: Option<&SGMesh>) -> u64 {
        // Each log gives another odd factor.
        let of_log = (Arc::as_ptr(log).addr() as u64).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let of_entity = entity.to_bits().get().wrapping_mul((of_log ^ of_log >> 32) | 1);
        of_entity.wrapping_add(mesh.map_or(0, SGMesh::address) as u64)
    }

    /// The version of the model that is placed.
    pub fn prefab(&self) -> &Prefab {
        &self.record.prefab
    }

    /// The entity of the node with this index in the file; `None` if the node is not in the placed
    /// scene, or was despawned.
    pub fn entity(&self, node: usize) -> Option<Entity> {
        self.at(self.record.tree().slot_of(node)?)
    }

    /// The entity of the first node with this name, or at this [path](Prefab::find).
    pub fn entity_of(&self, name_or_path: &str) -> Option<Entity> {
        self.at(self.record.tree().find(name_or_path)?)
    }

    /// The entities of the children that the model gives the node with this name or path.
    pub fn children_of(&self, name_or_path: &str) -> impl Iterator<Item = Entity> + use<'_> {
        let node = self.prefab().find(name_or_path);
        node.into_iter()
            .flat_map(|node| self.prefab().children(node))
            .filter_map(|child| self.entity(child))
    }

    /// All its entities, depth first: a node, its primitives, its children.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        (0..self.record.tree().len()).filter_map(|slot| self.at(slot))
    }

    /// The entities that the model gives a [`ShadedGeometry`](crate::ShadedGeometry), and does not hide.
    pub fn drawn(&self) -> impl Iterator<Item = Entity> {
        self.prefab().0.seen().filter_map(|drawn| self.at(drawn.slot as usize))
    }

    /// For each joint of `skin`, the matrix from the mesh's space to the placement's. Draw a skinned
    /// mesh with these and the placement's pose. A despawned joint keeps its rest pose.
    ///
    /// This computes them, for any skin over the model's nodes. For the model's own skins,
    /// [`joints`](Self::joints) has them ready.
    pub fn joint_matrices(&self, world: &World, skin: &Skin) -> impl Iterator<Item = Affine3A> {
        let tree = self.record.tree();
        // A placement with a scale of 0 has no inverse, and shows nothing of its joints anyway.
        let to_placement = Some(self.pose(world).inverse())
            .filter(|inverse| self.edits.is_some() && inverse.is_finite());
        skin.joints.iter().zip(&skin.inverse_binds).map(move |(&joint, bind)| {
            let slot = tree.slot_of(joint);
            let posed = || Some(to_placement? * world.get::<&Transform64>(self.at(slot?)?).ok()?.0);
            let pose = posed().or(slot.map(|slot| tree.rests[slot])).unwrap_or(DAffine3::IDENTITY);
            Affine3A::from_cols_array(&pose.to_cols_array().map(|entry| entry as f32)) * *bind
        })
    }

    /// The placement's pose that goes with its nodes' poses.
    pub(crate) fn pose(&self, world: &World) -> Transform64 {
        let computed_at = self.edits.as_ref().and_then(|edits| edits.placement_pose);
        let current = || world.get::<&Transform64>(self.record.root).ok().map(|pose| *pose);
        computed_at.or_else(current).unwrap_or_default()
    }

    /// Whether its nodes or joints must be computed, given the fingerprint of its pose.
    #[inline]
    pub(crate) fn is_outdated(&self, pose_fingerprint: u64) -> bool {
        pose_fingerprint != self.pose_fingerprint
            || self.edits.as_ref().is_some_and(|edits| {
                !edits.stale.is_empty() || (edits.reparented.is_empty() && self.joints_are_stale())
            })
    }

    /// The entity in `slot`, unless it is gone.
    #[inline]
    pub(crate) fn at(&self, slot: usize) -> Option<Entity> {
        (self.state(slot) != SlotState::Despawned).then(|| self.record.entities()[slot])
    }

    #[inline]
    pub(crate) fn state(&self, slot: usize) -> SlotState {
        self.edits.as_ref().map_or(SlotState::AtRest, |edits| edits.states[slot])
    }

    /// Whether it is still on the entity, and in the world, that its nodes were made for.
    #[inline]
    pub(crate) fn belongs_to(&self, entity: Entity, log: &Arc<ChangeLog>) -> bool {
        self.record.root == entity && Arc::ptr_eq(&self.record.log, log)
    }
}

impl fmt::Debug for PrefabInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PrefabInstance").field("prefab", self.prefab()).finish_non_exhaustive()
    }
}
