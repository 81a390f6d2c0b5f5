//! What has happened to a world's placements, for whoever keeps a copy of them.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use hecs::Entity;
use parking_lot::Mutex;

/// Only a hint: the reader looks at what is there now.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Happening {
    /// It got nodes, lost all of them, or moved on to another version of its model.
    Built,
    /// Some of its nodes were despawned, or draw something else.
    Redressed,
    /// The world poses of these slots were computed. If they start at 0, its own may be new too.
    Posed(Range<u32>),
}

/// Pairs of a placement and what happened to it. Until it is opened, a note costs one load.
#[derive(Default)]
pub(crate) struct Journal {
    open: AtomicBool,
    notes: Mutex<Vec<(Entity, Happening)>>,
}

impl Journal {
    /// Keeps the notes from now on. There is one reader, who must take them each frame.
    pub fn open(&self) {
        self.open.store(true, Relaxed);
    }

    #[inline]
    pub fn note(&self, placement: Entity, happening: Happening) {
        if self.open.load(Relaxed) {
            self.notes.lock().push((placement, happening));
        }
    }

    /// Moves the notes into `empty`, whose capacity takes their place.
    pub fn take(&self, empty: &mut Vec<(Entity, Happening)>) {
        std::mem::swap(&mut *self.notes.lock(), empty);
    }
}
