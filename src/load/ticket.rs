use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, Ordering::Relaxed},
};

use super::request::Priority;
use crate::base::{error::Error, path::AssetPath};
use crate::source::ReadObserver;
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
    pub(crate) ticket: Arc<Ticket>,
    /// Whether the end has been on show for an update.
    pub(crate) shown: bool,
}

impl Load {
    /// The asset that is loaded.
    pub fn id(&self) -> UntypedId {
        self.ticket.id
    }

    /// Its path.
    pub fn path(&self) -> &AssetPath {
        &self.ticket.path
    }

    /// Whether it has ended, and how.
    pub fn state(&self) -> LoadState {
        self.ticket.end.get().cloned().unwrap_or(LoadState::Pending)
    }

    /// Whether it still waits for its turn.
    pub fn is_queued(&self) -> bool {
        !self.ticket.started.load(Relaxed) && self.ticket.end.get().is_none()
    }

    /// The highest priority among its requests.
    pub fn priority(&self) -> Priority {
        Priority(self.ticket.priority.load(Relaxed))
    }

    /// From 0 to 1, never falling. Reading the file is the first half, the loader's work the second.
    pub fn progress(&self) -> f32 {
        self.ticket.progress()
    }

    /// The bytes of its file that have arrived, and the file's size if the source has told it.
    pub fn bytes(&self) -> (u64, Option<u64>) {
        let ticket = self.ticket.leader.get().unwrap_or(&self.ticket);
        (ticket.bytes_done.load(Relaxed), ticket.bytes_total.load(Relaxed).checked_sub(1))
    }
}

/// One run of one load, as the table, the task and the load's entities all see it.
#[derive(Debug)]
pub(crate) struct Ticket {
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
    pub leader: OnceLock<Arc<Ticket>>,
    /// What the source has said of the read in progress: the other files that went into it.
    pub also_read: parking_lot::Mutex<Vec<AssetPath>>,
    /// The bits of a positive `f32`, which order as it does.
    progress: AtomicU32,
    bytes_done: AtomicU64,
    /// One more than the size; 0 if that is unknown.
    bytes_total: AtomicU64,
}

impl Ticket {
    pub fn new(id: UntypedId, path: AssetPath, serial: u64) -> Self {
        Self {
            id,
            path,
            serial,
            priority: AtomicI32::new(0),
            started: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            end: OnceLock::new(),
            leader: OnceLock::new(),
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
        let own = |ticket: &Self| f32::from_bits(ticket.progress.load(Relaxed));
        own(self).max(self.leader.get().map_or(0.0, |leader| own(leader)))
    }
}

impl ReadObserver for Ticket {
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
