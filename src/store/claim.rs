//! What stands behind a handle. Changing or dropping a claim only posts a note, so it is safe on
//! any thread and under any lock.

use std::{
    panic::Location,
    sync::{Arc, Weak},
    task::{Poll, Waker},
};

use parking_lot::Mutex;

use super::{UntypedId, Value};
use crate::base::error::{Error, Result};

/// How soon one request wants its asset; the greater, the sooner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Want {
    /// Starts at once, whatever the cap.
    pub urgent: bool,
    pub priority: i32,
}

/// Where and why a claim was made.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub at: &'static Location<'static>,
    /// It never asked for a load, so it cannot withdraw one either.
    pub only_holds: bool,
}

/// One request's hold on an asset, shared by the clones of its handle.
pub(crate) struct Claim {
    pub id: UntypedId,
    origin: Origin,
    /// `None` keeps the asset once it is there, but does not ask for it.
    want: Mutex<Option<Want>>,
    mailbox: Arc<Mailbox>,
}

impl Claim {
    pub fn new(id: UntypedId, origin: Origin, want: Option<Want>, mailbox: Arc<Mailbox>) -> Self {
        Self { id, origin, want: Mutex::new(want), mailbox }
    }

    pub fn change_want(&self, change: impl FnOnce(Option<Want>) -> Option<Want>) {
        let mut want = self.want.lock();
        let (from, to) = (*want, change(*want));
        if from != to {
            *want = to;
            self.mailbox.post(Note { id: self.id, from, to, dropped: None });
        }
    }

    pub fn poll(&self, waker: &Waker) -> Poll<Result<Value>> {
        match self.mailbox.owner.upgrade() {
            Some(owner) => owner.poll_value(self.id, waker),
            None => Poll::Ready(Err(Error::cancelled())),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let from = *self.want.get_mut();
        self.mailbox.post(Note { id: self.id, from, to: None, dropped: Some(self.origin) });
    }
}

/// A change of one claim.
pub(crate) struct Note {
    pub id: UntypedId,
    pub from: Option<Want>,
    pub to: Option<Want>,
    pub dropped: Option<Origin>,
}

/// Whoever reads a mailbox, and so knows when a claimed value is there.
pub(crate) trait MailboxOwner: Send + Sync {
    fn poll_value(self: Arc<Self>, id: UntypedId, waker: &Waker) -> Poll<Result<Value>>;
}

pub(crate) struct Mailbox {
    notes: Mutex<Vec<Note>>,
    owner: Weak<dyn MailboxOwner>,
}

impl Mailbox {
    pub fn new(owner: Weak<dyn MailboxOwner>) -> Self {
        Self { notes: Mutex::default(), owner }
    }

    fn post(&self, note: Note) {
        self.notes.lock().push(note);
    }

    /// Moves the notes into `empty`, whose capacity takes their place.
    pub fn take(&self, empty: &mut Vec<Note>) {
        std::mem::swap(&mut *self.notes.lock(), empty);
    }
}
