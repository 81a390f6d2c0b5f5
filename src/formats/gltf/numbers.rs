//! The numbers in extensions. Those are parsed apart from the document, where no line is known.

use super::extensions::why_unsupported;
use crate::base::error::{Error, Result};
use crate::import::numbers::{expected, line_at, miscounted, on_line};

/// An object or an array that is open.
#[derive(Default)]
struct Level<'a> {
    /// The key of the value that is being read; in an array, the array's own.
    key: &'a str,
    is_array: bool,
    commas: usize,
    /// Whether it is inside an extension that is read, and not in extras.
    is_read: bool,
}

fn is_index(key: &str) -> bool {
    matches!(key, "index" | "texCoord" | "light" | "source" | "material" | "count" | "variants")
        || key.starts_with("buffer")
        || key.starts_with("byte")
}

fn is_numeric(key: &str) -> bool {
    let endings = ["Factor", "Color", "Strength", "Distance", "Rotation", "Angle", "Ior", "imum"];
    let names = ["ior", "dispersion", "offset", "scale", "rotation", "intensity", "range", "color"];
    is_index(key) || names.contains(&key) || endings.iter().any(|ending| key.ends_with(ending))
}

fn check_length(key: &str, found: usize) -> Result<()> {
    let wanted = match key {
        "offset" | "scale" => 2..=2,
        // Some exporters give every colour an alpha.
        _ if key == "color" || key.ends_with("Color") || key.ends_with("Factor") => 3..=4,
        _ => return Ok(()),
    };
    if wanted.contains(&found) { Ok(()) } else { Err(miscounted(key, wanted.start(), found)) }
}

/// `text` must be valid JSON.
pub(super) fn check(text: &str) -> Result<()> {
    if !text.contains("\"extensions\"") {
        return Ok(());
    }
    let mut at = 0;
    scan(text, &mut at).map_err(|error| on_line(line_at(text.as_bytes(), at))(error))
}

fn scan(text: &str, at: &mut usize) -> Result<(), Error> {
    let bytes = text.as_bytes();
    let mut top = Level::default();
    let mut above = Vec::<Level>::new();
    while let Some(&byte) = bytes.get(*at) {
        let start = *at;
        *at += 1;
        match byte {
            b'{' | b'[' => {
                let is_extension = above.last().is_some_and(|it| it.key == "extensions");
                let is_read = if is_extension && !top.is_array {
                    why_unsupported(top.key).is_none()
                        && top.key != "KHR_xmp_json_ld"
                        && above.iter().take(16).all(|it| it.key != "extras")
                } else {
                    top.is_read && top.key != "extras"
                };
                let inner = Level { key: top.key, is_array: byte == b'[', commas: 0, is_read };
                above.push(std::mem::replace(&mut top, inner));
            }
            b'}' | b']' => {
                if top.is_read && top.is_array {
                    check_length(top.key, top.commas + 1)?;
                }
                top = above.pop().unwrap_or_default();
            }
            b',' => top.commas += 1,
            b'"' => {
                while let Some(length) = memchr::memchr2(b'"', b'\\', &bytes[*at..]) {
                    *at += length + 1;
                    if bytes[*at - 1] == b'"' {
                        break;
                    }
                    *at += 1;
                }
                if bytes[*at..].trim_ascii_start().starts_with(b":") {
                    top.key = &text[start + 1..*at - 1];
                } else if top.is_read && is_numeric(top.key) {
                    return Err(expected("a number", &bytes[start..*at]).context(top.key));
                }
            }
            b'0'..=b'9' | b'-' if top.is_read && is_index(top.key) => {
                *at += bytes[*at..]
                    .iter()
                    .take_while(|byte| b"0123456789+-.eE".contains(byte))
                    .count();
                if text[start..*at].parse().is_ok_and(|number: f64| number.fract() != 0.0) {
                    return Err(expected("a whole number", &bytes[start..*at]).context(top.key));
                }
            }
            _ => {}
        }
    }
    Ok(())
}
