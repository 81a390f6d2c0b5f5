//! Keeping what was read before a mount or an unmount from answering later requests.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Table;
use crate::base::{path::AssetPath, stable_id::StableId};
use crate::load::{files::MatchCache, record::Record};
use crate::store::UntypedId;

impl Table {
    /// Marks all that was made from the source `name` or found by an id, with its dependants, as
    /// not to be cached. What nobody uses loses its key at once, so that the next request loads it
    /// anew even if it comes before the release stage.
    pub fn source_changed(&mut self, name: &str) {
        self.apply_claim_changes();
        let is_affected = |file: &AssetPath| {
            file.source().unwrap_or_default() == name || StableId::in_path(file).is_some()
        };
        let mut cache = MatchCache::default();
        let mut read_it = |record: &Record| {
            let running = record.active.iter().filter(|active| active.task.is_some());
            let mut lists = [&record.files].into_iter().chain(running.map(|active| &active.files));
            lists.any(|files| files.any(is_affected, &mut cache))
        };
        let readers = self.records.iter().filter(|(_, record)| read_it(record));
        let readers: Vec<_> = readers.map(|(id, _)| id).collect();
        for &id in &readers {
            // An inserted value has no files, so this is an index that an importer keeps.
            let record = self.record(id);
            if record.pinned && record.active.is_none() && record.error.is_none() {
                self.pin(id, false);
                self.records.forget_key(id);
            }
        }
        let unused = self.unused();
        for id in self.with_dependents(readers.into_iter()) {
            let Some(record) = self.records.get_mut(id) else { continue };
            record.predates_mount = true;
            if let Some(active) = record.active.as_mut().filter(|active| active.task.is_some()) {
                active.predates_mount = true;
            }
            self.remounted = true;
            if unused.contains(&id) {
                if record.owners == 0 {
                    // A load that went on would still make its parts under their keys.
                    self.abort_load(id);
                }
                self.records.forget_key(id);
                self.release_candidates.push(id);
            }
        }
    }

    /// Whether an asset, or one that it holds, was read before a mount that may change it.
    pub(in crate::load) fn predates_mount(&self, id: UntypedId) -> bool {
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
            let dependencies = record.dependencies.iter();
            let held = dependencies.flat_map(|dependencies| {
                [&dependencies.loads, &dependencies.parts, &dependencies.declared]
            });
            let awaited = record.active.iter().flat_map(|active| active.awaits.values());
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
