//! What was done to a file on its way into a pack.

use serde::{Deserialize, Serialize};

use crate::base::{format::is_default, settings::SettingsSet};

/// Travels with the [`Bytes`](super::Bytes) that a saver made of a file. A load compares it with
/// its own request, so that it gives what the loose file would, or an error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Processing {
    /// The name of the asset type, without its module.
    pub saved_as: String,
    /// The name and version of each transformer that has run, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub transformers: Vec<(String, u32)>,
    #[serde(skip_serializing_if = "is_default")]
    pub imports: Vec<Import>,
    /// Whether it is a texture that a loader or a transformer makes differently for each role.
    #[serde(skip_serializing_if = "is_default")]
    pub by_role: bool,
}

/// The settings with which one file was imported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Import {
    /// A file that went into the processed one; `None` for that one itself.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// Each type of settings that the import read, with all its fields.
    pub settings: SettingsSet,
    /// The file's sidecar, as it was written then.
    #[serde(skip_serializing_if = "is_default")]
    pub sidecar: SettingsSet,
}
