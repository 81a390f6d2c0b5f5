//! The progress of one load, which its worker writes and its entities read without a lock.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed},
};

use super::state::{LoadPhase, LoadState};
use crate::base::path::AssetPath;
use crate::platform::locks::Mutex;
use crate::source::ReadObserver;
use crate::store::UntypedId;

/// One run of one load. The table, the load's task and its entity in each world share it.
#[derive(Debug)]
pub(crate) struct LoadTracker {
    pub id: UntypedId,
    pub path: AssetPath,
    /// Rises with each load, so it also keeps equal priorities in order.
    pub serial: u64,
    priority: AtomicI32,
    /// A [`LoadPhase`], which `reads`, `inner_load` and `end` can override.
    stage: AtomicU8,
    /// How many reads and listings are in progress.
    reads: AtomicU32,
    cancelled: AtomicBool,
    end: OnceLock<LoadState>,
    /// An awaited load of the same file, which does most of this one's work.
    inner_load: OnceLock<Arc<LoadTracker>>,
    /// The other files that went into the read in progress, as its source has named them.
    also_read: Mutex<Vec<AssetPath>>,
    /// The bits of a positive `f32`, which have the same order as its values.
    progress: AtomicU32,
    bytes_done: AtomicU64,
    /// One more than the file's size; 0 if that is unknown.
    bytes_total: AtomicU64,
}

impl LoadTracker {
    pub fn new(id: UntypedId, path: AssetPath, serial: u64) -> Self {
        Self {
            id,
            path,
            serial,
            priority: AtomicI32::new(0),
            stage: AtomicU8::new(LoadPhase::Queued as u8),
            reads: AtomicU32::new(0),
            cancelled: AtomicBool::new(false),
            end: OnceLock::new(),
            inner_load: OnceLock::new(),
            also_read: Mutex::default(),
            progress: AtomicU32::new(0),
            bytes_done: AtomicU64::new(0),
            bytes_total: AtomicU64::new(0),
        }
    }

    pub fn priority(&self) -> i32 {
        self.priority.load(Relaxed)
    }

    pub fn set_priority(&self, priority: i32) {
        self.priority.store(priority, Relaxed);
    }

    pub fn stage(&self) -> LoadPhase {
        if self.end().is_some() {
            LoadPhase::Ended
        } else if self.is_at(LoadPhase::Queued) {
            LoadPhase::Queued
        } else if self.is_at(LoadPhase::Reading) || self.reads.load(Relaxed) > 0 {
            LoadPhase::Reading
        } else if self.is_at(LoadPhase::Decoding) {
            LoadPhase::Decoding
        } else {
            // Waiting for a load of the same file counts as doing what that load does.
            match self.inner_load.get().map(|inner| inner.stage()) {
                Some(stage @ (LoadPhase::Reading | LoadPhase::Decoding)) => stage,
                _ => LoadPhase::WaitingForDependencies,
            }
        }
    }

    fn is_at(&self, stage: LoadPhase) -> bool {
        self.stage.load(Relaxed) == stage as u8
    }

    fn set_stage(&self, stage: LoadPhase) {
        self.stage.store(stage as u8, Relaxed);
    }

    /// A load counts as reading from its start until its first read has ended.
    pub fn mark_started(&self) {
        self.set_stage(LoadPhase::Reading);
    }

    pub fn mark_waiting(&self) {
        self.set_stage(LoadPhase::WaitingForDependencies);
    }

    /// Called before each poll of the loader. If that still has to wait, it is marked so again.
    pub fn mark_resumed(&self) {
        if self.is_at(LoadPhase::WaitingForDependencies) {
            self.set_stage(LoadPhase::Decoding);
        }
    }

    /// Shows the load as reading until the guard is dropped.
    pub fn begin_read(&self) -> ReadGuard<'_> {
        self.reads.fetch_add(1, Relaxed);
        ReadGuard(self)
    }

    /// Tells the loader and the source that their result is no longer wanted.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// How the load has ended; `None` while it has not.
    pub fn end(&self) -> Option<&LoadState> {
        self.end.get()
    }

    /// Only the first call counts.
    pub fn set_end(&self, end: LoadState) {
        let _ = self.end.set(end);
    }

    /// Only the first call counts. `inner` must be the younger load, so that there is no cycle.
    pub fn set_inner_load(&self, inner: Arc<Self>) {
        let _ = self.inner_load.set(inner);
    }

    pub fn take_also_read(&self) -> Vec<AssetPath> {
        std::mem::take(&mut *self.also_read.lock())
    }

    /// Raises the progress to this, unless it is higher already.
    pub fn advance(&self, progress: f32) {
        if progress > 0.0 {
            self.progress.fetch_max(progress.min(1.0).to_bits(), Relaxed);
        }
    }

    pub fn progress(&self) -> f32 {
        if self.end().is_some() {
            return 1.0;
        }
        let own = |tracker: &Self| f32::from_bits(tracker.progress.load(Relaxed));
        own(self).max(self.inner_load.get().map_or(0.0, |inner| own(inner)))
    }

    /// The bytes of the file that have arrived, and its size if that is known.
    pub fn bytes(&self) -> (u64, Option<u64>) {
        let reader = self.inner_load.get().map_or(self, |inner| inner);
        (reader.bytes_done.load(Relaxed), reader.bytes_total.load(Relaxed).checked_sub(1))
    }
}

/// One read in progress. It is a guard because a loader may drop a read before it ends.
pub(crate) struct ReadGuard<'a>(&'a LoadTracker);

impl Drop for ReadGuard<'_> {
    fn drop(&mut self) {
        if self.0.is_at(LoadPhase::Reading) {
            self.0.set_stage(LoadPhase::Decoding);
        }
        self.0.reads.fetch_sub(1, Relaxed);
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
