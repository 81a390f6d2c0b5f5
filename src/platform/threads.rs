//! How many threads can run, and blocking one of them.

use std::sync::OnceLock;

/// How many threads can run at once. At least 1. Asking takes a dozen system calls, so it is done once.
pub(crate) fn core_count() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// Blocks the calling thread until `future` is done.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    smol::future::block_on(future)
}
