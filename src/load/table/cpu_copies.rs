//! Assets whose data has been dropped, and getting it back from their files.

use super::Table;
use crate::store::{UntypedId, Value};

impl Table {
    /// The asset whose value `id` has, and then all that follow that one.
    pub fn with_aliases(&self, id: UntypedId) -> Vec<UntypedId> {
        let follows = |id: &UntypedId| self.records.get(*id)?.follows();
        let mut with_aliases = Vec::from_iter(std::iter::successors(Some(id), follows).last());
        let mut next = 0;
        while let Some(&target) = with_aliases.get(next) {
            let dependents =
                self.records.get(target).into_iter().flat_map(|record| &record.dependents);
            with_aliases.extend(dependents.filter(|dependent| follows(dependent) == Some(target)));
            next += 1;
        }
        with_aliases
    }

    /// Whether the asset's value is a stand-in, its own or that of one that it follows.
    pub fn is_cpu_copy_dropped(&self, id: UntypedId) -> bool {
        std::iter::successors(self.records.get(id), |record| self.records.get(record.follows()?))
            .any(|record| record.cpu_copy_dropped)
    }

    pub fn drop_cpu_copy(&mut self, id: UntypedId, stand_in: Value) {
        let record = self.record(id);
        record.cpu_copy_dropped = true;
        let old = record.value.replace(stand_in);
        self.discarded.extend(old);
    }

    /// Loads again the file that an asset's value came from, if there is one. The asset has a load
    /// of its own meanwhile, so that whoever waits for it gets the data.
    pub fn reload_cpu_copy(&mut self, id: UntypedId) {
        if self.record(id).active.is_some() {
            return;
        }
        let source = |id: &UntypedId| {
            let record = self.records.get(*id).filter(|record| !record.files.is_empty())?;
            record.follows().or(record.part_of).filter(|&whole| self.records.get(whole).is_some())
        };
        let chain: Vec<_> = std::iter::successors(Some(id), source).collect();
        if chain.iter().any(|&id| self.record(id).pinned || self.record(id).files.is_empty()) {
            return;
        }
        for id in chain.into_iter().rev() {
            let record = self.record(id);
            if record.active.is_none() && record.key.is_some() {
                self.begin_load(id, 0);
                self.requeue(id);
            }
        }
    }
}
