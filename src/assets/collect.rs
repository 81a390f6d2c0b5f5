//! Keeping the arenas in step with the table, and telling the readers.

use super::Assets;
use crate::base::{error::ErrorKind, hash::FastSet};
use crate::load::{
    record::Record,
    state::LoadState,
    table::{Table, results::ArenaUpdate},
};
use crate::store::{UntypedId, event::EventKind};

/// The assets that got a value in one collection.
#[derive(Default)]
struct Collected {
    /// Those that had none before, if they have dependencies or dependents.
    added: Vec<UntypedId>,
    changed: Vec<UntypedId>,
}

impl Assets {
    /// Moves the results of ended loads into the arenas.
    pub(crate) fn collect(&mut self) {
        self.commit_staged();
        let pipeline = self.requester.0.clone();
        let mut table = pipeline.table.lock();
        self.follow_table(&mut table);
        let restored = self.make_restored_edits(&mut table);
        if !restored.is_empty() {
            self.follow_table(&mut table);
        }
        table.end_waiting_loads();
        let discarded = table.take_discarded();
        drop(table);
        drop((discarded, restored));
    }

    fn follow_table(&mut self, table: &mut Table) {
        if table.has_arena_updates() {
            table.apply_claim_changes();
            let collected = self.apply_updates(table);
            self.send_changed(table, &collected.changed);
            self.send_ready(table, collected);
        }
    }

    fn apply_updates(&mut self, table: &mut Table) -> Collected {
        let mut collected = Collected::default();
        for update in table.take_arena_updates() {
            let replaces_a_value = self.arenas.entry(update.id).is_some();
            let due =
                if replaces_a_value { table.defer_if_reloading(update) } else { Some(update) };
            if let Some(update) = due {
                self.apply_update(table, update, &mut collected);
            }
        }
        collected
    }

    fn apply_update(&mut self, table: &mut Table, update: ArenaUpdate, collected: &mut Collected) {
        let ArenaUpdate { id, tracker, error, is_edit, .. } = update;
        if let Some(tracker) = tracker {
            table.mark_collected(tracker, error.as_ref());
        }
        let Some(record) = table.get(id) else { return };
        if let Some(error) = error {
            if !record.is_intermediate() {
                if error.kind() != ErrorKind::Cancelled {
                    log::error!("{error}");
                }
                self.readers.send(id, EventKind::Failed(error));
            }
            return;
        }
        let Some(value) = record.value() else { return };
        match self.arenas.entry(id) {
            Some(entry) if entry.is(value) && !is_edit => return,
            None if record.is_intermediate() && !record.is_kept() => {
                return table.mark_left_out_of_arena(id);
            }
            _ => {}
        }
        let with_events = self.added_events.apply(table, id, value);
        let value = with_events.as_ref().unwrap_or(value);
        let bytes = if record.alias_of().is_some() { 0 } else { value.byte_size() };
        if let Some(old) = self.arenas.insert(record.asset_type(), id, value.clone(), bytes) {
            table.discard(old);
            collected.changed.push(id);
            if let Some(geometry) = id.typed() {
                self.requester.0.extents.note_replaced(geometry);
            }
            return;
        }
        self.readers.send(id, EventKind::Added);
        let has_dependencies = record.dependencies().is_some();
        if has_dependencies {
            self.waiting_for_dependencies.insert(id);
        } else {
            self.readers.send(id, EventKind::Ready);
        }
        if has_dependencies || record.dependents().next().is_some() {
            collected.added.push(id);
        }
    }

    /// Sends `Changed` or `DependencyChanged` once for each asset, after its dependencies.
    fn send_changed(&mut self, table: &Table, changed: &[UntypedId]) {
        let replaced: FastSet<_> = changed.iter().copied().collect();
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
    }

    /// Sends `Ready` for each asset whose last missing dependency has come.
    fn send_ready(&mut self, table: &Table, Collected { added, changed }: Collected) {
        if self.waiting_for_dependencies.is_empty() {
            return;
        }
        // Only an asset with a new value, or a dependent of one, can have become ready.
        for id in table.with_dependents(added.into_iter().chain(changed)) {
            if self.waiting_for_dependencies.contains(&id)
                && self.state_with_dependencies_in(table, id) == LoadState::Loaded
            {
                self.waiting_for_dependencies.remove(&id);
                self.readers.send(id, EventKind::Ready);
            }
        }
    }

    /// Cancels the loads that nobody wants, and frees the assets that nobody owns.
    pub(crate) fn release(&mut self) {
        self.commit_staged();
        loop {
            let mut table = self.requester.0.table.lock();
            let mut freed = table.release(self.cache_budget.is_some());
            if freed.is_empty()
                && self.cache_budget.is_none_or(|budget| self.arenas.bytes() > budget)
            {
                freed.extend(table.evict_oldest());
            }
            if freed.is_empty() {
                // Cancelled loads may have freed places under the concurrency cap.
                return self.requester.0.dispatch(&mut table);
            }
            drop(table);
            for (id, record) in freed {
                self.free(id, record);
            }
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
