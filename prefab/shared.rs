//! A counted pointer whose count can move in bulk. Each node holds two, to its placement and to its
//! name, and an atomic operation for each would take as long as all that hecs does for the node.
#![allow(unsafe_code)]

use std::{
    cell::Cell,
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit},
    ops::Deref,
    ptr::NonNull,
    sync::atomic::{
        AtomicUsize,
        Ordering::{AcqRel, Acquire, Relaxed},
    },
    thread::LocalKey,
};

/// What a [`Shared`] can point to.
pub(crate) trait Shareable: Sized + 'static {
    const SPARE: &LocalKey<SpareShares>;
}

/// Makes a type [`Shareable`].
macro_rules! shareable {
    ($type:ty) => {
        const _: () = {
            use $crate::prefab::shared::{Shareable, SpareShares};

            thread_local! {
                static SPARE: SpareShares = const { SpareShares::new() };
            }

            impl Shareable for $type {
                const SPARE: &std::thread::LocalKey<SpareShares> = &SPARE;
            }
        };
    };
}
pub(crate) use shareable;

/// Shares of one value that this thread has counted in advance, or has yet to subtract.
pub(crate) struct SpareShares {
    address: Cell<usize>,
    count: Cell<usize>,
}

impl SpareShares {
    pub const fn new() -> Self {
        Self { address: Cell::new(0), count: Cell::new(0) }
    }

    #[inline]
    fn replace(&self, address: usize, count: usize) -> (usize, usize) {
        (self.address.replace(address), self.count.replace(count))
    }

    /// Takes a share of the value at `address` or puts one back, if these are its shares and there
    /// are enough.
    #[inline]
    fn change(&self, address: usize, by: isize) -> bool {
        self.address.get() == address
            && self.count.get().checked_add_signed(by).map(|left| self.count.set(left)).is_some()
    }
}

struct Counted<T> {
    /// Its `Shared`s, and the spare shares of all threads.
    shares: AtomicUsize,
    value: T,
}

/// The memory of a value that has been dropped, for another to use.
pub(crate) struct Room<T>(Box<MaybeUninit<Counted<T>>>);

impl<T> Default for Room<T> {
    #[inline]
    fn default() -> Self {
        Self(Box::new_uninit())
    }
}

/// Keeps its value as an `Arc` does. It has no weak form.
pub(crate) struct Shared<T: Shareable>(NonNull<Counted<T>>, PhantomData<Counted<T>>);

// SAFETY: as for `Arc`. Spare shares never leave their thread.
unsafe impl<T: Shareable + Send + Sync> Send for Shared<T> {}
unsafe impl<T: Shareable + Send + Sync> Sync for Shared<T> {}

impl<T: Shareable> Shared<T> {
    pub fn new(value: T) -> Self {
        Self::new_in(Room::default(), value)
    }

    #[inline(always)]
    pub fn new_in(room: Room<T>, value: T) -> Self {
        let counted = Box::write(room.0, Counted { shares: AtomicUsize::new(1), value });
        Self(Box::leak(counted).into(), PhantomData)
    }

    /// Whether both point to the same value.
    #[inline]
    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    /// Runs `work` with `count` spare shares. Its clones of this are then made from those, and
    /// dropped into them, so the counter is written at most once before and once after.
    #[inline]
    pub fn with_shares<R>(&self, count: usize, work: impl FnOnce() -> R) -> R {
        if count > 0 {
            self.acquire(count);
        }
        let _lease = Lease::start(self, count, 0);
        work()
    }

    /// Like [`with_shares`](Self::with_shares), with no atomic operation for the only owner.
    #[inline]
    pub fn with_shares_mut(&mut self, count: usize, work: impl FnOnce(&Self)) {
        match self.shares().load(Acquire) {
            1 if count < isize::MAX as usize => self.shares().store(1 + count, Relaxed),
            _ => self.acquire(count),
        }
        let _lease = Lease::start(self, count, 0);
        work(self);
    }

    /// Runs `work`, and then gives up this share together with those that `work` has dropped. If
    /// they were the last, it returns the value's memory.
    #[inline]
    pub fn drop_after(self, work: impl FnOnce(&T)) -> Option<Room<T>> {
        let own = ManuallyDrop::new(self);
        let lease = Lease::start(&own, 0, 1);
        work(&own);
        ManuallyDrop::new(lease).end()
    }

    #[inline]
    fn shares(&self) -> &AtomicUsize {
        // SAFETY: this share keeps the value.
        unsafe { &self.0.as_ref().shares }
    }

    #[inline]
    fn acquire(&self, count: usize) {
        // As in `Arc`: leaked clones must not wrap the counter around.
        if self.shares().fetch_add(count, Relaxed).saturating_add(count) > isize::MAX as usize {
            std::process::abort();
        }
    }
}

/// The time in which this thread's spare shares are those of one value. It ends even with a panic.
struct Lease<T: Shareable> {
    counted: NonNull<Counted<T>>,
    /// Shares that are released at the end, and are not lent out before.
    owned: usize,
    /// The spare shares of an outer lease.
    outer: (usize, usize),
}

impl<T: Shareable> Lease<T> {
    /// The caller hands over `spare + owned` shares. If `owned` is 0, `of` must outlive the lease.
    #[inline]
    fn start(of: &Shared<T>, spare: usize, owned: usize) -> Self {
        let outer = T::SPARE.with(|it| it.replace(of.0.addr().get(), spare));
        Self { counted: of.0, owned, outer }
    }

    /// Call it once.
    #[inline]
    fn end(&mut self) -> Option<Room<T>> {
        let (_, spare) = T::SPARE.with(|it| it.replace(self.outer.0, self.outer.1));
        match spare + self.owned {
            0 => None,
            // SAFETY: these were handed over or given up by a `Shared`, and nothing else has them.
            count => unsafe { release(self.counted, count) },
        }
    }
}

impl<T: Shareable> Drop for Lease<T> {
    #[inline]
    fn drop(&mut self) {
        self.end();
    }
}

/// Drops the value and returns its memory, if these are the last shares.
///
/// # Safety
///
/// The caller gives up `count` shares of `counted`, at least one.
#[inline]
unsafe fn release<T>(counted: NonNull<Counted<T>>, count: usize) -> Option<Room<T>> {
    // SAFETY: the shares keep the value until they are subtracted. Whoever has them all is the only
    // one who can reach it, and so needs to tell nobody. Its memory came from such a box.
    unsafe {
        let shares = &counted.as_ref().shares;
        (shares.load(Acquire) == count || shares.fetch_sub(count, AcqRel) == count).then(|| {
            counted.drop_in_place();
            Room(Box::from_raw(counted.as_ptr().cast()))
        })
    }
}

impl<T: Shareable> Clone for Shared<T> {
    #[inline]
    fn clone(&self) -> Self {
        if !T::SPARE.with(|spare| spare.change(self.0.addr().get(), -1)) {
            self.acquire(1);
        }
        Self(self.0, PhantomData)
    }
}

impl<T: Shareable> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this share keeps the value.
        unsafe { &self.0.as_ref().value }
    }
}

impl<T: Shareable> Drop for Shared<T> {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn release_own<T: Shareable>(own: &mut Shared<T>) {
            // SAFETY: this is its own share, and it is being dropped.
            unsafe { release(own.0, 1) };
        }
        if !T::SPARE.with(|spare| spare.change(self.0.addr().get(), 1)) {
            release_own(self);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{panic::catch_unwind, sync::Arc};

    use super::*;

    /// The count of the `Arc` tells whether it has been dropped.
    #[derive(Default)]
    struct Value(#[expect(dead_code)] Arc<()>);

    shareable!(Value);

    fn count(value: &Shared<Value>) -> usize {
        value.shares().load(Relaxed)
    }

    #[test]
    fn any_number_of_spare_shares_ends_with_the_true_count() {
        let [mut a, b] = [(); 2].map(|()| Shared::new(Value::default()));
        for spare in [0, 2, 3, 100] {
            let (mut of_a, of_b) = a.with_shares(spare, || {
                let inner = b.with_shares(spare, || (a.clone(), b.clone()));
                (vec![inner.0; 3], inner.1)
            });
            assert_eq!([count(&a), count(&b)], [4, 2]);
            a.with_shares(0, || {
                of_a.clear();
                drop(of_b);
                assert_eq!([count(&a), count(&b)], [4, 1]);
            });
            assert_eq!(count(&a), 1);
            for expected in [3, 5] {
                a.with_shares_mut(spare, |a| of_a.extend([a.clone(), a.clone()]));
                assert_eq!(count(&a), expected);
            }
        }
    }

    #[test]
    fn a_value_outlives_the_work_that_it_is_dropped_after_and_no_more() {
        for kept in [0, 1] {
            let watch = Arc::new(());
            let value = Shared::new(Value(watch.clone()));
            let mut others = vec![value.clone(); 3];
            let room = value.drop_after(|_| {
                others.truncate(kept);
                assert_eq!(Arc::strong_count(&watch), 2);
            });
            assert_eq!(Arc::strong_count(&watch), 1 + kept);
            let next = room.map(|room| Shared::new_in(room, Value::default()));
            assert_eq!(next.as_ref().map(count), (kept == 0).then_some(1));
            others.clear();
            assert_eq!(Arc::strong_count(&watch), 1);
        }
    }

    #[test]
    fn a_panic_releases_the_spare_shares() {
        let value = Shared::new(Value::default());
        assert!(catch_unwind(|| value.with_shares(5, || panic!())).is_err());
        assert!(catch_unwind(|| value.clone().drop_after(|_| panic!())).is_err());
        assert_eq!(count(&value), 1);
        let _share = value.clone();
        assert_eq!(count(&value), 2);
    }

    #[test]
    fn the_last_share_frees_the_value_on_any_thread() {
        let watch = Arc::new(());
        let value = Shared::new(Value(watch.clone()));
        std::thread::scope(|scope| {
            for _ in 0..20 {
                let sent = value.with_shares(50, || vec![value.clone(); 40]);
                scope.spawn(move || sent.into_iter().for_each(|share| drop(share.clone())));
            }
        });
        assert_eq!(Arc::strong_count(&watch), 2);
        std::thread::spawn(move || drop(value)).join().unwrap();
        assert_eq!(Arc::strong_count(&watch), 1);
    }
}
