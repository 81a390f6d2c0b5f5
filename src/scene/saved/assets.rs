//! How a scene's file names assets, and holds those that were made in code.

use serde::{Deserialize, Serialize};

use crate::base::{path::AssetPath, settings::SettingsSet};
use crate::scene::{ColliderShape, Extras, Material, Node};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a path, a path with settings, or an index into \"assets\"")]
pub(crate) enum AssetRef {
    Path(AssetPath),
    WithSettings {
        path: AssetPath,
        settings: SettingsSet,
    },
    /// An index into the scene's own assets.
    Embedded(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AssetKind {
    Material,
    Texture,
    Geometry,
    Skin,
    Clip,
    Graph,
    Shape,
    Model,
    Edit,
}

pub(crate) type VisitRef<'a> = &'a mut dyn FnMut(&mut AssetRef, AssetKind);

/// An asset that has no file. It refers only to assets before it in the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EmbeddedAsset {
    Material(Box<Material<AssetRef>>),
    /// Each of these four is its stored file, in base64.
    Texture(String),
    Geometry(String),
    Skin(String),
    Clip(String),
    /// The text of an `.animgraph` file.
    Graph(String),
    /// The hull, mesh or height field of colliders.
    Shape(ColliderShape),
    Model(Box<EmbeddedModel>),
    /// The game has edited the asset `of` a file into the one at the index `value`.
    Edit {
        of: AssetRef,
        value: usize,
    },
}

/// A compiled model. Its parts are assets of their own, since entities can name them too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct EmbeddedModel {
    pub nodes: Vec<Node>,
    /// The nodes' colliders, as a stored file in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision: Option<String>,
    /// The nodes that are placed, each with all that is below it; with `None`, all are.
    pub roots: Option<Vec<usize>>,
    pub meshes: Vec<EmbeddedMesh>,
    pub materials: Vec<AssetRef>,
    /// For the primitives that name none.
    pub default_material: Option<AssetRef>,
    pub textures: Vec<(String, AssetRef)>,
    pub skins: Vec<AssetRef>,
    pub clips: Vec<AssetRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<crate::scene::Environment<AssetRef>>,
    pub variants: Vec<String>,
    pub extras: Extras,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EmbeddedMesh {
    pub primitives: Vec<EmbeddedPrimitive>,
    pub weights: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EmbeddedPrimitive {
    pub geometry: AssetRef,
    pub material: Option<usize>,
    /// Pairs of a variant's index and a material's.
    pub variants: Vec<(usize, usize)>,
}

impl AssetRef {
    pub fn path_mut(&mut self) -> Option<&mut AssetPath> {
        match self {
            Self::Path(path) | Self::WithSettings { path, .. } => Some(path),
            Self::Embedded(_) => None,
        }
    }
}

impl EmbeddedAsset {
    pub fn kind(&self) -> AssetKind {
        match self {
            Self::Material(_) => AssetKind::Material,
            Self::Texture(_) => AssetKind::Texture,
            Self::Geometry(_) => AssetKind::Geometry,
            Self::Skin(_) => AssetKind::Skin,
            Self::Clip(_) => AssetKind::Clip,
            Self::Graph(_) => AssetKind::Graph,
            Self::Shape(_) => AssetKind::Shape,
            Self::Model(_) => AssetKind::Model,
            Self::Edit { .. } => AssetKind::Edit,
        }
    }

    pub(super) fn byte_size(&self) -> usize {
        match self {
            Self::Material(material) => size_of_val(&**material),
            Self::Shape(shape) => shape.shared_bytes(),
            Self::Model(model) => {
                size_of_val(&*model.nodes) + model.collision.as_ref().map_or(0, String::len)
            }
            Self::Edit { .. } => 0,
            Self::Texture(text)
            | Self::Geometry(text)
            | Self::Skin(text)
            | Self::Clip(text)
            | Self::Graph(text) => text.len(),
        }
    }

    pub(super) fn visit_refs(&mut self, visit: VisitRef) {
        match self {
            Self::Material(material) => {
                for binding in &mut material.textures {
                    visit(&mut binding.texture, AssetKind::Texture);
                }
            }
            Self::Model(model) => model.visit_refs(visit),
            Self::Edit { of, .. } => visit(of, AssetKind::Edit),
            _ => {}
        }
    }
}

impl EmbeddedModel {
    fn visit_refs(&mut self, visit: VisitRef) {
        for primitive in self.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
            visit(&mut primitive.geometry, AssetKind::Geometry);
        }
        for material in self.materials.iter_mut().chain(&mut self.default_material) {
            visit(material, AssetKind::Material);
        }
        self.textures.iter_mut().for_each(|(_, texture)| visit(texture, AssetKind::Texture));
        self.environment.iter_mut().for_each(|it| visit(&mut it.cube, AssetKind::Texture));
        self.skins.iter_mut().for_each(|skin| visit(skin, AssetKind::Skin));
        self.clips.iter_mut().for_each(|clip| visit(clip, AssetKind::Clip));
    }
}
