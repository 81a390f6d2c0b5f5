//! Packs as a source, and the patches that change them.

pub(crate) mod layout;
pub(crate) mod read;
#[cfg(feature = "ship")]
pub(crate) mod write;

use std::{
    collections::BTreeMap,
    fmt, io,
    path::Path,
    sync::{Arc, OnceLock},
};

use rustc_hash::FxHashMap;

use self::{
    layout::{Hash, Record},
    read::Archive,
};
use crate::base::{
    error::{Error, Result},
    format::damaged,
    limits::Limits,
    path::AssetPath,
    stable_id::StableId,
};
use crate::platform::threads::run_blocking;
use crate::source::{ReadContext, Sidecar, Source, bytes::Bytes};

/// The entry that holds the path of the scene that the game starts with.
pub(crate) const ENTRY_SCENE: &str = "pack://entry-scene";

/// The files of a game in one file, as `hecs-assets pack` writes it. Cloning is cheap.
///
/// Opening it and reading an entry take the same time however many entries it has. Each read checks
/// what it touches.
///
/// ```no_run
/// # use hecs_assets::{*, source::Pack};
/// let assets = Assets::builder().source("", Pack::open("game.pack")?).build();
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Pack(Arc<Layers>);

struct Layers {
    /// The newest patch first, the pack last.
    archives: Vec<Arc<Archive>>,
    records: OnceLock<BTreeMap<String, Record>>,
}

/// The difference between two packs, as `hecs-assets pack --patch-of` writes it. All of it is
/// checked when it is opened. Apply it with [`Pack::with_patch`] or
/// [`Assets::mount_patch`](crate::Assets::mount_patch).
#[derive(Clone)]
pub struct Patch(Arc<Archive>);

/// One file of a [`Pack`] or a [`Patch`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PackEntry {
    /// Its path in the folder that was packed.
    pub file: String,
    /// Its id. A patch knows it only if it is new to that file.
    pub id: Option<StableId>,
    /// Its size before compression.
    pub bytes: u64,
    /// Its size in the pack. Equal files share those bytes.
    pub stored_bytes: u64,
    /// Whether a patch deletes it.
    pub deleted: bool,
}

impl Pack {
    /// Opens the file and keeps it open; entries are read when they are asked for. If another
    /// program overwrites the file meanwhile, each read gives the old content or an error.
    ///
    /// # Errors
    /// `NotFound` or `Io` if it cannot be read, `Malformed` if it is damaged or is no whole pack,
    /// and `Unsupported` if its version is newer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::new(Archive::open(path)?).map_err(|error| error.context(path.display()))
    }

    /// A pack in memory, or embedded with `include_bytes!`, which copies nothing.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        Self::new(Archive::from_bytes(bytes.into())?)
    }

    /// The pack `file` of `server`, of which each read fetches its own bytes by a range request.
    /// This call blocks for one or two requests. Needs the features `pack` and `http`.
    #[cfg(feature = "http")]
    pub fn from_http(server: crate::source::HttpSource, file: &str) -> Result<Self> {
        let remote = server.remote_file(file)?;
        Archive::remote(remote).and_then(Self::new).map_err(|error| error.context(file))
    }

    fn new(archive: Archive) -> Result<Self> {
        if archive.header.is_patch() {
            return Err(Error::malformed(
                "this is a patch; apply it to the pack that it was made for",
            ));
        }
        Ok(Self::of(vec![Arc::new(archive)]))
    }

    fn of(archives: Vec<Arc<Archive>>) -> Self {
        Self(Arc::new(Layers { archives, records: OnceLock::new() }))
    }

    /// This pack as `patch` changes it. An error if the patch was made for other content.
    pub fn with_patch(&self, patch: &Patch) -> Result<Self> {
        if patch.0.header.base != self.digest() {
            let cause = match patch.0.header.digest == self.digest() {
                true => "the patch is applied already",
                false => "the patch was made for another pack, or needs an earlier patch first",
            };
            return Err(Error::malformed(cause));
        }
        Ok(Self::of([&patch.0].into_iter().chain(&self.0.archives).cloned().collect()))
    }

    /// Its files, sorted.
    pub fn entries(&self) -> Result<Vec<PackEntry>> {
        entries(self.records()?, |name| self.get(name, &Sidecar::limits(), None))
    }

    /// The path of the scene that the game starts with, if it was exported from a project.
    pub fn entry_scene(&self) -> Result<Option<String>> {
        self.text(ENTRY_SCENE)
    }

    pub(crate) fn text(&self, name: &str) -> Result<Option<String>> {
        let bytes = self.get(name, &Sidecar::limits(), None)?;
        bytes.map(|bytes| Ok(bytes.text()?.into_owned())).transpose()
    }

    /// Checks every byte, of its patches too.
    pub fn verify(&self) -> Result<()> {
        self.0.archives.iter().try_for_each(|archive| archive.verify())?;
        let intact = layout::digest(self.records()?) == self.digest();
        intact.then_some(()).ok_or_else(|| damaged("pack", "its entries do not match its digest"))
    }

    #[cfg(feature = "ship")]
    pub(crate) fn archives(&self) -> &[Arc<Archive>] {
        &self.0.archives
    }

    pub(crate) fn digest(&self) -> Hash {
        self.0.archives[0].header.digest
    }

    /// Every entry, those for ids and sidecars too.
    pub(crate) fn records(&self) -> Result<&BTreeMap<String, Record>> {
        if let Some(records) = self.0.records.get() {
            return Ok(records);
        }
        let mut records = BTreeMap::new();
        for archive in self.0.archives.iter().rev() {
            records.extend(archive.records()?);
        }
        records.retain(|_, record| !record.is_deleted());
        Ok(self.0.records.get_or_init(|| records))
    }

    pub(crate) fn get(
        &self,
        name: &str,
        limits: &Limits,
        context: Option<&ReadContext>,
    ) -> Result<Option<Bytes>> {
        for archive in &self.0.archives {
            match archive.find(name)? {
                Some(record) if record.is_deleted() => break,
                Some(record) => return archive.content(&record, limits, context).map(Some),
                None => {}
            }
        }
        Ok(None)
    }

    /// Runs `work` where it may block for long, if it must.
    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        if self.0.archives.iter().any(|archive| archive.remote.is_some()) {
            let pack = self.clone();
            let interest = crate::source::interrupt::Interest::default();
            run_blocking(interest.guard(move || work(&pack))).await
        } else {
            work(self)
        }
    }
}

fn id_in(name: &str) -> Option<StableId> {
    name.strip_prefix("id://")?.parse().ok()
}

fn is_file(name: &str) -> bool {
    !name.contains("://") && !name.ends_with(Sidecar::SUFFIX)
}

fn entries(
    records: &BTreeMap<String, Record>,
    read: impl Fn(&str) -> Result<Option<Bytes>>,
) -> Result<Vec<PackEntry>> {
    let mut ids = FxHashMap::default();
    for (name, _) in records.iter().filter(|(_, record)| !record.is_deleted()) {
        if let Some(id) = id_in(name) {
            ids.insert(read(name)?.unwrap_or_default().text()?.into_owned(), id);
        }
    }
    let files = records.iter().filter(|(name, _)| is_file(name));
    let entries = files.map(|(file, record)| PackEntry {
        file: file.clone(),
        id: ids.get(file).copied(),
        bytes: record.bytes,
        stored_bytes: record.stored_bytes,
        deleted: record.is_deleted(),
    });
    Ok(entries.collect())
}

impl Source for Pack {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        let (file, context) = (file.to_owned(), context.clone());
        let found = self.run(move |pack| pack.get(&file, context.limits(), Some(&context))).await?;
        Ok(found.ok_or(io::Error::from(io::ErrorKind::NotFound))?)
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.run(|pack| pack.records().map(drop)).await?;
        let files = crate::source::memory::files_below(self.records()?, folder)?;
        Ok(files.into_iter().filter(|name| is_file(name)).collect())
    }

    fn max_open_reads(&self) -> usize {
        let remote = self.0.archives.iter().find_map(|archive| archive.remote.as_ref());
        remote.map_or(usize::from(u16::MAX), |remote| remote.connections())
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        Sidecar::read_with(file, |name| self.get(name, &Sidecar::limits(), None))
    }

    async fn locate(&self, id: StableId) -> Result<Option<String>> {
        self.run(move |pack| pack.text(AssetPath::from(id).as_str())).await
    }
}

impl Patch {
    /// Opens the file, on the terms of [`Pack::open`].
    ///
    /// # Errors
    /// Those of [`Pack::open`], for a patch.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::new(Archive::open(path)?).map_err(|error| error.context(path.display()))
    }

    /// A patch in memory, as after a download.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        Self::new(Archive::from_bytes(bytes.into())?)
    }

    /// Whether the file is a patch, and not a pack. An error if it is neither.
    pub fn is_patch(path: impl AsRef<Path>) -> Result<bool> {
        Ok(Archive::open(path.as_ref())?.header.is_patch())
    }

    fn new(archive: Archive) -> Result<Self> {
        if !archive.header.is_patch() {
            return Err(Error::malformed("this is a whole pack, not a patch"));
        }
        archive.verify()?;
        Ok(Self(Arc::new(archive)))
    }

    /// The files that it adds, changes or deletes, sorted.
    pub fn entries(&self) -> Result<Vec<PackEntry>> {
        let records: BTreeMap<_, _> = self.0.records()?.into_iter().collect();
        entries(&records, |name| self.0.content(&records[name], &Sidecar::limits(), None).map(Some))
    }

    /// The names of all its entries.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        Ok(self.0.records()?.into_iter().map(|(name, _)| name).collect())
    }
}

impl fmt::Debug for Pack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pack")
            .field("patches", &(self.0.archives.len() - 1))
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Patch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Patch").finish_non_exhaustive()
    }
}
