//! The table's storage: a slotmap of records for each type, which also hands out the assets' ids.

use std::{any::TypeId, collections::hash_map::Entry};

use slotmap::{DefaultKey, SlotMap};

use crate::base::hash::FastMap;
use crate::load::record::{AssetKey, Record};
use crate::store::{
    UntypedId,
    id::{AssetType, Salt},
};

pub(super) struct Records {
    salt: Salt,
    by_type: FastMap<TypeId, SlotMap<DefaultKey, Record>>,
    by_key: FastMap<(TypeId, AssetKey), UntypedId>,
}

impl Records {
    pub fn new(salt: Salt) -> Self {
        Self { salt, by_type: FastMap::default(), by_key: FastMap::default() }
    }

    pub fn get(&self, id: UntypedId) -> Option<&Record> {
        self.by_type.get(&id.type_id)?.get(self.salt.remove(id.key))
    }

    pub fn get_mut(&mut self, id: UntypedId) -> Option<&mut Record> {
        self.by_type.get_mut(&id.type_id)?.get_mut(self.salt.remove(id.key))
    }

    pub fn find(&self, type_id: TypeId, key: &AssetKey) -> Option<UntypedId> {
        self.by_key.get(&(type_id, key.clone())).copied()
    }

    /// The record with this key, made if need be; with no key, a new one.
    pub fn find_or_add(&mut self, asset_type: AssetType, key: Option<AssetKey>) -> UntypedId {
        let mut add = |key| {
            let slot =
                self.by_type.entry(asset_type.id).or_default().insert(Record::new(asset_type, key));
            UntypedId { type_id: asset_type.id, key: self.salt.add(slot) }
        };
        match key {
            Some(key) => *self
                .by_key
                .entry((asset_type.id, key))
                .or_insert_with_key(|(_, key)| add(Some(key.clone()))),
            None => add(None),
        }
    }

    pub fn remove(&mut self, id: UntypedId) -> Option<Record> {
        self.forget_key(id);
        self.by_type.get_mut(&id.type_id)?.remove(self.salt.remove(id.key))
    }

    /// Makes the next request for this record's key create a new record. One may exist already.
    pub fn forget_key(&mut self, id: UntypedId) {
        if let Some(key) = self.get(id).and_then(|record| record.key().cloned())
            && let Entry::Occupied(entry) = self.by_key.entry((id.type_id, key))
            && *entry.get() == id
        {
            entry.remove();
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (UntypedId, &Record)> {
        self.by_type.iter().flat_map(move |(&type_id, records)| {
            records.iter().map(move |(slot, record)| {
                (UntypedId { type_id, key: self.salt.add(slot) }, record)
            })
        })
    }
}
