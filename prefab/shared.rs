//! A counted pointer whose count can move in bulk. Each node holds two, to its placement and to its
//! name, and an atomic operation for each would take as long as all that hecs does for the node.
#![allow(unsafe_code)]

use std::{
    cell::Cell,
    mem::ManuallyDrop,
    ops::Deref,
    sync::{
        Arc,
        atomic::{
            AtomicUsize,
            Ordering::{AcqRel, Relaxed},
        },
    },
    thread::LocalKey,
};

/// What a [`Shared`] can point to.
///
/// # Safety
///
/// [`shareable!`] keeps both rules: `shares` is always the same field of `self`, and no other type uses
/// the same `SPARE`.
pub(crate) unsafe trait Shareable: Sized + 'static {
    const SPARE: &LocalKey<SpareShares>;

    fn shares(&self) -> &Shares;
}

/// Makes a type with a field `shares` [`Shareable`].
macro_rules! shareable {
    ($type:ty) => {
        const _: () = {
            use $crate::prefab::shared::{Shareable, Shares, SpareShares};

            thread_local! {
                static SPARE: SpareShares = const { SpareShares::new() };
            }

            #[allow(unsafe_code)]
            unsafe impl Shareable for $type {
                const SPARE: &std::thread::LocalKey<SpareShares> = &SPARE;

                fn shares(&self) -> &Shares {
                    &self.shares
                }
            }
        };
    };
}
pub(crate) use shareable;

/// Counts the `Shared`s of a value, and its spare shares. While it is not 0, they own one strong
/// count of the `Arc` between them.
#[derive(Default)]
pub(crate) struct Shares(AtomicUsize);

/// Shares of one value that this thread has counted in advance, or has yet to subtract.
pub(crate) struct SpareShares {
    address: Cell<usize>,
    count: Cell<usize>,
}

impl SpareShares {
    pub const fn new() -> Self {
        Self { address: Cell::new(0), count: Cell::new(0) }
    }

    fn replace(&self, (address, shares): (usize, usize)) -> (usize, usize) {
        (self.address.replace(address), self.count.replace(shares))
    }

    /// Takes a share of `owner` or puts one back, if these are its shares and there are enough.
    #[inline]
    fn change<T>(&self, owner: &Arc<T>, by: isize) -> bool {
        let is_for_it = self.address.get() == Arc::as_ptr(owner).addr();
        is_for_it
            && self.count.get().checked_add_signed(by).map(|left| self.count.set(left)).is_some()
    }
}

/// Runs `work` with `count` spare shares of `owner`. Its `Shared`s of `owner` are then made from
/// those and dropped into them, and the counter is written at most once before and once after.
#[inline]
pub(crate) fn with_shares<T: Shareable, R>(
    owner: &Arc<T>,
    count: usize,
    work: impl FnOnce() -> R,
) -> R {
    /// Releases what is left, even after a panic, and puts back the spare shares of an outer call.
    struct Guard<'a, T: Shareable> {
        owner: &'a Arc<T>,
        outer: (usize, usize),
    }
    impl<T: Shareable> Drop for Guard<'_, T> {
        #[inline]
        fn drop(&mut self) {
            let (_, left) = T::SPARE.with(|spare| spare.replace(self.outer));
            if left > 0 {
                // SAFETY: these were acquired below or given up by a `Shared`, and nothing else has them.
                unsafe { release(Arc::as_ptr(self.owner), left) };
            }
        }
    }
    if count > 0 {
        acquire(owner, count);
    }
    let outer = T::SPARE.with(|spare| spare.replace((Arc::as_ptr(owner).addr(), count)));
    let _guard = Guard { owner, outer };
    work()
}

fn acquire<T: Shareable>(owner: &Arc<T>, count: usize) {
    match owner.shares().0.fetch_add(count, Relaxed) {
        0 => std::mem::forget(owner.clone()),
        // As in `Arc`: leaked clones must not wrap the counter around.
        before if before.saturating_add(count) > isize::MAX as usize => std::process::abort(),
        _ => {}
    }
}

/// # Safety
///
/// `owner` comes from an `Arc`, and the caller gives up `count` shares of it, at least one.
unsafe fn release<T: Shareable>(owner: *const T, count: usize) {
    // SAFETY: the shares keep the value until they are subtracted, and the last own a strong count.
    unsafe {
        if (*owner).shares().0.fetch_sub(count, AcqRel) == count {
            Arc::decrement_strong_count(owner);
        }
    }
}

/// Keeps its value as an `Arc` does.
pub(crate) struct Shared<T: Shareable>(ManuallyDrop<Arc<T>>);

impl<T: Shareable> Shared<T> {
    #[inline]
    pub fn new(owner: &Arc<T>) -> Self {
        if !T::SPARE.with(|spare| spare.change(owner, -1)) {
            acquire(owner, 1);
        }
        // SAFETY: the copy is never dropped as an `Arc`, and the share just taken keeps the value.
        Self(ManuallyDrop::new(unsafe { std::ptr::read(owner) }))
    }
}

impl<T: Shareable> Clone for Shared<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self)
    }
}

impl<T: Shareable> Deref for Shared<T> {
    type Target = Arc<T>;

    #[inline]
    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}

impl<T: Shareable> Drop for Shared<T> {
    #[inline]
    fn drop(&mut self) {
        if !T::SPARE.with(|spare| spare.change(self, 1)) {
            // SAFETY: this is the share that `new` took.
            unsafe { release(Arc::as_ptr(self), 1) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Value {
        shares: Shares,
    }

    shareable!(Value);

    fn counts(owner: &Arc<Value>) -> (usize, usize) {
        (owner.shares.0.load(Relaxed), Arc::strong_count(owner))
    }

    #[test]
    fn any_number_of_spare_shares_ends_with_the_true_count() {
        let (a, b) = (Arc::<Value>::default(), Arc::<Value>::default());
        for spare in [0, 2, 3, 100] {
            let (mut of_a, of_b) = with_shares(&a, spare, || {
                let inner = with_shares(&b, spare, || (Shared::new(&a), Shared::new(&b)));
                (vec![inner.0; 3], inner.1)
            });
            assert_eq!([counts(&a), counts(&b)], [(3, 2), (1, 2)]);
            with_shares(&a, 0, || {
                of_a.clear();
                drop(of_b);
                assert_eq!([counts(&a), counts(&b)], [(3, 2), (0, 1)]);
            });
            assert_eq!(counts(&a), (0, 1));
        }
    }

    #[test]
    fn a_panic_releases_the_spare_shares() {
        let owner = Arc::<Value>::default();
        assert!(std::panic::catch_unwind(|| with_shares(&owner, 5, || panic!())).is_err());
        assert_eq!(counts(&owner), (0, 1));
        let _share = Shared::new(&owner);
        assert_eq!(counts(&owner), (1, 2));
    }

    #[test]
    fn the_last_share_frees_the_value_on_any_thread() {
        let owner = Arc::<Value>::default();
        let (first, watch) = (Shared::new(&owner), Arc::downgrade(&owner));
        std::thread::scope(|scope| {
            for _ in 0..20 {
                let sent = with_shares(&owner, 50, || vec![Shared::new(&owner); 40]);
                scope.spawn(move || sent.into_iter().for_each(|share| drop(share.clone())));
            }
        });
        drop(owner);
        assert_eq!(watch.strong_count(), 1);
        std::thread::spawn(move || drop(first)).join().unwrap();
        assert_eq!(watch.strong_count(), 0);
    }
}
