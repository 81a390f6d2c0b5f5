//! Where openusd gets its layers: from the load context and from packages, each checked first.

use std::{
    borrow::Cow,
    cell::RefCell,
    collections::BTreeSet,
    io::{self, Cursor, Read, Seek, SeekFrom},
    rc::Rc,
    time::SystemTime,
};

use openusd::{
    ar::{self, ResolvedPath},
    pcp,
    usd::Stage,
    usda::{self, parser::Parser},
    usdc::{self, CrateData},
};
use rustc_hash::FxHashMap;
use zip::{CompressionMethod, ZipArchive, result::ZipError};

use super::{arcs::Outlines, crate_check, stage_error, text_check};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::formats::textures::TextureSet;
use crate::load::context::LoadContext;
use crate::scene::TextureRole;
use crate::source::bytes::Bytes;

/// An identifier is a file, then an entry for each package on the way in, each after this mark.
const STEP: char = '\u{1}';
/// Ends a resolved path. openusd tells text from crate by content only under this extension.
const BY_CONTENT: &str = "\u{2}.usd";
const ZIP: &[u8] = b"PK\x03\x04";

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    // The name of a package's first entry, which must be its root layer.
    let first_entry = || {
        let length = u16::from_le_bytes(*bytes.get(26..)?.first_chunk()?);
        str::from_utf8(bytes.get(30..30 + usize::from(length))?).ok()
    };
    let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(16)]).0;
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
    text.trim_start_matches(STEP).replace(STEP, "/")
}

/// The files of one load. Nothing is read until openusd opens it, and then only once.
#[derive(Clone)]
pub(super) struct Files(Rc<Shared>);

struct Shared {
    context: LoadContext,
    contents: RefCell<FxHashMap<String, Result<Bytes>>>,
    packages: RefCell<FxHashMap<String, ZipArchive<Cursor<Bytes>>>>,
    layers: RefCell<FxHashMap<String, Result<Layer>>>,
    /// The length of the chain of files that first led to each.
    depths: RefCell<FxHashMap<String, usize>>,
    outlines: RefCell<Outlines>,
    /// Why the load cannot go on. To openusd, that was one layer that did not open.
    refusal: RefCell<Option<Error>>,
}

#[derive(Clone)]
struct Layer {
    /// The identifier of what was read: for a package, of its root layer.
    home: String,
    bytes: Bytes,
    has_arcs: bool,
}

impl Files {
    pub fn new(context: &LoadContext, root: Bytes) -> Self {
        let (contents, packages, layers, depths, outlines, refusal) = Default::default();
        let context = context.clone();
        let files = Self(Rc::new(Shared {
            context,
            contents,
            packages,
            layers,
            depths,
            outlines,
            refusal,
        }));
        files.0.contents.borrow_mut().insert(files.root(), Ok(root));
        files
    }

    pub fn root(&self) -> String {
        format!("{STEP}{}", self.0.context.path().file())
    }

    fn path(&self, identifier: &str) -> AssetPath {
        self.0.context.path().with_file(identifier.trim_start_matches(STEP))
    }

    fn read(&self, identifier: &str) -> Result<Bytes> {
        if let Some(known) = self.0.contents.borrow().get(identifier) {
            return known.clone();
        }
        let read = match split(identifier) {
            ("", _) => smol::future::block_on(self.0.context.read(self.path(identifier))),
            (package, entry) => self.unpack(package, entry),
        };
        self.0.contents.borrow_mut().insert(identifier.to_owned(), read.clone());
        read
    }

    fn package(&self, identifier: &str) -> Result<ZipArchive<Cursor<Bytes>>> {
        if let Some(known) = self.0.packages.borrow().get(identifier) {
            return Ok(known.clone());
        }
        self.0.context.limits().check_nesting(identifier.matches(STEP).count())?;
        let archive = ZipArchive::new(Cursor::new(self.read(identifier)?)).map_err(zip_error)?;
        self.0.packages.borrow_mut().insert(identifier.to_owned(), archive.clone());
        Ok(archive)
    }

    fn unpack(&self, package: &str, name: &str) -> Result<Bytes> {
        let (mut archive, whole) = (self.package(package)?, self.read(package)?);
        let entry = archive.by_name(name).map_err(zip_error)?;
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

    fn layer(&self, identifier: &str) -> Result<Layer> {
        if let Some(known) = self.0.layers.borrow().get(identifier) {
            return known.clone();
        }
        let layer = self.check().and_then(|()| self.check_layer(identifier));
        self.0.layers.borrow_mut().insert(identifier.to_owned(), layer.clone());
        let layer = layer.and_then(|layer| self.check_arcs(identifier, &layer).map(|()| layer));
        if let Err(error) = &layer {
            self.0.layers.borrow_mut().insert(identifier.to_owned(), Err(error.clone()));
            if matches!(error.kind(), ErrorKind::TooLarge | ErrorKind::Cancelled) {
                let named = || error.clone().context(readable(identifier));
                self.0.refusal.borrow_mut().get_or_insert_with(named);
            }
        }
        layer
    }

    /// An error once a layer has been past a limit.
    pub fn check(&self) -> Result<()> {
        self.0.refusal.borrow().clone().map_or(Ok(()), Err)
    }

    /// Whether any layer has arcs.
    pub fn compose(&self) -> bool {
        !self.0.outlines.borrow().is_empty()
    }

    /// Weighs the stage with one more layer, before openusd sees it.
    fn check_arcs(&self, identifier: &str, Layer { bytes, has_arcs, .. }: &Layer) -> Result<()> {
        if !has_arcs && !self.compose() {
            return Ok(());
        }
        let mut outlines = self.0.outlines.borrow_mut();
        let identify = |asset: &str| self.identify(asset, identifier);
        // openusd will say what is wrong with a layer that does not parse.
        if bytes.starts_with(usdc::MAGIC) {
            let Ok(data) = CrateData::open(Cursor::new(&**bytes), true) else { return Ok(()) };
            outlines.insert(identifier, &data, identify)?;
        } else {
            let text = text_check::without_numbers(&bytes.text()?);
            let Ok(data) = usda::parse(&text) else { return Ok(()) };
            outlines.insert(identifier, &data, identify)?;
        }
        // An arc whose asset path is an expression does not lead from the root to this layer.
        let limits = self.0.context.limits();
        BTreeSet::from([identifier, &self.root()])
            .iter()
            .try_for_each(|it| outlines.check(it, limits))
    }

    fn check_layer(&self, identifier: &str) -> Result<Layer> {
        let budget = self.0.context.budget();
        budget
            .limits
            .check_nesting(self.0.depths.borrow().get(identifier).copied().unwrap_or(0))?;
        let (mut home, mut bytes) = (identifier.to_owned(), self.read(identifier)?);
        if bytes.starts_with(ZIP) {
            let mut archive = self.package(identifier)?;
            let mut names = (0..archive.len()).filter_map(|index| {
                Some(archive.by_index_raw(index).ok()?.name().ok()?.into_owned())
            });
            let root = names.find(|name| is_layer_name(name));
            let root = root.ok_or_else(|| Error::malformed("the package holds no USD layer"))?;
            home = format!("{identifier}{STEP}{root}");
            bytes = self.read(&home).map_err(|error| error.context(root))?;
        }
        if bytes.starts_with(usdc::MAGIC) {
            let (bytes, has_arcs) = crate_check::check(&bytes, budget)?;
            return Ok(Layer { home, bytes, has_arcs });
        }
        let foreign = |_| Error::malformed("not USD text, a crate file or a usdz package");
        let text =
            bytes.text().map_err(|error| if recognizes(&bytes) { error } else { foreign(()) })?;
        let (text, has_arcs) = text_check::check(&text, budget)?;
        let bytes = match text {
            Cow::Borrowed(text) if text.as_ptr() == bytes.as_ptr() => bytes.clone(),
            text => text.into_owned().into(),
        };
        Ok(Layer { home, bytes, has_arcs })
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
    pub fn warnings(&self, stage: &Stage) -> Result<Vec<String>> {
        self.check()?;
        let describe = |error: &pcp::Error| match error {
            pcp::Error::MalformedLayer { asset_path, reason, .. }
            | pcp::Error::MalformedSublayer { asset_path, reason, .. } => {
                readable(&format!("layer {asset_path} is left out: {reason}"))
            }
            other => readable(&other.to_string()),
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
        // An artist's own path is looked for by its file name, beside the root layer.
        let file_name = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let beside = self.identify(file_name, &self.root());
        if split(&identifier).0.is_empty() {
            return textures.first_of(
                &name,
                vec![self.path(&identifier), self.path(&beside)],
                role,
            );
        }
        match self.read(&identifier).or_else(|error| self.read(&beside).map_err(|_| error)) {
            Ok(bytes) => textures.embedded(&readable(&identifier), bytes, role),
            Err(error) => textures.decoded(&name, Err(error)),
        }
    }

    /// The identifier of what `asset` means in the layer `anchor`.
    fn identify(&self, asset: &str, anchor: &str) -> String {
        if asset.starts_with(STEP) {
            return asset.to_owned();
        }
        let layers = self.0.layers.borrow();
        let home = layers.get(anchor).and_then(|layer| Some(&layer.as_ref().ok()?.home));
        let (package, layer) = split(home.map_or(anchor, String::as_str));
        // `outer.usdz[inner.usdz[file]]`
        let depth = asset.len() - asset.trim_end_matches(']').len();
        let mut steps = asset.trim_end_matches(']').splitn(depth + 1, '[');
        let first = AssetPath::from_parts(None, layer, None).join(steps.next().unwrap_or_default());
        let inner =
            steps.map(|entry| format!("{STEP}{}", AssetPath::from_parts(None, entry, None)));
        format!("{package}{STEP}{}{}", first.file(), inner.collect::<String>())
    }
}

/// The package, which is empty for a file of the source, and the name.
fn split(identifier: &str) -> (&str, &str) {
    identifier.rsplit_once(STEP).unwrap_or(("", identifier))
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
        if asset.is_empty() || asset.starts_with(STEP) {
            return asset.to_owned();
        }
        let anchor = anchor.map_or_else(|| self.root(), ResolvedPath::to_string);
        let anchor = anchor.trim_end_matches(BY_CONTENT);
        let (identifier, mut depths) = (self.identify(asset, anchor), self.0.depths.borrow_mut());
        let depth = depths.get(anchor).map_or(1, |depth| depth + 1);
        depths.entry(identifier.clone()).or_insert(depth);
        identifier
    }

    fn resolve(&self, identifier: &str) -> Option<ResolvedPath> {
        (!identifier.is_empty()).then(|| ResolvedPath::new(format!("{identifier}{BY_CONTENT}")))
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, path: &ResolvedPath) -> io::Result<Box<dyn ar::Asset>> {
        let layer = self.layer(path.to_string().trim_end_matches(BY_CONTENT));
        Ok(Box::new(Open(Cursor::new(layer.map_err(io::Error::other)?.bytes))))
    }

    /// The default would ask the file system.
    fn get_modification_timestamp(&self, _: &str, _: &ResolvedPath) -> Option<SystemTime> {
        None
    }
}

struct Open(Cursor<Bytes>);

impl Read for Open {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for Open {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl ar::Asset for Open {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.get_ref().len() as u64)
    }
}
