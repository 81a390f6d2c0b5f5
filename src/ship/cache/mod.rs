//! The results of processing, each under a key that is made of all that went into it.
//!
//! A result is never replaced by another, so any number of checkouts, branches and machines can
//! share one cache. A store that fails counts as empty.

#[cfg(feature = "http")]
mod breaker;
mod entry;
mod fingerprints;
mod folder;
mod results;
#[cfg(feature = "http")]
mod shared;
mod textures;

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

#[cfg(feature = "http")]
pub use self::shared::SharedCache;
use self::{entry::Entry, fingerprints::KnownFingerprints, folder::CacheFolder};
pub(super) use self::{entry::Key, textures::ModelTextures};
use super::textures::TextureUse;
use crate::base::{
    error::{Error, Result},
    path::AssetPath,
};
use crate::platform::{blocking::with_long_downloads, cache_files, locks::Mutex};
use crate::scene::TextureRole;
use crate::source::{bytes::Bytes, processing::Processing};

const DEFAULT_FOLDER_BYTES: u64 = 10 << 30;
const IGNORED: &str = "entries ignored";

/// What processing has found out about a file. It is cached with the bytes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ProcessingNotes {
    /// The files that must ship with it; for a texture, in which role.
    #[serde(skip)]
    pub needs: Vec<(AssetPath, TextureRole)>,
    /// Those of them that a model uses as images.
    #[serde(skip)]
    pub images: Vec<AssetPath>,
    /// What its materials do with those that are images. Any other may be used in any way.
    #[serde(skip)]
    pub uses: Vec<(AssetPath, TextureUse)>,
    /// Whether it is a texture whose mips would differ if an alpha test used it.
    pub depends_on_alpha_test: bool,
    /// Its textures that were left to other jobs. If there are any, the bytes are of no use.
    #[serde(skip)]
    pub texture_jobs: Vec<Key>,
    pub warnings: Vec<String>,
    /// What it lacks, if it is a model with nodes.
    pub omissions: Option<Vec<crate::scene::Omission>>,
    /// Whether it is a texture whose mips or green would differ in another role.
    pub role_bound: bool,
    /// `None` if the file ships as it is.
    pub processing: Option<Processing>,
}

/// A place that keeps bytes under keys. Its calls block.
trait Store: Send + Sync {
    /// What warnings call it.
    fn name(&self) -> &'static str;
    fn get(&self, key: Key) -> Result<Option<Bytes>>;
    /// Returns whether it was stored; a store may be for reading only.
    fn put(&self, key: Key, entry: &[u8]) -> Result<bool>;
    /// Whether a call may wait for long, and so must not run on a load's worker.
    fn is_remote(&self) -> bool {
        false
    }
    /// Whether it has failed so often that it is given no entries for now.
    fn is_paused(&self) -> bool {
        false
    }
}

/// What a run does with a file that has no result yet.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum OnMiss {
    #[default]
    Make,
    /// Leaves it to a job.
    List,
    /// Makes it, unless it is a model with textures that other jobs can encode.
    Split,
}

/// By the store's name and what went wrong: how often, and the first cause.
type Problems = BTreeMap<(&'static str, &'static str), (usize, String)>;

#[derive(Clone, Default)]
pub(super) struct Cache {
    folder: Option<Arc<CacheFolder>>,
    pub folder_bytes: Option<u64>,
    shared: Option<Arc<dyn Store>>,
    /// The hash of the running program, if results are for that alone.
    program: Option<u128>,
    pub on_miss: OnMiss,
    /// Kept for one run, in which thousands of files may share their inputs.
    fingerprints: Option<Arc<KnownFingerprints>>,
    problems: Arc<Mutex<Problems>>,
}

impl Cache {
    pub fn set_folder(&mut self, folder: PathBuf) {
        self.folder = Some(Arc::new(CacheFolder::new(folder)));
    }

    #[cfg(feature = "http")]
    pub fn set_shared(&mut self, shared: SharedCache) {
        self.shared = Some(Arc::new(shared));
        self.tie_to_program();
    }

    pub fn tie_to_program(&mut self) {
        self.program.get_or_insert_with(|| {
            cache_files::program_hash().unwrap_or_else(|error| {
                log::warn!("no earlier result is used, as this program cannot be read: {error}");
                RandomState::new().hash_one(()).into()
            })
        });
    }

    /// This cache for one run, which hashes each file only once.
    pub fn for_run(&self, on_miss: OnMiss) -> Self {
        let fingerprints = Some(Arc::default());
        Self { on_miss, fingerprints, problems: Arc::default(), ..self.clone() }
    }

    /// This cache without its folder, if it has a server. A result in a worker's own folder is of
    /// no use to the others.
    pub fn for_worker(&self) -> Self {
        Self { folder: self.folder.clone().filter(|_| self.shared.is_none()), ..self.clone() }
    }

    /// Whether there is nowhere to keep a result.
    pub fn is_off(&self) -> bool {
        self.folder.is_none() && self.shared.is_none()
    }

    /// Whether the server takes no results for now.
    pub fn is_paused(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.is_paused())
    }

    /// Whether `file` is a result of this cache, in a source that holds the cache's folder.
    pub fn is_cache_file(&self, file: &str) -> bool {
        let name = file.rsplit('/').next().unwrap_or(file);
        self.folder.as_ref().is_some_and(|folder| folder.holds(name))
    }

    /// Deletes the folder's entries that have been unused for longest, down to its limit.
    pub fn trim(&self) {
        if let Some(folder) = &self.folder {
            folder.trim(self.folder_bytes.unwrap_or(DEFAULT_FOLDER_BYTES));
        }
    }

    /// Whether a call to a store has failed in this run. A damaged entry does not count.
    pub fn has_failed(&self) -> bool {
        self.problems.lock().keys().any(|(_, what)| *what != IGNORED)
    }

    /// One warning for each way in which a store has failed in this run, with the store's name.
    pub fn warnings(&self) -> Vec<(String, String)> {
        let problems = self.problems.lock();
        let warnings = problems.iter().map(|((store, what), (count, cause))| {
            (store.to_string(), format!("{what} ({count}): {cause}"))
        });
        warnings.collect()
    }

    /// The nearest first.
    fn stores(&self) -> Vec<Arc<dyn Store>> {
        let folder = self.folder.clone().map(|folder| folder as Arc<dyn Store>);
        folder.into_iter().chain(self.shared.clone()).collect()
    }

    /// Runs `call` on `store`. A failure only costs time, so it is counted under `what`.
    async fn call<T: Send + 'static>(
        &self,
        store: &Arc<dyn Store>,
        what: &'static str,
        call: impl Fn(&dyn Store) -> Result<T> + Send + 'static,
    ) -> Option<T> {
        let result = if store.is_remote() {
            let store = store.clone();
            with_long_downloads(move || call(&*store)).await
        } else {
            call(&**store)
        };
        self.or_note(&**store, what, result)
    }

    fn or_note<T>(&self, store: &dyn Store, what: &'static str, result: Result<T>) -> Option<T> {
        let note = |error: Error| {
            let mut problems = self.problems.lock();
            problems.entry((store.name(), what)).or_insert_with(|| (0, error.to_string())).0 += 1;
        };
        result.map_err(note).ok()
    }

    /// The entry under `key`, if `store` has it whole.
    async fn read<T: DeserializeOwned>(
        &self,
        store: &Arc<dyn Store>,
        key: Key,
    ) -> Option<Entry<T>> {
        let bytes = self.call(store, "entries not read", move |store| store.get(key)).await??;
        self.or_note(&**store, IGNORED, Entry::open(key, bytes))
    }

    /// Returns whether `store` has taken it.
    async fn write(&self, store: &Arc<dyn Store>, key: Key, entry: Bytes) -> bool {
        let put = move |store: &dyn Store| store.put(key, &entry);
        self.call(store, "entries not stored", put).await == Some(true)
    }
}
