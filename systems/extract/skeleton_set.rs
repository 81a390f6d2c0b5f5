//! The skeletons that have rows, by placement, and which of them must be computed again.

use std::ops::Range;

use hecs::Entity;
use smallvec::SmallVec;

use crate::base::hash::FastMap;
use crate::scene::Skin;
use crate::store::AssetId;

/// One skin of one placement.
pub(super) struct Skeleton {
    pub skin: AssetId<Skin>,
    /// The transform row of the placement.
    pub transform: u32,
    pub joints: Range<u32>,
    /// The transform rows of the entities that it poses.
    pub users: SmallVec<[u32; 4]>,
    /// What the meshes of all its users were last given: whether it was posed, its rows of joints,
    /// and whether it mirrored.
    pub given: Option<(bool, Range<u32>, bool)>,
}

/// The skeletons of one placement.
struct Group {
    /// `DANGLING` if the group is free.
    placement: Entity,
    /// Whether it is listed in `unposed`.
    is_stale: bool,
    skeletons: SmallVec<[Skeleton; 1]>,
}

/// Where a placement's skeletons were last found, which saves looking them up. A wrong one does no harm.
#[derive(Clone, Copy, Default)]
pub(super) struct GroupHint(u32);

/// Groups lie in the order in which they came, so a pass over a crowd reads them front to back.
#[derive(Default)]
pub(super) struct SkeletonSet {
    groups: Vec<Group>,
    by_placement: FastMap<Entity, u32>,
    free: Vec<u32>,
    unposed: Vec<u32>,
}

impl SkeletonSet {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_placement.is_empty()
    }

    pub fn find(&mut self, placement: Entity, skin: AssetId<Skin>) -> Option<&mut Skeleton> {
        let group = &mut self.groups[*self.by_placement.get(&placement)? as usize];
        group.skeletons.iter_mut().find(|it| it.skin == skin)
    }

    pub fn add(&mut self, placement: Entity, skeleton: Skeleton) {
        let index = *self.by_placement.entry(placement).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.groups.push(Group { placement, is_stale: false, skeletons: SmallVec::new() });
                self.groups.len() as u32 - 1
            })
        });
        let group = &mut self.groups[index as usize];
        group.placement = placement;
        group.skeletons.push(skeleton);
    }

    pub fn remove(&mut self, placement: Entity, skin: AssetId<Skin>) -> Option<Skeleton> {
        let index = *self.by_placement.get(&placement)?;
        let group = &mut self.groups[index as usize];
        let at = group.skeletons.iter().position(|it| it.skin == skin)?;
        let skeleton = group.skeletons.swap_remove(at);
        if group.skeletons.is_empty() {
            group.placement = Entity::DANGLING;
            self.by_placement.remove(&placement);
            self.free.push(index);
        }
        Some(skeleton)
    }

    /// Has a placement's skeletons computed again in this frame.
    #[inline]
    pub fn pose_again(&mut self, placement: Entity) {
        if !self.is_empty() {
            self.pose_again_near(placement, &mut GroupHint(u32::MAX));
        }
    }

    /// As [`pose_again`](Self::pose_again). It tries `hint` first, and corrects it.
    #[inline]
    pub fn pose_again_near(&mut self, placement: Entity, GroupHint(index): &mut GroupHint) {
        if self.groups.get(*index as usize).is_none_or(|it| it.placement != placement) {
            let Some(&found) = self.by_placement.get(&placement) else { return };
            *index = found;
        }
        self.list(*index);
    }

    pub fn pose_all_again(&mut self) {
        (0..self.groups.len() as u32).for_each(|index| self.list(index));
    }

    #[inline]
    fn list(&mut self, index: u32) {
        if !std::mem::replace(&mut self.groups[index as usize].is_stale, true) {
            self.unposed.push(index);
        }
    }

    /// Calls `pose` once for each skeleton that must be computed, with its placement.
    #[inline]
    pub fn take_unposed(&mut self, mut pose: impl FnMut(Entity, &mut Skeleton)) {
        for index in self.unposed.drain(..) {
            let Group { placement, is_stale, skeletons } = &mut self.groups[index as usize];
            *is_stale = false;
            skeletons.iter_mut().for_each(|skeleton| pose(*placement, skeleton));
        }
    }
}
