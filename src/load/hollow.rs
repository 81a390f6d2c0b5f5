//! Assets whose data has been dropped, and getting it back from their files.

use super::table::Table;
use crate::store::{UntypedId, Value};

impl Table {
    /// The asset whose value `id` has, and then all that follow that one.
    pub fn sharers(&self, id: UntypedId) -> Vec<UntypedId> {
        let follows = |id: &UntypedId| self.records.get(*id)?.follows();
        let mut sharers = Vec::from_iter(std::iter::successors(Some(id), follows).last());
        let mut next = 0;
        while let Some(&target) = sharers.get(next) {
            let holders = self.records.get(target).into_iter().flat_map(|record| &record.holders);
            sharers.extend(holders.filter(|holder| follows(holder) == Some(target)));
            next += 1;
        }
        sharers
    }

    /// Whether the asset's value is a stand-in, its own or that of one that it follows.
    pub fn is_hollow(&self, id: UntypedId) -> bool {
        std::iter::successors(self.records.get(id), |record| self.records.get(record.follows()?))
            .any(|record| record.hollow)
    }

    pub fn hollow_out(&mut self, id: UntypedId, stand_in: Value) {
        let record = self.record(id);
        record.hollow = true;
        let old = record.value.replace(stand_in);
        self.discarded.extend(old);
    }

    /// Loads again the file that an asset's value came from, if there is one. The asset has a load
    /// of its own meanwhile, so that whoever waits for it gets the data.
    pub fn refill(&mut self, id: UntypedId) {
        if self.record(id).flight.is_some() {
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
            if record.flight.is_none() && record.key.is_some() {
                self.open_flight(id, 0);
                self.requeue(id);
            }
        }
    }
}
