//! What must hold before openusd parses a text layer: its parser recurses without a limit.

use std::borrow::Cow;

use super::walk::MAX_DEPTH;
use crate::base::error::{Error, ErrorKind, Result};

/// What opens and closes the tokens in which brackets mean nothing, the longest first.
const QUOTED: [(&str, &str); 9] = [
    ("\"\"\"", "\"\"\""),
    ("'''", "'''"),
    ("@@@", "@@@"),
    ("/*", "*/"),
    ("\"", "\""),
    ("'", "'"),
    ("@", "@"),
    ("<", ">"),
    ("#", "\n"),
];

/// Returns the text for openusd to parse.
pub(super) fn check(text: &str) -> Result<Cow<'_, str>> {
    let Some(header) = text.strip_prefix("#usda ") else {
        return Err(Error::malformed("not a USD layer: it does not start with \"#usda\""));
    };
    let version = header.split_whitespace().next().unwrap_or_default();
    if !version.starts_with("1.0") {
        return Err(Error::unsupported(format_args!("USD text version {version:.16}")));
    }
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' | b'\'' | b'@' | b'/' | b'<' | b'#' => at += quoted_length(&bytes[at - 1..]) - 1,
            _ => continue,
        }
        if depth > MAX_DEPTH {
            let cause = format_args!("brackets are nested more than {MAX_DEPTH} deep");
            return Err(Error::new(ErrorKind::TooLarge, cause));
        }
    }
    // openusd takes a header with anything after it on its line for a comment.
    Ok(match header.strip_prefix(version).filter(|rest| rest.starts_with([' ', '\t'])) {
        Some(rest) => format!("#usda {version}\r#{rest}").into(),
        None => text.into(),
    })
}

fn quoted_length(rest: &[u8]) -> usize {
    let Some((open, close)) = QUOTED.iter().find(|(open, _)| rest.starts_with(open.as_bytes()))
    else {
        return 1;
    };
    let (mut at, escapes) = (open.len(), matches!(*open, "\"" | "'"));
    while let Some(&byte) = rest.get(at) {
        if rest[at..].starts_with(close.as_bytes()) || (*open == "#" && byte == b'\r') {
            break;
        }
        at += 1 + usize::from(escapes && byte == b'\\');
    }
    at + close.len()
}
