use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{
    error::{Error, Result},
    format::is_default,
    path::AssetPath,
    pose::{LocalPose, Transform64},
    settings::SettingsSet,
};
use crate::store::Asset;

/// A world's placements: which model each has, where, and what was changed about it. It holds no
/// geometry, and names nodes by their path of names, so it outlives a new export of a model.
///
/// A `.scene` file loads as this, to be [spawned](Self::spawn) as entities of your own. It is a
/// model too, which an [`SGMesh`](crate::SGMesh) places whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct SavedScene {
    /// Each parent is one of them.
    pub(crate) entities: Vec<SavedEntity>,
}

#[derive(Deserialize)]
#[serde(rename = "SavedScene")]
struct Unchecked {
    entities: Vec<SavedEntity>,
}

impl TryFrom<Unchecked> for SavedScene {
    type Error = Error;

    fn try_from(Unchecked { entities }: Unchecked) -> Result<Self> {
        let scene = Self { entities };
        scene.validate().map(|()| scene)
    }
}

impl Asset for SavedScene {
    fn byte_size(&self) -> usize {
        let nodes = self.entities.iter().map(|entity| size_of_val(&*entity.nodes));
        size_of::<Self>() + size_of_val(&*self.entities) + nodes.sum::<usize>()
    }
}

/// The user's components, by the keys that they are registered with.
pub(crate) type Components = BTreeMap<String, Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SavedEntity {
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<AssetPath>,
    #[serde(skip_serializing_if = "is_default")]
    pub settings: SettingsSet,
    #[serde(skip_serializing_if = "is_default")]
    pub pose: LocalPose,
    /// In place of `pose`, where that would not give back the same bits.
    #[serde(skip_serializing_if = "is_default")]
    pub matrix: Option<Transform64>,
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<Anchor>,
    /// The node of the parent, as a `Socket` names it.
    #[serde(skip_serializing_if = "is_default")]
    pub socket: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub overrides: Option<SavedOverrides>,
    #[serde(skip_serializing_if = "is_default")]
    pub nodes: Vec<SavedNode>,
    #[serde(skip_serializing_if = "is_default")]
    pub components: Components,
}

/// An entity of the scene, or a node of its model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Anchor {
    pub entity: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub node: Vec<Step>,
}

/// From a node to one of its children; the top nodes of a nested model count as children.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Step {
    First(String),
    /// A name, and how many earlier siblings have it too.
    Nth(String, usize),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SavedOverrides {
    #[serde(skip_serializing_if = "is_default")]
    pub variant: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub materials: Vec<(String, AssetPath)>,
    #[serde(skip_serializing_if = "is_default")]
    pub node_materials: Vec<(String, AssetPath)>,
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: Vec<String>,
}

/// What was changed about one node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SavedNode {
    pub path: Vec<Step>,
    #[serde(skip_serializing_if = "is_default")]
    pub removed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub pose: Option<LocalPose>,
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<Anchor>,
    #[serde(skip_serializing_if = "is_default")]
    pub weights: Option<Vec<f32>>,
    #[serde(skip_serializing_if = "is_default")]
    pub components: Components,
}

impl SavedScene {
    /// The number of entities that it spawns, their nodes aside.
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    /// Whether it spawns nothing.
    pub fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }

    /// Replaces the path of each model and material that it refers to.
    pub fn map_paths(&mut self, mut rename: impl FnMut(&AssetPath) -> AssetPath) {
        for SavedEntity { model, overrides, .. } in &mut self.entities {
            let materials = overrides.iter_mut().flat_map(|overrides| {
                overrides.materials.iter_mut().chain(&mut overrides.node_materials)
            });
            for path in model.iter_mut().chain(materials.map(|(_, path)| path)) {
                *path = rename(path);
            }
        }
    }

    fn validate(&self) -> Result<()> {
        let count = self.len();
        for (index, entity) in self.entities.iter().enumerate() {
            let anchors = entity.nodes.iter().map(|node| &node.parent).chain([&entity.parent]);
            let cause = match anchors.flatten().find(|anchor| anchor.entity >= count) {
                Some(anchor) => {
                    format!("parent {} is out of range (there are {count})", anchor.entity)
                }
                None if entity.socket.is_some() && entity.parent.is_none() => {
                    "a socket needs a parent".to_owned()
                }
                None => continue,
            };
            return Err(Error::malformed(cause).context(format_args!("entity {index}")));
        }
        Ok(())
    }
}

impl SavedEntity {
    /// The extension of a node's extras that holds what a node cannot say of an entity.
    pub const EXTENSION: &str = "HECS_saved_entity";

    pub fn local(&self) -> LocalPose {
        self.matrix.map_or(self.pose, |matrix| LocalPose::from_affine(matrix.0))
    }
}

impl Step {
    pub fn parts(&self) -> (&str, usize) {
        match self {
            Self::First(name) => (name, 0),
            Self::Nth(name, earlier) => (name, *earlier),
        }
    }
}
