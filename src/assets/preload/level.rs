//! One level of a preloader.

use std::task::Poll;

use hecs::Entity;

use super::{
    Assets, Awaited, PreloadReport,
    progress::{AssetCounter, Progress, Work},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::load::{
    request::{Priority, Request},
    state::LoadState,
    table::Table,
};
use crate::store::{Asset, Handle, UntypedHandle, UntypedId, id::AssetType};

/// How a batch finds out about the placements in its world.
pub(crate) trait PlacementLookup {
    /// The entity's model, once that has been asked for.
    fn model_of(&self, placement: Entity) -> Option<UntypedHandle>;
    /// Whether the entity has the nodes of its model, or never will.
    fn placed(&self, placement: Entity) -> Poll<Result<()>>;
}

/// The lookup for a batch that is not in a world. It finds no placement.
pub(crate) struct NoWorld;

impl PlacementLookup for NoWorld {
    fn model_of(&self, _: Entity) -> Option<UntypedHandle> {
        None
    }

    fn placed(&self, _: Entity) -> Poll<Result<()>> {
        let cause = "a preloader must be a component of the placement's world to wait for it";
        Poll::Ready(Err(Error::new(ErrorKind::Unsupported, cause)))
    }
}

pub(super) enum Target {
    /// If the type is `None`, it is guessed from the extension.
    Asset(Option<AssetType>, Request),
    Handle(UntypedHandle),
    Placement(Entity),
}

pub(super) struct Item {
    target: Target,
    handle: Option<UntypedHandle>,
    /// Whether its request could be made, or its entity placed; `None` until that is known.
    end: Option<Result<()>>,
}

impl Item {
    pub fn new(target: Target) -> Self {
        Self { target, handle: None, end: None }
    }

    fn path(&self) -> Option<&AssetPath> {
        match &self.target {
            Target::Asset(_, request) => Some(request.path()),
            _ => None,
        }
    }

    /// The state of each asset of it that has not loaded, with errors that name the entry too.
    fn unloaded(&self, assets: &Assets, table: &Table) -> Vec<(UntypedId, LoadState)> {
        let Some(own) = self.handle.as_ref().map(UntypedHandle::id) else { return Vec::new() };
        let path = table.path(own);
        let states = table.with_dependencies(own).into_iter().filter_map(|id| {
            match (assets.state_in(table, id), path) {
                (LoadState::Loaded, _) => None,
                (LoadState::Failed(error), Some(path)) => {
                    Some((id, LoadState::Failed(error.in_file(path))))
                }
                (state, _) => Some((id, state)),
            }
        });
        states.collect()
    }

    fn unsent(&self, assets: &Assets, table: &Table) -> impl Iterator<Item = UntypedId> {
        let all = self.handle.iter().flat_map(|handle| table.with_dependencies(handle.id()));
        all.filter(|&id| assets.awaits_upload(id))
    }
}

#[derive(Default)]
pub(super) struct Level {
    items: Vec<Item>,
    /// How many of the items have been asked for.
    started: usize,
    /// The items that are placements and have not ended.
    unplaced: Vec<usize>,
    placements: usize,
    /// Whether it waits for uploads.
    pub uploads: bool,
    /// What has yet to be uploaded, once all has loaded; and how much that was at first.
    unsent: Vec<UntypedId>,
    to_send: usize,
    counter: AssetCounter,
    progress: Progress,
    report: Option<PreloadReport>,
}

impl Level {
    pub fn push(&mut self, item: Item) {
        if matches!(item.target, Target::Placement(_)) {
            self.unplaced.push(self.items.len());
            self.placements += 1;
        }
        self.items.push(item);
        self.report = None;
    }

    /// Asks for what has not been asked for. Returns whether there was any.
    pub fn request(&mut self, assets: &Assets, priority: Priority) -> bool {
        let first = std::mem::replace(&mut self.started, self.items.len());
        for item in &mut self.items[first..] {
            let handle = match &item.target {
                Target::Asset(asset_type, request) => {
                    let request = request.clone().with_priority(priority);
                    match asset_type {
                        Some(asset_type) => Ok(assets.request(*asset_type, request)),
                        None => assets.load_untyped(request),
                    }
                }
                Target::Handle(handle) => Ok(handle.clone()),
                Target::Placement(_) => continue,
            };
            item.end = Some(handle.map(|handle| {
                self.counter.add(&assets.0.table.lock(), handle.id());
                item.handle = Some(handle);
            }));
        }
        first < self.started
    }

    pub fn advance(&mut self, assets: &Assets, world: &impl PlacementLookup) {
        if self.report.is_some() {
            return;
        }
        self.follow_placements(assets, world);
        let table = &*assets.0.table.lock();
        self.counter.update(assets, table);
        self.unsent.retain(|&id| assets.awaits_upload(id));
        self.progress.set(self.work());
        if self.is_loading() || !self.unplaced.is_empty() || !self.unsent.is_empty() {
            return;
        }
        // A reload or a declaration may have added dependencies that the counter has not seen.
        let states = self.items.iter().flat_map(|item| item.unloaded(assets, table));
        for (id, _) in states.filter(|(_, state)| *state == LoadState::Pending) {
            self.counter.reopen(table, id);
        }
        if self.uploads {
            self.unsent = self.items.iter().flat_map(|item| item.unsent(assets, table)).collect();
            self.unsent.sort_unstable();
            self.unsent.dedup();
            self.to_send += self.unsent.len();
        }
        if !self.is_loading() && self.unsent.is_empty() {
            self.end(assets, table);
        }
    }

    fn follow_placements(&mut self, assets: &Assets, world: &impl PlacementLookup) {
        self.unplaced.retain(|&index| {
            let item = &mut self.items[index];
            let Target::Placement(entity) = item.target else { return false };
            let placed = world.placed(entity);
            if item.handle.is_none() || placed.is_ready() {
                // It may have been swapped meanwhile.
                item.handle = world.model_of(entity);
                if let Some(handle) = &item.handle {
                    self.counter.add(&assets.0.table.lock(), handle.id());
                }
            }
            if let Poll::Ready(end) = placed {
                item.end = Some(end);
            }
            item.end.is_none()
        });
    }

    /// Writes the report. Whatever is still pending is withdrawn, and reported as cancelled.
    fn end(&mut self, assets: &Assets, table: &Table) {
        let mut report = PreloadReport::default();
        for item in &mut self.items {
            let cancelled = |path: Option<&AssetPath>| match path {
                Some(path) => Error::cancelled().in_file(path),
                None => Error::cancelled(),
            };
            let errors_before = report.errors.len();
            let mut pending = item.end.is_none();
            if let Some(Err(error)) = &item.end {
                report.errors.push(error.clone());
            } else {
                for (_, state) in item.unloaded(assets, table) {
                    match state {
                        LoadState::Failed(error) => report.errors.push(error),
                        _ => pending = true,
                    }
                }
            }
            if pending || (self.uploads && item.unsent(assets, table).next().is_some()) {
                let error = cancelled(item.path());
                report.errors.push(error.clone());
                item.handle = None;
                item.end = Some(Err(error));
            }
            if report.errors.len() > errors_before {
                report.failed += 1;
            } else {
                report.loaded += 1;
            }
        }
        self.report = Some(report);
    }

    pub fn cancel(&mut self, assets: &Assets) {
        if self.report.is_none() {
            self.end(assets, &assets.0.table.lock());
            self.started = self.items.len();
            self.counter = AssetCounter::default();
            self.unplaced.clear();
            self.unsent.clear();
        }
    }

    /// Opens the level again if it has ended with a transient error, and tells whether it did so.
    pub fn retry(&mut self, assets: &Assets) -> bool {
        if !self.report.as_ref().is_some_and(|report| report.errors.iter().any(Error::is_transient))
        {
            return false;
        }
        let table = &mut *assets.0.table.lock();
        for (index, item) in self.items.iter_mut().enumerate() {
            if let Some(handle) = &item.handle {
                table.retry(handle.id(), None);
                self.counter.reopen(table, handle.id());
            }
            if matches!(&item.end, Some(Err(error)) if error.is_transient()) {
                // Only a placement can have a transient error here.
                item.end = None;
                self.unplaced.push(index);
            }
        }
        self.progress = Progress::default();
        self.report = None;
        true
    }

    /// Whether the next level must wait.
    pub fn is_loading(&self) -> bool {
        self.counter.pending().len() > 0
    }

    /// An entry that has not started counts as one asset, and so do its placing and its uploads.
    pub fn work(&self) -> Work {
        let unstarted = self.items[self.started..].iter().filter(|item| item.path().is_some());
        let Work { done, total } = self.counter.work();
        let uploads = if self.uploads { self.items.len() as f64 } else { 0.0 };
        let sent = match self.report {
            Some(_) => 1.0,
            None => (self.to_send - self.unsent.len()) as f64 / self.to_send.max(1) as f64,
        };
        Work {
            done: done + uploads * sent + (self.placements - self.unplaced.len()) as f64,
            total: total + uploads + (self.placements + unstarted.count()) as f64,
        }
    }

    pub fn progress(&self) -> f32 {
        if self.report.is_some() { 1.0 } else { self.progress.get() }
    }

    pub fn report(&self) -> Option<&PreloadReport> {
        self.report.as_ref()
    }

    pub fn waiting_for(&self) -> impl Iterator<Item = Awaited> {
        let unstarted = self.items[self.started..].iter().filter_map(Item::path);
        let unplaced = self.unplaced.iter().filter_map(|&index| match self.items[index].target {
            Target::Placement(entity) => Some(Awaited::Placement(entity)),
            _ => None,
        });
        let loads = self.counter.pending().cloned().chain(unstarted.cloned().map(Awaited::Load));
        loads.chain(unplaced).chain(self.unsent.iter().copied().map(Awaited::Upload))
    }

    pub fn handle<T: Asset>(&self, path: &AssetPath) -> Option<Handle<T>> {
        let named = self.items.iter().filter(|item| item.path() == Some(path));
        named.filter_map(|item| item.handle.as_ref()).find_map(UntypedHandle::typed)
    }
}
