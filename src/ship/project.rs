//! Saving and exporting projects.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::{Encode, PackOptions, PackReport, Processor, atomic};
use crate::assets::Assets;
use crate::base::{
    error::{Error, Result},
    format::stamped,
    path::AssetPath,
    stable_id::StableId,
};
use crate::formats::stored::write::container::BlobWriter;
use crate::source::{
    Project, Sidecar,
    project::{Content, FileJson, PROJECT, ProjectJson, text_checksum},
};

impl Project {
    /// Adds or replaces a file that holds `asset`, and returns its id, which is new only if the file
    /// is. Its name should have the [extension](Encode) for the type.
    pub fn put(&mut self, file: &str, asset: &impl Encode) -> Result<StableId> {
        let old = self.files.get(AssetPath::from_parts(None, file, None).file());
        let mut sidecar: Sidecar = old.map(|(_, sidecar)| sidecar.clone()).unwrap_or_default();
        let id = *sidecar.id.get_or_insert_with(StableId::random);
        self.insert(file, super::encode(asset, &Default::default())?, sidecar).map(|()| id)
    }

    /// Writes the project file, editor-only parts included.
    ///
    /// # Errors
    /// `Io` if `path` cannot be written, or is a file that this project was gathered from.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut blob = BlobWriter::compressing();
        let json = self.to_json(|bytes| Content::Blob(blob.verbatim(bytes)));
        self.write(path.as_ref(), &blob.finish(PROJECT, &json)?)
    }

    /// Writes all files, editor-only ones too, as one JSON file, which [`open`](Self::open) reads.
    ///
    /// # Errors
    /// `Io` if `path` cannot be written, or is a file that this project was gathered from.
    pub fn save_json(&self, path: impl AsRef<Path>) -> Result<()> {
        #[derive(Serialize)]
        struct Export {
            checksum: String,
            project: Box<RawValue>,
        }
        let json = self.to_json(|bytes| Content::Base64(BASE64_STANDARD.encode(bytes)));
        let project = to_raw_value(&json).map_err(Error::malformed)?;
        let export = stamped("project", Export { checksum: text_checksum(project.get()), project });
        self.write(path.as_ref(), &serde_json::to_vec(&export).map_err(Error::malformed)?)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.gathered_from.refuse_output(path)?;
        atomic::write(path, bytes, true)?;
        self.add_path(path);
        Ok(())
    }

    /// Writes a pack, without the editor-only parts. For settings, savers of your own, or files from
    /// outside the project, use a [`Processor`].
    ///
    /// # Errors
    /// That of the first file that fails. `Io` if `path` cannot be written, or is where this
    /// project was opened or saved.
    pub fn export_pack(&self, path: impl AsRef<Path>) -> Result<PackReport> {
        self.processor().pack(path, &PackOptions::default(), |_| {})
    }

    /// Writes what [`export_pack`](Self::export_pack) does as one self-contained JSON file.
    ///
    /// # Errors
    /// That of the first file that fails. `Io` if `path` cannot be written, or is where this
    /// project was opened or saved.
    pub fn export_json(&self, path: impl AsRef<Path>) -> Result<PackReport> {
        let (shipped, mut report) = self.processor().gather(&PackOptions::default(), |_| {})?;
        shipped.save_json(&path)?;
        report.bytes = std::fs::metadata(path)?.len();
        Ok(report)
    }

    fn processor(&self) -> Processor {
        let mut processor = Processor::new(Assets::builder().source("", self.clone()).build());
        processor.origin.entry_scene.clone_from(&self.entry_scene);
        processor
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
