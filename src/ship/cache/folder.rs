//! Entries as the files of a folder.

use std::{io, path::PathBuf};

use super::{Key, Store, entry::CACHED};
use crate::base::{error::Result, hash::FastSet};
use crate::platform::{atomic_file, cache_files, files, locks::Mutex};
use crate::source::bytes::Bytes;

pub(super) struct CacheFolder {
    path: PathBuf,
    /// The entries that have been read or written since the last trim.
    used: Mutex<FastSet<Key>>,
}

impl CacheFolder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, used: Mutex::default() }
    }

    /// Whether the folder has an entry of this name.
    pub fn holds(&self, name: &str) -> bool {
        name.len() >= 32
            && name.bytes().all(|byte| byte.is_ascii_hexdigit())
            && files::starts_with(&self.path.join(name), &CACHED.magic)
    }

    /// Deletes entries, the longest unused first, until the files take at most `limit` bytes. Those
    /// that were used since the last trim stay, so a project past the limit is still cached whole.
    pub fn trim(&self, limit: u64) {
        let used = std::mem::take(&mut *self.used.lock());
        let files = cache_files::oldest_first(&self.path);
        let mut total: u64 = files.iter().map(|(_, bytes)| bytes).sum();
        for (name, bytes) in files {
            if total <= limit {
                break;
            }
            let is_used = Key::parse(&name).is_some_and(|key| used.contains(&key));
            if !is_used && self.holds(&name) && cache_files::remove(&self.path.join(name)) {
                total -= bytes;
            }
        }
    }
}

impl Store for CacheFolder {
    fn name(&self) -> &'static str {
        "the cache folder"
    }

    fn get(&self, key: Key) -> Result<Option<Bytes>> {
        let file = self.path.join(key.to_string());
        let bytes = match files::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(atomic_file::error_at(&file))?,
        };
        if bytes.starts_with(&CACHED.magic) {
            cache_files::mark_used(&file);
            self.used.lock().insert(key);
        }
        Ok(Some(bytes.into()))
    }

    fn put(&self, key: Key, entry: &[u8]) -> Result<bool> {
        self.used.lock().insert(key);
        atomic_file::write_disposable(&self.path.join(key.to_string()), entry).map(|()| true)
    }
}
