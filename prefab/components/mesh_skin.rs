use hecs::Entity;

use crate::scene::Skin;
use crate::store::AssetId;

/// Says that the entity's geometry is posed by joints, and not by its own `Transform64`.
/// [`PrefabInstance::joints`](crate::PrefabInstance::joints) gives their matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MeshSkin {
    /// The joints' node indices and inverse bind matrices, shared by all placements.
    pub skin: AssetId<Skin>,
    /// The placement whose nodes are the joints.
    pub placement: Entity,
}
