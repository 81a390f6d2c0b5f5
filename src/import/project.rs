//! Finding the files of an engine's project by their ids or names.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use futures::future::join_all;

use super::TextureSet;
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
    limits::Limits,
    path::AssetPath,
};
use crate::load::context::LoadContext;
use crate::platform::{
    locks::{Mutex, RwLock},
    text::folded,
};
use crate::scene::TextureRole;
use crate::source::bytes::Bytes;

/// How many files are read at once while indexing.
const BATCH: usize = 64;

/// An id, and the file that it stands for.
type Declaration = (u128, AssetPath);

/// Which file has which id, for a format that refers to files by ids, as Unity's GUIDs do.
///
/// Keep one in the loader, so that all its loads share it, and search it through a [`ProjectFiles`].
/// A folder is indexed when a load first needs it, and again when files may have come or gone.
pub struct ProjectIndex {
    declares_id: fn(&str) -> bool,
    read_id: fn(&AssetPath, &Bytes, &Limits) -> Option<Declaration>,
    /// The folders that are indexed. A load holds this lock while it indexes one.
    folders: async_lock::Mutex<FastSet<AssetPath>>,
    tables: RwLock<Tables>,
    /// Counts the starts of loads and of listings, to tell which came first.
    clock: AtomicU64,
    /// The files that have been loaded before.
    loaded: Mutex<FastSet<AssetPath>>,
}

#[derive(Default)]
struct Tables {
    /// When the last finished listing of each folder began.
    listed_at: FastMap<AssetPath, u64>,
    /// How often the sources had changed when these tables were begun.
    mount_changes: u64,
    /// Every listed file, with the id that it declares.
    files: FastMap<AssetPath, Option<Declaration>>,
    by_id: FastMap<u128, Vec<AssetPath>>,
    /// The sidecar that declares a file's id, unless the file does so itself.
    declared_by: FastMap<AssetPath, AssetPath>,
    /// The files that declare no id, by their [`folded`] file names.
    by_name: FastMap<String, Vec<AssetPath>>,
}

impl ProjectIndex {
    /// An empty index.
    ///
    /// `declares_id` says from a path, relative to the indexed folder, whether to read that file.
    /// `read_id` then returns the id in it, and the file that the id stands for: the same file, or
    /// the one that it is a sidecar of.
    pub fn new(
        declares_id: fn(&str) -> bool,
        read_id: fn(&AssetPath, &Bytes, &Limits) -> Option<(u128, AssetPath)>,
    ) -> Arc<Self> {
        Arc::new(Self {
            declares_id,
            read_id,
            folders: Default::default(),
            tables: Default::default(),
            clock: Default::default(),
            loaded: Default::default(),
        })
    }
}

impl Tables {
    fn rebuild_lookups(&mut self) {
        self.by_id.clear();
        self.by_name.clear();
        self.declared_by.clear();
        for (path, declaration) in &self.files {
            match declaration {
                Some((id, file)) => {
                    self.by_id.entry(*id).or_default().push(file.clone());
                    if file != path {
                        self.declared_by.insert(file.clone(), path.clone());
                    }
                }
                None => {
                    let name = folded(path.file_name()).into_owned();
                    self.by_name.entry(name).or_default().push(path.clone());
                }
            }
        }
    }
}

/// A whole project in one file, which takes the place of the load's sources.
pub(crate) trait Archive: Send + Sync {
    fn files(&self) -> &[String];
    fn read(&self, file: &str) -> Result<Bytes>;
}

/// One load's view of the project that its file belongs to.
///
/// Where several files match, as in two copies of a project, it finds the one nearest to that file.
pub struct ProjectFiles {
    pub(crate) context: LoadContext,
    archive: Option<Box<dyn Archive>>,
    index: Arc<ProjectIndex>,
    /// The file that is being loaded.
    start: AssetPath,
    /// The folder outside which nothing is looked for.
    root: AssetPath,
    /// The folders to index first. The rest of `root` is indexed only if an id is not in these.
    likely_folders: Vec<AssetPath>,
    /// Whether files may have come or gone since the folders were indexed.
    may_be_stale: bool,
    /// When this load began, by the index's clock.
    began: u64,
    /// Why `root` cannot be listed.
    pub(crate) listing_error: Option<Error>,
}

impl ProjectFiles {
    /// The project in the folder `root`, for the file that `context` loads. Nothing is read yet.
    pub fn new(context: &LoadContext, index: &Arc<ProjectIndex>, root: AssetPath) -> Self {
        let start = context.path().with_label("");
        let began = index.clock.fetch_add(1, SeqCst);
        // A file that is new, or that is loaded again, may refer to files that are new too.
        let is_reload = !index.loaded.lock().insert(start.clone());
        let may_be_stale = is_reload || !index.tables.read().files.contains_key(&start);
        Self {
            context: context.clone(),
            archive: None,
            index: index.clone(),
            start,
            likely_folders: vec![root.clone()],
            root,
            may_be_stale,
            began,
            listing_error: None,
        }
    }

    /// The project inside `archive`. `index` must be a new one.
    pub(crate) fn in_archive(
        context: &LoadContext,
        index: &Arc<ProjectIndex>,
        archive: impl Archive + 'static,
    ) -> Self {
        let root = AssetPath::new("");
        let archive = Some(Box::new(archive) as _);
        Self {
            archive,
            start: root.clone(),
            may_be_stale: false,
            ..Self::new(context, index, root)
        }
    }

    /// Looks in these folders before the rest of the root.
    pub(crate) fn with_likely_folders(self, likely_folders: Vec<AssetPath>) -> Self {
        Self { likely_folders, ..self }
    }

    pub(crate) async fn read(&self, path: AssetPath) -> Result<Bytes> {
        match &self.archive {
            Some(archive) => archive.read(path.file()).map_err(|error| error.in_file(&path)),
            None if path == self.start => self.context.bytes().await,
            None => self.context.read(path).await,
        }
    }

    /// The path and the content of the file with this id; `None` if no file has it.
    ///
    /// # Errors
    /// Those of [`LoadContext::read`] for that file. While indexing, [`ErrorKind::Cancelled`], and
    /// an error of the source that [may pass](Error::is_transient).
    pub async fn open(&mut self, id: u128) -> Result<Option<(AssetPath, Bytes)>> {
        match self.find_and_read(id, AssetPath::clone).await? {
            Some((path, content)) => Ok(Some((path, content?))),
            None => Ok(None),
        }
    }

    /// Finds the file with this id, and tries to read `to_read` of it: itself, or its sidecar. If
    /// that is gone, the file has moved since it was indexed, and is looked for again.
    pub(crate) async fn find_and_read(
        &mut self,
        id: u128,
        to_read: fn(&AssetPath) -> AssetPath,
    ) -> Result<Option<(AssetPath, Result<Bytes>)>> {
        loop {
            let Some(path) = self.find(id).await? else { return Ok(None) };
            let content = self.read(to_read(&path)).await;
            let is_gone = content.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
            if !is_gone || !self.refresh().await? {
                return Ok(Some((path, content)));
            }
        }
    }

    async fn find(&mut self, id: u128) -> Result<Option<AssetPath>> {
        let known = |this: &Self| this.nearest(this.index.tables.read().by_id.get(&id));
        self.index_likely_folders().await?;
        if known(self).is_none() {
            self.index_once(self.root.clone()).await?;
        }
        if known(self).is_none() {
            self.refresh().await?;
        }
        let found = known(self);
        if found.is_none() && self.archive.is_none() {
            // The model then reloads when a file is added, whichever load did the listing.
            self.context.record_use(&self.root);
        }
        Ok(found.inspect(|file| self.record_declaration(file)))
    }

    /// Whether the index is made for a processor. Which load makes it is chance, and must not show
    /// in a cached result: so a load counts only the declarations that it uses among its files.
    fn is_for_processor(&self) -> bool {
        self.archive.is_none() && self.context.pipeline().is_processing()
    }

    fn record_declaration(&self, file: &AssetPath) {
        if self.is_for_processor() {
            let declaring = self.index.tables.read().declared_by.get(file).cloned();
            self.context.record_use(declaring.as_ref().unwrap_or(file));
        }
    }

    /// The file with this id, if it is in the likely folders. It never indexes the rest of the root,
    /// so it suits what is often absent and can be done without.
    pub(crate) async fn find_in_likely_folders(&mut self, id: u128) -> Result<Option<AssetPath>> {
        let known = |this: &Self| {
            let is_inside = |path: &&AssetPath| {
                this.likely_folders.iter().any(|folder| relative_to(folder, path).is_some())
            };
            let tables = this.index.tables.read();
            let inside = tables.by_id.get(&id)?.iter().filter(is_inside).cloned().collect();
            this.nearest(Some(&inside))
        };
        self.index_likely_folders().await?;
        if known(self).is_none() && self.may_be_stale {
            let index = self.index.clone();
            let _indexing = index.folders.lock().await;
            for folder in self.likely_folders.clone() {
                let listed_at = |it: &AssetPath| index.tables.read().listed_at.get(it).copied();
                if listed_at(&folder).max(listed_at(&self.root)) < Some(self.began) {
                    self.index_folder(&folder).await?;
                }
            }
        }
        Ok(known(self).inspect(|file| self.record_declaration(file)))
    }

    /// The nearest file of this name in any letter case or composition, among the folders that are indexed.
    pub(crate) fn find_by_name(&self, name: &str) -> Option<AssetPath> {
        self.nearest(self.index.tables.read().by_name.get(&*folded(name)))
    }

    fn nearest(&self, paths: Option<&Vec<AssetPath>>) -> Option<AssetPath> {
        let shared_folders = |path: &AssetPath| {
            let folders = path.file().split('/').zip(self.start.file().split('/'));
            folders.take_while(|(a, b)| a == b).count()
        };
        let paths = paths?.iter().filter(|path| relative_to(&self.root, path).is_some());
        if self.is_for_processor() {
            // Any new file may be nearer, so a cached result holds only for these file names.
            self.context.record_use(&self.root);
        }
        paths.max_by_key(|path| (shared_folders(path), *path)).cloned()
    }

    /// Adds the first of `paths` that exists, or else any file of the project that has this name.
    pub(crate) fn add_image(
        &self,
        textures: &mut TextureSet,
        name: &str,
        mut paths: Vec<AssetPath>,
        role: TextureRole,
    ) -> usize {
        paths.extend(self.find_by_name(name).filter(|path| !paths.contains(path)));
        let Some(archive) = &self.archive else { return textures.add_first_of(name, paths, role) };
        textures.add_first_in_archive(name, paths, role, |path| {
            Ok((path.file().to_owned(), archive.read(path.file())?))
        })
    }

    pub(crate) async fn index_likely_folders(&mut self) -> Result<()> {
        for folder in self.likely_folders.clone() {
            self.index_once(folder).await?;
        }
        Ok(())
    }

    async fn index_once(&mut self, folder: AssetPath) -> Result<()> {
        let index = self.index.clone();
        let mut indexed = index.folders.lock().await;
        let mount_changes = self.context.pipeline().mounts.changes();
        if index.tables.read().mount_changes != mount_changes {
            indexed.clear();
            *index.tables.write() = Tables { mount_changes, ..Tables::default() };
        }
        if !indexed.contains(&folder) && !indexed.contains(&self.root) {
            self.index_folder(&folder).await?;
            self.may_be_stale = false;
            indexed.insert(folder);
        }
        Ok(())
    }

    /// Indexes the root again if it may have changed, at most once a load. Returns whether a search
    /// is worth repeating.
    async fn refresh(&mut self) -> Result<bool> {
        if !std::mem::take(&mut self.may_be_stale) {
            return Ok(false);
        }
        let index = self.index.clone();
        let _indexing = index.folders.lock().await;
        // A listing that began after this load did has seen all that the load could refer to.
        let root = self.root.clone();
        let last = index.tables.read().listed_at.get(&root).copied();
        if last.is_none_or(|last| last < self.began) {
            self.index_folder(&root).await?;
        }
        Ok(true)
    }

    /// Lists `folder`, reads the ids of the files that are new, and forgets those that are gone.
    async fn index_folder(&mut self, folder: &AssetPath) -> Result<()> {
        let began = self.index.clock.fetch_add(1, SeqCst);
        let files = self.list(folder).await?;
        let is_new = |path: &&AssetPath| !self.index.tables.read().files.contains_key(*path);
        let new: Vec<_> = files.iter().filter(is_new).cloned().collect();
        let mut declarations = Vec::with_capacity(new.len());
        for batch in new.chunks(BATCH) {
            for declaration in join_all(batch.iter().map(|path| self.id_in(folder, path))).await {
                declarations.push(declaration?);
            }
            self.context.check_cancelled()?;
        }
        let tables = &mut *self.index.tables.write();
        let present: FastSet<_> = files.iter().collect();
        tables
            .files
            .retain(|path, _| relative_to(folder, path).is_none() || present.contains(path));
        tables.files.extend(new.into_iter().zip(declarations));
        tables.listed_at.insert(folder.clone(), began);
        tables.rebuild_lookups();
        Ok(())
    }

    async fn list(&mut self, folder: &AssetPath) -> Result<Vec<AssetPath>> {
        if let Some(archive) = &self.archive {
            return Ok(archive.files().iter().map(|file| folder.with_file(file)).collect());
        }
        let listed = match self.is_for_processor() {
            true => self.context.list_unrecorded(folder).await,
            false => self.context.list(folder).await,
        };
        match listed {
            // The index outlives this load, and must not remember an outage as an empty folder.
            Err(error) if !error.is_transient() => {
                self.listing_error = (*folder == self.root).then_some(error);
                Ok(Vec::new())
            }
            listed => listed,
        }
    }

    async fn id_in(&self, folder: &AssetPath, path: &AssetPath) -> Result<Option<Declaration>> {
        if !relative_to(folder, path).is_some_and(self.index.declares_id) {
            return Ok(None);
        }
        let content = match self.is_for_processor() {
            true => self.context.read_unrecorded(path, false).await,
            false => self.read(path.clone()).await,
        };
        match content {
            Ok(bytes) if bytes.processing().is_some() => Ok(None),
            Ok(bytes) => Ok((self.index.read_id)(path, &bytes, self.context.limits())),
            Err(error) if error.is_transient() || error.kind() == ErrorKind::Cancelled => {
                Err(error)
            }
            Err(_) => Ok(None),
        }
    }
}

/// The part of `path` below `folder`, if it is inside that.
fn relative_to<'a>(folder: &AssetPath, path: &'a AssetPath) -> Option<&'a str> {
    if path.source() != folder.source() {
        return None;
    }
    let rest = path.file().strip_prefix(folder.file())?;
    if folder.file().is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

impl fmt::Debug for ProjectIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProjectIndex").finish_non_exhaustive()
    }
}

impl fmt::Debug for ProjectFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProjectFiles").field("root", &self.root).finish_non_exhaustive()
    }
}
