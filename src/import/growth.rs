//! Limits on products of counts, such as nodes times morph targets, that are each small alone.

use crate::base::{budget::Budget, error::Result};
use crate::scene::SceneBundle;

impl SceneBundle {
    /// Refuses a bundle whose load is over its budget, or that would grow past the limits as a
    /// prefab. Its indices need not be valid.
    pub(crate) fn check_growth(&self, budget: &Budget) -> Result<()> {
        budget.afford(0, 0)?;
        budget.limits.check_nodes(self.nodes.len())?;
        let prefab = Budget::new(budget.limits);
        let mut targets = Vec::with_capacity(self.meshes.len());
        for mesh in &self.meshes {
            // Each primitive has a label with the mesh's name.
            prefab.spend(mesh.primitives.len(), mesh.name.len())?;
            let counts = mesh.primitives.iter().map(|it| it.geometry.morph_targets.len());
            targets.push(counts.max().unwrap_or(0));
        }
        for node in &self.nodes {
            let Some(mesh) = node.mesh.filter(|&mesh| mesh < targets.len()) else { continue };
            let skin = node.skin.and_then(|skin| self.skins.get(skin));
            // Each node has its own weights, and each primitive a box for each of its joints.
            let each = 4 * targets[mesh] + skin.map_or(0, |skin| 64 + 24 * skin.joints.len());
            if each > 0 {
                prefab.spend(self.meshes[mesh].primitives.len(), each)?;
            }
        }
        Ok(())
    }
}
