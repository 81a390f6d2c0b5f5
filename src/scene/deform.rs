//! Morphing and skinning on the CPU.

use glam::{Affine3A, Vec3, Vec3A};

use super::{Geometry, Semantic, Values};

impl Geometry {
    /// The positions after morphing by `weights` and then skinning by `joints`.
    ///
    /// Either may be empty. A vertex that no joint moves stays where morphing left it.
    pub fn deformed_positions(&self, weights: &[f32], joints: &[Affine3A]) -> Vec<[f32; 3]> {
        let mut positions = self.positions().to_vec();
        for (target, &weight) in self.morph_targets.iter().zip(weights).filter(|(_, w)| **w != 0.0)
        {
            for (position, &offset) in
                positions.iter_mut().zip(target.positions().unwrap_or_default())
            {
                *position = (Vec3::from(*position) + Vec3::from(offset) * weight).into();
            }
        }
        let sets: Vec<_> = self.influences().collect();
        for (vertex, position) in positions.iter_mut().enumerate() {
            let moved = influences_on(&sets, vertex).filter_map(|(joint, weight)| {
                Some(joints.get(joint)?.transform_point3a(Vec3A::from(*position)) * weight)
            });
            if let Some(moved) = moved.reduce(|a, b| a + b) {
                *position = moved.into();
            }
        }
        positions
    }

    /// Rescales each vertex's joint weights to add up to 1; files often miss that.
    pub(crate) fn normalize_weights(&mut self) {
        let mut sums = vec![0.0_f32; self.positions().len()];
        for (_, weights) in self.influences() {
            sums.iter_mut().zip(weights).for_each(|(sum, row)| *sum += row.iter().sum::<f32>());
        }
        for attribute in &mut self.attributes {
            if let (Semantic::Weights(_), Values::F32(weights)) =
                (&attribute.semantic, &mut attribute.values)
            {
                let rows = weights.as_chunks_mut::<4>().0.iter_mut().zip(&sums);
                for (row, &sum) in rows.filter(|(_, sum)| **sum > 0.0) {
                    *row = row.map(|weight| weight / sum);
                }
            }
        }
    }
}

pub(crate) type InfluenceSet<'a> = (&'a [[u16; 4]], &'a [[f32; 4]]);

/// The joints that pull on `vertex`, with their weights.
pub(crate) fn influences_on(
    sets: &[InfluenceSet],
    vertex: usize,
) -> impl Iterator<Item = (usize, f32)> {
    sets.iter()
        .filter_map(move |(joints, weights)| {
            Some(joints.get(vertex)?.iter().zip(weights.get(vertex)?))
        })
        .flatten()
        .filter(|(_, weight)| **weight != 0.0)
        .map(|(&joint, &weight)| (joint.into(), weight))
}
