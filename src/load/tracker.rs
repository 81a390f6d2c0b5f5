use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, Ordering::Relaxed},
};

use super::state::LoadState;
use crate::base::path::AssetPath;
use crate::source::ReadObserver;
use crate::store::UntypedId;

/// One run of one load, as the table, the task and the load's entities all see it.
#[derive(Debug)]
pub(crate) struct LoadTracker {
    pub id: UntypedId,
    pub path: AssetPath,
    /// Rises with each load, so it also keeps equal priorities in order.
    pub serial: u64,
    pub priority: AtomicI32,
    pub started: AtomicBool,
    pub cancelled: AtomicBool,
    /// Set when the result reaches the arena.
    pub end: OnceLock<LoadState>,
    /// A nested load of the same file, which does most of this one's work.
    pub inner_load: OnceLock<Arc<LoadTracker>>,
    /// What the source has said of the read in progress: the other files that went into it.
    pub also_read: parking_lot::Mutex<Vec<AssetPath>>,
    /// The bits of a positive `f32`, which order as it does.
    progress: AtomicU32,
    pub bytes_done: AtomicU64,
    /// One more than the size; 0 if that is unknown.
    pub bytes_total: AtomicU64,
}

impl LoadTracker {
    pub fn new(id: UntypedId, path: AssetPath, serial: u64) -> Self {
        Self {
            id,
            path,
            serial,
            priority: AtomicI32::new(0),
            started: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            end: OnceLock::new(),
            inner_load: OnceLock::new(),
            also_read: Default::default(),
            progress: AtomicU32::new(0),
            bytes_done: AtomicU64::new(0),
            bytes_total: AtomicU64::new(0),
        }
    }

    pub fn advance(&self, progress: f32) {
        if progress > 0.0 {
            self.progress.fetch_max(progress.min(1.0).to_bits(), Relaxed);
        }
    }

    pub fn progress(&self) -> f32 {
        if self.end.get().is_some() {
            return 1.0;
        }
        let own = |tracker: &Self| f32::from_bits(tracker.progress.load(Relaxed));
        own(self).max(self.inner_load.get().map_or(0.0, |inner_load| own(inner_load)))
    }
}

impl ReadObserver for LoadTracker {
    fn also_read(&self, files: Vec<AssetPath>) {
        self.also_read.lock().extend(files);
    }

    fn bytes_read(&self, done: u64, total: Option<u64>) {
        self.bytes_done.store(done, Relaxed);
        self.bytes_total.store(total.map_or(0, |total| total.saturating_add(1)), Relaxed);
        let share = |total| if done < total { done as f32 / total as f32 } else { 1.0 };
        self.advance(0.5 * total.map_or(0.0, share));
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}
