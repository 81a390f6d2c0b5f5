//! Letting go of what nobody wants.

use super::{Table, results::ArenaUpdate};
use crate::base::error::Error;
use crate::load::record::Record;
use crate::store::UntypedId;

impl Table {
    /// Cancels the loads that nobody wants, and takes out the assets that nobody owns. With `cache`,
    /// those that were asked for stay until [`evict_oldest`](Self::evict_oldest) takes them.
    ///
    /// Dropping the records frees further assets, so the caller repeats this until none comes.
    pub fn release(&mut self, cache: bool) -> Vec<(UntypedId, Record)> {
        self.apply_claim_changes();
        let mut freed = Vec::new();
        while let Some(id) = self.release_candidates.pop() {
            // It may have been asked for again since its last handle was dropped.
            let Some(record) = self.records.get(id) else { continue };
            if record.is_kept() {
                self.cancel_if_unwanted(id);
            } else if cache && record.is_worth_caching() && !self.predates_mount(id) {
                if record.cached_at.is_none() {
                    self.serial += 1;
                    self.record(id).cached_at = Some(self.serial);
                    self.cached.insert(self.serial, id);
                }
            } else if !self.keep_for_labels(id) {
                freed.extend(self.remove(id));
            }
        }
        freed
    }

    /// Takes out the asset that has been unused for longest.
    pub fn evict_oldest(&mut self) -> Option<(UntypedId, Record)> {
        let (_, id) = self.cached.pop_first()?;
        self.remove(id)
    }

    /// Keeps an asset whether or not it has handles, or stops doing so.
    pub fn pin(&mut self, id: UntypedId, pinned: bool) {
        self.record(id).pinned = pinned;
        self.release_candidates.push(id);
    }

    /// Fails a first load that all its requests have been withdrawn from.
    pub fn cancel_if_unwanted(&mut self, id: UntypedId) {
        let Some(record) = self.records.get(id) else { return };
        let loading = record.active.as_ref().is_some_and(|active| !active.reload);
        if !loading || record.urgencies.highest().is_some() || record.pinned {
            return;
        }
        self.abort_load(id);
        let path = self.record(id).path().expect("only an asset with a path is loaded");
        let error = Error::cancelled().in_file(path);
        self.set_error(id, error.clone());
        self.arena_updates.push(ArenaUpdate {
            id,
            tracker: None,
            error: Some(error),
            reload: false,
        });
    }

    fn remove(&mut self, id: UntypedId) -> Option<(UntypedId, Record)> {
        self.abort_load(id);
        self.forget_passing_failure(id);
        self.unlink_dependencies(id);
        let record = self.records.remove(id)?;
        if let Some(place) = record.cached_at {
            self.cached.remove(&place);
        }
        Some((id, record))
    }
}
