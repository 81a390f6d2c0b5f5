//! Keeping a file's asset while labels of it wait for their turn, so that it is imported once.

use std::collections::hash_map::Entry;

use super::Table;
use crate::load::record::AssetKey;
use crate::store::UntypedId;

/// The loads of one file's labels that are queued or running.
#[derive(Default)]
pub(in crate::load) struct LabelLoads {
    count: usize,
    /// The file's assets that would have been freed but for them.
    kept: Vec<UntypedId>,
}

impl Table {
    /// Counts a load of `id` if that has a label, and returns the key of its file.
    pub(in crate::load) fn begin_label_load(&mut self, id: UntypedId) -> Option<AssetKey> {
        let key = self.records.get(id)?.key.as_ref().filter(|key| key.path.label().is_some())?;
        let file = key.path.with_label("");
        let file = key.at(self.aliases.get(&file).cloned().unwrap_or(file));
        self.label_loads.entry(file.clone()).or_default().count += 1;
        Some(file)
    }

    pub(in crate::load) fn end_label_load(&mut self, file: AssetKey) {
        if let Entry::Occupied(mut loads) = self.label_loads.entry(file) {
            loads.get_mut().count -= 1;
            if loads.get().count == 0 {
                self.release_candidates.extend(loads.remove().kept);
            }
        }
    }

    /// Whether an asset with no owner must stay for labels that have yet to be taken from it. If
    /// so, it comes up for release again after the last of them.
    pub(in crate::load) fn keep_for_labels(&mut self, id: UntypedId) -> bool {
        if self.label_loads.is_empty() {
            return false;
        }
        let loaded = self.records.get(id).filter(|record| record.value.is_some());
        let key = loaded.and_then(|record| record.key.as_ref());
        let Some(loads) = key.and_then(|key| self.label_loads.get_mut(key)) else { return false };
        if !loads.kept.contains(&id) {
            loads.kept.push(id);
        }
        true
    }
}
