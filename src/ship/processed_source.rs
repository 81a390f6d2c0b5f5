use std::{
    fmt,
    future::poll_fn,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{process::Processed, textures::TextureUse};
use crate::assets::Assets;
use crate::base::{
    error::{ErrorKind, Result},
    hash::FastSet,
    path::AssetPath,
    stable_id::StableId,
};
use crate::formats::stored::texture::name_in_role;
use crate::load::pipeline::Pipeline;
use crate::platform::locks::Mutex;
use crate::scene::TextureRole;
use crate::source::{ReadContext, Sidecar, Source, bytes::Bytes};
use crate::store::downcast;

/// Processed mode: the game sees its files as they will ship, while they are still being made. An
/// asset reloads when any file that went into it changes, and with a cache, only those are
/// imported.
///
/// ```no_run
/// # use hecs_assets::{*, ship::Processor};
/// let processor = Processor::new(Assets::new("assets")).with_cache("target/asset-cache");
/// let assets = Assets::builder().source("", processor.into_source()).build();
/// ```
pub struct ProcessedSource {
    importing: Mutex<Assets>,
    pipeline: Arc<Pipeline>,
    folder: Option<PathBuf>,
    /// The images that an alpha test uses, in the models and materials that have been read.
    alpha_tested: Mutex<FastSet<String>>,
}

impl ProcessedSource {
    pub(super) fn new(importing: Assets) -> Self {
        let pipeline = importing.0.clone();
        let mut folders = pipeline.mounts.local_folders().into_iter();
        let folder = folders.find(|(name, _)| name.is_empty()).map(|(_, folder)| folder);
        Self { importing: Mutex::new(importing), pipeline, folder, alpha_tested: Mutex::default() }
    }
}

fn path_of(file: &str) -> AssetPath {
    AssetPath::from_parts(None, file, None)
}

impl Source for ProcessedSource {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        let name = if self.alpha_tested.lock().contains(file) {
            let usage = TextureUse { alpha_tested: true, ..TextureUse::UNKNOWN };
            name_in_role(&usage.name_for(file), TextureRole::Color)
        } else {
            file.to_owned()
        };
        let handle = self.importing.lock().load::<Processed>(path_of(&name));
        let result = poll_fn(|task| {
            // With no workers, this is where the loads run.
            self.importing.lock().update();
            handle.untyped().0.poll(task.waker())
        });
        let result = result.await;
        let mut importing = self.importing.lock();
        let inputs = importing.files_of((&handle).into());
        context
            .observer
            .also_read(inputs.into_iter().filter(|path| path.source().is_none()).collect());
        drop(handle);
        importing.update();
        match result {
            Ok(processed) => {
                let processed = downcast::<Processed>(processed);
                let tested = processed.notes.uses.iter().filter(|(_, usage)| usage.alpha_tested);
                let images = tested.filter(|(path, _)| path.label().is_none());
                self.alpha_tested.lock().extend(images.map(|(path, _)| path.file().to_owned()));
                Ok(processed.content.clone())
            }
            Err(error) => Err(error.with_cause(error.cause())),
        }
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let files = self.pipeline.mounts.list(&path_of(folder)).await?;
        Ok(files.iter().map(|path| path.file().to_owned()).collect())
    }

    async fn spellings(&self, name: &str) -> Result<Vec<String>> {
        self.pipeline.mounts.spellings(&path_of(""), name).await
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        self.pipeline.sidecar(&path_of(file)).map(Some)
    }

    async fn locate(&self, id: StableId) -> Result<Option<String>> {
        match self.pipeline.locate(id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(|path| path.source().is_none().then(|| path.file().to_owned())),
        }
    }

    fn local_folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    fn refresh(&self) {
        // No result is kept between reads, so this restarts only the files that are being
        // processed.
        self.pipeline.mounts.refresh();
        self.pipeline.table.lock().changed_files().add_tree(&path_of(""));
    }
}

impl fmt::Debug for ProcessedSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProcessedSource").field("folder", &self.folder).finish_non_exhaustive()
    }
}
