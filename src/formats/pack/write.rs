//! Writing a pack or a patch. Data goes to the disk as it comes; only the index is held.

use std::{
    collections::BTreeMap,
    io::{self, BufWriter, Seek, Write},
    path::{Path, PathBuf},
};

use bytemuck::Zeroable;
use rustc_hash::FxHashMap;

use super::{
    Pack,
    layout::{Hash, Header, PACK, Record, Slot, digest, hash},
};
use crate::base::error::Result;
use crate::formats::stored::write::container::compress;
use crate::platform::atomic_file::{AtomicFile, error_at};
use crate::source::bytes::Bytes;

const ENTRIES_A_BUCKET: usize = 16;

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
        let Some(processing) = content.processing() else { return Self::of_kind(content, 0) };
        let json = serde_json::to_vec(processing).expect("it holds only text, numbers and JSON");
        let joined = [&**content, &json, &(json.len() as u32).to_le_bytes()].concat();
        Self::of_kind(&joined.into(), Record::PROCESSED)
    }

    fn of_kind(content: &Bytes, kind: u32) -> Self {
        // Our own formats compress each array, so that it decodes straight to where it stays.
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
    end: u64,
    offsets: FxHashMap<Hash, u64>,
    /// What this file holds.
    written: BTreeMap<String, Record>,
    /// What the pack holds, with this file applied if it is a patch.
    whole: BTreeMap<String, Record>,
    base: Option<Pack>,
}

impl PackWriter {
    /// With a `base`, it writes a patch.
    pub fn create(path: &Path, base: Option<Pack>) -> Result<Self> {
        let mut out = BufWriter::new(AtomicFile::create(path)?);
        out.write_all(bytemuck::bytes_of(&Header::zeroed())).map_err(error_at(path))?;
        let (offsets, written, whole) = Default::default();
        let end = size_of::<Header>() as u64;
        Ok(Self { path: path.into(), out, end, offsets, written, whole, base })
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
        self.whole.insert(name.to_owned(), record);
        let old = self.base.as_ref().map(Pack::records).transpose()?.and_then(|old| old.get(name));
        if old.is_some_and(|old| {
            (old.hash, old.bytes, old.kind) == (record.hash, record.bytes, record.kind)
        }) {
            return Ok(());
        }
        record.offset = *self.offsets.entry(entry.hash).or_insert(self.end);
        if record.offset == self.end {
            self.out.write_all(&entry.stored).map_err(error_at(&self.path))?;
            self.end += record.stored_bytes;
        }
        self.written.insert(name.to_owned(), record);
        Ok(())
    }

    /// Of what the base has and was not added, a patch deletes the names that `deletes` accepts.
    /// Returns the file's size.
    pub fn finish(mut self, deletes: impl Fn(&str, &Pack) -> Result<bool>) -> Result<u64> {
        if let Some(base) = &self.base {
            for (name, old) in base.records()? {
                if self.whole.contains_key(name) {
                    continue;
                }
                if deletes(name, base)? {
                    let (kind, name_bytes) = (Record::DELETED, old.name_bytes);
                    self.written
                        .insert(name.clone(), Record { kind, name_bytes, ..Record::zeroed() });
                } else {
                    self.whole.insert(name.clone(), *old);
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
        let has_processed = self.written.values().any(|record| record.kind == Record::PROCESSED);
        let mut header = Header {
            magic: PACK.magic,
            version: if has_processed { 2 } else { 1 },
            buckets: self.written.len().div_ceil(ENTRIES_A_BUCKET).max(1) as u32,
            index: self.end,
            digest: digest(&self.whole),
            base: self.base.as_ref().map(Pack::digest).unwrap_or_default(),
            ..Header::zeroed()
        };
        let mut buckets = vec![Vec::new(); header.buckets as usize];
        for (name, record) in &self.written {
            let bucket = &mut buckets[header.bucket_of(name) as usize];
            bucket.extend(bytemuck::bytes_of(record).iter().chain(name.as_bytes()));
        }
        let mut offset = header.index + (buckets.len() * size_of::<Slot>()) as u64;
        for (number, bucket) in (0..).zip(&buckets) {
            let checksum = header.bucket_checksum(number, offset, bucket);
            let slot = Slot { offset, bytes: bucket.len() as u64, checksum };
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
