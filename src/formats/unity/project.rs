//! The files that a load can reach, and which of them has which GUID.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use futures::future::join_all;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::import::textures::TextureSet;
use crate::load::context::LoadContext;
use crate::scene::TextureRole;
use crate::source::{UnityPackageSource, bytes::Bytes};

pub(super) type Guid = u128;

pub(super) fn parse_guid(text: &str) -> Option<Guid> {
    Guid::from_str_radix(text.trim(), 16).ok()
}

pub(super) fn meta_of(file: &AssetPath) -> AssetPath {
    file.with_file(&format!("{}.meta", file.file()))
}

/// What is known of the folders seen so far. All loads of one `Assets` share it.
#[derive(Default)]
pub(super) struct Index {
    /// The folders that are listed. Holding the lock is the right to list one.
    folders: smol::lock::Mutex<FxHashSet<AssetPath>>,
    tables: RwLock<Tables>,
    /// Counts the starts of loads and of listings, to tell which came first.
    clock: AtomicU64,
    loaded: Mutex<FxHashSet<AssetPath>>,
}

#[derive(Default)]
struct Tables {
    /// When the last finished listing of each source's root began.
    root_listings: FxHashMap<AssetPath, u64>,
    /// How often the sources had changed when the listing began.
    mount_changes: u64,
    /// Every listed file, with the GUID in it if it is a `.meta` file.
    files: FxHashMap<AssetPath, Option<Guid>>,
    by_guid: FxHashMap<Guid, Vec<AssetPath>>,
    /// By file name in lower case.
    by_name: FxHashMap<String, Vec<AssetPath>>,
}

impl Tables {
    fn rebuild_lookups(&mut self) {
        (self.by_guid, self.by_name) = Default::default();
        for (path, guid) in &self.files {
            match (guid, path.file().rsplit_once('.')) {
                (Some(guid), Some((file, _))) => {
                    self.by_guid.entry(*guid).or_default().push(path.with_file(file));
                }
                _ => self
                    .by_name
                    .entry(path.file_name().to_lowercase())
                    .or_default()
                    .push(path.clone()),
            }
        }
    }
}

/// One load's view of its project.
pub(super) struct Project {
    pub context: LoadContext,
    /// Takes the place of the context's sources.
    package: Option<UnityPackageSource>,
    index: Arc<Index>,
    /// The file that is being loaded.
    start: AssetPath,
    /// Whether the folders may have changed since they were listed.
    doubtful: bool,
    /// When this load began, by the index's clock.
    began: u64,
    /// Why the asset root cannot be listed.
    unlisted: Option<Error>,
}

impl Project {
    pub fn around(context: &LoadContext, index: Arc<Index>) -> Self {
        let start = context.path().with_label("");
        let began = index.clock.fetch_add(1, SeqCst);
        // A file that is new, or that is loaded again, may refer to files that are new too.
        let again = !index.loaded.lock().insert(start.clone());
        let doubtful = again || !index.tables.read().files.contains_key(&start);
        Self {
            context: context.clone(),
            package: None,
            index,
            start,
            doubtful,
            began,
            unlisted: None,
        }
    }

    pub fn of_package(context: &LoadContext, package: UnityPackageSource) -> Self {
        let (context, index, start) = (context.clone(), Arc::default(), AssetPath::new(""));
        Self {
            context,
            package: Some(package),
            index,
            start,
            doubtful: false,
            began: 0,
            unlisted: None,
        }
    }

    pub async fn read(&self, path: AssetPath) -> Result<Bytes> {
        match &self.package {
            Some(package) => {
                package.contents.get(path.file()).map_err(|error| error.in_file(&path))
            }
            None if path == self.start => self.context.bytes().await,
            None => self.context.read(path).await,
        }
    }

    /// The file with this GUID and its content, or that of its `.meta` file.
    pub async fn open(&mut self, guid: Guid, meta: bool) -> Result<(AssetPath, Bytes)> {
        let path = self.find(guid).await?;
        let wanted = |path: &AssetPath| if meta { meta_of(path) } else { path.clone() };
        match self.read(wanted(&path)).await {
            Err(error) if error.kind() == ErrorKind::NotFound && self.relist().await? => {
                let path = self.find(guid).await?;
                self.read(wanted(&path)).await.map(|bytes| (path, bytes))
            }
            bytes => Ok((path, bytes?)),
        }
    }

    /// Looks in the project's own folders, then in all of the asset root.
    async fn find(&mut self, guid: Guid) -> Result<AssetPath> {
        let known = |this: &Self| this.nearest(this.index.tables.read().by_guid.get(&guid));
        self.list_project().await?;
        if known(self).is_none() {
            self.list_once(self.start.with_file("")).await?;
        }
        if known(self).is_none() {
            self.relist().await?;
        }
        known(self).ok_or_else(|| {
            let why = self.unlisted.as_ref().map(|error| format!(" ({error})")).unwrap_or_default();
            let cause = format_args!("no .meta file has the GUID {guid:032x}{why}");
            Error::new(ErrorKind::NotFound, cause)
        })
    }

    /// The nearest file of this name, among the folders that are listed.
    pub fn named(&self, name: &str) -> Option<AssetPath> {
        self.nearest(self.index.tables.read().by_name.get(&name.to_lowercase()))
    }

    /// Copies of a project have the same GUIDs; each is to find its own files.
    fn nearest(&self, paths: Option<&Vec<AssetPath>>) -> Option<AssetPath> {
        let shared = |path: &AssetPath| {
            let folders = path.file().split('/').zip(self.start.file().split('/'));
            folders.take_while(|(a, b)| a == b).count()
        };
        let paths = paths?.iter().filter(|path| path.source() == self.start.source());
        paths.max_by_key(|path| (shared(path), *path)).cloned()
    }

    /// Adds the first of `paths` that exists, or else any file of the project that has this name.
    pub fn image(
        &self,
        textures: &mut TextureSet,
        name: &str,
        mut paths: Vec<AssetPath>,
        role: TextureRole,
    ) -> usize {
        paths.extend(self.named(name).filter(|path| !paths.contains(path)));
        let Some(package) = &self.package else { return textures.first_of(name, paths, role) };
        match paths.iter().find_map(|path| Some((path, package.contents.get(path.file()).ok()?))) {
            Some((path, bytes)) => textures.embedded(path.file(), bytes, role),
            None => textures.decoded(name, Err(Error::new(ErrorKind::NotFound, "not found"))),
        }
    }

    pub async fn list_project(&mut self) -> Result<()> {
        const FOLDERS: [&str; 2] = ["Assets", "Packages"];
        let segments: Vec<_> = self.start.file().split('/').collect();
        let top = FOLDERS.iter().find_map(|name| segments.iter().position(|it| it == name));
        let folders = match top {
            Some(top) => {
                FOLDERS.map(|name| [&segments[..top], &[name]].concat().join("/")).to_vec()
            }
            None => vec![String::new()],
        };
        for folder in folders {
            self.list_once(self.start.with_file(&folder)).await?;
        }
        Ok(())
    }

    async fn list_once(&mut self, folder: AssetPath) -> Result<()> {
        let index = self.index.clone();
        let mut listed = index.folders.lock().await;
        let mount_changes = self.context.pipeline().mounts.changes();
        if index.tables.read().mount_changes != mount_changes {
            listed.clear();
            *index.tables.write() = Tables { mount_changes, ..Tables::default() };
        }
        if !listed.contains(&folder) && !listed.contains(&folder.with_file("")) {
            self.list(&folder).await?;
            self.doubtful = false;
            listed.insert(folder);
        }
        Ok(())
    }

    /// Lists the asset root again if it may have changed, and tells whether it did so.
    async fn relist(&mut self) -> Result<bool> {
        let (index, doubtful) = (self.index.clone(), std::mem::take(&mut self.doubtful));
        if doubtful {
            let _listing = index.folders.lock().await;
            // A listing that began after this load did has seen all that it could refer to.
            let root = self.start.with_file("");
            let last = index.tables.read().root_listings.get(&root).copied();
            if last.is_none_or(|last| last < self.began) {
                self.list(&root).await?;
            }
        }
        Ok(doubtful)
    }

    /// Reads only the `.meta` files that are new.
    async fn list(&mut self, folder: &AssetPath) -> Result<()> {
        let began = self.index.clock.fetch_add(1, SeqCst);
        let files = match &self.package {
            Some(package) => package.files.iter().map(|file| folder.with_file(file)).collect(),
            None => match self.context.list(folder).await {
                // The index outlives this load, and must not remember an outage as a gap.
                Err(error) if error.is_passing() => return Err(error),
                listed => listed.unwrap_or_else(|error| {
                    self.unlisted = Some(error).filter(|_| folder.file().is_empty());
                    Vec::new()
                }),
            },
        };
        let is_new = |path: &&AssetPath| !self.index.tables.read().files.contains_key(*path);
        let (new, mut guids): (Vec<_>, _) =
            (files.iter().filter(is_new).cloned().collect(), Vec::new());
        for batch in new.chunks(64) {
            for guid in join_all(batch.iter().map(|path| self.guid_in(path))).await {
                guids.push(guid?);
            }
            self.context.check_cancelled()?;
        }
        let tables = &mut *self.index.tables.write();
        if folder.file().is_empty() {
            tables.root_listings.insert(folder.clone(), began);
            let present: FxHashSet<_> = files.iter().collect();
            tables
                .files
                .retain(|path, _| path.source() != folder.source() || present.contains(path));
        }
        tables.files.extend(new.into_iter().zip(guids));
        tables.rebuild_lookups();
        Ok(())
    }

    async fn guid_in(&self, path: &AssetPath) -> Result<Option<Guid>> {
        if !path.has_extension("meta") {
            return Ok(None);
        }
        let guid_of = |bytes: Bytes| {
            parse_guid(bytes.text().ok()?.lines().find_map(|line| line.strip_prefix("guid:"))?)
        };
        match self.read(path.clone()).await {
            Err(error) if error.is_passing() => Err(error),
            read => Ok(read.ok().and_then(guid_of)),
        }
    }
}
