//! Batches of requests that load level by level, with one progress and one report.

mod level;
mod progress;

use std::fmt;

use hecs::Entity;

pub(crate) use self::level::{NoWorld, PlacementLookup};
use self::{
    level::{Item, Level, Target},
    progress::Progress,
};
use super::Assets;
use crate::base::{
    error::{Error, Printable},
    path::AssetPath,
};
use crate::load::request::{Priority, Request};
use crate::store::{Asset, Handle, UntypedHandle, UntypedId, id::AssetType};

/// How soon a [`Preloader`] loads something. A level starts once the loads of those before it have
/// ended, and its requests have the [`Priority`] of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "they are only an order")]
pub enum PreloadLevel {
    Critical,
    High,
    Normal,
    Optional,
}

impl PreloadLevel {
    /// In the order in which they load.
    pub const ALL: [Self; 4] = [Self::Critical, Self::High, Self::Normal, Self::Optional];

    fn priority(self) -> Priority {
        [Priority::CRITICAL, Priority::HIGH, Priority::NORMAL, Priority::OPTIONAL][self as usize]
    }
}

/// A batch of assets to load ahead of need. It keeps them loaded for as long as it lives; dropping
/// it withdraws what it still waits for.
///
/// Spawn it as a component, and the systems advance it. Without a world, call [`update`](Self::update).
///
/// ```
/// # use hecs_assets::{*, source::MemorySource};
/// # let files = MemorySource::new().with("menu.txt", "Play").with("tips/1.txt", "Duck");
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::builder().source("", files).build());
/// let batch = world.spawn((Preloader::new()
///     .with::<String>(PreloadLevel::Critical, "menu.txt")
///     .with::<Folder>(PreloadLevel::Optional, "tips"),));
/// while world.get::<&Preloader>(batch)?.report().is_none() {
///     systems::update(&mut world, &mut assets);
/// }
/// assert!(world.get::<&Preloader>(batch)?.report().unwrap().succeeded());
/// # Ok::<(), hecs::ComponentError>(())
/// ```
#[derive(Default)]
#[must_use = "a preloader does nothing until it is spawned or updated"]
pub struct Preloader {
    levels: [Level; 4],
    progress: Progress,
    report: Option<PreloadReport>,
}

impl Preloader {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// With a `T` to load. A model is a [`Prefab`](crate::Prefab), a folder a
    /// [`Folder`](crate::Folder).
    pub fn with<T: Asset>(self, level: PreloadLevel, request: impl Into<Request>) -> Self {
        self.with_target(level, Target::Asset(Some(AssetType::of::<T>()), request.into()))
    }

    /// With files whose types are guessed from their extensions.
    pub fn with_files(
        self,
        level: PreloadLevel,
        requests: impl IntoIterator<Item = impl Into<Request>>,
    ) -> Self {
        let targets = requests.into_iter().map(|request| Target::Asset(None, request.into()));
        targets.fold(self, |batch, target| batch.with_target(level, target))
    }

    /// With an asset that has been asked for or reserved already, and keeps its own priority.
    pub fn with_handle(self, level: PreloadLevel, handle: impl AsRef<UntypedHandle>) -> Self {
        self.with_target(level, Target::Handle(handle.as_ref().clone()))
    }

    /// With an entity of the same world whose [`SGMesh`](crate::SGMesh) must have been placed, or
    /// have failed. Its model loads at the entity's own priority, whatever the level.
    pub fn with_placement(self, level: PreloadLevel, placement: Entity) -> Self {
        self.with_target(level, Target::Placement(placement))
    }

    /// Ending each level only once [`Assets::take_uploads`] has handed out its geometry, textures
    /// and materials. The next level loads meanwhile.
    pub fn with_uploads(mut self) -> Self {
        for level in &mut self.levels {
            level.uploads = true;
        }
        self
    }

    fn with_target(mut self, level: PreloadLevel, target: Target) -> Self {
        self.levels[level as usize].push(Item::new(target));
        self.report = None;
        self
    }

    /// Advances a batch that is not in a world. Call it after each [`Assets::update`].
    pub fn update(&mut self, assets: &Assets) {
        self.advance(assets, &NoWorld);
    }

    /// Starts the levels that are due, and updates the progress. Returns whether it made requests.
    pub(crate) fn advance(&mut self, assets: &Assets, world: &impl PlacementLookup) -> bool {
        if self.report.is_some() {
            return false;
        }
        let mut requested = false;
        for (level, name) in self.levels.iter_mut().zip(PreloadLevel::ALL) {
            requested |= level.request(assets, name.priority());
            level.advance(assets, world);
            if level.is_loading() {
                break;
            }
        }
        self.progress.set(self.levels.iter().map(Level::work).sum());
        self.combine_reports();
        requested
    }

    fn combine_reports(&mut self) {
        let reports: Option<Vec<_>> = self.levels.iter().map(Level::report).collect();
        self.report = reports.map(|reports| PreloadReport {
            loaded: reports.iter().map(|report| report.loaded).sum(),
            failed: reports.iter().map(|report| report.failed).sum(),
            errors: reports.iter().flat_map(|report| report.errors.iter().cloned()).collect(),
        });
    }

    /// Ends the batch now. What has not loaded is withdrawn, and counts as failed.
    pub fn cancel(&mut self, assets: &Assets) {
        for level in &mut self.levels {
            level.cancel(assets);
        }
        self.combine_reports();
    }

    /// Asks again for the entries that failed with a [transient](Error::is_transient) error, such as a
    /// server's 503. The levels that have ended with one lose their reports until they end again,
    /// and the progress starts over. What has loaded stays.
    pub fn retry(&mut self, assets: &Assets) {
        for level in &mut self.levels {
            if level.retry(assets) {
                self.report = None;
                self.progress = Progress::default();
            }
        }
    }

    /// From 0 to 1, which it reaches when the batch ends. It counts each asset, dependencies too,
    /// and never falls: newly found dependencies divide the remaining progress.
    pub fn progress(&self) -> f32 {
        if self.report.is_some() { 1.0 } else { self.progress.get() }
    }

    /// The [`progress`](Self::progress) of one level.
    pub fn level_progress(&self, level: PreloadLevel) -> f32 {
        self.levels[level as usize].progress()
    }

    /// How the batch has ended; `None` while it has not.
    pub fn report(&self) -> Option<&PreloadReport> {
        self.report.as_ref()
    }

    /// How one level has ended; `None` while it has not.
    pub fn level_report(&self, level: PreloadLevel) -> Option<&PreloadReport> {
        self.levels[level as usize].report()
    }

    /// What it waited for at its last update, dependencies too, level by level.
    pub fn waiting_for(&self) -> impl Iterator<Item = Awaited> {
        self.levels.iter().flat_map(Level::waiting_for)
    }

    /// The handle of one of its requests, once that request's level has started.
    pub fn handle<T: Asset>(&self, path: impl Into<AssetPath>) -> Option<Handle<T>> {
        let path = path.into();
        self.levels.iter().find_map(|level| level.handle(&path))
    }
}

impl fmt::Debug for Preloader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Preloader");
        fields.field("progress", &self.progress()).field("report", &self.report);
        fields.finish_non_exhaustive()
    }
}

/// How a [`Preloader`], or one of its levels, has ended.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PreloadReport {
    /// The entries that loaded with all their dependencies.
    pub loaded: usize,
    /// The others.
    pub failed: usize,
    /// Why: for each entry, one for each asset of it that failed, naming both.
    pub errors: Vec<Error>,
}

impl PreloadReport {
    /// Whether everything loaded, at the optional level too.
    pub fn succeeded(&self) -> bool {
        self.failed == 0
    }
}

impl fmt::Display for PreloadReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} loaded, {} failed", self.loaded, self.failed)?;
        self.errors.iter().try_for_each(|error| write!(f, "\n{error}"))
    }
}

/// Something that a [`Preloader`] waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Awaited {
    /// A load that is running, queued, or in a level that has not started.
    Load(AssetPath),
    /// A reserved asset that has no value yet.
    Value(UntypedId),
    /// An entity whose model has not been placed.
    Placement(Entity),
    /// A geometry, texture or material that the renderer has not been handed.
    Upload(UntypedId),
}

/// A line for a loading screen.
impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load(path) => write!(f, "loading {}", Printable(path.as_str())),
            Self::Value(_) => f.write_str("waiting for a reserved asset"),
            Self::Placement(entity) => write!(f, "placing entity {}", entity.id()),
            Self::Upload(_) => f.write_str("uploading"),
        }
    }
}
