//! Edits of files' assets that a saved scene brings back. Each waits for its asset to load.

use super::Assets;
use crate::load::table::Table;
use crate::store::{UntypedHandle, Value};

pub(crate) struct RestoredEdit {
    pub asset: UntypedHandle,
    pub value: Value,
    /// Whether it also replaces an edit that the game has made.
    pub replaces_edits: bool,
}

impl Assets {
    /// Makes the edits whose assets are in the arenas.
    pub(super) fn make_restored_edits(&mut self, table: &mut Table) -> Vec<RestoredEdit> {
        let has_ended = |edit: &mut RestoredEdit| {
            let id = table.value_owner(edit.asset.id());
            let Some(record) = table.get(id) else { return true };
            if self.arenas.entry(id).is_none() {
                // Its load reports the failure.
                return record.error().is_some();
            }
            if edit.replaces_edits || !record.is_edited() {
                table.store_edit(id, edit.value.clone());
            }
            true
        };
        // The caller drops them, when it no longer holds the table.
        self.restored_edits.get_mut().extract_if(.., has_ended).collect()
    }
}
