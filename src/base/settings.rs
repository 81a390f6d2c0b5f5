use std::{fmt, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    error::{Error, Result},
    known_keys,
};

/// Options for a loader. They are part of an asset's identity: one file loaded with two different
/// values is two assets.
///
/// A field that has its default value counts as not given, so a request with default settings is
/// the same asset as one with none.
pub trait Settings: Serialize + DeserializeOwned + Default {
    /// Tells these settings from others on the same request, and names them in stored files.
    const KEY: &'static str;
}

/// Any number of [`Settings`] as canonical JSON, so that equal settings are equal text.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct SettingsSet(Option<Arc<str>>);

impl SettingsSet {
    /// This set, with its `S` replaced.
    pub fn with<S: Settings>(&self, settings: &S) -> Self {
        let (mut given, default) = (to_value(settings), to_value(&S::default()));
        let mut all = self.to_map();
        if given == default {
            all.remove(S::KEY);
        } else {
            if let Value::Object(fields) = &mut given {
                fields.retain(|field, value| default.get(field) != Some(value));
            }
            all.insert(S::KEY.to_owned(), given);
        }
        Self::from_map(all)
    }

    fn from_map(all: Map<String, Value>) -> Self {
        let empty = all.is_empty();
        let mut all = Value::Object(all);
        all.sort_all_objects();
        Self((!empty).then(|| all.to_string().into()))
    }

    /// The `S` that results from laying each of `layers` over the default, field by field. A key
    /// that `S` does not have is an error.
    pub fn resolve<S: Settings>(layers: &[&Self]) -> Result<S> {
        let mut given = layers.iter().filter_map(|layer| layer.to_map().remove(S::KEY)).peekable();
        if given.peek().is_none() {
            return Ok(S::default());
        }
        let default = to_value(&S::default());
        let merged = given.fold(default.clone(), |below, above| match (below, above) {
            (Value::Object(mut below), Value::Object(above)) => {
                below.extend(above);
                Value::Object(below)
            }
            (_, above) => above,
        });
        let part = format_args!("settings {:?}", S::KEY);
        // `S` may write a field that it does not read.
        let written = default.as_object().into_iter().flat_map(Map::keys);
        let written: Vec<_> = written.map(String::as_str).collect();
        known_keys::deserialize(merged, &written)
            .map_err(|error| Error::malformed(error).context(part))
    }

    pub fn json(&self) -> Option<&str> {
        self.0.as_deref()
    }

    fn to_map(&self) -> Map<String, Value> {
        self.json().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

/// Settings that JSON cannot hold become their error's text, which then fails the load.
fn to_value<S: Settings>(settings: &S) -> Value {
    serde_json::to_value(settings).unwrap_or_else(|error| error.to_string().into())
}

impl Serialize for SettingsSet {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_map().serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for SettingsSet {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Map::deserialize(deserializer).map(Self::from_map)
    }
}

impl fmt::Debug for SettingsSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.json().unwrap_or("{}"))
    }
}
