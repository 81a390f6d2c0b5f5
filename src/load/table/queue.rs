//! The life of an active load: its creation, its place in the queue, its start and its end.

use std::{cmp::Reverse, sync::Arc};

use super::{
    Table,
    active_load::{ActiveLoad, Schedule},
};
use crate::base::error::Error;
use crate::load::{
    record::AssetKey, requirements::Requirements, state::LoadState, tracker::LoadTracker,
};
use crate::platform::task_queue::Task;
use crate::store::{UntypedId, claim::Urgency, id::AssetType};

/// What a worker needs to run one load.
pub(in crate::load) struct Job {
    pub asset_type: AssetType,
    pub key: AssetKey,
    pub tracker: Arc<LoadTracker>,
    /// How many loads lie between this one and a user's request.
    pub depth: usize,
    pub requirements: Requirements,
}

impl Table {
    pub fn set_concurrency(&mut self, loads: usize) {
        self.concurrency = loads;
    }

    /// Creates the load of a record that has a key and is not loading. It is not queued yet.
    pub(super) fn begin_load(&mut self, id: UntypedId, depth: usize) {
        if self.closed {
            return;
        }
        self.forget_transient_failure(id);
        self.stop_waiting_for_dependencies(id);
        self.serial += 1;
        let serial = self.serial;
        let label_of = self.begin_label_load(id);
        let record = self.record(id);
        let path = record.path().expect("only an asset with a path is loaded");
        let tracker = Arc::new(LoadTracker::new(id, path.clone(), serial));
        let is_reload = record.value().is_some();
        record.begin_load(ActiveLoad::new(tracker.clone(), depth, is_reload, label_of));
        self.reloading += usize::from(is_reload);
        self.trackers.insert(serial, tracker);
    }

    /// Creates and queues the load of a record that has a key and is not loading.
    pub(super) fn queue_load(&mut self, id: UntypedId, depth: usize) {
        self.begin_load(id, depth);
        self.requeue(id);
    }

    /// Moves a load to where its urgency belongs in the queue, or out of it if nobody wants it.
    pub(super) fn requeue(&mut self, id: UntypedId) {
        let Some(record) = self.records.get_mut(id) else { return };
        let Some(load) = record.active_load() else { return };
        // An asset that is in use reloads even if no request for it is left.
        let is_wanted_reload = load.is_reload && record.is_kept();
        let requested = record.owners().urgency().or(is_wanted_reload.then(Urgency::default));
        let urgency = requested.map(|requested| record.owners().steered(requested));
        let Some(load) = record.active_load_mut() else { return };
        match urgency {
            Some(urgency) => load.tracker.set_priority(urgency.priority),
            None => self.release_candidates.push(id),
        }
        let serial = load.tracker.serial;
        match load.schedule {
            Schedule::Running { .. } => return,
            Schedule::Queued(old) if Some(old) == urgency => return,
            Schedule::Queued(old) => drop(self.queue.remove(&(Reverse(old), serial))),
            Schedule::Unqueued => {}
        }
        load.schedule = urgency.map_or(Schedule::Unqueued, Schedule::Queued);
        if let Some(urgency) = urgency {
            self.queue.insert((Reverse(urgency), serial), id);
        }
    }

    /// Starts queued loads, the most urgent first, for as long as the concurrency cap allows.
    pub(in crate::load) fn start_queued(&mut self, spawn: impl Fn(Job) -> Task<()>) {
        while let Some(first) = self.queue.first_entry() {
            let (Reverse(urgency), _) = *first.key();
            let counted = !urgency.skip_queue;
            if counted && self.running >= self.concurrency {
                return;
            }
            let id = first.remove();
            self.start(id, counted, &spawn);
        }
    }

    /// Replaces any load of the asset by one that starts at once, past the concurrency cap.
    pub(in crate::load) fn start_now(
        &mut self,
        id: UntypedId,
        spawn: impl FnOnce(Job) -> Task<()>,
    ) {
        self.abort_load(id);
        self.begin_load(id, 0);
        self.start(id, false, spawn);
    }

    /// Starts an active load that is not in the queue.
    fn start(&mut self, id: UntypedId, counted: bool, spawn: impl FnOnce(Job) -> Task<()>) {
        let record = self.record(id);
        let asset_type = record.asset_type();
        let Some(key) = record.key().cloned() else { return };
        let Some(load) = record.active_load_mut() else { return };
        load.tracker.mark_started();
        let job = Job {
            asset_type,
            key,
            tracker: load.tracker.clone(),
            depth: load.depth,
            requirements: load.requirements.for_run(),
        };
        load.schedule = Schedule::Running { _task: spawn(job), counted };
        self.running += usize::from(counted);
    }

    /// Takes an active load from its record, and frees its place in the queue or under the cap.
    pub(super) fn detach_load(&mut self, id: UntypedId) -> Option<Box<ActiveLoad>> {
        let mut load = self.records.get_mut(id)?.take_active_load()?;
        if let Some(file) = load.label_of.take() {
            self.end_label_load(file);
        }
        match load.schedule {
            Schedule::Unqueued => {}
            Schedule::Queued(urgency) => {
                self.queue.remove(&(Reverse(urgency), load.tracker.serial));
            }
            Schedule::Running { counted, .. } => self.running -= usize::from(counted),
        }
        self.reloading -= usize::from(load.is_reload);
        self.must_check_waiting = true;
        Some(load)
    }

    /// Stops the asset's load, if it has one, and discards whatever that would have made.
    pub(super) fn abort_load(&mut self, id: UntypedId) {
        if let Some(load) = self.detach_load(id) {
            load.tracker.cancel();
            let error = Error::cancelled().in_file(&load.tracker.path);
            self.end_tracker(&load.tracker, LoadState::Failed(error));
        }
    }
}
