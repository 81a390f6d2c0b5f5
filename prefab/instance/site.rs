//! What the crate keeps for each world. It lives on one entity of that world, so `world.clear()`,
//! after which `Entity` values repeat, takes every stale note with it.

use std::sync::Arc;

use hecs::{Component, Entity, With, World};
use parking_lot::Mutex;

use super::{
    journal::Journal,
    record::{InstanceRecord, NodeMark},
};

/// Where components post what happens to them, since hecs has no hooks.
#[derive(Default)]
pub(crate) struct Inbox {
    posts: Mutex<Posts>,
    pub journal: Journal,
}

#[derive(Default)]
struct Posts {
    /// Pairs of a placement and a slot whose attachment was edited or dropped. Only hints: the
    /// reader looks at what is there.
    touched: Vec<(Entity, u32)>,
    /// Placements whose `PrefabInstance` was dropped, and whose nodes must go.
    retired: Vec<Arc<InstanceRecord>>,
    closed: bool,
}

impl Inbox {
    pub fn post_touched(&self, placement: Entity, slot: u32) {
        let mut posts = self.posts.lock();
        if !posts.closed {
            posts.touched.push((placement, slot));
        }
    }

    pub fn post_retired(&self, record: &Arc<InstanceRecord>) {
        let mut posts = self.posts.lock();
        if !posts.closed {
            posts.retired.push(record.clone());
        }
    }

    pub fn take_touched(&self, into: &mut Vec<(Entity, u32)>) {
        into.append(&mut self.posts.lock().touched);
    }

    pub fn has_retired(&self) -> bool {
        !self.posts.lock().retired.is_empty()
    }

    pub fn take_retired(&self, into: &mut Vec<Arc<InstanceRecord>>) {
        into.append(&mut self.posts.lock().retired);
    }
}

/// The component that marks the crate's entity.
struct Site(Arc<Inbox>);

impl Drop for Site {
    fn drop(&mut self) {
        // Links hold the inbox, so it must not go on holding them.
        let posts = std::mem::replace(
            &mut *self.0.posts.lock(),
            Posts { closed: true, ..Posts::default() },
        );
        drop(posts);
    }
}

/// The world's inbox, if the systems have run on it.
pub(crate) fn existing_inbox(world: &World) -> Option<Arc<Inbox>> {
    world.query::<&Site>().iter().next().map(|site| site.0.clone())
}

/// The crate's entity in `world`, spawned if need be, and its inbox.
pub(crate) fn site(world: &mut World) -> (Entity, Arc<Inbox>) {
    if let Some((entity, site)) = world.query_mut::<(Entity, &Site)>().into_iter().next() {
        return (entity, site.0.clone());
    }
    // If the entity alone was despawned, its placements are built anew, and these would be left over.
    let orphans: Vec<_> = world.query_mut::<With<Entity, &NodeMark>>().into_iter().collect();
    for orphan in orphans.into_iter().rev() {
        let _ = world.despawn(orphan);
    }
    let inbox = Arc::<Inbox>::default();
    (world.spawn((Site(inbox.clone()),)), inbox)
}

/// Runs `work` with this world's `S`, which lasts from call to call. `S::default()` must be cheap.
pub(crate) fn with_state<S: Component + Default, R>(
    world: &mut World,
    work: impl FnOnce(&mut World, &mut S) -> R,
) -> R {
    let kept = world.query_mut::<(Entity, &mut S)>().into_iter().next();
    let (entity, mut state) = match kept {
        Some((entity, state)) => (entity, std::mem::take(state)),
        None => (site(world).0, S::default()),
    };
    let result = work(world, &mut state);
    match world.query_one_mut::<&mut S>(entity) {
        Ok(place) => *place = state,
        Err(_) => drop(world.insert_one(entity, state)),
    }
    result
}
