//! Authored levels of detail that a file gives as whole subtrees.

use glam::DVec3;

use crate::base::{bounds::Aabb, hash::FastMap};
use crate::scene::{DetailLevel, DetailRange, Mesh, SceneBundle};

/// Subtrees that take turns.
pub(crate) struct LevelGroup {
    pub node: usize,
    /// The top node of each level, the finest first. The first is `node` or a child of it.
    pub levels: Vec<usize>,
    pub ends: LevelEnds,
}

/// For each level, where it gives way to the next. The last is shown without end if it has none.
pub(crate) enum LevelEnds {
    /// In metres.
    Distances(Vec<f32>),
    /// As shares of the view's height. Missing ones are halves of those before.
    ScreenSizes(Vec<f32>),
}

/// The ranges of `count` levels of a group whose diameter is `size`, where each is shown down to
/// its entry in `ends`. A missing end is half of the one before, or 0 for the last level.
pub(crate) fn screen_ranges(size: f32, ends: &[f32], count: usize) -> Vec<DetailRange> {
    let mut max = None::<f32>;
    let range = |level: usize| {
        let fallback = if level + 1 < count { max.unwrap_or(1.0) / 2.0 } else { 0.0 };
        let given = ends.get(level).copied().filter(|end| end.is_finite());
        let min = given.unwrap_or(fallback).clamp(0.0, max.unwrap_or(f32::MAX));
        DetailRange::ScreenSize { size, min, max: max.replace(min) }
    };
    (0..count).map(range).collect()
}

impl LevelEnds {
    fn ranges(&self, size: f32, count: usize) -> Vec<DetailRange> {
        let ends = match self {
            Self::ScreenSizes(ends) => return screen_ranges(size, ends, count),
            Self::Distances(ends) => ends,
        };
        let mut start = 0.0_f32;
        let range = |level: usize| {
            let min = start;
            let max = ends.get(level).map(|end| end.max(min).min(f32::MAX));
            start = max.unwrap_or(f32::MAX);
            DetailRange::Distance { min, max }
        };
        (0..count).map(range).collect()
    }
}

/// The boxes around meshes. Each geometry is measured once, and must outlive this.
#[derive(Default)]
pub(crate) struct MeshBounds(FastMap<usize, Option<Aabb>>);

impl MeshBounds {
    pub fn of(&mut self, mesh: &Mesh) -> Option<Aabb> {
        let boxes = mesh.primitives.iter().filter_map(|primitive| {
            let address = std::sync::Arc::as_ptr(&primitive.geometry).addr();
            *self.0.entry(address).or_insert_with(|| primitive.geometry.bounds())
        });
        boxes.reduce(Aabb::union)
    }
}

impl SceneBundle {
    /// For each node, the box around its mesh and all below it, in its own space.
    pub(crate) fn subtree_bounds(&self) -> Vec<Option<Aabb>> {
        let mut measured = MeshBounds::default();
        let meshes: Vec<_> = self.meshes.iter().map(|mesh| measured.of(mesh)).collect();
        let mut boxes: Vec<_> = self.nodes.iter().map(|node| *meshes.get(node.mesh?)?).collect();
        for index in self.parents_first().into_iter().rev() {
            let node = &self.nodes[index];
            let Some((own, parent)) = boxes[index].zip(node.parent) else { continue };
            let own = own.transformed(&node.local.to_affine());
            boxes[parent] = Some(boxes[parent].map_or(own, |above| above.union(own)));
        }
        boxes
    }

    /// Puts each node with a mesh that lies in a level of `groups` into that level.
    pub(crate) fn assign_levels(&mut self, groups: &[LevelGroup]) {
        if groups.is_empty() {
            return;
        }
        let boxes = self.subtree_bounds();
        // For the top node of each level: its group's index, and the level.
        let mut tops = FastMap::<usize, Vec<(usize, DetailLevel)>>::default();
        for (index, group) in groups.iter().enumerate() {
            let Aabb { min, max } =
                boxes[group.node].unwrap_or(Aabb { min: DVec3::ZERO, max: DVec3::ZERO });
            let ranges = group.ends.ranges(min.distance(max) as f32, group.levels.len());
            for (level, (&top, range)) in (0..).zip(group.levels.iter().zip(ranges)) {
                let detail = DetailLevel::new(group.node, level, range);
                let detail = detail.with_center(min.midpoint(max).as_vec3());
                tops.entry(top).or_default().push((index, detail));
            }
        }
        let mut level_of = vec![None; self.nodes.len()];
        // The level that each group as a whole lies in.
        let mut around = vec![None; groups.len()];
        for index in self.parents_first() {
            let node = &mut self.nodes[index];
            let mut current = node.parent.and_then(|parent| level_of[parent]);
            let mut starts = tops.remove(&index).unwrap_or_default();
            // A node may be a coarser level of one group, and start a group of its own.
            starts.sort_by_key(|(_, detail)| detail.level == 0);
            for (group, detail) in starts {
                let outer = *around[group].get_or_insert(current);
                current = Some(outer.map_or(detail, |outer| within(detail, outer)));
            }
            level_of[index] = current;
            node.detail = current.filter(|_| node.mesh.is_some());
        }
    }
}

/// `inner`, shown only while `outer` is. Ranges of different kinds are compared in a view of 60°.
fn within(inner: DetailLevel, outer: DetailLevel) -> DetailLevel {
    // Turns a share of the view into a distance, and a distance into a share.
    let invert = |size: f32, (min, max): (f32, f32)| {
        let fills_view_at = size.max(f32::MIN_POSITIVE) * 0.75_f32.sqrt();
        (fills_view_at / max, fills_view_at / min)
    };
    let distances = match outer.range {
        DetailRange::Distance { .. } => outer.range.limits(),
        DetailRange::ScreenSize { size, .. } => invert(size, outer.range.limits()),
    };
    let overlap = |(low, high): (f32, f32)| {
        let (min, max) = inner.range.limits();
        (min.max(low).min(f32::MAX), Some(max.min(high)).filter(|max| max.is_finite()))
    };
    let range = match inner.range {
        DetailRange::Distance { .. } => {
            let (min, max) = overlap(distances);
            DetailRange::Distance { min, max }
        }
        DetailRange::ScreenSize { size, .. } => {
            let (min, max) = overlap(invert(size, distances));
            DetailRange::ScreenSize { size, min, max }
        }
    };
    DetailLevel { level: inner.level.saturating_add(outer.level), range, ..inner }
}
