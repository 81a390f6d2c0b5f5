//! Reading the file of a pack or of a patch.
//! Each part is checked when it is read, and none before.

use std::{io, path::Path};

use super::layout::{BucketSlot, Header, PACK, Record, hash};
use crate::base::{
    error::{Error, Result},
    format::damaged,
    hash::{FastMap, FastSet},
    limits::Limits,
};
use crate::formats::stored::{
    codecs::decode_lz4,
    container::{check_length, read_header},
};
use crate::platform::{disk_file::DiskFile, locks::Mutex};
use crate::source::{ReadContext, bytes::Bytes, remote::RemoteFile};

pub(crate) struct PackFile {
    pub header: Header,
    /// The last bytes of the file, which are in memory: the whole file if it was given as bytes,
    /// else its index if that is small, else nothing.
    tail: Bytes,
    /// It is read and not mapped, because another program may write into it at any time.
    file: Option<DiskFile>,
    pub remote: Option<Box<dyn RemoteFile>>,
    fetched_buckets: Mutex<FastMap<u32, Bytes>>,
}

impl PackFile {
    fn new(header: Header, tail: Bytes) -> Self {
        Self { header, tail, file: None, remote: None, fetched_buckets: Mutex::default() }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let opened = DiskFile::open(path).and_then(|file| {
            let start = file.read(0, file.size.min(size_of::<Header>() as u64))?;
            let pack_file = Self::new(checked_header(&start, file.size)?, Bytes::default());
            Self { file: Some(file), ..pack_file }.preload_small_index()
        });
        opened.map_err(|error| error.context(path.display()))
    }

    pub fn from_bytes(bytes: Bytes) -> Result<Self> {
        Ok(Self::new(checked_header(&bytes, bytes.len() as u64)?, bytes))
    }

    #[cfg(feature = "http")]
    pub fn remote(remote: Box<dyn RemoteFile>) -> Result<Self> {
        let (start, size) = remote.fetch(0..size_of::<Header>() as u64, None)?;
        let size =
            size.map_or_else(|| read_header(PACK, &start).map(|it: Header| it.file_bytes), Ok)?;
        let pack_file = Self::new(checked_header(&start, size)?, Bytes::default());
        Self { remote: Some(remote), ..pack_file }.preload_small_index()
    }

    fn preload_small_index(mut self) -> Result<Self> {
        /// An index up to this size costs less to fetch whole than bucket by bucket.
        const SMALL_INDEX: u64 = 256 << 10;

        if self.header.file_bytes - self.header.index <= SMALL_INDEX {
            self.tail = self.index()?;
        }
        Ok(self)
    }

    /// The file that it was opened from.
    #[cfg(feature = "ship")]
    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| &*file.path)
    }

    /// Puts the true cause in place of `error`, if the file is no longer the one that was opened.
    fn blame_overwrite(&self, error: Error) -> Error {
        let Some(file) = &self.file else { return error };
        let last = self.header.file_bytes - 1;
        let is_same =
            match file.read(last, 1).and_then(|_| file.read(0, size_of::<Header>() as u64)) {
                Ok(start) => start == bytemuck::bytes_of(&self.header),
                Err(failure) => failure.kind() != io::ErrorKind::UnexpectedEof,
            };
        if is_same {
            return error;
        }
        let path = file.path.display();
        Error::malformed(format_args!("{path} was overwritten while it was open; open it again"))
    }

    fn read_range(&self, offset: u64, bytes: u64, context: Option<&ReadContext>) -> Result<Bytes> {
        let end = offset.checked_add(bytes).filter(|&end| end <= self.header.file_bytes);
        let end = end.ok_or_else(|| damaged("pack", "its index points outside it"))?;
        let tail_start = self.header.file_bytes - self.tail.len() as u64;
        if let Some(file) = self.file.as_ref().filter(|_| offset < tail_start) {
            return Ok(file
                .read(offset, bytes)
                .map_err(|error| self.blame_overwrite(error.into()))?
                .into());
        }
        match &self.remote {
            _ if bytes == 0 => Ok(Bytes::default()),
            Some(remote) if offset < tail_start => match remote.fetch(offset..end, context)? {
                (bytes, size) if size.is_none_or(|size| size == self.header.file_bytes) => {
                    Ok(bytes)
                }
                _ => Err(Error::malformed("the pack has changed on the server; open it again")),
            },
            _ => {
                let within = (offset - tail_start) as usize..(end - tail_start) as usize;
                Ok(self.tail.slice(within).unwrap_or_default())
            }
        }
    }

    fn index(&self) -> Result<Bytes> {
        self.read_range(self.header.index, self.header.file_bytes - self.header.index, None)
    }

    fn bucket(&self, number: u32) -> Result<Bytes> {
        let in_memory = self.tail.len() as u64 >= self.header.file_bytes - self.header.index;
        let fetched = (!in_memory).then_some(&self.fetched_buckets);
        if let Some(bucket) = fetched.and_then(|fetched| fetched.lock().get(&number).cloned()) {
            return Ok(bucket);
        }
        let size = size_of::<BucketSlot>() as u64;
        let slot = self.read_range(self.header.index + u64::from(number) * size, size, None)?;
        let slot: BucketSlot = bytemuck::pod_read_unaligned(&slot);
        let within = slot.offset >= self.header.index;
        let bucket = within.then(|| self.read_range(slot.offset, slot.bytes, None)).transpose()?;
        let checksum = |bucket: &Bytes| self.header.bucket_checksum(number, slot.offset, bucket);
        let bucket = bucket.filter(|bucket| checksum(bucket) == slot.checksum);
        let bucket =
            bucket.ok_or_else(|| damaged("pack", "the checksum of its index does not match"))?;
        if let Some(fetched) = fetched {
            fetched.lock().insert(number, bucket.clone());
        }
        Ok(bucket)
    }

    pub fn find(&self, name: &str) -> Result<Option<Record>> {
        let bucket = self
            .bucket(self.header.bucket_of(name))
            .map_err(|error| self.blame_overwrite(error))?;
        let mut rest = &*bucket;
        while !rest.is_empty() {
            let (own, record) = take_record(&mut rest)?;
            if own == name.as_bytes() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    pub fn records(&self) -> Result<Vec<(String, Record)>> {
        // One fetch for the whole index, and not two for each bucket.
        let whole = Self::new(self.header, self.index()?);
        let mut records = Vec::new();
        for number in 0..self.header.buckets {
            let bucket = whole.bucket(number).map_err(|error| self.blame_overwrite(error))?;
            let mut rest = &*bucket;
            while !rest.is_empty() {
                let (name, record) = take_record(&mut rest)?;
                let name = str::from_utf8(name).ok();
                let name = name.filter(|name| self.header.bucket_of(name) == number);
                let name = name.ok_or_else(|| damaged("pack", "a name is out of its place"))?;
                records.push((name.to_owned(), record));
            }
        }
        Ok(records)
    }

    /// An entry's bytes as they are in the file, compressed or not.
    fn checked_data(&self, record: &Record, context: Option<&ReadContext>) -> Result<Bytes> {
        let stored = self.read_range(record.offset, record.stored_bytes, context)?;
        if hash(&stored) != record.hash {
            return Err(
                self.blame_overwrite(damaged("pack", "the entry's checksum does not match"))
            );
        }
        Ok(stored)
    }

    pub fn content(
        &self,
        record: &Record,
        limits: &Limits,
        context: Option<&ReadContext>,
    ) -> Result<Bytes> {
        limits.check_file_bytes(record.bytes.max(record.stored_bytes))?;
        let stored = self.checked_data(record, context)?;
        let is_compressed = record.bytes != record.stored_bytes;
        let content =
            if is_compressed { decode_lz4::<u8>(&stored, record.bytes)?.into() } else { stored };
        match record.kind {
            Record::PLAIN => Some(content),
            Record::PROCESSED => with_processing(&content),
            _ => None,
        }
        .ok_or_else(|| damaged("pack", "an entry is not of the kind that the index says"))
    }

    /// Checks every byte.
    pub fn verify(&self) -> Result<()> {
        let (mut checked, mut total) = (FastSet::default(), 0_u64);
        for (name, record) in self.records()? {
            if !record.is_deleted()
                && checked.insert((record.offset, record.stored_bytes, record.hash))
            {
                // Entries share all of their bytes or none. Refusing any other overlap keeps the
                // hashing linear in the size of the file.
                total = total.saturating_add(record.stored_bytes);
                if total > self.header.file_bytes {
                    return Err(damaged("pack", "its entries overlap"));
                }
                self.checked_data(&record, None).map_err(|error| error.context(name))?;
            }
        }
        Ok(())
    }
}

fn checked_header(start: &[u8], file_bytes: u64) -> Result<Header> {
    let header: Header = read_header(PACK, start)?;
    if header.own_checksum() != header.checksum {
        return Err(damaged("pack", "the checksum of its header does not match"));
    }
    check_length("pack", file_bytes, header.file_bytes)?;
    let slots = u64::from(header.buckets) * size_of::<BucketSlot>() as u64;
    if header.buckets == 0 || header.index.saturating_add(slots) > file_bytes {
        return Err(damaged("pack", "its index lies outside it"));
    }
    Ok(header)
}

fn take_record<'a>(bucket: &mut &'a [u8]) -> Result<(&'a [u8], Record)> {
    let record: Option<Record> =
        bucket.split_off(..size_of::<Record>()).map(bytemuck::pod_read_unaligned);
    let named =
        record.and_then(|record| Some((bucket.split_off(..record.name_bytes as usize)?, record)));
    named.ok_or_else(|| damaged("pack", "an entry of its index is cut short"))
}

/// The saver's bytes of a [`Record::PROCESSED`] entry, with the record that follows them attached.
fn with_processing(content: &Bytes) -> Option<Bytes> {
    let (rest, size) = content.split_last_chunk()?;
    let end = rest.len().checked_sub(u32::from_le_bytes(*size) as usize)?;
    let processing = serde_json::from_slice(&rest[end..]).ok()?;
    Some(content.slice(0..end)?.with_processing(Some(processing)))
}
