//! The numbers of text FBX. The parser names no line, reads stray words as zero, and takes as many
//! numbers as it finds.

use crate::base::error::{Error, Result};
use crate::import::numbers::{
    after_plain_number, expected, is_integer, is_number, line_at, miscounted, on_line,
    starts_like_number,
};

/// Arrays of whole numbers.
const INDICES: [&str; 9] = [
    "PolygonVertexIndex",
    "Edges",
    "Indexes",
    "Materials",
    "Smoothing",
    "NormalsIndex",
    "UVIndex",
    "ColorIndex",
    "KeyTime",
];

/// How many numbers make one item, if `name` is an array of numbers.
fn row_length(name: &str) -> Option<usize> {
    match name {
        "Vertices" | "Normals" => Some(3),
        "UV" => Some(2),
        "Colors" => Some(4),
        "Matrix" | "Transform" | "TransformLink" => Some(16),
        "Weights" | "FullWeights" | "DeformPercent" => Some(1),
        _ => INDICES.contains(&name).then_some(1),
    }
}

/// How many numbers a property of this type has.
fn property_length(kind: &[u8]) -> Option<usize> {
    match kind {
        b"Lcl Translation" | b"Lcl Rotation" | b"Lcl Scaling" | b"Vector3D" | b"Vector" => Some(3),
        b"Color" | b"ColorRGB" => Some(3),
        b"ColorAndAlpha" => Some(4),
        b"double" | b"Number" | b"float" | b"Float" | b"int" | b"Integer" | b"enum" | b"bool" => {
            Some(1)
        }
        b"KTime" | b"Visibility" | b"FieldOfView" | b"FieldOfViewX" | b"FieldOfViewY" => Some(1),
        _ => None,
    }
}

/// A name with its values: `Name: 1, "two", 3`.
#[derive(Default)]
struct Record<'a> {
    /// For the `a` of `Name: *3 { a: 1,2,3 }`, the outer name.
    name: &'a str,
    start: usize,
    /// The count after the `*`.
    declared: Option<usize>,
    /// The first four strings. Those of a property are its name, its types and its flags.
    strings: Vec<&'a [u8]>,
    numbers: usize,
    only_numbers: bool,
    only_integers: bool,
    after_comma: bool,
    after_value: bool,
}

impl<'a> Record<'a> {
    fn new(name: &'a str, start: usize, declared: Option<usize>) -> Self {
        let only_numbers = declared.is_some() || row_length(name).is_some();
        let only_integers = INDICES.contains(&name);
        Self { name, start, declared, only_numbers, only_integers, ..Self::default() }
    }

    fn property_length(&self) -> Option<usize> {
        let kind = self.strings.get(1).filter(|_| matches!(self.name, "P" | "Property"));
        property_length(kind?)
    }

    fn word(&mut self, word: &[u8]) -> Result<()> {
        if self.only_numbers || starts_like_number(word) || self.property_length().is_some() {
            if !is_number(word) {
                return Err(expected("a number", word));
            } else if self.only_integers && !is_integer(word) {
                return Err(expected("a whole number", word));
            } else if self.after_value {
                let word = String::from_utf8_lossy(word);
                return Err(Error::mistyped(format_args!("a comma is missing before {word:.32}")));
            }
            self.numbers += 1;
        }
        self.after_comma = false;
        self.after_value = true;
        Ok(())
    }

    /// Counts the plain numbers at the start of an array's `text` that have a comma after them, and
    /// returns their length.
    fn skip_plain_numbers(&mut self, text: &[u8]) -> usize {
        let mut rest = text;
        if self.only_numbers && !self.after_value {
            while let Some([b',', next @ ..]) = after_plain_number(rest, !self.only_integers) {
                self.numbers += 1;
                self.after_comma = true;
                rest = next;
            }
        }
        text.len() - rest.len()
    }

    fn finish(&self) -> Result<()> {
        let found = self.numbers;
        if let Some(wanted) = self.property_length() {
            // A user's property may be followed by its least and greatest values.
            let has_range = self.strings[2..].iter().any(|flags| flags.contains(&b'U'))
                || (wanted, found) == (1, 3);
            let has_no_value = found == 0 && !self.after_comma;
            if found != wanted && !(has_range && found > wanted) && !has_no_value {
                return Err(miscounted(&String::from_utf8_lossy(self.strings[0]), wanted, found));
            }
        }
        match (self.declared, row_length(self.name)) {
            (Some(wanted), _) if found != wanted => Err(miscounted(self.name, wanted, found)),
            (None, Some(row)) if !found.is_multiple_of(row) => {
                Err(miscounted(self.name, format_args!("a multiple of {row}"), found))
            }
            _ => Ok(()),
        }
    }
}

/// Checks every number of a text file. One that is cut short is left for the parser to report.
pub(super) fn check(text: &[u8]) -> Result<()> {
    let locate = |at| move |error| on_line(line_at(text, at))(error);
    let mut record = Record::default();
    let mut array = None;
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let start = at;
        let rest = &text[at..];
        at += 1;
        match byte {
            ..=b' ' | b':' => {}
            b';' => at = start + memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            b'"' => {
                let Some(length) = memchr::memchr(b'"', &rest[1..]) else { break };
                at += length + 1;
                if record.strings.len() < 4 {
                    record.strings.push(&rest[1..=length]);
                }
                record.after_comma = false;
                record.after_value = false;
            }
            b',' if record.after_comma || (record.only_numbers && record.numbers == 0) => {
                return Err(locate(start)(expected("a number", b"")));
            }
            b',' => {
                record.after_comma = true;
                record.after_value = false;
            }
            b'{' | b'}' => {
                record.finish().map_err(locate(record.start))?;
                array.take_if(|_| byte == b'}');
                record = Record::default();
            }
            _ => {
                if let length @ 1.. = record.skip_plain_numbers(rest) {
                    at = start + length;
                    continue;
                }
                let ends = |&byte: &u8| {
                    byte <= b' ' || matches!(byte, b',' | b':' | b';' | b'"' | b'{' | b'}')
                };
                let Some(length) = rest.iter().position(ends) else { break };
                let word = &rest[..length];
                at = start + length;
                if rest[length..].trim_ascii_start().starts_with(b":") {
                    record.finish().map_err(locate(record.start))?;
                    record = match array.take().filter(|_| word == b"a") {
                        Some((name, count)) => Record::new(name, start, Some(count)),
                        None => Record::new(str::from_utf8(word).unwrap_or_default(), start, None),
                    };
                } else if let [b'*', count @ ..] = word {
                    let parsed = str::from_utf8(count).ok().and_then(|count| count.parse().ok());
                    let count = parsed.ok_or_else(|| locate(start)(expected("a count", count)))?;
                    array = Some((record.name, count));
                } else {
                    record.word(word).map_err(locate(start))?;
                }
            }
        }
    }
    Ok(())
}
