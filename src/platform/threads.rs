//! Starting threads, and blocking one until a future is done.

use std::{io, thread};

/// How many threads can run at once. At least 1.
pub(crate) fn core_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// A running thread. Dropping this lets it run on.
pub(crate) struct Thread(thread::JoinHandle<()>);

impl Thread {
    /// Starts a thread with a stack of `stack_bytes`. Fails if the system refuses another thread.
    pub fn spawn_with_stack(
        name: String,
        stack_bytes: usize,
        work: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        thread::Builder::new().name(name).stack_size(stack_bytes).spawn(work).map(Self)
    }

    /// Waits for the thread to end. A panic in it is not passed on.
    pub fn join(self) {
        let _ = self.0.join();
    }
}

/// Blocks the calling thread until `future` is done.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    smol::future::block_on(future)
}
