//! Results entering the table.

use std::sync::Arc;

use super::Table;
use crate::base::error::{Error, ErrorKind, Result};
use crate::load::{files::Files, record::Dependencies, tracker::LoadTracker};
use crate::store::{UntypedHandle, UntypedId, Value};

/// Tells the next collection to bring the arena up to date with a record.
pub(crate) struct ArenaUpdate {
    pub id: UntypedId,
    pub tracker: Option<Arc<LoadTracker>>,
    pub error: Option<Error>,
    /// Reloads land together, once the last of them has ended.
    pub reload: bool,
}

/// What a load makes besides its value.
#[derive(Default)]
pub(crate) struct LoadOutput {
    pub dependencies: Dependencies,
    pub parts: Vec<Part>,
    /// The value holds a texture whose CPU copy was dropped.
    pub lacks_data: bool,
}

/// A sub-asset, waiting for its whole to succeed.
pub(crate) struct Part {
    pub handle: UntypedHandle,
    pub value: Value,
    pub dependencies: Vec<UntypedHandle>,
    pub transformed: bool,
}

impl Table {
    /// Ends the load of `ticket`, unless it has been cancelled or restarted.
    pub(in crate::load) fn finish(
        &mut self,
        tracker: &Arc<LoadTracker>,
        result: Result<Value>,
        output: LoadOutput,
    ) {
        let id = tracker.id;
        let current = self.active_load_of(tracker).is_some();
        let Some(active) = current.then(|| self.detach_load(id)).flatten() else {
            self.discarded.extend(output.parts.into_iter().map(|part| part.value).chain(result));
            return;
        };
        let LoadOutput { mut dependencies, parts, lacks_data } = output;
        let result = match (result, self.find_cycle(id, &dependencies.loads)) {
            (Ok(value), Some(cycle)) => {
                self.discarded.push(value);
                Err(self.cycle_error(cycle).in_file(&tracker.path))
            }
            // What it follows may have changed since the job looked.
            (Ok(value), None) => {
                match dependencies.follows.and_then(|id| self.record(id).value.clone()) {
                    Some(newest) => {
                        self.discarded.push(value);
                        Ok(newest)
                    }
                    None => Ok(value),
                }
            }
            (failed, _) => failed,
        };
        let (reload, mut files) = (active.reload, active.files);
        let error = result.as_ref().err().cloned();
        match result {
            Ok(value) => {
                files.compact();
                let mut replaced = Vec::new();
                for part in parts {
                    dependencies.parts.push(part.handle.clone());
                    self.record(part.handle.id()).predates_mount = active.predates_mount;
                    replaced.extend(self.store_part(id, part, &files, reload));
                }
                self.reload_labels_of(id, replaced);
                self.set_dependencies(id, dependencies);
                self.set_value(id, value, reload);
                self.record(id).cpu_copy_dropped = lacks_data;
                if self.record(id).pinned {
                    // An inserted value owes nothing to the file at its path.
                    files.clear();
                }
            }
            Err(error) => {
                self.discarded.extend(parts.into_iter().map(|part| part.value));
                // The old value stays, so what it was made from still counts.
                files.include(&self.record(id).files);
                files.compact();
                self.set_error(id, error);
                if self.record(id).pinned && !reload {
                    // An insertion that brought no value has nothing to keep.
                    self.pin(id, false);
                }
            }
        }
        let record = self.record(id);
        record.files = files;
        let keeps_old_value = error.is_some() && record.value.is_some();
        record.predates_mount = active.predates_mount || (keeps_old_value && record.predates_mount);
        self.track_passing_failure(id);
        self.arena_updates.push(ArenaUpdate { id, tracker: Some(active.tracker), error, reload });
    }

    /// Returns the part's id if it had another value, though no file was known to have changed.
    fn store_part(
        &mut self,
        whole: UntypedId,
        part: Part,
        files: &Files,
        reload: bool,
    ) -> Option<UntypedId> {
        let id = part.handle.id();
        let record = self.record(id);
        if record.pinned {
            self.discarded.push(part.value);
            return None;
        }
        record.part_of = Some(whole);
        // The file is imported again for another label or part, which must not disturb this one.
        let unaffected = record.active.is_none() && !record.outdated;
        if unaffected && (record.edited || record.cpu_copy_dropped) {
            self.discarded.push(part.value);
            return None;
        }
        let differs = record.value.as_ref().is_some_and(|old| !Arc::ptr_eq(old, &part.value));
        let reload = reload || record.active.as_ref().is_some_and(|active| active.reload);
        let dependencies = Dependencies { parts: part.dependencies, ..Dependencies::default() };
        // A part that has changed lands together with the labels that are reloaded for it.
        self.put(id, part.value, dependencies, reload || differs);
        self.record(id).files = files.clone();
        (unaffected && differs).then_some(id)
    }

    /// Loads again the labels of `whole` that hold one of these parts. They come from an earlier
    /// import, in which the same part may have belonged to another node.
    fn reload_labels_of(&mut self, whole: UntypedId, parts: Vec<UntypedId>) {
        let Some(file) = self.record(whole).path().cloned().filter(|_| !parts.is_empty()) else {
            return;
        };
        for part in parts {
            for id in Vec::from_iter(self.record(part).dependents.iter().copied()) {
                let dependent = self.record(id);
                let is_label = dependent
                    .path()
                    .is_some_and(|path| path.label().is_some() && path.same_file(&file));
                if id.type_id == whole.type_id
                    && is_label
                    && dependent.active.is_none()
                    && !dependent.pinned
                {
                    self.begin_load(id, 0);
                    self.requeue(id);
                }
            }
        }
    }

    /// Gives a record its value from outside its own load, which ends if there is one.
    pub fn put(&mut self, id: UntypedId, value: Value, dependencies: Dependencies, reload: bool) {
        let tracker = self.detach_load(id).map(|active| active.tracker);
        if let Some(tracker) = &tracker {
            tracker.cancelled.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        self.forget_passing_failure(id);
        self.record(id).files.clear();
        self.set_dependencies(id, dependencies);
        self.set_value(id, value, reload);
        self.arena_updates.push(ArenaUpdate { id, tracker, error: None, reload });
    }

    /// Sets the value of an asset and of those that follow it.
    pub fn set_value(&mut self, id: UntypedId, value: Value, reload: bool) {
        let record = self.record(id);
        let old = record.value.replace(value.clone());
        (record.error, record.lent, record.cpu_copy_dropped) = (None, false, false);
        record.edited = false;
        record.outdated = false;
        record.wakers.drain(..).for_each(std::task::Waker::wake);
        self.discarded.extend(old);
        let dependents = self.records.get(id).into_iter().flat_map(|record| &record.dependents);
        let follows = |dependent: &&UntypedId| {
            self.records.get(**dependent).and_then(|r| r.follows()) == Some(id)
        };
        for follower in dependents.filter(follows).copied().collect::<Vec<_>>() {
            self.set_value(follower, value.clone(), reload);
            self.arena_updates.push(ArenaUpdate {
                id: follower,
                tracker: None,
                error: None,
                reload,
            });
        }
    }

    /// Notes that the value is the user's. It is `outdated` if a reload is about to replace it.
    pub fn mark_edited(&mut self, id: UntypedId, outdated: bool) {
        let record = self.record(id);
        record.edited = true;
        record.outdated = outdated;
    }

    pub(in crate::load) fn set_error(&mut self, id: UntypedId, error: Error) {
        let serial = self.serial;
        let record = self.record(id);
        record.error = Some(error);
        record.failed_at = serial;
        record.wakers.drain(..).for_each(std::task::Waker::wake);
    }

    pub(in crate::load) fn cycle_error(&self, through: UntypedId) -> Error {
        let path = self.records.get(through).and_then(|record| record.path());
        let name = path.map_or("an asset in memory", |path| path.as_str());
        Error::new(
            ErrorKind::Cycle,
            format_args!("it depends on itself through {name}: the loads form a cycle"),
        )
    }
}
