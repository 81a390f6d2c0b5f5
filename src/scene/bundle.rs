use std::sync::Arc;

use super::{Camera, Clip, Extras, Geometry, Light, Material, Skin, Texture, TextureSettings};
use crate::base::{path::AssetPath, pose::LocalPose};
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
    /// Names of the material variants.
    pub variants: Vec<String>,
    /// The file's own extras.
    pub extras: Extras,
    /// What the importer left out or repaired.
    pub warnings: Vec<String>,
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
}

impl Asset for SceneBundle {
    fn byte_size(&self) -> usize {
        let primitives = self.meshes.iter().flat_map(|mesh| &mesh.primitives);
        size_of::<Self>()
            + self.nodes.iter().map(Node::byte_size).sum::<usize>()
            + primitives.map(|primitive| primitive.geometry.byte_size()).sum::<usize>()
            + size_of_val(&*self.materials)
            + self.textures.iter().map(|entry| entry.texture.byte_size()).sum::<usize>()
            + self.skins.iter().map(|skin| skin.byte_size()).sum::<usize>()
            + self.clips.iter().map(|clip| clip.byte_size()).sum::<usize>()
    }
}

/// One element of a model's hierarchy.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// Need not be unique; may be empty.
    pub name: String,
    /// Index of the parent node.
    pub parent: Option<usize>,
    /// The rest pose, relative to the parent.
    pub local: LocalPose,
    /// Index of the mesh that it draws.
    pub mesh: Option<usize>,
    /// Index of the skin that poses its mesh, in place of the node's own pose.
    pub skin: Option<usize>,
    /// Morph weights; if empty, the mesh's.
    pub weights: Vec<f32>,
    /// A camera that looks along the node's -Z.
    pub camera: Option<Camera>,
    /// A light that shines along the node's -Z.
    pub light: Option<Light>,
    /// Another model, which is placed at this node.
    pub model: Option<AssetPath>,
    /// The author's own data.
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

    pub(crate) fn byte_size(&self) -> usize {
        size_of::<Self>() + self.name.len() + size_of_val(&*self.weights) + self.extras.byte_size()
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
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SceneTexture {
    /// The image's name or file. An image that serves in two roles is listed once for each.
    pub name: String,
    /// The pixels.
    pub texture: Arc<Texture>,
    /// The request that loaded it, if it is a file of its own. Models with the same origin share
    /// one asset.
    pub origin: Option<(AssetPath, TextureSettings)>,
}

impl SceneTexture {
    /// A texture that belongs to this bundle alone.
    pub fn new(name: impl Into<String>, texture: impl Into<Arc<Texture>>) -> Self {
        Self { name: name.into(), texture: texture.into(), origin: None }
    }
}
