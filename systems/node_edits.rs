//! Taking in what the game did to single nodes. The place and propagate stages both start with it.

use std::{cell::RefCell, sync::Arc};

use hecs::{Entity, PreparedQuery, World};

use crate::prefab::{
    components::TransformAttachment,
    instance::{PrefabInstance, change_log::ChangeLog},
};

#[derive(Default)]
struct Scratch {
    instances: PreparedQuery<&'static mut PrefabInstance>,
    attachments: PreparedQuery<&'static mut TransformAttachment>,
    /// Pairs of a placement and a slot.
    touched: Vec<(Entity, u32)>,
}

thread_local! {
    /// A plain view allocates each time it is made. These cannot live in the world: they are not `Send`.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// Records the new state of each node that was touched, and despawns the subtrees of those that
/// were despawned.
pub(super) fn take_in_edits(world: &mut World) {
    let (log, mut to_despawn) = (ChangeLog::of(world).1, Vec::new());
    examine_touched(world, &log, |instance, slot| instance.mark_despawned(slot, &mut to_despawn));
    for entity in to_despawn.into_iter().rev() {
        let _ = world.despawn(entity);
    }
}

/// Like [`take_in_edits`], but leaves despawned nodes to the next place stage.
pub(super) fn take_in_moves(world: &World, log: &Arc<ChangeLog>) {
    examine_touched(world, log, |instance, slot| instance.record.touch(slot as u32));
}

fn examine_touched(
    world: &World,
    log: &Arc<ChangeLog>,
    mut despawned: impl FnMut(&mut PrefabInstance, usize),
) {
    SCRATCH.with_borrow_mut(|Scratch { instances, attachments, touched }| {
        log.take_touched(touched);
        if touched.is_empty() {
            return;
        }
        let (mut instances, mut attachments) = (instances.query(world), attachments.query(world));
        let (mut instances, mut attachments) = (instances.view(), attachments.view());
        touched.retain(|&(root, slot)| {
            let Some(instance) = instances.get_mut(root) else { return false };
            let slot = slot as usize;
            if !instance.belongs_to(root, log) || slot >= instance.record.tree().len() {
                return false;
            }
            let Some(entity) = instance.at(slot) else { return false };
            instance.examine(slot, attachments.get_mut(entity), || world.contains(entity))
        });
        // Despawned nodes come last, so that children that were re-parented in this frame survive.
        touched.sort_unstable();
        touched.dedup();
        for (root, slot) in touched.drain(..) {
            if let Some(instance) = instances.get_mut(root) {
                despawned(instance, slot as usize);
            }
        }
    });
}
