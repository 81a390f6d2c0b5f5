use std::{sync::Arc, time::Duration};

use smol::{
    Executor,
    channel::{Receiver, Sender, bounded},
    future::FutureExt,
};

use super::pipeline::Pipeline;
use crate::platform::{
    clock::{self, Instant},
    threads::{self, Thread},
};

/// Parsers recurse, and the default of 2 MiB is little for them.
const STACK_BYTES: usize = 16 << 20;

/// The threads that run one pipeline's loads. Dropping this cancels the loads and ends the threads.
pub(crate) struct Workers {
    pipeline: Arc<Pipeline>,
    stop: Sender<()>,
    threads: Vec<Thread>,
}

impl Workers {
    /// If the system refuses every thread, loads run in [`tick`](Self::tick), as with a count of 0.
    pub fn start(pipeline: &Arc<Pipeline>, count: usize) -> Self {
        let (stop, stopped) = bounded(1);
        let spawn = |number| {
            let (pipeline, stopped) = (pipeline.clone(), stopped.clone());
            let run = move || work(&pipeline.executor, &stopped, number > 0);
            Thread::spawn_with_stack(format!("asset worker {number}"), STACK_BYTES, run)
                .inspect_err(|error| log::warn!("cannot start an asset worker: {error}"))
                .ok()
        };
        Self { pipeline: pipeline.clone(), stop, threads: (0..count).map_while(spawn).collect() }
    }

    /// With no threads, runs loads here until all have ended or wait for something.
    pub fn tick(&self) {
        while self.threads.is_empty() && self.pipeline.executor.try_tick() {}
    }

    /// With no threads, runs loads here meanwhile.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        if self.threads.is_empty() {
            threads::block_on(self.pipeline.executor.run(future))
        } else {
            threads::block_on(future)
        }
    }
}

/// Runs tasks until `stopped` closes. Tasks as brief as a small read from the page cache spend more
/// on sharing locks and cache lines than they gain from a second core, so while those are all that
/// comes, a `helper` leaves them to the first worker and only looks in now and then.
fn work(executor: &Executor, stopped: &Receiver<()>, helper: bool) {
    const BRIEF: Duration = Duration::from_micros(60);
    const STREAK: u32 = 32;
    const PAUSE: Duration = Duration::from_millis(1);

    let mut streak = 0_u32;
    while !stopped.is_closed() {
        let start = Instant::now();
        if !executor.try_tick() {
            streak = 0;
            threads::block_on(executor.tick().or(async { stopped.recv().await.unwrap_or(()) }));
        } else if start.elapsed() > BRIEF {
            streak /= 2;
        } else if streak < 2 * STREAK {
            streak += 1;
        }
        if helper && streak > STREAK {
            clock::sleep(PAUSE);
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        let contents = self.pipeline.table.lock().close();
        drop(contents);
        self.stop.close();
        for thread in self.threads.drain(..) {
            thread.join();
        }
        // Cancelled tasks hold the pipeline until the executor has dropped them.
        self.tick();
        // Loaders and sources may hold requesters, which hold the pipeline; sources may have threads.
        self.pipeline.mounts.clear();
        let registry = std::mem::take(&mut *self.pipeline.registry.write());
        drop(registry);
    }
}
