use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::base::error::{Error, Result};

/// What a file says of one of its parts beyond what we interpret: the author's `extras`, and
/// extensions, each as JSON. A component of the nodes that have any. Cloning is cheap.
///
/// ```
/// # use hecs_assets::scene::Extras;
/// let extras = Extras::new(Some(r#"{"health": 40}"#), None);
/// assert_eq!(extras.get::<u32>("health")?, Some(40));
/// # Ok::<(), hecs_assets::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extras(Option<Arc<Texts>>);

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Texts {
    extras: Option<Box<str>>,
    extensions: Option<Box<str>>,
}

impl Extras {
    /// From the JSON of the extras, and that of an object with one key an extension.
    pub fn new(extras: Option<&str>, extensions: Option<&str>) -> Self {
        let texts =
            Texts { extras: extras.map(Into::into), extensions: extensions.map(Into::into) };
        Self(extras.or(extensions).map(|_| Arc::new(texts)))
    }

    /// Extras that are a JSON object of these members; empty if there are none.
    pub(crate) fn from_members(members: serde_json::Map<String, serde_json::Value>) -> Self {
        if members.is_empty() {
            return Self::default();
        }
        Self::new(Some(&serde_json::Value::Object(members).to_string()), None)
    }

    /// Whether there are neither extras nor extensions.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The extras as JSON text.
    pub fn json(&self) -> Option<&str> {
        self.0.as_ref()?.extras.as_deref()
    }

    /// The extensions as the text of a JSON object.
    pub fn extensions_json(&self) -> Option<&str> {
        self.0.as_ref()?.extensions.as_deref()
    }

    /// Parses one key of the extras; `None` if it is absent.
    ///
    /// # Errors
    /// [`Malformed`](crate::ErrorKind::Malformed) if it is there but is not a `T`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        member(self.json(), key)
    }

    /// Parses one extension; `None` if it is absent.
    ///
    /// # Errors
    /// [`Malformed`](crate::ErrorKind::Malformed) if it is there but is not a `T`.
    pub fn extension<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        member(self.extensions_json(), name)
    }

    pub(crate) fn byte_size(&self) -> usize {
        [self.json(), self.extensions_json()].into_iter().flatten().map(str::len).sum()
    }
}

fn member<T: DeserializeOwned>(json: Option<&str>, key: &str) -> Result<Option<T>> {
    // Extras may be any JSON value; only an object has keys.
    let object =
        json.and_then(|json| serde_json::from_str::<HashMap<String, &RawValue>>(json).ok());
    let Some(value) = object.as_ref().and_then(|object| object.get(key)) else { return Ok(None) };
    serde_json::from_str(value.get())
        .map(Some)
        .map_err(|error| Error::malformed(error).context(key))
}
