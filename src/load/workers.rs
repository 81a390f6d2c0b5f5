use std::sync::Arc;

use super::pipeline::Pipeline;
use crate::platform::tasks::TaskRunner;

/// The threads that run one pipeline's loads. Dropping this cancels the loads and ends the threads.
pub(crate) struct Workers {
    pipeline: Arc<Pipeline>,
    runner: TaskRunner,
}

impl Workers {
    /// If the system refuses every thread, loads run in [`tick`](Self::tick), as with a count of 0.
    pub fn start(pipeline: &Arc<Pipeline>, count: usize) -> Self {
        Self { pipeline: pipeline.clone(), runner: TaskRunner::start(&pipeline.executor, count) }
    }

    /// With no threads, runs loads here until all have ended or wait for something.
    pub fn tick(&self) {
        self.runner.run_if_threadless();
    }

    /// With no threads, runs loads here meanwhile.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runner.block_on(future)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        let contents = self.pipeline.table.lock().close();
        drop(contents);
        // Cancelled tasks hold the pipeline until this has dropped them.
        self.runner.shut_down();
        // Loaders and sources may hold requesters, which hold the pipeline; sources may have threads.
        self.pipeline.mounts.clear();
        let registry = std::mem::take(&mut *self.pipeline.registry.write());
        drop(registry);
    }
}
