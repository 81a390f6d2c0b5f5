//! What stands behind a handle. Changing or dropping a claim only posts a note, so it is safe on
//! any thread and under any lock.

use std::{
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

/// One request's hold on an asset, shared by the clones of its handle.
pub(crate) struct Claim {
    pub id: UntypedId,
    /// The load that made the request, which waits if the handle is awaited.
    pub made_by: Option<UntypedId>,
    /// `None` keeps the asset once it is there, but does not ask for it.
    want: Mutex<Option<Want>>,
    mailbox: Arc<Mailbox>,
}

impl Claim {
    pub fn new(
        id: UntypedId,
        made_by: Option<UntypedId>,
        want: Option<Want>,
        mailbox: Arc<Mailbox>,
    ) -> Self {
        Self { id, made_by, want: Mutex::new(want), mailbox }
    }

    pub fn change_want(&self, change: impl FnOnce(Option<Want>) -> Option<Want>) {
        let mut want = self.want.lock();
        let (from, to) = (*want, change(*want));
        if from != to {
            *want = to;
            self.mailbox.post(Note { id: self.id, from, to, dropped: false });
        }
    }

    pub fn poll(&self, waker: &Waker) -> Poll<Result<Value>> {
        match self.mailbox.owner.upgrade() {
            Some(owner) => owner.poll_value(self, waker),
            None => Poll::Ready(Err(Error::cancelled())),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let from = *self.want.get_mut();
        self.mailbox.post(Note { id: self.id, from, to: None, dropped: true });
    }
}

/// A change of one claim.
pub(crate) struct Note {
    pub id: UntypedId,
    pub from: Option<Want>,
    pub to: Option<Want>,
    pub dropped: bool,
}

/// Whoever reads a mailbox, and so knows when a claimed value is there.
pub(crate) trait MailboxOwner: Send + Sync {
    fn poll_value(self: Arc<Self>, claim: &Claim, waker: &Waker) -> Poll<Result<Value>>;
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
