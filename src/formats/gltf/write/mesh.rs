//! Meshes, their primitives, and material variants.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    extras, label,
    object::Object,
    output::{Output, Usage},
    vertices::{self, Needs},
};
use crate::base::{
    error::Result,
    hash::{FastMap, FastSet},
};
use crate::formats::gltf::extensions::VARIANTS;
use crate::scene::{Mesh, Primitive, SceneBundle, TextureSlot};

pub(super) fn meshes(
    bundle: &SceneBundle,
    root: &mut Object,
    out: &mut Output,
) -> Result<Vec<Object>> {
    let mut written = FastMap::default();
    let mut meshes = Vec::new();
    for (index, mesh) in bundle.meshes.iter().enumerate() {
        let part = &label("mesh", index, &mesh.name);
        let mut primitives = Vec::new();
        let targets = mesh.morph_names().len();
        for primitive in &mesh.primitives {
            let needs = needs(bundle, primitive, targets);
            let key = (Arc::as_ptr(&primitive.geometry), needs);
            let mut object = match written.get(&key) {
                Some(known) => Object::clone(known),
                None => vertices::primitive(&primitive.geometry, needs, part, out)
                    .map_err(|error| error.context(part))?,
            };
            written.entry(key).or_insert_with(|| object.clone());
            object.set_some("material", primitive.material);
            add_variants(&mut object, primitive, out);
            extras::add(&mut object, &primitive.extras, part, out);
            primitives.push(object);
        }
        if primitives.is_empty() {
            // glTF has no empty mesh. This one keeps the indices of the others; no node draws it.
            let point = Object::of("POSITION", out.floats(Usage::Positions, &[0.0; 3], 3));
            primitives.push(Object::of("attributes", point).with("mode", gltf::json::mesh::POINTS));
        }
        let mut object = Object::named(&mesh.name).with("primitives", primitives);
        object.set_list("weights", &weights(&mesh.weights, mesh));
        extras::add(&mut object, &mesh.extras, part, out);
        let names = Vec::from_iter(mesh.morph_names());
        let listed: Option<Vec<String>> = mesh.extras.get("targetNames").ok().flatten();
        if names.iter().any(|name| !name.is_empty()) && listed.is_none_or(|it| it != names) {
            extras::add_member(&mut object, ("targetNames", names), part, out);
        }
        meshes.push(object);
    }
    if !bundle.variants.is_empty() {
        let variants = Vec::from_iter(bundle.variants.iter().map(|name| Object::of("name", name)));
        out.extend(root, VARIANTS, Object::of("variants", variants));
    }
    Ok(meshes)
}

/// One for each morph target of `mesh`, or none if none are `given`.
pub(super) fn weights(given: &[f32], mesh: &Mesh) -> Vec<f32> {
    let count = if given.is_empty() { 0 } else { mesh.morph_names().len() };
    (0..count).map(|at| given.get(at).copied().filter(|it| it.is_finite()).unwrap_or(0.0)).collect()
}

fn needs(bundle: &SceneBundle, primitive: &Primitive, morph_targets: usize) -> Needs {
    let used = primitive.material.into_iter().chain(primitive.variants.iter().map(|it| it.1));
    let used = used.map(|material| &bundle.materials[material]);
    let bindings = used.clone().flat_map(|material| &material.textures);
    // glTF has readers make tangents only from a normal map's coordinates.
    let lacks_normal_map = used.clone().any(|material| {
        let has = |slot| material.texture(slot).is_some();
        let is_directed = has(TextureSlot::Anisotropy) || has(TextureSlot::ClearcoatNormal);
        (is_directed || material.anisotropy.is_some()) && !has(TextureSlot::Normal)
    });
    Needs {
        morph_targets,
        last_uv_set: bindings.map(|binding| binding.uv_set).max(),
        tangents: primitive.tangent_uv_set(&bundle.materials).filter(|_| lacks_normal_map),
    }
}

fn add_variants(object: &mut Object, primitive: &Primitive, out: &mut Output) {
    let mut by_material = BTreeMap::<usize, Vec<usize>>::new();
    let mut seen = FastSet::default();
    for &(variant, material) in primitive.variants.iter().filter(|it| seen.insert(it.0)) {
        by_material.entry(material).or_default().push(variant);
    }
    let mapping =
        |(material, variants)| Object::of("material", material).with("variants", variants);
    let mappings = Vec::from_iter(by_material.into_iter().map(mapping));
    if !mappings.is_empty() {
        out.extend(object, VARIANTS, Object::of("mappings", mappings));
    }
}
