//! The shared part of a handle. Changing or dropping a claim only adds to a queue that the table
//! reads later, so it is safe on any thread and under any lock.

use std::{
    panic::Location,
    sync::{Arc, Weak},
    task::{Poll, Waker},
};

use super::{UntypedId, Value};
use crate::base::error::{Error, Result};
use crate::platform::locks::Mutex;

/// How soon one request wants its asset; the greater, the sooner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Urgency {
    /// Starts at once, whatever the cap.
    pub skip_queue: bool,
    pub priority: i32,
}

impl Urgency {
    /// The priority of what `block_on` waits for.
    pub const BLOCKING_PRIORITY: i32 = i32::MAX;
}

/// Where and why a claim was made.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub at: &'static Location<'static>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// It asks for the asset's load, until it is withdrawn.
    Request,
    /// Like `Request`, but made only to wait for the load.
    Await,
    /// It only keeps the asset. It never asked for a load, so it cannot withdraw one either.
    Hold,
}

/// One request's hold on an asset, shared by the clones of its handle.
pub(crate) struct Claim {
    pub id: UntypedId,
    origin: Origin,
    /// `None` keeps the asset once it is there, but does not ask for it.
    urgency: Mutex<Option<Urgency>>,
    claim_queue: Arc<ClaimQueue>,
}

impl Claim {
    pub fn new(
        id: UntypedId,
        origin: Origin,
        urgency: Option<Urgency>,
        claim_queue: Arc<ClaimQueue>,
    ) -> Self {
        Self { id, origin, urgency: Mutex::new(urgency), claim_queue }
    }

    pub fn change_urgency(&self, change: impl FnOnce(Option<Urgency>) -> Option<Urgency>) {
        let mut urgency = self.urgency.lock();
        let from = *urgency;
        let to = change(from);
        if from != to {
            *urgency = to;
            self.claim_queue.post(ClaimChange { id: self.id, from, to, dropped: None });
        }
    }

    pub fn poll(&self, waker: &Waker) -> Poll<Result<Value>> {
        match self.claim_queue.owner.upgrade() {
            Some(owner) => owner.poll_value(self.id, waker),
            None => Poll::Ready(Err(Error::cancelled())),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let from = *self.urgency.get_mut();
        self.claim_queue.post(ClaimChange {
            id: self.id,
            from,
            to: None,
            dropped: Some(self.origin),
        });
    }
}

/// A change of one claim.
pub(crate) struct ClaimChange {
    pub id: UntypedId,
    pub from: Option<Urgency>,
    pub to: Option<Urgency>,
    pub dropped: Option<Origin>,
}

/// Answers those who await a handle. The load pipeline implements it.
pub(crate) trait ValueSource: Send + Sync {
    fn poll_value(self: Arc<Self>, id: UntypedId, waker: &Waker) -> Poll<Result<Value>>;
}

/// The changes of claims that the table has not applied yet.
pub(crate) struct ClaimQueue {
    changes: Mutex<Vec<ClaimChange>>,
    owner: Weak<dyn ValueSource>,
}

impl ClaimQueue {
    pub fn new(owner: Weak<dyn ValueSource>) -> Self {
        Self { changes: Mutex::default(), owner }
    }

    fn post(&self, change: ClaimChange) {
        self.changes.lock().push(change);
    }

    /// Swaps the queued changes with `empty`, so that both buffers are used again.
    pub fn take(&self, empty: &mut Vec<ClaimChange>) {
        std::mem::swap(&mut *self.changes.lock(), empty);
    }
}
