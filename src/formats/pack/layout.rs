//! The bytes of a pack: a header, the entries' data, and a hash table of their names.
//! `docs/pack-format.md` describes them.

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use crate::formats::stored::container::Kind;
use crate::source::Sidecar;

pub(crate) const PACK: Kind = Kind { magic: *b"HECSPACK", name: "pack" };

/// XXH3-128, little-endian.
pub(crate) type Hash = [u8; 16];

pub(crate) fn hash(bytes: &[u8]) -> Hash {
    xxhash_rust::xxh3::xxh3_128(bytes).to_le_bytes()
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    pub magic: [u8; 8],
    pub version: u32,
    pub buckets: u32,
    pub file_bytes: u64,
    /// Where the slots start. The buckets follow them.
    pub index: u64,
    /// The [`digest`] of the pack; for a patch, of the pack with the patch applied.
    pub digest: Hash,
    /// For a patch, the digest of the pack that it applies to; else zeros.
    pub base: Hash,
    pub checksum: u64,
}

impl Header {
    pub fn own_checksum(&self) -> u64 {
        xxh3_64(&bytemuck::bytes_of(self)[..std::mem::offset_of!(Self, checksum)])
    }

    pub fn is_patch(&self) -> bool {
        self.base != Hash::default()
    }

    /// A sidecar shares its file's bucket, so that one fetch serves both.
    pub fn bucket_of(&self, name: &str) -> u32 {
        let name = name.strip_suffix(Sidecar::SUFFIX).unwrap_or(name);
        (xxh3_64(name.as_bytes()) % u64::from(self.buckets)) as u32
    }

    /// Seeded so that a bucket passes only at its own place in its own pack, which matters when a
    /// server's copy is replaced between two reads.
    pub fn bucket_checksum(&self, number: u32, offset: u64, bucket: &[u8]) -> u64 {
        let seed = xxh3_64(&self.digest) ^ (u64::from(number) << 40) ^ offset;
        xxh3_64_with_seed(bucket, seed)
    }
}

/// Where one bucket lies.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct BucketSlot {
    pub offset: u64,
    pub bytes: u64,
    pub checksum: u64,
}

/// One entry in a bucket. Its name follows it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    pub offset: u64,
    pub stored_bytes: u64,
    /// The data is an LZ4 block if this differs from `stored_bytes`.
    pub bytes: u64,
    /// The hash of the stored bytes.
    pub hash: Hash,
    /// One of the constants below.
    pub kind: u32,
    pub name_bytes: u32,
}

impl Record {
    /// A file as it is.
    pub const PLAIN: u32 = 0;
    /// A patch's entry that deletes its name.
    pub const DELETED: u32 = 1;
    /// What a saver made of a file, then its `Processing` as JSON, then that text's size as a
    /// `u32`.
    pub const PROCESSED: u32 = 2;

    pub fn is_deleted(&self) -> bool {
        self.kind == Self::DELETED
    }
}

/// Identifies a pack's content, from its entries in the order of their names.
pub(crate) fn digest<'a>(entries: impl IntoIterator<Item = (&'a String, &'a Record)>) -> Hash {
    let mut hasher = Xxh3::new();
    for (name, record) in entries {
        hasher.update(&record.name_bytes.to_le_bytes());
        hasher.update(name.as_bytes());
        hasher.update(&record.bytes.to_le_bytes());
        hasher.update(&record.hash);
    }
    hasher.digest128().to_le_bytes()
}
