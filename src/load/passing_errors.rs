//! Loads that met a passing error: running them again, failing them whole, and asking again later.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{context::LoadContext, job, record::Record, table::Table};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::source::retry::{Tries, pause};
use crate::store::{UntypedId, Value};

/// How many failed files one error names.
const MAX_NAMED_FILES: usize = 16;

/// Runs a load. A sidecar is read in a call that cannot wait, so after a passing error there, the
/// pause is taken here and the loader starts over.
pub(super) async fn produce(context: &LoadContext) -> Result<Value> {
    let (mut run, mut tries) = (context.clone(), FxHashMap::<AssetPath, Tries>::default());
    loop {
        let result = job::produce(&run).await;
        let Some((file, error)) = run.0.sidecar_error.get().cloned() else {
            if !tries.is_empty() {
                *context.0.output.lock() = std::mem::take(&mut *run.0.output.lock());
            }
            return result;
        };
        drop(result);
        let length = tries.entry(file).or_default().pause_after(error)?;
        pause(length, &|| context.0.tracker.cancelled.load(Relaxed)).await?;
        run = run.starting_over();
    }
}

impl LoadContext {
    /// Remembers a passing error that this load is about to be given.
    pub(super) fn note_passing_error(&self, error: &Error) {
        if error.is_passing()
            && let Some(active) = self.0.pipeline.table.lock().active_load_of(&self.0.tracker)
        {
            active.passing_errors.push(error.clone());
        }
    }

    /// The error for the files that this load could not get for the time being, if there are any.
    /// It takes the place of `result`, as an importer may have taken such a file for missing.
    pub(super) fn passing_error(&self, result: &Result<Value>) -> Option<Error> {
        let table = &mut *self.0.pipeline.table.lock();
        let mut seen = FxHashSet::default();
        let passing_errors = table.active_load_of(&self.0.tracker)?.passing_errors.iter();
        let passing_errors: Vec<_> =
            passing_errors.filter(|error| seen.insert(error.to_string())).collect();
        let tells_enough = |error: &Error| match error.kind() {
            ErrorKind::TooLarge | ErrorKind::Cancelled | ErrorKind::Cycle => true,
            _ => error.is_passing() && passing_errors.len() == 1,
        };
        match passing_errors[..] {
            _ if result.as_ref().is_err_and(tells_enough) => None,
            [] => None,
            [only] => Some(only.clone()),
            [first, ..] => {
                let mut causes: Vec<_> = passing_errors.iter().map(ToString::to_string).collect();
                causes.sort_unstable();
                if causes.len() > MAX_NAMED_FILES {
                    let more = format!("and {} more", causes.split_off(MAX_NAMED_FILES).len());
                    causes.push(more);
                }
                Some(first.with_cause(causes.join("; ")))
            }
        }
    }
}

impl Record {
    /// Whether its newest load failed, and another might not.
    fn is_worth_retrying(&self) -> bool {
        let may_pass = |error: &Error| {
            error.is_passing() || (self.predates_mount && error.kind() == ErrorKind::NotFound)
        };
        self.active.is_none() && !self.pinned && self.error.as_ref().is_some_and(may_pass)
    }
}

impl Table {
    /// Loads again an asset, and those that it depends on, where that failed for the time being.
    /// A load that asks, `made_by`, retries only what failed before it began, so that asking for a
    /// file many times does not multiply the tries.
    pub fn retry(&mut self, id: UntypedId, requested_by: Option<UntypedId>) {
        let Some(record) = self.records.get(id) else { return };
        let ids = match (&record.error, &record.dependencies) {
            (_, Some(_)) if !self.passing_errors.is_empty() => self.with_dependencies(id),
            (Some(_), _) => vec![id],
            _ => return,
        };
        let (began, depth) = match requested_by.and_then(|parent| self.active_load(parent)) {
            Some(parent) => (parent.tracker.serial, parent.depth + 1),
            None => (u64::MAX, 0),
        };
        for id in ids {
            let due = |record: &Record| record.is_worth_retrying() && record.failed_at < began;
            if self.records.get(id).is_some_and(due) {
                self.begin_load(id, depth);
                self.requeue(id);
            }
        }
    }

    /// Lists a load that has just ended under its files, if it failed for the time being. If it
    /// was asked for and succeeded, its file is back, and those listed under that load again.
    pub(super) fn track_passing_failure(&mut self, id: UntypedId) {
        let Some(record) = self.records.get(id) else { return };
        if record.error.as_ref().is_some_and(Error::is_passing) {
            for file in record.files.to_vec() {
                self.passing_errors.entry(file).or_default().insert(id);
            }
        } else if record.error.is_none() && record.asked_for && !self.passing_errors.is_empty() {
            let failed =
                record.path().and_then(|path| self.passing_errors.get(&path.with_label("")));
            for id in failed.into_iter().flatten().copied().collect::<Vec<_>>() {
                let due = |record: &Record| record.is_worth_retrying() && record.owners > 0;
                if self.records.get(id).is_some_and(due) {
                    self.begin_load(id, 0);
                    self.requeue(id);
                }
            }
        }
    }

    /// Takes an asset off the lists of failed loads.
    pub(super) fn forget_passing_failure(&mut self, id: UntypedId) {
        let is_listed = |record: &&Record| record.error.as_ref().is_some_and(Error::is_passing);
        let Some(record) = self.records.get(id).filter(is_listed) else { return };
        for file in &record.files.to_vec() {
            if self
                .passing_errors
                .get_mut(file)
                .is_some_and(|ids| ids.remove(&id) && ids.is_empty())
            {
                self.passing_errors.remove(file);
            }
        }
    }
}
