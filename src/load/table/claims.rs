//! Making handles, and applying what they report when they change or are dropped.

use std::{panic::Location, sync::Arc};

use super::{Table, results::ArenaUpdate};
use crate::load::{
    owners::Owners,
    record::{AssetKey, Retention},
    requirements::Requirements,
    steering::Steering,
    tracker::LoadTracker,
};
use crate::store::{
    UntypedHandle, UntypedId,
    claim::{Claim, ClaimChange, Origin, Purpose, Urgency},
    id::AssetType,
};

/// Who asks for an asset.
#[derive(Clone, Copy)]
pub(crate) enum RequestedBy {
    User,
    /// The loader of this asset, which keeps the handle in its value.
    Dependent(UntypedId),
    /// The load of this asset, which needs the value only while it runs; or `block_on` for it.
    Waiter(UntypedId),
}

impl RequestedBy {
    fn parent(self) -> Option<UntypedId> {
        match self {
            Self::User => None,
            Self::Dependent(id) | Self::Waiter(id) => Some(id),
        }
    }
}

impl Table {
    /// A handle that keeps an existing asset, but does not ask for its load.
    #[track_caller]
    pub fn hold(&mut self, id: UntypedId) -> Option<UntypedHandle> {
        self.get(id)?;
        Some(self.add_claim(id, Purpose::Hold, None))
    }

    /// Like [`hold`](Self::hold), making the record if need be.
    #[track_caller]
    pub fn reserve(&mut self, asset_type: AssetType, key: Option<AssetKey>) -> UntypedHandle {
        let id = self.records.find_or_add(asset_type, key);
        self.add_claim(id, Purpose::Hold, None)
    }

    /// Merges a request with any others for the same asset, and queues the load if there is none.
    #[track_caller]
    pub(in crate::load) fn request(
        &mut self,
        asset_type: AssetType,
        key: AssetKey,
        urgency: Urgency,
        requirements: Requirements,
        by: RequestedBy,
    ) -> UntypedHandle {
        let id = self.records.find_or_add(asset_type, Some(key));
        if !requirements.data_optional && self.is_cpu_copy_dropped(id) {
            self.reload_cpu_copy(id);
        }
        let was_loading = self.active_load(id).is_some();
        self.retry(id, by.parent());
        let handle = self.request_existing(id, urgency, by);
        match self.active_load_mut(id) {
            Some(load) if was_loading => load.requirements.join(requirements),
            Some(load) => load.requirements = requirements,
            None => {}
        }
        handle
    }

    /// Like [`request`](Self::request), for a record that exists.
    #[track_caller]
    pub fn request_existing(
        &mut self,
        id: UntypedId,
        urgency: Urgency,
        by: RequestedBy,
    ) -> UntypedHandle {
        if self.record(id).error().is_some() {
            // Whether a failed asset is tried again depends on whether it still has owners.
            self.apply_claim_changes();
        }
        if self.record(id).needs_load() {
            let parent = by.parent().and_then(|parent| self.active_load(parent));
            self.begin_load(id, parent.map_or(0, |parent| parent.depth + 1));
        }
        if let RequestedBy::Waiter(_) = by {
            return self.add_claim(id, Purpose::Await, Some(urgency));
        }
        self.record(id).mark_asked_for();
        self.add_claim(id, Purpose::Request, Some(urgency))
    }

    /// Keeps `awaited` until the load of `waiter` ends.
    pub(in crate::load) fn keep_awaited(&mut self, waiter: &LoadTracker, awaited: &UntypedHandle) {
        if let Some(inner) = self.active_load(awaited.id())
            && inner.tracker.serial > waiter.serial
            && inner.tracker.path.same_file(&waiter.path)
        {
            waiter.set_inner_load(inner.tracker.clone());
        }
        if let Some(load) = self.active_load_of(waiter) {
            load.awaits.insert(awaited.id(), awaited.clone());
        }
    }

    #[track_caller]
    fn add_claim(
        &mut self,
        id: UntypedId,
        purpose: Purpose,
        urgency: Option<Urgency>,
    ) -> UntypedHandle {
        match self.record(id).retention() {
            Retention::Normal | Retention::Pinned => {}
            Retention::Cached { serial } => {
                self.cached.remove(&serial);
                self.record(id).set_retention(Retention::Normal);
            }
            Retention::LeftOutOfArena => {
                self.arena_updates.push(ArenaUpdate::new_value(id, false));
                self.record(id).set_retention(Retention::Normal);
            }
        }
        let origin = Origin { at: Location::caller(), purpose };
        self.change_owners(id, |owners| {
            owners.add(origin);
            owners.change_urgency(None, urgency);
        });
        UntypedHandle(Arc::new(Claim::new(id, origin, urgency, self.claim_queue.clone())))
    }

    /// Applies what handles have posted since the last call.
    pub fn apply_claim_changes(&mut self) {
        let mut changes = std::mem::take(&mut self.claim_changes);
        // A change of priority is passed on to dependencies, whose handles post further changes.
        loop {
            self.claim_queue.take(&mut changes);
            if changes.is_empty() {
                break;
            }
            for change in changes.drain(..) {
                self.apply_claim_change(change);
            }
        }
        self.claim_changes = changes;
    }

    fn apply_claim_change(&mut self, ClaimChange { id, from, to, dropped }: ClaimChange) {
        let record = self.record(id);
        // A load that was cancelled is wanted again.
        if to.is_some() && record.error().is_some() && record.needs_load() {
            self.begin_load(id, 0);
        }
        self.change_owners(id, |owners| {
            if let Some(origin) = dropped {
                owners.remove(origin);
            }
            owners.change_urgency(from, to);
        });
    }

    /// Does nothing if the asset has been freed, which steering does not prevent.
    pub(in crate::load) fn add_steering(&mut self, id: UntypedId, steering: Steering) {
        if self.get(id).is_some() {
            self.change_owners(id, |owners| owners.add_steering(steering));
        }
    }

    pub(in crate::load) fn remove_steering(&mut self, id: UntypedId, steering: Steering) {
        if self.get(id).is_some() {
            self.change_owners(id, |owners| owners.remove_steering(steering));
        }
    }

    /// Runs `change`, and brings the queue and the asset's dependencies in line with it.
    fn change_owners(&mut self, id: UntypedId, change: impl FnOnce(&mut Owners)) {
        let record = self.record(id);
        let before = record.dependencies().map(|_| record.owners().dependency_urgency());
        change(record.owners_mut());
        let is_loading = record.is_loading();
        if record.owners().is_empty() {
            // Its dependencies are not withdrawn, since clones of their handles may outlive it.
            self.release_candidates.push(id);
        } else if before.is_some_and(|before| before != record.owners().dependency_urgency()) {
            record.pass_urgency_to_dependencies();
            self.show_priority_while_waiting(id);
        }
        if is_loading {
            self.requeue(id);
        }
    }
}
