//! What the user has done to single nodes.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc};

use glam::Affine3A;
use hecs::{Entity, PreparedQuery, World};

use super::{
    PrefabInstance,
    journal::Happening,
    site::{site, with_state},
};
use crate::animation::binding::Binding;
use crate::prefab::{components::TransformAttachment, tree::NO_SLOT};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SlotState {
    AtRest,
    /// Under its own parent, with a local pose of its own.
    Posed,
    /// Under another parent, or none. It and its subtree no longer follow the placement.
    Reparented,
    Despawned,
}

#[derive(Default)]
pub(crate) struct Edits {
    pub states: Box<[SlotState]>,
    /// The slots whose subtrees must be computed again.
    pub stale: Vec<u32>,
    pub reparented: BTreeSet<u32>,
    /// For each slot, the nearest reparented one above it. Empty if it must be worked out again.
    reparented_above: Vec<u32>,
    /// The clips that last posed the nodes.
    pub drivers: Vec<Arc<Binding>>,
    /// The joint matrices; empty until they are first computed.
    pub joints: Vec<Affine3A>,
    pub joints_stale: bool,
}

impl PrefabInstance {
    #[inline]
    pub(crate) fn edits_mut(&mut self) -> &mut Edits {
        self.edits.get_or_insert_with(|| {
            let states = vec![SlotState::AtRest; self.record.tree().len()].into();
            Box::new(Edits { states, ..Edits::default() })
        })
    }

    /// Records a slot's state, and that its subtree needs computing.
    #[inline]
    pub(crate) fn set_state(&mut self, slot: usize, state: SlotState) {
        let edits = self.edits_mut();
        edits.joints_stale = true;
        let was_reparented =
            std::mem::replace(&mut edits.states[slot], state) == SlotState::Reparented;
        if was_reparented != (state == SlotState::Reparented) {
            edits.reparented_above.clear();
            match was_reparented {
                true => edits.reparented.remove(&(slot as u32)),
                false => edits.reparented.insert(slot as u32),
            };
        }
        if matches!(state, SlotState::AtRest | SlotState::Posed) {
            edits.stale.push(slot as u32);
        }
    }

    /// The nearest reparented slot above this one.
    pub(crate) fn reparented_above(&mut self, slot: usize) -> Option<usize> {
        let edits = self.edits.as_mut().filter(|edits| !edits.reparented.is_empty())?;
        if edits.reparented_above.is_empty() {
            for &parent in &self.record.tree().parents {
                let above = match edits.states.get(parent as usize) {
                    None => NO_SLOT,
                    Some(SlotState::Reparented) => parent,
                    Some(_) => edits.reparented_above[parent as usize],
                };
                edits.reparented_above.push(above);
            }
        }
        Some(edits.reparented_above[slot])
            .filter(|&above| above != NO_SLOT)
            .map(|above| above as usize)
    }

    /// Looks at what a slot's entity is like now. Returns whether it has been despawned.
    fn examine(
        &mut self,
        slot: usize,
        attachment: Option<&mut TransformAttachment>,
        alive: impl FnOnce() -> bool,
    ) -> bool {
        let record = &self.record;
        let state = match attachment {
            Some(attachment) => {
                let orphaned =
                    record.tree().parent(slot).is_some_and(|parent| self.at(parent).is_none());
                match attachment.bind(slot, record) {
                    _ if orphaned || attachment.parent() != record.parent_of(slot) => {
                        SlotState::Reparented
                    }
                    true => SlotState::Posed,
                    false if self.state(slot) == SlotState::AtRest => return false,
                    false => SlotState::AtRest,
                }
            }
            None if alive() => SlotState::Reparented,
            None => return true,
        };
        self.set_state(slot, state);
        false
    }

    /// Marks a slot and what still hangs below it as gone, and lists their entities.
    pub(super) fn mark_despawned(&mut self, top: usize, entities: &mut Vec<Entity>) {
        self.record.note(Happening::Redressed);
        let (mut slot, end) = (top, self.record.tree().end(top));
        while slot < end {
            match self.state(slot) {
                SlotState::Reparented if slot != top => slot = self.record.tree().end(slot),
                SlotState::Despawned => slot = self.record.tree().end(slot),
                _ => {
                    self.set_state(slot, SlotState::Despawned);
                    entities.push(self.record.entities()[slot]);
                    slot += 1;
                }
            }
        }
    }
}

#[derive(Default)]
struct Hints(Vec<(Entity, u32)>);

type Queries =
    (PreparedQuery<&'static mut PrefabInstance>, PreparedQuery<&'static mut TransformAttachment>);

thread_local! {
    /// A plain view allocates each time it is made. These cannot live in the world: they are not `Send`.
    static QUERIES: RefCell<Queries> = RefCell::default();
}

/// Reads what attachments have posted, and despawns the subtrees of despawned nodes.
pub(crate) fn take_in_edits(world: &mut World) {
    let inbox = site(world).1;
    with_state(world, |world, Hints(hints)| {
        inbox.take_touched(hints);
        if hints.is_empty() {
            return;
        }
        let mut to_despawn = Vec::new();
        QUERIES.with_borrow_mut(|(instances, attachments)| {
            let (mut instances, mut attachments) =
                (instances.query(world), attachments.query(world));
            let (mut instances, mut attachments) = (instances.view(), attachments.view());
            // Despawn subtrees last: a child may have been moved out before its parent was despawned.
            hints.retain(|&(root, slot)| {
                let instance =
                    instances.get_mut(root).filter(|instance| instance.is_at_home(root, &inbox));
                let Some(instance) =
                    instance.filter(|instance| (slot as usize) < instance.record.tree().len())
                else {
                    return false;
                };
                let Some(entity) = instance.at(slot as usize) else { return false };
                instance
                    .examine(slot as usize, attachments.get_mut(entity), || world.contains(entity))
            });
            for (root, slot) in hints.drain(..) {
                instances
                    .get_mut(root)
                    .into_iter()
                    .for_each(|instance| instance.mark_despawned(slot as usize, &mut to_despawn));
            }
        });
        for entity in to_despawn.into_iter().rev() {
            let _ = world.despawn(entity);
        }
    });
}
