//! Keeping each entity with a `Socket` attached to the node that it names.

use std::{cell::RefCell, sync::Arc};

use hecs::{Entity, PreparedQuery, World};

use super::write_state::set;
use crate::prefab::{
    Prefab,
    components::{
        Socket, SocketError, TransformAttachment,
        socket::{AppliedSocket, FoundIn, leave_socket, release_removed_sockets, socket_in_force},
    },
    instance::{PrefabInstance, flat::FlatInstance},
};

type Carrier = (Option<&'static PrefabInstance>, Option<&'static FlatInstance>);

thread_local! {
    /// A plain view allocates each time it is made.
    static CARRIERS: RefCell<PreparedQuery<Carrier>> = RefCell::default();
}

/// Reads `Socket`s and the `PrefabInstance`s that they name; writes attachments and `SocketError`s.
/// Runs after placing. Returns the entities whose carrier is not placed yet.
pub(super) fn apply_sockets(world: &mut World) -> Vec<Entity> {
    release_removed_sockets(world);
    let (mut outdated, mut waiting) = (Vec::new(), Vec::new());
    type Gear<'a> = (Entity, &'a Socket, Option<(&'a AppliedSocket, &'a TransformAttachment)>);
    if world.query_mut::<&Socket>().into_iter().next().is_none() {
        return waiting;
    }
    CARRIERS.with_borrow_mut(|carriers| {
        let mut carriers = carriers.query(world);
        let carriers = carriers.view();
        for (entity, socket, applied) in world.query::<Gear>().iter() {
            let carrier = carriers.get(socket.placement);
            if let Some((None, None)) = carrier {
                waiting.push(entity);
            }
            let is_current = applied.is_some_and(|(applied, attachment)| {
                let has_same_model = match (&applied.found_in, carrier.unwrap_or_default()) {
                    (FoundIn::Nodes(record), (Some(it), _)) => *record == it.record.id(),
                    (FoundIn::Flat(prefab, _), (_, Some(it))) => {
                        prefab.as_ptr() == Arc::as_ptr(&it.prefab.0)
                    }
                    (FoundIn::Nothing, (None, None)) => true,
                    _ => false,
                };
                has_same_model && attachment.is_from_socket() && applied.socket == *socket
            });
            if !is_current {
                outdated.push(entity);
            }
        }
    });
    outdated.into_iter().for_each(|entity| attach(world, entity));
    waiting.retain(|&entity| world.satisfies::<&Socket>(entity));
    waiting
}

/// Applies one entity's socket, or its removal, ahead of the place stage.
pub(in crate::systems) fn attach_if_changed(world: &mut World, entity: Entity) {
    type Gear<'a> = (Option<&'a Socket>, Option<&'a AppliedSocket>);
    let (socket, applied) = world.query_one_mut::<Gear>(entity).unwrap_or_default();
    if socket != applied.map(|applied| &applied.socket) {
        attach(world, entity);
    }
}

fn attach(world: &mut World, entity: Entity) {
    let Some((socket, _)) = world.entity(entity).ok().and_then(socket_in_force) else {
        return leave_socket(world, entity);
    };
    let mut error = None;
    let mut find = |prefab: &Prefab| {
        let slot = prefab.0.tree.require(&socket.node);
        slot.map_err(|cause| error = Some(SocketError(cause))).ok()
    };
    let (node, found_in) = match world
        .query_one_mut::<Carrier>(socket.placement)
        .unwrap_or_default()
    {
        (Some(PrefabInstance { record, .. }), _) => {
            (find(&record.prefab).map(|slot| record.entities()[slot]), FoundIn::Nodes(record.id()))
        }
        (_, Some(FlatInstance { prefab, .. })) => {
            (None, FoundIn::Flat(Arc::downgrade(&prefab.0), find(prefab).map(|slot| slot as u32)))
        }
        (None, None) => (None, FoundIn::Nothing),
    };
    if let Some(error) = &error {
        log::error!("socket of {entity:?}: {error}");
    }
    AppliedSocket { parent: node.unwrap_or(socket.placement), socket, found_in }
        .insert(world, entity);
    set(world, entity, error);
}
