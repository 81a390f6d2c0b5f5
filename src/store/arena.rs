//! The values of one type, which game code reads with no lock. The load table hands out the keys,
//! so that a handle can exist before its value does.

use std::{any::Any, sync::Arc};

use slotmap::{DefaultKey, SecondaryMap};

use super::{
    Asset, AssetId, Value, downcast,
    id::{Salt, SaltedKey},
};

pub(crate) struct Arena<T> {
    slots: SecondaryMap<DefaultKey, Slot<T>>,
    salt: Salt,
    /// The store's revision when a value was last added, replaced or removed.
    revision: u64,
}

struct Slot<T> {
    value: Arc<T>,
    bytes: usize,
    revision: u64,
}

impl<T: Asset> Arena<T> {
    pub fn new(salt: Salt) -> Self {
        Self { slots: SecondaryMap::new(), salt, revision: 0 }
    }

    #[inline]
    pub fn get(&self, id: AssetId<T>) -> Option<&T> {
        Some(&self.slots.get(self.salt.remove(id.key()))?.value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (AssetId<T>, &T)> {
        self.slots.iter().map(|(key, slot)| (AssetId::new(self.salt.add(key)), &*slot.value))
    }
}

/// What an arena holds for one asset.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub value: &'a dyn Asset,
    /// What it counts for in the store's total.
    pub bytes: usize,
    /// The store's revision when the value was last set.
    pub revision: u64,
}

impl Entry<'_> {
    /// Whether it is this very value, and not merely an equal one.
    pub fn is(&self, value: &Value) -> bool {
        std::ptr::addr_eq(self.value, Arc::as_ptr(value))
    }
}

/// An [`Arena`] whose type is known only at run time. A value that is passed in must be of that type.
pub(crate) trait AnyArena: Any + Send + Sync {
    fn entry(&self, key: SaltedKey) -> Option<Entry<'_>>;
    /// The slot must be empty.
    fn insert(&mut self, key: SaltedKey, value: Value, bytes: usize, revision: u64);
    /// Returns the value and the bytes that it counted for.
    fn remove(&mut self, key: SaltedKey, revision: u64) -> Option<(Value, usize)>;
    /// Replaces a value by a smaller form of it, with the same revision. Returns the bytes saved.
    fn shrink(&mut self, key: SaltedKey, value: Value) -> usize;
    fn revision(&self) -> u64;
}

impl<T: Asset> AnyArena for Arena<T> {
    fn entry(&self, key: SaltedKey) -> Option<Entry<'_>> {
        let slot = self.slots.get(self.salt.remove(key))?;
        Some(Entry { value: &*slot.value, bytes: slot.bytes, revision: slot.revision })
    }

    fn insert(&mut self, key: SaltedKey, value: Value, bytes: usize, revision: u64) {
        self.revision = revision;
        self.slots.insert(self.salt.remove(key), Slot { value: downcast(value), bytes, revision });
    }

    fn remove(&mut self, key: SaltedKey, revision: u64) -> Option<(Value, usize)> {
        let slot = self.slots.remove(self.salt.remove(key))?;
        self.revision = revision;
        Some((slot.value, slot.bytes))
    }

    fn shrink(&mut self, key: SaltedKey, value: Value) -> usize {
        let Some(slot) = self.slots.get_mut(self.salt.remove(key)) else { return 0 };
        let saved = slot.bytes.saturating_sub(value.byte_size());
        slot.bytes -= saved;
        slot.value = downcast(value);
        saved
    }

    fn revision(&self) -> u64 {
        self.revision
    }
}
