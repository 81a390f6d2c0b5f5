//! The binary layout of stored assets and projects: a header, JSON, and a blob of arrays that the
//! JSON points into. `docs/stored-formats.md` has the bytes.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::codecs::{Codec, impossible_size, inflate};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    format::{check_version, damaged, is_default},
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

/// Starts the JSON if it is deflated. Its size follows as a `u32`, and then the stream.
pub(super) const DEFLATED_JSON: [u8; 4] = *b"DEFL";
/// The most bytes of JSON for each that is stored. Parsing it takes many times its size.
pub(super) const MOST_JSON_GROWTH: usize = 64;

/// Where an array lies: its offset in the blob, its size there, its size when it is decoded, and
/// its codec.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Span(
    pub u64,
    pub u64,
    pub u64,
    #[serde(default, skip_serializing_if = "is_default")] pub Codec,
);

impl Span {
    pub fn decoded_bytes(self) -> u64 {
        self.2
    }

    fn is_compressed(self) -> bool {
        self.1 != self.2 || self.3 != Codec::Lz4
    }
}

/// The arrays of one file.
pub(crate) struct Blob {
    bytes: Bytes,
    /// Spans may overlap, so the file's size does not bound what it decodes to.
    pub budget: Budget,
    /// Counts what is decoded and soon freed, which bounds the time that a file can take.
    scratch: Budget,
    /// Counts the tangents that are made, apart from the rest, as the import of a loose file does.
    pub tangents: Budget,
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
    // A processed file comes out of a pack, a project or a cache, which has just checked its bytes.
    if bytes.processing().is_none() && Header::checksum_of(bytes) != header.checksum {
        return Err(damaged(kind.name, "its checksum does not match"));
    }
    let json = &bytes[size_of::<Header>()..blob_start as usize];
    let json = match json.strip_prefix(&DEFLATED_JSON) {
        Some(deflated) => &inflate_json(deflated, limits)?,
        None => json,
    };
    let json = str::from_utf8(json).map_err(|error| damaged(kind.name, error))?;
    let json = serde_json::from_str(json);
    let blob = bytes.slice(blob_start as usize..bytes.len()).unwrap_or_default();
    Ok((json.map_err(|error| damaged(kind.name, error))?, Blob::new(blob, limits)))
}

fn inflate_json(deflated: &[u8], limits: &Limits) -> Result<Vec<u8>> {
    let (size, stream) = deflated.split_first_chunk().ok_or_else(impossible_size)?;
    let size = u32::from_le_bytes(*size);
    limits.check_decoded_bytes(size.into())?;
    if size as usize / MOST_JSON_GROWTH > stream.len() {
        return Err(impossible_size());
    }
    inflate(stream, size.into())
}

impl Blob {
    pub fn new(bytes: Bytes, limits: &Limits) -> Self {
        let [budget, scratch, tangents] = [(); 3].map(|()| Budget::new(*limits));
        Self { bytes, budget, scratch, tangents }
    }

    fn stored(&self, Span(offset, stored, ..): Span) -> Result<Bytes> {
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
        span.3.decode(&stored, span.decoded_bytes())
    }

    /// An array from which the caller makes what it keeps, and counts that.
    pub fn transient<T: Pod>(&self, span: Span) -> Result<Vec<T>> {
        let stored = self.stored(span)?;
        // Half, because codes and their repeats together may take more than what is made of them.
        self.scratch.spend(span.decoded_bytes() / 2, 1)?;
        self.scratch.limits.check_decoded_bytes(span.decoded_bytes())?;
        span.3.decode(&stored, span.decoded_bytes())
    }
}
