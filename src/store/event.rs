use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use super::UntypedId;
use crate::base::error::Error;
use crate::platform::locks::Mutex;

/// Something that happened to an asset.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AssetEvent {
    /// The asset.
    pub id: UntypedId,
    /// What happened.
    pub kind: EventKind,
}

/// What an [`AssetEvent`] reports.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum EventKind {
    /// Its value is in the arena.
    Added,
    /// It and all its dependencies have loaded.
    Ready,
    /// Its value was edited, replaced or reloaded.
    Changed,
    /// Its value is the same, but one that it depends on, directly or not, has changed.
    DependencyChanged,
    /// Its value was freed.
    Removed,
    /// Its load failed. If that was a reload, the old value stays.
    Failed(Error),
}

type Queue = Mutex<VecDeque<AssetEvent>>;

/// Follows all events from [`Assets::events`](crate::Assets::events) on. Each reader has its own
/// queue, which keeps them until they are read or the reader is dropped.
#[derive(Debug)]
pub struct EventReader(Arc<Queue>);

impl EventReader {
    /// The events since the last call, oldest first.
    pub fn read(&mut self) -> impl Iterator<Item = AssetEvent> + '_ {
        std::iter::from_fn(|| self.0.lock().pop_front())
    }
}

#[derive(Default)]
pub(crate) struct Readers(Vec<Weak<Queue>>);

impl Readers {
    pub fn subscribe(&mut self) -> EventReader {
        let queue = Arc::default();
        self.0.push(Arc::downgrade(&queue));
        EventReader(queue)
    }

    pub fn send(&mut self, id: UntypedId, kind: EventKind) {
        let event = AssetEvent { id, kind };
        self.0.retain(|queue| {
            queue.upgrade().map(|queue| queue.lock().push_back(event.clone())).is_some()
        });
    }
}
