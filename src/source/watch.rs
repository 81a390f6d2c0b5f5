//! Noticing changes in folders on disk, and telling of them once the writing has stopped.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
    event::{AccessKind, AccessMode, ModifyKind},
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};

/// How long a file must have been left alone.
const QUIET: Duration = Duration::from_millis(50);
/// The same for one that is known to be still open for writing; also how long a file that is done
/// waits for the others of the same save.
const PATIENCE: Duration = Duration::from_secs(1);
/// How often to look whether a root's path still leads to the folder that is watched.
const ROOT_CHECK: Duration = Duration::from_millis(100);
/// Whether the system tells when a writer closes a file.
const REPORTS_CLOSING: bool = cfg!(any(target_os = "linux", target_os = "android"));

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
    fn note(&mut self, path: AssetPath, kind: EventKind, now: Instant) {
        let entry =
            self.0.entry(path).or_insert(Activity { last: now, open: false, came_or_went: false });
        entry.last = now;
        match kind {
            EventKind::Modify(ModifyKind::Data(_)) => entry.open = REPORTS_CLOSING,
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => entry.open = false,
            EventKind::Modify(ModifyKind::Metadata(_) | ModifyKind::Any) => {}
            _ => (entry.open, entry.came_or_went) = (false, true),
        }
    }

    /// The files of one save come together, unless one of them never comes to rest.
    fn take_settled(&mut self, now: Instant) -> Vec<Change> {
        let age = |activity: &Activity| now.saturating_duration_since(activity.last);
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
    watch: Option<Watch>,
}

struct Watch {
    _watcher: RecommendedWatcher,
    identity: Option<Identity>,
}

/// Tells one folder from another that takes its path. No event does, if a folder above it is renamed
/// or a link to it is pointed elsewhere.
#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(not(unix))]
type Identity = (PathBuf, Option<std::time::SystemTime>);

fn identity(folder: &Path) -> Option<Identity> {
    let metadata = folder.metadata().ok()?;
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (metadata.dev(), metadata.ino())
    };
    #[cfg(not(unix))]
    let identity = (folder.canonicalize().ok()?, metadata.created().ok());
    Some(identity)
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
            let watch =
                folder.is_dir().then(|| watch(&top, &folder, &self.unsettled)).transpose()?;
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
            if root.watch.is_some() || !root.folder.is_dir() {
                return true;
            }
            appeared.push(Change { path: root.top.clone(), came_or_went: true });
            let watch = watch(&root.top, &root.folder, &self.unsettled);
            root.watch = watch.inspect_err(|error| log::error!("{error}")).ok();
            root.watch.is_some() || !root.folder.is_dir()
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
            let Some(watch) = &mut root.watch else { continue };
            let found = identity(&root.folder);
            if found != watch.identity {
                watch.identity = found;
                self.unsettled.lock().note(root.top.clone(), EventKind::Any, now);
            }
        }
    }
}

fn watch(top: &AssetPath, folder: &Path, unsettled: &Arc<Mutex<Unsettled>>) -> Result<Watch> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Io, format_args!("cannot watch {}: {cause}", folder.display()))
    };
    let identity = identity(folder);
    // Some systems report paths with their links resolved.
    let resolved = folder.canonicalize().map_err(|error| refuse(&error))?;
    let (top, root, unsettled) = (top.clone(), resolved.clone(), unsettled.clone());
    let handler = move |event: notify::Result<Event>| {
        let event = match event {
            Ok(event) => event,
            Err(error) => return log::warn!("watching {}: {error}", root.display()),
        };
        let (mut unsettled, now) = (unsettled.lock(), Instant::now());
        if event.need_rescan() {
            // Events were lost.
            unsettled.note(top.clone(), EventKind::Any, now);
        }
        for path in &event.paths {
            // Windows reports a folder as modified when a file in it is.
            let of_folder =
                matches!(event.kind, EventKind::Modify(ModifyKind::Any | ModifyKind::Metadata(_)))
                    && path.is_dir();
            let file = path.strip_prefix(&root).ok().and_then(Path::to_str);
            if let Some(file) = file.filter(|_| !of_folder) {
                unsettled.note(top.with_file(file), event.kind, now);
            }
        }
    };
    // Reads are left out: each reload would cause the next.
    let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
    let config = Config::default().with_event_kinds(kinds).with_follow_symlinks(false);
    let mut watcher = RecommendedWatcher::new(handler, config).map_err(|error| refuse(&error))?;
    watcher.watch(&resolved, RecursiveMode::Recursive).map_err(|error| refuse(&error))?;
    Ok(Watch { _watcher: watcher, identity })
}

#[cfg(test)]
mod tests {
    use notify::event::{CreateKind, DataChange};

    use super::*;

    const WRITTEN: EventKind = EventKind::Modify(ModifyKind::Data(DataChange::Any));
    const CLOSED: EventKind = EventKind::Access(AccessKind::Close(AccessMode::Write));

    fn told(unsettled: &mut Unsettled, now: Instant) -> Vec<String> {
        let mut paths: Vec<_> =
            unsettled.take_settled(now).iter().map(|change| change.path.to_string()).collect();
        paths.sort();
        paths
    }

    #[test]
    fn the_files_of_one_save_are_told_together() {
        let (mut unsettled, start) = (Unsettled::default(), Instant::now());
        unsettled.note("a.gltf".into(), EventKind::Create(CreateKind::File), start);
        unsettled.note("a.bin".into(), CLOSED, start + QUIET / 2);
        assert!(told(&mut unsettled, start + QUIET).is_empty());
        assert_eq!(told(&mut unsettled, start + QUIET * 2), ["a.bin", "a.gltf"]);
        assert!(told(&mut unsettled, start + PATIENCE).is_empty());
    }

    #[test]
    fn a_file_that_never_rests_holds_the_others_back_only_for_a_while() {
        let (mut unsettled, start) = (Unsettled::default(), Instant::now());
        unsettled.note("a.png".into(), CLOSED, start);
        unsettled.note("log.txt".into(), WRITTEN, start + PATIENCE);
        assert_eq!(told(&mut unsettled, start + PATIENCE), ["a.png"]);
    }

    #[test]
    fn a_file_that_is_still_open_is_waited_for() {
        let (mut unsettled, start) = (Unsettled::default(), Instant::now());
        unsettled.note("a.glb".into(), WRITTEN, start);
        assert_eq!(told(&mut unsettled, start + QUIET).is_empty(), REPORTS_CLOSING);
        unsettled.note("a.glb".into(), CLOSED, start + QUIET);
        assert_eq!(told(&mut unsettled, start + QUIET * 2), ["a.glb"]);
    }
}
