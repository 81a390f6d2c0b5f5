//! The public view of a load: its state, and the components of its entity.

use std::sync::Arc;

use super::{request::Priority, tracker::LoadTracker};
use crate::base::{error::Error, path::AssetPath};
use crate::store::UntypedId;

/// Where an asset stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum LoadState {
    /// Queued, loading, or reserved with no value yet.
    Pending,
    /// In the arena.
    Loaded,
    /// It could not be loaded, or has been freed.
    Failed(Error),
}

/// The component of a load's entity. There is one for each distinct asset in flight, however many
/// requests want it; it stays for one update after it ends. A loading screen is a query:
///
/// ```
/// # use hecs_assets::*;
/// # let world = hecs::World::new();
/// for load in world.query::<&Load>().iter() {
///     println!("{} {:.0}%", load.path(), load.progress() * 100.0);
/// }
/// ```
#[derive(Debug)]
pub struct Load {
    pub(crate) tracker: Arc<LoadTracker>,
    /// Whether the end has been on show for an update.
    pub(crate) shown: bool,
}

impl Load {
    /// The asset that is loaded.
    pub fn id(&self) -> UntypedId {
        self.tracker.id
    }

    /// Its path.
    pub fn path(&self) -> &AssetPath {
        &self.tracker.path
    }

    /// Whether it has ended, and how.
    pub fn state(&self) -> LoadState {
        self.tracker.end().cloned().unwrap_or(LoadState::Pending)
    }

    /// Whether it still waits for its turn.
    pub fn is_queued(&self) -> bool {
        !self.tracker.has_started() && self.tracker.end().is_none()
    }

    /// The highest priority among its requests.
    pub fn priority(&self) -> Priority {
        Priority(self.tracker.priority())
    }

    /// From 0 to 1, never falling. Reading the file is the first half, the loader's work the second.
    pub fn progress(&self) -> f32 {
        self.tracker.progress()
    }

    /// The bytes of its file that have arrived, and the file's size if the source has told it.
    pub fn bytes(&self) -> (u64, Option<u64>) {
        self.tracker.bytes()
    }
}
