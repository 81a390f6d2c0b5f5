//! Writing the rows of the skeletons whose placements were posed.
//!
//! Most of the work is copying joint matrices, which a crowd splits over threads. All that changes
//! which rows are in use comes before or after that, on one thread.

use std::ops::Range;

use hecs::{Entity, PreparedView};

use super::{
    entities::Views, rows::MatrixRow, skeleton_set::Skeleton, table::write_each, tables::Tables,
};
use crate::platform::{
    frame_threads::Threads,
    simd::{prefetch, with_widest},
};
use crate::prefab::instance::{PrefabInstance, flat::FlatInstance};
use crate::scene::Skin;
use crate::store::AssetId;

#[derive(Default)]
pub(super) struct SkeletonWriter {
    /// The revision of the skin store when all skeletons were last computed.
    skins_seen: u64,
    copies: Vec<JointCopy>,
}

/// The joint matrices of one skeleton, on their way to the table.
struct JointCopy {
    placement: Entity,
    skin: AssetId<Skin>,
    rows: Range<u32>,
    /// As [`Tables::settled_mirroring`] gave it. The copy clears it if it no longer holds.
    mirroring: Option<bool>,
    /// Those of `rows` that the copy changed. `None` if the placement has no matrices for the skin.
    changed: Option<Range<u32>>,
}

/// Where the joint matrices are.
#[derive(Clone, Copy)]
struct Sources<'a> {
    instances: &'a PreparedView<'a, &'static PrefabInstance>,
    flats: &'a PreparedView<'a, &'static FlatInstance>,
}

impl SkeletonWriter {
    pub fn pose(&mut self, tables: &mut Tables, views: &Views, threads: &Threads) {
        let revision = views.assets.store_revision::<Skin>();
        if std::mem::replace(&mut self.skins_seen, revision) != revision {
            tables.skeletons.pose_all_again();
        }
        let mut skeletons = std::mem::take(&mut tables.skeletons);
        skeletons.take_unposed(|placement, skeleton| {
            self.copies.extend(prepare(tables, views, placement, skeleton));
        });
        self.copies.sort_unstable_by_key(|copy| copy.rows.start);
        let sources = Sources { instances: &views.instances, flats: &views.flats };
        copy_all(&mut self.copies, tables.joints.unmarked_mut(), sources, threads);
        for copy in self.copies.drain(..) {
            match copy.changed {
                Some(ref rows) => tables.joints.mark_all(rows.start as usize..rows.end as usize),
                None => compute_joints(tables, views, &copy),
            }
            if copy.mirroring.is_none()
                && let Some(skeleton) = skeletons.find(copy.placement, copy.skin)
            {
                tables.point_users_at(skeleton, true);
            }
        }
        tables.skeletons = skeletons;
    }
}

/// Gives a skeleton its rows and its placement's pose. `None` if it has no joints to copy.
#[inline]
fn prepare(
    tables: &mut Tables,
    views: &Views,
    placement: Entity,
    skeleton: &mut Skeleton,
) -> Option<JointCopy> {
    let is_placed = views.flats.contains(placement)
        || views.instances.get(placement).is_some_and(|it| it.record.root == placement);
    let posed =
        views.poses.get(placement).filter(|_| is_placed).zip(views.assets.get(skeleton.skin));
    tables.fit_joints(skeleton, posed.map_or(0, |(_, skin)| skin.joints.len()));
    if let Some((pose, _)) = posed {
        tables.set_pose(skeleton.transform, pose);
    }
    if skeleton.joints.is_empty() {
        tables.point_users_at(skeleton, posed.is_some());
        return None;
    }
    let (skin, rows) = (skeleton.skin, skeleton.joints.clone());
    let mirroring = tables.settled_mirroring(skeleton);
    Some(JointCopy { placement, skin, rows, mirroring, changed: None })
}

/// The rows of `copies` must rise, and not overlap.
fn copy_all(
    copies: &mut [JointCopy],
    mut rows: &mut [MatrixRow],
    sources: Sources,
    threads: &Threads,
) {
    let split = threads.split(copies.len(), copies.iter().map(|copy| copy.rows.len()).sum());
    let mut next_row = 0;
    let batches = copies.chunks_mut(split.batch_size).filter_map(|copies| {
        let first_row = std::mem::replace(&mut next_row, copies.last()?.rows.end);
        let rows = rows.split_off_mut(..(next_row - first_row) as usize)?;
        Some((copies, first_row, rows))
    });
    threads.for_each(&mut vec![(); split.threads], batches, |(), (copies, first_row, rows)| {
        for index in 0..copies.len() {
            if let Some(later) = copies.get(index + 2) {
                sources.prefetch(later.placement);
            }
            let copy = &mut copies[index];
            let rows = &mut rows[(copy.rows.start - first_row) as usize..][..copy.rows.len()];
            sources.copy(copy, rows);
        }
    });
}

impl Sources<'_> {
    #[inline]
    fn copy(self, copy: &mut JointCopy, rows: &mut [MatrixRow]) {
        let instance =
            self.instances.get(copy.placement).filter(|it| it.record.root == copy.placement);
        let ready = instance.and_then(|it| it.joints(copy.skin));
        let Some(ready) = ready.or_else(|| self.flats.get(copy.placement)?.joints(copy.skin))
        else {
            copy.mirroring = None;
            return;
        };
        let changed = with_widest(
            #[inline(always)]
            || write_each(rows, ready, MatrixRow::from_affine),
        );
        copy.changed =
            Some(copy.rows.start + changed.start as u32..copy.rows.start + changed.end as u32);
        copy.mirroring = copy.mirroring.filter(|&before| before == rows[0].mirrors());
    }

    /// Starts loading a placement's joint matrices, which have left the cache if the crowd is large.
    #[inline]
    fn prefetch(self, placement: Entity) {
        if let Some(pose) = self.flats.get(placement).and_then(|flat| flat.pose.as_ref()) {
            prefetch(&pose.joints);
        } else if let Some(instance) = self.instances.get(placement) {
            prefetch(instance.all_joints());
        }
    }
}

/// For a skin that is not one of the model's own.
fn compute_joints(tables: &mut Tables, views: &Views, copy: &JointCopy) {
    let instance =
        views.instances.get(copy.placement).filter(|it| it.record.root == copy.placement);
    if let Some((instance, skin)) = instance.zip(views.assets.get(copy.skin)) {
        for (row, joint) in copy.rows.clone().zip(instance.joint_matrices(views.world, skin)) {
            tables.joints.set(row, MatrixRow::from_affine(&joint));
        }
    }
}
