//! Loading the image files that models share.

use std::any::TypeId;

use super::search;
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
    settings::SettingsSet,
};
use crate::load::{context::LoadContext, request::Request};
use crate::platform::text::folded;
use crate::scene::{SceneBundle, SceneTexture, Texture, TextureRole, TextureSettings};

/// The settings of the `Assets` stay out of an image's request, so that it equals a direct one.
pub(super) fn file_settings(context: &LoadContext, role: TextureRole) -> Result<TextureSettings> {
    let own = context.with_own_settings(context.path().clone()).key.settings;
    Ok(TextureSettings { role, ..SettingsSet::resolve(&[&own])? })
}

pub(super) async fn load_first(
    context: LoadContext,
    name: String,
    paths: Vec<AssetPath>,
    role: TextureRole,
) -> Result<SceneTexture> {
    let settings = file_settings(&context, role)?;
    let load = |path| load_file(&context, &name, path, &settings);
    Ok(search::open_first(paths, load).await?.1)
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
    // The file's own spelling, by which all models share it.
    let spelt = context.path_of_value(context.load::<Texture>(request).untyped());
    let path = spelt.filter(|it| folded(it.as_str()) == folded(path.as_str())).unwrap_or(path);
    let mut entry =
        SceneTexture { origin: Some((path, settings.clone())), ..SceneTexture::new(name, texture) };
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
