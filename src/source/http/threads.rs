//! Threads for blocking downloads, so that a slow server holds up no load worker.

use std::{sync::mpsc, thread::Builder, time::Duration};

use futures::channel::oneshot;
use parking_lot::Mutex;
use smol::channel::{Sender, unbounded};

use crate::base::error::{Error, ErrorKind, Result};
use crate::source::interrupt::Interest;

/// How long dropping waits for the threads, whose downloads have been interrupted by then.
const PATIENCE: Duration = Duration::from_millis(250);

pub(super) struct Threads {
    jobs: Sender<Box<dyn FnOnce() + Send>>,
    /// Disconnects when the last thread ends.
    alive: Mutex<mpsc::Receiver<()>>,
}

impl Threads {
    pub fn start(count: usize) -> Self {
        let (jobs, queue) = unbounded::<Box<dyn FnOnce() + Send>>();
        let (living, alive) = mpsc::channel();
        for number in 0..count {
            let (queue, living) = (queue.clone(), living.clone());
            let started = Builder::new().name(format!("asset http {number}")).spawn(move || {
                let _living = living;
                while let Ok(job) = queue.recv_blocking() {
                    job();
                }
            });
            if let Err(error) = started {
                log::warn!("cannot start a download thread: {error}");
            }
        }
        Self { jobs, alive: Mutex::new(alive) }
    }

    /// Dropping the future interrupts `work`.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let interest = Interest::default();
        let work = interest.guard(work);
        let (answer, answered) = oneshot::channel();
        drop(self.jobs.try_send(Box::new(move || drop(answer.send(work())))));
        answered.await.map_err(|_| Error::new(ErrorKind::Io, "no download thread is running"))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.jobs.close();
        let _ = self.alive.get_mut().recv_timeout(PATIENCE);
    }
}
