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

use self::{
    layout::{Hash, Record},
    read::PackFile,
};
use crate::base::{
    error::{Error, Result},
    format::damaged,
    hash::FastMap,
    limits::Limits,
    path::AssetPath,
    stable_id::StableId,
};
use crate::platform::blocking::with_long_downloads;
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
pub struct Pack(Arc<PatchedPack>);

struct PatchedPack {
    /// The newest patch first, the pack last.
    pack_files: Vec<Arc<PackFile>>,
    records: OnceLock<BTreeMap<String, Record>>,
}

/// The difference between two packs, as `hecs-assets pack --patch-of` writes it. All of it is
/// checked when it is opened. Apply it with [`Pack::with_patch`] or
/// [`Assets::mount_patch`](crate::Assets::mount_patch).
#[derive(Clone)]
pub struct Patch(Arc<PackFile>);

/// One file of a [`Pack`] or a [`Patch`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PackEntry {
    /// Its path in the folder that was packed.
    pub file: String,
    /// Its id. A patch has it only if the file had another id before, or none.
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
        Self::new(PackFile::open(path)?).map_err(|error| error.context(path.display()))
    }

    /// A pack in memory, or embedded with `include_bytes!`, which copies nothing.
    ///
    /// # Errors
    /// `Malformed` if it is damaged or is no whole pack, and `Unsupported` if its version is newer.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        Self::new(PackFile::from_bytes(bytes.into())?)
    }

    /// The pack `file` of `server`, of which each read fetches its own bytes by a range request.
    /// This call blocks for one or two requests. Needs the features `pack` and `http`.
    ///
    /// # Errors
    /// Those of [`open`](Self::open), and `Unsupported` if the server does not serve ranges or
    /// compresses the pack. `Unsupported` in a browser too: use [`fetch`](Self::fetch) there.
    #[cfg(feature = "http")]
    pub fn from_http(server: crate::source::HttpSource, file: &str) -> Result<Self> {
        if !crate::platform::blocking::MAY_BLOCK {
            let cause = "a web page cannot block; await `Pack::fetch` instead";
            return Err(Error::unsupported(cause).context(file));
        }
        let remote = Box::new(server.remote_file(file)?);
        PackFile::remote(remote).and_then(Self::new).map_err(|error| error.context(file))
    }

    /// Like [`from_http`](Self::from_http), without blocking, so it works in a browser too. It also
    /// fetches the [entry scene](Self::entry_scene)'s path.
    ///
    /// # Errors
    /// Those of [`open`](Self::open), and `Unsupported` if the server does not serve ranges or
    /// compresses the pack.
    #[cfg(feature = "http")]
    pub async fn fetch(server: crate::source::HttpSource, file: &str) -> Result<Self> {
        let remote = server.remote_file(file)?;
        let open = move || {
            let pack = Self::new(PackFile::remote(Box::new(remote.clone()))?)?;
            pack.entry_scene().map(|_| pack)
        };
        let try_once = || with_long_downloads(open.clone());
        let opened = crate::source::retry::retrying(|| false, try_once).await;
        opened.map_err(|error| error.context(file))
    }

    fn new(pack_file: PackFile) -> Result<Self> {
        if pack_file.header.is_patch() {
            return Err(Error::malformed(
                "this is a patch; apply it to the pack that it was made for",
            ));
        }
        Ok(Self::from_files(vec![Arc::new(pack_file)]))
    }

    fn from_files(pack_files: Vec<Arc<PackFile>>) -> Self {
        Self(Arc::new(PatchedPack { pack_files, records: OnceLock::new() }))
    }

    /// This pack as `patch` changes it.
    ///
    /// # Errors
    /// `Malformed` if the patch was made for other content, or is applied already.
    pub fn with_patch(&self, patch: &Patch) -> Result<Self> {
        if patch.0.header.base != self.digest() {
            let cause = if patch.0.header.digest == self.digest() {
                "the patch is applied already"
            } else {
                "the patch was made for another pack, or needs an earlier patch first"
            };
            return Err(Error::malformed(cause));
        }
        Ok(Self::from_files([&patch.0].into_iter().chain(&self.0.pack_files).cloned().collect()))
    }

    /// Its files, sorted.
    ///
    /// # Errors
    /// `Malformed` if a part that it reads is damaged, or if the file was overwritten. `Io` if the
    /// disk or the server fails.
    pub fn entries(&self) -> Result<Vec<PackEntry>> {
        entries(self.records()?, |name| self.get(name, &Sidecar::limits(), None))
    }

    /// The path of the scene that the game starts with, if it was exported from a project.
    ///
    /// # Errors
    /// Those of [`entries`](Self::entries).
    pub fn entry_scene(&self) -> Result<Option<String>> {
        self.text(ENTRY_SCENE)
    }

    pub(crate) fn text(&self, name: &str) -> Result<Option<String>> {
        let bytes = self.get(name, &Sidecar::limits(), None)?;
        bytes.map(|bytes| Ok(bytes.text()?.into_owned())).transpose()
    }

    /// Checks every byte, of its patches too.
    ///
    /// # Errors
    /// `Malformed` for the first damage that it finds, and `Io` if the disk or the server fails.
    /// `TooLarge` if an entry on a server is past the default limits.
    pub fn verify(&self) -> Result<()> {
        self.0.pack_files.iter().try_for_each(|pack_file| pack_file.verify())?;
        if layout::digest(self.records()?) != self.digest() {
            return Err(damaged("pack", "its entries do not match its digest"));
        }
        Ok(())
    }

    #[cfg(feature = "ship")]
    pub(crate) fn pack_files(&self) -> &[Arc<PackFile>] {
        &self.0.pack_files
    }

    pub(crate) fn digest(&self) -> Hash {
        self.0.pack_files[0].header.digest
    }

    /// Every entry, those for ids and sidecars too.
    pub(crate) fn records(&self) -> Result<&BTreeMap<String, Record>> {
        if let Some(records) = self.0.records.get() {
            return Ok(records);
        }
        let mut records = BTreeMap::new();
        for pack_file in self.0.pack_files.iter().rev() {
            records.extend(pack_file.records()?);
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
        for pack_file in &self.0.pack_files {
            match pack_file.find(name)? {
                Some(record) if record.is_deleted() => break,
                Some(record) => return pack_file.content(&record, limits, context).map(Some),
                None => {}
            }
        }
        Ok(None)
    }

    /// Runs `work` here, or without holding up other loads if it may wait for a server.
    async fn run<T: Send + 'static>(&self, work: impl Fn(&Self) -> T + Send + 'static) -> T {
        if self.0.pack_files.iter().any(|pack_file| pack_file.remote.is_some()) {
            let pack = self.clone();
            with_long_downloads(move || work(&pack)).await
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
    let mut ids = FastMap::default();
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
        let remote = self.0.pack_files.iter().find_map(|pack_file| pack_file.remote.as_ref());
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
        Self::new(PackFile::open(path)?).map_err(|error| error.context(path.display()))
    }

    /// A patch in memory, as after a download.
    ///
    /// # Errors
    /// `Malformed` if it is damaged or is no patch, and `Unsupported` if its version is newer.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        Self::new(PackFile::from_bytes(bytes.into())?)
    }

    /// Whether the file is a patch, and not a pack.
    ///
    /// # Errors
    /// `NotFound` or `Io` if it cannot be read, `Malformed` if it is neither, and `Unsupported` if
    /// its version is newer.
    pub fn is_patch(path: impl AsRef<Path>) -> Result<bool> {
        Ok(PackFile::open(path.as_ref())?.header.is_patch())
    }

    fn new(pack_file: PackFile) -> Result<Self> {
        if !pack_file.header.is_patch() {
            return Err(Error::malformed("this is a whole pack, not a patch"));
        }
        pack_file.verify()?;
        Ok(Self(Arc::new(pack_file)))
    }

    /// The files that it adds, changes or deletes, sorted.
    ///
    /// # Errors
    /// Those of [`Pack::entries`].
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
            .field("patches", &(self.0.pack_files.len() - 1))
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Patch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Patch").finish_non_exhaustive()
    }
}
