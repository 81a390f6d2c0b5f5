//! Collecting a model's parts into a bundle.

use std::{borrow::Borrow, fmt, hash::Hash, sync::Arc};

use smallvec::SmallVec;

use super::{
    TextureSet, Warnings,
    environment::Sky,
    geometry_use::{self, GeometryUse},
    lights,
    surface::Surface,
};
use crate::base::{budget::Budget, error::Result, hash::FastMap};
use crate::load::context::LoadContext;
use crate::scene::{Clip, Material, Mesh, Node, Primitive, SceneBundle, Skin, TextureSlot};
use crate::store::Asset;

/// Builds the [`SceneBundle`] of one import. It keeps each mesh and material once, and counts what
/// is added against the load's [`Limits`](crate::Limits).
///
/// `K` is what the format knows a material by, such as its name or its index.
///
/// ```
/// # use hecs_assets::{import::SceneBuilder, scene::*, *};
/// async fn fence(post: std::sync::Arc<Geometry>, context: &LoadContext) -> Result<SceneBundle> {
///     let mut scene = SceneBuilder::new(context);
///     let wood = scene.add_material("wood", Material::default())?;
///     for x in 0..10 {
///         // All ten nodes get the same mesh.
///         let mesh = scene.add_mesh("post", &[], [Primitive::new(post.clone(), Some(wood))])?;
///         let pose = LocalPose::from_xyz(f64::from(x), 0.0, 0.0);
///         scene.add_node(Node::new("post", None, pose).with_mesh(mesh))?;
///     }
///     Ok(scene.finish().await)
/// }
/// ```
pub struct SceneBuilder<K = String> {
    /// The images. A material refers to one by the index that this gives it.
    pub textures: TextureSet,
    /// What was left out or repaired.
    pub warnings: Warnings,
    pub(crate) sky: Sky,
    /// What has been added so far.
    pub(crate) bundle: SceneBundle,
    pub(crate) budget: Budget,
    meshes: FastMap<MeshKey, usize>,
    materials: FastMap<K, usize>,
    default_material: Option<usize>,
    fallbacks: Vec<Fallback>,
    /// By material. The geometry of any other stays as it is.
    geometry_uses: FastMap<usize, GeometryUse>,
    /// How many primitives the nodes draw. Each becomes an entity.
    primitives_drawn: usize,
    /// The nodes whose meshes alone are to be hidden.
    hidden_meshes: Vec<usize>,
    /// The model's own file.
    pub(crate) file: String,
}

/// The address of each primitive's geometry, which the bundle keeps alive, and its material.
type MeshKey = SmallVec<[(usize, Option<usize>); 2]>;

/// The factors that a material gets where its textures turn out to be missing.
struct Fallback {
    material: usize,
    base_color: [f32; 4],
    metallic: f32,
    roughness: f32,
    emissive: [f32; 3],
}

impl<K: Eq + Hash> SceneBuilder<K> {
    /// An empty scene for the model that `context` loads.
    pub fn new(context: &LoadContext) -> Self {
        Self {
            textures: TextureSet::new(context),
            warnings: Warnings::default(),
            sky: Sky::new(context),
            bundle: SceneBundle::default(),
            budget: context.budget().clone(),
            meshes: FastMap::default(),
            materials: FastMap::default(),
            default_material: None,
            fallbacks: Vec::new(),
            geometry_uses: FastMap::default(),
            primitives_drawn: 0,
            hidden_meshes: Vec::new(),
            file: context.path().file().to_owned(),
        }
    }

    /// Counts `count` items of `size` bytes against [`Limits::decoded_bytes`](crate::Limits). Call
    /// it before allocating vertices, keys or anything else whose count comes from the file.
    ///
    /// # Errors
    /// [`TooLarge`](crate::ErrorKind::TooLarge) if the load would pass that limit.
    pub fn count_bytes(&self, count: usize, size: usize) -> Result<()> {
        self.budget.spend(count, size)
    }

    /// Appends `node` and returns its index.
    ///
    /// # Errors
    /// [`TooLarge`](crate::ErrorKind::TooLarge) past the limit on nodes or on decoded bytes.
    pub fn add_node(&mut self, node: Node) -> Result<usize> {
        self.budget.limits.check_nodes(self.bundle.nodes.len() + 1)?;
        self.count_bytes(1, node.byte_size())?;
        Ok(self.bundle.add_node(node))
    }

    /// Appends the nodes that a file lists itself, checking the limits once for all. Their names
    /// and extras are not counted, since they are no larger than in the file.
    pub(crate) fn add_nodes(&mut self, mut nodes: Vec<Node>) -> Result<()> {
        self.budget.limits.check_nodes(self.bundle.nodes.len() + nodes.len())?;
        self.count_bytes(nodes.len(), size_of::<Node>())?;
        if self.bundle.nodes.is_empty() {
            self.bundle.nodes = nodes;
        } else {
            self.bundle.nodes.append(&mut nodes);
        }
        Ok(())
    }

    /// The nodes so far, by index: for a parent or a skin that is known only later.
    pub fn nodes_mut(&mut self) -> &mut [Node] {
        &mut self.bundle.nodes
    }

    /// Hides the mesh of `node`, but not its children or its light, as [`Node::hidden`] would. If
    /// it has any, [`finish`](Self::finish) moves the mesh to a new hidden child of the same name.
    pub fn hide_mesh(&mut self, node: usize) {
        self.hidden_meshes.push(node);
    }

    /// Gives colliders to the nodes with Unreal's and Godot's names for collision meshes, and hides
    /// the meshes that are only that.
    pub(crate) fn add_colliders_by_name(&mut self) -> Result<()> {
        self.hidden_meshes.append(&mut self.bundle.add_colliders_by_name(&self.budget)?);
        Ok(())
    }

    /// Returns the index of a mesh of these `primitives`, for one node to draw. `weights` are its
    /// default morph weights.
    ///
    /// Calls with the same geometry (the same `Arc`), materials and weights share one mesh, which
    /// has the name from the first call.
    ///
    /// # Errors
    /// [`TooLarge`](crate::ErrorKind::TooLarge) past the limit on decoded bytes, or if the
    /// primitives of all calls together are past the limit on nodes.
    pub fn add_mesh(
        &mut self,
        name: &str,
        weights: &[f32],
        primitives: impl IntoIterator<Item = Primitive>,
    ) -> Result<usize> {
        let primitives: SmallVec<[Primitive; 2]> = primitives.into_iter().collect();
        self.primitives_drawn += primitives.len();
        self.budget.limits.check_nodes(self.primitives_drawn)?;
        let key: MeshKey =
            primitives.iter().map(|it| (Arc::as_ptr(&it.geometry).addr(), it.material)).collect();
        if let Some(&index) = self.meshes.get(&key) {
            let known = &self.bundle.meshes[index];
            let mut pairs = known.primitives.iter().zip(&primitives);
            if known.weights == weights
                && pairs.all(|(a, b)| a.variants == b.variants && a.extras == b.extras)
            {
                return Ok(index);
            }
        }
        self.count_bytes(1, name.len() + size_of_val(weights) + size_of_val(&*primitives))?;
        let index = self.bundle.meshes.len();
        // Meshes with no primitives differ only in their names, so they are not shared.
        if !key.is_empty() {
            self.meshes.insert(key, index);
        }
        self.bundle.meshes.push(Mesh {
            name: name.to_owned(),
            primitives: primitives.into_vec(),
            weights: weights.to_vec(),
            ..Mesh::default()
        });
        Ok(index)
    }

    /// How extras name the mesh `index`: the labels of each primitive's geometry and material.
    pub(crate) fn mesh_json(&self, index: usize) -> serde_json::Value {
        let primitives = self.bundle.meshes[index].primitives.iter().enumerate();
        let primitives = primitives.map(|(number, primitive)| {
            let material = primitive.material.map(|material| format!("Material{material}"));
            serde_json::json!({ "geometry": format!("Mesh{index}/Primitive{number}"), "material": material })
        });
        serde_json::json!({ "mesh": Vec::from_iter(primitives) })
    }

    /// The index of the material that was added as `key`. Ask first to avoid reading one twice.
    pub fn find_material<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<usize>
    where
        K: Borrow<Q>,
    {
        self.materials.get(key).copied()
    }

    /// Adds `material`, unless one has this `key` already, and returns the index for `key`. Its
    /// bindings hold indices from [`textures`](Self::textures).
    ///
    /// # Errors
    /// [`TooLarge`](crate::ErrorKind::TooLarge) past the limit on decoded bytes.
    pub fn add_material(&mut self, key: K, material: Material<usize>) -> Result<usize> {
        if let Some(index) = self.find_material(&key) {
            return Ok(index);
        }
        self.count_bytes(1, size_of_val(&material) + material.name.len())?;
        let index = self.push_material(material);
        self.materials.insert(key, index);
        Ok(index)
    }

    /// Like [`add_material`](Self::add_material), for a material that its images will complete.
    pub(crate) fn add_surface(&mut self, key: K, surface: Surface) -> Result<usize> {
        if let Some(index) = self.find_material(&key) {
            return Ok(index);
        }
        self.count_bytes(1, surface.maps.byte_size())?;
        let index = self.add_material(key, surface.material)?;
        self.textures.maps.push((index, surface.maps));
        self.set_geometry_use(index, surface.geometry_use);
        Ok(index)
    }

    /// Says how the material `index` uses the geometry that it is on.
    pub(crate) fn set_geometry_use(&mut self, index: usize, geometry_use: GeometryUse) {
        self.geometry_uses.insert(index, geometry_use);
    }

    /// The same, for a material that may have been added with its own use.
    pub(crate) fn set_geometry_use_if_unset(&mut self, index: usize, geometry_use: GeometryUse) {
        self.geometry_uses.entry(index).or_insert(geometry_use);
    }

    /// Gives the factors that the material `index` takes where a texture turns out to be missing:
    /// the base colour, metalness, roughness and emission of `untextured`.
    ///
    /// Use it where a texture replaces a value instead of multiplying it. Without this call, the
    /// material keeps its base colour and roughness, and is neither metal nor glows.
    pub fn set_fallback(&mut self, index: usize, untextured: &Material<usize>) {
        let Material { base_color, metallic, roughness, emissive, .. } = *untextured;
        self.fallbacks.push(Fallback {
            material: index,
            base_color,
            metallic,
            roughness,
            emissive,
        });
    }

    /// The index of a matte white material, for faces that have none. A primitive with no material
    /// at all gets glTF's default, which is metal.
    pub fn default_material(&mut self) -> usize {
        self.default_material_or(|| Material {
            metallic: 0.0,
            roughness: 0.5,
            ..Material::default()
        })
    }

    /// Like [`default_material`](Self::default_material), for a format that has its own default.
    pub(crate) fn default_material_or(&mut self, make: impl FnOnce() -> Material<usize>) -> usize {
        let index = self.default_material.unwrap_or_else(|| self.push_material(make()));
        self.default_material = Some(index);
        index
    }

    /// Makes `key` stand for the default material, because its own cannot be read.
    pub(crate) fn use_default_material_for(&mut self, key: K) -> usize {
        let index = self.default_material();
        self.materials.insert(key, index);
        index
    }

    fn push_material(&mut self, material: Material<usize>) -> usize {
        self.bundle.materials.push(material);
        self.bundle.materials.len() - 1
    }

    /// Returns the index of `skin`. It is shared with the skin before it if the two are equal, as
    /// those of one character's meshes often are.
    ///
    /// # Errors
    /// [`TooLarge`](crate::ErrorKind::TooLarge) past the limit on decoded bytes.
    pub fn add_skin(&mut self, skin: Skin) -> Result<usize> {
        self.count_bytes(1, skin.byte_size())?;
        if self.bundle.skins.last().is_none_or(|last| **last != skin) {
            self.bundle.skins.push(Arc::new(skin));
        }
        Ok(self.bundle.skins.len() - 1)
    }

    /// Appends a clip. Its channels may share their keys, so [`count_bytes`](Self::count_bytes) those.
    pub fn add_clip(&mut self, clip: Clip) {
        self.bundle.clips.push(Arc::new(clip));
    }

    /// Waits for the images, and returns the bundle. An image that is missing or damaged becomes a
    /// warning, and its materials go without it.
    pub async fn finish(self) -> SceneBundle {
        let Self { textures, sky, warnings, mut bundle, fallbacks, geometry_uses, budget, .. } =
            self;
        bundle.hide_meshes(&self.hidden_meshes);
        bundle.clips = bundle.clips_with_morph_names();
        warnings.append_to(&mut bundle);
        geometry_use::adapt(&mut bundle.meshes, &geometry_uses, &budget);
        for light in bundle.nodes.iter_mut().filter_map(|node| node.light.as_mut()) {
            lights::remove_negative(light);
        }
        textures.finish(&mut bundle).await;
        sky.finish(&mut bundle).await;
        for omission in bundle.omissions.iter_mut().filter(|it| it.file.is_empty()) {
            omission.file.clone_from(&self.file);
        }
        for fallback in fallbacks {
            if let Some(material) = bundle.materials.get_mut(fallback.material) {
                fallback.apply(material);
            }
        }
        bundle
    }
}

impl Fallback {
    fn apply(&self, material: &mut Material<usize>) {
        if material.texture(TextureSlot::BaseColor).is_none() {
            material.base_color = self.base_color;
        }
        if material.texture(TextureSlot::MetallicRoughness).is_none() {
            material.metallic = self.metallic;
            material.roughness = self.roughness;
        }
        if material.texture(TextureSlot::Emissive).is_none() {
            material.emissive = self.emissive;
        }
    }
}

impl<K> fmt::Debug for SceneBuilder<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SceneBuilder")
            .field("nodes", &self.bundle.nodes.len())
            .finish_non_exhaustive()
    }
}
