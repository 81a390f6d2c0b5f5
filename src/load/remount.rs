//! Keeping what was read before a mount or an unmount from answering later requests.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{files::Verdicts, record::Record, table::Table};
use crate::base::{path::AssetPath, stable_id::StableId};
use crate::store::UntypedId;

impl Table {
    /// Marks all that was made from the source `name` or found by an id, with its dependants, as
    /// not to be cached. What nobody uses loses its key at once, so that the next request loads it
    /// anew even if it comes before the release stage.
    pub fn source_changed(&mut self, name: &str) {
        self.read_mail();
        let is_affected = |file: &AssetPath| {
            file.source().unwrap_or_default() == name || StableId::in_path(file).is_some()
        };
        let mut verdicts = Verdicts::default();
        let mut read_it = |record: &Record| {
            let running = record.flight.iter().filter(|flight| flight.task.is_some());
            let mut lists = [&record.files].into_iter().chain(running.map(|flight| &flight.files));
            lists.any(|files| files.any(is_affected, &mut verdicts))
        };
        let readers = self.records.iter().filter(|(_, record)| read_it(record));
        let readers: Vec<_> = readers.map(|(id, _)| id).collect();
        for &id in &readers {
            // An inserted value has no files, so this is an index that an importer keeps.
            let record = self.record(id);
            if record.pinned && record.flight.is_none() && record.error.is_none() {
                self.pin(id, false);
                self.records.forget_key(id);
            }
        }
        let unused = self.unused();
        for id in self.with_dependents(readers.into_iter()) {
            let Some(record) = self.records.get_mut(id) else { continue };
            record.predates_mount = true;
            if let Some(flight) = record.flight.as_mut().filter(|flight| flight.task.is_some()) {
                flight.predates_mount = true;
            }
            self.remounted = true;
            if unused.contains(&id) {
                if record.owners == 0 {
                    // A load that went on would still make its parts under their keys.
                    self.abort_flight(id);
                }
                self.records.forget_key(id);
                self.neglected.push(id);
            }
        }
    }

    /// Whether an asset, or one that it holds, was read before a mount that may change it.
    pub(super) fn predates_mount(&self, id: UntypedId) -> bool {
        let predates = |id| self.records.get(id).is_some_and(|record| record.predates_mount);
        self.remounted && self.with_dependencies(id).into_iter().any(predates)
    }

    /// The assets that have no owners but other such assets.
    fn unused(&self) -> FxHashSet<UntypedId> {
        let unowned = self.records.iter().filter(|(_, record)| !record.is_kept());
        let mut next: Vec<_> = unowned.map(|(id, _)| id).collect();
        let mut unused = FxHashSet::default();
        // Clones of a handle share one claim, which counts as one owner.
        let (mut claims, mut counts) = (FxHashSet::default(), FxHashMap::<_, u32>::default());
        while let Some(id) = next.pop() {
            let Some(record) = self.records.get(id).filter(|_| unused.insert(id)) else { continue };
            let links = record.links.iter();
            let held = links.flat_map(|links| [&links.loads, &links.parts, &links.declared]);
            let awaited = record.flight.iter().flat_map(|flight| flight.awaits.values());
            for handle in held.flatten().chain(awaited) {
                let count = counts.entry(handle.id()).or_default();
                *count += u32::from(claims.insert(Arc::as_ptr(&handle.0)));
                let has_no_other = |held: &Record| held.owners == *count && !held.pinned;
                if self.records.get(handle.id()).is_some_and(has_no_other) {
                    next.push(handle.id());
                }
            }
        }
        unused
    }
}
