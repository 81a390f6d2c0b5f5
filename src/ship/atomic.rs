//! Files that are replaced whole or not at all.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::base::error::{Error, Result};

/// A hidden file beside its target, which takes the target's place when it is committed, and is
/// deleted when it is dropped.
pub(super) struct AtomicFile {
    target: PathBuf,
    temporary: NamedTempFile,
}

impl AtomicFile {
    pub fn create(target: &Path) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        // What a plain `File::create` gives; the default is for the owner alone.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let folder = Path::new(".").join(target.parent().unwrap_or(Path::new("")));
        let temporary = std::fs::create_dir_all(&folder).and_then(|()| builder.tempfile_in(folder));
        Ok(Self { target: target.into(), temporary: temporary.map_err(blame(target))? })
    }

    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// With `durable`, the content is on the disk before the name is, and so outlasts a power cut.
    pub fn commit(self, durable: bool) -> Result<()> {
        if durable {
            self.file().sync_all().map_err(blame(&self.target))?;
        }
        self.temporary
            .persist(&self.target)
            .map(drop)
            .map_err(|error| blame(&self.target)(error.error))
    }
}

pub(super) fn write(target: &Path, bytes: &[u8], durable: bool) -> Result<()> {
    let file = AtomicFile::create(target)?;
    file.file().write_all(bytes).map_err(blame(target))?;
    file.commit(durable)
}

pub(super) fn blame(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::from(error).context(path.display())
}
