//! Projects: all of a game's content in one editable file.

mod layout;
mod read;
#[cfg(feature = "ship")]
mod write;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
    stable_id::StableId,
};
use crate::platform::files::real_path;
use crate::source::{
    ReadContext, Sidecar, Source, bytes::Bytes, ids::shared_id, memory::files_below,
};

/// A whole game's content in one editable file: scenes, models, materials, textures, clips, sounds
/// and sections of your own, each a named file with a [`Sidecar`].
///
/// It is a source, so a game runs from it as from a folder or a pack. Cloning copies no content.
#[derive(Clone, Debug, Default)]
pub struct Project {
    pub(crate) entry_scene: Option<String>,
    pub(crate) files: BTreeMap<String, (Bytes, Sidecar)>,
    ids: BTreeMap<StableId, String>,
    /// Where it or a clone of it was opened or saved. An export must not replace those files.
    paths: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// What a processor made it from. No save or export may replace those.
    #[cfg(feature = "ship")]
    pub(crate) gathered_from: crate::source::inputs::Inputs,
}

impl PartialEq for Project {
    fn eq(&self, other: &Self) -> bool {
        self.entry_scene == other.entry_scene && self.files == other.files
    }
}

impl Project {
    /// A project with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn add_path(&self, path: &Path) {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner).extend(real_path(path));
    }

    #[cfg(feature = "ship")]
    pub(crate) fn paths(&self) -> BTreeSet<PathBuf> {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Adds or replaces a file, which is kept byte for byte.
    ///
    /// # Errors
    /// `OutsideRoot` if `file` is empty or leads out of the project, and `Malformed` if another
    /// file has its id.
    pub fn insert(
        &mut self,
        file: &str,
        content: impl Into<Bytes>,
        sidecar: Sidecar,
    ) -> Result<()> {
        let path = AssetPath::from_parts(None, file, None);
        if path.escapes() || path.file().is_empty() {
            return Err(Error::new(
                ErrorKind::OutsideRoot,
                format_args!("{file:?} is no path within a project"),
            ));
        }
        let file = path.file();
        if let Some(id) = sidecar.id
            && let Some(other) = self.ids.get(&id).filter(|other| *other != file)
        {
            return Err(shared_id(id, other, file));
        }
        self.remove(file);
        if let Some(id) = sidecar.id {
            self.ids.insert(id, file.to_owned());
        }
        self.files.insert(file.to_owned(), (content.into(), sidecar));
        Ok(())
    }

    /// Takes a file out.
    pub fn remove(&mut self, file: &str) -> Option<(Bytes, Sidecar)> {
        let removed = self.files.remove(file)?;
        if let Some(id) = removed.1.id {
            self.ids.remove(&id);
        }
        Some(removed)
    }

    /// The content of the file with this path or id.
    pub fn get(&self, path: impl Into<AssetPath>) -> Option<&Bytes> {
        let path = path.into();
        let file = match StableId::in_path(&path) {
            Some(id) => self.ids.get(&id.ok()?)?,
            None => path.file(),
        };
        self.files.get(file).map(|(content, _)| content)
    }

    /// Each file's path, content and sidecar, sorted by path.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (&str, &Bytes, &Sidecar)> {
        self.files.iter().map(|(file, (content, sidecar))| (file.as_str(), content, sidecar))
    }

    /// The path of the scene that the game starts with.
    pub fn entry_scene(&self) -> Option<&str> {
        self.entry_scene.as_deref()
    }

    /// Chooses the scene that the game starts with.
    pub fn set_entry_scene(&mut self, file: Option<&str>) {
        self.entry_scene = file.map(Into::into);
    }
}

impl Source for Project {
    async fn read(&self, file: &str, _: &ReadContext) -> Result<Bytes> {
        let found = self.files.get(file).map(|(content, _)| content.clone());
        Ok(found.ok_or(io::Error::from(io::ErrorKind::NotFound))?)
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        files_below(&self.files, folder)
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        match self.files.get(file) {
            Some((_, sidecar)) => Ok(Some(sidecar.clone())),
            // A folder's sidecar is a file of its own.
            None => {
                Sidecar::read_with(file, |name| Ok(self.files.get(name).map(|it| it.0.clone())))
            }
        }
    }

    async fn locate(&self, id: StableId) -> Result<Option<String>> {
        Ok(self.ids.get(&id).cloned())
    }
}
