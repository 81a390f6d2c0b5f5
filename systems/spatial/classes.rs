//! Rows that differ only in their poses. A view sorts what it finds by class, and then filters and
//! batches whole classes, so that it reads nothing else of a row.

use std::ops::Index;

use glam::DAffine3;

use super::{index::longest_axis, shapes::Shapes};
use crate::assets::Assets;
use crate::base::{bounds::Aabb, hash::FastMap};
use crate::scene::Geometry;
use crate::store::AssetId;
use crate::systems::extract::for_index::RowLook;

#[derive(Clone, Copy)]
pub(super) struct Class {
    pub look: RowLook,
    /// Of the geometry at rest. `None` if it has no vertices.
    pub bounds: Option<Aabb>,
    /// Whether its geometry has generated levels of detail.
    pub has_lods: bool,
    /// Whether its geometry has changed since. Its rows are about to leave it.
    pub is_outdated: bool,
    /// 0 for a free index.
    rows: u32,
}

#[derive(Default)]
pub(super) struct Classes {
    list: Vec<Class>,
    /// By class: whether a view chooses a level for each of its rows. It is apart from the rest,
    /// since a view reads it for each row.
    pub has_levels: Vec<bool>,
    by_look: FastMap<RowLook, u32>,
    free: Vec<u32>,
}

impl Class {
    #[inline]
    pub fn geometry(&self) -> AssetId<Geometry> {
        self.look.shaded.geometry
    }

    /// The largest coordinate of its geometry, if nothing but its box depends on a row's pose.
    pub fn reach(&self) -> Option<f32> {
        let is_plain = !self.look.is_deformed && !self.look.is_authored_level;
        let Aabb { min, max } = self.bounds.filter(|_| is_plain)?;
        Some(min.abs().max(max.abs()).max_element() as f32)
    }

    /// The scale of a rigid row's entry, which only generated levels need.
    #[inline]
    pub fn scale_at(&self, pose: &DAffine3) -> f32 {
        if self.has_lods { longest_axis(pose) as f32 } else { 0.0 }
    }

    /// Whether a view with these layers draws its rows.
    #[inline]
    pub fn is_drawn(&self, layers: u32, in_shadows: bool) -> bool {
        let flags = self.look.flags;
        let is_in_pass = if in_shadows { flags.casts_shadow } else { !flags.shadows_only };
        // A node that has left its model has no range any more.
        let is_stray = self.look.is_coarser_level && !self.look.is_authored_level;
        is_in_pass && !is_stray && !self.look.is_hidden && flags.layers & layers != 0
    }

    /// Whether a ray or a region with these layers meets its rows.
    #[inline]
    pub fn is_picked(&self, layers: u32) -> bool {
        self.is_drawn(layers, false) && !self.look.is_coarser_level
    }
}

impl Classes {
    /// Counts one more row with this look, and returns its class.
    pub fn add_row(&mut self, look: RowLook, shapes: &mut Shapes, assets: &Assets) -> u32 {
        let index = *self.by_look.entry(look).or_insert_with(|| {
            let shape = shapes.measure(look.shaded.geometry, assets);
            let class = Class {
                look,
                bounds: shape.bounds.as_ref().map(|bounds| bounds.rest),
                has_lods: !shape.errors.is_empty(),
                is_outdated: false,
                rows: 0,
            };
            let index = self.free.pop().unwrap_or_else(|| {
                self.list.push(class);
                self.has_levels.push(false);
                self.list.len() as u32 - 1
            });
            self.list[index as usize] = class;
            self.has_levels[index as usize] = class.has_lods || look.is_authored_level;
            index
        });
        self.list[index as usize].rows += 1;
        index
    }

    pub fn remove_row(&mut self, index: u32) {
        let class = &mut self.list[index as usize];
        class.rows -= 1;
        if class.rows == 0 {
            self.free.push(index);
            if !class.is_outdated {
                self.by_look.remove(&class.look);
            }
        }
    }

    /// Marks the classes whose shapes have been dropped, and returns whether there are any.
    pub fn mark_outdated(&mut self, shapes: &Shapes) -> bool {
        let before = self.by_look.len();
        self.by_look.retain(|look, &mut index| {
            let is_outdated = shapes.get(look.shaded.geometry.index()).is_none();
            self.list[index as usize].is_outdated = is_outdated;
            !is_outdated
        });
        self.by_look.len() < before
    }
}

impl Index<u32> for Classes {
    type Output = Class;

    #[inline]
    fn index(&self, index: u32) -> &Class {
        &self.list[index as usize]
    }
}
