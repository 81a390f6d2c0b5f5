//! Reading and listing the files below one folder, and none outside it.

use std::{
    ffi::OsString,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::{Dir, File, OpenOptions};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use crate::base::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
};

/// A folder on disk that no path and no symbolic link can leave.
#[derive(Debug)]
pub(crate) struct ConfinedFolder {
    root: PathBuf,
    /// Files are opened relative to this, and the kernel keeps them beneath it.
    opened: RwLock<Option<Arc<Dir>>>,
    /// The names, by their lower case, in the folders where a file was missed. An overlay misses
    /// most files, and must not list a folder for each.
    listings: Mutex<FxHashMap<PathBuf, FxHashMap<OsString, OsString>>>,
}

impl ConfinedFolder {
    /// The folder `root`, which need not exist yet.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        let root = if root.as_os_str().is_empty() { ".".into() } else { root };
        Self { root, opened: RwLock::default(), listings: Mutex::default() }
    }

    fn open_root(&self) -> Result<Arc<Dir>> {
        let dir =
            Dir::open_ambient_dir(&self.root, cap_std::ambient_authority()).map_err(|error| {
                let root = std::path::absolute(&self.root).unwrap_or_else(|_| self.root.clone());
                Error::from(error).context(format_args!("asset folder {}", root.display()))
            })?;
        Ok(self.opened.write().insert(Arc::new(dir)).clone())
    }

    fn open(&self, file: &str) -> Result<File> {
        let mut options = OpenOptions::new();
        options.read(true);
        // Otherwise opening a named pipe waits for a writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        if let Some(Ok(file)) = self.opened.read().as_ref().map(|dir| dir.open_with(file, &options))
        {
            return Ok(file);
        }
        // The root may have been replaced since it was opened, or a link may be absolute.
        let dir = self.open_root()?;
        dir.open_with(file, &options).or_else(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => Ok(dir.open_with(self.resolve(file)?, &options)?),
            io::ErrorKind::NotFound => Err(self.not_found(&dir, Path::new(file))),
            io::ErrorKind::NotADirectory => Err(io::Error::from(io::ErrorKind::NotFound).into()),
            _ => Err(error.into()),
        })
    }

    /// The error for a missing file. It names one that differs in letter case alone, as happens to
    /// files made on Windows.
    fn not_found(&self, root: &Dir, file: &Path) -> Error {
        let folder = Path::new(".").join(file.parent().unwrap_or(Path::new("")));
        let wanted = file.file_name().unwrap_or_default();
        let mut listings = self.listings.lock();
        let names = listings.entry(folder).or_insert_with_key(|folder| {
            let entries = root.read_dir(folder).into_iter().flatten().flatten();
            entries
                .map(|entry| (entry.file_name().to_ascii_lowercase(), entry.file_name()))
                .collect()
        });
        match names.get(&wanted.to_ascii_lowercase()).filter(|name| *name != wanted) {
            Some(name) => {
                let cause =
                    format_args!("not found; {} is there, in another letter case", name.display());
                Error::new(ErrorKind::NotFound, cause)
            }
            None => io::Error::from(io::ErrorKind::NotFound).into(),
        }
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
    /// goes on to look for the reason.
    pub fn read_if_present(&self, file: &str, limits: &Limits) -> Result<Option<Vec<u8>>> {
        if self.root.join(file).symlink_metadata().is_err() {
            return Ok(None);
        }
        self.read(file, limits).map(Some)
    }

    pub fn read(&self, file: &str, limits: &Limits) -> Result<Vec<u8>> {
        let file = self.open(file)?.into_std();
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(Error::new(ErrorKind::Io, "it is not a plain file"));
        }
        limits.check_file_bytes(metadata.len())?;
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(metadata.len()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Where `file` lies below the root once links are followed.
    fn resolve(&self, file: &str) -> Result<PathBuf> {
        let target = self.root.join(file).canonicalize()?;
        match target.strip_prefix(self.root.canonicalize()?) {
            Ok(inside) => Ok(Path::new(".").join(inside)),
            Err(_) => Err(Error::new(
                ErrorKind::OutsideRoot,
                "it is a link that leads outside the asset root",
            )),
        }
    }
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
        let mut listing = Listing::default();
        let mut visits = FxHashMap::<PathBuf, usize>::default();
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
            for entry in root.read_dir(&real)? {
                let entry = entry?;
                // No asset path can name a file whose name is not Unicode.
                let Ok(name) = entry.file_name().into_string() else { continue };
                let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
                let kind = entry.file_type()?;
                if kind.is_file() {
                    listing.files.push(path);
                } else if kind.is_dir() {
                    folders.push((path, real.join(entry.file_name()), came_from.clone()));
                } else if kind.is_symlink() {
                    match self.resolve(&path) {
                        Ok(target) if root.is_file(&target) => listing.files.push(path),
                        Ok(target) if root.is_dir(&target) => {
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
                    }
                }
            }
        }
        Ok(listing)
    }

    /// Whether the way from the root to `file` leads through a link to a folder.
    pub fn is_in_linked_folder(&self, file: &str) -> bool {
        file.match_indices('/').any(|(end, _)| self.root.join(&file[..end]).is_symlink())
    }
}
