//! Writing the nodes of many placements into a world, a column at a time.

use std::any::TypeId;

use hecs::{Archetype, BatchWriter, Bundle, ColumnBatch, Component, Entity, World};
use smallvec::smallvec;

use super::{
    PrefabInstance,
    change_log::{ChangeLog, Event},
    record::{Entities, InstanceRecord, ModelInWorld, NodeMark, SpareRecords},
};
use crate::animation::matrices_f64::LeftFactor;
use crate::base::pose::Transform64;
use crate::platform::{
    pages::prepare_to_fill,
    simd::{Simd, with_simd, with_widest},
};
use crate::prefab::{
    Prefab,
    columns::Group,
    compile::Compiled,
    components::{MeshSkin, Name, ShadedGeometry, TransformAttachment},
    shared::Shared,
    tree::Tree,
};

/// hecs copies a batch into an archetype that exists, so a batch should still be in cache by then.
const ROWS_PER_BATCH: usize = 512;

/// Spawns the nodes for each of `placements`. The caller puts the instances on those entities.
pub(crate) fn instantiate(
    world: &mut World,
    prefab: &Prefab,
    placements: &[(Entity, Transform64)],
) -> Vec<PrefabInstance> {
    let ((log_owner, log), compiled) = (ChangeLog::of(world), &*prefab.0);
    let model = ModelInWorld::new(prefab, &log);
    let mut records = SpareRecords::lend(world, log_owner, |_, spare| {
        model.with_shares(placements.len(), || new_records(&model, placements, spare))
    });
    for group in &compiled.groups {
        let step = placements_per_batch(world, group, placements.len());
        for (placements, records) in placements.chunks(step).zip(records.chunks_mut(step)) {
            let mut spawned =
                world.spawn_column_batch(write_batch(compiled, group, placements, records));
            for record in records {
                // SAFETY: beside this list, only attachments in the world point to the record, and
                // the world is borrowed uniquely.
                #[allow(unsafe_code)]
                let entities = unsafe { record.entities_to_fill() };
                for (&slot, entity) in group.slots.iter().zip(&mut spawned) {
                    entities[slot as usize] = entity;
                }
            }
        }
    }
    if log.wants_all_events() {
        log.post_all(placements.iter().map(|&(root, _)| root), Event::Placed);
    }
    let mut instances = Vec::with_capacity(records.len());
    with_widest(
        #[inline(always)]
        || {
            for (record, (_, pose)) in records.into_iter().zip(placements) {
                instances.push(PrefabInstance::new(record, pose.fingerprint()));
            }
        },
    );
    instances
}

/// Their entities are still to be filled in.
fn new_records(
    model: &Shared<ModelInWorld>,
    placements: &[(Entity, Transform64)],
    SpareRecords(spare): &mut SpareRecords,
) -> Vec<Shared<InstanceRecord>> {
    let slots = model.prefab.0.tree.len();
    let new = |&(root, _): &(Entity, _)| {
        let room = spare.pop().unwrap_or_default();
        let entities = match slots {
            // With a constant length, a prop's list is made with no call.
            1 => Entities::from_buf_and_len([Entity::DANGLING; 2], 1),
            _ => smallvec![Entity::DANGLING; slots],
        };
        Shared::new_in(room, InstanceRecord::new(root, model, entities))
    };
    placements.iter().map(new).collect()
}

/// Also makes room in the group's archetype, where that can be done.
fn placements_per_batch(world: &mut World, group: &Group, placements: usize) -> usize {
    let step = ROWS_PER_BATCH.div_ceil(group.slots.len());
    if placements <= step {
        return step;
    }
    let has_archetype =
        |world: &World| world.archetypes().any(|it| same_types(group, it.component_types()));
    // hecs adopts a batch as a new archetype, with no copy. But copying batches that stay in the cache
    // is quicker still, into columns whose pages are ready.
    if group.slots.len() <= ROWS_PER_BATCH || has_archetype(world) {
        reserve_rows(world, group, placements);
    }
    if has_archetype(world) { step } else { placements }
}

/// Makes room for the nodes of this many placements, where that can be done.
pub(crate) fn reserve_nodes(world: &mut World, prefab: &Prefab, placements: usize) {
    prefab.0.groups.iter().for_each(|group| reserve_rows(world, group, placements));
}

fn reserve_rows(world: &mut World, group: &Group, placements: usize) {
    // Growing once instead of by doubling; hecs can only do that for types known at compile time.
    type Plain = (Transform64, TransformAttachment, NodeMark, Name);
    type Drawing = (Transform64, TransformAttachment, NodeMark, Name, ShadedGeometry);
    type Skinned = (Transform64, TransformAttachment, NodeMark, Name, ShadedGeometry, MeshSkin);
    let rows = (placements * group.slots.len()) as u32;
    reserve::<Plain>(world, group, rows);
    reserve::<Drawing>(world, group, rows);
    reserve::<Skinned>(world, group, rows);
}

fn reserve<B: Bundle + 'static>(world: &mut World, group: &Group, rows: u32) {
    fn prepare<C: Component>(archetype: &Archetype, rows: u32) {
        if let Some(column) = archetype.get::<&C>() {
            prepare_to_fill(column.as_ptr_range().end, rows as usize);
        }
    }

    if !B::with_static_ids(|ids| same_types(group, ids.iter().copied())) {
        return;
    }
    world.reserve::<B>(rows);
    // Page faults would be most of the time of a spawn into new memory.
    if let Some(archetype) = world.archetypes().find(|it| same_types(group, it.component_types())) {
        prepare::<Transform64>(archetype, rows);
        prepare::<TransformAttachment>(archetype, rows);
        prepare::<Name>(archetype, rows);
        prepare::<ShadedGeometry>(archetype, rows);
    }
}

fn same_types(group: &Group, mut types: impl ExactSizeIterator<Item = TypeId>) -> bool {
    types.len() == group.types.len() && types.all(|id| group.types.contains(&id))
}

fn write_batch(
    compiled: &Compiled,
    group: &Group,
    placements: &[(Entity, Transform64)],
    records: &mut [Shared<InstanceRecord>],
) -> ColumnBatch {
    const TYPED: &str = "the batch has its group's types";
    let rows = placements.len() * group.slots.len();
    let batch = group
        .batch_type
        .clone()
        .into_batch(rows.try_into().expect("hecs holds under 2^32 entities"));
    {
        let poses = batch.writer::<Transform64>().expect(TYPED);
        with_simd!(write_poses(poses, placements, &group.slots, &compiled.tree));
        let mut attachments = batch.writer::<TransformAttachment>().expect(TYPED);
        for record in records {
            record.with_shares_mut(group.slots.len(), |record| {
                for &slot in &group.slots {
                    let _ = attachments.push(TransformAttachment::at_rest(slot, record));
                }
            });
        }
        let mut marks = batch.writer::<NodeMark>().expect(TYPED);
        while marks.push(NodeMark).is_ok() {}
    }
    compiled.tree.names.with_shares(rows, || {
        for (column, rows) in &group.columns {
            compiled.columns.get(*column).write(rows, placements, &batch);
        }
    });
    batch.build().expect("every column is written in full")
}

#[inline(always)]
fn write_poses(
    simd: impl Simd,
    mut poses: BatchWriter<Transform64>,
    placements: &[(Entity, Transform64)],
    slots: &[u32],
    tree: &Tree,
) {
    if tree.is_one_slot_at_origin {
        return placements.iter().for_each(|(_, pose)| _ = poses.push(*pose));
    }
    let rests = &tree.rests[..];
    for (_, placement) in placements {
        let placement = LeftFactor::new(simd, placement);
        for &slot in slots {
            let _ = poses.push(Transform64(placement.times(&rests[slot as usize])));
        }
    }
}
