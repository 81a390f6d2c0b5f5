use std::{any::Any, cell::RefCell, fmt, marker::PhantomData};

use super::{
    ProcessSettings,
    cache::Notes,
    encode::{Encode, encode_model, encode_texture},
};
use crate::base::{
    error::{Error, Result},
    path::AssetPath,
    settings::Settings,
};
use crate::load::context::LoadContext;
use crate::scene::{SceneBundle, Texture};
use crate::store::{Asset, id::AssetType};

/// Turns an asset into the bytes that ship in place of its file: the mirror of a
/// [`Loader`](crate::Loader). It runs on a worker, after the loader and the transformers.
///
/// The file keeps its name, so the game needs a loader that
/// [recognises](crate::Loader::recognizes) these bytes, or one for the file's extension, if no
/// loader of yours makes another type of that extension. Any other load of the file is an
/// [`ErrorKind::Processed`](crate::ErrorKind::Processed).
///
/// ```
/// # use hecs_assets::{*, ship::*};
/// struct WithoutComments;
/// impl Saver for WithoutComments {
///     type Asset = String;
///
///     fn save(&self, text: &String, _: &SaveContext) -> Result<Vec<u8>> {
///         let lines = text.split_inclusive('\n').filter(|line| !line.starts_with("//"));
///         Ok(lines.collect::<String>().into())
///     }
/// }
///
/// let processor = Processor::new(Assets::new("assets")).with_saver(WithoutComments);
/// ```
pub trait Saver: Send + Sync + 'static {
    /// What it saves.
    type Asset: Asset;

    /// Raise it when the output changes, so that what is cached is made again.
    fn version(&self) -> u32 {
        1
    }

    /// Makes the bytes. The same asset and settings must give the same bytes.
    fn save(&self, asset: &Self::Asset, context: &SaveContext) -> Result<Vec<u8>>;
}

/// What a [`Saver`] is told, and can tell.
pub struct SaveContext<'a> {
    pub(super) load: &'a LoadContext,
    pub(super) path: &'a AssetPath,
    pub(super) notes: RefCell<Notes>,
    /// Whether a file ships as a texture of its own.
    pub(super) is_texture: &'a dyn Fn(&AssetPath) -> bool,
}

impl SaveContext<'_> {
    /// The file that the asset was loaded from.
    pub fn path(&self) -> &AssetPath {
        self.path
    }

    /// The settings of the file's sidecar, over those of the processor's `Assets`.
    pub fn settings<S: Settings>(&self) -> Result<S> {
        self.load.settings_of(self.path)
    }

    /// Says that the saved bytes refer to another file, which then ships too. What the loader
    /// requested with [`LoadContext::load`] does so anyway.
    pub fn depend_on(&self, path: impl Into<AssetPath>) {
        self.notes.borrow_mut().needs.push((path.into(), Default::default()));
    }

    /// Adds a warning to the report.
    pub fn warn(&self, warning: impl Into<String>) {
        self.notes.borrow_mut().warnings.push(warning.into());
    }
}

impl fmt::Debug for SaveContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SaveContext").field("path", self.path).finish_non_exhaustive()
    }
}

pub(super) trait AnySaver: Send + Sync {
    fn type_name(&self) -> &'static str;
    fn takes(&self) -> AssetType;
    fn version(&self) -> u32;
    fn save(&self, asset: &dyn Any, context: &SaveContext) -> Result<Vec<u8>>;
}

impl<S: Saver> AnySaver for S {
    fn type_name(&self) -> &'static str {
        std::any::type_name::<S>()
    }

    fn takes(&self) -> AssetType {
        AssetType::of::<S::Asset>()
    }

    fn version(&self) -> u32 {
        Saver::version(self)
    }

    fn save(&self, asset: &dyn Any, context: &SaveContext) -> Result<Vec<u8>> {
        Saver::save(self, asset.downcast_ref().expect("it was loaded as this type"), context)
    }
}

pub(super) struct ModelSaver;

impl Saver for ModelSaver {
    type Asset = SceneBundle;

    fn save(&self, bundle: &SceneBundle, context: &SaveContext) -> Result<Vec<u8>> {
        bundle.warnings.iter().for_each(|warning| context.warn(warning));
        bundle.nodes.iter().flat_map(|node| &node.model).for_each(|path| context.depend_on(path));
        let origins = bundle.textures.iter().flat_map(|texture| &texture.origin);
        if context.load.has_transformers(std::any::TypeId::of::<Texture>())
            && let Some((path, _)) = origins.clone().find(|(path, _)| !(context.is_texture)(path))
        {
            return Err(Error::unsupported(format_args!(
                "its image {path} would be embedded, and so transformed twice; make the image a \
                 file of its own in the model's source"
            )));
        }
        let files = origins.filter(|(path, _)| (context.is_texture)(path));
        context.notes.borrow_mut().images.extend(files.clone().map(|(path, _)| path.clone()));
        let needs = files.map(|(path, settings)| (path.clone(), settings.role));
        context.notes.borrow_mut().needs.extend(needs);
        encode_model(bundle, &context.settings()?, context.is_texture, &mut |text| {
            context.warn(text)
        })
    }
}

pub(super) struct TextureSaver;

impl Saver for TextureSaver {
    type Asset = Texture;

    fn save(&self, texture: &Texture, context: &SaveContext) -> Result<Vec<u8>> {
        let settings: ProcessSettings = context.settings()?;
        context.notes.borrow_mut().role_bound = settings.mips && texture.levels.len() == 1;
        encode_texture(texture, &settings, &mut |warning| context.warn(warning))
    }
}

/// For the stored forms that refer to nothing.
pub(super) struct PlainSaver<T>(pub PhantomData<T>);

impl<T: Asset + Encode> Saver for PlainSaver<T> {
    type Asset = T;

    fn save(&self, asset: &T, context: &SaveContext) -> Result<Vec<u8>> {
        asset.encode(&context.settings()?)
    }
}
