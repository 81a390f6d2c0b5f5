//! Materials that the animate stage makes and changes while it has only `&Assets`.
//!
//! The changes wait here, and reach the arena at the next use of `&mut Assets` in the frame: the
//! release stage, at the latest. A new material can be read at once, since a node names it already.

use std::{
    any::{Any, TypeId},
    sync::{Arc, OnceLock},
};

use super::Assets;
use crate::base::hash::FastMap;
use crate::platform::locks::Mutex;
use crate::scene::{
    Material, ValueProperty,
    value_fields::{Numbers, ValueFields},
};
use crate::store::{Asset, AssetId, Handle, UntypedId, downcast, event::EventKind, id::AssetType};

pub(crate) enum MaterialChange {
    Whole(Arc<Material>),
    /// Made in place, with no allocation.
    Property(ValueProperty, Numbers),
}

/// In the order in which they are to be made.
pub(crate) type MaterialChanges = Vec<(AssetId<Material>, MaterialChange)>;

#[derive(Default)]
pub(super) struct StagedMaterials {
    changes: Mutex<MaterialChanges>,
    new: OnceLock<Box<NewMaterials>>,
}

/// A list that can grow while its entries are borrowed: one link for each run that made any.
struct NewMaterials {
    values: FastMap<UntypedId, Arc<Material>>,
    next: OnceLock<Box<NewMaterials>>,
}

impl StagedMaterials {
    /// The first value of a material that is not in the arena yet.
    #[inline]
    pub fn get<T: Asset>(&self, id: AssetId<T>) -> Option<&T> {
        if TypeId::of::<T>() != TypeId::of::<Material>() {
            return None;
        }
        <dyn Any>::downcast_ref(self.find(id.untyped())?)
    }

    #[cold]
    fn find(&self, id: UntypedId) -> Option<&Material> {
        let mut links = std::iter::successors(self.new.get(), |link| link.next.get());
        links.find_map(|link| Some(&**link.values.get(&id)?))
    }
}

impl Assets {
    /// A new material. It can be read once `changes` are [staged](Self::stage_materials).
    pub(crate) fn add_staged_material(
        &self,
        value: Material,
        changes: &mut MaterialChanges,
    ) -> Handle<Material> {
        let value = Arc::new(value);
        let handle = self.requester.add_shared(value.clone(), Vec::new());
        changes.push((handle.id(), MaterialChange::Whole(value)));
        handle
    }

    /// Takes all of `changes`.
    pub(crate) fn stage_materials(&self, changes: &mut MaterialChanges) {
        if changes.is_empty() {
            return;
        }
        let mut staged = self.staged.changes.lock();
        let new = changes.iter().filter_map(|(id, change)| match change {
            MaterialChange::Whole(value) if self.get(*id).is_none() => {
                Some((id.untyped(), value.clone()))
            }
            _ => None,
        });
        let values: FastMap<_, _> = new.collect();
        if !values.is_empty() {
            let mut end = &self.staged.new;
            while let Some(link) = end.get() {
                end = &link.next;
            }
            end.get_or_init(|| Box::new(NewMaterials { values, next: OnceLock::new() }));
        }
        staged.append(changes);
    }

    /// Makes the staged changes, and nothing else: no load ends in mid-frame by this.
    #[inline]
    pub(super) fn commit_staged(&mut self) {
        if !self.staged.changes.get_mut().is_empty() {
            self.commit_each();
        }
    }

    fn commit_each(&mut self) {
        self.staged.new.take();
        let (changes, mut table) = (self.staged.changes.get_mut(), self.requester.0.table.lock());
        for of_one in changes.chunk_by(|a, b| a.0 == b.0) {
            let id = of_one[0].0.untyped();
            if table.get(id).is_none() {
                continue;
            }
            // With neither the arena nor the table holding it, it is edited without a clone.
            let old = self.arenas.remove(id).inspect(|old| table.begin_edit(id, old));
            let mut value = old.map(downcast::<Material>);
            let is_new = value.is_none();
            for (_, change) in of_one {
                match (change, &mut value) {
                    (MaterialChange::Whole(new), _) => {
                        value.replace(new.clone()).into_iter().for_each(|old| table.discard(old));
                    }
                    (&MaterialChange::Property(property, numbers), Some(material)) => {
                        Arc::make_mut(material).set_numbers(property, numbers);
                    }
                    (MaterialChange::Property(..), None) => {}
                }
            }
            let Some(value) = value else { continue };
            table.follow_arena(id, value.clone());
            let bytes = value.byte_size();
            self.arenas.insert(AssetType::of::<Material>(), id, value, bytes);
            if is_new {
                self.readers.send(id, EventKind::Added);
            }
            self.readers.send(id, if is_new { EventKind::Ready } else { EventKind::Changed });
        }
        let discarded = table.take_discarded();
        drop(table);
        drop(discarded);
        changes.clear();
    }
}
