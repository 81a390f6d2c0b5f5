//! Events for placements that were placed, reloaded, swapped, failed or removed.

use std::{
    fmt,
    sync::{Arc, Weak},
};

use hecs::{Entity, World};

use super::rows::{ChangedRows, RowCopies};
use crate::base::{error::Error, hash::FastMap};
use crate::prefab::{
    Prefab,
    components::{PlacementError, sg_mesh::Placed},
    instance::{
        PrefabInstance,
        change_log::ChangeLog,
        flat::FlatInstance,
        follower::{Follower, Hint, News, Topic},
        record::RecordId,
    },
    model::Model,
};
use crate::store::AssetId;

/// Something that happened to a placement.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlacementEvent {
    /// The entity that has, or had, the model. That of a nested model is a node.
    pub placement: Entity,
    /// What happened.
    pub kind: PlacementEventKind,
}

/// What a [`PlacementEvent`] reports.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum PlacementEventKind {
    /// It has its model: a [`PrefabInstance`] with nodes, or a [`FlatInstance`].
    Placed,
    /// It has a new version of its model.
    Reloaded,
    /// It has another model, since its [`SGMesh`](crate::SGMesh) was overwritten.
    Swapped,
    /// It has the same model, but nodes have come or gone: [`Flat`](crate::Flat) was added or removed,
    /// or the scene that it is a part of was edited.
    Rebuilt,
    /// It got this [`PlacementError`]. If it had a model before, that stays.
    Failed(Error),
    /// It was placed, and now it is despawned or has no `SGMesh`.
    Removed,
}

/// Tells what has happened to the placements of a world. Any number of readers can follow one world,
/// and a world with none pays nothing.
///
/// ```
/// # use hecs_assets::*;
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::new("assets"));
/// let mut placements = PlacementReader::new();
/// // In each frame:
/// systems::update(&mut world, &mut assets);
/// for event in placements.read(&world) {
///     if let PlacementEventKind::Failed(error) = event.kind {
///         eprintln!("{error}");
///         hierarchy::despawn(&mut world, event.placement);
///     }
/// }
/// ```
#[derive(Default)]
pub struct PlacementReader {
    follower: Follower,
    hints: Vec<Hint>,
    /// Flat placements post nothing when they are dropped. No column is compared, only the ids.
    flat_rows: RowCopies<NoColumn>,
    /// By the entity's id.
    placed: FastMap<u32, Seen>,
    errors: FastMap<Entity, Error>,
}

#[derive(Clone)]
struct NoColumn;

/// A placement as it was last read. It keeps no model loaded.
struct Seen {
    entity: Entity,
    /// `None` for one that `Prefab::place` made.
    asset: Option<AssetId<Prefab>>,
    version: Weak<Model>,
    /// The default for a flat placement.
    record: RecordId,
}

impl Seen {
    fn of(world: &World, entity: Entity) -> Option<Self> {
        let components = world.entity(entity).ok()?;
        let version = |prefab: &Prefab| Arc::downgrade(&prefab.0.model);
        let (version, record) = match components.get::<&PrefabInstance>() {
            Some(instance) => (version(instance.prefab()), instance.record.id()),
            None => (version(components.get::<&FlatInstance>()?.prefab()), RecordId::default()),
        };
        let asset = components.get::<&Placed>().map(|placed| placed.prefab().id());
        Some(Self { entity, asset, version, record })
    }

    fn change_since(&self, before: &Self) -> Option<PlacementEventKind> {
        if self.asset != before.asset {
            Some(PlacementEventKind::Swapped)
        } else if !self.version.ptr_eq(&before.version) {
            Some(PlacementEventKind::Reloaded)
        } else {
            (self.record != before.record).then_some(PlacementEventKind::Rebuilt)
        }
    }
}

impl PlacementReader {
    /// A reader that has seen nothing, so its first call reports the placements that are there.
    pub fn new() -> Self {
        Self::default()
    }

    /// How the placements differ from the last call: removals first, and failures last. One that
    /// came and went in between is not reported. After `world.clear()`, all count as removed.
    ///
    /// Call it after the [place](crate::systems::place) stage. It reads the change log, four bytes for
    /// each flat placement, and the errors.
    pub fn read(&mut self, world: &World) -> Vec<PlacementEvent> {
        let (log, mut events) = (ChangeLog::find(world), Vec::new());
        let count = self.placed.len();
        let news = self.follower.read(log.as_ref(), Topic::Placements, count, &mut self.hints);
        let mut rows = ChangedRows::default();
        if news == News::OtherWorld {
            events.extend(self.placed.drain().map(|(_, seen)| removal_of(seen.entity)));
            self.flat_rows = RowCopies::default();
            self.errors.clear();
        }
        self.flat_rows.compare::<&FlatInstance>(world, |_, _| true, &mut rows);
        let mut due: Vec<_> = self.hints.iter().map(|hint| hint.0).chain(rows.entered).collect();
        due.extend(rows.left.iter().filter_map(|id| Some(self.placed.get(id)?.entity)));
        if news != News::Complete {
            type Instance<'a> = hecs::Or<&'a PrefabInstance, &'a FlatInstance>;
            due.extend(world.query::<Entity>().with::<Instance>().iter());
            due.extend(self.placed.values().map(|seen| seen.entity));
        }
        for entity in due {
            self.compare(world, entity, &mut events);
        }
        events.sort_by_key(|event| event.kind != PlacementEventKind::Removed);
        self.compare_errors(world, &mut events);
        events
    }

    fn compare(&mut self, world: &World, placement: Entity, events: &mut Vec<PlacementEvent>) {
        let id = placement.id();
        let Some(now) = Seen::of(world, placement) else {
            if self.placed.get(&id).is_some_and(|seen| seen.entity == placement) {
                self.placed.remove(&id);
                events.push(removal_of(placement));
            }
            return;
        };
        let kind = match self.placed.get(&id) {
            Some(before) if before.entity == placement => now.change_since(before),
            other => {
                events.extend(other.map(|despawned| removal_of(despawned.entity)));
                Some(PlacementEventKind::Placed)
            }
        };
        if let Some(kind) = kind {
            self.placed.insert(id, now);
            events.push(PlacementEvent { placement, kind });
        }
    }

    fn compare_errors(&mut self, world: &World, events: &mut Vec<PlacementEvent>) {
        self.errors.retain(|&entity, _| world.satisfies::<&PlacementError>(entity));
        for (placement, PlacementError(error)) in world.query::<(Entity, &PlacementError)>().iter()
        {
            if self.errors.get(&placement) != Some(error) {
                self.errors.insert(placement, error.clone());
                let kind = PlacementEventKind::Failed(error.clone());
                events.push(PlacementEvent { placement, kind });
            }
        }
    }
}

fn removal_of(placement: Entity) -> PlacementEvent {
    PlacementEvent { placement, kind: PlacementEventKind::Removed }
}

impl fmt::Debug for PlacementReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlacementReader")
            .field("placed", &self.placed.len())
            .finish_non_exhaustive()
    }
}
