//! A placement that has no node entities.

use glam::Affine3A;

use crate::prefab::Prefab;

/// The component of a flat placement once its model is there.
pub struct FlatInstance {
    pub(crate) prefab: Prefab,
    /// `None` until a clip has posed it.
    pub(crate) pose: Option<Box<FlatPose>>,
}

/// What clips have made of a flat placement. The animate stage writes it.
#[derive(Default)]
pub(crate) struct FlatPose {
    /// By slot, in the placement's space.
    pub nodes: Vec<Affine3A>,
    /// For all of the prefab's palette.
    pub joints: Vec<Affine3A>,
    /// The slots whose morph weights clips drive, in rising order, each with all its weights.
    pub weights: Vec<(u32, Vec<f32>)>,
    /// Rises whenever any of the above is written.
    pub revision: u32,
}
