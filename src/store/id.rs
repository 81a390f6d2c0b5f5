use std::{
    any::{TypeId, type_name},
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
    sync::atomic::{AtomicU16, Ordering::Relaxed},
};

use slotmap::{DefaultKey, Key, KeyData};

use super::{
    Asset,
    arena::{AnyArena, Arena},
};

/// The key of an asset in its arena: 8 bytes, `Copy`, and weak, so it keeps nothing loaded.
///
/// It stops resolving when the asset is freed, and never resolves in another `Assets`.
pub struct AssetId<T>(SaltedKey, PhantomData<fn() -> T>);

impl<T: Asset> AssetId<T> {
    pub(crate) fn new(key: SaltedKey) -> Self {
        Self(key, PhantomData)
    }

    #[inline]
    pub(crate) fn key(self) -> SaltedKey {
        self.0
    }

    /// 0 if they are equal.
    #[inline(always)]
    pub(crate) fn differing_bits(self, other: Self) -> u64 {
        self.0.0 ^ other.0.0
    }

    /// The asset's slot: a small number, unique among the live assets of its type, for indexing
    /// tables of your own. A freed asset's slot is used again.
    pub fn index(self) -> u32 {
        self.0.0 as u32
    }

    /// The same id, with its type known only at run time.
    pub fn untyped(self) -> UntypedId {
        UntypedId { type_id: TypeId::of::<T>(), key: self.0 }
    }
}

impl<T> Clone for AssetId<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for AssetId<T> {}

impl<T> PartialEq for AssetId<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for AssetId<T> {}

impl<T> PartialOrd for AssetId<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for AssetId<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> Hash for AssetId<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: Asset> fmt::Debug for AssetId<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({:?})", AssetType::of::<T>(), self.0)
    }
}

/// An [`AssetId`] whose type is known only at run time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UntypedId {
    pub(crate) type_id: TypeId,
    pub(crate) key: SaltedKey,
}

impl UntypedId {
    /// The typed id, if the asset is a `T`.
    pub fn typed<T: Asset>(self) -> Option<AssetId<T>> {
        (self.type_id == TypeId::of::<T>()).then(|| AssetId::new(self.key))
    }
}

impl<T: Asset> From<AssetId<T>> for UntypedId {
    fn from(id: AssetId<T>) -> Self {
        id.untyped()
    }
}

impl fmt::Debug for UntypedId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "UntypedId({:?})", self.key)
    }
}

/// A slotmap key with its store's [`Salt`] mixed into the top of the version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SaltedKey(u64);

impl fmt::Debug for SaltedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{:x}", self.0 as u32, self.0 >> 32)
    }
}

/// A number for each `Assets` that is mixed into its keys, so that they do not resolve in another.
#[derive(Clone, Copy)]
pub(crate) struct Salt(u64);

impl Salt {
    pub fn unique() -> Self {
        static STORES: AtomicU16 = AtomicU16::new(0);
        Self(u64::from(STORES.fetch_add(1, Relaxed)).reverse_bits())
    }

    pub fn add(self, key: DefaultKey) -> SaltedKey {
        SaltedKey(key.data().as_ffi() ^ self.0)
    }

    #[inline]
    pub fn remove(self, key: SaltedKey) -> DefaultKey {
        KeyData::from_ffi(key.0 ^ self.0).into()
    }
}

/// A type of asset, for code that knows it only at run time.
#[derive(Clone, Copy)]
pub(crate) struct AssetType {
    pub id: TypeId,
    name: &'static str,
    new_arena: fn(Salt) -> Box<dyn AnyArena>,
}

impl AssetType {
    pub fn of<T: Asset>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>(),
            new_arena: |salt| Box::new(Arena::<T>::new(salt)),
        }
    }

    pub fn new_arena(self, salt: Salt) -> Box<dyn AnyArena> {
        (self.new_arena)(salt)
    }
}

impl fmt::Display for AssetType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.split('<').next().and_then(|path| path.rsplit("::").next());
        f.write_str(name.unwrap_or(self.name))
    }
}

impl fmt::Debug for AssetType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
