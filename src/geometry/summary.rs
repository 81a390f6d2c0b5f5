//! Dropping a geometry's arrays while keeping its counts and bounds.

use crate::scene::{Attribute, Geometry, Lod, MorphTarget, Summary, Values, extent::Extent};

impl Geometry {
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
