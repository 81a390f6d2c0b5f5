use std::fmt;

use crate::base::{
    error::Error,
    hash::{FastMap, FastSet},
};
use crate::prefab::instance::record::RecordId;
use crate::scene::Material;
use crate::store::{AssetId, Handle};

/// How one placement looks unlike its model. Put it on the placing entity at any time, edit it or
/// remove it; the place stage follows, also through swaps and reloads.
///
/// A name or a [path](crate::Prefab::find) means every node that has it. The fields apply in order, so
/// the later win. A material takes effect once it has loaded. A material that you give a node yourself stays,
/// and a node that is shown again has what it had before it was hidden.
///
/// ```
/// # use hecs_assets::*;
/// # let (mut world, assets) = (hecs::World::new(), Assets::new("assets"));
/// let rust = assets.load("materials.glb#Material/Rust");
/// let wreck = Overrides::new().with_material("Paint", rust).with_hidden("Roof");
/// world.spawn((SGMesh::new("car.glb"), Transform64::IDENTITY, wreck));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Overrides {
    /// One of the model's material [variants](crate::Prefab::variants).
    pub variant: Option<String>,
    /// The names of the model's materials, each with its replacement.
    pub materials: Vec<(String, Handle<Material>)>,
    /// Nodes, each with the material for all that it and its subtree draw.
    pub node_materials: Vec<(String, Handle<Material>)>,
    /// Nodes that the file hides, and that are shown here.
    pub shown: Vec<String>,
    /// Nodes whose subtrees lose their `ShadedGeometry` and `Light`, nested models too. The
    /// entities stay, and still move. Gear on them is still drawn, so it can stand in for them.
    pub hidden: Vec<String>,
}

impl Overrides {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// With this material variant.
    #[must_use]
    pub fn with_variant(self, variant: impl Into<String>) -> Self {
        Self { variant: Some(variant.into()), ..self }
    }

    /// With `material` wherever the model uses the one called `name`.
    #[must_use]
    pub fn with_material(mut self, name: impl Into<String>, material: Handle<Material>) -> Self {
        self.materials.push((name.into(), material));
        self
    }

    /// With `material` on all of a node's subtree.
    #[must_use]
    pub fn with_node_material(
        mut self,
        node: impl Into<String>,
        material: Handle<Material>,
    ) -> Self {
        self.node_materials.push((node.into(), material));
        self
    }

    /// With a node shown that the file hides.
    #[must_use]
    pub fn with_shown(mut self, node: impl Into<String>) -> Self {
        self.shown.push(node.into());
        self
    }

    /// With a node's subtree hidden.
    #[must_use]
    pub fn with_hidden(mut self, node: impl Into<String>) -> Self {
        self.hidden.push(node.into());
        self
    }
}

/// Says that this entity's [`Overrides`] name something that its model lacks, and lists the nearest
/// names. The other overrides apply.
#[derive(Clone, Debug, PartialEq)]
pub struct OverridesError(pub Error);

impl fmt::Display for OverridesError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for OverridesError {}

/// On a placement: what its nodes were last given. It keeps those materials loaded.
#[derive(Default)]
pub(crate) struct AppliedOverrides {
    pub overrides: Overrides,
    pub record: RecordId,
    /// How many of the materials had loaded.
    pub materials_loaded: usize,
    /// Each slot whose material is not its model's own, with that material.
    pub materials: FastMap<usize, AssetId<Material>>,
    /// The slots that the model hides, and the overrides show.
    pub shown: FastSet<usize>,
    /// Whether the placement itself was hidden; `None` if its nodes are still to be hidden or shown.
    pub hides_all: Option<bool>,
    /// Whether any node may be hidden.
    pub hides_any: bool,
}
