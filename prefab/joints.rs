//! Joint matrices: the prefab's for a placement at rest, and its own once it is posed.

use std::ops::Range;

use glam::{Affine3A, DAffine3};
use hecs::Entity;

use super::{compile::Compiled, components::MeshSkin, instance::PrefabInstance, tree::NO_SLOT};
use crate::animation::matrices::joint_matrices;
use crate::base::hash::FastMap;
use crate::scene::Skin;
use crate::store::AssetId;

/// The joints of all the skins that a prefab draws with, one skin after another.
#[derive(Default)]
pub(crate) struct Palette {
    ranges: FastMap<AssetId<Skin>, Range<usize>>,
    /// The skin that comes first, and its number of joints. Most models have no other.
    first: Option<(AssetId<Skin>, usize)>,
    slots: Vec<u32>,
    inverse_binds: Vec<Affine3A>,
    pub rest: Vec<Affine3A>,
}

impl Palette {
    pub fn of(prefab: &Compiled) -> Self {
        let (mut palette, tree) = (Self::default(), &prefab.tree);
        for (slot, drawn) in prefab.columns.of::<MeshSkin>() {
            let index = prefab.model.nodes[tree.nodes[slot] as usize].skin;
            let Some(index) = index.filter(|_| !palette.ranges.contains_key(&drawn.skin)) else {
                continue;
            };
            let (skin, start) = (&prefab.model.skins[index].1, palette.len());
            for (&joint, bind) in skin.joints.iter().zip(&skin.inverse_binds) {
                let slot = tree.slot_of(joint);
                palette.slots.push(slot.map_or(NO_SLOT, |slot| slot as u32));
                palette.inverse_binds.push(*bind);
                palette
                    .rest
                    .push(slot.map_or(*bind, |slot| tree.rests[slot].as_affine3a() * *bind));
            }
            palette.first.get_or_insert((drawn.skin, palette.slots.len()));
            palette.ranges.insert(drawn.skin, start..palette.len());
        }
        palette
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Where a skin's joints are among [`PrefabInstance::all_joints`].
    #[inline]
    pub fn range(&self, skin: AssetId<Skin>) -> Option<Range<usize>> {
        match self.first {
            Some((first, count)) if first == skin => Some(0..count),
            _ => self.ranges.get(&skin).cloned(),
        }
    }

    /// Makes `joints` the matrices for `nodes`, which are by slot and in the placement's space.
    #[inline]
    pub fn compute(&self, nodes: &[Affine3A], joints: &mut Vec<Affine3A>) {
        joints.resize(self.len(), Affine3A::IDENTITY);
        joint_matrices(nodes, &self.slots, &self.inverse_binds, joints);
    }

    pub fn byte_size(&self) -> usize {
        self.len() * (size_of::<u32>() + 2 * size_of::<Affine3A>())
    }
}

impl PrefabInstance {
    /// The joint matrices for the skin of one of its [`MeshSkin`]s, as of the last propagate stage;
    /// `None` for any other skin. Each goes from the mesh's space to the placement's, so draw the
    /// mesh with these and the placement's pose. This only looks them up.
    pub fn joints(&self, skin: AssetId<Skin>) -> Option<&[Affine3A]> {
        Some(&self.all_joints()[self.prefab().0.palette.range(skin)?])
    }

    /// The matrices for all of its prefab's [`Palette`].
    pub(crate) fn all_joints(&self) -> &[Affine3A] {
        match &self.edits {
            Some(edits) if !edits.joints.is_empty() => &edits.joints,
            _ => &self.prefab().0.palette.rest,
        }
    }

    /// Whether its joints may have moved against it since they were computed.
    #[inline]
    pub(crate) fn joints_are_stale(&self) -> bool {
        self.edits.as_ref().is_some_and(|edits| edits.joints_stale)
            && self.prefab().0.palette.len() > 0
    }

    /// Computes the matrices from the poses of all its slots in its own space.
    #[inline]
    pub(crate) fn compute_joints_from_model(&mut self, nodes: &[Affine3A]) {
        let Some(edits) = &mut self.edits else { return };
        self.record.prefab.0.palette.compute(nodes, &mut edits.joints);
        edits.joints_stale = false;
        edits.joints_wait = false;
    }

    /// Computes the matrices from the nodes' world poses, which must be up to date.
    #[inline]
    pub(crate) fn compute_joints(
        &mut self,
        placement: &DAffine3,
        mut pose_of: impl FnMut(Entity) -> Option<DAffine3>,
    ) {
        let to_placement = placement.inverse();
        self.edits_mut().joints_stale = false;
        if self.prefab().0.palette.len() == 0 {
            return;
        }
        // A placement with a scale of 0 has no inverse. Its joints wait until it moves again.
        self.edits_mut().joints_wait = !to_placement.is_finite();
        if !to_placement.is_finite() {
            return;
        }
        let mut joints = std::mem::take(&mut self.edits_mut().joints);
        let Palette { slots, inverse_binds, rest, .. } = &self.prefab().0.palette;
        joints.clear();
        joints.extend(slots.iter().zip(inverse_binds).zip(rest).map(|((&slot, bind), rest)| {
            let node = if slot == NO_SLOT { None } else { self.at(slot as usize) };
            let pose = node.and_then(&mut pose_of);
            pose.map_or(*rest, |pose| (to_placement * pose).as_affine3a() * *bind)
        }));
        self.edits_mut().joints = joints;
    }
}
