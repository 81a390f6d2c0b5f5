//! What a loader keeps for a moment after a load, since the next loads may well need it.

use std::{any::Any, sync::Arc};

use crate::platform::locks::Mutex;

/// About a second of a game.
const UPDATES: u32 = 64;

/// Each value with the number of updates since a load has used it.
#[derive(Default)]
pub(crate) struct Lingering(Mutex<Vec<(Arc<dyn Any + Send + Sync>, u32)>>);

impl Lingering {
    /// The one `T` that loads share, which is made if there is none.
    #[cfg(feature = "unity")]
    pub fn share<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut all = self.0.lock();
        let known = all.extract_if(.., |entry| entry.0.is::<T>()).next();
        let value: Arc<T> = known.and_then(|entry| entry.0.downcast().ok()).unwrap_or_default();
        all.push((value.clone(), 0));
        value
    }

    /// Counts one update, and drops what no load has used for too many.
    pub fn update(&self) {
        self.0.lock().retain_mut(|(value, unused_for)| {
            *unused_for = if Arc::strong_count(value) > 1 { 0 } else { *unused_for + 1 };
            *unused_for < UPDATES
        });
    }
}
