use std::{fmt, sync::Arc};

use crate::base::{error::Error, path::AssetPath, settings::Settings};
use crate::load::record::AssetKey;
use crate::prefab::Prefab;
use crate::store::Handle;

/// Asks the systems to place a model at this entity, whose `Transform64` is the model's pose.
///
/// The entity gets a [`PrefabInstance`](crate::PrefabInstance) and
/// [`AnimationClips`](crate::AnimationClips) once the nodes are there, or a [`PlacementError`].
/// Overwrite the component to swap the model; the old one stays until the new one is ready, and the
/// nodes that both have keep their entities and what you changed about them.
/// Remove it, or despawn the entity, and the nodes go at the next update.
#[derive(Clone, PartialEq, Eq)]
pub struct SGMesh(Content);

#[derive(Clone, PartialEq, Eq)]
enum Content {
    Model(ModelRef),
    /// What [`SGMesh::take`] leaves. It points to three words as an `Arc` points to two counts and a
    /// value, so that [`SGMesh::address`] compiles to one load and no branch.
    Taken(&'static [usize; 3]),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ModelRef {
    /// Behind a pointer, since each frame compares every `SGMesh` with the one that is placed.
    Key(Arc<AssetKey>),
    Handle(Handle<Prefab>),
}

impl ModelRef {
    #[inline]
    fn address(&self) -> usize {
        match self {
            Self::Key(key) => Arc::as_ptr(key).addr(),
            Self::Handle(handle) => Arc::as_ptr(&handle.untyped().0).addr(),
        }
    }
}

impl SGMesh {
    /// The model at `path`. A label chooses a part of it: `#Scene1`, `#Scene/Night`, `#Node4`,
    /// `#Node/Tower` or `#Node/Tower/Door`.
    pub fn new(path: impl Into<AssetPath>) -> Self {
        Self::of_key(AssetKey { path: path.into(), settings: Default::default() })
    }

    pub(crate) fn of_key(key: AssetKey) -> Self {
        Self(Content::Model(ModelRef::Key(Arc::new(key))))
    }

    #[inline]
    pub(crate) fn model(&self) -> &ModelRef {
        match &self.0 {
            Content::Model(model) => model,
            Content::Taken(_) => unreachable!("a mesh that was taken is only dropped"),
        }
    }

    /// Moves it out of a component that hecs is about to drop. A clone and that drop would be two
    /// atomic operations.
    #[inline]
    pub(crate) fn take(&mut self) -> Self {
        Self(std::mem::replace(&mut self.0, Content::Taken(&[0; 3])))
    }

    /// Whether one is a clone of the other. It follows no pointer, so equal ones can fail it.
    #[inline]
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        self.address() == other.address()
    }

    /// The same for its clones, and for no other while one of them lives.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        let value = match &self.0 {
            Content::Model(model) => model.address(),
            Content::Taken([_, _, value]) => std::ptr::from_ref(value).addr(),
        };
        // That of the counts, which is the pointer as it is stored.
        value.wrapping_sub(2 * size_of::<usize>())
    }

    /// With options for the importer. They have no effect on one that was made from a handle.
    #[must_use]
    pub fn with_settings(mut self, settings: &impl Settings) -> Self {
        if let Content::Model(ModelRef::Key(key)) = &mut self.0 {
            Arc::make_mut(key).settings = key.settings.with(settings);
        }
        self
    }

    /// The model's path, unless this was made from a handle.
    pub fn path(&self) -> Option<&AssetPath> {
        match &self.0 {
            Content::Model(ModelRef::Key(key)) => Some(&key.path),
            _ => None,
        }
    }
}

impl fmt::Debug for SGMesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SGMesh").field(self.model()).finish()
    }
}

impl From<Handle<Prefab>> for SGMesh {
    #[inline]
    fn from(prefab: Handle<Prefab>) -> Self {
        Self(Content::Model(ModelRef::Handle(prefab)))
    }
}

/// On an entity whose nodes are those of this `SGMesh`.
pub(crate) struct Placed {
    pub mesh: SGMesh,
    /// `None` if `mesh` is a handle itself.
    prefab: Option<Handle<Prefab>>,
}

impl Placed {
    #[inline]
    pub fn new(mesh: SGMesh, prefab: &Handle<Prefab>) -> Self {
        Self { prefab: matches!(mesh.model(), ModelRef::Key(_)).then(|| prefab.clone()), mesh }
    }

    pub fn prefab(&self) -> &Handle<Prefab> {
        match (self.mesh.model(), &self.prefab) {
            (ModelRef::Handle(prefab), _) | (_, Some(prefab)) => prefab,
            (ModelRef::Key(_), None) => unreachable!("`new` keeps the handle for a path"),
        }
    }
}

/// Why this entity's [`SGMesh`] could not be placed. It goes when the model does load, after a
/// reload or a swap.
#[derive(Clone, Debug, PartialEq)]
pub struct PlacementError(pub Error);

impl fmt::Display for PlacementError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for PlacementError {}
