use std::{
    ffi::OsString,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::{Dir, File, OpenOptions};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::{Bytes, ReadContext, Sidecar, Source};
use crate::base::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
};

/// A folder on disk. Nothing outside it is read, not even through a symbolic link.
#[derive(Debug)]
pub struct FolderSource {
    root: PathBuf,
    /// Files are opened relative to this, and the kernel keeps them beneath it.
    opened: RwLock<Option<Arc<Dir>>>,
    /// The names, by their lower case, in the folders where a file was missed. An overlay misses
    /// most files, and must not list a folder for each.
    listings: Mutex<FxHashMap<PathBuf, FxHashMap<OsString, OsString>>>,
}

impl FolderSource {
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

    /// Names a file that differs in letter case alone, as happens to files made on Windows.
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

    fn read_file(&self, file: &str, limits: &Limits) -> Result<Bytes> {
        let file = self.open(file)?.into_std();
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(Error::new(ErrorKind::Io, "it is not a plain file"));
        }
        limits.check_file_bytes(metadata.len())?;
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(metadata.len()).read_to_end(&mut bytes)?;
        Ok(bytes.into())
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

impl Source for FolderSource {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        self.read_file(file, context.limits())
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let root = self.open_root()?;
        let mut files = Vec::new();
        let mut folders = vec![folder.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in root.read_dir(self.resolve(&folder)?)? {
                let entry = entry?;
                // No asset path can name a file whose name is not Unicode.
                let Ok(name) = entry.file_name().into_string() else { continue };
                let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
                let kind = entry.file_type()?;
                // Links to folders are not followed: they can form a ring.
                let linked_file = || self.resolve(&path).is_ok_and(|target| root.is_file(target));
                if kind.is_dir() {
                    folders.push(path);
                } else if kind.is_file() || linked_file() {
                    files.push(path);
                }
            }
        }
        Ok(files)
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        // One system call for a miss, which `open` would go on to explain.
        Sidecar::read_with(file, |name| {
            let present = self.root.join(name).symlink_metadata().is_ok();
            present.then(|| self.read_file(name, &Sidecar::limits())).transpose()
        })
    }

    fn local_folder(&self) -> Option<&Path> {
        Some(&self.root)
    }

    fn refresh(&self) {
        *self.opened.write() = None;
        self.listings.lock().clear();
    }
}
