//! An idle clip made from a skeleton alone.

use std::{f64::consts::TAU, sync::Arc};

use glam::{DMat3, DQuat, DVec3};

use super::{
    bone_map::facing_with_left,
    humanoid::{Chain, Humanoid, Side},
    retarget::curves,
    skeleton::{Skeleton, rotation_of},
};
use crate::base::pose::LocalPose;
use crate::scene::{Channel, Clip, Node};

const SECONDS: f32 = 4.0;
const STEPS: u8 = 32;
/// The angle from the vertical at which arms hang, in radians.
const ARM_SPREAD: f64 = 0.3;

impl Clip {
    /// A loop of four seconds, named `Idle`, for a model that has none.
    ///
    /// A humanoid, [told by its bones' names](crate::scene::BoneMap::guess), breathes, sways and
    /// looks about with its feet planted, and lowers arms that rest spread out. Any other model
    /// swells and sinks by a hundredth.
    pub fn idle(nodes: &[Node]) -> Self {
        let skeleton = Skeleton::new(nodes);
        let times = (0..=STEPS).map(|step| SECONDS * f32::from(step) / f32::from(STEPS)).collect();
        let mut builder = IdleBuilder { skeleton: &skeleton, times, channels: Vec::new() };
        builder.add_humanoid(&Humanoid::of(&skeleton));
        if builder.channels.is_empty() {
            for top in
                (0..skeleton.bones.len()).filter(|&bone| skeleton.bones[bone].parent.is_none())
            {
                builder.add(top, |rest, phase| LocalPose {
                    scale: rest.scale * (1.0 + 0.01 * phase.sin()),
                    ..rest
                });
            }
        }
        Self { duration: SECONDS, ..Self::new("Idle", builder.channels) }
    }
}

struct IdleBuilder<'a> {
    skeleton: &'a Skeleton,
    times: Arc<[f32]>,
    channels: Vec<Channel>,
}

impl IdleBuilder<'_> {
    /// Adds the channels of a standing humanoid, for those of its bones that were found.
    fn add_humanoid(&mut self, body: &Humanoid) {
        let skeleton = self.skeleton;
        let facing = [Chain::Leg, Chain::Arm].into_iter().find_map(|limb| {
            let [right, left] = [Side::Right, Side::Left].map(|side| body.bone((limb(side), 0)));
            facing_with_left(skeleton.offset(right?, left?))
        });
        let [left, up, ahead] = DVec3::AXES.map(|axis| facing.unwrap_or(DQuat::IDENTITY) * axis);
        // Some rigs hang the legs from the first bone of the spine, which must then keep still.
        let thigh = body.bone((Chain::Leg(Side::Left), 0));
        let mut spine = body.chain(Chain::Spine);
        spine.retain(|&bone| thigh.is_none_or(|thigh| !skeleton.contains(bone, thigh)));
        let share = 1.0 / spine.len() as f64;
        for bone in spine {
            self.turn(bone, |phase| {
                DQuat::from_scaled_axis(
                    (left * -0.03 * phase.sin() + ahead * 0.015 * phase.cos()) * share,
                )
            });
        }
        if let Some(head) = body.bone((Chain::Head, 0)) {
            self.turn(head, |phase| {
                DQuat::from_scaled_axis(left * 0.02 * phase.sin() + up * 0.05 * (phase + 1.0).sin())
            });
        }
        for (side, out) in [(Side::Left, left), (Side::Right, -left)] {
            let [Some(arm), Some(elbow)] = [0, 1].map(|place| body.bone((Chain::Arm(side), place)))
            else {
                continue;
            };
            // The forelegs of an animal, and arms that hang already, stay as they are.
            let pointing = skeleton.offset(arm, elbow).normalize_or_zero();
            if pointing.dot(out) > (2.0 * ARM_SPREAD).sin() {
                self.turn(arm, |phase| {
                    let (sin, cos) = (ARM_SPREAD + 0.02 * phase.sin()).sin_cos();
                    DQuat::from_rotation_arc(pointing, out * sin - up * cos)
                });
                self.turn(elbow, |_| DQuat::from_scaled_axis(pointing.cross(ahead) * 0.2));
            }
        }
    }

    /// Turns a bone about axes of the model at rest.
    fn turn(&mut self, bone: usize, by: impl Fn(f64) -> DQuat) {
        let above = self.skeleton.parent_rest(bone).matrix3;
        self.add(bone, |rest, phase| {
            let turn = rotation_of(above.inverse() * DMat3::from_quat(by(phase)) * above);
            LocalPose { rotation: turn * rest.rotation, ..rest }
        });
    }

    /// Adds a bone's channels. `pose` gets the rest pose, and a phase from 0 to 2π over the clip.
    fn add(&mut self, bone: usize, pose: impl Fn(LocalPose, f64) -> LocalPose) {
        let bone = &self.skeleton.bones[bone];
        let phases = (0..=STEPS).map(|step| TAU * f64::from(step % STEPS) / f64::from(STEPS));
        let keys: Vec<_> = phases.map(|phase| pose(bone.local, phase)).collect();
        self.channels.extend(curves(bone.node, &bone.name, &bone.local, &self.times, &keys));
    }
}
