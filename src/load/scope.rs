use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use hecs::{Entity, World};

use crate::platform::locks::Mutex;
use crate::store::{UntypedHandle, claim::Claim};

/// A group of requests that is cancelled together, such as a level's. Clones are the same scope.
///
/// Give it to [`Request::in_scope`](crate::Request::in_scope), or put it on a request's or a
/// placement's entity.
#[derive(Clone, Debug)]
pub struct Scope(Arc<Members>);

#[derive(Debug, Default)]
struct Members {
    claims: Mutex<Vec<Weak<Claim>>>,
    /// Set before the claims are taken, so that one which joins meanwhile is withdrawn too.
    cancelled: AtomicBool,
}

impl Scope {
    /// An empty scope.
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Withdraws the scope's requests, and any made in it later. A load that nobody else wants
    /// fails with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled); what has loaded stays for
    /// as long as it has handles.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
        let claims = std::mem::take(&mut *self.0.claims.lock());
        for claim in claims.iter().filter_map(Weak::upgrade) {
            claim.change_urgency(|_| None);
        }
    }

    /// Cancels the scope and despawns every entity that carries it.
    pub fn despawn(&self, world: &mut World) {
        self.cancel();
        let members = world.query_mut::<(Entity, &Self)>().into_iter();
        let members: Vec<_> =
            members.filter(|(_, scope)| *scope == self).map(|(entity, _)| entity).collect();
        for entity in members.into_iter().rev() {
            let _ = world.despawn(entity);
        }
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Relaxed)
    }

    pub(crate) fn join(&self, handle: &UntypedHandle) {
        let claims = &mut *self.0.claims.lock();
        if self.is_cancelled() {
            return handle.0.change_urgency(|_| None);
        }
        // Forget dropped handles before the list grows, which keeps the cost of a join constant.
        if claims.len() == claims.capacity() {
            claims.retain(|claim| claim.strong_count() > 0);
            claims.reserve(claims.len());
        }
        claims.push(Arc::downgrade(&handle.0));
    }
}

impl Default for Scope {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Scope {}
