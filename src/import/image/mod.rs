//! Decoding images, whether a file of their own or inside a model. The content decides the codec.

#[cfg(feature = "avif")]
mod av1;
#[cfg(feature = "avif")]
mod avif;
#[cfg(feature = "basisu")]
mod basis;
mod ktx;
mod raster;

use super::panics::catch_panic;
use crate::base::{budget::Budget, error::Result};
use crate::load::context::LoadContext;
use crate::scene::{Texture, TextureSettings};

/// Whether `bytes` start as an image of a known format does.
pub(crate) fn recognizes(bytes: &[u8]) -> bool {
    bytes.starts_with(ktx::SIGNATURE) || is_avif(bytes) || raster::recognizes(bytes)
}

/// The settings to [`decode`] an image with. Only KTX2 depends on more of them than the role.
pub(crate) fn settings_for(bytes: &[u8], context: &LoadContext) -> Result<TextureSettings> {
    if bytes.starts_with(ktx::SIGNATURE) { context.settings() } else { context.unbaked_settings() }
}

/// Decodes an image in any format of this build. A codec's panic is an error.
pub(crate) fn decode(bytes: &[u8], settings: &TextureSettings, budget: &Budget) -> Result<Texture> {
    catch_panic(|| {
        if bytes.starts_with(ktx::SIGNATURE) {
            ktx::decode(bytes, settings, budget)
        } else if is_avif(bytes) {
            #[cfg(feature = "avif")]
            return avif::decode(bytes, settings.role, budget);
            #[cfg(not(feature = "avif"))]
            Err(crate::base::error::Error::unsupported("AVIF images need the cargo feature `avif`"))
        } else {
            raster::decode(bytes, settings.role, budget)
        }
    })
}

/// Whether the file's first box lists an AVIF brand.
fn is_avif(bytes: &[u8]) -> bool {
    let [size, [b'f', b't', b'y', b'p'], brands @ ..] = bytes.as_chunks::<4>().0 else {
        return false;
    };
    let count = (u32::from_be_bytes(*size) as usize / 4).saturating_sub(2);
    brands.iter().take(count).any(|brand| matches!(brand, b"avif" | b"avis"))
}
