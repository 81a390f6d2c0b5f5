//! What still describes a geometry once its CPU copy is dropped.

use super::{Geometry, extent::Extent};
use crate::base::bounds::Aabb;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Summary {
    pub bounds: Option<Aabb>,
    pub extent: Extent,
    pub vertices: usize,
    pub corners: usize,
}

impl Geometry {
    /// The number of vertices, also after [`drop_cpu_copy`](crate::Assets::drop_cpu_copy).
    pub fn vertex_count(&self) -> usize {
        self.summary().map_or(self.positions().len(), |summary| summary.vertices)
    }

    /// The number of [corners](Self::corners) to draw, also after
    /// [`drop_cpu_copy`](crate::Assets::drop_cpu_copy).
    pub fn corner_count(&self) -> usize {
        self.summary().map_or(self.corners().len(), |summary| summary.corners)
    }

    /// `None` unless the data has been dropped. A clone that was given new positions has data.
    pub(crate) fn summary(&self) -> Option<&Summary> {
        self.summary.as_deref().filter(|_| self.positions().is_empty())
    }
}
