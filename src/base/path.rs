use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

/// The name of an asset: `source://folder/file.glb#label`, the source and the label optional.
///
/// Paths are normalised: backslashes become slashes, and `.`, `..` and empty segments are
/// resolved. A path that climbs out of its source can be made, but not read. Cloning is cheap.
///
/// ```
/// # use hecs_assets::AssetPath;
/// let path = AssetPath::new("dlc://models/./old/../ship.GLB#Scene1");
/// assert_eq!(path.source(), Some("dlc"));
/// assert_eq!(path.file(), "models/ship.GLB");
/// assert_eq!(path.label(), Some("Scene1"));
/// assert_eq!(path.join("../wood.png").as_str(), "dlc://wood.png");
/// ```
#[derive(Clone, Eq, Hash, PartialOrd, Ord)]
#[allow(clippy::derived_hash_with_manual_eq)]
pub struct AssetPath {
    text: Arc<str>,
    file_start: u32,
    file_end: u32,
}

/// As if derived, but clones compare by address: each placement's path is compared in each frame.
impl PartialEq for AssetPath {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.file_start, self.file_end) == (other.file_start, other.file_end)
            && (Arc::ptr_eq(&self.text, &other.text) || self.text == other.text)
    }
}

const SOURCE_MARK: &str = "://";

impl AssetPath {
    /// Parses a path. The label starts at the first `#` that follows an extension, so
    /// `C#/take #2.glb` has none. For a file whose name defeats that rule, use
    /// [`join`](Self::join).
    pub fn new(text: &str) -> Self {
        if is_plain(text) {
            return Self { text: text.into(), file_start: 0, file_end: text.len() as u32 };
        }
        let (source, rest) = match text.split_once(SOURCE_MARK) {
            Some((source, rest)) if !source.contains(['/', '#']) => (Some(source), rest),
            _ => (None, text),
        };
        // An id has no extension, and no `#` of its own.
        let mut in_extension = source == Some(super::stable_id::ID_SOURCE);
        let label_mark = rest.find(|c| {
            in_extension = c == '.' || (in_extension && !matches!(c, '/' | '\\' | ' '));
            in_extension && c == '#'
        });
        match label_mark {
            Some(at) => Self::from_parts(source, &rest[..at], Some(&rest[at + 1..])),
            None => Self::from_parts(source, rest, None),
        }
    }

    pub(crate) fn from_parts(source: Option<&str>, file: &str, label: Option<&str>) -> Self {
        let mut text = String::with_capacity(file.len());
        if let Some(source) = source.filter(|source| !source.is_empty()) {
            text.extend([source, SOURCE_MARK]);
        }
        let file_start = text.len();
        push_normalised(&mut text, file);
        let file_end = text.len();
        if let Some(label) = label.filter(|label| !label.is_empty()) {
            text.extend(["#", label]);
        }
        Self { text: text.into(), file_start: file_start as u32, file_end: file_end as u32 }
    }

    /// The whole path.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The name before `://`; `None` for the default source.
    pub fn source(&self) -> Option<&str> {
        self.text[..self.file_start as usize].strip_suffix(SOURCE_MARK)
    }

    /// The file's path within its source.
    pub fn file(&self) -> &str {
        &self.text[self.file_start as usize..self.file_end as usize]
    }

    /// The part after `#`, which names a sub-asset.
    pub fn label(&self) -> Option<&str> {
        self.text[self.file_end as usize..].strip_prefix('#')
    }

    /// The last segment of [`file`](Self::file).
    pub fn file_name(&self) -> &str {
        self.file().rsplit('/').next().unwrap_or_default()
    }

    /// The file's name without its extension.
    pub(crate) fn stem(&self) -> &str {
        self.file_name().rsplit_once('.').map_or(self.file_name(), |(stem, _)| stem)
    }

    /// Whether the file name ends in a dot and `extension`, in any letter case.
    pub fn has_extension(&self, extension: &str) -> bool {
        let name = self.file().as_bytes();
        let Some(dot) = name.len().checked_sub(extension.len() + 1) else { return false };
        name[dot] == b'.' && name[dot + 1..].eq_ignore_ascii_case(extension.as_bytes())
    }

    /// The sub-asset `label` of this file. An empty label gives the file itself.
    #[must_use]
    pub fn with_label(&self, label: &str) -> Self {
        if label.is_empty() && self.label().is_none() {
            return self.clone();
        }
        Self::from_parts(self.source(), self.file(), Some(label))
    }

    /// The file that `relative` names, seen from this file's folder and in the same source.
    /// `relative` is taken literally: neither `#` nor `://` means anything in it.
    #[must_use]
    pub fn join(&self, relative: &str) -> Self {
        let folder = if is_absolute(relative) {
            ""
        } else {
            &self.file()[..self.file().len() - self.file_name().len()]
        };
        Self::from_parts(self.source(), &format!("{folder}{relative}"), None)
    }

    /// The file `file` of this path's source, taken literally.
    pub(crate) fn with_file(&self, file: &str) -> Self {
        Self::from_parts(self.source(), file, None)
    }

    /// This path, in the source of `other` if it names none.
    pub(crate) fn or_in_source_of(&self, other: &Self) -> Self {
        Self::from_parts(self.source().or(other.source()), self.file(), self.label())
    }

    pub(crate) fn same_file(&self, other: &Self) -> bool {
        self.text[..self.file_end as usize] == other.text[..other.file_end as usize]
    }

    /// Whether the path is absolute or climbs above its source's root.
    pub(crate) fn escapes(&self) -> bool {
        is_absolute(self.file()) || self.file().split('/').next() == Some("..")
    }
}

/// Whether `text` is surely a normalised file path, with no source or label. This shortcut matters
/// because a path is parsed for each placement.
fn is_plain(text: &str) -> bool {
    let mut before = b'/';
    let mut needs_parsing = false;
    for byte in text.bytes() {
        needs_parsing |=
            (byte == b'#') | (byte == b'\\') | ((before == b'/') & matches!(byte, b'/' | b'.'));
        before = byte;
    }
    !needs_parsing && before != b'/'
}

fn is_absolute(file: &str) -> bool {
    matches!(file.as_bytes(), [b'/' | b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', b'/' | b'\\', ..])
}

fn push_normalised(text: &mut String, file: &str) {
    if file.starts_with(['/', '\\']) {
        text.push('/');
    }
    let start = text.len();
    for segment in file.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")) {
        if segment == ".." {
            let (folder, last) = text[start..].rsplit_once('/').unwrap_or(("", &text[start..]));
            if !matches!(last, "" | "..") {
                text.truncate(start + folder.len());
                continue;
            }
        }
        if text.len() > start {
            text.push('/');
        }
        text.push_str(segment);
    }
}

impl From<&str> for AssetPath {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for AssetPath {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl From<&String> for AssetPath {
    fn from(text: &String) -> Self {
        Self::new(text)
    }
}

impl From<&AssetPath> for AssetPath {
    fn from(path: &AssetPath) -> Self {
        path.clone()
    }
}

impl fmt::Display for AssetPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for AssetPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl Serialize for AssetPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for AssetPath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_file_are_equal() {
        for spelling in ["a/b.glb", "./a//b.glb", "a\\b.glb", "a/c/../b.glb", "a/b.glb#"] {
            assert_eq!(AssetPath::new(spelling), AssetPath::new("a/b.glb"), "{spelling}");
        }
    }

    #[test]
    fn a_label_follows_an_extension() {
        assert_eq!(AssetPath::new("C#/v1.0 take #2.glb").label(), None);
        assert_eq!(AssetPath::new("C#/a.glb#Node/Arm#2").label(), Some("Node/Arm#2"));
        assert_eq!(AssetPath::new("a.glb").join("b.c#d.png").file(), "b.c#d.png");
    }

    #[test]
    fn ways_out_of_the_root_are_seen() {
        let model = AssetPath::new("props/a.gltf");
        for way in ["../../x", "../../props/x", "/etc/x", "C:\\x", "b/../../../x"] {
            assert!(model.join(way).escapes(), "{way}");
        }
        assert!(!model.join("../..x").escapes());
    }
}
