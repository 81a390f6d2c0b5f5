//! What still describes a geometry once its CPU copy is dropped.

use super::{Attribute, Geometry, Lod, MorphTarget, Values, extent::Extent};
use crate::base::bounds::Aabb;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Summary {
    pub bounds: Option<Aabb>,
    pub extent: Extent,
    vertices: usize,
    corners: usize,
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

    /// This geometry with every array of vertices or indices empty, and with no meshlets.
    pub(crate) fn without_data(&self) -> Self {
        let emptied = |attributes: &[Attribute]| {
            let attributes = attributes.iter().map(|attribute| Attribute {
                semantic: attribute.semantic.clone(),
                components: attribute.components,
                values: match attribute.values {
                    Values::F32(_) => Values::F32(Vec::new()),
                    Values::U16(_) => Values::U16(Vec::new()),
                },
            });
            attributes.collect()
        };
        let targets = self.morph_targets.iter();
        Self {
            topology: self.topology,
            attributes: emptied(&self.attributes),
            indices: self.indices.as_ref().map(|_| Vec::new()),
            morph_targets: targets
                .map(|target| MorphTarget::new(&target.name, emptied(&target.attributes)))
                .collect(),
            lods: self.lods.iter().map(|lod| Lod { error: lod.error, ..Lod::default() }).collect(),
            meshlets: None,
            summary: Some(Box::new(Summary {
                bounds: self.bounds(),
                extent: Extent::of(self),
                vertices: self.vertex_count(),
                corners: self.corner_count(),
            })),
        }
    }
}
