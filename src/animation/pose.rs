//! Local poses in `f32`, stored a component at a time, so that eight nodes are one operation.

use glam::{DQuat, DVec3};

use super::rotation_mean::RotationSample;
use crate::base::pose::LocalPose;
use crate::platform::simd::{LANES, Lanes};

/// The local poses of the slots `8 * n..8 * n + 8`, a slot in each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PoseGroup {
    pub translation: [Lanes; 3],
    pub rotation: [Lanes; 4],
    pub scale: [Lanes; 3],
}

/// Which properties of a group's nodes are driven, as a bit for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Driven {
    pub translation: u8,
    pub rotation: u8,
    pub scale: u8,
}

impl Driven {
    /// The lanes that have any property driven.
    #[inline]
    pub fn lanes(self) -> u8 {
        self.translation | self.rotation | self.scale
    }

    /// What it drives and `other` does not.
    pub fn without(self, other: Self) -> Self {
        Self {
            translation: self.translation & !other.translation,
            rotation: self.rotation & !other.rotation,
            scale: self.scale & !other.scale,
        }
    }

    /// Gives the driven properties of one lane their rest values.
    pub fn return_to_rest(self, lane: usize, local: &mut LocalPose, rest: &LocalPose) {
        if self.translation >> lane & 1 != 0 {
            local.translation = rest.translation;
        }
        if self.rotation >> lane & 1 != 0 {
            local.rotation = rest.rotation;
        }
        if self.scale >> lane & 1 != 0 {
            local.scale = rest.scale;
        }
    }
}

/// The lanes whose bits are set, in rising order.
#[inline(always)]
pub(crate) fn lanes_of(mut bits: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lane)
    })
}

impl PoseGroup {
    /// For up to eight poses. Shear is left out, and spare lanes hold the identity.
    pub fn of(locals: &[LocalPose]) -> Self {
        let mut group = Self::default();
        for lane in 0..LANES {
            let local = locals.get(lane).unwrap_or(&LocalPose::IDENTITY);
            set_lane(&mut group.translation, lane, local.translation.as_vec3().to_array());
            set_lane(
                &mut group.rotation,
                lane,
                local.rotation.as_quat().to_array().map(without_noise),
            );
            set_lane(&mut group.scale, lane, local.scale.as_vec3().to_array());
        }
        group
    }

    /// Writes the driven properties of one lane to `local`. The others keep their `f64` values.
    #[inline(always)]
    pub fn write_driven(&self, driven: Driven, lane: usize, local: &mut LocalPose) {
        let number = |lanes: &Lanes| f64::from(lanes.0[lane % LANES]);
        if driven.translation >> lane & 1 != 0 {
            let [x, y, z] = &self.translation;
            local.translation = DVec3::new(number(x), number(y), number(z));
        }
        if driven.rotation >> lane & 1 != 0 {
            let [x, y, z, w] = &self.rotation;
            local.rotation = DQuat::from_xyzw(number(x), number(y), number(z), number(w));
        }
        if driven.scale >> lane & 1 != 0 {
            let [x, y, z] = &self.scale;
            local.scale = DVec3::new(number(x), number(y), number(z));
        }
    }
}

/// A component of a unit quaternion, or 0 if it is too small to turn anything. Exporters leave such
/// noise, and its products are subnormal numbers, on which CPUs are slow.
pub(super) fn without_noise(component: f32) -> f32 {
    if component.abs() < 1e-10 { 0.0 } else { component }
}

#[inline(always)]
pub(crate) fn set_lane<const N: usize>(components: &mut [Lanes; N], lane: usize, value: [f32; N]) {
    for (lanes, number) in components.iter_mut().zip(value) {
        lanes.0[lane] = number;
    }
}

/// A model's pose when no clip plays.
pub(crate) struct RestPose {
    pub groups: Vec<PoseGroup>,
    /// Whether the groups lose something: a node is sheared, or too far out for `f32`.
    pub needs_f64: bool,
}

impl RestPose {
    /// Up to this offset, `f32` is exact to a quarter of a thousandth.
    const FAR: f64 = 4096.0;

    /// `locals` are by slot.
    pub fn of(locals: &[LocalPose]) -> Self {
        let needs_f64 = |local: &LocalPose| {
            local.shear != DVec3::ZERO || local.translation.abs().max_element() > Self::FAR
        };
        Self {
            groups: locals.chunks(LANES).map(PoseGroup::of).collect(),
            needs_f64: locals.iter().any(needs_f64),
        }
    }
}

/// The buffer that clips are sampled and blended into. It serves one placement after another.
///
/// Only the groups that are driven hold anything, so a door in a large level costs one group. In
/// those, what is not driven has its rest value.
#[derive(Default)]
pub(crate) struct Pose {
    /// These three are by group.
    pub(super) groups: Vec<PoseGroup>,
    pub(super) driven: Vec<Driven>,
    /// The sums of the clips' weights, for translation, rotation and scale.
    pub(super) weights: Vec<[Lanes; 3]>,
    /// The indices of the groups that are driven; rising, once blending is finished.
    pub(super) in_use: Vec<u32>,
    /// Scratch space for the mean of three or more clips.
    pub(super) rotations: Vec<RotationSample>,
    /// The group and the index of each of `rotations`.
    pub(super) rotation_order: Vec<(u32, u32)>,
}

impl Pose {
    /// Makes it a pose in which nothing is driven, with room for this many groups.
    #[inline]
    pub fn reset(&mut self, groups: usize) {
        for index in self.in_use.drain(..) {
            self.driven[index as usize] = Driven::default();
        }
        if groups > self.capacity() {
            self.groups.resize(groups, PoseGroup::default());
            self.driven.resize(groups, Driven::default());
            self.weights.resize(groups, Default::default());
            self.in_use.reserve(groups);
        }
    }

    /// How many groups it has room for.
    #[inline]
    fn capacity(&self) -> usize {
        self.groups.len()
    }

    /// Resets it, with as much room as `other` has.
    pub fn reserve_like(&mut self, other: &Self) {
        self.reset(other.capacity());
        self.rotations.clear();
        self.rotations.reserve_exact(other.rotations.capacity());
        self.rotation_order.clear();
        self.rotation_order.reserve_exact(other.rotation_order.capacity());
    }

    /// Drives a slot's rotation, in a finished blend. A value that is not finite is ignored.
    pub fn set_rotation(&mut self, slot: usize, rotation: DQuat, rest: &RestPose) {
        let rotation = rotation.normalize().as_quat();
        if rotation.is_finite() {
            let (group, driven) = self.use_group(slot / LANES, rest);
            set_lane(&mut group.rotation, slot % LANES, rotation.to_array());
            driven.rotation |= 1 << (slot % LANES);
        }
    }

    /// Like [`set_rotation`](Self::set_rotation).
    pub fn set_translation(&mut self, slot: usize, translation: DVec3, rest: &RestPose) {
        // Far below the largest `f32`, so that the matrices stay finite too.
        if translation.abs().cmplt(DVec3::splat(1e30)).all() {
            let (group, driven) = self.use_group(slot / LANES, rest);
            set_lane(&mut group.translation, slot % LANES, translation.as_vec3().to_array());
            driven.translation |= 1 << (slot % LANES);
        }
    }

    /// The caller must drive a lane of the group.
    fn use_group(&mut self, index: usize, rest: &RestPose) -> (&mut PoseGroup, &mut Driven) {
        if self.driven[index].lanes() == 0 {
            self.groups[index] = rest.groups[index];
            let place = self.in_use.partition_point(|&other| (other as usize) < index);
            self.in_use.insert(place, index as u32);
        }
        (&mut self.groups[index], &mut self.driven[index])
    }

    /// What is driven in the group at `index`.
    #[inline]
    pub fn driven(&self, index: usize) -> Driven {
        self.driven[index]
    }

    /// The groups that are driven, in rising order, each with its first slot.
    #[inline]
    pub fn driven_groups(&self) -> impl Iterator<Item = (usize, &PoseGroup, Driven)> {
        let indices = self.in_use.iter().map(|&index| index as usize);
        indices.map(|index| (index * LANES, &self.groups[index], self.driven[index]))
    }

    /// The group at `index`, if it is driven.
    #[inline(always)]
    pub fn group(&self, index: usize) -> Option<&PoseGroup> {
        (self.driven[index].lanes() != 0).then(|| &self.groups[index])
    }

    /// The local pose of a slot whose undriven properties are those of `rest`.
    #[inline]
    pub fn local(&self, slot: usize, mut rest: LocalPose) -> LocalPose {
        let (index, lane) = (slot / LANES, slot % LANES);
        self.groups[index].write_driven(self.driven[index], lane, &mut rest);
        rest
    }
}
