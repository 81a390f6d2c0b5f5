//! The groups of authored levels of detail that have rows.
//!
//! The rows of a group share one measure, so that exactly the levels whose ranges hold it are shown.

use glam::{DAffine3, DVec3, Vec3};
use hecs::{Entity, World};

use super::{index::longest_axis, view::Detail};
use crate::base::{hash::FastMap, pose::Transform64};
use crate::prefab::instance::{PrefabInstance, flat::FlatInstance};
use crate::scene::{DetailLevel, DetailRange};

/// A row's place in a group.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub group: u32,
    min: f32,
    /// Infinite if there is none.
    max: f32,
}

impl Member {
    /// For a row that is in no group.
    pub const NONE: Self = Self { group: u32::MAX, min: 0.0, max: f32::INFINITY };

    #[inline]
    pub fn is_shown_at(&self, measure: f32) -> bool {
        (self.min..self.max).contains(&measure)
    }
}

/// What the rows of one group have in common. The floats are kept as bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    placement: Entity,
    /// Its index in the file.
    node: usize,
    center: [u32; 3],
    /// `None` if the measure is the distance.
    size: Option<u32>,
}

struct Group {
    key: Key,
    /// Its centre and its size in the world; `None` if a row of it has moved since they were read.
    in_world: Option<(DVec3, f64)>,
    /// 0 for a free index.
    rows: u32,
}

#[derive(Default)]
pub(super) struct Groups {
    list: Vec<Group>,
    by_key: FastMap<Key, u32>,
    free: Vec<u32>,
}

impl Groups {
    pub fn add_row(&mut self, placement: Entity, level: DetailLevel) -> Member {
        let size = match level.range {
            DetailRange::Distance { .. } => None,
            DetailRange::ScreenSize { size, .. } => Some(size.to_bits()),
        };
        let center = level.center.to_array().map(f32::to_bits);
        let key = Key { placement, node: level.group, center, size };
        let group = *self.by_key.entry(key).or_insert_with(|| {
            let index = self.free.pop().unwrap_or(self.list.len() as u32);
            let group = Group { key, in_world: None, rows: 0 };
            match self.list.get_mut(index as usize) {
                Some(unused) => *unused = group,
                None => self.list.push(group),
            }
            index
        });
        self.list[group as usize].rows += 1;
        let (min, max) = level.range.limits();
        Member { group, min, max }
    }

    pub fn remove_row(&mut self, member: Member) {
        let Some(group) = self.list.get_mut(member.group as usize) else { return };
        group.rows -= 1;
        if group.rows == 0 {
            self.by_key.remove(&group.key);
            self.free.push(member.group);
        }
    }

    #[inline]
    pub fn note_move(&mut self, member: Member) {
        if let Some(group) = self.list.get_mut(member.group as usize) {
            group.in_world = None;
        }
    }

    /// The distance or the share of the view that a group's ranges are compared with. It is finite,
    /// and not negative.
    #[inline]
    #[expect(clippy::manual_clamp, reason = "`clamp` keeps a NaN")]
    pub fn measure(&mut self, world: &World, group: u32, detail: &Detail) -> f32 {
        let Group { key, in_world, .. } = &mut self.list[group as usize];
        let (center, size) = *in_world.get_or_insert_with(|| {
            let pose = pose_of(world, key).unwrap_or(DAffine3::NAN);
            let center = Vec3::from(key.center.map(f32::from_bits)).as_dvec3();
            let size = f64::from(key.size.map_or(0.0, f32::from_bits));
            (pose.transform_point3(center), size * longest_axis(&pose))
        });
        let distance = center.distance(detail.eye);
        // A NaN gives the measure of what is nearest.
        match key.size {
            None => (distance / detail.range_scale).max(0.0).min(1e30) as f32,
            Some(_) => {
                (size * detail.share_at(distance) * detail.range_scale).min(1e30).max(0.0) as f32
            }
        }
    }
}

/// The world pose of a group's node; its placement's, if the node is gone or not in the scene.
#[cold]
fn pose_of(world: &World, &Key { placement, node, .. }: &Key) -> Option<DAffine3> {
    let placement = world.entity(placement).ok()?;
    let pose = placement.get::<&Transform64>()?.0;
    if let Some(flat) = placement.get::<&FlatInstance>() {
        return Some(pose * flat.pose(node).unwrap_or(DAffine3::IDENTITY));
    }
    let entity = placement.get::<&PrefabInstance>().and_then(|instance| instance.entity(node));
    Some(entity.and_then(|it| world.get::<&Transform64>(it).ok()).map_or(pose, |it| it.0))
}
