use std::{sync::Arc, thread::JoinHandle};

use smol::channel::{Sender, bounded};

use super::pipeline::Pipeline;

/// Parsers recurse, and the default of 2 MiB is little for them.
const STACK_BYTES: usize = 16 << 20;

/// The threads that run one pipeline's loads. Dropping this cancels the loads and ends the threads.
pub(crate) struct Workers {
    pipeline: Arc<Pipeline>,
    stop: Sender<()>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    /// If the system refuses every thread, loads run in [`tick`](Self::tick), as with a count of 0.
    pub fn start(pipeline: &Arc<Pipeline>, count: usize) -> Self {
        let (stop, stopped) = bounded(1);
        let spawn = |number| {
            let (pipeline, stopped) = (pipeline.clone(), stopped.clone());
            let thread = std::thread::Builder::new()
                .name(format!("asset worker {number}"))
                .stack_size(STACK_BYTES);
            let run =
                move || smol::future::block_on(pipeline.executor.run(stopped.recv())).unwrap_or(());
            thread
                .spawn(run)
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
            smol::future::block_on(self.pipeline.executor.run(future))
        } else {
            smol::future::block_on(future)
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        let contents = self.pipeline.table.lock().close();
        drop(contents);
        self.stop.close();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
        // Cancelled tasks hold the pipeline until the executor has dropped them.
        self.tick();
        // Loaders and sources may hold requesters, which hold the pipeline; sources may have threads.
        self.pipeline.mounts.clear();
        let registry = std::mem::take(&mut *self.pipeline.registry.write());
        drop(registry);
    }
}
