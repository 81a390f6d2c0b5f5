use std::{
    collections::BTreeMap,
    io::{self, Read},
    path::Path,
};

use flate2::read::MultiGzDecoder;

use super::{Bytes, MemorySource, ReadContext, Source};
use crate::base::{
    budget::Budget,
    error::{Error, Printable, Result},
    limits::Limits,
    path::AssetPath,
};
use crate::platform::files;

/// The files of a `.unitypackage` with their `.meta` files, by the paths that they have in a
/// project. The package is unpacked into memory when it is opened; nothing is written to disk.
///
/// ```no_run
/// # use hecs_assets::{*, source::UnityPackageSource};
/// let package = UnityPackageSource::open("downloads/village.unitypackage", &Limits::default())?;
/// let assets = Assets::builder().source("village", package).build();
/// let well = SGMesh::new("village://Assets/Village/Prefabs/Well.prefab");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct UnityPackageSource {
    pub(crate) contents: MemorySource,
    pub(crate) files: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// The file that it was opened from, which a pack must not replace.
    #[cfg_attr(not(feature = "ship"), allow(dead_code))]
    pub(crate) path: Option<std::path::PathBuf>,
}

/// What the archive holds under one GUID.
#[derive(Default)]
struct GuidFolder {
    asset: Option<Bytes>,
    meta: Option<Bytes>,
    pathname: Option<Bytes>,
}

impl UnityPackageSource {
    /// Unpacks the package at `path`.
    ///
    /// # Errors
    /// `NotFound` or `Io` if it cannot be opened, and those of [`new`](Self::new).
    pub fn open(path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        let path = path.as_ref();
        let package = files::open_stream(path).map_err(Error::from);
        package
            .and_then(|file| Self::new(file, limits))
            .map(|source| Self { path: files::real_path(path).ok(), ..source })
            .map_err(|error| error.context(path.display()))
    }

    /// Unpacks a package from a reader or a byte slice. All of it together must fit
    /// [`Limits::decoded_bytes`]. A file whose path leads out of the project is left out.
    ///
    /// # Errors
    /// `Malformed` if it is damaged or holds no Unity assets, and `TooLarge` if it is past the
    /// limit.
    pub fn new(package: impl Read, limits: &Limits) -> Result<Self> {
        Self::unpack(package, &Budget::new(*limits))
    }

    pub(crate) fn unpack(package: impl Read, budget: &Budget) -> Result<Self> {
        let allowed = budget.left().saturating_add(1);
        let mut stream = MultiGzDecoder::new(package).take(allowed);
        // An entry that will not fit is refused by its header.
        let mut announced = 0;
        let folders = read_folders(&mut stream, |end| {
            announced = end;
            end < allowed
        });
        budget.spend(announced.max(allowed - stream.limit()), 1)?;
        let folders = folders.map_err(|error| {
            Error::malformed(format_args!("not a whole Unity package (a gzipped tar): {error}"))
        })?;

        let (contents, mut files, mut warnings) = (MemorySource::new(), Vec::new(), Vec::new());
        for (guid, folder) in folders {
            // A folder of the project has a path and no asset.
            let Some((asset, pathname)) = folder.asset.zip(folder.pathname) else { continue };
            let pathname =
                pathname.text().map_err(|error| error.context(format_args!("{guid}/pathname")))?;
            let path = AssetPath::from_parts(None, pathname.lines().next().unwrap_or(""), None);
            if path.escapes() || path.file().is_empty() {
                let warning = format!("{:?} is left out: it lies outside the package", path.file());
                log::warn!("{}", Printable(&warning));
                warnings.push(warning);
                continue;
            }
            let meta = folder.meta.unwrap_or_else(|| format!("guid: {guid}\n").into());
            for (file, bytes) in [(path.file().to_owned(), asset), (format!("{path}.meta"), meta)] {
                contents.insert(&file, bytes);
                files.push(file);
            }
        }
        if files.is_empty() && warnings.is_empty() {
            return Err(Error::malformed("the archive holds no Unity assets"));
        }
        files.sort_unstable();
        files.dedup();
        Ok(Self { contents, files, warnings, path: None })
    }

    /// Whether `bytes` start as a package does, with the folder of a GUID.
    pub(crate) fn recognizes(bytes: &[u8]) -> bool {
        let mut name = [0; 35];
        let is_guid =
            |name: &[u8]| name[..32].iter().all(u8::is_ascii_hexdigit) && name[32] == b'/';
        bytes.starts_with(&[0x1f, 0x8b])
            && MultiGzDecoder::new(bytes).read_exact(&mut name).is_ok()
            && is_guid(name.strip_prefix(b"./").unwrap_or(&name))
    }
}

/// Reads entries for as long as `fits` accepts the offset at which each one ends.
fn read_folders(
    stream: &mut impl Read,
    mut fits: impl FnMut(u64) -> bool,
) -> io::Result<BTreeMap<String, GuidFolder>> {
    let mut folders = BTreeMap::<_, GuidFolder>::new();
    // Raw, or the tar reader would buffer extended headers of any size. No name here needs one.
    for entry in tar::Archive::new(&mut *stream).entries()?.raw(true) {
        let mut entry = entry?;
        if !fits(entry.raw_file_position().saturating_add(entry.size())) {
            return Ok(folders);
        }
        let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let Some((guid, name)) = path.trim_start_matches("./").split_once('/') else { continue };
        // Links could name files outside, and sparse files expand past what the stream counts.
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let folder = folders.entry(guid.to_owned()).or_default();
        let slot = match name {
            "asset" => &mut folder.asset,
            "asset.meta" => &mut folder.meta,
            "pathname" if entry.size() > 1 << 16 => {
                return Err(io::Error::other("a path is too long"));
            }
            "pathname" => &mut folder.pathname,
            _ => continue,
        };
        let mut bytes = Vec::with_capacity(entry.size() as usize);
        entry.read_to_end(&mut bytes)?;
        *slot = Some(bytes.into());
    }
    // The checksum comes last.
    io::copy(stream, &mut io::sink())?;
    Ok(folders)
}

impl Source for UnityPackageSource {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        self.contents.read(file, context).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.contents.list(folder).await
    }
}
