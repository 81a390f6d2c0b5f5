//! Following a world's colliders: finding the entities whose colliders may have changed.
//!
//! Copies of the columns show which entities gained, lost or replaced `Colliders`. The change log
//! says which nodes have moved. Nothing tells of the poses of other entities, so those are polled.

mod entities;
pub(crate) mod events;
mod shapes;

use std::fmt;

use hecs::{Entity, EntityRef, Or, World};

use self::{
    entities::{Differ, SeenEntity},
    events::{ColliderEvent, WorldCollider},
};
use super::rows::{ChangedRows, RowCopies};
use crate::base::pose::Transform64;
use crate::prefab::{
    components::Colliders,
    instance::{
        PrefabInstance,
        change_log::ChangeLog,
        flat::FlatInstance,
        follower::{Follower, Hint, News, Topic, WHOLE_PLACEMENT},
        record::NodeMark,
    },
};

type MayCollide<'a> = (&'a Transform64, Or<&'a Colliders, &'a FlatInstance>);

/// Tells which colliders of a world were added, moved or removed: those of nodes, hidden or not, of
/// flat placements, and of your own entities. Any number of readers can follow one world, and a world
/// with none pays nothing.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::new("assets"));
/// let ball = Colliders::from(Collider::new(ColliderShape::Sphere { radius: 1.0 }));
/// world.spawn((ball, Transform64::from_trs([0.0, 5.0, 0.0], [0.0, 0.0, 0.0, 1.0], [2.0; 3])));
///
/// let mut colliders = ColliderReader::new();
/// systems::update(&mut world, &mut assets);
/// let [ColliderEvent::Added(ball)] = &colliders.read(&world)[..] else { panic!() };
/// assert_eq!((&ball.shape, ball.translation.y), (&ColliderShape::Sphere { radius: 2.0 }, 5.0));
/// ```
#[derive(Default)]
pub struct ColliderReader {
    follower: Follower,
    hints: Vec<Hint>,
    rows: RowCopies<Colliders>,
    /// By the entity's id.
    seen: Vec<Option<Box<SeenEntity>>>,
    seen_count: usize,
    /// The flat placements and the entities that are no nodes, each with the fingerprint of its poses.
    polled: Vec<(Entity, u64)>,
    /// Whether `polled` may list an entity that is no longer in `seen`.
    has_forgotten_polled: bool,
    differ: Differ,
}

impl ColliderReader {
    /// A reader that has seen nothing, so its first call adds all the colliders that are there.
    pub fn new() -> Self {
        Self::default()
    }

    /// How the colliders differ from the last call, removals first. Call it after the
    /// [propagate](crate::systems::propagate) stage, as often or as seldom as you like. After
    /// `world.clear()`, all count as removed.
    ///
    /// At rest it reads 12 bytes for each entity that has colliders, and the poses of those that
    /// are not nodes. It borrows `Transform64`, [`Colliders`] and both kinds of instance for reading.
    pub fn read(&mut self, world: &World) -> Vec<ColliderEvent> {
        let (log, mut hints) = (ChangeLog::find(world), std::mem::take(&mut self.hints));
        let news = self.follower.read(log.as_ref(), Topic::Poses, self.seen_count, &mut hints);
        if news == News::OtherWorld {
            (0..self.seen.len()).for_each(|id| self.forget(id));
            self.polled.clear();
            self.rows = RowCopies::default();
        }
        let entered = self.follow_rows(world);
        if news == News::Complete {
            entered.into_iter().for_each(|entity| self.compare(world, entity));
            self.follow_hints(world, &hints);
        }
        if !self.follow_polled(world) || news != News::Complete {
            self.compare_all(world);
        }
        self.drop_forgotten_from_polled();
        self.hints = hints;
        self.differ.shapes.end_read();
        let mut events = std::mem::take(&mut self.differ.others);
        events.splice(..0, self.differ.removed.drain(..));
        events
    }

    /// All the colliders as of the last [`read`](Self::read), as for drawing their outlines.
    pub fn colliders(&self) -> impl Iterator<Item = WorldCollider> {
        self.seen.iter().flatten().flat_map(|seen| seen.in_world())
    }

    fn seen_with_id(&self, id: u32) -> Option<Entity> {
        Some(self.seen.get(id as usize)?.as_ref()?.entity)
    }

    /// Forgets the entities that can have no colliders now, and returns those whose rows are new.
    fn follow_rows(&mut self, world: &World) -> Vec<Entity> {
        let mut rows = ChangedRows::default();
        self.rows.compare::<MayCollide>(world, Colliders::is_clone_of, &mut rows);
        for id in rows.left {
            if self.seen_with_id(id).is_some_and(|it| !world.satisfies::<MayCollide>(it)) {
                self.forget(id as usize);
            }
        }
        rows.entered
    }

    fn follow_hints(&mut self, world: &World, hints: &[Hint]) {
        if hints.is_empty() {
            return;
        }
        let mut instances = world.view::<&PrefabInstance>();
        for (placement, slots) in hints {
            if let Some(instance) = instances.get_mut(*placement) {
                let nodes = instance.record.entities();
                let end = nodes.len().min(slots.end as usize);
                for &node in nodes.get(slots.start as usize..end).unwrap_or_default() {
                    // A new node may have the id, and the row, of one that is gone.
                    if self.seen_with_id(node.id()).is_some() {
                        self.compare(world, node);
                    }
                }
            }
            if *slots == WHOLE_PLACEMENT {
                self.compare(world, *placement);
            }
        }
    }

    /// Returns `false` if an entity is gone though no row changed, which means that another has its id.
    fn follow_polled(&mut self, world: &World) -> bool {
        self.drop_forgotten_from_polled();
        let mut polled = std::mem::take(&mut self.polled);
        let mut are_all_there = true;
        if !polled.is_empty() {
            let poses = world.view::<(&Transform64, Option<&FlatInstance>)>();
            for (entity, last) in &mut polled {
                let now = poses.get(*entity).map(|(pose, flat)| fingerprint(pose, flat));
                are_all_there &= now.is_some();
                if now.is_some_and(|now| std::mem::replace(last, now) != now) {
                    self.compare(world, *entity);
                }
            }
        }
        polled.append(&mut self.polled);
        self.polled = polled;
        are_all_there
    }

    fn drop_forgotten_from_polled(&mut self) {
        if std::mem::take(&mut self.has_forgotten_polled) {
            let mut polled = std::mem::take(&mut self.polled);
            polled.retain(|&(entity, _)| self.seen_with_id(entity.id()) == Some(entity));
            self.polled = polled;
        }
    }

    fn compare_all(&mut self, world: &World) {
        for id in 0..self.seen.len() {
            if self.seen_with_id(id as u32).is_some_and(|entity| !world.contains(entity)) {
                self.forget(id);
            }
        }
        for entity in world.query::<Entity>().with::<MayCollide>().iter() {
            self.compare(world, entity);
        }
    }

    /// Compares one entity's colliders with those that it had.
    fn compare(&mut self, world: &World, entity: Entity) {
        let (id, components) = (entity.id() as usize, world.entity(entity).ok());
        let pose =
            components.filter(|&it| has_colliders(it)).and_then(|it| it.get::<&Transform64>());
        let was_seen = self.seen_with_id(entity.id()) == Some(entity);
        let has_taken_over_id = !was_seen && components.is_some();
        if has_taken_over_id || (was_seen && pose.is_none()) {
            self.forget(id);
        }
        let Some((components, pose)) = components.zip(pose) else { return };
        if self.seen.len() <= id {
            self.seen.resize_with(id + 1, || None);
        }
        self.seen_count += usize::from(!was_seen);
        let seen = self.seen[id].get_or_insert_with(|| Box::new(SeenEntity::new(entity)));
        self.differ.compare(seen, components, *pose);
        if !seen.is_polled && (components.has::<FlatInstance>() || !components.has::<NodeMark>()) {
            seen.is_polled = true;
            let flat = components.get::<&FlatInstance>();
            self.polled.push((entity, fingerprint(&pose, flat.as_deref())));
        }
    }

    fn forget(&mut self, id: usize) {
        if let Some(seen) = self.seen.get_mut(id).and_then(Option::take) {
            self.seen_count -= 1;
            self.has_forgotten_polled |= seen.is_polled;
            self.differ.remove_all(*seen);
        }
    }
}

fn has_colliders(entity: EntityRef) -> bool {
    entity.has::<Colliders>()
        || entity
            .get::<&FlatInstance>()
            .is_some_and(|flat| flat.components::<Colliders>().next().is_some())
}

/// Of an entity's pose, and of the poses of its nodes if it is a flat placement.
#[inline]
fn fingerprint(pose: &Transform64, flat: Option<&FlatInstance>) -> u64 {
    let revision = flat.and_then(FlatInstance::revision);
    pose.fingerprint().wrapping_add(revision.map_or(0, |revision| 1 + u64::from(revision)))
}

impl fmt::Debug for ColliderReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ColliderReader").field("entities", &self.seen_count).finish_non_exhaustive()
    }
}
