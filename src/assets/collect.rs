//! Keeping the arenas in step with the table, and telling the readers.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Assets;
use crate::base::error::ErrorKind;
use crate::load::{record::Record, settle::Landing, table::Table, ticket::LoadState};
use crate::store::{UntypedId, event::EventKind};

impl Assets {
    /// Moves the results of ended loads into the arenas.
    pub(crate) fn collect(&mut self) {
        let pipeline = self.requester.0.clone();
        let mut table = pipeline.table.lock();
        if !table.landings.is_empty() {
            table.read_mail();
            self.land_all(&mut table);
        }
        let discarded = std::mem::take(&mut table.discarded);
        drop(table);
        drop(discarded);
    }

    fn land_all(&mut self, table: &mut Table) {
        let (mut added, mut changed) = (Vec::new(), Vec::new());
        for landing in std::mem::take(&mut table.landings) {
            // A reload replaces values only when all of it has ended, so that no frame sees half.
            if landing.reload && table.reloading > 0 && self.arenas.entry(landing.id).is_some() {
                table.landings.push(landing);
            } else {
                self.land(table, landing, &mut added, &mut changed);
            }
        }
        let replaced: FxHashSet<_> = changed.iter().copied().collect();
        for id in table.with_dependents(changed.iter().copied()) {
            if replaced.contains(&id) {
                self.readers.send(id, EventKind::Changed);
                // Its new value may need assets that the old one did not.
                if self.deep_state(table, id) != LoadState::Loaded {
                    self.unready.insert(id);
                }
            } else if self.arenas.entry(id).is_some() {
                self.readers.send(id, EventKind::DependencyChanged);
            }
        }
        if self.unready.is_empty() {
            return;
        }
        // Only what lies above a new value can have become ready.
        for id in table.with_dependents(added.into_iter().chain(changed)) {
            if self.unready.contains(&id) && self.deep_state(table, id) == LoadState::Loaded {
                self.unready.remove(&id);
                self.readers.send(id, EventKind::Ready);
            }
        }
    }

    fn land(
        &mut self,
        table: &mut Table,
        landing: Landing,
        added: &mut Vec<UntypedId>,
        changed: &mut Vec<UntypedId>,
    ) {
        let Landing { id, ticket, error, .. } = landing;
        if let Some(ticket) = ticket {
            table.end_ticket(&ticket, error.clone().map_or(LoadState::Loaded, LoadState::Failed));
        }
        let Some(record) = table.records.get_mut(id) else { return };
        // A step of another load, such as a model's buffer, is that load's to report.
        let of_interest = record.asked_for || !record.holders.is_empty();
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
        record.passed_over = present.is_none() && !record.is_kept() && !of_interest;
        if present == Some(true) || record.passed_over {
            return;
        }
        let bytes = if record.follows().is_some() { 0 } else { value.byte_size() };
        let (has_links, has_holders) = (record.links.is_some(), !record.holders.is_empty());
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
                if has_links {
                    self.unready.insert(id);
                } else {
                    self.readers.send(id, EventKind::Ready);
                }
                if has_links || has_holders {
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
        self.unready.remove(&id);
        drop(record);
    }
}
