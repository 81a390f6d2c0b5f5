use std::{
    any::TypeId,
    fmt,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use futures::{FutureExt, TryFutureExt, future::try_join};

use super::{
    pipeline::Pipeline,
    record::AssetKey,
    request::Request,
    requirements::Requirements,
    settings::SettingsUse,
    table::{claims::RequestedBy, queue::Job, results::LoadOutput},
    tracker::LoadTracker,
};
use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
    hash::FastSet,
    limits::Limits,
    path::AssetPath,
};
use crate::platform::locks::Mutex;
use crate::source::{ReadContext, ReadObserver, Sidecar, bytes::Bytes};
use crate::store::{Asset, Handle, UntypedHandle, Value, claim::Urgency, id::AssetType};

/// A [`Loader`](crate::Loader)'s way to its file, its settings and other assets. What is read
/// through it is recorded, so the asset reloads when any of that changes. Cloning is cheap.
///
/// Paths start at the source's root. For one that is relative to the file, use
/// `context.path().join(name)`.
#[derive(Clone)]
pub struct LoadContext(pub(super) Arc<ContextData>);

pub(super) struct ContextData {
    pub pipeline: Arc<Pipeline>,
    pub asset_type: AssetType,
    pub key: AssetKey,
    pub tracker: Arc<LoadTracker>,
    pub depth: usize,
    pub requirements: Requirements,
    pub bytes: OnceLock<Bytes>,
    /// The file or folder that stands for this load's own, whose name is spelt otherwise.
    pub respelled: OnceLock<AssetPath>,
    pub settings: SettingsUse,
    /// Whether only the transformers are left to run.
    pub loader_returned: AtomicBool,
    /// The first [`ErrorKind::Processed`] that an awaited load gave. It fails this load too, so
    /// that a packed asset never lacks a part that the loose one has.
    pub processed_error: OnceLock<Error>,
    /// A file whose sidecar gave a transient error, after which the loader is run again.
    pub sidecar_error: OnceLock<(AssetPath, Error)>,
    /// The file's own sidecar, where that must be fetched ahead.
    pub fetched_sidecar: OnceLock<Box<Result<Sidecar>>>,
    budget: OnceLock<Budget>,
    pub output: Mutex<LoadOutput>,
    pub transformed_early: Mutex<FastSet<TypeId>>,
}

impl LoadContext {
    pub(super) fn new(pipeline: Arc<Pipeline>, job: Job) -> Self {
        let Job { asset_type, key, tracker, depth, requirements } = job;
        Self(Arc::new(ContextData {
            pipeline,
            asset_type,
            key,
            tracker,
            depth,
            requirements,
            bytes: OnceLock::new(),
            respelled: OnceLock::new(),
            settings: SettingsUse::default(),
            loader_returned: AtomicBool::new(false),
            processed_error: OnceLock::new(),
            sidecar_error: OnceLock::new(),
            fetched_sidecar: OnceLock::new(),
            budget: OnceLock::new(),
            output: Mutex::default(),
            transformed_early: Mutex::default(),
        }))
    }

    /// A context for running the same load again, which keeps only the file's bytes.
    pub(super) fn starting_over(&self) -> Self {
        let job = Job {
            asset_type: self.0.asset_type,
            key: self.0.key.clone(),
            tracker: self.0.tracker.clone(),
            depth: self.0.depth,
            requirements: self.0.requirements.clone(),
        };
        let fresh = Self::new(self.0.pipeline.clone(), job);
        if let Some(bytes) = self.0.bytes.get() {
            fresh.0.bytes.get_or_init(|| bytes.clone());
        }
        fresh
    }

    /// What is being loaded.
    pub fn path(&self) -> &AssetPath {
        &self.0.key.path
    }

    /// The sizes past which to refuse input.
    pub fn limits(&self) -> &Limits {
        &self.0.pipeline.config.limits
    }

    /// Counts what this load decodes against the limits.
    pub(crate) fn budget(&self) -> &Budget {
        let own = || self.0.budget.get_or_init(|| Budget::new(*self.limits()));
        self.0.requirements.budget().unwrap_or_else(own)
    }

    /// The file's content. It is read once, however often this is called.
    ///
    /// # Errors
    /// Those of the source, such as [`ErrorKind::NotFound`]. [`ErrorKind::Processed`] if the file
    /// was packed as another type, or with other settings than this load has.
    pub async fn bytes(&self) -> Result<Bytes> {
        let bytes = self.bytes_as_shipped().await?;
        self.check_processing(&bytes).map(|()| bytes)
    }

    /// The file's content, in its processed form if it comes from a pack.
    pub(crate) async fn bytes_as_shipped(&self) -> Result<Bytes> {
        if let Some(bytes) = self.0.bytes.get() {
            return Ok(bytes.clone());
        }
        let sidecar = async {
            if self.fetches_sidecar_with_file() {
                self.fetch_sidecar().await;
            }
        };
        let bytes = match try_join(self.read_unrecorded(self.path(), true), sidecar.map(Ok)).await {
            Err(error) => return Err(self.note_respelled(error, false).await),
            Ok((bytes, ())) => bytes,
        };
        self.0.tracker.bytes_read(bytes.len() as u64, Some(bytes.len() as u64));
        Ok(self.0.bytes.get_or_init(|| bytes).clone())
    }

    /// The content of another file, with no loader and no caching.
    ///
    /// # Errors
    /// Those of the source, such as [`ErrorKind::NotFound`]. [`ErrorKind::Processed`] if the file
    /// was packed as an asset, without its own bytes.
    pub async fn read(&self, path: impl Into<AssetPath>) -> Result<Bytes> {
        let path = path.into();
        let bytes = self.read_as_shipped(&path).await?;
        match bytes.processing() {
            Some(_) => Err(self.own_bytes_not_packed(path.file(), &bytes).in_file(&path)),
            None => Ok(bytes),
        }
    }

    /// The content of another file, in its processed form if it comes from a pack.
    pub(crate) async fn read_as_shipped(&self, path: &AssetPath) -> Result<Bytes> {
        match self.read_exactly(path).await {
            Err(error) => self.read_exactly(&self.respelled(path, error, false).await?).await,
            found => found,
        }
    }

    /// The same for a file of exactly this name.
    pub(crate) async fn read_exactly(&self, path: &AssetPath) -> Result<Bytes> {
        self.record_use(path);
        self.read_unrecorded(path, false).await
    }

    /// The file or folder that stands for `path`, which gave `error`. That error if there is none.
    async fn respelled(
        &self,
        path: &AssetPath,
        error: Error,
        is_folder: bool,
    ) -> Result<AssetPath> {
        if error.kind() != ErrorKind::NotFound {
            return Err(error);
        }
        let found = self.0.pipeline.mounts.respelled(path, is_folder).await;
        let found =
            found.map_err(|it| it.in_file(path)).inspect_err(|it| self.note_transient_error(it));
        found?.ok_or(error)
    }

    /// Takes the `error` that this load's own file or folder gave, and returns the one to end the
    /// loader with. If another spelling is there, the load then becomes an alias of that, so that
    /// both share one asset and one sidecar.
    pub(super) async fn note_respelled(&self, error: Error, is_folder: bool) -> Error {
        match self.respelled(self.path(), error.clone(), is_folder).await {
            Ok(path) => {
                self.0
                    .respelled
                    .get_or_init(|| path.with_label(self.path().label().unwrap_or_default()));
                error
            }
            Err(error) => error,
        }
    }

    /// The path of the asset that `handle` shares its value with; its own if it is no alias.
    pub(crate) fn path_of_value(&self, handle: &UntypedHandle) -> Option<AssetPath> {
        let table = self.0.pipeline.table.lock();
        Some(table.get(table.value_owner(handle.id()))?.key()?.path.clone())
    }

    /// The files that have gone into this load so far, sorted.
    #[cfg(feature = "ship")]
    pub(crate) fn files_used(&self) -> std::collections::BTreeSet<AssetPath> {
        let mut files = self.files_and_baked_marks();
        files.retain(|file| file.label().is_none());
        files
    }

    /// The same, with the [`baked_mark`](super::settings::baked_mark) of each load among them.
    #[cfg(feature = "ship")]
    pub(crate) fn files_and_baked_marks(&self) -> std::collections::BTreeSet<AssetPath> {
        let table = &mut *self.0.pipeline.table.lock();
        table
            .active_load_of(&self.0.tracker)
            .iter()
            .flat_map(|active| active.files().to_vec())
            .collect()
    }

    /// Reads a file that does not count as having gone into this load.
    #[cfg(feature = "ship")]
    pub(crate) async fn peek(&self, path: &AssetPath) -> Result<Bytes> {
        self.0.pipeline.mounts.read(path, &self.read_context(false)).await
    }

    fn read_context(&self, reports_progress: bool) -> ReadContext {
        ReadContext { limits: *self.limits(), observer: self.0.tracker.clone(), reports_progress }
    }

    /// Makes the asset reload when this file changes.
    pub(crate) fn record_use(&self, path: &AssetPath) {
        if let Some(active) = self.0.pipeline.table.lock().active_load_of(&self.0.tracker) {
            active.add_file(path.with_label(""));
        }
    }

    pub(crate) async fn read_unrecorded(
        &self,
        path: &AssetPath,
        reports_progress: bool,
    ) -> Result<Bytes> {
        self.check_cancelled()?;
        let context = self.read_context(reports_progress);
        let _reading = self.0.tracker.begin_read();
        let bytes = self.0.pipeline.mounts.read(path, &context).await;
        #[cfg(feature = "ship")]
        if self.0.pipeline.is_processing() {
            self.0
                .pipeline
                .reads
                .note(path, bytes.as_ref().ok().map(super::read_log::content_hash));
        }
        for file in self.0.tracker.take_also_read() {
            self.record_use(&path.with_file(file.file()));
        }
        bytes
            .map_err(|error| error.in_file(path))
            .inspect_err(|error| self.note_transient_error(error))
    }

    /// All files at any depth below `folder`, sorted.
    ///
    /// # Errors
    /// Those of the source, such as [`ErrorKind::NotFound`], or [`ErrorKind::Unsupported`] if it
    /// cannot list folders.
    pub async fn list(&self, folder: impl Into<AssetPath>) -> Result<Vec<AssetPath>> {
        let folder = folder.into();
        self.record_use(&folder);
        self.list_unrecorded(&folder).await
    }

    pub(crate) async fn list_unrecorded(&self, folder: &AssetPath) -> Result<Vec<AssetPath>> {
        let _reading = self.0.tracker.begin_read();
        let files = self.0.pipeline.mounts.list(folder).await;
        files
            .map_err(|error| error.in_file(folder))
            .inspect_err(|error| self.note_transient_error(error))
    }

    /// Requests a dependency, to be kept in the asset by its handle. It loads at this load's
    /// priority, and this load does not wait for it unless the handle is awaited.
    #[track_caller]
    pub fn load<T: Asset>(&self, request: impl Into<Request>) -> Handle<T> {
        Handle::new(self.request(AssetType::of::<T>(), request.into(), false))
    }

    /// Like [`load`](Self::load), with the type guessed from the extension.
    ///
    /// # Errors
    /// [`ErrorKind::NoLoader`] if no loader takes the extension, and [`ErrorKind::WrongType`] if
    /// the path has a `#label`.
    #[track_caller]
    pub fn load_untyped(&self, request: impl Into<Request>) -> Result<UntypedHandle> {
        let request = request.into();
        let asset_type = self.0.pipeline.guess(request.path())?;
        Ok(self.request(asset_type, request, false))
    }

    /// Loads an asset to build this one from, and does not keep it. It starts at the call, not at
    /// the await, so several can run side by side.
    ///
    /// # Errors
    /// The error of that asset's load, or [`ErrorKind::Cycle`] if that load waits for this one.
    pub fn load_value<T: Asset>(
        &self,
        request: impl Into<Request>,
    ) -> impl Future<Output = Result<Arc<T>>> + Send + 'static {
        let load = Arc::downgrade(&self.0);
        let handle = Handle::<T>::new(self.request(AssetType::of::<T>(), request.into(), true));
        handle.inspect_err(move |error| {
            if let (ErrorKind::Processed, Some(load)) = (error.kind(), load.upgrade()) {
                load.processed_error.get_or_init(|| error.clone());
            }
        })
    }

    /// A request for `path` with this load's own settings.
    pub(crate) fn with_own_settings(&self, path: AssetPath) -> Request {
        self.0.key.at(path).into_request()
    }

    /// Requests an asset at this load's priority. If it is to be `awaited`, it starts at once and
    /// is kept until this load ends; otherwise it becomes a dependency.
    #[track_caller]
    pub(crate) fn request(
        &self,
        asset_type: AssetType,
        request: Request,
        awaited: bool,
    ) -> UntypedHandle {
        let ContextData { pipeline, tracker, .. } = &*self.0;
        let urgency = Urgency {
            skip_queue: awaited || request.urgency.skip_queue,
            priority: tracker.priority(),
        };
        let by = if awaited {
            RequestedBy::Waiter(tracker.id)
        } else {
            RequestedBy::Dependent(tracker.id)
        };
        let table = &mut *pipeline.table.lock();
        let handle = table.request(asset_type, request.key, urgency, request.requirements, by);
        if awaited {
            table.keep_awaited(tracker, &handle);
        } else {
            self.0.output.lock().dependencies.loads.push(handle.clone());
        }
        pipeline.dispatch(table);
        handle
    }

    pub(crate) fn pipeline(&self) -> &Arc<Pipeline> {
        &self.0.pipeline
    }

    /// Runs `work` on any free worker, beside this load. It starts at the call.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static {
        self.spawn_steps(async move { work() })
    }

    /// Like [`spawn`](Self::spawn), for work that [pauses](crate::platform::steps::pause).
    pub(crate) fn spawn_steps<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = T> + Send + use<T, F> {
        self.0.pipeline.executor.spawn(work)
    }

    /// Reports how far the loader's own work has come, from 0 to 1.
    pub fn set_progress(&self, fraction: f32) {
        self.0.tracker.advance(0.5 + 0.5 * fraction);
    }

    /// Checks that the asset is still wanted. A cancelled load stops at its next await; a long
    /// computation should call this now and then.
    ///
    /// # Errors
    /// [`ErrorKind::Cancelled`] if nobody wants the asset any more.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.0.tracker.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub(super) fn finish(&self, result: Result<Value>) {
        let ContextData { pipeline, tracker, output, requirements, .. } = &*self.0;
        let result = result.map_err(|error| error.in_file(self.path()));
        let output = std::mem::take(&mut *output.lock());
        let table = &mut *pipeline.table.lock();
        table.finish(tracker, requirements, result, output);
        pipeline.dispatch(table);
    }
}

impl fmt::Debug for LoadContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadContext").field("path", self.path()).finish_non_exhaustive()
    }
}
