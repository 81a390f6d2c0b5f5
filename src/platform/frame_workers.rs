//! The threads of [`Threads::Default`](super::frame_threads::Threads::Default).

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use super::{
    frame_threads::ThreadPool,
    locks::{Condvar, Mutex},
    threads::core_count,
};

/// How long a thread waits awake. The next pass of a frame, or the end of a batch, mostly comes
/// sooner, and falling asleep and waking would take as long.
const AWAKE_FOR: Duration = Duration::from_micros(100);

fn wait_awake(is_over: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_over() && start.elapsed() < AWAKE_FOR {
        std::hint::spin_loop();
    }
}

#[derive(Default)]
pub(super) struct Workers {
    /// Held by the pass that has the workers.
    turn: Mutex<()>,
    offer: Mutex<Offer>,
    offered: Condvar,
    finished: Condvar,
    /// How many workers are inside the job. It changes only while `offer` is locked.
    busy: AtomicUsize,
    /// Counts the offers, for workers that are awake to watch.
    offers: AtomicUsize,
    count: OnceLock<usize>,
}

#[derive(Default)]
struct Offer {
    job: Option<&'static (dyn Fn() + Sync)>,
    /// How many more workers may join it.
    places: usize,
    panic: Option<Box<dyn Any + Send>>,
    /// How many workers wait for `offered`. Waking calls the kernel, so it is done only for those.
    sleepers: usize,
    /// Whether the caller waits for `finished`.
    caller_sleeps: bool,
}

impl Workers {
    /// Starts as many as the system allows, which may be none.
    pub fn shared() -> &'static Self {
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
                offer.sleepers += 1;
                offer = self.offered.wait(offer);
                offer.sleepers -= 1;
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
            if self.busy.fetch_sub(1, Relaxed) == 1 && offer.caller_sleeps {
                self.finished.notify_one();
            }
            let seen = self.offers.load(Relaxed);
            drop(offer);
            wait_awake(|| self.offers.load(Relaxed) != seen);
            offer = self.offer.lock();
        }
    }

    /// Lets no more workers join the job, and waits for those that did. Returns a worker's panic.
    fn withdraw(&self) -> Option<Box<dyn Any + Send>> {
        self.offer.lock().job = None;
        wait_awake(|| self.busy.load(Relaxed) == 0);
        let mut offer = self.offer.lock();
        while self.busy.load(Relaxed) > 0 {
            offer.caller_sleeps = true;
            offer = self.finished.wait(offer);
        }
        offer.caller_sleeps = false;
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
        let mut offer = self.offer.lock();
        offer.job = Some(lasting);
        offer.places = copies - 1;
        let to_wake = offer.sleepers.min(offer.places);
        drop(offer);
        self.offers.fetch_add(1, Relaxed);
        for _ in 0..to_wake {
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
