//! Keeping what was read before a mount or an unmount from answering later requests.

use std::sync::Arc;

use super::Table;
use crate::base::{
    hash::{FastMap, FastSet},
    path::AssetPath,
    stable_id::StableId,
};
use crate::load::{dependencies::Dependencies, record::Record};
use crate::store::UntypedId;

impl Table {
    /// Marks all that was made from the source `name` or found by a stable id, with its dependents,
    /// as not to be cached. What nobody uses loses its key at once, so that the next request loads
    /// it anew even if it comes before the release stage.
    pub fn source_changed(&mut self, name: &str) {
        self.apply_claim_changes();
        let affected = self.made_from(|file: &AssetPath| {
            file.source().unwrap_or_default() == name || StableId::in_path(file).is_some()
        });
        for &id in &affected {
            // An inserted value has no files, so a pinned one here is an importer's project index.
            let record = self.record(id);
            if record.is_pinned() && !record.is_loading() && record.error().is_none() {
                self.pin(id, false);
                self.records.forget_key(id);
            }
        }
        let unused = self.unused();
        for id in self.with_dependents(affected.into_iter()) {
            let Some(record) = self.records.get_mut(id) else { continue };
            record.set_predates_mount(true);
            if let Some(load) = record.active_load_mut().filter(|load| load.is_running()) {
                load.predates_mount = true;
            }
            self.remounted = true;
            if unused.contains(&id) {
                if record.owners().is_empty() {
                    // If the load went on, it would still store its parts under their keys.
                    self.abort_load(id);
                }
                self.records.forget_key(id);
                self.release_candidates.push(id);
            }
        }
    }

    /// Whether an asset, or a dependency of it, was read before a mount that may change it.
    pub(super) fn predates_mount(&self, id: UntypedId) -> bool {
        let predates = |id| self.get(id).is_some_and(Record::predates_mount);
        self.remounted && self.with_dependencies(id).into_iter().any(predates)
    }

    /// The assets that have no owners, or are owned only by other such assets.
    fn unused(&self) -> FastSet<UntypedId> {
        let unowned = self.iter().filter(|(_, record)| !record.is_kept());
        let mut to_visit: Vec<_> = unowned.map(|(id, _)| id).collect();
        let mut unused = FastSet::default();
        // Clones of a handle share one claim, which counts as one owner.
        let mut seen_claims = FastSet::default();
        let mut unused_owners = FastMap::<UntypedId, u32>::default();
        while let Some(id) = to_visit.pop() {
            let Some(record) = self.get(id) else { continue };
            if !unused.insert(id) {
                continue;
            }
            let held = record.dependencies().into_iter().flat_map(Dependencies::handles);
            let awaited = record.active_load().into_iter().flat_map(|load| load.awaits.values());
            for handle in held.chain(awaited) {
                let count = unused_owners.entry(handle.id()).or_default();
                *count += u32::from(seen_claims.insert(Arc::as_ptr(&handle.0)));
                if let Some(dependency) = self.get(handle.id())
                    && dependency.owners().count() == *count
                    && !dependency.is_pinned()
                {
                    to_visit.push(handle.id());
                }
            }
        }
        unused
    }
}
