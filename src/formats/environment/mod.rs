//! Images as environments, and environments that were filtered for a pack.

use std::sync::Arc;

use super::stored::{self, Stored};
use crate::base::error::Result;
use crate::import::{environment::from_texture, image};
use crate::load::{context::LoadContext, loader::Loader, registry::Registry};
use crate::scene::{Environment, EnvironmentSettings, Texture, TextureSettings};

/// An environment that holds its pixels.
pub(crate) type Filtered = Environment<Arc<Texture>>;

pub(super) fn register(registry: &mut Registry) {
    registry.add_loader(FilteringLoader);
    registry.add_loader(EnvironmentLoader);
    registry.guess_as::<Filtered, Environment>();
}

struct FilteringLoader;

impl Loader for FilteringLoader {
    type Asset = Filtered;

    fn extensions(&self) -> &[&str] {
        &["environment", "*"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(&Filtered::KIND.magic)
    }

    async fn load(&self, context: &LoadContext) -> Result<Filtered> {
        let bytes = context.bytes_as_shipped().await?;
        if self.recognizes(&bytes) || context.path().has_extension("environment") {
            return stored::read_file(&context.bytes().await?, context)?.await;
        }
        let settings: EnvironmentSettings = context.settings()?;
        // Decoding it here keeps the large source image out of the renderer's uploads.
        let texture = if image::recognizes(&bytes) {
            Arc::new(image::decode(&bytes, &TextureSettings::default(), context.budget())?)
        } else {
            context.load_copy(context.path().into()).await?
        };
        from_texture(&texture, &settings, context.budget())
    }
}

/// Makes the cube an asset, so that it is uploaded like any texture.
struct EnvironmentLoader;

impl Loader for EnvironmentLoader {
    type Asset = Environment;

    fn extensions(&self) -> &[&str] {
        &["*"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Environment> {
        let file = context.with_own_settings(context.path().clone());
        let filtered = context.load_value::<Filtered>(file).await?;
        Ok(filtered.with_cube(context.add_shared("Cube", filtered.cube.clone(), Vec::new())))
    }
}
