//! The rows of single entities.

use std::{cell::OnceCell, ops::Range};

use hecs::{Entity, Or, PreparedView, Query, Satisfies, With, World};
use smallvec::SmallVec;

use super::{
    drawn_assets::DrawnAssets,
    poses::PoseWriter,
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

/// How many moved nodes are looked up together.
const BATCH: usize = 64;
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

    /// For the id of an entity that has left its row of a column, perhaps only for another.
    #[inline]
    pub fn remove_unless_drawing(&mut self, views: &Views, id: u32) {
        let known = self.known.get(id as usize).filter(|known| known.row < RETIRED);
        if known
            .is_some_and(|it| !(views.looks.contains(it.entity) && views.poses.contains(it.entity)))
        {
            self.remove(id);
        }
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
    pub fn read_all(&mut self, views: &Views, entities: &[Entity]) {
        with_simd!(read_each(self, views, entities));
    }

    /// Returns whether it was such a mesh.
    #[inline(always)]
    fn add_if_new_and_rigid(&mut self, simd: impl Simd, views: &Views, entity: Entity) -> bool {
        if self.known_mut(entity).row == NOT_DRAWN
            && let Some((Or::Left(&shaded), None, false)) = views.looks.get(entity)
            && views.node_of_primitive(entity).is_none()
            && let Some(pose) = views.poses.get(entity)
            && self.assets.is_loaded(shaded, views.assets)
        {
            let style = RowStyle::new(views.appearances.of(entity), false);
            let row = self.tables.add_rigid(simd, (entity, NO_SLOT), shaded, style, pose);
            self.known[entity.id() as usize] = Known { entity, row, frame: self.frame };
            return true;
        }
        false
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
        for &(row, pose) in &poses {
            self.tables.set_pose(row, pose);
        }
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
        with_simd!(follow_each(self, views, drawn.iter()));
    }
}

#[inline(always)]
fn read_each(simd: impl Simd, drawn: &mut DrawnEntities, views: &Views, entities: &[Entity]) {
    for &entity in entities {
        if !drawn.add_if_new_and_rigid(simd, views, entity) {
            drawn.read(views, entity);
        }
    }
}

#[inline(always)]
fn follow_each<'a>(
    simd: impl Simd,
    entities: &mut DrawnEntities,
    views: &Views,
    mut drawn: impl Iterator<Item = (Entity, &'a Transform64)>,
) {
    while let Some(unknown) = match entities.tables.has_index() {
        true => follow_known::<true>(simd, entities, &mut drawn),
        false => follow_known::<false>(simd, entities, &mut drawn),
    } {
        entities.read(views, unknown);
    }
}

/// Writes poses up to the next entity that has not been read, which it returns.
#[inline(always)]
fn follow_known<'a, const HAS_INDEX: bool>(
    simd: impl Simd,
    DrawnEntities { tables, known, frame, .. }: &mut DrawnEntities,
    drawn: &mut impl Iterator<Item = (Entity, &'a Transform64)>,
) -> Option<Entity> {
    let (mut poses, known, frame) =
        (PoseWriter::<_, HAS_INDEX>::new(simd, tables), &known[..], *frame);
    for (entity, pose) in drawn {
        match known.get(entity.id() as usize).filter(|it| it.entity == entity) {
            None => return Some(entity),
            Some(known) if known.row < RETIRED && known.frame != frame => {
                poses.set(known.row, pose)
            }
            Some(_) => {}
        }
    }
    None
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
