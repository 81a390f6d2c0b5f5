//! The placements that hang from nothing. They need no order, so they are taken by column, and an
//! animated crowd is split over threads.

use std::sync::Arc;

use bytemuck::cast_ref;
use hecs::{Or, Without, World};

use super::{
    dependents::Reparented,
    node_poses::{NodePoses, PoseView},
    nodes::NodeWriter,
    subtrees::{Attachments, Subtrees},
};
use crate::base::pose::Transform64;
use crate::platform::{
    frame_threads::Threads,
    simd::{Simd, prefetch, prefetch_after, prefetch_ahead, with_simd},
};
use crate::prefab::{
    components::TransformAttachment,
    instance::{PrefabInstance, change_log::ChangeLog, follower::Hint, record::NodeMark},
};

type Free<'a> =
    Without<(&'a Transform64, &'a PrefabInstance), Or<&'a NodeMark, &'a TransformAttachment>>;

/// While placements move, the record of the one this far ahead is loaded.
const LOOK_AHEAD: usize = 8;

/// What computing placements finds, in their order.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Findings {
    pub posed: Vec<Hint>,
    /// The nodes that have left their parents.
    pub reparented: Vec<Reparented>,
    /// The nodes of the edited placements that were computed. Only those are worth a thread: moving
    /// a placement whole waits on memory.
    edited_nodes: usize,
}

#[derive(Default)]
pub(super) struct FreePlacements {
    /// By archetype: the last frame's [`edited_nodes`](Findings::edited_nodes).
    edited_nodes: Vec<usize>,
    /// One for each thread.
    subtrees: Vec<Subtrees>,
    /// One for each batch, so that no result depends on which thread took it.
    batches: Vec<Findings>,
}

/// Some rows of one archetype.
struct Rows<'a> {
    /// Of their entities.
    ids: &'a [u32],
    poses: &'a [Transform64],
    instances: &'a mut [PrefabInstance],
}

/// What all threads read.
#[derive(Clone, Copy)]
pub(super) struct Context<'a, 'w> {
    pub world: &'a World,
    pub log: &'a Arc<ChangeLog>,
    pub threads: &'a Threads,
    pub attachments: &'a Attachments<'w>,
}

impl FreePlacements {
    /// Computes the nodes of those that have moved or been edited.
    pub fn refresh<'w>(
        &mut self,
        context: Context<'_, 'w>,
        node_poses: &mut PoseView<'w>,
        found: &mut Findings,
    ) {
        self.edited_nodes.resize(context.world.archetypes().len(), 0);
        for (index, archetype) in context.world.archetypes().enumerate() {
            if !archetype.is_empty()
                && archetype.satisfies::<Free>()
                && let Some(poses) = archetype.get::<&Transform64>()
                && let Some(mut instances) = archetype.get::<&mut PrefabInstance>()
            {
                let rows = Rows { ids: archetype.ids(), poses: &poses, instances: &mut instances };
                self.refresh_column(context, rows, self.edited_nodes[index], node_poses, found);
                self.edited_nodes[index] = std::mem::take(&mut found.edited_nodes);
            }
        }
    }

    fn refresh_column<'w>(
        &mut self,
        context: Context<'_, 'w>,
        rows: Rows,
        expected_nodes: usize,
        node_poses: &mut PoseView<'w>,
        found: &mut Findings,
    ) {
        let split = context.threads.split(rows.poses.len(), expected_nodes);
        if self.subtrees.len() < split.threads {
            self.subtrees.resize_with(split.threads, Subtrees::default);
        }
        if split.threads == 1 {
            let (poses, subtrees) = (NodePoses::all(node_poses), &mut self.subtrees[0]);
            return with_simd!(refresh_rows(context, rows, poses, subtrees, found));
        }

        let (Rows { ids, poses, instances }, size) = (rows, split.batch_size);
        if self.batches.len() < poses.len().div_ceil(size) {
            self.batches.resize_with(poses.len().div_ceil(size), Findings::default);
        }
        let columns = ids.chunks(size).zip(poses.chunks(size)).zip(instances.chunks_mut(size));
        let batches = columns.map(|((ids, poses), instances)| Rows { ids, poses, instances });
        let (subtrees, node_poses) = (&mut self.subtrees[..split.threads], &*node_poses);
        let batches = batches.zip(&mut self.batches);
        context.threads.for_each(subtrees, batches, |subtrees, (rows, found)| {
            // SAFETY: `refresh_rows` asks only for nodes of the batch's instances, which it borrows
            // uniquely. A node is spawned for one placement, and no other instance that is at home
            // in this world lists it.
            #[allow(unsafe_code)]
            let poses = unsafe { NodePoses::some(node_poses) };
            with_simd!(refresh_rows(context, rows, poses, subtrees, found));
        });
        Subtrees::equalize(&mut self.subtrees);
        for batch in &mut self.batches {
            found.posed.append(&mut batch.posed);
            found.reparented.append(&mut batch.reparented);
            found.edited_nodes += std::mem::take(&mut batch.edited_nodes);
        }
    }
}

#[inline(always)]
fn refresh_rows<'w>(
    simd: impl Simd,
    Context { log, attachments, .. }: Context<'_, 'w>,
    Rows { ids, poses, instances }: Rows,
    node_poses: NodePoses<'_, 'w>,
    subtrees: &mut Subtrees,
    found: &mut Findings,
) {
    let posed = log.wants_all_events().then_some(&mut found.posed);
    let mut nodes = NodeWriter { poses: node_poses, attachments, subtrees, posed };
    let mut row = 0;
    while let Some(fingerprint) = skip_resting(simd, poses, instances, &mut row) {
        if instances[row].edits.is_none() {
            let rest =
                Rows { ids: &ids[row..], poses: &poses[row..], instances: &mut instances[row..] };
            row += move_run(&mut nodes, log, rest);
            continue;
        }
        if let Some(later) = instances.get(row + LOOK_AHEAD) {
            prefetch(std::slice::from_ref(&**later.record));
        }
        let instance = &mut instances[row];
        if is_at_home(instance, ids[row], log) {
            Reparented::list(instance, &mut found.reparented);
            if instance.is_outdated(fingerprint) {
                found.edited_nodes += instance.record.tree().len();
                nodes.refresh(instance, &poses[row], fingerprint);
            }
        }
        row += 1;
    }
}

/// The id is enough: at worst, this moves nodes that the next place stage replaces.
#[inline(always)]
fn is_at_home(instance: &PrefabInstance, id: u32, log: &Arc<ChangeLog>) -> bool {
    instance.record.root.id() == id && Arc::ptr_eq(&instance.record.log, log)
}

/// Moves the placements at the start of `rows` that have moved and have no edits, and returns how many
/// they are. It is out of line, so that its loop has the registers to itself.
#[inline(never)]
fn move_run(nodes: &mut NodeWriter, log: &Arc<ChangeLog>, rows: Rows) -> usize {
    #[inline(always)]
    fn run(simd: impl Simd, nodes: &mut NodeWriter, log: &Arc<ChangeLog>, rows: Rows) -> usize {
        let count = rows.ids.len();
        let (poses, instances) = (&rows.poses[..count], &mut rows.instances[..count]);
        for row in 0..count {
            if let Some(later) = instances.get(row + LOOK_AHEAD) {
                prefetch(std::slice::from_ref(&**later.record));
            }
            if let Some(next) = instances.get(row + 1).filter(|it| it.record.entities().len() > 2) {
                let nodes = next.record.entities();
                prefetch(&nodes[..nodes.len().min(64)]);
            }
            let (pose, instance) = (&poses[row], &mut instances[row]);
            prefetch_after(pose, 1024);
            let fingerprint = pose.fingerprint();
            if fingerprint == instance.pose_fingerprint || instance.edits.is_some() {
                return row;
            }
            if is_at_home(instance, rows.ids[row], log) {
                instance.pose_fingerprint = fingerprint;
                nodes.move_unedited(simd, &instance.record, pose);
            }
        }
        count
    }
    with_simd!(run(nodes, log, rows))
}

/// Advances `row` to the next placement that has moved or has edits, and returns its pose's fingerprint.
#[inline(always)]
pub(super) fn skip_resting(
    simd: impl Simd,
    poses: &[Transform64],
    instances: &[PrefabInstance],
    row: &mut usize,
) -> Option<u64> {
    // In an animated crowd, every one has edits.
    if instances.get(*row)?.edits.is_none() {
        let fours =
            poses[*row..].as_chunks::<4>().0.iter().zip(instances[*row..].as_chunks::<4>().0);
        let mut resting = 0;
        for (poses, instances) in fours {
            prefetch_ahead(poses);
            let (now, mut bits) = (fingerprints(simd, poses), 0);
            for (now, instance) in now.into_iter().zip(instances) {
                let edits = instance.edits.as_deref().map_or(0, |it| std::ptr::from_ref(it).addr());
                bits |= (now ^ instance.pose_fingerprint) | edits as u64;
            }
            if bits != 0 {
                break;
            }
            resting += 4;
        }
        *row += resting;
    }
    for (skipped, (pose, instance)) in poses[*row..].iter().zip(&instances[*row..]).enumerate() {
        prefetch_after(pose, 1024);
        let fingerprint = pose.fingerprint();
        if fingerprint != instance.pose_fingerprint || instance.edits.is_some() {
            *row += skipped;
            return Some(fingerprint);
        }
    }
    None
}

/// The [fingerprint](Transform64::fingerprint) of each.
#[inline(always)]
fn fingerprints(simd: impl Simd, [a, b, c, d]: &[Transform64; 4]) -> [u64; 4] {
    let words = [cast_ref(&a.0), cast_ref(&b.0), cast_ref(&c.0), cast_ref(&d.0)];
    simd.sums_of_products(words, &Transform64::FINGERPRINT_KEYS)
}

#[cfg(test)]
mod tests {
    use glam::DAffine3;

    use super::*;
    use crate::platform::simd::Portable;

    #[test]
    fn four_fingerprints_at_once_are_those_of_each_pose() {
        let poses = [1.0, 2.0, 3.0, 4.0].map(|seed: f64| {
            let numbers = std::array::from_fn(|at| (seed * (1 + at) as f64).sin());
            Transform64(DAffine3::from_cols_array(&numbers))
        });
        let expected = poses.map(|pose| pose.fingerprint());
        assert_eq!(with_simd!(fingerprints(&poses)), expected);
        assert_eq!(fingerprints(Portable, &poses), expected);
    }
}
