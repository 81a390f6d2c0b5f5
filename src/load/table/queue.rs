//! Loads in flight: their place in the queue, their start under the cap, and their end.

use std::{
    cmp::Reverse,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::Table;
use crate::base::error::Error;
use crate::load::{record::ActiveLoad, state::LoadState, tracker::LoadTracker};
use crate::store::UntypedId;

impl Table {
    pub(in crate::load) fn active_load(&mut self, id: UntypedId) -> Option<&mut ActiveLoad> {
        self.records.get_mut(id)?.active.as_deref_mut()
    }

    /// The flight of this very ticket, unless it has been cancelled or restarted.
    pub(in crate::load) fn active_load_of(
        &mut self,
        tracker: &LoadTracker,
    ) -> Option<&mut ActiveLoad> {
        self.active_load(tracker.id).filter(|active| active.tracker.serial == tracker.serial)
    }

    /// The asset's load, if one is in flight.
    pub fn tracker(&self, id: UntypedId) -> Option<&Arc<LoadTracker>> {
        Some(&self.records.get(id)?.active.as_ref()?.tracker)
    }

    /// How far the asset's load has come; 1 if its value only waits to be collected.
    pub fn progress(&self, id: UntypedId) -> f32 {
        let ended = self.records.get(id).is_some_and(|record| record.value.is_some());
        self.tracker(id).map_or(f32::from(ended), |tracker| tracker.progress())
    }

    /// Begins a load for a record that has a key and no flight. [`requeue`](Self::requeue) queues it.
    pub(in crate::load) fn begin_load(&mut self, id: UntypedId, depth: usize) {
        if self.closed {
            return;
        }
        self.forget_passing_failure(id);
        self.serial += 1;
        let serial = self.serial;
        let label_of = self.begin_label_load(id);
        let record = self.record(id);
        let path = record.path().expect("only an asset with a path is loaded");
        let tracker = Arc::new(LoadTracker::new(id, path.clone(), serial));
        let reload = record.value.is_some();
        let active = ActiveLoad { reload, label_of, ..ActiveLoad::new(tracker.clone(), depth) };
        record.active = Some(Box::new(active));
        record.error = None;
        self.reloading += usize::from(reload);
        self.trackers.insert(serial, tracker);
    }

    /// Puts a load where its highest want belongs, or out of the queue if nobody wants it.
    pub(in crate::load) fn requeue(&mut self, id: UntypedId) {
        let Some(record) = self.records.get_mut(id) else { return };
        let Some(active) = &mut record.active else { return };
        let is_wanted_reload = active.reload && (record.owners > 0 || record.pinned);
        let urgency = record.urgencies.highest().or(is_wanted_reload.then(Default::default));
        match urgency {
            Some(urgency) => active.tracker.priority.store(urgency.priority, Relaxed),
            None => self.release_candidates.push(id),
        }
        if active.task.is_none() && active.queued_as != urgency {
            let serial = active.tracker.serial;
            if let Some(old) = std::mem::replace(&mut active.queued_as, urgency) {
                self.queue.remove(&(Reverse(old), serial));
            }
            self.queue.extend(urgency.map(|urgency| ((Reverse(urgency), serial), id)));
        }
    }

    /// Takes the next load that may start off the queue.
    pub(in crate::load) fn next_to_start(&mut self) -> Option<UntypedId> {
        let first = self.queue.first_entry()?;
        let counted = !first.key().0.0.skip_queue;
        if counted && self.counted >= self.cap {
            return None;
        }
        let id = first.remove();
        self.counted += usize::from(counted);
        let active = self.active_load(id).expect("a queued load has a flight");
        (active.queued_as, active.counted) = (None, counted);
        Some(id)
    }

    /// Frees a load's place in the queue or under the cap.
    pub(in crate::load) fn detach_load(&mut self, id: UntypedId) -> Option<Box<ActiveLoad>> {
        let mut active = self.records.get_mut(id)?.active.take()?;
        if let Some(file) = active.label_of.take() {
            self.end_label_load(file);
        }
        if let Some(urgency) = active.queued_as {
            self.queue.remove(&(Reverse(urgency), active.tracker.serial));
        }
        self.counted -= usize::from(active.counted);
        self.reloading -= usize::from(active.reload);
        Some(active)
    }

    /// Stops a load and forgets whatever it would have made.
    pub(in crate::load) fn abort_load(&mut self, id: UntypedId) {
        if let Some(ActiveLoad { tracker, .. }) = self.detach_load(id).as_deref() {
            tracker.cancelled.store(true, Relaxed);
            self.end_tracker(tracker, LoadState::Failed(Error::cancelled().in_file(&tracker.path)));
        }
    }

    pub fn end_tracker(&mut self, tracker: &LoadTracker, end: LoadState) {
        let _ = tracker.end.set(end);
        self.trackers.remove(&tracker.serial);
    }
}
