//! A package's header: its version, and its tables of names, imports and exports.

use std::{borrow::Cow, sync::OnceLock};

use super::version::*;
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::import::reader::Reader;
use crate::source::bytes::Bytes;

pub(super) const SIGNATURE: [u8; 4] = [0xC1, 0x83, 0x2A, 0x9E];

/// The flags of a package that is cooked, or that has lost what only the editor needs.
const COOKED: u32 = 0x200 | 0x8000_0000;
/// The engine's own bound, which keeps a copy of a name cheap.
const MAX_NAME_LENGTH: usize = 1024;
/// How many objects an imported one may lie in.
const MAX_OUTERS: usize = 8;

/// An export if positive, an import if negative, counted from 1; 0 is no object.
pub(super) type ObjectIndex = i32;

pub(super) struct Package {
    pub path: AssetPath,
    pub bytes: Bytes,
    pub version: u32,
    /// The versions of the engine's parts, by the first words of their GUIDs.
    part_versions: FastMap<u32, u32>,
    /// What offsets of bulk data count from, in Unreal 4.
    pub bulk_start: u64,
    names: Vec<String>,
    imports: Vec<Import>,
    exports: Vec<Export>,
    soft_paths: Vec<SoftPath>,
    /// The exports inside each object.
    children: OnceLock<FastMap<ObjectIndex, Vec<ObjectIndex>>>,
    /// Each export by its outer object and its name in lower case.
    by_name: OnceLock<FastMap<(ObjectIndex, String), ObjectIndex>>,
}

/// A package, the asset in it, and the path below that.
type SoftPath = ([NameId; 2], String);

/// An index into the names, and a suffix plus one.
type NameId = [u32; 2];

struct Import {
    outer: ObjectIndex,
    name: NameId,
}

struct Export {
    class: ObjectIndex,
    parent_class: ObjectIndex,
    outer: ObjectIndex,
    name: NameId,
    size: u64,
    offset: u64,
}

impl Package {
    pub fn parse(path: AssetPath, bytes: Bytes) -> Result<Self> {
        let file = bytes.clone();
        let mut package = Self {
            path,
            bytes,
            version: 0,
            part_versions: FastMap::default(),
            bulk_start: 0,
            names: Vec::new(),
            imports: Vec::new(),
            exports: Vec::new(),
            soft_paths: Vec::new(),
            children: OnceLock::new(),
            by_name: OnceLock::new(),
        };
        let mut header = Reader::new(&file);
        let layout = package.read_versions(&mut header)?;
        package
            .read_tables(&mut header, layout, &file)
            .map_err(|error| error.context("package header"))?;
        Ok(package)
    }

    /// Returns the number of the header's layout, which counts down.
    fn read_versions(&mut self, header: &mut Reader) -> Result<i32> {
        let cooked = || {
            Error::unsupported("this asset is cooked; use the one in the project's Content folder")
        };
        if header.read().ok() != Some(SIGNATURE) {
            return Err(Error::malformed(
                "not an Unreal editor package (cooked ones are not read)",
            ));
        }
        let [layout, _unreal_3, unreal_4]: [i32; 3] = header.read()?;
        let unreal_5 = if layout <= -8 { header.u32()? } else { 0 };
        self.version = unreal_5.max(unreal_4 as u32);
        if self.version == 0 {
            return Err(cooked());
        } else if self.version < OLDEST || !(-9..=-6).contains(&layout) {
            return Err(Error::unsupported(format_args!(
                "package version {} (layout {layout}) is not supported; 4.12 to 5.7 are",
                self.version
            )));
        }
        let _licensee = header.u32()?;
        header.skip_if(self.version >= SAVED_HASH, 20 + 4)?;
        let custom: Vec<[u32; 5]> = header.array()?;
        self.part_versions = custom.iter().map(|it| (it[0], it[4])).collect();
        header.skip_if(self.version < SAVED_HASH, 4)?;
        let _package_name = header.string()?;
        if header.u32()? & COOKED != 0 { Err(cooked()) } else { Ok(layout) }
    }

    fn read_tables(&mut self, header: &mut Reader, layout: i32, file: &[u8]) -> Result<()> {
        let version = self.version;
        let [name_count, names]: [u32; 2] = header.read()?;
        let [soft_count, soft_paths]: [u32; 2] =
            if version >= SOFT_PATH_LIST { header.read()? } else { [0; 2] };
        if version >= LOCALIZATION_ID {
            header.string()?;
        }
        let [_, _, export_count, exports, import_count, imports]: [u32; 6] = header.read()?;
        header.skip_if(version >= VERSE_CELLS, 16)?;
        header.skip_if(version >= METADATA_OFFSET, 4)?;
        let after_exports = header.u32()?;
        if version < UNREAL_5 {
            self.bulk_start = bulk_start(header, version, layout)?;
        }

        let mut table = Reader::at(file, names.into());
        for _ in 0..name_count {
            let name = table.string()?;
            let _hashes = table.u32()?;
            if name.chars().count() > MAX_NAME_LENGTH {
                return Err(Error::malformed("a name is longer than Unreal allows"));
            }
            self.names.push(name.into_owned());
        }
        // Meshes and materials can do without these, so damage here only ends the list.
        let mut table = Reader::at(file, soft_paths.into());
        let mut next = || Some((table.read().ok()?, table.string().ok()?.into_owned()));
        self.soft_paths = (0..soft_count).map_while(|_| next()).collect();
        let mut table = Reader::at(file, imports.into());
        for _ in 0..import_count {
            let _class: [NameId; 2] = table.read()?;
            self.imports.push(Import { outer: table.read()?, name: table.read()? });
            table.skip_if(version >= IMPORT_PACKAGE_NAMES, 8)?;
            table.skip_if(version >= OPTIONAL_IMPORTS, 4)?;
        }
        // The end of an entry changes with most releases, and holds nothing that is needed here.
        let mut table = Reader::at(file, exports.into());
        for _ in 0..export_count {
            let stride = after_exports.saturating_sub(exports) / export_count;
            let mut entry = Reader::new(table.take(stride.into())?);
            let [class, parent_class] = entry.read()?;
            entry.skip_if(version >= EXPORT_TEMPLATES, 4)?;
            let outer = entry.read()?;
            let name = entry.read()?;
            let _flags = entry.u32()?;
            let wide = version >= WIDE_EXPORTS;
            let size = entry.size(wide)?;
            let offset = entry.size(wide)?;
            self.exports.push(Export { class, parent_class, outer, name, size, offset });
        }
        let total = self.exports.iter().map(|export| export.size).fold(0, u64::saturating_add);
        if total > file.len() as u64 {
            return Err(Error::malformed("the objects are larger than the file; it is cut short"));
        }
        Ok(())
    }

    /// Whether it was saved after `change`.
    pub fn has(&self, Change(part, version): Change) -> bool {
        self.part_versions.get(&part).is_some_and(|&own| own >= version)
    }

    /// Reads a name, with its suffix.
    pub fn name(&self, reader: &mut Reader) -> Result<Cow<'_, str>> {
        self.name_text(reader.read()?)
    }

    fn name_text(&self, [index, suffix]: NameId) -> Result<Cow<'_, str>> {
        let name = self.names.get(index as usize);
        let name =
            name.ok_or_else(|| Error::malformed(format_args!("there is no name {index}")))?;
        Ok(if suffix == 0 { name.into() } else { format!("{name}_{}", suffix - 1).into() })
    }

    fn import(&self, object: ObjectIndex) -> Option<&Import> {
        self.imports.get(usize::try_from(!object).ok()?)
    }

    fn entry(&self, object: ObjectIndex) -> Option<&Export> {
        self.exports.get((object as usize).wrapping_sub(1))
    }

    /// The name of an export or an import; empty if there is none.
    pub fn object_name(&self, object: ObjectIndex) -> Cow<'_, str> {
        let name = self.entry(object).map(|it| it.name).or(self.import(object).map(|it| it.name));
        name.and_then(|name| self.name_text(name).ok()).unwrap_or_default()
    }

    pub fn class_of(&self, export: ObjectIndex) -> ObjectIndex {
        self.entry(export).map_or(0, |export| export.class)
    }

    pub fn class_name(&self, export: ObjectIndex) -> Cow<'_, str> {
        self.object_name(self.class_of(export))
    }

    /// The class that the exported `class` derives from.
    pub fn parent_class(&self, class: ObjectIndex) -> ObjectIndex {
        self.entry(class).map_or(0, |class| class.parent_class)
    }

    /// The object that an export lies in.
    pub fn outer(&self, export: ObjectIndex) -> ObjectIndex {
        self.entry(export).map_or(0, |export| export.outer)
    }

    pub fn exports(&self) -> impl Iterator<Item = ObjectIndex> + use<> {
        (1..).take(self.exports.len())
    }

    /// The exports that lie directly in `outer`.
    pub fn children(&self, outer: ObjectIndex) -> &[ObjectIndex] {
        let all = self.children.get_or_init(|| {
            let mut all = FastMap::<_, Vec<_>>::default();
            for export in self.exports() {
                all.entry(self.outer(export)).or_default().push(export);
            }
            all
        });
        all.get(&outer).map_or(&[], Vec::as_slice)
    }

    pub fn child(&self, outer: ObjectIndex, name: &str) -> Option<ObjectIndex> {
        let all = self.by_name.get_or_init(|| {
            let key = |export| (self.outer(export), self.object_name(export).to_lowercase());
            self.exports().map(|export| (key(export), export)).collect()
        });
        all.get(&(outer, name.to_lowercase())).copied()
    }

    /// The class, the name and the bytes of an export.
    pub fn export(&self, object: ObjectIndex) -> Result<(Cow<'_, str>, Cow<'_, str>, Reader<'_>)> {
        let export = self.entry(object);
        let export =
            export.ok_or_else(|| Error::malformed(format_args!("there is no export {object}")))?;
        let class = self.object_name(export.class);
        let bytes = Reader::at(&self.bytes, export.offset).take(export.size)?;
        Ok((class, self.name_text(export.name)?, Reader::new(bytes)))
    }

    /// The export that the package is there for: one with no outer, by preference of its own name.
    pub fn asset(&self) -> Result<ObjectIndex> {
        let stem = self.path.file_name().split('.').next().unwrap_or_default();
        let ranked = self.children(0).iter().copied().min_by_key(|&object| {
            let (class, name) = (self.class_name(object), self.object_name(object));
            (class == "MetaData", !name.eq_ignore_ascii_case(stem), class == "ObjectRedirector")
        });
        ranked.ok_or_else(|| Error::malformed("the package is empty"))
    }

    /// The actors of a file that holds a part of a map. They lie in that map's level.
    pub fn external_actors(&self) -> impl Iterator<Item = ObjectIndex> {
        let is_level = |outer| outer < 0 && self.object_name(outer) == "PersistentLevel";
        self.exports().filter(move |&export| is_level(self.outer(export)))
    }

    /// The path of an import, such as `/Game/Props/M_Wood.M_Wood`.
    pub fn import_path(&self, object: ObjectIndex) -> Option<String> {
        let chain = std::iter::successors(self.import(object), |it| self.import(it.outer));
        let names = chain.take(MAX_OUTERS).map(|it| self.name_text(it.name).ok());
        let mut names = names.collect::<Option<Vec<_>>>()?;
        names.reverse();
        (!names.is_empty()).then(|| names.join("."))
    }

    /// Reads a reference that the engine does not load at once, as such a path. It may be empty.
    pub fn soft_path(&self, reader: &mut Reader) -> Result<String> {
        let join = |names: &[NameId], below: &str| {
            let names = names.iter().map(|&name| self.name_text(name));
            let mut parts = names.collect::<Result<Vec<_>>>()?;
            parts.push(format!("{below:.MAX_NAME_LENGTH$}").into());
            parts.retain(|part| !part.is_empty() && part != "None");
            Ok(parts.join(".").replace(':', "."))
        };
        if !self.soft_paths.is_empty() {
            let path = self.soft_paths.get(reader.u32()? as usize);
            let (names, below) = path.ok_or_else(|| Error::malformed("there is no such path"))?;
            return join(names, below);
        }
        let count = [SOFT_PATH_NAMES, SOFT_PATH_PAIRS].iter().filter(|it| self.version >= **it);
        let names = count.map(|_| reader.read()).collect::<Result<Vec<NameId>>>()?;
        join(&names, &reader.string()?)
    }
}

/// Reads the rest of an Unreal 4 header, as far as the offset of its bulk data.
fn bulk_start(header: &mut Reader, version: u32, layout: i32) -> Result<u64> {
    let _soft_references: [u32; 2] = header.read()?;
    header.skip_if(version >= SEARCHABLE_NAMES, 4)?;
    let _thumbnails_and_guid = header.take(4 + 16)?;
    header.skip_if(version >= PACKAGE_OWNER, 16)?;
    header.skip_if((PACKAGE_OWNER..IMPORT_PACKAGE_NAMES).contains(&version), 16)?;
    let _generations = header.counted(8)?;
    for _engine_version in 0..2 {
        header.take(10)?;
        header.string()?;
    }
    let _compression = header.u32()?;
    let _chunks = header.counted(16)?;
    let _source = header.u32()?;
    let _packages_to_cook = header.list(|header| header.string().map(drop))?;
    header.skip_if(layout > -7, 4)?;
    let _asset_registry = header.u32()?;
    header.read()
}
