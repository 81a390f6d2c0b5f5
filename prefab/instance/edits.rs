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
    Loose,
    Gone,
}

#[derive(Default)]
pub(crate) struct Edits {
    pub states: Box<[SlotState]>,
    /// The slots whose subtrees must be computed again.
    pub stale: Vec<u32>,
    pub loose: BTreeSet<u32>,
    /// For each slot, the nearest loose one above it. Empty if it must be worked out again.
    loose_above: Vec<u32>,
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
            let states = vec![SlotState::AtRest; self.link.tree().len()].into();
            Box::new(Edits { states, ..Edits::default() })
        })
    }

    /// Records a slot's state, and that its subtree needs computing.
    #[inline]
    pub(crate) fn set_state(&mut self, slot: usize, state: SlotState) {
        let edits = self.edits_mut();
        edits.joints_stale = true;
        let was_loose = std::mem::replace(&mut edits.states[slot], state) == SlotState::Loose;
        if was_loose != (state == SlotState::Loose) {
            edits.loose_above.clear();
            match was_loose {
                true => edits.loose.remove(&(slot as u32)),
                false => edits.loose.insert(slot as u32),
            };
        }
        if matches!(state, SlotState::AtRest | SlotState::Posed) {
            edits.stale.push(slot as u32);
        }
    }

    /// The nearest loose slot above this one.
    pub(crate) fn loose_above(&mut self, slot: usize) -> Option<usize> {
        let edits = self.edits.as_mut().filter(|edits| !edits.loose.is_empty())?;
        if edits.loose_above.is_empty() {
            for &parent in &self.link.tree().parents {
                let above = match edits.states.get(parent as usize) {
                    None => NO_SLOT,
                    Some(SlotState::Loose) => parent,
                    Some(_) => edits.loose_above[parent as usize],
                };
                edits.loose_above.push(above);
            }
        }
        Some(edits.loose_above[slot]).filter(|&above| above != NO_SLOT).map(|above| above as usize)
    }

    /// Looks at what a slot's entity is like now. Returns whether it has been despawned.
    fn examine(
        &mut self,
        slot: usize,
        attachment: Option<&mut TransformAttachment>,
        alive: impl FnOnce() -> bool,
    ) -> bool {
        let link = &self.link;
        let state = match attachment {
            Some(attachment) => {
                let orphaned =
                    link.tree().parent(slot).is_some_and(|parent| self.at(parent).is_none());
                match attachment.bind(slot, link) {
                    _ if orphaned || attachment.parent() != link.parent_of(slot) => {
                        SlotState::Loose
                    }
                    true => SlotState::Posed,
                    false if self.state(slot) == SlotState::AtRest => return false,
                    false => SlotState::AtRest,
                }
            }
            None if alive() => SlotState::Loose,
            None => return true,
        };
        self.set_state(slot, state);
        false
    }

    /// Marks a slot and what still hangs below it as gone, and lists their entities.
    pub(super) fn bury(&mut self, top: usize, entities: &mut Vec<Entity>) {
        self.link.note(Happening::Redressed);
        let (mut slot, end) = (top, self.link.tree().end(top));
        while slot < end {
            match self.state(slot) {
                SlotState::Loose if slot != top => slot = self.link.tree().end(slot),
                SlotState::Gone => slot = self.link.tree().end(slot),
                _ => {
                    self.set_state(slot, SlotState::Gone);
                    entities.push(self.link.entities()[slot]);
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
        let mut doomed = Vec::new();
        QUERIES.with_borrow_mut(|(instances, attachments)| {
            let (mut instances, mut attachments) =
                (instances.query(world), attachments.query(world));
            let (mut instances, mut attachments) = (instances.view(), attachments.view());
            // Burying comes last: a child may have been moved out before its parent was despawned.
            hints.retain(|&(root, slot)| {
                let instance =
                    instances.get_mut(root).filter(|instance| instance.is_at_home(root, &inbox));
                let Some(instance) =
                    instance.filter(|instance| (slot as usize) < instance.link.tree().len())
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
                    .for_each(|instance| instance.bury(slot as usize, &mut doomed));
            }
        });
        for entity in doomed.into_iter().rev() {
            let _ = world.despawn(entity);
        }
    });
}
