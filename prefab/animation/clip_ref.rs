use crate::base::{
    error::{Error, ErrorKind, Result},
    near::near_names,
};
use crate::prefab::{components::AnimationClips, name::Name};
use crate::scene::Clip;
use crate::store::Handle;

/// Names a clip. Wherever one is taken, a `&str`, an index or a `&Handle<Clip>` will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClipRef<'a> {
    /// The first of the placement's [`AnimationClips`] with this name.
    Name(&'a str),
    /// One of the placement's [`AnimationClips`].
    Index(usize),
    /// Any clip. One from another model drives the nodes that have the names in its channels.
    Handle(&'a Handle<Clip>),
}

impl<'a> ClipRef<'a> {
    /// The asset that this stands for in a model with these clips.
    pub(crate) fn among(self, clips: &'a AnimationClips) -> Result<&'a Handle<Clip>> {
        let missing = |cause: String| Error::new(ErrorKind::NotFound, cause);
        match self {
            Self::Handle(handle) => Ok(handle),
            Self::Index(index) => clips.get(index).ok_or_else(|| {
                missing(format!("the model has no clip {index}; it has {}", clips.len()))
            }),
            Self::Name(name) => clips.named(name).ok_or_else(|| {
                let mut hint = near_names(name, clips.iter().map(|(name, _)| name));
                if hint.is_empty() {
                    hint = format!("; it has {} with no name", clips.len());
                }
                missing(format!("the model has no clip named {name:?}{hint}"))
            }),
        }
    }
}

impl<'a> From<&'a str> for ClipRef<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

impl<'a> From<&'a String> for ClipRef<'a> {
    fn from(name: &'a String) -> Self {
        Self::Name(name)
    }
}

impl From<usize> for ClipRef<'_> {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl<'a> From<&'a Handle<Clip>> for ClipRef<'a> {
    fn from(handle: &'a Handle<Clip>) -> Self {
        Self::Handle(handle)
    }
}

/// A [`ClipRef`] that is kept.
#[derive(Clone, Debug)]
pub(crate) enum ClipKey {
    Name(Name),
    Index(usize),
    Handle(Handle<Clip>),
}

impl ClipKey {
    pub fn new(clip: ClipRef) -> Self {
        match clip {
            ClipRef::Name(name) => Self::Name(Name::new(name)),
            ClipRef::Index(index) => Self::Index(index),
            ClipRef::Handle(handle) => Self::Handle(handle.clone()),
        }
    }

    pub fn as_ref(&self) -> ClipRef<'_> {
        match self {
            Self::Name(name) => ClipRef::Name(name),
            Self::Index(index) => ClipRef::Index(*index),
            Self::Handle(handle) => ClipRef::Handle(handle),
        }
    }
}
