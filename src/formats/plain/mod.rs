//! Files as they are.

use crate::base::error::Result;
use crate::load::{context::LoadContext, loader::Loader};
use crate::source::bytes::Bytes;
use crate::store::Asset;

pub(super) struct BytesLoader;

impl Loader for BytesLoader {
    type Asset = Bytes;

    fn extensions(&self) -> &[&str] {
        &["bin", "*"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Bytes> {
        context.bytes().await
    }
}

pub(super) struct TextLoader;

impl Loader for TextLoader {
    type Asset = String;

    fn extensions(&self) -> &[&str] {
        &["txt", "md", "csv", "wgsl", "glsl", "*"]
    }

    async fn load(&self, context: &LoadContext) -> Result<String> {
        Ok(context.bytes().await?.text()?.into_owned())
    }
}

impl Asset for String {
    fn byte_size(&self) -> usize {
        size_of::<Self>() + self.capacity()
    }
}
