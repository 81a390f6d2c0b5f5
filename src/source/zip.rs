use std::{
    collections::BTreeMap,
    io::{self, Read, Seek, SeekFrom},
    sync::Arc,
};

use zip::ZipArchive;

use super::{ReadContext, Sidecar, Source, bytes::Bytes, memory::files_below};
use crate::base::{
    error::{Error, Result},
    limits::Limits,
    path::AssetPath,
};
use crate::platform::disk_file::DiskFile;

/// A zipped folder. Nothing is unpacked to disk.
pub(crate) struct ZipSource {
    archive: ZipArchive<Reader>,
    files: BTreeMap<String, usize>,
}

impl ZipSource {
    pub fn new(file: DiskFile) -> Result<Self> {
        let reader = Reader { file: Arc::new(file), position: 0 };
        let mut archive = ZipArchive::new(reader).map_err(Error::malformed)?;
        let mut files = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(Error::malformed)?;
            let path = AssetPath::from_parts(None, &entry.name().map_err(Error::malformed)?, None);
            if entry.is_file() && !path.escapes() && !path.file().starts_with("__MACOSX/") {
                files.push((path.file().to_owned(), index));
            }
        }
        // A zipped project usually has all its files in one top folder, which is dropped from the
        // paths.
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

/// Each clone has its own position in the file.
#[derive(Clone)]
struct Reader {
    file: Arc<DiskFile>,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.size.saturating_sub(self.position).min(buffer.len() as u64);
        self.file.read_at(self.position, &mut buffer[..length as usize])?;
        self.position += length;
        Ok(length as usize)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.file.size.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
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
