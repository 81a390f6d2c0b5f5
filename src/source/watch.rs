//! Noticing changes in folders on disk, and reporting them once the writing has stopped.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use crate::base::{error::Result, hash::FastMap, path::AssetPath};
use crate::platform::{
    clock::Instant,
    folder_watch::{FileEvent, FolderWatch, REPORTS_CLOSING},
    locks::Mutex,
};

/// How long after its last event a change is reported.
const QUIET: Duration = Duration::from_millis(50);
/// The same for a file that is still open for writing. Also the longest that a finished file waits
/// for the other files of the same save.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// How often to look whether a root's path still leads to the folder that is watched.
const ROOT_CHECK: Duration = Duration::from_millis(100);

/// A file or folder that has changed.
pub(crate) struct Change {
    pub path: AssetPath,
    /// Whether it was added or removed, which changes the listings of the folders above it.
    pub added_or_removed: bool,
}

struct PendingChange {
    last_event: Instant,
    is_open: bool,
    added_or_removed: bool,
}

/// The changes that have not been reported yet.
#[derive(Default)]
struct PendingChanges(FastMap<AssetPath, PendingChange>);

impl PendingChanges {
    fn note(&mut self, path: AssetPath, event: FileEvent, now: Instant) {
        let entry = self.0.entry(path).or_insert(PendingChange {
            last_event: now,
            is_open: false,
            added_or_removed: false,
        });
        entry.last_event = now;
        match event {
            FileEvent::Written => entry.is_open = REPORTS_CLOSING,
            FileEvent::Closed => entry.is_open = false,
            FileEvent::Touched => {}
            FileEvent::AddedOrRemoved => {
                entry.is_open = false;
                entry.added_or_removed = true;
            }
        }
    }

    /// Takes the changes that are ready. The files of one save are held back until all are, unless
    /// one of them keeps changing.
    fn take_settled(&mut self, now: Instant) -> Vec<Change> {
        let age = |change: &PendingChange| now - change.last_event;
        let settled = |change: &PendingChange| {
            age(change) >= if change.is_open { LONGEST_WAIT } else { QUIET }
        };
        let overdue = self.0.values().any(|change| age(change) >= LONGEST_WAIT);
        if !overdue && !self.0.values().all(settled) {
            return Vec::new();
        }
        let changes = self.0.extract_if(|_, change| settled(change));
        changes
            .map(|(path, PendingChange { added_or_removed, .. })| Change { path, added_or_removed })
            .collect()
    }
}

/// One source's folder. Its watch ends with it.
struct WatchedSource {
    /// The path of the source's root.
    source_root: AssetPath,
    folder: PathBuf,
    /// `None` while the folder is not there.
    watch: Option<FolderWatch>,
}

#[derive(Default)]
pub(crate) struct Watcher {
    roots: Vec<WatchedSource>,
    pending: Arc<Mutex<PendingChanges>>,
    roots_checked: Option<Instant>,
}

impl Watcher {
    /// Watches these folders, each with its source's name, and no others.
    pub fn set_folders(&mut self, folders: Vec<(String, PathBuf)>) -> Result<()> {
        self.roots.retain(|root| {
            let name = root.source_root.source().unwrap_or_default();
            folders.iter().any(|known| known.0 == name && known.1 == root.folder)
        });
        folders.into_iter().try_for_each(|(name, folder)| self.add(&name, folder))
    }

    /// Watches the folder of the source `name`, from now or from when it appears.
    fn add(&mut self, name: &str, folder: PathBuf) -> Result<()> {
        let source_root = AssetPath::from_parts(Some(name), "", None);
        if !self.roots.iter().any(|root| root.source_root == source_root && root.folder == folder) {
            let watch = FolderWatch::can_start(&folder)
                .then(|| watch(&source_root, &folder, &self.pending))
                .transpose()?;
            self.roots.push(WatchedSource { source_root, folder, watch });
        }
        Ok(())
    }

    /// The changes whose writing has stopped.
    pub fn poll(&mut self) -> Vec<Change> {
        let now = Instant::now();
        self.note_replaced_roots(now);
        let mut changes = self.pending.lock().take_settled(now);
        let mut appeared = Vec::new();
        self.roots.retain_mut(|root| {
            // A watch stays with the old folder, so it must start again if that was removed or
            // replaced.
            let replaced = changes
                .iter()
                .any(|change| change.path == root.source_root && change.added_or_removed);
            root.watch.take_if(|_| replaced);
            if root.watch.is_some() || !FolderWatch::can_start(&root.folder) {
                return true;
            }
            appeared.push(Change { path: root.source_root.clone(), added_or_removed: true });
            let watch = watch(&root.source_root, &root.folder, &self.pending);
            root.watch = watch.inspect_err(|error| log::error!("{error}")).ok();
            root.watch.is_some() || !FolderWatch::can_start(&root.folder)
        });
        changes.append(&mut appeared);
        changes
    }

    fn note_replaced_roots(&mut self, now: Instant) {
        if self.roots_checked.is_some_and(|checked| now - checked < ROOT_CHECK) {
            return;
        }
        self.roots_checked = Some(now);
        for root in &mut self.roots {
            if root.watch.as_mut().is_some_and(FolderWatch::check_replaced) {
                self.pending.lock().note(root.source_root.clone(), FileEvent::AddedOrRemoved, now);
            }
        }
    }
}

fn watch(
    source_root: &AssetPath,
    folder: &Path,
    pending: &Arc<Mutex<PendingChanges>>,
) -> Result<FolderWatch> {
    let (source_root, pending) = (source_root.clone(), pending.clone());
    FolderWatch::start(folder, move |file, event| {
        pending.lock().note(source_root.with_file(file), event, Instant::now());
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reported(pending: &mut PendingChanges, now: Instant) -> Vec<String> {
        let mut paths: Vec<_> =
            pending.take_settled(now).iter().map(|change| change.path.to_string()).collect();
        paths.sort();
        paths
    }

    #[test]
    fn the_files_of_one_save_are_told_together() {
        let (mut pending, start) = (PendingChanges::default(), Instant::now());
        pending.note("a.gltf".into(), FileEvent::AddedOrRemoved, start);
        pending.note("a.bin".into(), FileEvent::Closed, start + QUIET / 2);
        assert!(reported(&mut pending, start + QUIET).is_empty());
        assert_eq!(reported(&mut pending, start + QUIET * 2), ["a.bin", "a.gltf"]);
        assert!(reported(&mut pending, start + LONGEST_WAIT).is_empty());
    }

    #[test]
    fn a_file_that_never_rests_holds_the_others_back_only_for_a_while() {
        let (mut pending, start) = (PendingChanges::default(), Instant::now());
        pending.note("a.png".into(), FileEvent::Closed, start);
        pending.note("log.txt".into(), FileEvent::Written, start + LONGEST_WAIT);
        assert_eq!(reported(&mut pending, start + LONGEST_WAIT), ["a.png"]);
    }

    #[test]
    fn a_file_that_is_still_open_is_waited_for() {
        let (mut pending, start) = (PendingChanges::default(), Instant::now());
        pending.note("a.glb".into(), FileEvent::Written, start);
        assert_eq!(reported(&mut pending, start + QUIET).is_empty(), REPORTS_CLOSING);
        pending.note("a.glb".into(), FileEvent::Closed, start + QUIET);
        assert_eq!(reported(&mut pending, start + QUIET * 2), ["a.glb"]);
    }
}
