//! The binary layout of stored assets and projects: a header, JSON, and a blob of arrays that the
//! JSON points into. `docs/stored-formats.md` has the bytes.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::base::{
    budget::Budget,
    error::{Error, Result},
    format::{check_version, damaged},
    limits::Limits,
};
use crate::source::bytes::Bytes;

/// Identifies a binary format: by its magic in a file, and by its name in errors.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub magic: [u8; 8],
    pub name: &'static str,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    pub magic: [u8; 8],
    pub version: u32,
    pub json_bytes: u32,
    pub blob_bytes: u64,
    pub checksum: u64,
}

impl Header {
    /// The checksum of a whole file, which covers all of it but the field that holds it.
    pub fn checksum_of(file: &[u8]) -> u64 {
        let (header, body) = file.split_at(size_of::<Self>());
        xxh3_64_with_seed(body, xxh3_64(&header[..std::mem::offset_of!(Self, checksum)]))
    }
}

/// Where an array lies: its offset in the blob, its size there, and its size when it is decoded. It
/// is an LZ4 block if the two sizes differ.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Span(pub u64, pub u64, pub u64);

impl Span {
    pub fn decoded_bytes(self) -> u64 {
        self.2
    }

    fn is_compressed(self) -> bool {
        self.1 != self.2
    }
}

/// The arrays of one file.
pub(crate) struct Blob {
    bytes: Bytes,
    /// Spans may overlap, so the file's size does not bound what it decodes to.
    pub budget: Budget,
}

/// Reads the header that starts `bytes`, whose first fields are a magic and a version.
pub(crate) fn read_header<H: Pod>(kind: Kind, bytes: &[u8]) -> Result<H> {
    if cfg!(target_endian = "big") {
        return Err(Error::unsupported("stored files need a little-endian machine"));
    }
    if !bytes.iter().zip(kind.magic).all(|(&found, wanted)| found == wanted) {
        return Err(Error::malformed(format_args!("not a {}: the magic is wrong", kind.name)));
    }
    if let Some(version) = bytes.get(8..12) {
        check_version(kind.name, bytemuck::pod_read_unaligned(version))?;
    }
    let header = bytes.get(..size_of::<H>()).map(bytemuck::pod_read_unaligned);
    header.ok_or_else(|| damaged(kind.name, "it is truncated within its header"))
}

pub(crate) fn check_length(name: &str, found: u64, declared: u64) -> Result<()> {
    let fault = if found < declared { "truncated" } else { "too long" };
    let cause = format_args!("it is {fault}: {found} bytes, where its header says {declared}");
    if found == declared { Ok(()) } else { Err(damaged(name, cause)) }
}

/// Checks a whole file, and parses its JSON.
pub(crate) fn open<T: DeserializeOwned>(
    kind: Kind,
    bytes: &Bytes,
    limits: &Limits,
) -> Result<(T, Blob)> {
    let header: Header = read_header(kind, bytes)?;
    let blob_start = size_of::<Header>() as u64 + u64::from(header.json_bytes);
    check_length(kind.name, bytes.len() as u64, blob_start.saturating_add(header.blob_bytes))?;
    if Header::checksum_of(bytes) != header.checksum {
        return Err(damaged(kind.name, "its checksum does not match"));
    }
    let json = serde_json::from_slice(&bytes[size_of::<Header>()..blob_start as usize]);
    let blob = bytes.slice(blob_start as usize..bytes.len()).unwrap_or_default();
    Ok((json.map_err(|error| damaged(kind.name, error))?, Blob::new(blob, limits)))
}

impl Blob {
    pub fn new(bytes: Bytes, limits: &Limits) -> Self {
        Self { bytes, budget: Budget::new(*limits) }
    }

    fn stored(&self, Span(offset, stored, _): Span) -> Result<Bytes> {
        let range = usize::try_from(offset).ok().zip(offset.saturating_add(stored).try_into().ok());
        let found = range.and_then(|(start, end)| self.bytes.slice(start..end));
        found.ok_or_else(|| Error::malformed("an array lies outside the file"))
    }

    /// The bytes of an array, shared with the file unless they are compressed.
    pub fn bytes(&self, span: Span) -> Result<Bytes> {
        if span.is_compressed() { self.array(span).map(Vec::<u8>::into) } else { self.stored(span) }
    }

    pub fn array<T: Pod>(&self, span: Span) -> Result<Vec<T>> {
        let stored = self.stored(span)?;
        self.budget.spend(span.decoded_bytes(), 1)?;
        decode_array(&stored, span.decoded_bytes())
    }
}

/// Decodes an array of `size` bytes. `stored` is an LZ4 block if it has another size.
pub(crate) fn decode_array<T: Pod>(stored: &[u8], size: u64) -> Result<Vec<T>> {
    // One byte of LZ4 yields at most 255.
    if !size.is_multiple_of(size_of::<T>() as u64) || size / 255 > stored.len() as u64 {
        return Err(Error::malformed("an array has an impossible size"));
    }
    if stored.len() as u64 == size {
        let aligned = bytemuck::try_cast_slice(stored).map(<[T]>::to_vec);
        return Ok(aligned.unwrap_or_else(|_| bytemuck::pod_collect_to_vec(stored)));
    }
    decompress(stored, size)
}

#[cfg(not(feature = "pack"))]
fn decompress<T>(_: &[u8], _: u64) -> Result<Vec<T>> {
    Err(Error::unsupported("it is compressed; turn on the cargo feature `pack`"))
}

#[cfg(feature = "pack")]
fn decompress<T: Pod>(stored: &[u8], size: u64) -> Result<Vec<T>> {
    let mut array = bytemuck::zeroed_vec(size as usize / size_of::<T>());
    let output = bytemuck::cast_slice_mut(&mut array);
    // The library counts in `i32`. The writer never makes a larger block, or one that saves
    // nothing.
    let length = i32::try_from(size).ok().filter(|_| (stored.len() as u64) < size);
    match length.map(|length| lz4::block::decompress_to_buffer(stored, Some(length), output)) {
        Some(Ok(written)) if written as u64 == size => Ok(array),
        _ => Err(Error::malformed("compressed data does not decode to its size")),
    }
}
