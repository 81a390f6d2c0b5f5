//! Decoding the assets that a saved scene holds.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::de::DeserializeOwned;

use crate::base::{
    budget::Budget,
    error::{Error, Result},
    limits::Limits,
};
use crate::formats::stored::{
    Stored,
    colliders::{self, CollidersJson},
    container::{self, Blob, Kind},
};
use crate::scene::{
    AnimationGraph, Clip, ColliderShape, Geometry, Material, Mesh, Primitive, Scene, SceneBundle,
    Skin, Texture,
    saved::assets::{AssetRef, EmbeddedAsset, EmbeddedModel},
};

/// An embedded asset, decoded and checked.
pub(crate) enum Decoded<'a> {
    Material(&'a Material<AssetRef>),
    Texture(Arc<Texture>),
    Geometry(Arc<Geometry>),
    Skin(Arc<Skin>),
    Clip(Arc<Clip>),
    Graph(AnimationGraph),
    Shape(&'a ColliderShape),
    /// The bundle shares its geometry, skins and clips with earlier entries. Its materials are
    /// blank, and it has no textures: the first field names the real ones.
    Model(&'a EmbeddedModel, Box<SceneBundle>),
    /// A path, and the index of an earlier material, texture, geometry, skin or clip.
    Edit(&'a AssetRef, usize),
}

pub(crate) fn to_text(stored_file: &[u8]) -> String {
    BASE64_STANDARD.encode(stored_file)
}

pub(crate) fn decode_all<'a>(
    assets: &'a [EmbeddedAsset],
    limits: &Limits,
) -> Result<Vec<Decoded<'a>>> {
    let mut decoded = Vec::new();
    // One budget for them all.
    let budget = Budget::new(*limits);
    for (index, asset) in assets.iter().enumerate() {
        let next = decode(asset, &decoded, &budget);
        decoded.push(next.map_err(|error| error.context(format_args!("asset {index}")))?);
    }
    Ok(decoded)
}

fn open_kind<J: DeserializeOwned>(kind: Kind, text: &str, budget: &Budget) -> Result<(J, Blob)> {
    let bytes = BASE64_STANDARD.decode(text).map_err(Error::malformed)?;
    let (json, mut blob) = container::open(kind, &bytes.into(), &budget.limits)?;
    blob.budget = budget.clone();
    Ok((json, blob))
}

fn decode<'a>(
    asset: &'a EmbeddedAsset,
    earlier: &[Decoded],
    budget: &Budget,
) -> Result<Decoded<'a>> {
    fn open<T: Stored>(text: &str, budget: &Budget) -> Result<(T::Json, Blob)> {
        open_kind(T::KIND, text, budget)
    }
    Ok(match asset {
        EmbeddedAsset::Material(material) => Decoded::Material(material),
        EmbeddedAsset::Texture(text) => {
            let (json, blob) = open::<Texture>(text, budget)?;
            Decoded::Texture(Arc::new(json.read(&blob)?))
        }
        EmbeddedAsset::Geometry(text) => {
            let (json, blob) = open::<Geometry>(text, budget)?;
            let geometry = json.read(&blob)?;
            geometry.validate()?;
            Decoded::Geometry(Arc::new(geometry))
        }
        EmbeddedAsset::Skin(text) => {
            let (json, blob) = open::<Skin>(text, budget)?;
            Decoded::Skin(Arc::new(json.read(&blob)?))
        }
        EmbeddedAsset::Clip(text) => {
            let (json, blob) = open::<Clip>(text, budget)?;
            Decoded::Clip(Arc::new(json.read_one(&blob)?))
        }
        EmbeddedAsset::Graph(text) => Decoded::Graph(AnimationGraph::from_ron(text)?),
        EmbeddedAsset::Shape(shape) => shape.validate().map(|()| Decoded::Shape(shape))?,
        EmbeddedAsset::Model(model) => {
            budget.limits.check_nodes(model.nodes.len())?;
            Decoded::Model(model, Box::new(bundle_of(model, earlier, budget)?))
        }
        EmbeddedAsset::Edit { of, value } => {
            use Decoded::{Clip, Geometry, Material, Skin, Texture};
            match (of, earlier.get(*value)) {
                (
                    AssetRef::Path(_) | AssetRef::WithSettings { .. },
                    Some(Material(_) | Texture(_) | Geometry(_) | Skin(_) | Clip(_)),
                ) => Decoded::Edit(of, *value),
                _ => return Err(Error::malformed("an edit needs a path, and an earlier value")),
            }
        }
    })
}

fn bundle_of(model: &EmbeddedModel, earlier: &[Decoded], budget: &Budget) -> Result<SceneBundle> {
    let part = |asset: &AssetRef| match asset {
        AssetRef::Embedded(index) => earlier.get(*index),
        _ => None,
    };
    let not_held = || Error::malformed("a model's geometry, skins and clips must be in the scene");
    let mut bundle = SceneBundle {
        nodes: model.nodes.clone(),
        materials: vec![Material::default(); model.materials.len()],
        variants: model.variants.clone(),
        extras: model.extras.clone(),
        ..SceneBundle::default()
    };
    if let Some(text) = &model.collision {
        let (json, blob) = open_kind::<CollidersJson>(colliders::KIND, text, budget)?;
        json.read_into(&mut bundle.nodes, &blob)?;
    }
    bundle.scenes.extend(model.roots.clone().map(|roots| Scene { roots, ..Scene::default() }));
    for mesh in &model.meshes {
        let mut primitives = Vec::new();
        for primitive in &mesh.primitives {
            let Some(Decoded::Geometry(geometry)) = part(&primitive.geometry) else {
                return Err(not_held());
            };
            let variants = primitive.variants.clone();
            primitives.push(Primitive {
                variants,
                ..Primitive::new(geometry.clone(), primitive.material)
            });
        }
        bundle.meshes.push(Mesh { primitives, weights: mesh.weights.clone(), ..Mesh::default() });
    }
    for skin in &model.skins {
        let Some(Decoded::Skin(skin)) = part(skin) else { return Err(not_held()) };
        bundle.skins.push(skin.clone());
    }
    for clip in &model.clips {
        let Some(Decoded::Clip(clip)) = part(clip) else { return Err(not_held()) };
        bundle.clips.push(clip.clone());
    }
    bundle.validate()?;
    Ok(bundle)
}
