//! What can be packed besides a folder: a project file, or an archive of a folder.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read},
    path::Path,
};

use zip::ZipArchive;

use crate::assets::builder::AssetsBuilder;
use crate::base::{
    error::{Error, Result},
    limits::Limits,
    path::AssetPath,
};
use crate::source::{
    FolderSource, Project, ReadContext, Sidecar, Source, bytes::Bytes, memory::files_below,
    pack::archive::map,
};

/// What a source says of itself beyond its files.
#[derive(Default)]
pub(super) struct Origin {
    pub entry_scene: Option<String>,
    /// What could not be unpacked.
    pub warnings: Vec<String>,
}

/// Makes what lies at `path` the default source.
pub(super) fn mount_path(path: &Path, builder: AssetsBuilder) -> Result<(AssetsBuilder, Origin)> {
    let mut origin = Origin::default();
    if path.is_dir() {
        return Ok((builder.source("", FolderSource::new(path)), origin));
    }
    let mounted = map(path).and_then(|bytes| match *bytes {
        [b'P', b'K', ..] => Ok(builder.source("", ZipSource::new(bytes)?)),
        #[cfg(feature = "unity")]
        [0x1f, 0x8b, ..] => {
            let package = crate::source::UnityPackageSource::new(&*bytes, &builder.config.limits)?;
            origin.warnings.clone_from(&package.warnings);
            Ok(builder.source("", package))
        }
        #[cfg(not(feature = "unity"))]
        [0x1f, 0x8b, ..] => Err(Error::unsupported("a .unitypackage needs the feature `unity`")),
        _ => {
            // A copy, since the project may be saved over while it is in use.
            let project = Project::from_bytes(bytes.to_vec())?;
            origin.entry_scene.clone_from(&project.entry_scene);
            Ok(builder.source("", project))
        }
    });
    Ok((mounted.map_err(|error| error.context(path.display()))?, origin))
}

/// A zipped folder. Nothing is unpacked to disk.
struct ZipSource {
    archive: ZipArchive<Cursor<Bytes>>,
    files: BTreeMap<String, usize>,
}

impl ZipSource {
    fn new(bytes: Bytes) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(Error::malformed)?;
        let mut files = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(Error::malformed)?;
            let path = AssetPath::from_parts(None, &entry.name().map_err(Error::malformed)?, None);
            if entry.is_file() && !path.escapes() && !path.file().starts_with("__MACOSX/") {
                files.push((path.file().to_owned(), index));
            }
        }
        // Zipping a project mostly puts its own folder around everything.
        let top = files.first().and_then(|(file, _)| Some(&file[..=file.find('/')?]));
        let top = top.filter(|top| {
            !["Assets/", "Content/"].contains(top)
                && files.iter().all(|(file, _)| file.starts_with(top))
        });
        let skip = top.map_or(0, str::len);
        let files = files.iter().map(|(file, index)| (file[skip..].to_owned(), *index)).collect();
        Ok(Self { archive, files })
    }

    fn get(&self, file: &str, limits: &Limits) -> Result<Option<Bytes>> {
        let Some(&index) = self.files.get(file) else { return Ok(None) };
        let mut archive = self.archive.clone();
        let entry = archive.by_index(index).map_err(Error::malformed)?;
        limits.check_file_bytes(entry.size())?;
        let (mut bytes, size) = (Vec::new(), entry.size());
        entry.take(size.saturating_add(1)).read_to_end(&mut bytes).map_err(Error::malformed)?;
        if bytes.len() as u64 != size {
            return Err(Error::malformed("it does not unpack to the size that the archive gives"));
        }
        Ok(Some(bytes.into()))
    }
}

impl Source for ZipSource {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        Ok(self.get(file, context.limits())?.ok_or(io::Error::from(io::ErrorKind::NotFound))?)
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        files_below(&self.files, folder)
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        Sidecar::read_with(file, |name| self.get(name, &Sidecar::limits()))
    }
}
