use std::{
    borrow::Cow,
    fmt,
    ops::{Deref, Range},
    sync::Arc,
};

use super::processing::Processing;
use crate::base::error::{Error, Result};
use crate::platform::text;
use crate::store::Asset;

/// Shared, immutable bytes: what a source delivers, and the asset for a file as it is.
/// Cloning and slicing copy nothing.
#[derive(Clone, Default)]
pub struct Bytes {
    data: bytes::Bytes,
    /// Set if a saver made these bytes of a file. It is kept with the bytes so that it passes
    /// through any source that wraps another.
    processing: Option<Arc<Processing>>,
}

impl Bytes {
    pub(super) fn new(data: bytes::Bytes) -> Self {
        Self { data, processing: None }
    }

    #[cfg(feature = "pack")]
    pub(crate) fn with_processing(self, processing: Option<Processing>) -> Self {
        Self { processing: processing.map(Arc::new), ..self }
    }

    pub(crate) fn processing(&self) -> Option<&Processing> {
        self.processing.as_deref()
    }

    /// The bytes that `owner` holds, such as a memory map's.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self::new(bytes::Bytes::from_owner(owner))
    }

    /// A part of these bytes; `None` if `range` does not lie within them.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone()).map(|_| Self::new(self.data.slice(range)))
    }

    /// The bytes as text: UTF-8, or what a byte order mark says, with the mark removed.
    ///
    /// # Errors
    /// `Malformed` if they are not valid in that encoding.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        match text::decode(self) {
            (text, None) => Ok(text),
            (_, Some(encoding)) => Err(Error::malformed(format_args!("not valid {encoding} text"))),
        }
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl Eq for Bytes {}

impl Asset for Bytes {
    fn byte_size(&self) -> usize {
        size_of::<Self>() + self.len()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.data
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::new(bytes.into())
    }
}

impl From<String> for Bytes {
    fn from(text: String) -> Self {
        Self::new(text.into())
    }
}

impl From<&'static [u8]> for Bytes {
    fn from(bytes: &'static [u8]) -> Self {
        Self::new(bytes.into())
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
