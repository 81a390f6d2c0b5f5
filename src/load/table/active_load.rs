//! What the table keeps for a load that is queued or running.

use std::sync::Arc;

use super::Table;
use crate::base::{error::Error, hash::FastMap, path::AssetPath};
use crate::load::{
    files::Files, record::AssetKey, requirements::Requirements, tracker::LoadTracker,
};
use crate::platform::task_queue::Task;
use crate::store::{UntypedHandle, UntypedId, claim::Urgency};

/// Where an active load stands with the queue.
pub(super) enum Schedule {
    /// It has just been created, or all its requests have been withdrawn.
    Unqueued,
    Queued(Urgency),
    Running {
        /// Dropping it stops the load at its next await.
        _task: Task<()>,
        /// Whether it counts against the concurrency cap.
        counted: bool,
    },
}

pub(crate) struct ActiveLoad {
    pub(super) tracker: Arc<LoadTracker>,
    pub(super) schedule: Schedule,
    /// Whether the asset had a value when this load began.
    pub(super) is_reload: bool,
    /// How many loads lie between this one and a user's request.
    pub(super) depth: usize,
    /// The files that it has used so far.
    pub(super) files: Files,
    /// Those of all its requests together.
    pub(super) requirements: Requirements,
    /// The file that it takes a label from.
    pub(super) label_of: Option<AssetKey>,
    /// The transient errors that its reads and awaited loads have ended with.
    pub(super) transient_errors: Vec<Error>,
    /// Whether a source came or went after it had begun to read.
    pub(super) predates_mount: bool,
    /// The loads that it has awaited. They stay until it ends, so that asking twice loads once.
    pub(super) awaits: FastMap<UntypedId, UntypedHandle>,
}

impl ActiveLoad {
    pub(super) fn new(
        tracker: Arc<LoadTracker>,
        depth: usize,
        is_reload: bool,
        label_of: Option<AssetKey>,
    ) -> Self {
        Self {
            files: Files::of(tracker.path.with_label("")),
            tracker,
            schedule: Schedule::Unqueued,
            is_reload,
            depth,
            requirements: Requirements::default(),
            label_of,
            transient_errors: Vec::new(),
            predates_mount: false,
            awaits: FastMap::default(),
        }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.schedule, Schedule::Running { .. })
    }

    /// The assets that it has awaited so far.
    pub fn awaited(&self) -> impl Iterator<Item = UntypedId> {
        self.awaits.keys().copied()
    }

    #[cfg(feature = "ship")]
    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn add_file(&mut self, file: AssetPath) {
        self.files.push(file);
    }

    pub fn transient_errors(&self) -> &[Error] {
        &self.transient_errors
    }

    pub fn add_transient_error(&mut self, error: Error) {
        self.transient_errors.push(error);
    }
}

impl Table {
    pub fn active_load(&self, id: UntypedId) -> Option<&ActiveLoad> {
        self.get(id)?.active_load()
    }

    pub(super) fn active_load_mut(&mut self, id: UntypedId) -> Option<&mut ActiveLoad> {
        self.records.get_mut(id)?.active_load_mut()
    }

    /// The load that `tracker` belongs to, unless it has ended, been cancelled or been restarted.
    pub fn active_load_of(&mut self, tracker: &LoadTracker) -> Option<&mut ActiveLoad> {
        self.active_load_mut(tracker.id).filter(|load| load.tracker.serial == tracker.serial)
    }

    /// How far the asset's load has come; 1 if its value only waits to be collected.
    pub fn progress(&self, id: UntypedId) -> f32 {
        match self.active_load(id) {
            Some(load) => load.tracker.progress(),
            None => f32::from(self.value(id).is_some()),
        }
    }
}
