use std::sync::Arc;

use super::{clip, colliders::take_colliders, container::BlobWriter, keys};
use crate::base::{error::Result, hash::FastMap, path::AssetPath, pose::LocalPose};
use crate::formats::stored::{
    Stored,
    geometry::GeometryJson,
    model::{MeshJson, ModelJson, PartSizes, PrimitiveJson, SceneJson, TextureEntry},
};
use crate::scene::{Geometry, Mesh, Node, Primitive, Scene, SceneBundle, SceneTexture};

/// The textures from files that `is_shipped` accepts are named, and the others embedded.
/// `bundle` must be valid.
pub(crate) fn write(
    bundle: &SceneBundle,
    mut blob: BlobWriter,
    has_quantized_clips: bool,
    is_shipped: impl Fn(&AssetPath) -> bool,
    write_geometry: impl Fn(&Geometry, &mut BlobWriter) -> Result<GeometryJson>,
    mut write_texture: impl FnMut(&SceneTexture, &mut BlobWriter) -> Result<TextureEntry>,
) -> Result<Vec<u8>> {
    // No `..` in these patterns: a field that is added must be stored.
    let SceneBundle {
        nodes,
        scenes,
        default_scene,
        meshes,
        materials,
        textures,
        skins,
        clips,
        environment,
        variants,
        extras,
        warnings,
        omissions,
        graphs,
    } = bundle;
    let mut counted = 0;
    let mut growth = |blob: &BlobWriter| blob.size() - std::mem::replace(&mut counted, blob.size());
    let (mut nodes, poses): (Vec<_>, Vec<_>) = nodes.iter().cloned().map(write_node).unzip();
    let collision = take_colliders(&mut nodes, &mut blob);
    let collider_bytes = growth(&blob);

    let (mut geometries, mut numbers) = (Vec::new(), FastMap::default());
    for primitive in meshes.iter().flat_map(|mesh| &mesh.primitives) {
        let next = geometries.len();
        if *numbers.entry(Arc::as_ptr(&primitive.geometry)).or_insert(next) == next {
            geometries.push(write_geometry(&primitive.geometry, &mut blob)?);
        }
    }
    let geometry_bytes = growth(&blob);
    let primitive = |Primitive { geometry, material, variants, extras }| PrimitiveJson {
        geometry: numbers[&Arc::as_ptr(&geometry)],
        material,
        variants,
        extras,
    };
    let mesh = |Mesh { name, primitives, weights, extras }| {
        let primitives = primitives.into_iter().map(primitive).collect();
        MeshJson { name, primitives, weights, extras }
    };
    let textures = textures.iter().map(|texture| {
        let SceneTexture { name, origin, .. } = texture;
        let entry = match origin.as_ref().filter(|(path, _)| is_shipped(path)) {
            Some((path, settings)) => TextureEntry::File(path.file().to_owned(), settings.role),
            None => write_texture(texture, &mut blob).map_err(|error| error.context(name))?,
        };
        Ok((name.clone(), entry))
    });
    let textures = textures.collect::<Result<_>>()?;
    let environment = environment.as_ref().map(|it| super::environment(it, &mut blob));
    let texture_bytes = growth(&blob);
    let skins = skins.iter().map(|skin| clip::write_skin(skin, &mut blob)).collect();
    let animation =
        keys::write_clips(clips.iter().map(Arc::as_ref), has_quantized_clips, &mut blob);
    let sizes = PartSizes(collider_bytes, geometry_bytes, texture_bytes, growth(&blob));
    let scene = |Scene { name, roots, extras }| SceneJson { name, roots, extras };
    let json = ModelJson {
        nodes,
        poses: blob.array(&poses),
        collision,
        scenes: scenes.iter().cloned().map(scene).collect(),
        default_scene: *default_scene,
        geometries,
        meshes: meshes.iter().cloned().map(mesh).collect(),
        materials: materials.clone(),
        textures,
        skins,
        animation,
        environment,
        variants: variants.clone(),
        extras: extras.clone(),
        warnings: warnings.clone(),
        omissions: omissions.clone(),
        graphs: graphs.clone(),
        sizes,
    };
    blob.finish(SceneBundle::KIND, &json)
}

fn write_node(mut node: Node) -> (Node, [f64; 13]) {
    let LocalPose { translation, rotation, scale, shear } = std::mem::take(&mut node.local);
    let mut pose = [0.0; 13];
    translation.write_to_slice(&mut pose);
    rotation.write_to_slice(&mut pose[3..]);
    scale.write_to_slice(&mut pose[7..]);
    shear.write_to_slice(&mut pose[10..]);
    (node, pose)
}
