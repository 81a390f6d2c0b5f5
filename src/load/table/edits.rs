//! Values that the user replaces or edits.

use super::{Table, results::ArenaUpdate};
use crate::load::dependencies::Dependencies;
use crate::store::{UntypedId, Value};

impl Table {
    /// Gives an existing asset a value of the user's.
    pub fn replace_value(&mut self, id: UntypedId, value: Value) {
        self.put(id, value, Dependencies::default(), false);
        self.record(id).mark_edited();
    }

    /// Gives an asset the value that an edit made. It keeps its files and dependencies.
    pub fn store_edit(&mut self, id: UntypedId, value: Value) {
        self.set_value(id, value, false);
        self.record(id).mark_edited();
        self.collect_again(id);
    }

    /// Has the next collection put an asset's value into its arena anew.
    pub fn collect_again(&mut self, id: UntypedId) {
        self.arena_updates.push(ArenaUpdate::edit(id));
    }

    /// Lets go of `value`, which the caller has taken out of the arena, so that it can be edited
    /// without a clone.
    pub fn begin_edit(&mut self, id: UntypedId, value: &Value) {
        self.record(id).begin_edit(value);
    }

    /// Stores a value that the caller has put into the arena itself.
    pub fn follow_arena(&mut self, id: UntypedId, value: Value) {
        self.set_value(id, value, false);
    }

    /// Stores the edited value, unless a reload has brought a newer one meanwhile.
    pub fn end_edit(&mut self, id: UntypedId, value: Value) {
        let record = self.record(id);
        if record.is_being_edited() {
            let is_outdated = record.is_outdated();
            self.store_edit(id, value);
            if is_outdated {
                // The reload that is under way must still replace it.
                self.record(id).mark_outdated();
            }
        } else {
            self.discard(value);
            self.collect_again(id);
        }
    }
}
