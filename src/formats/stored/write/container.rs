//! Writing the layout that `stored::container` reads.

use bytemuck::Pod;
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_128;

#[cfg(feature = "ship")]
use super::codecs::Encoded;
use crate::base::{
    error::{Error, ErrorKind, Result},
    format::newest_version,
    hash::FastMap,
};
use crate::formats::stored::{
    codecs::Codec,
    container::{Header, Kind, Span},
};

const ALIGNMENT: usize = 16;

/// How arrays are compressed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    None,
    /// With codecs that decode about as fast as a disk reads.
    #[cfg(feature = "ship")]
    Fast,
    /// With deflate as well.
    #[cfg(feature = "ship")]
    Small,
}

/// Collects arrays, each distinct one once.
pub(crate) struct BlobWriter {
    bytes: Vec<u8>,
    /// By the hash of the array.
    known: FastMap<u128, Span>,
    pub effort: Effort,
}

impl BlobWriter {
    #[cfg(feature = "ship")]
    pub fn compressing() -> Self {
        Self::with_effort(Effort::Fast)
    }

    pub fn uncompressed() -> Self {
        Self::with_effort(Effort::None)
    }

    pub fn with_effort(effort: Effort) -> Self {
        Self { bytes: Vec::new(), known: FastMap::default(), effort }
    }

    /// The bytes of the arrays so far.
    #[cfg(feature = "ship")]
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn array<T: Pod>(&mut self, array: &[T]) -> Span {
        let bytes = bytemuck::cast_slice(array);
        match self.effort {
            Effort::None => self.verbatim(bytes),
            #[cfg(feature = "ship")]
            effort => match self.known.get(&xxh3_128(bytes)) {
                Some(&known) => known,
                None => self.add(Encoded::bytes(bytes, effort)),
            },
        }
    }

    /// Adds bytes uncompressed, so that a reader need not copy them.
    pub fn verbatim(&mut self, bytes: &[u8]) -> Span {
        self.append(bytes, bytes.len() as u64, Codec::Lz4, xxh3_128(bytes))
    }

    #[cfg(feature = "ship")]
    pub(super) fn add(&mut self, Encoded { stored, size, codec, hash }: Encoded) -> Span {
        self.append(&stored, size, codec, hash)
    }

    fn append(&mut self, stored: &[u8], size: u64, codec: Codec, hash: u128) -> Span {
        let alignment = match self.effort {
            Effort::None => ALIGNMENT,
            #[cfg(feature = "ship")]
            Effort::Fast => ALIGNMENT,
            #[cfg(feature = "ship")]
            Effort::Small => 1,
        };
        *self.known.entry(hash).or_insert_with(|| {
            self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
            let offset = self.bytes.len() as u64;
            self.bytes.extend_from_slice(stored);
            Span(offset, stored.len() as u64, size, codec)
        })
    }

    /// The whole file.
    pub fn finish<J: Serialize + DeserializeOwned>(self, kind: Kind, json: &J) -> Result<Vec<u8>> {
        let mut json = checked_json(json)?.into_bytes();
        let pad = |json: &mut Vec<u8>| json.resize(json.len().next_multiple_of(ALIGNMENT), b' ');
        match self.effort {
            #[cfg(feature = "ship")]
            Effort::Small => json = super::codecs::deflate_json(json),
            #[cfg(feature = "ship")]
            Effort::Fast => pad(&mut json),
            Effort::None => pad(&mut json),
        }
        let too_large = |_| Error::new(ErrorKind::TooLarge, "its JSON is past 4 GiB");
        let mut header = Header {
            magic: kind.magic,
            version: newest_version(kind.name),
            json_bytes: json.len().try_into().map_err(too_large)?,
            blob_bytes: self.bytes.len() as u64,
            checksum: 0,
        };
        let mut file = [bytemuck::bytes_of(&header), &json, &self.bytes].concat();
        header.checksum = Header::checksum_of(&file);
        file[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        Ok(file)
    }
}

/// JSON has no NaN or infinity, and serde writes `null` for them, which would not load again.
fn checked_json<J: Serialize + DeserializeOwned>(value: &J) -> Result<String> {
    let json = serde_json::to_string(value).map_err(Error::malformed)?;
    serde_json::from_str::<J>(&json).map_err(not_finite)?;
    Ok(json)
}

pub(crate) fn not_finite<E>(_: E) -> Error {
    Error::malformed("it cannot be stored: one of its numbers is NaN or infinite")
}
