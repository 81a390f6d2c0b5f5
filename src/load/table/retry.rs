//! Loading again what failed with a transient error.

use super::Table;
use crate::base::error::{Error, ErrorKind};
use crate::load::record::Record;
use crate::store::UntypedId;

/// Whether the asset's newest load failed, and another might not.
fn is_worth_retrying(record: &Record) -> bool {
    let Some(error) = record.error() else { return false };
    let may_exist_now = record.predates_mount() && error.kind() == ErrorKind::NotFound;
    !record.is_pinned() && (error.is_transient() || may_exist_now)
}

impl Table {
    /// Loads an asset and its dependencies again, where they failed with a transient error.
    ///
    /// If the load of `parent` asks, only what failed before that load began is retried. So a
    /// loader that asks for a file many times does not multiply the tries.
    pub fn retry(&mut self, id: UntypedId, parent: Option<UntypedId>) {
        let Some(record) = self.get(id) else { return };
        let ids = if record.dependencies().is_some() && !self.transient_failures.is_empty() {
            self.with_dependencies(id)
        } else if record.error().is_some() {
            vec![id]
        } else {
            return;
        };
        let (began, depth) = match parent.and_then(|parent| self.active_load(parent)) {
            Some(parent) => (parent.tracker.serial, parent.depth + 1),
            None => (u64::MAX, 0),
        };
        for id in ids {
            let is_due = |record: &Record| is_worth_retrying(record) && record.failed_before(began);
            if self.get(id).is_some_and(is_due) {
                self.queue_load(id, depth);
            }
        }
    }

    /// Runs when a load has ended. If it failed with a transient error, lists it under its files. If
    /// it was asked for and succeeded, its file is back, so the loads under that file are retried.
    pub(super) fn track_transient_failure(&mut self, id: UntypedId) {
        let Some(record) = self.records.get(id) else { return };
        match record.error() {
            Some(error) if error.is_transient() => {
                for file in record.files().to_vec() {
                    self.transient_failures.entry(file).or_default().insert(id);
                }
            }
            None if record.was_asked_for() && !self.transient_failures.is_empty() => {
                let file = record.path().map(|path| path.with_label(""));
                let failed = file.and_then(|file| self.transient_failures.get(&file));
                for id in Vec::from_iter(failed.into_iter().flatten().copied()) {
                    let is_due = |it: &Record| is_worth_retrying(it) && !it.owners().is_empty();
                    if self.get(id).is_some_and(is_due) {
                        self.queue_load(id, 0);
                    }
                }
            }
            _ => {}
        }
    }

    /// Takes an asset off the lists of failed loads.
    pub(super) fn forget_transient_failure(&mut self, id: UntypedId) {
        let Some(record) = self.get(id) else { return };
        if !record.error().is_some_and(Error::is_transient) {
            return;
        }
        for file in &record.files().to_vec() {
            if let Some(failed) = self.transient_failures.get_mut(file) {
                failed.remove(&id);
                if failed.is_empty() {
                    self.transient_failures.remove(file);
                }
            }
        }
    }
}
