//! What has happened to a world's placements. hecs has no hooks, so components post here as they
//! are edited or dropped, and so do the systems. Each stage that reads it has a cursor of its own,
//! and what the game calls has an inbox: see [`follower`](super::follower).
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
use crate::platform::locks::Mutex;
use crate::prefab::shared::Shared;

/// Something that happened to a placement. It is only a hint: a reader looks at what is there now.
pub(crate) enum Event {
    /// It got nodes, or moved on to another model.
    Placed,
    /// The attachment of this slot was edited or dropped.
    Touched(u32),
    /// Its `PrefabInstance` was dropped, and these nodes must be despawned.
    Retired(Shared<InstanceRecord>),
    /// Those nodes stay for now, since the frame's budget is spent.
    RemovalDelayed(Shared<InstanceRecord>),
    /// It has no `PrefabInstance` any more, and its nodes need no despawning.
    Removed,
}

pub(crate) type Entry = (Entity, Event);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    /// Takes in edits of nodes.
    Edits,
    /// Despawns the nodes of dropped instances.
    Removals,
    /// Keeps the draw tables. It reads only once they have been asked for.
    Tables,
}

impl Reader {
    const ALL: [Self; 3] = [Self::Edits, Self::Removals, Self::Tables];

    const fn bit(self) -> u8 {
        1 << self as u8
    }

    /// The bits of the readers that an event concerns.
    #[inline]
    fn of(event: &Event) -> u8 {
        match event {
            Event::Touched(_) => Self::Edits.bit(),
            Event::Retired(_) => Self::Removals.bit() | Self::Tables.bit(),
            _ => Self::Tables.bit(),
        }
    }
}

#[derive(Default)]
pub(crate) struct ChangeLog {
    entries: Mutex<Entries>,
    has_tables: AtomicBool,
    /// Whether a follower needs the events that are otherwise only for the tables.
    is_followed: AtomicBool,
}

#[derive(Default)]
struct Entries {
    list: Vec<Entry>,
    /// For each reader, how many of `list` it has passed.
    cursors: [usize; Reader::ALL.len()],
    /// The slots whose world poses were computed since the tables were last updated. Their
    /// placements' own may be new too. A frame can have one for each placement, so they are kept
    /// apart, where no other reader has to pass over them.
    posed: Vec<Hint>,
    /// Whether the world has dropped the log.
    is_closed: bool,
    inboxes: Inboxes,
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

    /// Keeps the events for [`Reader::Tables`] from now on.
    pub fn start_tables(&self) {
        self.has_tables.store(true, Relaxed);
    }

    pub fn has_tables(&self) -> bool {
        self.has_tables.load(Relaxed)
    }

    /// Until this is true, only [`Event::Touched`] and [`Event::Retired`] are worth posting.
    #[inline]
    pub fn wants_all_events(&self) -> bool {
        self.has_tables.load(Relaxed) || self.is_followed()
    }

    /// Until this is true, nothing needs [`Event::Placed`] for a new flat placement.
    #[inline]
    pub fn is_followed(&self) -> bool {
        self.is_followed.load(Relaxed)
    }

    /// Lets `add` register a follower, and shows it the entries that [`Reader::Edits`] has not seen.
    pub(super) fn add_inbox(&self, add: impl FnOnce(&mut Inboxes, &[Entry])) {
        let Entries { list, cursors, inboxes, .. } = &mut *self.entries.lock();
        add(inboxes, &list[cursors[Reader::Edits as usize]..]);
        self.is_followed.store(inboxes.want_all_events(), Relaxed);
    }

    #[inline]
    pub fn post(&self, placement: Entity, event: Event) {
        if Reader::of(&event) != Reader::Tables.bit() || self.wants_all_events() {
            self.post_all([(placement, event)]);
        }
    }

    /// Posts [`Event::Retired`] to the record's own log.
    #[inline]
    pub fn post_retired(record: Shared<InstanceRecord>) {
        // SAFETY: the record keeps the log. From when the list has the record, nobody can drop that
        // before the lock is released, which is the last use of the log here.
        #[allow(unsafe_code)]
        let log = unsafe { &*Arc::as_ptr(&record.log) };
        let entries = &mut *log.entries.lock();
        if !entries.is_closed {
            // With the room made first, the entry is written in place and not copied there.
            entries.list.reserve(1);
            let end = entries.list.len();
            entries.list.extend(std::iter::once_with(|| (record.root, Event::Retired(record))));
            log.tell_followers(entries, end);
        }
    }

    #[inline]
    pub fn post_all(&self, new: impl IntoIterator<Item = Entry>) {
        let entries = &mut *self.entries.lock();
        if !entries.is_closed {
            let first = entries.list.len();
            entries.list.extend(new);
            self.tell_followers(entries, first);
        }
    }

    #[inline]
    fn tell_followers(&self, Entries { list, inboxes, .. }: &mut Entries, first_new: usize) {
        if !inboxes.is_empty() {
            inboxes.deliver(&list[first_new..]);
            self.is_followed.store(inboxes.want_all_events(), Relaxed);
        }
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

    /// Shows `reader` each entry that concerns it and that it has not seen. The log is locked
    /// meanwhile, so `visit` must not post, nor drop a component.
    pub fn read(&self, reader: Reader, mut visit: impl FnMut(&mut Entry)) {
        let Entries { list, cursors, .. } = &mut *self.entries.lock();
        let concerns = |reader: Reader, entry: &Entry| Reader::of(&entry.1) & reader.bit() != 0;
        let unseen = std::mem::replace(&mut cursors[reader as usize], list.len());
        let mut others = 0;
        for entry in &mut list[unseen..] {
            others |= Reader::of(&entry.1);
            if concerns(reader, entry) {
                visit(entry);
            }
        }

        // What no reader still needs is dropped.
        for (other, cursor) in Reader::ALL.into_iter().zip(&mut *cursors) {
            let is_idle = other == Reader::Tables && !self.has_tables();
            if is_idle || (*cursor >= unseen && others & other.bit() == 0) {
                *cursor = list.len();
            }
            *cursor += list[*cursor..].iter().take_while(|entry| !concerns(other, entry)).count();
        }
        let passed = cursors.iter().copied().min().unwrap_or(0);
        if 2 * passed >= list.len() {
            list.drain(..passed);
            cursors.iter_mut().for_each(|cursor| *cursor -= passed);
        }
    }
}
