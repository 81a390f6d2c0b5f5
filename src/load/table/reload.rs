//! Files that have changed, and loading again what was made from them.

use rustc_hash::FxHashSet;

use super::Table;
use crate::base::path::AssetPath;
use crate::load::{files::MatchCache, record::Record};
use crate::store::UntypedId;

/// Changes are gathered, so that any number of them cost one pass over the assets.
#[derive(Default)]
pub(crate) struct ChangedFiles {
    /// Files, and folders whose listing has changed.
    exact: FxHashSet<String>,
    /// Folders in which anything may have changed.
    below: FxHashSet<String>,
}

impl ChangedFiles {
    /// Marks a file, or only the listing of a folder.
    pub fn add(&mut self, path: &AssetPath) {
        self.exact.insert(path.with_label("").as_str().to_owned());
    }

    /// Marks a file, or a folder with all that is in it.
    pub fn add_tree(&mut self, path: &AssetPath) {
        self.add(path);
        self.below.insert(path.with_label("").as_str().to_owned());
    }

    /// Marks the listings that show `path`.
    #[cfg(any(feature = "pack", feature = "watch"))]
    pub fn add_listings(&mut self, path: &AssetPath) {
        self.exact.extend(folders_above(&path.with_label("")).map(str::to_owned));
    }

    fn has(&self, file: &AssetPath) -> bool {
        self.exact.contains(file.as_str())
            || folders_above(file).any(|folder| self.below.contains(folder))
    }
}

/// From the source's root down. `file` has no label.
fn folders_above(file: &AssetPath) -> impl Iterator<Item = &str> {
    let root = file.as_str().len() - file.file().len();
    let ends = file.file().match_indices('/').map(|(at, _)| at);
    [0].into_iter().chain(ends).map(move |end| &file.as_str()[..root + end])
}

impl Table {
    /// Applies what handles have posted, and queues the reloads that are due.
    pub fn apply_pending_changes(&mut self) {
        self.apply_claim_changes();
        if !self.changed_files.exact.is_empty() {
            let stale = std::mem::take(&mut self.changed_files);
            self.reload(|file| stale.has(file));
        }
    }

    /// Loads again whatever was made, or is being made, from a file that `changed` picks.
    pub fn reload(&mut self, changed: impl Fn(&AssetPath) -> bool) {
        self.apply_claim_changes();
        let (mut stale, mut cache) = (Vec::new(), MatchCache::default());
        for (id, record) in self.records.iter().filter(|(_, record)| !record.pinned) {
            let running = record.active.iter().filter(|active| active.task.is_some());
            let mut lists = [&record.files].into_iter().chain(running.map(|active| &active.files));
            if lists.any(|files| files.any(&changed, &mut cache)) {
                stale.push(id);
            }
        }
        for id in stale {
            self.mark_outdated(id);
            let whole = self.record(id).part_of.and_then(|whole| self.records.get(whole));
            if whole.is_some_and(Record::is_kept) {
                // The reload of the whole brings it.
                continue;
            }
            let depth = self.active_load(id).map_or(0, |active| active.depth);
            self.abort_load(id);
            self.begin_load(id, depth);
            self.requeue(id);
        }
    }

    /// Lets the next import replace an asset and its parts, whatever was done to their values.
    fn mark_outdated(&mut self, id: UntypedId) {
        let record = self.record(id);
        record.outdated = true;
        for dependency in record.dependencies().collect::<Vec<_>>() {
            if let Some(part) = self.records.get_mut(dependency) {
                // One that the user has replaced has no files to become stale by.
                part.outdated |= part.files.is_empty() && part.part_of == Some(id);
            }
        }
    }
}
