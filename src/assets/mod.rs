//! The `Assets` facade: it wires the arenas, the sources and the loaders together.

mod access;
mod arenas;
pub(crate) mod builder;
mod callbacks;
mod clip_events;
mod collect;
mod cpu_copies;
mod deformed;
mod dump;
mod extend;
mod models;
pub(crate) mod preload;
pub(crate) mod restored_edits;
mod sources;
pub(crate) mod staged;
mod states;
pub(crate) mod uploads;
#[cfg(feature = "watch")]
mod watching;

use std::{fmt, ops::Deref, path::PathBuf, sync::Arc, time::Duration};

use self::{arenas::Arenas, builder::AssetsBuilder};
use crate::base::hash::FastSet;
use crate::load::{requester::Requester, workers::Workers};
use crate::prefab::{instance::changes::saved_type::SavedTypes, rules::SharedRules};
use crate::source::FolderSource;
use crate::store::{UntypedId, event::Readers};

/// The entry point to all assets: it takes requests, runs the loads, and holds the values.
///
/// Reading takes no lock. The methods that ask for assets are [`Requester`]'s, reached through
/// `Deref`. It stores no `Entity`, so several worlds can share one. Dropping it cancels the loads
/// and ends its threads.
///
/// ```
/// # use hecs_assets::{*, source::MemorySource};
/// let files = MemorySource::new().with("motto.txt", "Columns, not rows");
/// let mut assets = Assets::builder().source("", files).build();
/// let motto: Handle<String> = assets.load("motto.txt");
/// assets.block_on(&motto)?;
/// assert_eq!(assets[&motto], "Columns, not rows");
/// # Ok::<(), Error>(())
/// ```
pub struct Assets {
    requester: Requester,
    arenas: Arenas,
    readers: Readers,
    /// Loaded assets that still wait for a dependency.
    waiting_for_dependencies: FastSet<UntypedId>,
    callbacks: callbacks::Callbacks,
    cache_budget: Option<usize>,
    uploads: uploads::Uploads,
    added_events: clip_events::AddedEvents,
    staged: staged::StagedMaterials,
    pub(crate) restored_edits: crate::platform::locks::Mutex<Vec<restored_edits::RestoredEdit>>,
    pub(crate) rules: SharedRules,
    pub(crate) saved_types: crate::platform::locks::RwLock<Arc<SavedTypes>>,
    /// Tells this `Assets` from others, for what a world remembers of it.
    pub(crate) serial: u64,
    #[cfg(feature = "watch")]
    watcher: crate::platform::locks::Mutex<Option<crate::source::watch::Watcher>>,
    workers: Workers,
}

impl Assets {
    /// Assets from the folder `root`, with all built-in formats and a worker for each core.
    ///
    /// In a browser, `root` is relative to the page and is read with `fetch`, and loads share the
    /// page's thread within [a budget](Self::set_load_budget).
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self::builder().source("", FolderSource::new(root)).build()
    }

    /// For other sources, limits or numbers of threads.
    pub fn builder() -> AssetsBuilder {
        AssetsBuilder::default()
    }

    /// A way to ask for assets from other threads.
    pub fn requester(&self) -> Requester {
        self.requester.clone()
    }

    /// What the load and release stages do, for code that has no `World`: starts queued loads,
    /// moves results into the arenas, runs callbacks, and frees what has no handles.
    pub fn update(&mut self) {
        self.advance();
        self.release();
    }

    /// Sets how many loads run at once, from 1 up. Those that are running go on.
    pub fn set_concurrency(&self, loads: usize) {
        self.requester.0.table.lock().set_concurrency(loads.max(1));
    }

    /// Sets how long each update may spend on loads, if there are no workers to run them. A step of
    /// a load, such as parsing one file, is not cut short, and each update runs at least one.
    ///
    /// The default is 8 ms in a browser. On the desktop it is `None`, for no limit.
    pub fn set_load_budget(&mut self, time: Option<Duration>) {
        self.workers.set_budget(time);
    }

    /// Keeps assets that have lost their last handle for as long as all assets together take no
    /// more than `bytes`; the longest unused go first. With `None`, the default, none are kept.
    pub fn set_cache_budget(&mut self, bytes: Option<usize>) {
        self.cache_budget = bytes;
    }

    /// Starts queued loads, as far as the concurrency cap allows.
    pub(crate) fn dispatch(&self) {
        let pipeline = &self.requester.0;
        pipeline.dispatch(&mut pipeline.table.lock());
    }

    /// The part of the load stage that needs no world.
    pub(crate) fn advance(&mut self) {
        #[cfg(feature = "watch")]
        self.mark_changed_files();
        self.dispatch();
        self.workers.tick();
        self.requester.0.lingering.update();
        self.collect();
        self.run_callbacks();
    }
}

impl Deref for Assets {
    type Target = Requester;

    fn deref(&self) -> &Requester {
        &self.requester
    }
}

impl fmt::Debug for Assets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assets").field("len", &self.len()).finish_non_exhaustive()
    }
}
