//! Storing the results of loads, and listing them for the arenas.

use std::sync::Arc;

use super::{Table, active_load::ActiveLoad};
use crate::base::error::{Error, Result};
use crate::load::{
    dependencies::Dependencies, files::Files, record::Retention, requirements::Requirements,
    tracker::LoadTracker,
};
use crate::store::{UntypedHandle, UntypedId, Value};

/// Tells the next collection to bring the arena up to date with a record.
pub(crate) struct ArenaUpdate {
    pub id: UntypedId,
    /// The load that ends with this update, if any.
    pub tracker: Option<Arc<LoadTracker>>,
    pub error: Option<Error>,
    /// Whether the value was edited in place, and so has changed even if the arena has it already.
    pub is_edit: bool,
    /// Reloads reach the arenas together, once the last of them has ended.
    is_reload: bool,
}

impl ArenaUpdate {
    pub(super) fn new_value(id: UntypedId, is_reload: bool) -> Self {
        Self { id, tracker: None, error: None, is_edit: false, is_reload }
    }

    pub(super) fn edit(id: UntypedId) -> Self {
        Self { is_edit: true, ..Self::new_value(id, false) }
    }

    pub(super) fn failure(id: UntypedId, error: Error) -> Self {
        Self { id, tracker: None, error: Some(error), is_edit: false, is_reload: false }
    }

    pub(super) fn is_reload(&self) -> bool {
        self.is_reload
    }
}

/// What a load makes besides its value.
#[derive(Default)]
pub(crate) struct LoadOutput {
    pub dependencies: Dependencies,
    pub parts: Vec<Part>,
    /// Whether the value holds a texture whose CPU copy was dropped.
    pub lacks_data: bool,
}

/// A sub-asset, which is stored only if the load of its whole succeeds.
pub(crate) struct Part {
    pub handle: UntypedHandle,
    pub value: Value,
    pub dependencies: Vec<UntypedHandle>,
    /// Whether the transformers have run on it.
    pub transformed: bool,
}

impl Table {
    /// Ends the load of `tracker`, which ran with the requirements `ran_with`. If it has been
    /// cancelled or restarted meanwhile, the result is discarded.
    pub(in crate::load) fn finish(
        &mut self,
        tracker: &LoadTracker,
        ran_with: &Requirements,
        mut result: Result<Value>,
        output: LoadOutput,
    ) {
        self.restart_if_insufficient(tracker, ran_with, &mut result, &output);
        let id = tracker.id;
        let is_current = self.active_load_of(tracker).is_some();
        let Some(mut load) = is_current.then(|| self.detach_load(id)).flatten() else {
            self.discarded.extend(output.parts.into_iter().map(|part| part.value).chain(result));
            return;
        };
        let error = match result.and_then(|value| self.check_value(tracker, value, &output)) {
            Ok(value) => {
                self.store_success(&mut load, value, output);
                None
            }
            Err(error) => {
                self.discarded.extend(output.parts.into_iter().map(|part| part.value));
                self.store_failure(&mut load, error.clone());
                Some(error)
            }
        };
        self.track_transient_failure(id);
        let tracker = Some(load.tracker);
        self.arena_updates.push(ArenaUpdate {
            id,
            tracker,
            error,
            is_edit: false,
            is_reload: load.is_reload,
        });
    }

    /// Starts a load over if its result does not serve a request that has joined it since it
    /// started.
    fn restart_if_insufficient(
        &mut self,
        tracker: &LoadTracker,
        ran_with: &Requirements,
        result: &mut Result<Value>,
        output: &LoadOutput,
    ) {
        let target = output.dependencies.alias_of;
        let lacks_data = ran_with.data_optional
            && (output.lacks_data || target.is_some_and(|id| self.is_cpu_copy_dropped(id)));
        let Some(load) = self.active_load_of(tracker) else { return };
        if result.is_err() && ran_with.check_budget().is_err() {
            if !load.requirements.remove_exhausted_budgets() {
                // The image is not at fault, and a cancelled load starts again at the next request.
                *result = Err(Error::cancelled());
                return;
            }
        } else if !lacks_data || load.requirements.data_optional {
            return;
        }
        let requirements = std::mem::take(&mut load.requirements);
        let depth = load.depth;
        self.abort_load(tracker.id);
        self.queue_load(tracker.id, depth);
        if let Some(load) = self.active_load_mut(tracker.id) {
            load.requirements = requirements;
        }
    }

    /// The value to store for a loader that has succeeded, or an error if it depends on itself.
    fn check_value(
        &mut self,
        tracker: &LoadTracker,
        value: Value,
        output: &LoadOutput,
    ) -> Result<Value> {
        if let Some(cycle) = self.find_cycle(tracker.id, &output.dependencies.loads) {
            self.discard(value);
            return Err(self.cycle_error(cycle).in_file(&tracker.path));
        }
        // The target of an alias may have changed since the worker read it.
        match output.dependencies.alias_of.and_then(|target| self.value(target)).cloned() {
            Some(newest) => {
                self.discard(value);
                Ok(newest)
            }
            None => Ok(value),
        }
    }

    fn store_success(&mut self, load: &mut ActiveLoad, value: Value, output: LoadOutput) {
        let id = load.tracker.id;
        let LoadOutput { mut dependencies, parts, lacks_data } = output;
        load.files.compact();
        let mut replaced = Vec::new();
        for part in parts {
            dependencies.parts.push(part.handle.clone());
            replaced.extend(self.store_part(load, part));
        }
        self.reload_labels_of(id, replaced);
        self.set_dependencies(id, dependencies);
        self.set_value(id, value, load.is_reload);
        let record = self.record(id);
        if lacks_data && let Some(value) = record.take_value() {
            record.drop_cpu_copy(value);
        }
        // An inserted value does not come from the file at its path.
        let files = std::mem::take(&mut load.files);
        record.set_files(if record.is_pinned() { Files::default() } else { files });
        record.set_predates_mount(load.predates_mount);
    }

    fn store_failure(&mut self, load: &mut ActiveLoad, error: Error) {
        let id = load.tracker.id;
        self.set_error(id, error);
        let record = self.record(id);
        // An old value stays, so the files that it was made from still count.
        load.files.include(record.files());
        load.files.compact();
        record.set_files(std::mem::take(&mut load.files));
        let old_predates_mount = record.value().is_some() && record.predates_mount();
        record.set_predates_mount(load.predates_mount || old_predates_mount);
        if record.is_pinned() && !load.is_reload {
            // An insertion that brought no value has nothing to keep.
            self.pin(id, false);
        }
    }

    /// Stores a sub-asset of the load `whole`. Returns its id if it had another value before,
    /// though no file was known to have changed.
    fn store_part(&mut self, whole: &ActiveLoad, part: Part) -> Option<UntypedId> {
        let id = part.handle.id();
        let record = self.record(id);
        record.set_predates_mount(whole.predates_mount);
        if record.is_pinned() {
            self.discard(part.value);
            return None;
        }
        record.set_part_of(whole.tracker.id);
        // When the file is imported again for another label, this part keeps what was done to it.
        let is_up_to_date = !record.is_loading() && !record.is_outdated();
        if is_up_to_date && (record.is_edited() || record.is_cpu_copy_dropped()) {
            self.discard(part.value);
            return None;
        }
        let differs = record.value().is_some_and(|old| !Arc::ptr_eq(old, &part.value));
        let is_reload = whole.is_reload || record.active_load().is_some_and(|load| load.is_reload);
        let dependencies = Dependencies { parts: part.dependencies, ..Dependencies::default() };
        // A changed part reaches the arena together with the labels that are reloaded for it.
        self.put(id, part.value, dependencies, is_reload || differs);
        self.record(id).set_files(whole.files.clone());
        (is_up_to_date && differs).then_some(id)
    }

    /// Reloads the labels of `whole` that hold one of these parts. They come from an earlier
    /// import, in which the same part may have belonged to another node.
    fn reload_labels_of(&mut self, whole: UntypedId, parts: Vec<UntypedId>) {
        if parts.is_empty() {
            return;
        }
        let Some(file) = self.path(whole).cloned() else { return };
        for part in parts {
            for id in Vec::from_iter(self.record(part).dependents()) {
                let dependent = self.record(id);
                let is_label = dependent
                    .path()
                    .is_some_and(|path| path.label().is_some() && path.same_file(&file));
                let may_reload = !dependent.is_loading() && !dependent.is_pinned();
                if id.type_id == whole.type_id && is_label && may_reload {
                    self.queue_load(id, 0);
                }
            }
        }
    }

    /// Gives a record a value that its own load did not make. That load ends, if there is one.
    pub fn put(
        &mut self,
        id: UntypedId,
        value: Value,
        dependencies: Dependencies,
        is_reload: bool,
    ) {
        let tracker = self.detach_load(id).map(|load| load.tracker);
        if let Some(tracker) = &tracker {
            tracker.cancel();
        }
        self.forget_transient_failure(id);
        self.record(id).set_files(Files::default());
        self.set_dependencies(id, dependencies);
        self.set_value(id, value, is_reload);
        self.arena_updates.push(ArenaUpdate {
            id,
            tracker,
            error: None,
            is_edit: false,
            is_reload,
        });
    }

    /// Gives a record that has no value one that was loaded from its file elsewhere.
    pub fn put_if_missing(&mut self, id: UntypedId, value: Value) {
        if self.value(id).is_some() {
            return;
        }
        self.put(id, value, Dependencies::default(), false);
        if let Some(file) = self.path(id).map(|path| path.with_label("")) {
            self.record(id).set_files(Files::of(file));
        }
    }

    /// Sets the value of an asset and of its aliases.
    pub(super) fn set_value(&mut self, id: UntypedId, value: Value, is_reload: bool) {
        let old = self.record(id).set_value(value.clone());
        self.discarded.extend(old);
        for alias in Vec::from_iter(self.aliases_of(id)) {
            self.set_value(alias, value.clone(), is_reload);
            self.arena_updates.push(ArenaUpdate::new_value(alias, is_reload));
        }
    }

    pub(super) fn set_error(&mut self, id: UntypedId, error: Error) {
        let serial = self.serial;
        self.record(id).fail(error, serial);
    }

    pub fn has_arena_updates(&self) -> bool {
        !self.arena_updates.is_empty()
    }

    pub fn take_arena_updates(&mut self) -> Vec<ArenaUpdate> {
        std::mem::take(&mut self.arena_updates)
    }

    /// Returns an update that replaces a value in the arena, or keeps it for later if it is part
    /// of a reload that has not ended. So no frame sees half of a reload.
    pub fn defer_if_reloading(&mut self, update: ArenaUpdate) -> Option<ArenaUpdate> {
        if update.is_reload && self.reloading > 0 {
            self.arena_updates.push(update);
            return None;
        }
        Some(update)
    }

    /// Notes that a collection had no use for the asset's value.
    pub fn mark_left_out_of_arena(&mut self, id: UntypedId) {
        self.record(id).set_retention(Retention::LeftOutOfArena);
    }
}
