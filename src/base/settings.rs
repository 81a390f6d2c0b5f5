use std::{fmt, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    error::{Error, Result},
    known_keys,
    near::near_names,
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

/// The keys of this crate's own settings, whichever features are on.
const BUILT_IN_KEYS: [&str; 6] = ["folder", "model", "process", "svg", "texture", "usd"];

/// A [`Settings`] type, as a value.
#[derive(Clone, Copy)]
pub(crate) struct SettingsType {
    pub key: &'static str,
    resolve: fn(&[&SettingsSet]) -> Result<Value>,
}

impl SettingsType {
    pub fn of<S: Settings>() -> Self {
        Self { key: S::KEY, resolve: |layers| Ok(to_value(&SettingsSet::resolve::<S>(layers)?)) }
    }

    /// Whether `key` with `value` is surely a mistake for this type: a misspelling of its key, or
    /// one of its fields written outside its object.
    fn is_meant_by(&self, key: &str, value: &Value) -> bool {
        let (typed, own) = (key.to_lowercase(), self.key.to_lowercase());
        let stem = ["_settings", "settings", "ing"].iter().find_map(|end| typed.strip_suffix(end));
        let is_misspelling =
            typed.len().abs_diff(own.len()) <= 4 && strsim::osa_distance(&typed, &own) <= 1;
        let default = (self.resolve)(&[]).unwrap_or_default();
        let fits = |field: &Value| field.is_null() || field.is_object() == value.is_object();
        is_misspelling || stem == Some(&own) || default.get(key).is_some_and(fits)
    }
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
        let merged = given.fold(default.clone(), merge);
        let part = format_args!("settings {:?}", S::KEY);
        // `S` may serialize a field that it does not deserialize, which must not count as unknown.
        let written = default.as_object().into_iter().flat_map(Map::keys);
        let written: Vec<_> = written.map(String::as_str).collect();
        known_keys::deserialize(merged, &written)
            .map_err(|error| Error::malformed(error).context(part))
    }

    /// Each of `types` as `layers` resolve it, with all its fields.
    #[cfg(feature = "ship")]
    pub fn resolve_all(types: &[SettingsType], layers: &[&Self]) -> Result<Self> {
        let all = types.iter().map(|kind| Ok((kind.key.to_owned(), (kind.resolve)(layers)?)));
        all.collect::<Result<_>>().map(Self::from_map)
    }

    /// Compares these settings, with which a file was packed, to those that `layers` ask for, and
    /// describes the first difference. A value that the file's `sidecar` had at pack time counts as
    /// equal, because it may be a shorter spelling of the packed one, such as `{}`.
    pub fn first_unmet(&self, layers: &[&Self], sidecar: &Self) -> Option<String> {
        if layers.iter().all(|layer| layer.0.is_none()) {
            return None;
        }
        let mut layers: Vec<_> = layers.iter().map(|layer| layer.to_map()).collect();
        let sidecar = Value::Object(sidecar.to_map());
        self.to_map().into_iter().find_map(|(key, packed)| {
            let asked = layers.iter_mut().filter_map(|layer| layer.remove(&key)).reduce(merge)?;
            let (packed, asked) = match &asked {
                Value::Object(fields) => {
                    let (field, value) = fields.iter().find(|&(field, value)| {
                        // A stored texture takes its role when it loads.
                        (&*key, &**field) != ("texture", "role")
                            && packed.get(field) != Some(value)
                            && sidecar[&key].get(field) != Some(value)
                    })?;
                    (format!("{{{field:?}: {}}}", packed[field]), format!("{{{field:?}: {value}}}"))
                }
                _ if asked == packed || sidecar.get(&key) == Some(&asked) => return None,
                _ => (packed.to_string(), asked.to_string()),
            };
            Some(format!("it was packed with {key:?}: {packed}, and cannot give {key:?}: {asked}"))
        })
    }

    /// An error if one of these keys looks like a mistake for a type that was `read`. Any other
    /// unknown key is accepted, as it may belong to a type of the user's. So are those that are
    /// `declared`.
    pub fn refuse_mistyped(&self, read: &[SettingsType], declared: &[&str]) -> Result<()> {
        for (key, value) in self.to_map() {
            let mut known = read.iter().map(|kind| &kind.key).chain(declared).chain(&BUILT_IN_KEYS);
            if known.any(|known| *known == key) {
                continue;
            }
            if let Some(meant) = read.iter().find(|kind| kind.is_meant_by(&key, &value)) {
                let near = near_names(&key, [meant.key]);
                return Err(Error::malformed(format_args!(
                    "settings: unknown field `{key}`{near}"
                )));
            }
        }
        Ok(())
    }

    #[cfg(feature = "ship")]
    pub fn has(&self, key: &str) -> bool {
        self.to_map().contains_key(key)
    }

    /// One field of the settings `key`, if this set gives it.
    #[cfg(feature = "ship")]
    pub fn field(&self, key: &str, field: &str) -> Option<Value> {
        self.to_map().get(key)?.get(field).cloned()
    }

    pub fn json(&self) -> Option<&str> {
        self.0.as_deref()
    }

    fn to_map(&self) -> Map<String, Value> {
        self.json().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

/// Objects merge field by field; any other value replaces the one below.
fn merge(below: Value, above: Value) -> Value {
    match (below, above) {
        (Value::Object(mut below), Value::Object(above)) => {
            below.extend(above);
            Value::Object(below)
        }
        (_, above) => above,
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
