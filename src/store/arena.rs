//! The values that game code reads, with no lock. Keys are handed out elsewhere, under one, so that
//! a handle can exist before its value does.

use std::any::{Any, TypeId};

use rustc_hash::FxHashMap;
use slotmap::{DefaultKey, SecondaryMap};

use super::{Asset, AssetId, UntypedId, Value, id::Salt};

pub(crate) struct Entry {
    pub value: Value,
    pub bytes: usize,
    /// The store's revision when the value was last set.
    pub revision: u64,
}

#[derive(Default)]
struct Arena {
    entries: SecondaryMap<DefaultKey, Entry>,
    revision: u64,
}

pub(crate) struct Arenas {
    salt: Salt,
    by_type: FxHashMap<TypeId, Arena>,
    revision: u64,
    bytes: usize,
}

impl Arenas {
    pub fn new(salt: Salt) -> Self {
        Self { salt, by_type: FxHashMap::default(), revision: 0, bytes: 0 }
    }

    #[inline]
    pub fn entry(&self, id: UntypedId) -> Option<&Entry> {
        self.by_type.get(&id.type_id)?.entries.get(self.salt.remove(id.key))
    }

    #[inline]
    pub fn get<T: Asset>(&self, id: AssetId<T>) -> Option<&T> {
        <dyn Any>::downcast_ref(&*self.entry(id.untyped())?.value)
    }

    pub fn iter<T: Asset>(&self) -> impl Iterator<Item = (AssetId<T>, &T)> {
        let entries =
            self.by_type.get(&TypeId::of::<T>()).into_iter().flat_map(|arena| &arena.entries);
        entries.filter_map(|(key, entry)| {
            Some((AssetId::new(self.salt.add(key)), <dyn Any>::downcast_ref(&*entry.value)?))
        })
    }

    /// Sets the value and returns the one before it.
    pub fn insert(&mut self, id: UntypedId, value: Value, bytes: usize) -> Option<Value> {
        let old = self.remove(id);
        self.revision += 1;
        self.bytes += bytes;
        let arena = self.by_type.entry(id.type_id).or_default();
        arena.revision = self.revision;
        arena
            .entries
            .insert(self.salt.remove(id.key), Entry { value, bytes, revision: self.revision });
        old
    }

    /// Puts a smaller form of a value in its place, which does not count as a change.
    pub fn shrink(&mut self, id: UntypedId, value: Value) {
        let arena = self.by_type.get_mut(&id.type_id);
        if let Some(entry) = arena.and_then(|arena| arena.entries.get_mut(self.salt.remove(id.key)))
        {
            let bytes = entry.bytes.min(value.byte_size());
            self.bytes -= entry.bytes - bytes;
            (entry.value, entry.bytes) = (value, bytes);
        }
    }

    pub fn remove(&mut self, id: UntypedId) -> Option<Value> {
        let arena = self.by_type.get_mut(&id.type_id)?;
        let entry = arena.entries.remove(self.salt.remove(id.key))?;
        self.revision += 1;
        self.bytes -= entry.bytes;
        arena.revision = self.revision;
        Some(entry.value)
    }

    /// Rises whenever an asset of this type is added, changed or removed.
    pub fn revision_of(&self, type_id: TypeId) -> u64 {
        self.by_type.get(&type_id).map_or(0, |arena| arena.revision)
    }

    pub fn len(&self) -> usize {
        self.by_type.values().map(|arena| arena.entries.len()).sum()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
