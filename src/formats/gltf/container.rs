//! The two wrappings of a document: plain JSON, and the binary GLB container.

use crate::base::error::{Error, Result};
use crate::platform::text;
use crate::source::bytes::Bytes;

const MAGIC: &[u8] = b"glTF";
const HEADER: usize = 12;

pub(super) struct Container {
    pub json: Bytes,
    /// The buffer that has no URI.
    pub binary: Option<Bytes>,
}

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    let head = text::start_of(bytes, 512);
    let json = head.trim_start().starts_with('{');
    bytes.starts_with(MAGIC) || json && ["\"asset\"", "\"2.0\""].iter().all(|s| head.contains(s))
}

impl Container {
    pub fn open(file: Bytes) -> Result<Self> {
        if !file.starts_with(MAGIC) {
            return Ok(Self { json: file, binary: None });
        }
        let truncated = |needed: usize| {
            let found = file.len();
            Error::malformed(format_args!("the GLB is truncated: {found} of {needed} bytes"))
        };
        let word = |at: usize| {
            let bytes = file.get(at..).and_then(<[u8]>::first_chunk);
            bytes.map(|&bytes| u32::from_le_bytes(bytes) as usize).ok_or_else(|| truncated(at + 4))
        };
        match word(4)? {
            2 => {}
            version => return Err(unsupported_version(&format!("{version}.0"))),
        }
        let length = word(8)?;
        if length > file.len() {
            return Err(truncated(length));
        }
        let mut json = None;
        let mut binary = None;
        let mut at = HEADER;
        while at + 8 <= length && (json.is_none() || binary.is_none()) {
            let end = (at + 8).saturating_add(word(at)?);
            let chunk = file.slice(at + 8..end).ok_or_else(|| truncated(end))?;
            match &file[at + 4..at + 8] {
                b"JSON" => json = json.or(Some(chunk)),
                b"BIN\0" => binary = binary.or(Some(chunk)),
                _ => {}
            }
            at = end;
        }
        Ok(Self {
            json: json.ok_or_else(|| Error::malformed("the GLB has no JSON chunk"))?,
            binary,
        })
    }
}

pub(super) fn unsupported_version(version: &str) -> Error {
    Error::unsupported(format_args!("this is glTF {version}; only version 2.0 is read"))
}
