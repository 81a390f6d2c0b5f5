//! The tasks that wait to be run.

use std::sync::Arc;

use async_executor::Executor;
/// A future for the result of spawned work. Dropping it cancels the work at its next await.
pub(crate) use async_executor::Task;

/// The tasks of one [`TaskRunner`](super::tasks::TaskRunner).
#[derive(Default)]
pub(crate) struct TaskQueue(pub(super) Arc<Executor<'static>>);

impl TaskQueue {
    /// Queues `work` at once. It need not be awaited to run.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Task<T> {
        self.0.spawn(work)
    }
}
