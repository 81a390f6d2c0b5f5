//! Assets as the bytes of our own formats.

mod clip;
pub(super) mod container;
mod geometry;
pub(super) mod model;

use serde::Serialize;

use self::container::BlobWriter;
use super::{ProcessSettings, textures};
use crate::base::{
    error::{Error, Result},
    format::stamped,
    path::AssetPath,
};
use crate::formats::{
    saved::parse_material,
    stored::{Stored, texture::TextureJson},
};
use crate::scene::{Clip, Geometry, Material, SavedScene, SceneBundle, Skin, Texture};
use crate::source::Sidecar;

/// What [`encode`](super::encode()) and [`save`](super::save) take. Each loads again from a file with
/// the extension beside it.
///
/// | type | extension |
/// | --- | --- |
/// | [`SceneBundle`] | `model` |
/// | [`Geometry`], [`Texture`], [`Skin`], [`Clip`] | `geometry`, `texture`, `skin`, `clip` |
/// | [`SavedScene`] | `scene` |
/// | [`Material<AssetPath>`] | `material` |
/// | [`Sidecar`] | `hecs` |
pub trait Encode: Sealed {}

impl Encode for SceneBundle {}
impl Encode for Geometry {}
impl Encode for Texture {}
impl Encode for Skin {}
impl Encode for Clip {}
impl Encode for SavedScene {}
impl Encode for Material<AssetPath> {}
impl Encode for Sidecar {}

#[expect(unnameable_types, reason = "only the crate's own formats are encoded")]
pub trait Sealed {
    fn encode(&self, settings: &ProcessSettings) -> Result<Vec<u8>>;
}

impl Sealed for SceneBundle {
    fn encode(&self, settings: &ProcessSettings) -> Result<Vec<u8>> {
        model::encode(self, settings, |_| false, &mut |warning| log::warn!("{warning}"))
    }
}

impl Sealed for Geometry {
    fn encode(&self, settings: &ProcessSettings) -> Result<Vec<u8>> {
        self.validate()?;
        let mut blob = BlobWriter::default();
        let json = geometry::write(self, settings, &mut blob)?;
        blob.finish(Self::KIND, &json)
    }
}

impl Sealed for Texture {
    fn encode(&self, settings: &ProcessSettings) -> Result<Vec<u8>> {
        encode_texture(self, settings, &mut |warning| log::warn!("{warning}"))
    }
}

impl Sealed for Skin {
    fn encode(&self, _: &ProcessSettings) -> Result<Vec<u8>> {
        let mut blob = BlobWriter::default();
        let json = clip::write_skin(self, &mut blob);
        blob.finish(Self::KIND, &json)
    }
}

impl Sealed for Clip {
    fn encode(&self, _: &ProcessSettings) -> Result<Vec<u8>> {
        let mut blob = BlobWriter::default();
        let json = clip::write_clips([self], &mut blob);
        blob.finish(Self::KIND, &json)
    }
}

impl Sealed for SavedScene {
    fn encode(&self, _: &ProcessSettings) -> Result<Vec<u8>> {
        // One entity a line, for version control.
        let lines = self.entities.iter().map(container::checked_json);
        let lines = lines.collect::<Result<Vec<_>>>()?.join(",\n    ");
        let empty = String::from_utf8_lossy(&text("scene", &Self::default())?).into_owned();
        Ok(empty.replace("[]", &format!("[\n    {lines}\n  ]")).into_bytes())
    }
}

impl Sealed for Material<AssetPath> {
    fn encode(&self, _: &ProcessSettings) -> Result<Vec<u8>> {
        let bytes = text("material", self)?;
        parse_material(&bytes.clone().into()).map_err(container::not_finite)?;
        Ok(bytes)
    }
}

impl Sealed for Sidecar {
    fn encode(&self, _: &ProcessSettings) -> Result<Vec<u8>> {
        text("sidecar", self)
    }
}

fn text(name: &str, body: &impl Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_string_pretty(&stamped(name, body)).map_err(Error::malformed)?;
    Ok((json + "\n").into_bytes())
}

pub(super) fn encode_texture(
    texture: &Texture,
    settings: &ProcessSettings,
    warn: &mut dyn FnMut(String),
) -> Result<Vec<u8>> {
    let mut blob = BlobWriter::default();
    let json = write_texture(texture, settings, &mut blob, warn)?;
    blob.finish(Texture::KIND, &json)
}

fn write_texture(
    source: &Texture,
    settings: &ProcessSettings,
    blob: &mut BlobWriter,
    warn: &mut dyn FnMut(String),
) -> Result<TextureJson> {
    let processed = textures::process(source, settings, warn)?;
    let &Texture { width, height, layers, cube, format, role, color_space, ref levels } =
        &*processed;
    let role_bound = levels.len() != source.levels.len();
    let levels = levels.iter().map(|level| blob.array(level)).collect();
    Ok(TextureJson { width, height, layers, cube, format, role, color_space, levels, role_bound })
}
