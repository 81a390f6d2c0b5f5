use std::{
    fmt,
    marker::PhantomData,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    FileSize, PackProgress, PackReport, ProcessedSource, Saver,
    cache::{Cache, OnMiss},
    inputs::refuse_base_as_output,
    open_input::{OpenedInput, open_input},
    plan::ProcessorSetup,
    process::ProcessLoader,
    saver::{EncodingSaver, ModelSaver, TextureSaver},
    walk::{SHARED_BYTES, Sink, Walk, WalkResult},
};
use crate::assets::{Assets, builder::AssetsBuilder};
use crate::base::{error::Result, path::AssetPath};
use crate::formats::{
    pack::{
        ENTRY_SCENE, Pack,
        write::{Entry, PackWriter},
    },
    project::Project,
};
use crate::platform::locks::RwLock;
use crate::scene::Geometry;
use crate::source::Sidecar;

/// Turns source files into the files that ship: each is loaded, transformed and saved, on all the
/// workers of an [`Assets`], with that one's loaders, transformers and settings.
///
/// A file whose type has no [`Saver`] ships as it is.
pub struct Processor {
    pub(super) assets: Assets,
    pub(super) setup: Arc<RwLock<ProcessorSetup>>,
    pub(super) input: OpenedInput,
}

/// What goes into a pack.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackOptions {
    /// Files, folders or ids, which ship with all that they need. If there are none, all files do,
    /// but for hidden ones and those that only an importer reads, such as a model's `.bin`.
    pub entries: Vec<AssetPath>,
    /// Lists broken files in the report and packs the rest, where the first would be an error.
    /// A patch then deletes no file.
    pub keep_going: bool,
    /// Writes a patch for this pack, which may have patches itself. With `entries`, the patch
    /// leaves every other file as it is.
    pub patch_of: Option<Pack>,
}

impl Processor {
    /// Processes the files of the default source of `assets`.
    pub fn new(assets: Assets) -> Self {
        let setup = Arc::<RwLock<ProcessorSetup>>::default();
        assets.0.baked_settings.get_or_init(Default::default);
        assets.add_loader(ProcessLoader(setup.clone()));
        Self { assets, setup, input: OpenedInput::default() }
            .with_saver(ModelSaver)
            .with_saver(TextureSaver)
            .with_saver(EncodingSaver::<Geometry>(PhantomData))
    }

    /// Processes a folder, a [`Project`] file, a `.zip` or a `.unitypackage`, which becomes the
    /// default source of `builder`.
    ///
    /// # Errors
    /// `NotFound` or `Io` if `path` cannot be read, and `Malformed` if it is damaged or none of
    /// those. `TooLarge` for a package past the builder's limits. `Unsupported` for a project of a
    /// newer version, or for a package without the feature `unity`.
    pub fn open(path: impl AsRef<Path>, builder: AssetsBuilder) -> Result<Self> {
        let (builder, input) = open_input(path.as_ref(), builder)?;
        Ok(Self { input, ..Self::new(builder.build()) })
    }

    /// The `Assets` that imports, for adding loaders and transformers.
    pub fn assets(&self) -> &Assets {
        &self.assets
    }

    /// With a saver, in place of any that its type has.
    #[must_use]
    pub fn with_saver<S: Saver>(self, saver: S) -> Self {
        let mut setup = self.setup.write();
        setup.savers.retain(|old| old.asset_type().id != std::any::TypeId::of::<S::Asset>());
        setup.savers.push(Arc::new(saver));
        drop(setup);
        self
    }

    /// Keeps results in `folder`, and makes again only those whose file, dependencies, settings,
    /// loaders, transformers or version have changed. Checkouts and branches can share the folder,
    /// and it can be deleted at any time.
    #[must_use]
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        self.change_cache(|cache| cache.set_folder(folder.into()))
    }

    /// Sets the size of the cache's folder, past which the results that have been unused for
    /// longest are deleted after a pack; 10 GiB by default. Those of that pack stay in any case.
    #[must_use]
    pub fn with_cache_limit(self, bytes: u64) -> Self {
        self.change_cache(|cache| cache.folder_bytes = Some(bytes))
    }

    /// Also keeps results on a server, which is asked for those that the cache's folder lacks. It
    /// implies [`with_program_as_version`](Self::with_program_as_version).
    #[cfg(feature = "http")]
    #[must_use]
    pub fn with_shared_cache(self, shared: super::SharedCache) -> Self {
        self.change_cache(|cache| cache.set_shared(shared))
    }

    /// Reuses only results that were made by a program with the same bytes as the running one. So
    /// no change of code, dependencies or features goes unnoticed, and each new build starts anew.
    #[must_use]
    pub fn with_program_as_version(self) -> Self {
        self.change_cache(Cache::tie_to_program)
    }

    fn change_cache(self, change: impl FnOnce(&mut Cache)) -> Self {
        change(Arc::make_mut(&mut self.setup.write().cache));
        self
    }

    /// Names the version of your own loaders' code, which the cache cannot see. Results
    /// that were made under another version are not reused.
    #[must_use]
    pub fn with_version(self, version: impl Into<String>) -> Self {
        self.setup.write().version = version.into();
        self
    }

    /// Writes a pack, or a patch. The same files and settings give the same bytes. After an error,
    /// what was at `output` is untouched.
    ///
    /// # Errors
    /// That of the first file that fails, unless [`keep_going`](PackOptions::keep_going) is set.
    /// `Io` if `output` cannot be written, or is one of the inputs: a source file, the project or
    /// archive, or the pack or a patch in [`patch_of`](PackOptions::patch_of).
    pub fn pack(
        &mut self,
        output: impl AsRef<Path>,
        options: &PackOptions,
        mut progress: impl FnMut(PackProgress),
    ) -> Result<PackReport> {
        let output = output.as_ref();
        let mut inputs = self.inputs();
        inputs.refuse_output(output)?;
        if let Some(base) = &options.patch_of {
            refuse_base_as_output(base, output)?;
        }
        let mut writer = PackWriter::create(output, options.patch_of.clone())?;
        let mut sizes = Vec::new();
        let text = |text: &str| Entry::new(&text.to_owned().into());
        let WalkResult { mut report, coverage, folder_sidecars } =
            self.walk(options, &mut progress, &mut |file, processed, sidecar| {
                if let Some(id) = sidecar.id {
                    writer.add(AssetPath::from(id).as_str(), &text(file))?;
                }
                if sidecar.settings.json().is_some() {
                    let bytes = super::encode(sidecar, &Default::default())?;
                    writer.add(&Sidecar::name_for(file), &Entry::new(&bytes.into()))?;
                }
                inputs.note_shipped(file, &processed.content);
                let before = writer.size();
                writer.add(file, &processed.entry)?;
                if writer.size() > before {
                    sizes.push(FileSize::new(file, &processed.content, writer.size() - before));
                }
                Ok(())
            })?;
        // The walk may have added packs in the source folder to the inputs.
        inputs.refuse_output(output)?;
        for (name, sidecar) in &folder_sidecars {
            writer.add(name, &Entry::new(&super::encode(sidecar, &Default::default())?.into()))?;
        }
        if let Some(scene) = &self.input.entry_scene {
            writer.add(ENTRY_SCENE, &text(scene))?;
        }
        report.bytes = writer.finish(|name, base| coverage.deletes(name, base, &report))?;
        sizes.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.file.cmp(&b.file)));
        report.sizes = sizes;
        Ok(report)
    }

    /// Gathers what [`pack`](Self::pack) would write into a project, which needs no other file.
    /// That project refuses to be saved over a file that it was gathered from.
    ///
    /// # Errors
    /// That of the first file that fails, unless [`keep_going`](PackOptions::keep_going) is set.
    pub fn gather(
        &mut self,
        options: &PackOptions,
        mut progress: impl FnMut(PackProgress),
    ) -> Result<(Project, PackReport)> {
        let mut project = Project::new();
        project.set_entry_scene(self.input.entry_scene.as_deref());
        project.gathered_from = self.inputs();
        let result = self.walk(options, &mut progress, &mut |file, processed, sidecar| {
            project.gathered_from.note_shipped(file, &processed.content);
            project.insert(file, processed.content.clone(), sidecar.clone())
        })?;
        for (name, sidecar) in &result.folder_sidecars {
            project.insert(
                name,
                super::encode(sidecar, &Default::default())?,
                Sidecar::default(),
            )?;
        }
        Ok((project, result.report))
    }

    /// Processed mode: a source that serves each file as a pack would, made when it is asked for.
    pub fn into_source(self) -> ProcessedSource {
        self.setup.read().cache.trim();
        ProcessedSource::new(self.assets)
    }

    /// Passes each file that ships to `sink`.
    fn walk(
        &mut self,
        options: &PackOptions,
        progress: &mut dyn FnMut(PackProgress),
        sink: Sink,
    ) -> Result<WalkResult> {
        let cache = self.setup.read().cache.for_run(OnMiss::Make);
        let mut result = self.run_with(&cache, |it| Walk::run(it, options, progress, sink))?;
        result.report.warnings.extend(cache.warnings());
        if result.report.imported + result.report.reused > 0 {
            cache.trim();
        }
        Ok(result)
    }

    /// Runs `work` over the files as they are now, with `cache` in place of its own.
    pub(super) fn run_with<T>(&mut self, cache: &Cache, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.setup.write().cache, Arc::new(cache.clone()));
        self.assets.0.mounts.refresh();
        self.assets.0.reads.clear();
        self.assets.set_cache_budget(Some(SHARED_BYTES));
        let result = work(self);
        // The next run must see the files as they are then.
        self.assets.set_cache_budget(None);
        self.assets.update();
        self.setup.write().cache = own;
        result
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Processor").finish_non_exhaustive()
    }
}
