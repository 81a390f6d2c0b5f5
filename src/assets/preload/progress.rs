//! Counting the work of a level while more of it comes to light.

use std::iter::Sum;

use rustc_hash::FxHashSet;

use super::{Assets, Awaited};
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

/// A share that is `done / total` while the total stands, and does not fall when it grows.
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

    /// Below 1, which is for the end to show.
    pub fn get(&self) -> f32 {
        (self.share as f32).min(0.999)
    }
}

/// The assets of a level. An update costs a look at those that are still pending.
#[derive(Default)]
pub(super) struct AssetCounter {
    seen: FxHashSet<UntypedId>,
    open: Vec<(UntypedId, Awaited)>,
    work: Work,
}

impl AssetCounter {
    pub fn add(&mut self, table: &Table, id: UntypedId) {
        if self.seen.insert(id) {
            self.reopen(table, id);
        }
    }

    /// Counts an asset once more, as one that is pending again must be.
    pub fn reopen(&mut self, table: &Table, id: UntypedId) {
        let path = table.records.get(id).and_then(|record| record.path());
        self.open.push((id, path.cloned().map_or(Awaited::Value(id), Awaited::Load)));
        self.work.total += 1.0;
    }

    pub fn update(&mut self, assets: &Assets, table: &Table) {
        let (mut pending, mut left) = (Vec::new(), 0.0);
        // The list grows as dependencies come to light.
        while !self.open.is_empty() {
            for (id, awaited) in std::mem::take(&mut self.open) {
                let Some(record) = table.records.get(id) else { continue };
                let is_pending = |id| assets.state_in(table, id) == LoadState::Pending;
                if let Some(active) = &record.active {
                    // A step that loads the same file is this asset's own work.
                    let steps = active
                        .awaits
                        .keys()
                        .flat_map(|&step| awaited_in_other_files(table, step, id));
                    steps.for_each(|step| self.add(table, step));
                }
                if is_pending(id) && !record.left_out_of_arena {
                    left += f64::from(1.0 - table.progress(id).min(MAX_UNFINISHED_PROGRESS));
                    pending.push((id, awaited));
                } else if let Some(dependencies) = &record.dependencies {
                    // Sub-assets come with their whole, and are no work.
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
    let path = |id| table.records.get(id).and_then(|record| record.path());
    let (mut found, mut seen, mut steps) = (Vec::new(), FxHashSet::default(), vec![step]);
    while let Some(step) = steps.pop() {
        if !path(step).zip(path(whole)).is_some_and(|(a, b)| a.same_file(b)) {
            found.push(step);
        } else if let Some(active) = table.records.get(step).and_then(|r| r.active.as_ref()) {
            steps.extend(active.awaits.keys().filter(|&&next| seen.insert(next)));
        }
    }
    found
}
