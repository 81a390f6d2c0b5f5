use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Camera, Clip, Collider, DetailLevel, DrawFlags, Environment, Extras, Geometry, Light, Material,
    Omission, Skin, Texture, TextureSettings,
};
use crate::base::{format::is_default, hash::FastSet, path::AssetPath, pose::LocalPose};
use crate::store::Asset;

/// A whole model as an importer yields it: self-contained, its parts joined by indices into its
/// own lists. Compile it into a [`Prefab`](crate::Prefab) to place it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SceneBundle {
    /// In any order; a node's index here is its index in a placement.
    pub nodes: Vec<Node>,
    /// With no scenes, every node is placed.
    pub scenes: Vec<Scene>,
    /// The scene that is placed unless a label chooses another.
    pub default_scene: usize,
    /// What nodes draw.
    pub meshes: Vec<Mesh>,
    /// Their textures are indices into [`textures`](Self::textures).
    pub materials: Vec<Material<usize>>,
    /// Decoded images.
    pub textures: Vec<SceneTexture>,
    /// What skinned nodes are posed by.
    pub skins: Vec<Arc<Skin>>,
    /// Animations.
    pub clips: Vec<Arc<Clip>>,
    /// State machines over its clips: each a name, and the text for
    /// [`AnimationGraph::from_ron`](super::AnimationGraph::from_ron).
    pub graphs: Vec<(String, String)>,
    /// The light of its sky or its dome lights.
    pub environment: Option<Environment<Arc<Texture>>>,
    /// Names of the material variants.
    pub variants: Vec<String>,
    /// The file's own extras.
    pub extras: Extras,
    /// What the importer left out or repaired.
    pub warnings: Vec<String>,
    /// The warnings as data, each with its file and node.
    pub omissions: Vec<Omission>,
}

impl SceneBundle {
    /// Appends `node` and returns its index.
    pub fn add_node(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Appends a mesh of one primitive and returns its index.
    pub fn add_mesh(&mut self, geometry: Geometry, material: Option<usize>) -> usize {
        let primitives = vec![Primitive::new(geometry, material)];
        self.meshes.push(Mesh { primitives, ..Mesh::default() });
        self.meshes.len() - 1
    }

    /// The nodes, each before its children. All parents must be in range.
    pub(crate) fn parents_first(&self) -> Vec<usize> {
        depth_first(self.nodes.len(), self.nodes.iter().map(|node| node.parent).enumerate())
    }

    /// `node`, then each of its ancestors. The bundle must be valid.
    pub(crate) fn ancestry<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |node| Some(&self.nodes[node.parent?]))
    }
}

/// Orders nodes depth first. `nodes` gives each node's index and its parent's, both below `count`;
/// siblings keep that order. Nodes that no root leads to, such as those in a cycle, are left out.
pub(crate) fn depth_first(
    count: usize,
    nodes: impl DoubleEndedIterator<Item = (usize, Option<usize>)>,
) -> Vec<usize> {
    let mut children = vec![Vec::new(); count];
    let mut pending = Vec::new();
    for (node, parent) in nodes.rev() {
        match parent {
            Some(parent) => children[parent].push(node),
            None => pending.push(node),
        }
    }
    let mut order = Vec::with_capacity(count);
    while let Some(node) = pending.pop() {
        order.push(node);
        pending.append(&mut children[node]);
    }
    order
}

impl Asset for SceneBundle {
    fn byte_size(&self) -> usize {
        let primitives = self.meshes.iter().flat_map(|mesh| &mesh.primitives);
        size_of::<Self>()
            + Node::total_byte_size(&self.nodes)
            + primitives.map(|primitive| primitive.geometry.byte_size()).sum::<usize>()
            + size_of_val(&*self.materials)
            + self.environment.as_ref().map_or(0, Asset::byte_size)
            + self.textures.iter().map(|entry| entry.texture.byte_size()).sum::<usize>()
            + self.skins.iter().map(|skin| skin.byte_size()).sum::<usize>()
            + self.clips.iter().map(|clip| clip.byte_size()).sum::<usize>()
    }
}

/// One element of a model's hierarchy.
// Stored models and saved scenes hold nodes in this serde form, so a new field is stored with them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Node {
    /// Need not be unique; may be empty.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Index of the parent node.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<usize>,
    /// The rest pose, relative to the parent.
    #[serde(skip_serializing_if = "is_default")]
    pub local: LocalPose,
    /// Index of the mesh that it draws.
    #[serde(skip_serializing_if = "is_default")]
    pub mesh: Option<usize>,
    /// Index of the skin that poses its mesh, in place of the node's own pose.
    #[serde(skip_serializing_if = "is_default")]
    pub skin: Option<usize>,
    /// Morph weights; if empty, the mesh's.
    #[serde(skip_serializing_if = "is_default")]
    pub weights: Vec<f32>,
    /// A camera that looks along the node's -Z.
    #[serde(skip_serializing_if = "is_default")]
    pub camera: Option<Camera>,
    /// A light that shines along the node's -Z.
    #[serde(skip_serializing_if = "is_default")]
    pub light: Option<Light>,
    /// Another model, which is placed at this node.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<AssetPath>,
    /// Hides this node and all below it: their meshes, lights and nested models. They keep all of
    /// these, so a game can show them later. Cameras and colliders are not affected.
    ///
    /// Where a file hides a node's mesh but not its children or its light, the importer moves the
    /// mesh to a hidden child of the same name.
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: bool,
    /// Which passes draw its own mesh.
    #[serde(skip_serializing_if = "is_default")]
    pub draw: DrawFlags,
    /// The shapes that move with it.
    #[serde(skip_serializing_if = "is_default")]
    pub colliders: Vec<Collider>,
    /// The authored level of detail that its own mesh belongs to. With `None`, the mesh is shown
    /// at any distance.
    #[serde(skip_serializing_if = "is_default")]
    pub detail: Option<DetailLevel>,
    /// The author's own data.
    #[serde(skip_serializing_if = "is_default")]
    pub extras: Extras,
}

impl Node {
    /// A node that draws nothing.
    pub fn new(name: impl Into<String>, parent: Option<usize>, local: LocalPose) -> Self {
        Self { name: name.into(), parent, local, ..Self::default() }
    }

    /// This node, drawing `mesh`.
    #[must_use]
    pub fn with_mesh(self, mesh: usize) -> Self {
        Self { mesh: Some(mesh), ..self }
    }

    /// Whether its mesh is an authored level of detail other than the finest.
    pub fn is_coarser_level(&self) -> bool {
        self.detail.is_some_and(|detail| detail.level > 0)
    }

    /// Its size without the data of its shapes, which other nodes may share.
    pub(crate) fn byte_size(&self) -> usize {
        let lists = size_of_val(&*self.weights) + size_of_val(&*self.colliders);
        size_of::<Self>() + self.name.len() + lists + self.extras.byte_size()
    }

    /// The size of `nodes`, with the data of each shape counted once.
    pub(crate) fn total_byte_size(nodes: &[Self]) -> usize {
        let mut counted = FastSet::default();
        let shapes = nodes.iter().flat_map(|node| &node.colliders).map(|it| &it.shape);
        let shapes = shapes.filter(|shape| counted.insert(shape.shared_address()));
        shapes.map(|shape| shape.shared_bytes()).chain(nodes.iter().map(Self::byte_size)).sum()
    }

    /// Moves its mesh, and all that goes with that, to a new child of the same name. `index` is its own.
    pub(crate) fn take_mesh_for_child(&mut self, index: usize) -> Self {
        Self {
            mesh: self.mesh.take(),
            skin: self.skin.take(),
            weights: std::mem::take(&mut self.weights),
            draw: std::mem::take(&mut self.draw),
            detail: self.detail.take(),
            ..Self::new(&*self.name, Some(index), LocalPose::IDENTITY)
        }
    }
}

/// A choice of nodes to place.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// May be empty.
    pub name: String,
    /// Indices of the nodes that are placed, each with all that is below it.
    pub roots: Vec<usize>,
    /// The author's own data.
    pub extras: Extras,
}

/// Primitives that are drawn together.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mesh {
    /// May be empty.
    pub name: String,
    /// One for each material.
    pub primitives: Vec<Primitive>,
    /// Default morph weights; missing ones are 0.
    pub weights: Vec<f32>,
    /// The author's own data.
    pub extras: Extras,
}

/// Geometry with its material.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Primitive {
    /// Primitives that share this `Arc` share one asset.
    pub geometry: Arc<Geometry>,
    /// Index of the material; `None` for the default one.
    pub material: Option<usize>,
    /// Pairs of a variant's index and the material that it uses here.
    pub variants: Vec<(usize, usize)>,
    /// The author's own data.
    pub extras: Extras,
}

impl Primitive {
    /// A primitive with no variants.
    pub fn new(geometry: impl Into<Arc<Geometry>>, material: Option<usize>) -> Self {
        Self {
            geometry: geometry.into(),
            material,
            variants: Vec::new(),
            extras: Extras::default(),
        }
    }
}

/// A texture of a bundle.
#[derive(Clone)]
#[non_exhaustive]
pub struct SceneTexture {
    /// The image's name or file. An image that serves in two roles is listed once for each.
    pub name: String,
    /// The pixels.
    pub texture: Arc<Texture>,
    /// The request that loaded it, if it is a file of its own. Models with the same origin share
    /// one asset.
    pub origin: Option<(AssetPath, TextureSettings)>,
    /// The image inside the model's file that it was decoded from, and the
    /// [fingerprint](Texture::fingerprint) that it had then, or 0 outside a processor's loads.
    #[cfg_attr(not(feature = "ship"), allow(dead_code, reason = "only packing reads it"))]
    pub(crate) encoded: Option<(bytes::Bytes, u128)>,
}

impl std::fmt::Debug for SceneTexture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, texture, origin, .. } = self;
        let mut debug = f.debug_struct("SceneTexture");
        debug.field("name", name).field("texture", texture).field("origin", origin);
        debug.finish_non_exhaustive()
    }
}

impl SceneTexture {
    /// A texture that belongs to this bundle alone.
    pub fn new(name: impl Into<String>, texture: impl Into<Arc<Texture>>) -> Self {
        Self { name: name.into(), texture: texture.into(), origin: None, encoded: None }
    }
}
