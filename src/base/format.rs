//! What all our stored formats share: a name, and a version that is checked first.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    error::{Error, Result},
    known_keys,
};

/// The version of each format that [`newest_version`] does not name.
const VERSION: u32 = 1;

const PREFIX: &str = "hecs-assets/";

pub(crate) fn check_version(name: &str, version: u32) -> Result<()> {
    let newest = newest_version(name);
    if version > newest {
        return Err(Error::unsupported(format_args!(
            "this {name} has format version {version}, and this build reads up to {newest}; \
             it needs a newer hecs-assets"
        )));
    }
    if version == 0 { Err(damaged(name, "its version is 0")) } else { Ok(()) }
}

/// The newest version of the format `name` that this build reads, which is the one that it writes.
pub(crate) fn newest_version(name: &str) -> u32 {
    match name {
        "graph" | "pack" | "scene" => 2,
        "stored clip" | "stored environment" | "stored geometry" => 2,
        "stored model" | "stored texture" => 2,
        _ => VERSION,
    }
}

pub(crate) fn damaged(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::malformed(format_args!("the {name} is damaged: {cause}"))
}

#[derive(Serialize, Deserialize)]
struct FormatTag<'a> {
    format: Option<Cow<'a, str>>,
    version: Option<u32>,
}

/// Parses a JSON object whose `format` and `version` are those of the format `name`. An unknown
/// key, at any depth, is an error.
pub(crate) fn from_json<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    from_json_with_version(name, text).map(|(value, _)| value)
}

/// Like [`from_json`], with the version of the file.
pub(crate) fn from_json_with_version<T: DeserializeOwned>(
    name: &str,
    text: &str,
) -> Result<(T, u32)> {
    let tag: FormatTag = serde_json::from_str(text).map_err(|error| damaged(name, error))?;
    if tag.format.as_deref().and_then(|format| format.strip_prefix(PREFIX)) != Some(name) {
        let cause = format_args!("not a {name}: its \"format\" is not \"{PREFIX}{name}\"");
        return Err(Error::malformed(cause));
    }
    let version = tag.version.ok_or_else(|| damaged(name, "it has no \"version\""))?;
    check_version(name, version)?;
    Ok((from_body(name, text)?, version))
}

/// Parses a part of a file in the format `name`, or a whole one whose version has been checked.
pub(crate) fn from_body<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    let mut json = serde_json::Deserializer::from_str(text);
    known_keys::deserialize(&mut json, &["format", "version"]).map_err(|error| damaged(name, error))
}

/// `body`, which must be an object, with `format` and `version` before its fields.
pub(crate) fn stamped(name: &str, body: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Tagged<T> {
        #[serde(flatten)]
        tag: FormatTag<'static>,
        #[serde(flatten)]
        body: T,
    }
    let format = Some(format!("{PREFIX}{name}").into());
    Tagged { tag: FormatTag { format, version: Some(newest_version(name)) }, body }
}

/// `body` as indented JSON, in the format `name`.
pub(crate) fn to_json(name: &str, body: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(&stamped(name, body)).map_err(Error::malformed)?;
    Ok(json + "\n")
}

/// Whether serde may leave a field out.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
