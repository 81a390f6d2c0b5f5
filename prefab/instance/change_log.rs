//! What has happened to a world's placements. hecs has no hooks, so components post here as they
//! are edited or dropped, and so do the systems. Each kind of event has a list, which one stage uses
//! up. What the game calls has an inbox: see [`follower`](super::follower).
//!
//! The log lives on one entity of its world. `world.clear()`, after which `Entity` values repeat,
//! thus takes every outdated entry with it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use hecs::{Entity, With, World};

use super::{
    follower::{Hint, Inboxes},
    record::{InstanceRecord, NodeMark, SpareRecords},
};
use crate::platform::locks::PolledMutex;
use crate::prefab::shared::Shared;

/// Something that happened to a placement. It is only a hint: a reader looks at what is there now.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// It got nodes, or moved on to another model.
    Placed,
    /// The attachment of this slot was edited or dropped.
    Touched(u32),
    /// It has no `PrefabInstance` any more.
    Removed,
}

#[derive(Default)]
pub(crate) struct ChangeLog {
    entries: PolledMutex<Entries>,
    has_tables: AtomicBool,
    /// Whether a follower needs the events that are otherwise only for the tables.
    is_followed: AtomicBool,
}

#[derive(Default)]
struct Entries {
    /// The placement and slot of each [`Event::Touched`].
    touched: Vec<(Entity, u32)>,
    /// The records of dropped instances, whose nodes must be despawned.
    retired: Vec<Shared<InstanceRecord>>,
    /// How many of `retired` the tables have seen.
    retired_in_tables: usize,
    /// The next three lists are for the tables, and stay empty without them.
    placed: Vec<Entity>,
    removed: Vec<Entity>,
    /// Retired records whose nodes stay for now, since the frame's budget is spent.
    delayed: Vec<Shared<InstanceRecord>>,
    /// The slots whose world poses were computed since the tables were last updated. Their
    /// placements' own may be new too.
    posed: Vec<Hint>,
    /// Whether the world has dropped the log.
    is_closed: bool,
    inboxes: Inboxes,
}

/// What has happened since the tables were last updated.
pub(crate) struct TableNews<'a> {
    pub placed: &'a [Entity],
    pub removed: &'a [Entity],
    /// Of removed placements whose nodes are still in the world.
    pub leaving: [&'a [Shared<InstanceRecord>]; 2],
}

/// The component by which a world owns its log.
struct LogOwner(Arc<ChangeLog>);

impl Drop for LogOwner {
    fn drop(&mut self) {
        // Records hold the log, so it must not go on holding them.
        let closed = Entries { is_closed: true, ..Entries::default() };
        let entries = std::mem::replace(&mut *self.0.entries.lock(), closed);
        drop(entries);
    }
}

impl ChangeLog {
    /// The world's log and the entity that has it, both made if need be.
    pub fn of(world: &mut World) -> (Entity, Arc<Self>) {
        if let Some((entity, owner)) = world.query_mut::<(Entity, &LogOwner)>().into_iter().next() {
            return (entity, owner.0.clone());
        }
        // If that entity alone was despawned, placements are built anew, and these would be left over.
        let orphans: Vec<_> = world.query_mut::<With<Entity, &NodeMark>>().into_iter().collect();
        for orphan in orphans.into_iter().rev() {
            let _ = world.despawn(orphan);
        }
        let log = Arc::<Self>::default();
        (world.spawn((LogOwner(log.clone()), SpareRecords::default())), log)
    }

    /// The world's log, if anything has been placed there.
    pub fn find(world: &World) -> Option<Arc<Self>> {
        world.query::<&LogOwner>().iter().next().map(|owner| owner.0.clone())
    }

    /// Keeps the events for the tables from now on.
    pub fn start_tables(&self) {
        self.has_tables.store(true, Relaxed);
    }

    pub fn has_tables(&self) -> bool {
        self.has_tables.load(Relaxed)
    }

    /// Until this is true, only edits and retired records are worth posting.
    #[inline]
    pub fn wants_all_events(&self) -> bool {
        self.has_tables.load(Relaxed) || self.is_followed()
    }

    /// Until this is true, nothing needs [`Event::Placed`] for a new flat placement.
    #[inline]
    pub fn is_followed(&self) -> bool {
        self.is_followed.load(Relaxed)
    }

    /// Lets `add` register a follower, and shows it the edits that have not been taken in.
    pub(super) fn add_inbox(&self, add: impl FnOnce(&mut Inboxes, &[(Entity, u32)])) {
        let Entries { touched, inboxes, .. } = &mut *self.entries.lock();
        add(inboxes, touched);
        self.is_followed.store(inboxes.want_all_events(), Relaxed);
    }

    #[inline]
    pub fn post(&self, placement: Entity, event: Event) {
        if matches!(event, Event::Touched(_)) || self.wants_all_events() {
            self.post_all([placement].into_iter(), event);
        }
    }

    #[inline]
    pub fn post_all(&self, placements: impl Iterator<Item = Entity> + Clone, event: Event) {
        let entries = &mut *self.entries.lock();
        if !entries.is_closed {
            self.add(entries, placements, event);
        }
    }

    /// Has the record's own log despawn its nodes, and posts [`Event::Removed`].
    #[inline]
    pub fn post_retired(record: Shared<InstanceRecord>) {
        // SAFETY: the record keeps the log. From when the list has the record, nobody can drop that
        // before the lock is released, which is the last use of the log here.
        #[allow(unsafe_code)]
        let log = unsafe { &*Arc::as_ptr(&record.log) };
        let entries = &mut *log.entries.lock();
        if !entries.is_closed {
            log.add(entries, [record.root].into_iter(), Event::Removed);
            entries.retired.push(record);
        }
    }

    /// Tells the tables of retired records whose nodes stay for now.
    pub fn post_delayed(&self, records: &[Shared<InstanceRecord>]) {
        if self.has_tables() && !records.is_empty() {
            let entries = &mut *self.entries.lock();
            if !entries.is_closed {
                entries.delayed.extend_from_slice(records);
            }
        }
    }

    #[inline(always)]
    fn add(
        &self,
        entries: &mut Entries,
        placements: impl Iterator<Item = Entity> + Clone,
        event: Event,
    ) {
        if !entries.inboxes.is_empty() {
            self.tell_followers(&mut entries.inboxes, placements.clone(), event);
        }
        match event {
            Event::Touched(slot) => entries.touched.extend(placements.map(|it| (it, slot))),
            _ if !self.has_tables() => {}
            Event::Placed => entries.placed.extend(placements),
            Event::Removed => entries.removed.extend(placements),
        }
    }

    #[inline(never)]
    fn tell_followers(
        &self,
        inboxes: &mut Inboxes,
        placements: impl Iterator<Item = Entity> + Clone,
        event: Event,
    ) {
        inboxes.deliver(placements, event);
        self.is_followed.store(inboxes.want_all_events(), Relaxed);
    }

    /// Lends out the list of new poses, to add to or to use up.
    pub fn take_posed(&self) -> Vec<Hint> {
        std::mem::take(&mut self.entries.lock().posed)
    }

    /// Takes that list back. Its entries from `first_new` on have been added.
    pub fn return_posed(&self, mut list: Vec<Hint>, first_new: usize) {
        let Entries { posed, inboxes, .. } = &mut *self.entries.lock();
        if !inboxes.is_empty() {
            inboxes.deliver_poses(&list[first_new..]);
            self.is_followed.store(inboxes.want_all_events(), Relaxed);
        }
        if !self.has_tables() {
            list.clear();
        }
        *posed = list;
    }

    /// Moves the placement and slot of each [`Event::Touched`] to the end of `list`.
    pub fn take_touched(&self, list: &mut Vec<(Entity, u32)>) {
        list.append(&mut self.entries.lock().touched);
    }

    /// Moves the retired records to the end of `list`.
    pub fn take_retired(&self, list: &mut Vec<Shared<InstanceRecord>>) {
        let entries = &mut *self.entries.lock();
        list.append(&mut entries.retired);
        entries.retired_in_tables = 0;
    }

    /// The log is locked meanwhile, so `read` must not post, nor drop a component.
    pub fn take_table_news(&self, read: impl FnOnce(TableNews)) {
        let Entries { retired, retired_in_tables, placed, removed, delayed, .. } =
            &mut *self.entries.lock();
        let unseen = std::mem::replace(retired_in_tables, retired.len());
        read(TableNews { placed, removed, leaving: [delayed, &retired[unseen..]] });
        placed.clear();
        removed.clear();
        delayed.clear();
    }
}
