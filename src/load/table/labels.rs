//! Keeping a file's asset while loads of its labels are queued, so that it is imported only once.

use std::collections::hash_map::Entry;

use super::Table;
use crate::load::record::AssetKey;
use crate::store::UntypedId;

/// The loads of one file's labels that are queued or running.
#[derive(Default)]
pub(super) struct LabelLoads {
    count: usize,
    /// The file's assets that have no owner, and are kept only for these loads.
    kept: Vec<UntypedId>,
}

impl Table {
    /// Counts a load of `id` if that has a label, and returns the key of its file.
    pub(super) fn begin_label_load(&mut self, id: UntypedId) -> Option<AssetKey> {
        let key = self.get(id)?.key().filter(|key| key.path.label().is_some())?;
        let file = key.path.with_label("");
        let file = key.at(self.aliases.get(&file).cloned().unwrap_or(file));
        self.label_loads.entry(file.clone()).or_default().count += 1;
        Some(file)
    }

    pub(super) fn end_label_load(&mut self, file: AssetKey) {
        if let Entry::Occupied(mut loads) = self.label_loads.entry(file) {
            loads.get_mut().count -= 1;
            if loads.get().count == 0 {
                self.release_candidates.extend(loads.remove().kept);
            }
        }
    }

    /// Whether an asset with no owner must stay for labels that have yet to be taken from it. If
    /// so, it becomes a release candidate again after the last of them.
    pub(super) fn keep_for_labels(&mut self, id: UntypedId) -> bool {
        if self.label_loads.is_empty() {
            return false;
        }
        let loaded = self.records.get(id).filter(|record| record.value().is_some());
        let key = loaded.and_then(|record| record.key());
        let Some(loads) = key.and_then(|key| self.label_loads.get_mut(key)) else { return false };
        if !loads.kept.contains(&id) {
            loads.kept.push(id);
        }
        true
    }
}
