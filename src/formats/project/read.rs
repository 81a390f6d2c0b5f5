//! Reading a project file, or its export as JSON.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    Project,
    layout::{Content, Export, FileJson, PROJECT, ProjectJson, text_checksum},
};
use crate::base::{
    error::{Error, Result},
    format::{self, damaged},
    known_keys,
    limits::Limits,
};
use crate::formats::stored::container::{self, Blob};
use crate::platform::files;
use crate::source::bytes::Bytes;

impl Project {
    /// Reads a project file, or its export as JSON.
    ///
    /// # Errors
    /// `NotFound` or `Io` if it cannot be read, and those of [`from_bytes`](Self::from_bytes).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let bytes = files::read(path.as_ref()).map_err(Error::from);
        let opened = bytes.and_then(Self::from_bytes);
        let project = opened.map_err(|error| error.context(path.as_ref().display()))?;
        project.add_path(path.as_ref());
        Ok(project)
    }

    /// Like [`open`](Self::open), from memory.
    ///
    /// # Errors
    /// `Malformed` if it is damaged, is no project, or gives two files one id. `OutsideRoot` if the
    /// path of a file leads out of it. `TooLarge` if it unpacks past the default [`Limits`], and
    /// `Unsupported` if its version is newer.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        let bytes = bytes.into();
        let limits = Limits::default();
        let (json, blob): (ProjectJson, _) = match bytes.text() {
            Ok(text) if text.trim_start().starts_with('{') => {
                (parse_export(&text)?, Blob::new(Bytes::default(), &limits))
            }
            _ => container::open(PROJECT, &bytes, &limits)?,
        };
        let mut project = Self { entry_scene: json.entry_scene, ..Self::default() };
        for (file, FileJson { sidecar, content, processing }) in json.files {
            let content = match content {
                Content::Text(text) => Ok(text.into()),
                Content::Blob(span) => blob.bytes(span),
                Content::Base64(text) => {
                    BASE64_STANDARD.decode(text).map(Bytes::from).map_err(Error::malformed)
                }
            };
            let content: Bytes = content.map_err(|error| error.context(&file))?;
            project.insert(&file, content.with_processing(processing), sidecar)?;
        }
        Ok(project)
    }
}

fn parse_export(text: &str) -> Result<ProjectJson> {
    let Export { checksum, project } = format::from_json("project", text)?;
    if checksum != "none" && checksum != text_checksum(project.get()) {
        return Err(damaged(
            "project",
            "its checksum does not match; to edit by hand, set it to \"none\"",
        ));
    }
    known_keys::deserialize(&*project, &[]).map_err(|error| damaged("project", error))
}
