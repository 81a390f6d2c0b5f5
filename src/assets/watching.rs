//! Reloading what changes on disk.

use super::Assets;
use crate::base::error::Result;
use crate::source::watch::Watcher;

impl Assets {
    /// Starts or stops watching the folder sources, those that are mounted later too. From then on,
    /// the load stage [reloads](crate::Requester::reload) the files that change. Needs the feature
    /// `watch`. A folder that does not exist yet is fine.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io) if the system refuses the watch. Nothing is watched then.
    pub fn set_watching(&mut self, watching: bool) -> Result<()> {
        if watching == self.is_watching() {
            return Ok(());
        }
        *self.watcher.get_mut() = watching.then(Watcher::default);
        self.watch_mounted_folders().inspect_err(|_| *self.watcher.get_mut() = None)
    }

    /// Whether the folder sources are watched. Needs the feature `watch`.
    pub fn is_watching(&self) -> bool {
        self.watcher.lock().is_some()
    }

    pub(super) fn watch_mounted_folders(&self) -> Result<()> {
        let Some(watcher) = &mut *self.watcher.lock() else { return Ok(()) };
        watcher.set_folders(self.requester.0.mounts.local_folders())
    }

    /// Marks the changed files, for the next dispatch to reload.
    pub(super) fn mark_changed_files(&mut self) {
        let changes = self.watcher.get_mut().as_mut().map(Watcher::poll).unwrap_or_default();
        if changes.is_empty() {
            return;
        }
        self.requester.0.mounts.refresh();
        let mut table = self.requester.0.table.lock();
        let changed_files = table.changed_files();
        for change in changes {
            changed_files.add_tree(&change.path);
            if change.added_or_removed {
                changed_files.add_listings(&change.path);
            }
        }
    }
}
