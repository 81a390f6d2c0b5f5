//! An open file that many threads read, each at its own offset.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use super::{
    held_files::patiently,
    windows_paths::{canonical, literal},
};
use crate::base::error::{Error, Result};

pub(crate) struct DiskFile {
    #[cfg(unix)]
    file: File,
    #[cfg(not(unix))]
    file: crate::platform::locks::Mutex<File>,
    /// With its links resolved.
    pub path: PathBuf,
    /// Its size when it was opened.
    pub size: u64,
}

impl DiskFile {
    pub fn open(path: &Path) -> Result<Self> {
        let path = &*literal(path);
        // Checked first, because opening a named pipe waits for a writer.
        if !path.metadata()?.is_file() {
            return Err(Error::malformed("it is not a plain file"));
        }
        let file = patiently(|| File::open(path))?;
        let size = file.metadata()?.len();
        #[cfg(not(unix))]
        let file = crate::platform::locks::Mutex::new(file);
        Ok(Self { file, path: canonical(path).unwrap_or_else(|_| path.into()), size })
    }

    /// Fills all of `buffer`, or fails.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_exact_at(&self.file, buffer, offset);
        #[cfg(not(unix))]
        patiently(|| {
            let mut file = self.file.lock();
            io::Seek::seek(&mut *file, io::SeekFrom::Start(offset))?;
            io::Read::read_exact(&mut *file, buffer)
        })
    }

    #[cfg(not(unix))]
    pub fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length.try_into().map_err(io::Error::other)?];
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }

    /// Clearing the bytes first would take nearly as long as reading them from the page cache.
    #[cfg(unix)]
    pub fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let length = length.try_into().map_err(io::Error::other)?;
        let mut bytes = super::pages::vec_to_fill(length);
        while bytes.len() < length {
            let at = offset + bytes.len() as u64;
            match rustix::io::pread(&self.file, rustix::buffer::spare_capacity(&mut bytes), at) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        bytes.truncate(length);
        Ok(bytes)
    }
}
