//! Measuring the progress of a level, whose work grows as dependencies are found.

use std::iter::Sum;

use super::{Assets, Awaited};
use crate::base::hash::FastSet;
use crate::load::{state::LoadState, table::Table};
use crate::store::UntypedId;

/// A load that has not ended counts for no more than this, whatever its loader reports.
const MAX_UNFINISHED_PROGRESS: f32 = 0.95;

/// Measured in assets.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub done: f64,
    pub total: f64,
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self { done: a.done + b.done, total: a.total + b.total })
    }
}

/// A fraction that is `done / total` while the total is constant. Work that is found later divides
/// the remaining progress, so it never falls.
#[derive(Default)]
pub(super) struct Progress {
    share: f64,
    done: f64,
}

impl Progress {
    pub fn set(&mut self, Work { done, total }: Work) {
        if done > self.done {
            self.share += (1.0 - self.share) * (done - self.done) / (total - self.done);
            self.done = done;
        }
    }

    /// Always below 1, so that only a finished batch shows 1.
    pub fn get(&self) -> f32 {
        (self.share as f32).min(0.999)
    }
}

/// Counts the assets of a level. An update checks only those that are still pending.
#[derive(Default)]
pub(super) struct AssetCounter {
    seen: FastSet<UntypedId>,
    open: Vec<(UntypedId, Awaited)>,
    work: Work,
}

impl AssetCounter {
    pub fn add(&mut self, table: &Table, id: UntypedId) {
        if self.seen.insert(id) {
            self.reopen(table, id);
        }
    }

    /// Counts an asset even if it was counted before, for one that is pending again.
    pub fn reopen(&mut self, table: &Table, id: UntypedId) {
        let path = table.path(id);
        self.open.push((id, path.cloned().map_or(Awaited::Value(id), Awaited::Load)));
        self.work.total += 1.0;
    }

    pub fn update(&mut self, assets: &Assets, table: &Table) {
        let mut pending = Vec::new();
        let mut left = 0.0;
        // The list grows as dependencies are found.
        while !self.open.is_empty() {
            for (id, awaited) in std::mem::take(&mut self.open) {
                let Some(record) = table.get(id) else { continue };
                let is_pending = |id| assets.state_in(table, id) == LoadState::Pending;
                if let Some(active) = record.active_load() {
                    // An awaited load of the same file counts as this asset's own work.
                    let steps =
                        active.awaited().flat_map(|step| awaited_in_other_files(table, step, id));
                    for step in steps {
                        self.add(table, step);
                    }
                }
                if is_pending(id) && !record.is_left_out_of_arena() {
                    left += f64::from(1.0 - table.progress(id).min(MAX_UNFINISHED_PROGRESS));
                    pending.push((id, awaited));
                } else if let Some(dependencies) = record.dependencies() {
                    // Sub-assets arrive with their whole, so they count only if they are pending.
                    let parts = dependencies.parts.iter().filter(|part| is_pending(part.id()));
                    for dependency in
                        dependencies.loads.iter().chain(&dependencies.declared).chain(parts)
                    {
                        self.add(table, dependency.id());
                    }
                }
            }
        }
        self.open = pending;
        self.work.done = self.work.total - left;
    }

    pub fn work(&self) -> Work {
        self.work
    }

    pub fn pending(&self) -> impl ExactSizeIterator<Item = &Awaited> {
        self.open.iter().map(|(_, awaited)| awaited)
    }
}

/// `step`, or what it waits for in other files if it loads the same file as `whole`.
fn awaited_in_other_files(table: &Table, step: UntypedId, whole: UntypedId) -> Vec<UntypedId> {
    let path = |id| table.path(id);
    let mut found = Vec::new();
    let mut seen = FastSet::default();
    let mut steps = vec![step];
    while let Some(step) = steps.pop() {
        if !path(step).zip(path(whole)).is_some_and(|(a, b)| a.same_file(b)) {
            found.push(step);
        } else if let Some(active) = table.active_load(step) {
            steps.extend(active.awaited().filter(|&next| seen.insert(next)));
        }
    }
    found
}
