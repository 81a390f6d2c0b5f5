//! Where a buffer's or an image's bytes are.

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64};
use percent_encoding::percent_decode_str;

use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::source::bytes::Bytes;

pub(super) enum Location {
    Inline(Bytes),
    /// The file that the URI names, and then, if that differs, the one that it names if its
    /// exporter did not escape it.
    Files(Vec<AssetPath>),
}

pub(super) fn is_data(uri: &str) -> bool {
    uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"))
}

pub(super) fn locate(uri: &str, document: &AssetPath) -> Result<Location> {
    if is_data(uri) {
        return inline(uri).map(|bytes| Location::Inline(bytes.into()));
    }
    if uri.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1 && !scheme.contains('/')) {
        let cause = format_args!("{uri} is outside the asset root; only relative URIs are read");
        return Err(Error::new(ErrorKind::OutsideRoot, cause));
    }
    let unescaped = percent_decode_str(uri).decode_utf8().unwrap_or(uri.into());
    let mut paths = vec![document.join(&unescaped), document.join(uri)];
    paths.dedup();
    Ok(Location::Files(paths))
}

fn inline(uri: &str) -> Result<Vec<u8>> {
    let (header, data) =
        uri.split_once(',').ok_or_else(|| Error::malformed("the data URI has no comma"))?;
    if !header.ends_with(";base64") {
        return Ok(percent_decode_str(data).collect());
    }
    let decoded = BASE64.decode(data).or_else(|_| {
        // MIME encoders wrap their lines, and URI encoders escape the padding.
        let plain = percent_decode_str(data).filter(|byte| !byte.is_ascii_whitespace());
        BASE64.decode(plain.collect::<Vec<_>>())
    });
    decoded.map_err(|error| Error::malformed(error).context("the data URI is not valid base64"))
}
