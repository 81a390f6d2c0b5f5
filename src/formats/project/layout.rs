//! The JSON of a project file. `docs/stored-formats.md` describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::formats::stored::container::{Kind, Span};
use crate::source::{Sidecar, processing::Processing};

pub(super) const PROJECT: Kind = Kind { magic: *b"HECSPROJ", name: "project" };

#[derive(Serialize, Deserialize)]
pub(super) struct ProjectJson {
    pub entry_scene: Option<String>,
    pub files: BTreeMap<String, FileJson>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FileJson {
    #[serde(default)]
    pub sidecar: Sidecar,
    pub content: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub processing: Option<Processing>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Content {
    Text(String),
    Blob(Span),
    Base64(String),
}

/// The self-contained JSON form.
#[derive(Serialize, Deserialize)]
pub(super) struct Export {
    pub checksum: String,
    pub project: Box<RawValue>,
}

pub(super) fn text_checksum(json: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(json.as_bytes()))
}
