//! Assets whose vertices or pixels have been dropped, and getting those back from their files.

use std::iter::successors;

use super::Table;
use crate::load::record::Record;
use crate::store::{UntypedId, Value};

impl Table {
    /// Whether the asset's value has lost its data, under its own name or that of its target.
    pub fn is_cpu_copy_dropped(&self, id: UntypedId) -> bool {
        successors(self.get(id), |record| self.get(record.alias_of()?))
            .any(Record::is_cpu_copy_dropped)
    }

    pub fn drop_cpu_copy(&mut self, id: UntypedId, without_data: Value) {
        let old = self.record(id).drop_cpu_copy(without_data);
        self.discarded.extend(old);
    }

    /// Reloads the file that an asset's value came from, if there is one. The asset has a load of
    /// its own meanwhile, so that whoever waits for it gets the data.
    pub fn reload_cpu_copy(&mut self, id: UntypedId) {
        if self.record(id).is_loading() {
            return;
        }
        let made_from = |id: &UntypedId| {
            let record = self.get(*id).filter(|record| !record.files().is_empty())?;
            record.alias_of().or(record.part_of()).filter(|&whole| self.get(whole).is_some())
        };
        let chain: Vec<_> = successors(Some(id), made_from).collect();
        let has_no_file = |record: &Record| record.is_pinned() || record.files().is_empty();
        if chain.iter().filter_map(|&id| self.get(id)).any(has_no_file) {
            return;
        }
        for id in chain.into_iter().rev() {
            let record = self.record(id);
            if !record.is_loading() && record.key().is_some() {
                self.queue_load(id, 0);
            }
        }
    }
}
