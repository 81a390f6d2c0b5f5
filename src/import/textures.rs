//! The images of one model, which decode side by side while its importer goes on.
#![cfg_attr(not(feature = "full"), allow(dead_code, reason = "each importer uses a part"))]

use std::any::TypeId;

use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use rustc_hash::FxHashMap;

use super::image::decode;
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
    settings::SettingsSet,
};
use crate::load::{context::LoadContext, request::Request};
use crate::scene::{SceneBundle, SceneTexture, Texture, TextureRole, TextureSettings};
use crate::source::bytes::Bytes;

/// Each way to add an image starts its decoding, and returns its index for a `Material<usize>`.
/// An image that is added again in the same role gets the same index.
pub(crate) struct TextureSet {
    context: LoadContext,
    entries: Vec<(String, BoxFuture<'static, Result<SceneTexture>>)>,
    embedded: FxHashMap<(String, usize, TextureRole), (Bytes, usize)>,
    external: FxHashMap<(Vec<AssetPath>, TextureRole), usize>,
}

impl TextureSet {
    pub fn new(context: &LoadContext) -> Self {
        let (entries, embedded, external) = Default::default();
        Self { context: context.clone(), entries, embedded, external }
    }

    /// Adds an encoded image from inside the model's file.
    pub fn embedded(&mut self, name: &str, bytes: Bytes, role: TextureRole) -> usize {
        let key = (name.to_owned(), bytes.len(), role);
        let is_same = |known: &Bytes| known.as_ptr() == bytes.as_ptr() || *known == bytes;
        if let Some((_, index)) = self.embedded.get(&key).filter(|(known, _)| is_same(known)) {
            return *index;
        }
        self.embedded.insert(key, (bytes.clone(), self.entries.len()));
        let (settings, budget) =
            (super::image::settings_for(&bytes, &self.context), self.context.budget().clone());
        self.decoding(name, move || decode(&bytes, &TextureSettings { role, ..settings? }, &budget))
    }

    /// Adds an image that is a file of its own.
    pub fn external(&mut self, name: &str, path: AssetPath, role: TextureRole) -> usize {
        self.first_of(name, vec![path], role)
    }

    /// Adds the first of `paths` that loads.
    pub fn first_of(&mut self, name: &str, paths: Vec<AssetPath>, role: TextureRole) -> usize {
        let key = (paths, role);
        if let Some(&index) = self.external.get(&key) {
            return index;
        }
        let mut loading =
            load_first(self.context.clone(), name.to_owned(), key.0.clone(), role).boxed();
        self.external.insert(key, self.entries.len());
        // The first poll makes the first request.
        match (&mut loading).now_or_never() {
            Some(result) => self.push(name, std::future::ready(result)),
            None => self.push(name, loading),
        }
    }

    /// Adds an image that the importer has decoded itself, or the reason why it could not.
    pub fn decoded(&mut self, name: &str, texture: Result<Texture>) -> usize {
        let entry = texture.map(|texture| SceneTexture::new(name, texture));
        self.push(name, std::future::ready(entry))
    }

    /// Whether this file is loaded as a texture, so that no read is needed to know that it exists.
    pub fn is_loaded(&self, path: &AssetPath) -> bool {
        let roles = [TextureRole::Color, TextureRole::Normal, TextureRole::Data];
        roles.into_iter().flat_map(|role| file_settings(&self.context, role)).any(|settings| {
            self.context.is_loaded::<Texture>(&Request::new(path).with_settings(&settings))
        })
    }

    /// Waits for one image, and tells whether it loaded.
    pub async fn succeeds(&mut self, index: usize) -> bool {
        let entry = &mut self.entries[index].1;
        let result = entry.await;
        let loaded = result.is_ok();
        self.entries[index].1 = std::future::ready(result).boxed();
        loaded
    }

    /// Adds an image that `decode` makes, on any free worker.
    pub fn decoding(
        &mut self,
        name: &str,
        decode: impl FnOnce() -> Result<Texture> + Send + 'static,
    ) -> usize {
        let (decoding, own_name) = (self.context.spawn(decode), name.to_owned());
        self.push(name, decoding.map_ok(|texture| SceneTexture::new(own_name, texture)))
    }

    /// Adds a texture of another bundle.
    pub fn adopt(&mut self, entry: &SceneTexture) -> usize {
        match &entry.origin {
            Some((path, settings)) => self.external(&entry.name, path.clone(), settings.role),
            None => self.push(&entry.name, std::future::ready(Ok(entry.clone()))),
        }
    }

    fn push(
        &mut self,
        name: &str,
        entry: impl Future<Output = Result<SceneTexture>> + Send + 'static,
    ) -> usize {
        self.entries.push((name.to_owned(), entry.boxed()));
        self.entries.len() - 1
    }

    /// Sets the bundle's textures. An image that failed becomes a warning, and the materials, which
    /// must be in the bundle by now, go without it.
    pub async fn finish(self, bundle: &mut SceneBundle) {
        let (names, entries): (Vec<_>, Vec<_>) = self.entries.into_iter().unzip();
        let results = futures::future::join_all(entries).await;
        let mut places = Vec::with_capacity(results.len());
        for (name, result) in names.iter().zip(results) {
            places.push(result.is_ok().then_some(bundle.textures.len()));
            match result {
                Ok(entry) => bundle.textures.push(entry),
                Err(error) => bundle.warnings.push(format!("image {name:?} is left out: {error}")),
            }
        }
        for material in &mut bundle.materials {
            material.textures.retain_mut(|binding| {
                let place = places.get(binding.texture).copied().flatten();
                place.inspect(|&place| binding.texture = place).is_some()
            });
        }
    }
}

/// The settings of the `Assets` stay out of an image's request, so that it equals a direct one.
fn file_settings(context: &LoadContext, role: TextureRole) -> Result<TextureSettings> {
    let own = context.with_own_settings(context.path().clone()).key.settings;
    Ok(TextureSettings { role, ..SettingsSet::resolve(&[&own])? })
}

async fn load_first(
    context: LoadContext,
    name: String,
    paths: Vec<AssetPath>,
    role: TextureRole,
) -> Result<SceneTexture> {
    let settings = file_settings(&context, role)?;
    let mut errors = Vec::new();
    for path in paths {
        match load_file(&context, &name, path, &settings).await {
            Ok(entry) => return Ok(entry),
            Err(error) => errors.push(error),
        }
    }
    // A file that is there and damaged says more than the places where there is none.
    let absent =
        |error: &Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::OutsideRoot);
    let error = errors.into_iter().min_by_key(absent);
    Err(error.unwrap_or_else(|| Error::new(ErrorKind::NotFound, "not found")))
}

/// Loads a shared image, which counts against the model's budget whoever has decoded it.
async fn load_file(
    context: &LoadContext,
    name: &str,
    path: AssetPath,
    settings: &TextureSettings,
) -> Result<SceneTexture> {
    context.budget().afford(0, 0)?;
    let request = Request::new(&path).with_settings(settings).data_optional();
    let budget = context.budget().child();
    let loaded = context.load_value::<Texture>(request.clone().paid_from(budget.clone())).await;
    let texture = loaded.or_else(|error| {
        if error.kind() == ErrorKind::TooLarge {
            // One that is past a limit by itself is only left out.
            budget.settle(0)?;
        }
        Err(error)
    })?;
    budget.settle(texture.pixel_bytes())?;
    drop(context.load::<Texture>(request));
    let mut entry =
        SceneTexture { name: name.into(), texture, origin: Some((path, settings.clone())) };
    if entry.texture.levels.is_empty() {
        // The first transformer is the built-in one. The user's own may read the pixels.
        if context.is_data_optional() && context.transformer_count(TypeId::of::<SceneBundle>()) <= 1
        {
            context.mark_lacking_data();
        } else {
            restore_pixels(context, &mut entry).await?;
        }
    }
    Ok(entry)
}

/// Gives `entry` pixels of its own if the CPU copy of its shared texture was dropped. That texture
/// stays as it is, so it is not uploaded again.
pub(crate) async fn restore_pixels(context: &LoadContext, entry: &mut SceneTexture) -> Result<()> {
    if let Some((path, settings)) =
        entry.origin.as_ref().filter(|_| entry.texture.levels.is_empty())
    {
        entry.texture = context.load_copy(Request::new(path).with_settings(settings)).await?;
    }
    if entry.texture.levels.is_empty() {
        let cause =
            format_args!("the CPU copy of {:?} was dropped, and no file gives it back", entry.name);
        return Err(Error::new(ErrorKind::NotFound, cause));
    }
    Ok(())
}
