//! What the table knows of one asset.

use std::{panic::Location, sync::Arc, task::Waker};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{files::Files, request::Request, requirements::Requirements, tracker::LoadTracker};
use crate::base::{
    error::{Error, ErrorKind},
    path::AssetPath,
    settings::SettingsSet,
};
use crate::store::{
    UntypedHandle, UntypedId, Value,
    claim::{Origin, Urgency},
    id::AssetType,
};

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
        Request {
            key: self,
            urgency: Urgency::default(),
            scope: None,
            requirements: Requirements::default(),
        }
    }
}

pub(crate) struct Record {
    pub asset_type: AssetType,
    /// `None` for a value that lives in memory only.
    pub key: Option<AssetKey>,
    /// Live claims.
    pub owners: u32,
    /// Those of them that never asked for a load.
    holds: u32,
    /// Where in the code they were made, with the number from each place.
    pub origins: SmallVec<[(&'static Location<'static>, u32); 1]>,
    pub urgencies: Urgencies,
    /// The newest value; the arena gets it at the next collection.
    pub value: Option<Value>,
    /// Why the newest load failed. An older value may still be there.
    pub error: Option<Error>,
    /// The table's serial when `error` was set.
    pub failed_at: u64,
    /// It was read before a source came or went, so it is not to be cached.
    pub predates_mount: bool,
    pub active: Option<Box<ActiveLoad>>,
    pub wakers: Vec<Waker>,
    /// The files whose content went into the value, through awaited loads too.
    pub files: Files,
    pub dependencies: Option<Box<Dependencies>>,
    /// The assets that depend on this one.
    pub dependents: FxHashSet<UntypedId>,
    /// The asset whose load yields this one.
    pub part_of: Option<UntypedId>,
    /// Whether anyone asked for it for its own sake, and not just as a step of another load.
    pub asked_for: bool,
    /// Inserted by the user, and kept until removed.
    pub pinned: bool,
    /// A collection left its value out of the arena, since nobody had a use for it then.
    pub left_out_of_arena: bool,
    /// The arena is editing the value, and needs to be its only owner.
    pub lent: bool,
    /// The value is a stand-in: its data was dropped once it had been uploaded. A bundle that
    /// holds such a texture counts too.
    pub cpu_copy_dropped: bool,
    /// The user has edited or replaced the value.
    pub edited: bool,
    /// A file that the value was made from has changed since.
    pub outdated: bool,
    /// Its place among the unused assets that the budget keeps.
    pub cached_at: Option<u64>,
}

/// An asset's ties to those below it.
#[derive(Default)]
pub(crate) struct Dependencies {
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
pub(crate) struct ActiveLoad {
    pub tracker: Arc<LoadTracker>,
    /// Its place in the queue.
    pub queued_as: Option<Urgency>,
    /// Dropping it stops the load at its next await.
    pub task: Option<crate::platform::tasks::Task<()>>,
    /// Whether it takes one of the places under the concurrency cap.
    pub counted: bool,
    pub reload: bool,
    /// How many loads lie between this one and a user's request.
    pub depth: usize,
    pub files: Files,
    /// Those of all its requests together.
    pub requirements: Requirements,
    /// The file that it takes a label from.
    pub label_of: Option<AssetKey>,
    /// The passing errors that its reads and awaited loads have ended with.
    pub passing_errors: Vec<Error>,
    /// A source came or went after it had begun to read.
    pub predates_mount: bool,
    /// The loads that it waits for. They stay until it ends, so that asking twice loads once.
    pub awaits: FxHashMap<UntypedId, UntypedHandle>,
}

impl ActiveLoad {
    /// A first load that is not queued yet.
    pub fn new(tracker: Arc<LoadTracker>, depth: usize) -> Self {
        Self {
            files: Files::of(tracker.path.with_label("")),
            tracker,
            queued_as: None,
            task: None,
            counted: false,
            reload: false,
            depth,
            requirements: Requirements::default(),
            label_of: None,
            passing_errors: Vec::new(),
            predates_mount: false,
            awaits: FxHashMap::default(),
        }
    }
}

impl Record {
    pub fn new(asset_type: AssetType, key: Option<AssetKey>) -> Self {
        Self {
            asset_type,
            key,
            owners: 0,
            holds: 0,
            origins: SmallVec::new(),
            urgencies: Urgencies::default(),
            value: None,
            error: None,
            failed_at: 0,
            predates_mount: false,
            active: None,
            wakers: Vec::new(),
            files: Files::default(),
            dependencies: None,
            dependents: FxHashSet::default(),
            part_of: None,
            asked_for: false,
            pinned: false,
            left_out_of_arena: false,
            lent: false,
            cpu_copy_dropped: false,
            edited: false,
            outdated: false,
            cached_at: None,
        }
    }

    pub fn add_owner(&mut self, origin: Origin) {
        self.owners += 1;
        self.holds += u32::from(origin.only_holds);
        match self.origins.iter_mut().find(|(at, _)| std::ptr::eq(*at, origin.at)) {
            Some((_, count)) => *count += 1,
            None => self.origins.push((origin.at, 1)),
        }
    }

    pub fn remove_owner(&mut self, origin: Origin) {
        self.owners -= 1;
        self.holds -= u32::from(origin.only_holds);
        self.origins.retain(|(at, count)| {
            *count -= u32::from(std::ptr::eq(*at, origin.at));
            *count > 0
        });
    }

    pub fn is_kept(&self) -> bool {
        self.owners > 0 || self.pinned
    }

    /// Whether it was asked for, and has its value from a file.
    pub fn is_worth_caching(&self) -> bool {
        self.asked_for && self.value.is_some() && self.active.is_none() && !self.files.is_empty()
    }

    /// How soon it wants the loads that its loader requested. Whoever merely holds a loaded asset
    /// still needs all of it; only withdrawn requests do not.
    pub fn dependency_urgency(&self) -> Option<Urgency> {
        let priority = self.urgencies.highest_priority().or((self.holds > 0).then_some(0))?;
        Some(Urgency { skip_queue: false, priority })
    }

    /// Gives the loads that this asset requested its own priority, or withdraws them.
    pub fn pass_urgency_to_dependencies(&self) {
        let urgency = self.dependency_urgency();
        for load in self.dependencies.iter().flat_map(|dependencies| &dependencies.loads) {
            load.0.change_urgency(|_| urgency);
        }
    }

    /// Whether a request for it must start a load. A failure stands for as long as it has owners.
    pub fn needs_load(&self) -> bool {
        let failed = self.error.as_ref().is_some_and(|error| error.kind() != ErrorKind::Cancelled);
        let settled = self.value.is_some() || self.lent || (failed && self.owners > 0);
        self.key.is_some() && self.active.is_none() && !settled
    }

    pub fn dependencies(&self) -> impl Iterator<Item = UntypedId> {
        let lists = self.dependencies.iter().flat_map(|dependencies| {
            [&dependencies.loads, &dependencies.parts, &dependencies.declared]
        });
        lists.flatten().map(UntypedHandle::id)
    }

    pub fn follows(&self) -> Option<UntypedId> {
        self.dependencies.as_ref()?.follows
    }

    pub fn path(&self) -> Option<&AssetPath> {
        self.key.as_ref().map(|key| &key.path)
    }
}

/// The wants of an asset's claims, sorted, each with the number of claims that have it.
#[derive(Default)]
pub(crate) struct Urgencies(SmallVec<[(Urgency, u32); 1]>);

impl Urgencies {
    pub fn add(&mut self, urgency: Urgency) {
        match self.0.binary_search_by_key(&urgency, |entry| entry.0) {
            Ok(at) => self.0[at].1 += 1,
            Err(at) => self.0.insert(at, (urgency, 1)),
        }
    }

    pub fn remove(&mut self, urgency: Urgency) {
        if let Ok(at) = self.0.binary_search_by_key(&urgency, |entry| entry.0) {
            self.0[at].1 -= 1;
            if self.0[at].1 == 0 {
                self.0.remove(at);
            }
        }
    }

    /// Urgent if any is, at the highest priority of all.
    pub fn highest(&self) -> Option<Urgency> {
        Some(Urgency {
            skip_queue: self.0.last()?.0.skip_queue,
            priority: self.highest_priority()?,
        })
    }

    fn highest_priority(&self) -> Option<i32> {
        let (queued, skip_queue) =
            self.0.split_at(self.0.partition_point(|entry| !entry.0.skip_queue));
        queued.last().into_iter().chain(skip_queue.last()).map(|entry| entry.0.priority).max()
    }
}
