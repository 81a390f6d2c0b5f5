//! A file that is read in parts from a server.

use std::ops::Range;

use super::{Bytes, ReadContext};
use crate::base::error::Result;

/// A file on a server.
pub(crate) trait Remote: Send + Sync {
    /// These bytes, as far as the file has them, and the file's size if it is told. It blocks.
    fn fetch(
        &self,
        range: Range<u64>,
        context: Option<&ReadContext>,
    ) -> Result<(Bytes, Option<u64>)>;
    fn connections(&self) -> usize;
}
