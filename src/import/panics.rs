//! Containing the panics of other crates' decoders.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::base::error::{Error, ErrorKind, Result};

/// Runs a decoder that may panic on damaged data, and turns a panic into an error.
pub(crate) fn catch_panic<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| {
        Err(Error::new(ErrorKind::Panicked, "the decoder panicked; the data may be damaged"))
    })
}
