//! Measuring the boxes that hold a geometry's vertices in any pose.

use glam::{Vec3, Vec3A};

use crate::base::bounds::Aabb;
use crate::scene::{Geometry, extent::Extent, influences_on};

impl Extent {
    pub fn of(geometry: &Geometry) -> Self {
        if let Some(summary) = geometry.summary() {
            return summary.extent.clone();
        }
        let sets: Vec<_> = geometry.influences().collect();
        let morphs: Vec<_> =
            geometry.morph_targets.iter().filter_map(|target| target.positions()).collect();
        let morph_offsets = geometry.morph_targets.iter().map(|target| {
            Aabb::around(target.positions()?.iter().map(|&offset| Vec3::from(offset).as_dvec3()))
        });
        let extent = Self {
            all: None,
            by_joint: Vec::new(),
            unweighted: None,
            skinnable: !sets.is_empty(),
            morph_offsets: morph_offsets.collect(),
        };
        if sets.is_empty() && morphs.is_empty() {
            return Self { all: geometry.bounds(), ..extent };
        }
        let (mut all, mut unweighted, mut by_joint) = (Growing::EMPTY, Growing::EMPTY, Vec::new());
        for (vertex, &position) in geometry.positions().iter().enumerate() {
            let mut bounds = Growing { min: position.into(), max: position.into() };
            for &offset in morphs.iter().filter_map(|offsets| offsets.get(vertex)) {
                bounds.min += Vec3A::from(offset).min(Vec3A::ZERO);
                bounds.max += Vec3A::from(offset).max(Vec3A::ZERO);
            }
            all.grow(bounds);
            let mut weighted = false;
            influences_on(&sets, vertex).for_each(|(joint, _)| {
                if joint >= by_joint.len() {
                    by_joint.resize(joint + 1, Growing::EMPTY);
                }
                by_joint[joint].grow(bounds);
                weighted = true;
            });
            if !weighted {
                unweighted.grow(bounds);
            }
        }
        let by_joint = by_joint.iter().enumerate();
        let by_joint = by_joint.filter_map(|(joint, it)| Some((joint, it.finish()?))).collect();
        Self { all: all.finish(), by_joint, unweighted: unweighted.finish(), ..extent }
    }
}

/// A box in `f32`, which grows with no branch.
#[derive(Clone, Copy)]
struct Growing {
    min: Vec3A,
    max: Vec3A,
}

impl Growing {
    const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    #[inline]
    fn grow(&mut self, by: Self) {
        self.min = self.min.min(by.min);
        self.max = self.max.max(by.max);
    }

    fn finish(self) -> Option<Aabb> {
        let bounds = Aabb { min: self.min.as_dvec3(), max: self.max.as_dvec3() };
        (self.min != Self::EMPTY.min).then_some(bounds)
    }
}
