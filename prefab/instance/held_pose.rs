//! The pose that a flat placement keeps once its animator is gone, as changes to its nodes.

use glam::DAffine3;

use super::{
    changes::{Change, Changes, NodeChanges, ShadedPatch},
    flat::FlatInstance,
};
use crate::base::pose::LocalPose;
use crate::scene::visibility::Visibility;

/// Its matrices are `f32`, so a node that is this close to its rest pose is at rest.
const ROUNDING: f64 = 1e-5;

impl FlatInstance {
    /// What makes node entities look as it does.
    pub(crate) fn held_pose(&self) -> Vec<NodeChanges> {
        let (Some(pose), tree) = (&self.pose, &self.prefab.0.tree) else { return Vec::new() };
        let mut all = vec![Changes::default(); tree.len()];
        for (slot, changes) in all.iter_mut().enumerate() {
            let parent = tree.parent(slot).map_or(DAffine3::IDENTITY, |it| self.slot_pose(it));
            let (now, at_rest) = (self.slot_pose(slot), parent * tree.locals[slot].to_affine());
            let local = parent.inverse() * now;
            let tolerance = ROUNDING * (1.0 + now.translation.abs().max_element());
            if local.is_finite() && !now.abs_diff_eq(at_rest, tolerance) {
                changes.local = Change::to(&Some(LocalPose::from_affine(local)));
            }
        }
        for (slot, weights) in &pose.weights {
            all[*slot as usize].weights = Change::Set(weights.iter().copied().map(Some).collect());
        }
        for &(slot, is_shown) in self.driven_visibility() {
            let visibility = if is_shown { Visibility::Shown } else { Visibility::Hidden };
            all[slot as usize].visibility = Change::Set(visibility);
        }
        for driven in pose.driven.iter() {
            for &(slot, at) in &driven.materials {
                let (changes, copy) = (&mut all[slot as usize], &driven.copies[at].copy);
                changes.shaded =
                    Change::Set(ShadedPatch { geometry: None, material: Some(copy.id()) });
                changes.held.push(copy.clone().into());
            }
        }
        let changed = all.into_iter().enumerate().filter(|(_, changes)| !changes.is_empty());
        changed.map(|(slot, changes)| NodeChanges { path: tree.path_to(slot), changes }).collect()
    }
}
