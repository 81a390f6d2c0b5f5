//! Running loads in parallel, and the parts of one load: its meshes, images and buffers.

use std::{sync::Arc, thread, time::Duration};

use smol::{
    Executor,
    channel::{Receiver, Sender, bounded},
    future::FutureExt,
};

use super::{
    clock::{self, Instant},
    task_queue::TaskQueue,
    threads::block_on,
};
use crate::base::error::Result;

/// Parsers recurse, and the default of 2 MiB is little for them.
const STACK_BYTES: usize = 16 << 20;

/// Runs the tasks of one queue on threads of its own, or on the caller's if it has none.
pub(crate) struct TaskRunner {
    executor: Arc<Executor<'static>>,
    stop: Sender<()>,
    threads: Vec<thread::JoinHandle<()>>,
    budget: Option<Duration>,
}

impl TaskRunner {
    /// Starts `count` threads, or as many as the system allows, which may be none.
    pub fn start(queue: &TaskQueue, count: usize) -> Self {
        let (stop, stopped) = bounded(1);
        let mut threads = Vec::new();
        for number in 0..count {
            let executor = queue.0.clone();
            let stopped = stopped.clone();
            let started = thread::Builder::new()
                .name(format!("asset worker {number}"))
                .stack_size(STACK_BYTES)
                .spawn(move || run_tasks(&executor, &stopped, number > 0));
            match started {
                Ok(thread) => threads.push(thread),
                Err(error) => {
                    log::warn!("cannot start an asset worker: {error}");
                    break;
                }
            }
        }
        Self { executor: queue.0.clone(), stop, threads, budget: None }
    }

    /// Sets the time after which [`run_if_threadless`](Self::run_if_threadless) starts no more tasks.
    pub fn set_budget(&mut self, budget: Option<Duration>) {
        self.budget = budget;
    }

    /// With no threads, runs tasks here until all have ended or wait for something, or the budget
    /// is spent.
    pub fn run_if_threadless(&self) {
        let limit = self.budget.map(|budget| (Instant::now(), budget));
        let has_time = || limit.is_none_or(|(start, budget)| start.elapsed() < budget);
        while self.threads.is_empty() && self.executor.try_tick() && has_time() {}
    }

    /// Awaits `future`. With no threads, runs the tasks here meanwhile.
    pub async fn run_until<T>(&self, future: impl Future<Output = T>) -> T {
        if self.threads.is_empty() { self.executor.run(future).await } else { future.await }
    }

    /// The same, blocking. It never fails on this platform.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        Ok(block_on(self.run_until(future)))
    }

    /// Ends the threads, and runs what is left in the queue, which drops the cancelled tasks.
    pub fn shut_down(&mut self) {
        self.stop.close();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
        while self.executor.try_tick() {}
    }
}

/// Runs tasks until `stopped` closes.
///
/// Tasks as brief as a small read from the page cache lose more to shared locks and cache lines
/// than they gain from a second core. While only such tasks come, a thread that `may_pause` leaves
/// them to the first thread.
fn run_tasks(executor: &Executor, stopped: &Receiver<()>, may_pause: bool) {
    const BRIEF: Duration = Duration::from_micros(60);
    const STREAK: u32 = 32;
    const PAUSE: Duration = Duration::from_millis(1);

    let mut streak = 0_u32;
    while !stopped.is_closed() {
        let start = Instant::now();
        if !executor.try_tick() {
            streak = 0;
            block_on(executor.tick().or(async { stopped.recv().await.unwrap_or(()) }));
        } else if start.elapsed() > BRIEF {
            streak /= 2;
        } else if streak < 2 * STREAK {
            streak += 1;
        }
        if may_pause && streak > STREAK {
            clock::sleep(PAUSE);
        }
    }
}
