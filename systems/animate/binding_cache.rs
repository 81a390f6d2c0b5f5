//! Binding each pair of a prefab and a clip once, for all the placements that play it.

use std::sync::{Arc, Weak};

use super::bind;
use crate::animation::{
    binding::Binding,
    playback::{BindState, Playback},
    root_path::{RootJoint, take_root_path},
};
use crate::assets::Assets;
use crate::base::{error::Result, hash::FastMap};
use crate::load::state::LoadState;
use crate::platform::locks::Mutex;
use crate::prefab::{Prefab, compile::Compiled};
use crate::scene::Clip;
use crate::store::{AssetId, Handle};

/// The prefab's address, the clip, and the root motion that is taken out of it. The entry's weak
/// pointer keeps the address from being reused.
type Key = (usize, Option<AssetId<Clip>>, Option<RootJoint>);

#[derive(Default)]
pub(super) struct BindingCache {
    /// Locked only for a playback that is new, or whose model or clip has changed.
    entries: Mutex<FastMap<Key, Entry>>,
    /// The revisions of the two stores when outdated entries were last removed.
    clips_revision: u64,
    prefabs_revision: u64,
}

struct Entry {
    prefab: Weak<Compiled>,
    clip_revision: Option<u64>,
    binding: Result<Arc<Binding>>,
}

impl BindingCache {
    /// Removes the entries whose prefab is gone, or whose clip has changed.
    pub fn remove_outdated(&mut self, assets: &Assets) {
        let (clips, prefabs) = (assets.store_revision::<Clip>(), assets.store_revision::<Prefab>());
        if (clips, prefabs) != (self.clips_revision, self.prefabs_revision) {
            self.clips_revision = clips;
            self.prefabs_revision = prefabs;
            self.entries.get_mut().retain(|&(_, clip, _), entry| {
                entry.prefab.strong_count() > 0
                    && clip.and_then(|clip| assets.revision(clip)) == entry.clip_revision
            });
        }
    }

    /// Binds a playback if it is new or waits for its clip, or if the model, any clip or the root
    /// motion has changed.
    #[inline]
    pub fn bind(
        &self,
        playback: &mut Playback,
        prefab: &Prefab,
        root: Option<&RootJoint>,
        assets: &Assets,
    ) {
        let (model, revision) = &playback.bound_for;
        let is_current = model
            .as_ref()
            .is_some_and(|model| std::ptr::addr_eq(model.as_ptr(), Arc::as_ptr(&prefab.0)))
            && *revision == self.clips_revision;
        if !is_current
            || playback.is_waiting()
            || playback.binding().is_some_and(|it| it.root.as_ref() != root)
        {
            self.bind_anew(playback, prefab, root, assets);
        }
    }

    #[cold]
    fn bind_anew(
        &self,
        playback: &mut Playback,
        prefab: &Prefab,
        root: Option<&RootJoint>,
        assets: &Assets,
    ) {
        let state = self.look_up(playback, prefab, root, assets).unwrap_or_else(BindState::Failed);
        if let BindState::Failed(error) = &state
            && !matches!(&playback.bind_state, BindState::Failed(logged) if logged == error)
        {
            log::error!("{error}");
        }
        playback.bind_state = state;
        let model: Weak<Compiled> = Arc::downgrade(&prefab.0);
        playback.bound_for = (Some(model), self.clips_revision);
    }

    fn look_up(
        &self,
        playback: &Playback,
        prefab: &Prefab,
        root: Option<&RootJoint>,
        assets: &Assets,
    ) -> Result<BindState> {
        let id = bind::find_clip(playback.clip(), prefab.clips())?.map(Handle::id);
        match id.map(|id| assets.state(id)) {
            Some(LoadState::Failed(error)) => return Err(error),
            Some(LoadState::Pending) => return Ok(BindState::Waiting),
            _ => {}
        }
        let mut entries = self.entries.lock();
        let entry = entries
            .entry((Arc::as_ptr(&prefab.0).addr(), id, root.cloned()))
            .or_insert_with(|| {
                let mut binding = match id {
                    Some(clip) => bind::bind(prefab, id, &assets[clip], assets),
                    None => bind::bind(prefab, id, &Clip::idle(prefab.nodes()), assets),
                };
                if let (Ok(binding), Some(root)) = (&mut binding, root) {
                    let name = id.map_or("", |clip| &assets[clip].name);
                    take_root_path(binding, name, root, prefab.0.tree.skeleton());
                }
                Entry {
                    prefab: Arc::downgrade(&prefab.0),
                    clip_revision: id.and_then(|clip| assets.revision(clip)),
                    binding: binding.map(Arc::new),
                }
            });
        entry.binding.clone().map(BindState::Ready)
    }
}
