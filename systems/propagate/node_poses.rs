//! Letting several threads write the world poses of nodes, each thread those of other placements.
#![allow(unsafe_code)]

use hecs::{Entity, PreparedView, With};

use crate::base::pose::Transform64;
use crate::prefab::instance::record::NodeMark;

pub(super) type PoseView<'w> = PreparedView<'w, With<&'static mut Transform64, &'static NodeMark>>;

pub(super) struct NodePoses<'a, 'w>(&'a PoseView<'w>);

impl<'a, 'w> NodePoses<'a, 'w> {
    pub fn all(view: &'a mut PoseView<'w>) -> Self {
        Self(view)
    }

    /// # Safety
    ///
    /// While it lives, nothing else may use the poses of the nodes that it is asked for.
    pub unsafe fn some(view: &'a PoseView<'w>) -> Self {
        Self(view)
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> NodePoses<'_, 'w> {
        NodePoses(self.0)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, node: Entity) -> Option<&mut Transform64> {
        // SAFETY: the view holds the column uniquely, and both constructors give `self` this node alone.
        unsafe { self.0.get_unchecked(node) }
    }
}
