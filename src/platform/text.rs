//! Turning bytes into text, and comparing names.

use std::borrow::Cow;

#[cfg(target_family = "wasm")]
pub(crate) use super::web::text::{decode, decomposed};

/// The bytes as UTF-8, or as a byte order mark says, without the mark. Also returns the encoding
/// if any bytes were not valid in it; those have become replacement characters.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<&'static str>) {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    (text, has_errors.then(|| encoding.name()))
}

#[cfg(not(target_family = "wasm"))]
fn decomposed(text: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfd(text).collect()
}

/// The text in the first `count` bytes, for recognising a format.
pub(crate) fn start_of(bytes: &[u8], count: usize) -> Cow<'_, str> {
    decode(&bytes[..bytes.len().min(count)]).0
}

/// The form that is the same for all names that differ only in letter case or Unicode composition.
pub(crate) fn folded(name: &str) -> Cow<'_, str> {
    if !name.is_ascii() {
        // By way of upper case, so that letters with two lower forms meet.
        let upper = decomposed(name).to_uppercase();
        return decomposed(&String::from_iter(upper.chars().flat_map(char::to_lowercase))).into();
    }
    let has_upper = name.bytes().any(|byte| byte.is_ascii_uppercase());
    if has_upper { name.to_ascii_lowercase().into() } else { name.into() }
}
