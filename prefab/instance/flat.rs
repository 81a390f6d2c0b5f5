//! A placement that has no node entities.

use std::{
    fmt,
    ops::Range,
    sync::{
        Arc, Weak,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use glam::{Affine3A, DAffine3};
use hecs::Component;
use smallvec::SmallVec;

use super::{changes::baseline::SceneEntity, driven::DrivenValues};
use crate::animation::binding::Binding;
use crate::base::{bounds::Aabb, pose::Transform64};
use crate::prefab::{
    Prefab,
    compile::Compiled,
    components::{MeshSkin, MorphWeights, Overrides, SGMesh, ShadedGeometry},
    shared::{Shared, shareable},
};
use crate::scene::{DrawFlags, Skin};
use crate::store::AssetId;

/// The component of a [`Flat`](crate::Flat) placement once its model is there. What it says of poses
/// is as of the last animate stage. Without its [`Animator`](crate::Animator), it keeps the last pose.
pub struct FlatInstance {
    /// Behind a count that a burst of placements can raise once.
    pub(crate) prefab: Shared<Prefab>,
    /// Of the prefab's [`FlatDraws`], so that a frame follows no pointer for a prop.
    draws_serial: u32,
    /// `None` until a clip has posed it.
    pub(crate) pose: Option<Box<FlatPose>>,
}

shareable!(Prefab);

/// What clips have made of a flat placement. The animate stage writes it.
#[derive(Default)]
pub(crate) struct FlatPose {
    /// By slot, in the placement's space.
    pub nodes: Vec<Affine3A>,
    /// The same in `f64`, for a model that is sheared or too large for `f32`. Otherwise empty.
    pub exact_nodes: Vec<DAffine3>,
    /// For all of the prefab's palette.
    pub joints: Vec<Affine3A>,
    /// The slots whose morph weights clips drive, in rising order, each with all its weights.
    pub weights: Vec<(u32, Vec<f32>)>,
    /// What clips show and hide, and its own materials. `None` until a clip has value channels.
    pub driven: Option<Box<DrivenValues>>,
    /// Rises whenever any of the above is written.
    pub revision: u32,
    /// The clips that it was made from, each with its time and weight.
    pub clips: SmallVec<[(Arc<Binding>, f32, f32); 2]>,
    /// If it was made from layers or IK instead, the slots that those moved.
    pub layered_slots: Option<Range<usize>>,
}

impl FlatInstance {
    #[inline]
    pub(crate) fn new(prefab: Shared<Prefab>) -> Self {
        Self { draws_serial: prefab.0.flat_draws().serial, prefab, pose: None }
    }

    /// The version of the model that is placed.
    pub fn prefab(&self) -> &Prefab {
        &self.prefab
    }

    /// The pose, in the placement's space, of the node with this index in the file; `None` if the
    /// node is not in the placed scene. Multiply the placement's `Transform64` by it for the world's.
    pub fn pose(&self, node: usize) -> Option<DAffine3> {
        Some(self.slot_pose(self.prefab.0.tree.slot_of(node)?))
    }

    /// Like [`pose`](Self::pose), for the first node with this name, or at this [path](Prefab::find).
    pub fn pose_of(&self, name_or_path: &str) -> Option<DAffine3> {
        Some(self.slot_pose(self.prefab.0.tree.find(name_or_path)?))
    }

    /// As [`PrefabInstance::joints`](crate::PrefabInstance::joints).
    pub fn joints(&self, skin: AssetId<Skin>) -> Option<&[Affine3A]> {
        let palette = &self.prefab.0.palette;
        let all = self.pose.as_ref().map_or(&palette.rest, |pose| &pose.joints);
        all.get(palette.range(skin)?)
    }

    /// The nodes that the model gives a `C`, each as its index in the file, its [`pose`](Self::pose)
    /// and that component: a light, a camera, colliders, extras, or one of yours from a node rule.
    pub fn components<C: Component>(&self) -> impl Iterator<Item = (usize, DAffine3, &C)> {
        let Compiled { tree, columns, .. } = &*self.prefab.0;
        columns.of().map(|(slot, it)| (tree.nodes[slot] as usize, self.slot_pose(slot), it))
    }

    /// A box in the world around what its file shows, given the placement's pose.
    pub fn bounds(&self, placement: &Transform64) -> Option<Aabb> {
        let bounds = self.prefab.0.bounds();
        if self.pose.is_none() {
            return Some(bounds.at_rest?.transformed(placement));
        }
        bounds.posed(placement, |slot| Some(placement.0 * self.slot_pose(slot)))
    }

    /// In the placement's space.
    #[inline(always)]
    pub(crate) fn slot_pose(&self, slot: usize) -> DAffine3 {
        match &self.pose {
            Some(pose) if pose.exact_nodes.is_empty() => pose.nodes[slot].as_daffine3(),
            Some(pose) => pose.exact_nodes[slot],
            None => self.prefab.0.tree.rests[slot],
        }
    }

    pub(crate) fn slot_weights(&self, slot: usize) -> &[f32] {
        let driven = self.pose.as_ref().map_or(&[][..], |pose| &pose.weights);
        match driven.binary_search_by_key(&slot, |(slot, _)| *slot as usize) {
            Ok(at) => &driven[at].1,
            Err(_) => self.prefab.0.columns.value::<MorphWeights>(slot).map_or(&[], |rest| rest),
        }
    }

    #[inline]
    pub(crate) fn driven(&self) -> Option<&DrivenValues> {
        self.pose.as_ref()?.driven.as_deref()
    }

    #[inline]
    pub(crate) fn driven_visibility(&self) -> &[(u32, bool)] {
        self.driven().map_or(&[], |driven| &driven.shown)
    }

    /// What it draws, given its overrides.
    #[inline(always)]
    pub(crate) fn draws<'a>(&'a self, overrides: Option<&'a FlatOverrides>) -> &'a FlatDraws {
        overrides.map_or_else(|| self.prefab.0.flat_draws(), |it| &it.draws)
    }

    /// The serial of those draws.
    #[inline(always)]
    pub(crate) fn draws_serial(&self, overrides: Option<&FlatOverrides>) -> u32 {
        overrides.map_or(self.draws_serial, |it| it.draws.serial)
    }

    /// Whether one of `draws` is hidden by its node or one above, as the model or a clip has it.
    #[inline]
    pub(crate) fn hides(&self, draws: &FlatDraws, draw: &FlatDraw) -> bool {
        match self.driven_visibility() {
            [] => draw.is_hidden,
            _ => self.hides_slot(draws, draw.slot),
        }
    }

    /// Like [`hides`](Self::hides), for any node.
    pub(crate) fn hides_slot(&self, draws: &FlatDraws, slot: u32) -> bool {
        let (driven, tree) = (self.driven_visibility(), &self.prefab.0.tree);
        if driven.is_empty() && draws.hidden_nodes.is_empty() {
            return false;
        }
        let mut upwards = std::iter::successors(Some(slot as usize), |&it| tree.parent(it));
        upwards.any(|slot| match driven.binary_search_by_key(&slot, |it| it.0 as usize) {
            Ok(at) => !driven[at].1,
            Err(_) => draws.hides_node(slot as u32),
        })
    }

    /// Differs from the last one whenever the pose does. `None` at rest.
    #[inline]
    pub(crate) fn revision(&self) -> Option<u32> {
        self.pose.as_ref().map(|pose| pose.revision)
    }
}

impl fmt::Debug for FlatInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FlatInstance").field("prefab", self.prefab()).finish_non_exhaustive()
    }
}

/// What a flat placement draws.
pub(crate) struct FlatDraws {
    pub list: Vec<FlatDraw>,
    pub has_skins: bool,
    /// The slots that are hidden themselves, in rising order.
    hidden_nodes: Vec<u32>,
    /// Never 0. It repeats only after 2^31 lists.
    pub serial: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct FlatDraw {
    pub slot: u32,
    pub shaded: ShadedGeometry,
    pub skin: Option<AssetId<Skin>>,
    /// The slot whose morph weights it uses.
    pub weights_slot: Option<u32>,
    /// Whether its rest pose is the placement's own.
    pub is_at_origin: bool,
    /// Whether it is, or lies below, one of the hidden nodes.
    pub is_hidden: bool,
    pub is_coarser_level: bool,
    pub flags: DrawFlags,
}

impl FlatDraws {
    pub fn new(prefab: &Compiled, mut list: Vec<FlatDraw>, hidden_nodes: Vec<u32>) -> Self {
        static NEXT_SERIAL: AtomicU32 = AtomicU32::new(1);
        let is_hidden = prefab.below_any(&hidden_nodes);
        list.iter_mut().for_each(|draw| draw.is_hidden = is_hidden[draw.slot as usize]);
        let has_skins = list.iter().any(|draw| draw.skin.is_some());
        Self { list, has_skins, hidden_nodes, serial: NEXT_SERIAL.fetch_add(2, Relaxed) }
    }

    /// Whether this slot is hidden itself, where no clip says otherwise.
    pub fn hides_node(&self, slot: u32) -> bool {
        self.hidden_nodes.binary_search(&slot).is_ok()
    }

    /// Its draw, if it has just one, which is shown and needs nothing but the placement's pose.
    #[inline]
    pub fn only_plain_draw(&self) -> Option<&FlatDraw> {
        let [draw] = &self.list[..] else { return None };
        let is_rigid = draw.is_at_origin && draw.skin.is_none() && draw.weights_slot.is_none();
        (is_rigid && !draw.is_hidden && !draw.is_coarser_level).then_some(draw)
    }
}

/// On a flat placement with [`Overrides`]: what it draws by them. It keeps their materials loaded.
pub(crate) struct FlatOverrides {
    pub draws: FlatDraws,
    /// What `draws` was worked out from.
    pub overrides: Overrides,
    pub prefab: Weak<Compiled>,
    pub materials_loaded: usize,
}

impl Compiled {
    /// A nested model needs an entity to be placed at, and so does what a scene says of its nodes.
    pub fn can_be_flat(&self) -> bool {
        self.columns.of::<SGMesh>().next().is_none()
            && self.columns.of::<SceneEntity>().next().is_none()
    }

    /// What a flat placement with no overrides draws.
    #[inline]
    pub fn flat_draws(&self) -> &FlatDraws {
        self.flat_draws.get_or_init(|| {
            let draws = self.columns.of::<ShadedGeometry>().map(|(slot, &shaded)| {
                let node = self.tree.slot_of(self.tree.nodes[slot] as usize).unwrap_or(slot);
                FlatDraw {
                    slot: slot as u32,
                    shaded,
                    skin: self.columns.value::<MeshSkin>(slot).map(|skin| skin.skin),
                    weights_slot: self.columns.value::<MorphWeights>(node).map(|_| node as u32),
                    is_at_origin: self.tree.rests[slot] == DAffine3::IDENTITY,
                    is_hidden: false,
                    is_coarser_level: self.node(slot).is_coarser_level(),
                    flags: self.draw_flags(slot),
                }
            });
            FlatDraws::new(self, draws.collect(), self.hidden_nodes())
        })
    }
}
