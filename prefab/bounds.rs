//! Boxes that hold a model's vertices in any pose.

use glam::{Affine3A, DAffine3};

pub(crate) use crate::scene::extent::{Extent, grow};

pub(super) fn widen(affine: &Affine3A) -> DAffine3 {
    DAffine3::from_cols_array(&affine.to_cols_array().map(f64::from))
}
