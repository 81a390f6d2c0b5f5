//! The one shared record of every asset: who owns it, how its load stands, what it depends on.
//!
//! Workers cannot spawn entities and a blocking load has no `World`, so they all meet in this
//! table, under one lock. No asset is dropped under that lock, since its `Drop` is user code.
//!
//! Each file of this folder adds the methods for one job. The fields are private to the folder.

pub(crate) mod active_load;
mod awaiting;
pub(crate) mod claims;
mod cpu_copies;
mod dependencies;
mod edits;
mod ending;
mod labels;
pub(super) mod queue;
mod records;
mod release;
mod reload;
mod remount;
pub(crate) mod results;
mod retry;

use std::{any::TypeId, cmp::Reverse, collections::BTreeMap, sync::Arc};

use self::{
    ending::WaitingLoad, labels::LabelLoads, records::Records, reload::ChangedFiles,
    results::ArenaUpdate,
};
use super::{
    dependencies::Dependencies,
    record::{AssetKey, Record},
    tracker::LoadTracker,
};
use crate::base::{
    error::Error,
    hash::{FastMap, FastSet},
    path::AssetPath,
};
use crate::store::{
    UntypedId, Value,
    claim::{ClaimChange, ClaimQueue, Urgency},
    id::Salt,
};

pub(crate) struct Table {
    records: Records,
    /// The target of each alias.
    aliases: FastMap<AssetPath, AssetPath>,
    /// The queued loads by urgency and serial, so the next to start is first.
    queue: BTreeMap<(Reverse<Urgency>, u64), UntypedId>,
    /// The loads that have not ended, by serial. Each world has an entity for each.
    trackers: BTreeMap<u64, Arc<LoadTracker>>,
    /// Those of them whose value is in the arena, and whose dependencies are still loading.
    waiting: FastMap<UntypedId, WaitingLoad>,
    /// Whether an active load has stopped since `waiting` was last checked.
    must_check_waiting: bool,
    /// Rises with each load and each cached asset, to put them in order.
    serial: u64,
    /// How many loads may run at once, apart from those that skip the queue.
    concurrency: usize,
    /// How many running loads count against `concurrency`.
    running: usize,
    /// How many of the active loads are reloads.
    reloading: usize,
    /// The next dispatch reloads the assets that were made from these.
    changed_files: ChangedFiles,
    /// What the next collection must do.
    arena_updates: Vec<ArenaUpdate>,
    /// Assets that may have lost their last owner or their last request.
    release_candidates: Vec<UntypedId>,
    /// By the key of the file.
    label_loads: FastMap<AssetKey, LabelLoads>,
    /// Unused assets that the cache budget keeps, the oldest first.
    cached: BTreeMap<u64, UntypedId>,
    /// The assets whose loads failed with a transient error, under each file that they used.
    transient_failures: FastMap<AssetPath, FastSet<UntypedId>>,
    /// Whether any asset has ever been marked as read before a mount.
    remounted: bool,
    /// Values that were replaced, to be dropped outside the lock.
    discarded: Vec<Value>,
    /// Whether the `Assets` has been dropped.
    closed: bool,
    claim_queue: Arc<ClaimQueue>,
    /// Scratch space for emptying `claim_queue`.
    claim_changes: Vec<ClaimChange>,
}

impl Table {
    pub fn new(salt: Salt, claim_queue: ClaimQueue, concurrency: usize) -> Self {
        Self {
            records: Records::new(salt),
            aliases: FastMap::default(),
            queue: BTreeMap::new(),
            trackers: BTreeMap::new(),
            waiting: FastMap::default(),
            must_check_waiting: false,
            serial: 0,
            concurrency,
            running: 0,
            reloading: 0,
            changed_files: ChangedFiles::default(),
            arena_updates: Vec::new(),
            release_candidates: Vec::new(),
            label_loads: FastMap::default(),
            cached: BTreeMap::new(),
            transient_failures: FastMap::default(),
            remounted: false,
            discarded: Vec::new(),
            closed: false,
            claim_queue: Arc::new(claim_queue),
            claim_changes: Vec::new(),
        }
    }

    /// `None` if the asset has been freed, or belongs to another `Assets`.
    pub fn get(&self, id: UntypedId) -> Option<&Record> {
        self.records.get(id)
    }

    pub fn find(&self, type_id: TypeId, key: &AssetKey) -> Option<UntypedId> {
        self.records.find(type_id, key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (UntypedId, &Record)> {
        self.records.iter()
    }

    pub fn path(&self, id: UntypedId) -> Option<&AssetPath> {
        self.get(id)?.path()
    }

    /// The asset's newest value, which the arena may not have yet.
    pub fn value(&self, id: UntypedId) -> Option<&Value> {
        self.get(id)?.value()
    }

    /// A record that is known to exist, as one with a handle does.
    fn record(&mut self, id: UntypedId) -> &mut Record {
        self.records.get_mut(id).expect("a record outlives its claims")
    }

    /// Makes `alias` stand for `target`, and reloads what was loaded under that name.
    pub fn set_alias(&mut self, alias: AssetPath, target: AssetPath) {
        self.changed_files.add(&alias);
        self.aliases.insert(alias, target);
    }

    /// The target of `path`, if it or its file is an alias. A label carries over.
    pub fn alias_target(&self, path: &AssetPath) -> Option<AssetPath> {
        if let Some(target) = self.aliases.get(path) {
            return Some(target.clone());
        }
        let label = path.label()?;
        Some(self.aliases.get(&path.with_label(""))?.with_label(label))
    }

    /// The end of the chain of aliases from `path`. For a cycle, which its load then reports, this
    /// is any member.
    pub fn resolve_aliases(&self, path: &AssetPath) -> AssetPath {
        let chain = std::iter::successors(Some(path), |path| self.aliases.get(*path));
        chain.take(self.aliases.len() + 1).last().unwrap_or(path).clone()
    }

    /// Keeps a value until [`take_discarded`](Self::take_discarded), so that it is not dropped
    /// under the lock.
    pub fn discard(&mut self, value: Value) {
        self.discarded.push(value);
    }

    /// The caller drops these after it has released the lock.
    pub fn take_discarded(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.discarded)
    }

    /// Stops every load; whatever is awaited from now on is cancelled. Returns what the records
    /// held, for the caller to drop after it has released the lock.
    pub fn close(&mut self) -> Vec<(Option<Value>, Option<Box<Dependencies>>)> {
        self.closed = true;
        let ids: Vec<_> = self.iter().map(|(id, _)| id).collect();
        let mut contents = Vec::with_capacity(ids.len());
        for id in ids {
            self.abort_load(id);
            self.set_error(id, Error::cancelled());
            let record = self.record(id);
            contents.push((record.take_value(), record.take_dependencies()));
        }
        self.end_all_trackers();
        contents
    }
}
