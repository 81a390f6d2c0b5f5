use crate::scene::{Clip, graph::ClipKey};
use crate::store::Handle;

/// Names a clip. Wherever one is taken, a `&str`, an index or a `&Handle<Clip>` will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClipRef<'a> {
    /// The first of the placement's [`AnimationClips`](crate::AnimationClips) with this name.
    Name(&'a str),
    /// One of the placement's [`AnimationClips`](crate::AnimationClips).
    Index(usize),
    /// Any clip. One from another model drives the nodes that have the names in its channels.
    Handle(&'a Handle<Clip>),
    /// The model's clip with the shortest name that holds `idle`, in any letter case; if it has
    /// none, [one that is made for it](Clip::idle).
    Idle,
}

impl<'a> ClipRef<'a> {
    pub(crate) fn to_key(self) -> ClipKey {
        match self {
            Self::Name(name) => ClipKey::Name(name.into()),
            Self::Index(index) => ClipKey::Index(index),
            Self::Handle(handle) => ClipKey::Handle(handle.clone()),
            Self::Idle => ClipKey::Idle,
        }
    }

    pub(crate) fn of_key(key: &'a ClipKey) -> Self {
        match key {
            ClipKey::Name(name) => Self::Name(name),
            ClipKey::Index(index) => Self::Index(*index),
            ClipKey::Handle(handle) => Self::Handle(handle),
            ClipKey::Idle => Self::Idle,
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
