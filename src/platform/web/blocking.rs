//! Calls that cannot await, and need bytes from a server. A page cannot block, so such a call starts
//! the download and fails, and [`with_downloads`] makes it again when the bytes have arrived.

use std::{cell::RefCell, hash::Hash, sync::Arc};

use async_lock::Semaphore;
use futures::{
    FutureExt,
    channel::oneshot::Receiver,
    future::{BoxFuture, Shared, WeakShared},
};

use super::event_loop::spawn;
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
};
use crate::platform::{download::Policy, locks::Mutex};

/// Whether a call that cannot await may wait for a source. If not, what it needs is fetched ahead.
pub(crate) const MAY_BLOCK: bool = false;

/// Ends when a download has, and gives what keeps its result in memory.
type Arrival = BoxFuture<'static, Box<dyn Send>>;

thread_local! {
    /// The downloads that the running call of [`with_downloads`] has missed.
    static MISSED: RefCell<Option<Vec<Arrival>>> = const { RefCell::new(None) };
}

fn cannot_wait() -> Error {
    Error::unsupported("this has not come from the server yet, and a web page cannot block")
}

/// Fails unless `future` is done at its first poll.
#[cfg_attr(not(feature = "usd"), expect(dead_code))]
pub(crate) fn try_block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    future.now_or_never().ok_or_else(cannot_wait)
}

/// Makes `call` again until it misses no download. Dropping the future ends those that are not kept.
pub(crate) async fn with_downloads<T>(call: impl Fn() -> T) -> T {
    let mut arrived = Vec::new();
    loop {
        let missed = {
            let outer = MISSED.replace(Some(Vec::new()));
            let result = call();
            match MISSED.replace(outer) {
                Some(missed) if !missed.is_empty() => missed,
                _ => return result,
            }
        };
        for arrival in missed {
            arrived.push(arrival.await);
        }
    }
}

#[cfg(feature = "pack")]
pub(crate) use with_downloads as with_long_downloads;

/// The downloads that such calls have started, by what they fetch.
pub(super) struct Downloads<K, V> {
    /// Small ones that later calls need again.
    kept: Mutex<FastMap<K, Shared<Receiver<Result<V>>>>>,
    /// Those that last only while [`with_downloads`] holds them.
    held: Mutex<FastMap<K, WeakShared<Receiver<Result<V>>>>>,
    /// No limit on open reads covers the kept ones, and a browser refuses thousands at once.
    turns: Arc<Semaphore>,
}

impl<K, V> Default for Downloads<K, V> {
    fn default() -> Self {
        let turns = Arc::new(Semaphore::new(Policy::DEFAULT.connections));
        Self { kept: Mutex::default(), held: Mutex::default(), turns }
    }
}

impl<K: Clone + Eq + Hash, V: Clone + Send + Sync + 'static> Downloads<K, V> {
    /// The result of the download `key`, which `fetch` makes if there is none. An error is given
    /// once, so that the next call tries again.
    pub fn get<F>(&self, key: K, keep: bool, fetch: impl FnOnce() -> F) -> Result<V>
    where
        F: Future<Output = Result<V>> + 'static,
    {
        let (mut kept, mut held) = (self.kept.lock(), self.held.lock());
        let known = kept.get(&key).cloned().or_else(|| held.get(&key)?.upgrade());
        let download = known.unwrap_or_else(|| {
            let (turns, fetch) = (self.turns.clone(), fetch());
            let download = spawn(async move {
                let _turn = if keep { Some(turns.acquire().await) } else { None };
                fetch.await
            });
            let download = download.shared();
            if keep {
                kept.insert(key.clone(), download.clone());
            } else {
                held.retain(|_, other| other.upgrade().is_some());
                held.extend(download.downgrade().map(|weak| (key.clone(), weak)));
            }
            download
        });
        let Some(result) = download.clone().now_or_never() else {
            let arrival = download.clone().map(move |_| Box::new(download) as Box<dyn Send>);
            MISSED.with_borrow_mut(|missed| missed.as_mut().map(|it| it.push(arrival.boxed())));
            return Err(cannot_wait());
        };
        result.unwrap_or_else(|_| Err(Error::cancelled())).inspect_err(|_| {
            kept.remove(&key);
            held.remove(&key);
        })
    }

    pub fn clear(&self) {
        self.kept.lock().clear();
    }
}
