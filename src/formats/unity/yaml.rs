//! Unity's text files: YAML documents under headers of Unity's own.

use std::{borrow::Cow, ops::Index, ops::Range};

use rustc_hash::FxHashMap;
use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::base::error::{Error, Result};
use crate::source::bytes::Bytes;

const MAX_DEPTH: usize = 64;

/// Scalars stay text, since a GUID may look like a number. What is absent reads as empty text.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Yaml {
    Text(String),
    List(Vec<Yaml>),
    /// Old files repeat keys.
    Map(Vec<(String, Yaml)>),
}

static ABSENT: Yaml = Yaml::Text(String::new());

impl Index<&str> for Yaml {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.members().iter().find(|(name, _)| name == key).map_or(&ABSENT, |(_, value)| value)
    }
}

impl Yaml {
    /// `first_line` is the number of the line that `text` starts at.
    pub fn parse(text: &str, first_line: usize) -> Result<Self> {
        // Unity closes a text that ends in a line break at the margin, which YAML forbids.
        let mut text = Cow::Borrowed(text);
        if text.contains("\n'") {
            text = text.replace("\n'", &format!("\n{:32}'", "")).into();
        }
        let fail = |line: usize, cause: &str| {
            Error::malformed(format_args!("line {}: {cause}", first_line + line.saturating_sub(1)))
        };
        // The collections that are not closed yet, each with the key that awaits its value.
        let mut open = Vec::<(Self, Option<String>)>::new();
        for event in Parser::new_from_str(&text) {
            let (event, span) = event.map_err(|error| fail(error.marker().line(), error.info()))?;
            let value = match event {
                Event::MappingStart(..) | Event::SequenceStart(..) if open.len() >= MAX_DEPTH => {
                    return Err(fail(span.start.line(), "values are nested too deeply"));
                }
                Event::MappingStart(..) => {
                    open.push((Self::Map(Vec::new()), None));
                    continue;
                }
                Event::SequenceStart(..) => {
                    open.push((Self::List(Vec::new()), None));
                    continue;
                }
                Event::MappingEnd | Event::SequenceEnd => {
                    open.pop().map_or(ABSENT.clone(), |it| it.0)
                }
                Event::Scalar(text, ScalarStyle::Plain, ..) if text == "~" => ABSENT.clone(),
                Event::Scalar(text, ..) => Self::Text(text.into_owned()),
                Event::Alias(_) => ABSENT.clone(),
                _ => continue,
            };
            match (open.last_mut(), value) {
                (None, value) => return Ok(value),
                (Some((Self::Map(members), key @ Some(_))), value) => {
                    members.push((key.take().unwrap_or_default(), value));
                }
                (Some((Self::List(items), _)), value) => items.push(value),
                (Some((_, key)), Self::Text(text)) => *key = Some(text),
                (Some((_, key)), _) => *key = Some(String::new()),
            }
        }
        Ok(ABSENT.clone())
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn members(&self) -> &[(String, Self)] {
        if let Self::Map(members) = self { members } else { &[] }
    }

    pub fn is_absent(&self) -> bool {
        *self == ABSENT
    }

    /// This value, or else the one under the name that older versions gave it.
    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.is_absent() { other } else { self }
    }

    pub fn integer<T: std::str::FromStr>(&self) -> Option<T> {
        self.text().parse().ok()
    }

    /// A finite number.
    pub fn number(&self) -> Option<f64> {
        self.text().parse().ok().filter(|number: &f64| (*number as f32).is_finite())
    }

    pub fn float(&self, default: f32) -> f32 {
        self.number().map_or(default, |number| number as f32)
    }

    pub fn floats<const N: usize>(&self, keys: [&str; N], default: f32) -> [f32; N] {
        keys.map(|key| self[key].float(default))
    }

    pub fn flag(&self) -> Option<bool> {
        self.integer::<i64>().map(|value| value != 0)
    }

    /// The `fileID` of a reference; 0 for none.
    pub fn id(&self) -> i64 {
        self["fileID"].integer().unwrap_or(0)
    }
}

/// A scene, a prefab, a material or another asset. Objects are parsed when they are asked for.
pub(super) struct File {
    text: String,
    pub entries: Vec<Entry>,
    places: FxHashMap<i64, usize>,
}

/// The header of one object: `--- !u!<class> &<id> [stripped]`.
pub(super) struct Entry {
    pub class: u32,
    pub id: i64,
    /// Whether it only stands for an object of a prefab instance.
    pub stripped: bool,
    body: Range<usize>,
    line: usize,
}

impl File {
    pub fn recognizes(bytes: &[u8]) -> bool {
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(96)]);
        head.trim_start_matches('\u{feff}').starts_with("%YAML") && head.contains("tag:unity3d.com")
    }

    pub fn parse(bytes: &Bytes) -> Result<Self> {
        // A binary file starts with its big-endian sizes and version.
        if bytes.starts_with(&[0]) && bytes.get(8..11) == Some(&[0; 3]) {
            return Err(Error::unsupported(
                "the file is in Unity's binary form; set Asset Serialization to Force Text in the \
                 project's editor settings",
            ));
        }
        let text = bytes.text()?.into_owned();
        let (mut entries, mut at) = (Vec::<Entry>::new(), 0);
        for (index, line) in text.split_inclusive('\n').enumerate() {
            at += line.len();
            if let Some(header) = line.strip_prefix("--- ") {
                let bad =
                    || Error::malformed(format_args!("line {}: a bad object header", index + 1));
                entries.push(Entry::parse(header, at, index + 2).ok_or_else(bad)?);
            } else if let Some(entry) = entries.last_mut() {
                entry.body.end = at;
            }
        }
        if entries.is_empty() {
            return Err(Error::malformed("not a Unity file: it has no objects"));
        }
        let places = entries.iter().enumerate().map(|(place, entry)| (entry.id, place)).collect();
        Ok(Self { text, entries, places })
    }

    pub fn entry(&self, id: i64) -> Option<&Entry> {
        self.places.get(&id).map(|&place| &self.entries[place])
    }

    /// Such as `MeshRenderer`.
    pub fn class_name(&self, entry: &Entry) -> &str {
        self.text[entry.body.clone()].split([':', '\n']).next().unwrap_or_default().trim()
    }

    pub fn fields(&self, entry: &Entry) -> Result<Yaml> {
        match Yaml::parse(&self.text[entry.body.clone()], entry.line)? {
            Yaml::Map(mut members) if !members.is_empty() => Ok(members.swap_remove(0).1),
            _ => {
                Err(Error::malformed(format_args!("line {}: an object has no fields", entry.line)))
            }
        }
    }
}

impl Entry {
    fn parse(header: &str, start: usize, line: usize) -> Option<Self> {
        let mut words = header.split_whitespace();
        let class = words.next()?.strip_prefix("!u!")?.parse().ok()?;
        let id = words.next()?.strip_prefix('&')?.parse().ok()?;
        let stripped = words.next() == Some("stripped");
        Some(Self { class, id, stripped, body: start..start, line })
    }
}
