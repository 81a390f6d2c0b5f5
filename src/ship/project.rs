//! Saving and exporting projects.

use std::path::Path;

use super::{Encode, PackOptions, PackReport, Processor};
use crate::assets::Assets;
use crate::base::{error::Result, path::AssetPath, stable_id::StableId};
use crate::formats::project::Project;
use crate::platform::{atomic_file, files};
use crate::source::Sidecar;

impl Project {
    /// Adds or replaces a file that holds `asset`, and returns its id, which is new only if the
    /// file is. Its name should have the [extension](Encode) for the type.
    ///
    /// # Errors
    /// Those of [`encode`](super::encode()) and of [`insert`](Self::insert).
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
        self.write(path.as_ref(), &self.to_file()?)
    }

    /// Writes all files, editor-only ones too, as one JSON file, which [`open`](Self::open) reads.
    ///
    /// # Errors
    /// `Io` if `path` cannot be written, or is a file that this project was gathered from.
    pub fn save_json(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), &self.to_json_export()?)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.gathered_from.refuse_output(path)?;
        atomic_file::write(path, bytes)?;
        self.add_path(path);
        Ok(())
    }

    /// Writes a pack, without the editor-only parts. For settings, savers of your own, or files
    /// from outside the project, use a [`Processor`].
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
        report.bytes = files::size(path.as_ref())?;
        Ok(report)
    }

    fn processor(&self) -> Processor {
        let mut processor = Processor::new(Assets::builder().source("", self.clone()).build());
        processor.input.entry_scene.clone_from(&self.entry_scene);
        processor
    }
}
