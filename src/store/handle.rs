use std::{
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use super::{Asset, AssetId, UntypedId, claim::Claim, downcast};
use crate::base::error::Result;

/// A counted owner of an asset, which may still be loading. When the last one is dropped, the next
/// update frees the asset or cancels its load.
///
/// Handles to one asset are equal. Awaiting a handle gives the value, on any thread and whether or
/// not the systems run; the arena has it after the next update.
pub struct Handle<T>(UntypedHandle, PhantomData<fn() -> T>);

impl<T: Asset> Handle<T> {
    /// The asset must be a `T`.
    pub(crate) fn new(untyped: UntypedHandle) -> Self {
        debug_assert!(untyped.id().typed::<T>().is_some());
        Self(untyped, PhantomData)
    }

    /// The weak, `Copy` key of the asset.
    #[inline]
    pub fn id(&self) -> AssetId<T> {
        AssetId::new(self.0.id().key)
    }

    /// The same handle, with its type known only at run time.
    pub fn untyped(&self) -> &UntypedHandle {
        &self.0
    }
}

/// A [`Handle`] whose type is known only at run time.
#[derive(Clone)]
pub struct UntypedHandle(pub(crate) Arc<Claim>);

impl UntypedHandle {
    /// The weak, `Copy` key of the asset.
    #[inline]
    pub fn id(&self) -> UntypedId {
        self.0.id
    }

    /// The typed handle, if the asset is a `T`.
    pub fn typed<T: Asset>(&self) -> Option<Handle<T>> {
        self.id().typed::<T>().map(|_| Handle::new(self.clone()))
    }
}

impl<T: Asset> Future for Handle<T> {
    type Output = Result<Arc<T>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.0.poll(context.waker()).map_ok(downcast)
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Handle<T> {}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: Asset> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.id()).finish()
    }
}

impl PartialEq for UntypedHandle {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.id() == other.id()
    }
}

impl Eq for UntypedHandle {}

impl Hash for UntypedHandle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl fmt::Debug for UntypedHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("UntypedHandle").field(&self.id().key).finish()
    }
}

impl<T> From<Handle<T>> for UntypedHandle {
    fn from(handle: Handle<T>) -> Self {
        handle.0
    }
}

impl<T> AsRef<UntypedHandle> for Handle<T> {
    fn as_ref(&self) -> &UntypedHandle {
        &self.0
    }
}

impl AsRef<Self> for UntypedHandle {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T: Asset> From<&Handle<T>> for AssetId<T> {
    fn from(handle: &Handle<T>) -> Self {
        handle.id()
    }
}

impl<T> From<&Handle<T>> for UntypedId {
    fn from(handle: &Handle<T>) -> Self {
        handle.0.id()
    }
}

impl From<&UntypedHandle> for UntypedId {
    fn from(handle: &UntypedHandle) -> Self {
        handle.id()
    }
}
