//! Entries on a web server.

use std::fmt;

use super::{Key, Store, breaker::Breaker};
use crate::base::error::{Error, ErrorKind, Result};
use crate::platform::{clock::Instant, http::store::HttpStore, locks::Mutex};
use crate::source::{HttpSource, bytes::Bytes};

/// A cache that machines share over HTTP. Needs the features `ship` and `http`.
///
/// An entry is read with `GET` and written with `PUT`, at `ac/` and 64 hexadecimal digits below the
/// base URL. A server that is down, slow, full or damaged gives a warning in the report, and the
/// same pack. After three failures it is left alone for a while.
///
/// ```no_run
/// # use hecs_assets::{*, ship::*, source::HttpSource};
/// let server = HttpSource::new("https://cache.example.com/game")?.with_basic_auth("ci", "secret")?;
/// let processor = Processor::new(Assets::new("assets")).with_shared_cache(SharedCache::new(server));
/// # Ok::<(), Error>(())
/// ```
pub struct SharedCache {
    server: HttpStore,
    is_read_only: bool,
    /// Apart from `writes`, since a server that is full still serves what it has.
    reads: Mutex<Breaker>,
    writes: Mutex<Breaker>,
    /// Why a request last went badly.
    last_failure: Mutex<String>,
}

impl SharedCache {
    /// The cache at the base URL of `server`, with its headers, certificates and time-out. A
    /// transfer may take that time-out, and a second more for each 128 KiB.
    pub fn new(server: HttpSource) -> Self {
        Self {
            server: HttpStore::new(server.0),
            is_read_only: false,
            reads: Mutex::default(),
            writes: Mutex::default(),
            last_failure: Mutex::default(),
        }
    }

    /// Uses the results that are there, and adds none.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Sends a request unless `breaker` forbids it. `size_of` tells how many bytes it has moved.
    fn send<T>(
        &self,
        breaker: &Mutex<Breaker>,
        request: impl Fn() -> Result<T>,
        size_of: impl Fn(&T) -> usize,
    ) -> Result<T> {
        let start = Instant::now();
        let Some(permit) = breaker.lock().permit(start) else {
            let cause = format!("{}, so it is left alone for now", self.last_failure.lock());
            return Err(Error::new(ErrorKind::Io, cause));
        };
        let is_quick = |bytes| start.elapsed() < self.server.time_allowed(bytes) / 4;
        let result = match request() {
            // Such as a kept connection that the server has just closed.
            Err(error) if error.is_transient() && is_quick(0) => request(),
            result => result,
        };
        let went_well = match &result {
            Ok(answer) => is_quick(size_of(answer) as u64),
            // Smaller entries may still fit.
            Err(error) => error.kind() == ErrorKind::TooLarge && is_quick(0),
        };
        if !went_well {
            let slow = || "the server is slow".to_owned();
            *self.last_failure.lock() = result.as_ref().err().map_or_else(slow, Error::to_string);
        }
        breaker.lock().record(permit, went_well, Instant::now());
        result
    }
}

fn file_of(key: Key) -> String {
    format!("ac/{key}")
}

impl Store for SharedCache {
    fn name(&self) -> &'static str {
        "the shared cache"
    }

    fn get(&self, key: Key) -> Result<Option<Bytes>> {
        let size_of = |found: &Option<Vec<u8>>| found.as_ref().map_or(0, Vec::len);
        Ok(self.send(&self.reads, || self.server.get(&file_of(key)), size_of)?.map(Bytes::from))
    }

    fn put(&self, key: Key, entry: &[u8]) -> Result<bool> {
        if self.is_read_only || self.reads.lock().is_paused(Instant::now()) {
            return Ok(false);
        }
        self.send(&self.writes, || self.server.put(&file_of(key), entry), |()| entry.len())?;
        Ok(true)
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn is_paused(&self) -> bool {
        let is_paused = |breaker: &Mutex<Breaker>| breaker.lock().is_paused(Instant::now());
        self.is_read_only || is_paused(&self.reads) || is_paused(&self.writes)
    }
}

impl fmt::Debug for SharedCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedCache").field("read_only", &self.is_read_only).finish_non_exhaustive()
    }
}
