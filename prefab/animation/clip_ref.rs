use crate::base::{
    error::{Error, ErrorKind, Result},
    near::near_names,
};
use crate::prefab::components::AnimationClips;
use crate::scene::{Clip, graph::ClipKey};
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
    /// The model's clip with the shortest name that holds `idle`, in any letter case; if it has
    /// none, [one that is made for it](Clip::idle).
    Idle,
}

impl<'a> ClipRef<'a> {
    /// The asset that this stands for in a model with these clips; `None` for a made idle clip.
    pub(crate) fn among(self, clips: &'a AnimationClips) -> Result<Option<&'a Handle<Clip>>> {
        let missing = |cause: String| Error::new(ErrorKind::NotFound, cause);
        match self {
            Self::Handle(handle) => Ok(Some(handle)),
            Self::Index(index) => clips.get(index).map(Some).ok_or_else(|| {
                missing(format!("the model has no clip {index}; it has {}", clips.len()))
            }),
            Self::Name(name) => clips.named(name).map(Some).ok_or_else(|| {
                let hint = match near_names(name, clips.iter().map(|(name, _)| name)) {
                    _ if clips.is_empty() => "; it has no clips".into(),
                    near if near.is_empty() => "; its clips have no names, so give an index".into(),
                    near => near,
                };
                missing(format!("the model has no clip named {name:?}{hint}"))
            }),
            Self::Idle => {
                let idles = clips.iter().filter(|(name, _)| {
                    name.as_bytes().windows(4).any(|part| part.eq_ignore_ascii_case(b"idle"))
                });
                Ok(idles.min_by_key(|(name, _)| name.len()).map(|(_, clip)| clip))
            }
        }
    }

    pub(super) fn to_key(self) -> ClipKey {
        match self {
            Self::Name(name) => ClipKey::Name(name.into()),
            Self::Index(index) => ClipKey::Index(index),
            Self::Handle(handle) => ClipKey::Handle(handle.clone()),
            Self::Idle => ClipKey::Idle,
        }
    }

    pub(super) fn of_key(key: &'a ClipKey) -> Self {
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
