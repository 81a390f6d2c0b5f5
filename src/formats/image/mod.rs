//! Image files as textures. The content decides the codec, whatever the file's name.

#[cfg(feature = "avif")]
mod av1;
#[cfg(feature = "avif")]
mod avif;
#[cfg(feature = "basisu")]
mod basis;
mod ktx;
mod raster;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
};
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::{Texture, TextureSettings};

pub(super) struct ImageLoader;

impl Loader for ImageLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["png", "jpg", "jpeg", "webp", "hdr", "tga", "bmp", "ktx2", "avif"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(ktx::SIGNATURE) || is_avif(bytes) || raster::recognizes(bytes)
    }

    async fn load(&self, context: &LoadContext) -> Result<Texture> {
        let bytes = context.bytes().await?;
        decode(&bytes, &settings_for(&bytes, context)?, context.budget())
    }
}

/// The settings to [`decode`] an image with. Only KTX2 is shaped by more than its role.
pub(crate) fn settings_for(bytes: &[u8], context: &LoadContext) -> Result<TextureSettings> {
    if bytes.starts_with(ktx::SIGNATURE) { context.settings() } else { context.unspent_settings() }
}

/// Decodes an image in any format of this build. A codec's panic is an error.
pub(crate) fn decode(bytes: &[u8], settings: &TextureSettings, budget: &Budget) -> Result<Texture> {
    guarded(|| {
        if bytes.starts_with(ktx::SIGNATURE) {
            ktx::decode(bytes, settings, budget)
        } else if is_avif(bytes) {
            #[cfg(feature = "avif")]
            return avif::decode(bytes, settings.role, budget);
            #[cfg(not(feature = "avif"))]
            Err(Error::unsupported("AVIF images need the cargo feature `avif`"))
        } else {
            raster::decode(bytes, settings.role, budget)
        }
    })
}

/// Runs a codec that may panic on damaged data.
pub(super) fn guarded<T>(codec: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(codec)).unwrap_or_else(|_| {
        Err(Error::new(ErrorKind::Panicked, "the decoder panicked; the data may be damaged"))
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
