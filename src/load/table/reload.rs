//! Files that have changed, and loading again what was made from them.

use super::Table;
use crate::base::{hash::FastSet, path::AssetPath};
use crate::load::{files::MatchCache, record::Record};
use crate::platform::text::folded;
use crate::store::UntypedId;

/// Changes are gathered, so that any number of them cost one pass over the assets. Paths are
/// [`folded`], because a new file may be one that was asked for in another spelling.
#[derive(Default)]
pub(crate) struct ChangedFiles {
    /// Files, and folders whose listing has changed.
    exact: FastSet<String>,
    /// Folders in which anything may have changed.
    below: FastSet<String>,
}

impl ChangedFiles {
    /// Marks a file, or only the listing of a folder.
    pub fn add(&mut self, path: &AssetPath) {
        self.exact.insert(folded(path.with_label("").as_str()).into_owned());
    }

    /// Marks a file, or a folder with all that is in it.
    pub fn add_tree(&mut self, path: &AssetPath) {
        self.add(path);
        self.below.insert(folded(path.with_label("").as_str()).into_owned());
    }

    /// Marks the listings that show `path`.
    #[cfg(any(feature = "pack", feature = "watch"))]
    pub fn add_listings(&mut self, path: &AssetPath) {
        self.exact.extend(folders_above(&path.with_label("")).map(|it| folded(it).into_owned()));
    }

    fn has(&self, file: &AssetPath) -> bool {
        self.exact.contains(&*folded(file.as_str()))
            || folders_above(file).any(|folder| self.below.contains(&*folded(folder)))
    }
}

/// From the source's root down. `file` has no label.
fn folders_above(file: &AssetPath) -> impl Iterator<Item = &str> {
    let root = file.as_str().len() - file.file().len();
    let ends = file.file().match_indices('/').map(|(at, _)| at);
    [0].into_iter().chain(ends).map(move |end| &file.as_str()[..root + end])
}

impl Table {
    /// For marking files as changed.
    pub fn changed_files(&mut self) -> &mut ChangedFiles {
        &mut self.changed_files
    }

    /// Applies what handles have posted, and queues the reloads that are due.
    pub fn apply_pending_changes(&mut self) {
        self.apply_claim_changes();
        if !self.changed_files.exact.is_empty() {
            let changed = std::mem::take(&mut self.changed_files);
            for id in self.made_from(|file| changed.has(file)) {
                self.reload(id);
            }
        }
    }

    /// The assets that were made, or are being made, from a file that `matches`.
    pub(super) fn made_from(&self, matches: impl Fn(&AssetPath) -> bool) -> Vec<UntypedId> {
        let mut cache = MatchCache::default();
        let mut found = Vec::new();
        for (id, record) in self.iter() {
            let running = record.active_load().filter(|load| load.is_running());
            if record.files().any(&matches, &mut cache)
                || running.is_some_and(|load| load.files.any(&matches, &mut cache))
            {
                found.push(id);
            }
        }
        found
    }

    fn reload(&mut self, id: UntypedId) {
        if self.record(id).is_pinned() {
            return;
        }
        self.mark_outdated(id);
        let whole = self.record(id).part_of().and_then(|whole| self.get(whole));
        if whole.is_some_and(Record::is_kept) {
            // The whole reloads too, which makes this part anew.
            return;
        }
        let depth = self.active_load(id).map_or(0, |load| load.depth);
        self.abort_load(id);
        self.queue_load(id, depth);
    }

    /// Lets the next import replace an asset and its parts, whatever was done to their values.
    fn mark_outdated(&mut self, id: UntypedId) {
        let record = self.record(id);
        record.mark_outdated();
        for dependency in Vec::from_iter(record.dependency_ids()) {
            // A part that the user has replaced has no files, so no changed file marks it.
            if let Some(part) = self.records.get_mut(dependency)
                && part.files().is_empty()
                && part.part_of() == Some(id)
            {
                part.mark_outdated();
            }
        }
    }
}
