//! Copying vertices: to pick some, or to give corners values of their own.

use crate::base::hash::FastMap;
use crate::scene::{Attribute, Geometry, MorphTarget, Values};

impl Geometry {
    /// Copies the listed `vertices` into a new geometry with no indices.
    pub(crate) fn gathered(&self, vertices: &[u32]) -> Self {
        fn rows<T: Copy>(values: &[T], width: usize, vertices: &[u32]) -> Vec<T> {
            let mut rows = Vec::with_capacity(vertices.len() * width);
            for &vertex in vertices {
                rows.extend_from_slice(&values[vertex as usize * width..][..width]);
            }
            rows
        }

        let gather = |attributes: &[Attribute]| {
            let gathered = attributes.iter().map(|Attribute { semantic, components, values }| {
                let values = match values {
                    Values::F32(values) => Values::F32(rows(values, *components, vertices)),
                    Values::U16(values) => Values::U16(rows(values, *components, vertices)),
                };
                Attribute { semantic: semantic.clone(), components: *components, values }
            });
            gathered.collect()
        };
        let targets = self.morph_targets.iter();
        let targets =
            targets.map(|target| MorphTarget::new(&target.name, gather(&target.attributes)));
        Self {
            topology: self.topology,
            attributes: gather(&self.attributes),
            morph_targets: targets.collect(),
            ..Self::default()
        }
    }

    /// Turns each of `arrays` from a value for each corner into one for each vertex, by splitting
    /// the vertices whose corners disagree in any of them. A vertex of no corner gets `unused`.
    pub(super) fn split_vertices<const N: usize>(
        &mut self,
        arrays: &mut [Vec<[f32; N]>],
        unused: [f32; N],
    ) {
        let mut originals: Vec<u32> = (0..self.positions().len() as u32).collect();
        let Some(mut indices) = self.indices.take() else { return };
        for values in &*arrays {
            let mut first = vec![None; originals.len()];
            let mut copies = FastMap::default();
            for (index, value) in indices.iter_mut().zip(values) {
                // Adding zero turns -0 into 0, so that the two compare equal.
                let bits = value.map(|number| (number + 0.0).to_bits());
                if *first[*index as usize].get_or_insert(bits) != bits {
                    *index = *copies.entry((*index, bits)).or_insert_with(|| {
                        originals.push(originals[*index as usize]);
                        originals.len() as u32 - 1
                    });
                }
            }
        }
        for values in arrays {
            let mut by_vertex = vec![unused; originals.len()];
            for (&i, &value) in indices.iter().zip(&*values) {
                by_vertex[i as usize] = value;
            }
            *values = by_vertex;
        }
        if originals.len() > self.positions().len() {
            *self = self.gathered(&originals);
        }
        self.indices = Some(indices);
    }
}
