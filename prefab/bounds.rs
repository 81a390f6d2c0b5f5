//! Boxes that hold a model's vertices in any pose.

use std::sync::Arc;

use glam::{Affine3A, DAffine3};
use hecs::World;

use super::{
    compile::Compiled,
    components::{MeshSkin, ShadedGeometry},
    instance::PrefabInstance,
    tree::NO_SLOT,
};
use crate::base::{bounds::Aabb, pose::Transform64};
use crate::platform::locks::Mutex;
use crate::scene::extent::{Extent, grow};

#[derive(Default)]
pub(crate) struct Bounds {
    /// Each holds, in its slot's space, the vertices that follow that slot. `NO_SLOT` is the placement.
    boxes: Vec<(u32, Aabb)>,
    /// Around all of them in the rest pose, in the placement's space.
    pub at_rest: Option<Aabb>,
}

/// A prefab's bounds, with the revision of its geometry that they are for.
#[derive(Default)]
pub(crate) struct CachedBounds(Mutex<(u64, Arc<Bounds>)>);

impl CachedBounds {
    /// For the geometry that `prefab` was compiled with.
    pub fn of(prefab: &Compiled) -> Self {
        let extents =
            prefab.seen().map(|it| (it.slot as usize, prefab.primitive(it).extent.clone()));
        Self(Mutex::new((0, Arc::new(Bounds::of(prefab, extents)))))
    }

    pub fn byte_size(&self) -> usize {
        size_of_val(&*self.0.lock().1.boxes)
    }
}

impl Bounds {
    /// Around all the boxes, given the world poses of the placement and of the slots that are there.
    pub fn posed(
        &self,
        placement: &DAffine3,
        pose_of: impl Fn(usize) -> Option<DAffine3>,
    ) -> Option<Aabb> {
        let boxes = self.boxes.iter().filter_map(|&(slot, bounds)| {
            let pose = if slot == NO_SLOT { *placement } else { pose_of(slot as usize)? };
            Some(bounds.transformed(&pose))
        });
        boxes.reduce(Aabb::union)
    }

    /// `drawn` has each slot that draws, with the extent of what it draws.
    fn of(prefab: &Compiled, drawn: impl Iterator<Item = (usize, Arc<Extent>)>) -> Self {
        let (tree, mut unposed) = (&prefab.tree, None);
        let mut by_slot = vec![None; tree.len()];
        for (slot, extent) in drawn {
            let is_skinned = extent.skinnable && prefab.columns.value::<MeshSkin>(slot).is_some();
            let Some(skin) = prefab.node(slot).skin.filter(|_| is_skinned) else {
                if let Some(all) = extent.all {
                    grow(&mut by_slot[slot], all);
                }
                continue;
            };
            let skin = &prefab.model.skins[skin].1;
            for &(joint, reach) in &extent.by_joint {
                if let Some(slot) = skin.joints.get(joint).and_then(|&node| tree.slot_of(node)) {
                    grow(&mut by_slot[slot], reach.transformed(&widen(&skin.inverse_binds[joint])));
                }
            }
            if let Some(unweighted) = extent.unweighted {
                grow(&mut unposed, unweighted);
            }
        }
        let boxes = (0..).zip(by_slot).chain([(NO_SLOT, unposed)]);
        let boxes: Vec<_> = boxes.filter_map(|(slot, bounds)| Some((slot, bounds?))).collect();
        let at_rest = |&(slot, bounds): &(u32, Aabb)| {
            tree.rests.get(slot as usize).map_or(bounds, |rest| bounds.transformed(rest))
        };
        Self { at_rest: boxes.iter().map(at_rest).reduce(Aabb::union), boxes }
    }
}

impl Compiled {
    /// For its geometry as that is now.
    pub fn bounds(&self) -> Arc<Bounds> {
        let extents = &self.model.extents;
        let (revision, mut cached) = (extents.revision(), self.cached_bounds.0.lock());
        if std::mem::replace(&mut cached.0, revision) != revision {
            let mut primitives = self.seen().map(|drawn| self.primitive(drawn));
            if primitives.any(|primitive| extents.was_replaced(primitive.geometry.id())) {
                cached.1 = Arc::new(Bounds::of(self, self.current_extents()));
            }
        }
        cached.1.clone()
    }

    fn current_extents(&self) -> impl Iterator<Item = (usize, Arc<Extent>)> {
        self.seen().map(|drawn| {
            let (primitive, extents) = (self.primitive(drawn), &self.model.extents);
            let id = primitive.geometry.id();
            let edited = extents.was_replaced(id).then(|| extents.of(id)).flatten();
            (drawn.slot as usize, edited.unwrap_or_else(|| primitive.extent.clone()))
        })
    }
}

impl PrefabInstance {
    /// A box in the world around what it draws, for morph weights from 0 to 1; it need not be the
    /// tightest. It follows edits of the geometry, and geometry that you give a node.
    ///
    /// It reads each node's `ShadedGeometry` and, once nodes are edited, their poses.
    pub fn bounds(&self, world: &World) -> Option<Aabb> {
        let bounds =
            self.bounds_with_own_geometry(world).unwrap_or_else(|| self.prefab().0.bounds());
        if self.edits.is_none() {
            return Some(bounds.at_rest?.transformed(&self.pose(world)));
        }
        bounds.posed(&self.pose(world), |slot| {
            Some(world.get::<&Transform64>(self.at(slot)?).ok()?.0)
        })
    }

    /// `None` if no node draws other geometry than the model gives it.
    fn bounds_with_own_geometry(&self, world: &World) -> Option<Arc<Bounds>> {
        let (prefab, drawing) = (&self.prefab().0, world.view::<&ShadedGeometry>());
        let mut of_model =
            prefab.columns.of::<ShadedGeometry>().filter(|it| !prefab.is_unseen(it.0)).peekable();
        let swapped = self.record.entities().iter().enumerate().filter_map(|(slot, &node)| {
            let own = of_model.next_if(|(drawn, _)| *drawn == slot).map(|(_, it)| it.geometry);
            let geometry = drawing.get(node)?.geometry;
            (Some(geometry) != own).then_some((slot, geometry))
        });
        let swapped: Vec<_> = swapped.collect();
        if swapped.is_empty() {
            return None;
        }
        let kept = prefab.current_extents();
        let kept = kept.filter(|(slot, _)| swapped.binary_search_by_key(slot, |it| it.0).is_err());
        let extents = &prefab.model.extents;
        let given =
            swapped.iter().filter_map(|&(slot, geometry)| Some((slot, extents.of(geometry)?)));
        Some(Arc::new(Bounds::of(prefab, kept.chain(given))))
    }
}

fn widen(affine: &Affine3A) -> DAffine3 {
    DAffine3::from_cols_array(&affine.to_cols_array().map(f64::from))
}
