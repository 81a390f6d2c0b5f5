//! The components that say what a node draws and what a placement can play.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use hecs::Entity;

use super::name::Name;
use crate::scene::{Clip, Geometry, Material, Skin};
use crate::store::{AssetId, Handle};

/// What an entity draws. A node with one primitive has this itself; a node with several has a
/// child entity for each. The placement keeps both assets loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShadedGeometry {
    /// The vertices.
    pub geometry: AssetId<Geometry>,
    /// Their material.
    pub material: AssetId<Material>,
}

/// Says that the entity's geometry is posed by joints, and not by its own `Transform64`.
/// [`PrefabInstance::joints`](crate::PrefabInstance::joints) gives their matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MeshSkin {
    /// The joints' node indices and inverse bind matrices, shared by all placements.
    pub skin: AssetId<Skin>,
    /// The placement whose nodes are the joints.
    pub placement: Entity,
}

/// The weights of a node's morph targets, as a slice. The entities of its primitives use their
/// parent's. Placements share the default weights until they write their own.
#[derive(Clone, Debug, PartialEq)]
pub struct MorphWeights(pub(crate) Arc<[f32]>);

impl MorphWeights {
    /// One weight for each morph target, for an entity of your own.
    pub fn new(weights: &[f32]) -> Self {
        Self(weights.into())
    }
}

impl Deref for MorphWeights {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl DerefMut for MorphWeights {
    fn deref_mut(&mut self) -> &mut [f32] {
        Arc::make_mut(&mut self.0)
    }
}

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
