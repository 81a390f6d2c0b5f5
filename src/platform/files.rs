//! Files that the user names by a path on disk.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

#[cfg(feature = "pack")]
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path)
}

/// Opens a file to be read once, from its start to its end.
#[cfg(feature = "unity")]
pub(crate) fn open_stream(path: &Path) -> io::Result<impl io::Read + use<>> {
    fs::File::open(path)
}

/// The absolute path of something that exists, with all links followed.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// Whether `path` is a file that begins with `start`.
#[cfg(feature = "ship")]
pub(crate) fn starts_with(path: &Path, start: &[u8]) -> bool {
    use io::Read;
    let mut found = vec![0; start.len()];
    path.is_file()
        && fs::File::open(path).and_then(|mut file| file.read_exact(&mut found)).is_ok()
        && found == start
}

#[cfg(feature = "ship")]
pub(crate) fn size(path: &Path) -> io::Result<u64> {
    Ok(path.metadata()?.len())
}
