use super::error::{Error, ErrorKind, Result};

/// The sizes past which input is refused with [`ErrorKind::TooLarge`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in one file. Default: 1 GiB.
    pub file_bytes: u64,
    /// Bytes that one file may decode or expand to, with the images that it holds or names and
    /// the scenes that it takes in. Default: 1 GiB.
    pub decoded_bytes: u64,
    /// Width or height of an image. Default: 16,384.
    pub image_side: u64,
    /// Entities in one model, after instancing. Default: 1,000,000.
    pub nodes: u64,
    /// Depth to which files may refer to further files. Default: 64.
    pub nesting: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 1 << 30,
            decoded_bytes: 1 << 30,
            image_side: 16_384,
            nodes: 1_000_000,
            nesting: 64,
        }
    }
}

impl Limits {
    /// Refuses a file of this size if it is past [`file_bytes`](Self::file_bytes).
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`], with the size and the limit.
    pub fn check_file_bytes(&self, bytes: u64) -> Result<()> {
        check(bytes, "bytes", self.file_bytes, "file_bytes")
    }

    /// Refuses output of this size if it is past [`decoded_bytes`](Self::decoded_bytes).
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`], with the size and the limit.
    pub fn check_decoded_bytes(&self, bytes: u64) -> Result<()> {
        check(bytes, "decoded bytes", self.decoded_bytes, "decoded_bytes")
    }

    pub(crate) fn check_image(&self, width: u32, height: u32) -> Result<()> {
        check(width.max(height).into(), "pixels a side", self.image_side, "image_side")
    }

    pub(crate) fn check_nodes(&self, nodes: usize) -> Result<()> {
        check(nodes as u64, "nodes", self.nodes, "nodes")
    }

    pub(crate) fn check_nesting(&self, depth: usize) -> Result<()> {
        check(depth as u64, "levels of references", self.nesting, "nesting")
    }
}

fn check(found: u64, unit: &str, limit: u64, field: &str) -> Result<()> {
    if found <= limit {
        return Ok(());
    }
    let cause = format_args!("{found} {unit} are past the limit of {limit} (Limits::{field})");
    Err(Error::new(ErrorKind::TooLarge, cause))
}
