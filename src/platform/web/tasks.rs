//! Running loads on the page's one thread, a slice of time in each frame.

use std::{cell::Cell, future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

use async_executor::Executor;
use futures::{FutureExt, channel::oneshot::Receiver};

use super::event_loop::{next_turn, spawn, timer};
use crate::base::error::{Error, Result};
use crate::platform::{clock::Instant, locks::Mutex, task_queue::TaskQueue};

/// Half a frame at 60 Hz.
const DEFAULT_BUDGET: Duration = Duration::from_millis(8);
/// After this long with no frame, as in a hidden tab, the event loop runs the tasks.
const FRAMES_STOPPED: Duration = Duration::from_millis(100);

thread_local! {
    /// The start and the budget of the slice that is running, if it has a budget.
    static SLICE: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
}

fn is_out_of_time() -> bool {
    SLICE.get().is_some_and(|(start, budget)| start.elapsed() >= budget)
}

/// Puts the running task back in the queue, if its slice's budget is spent.
pub(in crate::platform) async fn yield_if_out_of_time() {
    let mut must_yield = is_out_of_time();
    poll_fn(|task| {
        if !std::mem::take(&mut must_yield) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Runs the tasks of one queue: in each frame, or from the event loop while there are no frames.
pub(crate) struct TaskRunner {
    slices: Arc<Slices>,
    /// Dropping it ends [`Slices::run_without_frames`].
    _background: Receiver<()>,
}

struct Slices {
    executor: Arc<Executor<'static>>,
    budget: Mutex<Option<Duration>>,
    last_frame: Mutex<Option<Instant>>,
}

impl TaskRunner {
    /// A page has no threads to start.
    pub fn start(queue: &TaskQueue, _threads: usize) -> Self {
        let slices = Arc::new(Slices {
            executor: queue.0.clone(),
            budget: Mutex::new(Some(DEFAULT_BUDGET)),
            last_frame: Mutex::new(None),
        });
        Self { _background: spawn(slices.clone().run_without_frames()), slices }
    }

    /// Sets the time after which a slice starts no more tasks.
    pub fn set_budget(&mut self, budget: Option<Duration>) {
        *self.slices.budget.lock() = budget;
    }

    /// Runs a frame's slice.
    pub fn run_if_threadless(&self) {
        self.slices.run(|| self.slices.executor.try_tick());
        *self.slices.last_frame.lock() = Some(Instant::now());
    }

    /// Awaits `future`. The event loop runs the tasks meanwhile.
    pub async fn run_until<T>(&self, future: impl Future<Output = T>) -> T {
        *self.slices.last_frame.lock() = None;
        future.await
    }

    /// Fails unless `future` is done already.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        future.now_or_never().ok_or_else(|| {
            Error::unsupported(
                "a web page cannot block; await `Assets::wait_for`, or keep calling \
                 `systems::update` until `Assets::state_with_dependencies` is no longer `Pending`",
            )
        })
    }

    /// Runs what is left in the queue, which drops the cancelled tasks.
    pub fn shut_down(&mut self) {
        while self.slices.executor.try_tick() {}
    }
}

impl Slices {
    /// Runs tasks until none is ready or the budget is spent. `run_first` runs the first, and
    /// returns whether there was one.
    fn run(&self, run_first: impl FnOnce() -> bool) -> bool {
        let outer = SLICE.replace(self.budget.lock().map(|budget| (Instant::now(), budget)));
        let has_run = run_first();
        while has_run && !is_out_of_time() && self.executor.try_tick() {}
        SLICE.set(outer);
        has_run
    }

    /// How much longer the frames count as running; zero if they have stopped.
    fn until_frames_stop(&self) -> Duration {
        let last_frame = *self.last_frame.lock();
        last_frame.map_or(Duration::ZERO, |last| FRAMES_STOPPED.saturating_sub(last.elapsed()))
    }

    async fn run_without_frames(self: Arc<Self>) {
        loop {
            let mut first_task = pin!(self.executor.tick());
            let pause = poll_fn(|task| {
                let pause = self.until_frames_stop();
                let is_over =
                    !pause.is_zero() || self.run(|| first_task.as_mut().poll(task).is_ready());
                if is_over { Poll::Ready(pause) } else { Poll::Pending }
            });
            match pause.await {
                Duration::ZERO => next_turn().await,
                pause => timer(pause).await,
            }
        }
    }
}
