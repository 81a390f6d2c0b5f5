//! How many threads can run, and moving between blocking code and futures.

/// How many threads can run at once. At least 1.
pub(crate) fn core_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Blocks the calling thread until `future` is done.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    smol::future::block_on(future)
}

/// Runs `work`, which may block for long, on a thread that no load needs.
#[cfg(feature = "pack")]
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    smol::unblock(work).await
}
