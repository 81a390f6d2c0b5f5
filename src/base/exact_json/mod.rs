//! JSON that gives back exactly the value that was written.
//!
//! Plain JSON turns a NaN, an infinity and `Some(None)` into `null`, and cannot tell an `Entity`
//! from a number. Here each of those is a *marker*: a string such as `"$float:inf"`. A string of
//! the user's that looks like a marker gets one more `$` in front.

mod read;
mod write;

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::Value;

pub(crate) use self::{read::Reader, write::Writer};

const FLOAT: &str = "$float:";
/// Before the number of `Some`s around a `null`.
const SOME: &str = "$some:";
/// Before an index into a list of entities that is kept beside the value.
const ENTITY: &str = "$entity:";

/// The start of the names by which serde_json's own types ask it for special treatment.
const SERDE_JSON_TYPE: &str = "$serde_json::";

/// The marker for the entity at `index` of the list that is kept beside a value.
pub(crate) fn entity_marker(index: usize) -> Value {
    format!("{ENTITY}{index}").into()
}

/// Whether `text` is a marker with any number of `$`s in front.
fn looks_like_marker(text: &str) -> bool {
    let bare = text.trim_start_matches('$');
    bare.len() < text.len() && [FLOAT, SOME, ENTITY].iter().any(|kind| bare.starts_with(&kind[1..]))
}

fn escape(text: &str) -> Cow<'_, str> {
    if looks_like_marker(text) { format!("${text}").into() } else { text.into() }
}

/// Escapes each string of plain JSON that would be read as a marker.
pub(crate) fn escape_all(value: &mut Value) {
    match value {
        Value::String(text) => *text = escape(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(escape_all),
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                escape_all(&mut field);
                fields.insert(escape(&key).into_owned(), field);
            }
        }
        _ => {}
    }
}

/// For `#[serde(with = "exact_json")]`.
pub(crate) fn serialize<T: Serialize, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    Writer::new(&|_, _| None).write(value).map_err(ser::Error::custom)?.serialize(to)
}

/// For `#[serde(with = "exact_json")]`. An unknown field is an error.
pub(crate) fn deserialize<'de, T, D>(from: D) -> Result<T, D::Error>
where
    T: de::DeserializeOwned,
    D: Deserializer<'de>,
{
    let value = Value::deserialize(from)?;
    T::deserialize(Reader::new(&value, &[]).denying_unknown_fields()).map_err(de::Error::custom)
}
