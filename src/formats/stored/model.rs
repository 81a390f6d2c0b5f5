use std::sync::Arc;

use futures::future::Either;
use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::{
    Stored,
    clip::{ClipsJson, SkinJson},
    colliders::CollidersJson,
    container::{Blob, Kind, Span},
    geometry::GeometryJson,
    item_at,
    texture::TextureJson,
};
use crate::base::{
    error::{Error, Result},
    format::is_default,
    path::AssetPath,
    pose::LocalPose,
};
use crate::import::TextureSet;
use crate::load::context::LoadContext;
use crate::scene::{
    Environment, Extras, Geometry, Material, Mesh, Node, Omission, Primitive, Scene, SceneBundle,
    TextureRole, TextureSettings,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct ModelJson {
    /// Without their poses and colliders.
    pub nodes: Vec<Node>,
    /// Thirteen `f64` a node: translation, rotation, scale, shear.
    pub poses: Span,
    #[serde(default, skip_serializing_if = "CollidersJson::is_empty")]
    pub collision: CollidersJson,
    pub scenes: Vec<SceneJson>,
    pub default_scene: usize,
    pub geometries: Vec<GeometryJson>,
    pub meshes: Vec<MeshJson>,
    pub materials: Vec<Material<usize>>,
    pub textures: Vec<(String, TextureEntry)>,
    pub skins: Vec<SkinJson>,
    pub animation: ClipsJson,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment<TextureJson>>,
    pub variants: Vec<String>,
    pub extras: Extras,
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omissions: Vec<Omission>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub graphs: Vec<(String, String)>,
    #[serde(default)]
    pub sizes: PartSizes,
}

/// For reports: the bytes of the blob that hold colliders, geometry, textures and animation.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PartSizes(pub u64, pub u64, pub u64, pub u64);

#[derive(Serialize, Deserialize)]
pub(crate) struct SceneJson {
    pub name: String,
    pub roots: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub extras: Extras,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct MeshJson {
    pub name: String,
    pub primitives: Vec<PrimitiveJson>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub weights: Vec<f32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub extras: Extras,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PrimitiveJson {
    pub geometry: usize,
    pub material: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub variants: Vec<(usize, usize)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub extras: Extras,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum TextureEntry {
    Embedded(TextureJson),
    /// An image file as it was inside the model's source.
    Image(Span, TextureRole),
    /// A path from the root of the model's source.
    File(String, TextureRole),
}

/// Completes a node of the JSON with what is stored apart from it.
fn read_node(node: Node, pose: &[f64; 13], own_path: &AssetPath) -> Node {
    let local = LocalPose {
        translation: DVec3::from_slice(pose),
        rotation: DQuat::from_slice(&pose[3..]),
        scale: DVec3::from_slice(&pose[7..]),
        shear: DVec3::from_slice(&pose[10..]),
    };
    let model = node.model.map(|model| model.or_in_source_of(own_path));
    Node { local, model, ..node }
}

/// The nodes of a stored model, without their colliders, and without its geometry and textures.
#[cfg(feature = "ship")]
pub(crate) fn read_nodes(
    bytes: &crate::source::bytes::Bytes,
    path: &AssetPath,
    limits: &crate::base::limits::Limits,
) -> Result<Vec<Node>> {
    #[derive(Deserialize)]
    struct Nodes {
        nodes: Vec<Node>,
        poses: Span,
    }
    let (json, blob): (Nodes, _) =
        crate::formats::stored::container::open(SceneBundle::KIND, bytes, limits)?;
    let poses = blob.array::<[f64; 13]>(json.poses)?;
    Ok(json.nodes.into_iter().zip(&poses).map(|(node, pose)| read_node(node, pose, path)).collect())
}

/// Reads the large geometries side by side.
async fn read_geometries(
    all: Vec<GeometryJson>,
    blob: &Arc<Blob>,
    context: &LoadContext,
) -> Result<Vec<Arc<Geometry>>> {
    let is_alone = all.len() == 1;
    let start = |json: GeometryJson| {
        let (is_slow, blob) = (json.is_slow_to_read(), blob.clone());
        let read = move || json.read(&blob);
        match is_slow && !is_alone {
            true => Either::Left(context.spawn(read)),
            false => Either::Right(async move { read() }),
        }
    };
    let mut geometries = Vec::with_capacity(all.len());
    for reading in Vec::from_iter(all.into_iter().map(start)) {
        geometries.push(Arc::new(reading.await?));
    }
    Ok(geometries)
}

impl Stored for SceneBundle {
    const KIND: Kind = Kind { magic: *b"HECSMODL", name: "stored model" };
    /// Includes the importers' extensions. A packed model keeps its name, and labels and guessed
    /// types must work in a build without its importer.
    const EXTENSIONS: &[&str] = &[
        "model",
        "gltf",
        "glb",
        "fbx",
        "obj",
        "usd",
        "usda",
        "usdc",
        "usdz",
        "prefab",
        "unity",
        "unitypackage",
        "tscn",
        "scn",
        "uasset",
        "umap",
        "anim",
        "controller",
        "overridecontroller",
    ];
    type Json = ModelJson;

    async fn read(json: ModelJson, blob: Blob, context: &LoadContext) -> Result<Self> {
        let (blob, mut textures) = (Arc::new(blob), TextureSet::new(context));
        textures.keep_unused();
        let places = json.textures.into_iter().map(|(name, entry)| match entry {
            TextureEntry::File(file, role) => {
                textures.add_file(&name, context.path().with_file(&file), role)
            }
            TextureEntry::Image(span, role) => match blob.bytes(span) {
                Ok(file) => textures.add_encoded(&name, file, role),
                Err(error) => textures.add_decoded(&name, Err(error)),
            },
            TextureEntry::Embedded(texture) => {
                let blob = blob.clone();
                let device = texture.ktx2.map(|_| context.unbaked_settings::<TextureSettings>());
                textures.add_with(&name, move || {
                    texture.read_for(&device.transpose()?.unwrap_or_default().formats, &blob)
                })
            }
        });
        let places: Vec<_> = places.collect();
        // After the textures, which keep the other workers busy while this decodes the clips' tables.
        let clips = json.animation.start_reading(&blob, context)?;
        let mut materials = json.materials;
        for binding in materials.iter_mut().flat_map(|material| &mut material.textures) {
            binding.texture = *item_at("texture", &places, binding.texture)?;
        }

        let poses = blob.array::<[f64; 13]>(json.poses)?;
        if poses.len() != json.nodes.len() {
            return Err(Error::malformed("each node needs one pose"));
        }
        let geometries = read_geometries(json.geometries, &blob, context).await?;
        let primitive = |PrimitiveJson { geometry, material, variants, extras }| {
            let geometry = item_at("geometry", &geometries, geometry)?.clone();
            Ok(Primitive { geometry, material, variants, extras })
        };
        let mesh = |MeshJson { name, primitives, weights, extras }| {
            let primitives = primitives.into_iter().map(primitive).collect::<Result<_>>()?;
            Ok(Mesh { name, primitives, weights, extras })
        };
        let scene = |SceneJson { name, roots, extras }| Scene { name, roots, extras };
        let nodes = json.nodes.into_iter().zip(&poses);
        let skins = json.skins.into_iter().map(|skin| skin.read(&blob).map(Arc::new));
        let mut bundle = Self {
            nodes: nodes.map(|(node, pose)| read_node(node, pose, context.path())).collect(),
            scenes: json.scenes.into_iter().map(scene).collect(),
            default_scene: json.default_scene,
            meshes: json.meshes.into_iter().map(mesh).collect::<Result<_>>()?,
            materials,
            textures: Vec::new(),
            skins: skins.collect::<Result<_>>()?,
            clips: clips.await?.into_iter().map(Arc::new).collect(),
            environment: json.environment.map(|stored| stored.read(&blob)).transpose()?,
            variants: json.variants,
            extras: json.extras,
            warnings: json.warnings,
            omissions: json.omissions,
            graphs: json.graphs,
        };
        json.collision.read_into(&mut bundle.nodes, &blob)?;
        textures.finish(&mut bundle).await;
        Ok(bundle)
    }
}
