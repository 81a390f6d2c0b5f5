//! Giving a texture its mips and its block format, as the settings ask.

mod basis;
mod bc7;
mod blocks;
mod channels;
mod fit;
mod usage;

use std::borrow::Cow;

use self::channels::{channels_to_keep, has_alpha};
pub(super) use self::usage::TextureUse;
use super::{ProcessSettings, TextureEncoding};
use crate::base::error::Result;
use crate::formats::stored::{
    texture::TextureJson,
    write::{self, container::BlobWriter},
};
use crate::scene::{Texture, TextureFormat, TextureRole};

/// A texture as it is stored.
pub(super) struct Encoded<'a> {
    /// With `ktx2`, it has no levels, and its format tells how many channels are kept.
    pub texture: Cow<'a, Texture>,
    /// The Basis Universal file that holds the levels.
    pub ktx2: Option<Vec<u8>>,
    /// Whether it would be different in another role.
    pub role_bound: bool,
    /// Whether it keeps the coverage of an alpha test.
    pub alpha_tested: bool,
}

impl Encoded<'_> {
    pub fn write(&self, blob: &mut BlobWriter) -> TextureJson {
        TextureJson {
            ktx2: self.ktx2.as_ref().map(|file| blob.array(file)),
            role_bound: self.role_bound,
            alpha_tested: self.alpha_tested,
            ..write::texture(&self.texture, blob)
        }
    }
}

/// A step that this texture does not allow is skipped with a warning.
pub(super) fn process<'a>(
    source: &'a Texture,
    settings: &ProcessSettings,
    usage: TextureUse,
    warn: &mut dyn FnMut(String),
) -> Result<Encoded<'a>> {
    source.check_levels()?;
    let mut texture = Cow::Borrowed(source);
    let gets_blocks = gets_blocks(source, settings.textures, warn);
    let alpha_tested = (usage.alpha_tested && source.role == TextureRole::Color
        || settings.alpha_tested)
        && (gets_blocks || settings.mips);
    let mut kept = 4;
    if gets_blocks {
        if source.format != TextureFormat::Rgba8 {
            texture = Cow::Owned(source.converted(TextureFormat::Rgba8)?);
        }
        if matches!(settings.textures, TextureEncoding::Bc | TextureEncoding::Basis)
            && !alpha_tested
        {
            kept = channels_to_keep(&texture, usage);
        }
        if kept == 2 && source.role == TextureRole::Normal && channels::lacks_blue(&texture) {
            // This gives the normals their Z, which the filters need.
            let pairs = texture.converted(TextureFormat::Rg8)?;
            texture = Cow::Owned(pairs.converted(TextureFormat::Rgba8)?);
        }
        texture = blocks::in_whole_blocks(texture, alpha_tested);
    }
    if settings.mips
        && source.levels.len() == 1
        && let Err(error) = add_mips(texture.to_mut(), alpha_tested)
    {
        warn(error.to_string());
    }
    let role_bound = kept < 4 || (source.levels.len() == 1 && texture.levels.len() > 1);
    let mut encoded = Encoded { texture, ktx2: None, role_bound, alpha_tested };
    if gets_blocks {
        compress(&mut encoded, settings.textures, kept)?;
    }
    Ok(encoded)
}

/// Whether [`process`] makes something else of `texture` if an alpha test uses it.
pub(super) fn depends_on_alpha_test(texture: &Texture, settings: &ProcessSettings) -> bool {
    settings.mips
        && !settings.alpha_tested
        && texture.role == TextureRole::Color
        && texture.format.is_writable()
        && texture.levels.len() == 1
        && (texture.format != TextureFormat::Rgba8 || has_alpha(texture))
}

fn gets_blocks(texture: &Texture, encoding: TextureEncoding, warn: &mut dyn FnMut(String)) -> bool {
    // Blocks have 8 bits. That does for colours and normals, but heights would lose their steps.
    let fits = match texture.format.widened() {
        Some(TextureFormat::Rgba8) => true,
        Some(TextureFormat::Rgba16) => texture.role != TextureRole::Data,
        _ => false,
    };
    match encoding {
        TextureEncoding::Lossless
        | TextureEncoding::Portable
        | TextureEncoding::Pixels
        | TextureEncoding::Source => false,
        // Blocks stay as they are, unless they are to serve every GPU.
        _ if texture.format.is_compressed() && encoding != TextureEncoding::Basis => false,
        _ => {
            if !fits {
                warn(format!("not compressed as {encoding:?}: it stays {:?}", texture.format));
            }
            fits
        }
    }
}

fn add_mips(texture: &mut Texture, alpha_tested: bool) -> Result<()> {
    texture.generate_mips()?;
    if alpha_tested { texture.keep_alpha_coverage() } else { Ok(()) }
}

/// Turns the first `channels` of an `Rgba8` texture into blocks.
fn compress(encoded: &mut Encoded, encoding: TextureEncoding, channels: usize) -> Result<()> {
    let texture = &mut encoded.texture;
    if channels == 2 && texture.role == TextureRole::Normal {
        channels::normalize(texture.to_mut());
    }
    let format = match (encoding, channels) {
        (TextureEncoding::Basis, 1) => TextureFormat::R8,
        (TextureEncoding::Basis, 2) => TextureFormat::Rg8,
        (TextureEncoding::Basis, _) => TextureFormat::Rgba8,
        (TextureEncoding::Bc1, _) if has_alpha(texture) => TextureFormat::Bc3,
        (TextureEncoding::Bc1, _) => TextureFormat::Bc1,
        (_, 1) => TextureFormat::Bc4,
        (_, 2) => TextureFormat::Bc5,
        _ => TextureFormat::Bc7,
    };
    let stored = if encoding == TextureEncoding::Basis {
        encoded.ktx2 = Some(basis::encode(texture, channels));
        Texture { format, levels: Vec::new(), ..**texture }
    } else {
        texture.compressed(format)?
    };
    *texture = Cow::Owned(stored);
    Ok(())
}
