use std::{collections::BTreeMap, io, sync::Arc};

use super::{Bytes, ReadContext, Sidecar, Source, names::Spellings};
use crate::base::{error::Result, path::AssetPath};
use crate::platform::locks::RwLock;

/// Files in memory, or embedded in the binary with `include_bytes!`, which copies nothing.
/// Clones share the files, so one can be mounted and another filled later.
///
/// ```
/// # use hecs_assets::{Assets, source::MemorySource};
/// let embedded = MemorySource::new().with("hello.txt", b"Hello");
/// let assets = Assets::builder().source("embedded", embedded).build();
/// ```
#[derive(Clone, Debug, Default)]
pub struct MemorySource(Arc<RwLock<Contents>>);

#[derive(Debug, Default)]
struct Contents {
    files: BTreeMap<String, Bytes>,
    /// Made when a file is first missed.
    spellings: Option<Spellings>,
}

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
        let (file, contents) = (normalised(file), &mut *self.0.write());
        if let Some(spellings) = &mut contents.spellings {
            spellings.insert(&file);
        }
        contents.files.insert(file, bytes.into());
    }

    /// Takes a file away.
    pub fn remove(&self, file: &str) -> Option<Bytes> {
        let contents = &mut *self.0.write();
        contents.spellings = None;
        contents.files.remove(&normalised(file))
    }

    pub(crate) fn get(&self, file: &str) -> Result<Bytes> {
        Ok(self
            .0
            .read()
            .files
            .get(file)
            .cloned()
            .ok_or(io::Error::from(io::ErrorKind::NotFound))?)
    }

    pub(crate) fn names_like(&self, name: &str) -> Vec<String> {
        let Contents { files, spellings } = &mut *self.0.write();
        spellings.get_or_insert_with(|| Spellings::of(files.keys().map(String::as_str))).like(name)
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
        files_below(&self.0.read().files, folder)
    }

    async fn spellings(&self, name: &str) -> Result<Vec<String>> {
        Ok(self.names_like(name))
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        Sidecar::read_with(file, |name| Ok(self.0.read().files.get(name).cloned()))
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
