//! The browser's own text routines. The desktop's crates would add 170 kB of tables to a download.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use web_sys::{TextDecoder, TextDecoderOptions};

/// As on the desktop.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<&'static str>) {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    // Plain UTF-8 is borrowed, and not copied to the browser and back.
    if let (None, Ok(text)) = (marked, str::from_utf8(bytes)) {
        return (text.into(), None);
    }
    let encoding = marked.unwrap_or(UTF_8).name();
    let decode = |is_strict| {
        let options = TextDecoderOptions::new();
        options.set_fatal(is_strict);
        TextDecoder::new_with_label_and_options(encoding, &options)?.decode_with_u8_array(bytes)
    };
    match decode(true) {
        Ok(text) => (text.into(), None),
        Err(_) => (decode(false).unwrap_or_default().into(), Some(encoding)),
    }
}

pub(crate) fn decomposed(text: &str) -> String {
    js_sys::JsString::from(text).normalize("NFD").into()
}
