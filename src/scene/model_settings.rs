use serde::{Deserialize, Serialize};

use super::{LodSettings, MeshletSettings};
use crate::base::settings::Settings;

/// What is made of a model's geometry as it is imported, whatever its format.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// let settings = ModelSettings::default()
///     .with_lods(LodSettings::default())
///     .with_meshlets(MeshletSettings::default());
/// let one_model = Request::new("rock.glb").with_settings(&settings);
/// let every_model = Assets::builder().settings(&settings);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelSettings {
    /// Fills [`Geometry::lods`](super::Geometry::lods).
    pub lods: Option<LodSettings>,
    /// Fills [`Geometry::meshlets`](super::Geometry::meshlets).
    pub meshlets: Option<MeshletSettings>,
}

impl ModelSettings {
    /// These settings, with levels of detail.
    #[must_use]
    pub fn with_lods(self, lods: LodSettings) -> Self {
        Self { lods: Some(lods), ..self }
    }

    /// These settings, with meshlets.
    #[must_use]
    pub fn with_meshlets(self, meshlets: MeshletSettings) -> Self {
        Self { meshlets: Some(meshlets), ..self }
    }
}

impl Settings for ModelSettings {
    const KEY: &'static str = "model";
}
