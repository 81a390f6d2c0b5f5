//! Unity's binary files: a table of objects, and a type tree for each class among them.

mod type_tree;
mod values;

use std::ops::Range;

use self::{type_tree::Type, values::ValueReader};
use super::{file::Entry, project::Guid, yaml::Yaml};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::import::reader::Reader;
use crate::source::bytes::Bytes;

/// From Unity 3.5 to Unity 6.
const VERSIONS: std::ops::RangeInclusive<u32> = 9..=22;
const SCRIPT: i32 = 114;
/// The key that marks an object whose fields with `[SerializeReference]` are not read.
pub(super) const UNREAD_REFERENCES: &str = "(unread references)";
const FORCE_TEXT: &str = "set Asset Serialization to Force Text in the project's editor settings";

pub(super) struct Binary {
    bytes: Bytes,
    classes: Vec<Class>,
    /// The files that references lead to. A reference counts them from 1.
    externals: Vec<Guid>,
}

struct Class {
    /// Negative for a script before version 16.
    id: i32,
    stripped: bool,
    tree: Type,
}

/// Whether `bytes` start with the big-endian sizes and version of a binary file.
pub(super) fn has_header(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0]) && bytes.get(8..11) == Some(&[0; 3])
}

/// Whether the editor's version follows such a header.
pub(super) fn recognizes(bytes: &[u8]) -> bool {
    let editor = bytes.get(if bytes.get(11) < Some(&22) { 20 } else { 48 }..).unwrap_or_default();
    let digits = editor.iter().take(4).take_while(|byte| byte.is_ascii_digit()).count();
    has_header(bytes) && digits > 0 && editor.get(digits) == Some(&b'.')
}

/// A text that ends in a zero.
fn terminated<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8]> {
    let length = memchr::memchr(0, reader.rest()).unwrap_or(reader.rest().len());
    Ok(&reader.take(length as u64 + 1)?[..length])
}

fn align(reader: &mut Reader) -> Result<()> {
    let padding = reader.position().next_multiple_of(4) - reader.position();
    // An object may end without its padding.
    reader.take(padding.min(reader.rest().len() as u64)).map(drop)
}

impl Binary {
    pub fn parse(bytes: &Bytes, budget: &Budget) -> Result<(Self, Vec<Entry>)> {
        let mut reader = Reader::at(bytes, 8);
        let version = reader.u32()?.swap_bytes();
        if !VERSIONS.contains(&version) {
            let cause = format_args!("version {version} of Unity's binary form is not read");
            return Err(Error::unsupported(format_args!("{cause}; {FORCE_TEXT}")));
        }
        let mut data_start = u64::from(reader.u32()?.swap_bytes());
        if reader.read::<[u8; 4]>()?[0] != 0 {
            return Err(Error::unsupported(format_args!("the file is big-endian; {FORCE_TEXT}")));
        }
        if version >= 22 {
            reader.take(12)?;
            data_start = reader.u64()?.swap_bytes();
            reader.take(8)?;
        }
        // The editor's version and the platform.
        terminated(&mut reader)?;
        reader.u32()?;
        if version >= 13 && reader.read::<u8>()? == 0 {
            return Err(Error::unsupported("the file is from a built game, and has no type trees"));
        }
        let classes = (0..reader.u32()?).map(|_| Class::read(&mut reader, version, budget));
        let classes = classes.collect::<Result<Vec<_>>>()?;
        let data = data_start..bytes.len() as u64;
        let entries = read_objects(&mut reader, version, &classes, data, budget)?;
        let externals = read_externals(&mut reader, version)?;
        Ok((Self { bytes: bytes.clone(), classes, externals }, entries))
    }

    pub fn class_name(&self, entry: &Entry) -> &str {
        &self.classes[entry.layout].tree.class
    }

    /// The object's fields, as its text form would have them.
    pub fn fields(&self, entry: &Entry, budget: &Budget) -> Result<Yaml> {
        let reader = Reader::at(&self.bytes[entry.body.clone()], 0);
        ValueReader { reader, externals: &self.externals, budget }
            .value(&self.classes[entry.layout].tree)
            .map_err(|error| error.context(format_args!("object {}", entry.id)))
    }
}

impl Class {
    fn read(reader: &mut Reader, version: u32, budget: &Budget) -> Result<Self> {
        let id: i32 = reader.read()?;
        let stripped = version >= 16 && reader.read::<u8>()? != 0;
        if version >= 17 {
            // The index of its script.
            reader.take(2)?;
        }
        if version >= 13 {
            let has_script_hash = id < 0 || version >= 16 && id == SCRIPT;
            reader.take(if has_script_hash { 32 } else { 16 })?;
        }
        let tree = Type::read(reader, version, budget)?;
        if version >= 21 {
            let dependencies = reader.u32()?;
            reader.take(4 * u64::from(dependencies))?;
        }
        Ok(Self { id, stripped, tree })
    }
}

/// The table of objects, whose bodies lie within `data`.
fn read_objects(
    reader: &mut Reader,
    version: u32,
    classes: &[Class],
    data: Range<u64>,
    budget: &Budget,
) -> Result<Vec<Entry>> {
    let by_id: crate::base::hash::FastMap<_, _> = classes.iter().map(|it| it.id).zip(0..).collect();
    let has_long_ids = version >= 14 || reader.u32()? != 0;
    let mut entries = Vec::new();
    for _ in 0..reader.u32()? {
        budget.spend(2, size_of::<Entry>())?;
        if version >= 14 {
            align(reader)?;
        }
        let id = if has_long_ids { reader.read::<i64>()? } else { reader.read::<i32>()?.into() };
        let offset = if version >= 22 { reader.u64()? } else { reader.u32()?.into() };
        let start = data.start.saturating_add(offset);
        let end = start.saturating_add(reader.u32()?.into());
        let class: i32 = reader.read()?;
        let layout = match version {
            16.. => usize::try_from(class).ok().filter(|&index| index < classes.len()),
            _ => by_id.get(&class).copied(),
        };
        // Its class again, and the index of its script.
        reader.take(match version {
            ..16 => 4,
            16 => 2,
            _ => 0,
        })?;
        let is_marked = matches!(version, 15 | 16) && reader.read::<u8>()? != 0;
        let bad = |cause| Error::malformed(format_args!("object {id} {cause}"));
        let layout = layout.ok_or_else(|| bad("has no type tree"))?;
        if end > data.end {
            return Err(bad("lies past the end of the file"));
        }
        entries.push(Entry {
            class: u32::try_from(classes[layout].id).unwrap_or(SCRIPT as u32),
            id,
            stripped: is_marked || classes[layout].stripped,
            body: start as usize..end as usize,
            layout,
        });
    }
    Ok(entries)
}

fn read_externals(reader: &mut Reader, version: u32) -> Result<Vec<Guid>> {
    if version >= 11 {
        // The scripts, which their objects name too.
        for _ in 0..reader.u32()? {
            reader.u32()?;
            if version >= 14 {
                align(reader)?;
            }
            reader.take(if version >= 14 { 8 } else { 4 })?;
        }
    }
    let externals = (0..reader.u32()?).map(|_| {
        terminated(reader)?;
        // A GUID's text has the low digit of each byte first.
        let guid = reader.read::<[u8; 16]>()?.map(|byte| byte.rotate_left(4));
        reader.u32()?;
        terminated(reader)?;
        Ok(Guid::from_be_bytes(guid))
    });
    externals.collect()
}
