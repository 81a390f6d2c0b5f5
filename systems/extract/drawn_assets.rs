//! Watching the assets that entities draw. A `ShadedGeometry` holds only weak ids.

use crate::assets::Assets;
use crate::base::hash::{FastMap, FastSet};
use crate::load::state::LoadState;
use crate::prefab::components::ShadedGeometry;
use crate::scene::{Geometry, Material};

/// Each `ShadedGeometry` that was seen. A row names assets by index, so it must go when one of them
/// is freed.
#[derive(Default)]
pub(super) struct DrawnAssets {
    /// With whether both its assets were loaded.
    seen: FastMap<ShadedGeometry, bool>,
    /// The revisions of the two stores when `seen` was last checked.
    revisions: (u64, u64),
    /// The last that was found loaded since then. Entities mostly come in runs of one model.
    last_loaded: Option<ShadedGeometry>,
}

impl DrawnAssets {
    #[inline]
    pub fn is_loaded(&mut self, shaded: ShadedGeometry, assets: &Assets) -> bool {
        if self.last_loaded != Some(shaded) {
            let is_loaded = *self.seen.entry(shaded).or_insert_with(|| both_loaded(shaded, assets));
            self.last_loaded = is_loaded.then_some(shaded);
        }
        self.last_loaded.is_some()
    }

    /// Those that have lost an asset since the last call, and whether any has loaded.
    pub fn take_changes(&mut self, assets: &Assets) -> (FastSet<ShadedGeometry>, bool) {
        let (mut freed, mut any_arrived) = (FastSet::default(), false);
        let now = (assets.store_revision::<Geometry>(), assets.store_revision::<Material>());
        if std::mem::replace(&mut self.revisions, now) == now {
            return (freed, any_arrived);
        }
        self.last_loaded = None;
        self.seen.retain(|&shaded, was_loaded| {
            let is_loaded = both_loaded(shaded, assets);
            any_arrived |= is_loaded && !*was_loaded;
            if std::mem::replace(was_loaded, is_loaded) && !is_loaded {
                freed.insert(shaded);
            }
            is_loaded || may_load(shaded, assets)
        });
        (freed, any_arrived)
    }
}

fn both_loaded(shaded: ShadedGeometry, assets: &Assets) -> bool {
    assets.get(shaded.geometry).is_some() && assets.get(shaded.material).is_some()
}

/// A load that has failed may succeed after a reload; an asset that was freed never comes back.
fn may_load(shaded: ShadedGeometry, assets: &Assets) -> bool {
    [shaded.geometry.untyped(), shaded.material.untyped()]
        .into_iter()
        .all(|id| !matches!(assets.state(id), LoadState::Failed(_)) || assets.error(id).is_some())
}
