//! The one shared record of every asset: who wants it, how its load stands, what it depends on.
//!
//! Tasks cannot spawn entities and a blocking load has no `World`, so this table is the truth, and
//! the entities of requests and loads are its face in each world. No asset is dropped under its lock.

mod cpu_copies;
mod dependencies;
mod labels;
mod queue;
mod release;
mod reload;
mod remount;
pub(crate) mod results;

use std::{
    any::TypeId,
    cmp::Reverse,
    collections::{BTreeMap, hash_map::Entry},
    panic::Location,
    sync::Arc,
};

use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::{DefaultKey, SlotMap};

use self::{labels::LabelLoads, reload::ChangedFiles, results::ArenaUpdate};
use super::{
    record::{AssetKey, Record},
    requirements::Requirements,
    tracker::LoadTracker,
};
use crate::base::{error::Error, path::AssetPath};
use crate::store::{
    UntypedHandle, UntypedId,
    claim::{Claim, ClaimChange, ClaimQueue, Origin, Urgency},
    id::{AssetType, Salt},
};

pub(crate) struct Records {
    salt: Salt,
    by_type: FxHashMap<TypeId, SlotMap<DefaultKey, Record>>,
    by_key: FxHashMap<(TypeId, AssetKey), UntypedId>,
}

impl Records {
    pub fn get(&self, id: UntypedId) -> Option<&Record> {
        self.by_type.get(&id.type_id)?.get(self.salt.remove(id.key))
    }

    pub fn get_mut(&mut self, id: UntypedId) -> Option<&mut Record> {
        self.by_type.get_mut(&id.type_id)?.get_mut(self.salt.remove(id.key))
    }

    pub fn find(&self, type_id: TypeId, key: &AssetKey) -> Option<UntypedId> {
        self.by_key.get(&(type_id, key.clone())).copied()
    }

    /// The record with this key, made if need be; with no key, a new one.
    pub fn find_or_add(&mut self, asset_type: AssetType, key: Option<AssetKey>) -> UntypedId {
        let mut add = |key| {
            let slot =
                self.by_type.entry(asset_type.id).or_default().insert(Record::new(asset_type, key));
            UntypedId { type_id: asset_type.id, key: self.salt.add(slot) }
        };
        match key {
            Some(key) => *self
                .by_key
                .entry((asset_type.id, key))
                .or_insert_with_key(|(_, key)| add(Some(key.clone()))),
            None => add(None),
        }
    }

    pub fn remove(&mut self, id: UntypedId) -> Option<Record> {
        self.forget_key(id);
        self.by_type.get_mut(&id.type_id)?.remove(self.salt.remove(id.key))
    }

    /// Leaves the record's key to a new record. It may have been left to one already.
    pub fn forget_key(&mut self, id: UntypedId) {
        if let Some(key) = self.get(id).and_then(|record| record.key.clone())
            && let Entry::Occupied(entry) = self.by_key.entry((id.type_id, key))
            && *entry.get() == id
        {
            entry.remove();
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (UntypedId, &Record)> {
        self.by_type.iter().flat_map(move |(&type_id, records)| {
            records.iter().map(move |(slot, record)| {
                (UntypedId { type_id, key: self.salt.add(slot) }, record)
            })
        })
    }
}

pub(crate) struct Table {
    pub records: Records,
    pub aliases: FxHashMap<AssetPath, AssetPath>,
    /// The next to start is first.
    pub(super) queue: BTreeMap<(Reverse<Urgency>, u64), UntypedId>,
    /// The loads that have not reached the arena, by serial.
    pub trackers: BTreeMap<u64, Arc<LoadTracker>>,
    pub(super) serial: u64,
    pub cap: usize,
    pub(super) counted: usize,
    pub reloading: usize,
    /// Changed files whose assets the next dispatch reloads.
    pub changed_files: ChangedFiles,
    /// Results that wait for the next collection.
    pub arena_updates: Vec<ArenaUpdate>,
    /// Assets whose last owner or last want may be gone.
    pub(super) release_candidates: Vec<UntypedId>,
    /// By the key of the file.
    pub(super) label_loads: FxHashMap<AssetKey, LabelLoads>,
    /// Unused assets that the budget keeps, the oldest first.
    pub(super) cached: BTreeMap<u64, UntypedId>,
    /// The assets whose loads failed with a passing error, under each file that they used.
    pub(super) passing_errors: FxHashMap<AssetPath, FxHashSet<UntypedId>>,
    /// Whether any asset has ever been marked as read before a mount.
    pub(super) remounted: bool,
    /// Values that were replaced, to be dropped outside the lock.
    pub discarded: Vec<crate::store::Value>,
    pub(super) closed: bool,
    claim_queue: Arc<ClaimQueue>,
    changes: Vec<ClaimChange>,
}

impl Table {
    pub fn new(salt: Salt, claim_queue: ClaimQueue, cap: usize) -> Self {
        Self {
            records: Records { salt, by_type: FxHashMap::default(), by_key: FxHashMap::default() },
            aliases: FxHashMap::default(),
            queue: BTreeMap::new(),
            trackers: BTreeMap::new(),
            serial: 0,
            cap,
            counted: 0,
            reloading: 0,
            changed_files: ChangedFiles::default(),
            arena_updates: Vec::new(),
            release_candidates: Vec::new(),
            label_loads: FxHashMap::default(),
            cached: BTreeMap::new(),
            passing_errors: FxHashMap::default(),
            remounted: false,
            discarded: Vec::new(),
            closed: false,
            claim_queue: Arc::new(claim_queue),
            changes: Vec::new(),
        }
    }

    /// A handle to a record that exists, which does not ask for its load.
    #[track_caller]
    pub fn hold(&mut self, id: UntypedId) -> Option<UntypedHandle> {
        self.records.get(id)?;
        Some(self.claim(id, None))
    }

    /// Like [`hold`](Self::hold), making the record if need be.
    #[track_caller]
    pub fn reserve(&mut self, asset_type: AssetType, key: Option<AssetKey>) -> UntypedHandle {
        let id = self.records.find_or_add(asset_type, key);
        self.claim(id, None)
    }

    /// Merges a request with any others for the same asset, and queues the load if there is none.
    #[track_caller]
    pub(super) fn request(
        &mut self,
        asset_type: AssetType,
        key: AssetKey,
        urgency: Urgency,
        requirements: Requirements,
        requested_by: Option<UntypedId>,
    ) -> UntypedHandle {
        let id = self.records.find_or_add(asset_type, Some(key));
        if !requirements.data_optional && self.is_cpu_copy_dropped(id) {
            self.reload_cpu_copy(id);
        }
        let joins = self.active_load(id).is_some();
        self.retry(id, requested_by);
        let handle = self.request_existing(id, urgency, requested_by);
        match self.active_load(id) {
            Some(active) if joins => active.requirements.join(requirements),
            Some(active) => active.requirements = requirements,
            None => {}
        }
        handle
    }

    /// Like [`request`](Self::request), for a record that exists. `made_by` is the asset that
    /// needs it, unless it is asked for for its own sake.
    #[track_caller]
    pub fn request_existing(
        &mut self,
        id: UntypedId,
        urgency: Urgency,
        requested_by: Option<UntypedId>,
    ) -> UntypedHandle {
        if self.record(id).error.is_some() {
            // Whether a failed asset is tried again depends on whether it has owners.
            self.apply_claim_changes();
        }
        if self.record(id).needs_load() {
            let depth = requested_by
                .and_then(|parent| self.active_load(parent))
                .map_or(0, |active| active.depth + 1);
            self.begin_load(id, depth);
        }
        self.record(id).asked_for |= requested_by.is_none();
        self.claim(id, Some(urgency))
    }

    #[track_caller]
    fn claim(&mut self, id: UntypedId, urgency: Option<Urgency>) -> UntypedHandle {
        let origin = Origin { at: Location::caller(), only_holds: urgency.is_none() };
        let record = self.record(id);
        let (cached_at, left_out_of_arena) =
            (record.cached_at.take(), std::mem::take(&mut record.left_out_of_arena));
        if let Some(place) = cached_at {
            self.cached.remove(&place);
        }
        if left_out_of_arena {
            self.arena_updates.push(ArenaUpdate { id, tracker: None, error: None, reload: false });
        }
        self.change_claims(id, |record| {
            record.add_owner(origin);
            urgency.into_iter().for_each(|urgency| record.urgencies.add(urgency));
        });
        UntypedHandle(Arc::new(Claim::new(id, origin, urgency, self.claim_queue.clone())))
    }

    /// Applies what handles have posted.
    pub fn apply_claim_changes(&mut self) {
        let mut changes = std::mem::take(&mut self.changes);
        loop {
            self.claim_queue.take(&mut changes);
            if changes.is_empty() {
                break;
            }
            for ClaimChange { id, from, to, dropped } in changes.drain(..) {
                let record = self.record(id);
                // A load that was cancelled is wanted again.
                if to.is_some() && record.error.is_some() && record.needs_load() {
                    self.begin_load(id, 0);
                }
                self.change_claims(id, |record| {
                    dropped.into_iter().for_each(|origin| record.remove_owner(origin));
                    from.into_iter().for_each(|urgency| record.urgencies.remove(urgency));
                    to.into_iter().for_each(|urgency| record.urgencies.add(urgency));
                });
            }
        }
        self.changes = changes;
    }

    fn change_claims(&mut self, id: UntypedId, change: impl FnOnce(&mut Record)) {
        let record = self.record(id);
        let before = record.dependencies.as_ref().map(|_| record.dependency_urgency());
        change(record);
        let loading = record.active.is_some();
        if record.owners == 0 {
            // It is about to be freed, but its handles may live on in other hands.
            self.release_candidates.push(id);
        } else if before.is_some_and(|before| before != record.dependency_urgency()) {
            record.pass_urgency_to_dependencies();
        }
        if loading {
            self.requeue(id);
        }
    }

    /// A record that is known to exist, as one with a claim does.
    pub(super) fn record(&mut self, id: UntypedId) -> &mut Record {
        self.records.get_mut(id).expect("a record outlives its claims")
    }

    /// Stops every load. Whatever is awaited from now on is cancelled.
    pub fn close(&mut self) -> Vec<Record> {
        self.closed = true;
        let ids: Vec<_> = self.records.iter().map(|(id, _)| id).collect();
        let emptied = ids.into_iter().map(|id| {
            self.abort_load(id);
            let record = self.record(id);
            record.wakers.drain(..).for_each(std::task::Waker::wake);
            let mut contents = Record::new(record.asset_type, None);
            (contents.value, contents.dependencies) =
                (record.value.take(), record.dependencies.take());
            record.error = Some(Error::cancelled());
            contents
        });
        emptied.collect()
    }
}
