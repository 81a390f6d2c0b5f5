//! Transient errors, such as a server's 503, within a running load. `table/retry.rs` tries a load
//! again after it has failed with one.

use super::{context::LoadContext, job};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
    path::AssetPath,
};
use crate::source::{
    ReadObserver,
    retry::{Tries, pause},
};
use crate::store::Value;

/// How many failed files one error names.
const MAX_NAMED_FILES: usize = 16;

/// Runs a load. A sidecar is read in a call that cannot wait, so after a transient error there, the
/// pause is taken here and the loader starts over.
pub(super) async fn produce(context: &LoadContext) -> Result<Value> {
    let mut run = context.clone();
    let mut tries = FastMap::<AssetPath, Tries>::default();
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
        pause(length, &|| context.0.tracker.is_cancelled()).await?;
        run = run.starting_over();
    }
}

impl LoadContext {
    /// Remembers a transient error that this load is about to be given.
    pub(super) fn note_transient_error(&self, error: &Error) {
        if error.is_transient()
            && let Some(active) = self.0.pipeline.table.lock().active_load_of(&self.0.tracker)
        {
            active.add_transient_error(error.clone());
        }
    }

    /// One error for all files that gave this load a transient error, if any did. It replaces
    /// `result`, since an importer may have treated such a file as missing.
    pub(super) fn transient_error(&self, result: &Result<Value>) -> Option<Error> {
        let table = &mut *self.0.pipeline.table.lock();
        let mut seen = FastSet::default();
        let transient_errors = table.active_load_of(&self.0.tracker)?.transient_errors().iter();
        let transient_errors: Vec<_> =
            transient_errors.filter(|error| seen.insert(error.to_string())).collect();
        let is_better_error = |error: &Error| match error.kind() {
            ErrorKind::TooLarge | ErrorKind::Cancelled | ErrorKind::Cycle => true,
            _ => error.is_transient() && transient_errors.len() == 1,
        };
        match transient_errors[..] {
            _ if result.as_ref().is_err_and(is_better_error) => None,
            [] => None,
            [only] => Some(only.clone()),
            [first, ..] => {
                let mut causes: Vec<_> = transient_errors.iter().map(ToString::to_string).collect();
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
