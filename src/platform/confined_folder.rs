//! Reading and listing the files below one folder, and none outside it.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use cap_std::fs::{Dir, OpenOptions};

use super::{
    locks::{Mutex, RwLock},
    windows_paths::{canonical, has_reserved_name, is_allowed, literal},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    limits::Limits,
};
use crate::platform::text::folded;

/// More than the step in which file systems that tell letter cases apart count time.
const FILE_CLOCK_STEP: Duration = Duration::from_millis(50);

/// Whether the system's usual file systems open a file under another spelling of its name.
const IGNORES_CASE: bool = cfg!(any(windows, target_vendor = "apple"));

/// A folder on disk that no path and no symbolic link can leave.
#[derive(Debug)]
pub(crate) struct ConfinedFolder {
    root: PathBuf,
    /// Files are opened relative to this, and the kernel keeps them beneath it. Always `None` on
    /// Windows, where an open folder cannot be renamed, nor can any folder above it.
    opened: RwLock<Option<Arc<Dir>>>,
    /// The folders in which a name was missed. Importers try many names, and must not list a
    /// folder for each.
    listings: Mutex<FastMap<String, Names>>,
}

/// What one folder held.
#[derive(Debug)]
struct Names {
    /// When the folder had last changed. `None` if that was so recently that a further change could
    /// get the same time.
    modified: Option<SystemTime>,
    by_folded: FastMap<String, Vec<String>>,
}

impl Names {
    fn like(&self, name: &str) -> &[String] {
        self.by_folded.get(&*folded(name)).map_or(&[], Vec::as_slice)
    }
}

impl ConfinedFolder {
    /// The folder `root`, which need not exist yet.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        let root = if root.as_os_str().is_empty() { ".".into() } else { root };
        Self { root, opened: RwLock::default(), listings: Mutex::default() }
    }

    /// Where `file` is on disk, with no link followed.
    fn path_of(&self, file: impl AsRef<Path>) -> PathBuf {
        literal(&self.root.join(file)).into_owned()
    }

    fn open_root(&self) -> Result<Arc<Dir>> {
        let dir = Dir::open_ambient_dir(literal(&self.root), cap_std::ambient_authority());
        let dir = Arc::new(dir.map_err(|error| {
            let root = std::path::absolute(&self.root).unwrap_or_else(|_| self.root.clone());
            Error::from(error).context(format_args!("asset folder {}", root.display()))
        })?);
        if !cfg!(windows) {
            *self.opened.write() = Some(dir.clone());
        }
        Ok(dir)
    }

    fn open(&self, file: &str) -> Result<File> {
        self.check_name(file)?;
        // cap-std refuses these names.
        if has_reserved_name(Path::new(file)) {
            return self.open_resolved(file, |inside| File::open(self.path_of(inside)));
        }
        let mut options = OpenOptions::new();
        options.read(true);
        // Otherwise opening a named pipe waits for a writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        if let Some(Ok(file)) = self.opened.read().as_ref().map(|dir| dir.open_with(file, &options))
        {
            return Ok(file.into_std());
        }
        // The root may have been replaced since it was opened, or a link may be absolute.
        let dir = self.open_root()?;
        let open = |path: &Path| dir.open_with(path, &options).map(|it| it.into_std());
        open(Path::new(file)).or_else(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => self.open_resolved(file, open),
            io::ErrorKind::NotADirectory => Err(not_found()),
            _ => Err(error.into()),
        })
    }

    /// Calls `open` with the place below the root that the links of `file` lead to.
    fn open_resolved(&self, file: &str, open: impl Fn(&Path) -> io::Result<File>) -> Result<File> {
        let inside = self.resolve(file)?;
        // Windows denies access to a folder that is opened as a file.
        if self.path_of(&inside).is_dir() {
            return Err(not_a_plain_file());
        }
        Ok(open(&inside)?)
    }

    /// `NotFound` for a name that the system would take for another. So a file has one name on
    /// every system, which its sidecar, its place in a pack and the watcher all go by.
    fn check_name(&self, path: &str) -> Result<()> {
        if !is_allowed(path) || (IGNORES_CASE && self.is_spelt_otherwise(path)) {
            return Err(not_found());
        }
        Ok(())
    }

    fn is_spelt_otherwise(&self, path: &str) -> bool {
        let mut start = 0;
        path.split('/').filter(|_| !path.is_empty()).any(|name| {
            let folder = &path[..start];
            start += name.len() + 1;
            let is_among = |names: &[String]| names.iter().any(|it| it == name);
            if self.listings.lock().get(folder).is_some_and(|it| is_among(it.like(name))) {
                return false;
            }
            let names = self.names_like(folder, name);
            !names.is_empty() && !is_among(&names)
        })
    }

    /// The files whose paths differ from `name` at most in letter case and Unicode composition, or
    /// such folders if it ends in a slash.
    pub fn spellings(&self, name: &str) -> Vec<String> {
        let mut found = vec![String::new()];
        for step in name.split_inclusive('/') {
            let (wanted, slash) = step.strip_suffix('/').map_or((step, ""), |folder| (folder, "/"));
            let below = found.iter().flat_map(|folder| {
                self.names_like(folder, wanted)
                    .into_iter()
                    .map(move |name| format!("{folder}{name}{slash}"))
            });
            let is_of_its_kind = |path: &String| self.path_of(path).is_dir() == (slash == "/");
            found = below.filter(is_of_its_kind).take(MOST_PATHS_TO_A_FOLDER).collect();
        }
        found
    }

    fn names_like(&self, folder: &str, name: &str) -> Vec<String> {
        let Ok(modified) = self.path_of(folder).metadata().map(|it| it.modified().ok()) else {
            return Vec::new();
        };
        let mut listings = self.listings.lock();
        if modified.is_none() || listings.get(folder).is_none_or(|it| it.modified != modified) {
            let is_recent =
                |time: &SystemTime| time.elapsed().is_ok_and(|age| age < FILE_CLOCK_STEP);
            let mut names = Names {
                modified: modified.filter(|it| !is_recent(it)),
                by_folded: FastMap::default(),
            };
            let entries =
                self.open_root().and_then(|root| Ok(self.entries(&root, &self.resolve(folder)?)?));
            for (name, _) in entries.into_iter().flatten() {
                if let Ok(name) = name.into_string() {
                    names.by_folded.entry(folded(&name).into_owned()).or_default().push(name);
                }
            }
            listings.insert(folder.to_owned(), names);
        }
        listings[folder].like(name).to_vec()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Makes later calls see the root and its folders as they are then.
    pub fn forget_cached(&self) {
        *self.opened.write() = None;
        self.listings.lock().clear();
    }

    /// For a file that is mostly missing: that takes one system call, where [`read`](Self::read)
    /// opens the root again.
    pub fn read_if_present(&self, file: &str, limits: &Limits) -> Result<Option<Vec<u8>>> {
        // A file that another program holds may not even give its metadata.
        let is_missing = |error| !super::held_files::is_held(&error);
        if !is_allowed(file)
            || self.path_of(file).symlink_metadata().is_err_and(is_missing)
            || self.check_name(file).is_err()
        {
            return Ok(None);
        }
        self.read(file, limits).map(Some)
    }

    pub fn read(&self, file: &str, limits: &Limits) -> Result<Vec<u8>> {
        let file = self.open(file)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(not_a_plain_file());
        }
        limits.check_file_bytes(metadata.len())?;
        let mut bytes = super::pages::vec_to_fill(metadata.len() as usize);
        file.take(metadata.len()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Where `file` lies below the root once links are followed.
    fn resolve(&self, file: &str) -> Result<PathBuf> {
        let target = canonical(&self.root.join(file))?;
        match target.strip_prefix(canonical(&self.root)?) {
            Ok(inside) => Ok(Path::new(".").join(inside)),
            Err(_) => Err(Error::new(
                ErrorKind::OutsideRoot,
                "it is a link that leads outside the asset root",
            )),
        }
    }
}

fn not_found() -> Error {
    io::Error::from(io::ErrorKind::NotFound).into()
}

fn not_a_plain_file() -> Error {
    Error::new(ErrorKind::Io, "it is not a plain file")
}

enum EntryKind {
    File,
    Folder,
    Link,
    Other,
}

/// What lies below a folder.
#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<String>,
    /// The links that were not followed, each with the reason.
    pub unfollowed: Vec<(String, &'static str)>,
}

/// Without this limit, links between folders could make a listing exponentially long.
const MOST_PATHS_TO_A_FOLDER: usize = 256;

impl ConfinedFolder {
    /// Lists `folder` at any depth, through the links that stay within the root.
    pub fn list(&self, folder: &str) -> Result<Listing> {
        let root = self.open_root()?;
        self.check_name(folder)?;
        let mut listing = Listing::default();
        let mut visits = FastMap::<PathBuf, usize>::default();
        // Each folder's path, where it really lies, and the real folders of the links on the way.
        let mut folders = vec![(folder.to_owned(), self.resolve(folder)?, Vec::<PathBuf>::new())];
        while let Some((folder, real, came_from)) = folders.pop() {
            let count = visits.entry(real.clone()).or_default();
            *count += 1;
            if *count > MOST_PATHS_TO_A_FOLDER {
                let cause = format_args!(
                    "{folder}: links give this folder more than {MOST_PATHS_TO_A_FOLDER} paths; \
                     remove some"
                );
                return Err(Error::new(ErrorKind::TooLarge, cause));
            }
            for (name, kind) in self.entries(&root, &real)? {
                // No asset path can name a file whose name is not Unicode.
                let Some(text) = name.to_str() else { continue };
                let path = if folder.is_empty() { text.into() } else { format!("{folder}/{text}") };
                match kind {
                    EntryKind::File => listing.files.push(path),
                    EntryKind::Folder => folders.push((path, real.join(name), came_from.clone())),
                    EntryKind::Other => {}
                    EntryKind::Link => match self.resolve(&path) {
                        Ok(target) if self.path_of(&target).is_file() => listing.files.push(path),
                        Ok(target) if self.path_of(&target).is_dir() => {
                            let came_from = [&came_from, std::slice::from_ref(&real)].concat();
                            if came_from.iter().any(|passed| passed.starts_with(&target)) {
                                listing.unfollowed.push((path, "a link to a folder that holds it"));
                            } else {
                                folders.push((path, target, came_from));
                            }
                        }
                        Err(error) if error.kind() == ErrorKind::OutsideRoot => {
                            listing.unfollowed.push((path, "a link that leaves the asset root"));
                        }
                        _ => listing.unfollowed.push((path, "a link to no file or folder")),
                    },
                }
            }
        }
        Ok(listing)
    }

    /// What is in the folder `real`, whose path has no link in it.
    #[cfg_attr(windows, allow(unused_variables))]
    fn entries(&self, root: &Dir, real: &Path) -> io::Result<Vec<(OsString, EntryKind)>> {
        // On Windows cap-std lists by a path of its own making, which is wrong on a network share.
        #[cfg(windows)]
        let entries = self.path_of(real).read_dir()?;
        #[cfg(not(windows))]
        let entries = root.read_dir(real)?;
        let mut found = Vec::new();
        for entry in entries {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => EntryKind::File,
                kind if kind.is_dir() => EntryKind::Folder,
                kind if kind.is_symlink() => EntryKind::Link,
                _ => EntryKind::Other,
            };
            found.push((entry.file_name(), kind));
        }
        Ok(found)
    }

    /// Whether the way from the root to `file` leads through a link to a folder.
    pub fn is_in_linked_folder(&self, file: &str) -> bool {
        file.match_indices('/').any(|(end, _)| self.path_of(&file[..end]).is_symlink())
    }
}
