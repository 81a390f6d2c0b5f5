//! The queue of what a renderer must upload and release.

use std::collections::VecDeque;

use super::Assets;
use crate::base::hash::{FastMap, FastSet};
use crate::load::state::LoadState;
use crate::scene::{Geometry, Material, Texture};
use crate::store::{
    AssetId, UntypedId,
    event::{EventKind, EventReader},
};

/// One thing for a renderer to do, from [`Assets::take_uploads`]. Unless the asset was freed,
/// `assets[id]` is its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Upload {
    /// Vertices and indices.
    Geometry(AssetId<Geometry>, Change),
    /// Pixels.
    Texture(AssetId<Texture>, Change),
    /// It also counts as changed when one of its textures is uploaded after it.
    Material(AssetId<Material>, Change),
}

/// What has become of an asset. Each upload has exactly one release: the asset's next `Changed`,
/// or its `Freed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Upload it.
    Added,
    /// Release what you uploaded for it, and upload it anew; its size may differ.
    Changed,
    /// Release what you uploaded for it.
    Freed,
}

impl Upload {
    fn new(id: UntypedId, change: Change) -> Option<Self> {
        let geometry = id.typed().map(|id| Self::Geometry(id, change));
        let texture = id.typed().map(|id| Self::Texture(id, change));
        geometry.or(texture).or(id.typed().map(|id| Self::Material(id, change)))
    }
}

fn is_uploadable(id: UntypedId) -> bool {
    Upload::new(id, Change::Added).is_some()
}

#[derive(Default)]
pub(super) struct Uploads {
    /// `None` until the queue is first read.
    events: Option<EventReader>,
    /// Geometry and textures, the oldest first. Some may be freed, or listed twice.
    queue: VecDeque<UntypedId>,
    /// The revision of each asset that the renderer has.
    sent: FastMap<UntypedId, u64>,
    /// Those of them whose data the user has asked to drop.
    pub drop_requested: FastSet<UntypedId>,
}

impl Uploads {
    fn send(&mut self, id: UntypedId, revision: u64) -> Option<Upload> {
        self.drop_requested.remove(&id);
        Upload::new(id, self.sent.insert(id, revision).map_or(Change::Added, |_| Change::Changed))
    }
}

impl Assets {
    /// What a renderer must do this frame, in order: releases, then geometry and textures of up to
    /// `budget` bytes together, then materials. The rest waits for later calls; an asset that is
    /// larger than the budget has a call to itself. With nothing to do, it allocates nothing.
    ///
    /// The first call starts the queue, with all that is loaded by then.
    ///
    /// ```
    /// # use hecs_assets::{*, render::*, scene::*};
    /// # let mut assets = Assets::new("assets");
    /// let point = assets.add(Geometry::new(Topology::Points, vec![[0.0; 3]]));
    /// assert_eq!(assets.take_uploads(8 << 20), [Upload::Geometry(point.id(), Change::Added)]);
    /// assert!(assets.is_uploaded(&point));
    /// ```
    pub fn take_uploads(&mut self, budget: usize) -> Vec<Upload> {
        self.commit_staged();
        let mut uploads = std::mem::take(&mut self.uploads);
        let mut due = Vec::new();
        let mut materials = Vec::new();
        let events = uploads.events.get_or_insert_with(|| {
            uploads.queue.extend(self.iter::<Geometry>().map(|(id, _)| id.untyped()));
            uploads.queue.extend(self.iter::<Texture>().map(|(id, _)| id.untyped()));
            materials.extend(self.iter::<Material>().map(|(id, _)| id.untyped()));
            self.events()
        });
        for event in events.read().filter(|event| is_uploadable(event.id)) {
            match event.kind {
                EventKind::Removed if uploads.sent.remove(&event.id).is_some() => {
                    uploads.drop_requested.remove(&event.id);
                    due.extend(Upload::new(event.id, Change::Freed));
                }
                EventKind::Added | EventKind::Changed => match event.id.typed::<Material>() {
                    Some(_) => materials.push(event.id),
                    None => uploads.queue.push_back(event.id),
                },
                _ => {}
            }
        }
        let textures = self.send_data(&mut uploads, budget, &mut due);
        if !textures.is_empty() {
            let users = self.iter::<Material>().filter(|(_, material)| {
                material.textures.iter().any(|bound| textures.contains(&bound.texture.id()))
            });
            materials.extend(users.map(|(id, _)| id.untyped()));
        }
        materials.sort_unstable();
        materials.dedup();
        due.extend(materials.into_iter().filter_map(|id| uploads.send(id, self.revision(id)?)));
        self.uploads = uploads;
        due
    }

    /// Sends geometry and textures from the head of the queue, up to the budget. Returns the textures.
    fn send_data(
        &self,
        uploads: &mut Uploads,
        budget: usize,
        due: &mut Vec<Upload>,
    ) -> FastSet<AssetId<Texture>> {
        let mut spent = 0_usize;
        let mut textures = FastSet::default();
        while let Some(&id) = uploads.queue.front() {
            let entry = self.arenas.entry(id);
            if let Some(entry) =
                entry.filter(|entry| uploads.sent.get(&id) != Some(&entry.revision))
            {
                let total = spent.saturating_add(entry.value.byte_size());
                if spent > 0 && total > budget {
                    break;
                }
                let table = &mut *self.requester.0.table.lock();
                if table.is_cpu_copy_dropped(id) {
                    // A new alias of an asset whose data was dropped. It is sent after the reload.
                    table.reload_cpu_copy(id);
                } else {
                    spent = total;
                    due.extend(uploads.send(id, entry.revision));
                    textures.extend(id.typed::<Texture>());
                }
            }
            uploads.queue.pop_front();
        }
        textures
    }

    /// Whether the asset and all that it depends on have loaded, and
    /// [`take_uploads`](Self::take_uploads) has handed out the newest value of each geometry,
    /// texture and material among them.
    pub fn is_uploaded(&self, id: impl Into<UntypedId>) -> bool {
        let id = id.into();
        let table = self.requester.0.table.lock();
        self.state_with_dependencies_in(&table, id) == LoadState::Loaded
            && table
                .with_dependencies(id)
                .into_iter()
                .all(|id| !is_uploadable(id) || self.is_sent(id))
    }

    /// Whether the asset has loaded, and the renderer has yet to get it.
    pub(super) fn awaits_upload(&self, id: UntypedId) -> bool {
        is_uploadable(id) && self.revision(id).is_some() && !self.is_sent(id)
    }

    pub(super) fn is_sent(&self, id: UntypedId) -> bool {
        self.uploads.sent.get(&id).is_some_and(|&sent| Some(sent) == self.revision(id))
    }
}
