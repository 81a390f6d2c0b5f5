//! When a load ends for its entities: once its value is in the arena, and none of its dependencies
//! is still on its first load.

use std::sync::Arc;

use super::Table;
use crate::base::error::Error;
use crate::load::{state::LoadState, tracker::LoadTracker};
use crate::store::UntypedId;

/// A load whose value is in the arena, and which waits for its dependencies.
pub(super) struct WaitingLoad {
    tracker: Arc<LoadTracker>,
    /// The dependencies that were loading when they were last listed. Only the last is checked, and
    /// they are listed again when none is left, so a check does not walk all of a large folder.
    loading: Vec<UntypedId>,
}

impl Table {
    /// The loads that have not ended, from the one with this serial on, the oldest first.
    pub fn trackers_from(&self, serial: u64) -> impl Iterator<Item = &Arc<LoadTracker>> {
        self.trackers.range(serial..).map(|(_, tracker)| tracker)
    }

    /// Ends a load whose result has been collected, or has it wait if its asset has dependencies.
    pub fn mark_collected(&mut self, tracker: Arc<LoadTracker>, error: Option<&Error>) {
        if let Some(error) = error {
            return self.end_tracker(&tracker, LoadState::Failed(error.clone()));
        }
        let id = tracker.id;
        if !self.get(id).is_some_and(|it| it.dependencies().is_some() && !it.is_loading()) {
            return self.end_tracker(&tracker, LoadState::Loaded);
        }
        self.stop_waiting_for_dependencies(id);
        tracker.advance(1.0);
        tracker.mark_waiting();
        self.waiting.insert(id, WaitingLoad { tracker, loading: Vec::new() });
        self.must_check_waiting = true;
    }

    /// Ends the waiting loads that have nothing left to wait for. Runs at the end of a collection,
    /// so that the values of their dependencies are in the arenas.
    pub fn end_waiting_loads(&mut self) {
        if !std::mem::take(&mut self.must_check_waiting) {
            return;
        }
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|&id, load| {
            while load.loading.pop_if(|id| !self.is_on_first_load(*id)).is_some() {}
            if load.loading.is_empty() {
                load.loading = self.with_dependencies(id);
                load.loading.retain(|&id| self.is_on_first_load(id));
            }
            if load.loading.is_empty() {
                self.end_tracker(&load.tracker, LoadState::Loaded);
            }
            !load.loading.is_empty()
        });
        self.waiting = waiting;
    }

    fn is_on_first_load(&self, id: UntypedId) -> bool {
        self.active_load(id).is_some_and(|load| !load.is_reload)
    }

    /// Ends the asset's waiting load, if it has one, because the asset is freed or loads again.
    pub(super) fn stop_waiting_for_dependencies(&mut self, id: UntypedId) {
        if !self.waiting.is_empty()
            && let Some(load) = self.waiting.remove(&id)
        {
            self.end_tracker(&load.tracker, LoadState::Loaded);
        }
    }

    /// Shows on a waiting load's entities the priority that it passes to its dependencies.
    pub(super) fn show_priority_while_waiting(&self, id: UntypedId) {
        if let Some(load) = self.waiting.get(&id)
            && let Some(urgency) = self.get(id).and_then(|it| it.owners().dependency_urgency())
        {
            load.tracker.set_priority(urgency.priority);
        }
    }

    pub(super) fn end_tracker(&mut self, tracker: &LoadTracker, end: LoadState) {
        tracker.set_end(end);
        self.trackers.remove(&tracker.serial);
    }

    /// Ends as cancelled every load that has not ended, so that no world keeps its entity.
    pub(super) fn end_all_trackers(&mut self) {
        self.waiting.clear();
        for tracker in std::mem::take(&mut self.trackers).into_values() {
            tracker.set_end(LoadState::Failed(Error::cancelled().in_file(&tracker.path)));
        }
    }
}
