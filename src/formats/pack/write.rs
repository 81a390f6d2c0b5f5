//! Writing a pack or a patch. Data goes to the disk as it comes; only the index is held.

use std::{
    collections::BTreeMap,
    io::{self, BufWriter, Seek, Write},
    path::{Path, PathBuf},
};

use bytemuck::Zeroable;

use super::{
    Pack,
    layout::{BucketSlot, Hash, Header, PACK, Record, digest, hash},
};
use crate::base::{error::Result, hash::FastMap};
use crate::formats::stored::write::codecs::compress;
use crate::platform::atomic_file::{AtomicFile, error_at};
use crate::source::bytes::Bytes;

const ENTRIES_PER_BUCKET: usize = 16;

/// One file as a pack holds it.
#[derive(Clone)]
pub(crate) struct Entry {
    stored: Bytes,
    bytes: u64,
    hash: Hash,
    kind: u32,
}

impl Entry {
    pub fn new(content: &Bytes) -> Self {
        let Some(processing) = content.processing() else {
            return Self::of_kind(content, Record::PLAIN);
        };
        let json = serde_json::to_vec(processing).expect("it holds only text, numbers and JSON");
        let joined = [&**content, &json, &(json.len() as u32).to_le_bytes()].concat();
        Self::of_kind(&joined.into(), Record::PROCESSED)
    }

    fn of_kind(content: &Bytes, kind: u32) -> Self {
        // A large stored asset is left as it is. It compresses each array by itself, so that the
        // array decodes straight into its final buffer.
        let compressed =
            (content.len() < 1 << 16 || !content.starts_with(b"HECS")).then(|| compress(content));
        let stored = match compressed {
            Some(std::borrow::Cow::Owned(block)) => block.into(),
            _ => content.clone(),
        };
        Self { hash: hash(&stored), stored, bytes: content.len() as u64, kind }
    }
}

pub(crate) struct PackWriter {
    path: PathBuf,
    out: BufWriter<AtomicFile>,
    data_end: u64,
    /// Where each distinct content lies, so that equal files are stored once.
    offsets: FastMap<Hash, u64>,
    /// What this file holds.
    own: BTreeMap<String, Record>,
    /// What the pack holds, with this file applied if it is a patch.
    patched: BTreeMap<String, Record>,
    base: Option<Pack>,
}

impl PackWriter {
    /// With a `base`, it writes a patch.
    pub fn create(path: &Path, base: Option<Pack>) -> Result<Self> {
        let mut out = BufWriter::new(AtomicFile::create(path)?);
        out.write_all(bytemuck::bytes_of(&Header::zeroed())).map_err(error_at(path))?;
        let data_end = size_of::<Header>() as u64;
        Ok(Self {
            path: path.into(),
            out,
            data_end,
            offsets: FastMap::default(),
            own: BTreeMap::new(),
            patched: BTreeMap::new(),
            base,
        })
    }

    /// The bytes so far. An entry adds none if an equal one is here, or is in the base by its name.
    pub fn size(&self) -> u64 {
        self.data_end
    }

    pub fn add(&mut self, name: &str, entry: &Entry) -> Result<()> {
        let mut record = Record {
            stored_bytes: entry.stored.len() as u64,
            bytes: entry.bytes,
            hash: entry.hash,
            kind: entry.kind,
            name_bytes: name.len() as u32,
            ..Record::zeroed()
        };
        self.patched.insert(name.to_owned(), record);
        let old = self.base.as_ref().map(Pack::records).transpose()?.and_then(|old| old.get(name));
        if old.is_some_and(|old| {
            (old.hash, old.bytes, old.kind) == (record.hash, record.bytes, record.kind)
        }) {
            return Ok(());
        }
        record.offset = *self.offsets.entry(entry.hash).or_insert(self.data_end);
        if record.offset == self.data_end {
            self.out.write_all(&entry.stored).map_err(error_at(&self.path))?;
            self.data_end += record.stored_bytes;
        }
        self.own.insert(name.to_owned(), record);
        Ok(())
    }

    /// Writes the index, commits the file and returns its size. A patch asks `deletes` about each
    /// entry of its base that was not added again.
    pub fn finish(mut self, deletes: impl Fn(&str, &Pack) -> Result<bool>) -> Result<u64> {
        if let Some(base) = &self.base {
            for (name, old) in base.records()? {
                if self.patched.contains_key(name) {
                    continue;
                }
                if deletes(name, base)? {
                    let (kind, name_bytes) = (Record::DELETED, old.name_bytes);
                    self.own.insert(name.clone(), Record { kind, name_bytes, ..Record::zeroed() });
                } else {
                    self.patched.insert(name.clone(), *old);
                }
            }
        }
        let size = self.write_index().map_err(error_at(&self.path))?;
        // The index has flushed the buffer.
        let (file, _) = self.out.into_parts();
        file.commit()?;
        Ok(size)
    }

    fn write_index(&mut self) -> io::Result<u64> {
        // Version 2 added these entries, which a reader of version 1 would take for deletions.
        let has_processed = self.own.values().any(|record| record.kind == Record::PROCESSED);
        let mut header = Header {
            magic: PACK.magic,
            version: if has_processed { 2 } else { 1 },
            buckets: self.own.len().div_ceil(ENTRIES_PER_BUCKET).max(1) as u32,
            index: self.data_end,
            digest: digest(&self.patched),
            base: self.base.as_ref().map(Pack::digest).unwrap_or_default(),
            ..Header::zeroed()
        };
        let mut buckets = vec![Vec::new(); header.buckets as usize];
        for (name, record) in &self.own {
            let bucket = &mut buckets[header.bucket_of(name) as usize];
            bucket.extend(bytemuck::bytes_of(record).iter().chain(name.as_bytes()));
        }
        let mut offset = header.index + (buckets.len() * size_of::<BucketSlot>()) as u64;
        for (number, bucket) in (0..).zip(&buckets) {
            let checksum = header.bucket_checksum(number, offset, bucket);
            let slot = BucketSlot { offset, bytes: bucket.len() as u64, checksum };
            self.out.write_all(bytemuck::bytes_of(&slot))?;
            offset += slot.bytes;
        }
        buckets.iter().try_for_each(|bucket| self.out.write_all(bucket))?;
        header.file_bytes = offset;
        header.checksum = header.own_checksum();
        self.out.rewind()?;
        self.out.write_all(bytemuck::bytes_of(&header))?;
        self.out.flush().map(|()| offset)
    }
}
