use std::{collections::BTreeMap, io, sync::Arc};

use parking_lot::RwLock;

use super::{Bytes, ReadContext, Sidecar, Source};
use crate::base::{error::Result, path::AssetPath};

/// Files in memory, or embedded in the binary with `include_bytes!`, which copies nothing.
/// Clones share the files, so one can be mounted and another filled later.
///
/// ```
/// # use hecs_assets::{Assets, source::MemorySource};
/// let embedded = MemorySource::new().with("hello.txt", b"Hello");
/// let assets = Assets::builder().source("embedded", embedded).build();
/// ```
#[derive(Clone, Debug, Default)]
pub struct MemorySource(Arc<RwLock<BTreeMap<String, Bytes>>>);

impl MemorySource {
    /// A source with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// This source, with one more file.
    #[must_use]
    pub fn with(self, file: &str, bytes: impl Into<Bytes>) -> Self {
        self.insert(file, bytes);
        self
    }

    /// Adds or replaces a file. What was loaded from it stays until it is reloaded.
    pub fn insert(&self, file: &str, bytes: impl Into<Bytes>) {
        self.0.write().insert(normalised(file), bytes.into());
    }

    /// Takes a file away.
    pub fn remove(&self, file: &str) -> Option<Bytes> {
        self.0.write().remove(&normalised(file))
    }

    pub(crate) fn get(&self, file: &str) -> Result<Bytes> {
        Ok(self.0.read().get(file).cloned().ok_or(io::Error::from(io::ErrorKind::NotFound))?)
    }
}

fn normalised(file: &str) -> String {
    AssetPath::from_parts(None, file, None).file().to_owned()
}

impl Source for MemorySource {
    async fn read(&self, file: &str, _: &ReadContext) -> Result<Bytes> {
        self.get(file)
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        files_below(&self.0.read(), folder)
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        Sidecar::read_with(file, |name| Ok(self.0.read().get(name).cloned()))
    }
}

/// The listing of a source that has its files in a sorted map.
pub(crate) fn files_below<T>(files: &BTreeMap<String, T>, folder: &str) -> Result<Vec<String>> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let below = files.range(prefix.clone()..).map(|(file, _)| file);
    let found: Vec<_> = below.take_while(|file| file.starts_with(&prefix)).cloned().collect();
    if found.is_empty() && !folder.is_empty() {
        return Err(io::Error::from(io::ErrorKind::NotFound).into());
    }
    Ok(found)
}
