//! Image files as textures. The content decides the codec, whatever the file's name.

mod raster;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::base::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
};
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::{Texture, TextureSettings};

pub(super) struct ImageLoader;

impl Loader for ImageLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["png", "jpg", "jpeg", "webp", "hdr", "tga", "bmp"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        raster::recognizes(bytes)
    }

    async fn load(&self, context: &LoadContext) -> Result<Texture> {
        decode(&context.bytes().await?, &context.settings()?, context.limits())
    }
}

/// Decodes an image in any format of this build. A codec's panic is an error.
pub(crate) fn decode(bytes: &[u8], settings: &TextureSettings, limits: &Limits) -> Result<Texture> {
    let decode = || raster::decode(bytes, settings.role, limits);
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(Error::new(ErrorKind::Panicked, "the image's decoder panicked")))
}
