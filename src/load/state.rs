//! The public view of a load: its state, and the components of its entity.

use std::sync::Arc;

use super::{request::Priority, steering::SteeringGuard, tracker::LoadTracker};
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

/// What a load is doing: a component on each [`Load`] entity, which the load stage writes.
///
/// A loader may read, decode and wait any number of times, and a quick load passes through several
/// stages between two updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoadPhase {
    /// It waits for its turn.
    Queued,
    /// It has started, and waits for a source to give it a file or a listing.
    Reading,
    /// Its loader or a transformer is computing, or its result waits for the next update.
    Decoding,
    /// Its loader awaits another asset, or its value is in the arena while its dependencies load.
    WaitingForDependencies,
    /// [`Load::state`] tells how. The next update despawns the entity.
    Ended,
}

/// The component of a load's entity. Each world has one for each distinct asset that is loading,
/// however many requests want it. The load ends when it has failed, or when its value is in the
/// arena and no dependency is still loading.
///
/// The entity also has a [`LoadPhase`]. Put a [`Priority`] on it to replace that of the load's
/// requests, or a [`SkipQueue`](crate::SkipQueue) to start it at once.
///
/// The requests own the load, not this entity. If you despawn it while the load goes on, the next
/// update spawns another.
///
/// ```
/// # use hecs_assets::{hecs::Entity, *};
/// # let mut world = hecs::World::new();
/// let mut music = None;
/// for (entity, load, stage) in world.query_mut::<(Entity, &Load, &LoadPhase)>() {
///     println!("{} {stage:?} {:.0}%", load.path(), load.progress() * 100.0);
///     if *stage == LoadPhase::Queued && load.path().as_str() == "theme.ogg" {
///         music = Some(entity);
///     }
/// }
/// if let Some(music) = music {
///     world.insert_one(music, Priority::CRITICAL)?;
/// }
/// # Ok::<(), hecs::NoSuchEntity>(())
/// ```
#[derive(Debug)]
pub struct Load {
    pub(crate) tracker: Arc<LoadTracker>,
    /// The serial of the `Assets` that runs it.
    pub(crate) assets: u64,
    /// `None` unless the entity has a `Priority` or a `SkipQueue`. Boxed, as few loads have one.
    pub(crate) steering: Option<Box<SteeringGuard>>,
    /// Whether the entity has shown the load's end for one update.
    pub(crate) end_was_shown: bool,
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

    /// Whether it has ended, and how. A dependency that fails does not fail this load.
    pub fn state(&self) -> LoadState {
        self.tracker.end().cloned().unwrap_or(LoadState::Pending)
    }

    /// Whether it still waits for its turn.
    pub fn is_queued(&self) -> bool {
        self.tracker.stage() == LoadPhase::Queued
    }

    /// The highest [`Priority`] on its entities in all worlds, or else the highest of its requests.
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
