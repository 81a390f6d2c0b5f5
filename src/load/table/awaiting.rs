//! Awaiting a handle, from user code or from another load.

use std::task::{Poll, Waker};

use super::{Table, claims::RequestedBy};
use crate::base::error::{Error, Result};
use crate::load::record::Record;
use crate::store::{UntypedId, Value, claim::Urgency};

impl Table {
    /// The asset's value or error, if its load has ended. `waiter` is the asset whose loader asks,
    /// if one does.
    pub(in crate::load) fn poll(
        &mut self,
        id: UntypedId,
        waiter: Option<UntypedId>,
        waker: &Waker,
    ) -> Poll<Result<Value>> {
        if self.closed {
            return Poll::Ready(Err(Error::cancelled()));
        }
        self.apply_pending_changes();
        self.cancel_if_unwanted(id);
        let waiter = waiter.filter(|&waiter| self.active_load(waiter).is_some());
        if let Some(result) = self.result(id, waiter) {
            if let Some(waiter) = waiter {
                self.record_use_of_result(id, waiter);
            }
            return Poll::Ready(result);
        }
        self.record(id).wake_at_end(waker);
        if let Some(waiter) = waiter {
            if self.awaits(id, waiter) {
                return Poll::Ready(Err(self.cycle_error(id)));
            }
            self.start_for_waiter(id, waiter);
        }
        Poll::Pending
    }

    /// What awaiting the asset gives; `None` while it is loading or reserved.
    fn result(&self, id: UntypedId, waiter: Option<UntypedId>) -> Option<Result<Value>> {
        let record = self.get(id).filter(|record| !record.is_loading())?;
        match (record.value(), record.error()) {
            (Some(old), Some(_)) if self.may_use_old_value(record, waiter) => Some(Ok(old.clone())),
            (_, Some(error)) => Some(Err(error.clone())),
            (Some(value), None) => Some(Ok(value.clone())),
            (None, None) => None,
        }
    }

    /// Whether `waiter` gets the old value of an asset whose reload has failed, or else the error.
    ///
    /// An asset that is in use reports its own failure, and its old value is still the asset. Any
    /// other merely has not been released yet, so the waiter must fail as it would without it. A
    /// reload of the same file, such as a prefab's from its bundle, has failed in either case.
    fn may_use_old_value(&self, record: &Record, waiter: Option<UntypedId>) -> bool {
        let Some(waiter) = waiter.and_then(|waiter| self.active_load(waiter)) else { return true };
        let is_same_file = record.path().is_some_and(|path| path.same_file(&waiter.tracker.path));
        record.is_in_use() && !(waiter.is_reload && is_same_file)
    }

    /// Counts the files and the transient error of the asset as those of the load that awaited it.
    fn record_use_of_result(&mut self, id: UntypedId, waiter: UntypedId) {
        let record = self.record(id);
        let mut files = record.files().clone();
        if let Some(path) = record.path() {
            files.push(path.with_label(""));
        }
        let transient_error = record.error().filter(|error| error.is_transient()).cloned();
        let predates_mount = record.predates_mount();
        if let Some(load) = self.active_load_mut(waiter) {
            load.files.include(&files);
            load.transient_errors.extend(transient_error);
            load.predates_mount |= predates_mount;
        }
    }

    /// Shows the waiter as waiting, and starts the awaited load past the concurrency cap. The
    /// waiter keeps its own place under the cap, so the two could deadlock otherwise.
    fn start_for_waiter(&mut self, id: UntypedId, waiter: UntypedId) {
        let Some(load) = self.active_load(waiter) else { return };
        load.tracker.mark_waiting();
        if load.awaits.contains_key(&id) {
            return;
        }
        let urgency = Urgency { skip_queue: true, priority: load.tracker.priority() };
        let handle = self.request_existing(id, urgency, RequestedBy::Waiter(waiter));
        if let Some(load) = self.active_load_mut(waiter) {
            load.awaits.insert(id, handle);
        }
    }
}
