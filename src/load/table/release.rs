//! Freeing the assets that have no owners, and cancelling the loads that have no requests.

use super::{Table, results::ArenaUpdate};
use crate::base::error::Error;
use crate::load::record::{Record, Retention};
use crate::store::UntypedId;

impl Table {
    /// Cancels the loads that nobody wants, and takes out the assets that nobody owns. With `cache`,
    /// those that were asked for stay until [`evict_oldest`](Self::evict_oldest) takes them.
    ///
    /// Dropping the returned records frees further assets, so the caller repeats this until it
    /// returns none.
    pub fn release(&mut self, cache: bool) -> Vec<(UntypedId, Record)> {
        self.apply_claim_changes();
        let mut freed = Vec::new();
        while let Some(id) = self.release_candidates.pop() {
            let Some(record) = self.get(id) else { continue };
            // It may have been asked for again since its last handle was dropped.
            if record.is_kept() {
                self.cancel_if_unwanted(id);
            } else if cache && record.is_worth_caching() && !self.predates_mount(id) {
                if !record.is_cached() {
                    self.serial += 1;
                    let serial = self.serial;
                    self.record(id).set_retention(Retention::Cached { serial });
                    self.cached.insert(serial, id);
                }
            } else if !self.keep_for_labels(id) {
                freed.extend(self.remove(id));
            }
        }
        freed
    }

    /// Takes out the cached asset that has been unused for longest.
    pub fn evict_oldest(&mut self) -> Option<(UntypedId, Record)> {
        let (_, id) = self.cached.pop_first()?;
        self.remove(id)
    }

    /// Keeps an asset whether or not it has handles, or stops doing so. To be pinned, it must have
    /// a handle at the time.
    pub fn pin(&mut self, id: UntypedId, pinned: bool) {
        self.record(id).set_retention(if pinned { Retention::Pinned } else { Retention::Normal });
        self.release_candidates.push(id);
    }

    /// Fails a first load as cancelled if all its requests have been withdrawn.
    pub fn cancel_if_unwanted(&mut self, id: UntypedId) {
        let Some(record) = self.get(id) else { return };
        let Some(load) = record.active_load() else { return };
        if load.is_reload || record.owners().urgency().is_some() || record.is_pinned() {
            return;
        }
        let error = Error::cancelled().in_file(&load.tracker.path);
        self.abort_load(id);
        self.set_error(id, error.clone());
        self.arena_updates.push(ArenaUpdate::failure(id, error));
    }

    fn remove(&mut self, id: UntypedId) -> Option<(UntypedId, Record)> {
        self.abort_load(id);
        self.forget_transient_failure(id);
        self.stop_waiting_for_dependencies(id);
        self.unlink_dependencies(id);
        let record = self.records.remove(id)?;
        if let Retention::Cached { serial } = record.retention() {
            self.cached.remove(&serial);
        }
        Some((id, record))
    }

    /// For an asset that will not be asked for again.
    #[cfg(feature = "ship")]
    pub fn keep_out_of_cache(&mut self, id: UntypedId) {
        self.record(id).keep_out_of_cache();
    }
}
