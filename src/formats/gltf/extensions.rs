//! Which extensions this build reads, and the raw ones of each object.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{Document, Raw};
use crate::base::error::{Error, Result};
use crate::import::{Warnings, warnings::kept};
use crate::scene::{Extras, OmissionKind};

pub(super) const DRACO: &str = "KHR_draco_mesh_compression";
pub(super) const IMAGE_LIGHTS: &str = "EXT_lights_image_based";
pub(super) const INSTANCING: &str = "EXT_mesh_gpu_instancing";
pub(super) const LIGHTS: &str = "KHR_lights_punctual";
pub(super) const LOD: &str = "MSFT_lod";
pub(super) const MESHOPT: [&str; 2] = ["KHR_meshopt_compression", "EXT_meshopt_compression"];
/// What our writer adds where glTF has no field.
pub(super) const OWN: &str = "HECS_assets";
pub(super) const POINTER: &str = "KHR_animation_pointer";
pub(super) const TEXTURE_TRANSFORM: &str = "KHR_texture_transform";
pub(super) const VARIANTS: &str = "KHR_materials_variants";
pub(super) const VISIBILITY: &str = "KHR_node_visibility";

pub(super) const IMPLICIT_SHAPES: &str = "KHR_implicit_shapes";
pub(super) const RIGID_BODIES: &str = "KHR_physics_rigid_bodies";
pub(super) const OMI_BODY: &str = "OMI_physics_body";
pub(super) const OMI_COLLIDER: &str = "OMI_collider";
pub(super) const OMI_SHAPE: &str = "OMI_physics_shape";
pub(super) const PHYSICS: [&str; 5] =
    [IMPLICIT_SHAPES, RIGID_BODIES, OMI_BODY, OMI_COLLIDER, OMI_SHAPE];

/// Other sources of a texture, the best first.
pub(super) const IMAGE_SOURCES: [&str; 3] =
    ["KHR_texture_basisu", "EXT_texture_avif", "EXT_texture_webp"];

/// Each with the cargo feature that it needs, and whether this build has that.
const OPTIONAL: [(&str, &str, bool); 4] = [
    (DRACO, "draco", cfg!(feature = "draco")),
    (IMAGE_SOURCES[0], "basisu", cfg!(feature = "basisu")),
    (IMAGE_SOURCES[1], "avif", cfg!(feature = "avif")),
    (IMAGE_SOURCES[2], "webp", cfg!(feature = "webp")),
];

/// Why this build does not read the extension `name`.
pub(super) fn why_unsupported(name: &str) -> Option<String> {
    if let Some((_, feature, built)) = OPTIONAL.iter().find(|optional| optional.0 == name) {
        return (!built).then(|| format!("needs the cargo feature `{feature}`"));
    }
    let plain =
        [IMAGE_LIGHTS, INSTANCING, LIGHTS, LOD, POINTER, TEXTURE_TRANSFORM, VARIANTS, VISIBILITY];
    // These two ask for no work of their own.
    let passive = ["KHR_mesh_quantization", "KHR_xmp_json_ld"];
    let lists: [&[&str]; 5] = [&plain, &passive, &PHYSICS, &MESHOPT, &[OWN]];
    let known = lists.iter().any(|list| list.contains(&name)) || super::material::reads(name);
    (!known).then(|| "is not supported".to_owned())
}

/// Fails if a required extension is not supported. Returns a warning for each optional one that is
/// not.
pub(super) fn check(document: &Document, warnings: &mut Warnings) -> Result<()> {
    if let Some((name, why_unsupported)) =
        document.extensions_required.iter().find_map(|name| Some((name, why_unsupported(name)?)))
    {
        return Err(Error::unsupported(format_args!(
            "the required extension {name} {why_unsupported}"
        )));
    }
    for name in &document.extensions_used {
        let Some(why) = why_unsupported(name) else { continue };
        let warning = format_args!("the extension {name} {why}: its JSON is kept, but not applied");
        let kind = if name.contains("_material") || name.contains("_texture") {
            OmissionKind::Material
        } else {
            OmissionKind::Other
        };
        warnings.add_as(warning, kept(kind, "extensions are not applied", name));
    }
    Ok(())
}

/// The extensions of one object, each parsed on demand.
#[derive(Default, Deserialize)]
#[serde(bound = "'de: 'a")]
pub(super) struct Extensions<'a>(Option<BTreeMap<String, &'a RawValue>>);

impl<'a> Extensions<'a> {
    pub fn has(&self, name: &str) -> bool {
        self.0.as_ref().is_some_and(|all| all.contains_key(name))
    }

    /// `None` too if this build does not read that extension.
    pub fn get<T: Deserialize<'a>>(&self, name: &str) -> Result<Option<T>> {
        match self
            .0
            .as_ref()
            .and_then(|all| all.get(name))
            .filter(|_| why_unsupported(name).is_none())
        {
            Some(raw) => serde_json::from_str(raw.get())
                .map_err(|error| Error::malformed(error).context(name)),
            None => Ok(None),
        }
    }

    /// The object's `extras`, with those of its extensions that the importer does not interpret, or
    /// interprets only in part.
    pub fn with_extras(&self, extras: Raw) -> Extras {
        self.with_extras_and(extras, None)
    }

    /// The same, with one `more` name and its JSON among the extensions.
    pub fn with_extras_and(&self, extras: Raw, more: Option<(&str, &RawValue)>) -> Extras {
        let kept = |name: &str| {
            ["KHR_xmp_json_ld", LOD].contains(&name)
                || PHYSICS.contains(&name)
                || why_unsupported(name).is_some()
        };
        let own = self.0.iter().flatten().map(|(name, json)| (name.as_str(), *json));
        let rest: BTreeMap<_, _> = own.filter(|(name, _)| kept(name)).chain(more).collect();
        let rest = (!rest.is_empty()).then(|| serde_json::to_string(&rest).ok()).flatten();
        Extras::new(extras.map(RawValue::get), rest.as_deref())
    }
}
