//! The extents of geometry that was edited, or that an entity draws in place of its own. A prefab's
//! bounds are asked for without an `Assets`, so each prefab has a pointer to this cache.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::pipeline::Pipeline;
use crate::base::hash::FastMap;
use crate::platform::locks::Mutex;
use crate::scene::{Geometry, extent::Extent};
use crate::store::{AssetId, downcast};

pub(crate) struct Extents {
    pipeline: Weak<Pipeline>,
    /// Rises whenever any geometry gets another value.
    revision: AtomicU64,
    known: Mutex<FastMap<AssetId<Geometry>, Known>>,
}

#[derive(Default)]
struct Known {
    was_replaced: bool,
    /// Worked out when it is first asked for.
    extent: Option<Arc<Extent>>,
}

impl Extents {
    pub fn new(pipeline: Weak<Pipeline>) -> Self {
        Self { pipeline, revision: AtomicU64::new(0), known: Mutex::default() }
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Relaxed)
    }

    pub fn note_replaced(&self, id: AssetId<Geometry>) {
        self.known.lock().insert(id, Known { was_replaced: true, extent: None });
        self.revision.fetch_add(1, Relaxed);
    }

    pub fn note_freed(&self, id: AssetId<Geometry>) {
        self.known.lock().remove(&id);
    }

    /// Whether the geometry has had more than one value.
    pub fn was_replaced(&self, id: AssetId<Geometry>) -> bool {
        self.known.lock().get(&id).is_some_and(|known| known.was_replaced)
    }

    /// `None` if the geometry is not loaded.
    pub fn of(&self, id: AssetId<Geometry>) -> Option<Arc<Extent>> {
        if let Some(extent) = self.known.lock().get(&id).and_then(|known| known.extent.clone()) {
            return Some(extent);
        }
        let revision = self.revision();
        let value = self.pipeline.upgrade()?.table.lock().value(id.untyped())?.clone();
        let extent = Arc::new(Extent::of(&downcast(value)));
        let mut known = self.known.lock();
        if self.revision() == revision {
            known.entry(id).or_default().extent = Some(extent.clone());
        }
        Some(extent)
    }
}
