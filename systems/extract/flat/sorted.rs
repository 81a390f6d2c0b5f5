//! Telling the props that only need their poses written from all other flat placements.

use hecs::Entity;

use super::{Known, Placement};
use crate::base::pose::Transform64;
use crate::platform::simd::prefetch;
use crate::prefab::instance::flat::{FlatInstance, FlatOverrides};
use crate::systems::extract::{
    poses::{BATCH, NO_POSE, RowPose},
    tables::NO_ROW,
};

/// A [`Placement`] in two parts, so that the first parts of a run can go to the tables as they are.
pub(super) type Posed<'a> = (Entity, &'a Transform64);
pub(super) type Model<'a> = Option<(&'a FlatInstance, Option<&'a FlatOverrides>)>;

/// One batch of placements, sorted by what a frame must do for them.
pub(super) struct Sorted<'a> {
    /// The props that have their row, and so need only their pose written.
    pub props: [RowPose<'a>; BATCH],
    pub others: [Posed<'a>; BATCH],
    /// Of `others`.
    pub models: [Model<'a>; BATCH],
}

impl<'a> Sorted<'a> {
    pub fn new() -> Self {
        let others = [(Entity::DANGLING, &Transform64::IDENTITY); BATCH];
        Self { props: [NO_POSE; BATCH], others, models: [None; BATCH] }
    }

    /// Returns how many props and others there are.
    #[inline(never)]
    pub fn fill(
        &mut self,
        all_known: &[Known],
        batch: impl Iterator<Item = Placement<'a>>,
    ) -> (usize, usize) {
        let (mut props, mut others) = (0, 0);
        for (entity, pose, instance, overrides) in batch {
            prefetch(std::slice::from_ref(pose));
            if let Some(known) = all_known.get(entity.id() as usize)
                && known.entity == entity
                && known.only_row != NO_ROW
                && instance.pose.is_none()
                && known.serial == instance.draws_serial(overrides)
            {
                self.props[props % BATCH] = (known.only_row, pose);
                props += 1;
            } else {
                self.others[others % BATCH] = (entity, pose);
                self.models[others % BATCH] = Some((instance, overrides));
                others += 1;
            }
        }
        (props, others)
    }
}
