//! One file of a pack or a patch. Each part is checked when it is read, and none before.

use std::{ops::Range, path::Path};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Header, PACK, Record, Slot, hash};
use crate::base::{
    error::{Error, Result},
    format::damaged,
};
use crate::source::{
    Bytes, ReadContext, Sidecar,
    container::{check_length, expand, read_header},
};

/// A file on a server.
pub(crate) trait Remote: Send + Sync {
    /// These bytes, as far as the file has them, and the file's size if it is told. It blocks.
    fn fetch(
        &self,
        range: Range<u64>,
        context: Option<&ReadContext>,
    ) -> Result<(Bytes, Option<u64>)>;
    fn connections(&self) -> usize;
}

pub(crate) struct Archive {
    pub header: Header,
    /// The end of the file, as far as it is in memory: all of it, unless it is remote.
    tail: Bytes,
    pub remote: Option<Box<dyn Remote>>,
    fetched_buckets: Mutex<FxHashMap<u32, Bytes>>,
}

impl Archive {
    fn new(header: Header, tail: Bytes, remote: Option<Box<dyn Remote>>) -> Self {
        Self { header, tail, remote, fetched_buckets: Mutex::default() }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let opened = map(path).and_then(Self::from_bytes);
        opened.map_err(|error| error.context(path.display()))
    }

    pub fn from_bytes(bytes: Bytes) -> Result<Self> {
        Ok(Self::new(checked_header(&bytes, bytes.len() as u64)?, bytes, None))
    }

    #[cfg(feature = "http")]
    pub fn remote(remote: Box<dyn Remote>) -> Result<Self> {
        /// An index up to this size costs less to fetch whole than bucket by bucket.
        const SMALL_INDEX: u64 = 256 << 10;

        let (start, size) = remote.fetch(0..size_of::<Header>() as u64, None)?;
        let size =
            size.map_or_else(|| read_header(PACK, &start).map(|it: Header| it.file_bytes), Ok)?;
        let mut archive = Self::new(checked_header(&start, size)?, Bytes::default(), Some(remote));
        if size - archive.header.index <= SMALL_INDEX {
            archive.tail = archive.index()?;
        }
        Ok(archive)
    }

    fn range(&self, offset: u64, bytes: u64, context: Option<&ReadContext>) -> Result<Bytes> {
        let end = offset.checked_add(bytes).filter(|&end| end <= self.header.file_bytes);
        let end = end.ok_or_else(|| damaged("pack", "its index points outside it"))?;
        let tail_start = self.header.file_bytes - self.tail.len() as u64;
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
        self.range(self.header.index, self.header.file_bytes - self.header.index, None)
    }

    fn bucket(&self, number: u32) -> Result<Bytes> {
        let fetched = self.remote.as_ref().map(|_| &self.fetched_buckets);
        if let Some(bucket) = fetched.and_then(|fetched| fetched.lock().get(&number).cloned()) {
            return Ok(bucket);
        }
        let size = size_of::<Slot>() as u64;
        let slot = self.range(self.header.index + u64::from(number) * size, size, None)?;
        let slot: Slot = bytemuck::pod_read_unaligned(&slot);
        let within = slot.offset >= self.header.index;
        let bucket = within.then(|| self.range(slot.offset, slot.bytes, None)).transpose()?;
        let checksum = |bucket: &Bytes| self.header.bucket_checksum(number, slot.offset, bucket);
        let bucket = bucket.filter(|bucket| checksum(bucket) == slot.checksum);
        let bucket =
            bucket.ok_or_else(|| damaged("pack", "the checksum of its index does not match"))?;
        fetched.map(|fetched| fetched.lock().insert(number, bucket.clone()));
        Ok(bucket)
    }

    pub fn find(&self, name: &str) -> Result<Option<Record>> {
        let bucket = self.bucket(self.header.bucket_of(name))?;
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
        let whole = Self::new(self.header, self.index()?, None);
        let mut records = Vec::new();
        for number in 0..self.header.buckets {
            let bucket = whole.bucket(number)?;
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

    fn stored(&self, record: &Record, context: Option<&ReadContext>) -> Result<Bytes> {
        let stored = self.range(record.offset, record.stored_bytes, context)?;
        let intact = hash(&stored) == record.hash;
        intact
            .then_some(stored)
            .ok_or_else(|| damaged("pack", "the entry's checksum does not match"))
    }

    pub fn content(&self, record: &Record, context: Option<&ReadContext>) -> Result<Bytes> {
        // Without a context, it is a sidecar or a name.
        let limits = context.map_or(Sidecar::limits(), |context| *context.limits());
        limits.check_file_bytes(record.bytes.max(record.stored_bytes))?;
        let stored = self.stored(record, context)?;
        if record.bytes == record.stored_bytes {
            return Ok(stored);
        }
        expand::<u8>(&stored, record.bytes).map(Bytes::from)
    }

    /// Checks every byte.
    pub fn verify(&self) -> Result<()> {
        let (mut checked, mut total) = (FxHashSet::default(), 0_u64);
        for (name, record) in self.records()? {
            if record.deleted == 0
                && checked.insert((record.offset, record.stored_bytes, record.hash))
            {
                // Entries share all of their bytes or none, so each byte is hashed once.
                total = total.saturating_add(record.stored_bytes);
                if total > self.header.file_bytes {
                    return Err(damaged("pack", "its entries overlap"));
                }
                self.stored(&record, None).map_err(|error| error.context(name))?;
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
    let slots = u64::from(header.buckets) * size_of::<Slot>() as u64;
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

#[allow(unsafe_code)]
pub(crate) fn map(path: &Path) -> Result<Bytes> {
    let file = std::fs::File::open(path)?;
    if !file.metadata()?.is_file() {
        return Err(Error::malformed("it is not a plain file"));
    }
    // SAFETY: the map is read-only, and sound while nobody writes into the file. Our writers replace
    // a pack by renaming, which leaves a mapped one as it is; `Pack::open` asks the same of others.
    Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(&file) }?))
}
