use std::sync::{Arc, Weak};

use hecs::{Entity, With, Without, World};

use crate::prefab::{
    attachment::TransformAttachment,
    instance::PrefabInstance,
    link::Link,
    socket::{Socket, SocketError},
};

/// What an entity's attachment was last made from. With no model yet, the link dangles.
struct Plugged {
    socket: Socket,
    link: Weak<Link>,
}

/// Reads `Socket`s and the `PrefabInstance`s that they name; writes attachments and `SocketError`s.
/// Runs after placing.
pub(super) fn plug_sockets(world: &mut World) {
    let unplugged: Vec<_> =
        world.query_mut::<Without<With<Entity, &Plugged>, &Socket>>().into_iter().collect();
    for entity in unplugged {
        let _ = world.remove_one::<Plugged>(entity);
        let _ = world.remove_one::<TransformAttachment>(entity);
        let _ = world.remove_one::<SocketError>(entity);
    }

    let mut changes = Vec::new();
    for (entity, socket, plugged) in world.query::<(Entity, &Socket, Option<&Plugged>)>().iter() {
        let instance = world.get::<&PrefabInstance>(socket.placement).ok();
        let link = instance.as_ref().map_or(Weak::new(), |instance| Arc::downgrade(&instance.link));
        if plugged.is_some_and(|plugged| plugged.link.ptr_eq(&link) && plugged.socket == *socket) {
            continue;
        }
        let node = instance.map(|instance| {
            instance.link.tree().require(&socket.node).map(|slot| instance.link.entities()[slot])
        });
        changes.push((entity, Plugged { socket: socket.clone(), link }, node.transpose()));
    }
    for (entity, plugged, node) in changes {
        let parent = node.clone().ok().flatten().unwrap_or(plugged.socket.placement);
        let _ =
            world.insert(entity, (TransformAttachment::new(parent, plugged.socket.local), plugged));
        match node {
            Ok(_) => drop(world.remove_one::<SocketError>(entity)),
            Err(error) => {
                log::error!("socket of {entity:?}: {error}");
                let _ = world.insert_one(entity, SocketError(error));
            }
        }
    }
}
