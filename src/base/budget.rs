use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{error::Result, limits::Limits};

/// What one load has decoded so far, against [`Limits::decoded_bytes`]. Its tasks share it by
/// cloning. Parts of a file overlap, repeat and expand, so no single size in it bounds the total.
#[derive(Clone, Default)]
pub(crate) struct Budget {
    pub limits: Limits,
    spent: Arc<AtomicU64>,
}

fn product(count: impl TryInto<u64>, size: usize) -> u64 {
    count.try_into().unwrap_or(u64::MAX).saturating_mul(size as u64)
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, spent: Arc::default() }
    }

    /// To be called before `count` items of `size` bytes are allocated. What is too large by itself
    /// is not counted, so the load may go on without it; any other failure leaves it overdrawn.
    pub fn spend(&self, count: impl TryInto<u64>, size: usize) -> Result<()> {
        let bytes = product(count, size);
        self.limits.check_decoded_bytes(bytes)?;
        self.limits.check_decoded_bytes(self.spent.fetch_add(bytes, Relaxed).saturating_add(bytes))
    }

    /// Like [`spend`](Self::spend), for memory that is soon freed, or is counted once it is known.
    pub fn afford(&self, count: impl TryInto<u64>, size: usize) -> Result<()> {
        let total = self.spent.load(Relaxed).saturating_add(product(count, size));
        self.limits.check_decoded_bytes(total)
    }

    /// For a decoder that keeps its own count.
    #[cfg(any(feature = "draco", feature = "fbx", feature = "obj"))]
    pub fn left(&self) -> u64 {
        self.limits.decoded_bytes.saturating_sub(self.spent.load(Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_fits_by_itself_is_counted() {
        let budget = Budget::new(Limits { decoded_bytes: 100, ..Limits::default() });
        assert!(budget.spend(usize::MAX, 8).is_err() && budget.afford(100, 1).is_ok());
        assert!(budget.spend(6, 10).is_ok() && budget.afford(41, 1).is_err());
        assert!(budget.clone().spend(6, 10).is_err() && budget.afford(0, 0).is_err());
    }
}
