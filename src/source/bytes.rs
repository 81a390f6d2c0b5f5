use std::{
    borrow::Cow,
    fmt,
    ops::{Deref, Range},
};

use crate::base::error::{Error, Result};
use crate::store::Asset;

/// Shared, immutable bytes: what a source delivers, and the asset for a file as it is.
/// Cloning and slicing copy nothing.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bytes(bytes::Bytes);

impl Bytes {
    /// The bytes that `owner` holds, such as a memory map's.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self(bytes::Bytes::from_owner(owner))
    }

    /// A part of these bytes; `None` if `range` does not lie within them.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone()).map(|_| Self(self.0.slice(range)))
    }

    /// The bytes as text: UTF-8, or what a byte order mark says, with the mark removed.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        match encoding_rs::UTF_8.decode(self) {
            (text, _, false) => Ok(text),
            (_, encoding, true) => {
                Err(Error::malformed(format_args!("not valid {} text", encoding.name())))
            }
        }
    }
}

impl Asset for Bytes {
    fn byte_size(&self) -> usize {
        size_of::<Self>() + self.len()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<String> for Bytes {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&'static [u8]> for Bytes {
    fn from(bytes: &'static [u8]) -> Self {
        Self(bytes.into())
    }
}

impl<const N: usize> From<&'static [u8; N]> for Bytes {
    fn from(bytes: &'static [u8; N]) -> Self {
        bytes.as_slice().into()
    }
}

impl From<&'static str> for Bytes {
    fn from(text: &'static str) -> Self {
        text.as_bytes().into()
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bytes({} bytes)", self.len())
    }
}
