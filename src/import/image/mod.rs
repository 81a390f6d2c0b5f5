//! Decoding images, whether a file of their own or inside a model. The content decides the codec.

#[cfg(feature = "avif")]
mod av1;
#[cfg(feature = "avif")]
mod avif;
#[cfg(feature = "avif")]
mod avif_color;
#[cfg(feature = "basisu")]
mod basis;
#[cfg(feature = "dds")]
mod dds;
mod edit;
#[cfg(feature = "exr")]
mod exr;
#[cfg(feature = "jpeg")]
mod jpeg;
mod ktx;
mod ktx_formats;
mod png_rows;
mod psd;
mod raster;
#[cfg(feature = "tiff")]
mod tiff;

use super::panics::catch_panic;
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::load::context::LoadContext;
use crate::platform::steps::{HAS_PAUSES, pause};
use crate::scene::{Texture, TextureSettings};

/// The formats that `raster` does not read.
enum Codec {
    Avif,
    Dds,
    Exr,
    Ktx,
    Psd,
    Tiff,
}

fn codec_of(bytes: &[u8]) -> Option<Codec> {
    match bytes {
        [b'D', b'D', b'S', b' ', 24 | 124, 0, 0, 0, ..] => Some(Codec::Dds),
        [0x76, 0x2F, 0x31, 0x01, ..] => Some(Codec::Exr),
        [b'8', b'B', b'P', b'S', 0, 1 | 2, ..] => Some(Codec::Psd),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Some(Codec::Tiff),
        _ if bytes.starts_with(ktx::SIGNATURE) => Some(Codec::Ktx),
        _ => is_avif(bytes).then_some(Codec::Avif),
    }
}

/// Whether `bytes` start as an image of a known format does.
pub(crate) fn recognizes(bytes: &[u8]) -> bool {
    codec_of(bytes).is_some() || raster::recognizes(bytes)
}

#[cfg(feature = "ship")]
pub(crate) fn is_ktx(bytes: &[u8]) -> bool {
    bytes.starts_with(ktx::SIGNATURE)
}

/// The cargo feature without which no image of this format decodes, if there is one.
#[cfg(feature = "ship")]
pub(crate) fn feature_for(bytes: &[u8]) -> Option<&'static str> {
    match codec_of(bytes)? {
        Codec::Avif => Some("avif"),
        Codec::Dds => Some("dds"),
        Codec::Exr => Some("exr"),
        Codec::Tiff => Some("tiff"),
        Codec::Ktx | Codec::Psd => None,
    }
}

/// The settings to [`decode`] an image with. Only KTX2 depends on more of them than the role.
pub(crate) fn settings_for(bytes: &[u8], context: &LoadContext) -> Result<TextureSettings> {
    if bytes.starts_with(ktx::SIGNATURE) { context.settings() } else { context.unbaked_settings() }
}

/// Decodes an image in any format of this build. A codec's panic is an error.
pub(crate) fn decode(bytes: &[u8], settings: &TextureSettings, budget: &Budget) -> Result<Texture> {
    let role = settings.role;
    catch_panic(|| {
        #[allow(unreachable_patterns, reason = "the last arms are for features that are off")]
        let mut texture = match codec_of(bytes) {
            // KTX2 states its own transfer function.
            Some(Codec::Ktx) => return ktx::decode(bytes, settings, budget),
            Some(Codec::Psd) => psd::decode(bytes, role, budget),
            None => raster::decode(bytes, role, budget),
            #[cfg(feature = "avif")]
            Some(Codec::Avif) => avif::decode(bytes, role, budget),
            #[cfg(feature = "dds")]
            Some(Codec::Dds) => dds::decode(bytes, role, budget),
            #[cfg(feature = "exr")]
            Some(Codec::Exr) => exr::decode(bytes, role, budget),
            #[cfg(feature = "tiff")]
            Some(Codec::Tiff) => tiff::decode(bytes, role, budget),
            Some(Codec::Avif) => lacks("AVIF"),
            Some(Codec::Dds) => lacks("DDS"),
            Some(Codec::Exr) => lacks("EXR"),
            Some(Codec::Tiff) => lacks("TIFF"),
        }?;
        texture.decode_16_bit_srgb();
        Ok(texture)
    })
}

/// Like [`decode`], with the [pauses](pause) that the codec allows.
pub(crate) async fn decode_in_steps(
    bytes: &[u8],
    settings: &TextureSettings,
    budget: &Budget,
) -> Result<Texture> {
    if HAS_PAUSES && let Some(rows) = png_rows::PngRows::open(bytes, budget) {
        return Box::pin(rows.decode(settings.role, budget)).await;
    }
    pause().await;
    decode(bytes, settings, budget)
}

fn lacks<T>(format: &str) -> Result<T> {
    let feature = format.to_lowercase();
    Err(Error::unsupported(format_args!("{format} images need the cargo feature `{feature}`")))
}

fn check_size(width: u32, height: u32, budget: &Budget) -> Result<()> {
    if width == 0 || height == 0 {
        return Err(Error::malformed("the image has no pixels"));
    }
    budget.limits.check_image(width, height)
}

fn cut_short() -> Error {
    Error::malformed("the image is cut short")
}

/// Whether the file's first box lists an AVIF brand.
fn is_avif(bytes: &[u8]) -> bool {
    let [size, [b'f', b't', b'y', b'p'], brands @ ..] = bytes.as_chunks::<4>().0 else {
        return false;
    };
    let count = (u32::from_be_bytes(*size) as usize / 4).saturating_sub(2);
    brands.iter().take(count).any(|brand| matches!(brand, b"avif" | b"avis"))
}
