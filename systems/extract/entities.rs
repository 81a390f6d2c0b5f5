//! The rows of single entities.

use std::{cell::OnceCell, ops::Range};

use hecs::{Entity, Or, PreparedView, Query, Satisfies, With, World};
use smallvec::SmallVec;

use super::{
    drawn_assets::DrawnAssets,
    new_rows::RigidMesh,
    poses::{BATCH, NO_POSE, RowPose},
    rows::RowStyle,
    tables::{Draw, Tables},
};
use crate::assets::Assets;
use crate::base::{hash::FastMap, pose::Transform64};
use crate::platform::simd::{Simd, prefetch, with_simd};
use crate::prefab::{
    components::{MeshSkin, MorphWeights, ShadedGeometry, TransformAttachment},
    instance::{
        PrefabInstance,
        flat::FlatInstance,
        hidden::{Hidden, Reason},
        record::{InstanceRecord, NodeMark},
    },
    tree::NO_SLOT,
};
use crate::systems::propagate::appearance::Appearances;

type Batch<T> = SmallVec<[T; BATCH]>;

type Drawing = Or<&'static ShadedGeometry, &'static Hidden>;
pub(super) type Look = (Drawing, Option<&'static MeshSkin>, Satisfies<&'static MorphWeights>);

/// What the extract stage reads.
pub(super) struct Views<'a> {
    pub assets: &'a Assets,
    pub appearances: &'a Appearances,
    pub poses: PreparedView<'a, &'static Transform64>,
    pub instances: PreparedView<'a, &'static PrefabInstance>,
    pub flats: PreparedView<'a, &'static FlatInstance>,
    pub attachments: PreparedView<'a, With<&'static TransformAttachment, &'static NodeMark>>,
    pub looks: PreparedView<'a, Look>,
    pub weights: PreparedView<'a, &'static MorphWeights>,
    pub has_weights: bool,
    pub world: &'a World,
    /// The node of each primitive that has left it, listed if one is met that has no attachment.
    pub detached_primitives: OnceCell<FastMap<Entity, Entity>>,
}

/// The tables, with the row of each entity.
pub(super) struct DrawnEntities {
    pub tables: Tables,
    /// By entity id.
    known: Vec<Known>,
    pub assets: DrawnAssets,
    /// Counts the updates, from 1.
    frame: u32,
}

#[derive(Clone, Copy)]
struct Known {
    entity: Entity,
    /// Its transform row, or one of the two values below.
    row: u32,
    /// The last frame in which all of it was read.
    frame: u32,
}

const NOT_DRAWN: u32 = u32::MAX;
/// A node of a despawned placement, which only waits for its turn to go.
const RETIRED: u32 = u32::MAX - 1;

impl DrawnEntities {
    pub fn new() -> Self {
        Self { tables: Tables::new(), known: Vec::new(), assets: DrawnAssets::default(), frame: 0 }
    }

    pub fn start_frame(&mut self) {
        self.frame = self.frame.checked_add(1).unwrap_or(1);
    }

    #[inline]
    fn known_mut(&mut self, entity: Entity) -> &mut Known {
        let id = entity.id() as usize;
        if id >= self.known.len() {
            self.known.resize(id + 1, Known { entity: Entity::DANGLING, row: NOT_DRAWN, frame: 0 });
        }
        &mut self.known[id]
    }

    #[inline]
    pub fn remove(&mut self, id: u32) {
        let Some(known) = self.known.get_mut(id as usize) else { return };
        let row = std::mem::replace(&mut known.row, NOT_DRAWN);
        if row < RETIRED {
            self.tables.remove_transform(row);
        }
    }

    /// For the ids of entities that have left their rows of a column, perhaps only for others.
    #[inline(never)]
    pub fn remove_unless_drawing(&mut self, views: &Views, ids: &[u32]) {
        for &id in ids {
            if let Some(known) = self.known.get_mut(id as usize).filter(|it| it.row < RETIRED)
                && !(views.looks.contains(known.entity) && views.poses.contains(known.entity))
            {
                self.tables.free_transform(std::mem::replace(&mut known.row, NOT_DRAWN));
            }
        }
        self.tables.trim_transforms();
    }

    pub fn retire(&mut self, record: &InstanceRecord) {
        for &node in record.entities().iter().filter(|&&node| node != Entity::DANGLING) {
            // Its id may have gone to a newer entity.
            let known = self.known_mut(node).entity;
            if known == Entity::DANGLING || known.to_bits() <= node.to_bits() {
                self.remove(node.id());
                *self.known_mut(node) = Known { entity: node, row: RETIRED, frame: 0 };
            }
        }
    }

    /// Calls [`read`](Self::read) for each, with a shorter way for new meshes that are rigid.
    #[inline(never)]
    pub fn read_all(&mut self, views: &Views, entities: &[Entity]) {
        with_simd!(read_each(self, views, entities));
    }

    /// `None` unless it is such a mesh.
    #[inline(always)]
    fn as_new_and_rigid<'a>(
        &mut self,
        views: &'a Views,
        entity: Entity,
    ) -> Option<(RigidMesh, &'a Transform64)> {
        if self.known_mut(entity).row == NOT_DRAWN
            && let Some((Or::Left(&shaded), None, false)) = views.looks.get(entity)
            && views.node_of_primitive(entity).is_none()
            && let Some(pose) = views.poses.get(entity)
            && self.assets.is_loaded(shaded, views.assets)
        {
            prefetch(std::slice::from_ref(pose));
            let style = RowStyle::new(views.appearances.of(entity), false);
            return Some((RigidMesh { slot: NO_SLOT, shaded, style }, pose));
        }
        None
    }

    /// Writes all the rows of one entity, or removes them.
    #[inline(never)]
    pub fn read(&mut self, views: &Views, entity: Entity) {
        let known = *self.known_mut(entity);
        if known.entity == entity && known.row == RETIRED {
            return;
        }
        let appearance = views.appearances.of(entity);
        let look = views.looks.get(entity).and_then(|(drawing, skin, is_morphed)| {
            let (shaded, is_coarser_level) = match drawing {
                Or::Left(&shaded) | Or::Both(&shaded, _) => (shaded, false),
                Or::Right(hidden) => (
                    hidden.shaded.filter(|_| self.has_row(views, entity, hidden))?,
                    hidden.has(Reason::CoarserLevel),
                ),
            };
            Some((shaded, RowStyle::new(appearance, is_coarser_level), skin.copied(), is_morphed))
        });
        let look = look.zip(views.poses.get(entity));
        let look = look.filter(|((shaded, ..), _)| self.assets.is_loaded(*shaded, views.assets));
        let Some(((shaded, style, skin, is_morphed), pose)) = look else {
            self.remove(entity.id());
            self.known_mut(entity).entity = entity;
            return self.read_primitives_of(views, entity);
        };
        let row = if known.row < RETIRED { known.row } else { self.tables.add_transform() };
        *self.known_mut(entity) = Known { entity, row, frame: self.frame };
        self.tables.set_pose(row, pose);
        let morphed_by = if is_morphed { Some(entity) } else { views.node_of_primitive(entity) };
        self.tables.draw(Draw { entity, row, slot: NO_SLOT, shaded, skin }, style, morphed_by);
    }

    /// Whether a mesh that was taken from its entity is in the tables all the same. One that has
    /// been shown since the place stage is.
    fn has_row(&self, views: &Views, entity: Entity, hidden: &Hidden) -> bool {
        // One that was spawned after the propagate stage has not been looked at yet.
        let is_new = !views.appearances.knows(entity);
        let is_left_out = hidden.has(Reason::Placement)
            || hidden.has(Reason::Waiting)
            || (hidden.has(Reason::Visibility)
                && (is_new || views.appearances.of(entity).is_hidden))
            || (hidden.has(Reason::ShadowsOnly) && is_new)
            || (hidden.has(Reason::CoarserLevel) && !self.tables.has_coarser_levels);
        !is_left_out
    }

    /// A node that has just got morph weights gives them to its primitives.
    fn read_primitives_of(&mut self, views: &Views, node: Entity) {
        let attachment = views.attachments.get(node).filter(|_| views.weights.contains(node));
        let Some((slot, record)) = attachment.and_then(TransformAttachment::node) else { return };
        for child in record.tree().children(slot).take_while(|&it| !record.tree().is_node(it)) {
            if views.looks.contains(record.entities()[child]) {
                self.read(views, record.entities()[child]);
            }
        }
    }

    /// Writes the poses of these slots of placements.
    ///
    /// Each look-up on the way to a row waits on memory, and needs the one before. So each is made
    /// for a whole batch before the next, which lets the CPU wait for many at once.
    pub fn follow_poses(&mut self, views: &Views, moved: &[(Entity, Range<u32>)]) {
        for moved in moved.chunks(BATCH) {
            let records = moved.iter().filter_map(|(placement, slots)| {
                Some((&**views.instances.get(*placement)?.record, slots))
            });
            let records: Batch<(&InstanceRecord, _)> = records.collect();
            let mut nodes = records.into_iter().flat_map(|(record, slots)| {
                let nodes = record.entities();
                nodes.get(slots.start as usize..nodes.len().min(slots.end as usize)).unwrap_or(&[])
            });
            loop {
                let batch: Batch<Entity> = nodes.by_ref().take(BATCH).copied().collect();
                self.follow_nodes(views, &batch);
                if batch.len() < BATCH {
                    break;
                }
            }
        }
    }

    fn follow_nodes(&mut self, views: &Views, nodes: &[Entity]) {
        let rows = nodes.iter().filter_map(|&node| {
            let known = self.known.get(node.id() as usize).filter(|it| it.entity == node)?;
            (known.row < RETIRED && known.frame != self.frame).then_some((node, known.row))
        });
        let rows: Batch<_> = rows.collect();
        let poses = rows.iter().filter_map(|&(node, row)| {
            let pose = views.poses.get(node)?;
            prefetch(std::slice::from_ref(pose));
            self.tables.prefetch_pose(row);
            Some((row, pose))
        });
        let poses: Batch<_> = poses.collect();
        self.tables.set_poses(&poses);
        for &node in nodes {
            // It may have taken the id and the row of a despawned node that drew the same.
            let known = self.known.get(node.id() as usize).map_or(node, |it| it.entity);
            if known != node && known != Entity::DANGLING && views.looks.contains(node) {
                self.read(views, node);
            }
        }
    }

    /// Counts a placement's mesh rows as changed. Another version of its model may have the same
    /// rows and other authored levels, which the spatial index must then read again.
    pub fn mark_rows_of(&mut self, views: &Views, placement: Entity) {
        for node in views.instances.get(placement).map_or(&[][..], |it| it.record.entities()) {
            let known = self.known.get(node.id() as usize).filter(|it| it.entity == *node);
            if let Some(row) = known.and_then(|it| self.tables.mesh_row_of(it.row)) {
                self.tables.meshes.mark(row as usize);
            }
        }
    }

    /// Compares the pose of each drawn entity that satisfies `Q` with its row.
    pub fn follow_column<Q: Query>(&mut self, views: &Views) {
        let mut drawn = views.world.query::<With<(Entity, &Transform64), (Drawing, Q)>>();
        let (mut poses, mut unknown) = ([NO_POSE; BATCH], [Entity::DANGLING; BATCH]);
        for batch in drawn.iter_batched(BATCH as u32) {
            let (poses, unknown) = self.look_up(batch, &mut poses, &mut unknown);
            self.tables.set_poses(poses);
            unknown.iter().for_each(|&entity| self.read(views, entity));
        }
    }

    /// Returns the rows of a batch that this frame has not written yet, and its entities that have
    /// never been read.
    #[inline(never)]
    fn look_up<'a, 'b>(
        &self,
        batch: impl Iterator<Item = (Entity, &'a Transform64)>,
        poses: &'b mut [RowPose<'a>; BATCH],
        unknown: &'b mut [Entity; BATCH],
    ) -> (&'b [RowPose<'a>], &'b [Entity]) {
        let (all_known, frame) = (&self.known[..], self.frame);
        let (mut pose_count, mut unknown_count) = (0, 0);
        for (entity, pose) in batch {
            match all_known.get(entity.id() as usize).filter(|it| it.entity == entity) {
                Some(known) if known.row < RETIRED && known.frame != frame => {
                    prefetch(std::slice::from_ref(pose));
                    poses[pose_count % BATCH] = (known.row, pose);
                    pose_count += 1;
                }
                Some(_) => {}
                None => {
                    std::hint::cold_path();
                    unknown[unknown_count % BATCH] = entity;
                    unknown_count += 1;
                }
            }
        }
        (&poses[..pose_count], &unknown[..unknown_count])
    }
}

#[inline(always)]
fn read_each(simd: impl Simd, drawn: &mut DrawnEntities, views: &Views, entities: &[Entity]) {
    // New entities that draw `mesh`, and wait for their rows.
    let (mut run, mut mesh) = (Batch::new(), None);
    for entity in entities.iter().copied().map(Some).chain([None]) {
        let new = entity.and_then(|entity| drawn.as_new_and_rigid(views, entity));
        if run.len() == BATCH || new.map(|it| it.0) != mesh {
            if let Some(mesh) = mesh {
                let DrawnEntities { tables, known, frame, .. } = drawn;
                tables.add_rigid(simd, mesh, &run, |entity, row| {
                    known[entity.id() as usize] = Known { entity, row, frame: *frame };
                });
                run.clear();
            }
            mesh = new.map(|it| it.0);
        }
        match (entity, new) {
            (Some(entity), Some((_, pose))) => run.push((entity, pose)),
            (Some(entity), None) => drawn.read(views, entity),
            (None, _) => {}
        }
    }
}

impl Views<'_> {
    /// For the entity of one of a node's primitives, that node if it has morph weights.
    #[inline]
    fn node_of_primitive(&self, entity: Entity) -> Option<Entity> {
        if !self.has_weights {
            return None;
        }
        let node = match self.attachments.get(entity).and_then(TransformAttachment::node) {
            Some((slot, record)) => node_above(record, slot)?,
            None if self.world.satisfies::<&NodeMark>(entity) => *self
                .detached_primitives
                .get_or_init(|| detached_primitives(self.world))
                .get(&entity)?,
            None => return None,
        };
        self.weights.contains(node).then_some(node)
    }
}

/// If the slot is a primitive's, the entity of its node.
fn node_above(record: &InstanceRecord, slot: usize) -> Option<Entity> {
    let parent = record.tree().parent(slot).filter(|_| !record.tree().is_node(slot))?;
    Some(record.entities()[parent])
}

fn detached_primitives(world: &World) -> FastMap<Entity, Entity> {
    let mut nodes = FastMap::default();
    for PrefabInstance { record, edits, .. } in world.query::<&PrefabInstance>().iter() {
        for slot in edits.iter().flat_map(|edits| &edits.reparented).map(|&slot| slot as usize) {
            nodes.extend(node_above(record, slot).map(|node| (record.entities()[slot], node)));
        }
    }
    nodes
}
