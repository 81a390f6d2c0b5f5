use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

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
