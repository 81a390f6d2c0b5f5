//! Unity's own files: YAML documents under headers of Unity's own, or their binary form.

use std::ops::Range;

use super::{
    binary::{self, Binary},
    numbers,
    yaml::Yaml,
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    hash::FastMap,
};
use crate::source::bytes::Bytes;

/// A scene, a prefab, a material or another asset. Objects are parsed when they are asked for.
pub(super) struct File {
    content: Content,
    /// Never empty.
    pub entries: Vec<Entry>,
    places: FastMap<i64, usize>,
}

enum Content {
    Text(String),
    Binary(Binary),
}

/// The header of one object: `--- !u!<class> &<id> [stripped]`.
pub(super) struct Entry {
    pub class: u32,
    pub id: i64,
    /// Whether it only stands for an object of a prefab instance.
    pub stripped: bool,
    pub body: Range<usize>,
    /// In a text file its first line, and in a binary one the index of its type tree.
    pub layout: usize,
}

impl File {
    pub fn recognizes(bytes: &[u8]) -> bool {
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(96)]);
        head.trim_start_matches('\u{feff}').starts_with("%YAML") && head.contains("tag:unity3d.com")
            || binary::recognizes(bytes)
    }

    pub fn parse(bytes: &Bytes, budget: &Budget) -> Result<Self> {
        budget.spend(bytes.len(), 1)?;
        let (content, entries) = if binary::has_header(bytes) {
            let (binary, entries) = Binary::parse(bytes, budget)?;
            (Content::Binary(binary), entries)
        } else {
            let text = bytes.text()?.into_owned();
            let entries = text_entries(&text, budget)?;
            (Content::Text(text), entries)
        };
        if entries.is_empty() {
            return Err(Error::malformed("not a Unity file: it has no objects"));
        }
        let places = entries.iter().enumerate().map(|(place, entry)| (entry.id, place)).collect();
        Ok(Self { content, entries, places })
    }

    pub fn entry(&self, id: i64) -> Option<&Entry> {
        self.places.get(&id).map(|&place| &self.entries[place])
    }

    pub fn first_of(&self, class: u32) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.class == class)
    }

    /// Such as `MeshRenderer`.
    pub fn class_name(&self, entry: &Entry) -> String {
        let name = match &self.content {
            Content::Text(text) => text[entry.body.clone()].split([':', '\n']).next(),
            Content::Binary(binary) => Some(binary.class_name(entry)),
        };
        format!("{:.64}", name.unwrap_or_default().trim())
    }

    /// The fields of an object that is imported. A mistyped number among them is an error.
    pub fn fields(&self, entry: &Entry, budget: &Budget) -> Result<Yaml> {
        let fields = self.unchecked_fields(entry, budget)?;
        match self.content {
            Content::Text(_) => numbers::check(&fields).map(|()| fields),
            Content::Binary(_) => Ok(fields),
        }
    }

    /// The fields of any object, such as a script, whose names say nothing of their types.
    pub fn unchecked_fields(&self, entry: &Entry, budget: &Budget) -> Result<Yaml> {
        let text = match &self.content {
            Content::Text(text) => &text[entry.body.clone()],
            Content::Binary(binary) => return binary.fields(entry, budget),
        };
        let line = entry.layout;
        match Yaml::parse_unchecked(text, line, budget)? {
            Yaml::Map(mut members) if !members.is_empty() => Ok(members.swap_remove(0).1),
            _ => Err(Error::malformed(format_args!("line {line}: an object has no fields"))),
        }
    }
}

fn text_entries(text: &str, budget: &Budget) -> Result<Vec<Entry>> {
    let mut entries = Vec::<Entry>::new();
    let mut at = 0;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        at += line.len();
        if let Some(header) = line.strip_prefix("--- ") {
            let bad = || Error::mistyped(format_args!("line {}: a bad object header", index + 1));
            budget.spend(2, size_of::<Entry>())?;
            entries.push(Entry::parse(header, at, index + 2).ok_or_else(bad)?);
        } else if let Some(entry) = entries.last_mut() {
            entry.body.end = at;
        }
    }
    Ok(entries)
}

impl Entry {
    fn parse(header: &str, start: usize, line: usize) -> Option<Self> {
        let mut words = header.split_whitespace();
        let class = words.next()?.strip_prefix("!u!")?.parse().ok()?;
        let id = words.next()?.strip_prefix('&')?.parse().ok()?;
        let stripped = words.next() == Some("stripped");
        Some(Self { class, id, stripped, body: start..start, layout: line })
    }
}
