//! Processing one file: load, transform, save. It is a load itself, so it runs on the workers of
//! the importing `Assets`, shares their nested loads, and has its panics caught.

use std::{any::TypeId, cell::RefCell, future::poll_fn, marker::PhantomData, sync::Arc};

use super::{
    ProcessSettings, TextureEncoding,
    cache::{Cache, OnMiss, ProcessingNotes},
    plan::{Plan, ProcessorSetup, is_for_textures},
    processing_record::FinishedLoad,
    saver::{AnySaver, EncodingSaver, SaveContext},
    textures::TextureUse,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastSet,
    path::AssetPath,
    settings::{Settings, SettingsSet, SettingsType},
};
use crate::formats::{
    environment::Filtered,
    pack::write::Entry,
    saved::parse_material,
    stored::{
        Stored,
        texture::{ROLE_SUFFIXES, in_role},
    },
};
use crate::import::image;
use crate::load::{context::LoadContext, loader::Loader, request::Request};
use crate::platform::locks::RwLock;
use crate::scene::{
    EnvironmentSettings, Material, SavedScene, SceneBundle, Texture, TextureFormat, TextureRole,
    TextureSettings, saved::assets::EmbeddedAsset,
};
use crate::source::{
    Sidecar,
    bytes::Bytes,
    processing::{ImportRecord, Processing},
};
use crate::store::{Asset, UntypedHandle, Value, id::AssetType};

/// The features without which a model may still import, but lacks some of its parts.
const CODECS: [bool; 7] = [
    cfg!(feature = "avif"),
    cfg!(feature = "basisu"),
    cfg!(feature = "dds"),
    cfg!(feature = "draco"),
    cfg!(feature = "exr"),
    cfg!(feature = "oodle"),
    cfg!(feature = "tiff"),
];

/// A file as it ships.
pub(super) struct Processed {
    pub content: Bytes,
    pub entry: Entry,
    pub notes: ProcessingNotes,
    pub origin: ContentOrigin,
}

/// Where the content of a [`Processed`] file came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ContentOrigin {
    Copied,
    Imported,
    Cached,
    /// There is none yet: it is left to jobs.
    Pending,
}

impl Asset for Processed {
    fn byte_size(&self) -> usize {
        // The entry may be a copy of the content.
        size_of::<Self>() + 2 * self.content.len()
    }
}

pub(super) struct ProcessLoader(pub Arc<RwLock<ProcessorSetup>>);

impl Loader for ProcessLoader {
    type Asset = Processed;

    fn extensions(&self) -> &[&str] {
        &["*"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Processed> {
        let name = context.path();
        // A name such as `wood.png.as-normal` asks for an image in that role.
        let variant = ROLE_SUFFIXES.iter().find_map(|&(role, suffix)| {
            let (file, usage) = TextureUse::split_name(name.file().strip_suffix(suffix)?);
            Some((name.with_file(file), role, usage))
        });
        let (path, role, usage) =
            variant.clone().unwrap_or((name.clone(), TextureRole::default(), TextureUse::UNKNOWN));
        let source = context.read_exactly(&path).await?;
        let settings: ProcessSettings = context.settings_of(&path)?;
        let sidecar_settings = context.sidecar_of(&path)?.settings;
        context.refuse_mistyped(
            &path,
            &sidecar_settings,
            &[SettingsType::of::<ProcessSettings>()],
        )?;
        let (plan, cache, version) = {
            let setup = self.0.read();
            let plan =
                if variant.is_some() { ProcessorSetup::image_plan } else { ProcessorSetup::plan };
            (plan(&setup, context.pipeline(), &path), setup.cache.clone(), setup.version.clone())
        };
        // An image whose sidecar has these settings is an environment, and is filtered now.
        let is_environment =
            variant.is_none() && plan.is_image() && sidecar_settings.has(EnvironmentSettings::KEY);
        let plan = match is_environment {
            true => Plan::Save(vec![Arc::new(EncodingSaver::<Filtered>(PhantomData))]),
            false => plan,
        };
        let keeps_image_files =
            settings.textures == TextureEncoding::Source || path.has_extension("ktx2");
        let output = |content: Option<Bytes>, notes: ProcessingNotes, origin| {
            let content = match content {
                Some(saved) => saved.with_processing(notes.processing.clone()),
                None => source.clone(),
            };
            // A run that lists or splits jobs writes no pack.
            let packed = if cache.on_miss == OnMiss::Make { &content } else { &Bytes::default() };
            Ok(Processed { entry: Entry::new(packed), content, notes, origin })
        };
        let savers = match &plan {
            _ if settings.verbatim || (keeps_image_files && plan.is_image()) => None,
            Plan::Copy => None,
            Plan::CopyScene => return output(None, scene_notes(&source)?, ContentOrigin::Copied),
            Plan::CopyWithDependencies(_) => Some(Vec::new()),
            Plan::Save(savers) => {
                Some(savers.iter().map(|saver| (saver.type_name(), saver.version())).collect())
            }
        };
        let Some(savers) = savers else {
            return output(None, ProcessingNotes::default(), ContentOrigin::Copied);
        };

        // Other loaders and transformers may make something else of the same file.
        let importers = context.pipeline().registry.read().describe();
        let build = (env!("CARGO_PKG_VERSION"), importers, CODECS);
        let config = (&context.pipeline().config.settings, context.limits());
        let recipe = (name, build, version, savers, config);
        let cached = cache.file(&path, &source, &sidecar_settings, recipe, context);
        if let Some((content, notes)) = cached.get().await {
            return output(content, notes, ContentOrigin::Cached);
        }
        if cache.on_miss == OnMiss::List {
            return output(None, ProcessingNotes::default(), ContentOrigin::Pending);
        }
        let mut job = ImportJob {
            context,
            setup: &self.0,
            cache: &cache,
            path: &path,
            source: &source,
            role,
            usage,
        };
        let JobOutput { content, notes } = match plan {
            Plan::CopyWithDependencies(asset_type) => job.find_dependencies(asset_type).await,
            Plan::Save(savers) => {
                // Colours of 16 bits are made linear, which cannot be undone. So the file's own
                // values are stored, which serve every role, unless a model's colours are to get
                // mips or blocks.
                let is_plain = !settings.mips
                    && matches!(
                        settings.textures,
                        TextureEncoding::Lossless
                            | TextureEncoding::Portable
                            | TextureEncoding::Pixels
                    );
                let may_be_data = role == TextureRole::Color && (is_plain || variant.is_none());
                if may_be_data
                    && !is_environment
                    && image::recognizes(&source)
                    && job.is_srgb_as_color().await
                {
                    job.role = TextureRole::Data;
                }
                job.save(&savers).await?
            }
            Plan::Copy | Plan::CopyScene => unreachable!("plain copies have returned above"),
        };
        if !notes.texture_jobs.is_empty() {
            return output(None, notes, ContentOrigin::Pending);
        }
        if !notes.warnings.is_empty() {
            // A warning may be about a missing file. An importer that searches a whole project
            // could find that in any new file, so the result depends on the listing of the source.
            context.record_use(&path.with_file(""));
        }
        cached.put(content.as_ref(), &notes).await;
        output(content, notes, ContentOrigin::Imported)
    }
}

fn scene_notes(source: &Bytes) -> Result<ProcessingNotes> {
    let mut notes = ProcessingNotes::default();
    let mut scene = SavedScene::from_bytes(source.clone())?;
    for asset in &scene.assets {
        let EmbeddedAsset::Material(material) = asset else { continue };
        notes.uses.extend(TextureUse::in_material(material).filter_map(|(texture, usage)| {
            // The scene's components may name the same image.
            Some((texture.clone().path_mut()?.clone(), usage.and(TextureUse::UNKNOWN)))
        }));
    }
    scene.map_paths(|path| {
        notes.needs.push((path.clone(), TextureRole::default()));
        path.clone()
    });
    Ok(notes)
}

struct JobOutput {
    /// `None` if the file ships as it is.
    content: Option<Bytes>,
    notes: ProcessingNotes,
}

/// The import of one file that the cache has no result for.
struct ImportJob<'a> {
    context: &'a LoadContext,
    setup: &'a RwLock<ProcessorSetup>,
    cache: &'a Cache,
    path: &'a AssetPath,
    source: &'a Bytes,
    role: TextureRole,
    usage: TextureUse,
}

impl ImportJob<'_> {
    fn request(&self, role: TextureRole) -> Request {
        Request::new(self.path).with_settings(&TextureSettings::new(role))
    }

    async fn load(&self, asset_type: AssetType) -> (UntypedHandle, Result<Value>) {
        let handle = self.context.request(asset_type, self.request(self.role), true);
        let value = poll_fn(|task| handle.0.poll(task.waker())).await;
        (handle, value)
    }

    /// The other files that the loads have read so far.
    fn inputs(&self) -> Vec<AssetPath> {
        let files = self.context.files_used().into_iter();
        files.filter(|file| file != self.path && file != self.context.path()).collect()
    }

    /// The assets that the loader of `handle` loaded as dependencies, each with its texture role.
    fn requested_by(&self, handle: &UntypedHandle) -> Vec<(AssetPath, TextureRole)> {
        let table = self.context.pipeline().table.lock();
        let links = table.get(handle.id()).and_then(|record| record.dependencies());
        let loads = links.into_iter().flat_map(|links| &links.loads);
        let keys = loads.filter_map(|load| table.get(load.id())?.key());
        let role = |settings| {
            SettingsSet::resolve::<TextureSettings>(&[settings]).unwrap_or_default().role
        };
        keys.map(|key| (key.path.clone(), role(&key.settings))).collect()
    }

    /// Loads a file that ships as it is, to learn which files it needs. The game may load it as
    /// another type, so a failure is only a warning.
    async fn find_dependencies(&self, asset_type: AssetType) -> JobOutput {
        let (handle, value) = self.load(asset_type).await;
        let mut notes = ProcessingNotes::default();
        if let Err(error) = value {
            notes.warnings.push(format!("packed, but does not load: {error}"));
        }
        if asset_type.id == TypeId::of::<Material>()
            && let Ok(material) = parse_material(self.source)
        {
            notes.uses =
                TextureUse::in_material(&material).map(|(it, usage)| (it.clone(), usage)).collect();
        }
        notes.needs = self.requested_by(&handle);
        for file in self.inputs() {
            if !file.file().ends_with(Sidecar::SUFFIX)
                && self.cache.has_input(&file, self.context).await
            {
                notes.needs.push((file, TextureRole::default()));
            }
        }
        JobOutput { content: None, notes }
    }

    /// Whether the file is an image of 16 bits whose colours are its data, decoded from sRGB.
    async fn is_srgb_as_color(&self) -> bool {
        let load = |role| self.context.load_value::<Texture>(self.request(role));
        if !load(self.role).await.is_ok_and(|texture| texture.format == TextureFormat::Rgba16) {
            return false;
        }
        let (Ok(color), Ok(data)) = (load(TextureRole::Color).await, load(TextureRole::Data).await)
        else {
            return false;
        };
        color.levels != data.levels
            && *color == in_role(Texture::clone(&data), TextureRole::Color, true)
    }

    /// Whether the loader or the transformers make other pixels of the file in another role.
    async fn differs_by_role(&self, texture: &Texture, processing: &Processing) -> bool {
        let reads_role = |import: &ImportRecord| import.settings.has(TextureSettings::KEY);
        // Our own decoders treat colours differently only where they have more than 8 bits.
        let is_deep = texture.format.block_bytes() > 4 && !texture.format.is_compressed();
        if processing.transformers.is_empty()
            && !processing.imports.iter().any(reads_role)
            && !(is_deep && self.source.processing().is_none())
        {
            return processing.by_role;
        }
        for (role, _) in ROLE_SUFFIXES.into_iter().filter(|(role, _)| *role != self.role) {
            let other = self.context.load_value::<Texture>(self.request(role)).await;
            // What the stored texture would give in that role.
            let relabelled = |other: &Texture| {
                if other.role == texture.role {
                    texture.clone()
                } else {
                    in_role(texture.clone(), other.role, processing.srgb_as_color)
                }
            };
            if other.is_ok_and(|other| *other != relabelled(&other)) {
                return true;
            }
        }
        false
    }

    async fn save(&self, savers: &[Arc<dyn AnySaver>]) -> Result<JobOutput> {
        let mut errors = Vec::new();
        for saver in savers {
            let (handle, value) = self.load(saver.asset_type()).await;
            let value = match value {
                Ok(value) => value,
                Err(error) => {
                    errors.push(error);
                    continue;
                }
            };
            let inputs = self.inputs();
            let is_texture = |path: &AssetPath| {
                (path.source(), path.label()) == (None, None)
                    && self.setup.read().image_plan(self.context.pipeline(), path).may_be_texture()
            };
            let mut notes = ProcessingNotes::default();
            // A bundle holds all that it needs, whatever its importer has kept loaded.
            if saver.asset_type().id != TypeId::of::<SceneBundle>() {
                notes.needs = self.requested_by(&handle);
            }
            let (content, mut notes) = {
                let context = SaveContext {
                    load: self.context,
                    cache: self.cache,
                    path: self.path,
                    source: self.source,
                    notes: RefCell::new(notes),
                    usage: self.usage,
                    is_texture: &is_texture,
                };
                (saver.save(&*value, &context)?, context.notes.into_inner())
            };
            let is_unchanged = content == **self.source;
            if is_unchanged
                && is_for_textures(saver)
                && !content.starts_with(&Texture::KIND.magic)
                && !self.context.has_transformers(TypeId::of::<Texture>())
            {
                // An image file serves every role.
                return Ok(JobOutput { content: None, notes });
            }
            let shipped: FastSet<_> = notes.needs.iter().map(|(path, _)| path).collect();
            let embedded = inputs.iter().filter(|it| !shipped.contains(it));
            let settings = self.request(self.role).key.settings;
            let earlier = self.source.processing();
            let loaded =
                FinishedLoad { path: self.path, asset_type: saver.asset_type(), settings, earlier };
            let mut processing = loaded.processing(embedded, self.context)?;
            if let Some(texture) = (&*value as &dyn std::any::Any).downcast_ref() {
                processing.srgb_as_color = self.is_srgb_as_color().await;
                processing.by_role = self.differs_by_role(texture, &processing).await;
            }
            if is_unchanged && !processing.by_role {
                return Ok(JobOutput { content: None, notes });
            }
            notes.processing = Some(processing);
            return Ok(JobOutput { content: Some(content.into()), notes });
        }
        // Prefer the error that says why the file is broken to one that says it is of another type.
        let error = errors.into_iter().rev().min_by_key(is_type_mismatch);
        Err(error.expect("a plan has a saver"))
    }
}

/// Whether the error says that a file is not what was asked for, and not that it is broken.
pub(super) fn is_type_mismatch(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::WrongType | ErrorKind::NoLoader | ErrorKind::Unsupported)
}
