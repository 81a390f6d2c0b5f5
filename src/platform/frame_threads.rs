//! Splitting a pass of a frame over threads.

use std::{cell::Cell, fmt, slice, sync::Arc};

use smallvec::SmallVec;

use super::{frame_workers::Workers, locks::Mutex};

/// Waking a thread costs as much as posing some hundred nodes, so it must get far more than that.
const NODES_PER_THREAD: usize = 4096;
/// A thread takes about this many nodes at a time: enough that taking them costs little, and few
/// enough that all threads end together.
const NODES_PER_BATCH: usize = 512;
/// The batches of a pass wait on the stack. If there are more than this, it takes several rounds.
const BATCHES_PER_ROUND: usize = 160;
const MOST_THREADS: usize = 32;

/// Which threads share the large passes of a world's frames. The results are the same with any.
/// See [`set_threads`](crate::systems::set_threads).
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Threads {
    /// The calling thread, and a worker for each further core. All worlds share the workers, which
    /// start with the first large pass, and sleep when they have had no work for 0.1 ms.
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

/// How one pass is shared out.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    /// At least 1.
    pub threads: usize,
    /// How many items a batch should have. At least 1.
    pub batch_size: usize,
}

/// A run of a pass's batches, which one thread starts on. It has cache lines of its own.
#[repr(align(128))]
struct Share<'a, B, S> {
    /// `None` once a thread has claimed the share.
    scratch: Mutex<Option<&'a mut S>>,
    batches: Mutex<slice::IterMut<'a, Option<B>>>,
}

thread_local! {
    /// The share that this thread had last. Taking the same in each pass keeps a placement in one
    /// core's cache, from stage to stage and from frame to frame.
    static LAST_SHARE: Cell<usize> = const { Cell::new(0) };
}

impl Threads {
    /// Plans a pass over `items` that have this many nodes, or joints, between them.
    pub(crate) fn split(&self, items: usize, nodes: usize) -> Split {
        let wanted = items.min(nodes / NODES_PER_THREAD).min(MOST_THREADS);
        let threads = match self {
            _ if wanted < 2 => 1,
            Self::Default => wanted.min(Workers::shared().thread_count()),
            Self::One => 1,
            Self::Pool(pool) => wanted.min(pool.thread_count()).max(1),
        };
        let batches = match threads {
            1 => 1,
            // Each archetype may add a batch that is not full.
            _ => (nodes / NODES_PER_BATCH).min(BATCHES_PER_ROUND * 3 / 4),
        };
        Split { threads, batch_size: items.div_ceil(batches).max(1) }
    }

    /// Calls `work` for each of `batches`, in any order. There is a thread for each of `scratches`,
    /// which must not be empty.
    pub(crate) fn for_each<B: Send, S: Send>(
        &self,
        scratches: &mut [S],
        batches: impl Iterator<Item = B>,
        work: impl Fn(&mut S, B) + Sync,
    ) {
        let pool: &dyn ThreadPool = match self {
            Self::Default if scratches.len() > 1 => Workers::shared(),
            Self::Pool(pool) if scratches.len() > 1 => &**pool,
            _ => return batches.for_each(|batch| work(&mut scratches[0], batch)),
        };
        let mut batches = batches.peekable();
        while batches.peek().is_some() {
            let mut round = SmallVec::<[_; BATCHES_PER_ROUND]>::new();
            round.extend(batches.by_ref().take(BATCHES_PER_ROUND).map(Some));
            run_round(pool, scratches, &mut round, &work);
        }
    }
}

/// Each thread works through its own share from the front, and then through the others from the back.
fn run_round<B: Send, S: Send>(
    pool: &dyn ThreadPool,
    scratches: &mut [S],
    batches: &mut [Option<B>],
    work: &(impl Fn(&mut S, B) + Sync),
) {
    let share_size = batches.len().div_ceil(scratches.len());
    let mut shares = SmallVec::<[_; MOST_THREADS]>::new();
    shares.extend(scratches.iter_mut().zip(batches.chunks_mut(share_size)).map(
        |(scratch, batches)| Share {
            scratch: Mutex::new(Some(scratch)),
            batches: Mutex::new(batches.iter_mut()),
        },
    ));
    let starting_at = |first| (first..first + shares.len()).map(|index| index % shares.len());
    let job = || {
        let claim = |index: usize| Some((index, shares[index].scratch.lock().take()?));
        let Some((own, scratch)) = starting_at(LAST_SHARE.get()).find_map(claim) else { return };
        LAST_SHARE.set(own);
        for index in starting_at(own) {
            let next = || {
                let mut batches = shares[index].batches.lock();
                if index == own { batches.next() } else { batches.next_back() }
            };
            while let Some(batch) = next().and_then(Option::take) {
                work(scratch, batch);
            }
        }
    };
    pool.run(shares.len(), &job);
    // For a pool that made no call.
    if shares.iter().all(|share| share.scratch.lock().is_some()) {
        job();
    }
}
