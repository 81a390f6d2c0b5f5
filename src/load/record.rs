//! What the table knows of one asset: its value, its newest load, its owners and its dependencies.

use std::{panic::Location, sync::Arc, task::Waker};

use super::{
    dependencies::Dependencies, files::Files, owners::Owners, request::Request,
    requirements::Requirements, table::active_load::ActiveLoad,
};
use crate::base::{
    error::{Error, ErrorKind},
    hash::FastSet,
    path::AssetPath,
    settings::SettingsSet,
};
use crate::store::{UntypedHandle, UntypedId, Value, claim::Urgency, id::AssetType};

/// Together with the type, the identity of an asset that has a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AssetKey {
    pub path: AssetPath,
    pub settings: SettingsSet,
}

impl AssetKey {
    /// The same settings at another path.
    pub fn at(&self, path: AssetPath) -> Self {
        Self { path, settings: self.settings.clone() }
    }

    pub fn into_request(self) -> Request {
        Request {
            key: self,
            urgency: Urgency::default(),
            scope: None,
            requirements: Requirements::default(),
        }
    }
}

/// The asset's newest value. The arena gets it at the next collection.
enum ValueState {
    Missing,
    /// As a loader made it, or as it was first added.
    Original(Value),
    /// The user has edited or replaced it.
    Edited(Value),
    /// Its vertices or pixels were dropped after the upload. A bundle that holds such a texture is
    /// in this state too.
    CpuCopyDropped(Value),
    /// `Assets::edit` has taken it, so that it need not be cloned.
    BeingEdited,
}

/// How the asset's newest load stands. An older value stays through a reload and a failure.
enum LoadStatus {
    /// It has never been loaded, or its load has succeeded.
    Idle,
    /// Queued or running.
    Active(Box<ActiveLoad>),
    /// `serial` is the table's at the time, to compare with the start of another load.
    Failed { error: Error, serial: u64 },
}

/// What becomes of the asset while it has no handles.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retention {
    /// The next release frees or caches it.
    Normal,
    /// It was inserted, and stays until it is removed.
    Pinned,
    /// The cache budget keeps it. The lowest `serial` is evicted first.
    Cached { serial: u64 },
    /// It was only a step of another load, so its value was not put into the arena. A new handle
    /// brings it there.
    LeftOutOfArena,
}

pub(crate) struct Record {
    asset_type: AssetType,
    /// `None` for a value that lives in memory only.
    key: Option<AssetKey>,
    value: ValueState,
    load: LoadStatus,
    retention: Retention,
    owners: Owners,
    /// The tasks that await the end of the load.
    wakers: Vec<Waker>,
    /// The files whose content went into the value, through awaited loads too.
    files: Files,
    dependencies: Option<Box<Dependencies>>,
    dependents: FastSet<UntypedId>,
    /// The asset whose load makes this one as a sub-asset.
    part_of: Option<UntypedId>,
    /// Whether anyone has asked for it for its own sake, and not just as a step of another load.
    asked_for: bool,
    /// Whether a file that the value was made from has changed since.
    outdated: bool,
    /// Whether it was read before a source came or went. If so, it is not cached.
    predates_mount: bool,
}

/// Identity.
impl Record {
    pub(super) fn new(asset_type: AssetType, key: Option<AssetKey>) -> Self {
        Self {
            asset_type,
            key,
            value: ValueState::Missing,
            load: LoadStatus::Idle,
            retention: Retention::Normal,
            owners: Owners::default(),
            wakers: Vec::new(),
            files: Files::default(),
            dependencies: None,
            dependents: FastSet::default(),
            part_of: None,
            asked_for: false,
            outdated: false,
            predates_mount: false,
        }
    }

    pub fn asset_type(&self) -> AssetType {
        self.asset_type
    }

    pub fn key(&self) -> Option<&AssetKey> {
        self.key.as_ref()
    }

    pub fn path(&self) -> Option<&AssetPath> {
        self.key().map(|key| &key.path)
    }
}

/// The value, and the files that it came from.
impl Record {
    pub fn value(&self) -> Option<&Value> {
        match &self.value {
            ValueState::Original(value)
            | ValueState::Edited(value)
            | ValueState::CpuCopyDropped(value) => Some(value),
            ValueState::Missing | ValueState::BeingEdited => None,
        }
    }

    pub fn is_edited(&self) -> bool {
        matches!(self.value, ValueState::Edited(_) | ValueState::BeingEdited)
    }

    pub(super) fn is_being_edited(&self) -> bool {
        matches!(self.value, ValueState::BeingEdited)
    }

    pub(super) fn is_cpu_copy_dropped(&self) -> bool {
        matches!(self.value, ValueState::CpuCopyDropped(_))
    }

    /// Stores a new value, clears an earlier failure, and wakes those who wait. Returns the old one.
    pub(super) fn set_value(&mut self, value: Value) -> Option<Value> {
        let old = self.take_value();
        self.value = ValueState::Original(value);
        self.outdated = false;
        if self.error().is_some() {
            self.load = LoadStatus::Idle;
        }
        self.wake_all();
        old
    }

    pub(super) fn take_value(&mut self) -> Option<Value> {
        let value = self.value().cloned();
        self.value = ValueState::Missing;
        value
    }

    pub(super) fn mark_edited(&mut self) {
        if let Some(value) = self.value() {
            self.value = ValueState::Edited(value.clone());
        }
    }

    /// Replaces the value by one without vertices or pixels. Returns the old one.
    pub(super) fn drop_cpu_copy(&mut self, without_data: Value) -> Option<Value> {
        let old = self.take_value();
        self.value = ValueState::CpuCopyDropped(without_data);
        old
    }

    /// Lets go of `value` for an edit, unless a reload has already replaced it.
    pub(super) fn begin_edit(&mut self, value: &Value) {
        if self.value().is_some_and(|newest| Arc::ptr_eq(newest, value)) {
            self.value = ValueState::BeingEdited;
        }
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub(super) fn set_files(&mut self, files: Files) {
        self.files = files;
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.outdated
    }

    pub(super) fn mark_outdated(&mut self) {
        self.outdated = true;
    }

    pub(super) fn predates_mount(&self) -> bool {
        self.predates_mount
    }

    pub(super) fn set_predates_mount(&mut self, predates_mount: bool) {
        self.predates_mount = predates_mount;
    }
}

/// The newest load.
impl Record {
    pub fn active_load(&self) -> Option<&ActiveLoad> {
        match &self.load {
            LoadStatus::Active(load) => Some(load),
            _ => None,
        }
    }

    pub(super) fn active_load_mut(&mut self) -> Option<&mut ActiveLoad> {
        match &mut self.load {
            LoadStatus::Active(load) => Some(load),
            _ => None,
        }
    }

    pub fn is_loading(&self) -> bool {
        self.active_load().is_some()
    }

    /// Why the newest load failed. An older value may still be there.
    pub fn error(&self) -> Option<&Error> {
        match &self.load {
            LoadStatus::Failed { error, .. } => Some(error),
            _ => None,
        }
    }

    /// Whether the newest load failed before the load with the serial `other` began.
    pub(super) fn failed_before(&self, other: u64) -> bool {
        matches!(self.load, LoadStatus::Failed { serial, .. } if serial < other)
    }

    /// Whether a request for it must start a load. A failure stands for as long as it has owners.
    pub(super) fn needs_load(&self) -> bool {
        let may_start = match &self.load {
            LoadStatus::Idle => true,
            LoadStatus::Active(_) => false,
            LoadStatus::Failed { error, .. } => {
                error.kind() == ErrorKind::Cancelled || self.owners.is_empty()
            }
        };
        may_start && self.key.is_some() && matches!(self.value, ValueState::Missing)
    }

    pub(super) fn begin_load(&mut self, load: ActiveLoad) {
        self.load = LoadStatus::Active(Box::new(load));
    }

    pub(super) fn take_active_load(&mut self) -> Option<Box<ActiveLoad>> {
        match std::mem::replace(&mut self.load, LoadStatus::Idle) {
            LoadStatus::Active(load) => Some(load),
            other => {
                self.load = other;
                None
            }
        }
    }

    /// Stores the error of a load that is no longer active, and wakes those who wait.
    pub(super) fn fail(&mut self, error: Error, serial: u64) {
        debug_assert!(!self.is_loading());
        self.load = LoadStatus::Failed { error, serial };
        self.wake_all();
    }

    pub(super) fn wake_at_end(&mut self, waker: &Waker) {
        if !self.wakers.iter().any(|known| known.will_wake(waker)) {
            self.wakers.push(waker.clone());
        }
    }

    fn wake_all(&mut self) {
        for waker in self.wakers.drain(..) {
            waker.wake();
        }
    }
}

/// What keeps it.
impl Record {
    pub(super) fn owners(&self) -> &Owners {
        &self.owners
    }

    pub(super) fn owners_mut(&mut self) -> &mut Owners {
        &mut self.owners
    }

    /// The places in the code that made its live handles, with the number from each.
    pub fn handle_origins(&self) -> &[(&'static Location<'static>, u32)] {
        self.owners.origins()
    }

    pub(super) fn retention(&self) -> Retention {
        self.retention
    }

    pub(super) fn set_retention(&mut self, retention: Retention) {
        self.retention = retention;
    }

    pub fn is_pinned(&self) -> bool {
        self.retention == Retention::Pinned
    }

    pub fn is_cached(&self) -> bool {
        matches!(self.retention, Retention::Cached { .. })
    }

    pub fn is_left_out_of_arena(&self) -> bool {
        self.retention == Retention::LeftOutOfArena
    }

    /// Whether it has a handle, or was inserted.
    pub fn is_kept(&self) -> bool {
        !self.owners.is_empty() || self.is_pinned()
    }

    pub(super) fn was_asked_for(&self) -> bool {
        self.asked_for
    }

    pub(super) fn mark_asked_for(&mut self) {
        self.asked_for = true;
    }

    /// Has it freed with its last handle, whatever the cache's budget.
    #[cfg(feature = "ship")]
    pub(super) fn keep_out_of_cache(&mut self) {
        self.asked_for = false;
    }

    /// Whether it is only a step of other loads, such as a model's buffer. Those loads report its
    /// failure.
    pub fn is_intermediate(&self) -> bool {
        !self.asked_for && self.dependents.is_empty()
    }

    /// Whether the game or another asset uses it, as opposed to loads that only build from it.
    pub(super) fn is_in_use(&self) -> bool {
        let is_held_by_game = self.asked_for && !self.owners.are_only_waiting();
        is_held_by_game || self.is_pinned() || !self.dependents.is_empty()
    }

    /// Whether it was asked for, and has its value from a file.
    pub(super) fn is_worth_caching(&self) -> bool {
        self.asked_for && self.value().is_some() && !self.is_loading() && !self.files.is_empty()
    }
}

/// Its place among other assets.
impl Record {
    /// `None` if it has none.
    pub fn dependencies(&self) -> Option<&Dependencies> {
        self.dependencies.as_deref()
    }

    pub fn dependency_ids(&self) -> impl Iterator<Item = UntypedId> {
        self.dependencies().into_iter().flat_map(Dependencies::handles).map(UntypedHandle::id)
    }

    pub(super) fn dependencies_mut(&mut self) -> &mut Dependencies {
        self.dependencies.get_or_insert_default()
    }

    pub(super) fn take_dependencies(&mut self) -> Option<Box<Dependencies>> {
        self.dependencies.take()
    }

    /// Gives the loads that this asset's loader requested its priority, or withdraws them.
    pub(super) fn pass_urgency_to_dependencies(&self) {
        let urgency = self.owners.dependency_urgency();
        for load in self.dependencies.iter().flat_map(|dependencies| &dependencies.loads) {
            load.0.change_urgency(|_| urgency);
        }
    }

    /// The assets that depend on this one directly.
    pub fn dependents(&self) -> impl Iterator<Item = UntypedId> {
        self.dependents.iter().copied()
    }

    /// Returns whether it is new.
    pub(super) fn add_dependent(&mut self, dependent: UntypedId) -> bool {
        self.dependents.insert(dependent)
    }

    pub(super) fn remove_dependent(&mut self, dependent: UntypedId) {
        self.dependents.remove(&dependent);
    }

    pub fn alias_of(&self) -> Option<UntypedId> {
        self.dependencies()?.alias_of
    }

    pub(super) fn part_of(&self) -> Option<UntypedId> {
        self.part_of
    }

    pub(super) fn set_part_of(&mut self, whole: UntypedId) {
        self.part_of = Some(whole);
    }
}
