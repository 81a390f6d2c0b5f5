//! All that the threads of one `Assets` share.

use std::{
    cell::Cell,
    future::poll_fn,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, Weak},
    task::{Poll, Waker},
};

use futures::FutureExt;

use super::{
    context::LoadContext,
    extents::Extents,
    registry::Registry,
    table::{Table, queue::Job},
    transient_errors,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
    path::AssetPath,
    settings::SettingsSet,
};
use crate::platform::{
    locks::{Mutex, RwLock},
    task_queue::{Task, TaskQueue},
};
use crate::source::mounts::Mounts;
use crate::store::{
    UntypedId, Value,
    claim::{ClaimQueue, ValueSource},
    id::{AssetType, Salt},
};

thread_local! {
    /// The asset whose loader this thread is polling. A loader may await any handle, and this is
    /// how the table learns which load waits.
    static RUNNING: Cell<Option<UntypedId>> = const { Cell::new(None) };
}

/// What is fixed when an `Assets` is built.
#[derive(Default)]
pub(crate) struct Config {
    pub limits: Limits,
    /// The defaults for every load. A sidecar and a request override them.
    pub settings: SettingsSet,
    /// The key of each settings type that the builder was given, even if it had default values.
    pub settings_keys: Vec<&'static str>,
    pub ignore_sidecars: bool,
    #[cfg(feature = "unreal")]
    pub oodle: Option<Box<Decompressor>>,
}

/// Fills its second argument from the compressed bytes in its first.
#[cfg(feature = "unreal")]
type Decompressor = dyn Fn(&[u8], &mut [u8]) -> Result<()> + Send + Sync;

pub(crate) struct Pipeline {
    pub table: Mutex<Table>,
    pub registry: RwLock<Registry>,
    pub mounts: Mounts,
    pub baked_settings: std::sync::OnceLock<Mutex<super::settings::BakedSettings>>,
    #[cfg(feature = "ship")]
    pub reads: super::read_log::ReadLog,
    pub config: Config,
    pub executor: TaskQueue,
    pub extents: Arc<Extents>,
    pub lingering: super::lingering::Lingering,
}

impl Pipeline {
    pub fn new(salt: Salt, config: Config, mounts: Mounts, cap: usize) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            table: Mutex::new(Table::new(salt, ClaimQueue::new(this.clone()), cap)),
            registry: RwLock::default(),
            mounts,
            baked_settings: Default::default(),
            #[cfg(feature = "ship")]
            reads: Default::default(),
            lingering: Default::default(),
            config,
            executor: TaskQueue::default(),
            extents: Arc::new(Extents::new(this.clone())),
        })
    }

    /// Whether its loads are those of a processor.
    pub fn is_processing(&self) -> bool {
        self.baked_settings.get().is_some()
    }

    /// The type that a path with no label is taken for, by its extension or its alias's target's.
    pub fn guess(&self, path: &AssetPath) -> Result<AssetType> {
        if path.label().is_some() {
            let cause = "a label does not tell its type; ask for it with one";
            return Err(Error::new(ErrorKind::WrongType, cause).in_file(path));
        }
        let target = self.table.lock().resolve_aliases(path);
        self.registry.read().guess(&target)
    }

    /// Starts queued loads, the highest priority first, for as long as the cap allows.
    pub fn dispatch(self: &Arc<Self>, table: &mut Table) {
        table.apply_pending_changes();
        table.start_queued(|job| {
            self.spawn(job, |context| async move { transient_errors::produce(&context).await })
        });
    }

    /// Has a worker run `work` for this job, and store its result or its panic in the table.
    pub(super) fn spawn<F>(
        self: &Arc<Self>,
        job: Job,
        work: impl FnOnce(LoadContext) -> F + Send + 'static,
    ) -> Task<()>
    where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        let id = job.tracker.id;
        let context = LoadContext::new(self.clone(), job);
        self.executor.spawn(async move {
            let mut work = pin!(AssertUnwindSafe(work(context.clone())).catch_unwind());
            let result = poll_fn(|task| {
                context.0.tracker.mark_resumed();
                let outer = RUNNING.replace(Some(id));
                let step = work.as_mut().poll(task);
                RUNNING.set(outer);
                step
            });
            context.finish(result.await.unwrap_or_else(|panic| Err(panic_error(&*panic))));
        })
    }
}

fn panic_error(panic: &(dyn std::any::Any + Send)) -> Error {
    let text = panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str));
    Error::new(
        ErrorKind::Panicked,
        format_args!("the loader panicked: {}", text.unwrap_or("no message")),
    )
}

impl ValueSource for Pipeline {
    fn poll_value(self: Arc<Self>, id: UntypedId, waker: &Waker) -> Poll<Result<Value>> {
        let table = &mut *self.table.lock();
        let step = table.poll(id, RUNNING.get(), waker);
        self.dispatch(table);
        step
    }
}
