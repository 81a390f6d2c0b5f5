//! All that the threads of one `Assets` share.

use std::{
    cell::Cell,
    future::poll_fn,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
    task::{Poll, Waker},
};

use futures::FutureExt;
use parking_lot::{Mutex, RwLock};

use super::{
    context::LoadContext, extents::Extents, passing_errors, registry::Registry, table::Table,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
    path::AssetPath,
    settings::SettingsSet,
};
use crate::platform::tasks::TaskQueue;
use crate::source::mounts::Mounts;
use crate::store::{
    UntypedId, Value,
    claim::{ClaimQueue, Urgency, ValueSource},
    id::{AssetType, Salt},
};

thread_local! {
    /// The load that this thread is running. It may await any handle, wherever that came from, and
    /// a handle cannot tell who polls it.
    static RUNNING: Cell<Option<UntypedId>> = const { Cell::new(None) };
}

/// What is fixed when an `Assets` is built.
#[derive(Default)]
pub(crate) struct Config {
    pub limits: Limits,
    /// Lie under each request's own settings.
    pub settings: SettingsSet,
    /// The key of each settings type that the builder was given, with default values too.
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
    pub config: Config,
    pub executor: TaskQueue,
    pub extents: Arc<Extents>,
}

impl Pipeline {
    pub fn new(salt: Salt, config: Config, mounts: Mounts, cap: usize) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            table: Mutex::new(Table::new(salt, ClaimQueue::new(this.clone()), cap)),
            registry: RwLock::default(),
            mounts,
            baked_settings: Default::default(),
            config,
            executor: TaskQueue::default(),
            extents: Arc::new(Extents::new(this.clone())),
        })
    }

    /// The type that a path with no label is taken for, by its extension or its alias's target's.
    pub fn guess(&self, path: &AssetPath) -> Result<AssetType> {
        if path.label().is_some() {
            let cause = "a label does not tell its type; ask for it with one";
            return Err(Error::new(ErrorKind::WrongType, cause).in_file(path));
        }
        let table = self.table.lock();
        let targets = std::iter::successors(Some(path), |path| table.aliases.get(*path));
        // Aliases may form a ring, which the load then reports.
        let target = targets.take(table.aliases.len() + 1).last().unwrap_or(path).clone();
        drop(table);
        self.registry.read().guess(&target)
    }

    /// Starts queued loads, the highest priority first, for as long as the cap allows.
    pub fn dispatch(self: &Arc<Self>, table: &mut Table) {
        table.apply_pending_changes();
        while let Some(id) = table.next_to_start() {
            self.start(table, id, |context| async move { passing_errors::produce(&context).await });
        }
    }

    /// Runs `work` as the load of `id`, whose flight is open and out of the queue.
    pub(super) fn start<F>(
        self: &Arc<Self>,
        table: &mut Table,
        id: UntypedId,
        work: impl FnOnce(LoadContext) -> F + Send + 'static,
    ) where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        let record = table.record(id);
        let (Some(key), Some(active)) = (&record.key, &mut record.active) else { return };
        active.tracker.started.store(true, Relaxed);
        let context = LoadContext::new(self.clone(), record.asset_type, key.clone(), active);
        active.task = Some(self.executor.spawn(async move {
            let mut work = pin!(AssertUnwindSafe(work(context.clone())).catch_unwind());
            let result = poll_fn(|task| {
                let outer = RUNNING.replace(Some(id));
                let step = work.as_mut().poll(task);
                RUNNING.set(outer);
                step
            });
            context.finish(result.await.unwrap_or_else(|panic| Err(panic_error(&*panic))));
        }));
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
        if table.closed {
            return Poll::Ready(Err(Error::cancelled()));
        }
        table.apply_pending_changes();
        table.cancel_if_unwanted(id);
        let waiter = RUNNING.get().filter(|&waiter| table.active_load(waiter).is_some());
        let step = table.poll(id, waiter, waker);
        self.dispatch(table);
        step
    }
}

impl Table {
    /// The asset's value or error, if its load has ended. `waiter` is the load that asks, if one does.
    fn poll(
        &mut self,
        id: UntypedId,
        waiter: Option<UntypedId>,
        waker: &Waker,
    ) -> Poll<Result<Value>> {
        let record = self.record(id);
        // After a failed reload, the old value is still the asset.
        let ended = record.value.clone().map(Ok).or_else(|| record.error.clone().map(Err));
        if let Some(ended) = ended.filter(|_| record.active.is_none()) {
            if let Some(waiter) = waiter {
                let mut files = record.files.clone();
                if let Some(path) = record.path() {
                    files.push(path.with_label(""));
                }
                let passing_error = record.error.clone().filter(Error::is_passing);
                let predates_mount = record.predates_mount;
                let active = self.active_load(waiter).expect("a waiter is in flight");
                active.files.include(&files);
                active.passing_errors.extend(passing_error);
                active.predates_mount |= predates_mount;
            }
            return Poll::Ready(ended);
        }
        if !record.wakers.iter().any(|known| known.will_wake(waker)) {
            record.wakers.push(waker.clone());
        }
        let Some(waiter) = waiter else { return Poll::Pending };
        if self.awaits(id, waiter) {
            return Poll::Ready(Err(self.cycle_error(id)));
        }
        if let Some(active) =
            self.active_load(waiter).filter(|active| !active.awaits.contains_key(&id))
        {
            // The waiter keeps its place under the cap, so this load must not need one.
            let urgency =
                Urgency { skip_queue: true, priority: active.tracker.priority.load(Relaxed) };
            let raised = self.request_existing(id, urgency, Some(waiter));
            self.active_load(waiter).map(|active| active.awaits.insert(id, raised));
        }
        Poll::Pending
    }
}
