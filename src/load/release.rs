//! Letting go of what nobody wants.

use super::{record::Record, settle::Landing, table::Table};
use crate::base::error::Error;
use crate::store::UntypedId;

impl Table {
    /// Cancels the loads that nobody wants, and takes out the assets that nobody owns. With `cache`,
    /// those that were asked for stay until [`evict_oldest`](Self::evict_oldest) takes them.
    ///
    /// Dropping the records frees further assets, so the caller repeats this until none comes.
    pub fn release(&mut self, cache: bool) -> Vec<(UntypedId, Record)> {
        self.read_mail();
        let mut freed = Vec::new();
        while let Some(id) = self.neglected.pop() {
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
            } else if !self.spare_for_labels(id) {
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
        self.neglected.push(id);
    }

    /// Fails a first load that all its requests have been withdrawn from.
    pub fn cancel_if_unwanted(&mut self, id: UntypedId) {
        let Some(record) = self.records.get(id) else { return };
        let loading = record.flight.as_ref().is_some_and(|flight| !flight.reload);
        if !loading || record.wants.highest().is_some() || record.pinned {
            return;
        }
        self.abort_flight(id);
        let path = self.record(id).path().expect("only an asset with a path is loaded");
        let error = Error::cancelled().in_file(path);
        self.set_error(id, error.clone());
        self.landings.push(Landing { id, ticket: None, error: Some(error), reload: false });
    }

    fn remove(&mut self, id: UntypedId) -> Option<(UntypedId, Record)> {
        self.abort_flight(id);
        self.forget_outage(id);
        self.unlink(id);
        let record = self.records.remove(id)?;
        if let Some(place) = record.cached_at {
            self.cached.remove(&place);
        }
        Some((id, record))
    }
}
