//! Threads for network calls that block, so that a slow server holds up no load worker.

use std::{io, sync::mpsc, task::Poll, thread::Builder, time::Duration};

use futures::channel::oneshot;
use smol::channel::{Sender, unbounded};

use super::locks::Mutex;
use crate::base::error::{Error, ErrorKind, Result};

/// How long dropping waits for the threads, whose downloads have been interrupted by then.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(250);

/// A fixed number of threads that take downloads from one queue.
pub(crate) struct DownloadThreads {
    jobs: Sender<Box<dyn FnOnce() + Send>>,
    /// Disconnects when the last thread ends.
    all_ended: Mutex<mpsc::Receiver<()>>,
}

impl DownloadThreads {
    pub fn start(count: usize) -> Self {
        let (jobs, queue) = unbounded::<Box<dyn FnOnce() + Send>>();
        let (running, all_ended) = mpsc::channel();
        for number in 0..count {
            let (queue, running) = (queue.clone(), running.clone());
            let started = Builder::new().name(format!("asset http {number}")).spawn(move || {
                let _running = running;
                while let Ok(job) = queue.recv_blocking() {
                    job();
                }
            });
            if let Err(error) = started {
                log::warn!("cannot start a download thread: {error}");
            }
        }
        Self { jobs, all_ended: Mutex::new(all_ended) }
    }

    /// Runs `work` on one of the threads. Fails if there are none, or if `work` panics.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        drop(self.jobs.try_send(Box::new(move || drop(answer.send(work())))));
        answered.await.map_err(|_| Error::new(ErrorKind::Io, "no download thread is running"))
    }
}

impl Drop for DownloadThreads {
    fn drop(&mut self) {
        self.jobs.close();
        let _ = self.all_ended.get_mut().recv_timeout(SHUTDOWN_TIMEOUT);
    }
}

/// A call that cannot be interrupted, on a thread of its own. Dropping this abandons the call.
pub(crate) struct BackgroundCall<T>(mpsc::Receiver<T>);

impl<T: Send + 'static> BackgroundCall<T> {
    pub fn start(name: &str, call: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        let (answer, answered) = mpsc::channel();
        Builder::new().name(name.into()).spawn(move || drop(answer.send(call())))?;
        Ok(Self(answered))
    }

    /// Blocks for up to `timeout`. The result is `None` if the call panicked.
    pub fn wait(&self, timeout: Duration) -> Poll<Option<T>> {
        match self.0.recv_timeout(timeout) {
            Err(mpsc::RecvTimeoutError::Timeout) => Poll::Pending,
            ended => Poll::Ready(ended.ok()),
        }
    }
}
