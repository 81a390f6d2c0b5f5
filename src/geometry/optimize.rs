//! Fewer vertices, in an order that a GPU reads quickly. What is drawn stays the same.

use super::weld::first_equal_vertices;

use crate::base::error::Result;
use crate::scene::{Geometry, Topology, Values};

impl Geometry {
    /// Merges the vertices that are equal in every attribute and morph target, and drops unused
    /// ones. The result is indexed.
    ///
    /// # Errors
    /// [`Malformed`](crate::ErrorKind::Malformed) if the geometry does not
    /// [`validate`](Self::validate).
    pub fn weld(&mut self) -> Result<()> {
        self.validate()?;
        let morphs = self.morph_targets.iter().flat_map(|target| &target.attributes);
        let mut columns = Vec::new();
        for attribute in self.attributes.iter().chain(morphs) {
            let number_bytes = match attribute.values {
                Values::F32(_) => size_of::<f32>(),
                Values::U16(_) => size_of::<u16>(),
            };
            columns.push((attribute.as_bytes(), attribute.components * number_bytes));
        }
        let firsts = first_equal_vertices(self.positions().len(), &columns);
        self.indices = Some(self.corners().collect());
        self.renumber(|vertex| firsts[vertex as usize]);
        Ok(())
    }

    /// Orders the triangles for the GPU's cache of transformed vertices, and the vertices by first
    /// use.
    ///
    /// # Errors
    /// [`Malformed`](crate::ErrorKind::Malformed) if the geometry does not
    /// [`validate`](Self::validate).
    pub fn optimize_order(&mut self) -> Result<()> {
        self.validate()?;
        let count = self.positions().len();
        let Some(indices) = &mut self.indices else { return Ok(()) };
        if self.topology == Topology::Triangles {
            meshopt::optimize_vertex_cache_in_place(indices, count);
        }
        self.renumber(|vertex| vertex);
        Ok(())
    }

    /// Replaces each vertex by its `replacement`, and keeps the used ones, in the order of their
    /// first use.
    fn renumber(&mut self, replacement: impl Fn(u32) -> u32) {
        let mut numbers = vec![None; self.positions().len()];
        let mut kept = Vec::new();
        let mut lists: Vec<_> = self.indices.iter_mut().collect();
        lists.extend(self.meshlets.iter_mut().map(|meshlets| &mut meshlets.vertices));
        for lod in &mut self.lods {
            lists.push(&mut lod.indices);
            lists.extend(lod.meshlets.iter_mut().map(|meshlets| &mut meshlets.vertices));
        }
        for index in lists.into_iter().flatten() {
            let vertex = replacement(*index);
            *index = *numbers[vertex as usize].get_or_insert_with(|| {
                kept.push(vertex);
                kept.len() as u32 - 1
            });
        }
        let gathered = self.gathered(&kept);
        self.attributes = gathered.attributes;
        self.morph_targets = gathered.morph_targets;
    }
}
