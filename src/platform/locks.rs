//! Locks without poisoning. A loader's panic is caught and becomes its load's error, and must not make
//! every later use of a lock fail too.

pub(crate) use std::sync::{MutexGuard, RwLockReadGuard, RwLockWriteGuard};
use std::{
    sync::{self, PoisonError, TryLockError},
    time::Duration,
};

use spin::mutex::{SpinMutex, SpinMutexGuard};

#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if it is locked.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, Default)]
pub(crate) struct RwLock<T>(sync::RwLock<T>);

impl<T> RwLock<T> {
    #[inline]
    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A lock that takes one atomic operation where a [`Mutex`] takes two, because it wakes nobody. It is
/// for data that is locked very often, and seldom waited for.
#[derive(Default)]
pub(crate) struct PolledMutex<T>(SpinMutex<T>);

impl<T> PolledMutex<T> {
    #[inline]
    pub fn lock(&self) -> SpinMutexGuard<'_, T> {
        self.0.try_lock().unwrap_or_else(|| self.wait())
    }

    /// After a few microseconds it sleeps between tries, so that a holder on the same core can run.
    #[cold]
    fn wait(&self) -> SpinMutexGuard<'_, T> {
        let mut spins = 0..200;
        loop {
            if !self.0.is_locked()
                && let Some(guard) = self.0.try_lock()
            {
                return guard;
            }
            match spins.next() {
                Some(_) => std::hint::spin_loop(),
                None => std::thread::sleep(Duration::from_micros(20)),
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Condvar(sync::Condvar);

impl Condvar {
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(guard).unwrap_or_else(PoisonError::into_inner)
    }

    /// It calls the kernel even if nobody waits.
    pub fn notify_one(&self) {
        self.0.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn a_polled_mutex_admits_one_thread_at_a_time() {
        let total = PolledMutex::<u32>::default();
        let add_slowly = || {
            let mut total = total.lock();
            let before = *total;
            std::thread::yield_now();
            *total = before + 1;
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..200).for_each(|_| add_slowly()));
            }
        });
        assert_eq!(*total.lock(), 800);
    }

    #[test]
    fn a_lock_serves_on_after_a_panic_while_it_was_held() {
        let (mutex, shared) = (Mutex::new(0), RwLock::<u32>::default());
        let write_and_panic = || {
            let (mut first, mut second) = (mutex.lock(), shared.write());
            *first = 1;
            *second = 2;
            panic!("a loader's fault");
        };
        assert!(catch_unwind(write_and_panic).is_err());
        assert_eq!(mutex.try_lock().as_deref(), Some(&1));
        let held = mutex.lock();
        assert!(mutex.try_lock().is_none());
        assert_eq!((*held, *shared.read()), (1, 2));
    }
}
