//! The system's notifications of changes below one folder.

use std::{
    hash::BuildHasher,
    path::{Path, PathBuf},
};

use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
    event::{AccessKind, AccessMode, ModifyKind},
};

use super::windows_paths::{canonical, literal};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastHash,
};

/// Whether the system reports [`FileEvent::Closed`].
pub(crate) const REPORTS_CLOSING: bool = cfg!(any(target_os = "linux", target_os = "android"));

/// What has happened to a file or a folder.
#[derive(Clone, Copy)]
pub(crate) enum FileEvent {
    Written,
    /// A writer has closed it.
    Closed,
    /// Its metadata has changed, or the system does not say what has.
    Touched,
    /// It was created, deleted or renamed. Of the watched folder itself, also that events were
    /// lost.
    AddedOrRemoved,
}

impl FileEvent {
    fn of(kind: EventKind) -> Self {
        match kind {
            EventKind::Modify(ModifyKind::Data(_)) => Self::Written,
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => Self::Closed,
            EventKind::Modify(ModifyKind::Metadata(_) | ModifyKind::Any) => Self::Touched,
            _ => Self::AddedOrRemoved,
        }
    }
}

/// Watches one folder at any depth, until it is dropped.
pub(crate) struct FolderWatch {
    _watcher: RecommendedWatcher,
    folder: PathBuf,
    identity: Option<u64>,
}

impl FolderWatch {
    /// Whether there is a folder to watch at `folder`.
    pub fn can_start(folder: &Path) -> bool {
        literal(folder).is_dir()
    }

    /// `report` runs on another thread. It gets a path from `folder`, which is empty for the folder
    /// itself.
    pub fn start(folder: &Path, report: impl Fn(&str, FileEvent) + Send + 'static) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Io, format_args!("cannot watch {}: {cause}", folder.display()))
        };
        let folder = &*literal(folder);
        let identity = identity(folder);
        // Some systems report paths with their links resolved.
        let resolved = canonical(folder).map_err(|error| refuse(&error))?;
        let root = resolved.clone();
        let handler = move |event: notify::Result<Event>| match event {
            Ok(event) => report_event(&event, &root, &report),
            Err(error) => log::warn!("watching {}: {error}", root.display()),
        };
        // Reads are left out: each reload would cause the next.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let config = Config::default().with_event_kinds(kinds).with_follow_symlinks(false);
        let mut watcher =
            RecommendedWatcher::new(handler, config).map_err(|error| refuse(&error))?;
        watcher.watch(&resolved, RecursiveMode::Recursive).map_err(|error| refuse(&error))?;
        Ok(Self { _watcher: watcher, folder: folder.into(), identity })
    }

    /// Whether the path leads to another folder than at the last call. No event tells that when a
    /// folder above it is renamed, or when a link to it is pointed elsewhere.
    pub fn check_replaced(&mut self) -> bool {
        let found = identity(&self.folder);
        let is_replaced = found != self.identity;
        self.identity = found;
        is_replaced
    }
}

fn report_event(event: &Event, root: &Path, report: &impl Fn(&str, FileEvent)) {
    if event.need_rescan() {
        report("", FileEvent::AddedOrRemoved);
    }
    let kind = FileEvent::of(event.kind);
    for path in &event.paths {
        // Windows reports a folder as modified when a file in it is.
        if matches!(kind, FileEvent::Touched) && path.is_dir() {
            continue;
        }
        if let Some(file) = path.strip_prefix(root).ok().and_then(Path::to_str) {
            report(file, kind);
        }
    }
}

/// Tells one folder from another that takes its path, by the numbers of its volume and its file.
/// Its time of creation would not: Windows hands that on to a new file of the same name.
fn identity(folder: &Path) -> Option<u64> {
    #[cfg(unix)]
    let numbers = {
        use std::os::unix::fs::MetadataExt;
        folder.metadata().map(|it| (it.dev(), it.ino()))
    };
    #[cfg(not(unix))]
    let numbers = same_file::Handle::from_path(folder);
    // Only a hash is kept, because Windows cannot finish deleting a folder that is open.
    Some(FastHash::default().hash_one(numbers.ok()?))
}
