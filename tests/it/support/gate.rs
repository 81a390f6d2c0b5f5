//! A source that holds files back until the test lets them go, so that races need no sleep.

use std::{
    collections::HashSet,
    future::poll_fn,
    sync::{Arc, Condvar, Mutex},
    task::{Poll, Waker},
    time::{Duration, Instant},
};

use hecs_assets::{source::*, *};

use super::{Game, notes::NoteLoader};

/// Only a test that has failed waits this long.
pub const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Gate {
    pub files: MemorySource,
    state: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    held: HashSet<String>,
    opened: Vec<String>,
    waiting: Vec<Waker>,
}

impl Gate {
    /// From now on, reads of this file wait.
    pub fn hold(&self, file: &str) {
        self.state.0.lock().unwrap().held.insert(file.into());
    }

    pub fn release(&self, file: &str) {
        let mut state = self.state.0.lock().unwrap();
        state.held.remove(file);
        state.waiting.drain(..).for_each(Waker::wake);
    }

    /// Every read that has begun, in order.
    pub fn opened(&self) -> Vec<String> {
        self.state.0.lock().unwrap().opened.clone()
    }

    pub fn reads_of(&self, file: &str) -> usize {
        self.opened().iter().filter(|opened| *opened == file).count()
    }

    /// Blocks until a worker has begun to read this file.
    pub fn wait_for_read(&self, file: &str) {
        let unread = |state: &mut State| !state.opened.iter().any(|opened| opened == file);
        let waited =
            self.state.1.wait_timeout_while(self.state.0.lock().unwrap(), DEADLINE, unread);
        assert!(!waited.unwrap().1.timed_out(), "{file} is never read");
    }
}

impl Source for Gate {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        // As on a disk, a read gets what the file held when it was opened.
        let bytes = self.files.read(file, context).await;
        self.state.0.lock().unwrap().opened.push(file.into());
        self.state.1.notify_all();
        poll_fn(|task| {
            let mut state = self.state.0.lock().unwrap();
            if !state.held.contains(file) {
                return Poll::Ready(());
            }
            state.waiting.push(task.waker().clone());
            Poll::Pending
        })
        .await;
        bytes
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.files.list(folder).await
    }

    fn max_open_reads(&self) -> usize {
        1000
    }
}

impl Game {
    /// A threadless game over these files behind a gate, which loads `.note` files.
    pub fn gated(files: &[(&str, &str)]) -> (Self, Gate) {
        Self::gated_with_workers(files, 0)
    }

    pub fn gated_with_workers(files: &[(&str, &str)], workers: usize) -> (Self, Gate) {
        let gate = Gate::default();
        files.iter().for_each(|(file, text)| gate.files.insert(file, text.to_string()));
        let assets = Assets::builder().source("", gate.clone()).workers(workers).build();
        assets.add_loader(NoteLoader);
        (Self { world: hecs::World::new(), assets, files: gate.files.clone() }, gate)
    }

    /// Updates until threads, a server or the watcher have brought something about.
    #[track_caller]
    pub fn update_until(&mut self, mut reached: impl FnMut(&Self) -> bool) {
        let start = Instant::now();
        self.update();
        while !reached(self) {
            assert!(start.elapsed() < DEADLINE, "it does not come about: {}", self.assets.dump());
            std::thread::sleep(Duration::from_micros(200));
            self.update();
        }
    }

    /// The error of a request that must fail.
    #[track_caller]
    pub fn failure_of<T: Asset>(&mut self, request: impl Into<Request>) -> Error {
        let handle = self.assets.load::<T>(request);
        self.assets.block_on(&handle).unwrap_err()
    }

    /// The handle of a request that must succeed.
    #[track_caller]
    pub fn loaded<T: Asset>(&mut self, request: impl Into<Request>) -> Handle<T> {
        let handle = self.assets.load::<T>(request);
        self.assets.block_on(&handle).unwrap();
        handle
    }

    /// What the reader has not seen yet, as `Kind path`.
    pub fn news(&self, reader: &mut EventReader) -> Vec<String> {
        let describe = |event: AssetEvent| {
            let path = self.assets.path(event.id).map_or("?".into(), |path| path.to_string());
            match event.kind {
                EventKind::Failed(error) => format!("Failed {error}"),
                kind => format!("{kind:?} {path}"),
            }
        };
        reader.read().map(describe).collect()
    }

    /// The number of assets that are known at all: loaded, pending or failed.
    pub fn known_assets(&self) -> usize {
        let dump: serde_json::Value = self.assets.dump().parse().unwrap();
        dump["assets"].as_array().unwrap().len()
    }
}
