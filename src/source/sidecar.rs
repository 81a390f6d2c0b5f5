use serde::{Deserialize, Serialize};

use super::Bytes;
use crate::base::{
    error::Result,
    format::{self, is_default},
    limits::Limits,
    settings::{Settings, SettingsSet},
    stable_id::StableId,
};

/// What lies beside an asset's file, under the file's name plus `.hecs`: its id and its import
/// settings. Move the two together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Sidecar {
    /// Names the file wherever it moves.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<StableId>,
    /// Keeps the file out of packs and exports.
    #[serde(skip_serializing_if = "is_default")]
    pub editor_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) settings: SettingsSet,
}

impl Sidecar {
    /// What a sidecar's name adds to that of its file.
    pub const SUFFIX: &str = ".hecs";

    /// A sidecar with an id and no settings.
    pub fn new(id: StableId) -> Self {
        Self { id: Some(id), ..Self::default() }
    }

    /// Reads a sidecar's file.
    ///
    /// # Errors
    /// `Malformed` if it is no sidecar or has an unknown key; `Unsupported` if its version is
    /// newer.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        format::from_json("sidecar", &bytes.into().text()?)
    }

    /// With settings for the file's loads. They lie over those of the `Assets`, and under a
    /// request's own.
    #[must_use]
    pub fn with_settings(mut self, settings: &impl Settings) -> Self {
        self.settings = self.settings.with(settings);
        self
    }

    /// Its settings of one type, over the defaults.
    ///
    /// # Errors
    /// `Malformed` if they have a key or a value that `S` cannot have.
    pub fn settings<S: Settings>(&self) -> Result<S> {
        SettingsSet::resolve(&[&self.settings])
    }

    /// The sidecar of `file`, from a source that keeps it as a file beside it.
    pub(crate) fn read_with(
        file: &str,
        read: impl FnOnce(&str) -> Result<Option<Bytes>>,
    ) -> Result<Option<Self>> {
        let name = Self::name_for(file);
        let parsed = read(&name).and_then(|bytes| bytes.map(Self::from_bytes).transpose());
        parsed.map_err(|error| error.context(name))
    }

    pub(crate) fn limits() -> Limits {
        Limits { file_bytes: 1 << 20, ..Limits::default() }
    }

    pub(crate) fn name_for(file: &str) -> String {
        [file, Self::SUFFIX].concat()
    }
}
