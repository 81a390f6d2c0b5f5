//! Splitting a pass of a frame over threads.

use std::{
    any::Any,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use parking_lot::{Condvar, Mutex};

use super::threads::core_count;

/// Which threads share the large passes of a world's frames. The results are the same with any.
/// See [`set_threads`](crate::systems::set_threads).
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Threads {
    /// The calling thread, and a worker for each further core. All worlds share the workers, which
    /// start with the first large pass and sleep between passes.
    #[default]
    Default,
    /// The calling thread alone.
    One,
    /// A pool of your own.
    Pool(Arc<dyn ThreadPool>),
}

/// Threads that you lend to the systems, such as those of your job system.
///
/// ```
/// # use hecs_assets::{*, systems::{ThreadPool, Threads}};
/// struct Scoped;
///
/// impl ThreadPool for Scoped {
///     fn thread_count(&self) -> usize {
///         4
///     }
///
///     fn run(&self, copies: usize, job: &(dyn Fn() + Sync)) {
///         std::thread::scope(|scope| (0..copies).for_each(|_| _ = scope.spawn(job)));
///     }
/// }
///
/// let mut world = hecs::World::new();
/// systems::set_threads(&mut world, Threads::Pool(std::sync::Arc::new(Scoped)));
/// ```
pub trait ThreadPool: Send + Sync {
    /// How many threads can work at once, counting the caller of [`run`](Self::run) if it helps.
    fn thread_count(&self) -> usize;

    /// Calls `job` about `copies` times, side by side, and returns when those calls have. Each call
    /// takes work until none is left, so any number of them gives the same result.
    fn run(&self, copies: usize, job: &(dyn Fn() + Sync));
}

impl fmt::Debug for Threads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("Default"),
            Self::One => f.write_str("One"),
            Self::Pool(pool) => f.debug_tuple("Pool").field(&pool.thread_count()).finish(),
        }
    }
}

impl Threads {
    /// How many threads a pass gets that has enough work for `wanted`. At least 1.
    pub(crate) fn available(&self, wanted: usize) -> usize {
        match self {
            _ if wanted < 2 => 1,
            Self::Default => wanted.min(Workers::shared().thread_count()),
            Self::One => 1,
            Self::Pool(pool) => wanted.min(pool.thread_count()).max(1),
        }
    }

    /// Calls `work` for each of `batches`, in any order. There is a thread for each of `scratches`,
    /// which must not be empty.
    pub(crate) fn for_each<B, S: Send>(
        &self,
        scratches: &mut [S],
        batches: impl Iterator<Item = B> + Send,
        work: impl Fn(&mut S, B) + Sync,
    ) {
        let pool: &dyn ThreadPool = match self {
            Self::Default if scratches.len() > 1 => Workers::shared(),
            Self::Pool(pool) if scratches.len() > 1 => &**pool,
            _ => return batches.for_each(|batch| work(&mut scratches[0], batch)),
        };
        let (copies, batches) = (scratches.len(), Mutex::new(batches.fuse()));
        let unclaimed = Mutex::new(scratches.iter_mut());
        let job = || {
            let Some(scratch) = unclaimed.lock().next() else { return };
            let next = || batches.lock().next();
            while let Some(batch) = next() {
                work(scratch, batch);
            }
        };
        pool.run(copies, &job);
        // For a pool that made no call.
        job();
    }
}

/// The threads of [`Threads::Default`].
#[derive(Default)]
struct Workers {
    /// Held by the pass that has the workers.
    turn: Mutex<()>,
    offer: Mutex<Offer>,
    offered: Condvar,
    finished: Condvar,
    /// How many workers are inside the job. It changes only while `offer` is locked.
    busy: AtomicUsize,
    count: OnceLock<usize>,
}

#[derive(Default)]
struct Offer {
    job: Option<&'static (dyn Fn() + Sync)>,
    /// How many more workers may join it.
    places: usize,
    panic: Option<Box<dyn Any + Send>>,
}

impl Workers {
    /// Starts as many as the system allows, which may be none.
    fn shared() -> &'static Self {
        static WORKERS: OnceLock<Workers> = OnceLock::new();
        let workers = WORKERS.get_or_init(Self::default);
        workers.count.get_or_init(|| {
            let start = |number| {
                let builder = thread::Builder::new().name(format!("frame worker {number}"));
                builder.spawn(|| workers.serve()).ok()
            };
            (1..core_count()).map_while(start).count()
        });
        workers
    }

    fn serve(&self) {
        let mut offer = self.offer.lock();
        loop {
            let Some(job) = offer.job.filter(|_| offer.places > 0) else {
                self.offered.wait(&mut offer);
                continue;
            };
            offer.places -= 1;
            self.busy.fetch_add(1, Relaxed);
            drop(offer);
            let outcome = catch_unwind(AssertUnwindSafe(job));
            offer = self.offer.lock();
            if let Err(panic) = outcome {
                offer.panic = Some(panic);
            }
            if self.busy.fetch_sub(1, Relaxed) == 1 {
                self.finished.notify_one();
            }
        }
    }

    /// Lets no more workers join the job, and waits for those that did. Returns a worker's panic.
    fn withdraw(&self) -> Option<Box<dyn Any + Send>> {
        /// Some microseconds: the rest of a batch is often shorter than falling asleep and waking.
        const SPINS: usize = 500;

        self.offer.lock().job = None;
        for _ in (0..SPINS).take_while(|_| self.busy.load(Relaxed) > 0) {
            std::hint::spin_loop();
        }
        let mut offer = self.offer.lock();
        while self.busy.load(Relaxed) > 0 {
            self.finished.wait(&mut offer);
        }
        offer.panic.take()
    }
}

impl ThreadPool for Workers {
    fn thread_count(&self) -> usize {
        1 + self.count.get().unwrap_or(&0)
    }

    /// The caller works too, and does not wait for a worker that has not woken by the end.
    fn run(&self, copies: usize, job: &(dyn Fn() + Sync)) {
        // If another world has the workers, the cores are busy anyway.
        let Some(_turn) = self.turn.try_lock() else { return job() };
        // SAFETY: workers reach the job only through the offer, and count as busy from before they
        // unlock it until they have left the job. `withdraw` empties the offer and waits until none
        // is busy, and nothing can return or unwind from here before that.
        #[allow(unsafe_code)]
        let lasting =
            unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(job) };
        *self.offer.lock() = Offer { job: Some(lasting), places: copies - 1, panic: None };
        for _ in 1..copies {
            self.offered.notify_one();
        }
        let outcome = catch_unwind(AssertUnwindSafe(job));
        if let Some(panic) = self.withdraw().or(outcome.err()) {
            resume_unwind(panic);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_workers_panic_reaches_the_caller_and_the_worker_serves_the_next_pass() {
        let workers: &Workers = Box::leak(Box::default());
        thread::spawn(|| workers.serve());
        let (caller, both) = (thread::current().id(), Barrier::new(2));
        let failing = || {
            both.wait();
            assert_eq!(thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| workers.run(2, &failing))).is_err());

        let calls = AtomicUsize::new(0);
        workers.run(2, &|| {
            both.wait();
            calls.fetch_add(1, Relaxed);
        });
        assert_eq!(calls.into_inner(), 2);
    }
}
