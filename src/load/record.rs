//! What the table knows of one asset.

use std::{sync::Arc, task::Waker};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{request::Request, ticket::Ticket};
use crate::base::{
    error::{Error, ErrorKind},
    path::AssetPath,
    settings::SettingsSet,
};
use crate::store::{UntypedHandle, UntypedId, Value, claim::Want, id::AssetType};

/// With the type, the identity of an asset that has a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AssetKey {
    pub path: AssetPath,
    pub settings: SettingsSet,
}

impl AssetKey {
    /// The same settings at another path.
    pub fn at(&self, path: AssetPath) -> Self {
        Self { path, settings: self.settings.clone() }
    }

    pub fn into_request(self) -> Request {
        Request { key: self, want: Want::default(), scope: None }
    }
}

pub(crate) type Files = SmallVec<[AssetPath; 1]>;

pub(crate) struct Record {
    pub asset_type: AssetType,
    /// `None` for a value that lives in memory only.
    pub key: Option<AssetKey>,
    /// Live claims.
    pub owners: u32,
    pub wants: Wants,
    /// The newest value; the arena gets it at the next collection.
    pub value: Option<Value>,
    /// Why the newest load failed. An older value may still be there.
    pub error: Option<Error>,
    pub flight: Option<Box<Flight>>,
    pub wakers: Vec<Waker>,
    /// The files whose content went into the value, through awaited loads too.
    pub files: Files,
    pub links: Option<Box<Links>>,
    /// The assets that depend on this one.
    pub holders: FxHashSet<UntypedId>,
    /// The asset whose load yields this one.
    pub part_of: Option<UntypedId>,
    /// Whether anyone asked for it for its own sake, and not just as a step of another load.
    pub asked_for: bool,
    /// Inserted by the user, and kept until removed.
    pub pinned: bool,
    /// The arena is editing the value, and needs to be its only owner.
    pub lent: bool,
    /// Its place among the unused assets that the budget keeps.
    pub cached_at: Option<u64>,
}

/// An asset's ties to those below it.
#[derive(Default)]
pub(crate) struct Links {
    /// What its loader requested. These take on its priority.
    pub loads: Vec<UntypedHandle>,
    /// Its sub-assets, or the assets that it was put together from.
    pub parts: Vec<UntypedHandle>,
    /// Declared by the user; these outlast a reload.
    pub declared: Vec<UntypedHandle>,
    pub labels: FxHashMap<String, UntypedId>,
    /// The asset whose value this one shares, as an alias does.
    pub follows: Option<UntypedId>,
}

/// A load that is queued or running.
pub(crate) struct Flight {
    pub ticket: Arc<Ticket>,
    /// Its place in the queue.
    pub queued_as: Option<Want>,
    /// Dropping it stops the load at its next await.
    pub task: Option<smol::Task<()>>,
    /// Whether it takes one of the places under the concurrency cap.
    pub counted: bool,
    pub reload: bool,
    /// How many loads lie between this one and a user's request.
    pub depth: usize,
    pub files: Files,
    pub awaits: FxHashSet<UntypedId>,
}

impl Record {
    pub fn new(asset_type: AssetType, key: Option<AssetKey>) -> Self {
        Self {
            asset_type,
            key,
            owners: 0,
            wants: Wants::default(),
            value: None,
            error: None,
            flight: None,
            wakers: Vec::new(),
            files: Files::new(),
            links: None,
            holders: FxHashSet::default(),
            part_of: None,
            asked_for: false,
            pinned: false,
            lent: false,
            cached_at: None,
        }
    }

    /// Whether a request for it must start a load. A failure stands for as long as it has owners.
    pub fn needs_load(&self) -> bool {
        let failed = self.error.as_ref().is_some_and(|error| error.kind() != ErrorKind::Cancelled);
        let settled = self.value.is_some() || self.lent || (failed && self.owners > 0);
        self.key.is_some() && self.flight.is_none() && !settled
    }

    pub fn dependencies(&self) -> impl Iterator<Item = UntypedId> {
        let lists =
            self.links.iter().flat_map(|links| [&links.loads, &links.parts, &links.declared]);
        lists.flatten().map(UntypedHandle::id)
    }

    pub fn follows(&self) -> Option<UntypedId> {
        self.links.as_ref()?.follows
    }

    pub fn path(&self) -> Option<&AssetPath> {
        self.key.as_ref().map(|key| &key.path)
    }
}

/// The wants of an asset's claims, sorted, each with the number of claims that have it.
#[derive(Default)]
pub(crate) struct Wants(SmallVec<[(Want, u32); 1]>);

impl Wants {
    pub fn add(&mut self, want: Want) {
        match self.0.binary_search_by_key(&want, |entry| entry.0) {
            Ok(at) => self.0[at].1 += 1,
            Err(at) => self.0.insert(at, (want, 1)),
        }
    }

    pub fn remove(&mut self, want: Want) {
        if let Ok(at) = self.0.binary_search_by_key(&want, |entry| entry.0) {
            self.0[at].1 -= 1;
            if self.0[at].1 == 0 {
                self.0.remove(at);
            }
        }
    }

    pub fn highest(&self) -> Option<Want> {
        self.0.last().map(|entry| entry.0)
    }
}
