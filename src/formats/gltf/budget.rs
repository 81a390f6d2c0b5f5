//! What one file has decoded to so far.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::base::{error::Result, limits::Limits};

/// Shared by a file's tasks. Accessors overlap and compressed data expands, so no single size in
/// the file bounds the total.
#[derive(Clone)]
pub(super) struct Budget {
    pub limits: Limits,
    spent: Arc<AtomicU64>,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, spent: Arc::default() }
    }

    /// To be called before `count` items of `size` bytes are allocated.
    pub fn spend(&self, count: usize, size: usize) -> Result<()> {
        let bytes = (count as u64).saturating_mul(size as u64);
        self.limits.check_decoded_bytes(bytes)?;
        self.limits.check_decoded_bytes(self.spent.fetch_add(bytes, Relaxed).saturating_add(bytes))
    }
}
