use super::{Document, parse::Convention};
use crate::base::error::{Error, Result};
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::SceneBundle;
use crate::source::bytes::Bytes;

const BINARY_MAGIC: &[u8] = b"Kaydara FBX Binary";

pub(crate) struct FbxLoader;

impl Loader for FbxLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["fbx"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]);
        let mut lines = head.lines().map(|line| line.trim_start_matches(['\u{feff}', ' ', '\t']));
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(';'));
        bytes.starts_with(BINARY_MAGIC)
            || first.is_some_and(|line| line.starts_with("FBXHeaderExtension:"))
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let bytes = context.bytes().await?;
        Document::fbx(&bytes, Convention::Gltf, context)?.into_bundle(context).await
    }
}

impl Document {
    pub fn fbx(bytes: &Bytes, convention: Convention, context: &LoadContext) -> Result<Self> {
        // Old exporters write names in their system's code page, which the parser copes with.
        let text = if bytes.starts_with(BINARY_MAGIC) { None } else { bytes.text().ok() };
        let data = text.as_ref().map_or(&**bytes, |text| text.as_bytes());
        if !bytes.starts_with(BINARY_MAGIC) && memchr::memmem::find(data, b"Objects:").is_some() {
            super::numbers::check(data)?;
        }
        let document = Self::parse(data, ufbx::FileFormat::Fbx, "", convention, context)
            .map_err(|error| error.context("FBX"))?;
        // The parser takes any text without objects for an empty scene.
        if document.scene.nodes.len() <= 1 && !FbxLoader.recognizes(data) {
            return Err(Error::malformed("not an FBX file: it has no FBX header"));
        }
        Ok(document)
    }
}
