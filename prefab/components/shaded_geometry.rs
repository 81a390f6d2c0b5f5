use crate::scene::{Geometry, Material};
use crate::store::AssetId;

/// What an entity draws. A node with one primitive has this itself; a node with several has a
/// child entity for each. The placement keeps both assets loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShadedGeometry {
    /// The vertices.
    pub geometry: AssetId<Geometry>,
    /// Their material.
    pub material: AssetId<Material>,
}
