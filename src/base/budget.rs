use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{error::Result, limits::Limits};

/// What one load has decoded so far, against [`Limits::decoded_bytes`]. Its tasks share it by
/// cloning. Parts of a file overlap, repeat and expand, so no single size in it bounds the total.
#[derive(Clone, Debug, Default)]
pub(crate) struct Budget {
    pub limits: Limits,
    account: Arc<Account>,
}

#[derive(Debug, Default)]
struct Account {
    spent: AtomicU64,
    /// The total that was past the limit, or 0. It stays when children give bytes back.
    overdraft: AtomicU64,
    parent: Option<Budget>,
    /// What has been spent from the parent.
    charged: AtomicU64,
}

fn product(count: impl TryInto<u64>, size: usize) -> u64 {
    count.try_into().unwrap_or(u64::MAX).saturating_mul(size as u64)
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, account: Arc::default() }
    }

    /// A budget for the load of one of this model's image files. What it spends, this one does too.
    pub fn child(&self) -> Self {
        let account = Account { parent: Some(self.clone()), ..Account::default() };
        Self { limits: self.limits, account: Arc::new(account) }
    }

    /// An error if this is a child whose parent is overdrawn.
    pub fn check_parent(&self) -> Result<()> {
        self.account.parent.as_ref().map_or(Ok(()), |parent| parent.afford(0, 0))
    }

    /// Makes a child cost its parent just `bytes` in all. The image may have needed more while it
    /// decoded, or nothing because it was loaded already.
    pub fn settle(&self, bytes: u64) -> Result<()> {
        let Some(parent) = &self.account.parent else { return Ok(()) };
        let charged = self.account.charged.swap(bytes, Relaxed);
        parent.account.spent.fetch_sub(charged.saturating_sub(bytes), Relaxed);
        parent.spend(bytes.saturating_sub(charged), 1)
    }

    /// To be called before `count` items of `size` bytes are allocated. What is too large by itself
    /// is not counted, so the load may go on without it; any other failure leaves it overdrawn.
    pub fn spend(&self, count: impl TryInto<u64>, size: usize) -> Result<()> {
        let bytes = product(count, size);
        self.limits.check_decoded_bytes(bytes)?;
        let Account { spent, overdraft, parent, charged } = &*self.account;
        let total = spent.fetch_add(bytes, Relaxed).saturating_add(bytes);
        if total > self.limits.decoded_bytes {
            overdraft.store(total, Relaxed);
        }
        self.limits.check_decoded_bytes(overdraft.load(Relaxed))?;
        let Some(parent) = parent else { return Ok(()) };
        charged.fetch_add(bytes, Relaxed);
        parent.spend(bytes, 1)
    }

    /// Like [`spend`](Self::spend), for memory that is soon freed, or is counted once it is known.
    pub fn afford(&self, count: impl TryInto<u64>, size: usize) -> Result<()> {
        let total = self.account.spent.load(Relaxed).saturating_add(product(count, size));
        self.limits.check_decoded_bytes(total.max(self.account.overdraft.load(Relaxed)))
    }

    /// For a decoder that keeps its own count.
    #[cfg(any(feature = "draco", feature = "fbx", feature = "obj"))]
    pub fn left(&self) -> u64 {
        self.limits.decoded_bytes.saturating_sub(self.account.spent.load(Relaxed))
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

    #[test]
    fn children_give_back_what_they_do_not_keep_but_an_overdraft_stays() {
        let budget = Budget::new(Limits { decoded_bytes: 100, ..Limits::default() });
        let (first, second) = (budget.child(), budget.child());
        assert!(first.spend(90, 1).is_ok() && first.settle(30).is_ok());
        assert!(budget.afford(70, 1).is_ok() && budget.afford(71, 1).is_err());
        assert!(second.spend(71, 1).is_err() && first.check_parent().is_err());
        assert!(second.settle(0).is_err() && budget.afford(0, 0).is_err());
    }
}
