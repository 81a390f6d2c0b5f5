//! Fewer vertices, in an order that a GPU reads quickly. What is drawn stays the same.

use rustc_hash::FxHashMap;

use crate::base::error::Result;
use crate::scene::{Geometry, Topology};

impl Geometry {
    /// Merges the vertices that are equal in every attribute and morph target, and drops unused
    /// ones. The result is indexed. Fails on geometry that does not [`validate`](Self::validate).
    pub fn weld(&mut self) -> Result<()> {
        self.validate()?;
        let count = self.positions().len();
        let morphs = self.morph_targets.iter().flat_map(|target| &target.attributes);
        let columns: Vec<_> =
            self.attributes.iter().chain(morphs).map(|each| each.as_bytes()).collect();
        let mut rows = Vec::with_capacity(columns.iter().map(|column| column.len()).sum());
        for vertex in 0..count {
            for column in &columns {
                let width = column.len() / count;
                rows.extend_from_slice(&column[vertex * width..][..width]);
            }
        }
        let mut firsts = FxHashMap::default();
        let rows = rows.chunks(rows.len().checked_div(count).unwrap_or(1)).zip(0..);
        let twins: Vec<u32> =
            rows.map(|(row, vertex)| *firsts.entry(row).or_insert(vertex)).collect();
        self.indices = Some(self.corners().collect());
        self.renumber(|vertex| twins[vertex as usize]);
        Ok(())
    }

    /// Orders the triangles for the GPU's cache of transformed vertices, and the vertices by first
    /// use. Fails on geometry that does not [`validate`](Self::validate).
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

    /// Uses `stand_in` for each vertex, and keeps the used ones, in the order of their first use.
    fn renumber(&mut self, stand_in: impl Fn(u32) -> u32) {
        let (mut numbers, mut kept) = (vec![None; self.positions().len()], Vec::new());
        let mut lists: Vec<_> = self.indices.iter_mut().collect();
        lists.extend(self.meshlets.iter_mut().map(|meshlets| &mut meshlets.vertices));
        for lod in &mut self.lods {
            lists.push(&mut lod.indices);
            lists.extend(lod.meshlets.iter_mut().map(|meshlets| &mut meshlets.vertices));
        }
        for index in lists.into_iter().flatten() {
            let vertex = stand_in(*index);
            *index = *numbers[vertex as usize].get_or_insert_with(|| {
                kept.push(vertex);
                kept.len() as u32 - 1
            });
        }
        let gathered = self.gathered(&kept);
        (self.attributes, self.morph_targets) = (gathered.attributes, gathered.morph_targets);
    }
}
