//! Processing one file: load, transform, save. It is a load itself, so it runs on the workers of
//! the importing `Assets`, shares their nested loads, and has its panics caught.

use std::{any::TypeId, cell::RefCell, future::poll_fn, sync::Arc};

use parking_lot::RwLock;
use rustc_hash::FxHashSet;

use super::{
    ProcessSettings, TextureEncoding,
    cache::{Cache, Notes},
    provenance::Loaded,
    saver::{AnySaver, SaveContext},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
    settings::{Settings, SettingsSet, SettingsType},
};
use crate::formats::{
    pack::write::Entry,
    stored::texture::{ROLE_SUFFIXES, in_role},
};
use crate::load::{
    context::LoadContext, loader::Loader, pipeline::Pipeline, registry::best_by_name,
    request::Request,
};
use crate::prefab::Prefab;
use crate::scene::{SavedScene, SceneBundle, Texture, TextureRole, TextureSettings};
use crate::source::{
    Sidecar,
    bytes::Bytes,
    processing::{Import, Processing},
};
use crate::store::{Asset, UntypedHandle, Value, id::AssetType};

/// The features without which a model may still import, but lacks some of its parts.
const CODECS: [bool; 4] = [
    cfg!(feature = "avif"),
    cfg!(feature = "basisu"),
    cfg!(feature = "draco"),
    cfg!(feature = "oodle"),
];

/// How a processor is set up.
#[derive(Default)]
pub(super) struct Recipe {
    /// One for each type.
    pub savers: Vec<Arc<dyn AnySaver>>,
    pub version: String,
    pub cache: Arc<Cache>,
}

/// What a file's name says is to be done with it.
pub(super) enum Plan {
    Copy,
    /// Copy it, with what it refers to.
    Scene,
    /// Copy it, and load it to find what it needs.
    Follow(AssetType),
    /// Save it as the first of these types that it loads as.
    Save(Vec<Arc<dyn AnySaver>>),
}

impl Recipe {
    pub fn plan(&self, pipeline: &Pipeline, path: &AssetPath) -> Plan {
        let registry = pipeline.registry.read();
        let Ok(guess) = registry.guess(path) else { return Plan::Copy };
        let is_model = guess.id == TypeId::of::<Prefab>();
        if is_model && path.has_extension("scene") {
            return Plan::Scene;
        }
        let first = if is_model { TypeId::of::<SceneBundle>() } else { guess.id };
        let fits = |saver: &&Arc<dyn AnySaver>| {
            matches!(best_by_name(&registry.loaders_for(saver.takes().id), path), Some((_, 1..)))
        };
        let mut savers: Vec<_> = self.savers.iter().filter(fits).cloned().collect();
        // A file that is both, as an Unreal texture is, must ship as what models ask it for.
        savers.sort_by_key(|saver| (!is_for_textures(saver), saver.takes().id != first));
        match savers.is_empty() {
            false => Plan::Save(savers),
            true if [TypeId::of::<Bytes>(), TypeId::of::<String>()].contains(&first) => Plan::Copy,
            true => Plan::Follow(guess),
        }
    }

    /// The plan for a file that a model uses as an image, whether or not its name says that it is one.
    pub fn image_plan(&self, pipeline: &Pipeline, path: &AssetPath) -> Plan {
        match self.plan(pipeline, path) {
            Plan::Copy => {
                Plan::Save(self.savers.iter().filter(|it| is_for_textures(it)).cloned().collect())
            }
            plan => plan,
        }
    }
}

impl Plan {
    pub fn may_be_texture(&self) -> bool {
        matches!(self, Self::Save(savers) if savers.iter().any(is_for_textures))
    }

    pub fn is_image(&self) -> bool {
        matches!(self, Self::Save(savers) if savers.iter().all(is_for_textures))
    }
}

fn is_for_textures(saver: &Arc<dyn AnySaver>) -> bool {
    saver.takes().id == TypeId::of::<Texture>()
}

/// A file as it ships.
pub(super) struct Processed {
    pub content: Bytes,
    pub entry: Entry,
    pub notes: Notes,
    pub work: Work,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    Copied,
    Imported,
    Reused,
}

impl Asset for Processed {
    fn byte_size(&self) -> usize {
        size_of::<Self>() + self.content.len()
    }
}

pub(super) struct ProcessLoader(pub Arc<RwLock<Recipe>>);

impl Loader for ProcessLoader {
    type Asset = Processed;

    fn extensions(&self) -> &[&str] {
        &["*"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Processed> {
        let name = context.path();
        let variant = ROLE_SUFFIXES.iter().find_map(|&(role, suffix)| {
            Some((name.with_file(name.file().strip_suffix(suffix)?), role))
        });
        let (path, role) = variant.clone().unwrap_or((name.clone(), TextureRole::default()));
        let source = context.read_as_shipped(&path).await?;
        let settings: ProcessSettings = context.settings_of(&path)?;
        let of_file = context.sidecar_of(&path)?.settings;
        context.refuse_mistyped(&path, &of_file, &[SettingsType::of::<ProcessSettings>()])?;
        let (plan, cache, version) = {
            let recipe = self.0.read();
            let plan = if variant.is_some() { Recipe::image_plan } else { Recipe::plan };
            (plan(&recipe, context.pipeline(), &path), recipe.cache.clone(), recipe.version.clone())
        };
        let kept_image = settings.textures == TextureEncoding::Source || path.has_extension("ktx2");
        let done = |content: Option<Bytes>, notes: Notes, work| {
            let content = match content {
                Some(saved) => saved.with_processing(notes.processing.clone()),
                None => source.clone(),
            };
            Ok(Processed { entry: Entry::new(&content), content, notes, work })
        };
        let savers = match &plan {
            _ if settings.verbatim || (kept_image && plan.is_image()) => None,
            Plan::Copy => None,
            Plan::Scene => return done(None, scene_notes(&source)?, Work::Copied),
            Plan::Follow(_) => Some(Vec::new()),
            Plan::Save(savers) => {
                Some(savers.iter().map(|saver| (saver.type_name(), saver.version())).collect())
            }
        };
        let Some(savers) = savers else { return done(None, Notes::default(), Work::Copied) };

        // Other loaders and transformers may make something else of the same file.
        let importers = context.pipeline().registry.read().describe();
        let build = (env!("CARGO_PKG_VERSION"), importers, CODECS);
        let config = (&context.pipeline().config.settings, context.limits());
        let key = format!("{:?}", (name, build, version, savers, config));
        if let Some((content, notes)) = cache.get(&key, context).await {
            return done(content, notes, Work::Reused);
        }
        let job =
            Job { context, recipe: &self.0, cache: &cache, path: &path, source: &source, role };
        let (content, mut notes, mut inputs) = match plan {
            Plan::Follow(asset_type) => job.follow(asset_type).await,
            Plan::Save(savers) => job.save(&savers).await?,
            Plan::Copy | Plan::Scene => unreachable!("they have returned"),
        };
        // The hash from before the load, so that a change during it is not taken for done.
        inputs.push((path.clone(), Some(xxhash_rust::xxh3::xxh3_128(&source))));
        if !notes.warnings.is_empty() {
            // An importer that searches an index of its own may find in any new file what it missed.
            let root = path.with_file("");
            inputs.push((root.clone(), cache.fingerprint(&root, context).await));
        }
        // A load that was cancelled has forgotten which files it used.
        context.check_cancelled()?;
        cache.put(&key, &inputs, content.as_ref(), &mut notes);
        done(content, notes, Work::Imported)
    }
}

fn scene_notes(source: &Bytes) -> Result<Notes> {
    let mut notes = Notes::default();
    SavedScene::from_bytes(source.clone())?.map_paths(|path| {
        notes.needs.push((path.clone(), TextureRole::default()));
        path.clone()
    });
    Ok(notes)
}

/// The new content, if any, and the fingerprints of the other files that went into it.
type Made = (Option<Bytes>, Notes, Vec<(AssetPath, Option<u128>)>);

struct Job<'a> {
    context: &'a LoadContext,
    recipe: &'a RwLock<Recipe>,
    cache: &'a Cache,
    path: &'a AssetPath,
    source: &'a Bytes,
    role: TextureRole,
}

impl Job<'_> {
    fn request(&self, role: TextureRole) -> Request {
        Request::new(self.path).with_settings(&TextureSettings::new(role))
    }

    async fn load(&self, asset_type: AssetType) -> (UntypedHandle, Result<Value>) {
        let handle = self.context.request(asset_type, self.request(self.role), true);
        let value = poll_fn(|task| handle.0.poll(task.waker())).await;
        (handle, value)
    }

    async fn inputs(&self) -> Vec<(AssetPath, Option<u128>)> {
        let mut inputs = Vec::new();
        for file in self.context.files_used() {
            if file != *self.path && file != *self.context.path() {
                let fingerprint = self.cache.fingerprint(&file, self.context).await;
                inputs.push((file, fingerprint));
            }
        }
        inputs
    }

    /// What the loader of `handle` requested to keep.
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

    /// The game may load the file as another type, so a failure is only a warning.
    async fn follow(&self, asset_type: AssetType) -> Made {
        let (handle, value) = self.load(asset_type).await;
        let (mut notes, inputs) = (Notes::default(), self.inputs().await);
        notes
            .warnings
            .extend(value.err().map(|error| format!("packed, but does not load: {error}")));
        let read = inputs
            .iter()
            .filter(|(file, hash)| hash.is_some() && !file.file().ends_with(Sidecar::SUFFIX));
        notes.needs = self.requested_by(&handle);
        notes.needs.extend(read.map(|(file, _)| (file.clone(), TextureRole::default())));
        (None, notes, inputs)
    }

    /// Whether the user's loader or transformers make other pixels of the file in another role.
    async fn differs_by_role(&self, texture: &Texture, processing: &Processing) -> bool {
        let reads_role = |import: &Import| import.settings.has(TextureSettings::KEY);
        if processing.transformers.is_empty() && !processing.imports.iter().any(reads_role) {
            return processing.by_role;
        }
        for (role, _) in ROLE_SUFFIXES.into_iter().filter(|(role, _)| *role != self.role) {
            let other = self.context.load_value::<Texture>(self.request(role)).await;
            // What the stored texture would give in that role.
            let relabelled = |other: &Texture| match other.role == texture.role {
                true => texture.clone(),
                false => in_role(texture.clone(), other.role),
            };
            if other.is_ok_and(|other| *other != relabelled(&other)) {
                return true;
            }
        }
        false
    }

    async fn save(&self, savers: &[Arc<dyn AnySaver>]) -> Result<Made> {
        let mut errors = Vec::new();
        for saver in savers {
            let (handle, value) = self.load(saver.takes()).await;
            let Ok(value) = value.map_err(|error| errors.push(error)) else { continue };
            let inputs = self.inputs().await;
            let is_texture = |path: &AssetPath| {
                (path.source(), path.label()) == (None, None)
                    && self.recipe.read().image_plan(self.context.pipeline(), path).may_be_texture()
            };
            let mut notes = Notes::default();
            // A bundle holds all that it needs, whatever its importer has kept loaded.
            if saver.takes().id != TypeId::of::<SceneBundle>() {
                notes.needs = self.requested_by(&handle);
            }
            let (content, mut notes) = {
                let (load, path, notes) = (self.context, self.path, RefCell::new(notes));
                let context = SaveContext { load, path, notes, is_texture: &is_texture };
                (saver.save(&*value, &context)?, context.notes.into_inner())
            };
            let shipped: FxHashSet<_> = notes.needs.iter().map(|(path, _)| path).collect();
            let absorbed = inputs.iter().map(|(file, _)| file).filter(|it| !shipped.contains(it));
            let (settings, earlier) =
                (self.request(self.role).key.settings, self.source.processing());
            let loaded = Loaded { path: self.path, asset_type: saver.takes(), settings, earlier };
            let mut processing = loaded.processing(absorbed, self.context)?;
            if let Some(texture) = (&*value as &dyn std::any::Any).downcast_ref() {
                processing.by_role = self.differs_by_role(texture, &processing).await;
            }
            if content == **self.source && !processing.by_role {
                return Ok((None, notes, inputs));
            }
            notes.processing = Some(processing);
            return Ok((Some(content.into()), notes, self.inputs().await));
        }
        // That a file is not of one type says less than why it fails as another.
        let error = errors.into_iter().rev().min_by_key(is_other_kind);
        Err(error.expect("a plan has a saver"))
    }
}

/// Whether the error says that a file is not what was asked for, and not that it is broken.
pub(super) fn is_other_kind(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::WrongType | ErrorKind::NoLoader | ErrorKind::Unsupported)
}
