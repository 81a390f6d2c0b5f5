//! Writing a project file, or its export as JSON.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::value::to_raw_value;

use super::{
    Project,
    layout::{Content, Export, FileJson, PROJECT, ProjectJson, text_checksum},
};
use crate::base::{
    error::{Error, Result},
    format::stamped,
};
use crate::formats::stored::write::container::BlobWriter;

impl Project {
    /// The bytes of the project file.
    pub(crate) fn to_file(&self) -> Result<Vec<u8>> {
        let mut blob = BlobWriter::compressing();
        let json = self.to_json(|bytes| Content::Blob(blob.verbatim(bytes)));
        blob.finish(PROJECT, &json)
    }

    /// The bytes of the self-contained JSON form.
    pub(crate) fn to_json_export(&self) -> Result<Vec<u8>> {
        let json = self.to_json(|bytes| Content::Base64(BASE64_STANDARD.encode(bytes)));
        let project = to_raw_value(&json).map_err(Error::malformed)?;
        let export = stamped("project", Export { checksum: text_checksum(project.get()), project });
        serde_json::to_vec(&export).map_err(Error::malformed)
    }

    /// Text goes into the JSON itself, and the rest to `binary`.
    fn to_json(&self, mut binary: impl FnMut(&[u8]) -> Content) -> ProjectJson {
        let files = self.files().map(|(file, bytes, sidecar)| {
            let content = match str::from_utf8(bytes) {
                Ok(text) if !text.contains('\0') => Content::Text(text.to_owned()),
                _ => binary(bytes),
            };
            let processing = bytes.processing().cloned();
            (file.to_owned(), FileJson { sidecar: sidecar.clone(), content, processing })
        });
        ProjectJson { entry_scene: self.entry_scene.clone(), files: files.collect() }
    }
}
