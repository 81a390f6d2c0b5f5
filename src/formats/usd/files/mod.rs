//! Where openusd gets its layers: from the load context and from packages, each checked first.

mod layer_checks;
mod reads;

use std::{
    cell::RefCell,
    io::{self, Cursor, Read, Seek, SeekFrom},
    rc::Rc,
};

use openusd::{
    ar::{self, ResolvedPath},
    pcp,
    usd::Stage,
    usda::parser::Parser,
    usdc,
};
use zip::{CompressionMethod, ZipArchive, result::ZipError};

use self::layer_checks::Deferred;
pub(super) use self::reads::Reads;
use super::{arcs::Outlines, clips::Clips, stage_error};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::import::{TextureSet, search};
use crate::load::context::LoadContext;
use crate::platform::clock::Date;
use crate::scene::{OmissionKind, TextureRole};
use crate::source::{bytes::Bytes, names::Spellings};

/// An identifier is a file, then an entry for each package on the way in, each after this mark.
const SEPARATOR: char = '\u{1}';
/// Ends a resolved path. openusd tells text from crate by content only under this extension.
const BY_CONTENT: &str = "\u{2}.usd";
const ZIP: &[u8] = b"PK\x03\x04";

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    // The name of a package's first entry, which must be its root layer.
    let first_entry = || {
        let length = u16::from_le_bytes(*bytes.get(26..)?.first_chunk()?);
        str::from_utf8(bytes.get(30..30 + usize::from(length))?).ok()
    };
    let start = crate::platform::text::start_of(bytes, 16);
    start.starts_with("#usda ")
        || bytes.starts_with(usdc::MAGIC)
        || bytes.starts_with(ZIP) && first_entry().is_some_and(is_layer_name)
}

fn is_layer_name(name: &str) -> bool {
    let extension = name.rsplit_once('.').unwrap_or_default().1;
    ["usd", "usda", "usdc"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// `text` with the identifiers in it written as paths.
pub(super) fn readable(text: &str) -> String {
    let text = text.replace(BY_CONTENT, "").replace("@\u{1}", "@").replace(" \u{1}", " ");
    text.trim_start_matches(SEPARATOR).replace(SEPARATOR, "/")
}

/// The files of one load. Nothing is read until openusd opens it, and then only once.
#[derive(Clone)]
pub(super) struct Files(Rc<Shared>);

struct Shared {
    context: LoadContext,
    reads: Reads,
    contents: RefCell<FastMap<String, Result<Bytes>>>,
    packages: RefCell<FastMap<String, ZipArchive<Cursor<Bytes>>>>,
    /// The entries of each package in which one was missed.
    spellings: RefCell<FastMap<String, Spellings>>,
    layers: RefCell<FastMap<String, Result<Layer>>>,
    /// The length of the chain of files that first led to each.
    depths: RefCell<FastMap<String, usize>>,
    outlines: RefCell<Outlines>,
    clips: RefCell<Clips>,
    deferred: RefCell<Deferred>,
    /// An error that must fail the load. openusd saw only a layer that did not open.
    fatal_error: RefCell<Option<Error>>,
}

#[derive(Clone)]
struct Layer {
    /// The identifier of what was read: for a package, of its root layer.
    content_id: String,
    bytes: Bytes,
    has_arcs: bool,
}

impl Files {
    pub fn new(context: &LoadContext, root: Bytes, reads: &Reads) -> Self {
        let files = Self(Rc::new(Shared {
            context: context.clone(),
            reads: reads.clone(),
            contents: RefCell::default(),
            packages: RefCell::default(),
            spellings: RefCell::default(),
            layers: RefCell::default(),
            depths: RefCell::default(),
            outlines: RefCell::default(),
            clips: RefCell::default(),
            deferred: RefCell::default(),
            fatal_error: RefCell::default(),
        }));
        files.0.contents.borrow_mut().insert(files.root(), Ok(root));
        files
    }

    pub fn root(&self) -> String {
        format!("{SEPARATOR}{}", self.0.context.path().file())
    }

    fn path(&self, identifier: &str) -> AssetPath {
        self.0.context.path().with_file(identifier.trim_start_matches(SEPARATOR))
    }

    fn read(&self, identifier: &str) -> Result<Bytes> {
        if let Some(known) = self.0.contents.borrow().get(identifier) {
            return known.clone();
        }
        let read = match split(identifier) {
            ("", _) => self.0.reads.read(&self.0.context, self.path(identifier)),
            (package, entry) => self.unpack(package, entry),
        };
        self.0.contents.borrow_mut().insert(identifier.to_owned(), read.clone());
        read
    }

    fn package(&self, identifier: &str) -> Result<ZipArchive<Cursor<Bytes>>> {
        if let Some(known) = self.0.packages.borrow().get(identifier) {
            return Ok(known.clone());
        }
        self.0.context.limits().check_nesting(identifier.matches(SEPARATOR).count())?;
        let archive = ZipArchive::new(Cursor::new(self.read(identifier)?)).map_err(zip_error)?;
        self.0.packages.borrow_mut().insert(identifier.to_owned(), archive.clone());
        Ok(archive)
    }

    fn unpack(&self, package: &str, name: &str) -> Result<Bytes> {
        let mut archive = self.package(package)?;
        let whole = self.read(package)?;
        let respelled = match archive.index_for_name(name) {
            Some(_) => None,
            None => self.respelled_entry(package, &mut archive, name)?,
        };
        let entry = archive.by_name(respelled.as_deref().unwrap_or(name)).map_err(zip_error)?;
        let size = entry.size();
        if let (CompressionMethod::Stored, Some(start)) = (entry.compression(), entry.data_start())
        {
            let stored = whole.slice(start as usize..start.saturating_add(size) as usize);
            return stored.ok_or_else(|| Error::malformed("the package is cut short"));
        }
        self.0.context.budget().spend(size, 1)?;
        let mut bytes = Vec::with_capacity(size as usize);
        entry.take(size).read_to_end(&mut bytes).map_err(Error::malformed)?;
        Ok(bytes.into())
    }

    /// The entry that stands for `name`, which is not in the package as it is spelt.
    fn respelled_entry(
        &self,
        package: &str,
        archive: &mut ZipArchive<Cursor<Bytes>>,
        name: &str,
    ) -> Result<Option<String>> {
        let mut known = self.0.spellings.borrow_mut();
        let spellings = known.entry(package.to_owned()).or_insert_with(|| {
            Spellings::of(entry_names(archive).collect::<Vec<_>>().iter().map(String::as_str))
        });
        spellings.instead_of(name)
    }

    /// An error once a layer has been past a limit, or has had a mistyped number.
    pub fn check(&self) -> Result<()> {
        self.0.fatal_error.borrow().clone().map_or(Ok(()), Err)
    }

    /// Whether any layer has arcs.
    pub fn has_arcs(&self) -> bool {
        !self.0.outlines.borrow().is_empty()
    }

    /// Why the stage did not open, given what openusd says.
    pub fn root_error(&self, error: impl std::fmt::Display) -> Error {
        self.cause(&self.root()).unwrap_or_else(|| stage_error(error))
    }

    /// What is wrong with a layer. openusd drops the line of a syntax error, so it is parsed again.
    fn cause(&self, identifier: &str) -> Option<Error> {
        let layer = match self.layer(identifier) {
            Ok(layer) => layer,
            Err(error) => return Some(error),
        };
        let text = str::from_utf8(&layer.bytes).ok().filter(|text| text.starts_with('#'))?;
        let mut parser = Parser::new(text);
        // Its lexer's error prints as `()`.
        let cause = format!("{:#}", parser.parse().err()?);
        let error = stage_error(match cause.strip_suffix("()") {
            Some(start) => format!("{start}unexpected character"),
            None => cause,
        });
        Some(match parser.last_error_highlight() {
            Some(at) => error.context(format_args!("line {}", at.line)),
            None => error,
        })
    }

    /// What did not compose. A layer that is past a limit fails the load instead.
    pub fn warnings(&self, stage: &Stage) -> Result<Vec<(String, OmissionKind)>> {
        self.check()?;
        let describe = |error: &pcp::Error| match error {
            pcp::Error::MalformedLayer { asset_path, reason, .. }
            | pcp::Error::MalformedSublayer { asset_path, reason, .. } => {
                let kind = if reason.ends_with("not found") {
                    OmissionKind::Missing
                } else {
                    OmissionKind::Unreadable
                };
                (readable(&format!("layer {asset_path} is left out: {reason}")), kind)
            }
            pcp::Error::UnresolvedLayer { .. } | pcp::Error::UnresolvedSublayer { .. } => {
                (readable(&error.to_string()), OmissionKind::Missing)
            }
            other => (readable(&other.to_string()), OmissionKind::Unreadable),
        };
        let mut warnings: Vec<_> = stage.composition_errors().iter().map(describe).collect();
        warnings.sort();
        warnings.dedup();
        Ok(warnings)
    }

    /// Adds the image that an attribute names to `textures`.
    pub fn image(
        &self,
        asset: &openusd::sdf::AssetPath,
        role: TextureRole,
        textures: &mut TextureSet,
    ) -> usize {
        let name = asset.asset_path().replace("<UDIM>", "1001");
        let identifier = match asset.resolved_path() {
            Some(resolved) => resolved.trim_end_matches(BY_CONTENT).replace("<UDIM>", "1001"),
            None => self.identify(&name, &self.root()),
        };
        let name = readable(&name);
        if split(&identifier).0.is_empty() {
            let paths = search::image_candidates(self.0.context.path(), self.path(&identifier));
            return textures.add_first_of(&name, paths, role);
        }
        // An artist's own path is looked for by its file name, beside the root layer.
        let beside = self.identify(search::file_name(&name), &self.root());
        textures.add_first_in_archive(&name, [&identifier, &beside], role, |entry| {
            Ok((readable(&identifier), self.read(entry)?))
        })
    }

    /// An asset path of the layer `anchor`, as the root layer would write it. `None` for an
    /// expression, which has no meaning until it is evaluated.
    pub fn as_named_by_root(&self, asset: &str, anchor: &str) -> Option<String> {
        let identifier = self.identify(asset, anchor);
        let stays = asset.is_empty() || identifier == self.identify(asset, &self.root());
        (!asset.starts_with('`')).then(|| if stays { asset.to_owned() } else { identifier })
    }

    /// The identifier of what `asset` means in the layer `anchor`.
    fn identify(&self, asset: &str, anchor: &str) -> String {
        if asset.starts_with(SEPARATOR) {
            return asset.to_owned();
        }
        let layers = self.0.layers.borrow();
        let content_id =
            layers.get(anchor).and_then(|layer| Some(&layer.as_ref().ok()?.content_id));
        let (package, layer) = split(content_id.map_or(anchor, String::as_str));
        // `outer.usdz[inner.usdz[file]]`
        let depth = asset.len() - asset.trim_end_matches(']').len();
        let mut steps = asset.trim_end_matches(']').splitn(depth + 1, '[');
        let first = AssetPath::from_parts(None, layer, None).join(steps.next().unwrap_or_default());
        let inner =
            steps.map(|entry| format!("{SEPARATOR}{}", AssetPath::from_parts(None, entry, None)));
        format!("{package}{SEPARATOR}{}{}", first.file(), inner.collect::<String>())
    }
}

/// The package, which is empty for a file of the source, and the name.
fn split(identifier: &str) -> (&str, &str) {
    identifier.rsplit_once(SEPARATOR).unwrap_or(("", identifier))
}

fn entry_names(archive: &mut ZipArchive<Cursor<Bytes>>) -> impl Iterator<Item = String> {
    (0..archive.len())
        .filter_map(|index| Some(archive.by_index_raw(index).ok()?.name().ok()?.into_owned()))
}

fn zip_error(error: ZipError) -> Error {
    match error {
        ZipError::FileNotFound => Error::new(ErrorKind::NotFound, "not found in the package"),
        ZipError::InvalidArchive(_) | ZipError::Io(_) => Error::malformed(error).context("package"),
        _ => Error::unsupported(error).context("package"),
    }
}

impl ar::Resolver for Files {
    fn create_identifier(&self, asset: &str, anchor: Option<&ResolvedPath>) -> String {
        if asset.is_empty() || asset.starts_with(SEPARATOR) {
            return asset.to_owned();
        }
        // Merged sublayers have no file, and name assets as the root does.
        let anchor = anchor.map(ResolvedPath::to_string).filter(|it| it.starts_with(SEPARATOR));
        let anchor = anchor.unwrap_or_else(|| self.root());
        let anchor = anchor.trim_end_matches(BY_CONTENT);
        let identifier = self.identify(asset, anchor);
        let mut depths = self.0.depths.borrow_mut();
        let depth = depths.get(anchor).map_or(1, |depth| depth + 1);
        depths.entry(identifier.clone()).or_insert(depth);
        identifier
    }

    fn resolve(&self, identifier: &str) -> Option<ResolvedPath> {
        (!identifier.is_empty() && !self.defers(identifier))
            .then(|| ResolvedPath::new(format!("{identifier}{BY_CONTENT}")))
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, path: &ResolvedPath) -> io::Result<Box<dyn ar::Asset>> {
        let layer = self.layer(path.to_string().trim_end_matches(BY_CONTENT));
        Ok(Box::new(LayerReader(Cursor::new(layer.map_err(io::Error::other)?.bytes))))
    }

    /// The default would ask the file system.
    fn get_modification_timestamp(&self, _: &str, _: &ResolvedPath) -> Option<Date> {
        None
    }
}

struct LayerReader(Cursor<Bytes>);

impl Read for LayerReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for LayerReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl ar::Asset for LayerReader {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.get_ref().len() as u64)
    }
}
