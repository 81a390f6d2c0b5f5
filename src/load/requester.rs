use std::{any::TypeId, fmt, sync::Arc};

use super::{
    dependencies::Dependencies,
    pipeline::Pipeline,
    record::AssetKey,
    request::{Priority, Request},
    table::claims::RequestedBy,
};
use crate::base::{error::Result, path::AssetPath};
use crate::store::{Asset, Handle, UntypedHandle, Value, claim::Urgency, id::AssetType};

/// Asks for assets from any thread. [`Assets`](crate::Assets) derefs to one; clone it to take it
/// elsewhere. Once the `Assets` is dropped, whatever is awaited fails as cancelled.
#[derive(Clone)]
pub struct Requester(pub(crate) Arc<Pipeline>);

impl Requester {
    /// A handle to the asset, at once. Requests for the same asset merge into one load, which
    /// starts at the next update, or when a handle is awaited or blocked on.
    #[must_use = "dropping the handle withdraws the request"]
    #[track_caller]
    pub fn load<T: Asset>(&self, request: impl Into<Request>) -> Handle<T> {
        Handle::new(self.request(AssetType::of::<T>(), request.into()))
    }

    /// Like [`load`](Self::load), with the type guessed from the extension, in any letter case.
    /// A model is a [`Prefab`](crate::Prefab).
    ///
    /// # Errors
    /// [`NoLoader`](crate::ErrorKind::NoLoader) if no loader takes the extension, and
    /// [`WrongType`](crate::ErrorKind::WrongType) if the path has a `#label`, which has none.
    #[track_caller]
    pub fn load_untyped(&self, request: impl Into<Request>) -> Result<UntypedHandle> {
        let request = request.into();
        let asset_type = self.0.guess(request.path())?;
        Ok(self.request(asset_type, request))
    }

    #[track_caller]
    pub(crate) fn request(&self, asset_type: AssetType, request: Request) -> UntypedHandle {
        let table = &mut *self.0.table.lock();
        let handle = table.request(
            asset_type,
            request.key,
            request.urgency,
            request.requirements,
            RequestedBy::User,
        );
        // Under the lock, so that a request in a cancelled scope never starts.
        if let Some(scope) = &request.scope {
            scope.join(&handle);
        }
        handle
    }

    /// A handle to the asset if it is loaded or asked for already. It never starts a load, nor
    /// keeps one going.
    #[track_caller]
    pub fn peek<T: Asset>(&self, request: impl Into<Request>) -> Option<Handle<T>> {
        let mut table = self.0.table.lock();
        let id = table.find(TypeId::of::<T>(), &request.into().key)?;
        table.hold(id).map(Handle::new)
    }

    /// Changes the priority of the request that made `handle`. A load has the highest of its
    /// requests' priorities, and passes it on to its dependencies.
    pub fn set_priority(&self, handle: impl AsRef<UntypedHandle>, priority: Priority) {
        handle.as_ref().0.change_urgency(|urgency| {
            urgency.map(|urgency| Urgency { priority: priority.0, ..urgency })
        });
    }

    /// A handle with no value yet; [`Assets::set`](crate::Assets::set) gives it one.
    #[track_caller]
    pub fn reserve<T: Asset>(&self) -> Handle<T> {
        Handle::new(self.0.table.lock().reserve(AssetType::of::<T>(), None))
    }

    /// Like [`Assets::insert`](crate::Assets::insert), with a value that a worker awaits.
    /// Requests for the path wait for it meanwhile.
    #[track_caller]
    pub fn insert_with<T: Asset>(
        &self,
        request: impl Into<Request>,
        value: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Handle<T> {
        let table = &mut *self.0.table.lock();
        let handle = table.reserve(AssetType::of::<T>(), Some(request.into().key));
        table.pin(handle.id(), true);
        table.start_now(handle.id(), |job| {
            self.0.spawn(job, |_| async { Ok(Arc::new(value.await?) as Value) })
        });
        Handle::new(handle)
    }

    /// Makes `alias` stand for `target`, whatever the type; labels carry over. Pointing it anew
    /// changes what existing handles and placements see, once the new target has loaded.
    pub fn alias(&self, alias: impl Into<AssetPath>, target: impl Into<AssetPath>) {
        let alias = alias.into();
        let target = target.into();
        self.0.table.lock().set_alias(alias, target);
    }

    /// Loads again every asset that was made from this file, or from any file in this folder,
    /// failed ones too. Handles stay valid, and keep their old value until the new one is there, or
    /// if the reload fails. All calls before an update cost one pass over the assets together.
    pub fn reload(&self, path: impl Into<AssetPath>) {
        let path = path.into();
        self.0.mounts.refresh();
        self.0.table.lock().changed_files().add_tree(&path);
    }

    /// Adds a value that lives in memory only; the arena has it after the next collection.
    #[track_caller]
    pub(crate) fn add_shared<T: Asset>(
        &self,
        value: Arc<T>,
        parts: Vec<UntypedHandle>,
    ) -> Handle<T> {
        let mut table = self.0.table.lock();
        let handle = table.reserve(AssetType::of::<T>(), None);
        table.put(handle.id(), value, Dependencies { parts, ..Dependencies::default() }, false);
        Handle::new(handle)
    }

    /// A handle to the asset with this key. If that has no value, it gets `value`, which must have
    /// been loaded from the same path.
    pub(crate) fn adopt<T: Asset>(&self, key: AssetKey, value: Arc<T>) -> Handle<T> {
        let mut table = self.0.table.lock();
        let handle = table.reserve(AssetType::of::<T>(), Some(key));
        table.put_if_missing(handle.id(), value);
        Handle::new(handle)
    }
}

impl fmt::Debug for Requester {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Requester").finish_non_exhaustive()
    }
}
