//! Readers of the change log that are called when the game likes: any number of them, each with an
//! inbox of its own. One that falls far behind is cut off, so that its inbox cannot grow for ever.

use std::{
    ops::Range,
    sync::{Arc, Weak},
};

use hecs::Entity;

use super::change_log::{ChangeLog, Event};
use crate::platform::locks::Mutex;

/// The least number of entries that an inbox holds.
const LEAST_ROOM: usize = 4096;

/// Which events a follower gets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Topic {
    /// Edits of attachments.
    Edits,
    /// Placements that came, went or changed their model.
    Placements,
    /// Those, and new world poses.
    Poses,
}

/// A placement, and the slots that an event concerns.
pub(crate) type Hint = (Entity, Range<u32>);

/// In a [`Hint`]: the placement came, went or changed its model.
pub(crate) const WHOLE_PLACEMENT: Range<u32> = 0..u32::MAX;

impl Topic {
    /// The slots that an event concerns, if it belongs to this topic.
    fn slots_of(self, event: Event) -> Option<Range<u32>> {
        match event {
            Event::Touched(slot) => (self == Self::Edits).then(|| slot..slot + 1),
            Event::Placed | Event::Removed => (self != Self::Edits).then_some(WHOLE_PLACEMENT),
        }
    }
}

struct Inbox {
    hints: Vec<Hint>,
    room: usize,
}

/// The log's side of its followers.
#[derive(Default)]
pub(super) struct Inboxes(Vec<(Topic, Weak<Mutex<Inbox>>)>);

impl Inboxes {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any needs the events that are posted only on demand.
    pub fn want_all_events(&self) -> bool {
        self.0.iter().any(|(topic, _)| *topic != Topic::Edits)
    }

    pub fn deliver(&mut self, placements: impl Iterator<Item = Entity> + Clone, event: Event) {
        self.fill(|topic, hints| {
            if let Some(slots) = topic.slots_of(event) {
                hints.extend(placements.clone().map(|placement| (placement, slots.clone())));
            }
        });
    }

    pub fn deliver_poses(&mut self, posed: &[Hint]) {
        self.fill(|topic, hints| {
            if topic == Topic::Poses {
                hints.extend(posed.iter().filter(|(_, slots)| !slots.is_empty()).cloned());
            }
        });
    }

    /// Lets `add` write to each inbox, and forgets those that were dropped or are full.
    fn fill(&mut self, add: impl Fn(Topic, &mut Vec<Hint>)) {
        self.0.retain(|(topic, inbox)| {
            let Some(inbox) = inbox.upgrade() else { return false };
            let mut inbox = inbox.lock();
            add(*topic, &mut inbox.hints);
            inbox.hints.len() <= inbox.room
        });
    }
}

/// How much of what happened a follower has been told.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum News {
    Complete,
    /// It has only just started, or was cut off, and must look at everything.
    Incomplete,
    /// The world was cleared, or is another one, so the entities that it knows mean nothing.
    OtherWorld,
}

#[derive(Default)]
pub(crate) struct Follower(Option<(Weak<ChangeLog>, Arc<Mutex<Inbox>>)>);

impl Follower {
    pub fn has_started(&self) -> bool {
        self.0.is_some()
    }

    /// Replaces `hints` with what has happened since the last call. Where looking at everything
    /// would take `full_cost` steps, the inbox holds a few times as many hints.
    pub fn read(
        &mut self,
        log: Option<&Arc<ChangeLog>>,
        topic: Topic,
        full_cost: usize,
        hints: &mut Vec<Hint>,
    ) -> News {
        hints.clear();
        let room = LEAST_ROOM.max(4 * full_cost);
        let mut news = News::Incomplete;
        if let Some((followed, inbox)) = &self.0 {
            let mut inbox = inbox.lock();
            if log.map(Arc::as_ptr) != Some(followed.as_ptr()) {
                news = News::OtherWorld;
            } else if inbox.hints.len() <= inbox.room {
                std::mem::swap(&mut inbox.hints, hints);
                inbox.room = room;
                return News::Complete;
            }
        }
        self.0 = log.map(|log| {
            let inbox = Arc::new(Mutex::new(Inbox { hints: Vec::new(), room }));
            log.add_inbox(|inboxes, unread| {
                inboxes.0.push((topic, Arc::downgrade(&inbox)));
                // Placements do not show these edits yet.
                hints.extend(unread.iter().filter_map(|&(placement, slot)| {
                    Some((placement, topic.slots_of(Event::Touched(slot))?))
                }));
            });
            (Arc::downgrade(log), inbox)
        });
        news
    }
}
