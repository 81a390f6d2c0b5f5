//! All arenas of one `Assets`, and how a read finds the right one.
//!
//! Each built-in type's arena is a field. Which field a `T` needs is settled when the program is
//! compiled, so a read is a bounds check and a version check. The arena of any other type is boxed
//! in a bucket that is chosen at compile time too, and a read adds one checked downcast.

use std::{
    any::{Any, TypeId},
    hash::BuildHasher,
};

use crate::base::hash::FastHash;
use crate::formats::data::{Json, Ron};
use crate::load::folder::Folder;
use crate::prefab::Prefab;
use crate::scene::{
    AnimationGraph, Clip, Geometry, Material, SavedScene, SceneBundle, Skin, Texture,
};
use crate::source::bytes::Bytes;
use crate::store::{
    Asset, AssetId, UntypedId, Value,
    arena::{AnyArena, Arena, Entry},
    id::{AssetType, Salt},
};

/// Declares `BuiltInArenas`, with a field for each type.
macro_rules! built_in_arenas {
    ($($(#[$cfg:meta])? $field:ident: $asset:ty,)*) => {
        struct BuiltInArenas {
            $($(#[$cfg])? $field: Arena<$asset>,)*
        }

        impl BuiltInArenas {
            fn new(salt: Salt) -> Self {
                Self { $($(#[$cfg])? $field: Arena::new(salt),)* }
            }

            /// The optimiser reduces this to the address of one field, or to `None`.
            #[inline]
            fn of<T: Asset>(&self) -> Option<&Arena<T>> {
                $($(#[$cfg])? if TypeId::of::<T>() == TypeId::of::<$asset>() {
                    return <dyn Any>::downcast_ref(&self.$field);
                })*
                None
            }

            fn get(&self, type_id: TypeId) -> Option<&dyn AnyArena> {
                $($(#[$cfg])? if type_id == TypeId::of::<$asset>() {
                    return Some(&self.$field);
                })*
                None
            }

            fn get_mut(&mut self, type_id: TypeId) -> Option<&mut dyn AnyArena> {
                $($(#[$cfg])? if type_id == TypeId::of::<$asset>() {
                    return Some(&mut self.$field);
                })*
                None
            }
        }
    };
}

// A debug build tries these in order, so those that each frame reads come first.
built_in_arenas! {
    geometry: Geometry,
    materials: Material,
    textures: Texture,
    prefabs: Prefab,
    clips: Clip,
    skins: Skin,
    graphs: AnimationGraph,
    bundles: SceneBundle,
    saved_scenes: SavedScene,
    folders: Folder,
    bytes: Bytes,
    texts: String,
    json: Json,
    ron: Ron,
    #[cfg(feature = "font")]
    fonts: crate::formats::font::Font,
    #[cfg(feature = "sound")]
    sounds: crate::formats::sound::Sound,
    #[cfg(feature = "sound")]
    pcm: crate::formats::sound::Pcm,
}

/// Enough that a game's own types seldom share one.
const BUCKETS: usize = 64;

#[inline]
fn bucket_of(type_id: TypeId) -> usize {
    FastHash::default().hash_one(type_id) as usize % BUCKETS
}

pub(super) struct Arenas {
    built_in: BuiltInArenas,
    /// The arenas of all other types, each made when its first value comes.
    others: [Vec<(TypeId, Box<dyn AnyArena>)>; BUCKETS],
    salt: Salt,
    /// Rises with each value that is added or removed.
    revision: u64,
    len: usize,
    bytes: usize,
}

impl Arenas {
    pub fn new(salt: Salt) -> Self {
        Self {
            built_in: BuiltInArenas::new(salt),
            others: [const { Vec::new() }; BUCKETS],
            salt,
            revision: 0,
            len: 0,
            bytes: 0,
        }
    }

    #[inline]
    fn of<T: Asset>(&self) -> Option<&Arena<T>> {
        if let Some(arena) = self.built_in.of() {
            return Some(arena);
        }
        let bucket = &self.others[bucket_of(TypeId::of::<T>())];
        bucket.iter().find_map(|(_, arena)| <dyn Any>::downcast_ref(&**arena))
    }

    fn untyped(&self, type_id: TypeId) -> Option<&dyn AnyArena> {
        if let Some(arena) = self.built_in.get(type_id) {
            return Some(arena);
        }
        let (_, arena) = self.others[bucket_of(type_id)].iter().find(|it| it.0 == type_id)?;
        Some(&**arena)
    }

    fn untyped_mut(&mut self, type_id: TypeId) -> Option<&mut dyn AnyArena> {
        if let Some(arena) = self.built_in.get_mut(type_id) {
            return Some(arena);
        }
        let (_, arena) = self.others[bucket_of(type_id)].iter_mut().find(|it| it.0 == type_id)?;
        Some(&mut **arena)
    }

    #[inline]
    pub fn get<T: Asset>(&self, id: AssetId<T>) -> Option<&T> {
        self.of()?.get(id)
    }

    pub fn iter<T: Asset>(&self) -> impl Iterator<Item = (AssetId<T>, &T)> {
        self.of().into_iter().flat_map(Arena::iter)
    }

    pub fn entry(&self, id: UntypedId) -> Option<Entry<'_>> {
        self.untyped(id.type_id)?.entry(id.key)
    }

    /// Sets the value, which counts for `bytes`, and returns the one before it.
    pub fn insert(
        &mut self,
        asset_type: AssetType,
        id: UntypedId,
        value: Value,
        bytes: usize,
    ) -> Option<Value> {
        let old = self.remove(id);
        self.revision += 1;
        self.len += 1;
        self.bytes += bytes;
        let revision = self.revision;
        if let Some(arena) = self.untyped_mut(id.type_id) {
            arena.insert(id.key, value, bytes, revision);
        } else {
            let mut arena = asset_type.new_arena(self.salt);
            arena.insert(id.key, value, bytes, revision);
            self.others[bucket_of(id.type_id)].push((id.type_id, arena));
        }
        old
    }

    /// Replaces a value by a smaller form of it, which does not count as a change.
    pub fn shrink(&mut self, id: UntypedId, value: Value) {
        if let Some(arena) = self.untyped_mut(id.type_id) {
            self.bytes -= arena.shrink(id.key, value);
        }
    }

    pub fn remove(&mut self, id: UntypedId) -> Option<Value> {
        let revision = self.revision + 1;
        let (value, bytes) = self.untyped_mut(id.type_id)?.remove(id.key, revision)?;
        self.revision = revision;
        self.len -= 1;
        self.bytes -= bytes;
        Some(value)
    }

    /// Rises whenever an asset of this type is added, changed or removed.
    pub fn revision_of<T: Asset>(&self) -> u64 {
        self.of::<T>().map_or(0, AnyArena::revision)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
