//! The sources of one `Assets`, by name, each name a stack of overlays.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use async_lock::Semaphore;
use futures::future::BoxFuture;

use super::{
    Bytes, ReadContext, Sidecar, Source,
    ids::{IdIndex, shared_id},
    names::{self, Spellings},
    retry::retrying,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    path::AssetPath,
    stable_id::StableId,
};
use crate::platform::{
    blocking::with_downloads,
    locks::{RwLock, RwLockWriteGuard},
};

/// A mounted [`Source`] of any type, with retries and a limit on its open reads.
trait AnyMount: Send + Sync {
    fn read<'a>(&'a self, file: &'a str, context: &'a ReadContext) -> BoxFuture<'a, Result<Bytes>>;
    fn list<'a>(&'a self, folder: &'a str) -> BoxFuture<'a, Result<Vec<String>>>;
    fn spellings<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Vec<String>>>;
    fn local_folder(&self) -> Option<&Path>;
    fn refresh(&self);
    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>>;
    /// The same, without blocking on a server.
    fn fetch_sidecar<'a>(&'a self, file: &'a str) -> BoxFuture<'a, Result<Option<Sidecar>>>;
    fn is_server(&self) -> bool;
    /// With `scan`, a source that has no index of ids gets its sidecars searched.
    fn locate(&self, id: StableId, scan: bool) -> BoxFuture<'_, Result<Option<String>>>;
    #[cfg(feature = "pack")]
    fn source(&self) -> &dyn std::any::Any;
}

struct Mount<S> {
    source: S,
    open_reads: Semaphore,
    ids: async_lock::Mutex<IdIndex>,
    /// The listing of a source that has no index of names, once a file has been missed.
    listed: RwLock<Arc<async_lock::OnceCell<Spellings>>>,
}

fn mounted(source: impl Source) -> Arc<dyn AnyMount> {
    let open_reads = Semaphore::new(source.max_open_reads().max(1));
    Arc::new(Mount { source, open_reads, ids: Default::default(), listed: Default::default() })
}

impl<S: Source> AnyMount for Mount<S> {
    fn read<'a>(&'a self, file: &'a str, context: &'a ReadContext) -> BoxFuture<'a, Result<Bytes>> {
        Box::pin(async move {
            let read = || async move {
                let _open = self.open_reads.acquire().await;
                self.source.read(file, context).await
            };
            let bytes = retrying(|| context.is_cancelled(), read).await?;
            context.limits().check_file_bytes(bytes.len() as u64)?;
            Ok(bytes)
        })
    }

    fn list<'a>(&'a self, folder: &'a str) -> BoxFuture<'a, Result<Vec<String>>> {
        Box::pin(retrying(|| false, move || self.source.list(folder)))
    }

    fn spellings<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Vec<String>>> {
        Box::pin(async move {
            match retrying(|| false, || self.source.spellings(name)).await {
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                found => return found,
            }
            let list = || async {
                match self.list("").await {
                    Err(error) if error.is_transient() || error.kind() == ErrorKind::Cancelled => {
                        Err(error)
                    }
                    files => Ok(Spellings::of(files.iter().flatten().map(String::as_str))),
                }
            };
            let listed = self.listed.read().clone();
            Ok(listed.get_or_try_init(list).await?.like(name))
        })
    }

    fn local_folder(&self) -> Option<&Path> {
        self.source.local_folder()
    }

    fn refresh(&self) {
        self.source.refresh();
        *self.listed.write() = Arc::default();
        if let Some(mut ids) = self.ids.try_lock() {
            *ids = IdIndex::default();
        }
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        self.source.sidecar(file)
    }

    fn fetch_sidecar<'a>(&'a self, file: &'a str) -> BoxFuture<'a, Result<Option<Sidecar>>> {
        #[cfg(feature = "http")]
        if let Some(server) = <dyn std::any::Any>::downcast_ref::<super::HttpSource>(&self.source) {
            return Box::pin(server.fetch_sidecar(file));
        }
        Box::pin(with_downloads(|| self.source.sidecar(file)))
    }

    fn is_server(&self) -> bool {
        #[cfg(feature = "http")]
        return <dyn std::any::Any>::is::<super::HttpSource>(&self.source);
        #[cfg(not(feature = "http"))]
        false
    }

    fn locate(&self, id: StableId, scan: bool) -> BoxFuture<'_, Result<Option<String>>> {
        Box::pin(async move {
            match retrying(|| false, || self.source.locate(id)).await {
                Err(error) if error.kind() != ErrorKind::Unsupported => Err(error),
                Err(_) if scan => self.ids.lock().await.find(&self.source, id).await,
                found => Ok(found.ok().flatten()),
            }
        })
    }

    #[cfg(feature = "pack")]
    fn source(&self) -> &dyn std::any::Any {
        &self.source
    }
}

/// The sources of one name, the newest first.
type Stack = Arc<[Arc<dyn AnyMount>]>;

#[derive(Default)]
pub(crate) struct Mounts {
    stacks: RwLock<FastMap<String, Stack>>,
    changes: AtomicU64,
}

impl Mounts {
    /// Lays `source` over those that have this name already; `""` is the default source.
    pub fn mount(&self, name: &str, source: impl Source) {
        let mount = mounted(source);
        let mut stacks = self.lock_for_change();
        let stack = stacks.entry(name.to_owned()).or_default();
        *stack = [mount].into_iter().chain(stack.iter().cloned()).collect();
    }

    /// Takes away the newest source of this name.
    pub fn unmount(&self, name: &str) -> Result<()> {
        let mut stacks = self.lock_for_change();
        let Some(stack) = stacks.remove(name) else {
            let cause = format_args!("no source is mounted as {name:?}");
            return Err(Error::new(ErrorKind::NotFound, cause));
        };
        if stack.len() > 1 {
            stacks.insert(name.to_owned(), stack[1..].into());
        }
        // The source is dropped outside the lock: it may wait for its threads.
        drop(stacks);
        Ok(())
    }

    /// Rises whenever a source comes, goes or is replaced.
    pub fn changes(&self) -> u64 {
        // Waits for a change that is counted but not yet made.
        let _lock = self.stacks.read();
        self.changes.load(Relaxed)
    }

    /// Locks the stacks, and counts a change.
    fn lock_for_change(&self) -> RwLockWriteGuard<'_, FastMap<String, Stack>> {
        let stacks = self.stacks.write();
        self.changes.fetch_add(1, Relaxed);
        stacks
    }

    /// Every source, with its name.
    fn all(&self) -> Vec<(String, Arc<dyn AnyMount>)> {
        let stacks = self.stacks.read();
        let named = stacks.iter().flat_map(|(name, stack)| stack.iter().map(move |m| (name, m)));
        named.map(|(name, mount)| (name.clone(), mount.clone())).collect()
    }

    /// The folders on disk that are mounted, each with its source's name.
    #[cfg_attr(not(any(feature = "ship", feature = "watch")), expect(dead_code))]
    pub fn local_folders(&self) -> Vec<(String, PathBuf)> {
        let all = self.all().into_iter();
        all.filter_map(|(name, mount)| Some((name, mount.local_folder()?.into()))).collect()
    }

    /// Calls `visit` with each source, which it can downcast.
    #[cfg(feature = "ship")]
    pub fn for_each_source(&self, mut visit: impl FnMut(&dyn std::any::Any)) {
        for (_, mount) in self.all() {
            visit(mount.source());
        }
    }

    pub fn refresh(&self) {
        for (_, mount) in self.all() {
            mount.refresh();
        }
    }

    pub fn clear(&self) {
        let stacks = std::mem::take(&mut *self.lock_for_change());
        drop(stacks);
    }

    /// Replaces the newest `S` of this name for which `change` succeeds with its result. If there
    /// is none, returns the error of the newest. `kind` is what errors call an `S`.
    #[cfg(feature = "pack")]
    pub fn replace<S: Source>(
        &self,
        name: &str,
        kind: &str,
        change: impl Fn(&S) -> Result<S>,
    ) -> Result<()> {
        let mut stacks = self.lock_for_change();
        let mut layers = stacks.get(name).map(|stack| stack.to_vec()).unwrap_or_default();
        let sources = layers
            .iter()
            .enumerate()
            .filter_map(|(i, layer)| Some((i, layer.source().downcast_ref()?)));
        let changed = sources
            .map(|(i, source)| change(source).map(|new| (i, new)))
            .min_by_key(Result::is_err);
        let none =
            || Error::new(ErrorKind::NotFound, format_args!("no {kind} is mounted as {name:?}"));
        let (place, source) = changed.ok_or_else(none)??;
        layers[place] = mounted(source);
        stacks.insert(name.to_owned(), layers.into());
        Ok(())
    }

    /// The root of each name, sorted.
    pub fn roots(&self) -> Vec<AssetPath> {
        let root = |name: &String| AssetPath::from_parts(Some(name), "", None);
        let mut roots: Vec<_> = self.stacks.read().keys().map(root).collect();
        roots.sort_unstable();
        roots
    }

    /// The sidecar in the newest layer that has one. The caller retries, as this cannot wait.
    pub fn sidecar(&self, file: &AssetPath) -> Result<Option<Sidecar>> {
        let Ok(stack) = self.stack_for(file) else { return Ok(None) };
        stack.iter().find_map(|layer| layer.sidecar(file.file()).transpose()).transpose()
    }

    /// Like [`sidecar`](Self::sidecar), without blocking on a server.
    pub async fn fetch_sidecar(&self, file: &AssetPath) -> Result<Option<Sidecar>> {
        let Ok(stack) = self.stack_for(file) else { return Ok(None) };
        for layer in stack.iter() {
            if let Some(sidecar) = layer.fetch_sidecar(file.file()).await? {
                return Ok(Some(sidecar));
            }
        }
        Ok(None)
    }

    /// Whether any layer that may have this file is an `HttpSource`.
    pub fn has_server_for(&self, file: &AssetPath) -> bool {
        cfg!(feature = "http")
            && self.stack_for(file).is_ok_and(|stack| stack.iter().any(|layer| layer.is_server()))
    }

    /// The file with this id. Within one source name the newest layer wins; under two names it is
    /// an error.
    pub async fn locate(&self, id: StableId, scan: bool) -> Result<Option<AssetPath>> {
        let mut found = None::<AssetPath>;
        for root in self.roots() {
            for layer in self.stack_for(&root)?.iter() {
                let Some(file) = layer.locate(id, scan).await? else { continue };
                let path = root.with_file(&file);
                if let Some(other) = found.replace(path.clone()) {
                    return Err(shared_id(id, other.as_str(), path.as_str()));
                }
                break;
            }
        }
        Ok(found)
    }

    fn stack_for(&self, path: &AssetPath) -> Result<Stack> {
        if path.escapes() {
            return Err(Error::new(
                ErrorKind::OutsideRoot,
                "the path leads outside the asset root",
            ));
        }
        self.stacks.read().get(path.source().unwrap_or_default()).cloned().ok_or_else(|| {
            let cause = match path.source() {
                Some(name) => format!("no source is named {name:?}"),
                None => "there is no default source".to_owned(),
            };
            Error::new(ErrorKind::NotFound, cause)
        })
    }

    pub async fn read(&self, path: &AssetPath, context: &ReadContext) -> Result<Bytes> {
        let stack = self.stack_for(path)?;
        let (lowest, overlays) = stack.split_last().expect("a stack is made with a source");
        for overlay in overlays {
            match overlay.read(path.file(), context).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => return found,
            }
        }
        lowest.read(path.file(), context).await
    }

    /// The file, or with `is_folder` the folder, that stands for `path`, which no layer has under
    /// exactly that name. An error if several do.
    pub async fn respelled(&self, path: &AssetPath, is_folder: bool) -> Result<Option<AssetPath>> {
        let name = [path.file(), if is_folder { "/" } else { "" }].concat();
        let spellings = self.spellings(path, &name).await?;
        Ok(names::choose(&name, spellings)?.map(|name| path.with_file(&name)))
    }

    /// What [`Source::spellings`] gives in all layers of the source that `within` is in.
    pub async fn spellings(&self, within: &AssetPath, name: &str) -> Result<Vec<String>> {
        let Ok(stack) = self.stack_for(within) else { return Ok(Vec::new()) };
        let mut spellings = Vec::new();
        for layer in stack.iter() {
            spellings.extend(layer.spellings(name).await?);
        }
        Ok(spellings)
    }

    /// The files below `folder` in any layer that has it and can list, sorted.
    pub async fn list(&self, folder: &AssetPath) -> Result<Vec<AssetPath>> {
        let mut files = None::<Vec<String>>;
        let mut absent = None;
        for layer in self.stack_for(folder)?.iter() {
            match layer.list(folder.file()).await {
                Ok(found) => files.get_or_insert_default().extend(found),
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unsupported) =>
                {
                    absent = Some(error);
                }
                Err(error) => return Err(error),
            }
        }
        let mut files = files.ok_or_else(|| absent.expect("a stack is made with a source"))?;
        files.sort_unstable();
        files.dedup();
        Ok(files.iter().map(|file| folder.with_file(file)).collect())
    }
}
