//! What the loads of a processor have found in each file. Its cache checks this before it stores a
//! result, because a file may be saved between being hashed and being imported.

use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

use crate::base::{hash::FastMap, path::AssetPath, settings::SettingsSet};
use crate::platform::locks::Mutex;
use crate::source::bytes::Bytes;

#[derive(Default)]
pub(crate) struct ReadLog(Mutex<Reads>);

#[derive(Default)]
struct Reads {
    /// Counts the reads.
    clock: u64,
    files: FastMap<AssetPath, LastRead>,
}

struct LastRead {
    /// `None` if the read failed.
    hash: Option<u128>,
    at: u64,
    /// When a read last found something else.
    differed_at: Option<u64>,
}

impl ReadLog {
    pub fn note(&self, path: &AssetPath, hash: Option<u128>) {
        let Reads { clock, files } = &mut *self.0.lock();
        let last = files.entry(path.clone()).or_insert(LastRead { hash, at: 0, differed_at: None });
        if last.hash != hash {
            last.differed_at = Some(last.at);
            last.hash = hash;
        }
        last.at = *clock;
        *clock += 1;
    }

    pub fn now(&self) -> u64 {
        self.0.lock().clock
    }

    /// Whether every read of `path` from the time `since` on has found `hash`.
    pub fn saw_only(&self, path: &AssetPath, hash: Option<u128>, since: u64) -> bool {
        let reads = self.0.lock();
        let last = reads.files.get(path).filter(|last| last.at >= since);
        last.is_none_or(|last| last.hash == hash && last.differed_at < Some(since))
    }

    pub fn clear(&self) {
        self.0.lock().files = FastMap::default();
    }
}

/// The hash of a file, with the record of its processing if it comes from a pack.
pub(crate) fn content_hash(bytes: &Bytes) -> u128 {
    let seed = bytes.processing().map_or(0, |record| xxh3_64(format!("{record:?}").as_bytes()));
    xxh3_128_with_seed(bytes, seed)
}

/// The hash of a sidecar's settings; `None` if it has none.
pub(crate) fn settings_hash(settings: &SettingsSet) -> Option<u128> {
    settings.json().map(|json| xxh3_128(json.as_bytes()))
}
