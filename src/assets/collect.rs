//! Keeping the arenas in step with the table, and telling the readers.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Assets;
use crate::base::error::ErrorKind;
use crate::load::{
    record::Record,
    state::LoadState,
    table::{Table, results::ArenaUpdate},
};
use crate::store::{UntypedId, event::EventKind};

impl Assets {
    /// Moves the results of ended loads into the arenas.
    pub(crate) fn collect(&mut self) {
        let pipeline = self.requester.0.clone();
        let mut table = pipeline.table.lock();
        if !table.arena_updates.is_empty() {
            table.apply_claim_changes();
            self.apply_updates(&mut table);
        }
        let discarded = std::mem::take(&mut table.discarded);
        drop(table);
        drop(discarded);
    }

    fn apply_updates(&mut self, table: &mut Table) {
        let (mut added, mut changed) = (Vec::new(), Vec::new());
        for update in std::mem::take(&mut table.arena_updates) {
            // A reload replaces values only when all of it has ended, so that no frame sees half.
            if update.reload && table.reloading > 0 && self.arenas.entry(update.id).is_some() {
                table.arena_updates.push(update);
            } else {
                self.apply_update(table, update, &mut added, &mut changed);
            }
        }
        let replaced: FxHashSet<_> = changed.iter().copied().collect();
        for id in table.with_dependents(changed.iter().copied()) {
            if replaced.contains(&id) {
                self.readers.send(id, EventKind::Changed);
                // Its new value may need assets that the old one did not.
                if self.state_with_dependencies_in(table, id) != LoadState::Loaded {
                    self.waiting_for_dependencies.insert(id);
                }
            } else if self.arenas.entry(id).is_some() {
                self.readers.send(id, EventKind::DependencyChanged);
            }
        }
        if self.waiting_for_dependencies.is_empty() {
            return;
        }
        // Only what lies above a new value can have become ready.
        for id in table.with_dependents(added.into_iter().chain(changed)) {
            if self.waiting_for_dependencies.contains(&id)
                && self.state_with_dependencies_in(table, id) == LoadState::Loaded
            {
                self.waiting_for_dependencies.remove(&id);
                self.readers.send(id, EventKind::Ready);
            }
        }
    }

    fn apply_update(
        &mut self,
        table: &mut Table,
        update: ArenaUpdate,
        added: &mut Vec<UntypedId>,
        changed: &mut Vec<UntypedId>,
    ) {
        let ArenaUpdate { id, tracker, error, .. } = update;
        if let Some(tracker) = tracker {
            table.end_tracker(&tracker, error.clone().map_or(LoadState::Loaded, LoadState::Failed));
        }
        let Some(record) = table.records.get_mut(id) else { return };
        // A step of another load, such as a model's buffer, is that load's to report.
        let of_interest = record.asked_for || !record.dependents.is_empty();
        if let Some(error) = error {
            if of_interest {
                if error.kind() != ErrorKind::Cancelled {
                    log::error!("{error}");
                }
                self.readers.send(id, EventKind::Failed(error));
            }
            return;
        }
        let Some(value) = record.value.clone() else { return };
        let present = self.arenas.entry(id).map(|entry| Arc::ptr_eq(&entry.value, &value));
        record.left_out_of_arena = present.is_none() && !record.is_kept() && !of_interest;
        if present == Some(true) || record.left_out_of_arena {
            return;
        }
        let bytes = if record.follows().is_some() { 0 } else { value.byte_size() };
        let (has_dependencies, has_dependents) =
            (record.dependencies.is_some(), !record.dependents.is_empty());
        match self.arenas.insert(id, value, bytes) {
            Some(old) => {
                table.discarded.push(old);
                changed.push(id);
                if let Some(geometry) = id.typed() {
                    self.requester.0.extents.note_replaced(geometry);
                }
            }
            None => {
                self.readers.send(id, EventKind::Added);
                if has_dependencies {
                    self.waiting_for_dependencies.insert(id);
                } else {
                    self.readers.send(id, EventKind::Ready);
                }
                if has_dependencies || has_dependents {
                    added.push(id);
                }
            }
        }
    }

    /// Cancels the loads that nobody wants, and frees the assets that nobody owns.
    pub(crate) fn release(&mut self) {
        loop {
            let mut table = self.requester.0.table.lock();
            let mut freed = table.release(self.cache_budget.is_some());
            if freed.is_empty()
                && self.cache_budget.is_none_or(|budget| self.arenas.bytes() > budget)
            {
                freed.extend(table.evict_oldest());
            }
            if freed.is_empty() {
                // Cancelled loads have left places under the cap.
                return self.requester.0.dispatch(&mut table);
            }
            drop(table);
            freed.into_iter().for_each(|(id, record)| self.free(id, record));
        }
    }

    fn free(&mut self, id: UntypedId, record: Record) {
        if self.arenas.remove(id).is_some() {
            self.readers.send(id, EventKind::Removed);
        }
        if let Some(geometry) = id.typed() {
            self.requester.0.extents.note_freed(geometry);
        }
        self.waiting_for_dependencies.remove(&id);
        drop(record);
    }
}
