use std::sync::Arc;

use super::Name;
use crate::scene::Clip;
use crate::store::Handle;

/// The clips of a placement's model, in the file's order. All placements share one list.
#[derive(Clone, Debug, Default)]
pub struct AnimationClips(pub(crate) Arc<[(Name, Handle<Clip>)]>);

impl AnimationClips {
    /// The number of clips.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The clip with this index.
    pub fn get(&self, index: usize) -> Option<&Handle<Clip>> {
        self.0.get(index).map(|(_, clip)| clip)
    }

    /// The first clip with this name.
    pub fn named(&self, name: &str) -> Option<&Handle<Clip>> {
        self.iter().find(|(own, _)| *own == name).map(|(_, clip)| clip)
    }

    /// Each clip with its name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Handle<Clip>)> {
        self.0.iter().map(|(name, clip)| (name.as_str(), clip))
    }
}
