use glam::Affine3A;

use crate::store::Asset;

/// The joints that pose a mesh. Shared by all placements, so it names nodes, not entities.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Skin {
    /// May be empty.
    pub name: String,
    /// The node index of each joint.
    pub joints: Vec<usize>,
    /// For each joint, the matrix from the mesh's space to the joint's at bind time.
    pub inverse_binds: Vec<Affine3A>,
}

impl Skin {
    /// An unnamed skin, from pairs of a node index and an inverse bind matrix.
    pub fn new(joints: impl IntoIterator<Item = (usize, Affine3A)>) -> Self {
        let (joints, inverse_binds) = joints.into_iter().unzip();
        Self { name: String::new(), joints, inverse_binds }
    }
}

impl Asset for Skin {
    fn byte_size(&self) -> usize {
        size_of::<Self>()
            + self.name.len()
            + size_of_val(&*self.joints)
            + size_of_val(&*self.inverse_binds)
    }
}

pub(crate) type InfluenceSet<'a> = (&'a [[u16; 4]], &'a [[f32; 4]]);

/// The joints that influence `vertex`, with their weights.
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
