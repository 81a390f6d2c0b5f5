//! Noticing changes in folders on disk, and telling of them once the writing has stopped.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::base::{error::Result, path::AssetPath};
use crate::platform::{
    clock::Instant,
    folder_watch::{FileEvent, FolderWatch, REPORTS_CLOSING},
};

/// How long a file must have been left alone.
const QUIET: Duration = Duration::from_millis(50);
/// The same for one that is known to be still open for writing; also how long a file that is done
/// waits for the others of the same save.
const PATIENCE: Duration = Duration::from_secs(1);
/// How often to look whether a root's path still leads to the folder that is watched.
const ROOT_CHECK: Duration = Duration::from_millis(100);

/// A file or folder that has changed.
pub(crate) struct Change {
    pub path: AssetPath,
    /// Whether it came or went, which changes the listings of the folders above it.
    pub came_or_went: bool,
}

struct Activity {
    last: Instant,
    open: bool,
    came_or_went: bool,
}

/// The changes that have not been told.
#[derive(Default)]
struct Unsettled(FxHashMap<AssetPath, Activity>);

impl Unsettled {
    fn note(&mut self, path: AssetPath, event: FileEvent, now: Instant) {
        let entry =
            self.0.entry(path).or_insert(Activity { last: now, open: false, came_or_went: false });
        entry.last = now;
        match event {
            FileEvent::Written => entry.open = REPORTS_CLOSING,
            FileEvent::Closed => entry.open = false,
            FileEvent::Touched => {}
            FileEvent::AddedOrRemoved => {
                entry.open = false;
                entry.came_or_went = true;
            }
        }
    }

    /// The files of one save come together, unless one of them never comes to rest.
    fn take_settled(&mut self, now: Instant) -> Vec<Change> {
        let age = |activity: &Activity| now - activity.last;
        let settled =
            |activity: &Activity| age(activity) >= if activity.open { PATIENCE } else { QUIET };
        let overdue = self.0.values().any(|activity| age(activity) >= PATIENCE);
        if !overdue && !self.0.values().all(settled) {
            return Vec::new();
        }
        let changes = self.0.extract_if(|_, activity| settled(activity));
        changes.map(|(path, Activity { came_or_went, .. })| Change { path, came_or_went }).collect()
    }
}

/// One source's folder. Its watch ends with it.
struct Root {
    /// The path of the source's root.
    top: AssetPath,
    folder: PathBuf,
    /// `None` while the folder is not there.
    watch: Option<FolderWatch>,
}

#[derive(Default)]
pub(crate) struct Watcher {
    roots: Vec<Root>,
    unsettled: Arc<Mutex<Unsettled>>,
    roots_checked: Option<Instant>,
}

impl Watcher {
    /// Watches these folders, each with its source's name, and no others.
    pub fn set_folders(&mut self, folders: Vec<(String, PathBuf)>) -> Result<()> {
        self.roots.retain(|root| {
            let name = root.top.source().unwrap_or_default();
            folders.iter().any(|known| known.0 == name && known.1 == root.folder)
        });
        folders.into_iter().try_for_each(|(name, folder)| self.add(&name, folder))
    }

    /// Watches the folder of the source `name`, from now or from when it appears.
    fn add(&mut self, name: &str, folder: PathBuf) -> Result<()> {
        let top = AssetPath::from_parts(Some(name), "", None);
        if !self.roots.iter().any(|root| root.top == top && root.folder == folder) {
            let watch = FolderWatch::can_start(&folder)
                .then(|| watch(&top, &folder, &self.unsettled))
                .transpose()?;
            self.roots.push(Root { top, folder, watch });
        }
        Ok(())
    }

    /// The changes whose writing has stopped.
    pub fn poll(&mut self) -> Vec<Change> {
        let now = Instant::now();
        self.note_replaced_roots(now);
        let mut changes = self.unsettled.lock().take_settled(now);
        let mut appeared = Vec::new();
        self.roots.retain_mut(|root| {
            // The folder itself was removed or replaced, and a watch stays with the old one.
            let replaced =
                changes.iter().any(|change| change.path == root.top && change.came_or_went);
            root.watch.take_if(|_| replaced);
            if root.watch.is_some() || !FolderWatch::can_start(&root.folder) {
                return true;
            }
            appeared.push(Change { path: root.top.clone(), came_or_went: true });
            let watch = watch(&root.top, &root.folder, &self.unsettled);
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
                self.unsettled.lock().note(root.top.clone(), FileEvent::AddedOrRemoved, now);
            }
        }
    }
}

fn watch(top: &AssetPath, folder: &Path, unsettled: &Arc<Mutex<Unsettled>>) -> Result<FolderWatch> {
    let (top, unsettled) = (top.clone(), unsettled.clone());
    FolderWatch::start(folder, move |file, event| {
        unsettled.lock().note(top.with_file(file), event, Instant::now());
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(unsettled: &mut Unsettled, now: Instant) -> Vec<String> {
        let mut paths: Vec<_> =
            unsettled.take_settled(now).iter().map(|change| change.path.to_string()).collect();
        paths.sort();
        paths
    }

    #[test]
    fn the_files_of_one_save_are_told_together() {
        let (mut unsettled, start) = (Unsettled::default(), Instant::now());
        unsettled.note("a.gltf".into(), FileEvent::AddedOrRemoved, start);
        unsettled.note("a.bin".into(), FileEvent::Closed, start + QUIET / 2);
        assert!(told(&mut unsettled, start + QUIET).is_empty());
        assert_eq!(told(&mut unsettled, start + QUIET * 2), ["a.bin", "a.gltf"]);
        assert!(told(&mut unsettled, start + PATIENCE).is_empty());
    }

    #[test]
    fn a_file_that_never_rests_holds_the_others_back_only_for_a_while() {
        let (mut unsettled, start) = (Unsettled::default(), Instant::now());
        unsettled.note("a.png".into(), FileEvent::Closed, start);
        unsettled.note("log.txt".into(), FileEvent::Written, start + PATIENCE);
        assert_eq!(told(&mut unsettled, start + PATIENCE), ["a.png"]);
    }

    #[test]
    fn a_file_that_is_still_open_is_waited_for() {
        let (mut unsettled, start) = (Unsettled::default(), Instant::now());
        unsettled.note("a.glb".into(), FileEvent::Written, start);
        assert_eq!(told(&mut unsettled, start + QUIET).is_empty(), REPORTS_CLOSING);
        unsettled.note("a.glb".into(), FileEvent::Closed, start + QUIET);
        assert_eq!(told(&mut unsettled, start + QUIET * 2), ["a.glb"]);
    }
}
