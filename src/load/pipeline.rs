//! All that the threads of one `Assets` share.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
    task::{Poll, Waker},
};

use futures::FutureExt;
use parking_lot::{Mutex, RwLock};
use smol::Executor;

use super::{context::LoadContext, job, registry::Registry, table::Table};
use crate::base::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
    settings::SettingsSet,
};
use crate::source::mounts::Mounts;
use crate::store::{
    UntypedId, Value,
    claim::{Claim, Mailbox, MailboxOwner, Want},
    id::Salt,
};

/// What is fixed when an `Assets` is built.
#[derive(Default)]
pub(crate) struct Config {
    pub limits: Limits,
    /// Lie under each request's own settings.
    pub settings: SettingsSet,
}

pub(crate) struct Pipeline {
    pub table: Mutex<Table>,
    pub registry: RwLock<Registry>,
    pub mounts: Mounts,
    pub config: Config,
    pub executor: Executor<'static>,
}

impl Pipeline {
    pub fn new(salt: Salt, config: Config, mounts: Mounts, cap: usize) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            table: Mutex::new(Table::new(salt, Mailbox::new(this.clone()), cap)),
            registry: RwLock::default(),
            mounts,
            config,
            executor: Executor::new(),
        })
    }

    /// Starts queued loads, the highest priority first, for as long as the cap allows.
    pub fn dispatch(self: &Arc<Self>, table: &mut Table) {
        table.read_mail();
        while let Some(id) = table.next_to_start() {
            self.start(table, id, |context| async move { job::produce(&context).await });
        }
    }

    /// Runs `work` as the load of `id`, whose flight is open and out of the queue.
    pub(super) fn start<F>(
        self: &Arc<Self>,
        table: &mut Table,
        id: UntypedId,
        work: impl FnOnce(LoadContext) -> F,
    ) where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        let record = table.record(id);
        let (Some(key), Some(flight)) = (&record.key, &mut record.flight) else { return };
        flight.ticket.started.store(true, Relaxed);
        let context = LoadContext::new(self.clone(), record.asset_type, key.clone(), flight);
        let work = AssertUnwindSafe(work(context.clone())).catch_unwind();
        flight.task = Some(self.executor.spawn(async move {
            let result = work.await.unwrap_or_else(|panic| Err(panic_error(&*panic)));
            context.finish(result);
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

impl MailboxOwner for Pipeline {
    fn poll_value(self: Arc<Self>, claim: &Claim, waker: &Waker) -> Poll<Result<Value>> {
        let table = &mut *self.table.lock();
        if table.closed {
            return Poll::Ready(Err(Error::cancelled()));
        }
        let (id, waiter) =
            (claim.id, claim.made_by.filter(|&waiter| table.flight(waiter).is_some()));
        let record = table.record(id);
        // After a failed reload, the old value is still the asset.
        let ended = record.value.clone().map(Ok).or_else(|| record.error.clone().map(Err));
        if let Some(ended) = ended.filter(|_| record.flight.is_none()) {
            let files = record.files.clone();
            waiter
                .and_then(|waiter| table.flight(waiter))
                .into_iter()
                .for_each(|flight| flight.files.extend(files.clone()));
            return Poll::Ready(ended);
        }
        if !record.wakers.iter().any(|known| known.will_wake(waker)) {
            record.wakers.push(waker.clone());
        }
        if let Some(waiter) = waiter {
            if table.awaits(id, waiter) {
                return Poll::Ready(Err(table.cycle_error(id)));
            }
            table.flight(waiter).map(|flight| flight.awaits.insert(id));
            // The waiter keeps its place under the cap, so this load must not need one.
            claim.change_want(|want| Some(Want { urgent: true, ..want.unwrap_or_default() }));
        }
        self.dispatch(table);
        Poll::Pending
    }
}
