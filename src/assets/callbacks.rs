//! Code that the load stage runs when a load moves on.

use super::Assets;
use crate::base::error::Error;
use crate::load::state::LoadState;
use crate::platform::locks::Mutex;
use crate::store::{Asset, Handle, UntypedHandle};

/// Runs once in each update, until it returns false.
type Callback = Box<dyn FnMut(&mut Assets) -> bool + Send>;

pub(super) type Callbacks = Mutex<Vec<Callback>>;

impl Assets {
    /// Calls `callback` in the first update in which the asset is loaded. Like the other
    /// callbacks, it keeps the request alive until the load has ended.
    pub fn on_loaded<T: Asset>(
        &self,
        handle: &Handle<T>,
        callback: impl FnOnce(&mut Assets, Handle<T>) + Send + 'static,
    ) {
        let loaded = handle.clone();
        self.on_end(handle, move |assets, state| {
            if state == LoadState::Loaded {
                callback(assets, loaded);
            }
        });
    }

    /// Calls `callback` in the first update in which the load has failed or been cancelled.
    pub fn on_failed(
        &self,
        handle: impl AsRef<UntypedHandle>,
        callback: impl FnOnce(&mut Assets, Error) + Send + 'static,
    ) {
        self.on_end(handle, move |assets, state| {
            if let LoadState::Failed(error) = state {
                callback(assets, error);
            }
        });
    }

    /// Calls `callback` in each update in which the load's progress has risen, last with 1.
    pub fn on_progress(
        &self,
        handle: impl AsRef<UntypedHandle>,
        mut callback: impl FnMut(f32) + Send + 'static,
    ) {
        let handle = handle.as_ref().clone();
        let mut reported = 0.0;
        self.callbacks.lock().push(Box::new(move |assets| {
            let progress = assets.progress(&handle);
            if progress > reported {
                reported = progress;
                callback(progress);
            }
            progress < 1.0
        }));
    }

    fn on_end(
        &self,
        handle: impl AsRef<UntypedHandle>,
        callback: impl FnOnce(&mut Assets, LoadState) + Send + 'static,
    ) {
        let handle = handle.as_ref().clone();
        let mut callback = Some(callback);
        self.callbacks.lock().push(Box::new(move |assets| {
            let state = assets.state(&handle);
            if let Some(callback) = callback.take_if(|_| state != LoadState::Pending) {
                callback(assets, state);
            }
            callback.is_some()
        }));
    }

    pub(super) fn run_callbacks(&mut self) {
        let mut callbacks = std::mem::take(self.callbacks.get_mut());
        callbacks.retain_mut(|callback| callback(self));
        callbacks.append(self.callbacks.get_mut());
        *self.callbacks.get_mut() = callbacks;
    }
}
