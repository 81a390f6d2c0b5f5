use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read},
};

use zip::ZipArchive;

use crate::base::{
    error::{Error, Result},
    limits::Limits,
    path::AssetPath,
};
use crate::source::{ReadContext, Sidecar, Source, bytes::Bytes, memory::files_below};

/// A zipped folder. Nothing is unpacked to disk.
pub(super) struct ZipSource {
    archive: ZipArchive<Cursor<Bytes>>,
    files: BTreeMap<String, usize>,
}

impl ZipSource {
    pub fn new(bytes: Bytes) -> Result<Self> {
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
