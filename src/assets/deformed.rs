//! What an entity draws, as it stands.

use hecs::{Entity, World};

use super::Assets;
use crate::base::pose::Transform64;
use crate::prefab::{
    components::{MeshSkin, MorphWeights, ShadedGeometry, TransformAttachment},
    instance::PrefabInstance,
};
use crate::scene::Geometry;

impl Assets {
    /// A copy of what `entity` draws, [morphed and skinned](Geometry::deformed) as of the last
    /// update, with the pose that takes it into the world. `None` if the entity draws nothing, or
    /// the geometry's CPU copy has been dropped.
    pub fn deformed(&self, world: &World, entity: Entity) -> Option<(Geometry, Transform64)> {
        let entity = world.entity(entity).ok()?;
        let geometry = self
            .get(entity.get::<&ShadedGeometry>()?.geometry)
            .filter(|it| it.summary().is_none())?;
        let weights = entity.get::<&MorphWeights>().or_else(|| {
            world.get::<&MorphWeights>(entity.get::<&TransformAttachment>()?.parent()).ok()
        });
        let weights = weights.as_ref().map_or(&[][..], |weights| weights);
        let Some(skin) = entity.get::<&MeshSkin>() else {
            return Some((geometry.deformed(weights, &[]), *entity.get::<&Transform64>()?));
        };
        let instance = world.get::<&PrefabInstance>(skin.placement).ok()?;
        Some((geometry.deformed(weights, instance.joints(skin.skin)?), instance.pose(world)))
    }
}
