//! USD text, crate and usdz files. openusd parses and composes; this maps the stage to a bundle.

mod animation;
mod arcs;
mod binding;
mod clips;
mod compose;
mod crate_check;
mod files;
mod gprim;
mod instances;
mod material;
mod merge;
mod mesh;
mod numbers;
mod optics;
mod prim;
mod skeleton;
mod text_check;
mod transform;
mod variants;
mod walk;

use std::panic::{AssertUnwindSafe, catch_unwind};

use openusd::usd::Stage;

pub use variants::UsdSettings;

use crate::base::error::{Error, ErrorKind, Result};
use crate::import::repack::Repacker;
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::SceneBundle;
use crate::source::bytes::Bytes;
use files::Files;

pub(super) struct UsdLoader;

impl Loader for UsdLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["usd", "usda", "usdc", "usdz"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        files::recognizes(bytes)
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let (bytes, mut textures) = (context.bytes().await?, Repacker::new(context));
        // A stage cannot cross threads, so it lives between two awaits.
        let mut bundle = catch_unwind(AssertUnwindSafe(|| import(context, bytes, &mut textures)))
            .unwrap_or_else(|_| {
            Err(Error::new(ErrorKind::Panicked, "the USD reader panicked: a layer is damaged"))
        })?;
        textures.finish(&mut bundle).await;
        Ok(bundle)
    }
}

fn import(context: &LoadContext, bytes: Bytes, textures: &mut Repacker) -> Result<SceneBundle> {
    let settings: UsdSettings = context.settings()?;
    let files = Files::new(context, bytes);
    let builder = Stage::builder().resolver(files.clone()).variant_fallbacks(settings.fallbacks());
    let stage = builder.open(&files.root()).map_err(|error| files.root_error(error))?;
    files.check()?;
    let merged = merge::shorten_stack(&stage, &files)?;
    let unselected = compose::compose(&stage, &files, &settings, context)?;
    let mut bundle = walk::Importer::new(context, &stage, &files, textures)?.run()?;
    bundle.warnings.extend(unselected.into_iter().chain(merged));
    bundle.warnings.extend(files.warnings(&stage)?);
    Ok(bundle)
}

/// One of openusd's errors, with its causes.
fn stage_error(error: impl std::fmt::Display) -> Error {
    let cause = files::readable(&format!("{error:#}"));
    if cause.contains("not supported") {
        Error::unsupported(cause)
    } else {
        Error::malformed(cause)
    }
}
