//! A graph's layers, root motion and inverse kinematics, as they are written.

use std::collections::BTreeMap;

use glam::{BVec3, Vec3};
use serde::Deserialize;

use super::{
    ClipKey, GraphIk, GraphLayer, GraphWeight, Machine, ReferenceKey,
    text::{Builder, ClipText, StateText, TransitionText},
};
use crate::base::error::{Error, Result};
use crate::scene::character::{IkChain, JointMask, Pole, RootMotion};

#[derive(Deserialize)]
#[serde(rename = "Layer", deny_unknown_fields)]
pub(super) struct LayerText {
    pub name: String,
    #[serde(default)]
    mask: BTreeMap<String, f32>,
    #[serde(default)]
    mask_joints: BTreeMap<String, f32>,
    weight: Option<f32>,
    weight_by: Option<String>,
    additive: Option<AdditiveText>,
    #[serde(default)]
    states: Vec<StateText>,
    #[serde(default)]
    transitions: Vec<TransitionText>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected "rest", "first_frame" or a clip with its time"#)]
enum AdditiveText {
    Word(String),
    Pose(PoseText),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PoseText {
    clip: ClipText,
    file: Option<String>,
    #[serde(default)]
    time: f32,
}

#[derive(Deserialize)]
#[serde(rename = "RootMotion", deny_unknown_fields)]
pub(super) struct RootMotionText {
    joint: String,
    travel: Option<String>,
    turn: Option<String>,
    applied: Option<bool>,
    #[serde(default)]
    velocities: BTreeMap<String, [f32; 3]>,
}

#[derive(Deserialize)]
#[serde(rename = "Ik", deny_unknown_fields)]
pub(super) struct IkText {
    pub name: String,
    aim: Option<Vec<(String, f32)>>,
    forward: Option<[f32; 3]>,
    limit_degrees: Option<f32>,
    two_bone: Option<Vec<String>>,
    pole: Option<[f32; 3]>,
    pelvis: Option<String>,
    weight: Option<f32>,
    weight_by: Option<String>,
}

impl LayerText {
    /// If it has states, their machine is added to `machines`.
    pub fn build(&self, builder: &Builder, machines: &mut Vec<Machine>) -> Result<GraphLayer> {
        self.mask.values().chain(self.mask_joints.values()).try_for_each(check_weight)?;
        let mask = JointMask { subtrees: self.mask.clone(), joints: self.mask_joints.clone() };
        let additive = self.additive.as_ref().map(|additive| additive.build(builder));
        let has_machine = !self.states.is_empty() || !self.transitions.is_empty();
        if has_machine {
            machines.push(builder.machine(&self.states, &self.transitions)?);
        }
        Ok(GraphLayer {
            name: self.name.as_str().into(),
            mask: Some(mask).filter(|mask| *mask != JointMask::default()),
            weight: build_weight(self.weight, &self.weight_by, builder)?,
            additive: additive.transpose()?,
            machine: has_machine.then(|| machines.len() - 1),
        })
    }
}

impl AdditiveText {
    fn build(&self, builder: &Builder) -> Result<ReferenceKey<ClipKey>> {
        match self {
            Self::Word(word) if word == "rest" => Ok(ReferenceKey::Rest),
            Self::Word(word) if word == "first_frame" => Ok(ReferenceKey::FirstFrame),
            Self::Word(word) => Err(Error::malformed(format_args!(
                r#"`additive` is {word:?}, and not "rest", "first_frame" or a clip with its time"#
            ))),
            Self::Pose(PoseText { clip, file, time }) if time.is_finite() => {
                Ok(ReferenceKey::Clip(builder.clip(file.as_deref(), clip)?, *time))
            }
            Self::Pose(_) => Err(Error::malformed("the time of its reference pose is not finite")),
        }
    }
}

impl RootMotionText {
    pub fn build(&self) -> Result<RootMotion> {
        let travel = self.travel.as_deref().unwrap_or("xz");
        if !travel.chars().all(|axis| "xyz".contains(axis)) {
            let cause = format_args!(r#"`travel` is {travel:?}, and not some of "xyz""#);
            return Err(Error::malformed(cause));
        }
        let turn = match self.turn.as_deref().unwrap_or("y") {
            "" => None,
            "x" => Some(Vec3::X),
            "y" => Some(Vec3::Y),
            "z" => Some(Vec3::Z),
            turn => {
                let cause = format_args!(r#"`turn` is {turn:?}, and not "x", "y", "z" or """#);
                return Err(Error::malformed(cause));
            }
        };
        if let Some(clip) = self.velocities.iter().find(|it| !Vec3::from(*it.1).is_finite()) {
            return Err(Error::malformed(format_args!(
                "the velocity of {:?} is not finite",
                clip.0
            )));
        }
        Ok(RootMotion {
            velocities: self
                .velocities
                .iter()
                .map(|(clip, &it)| (clip.clone(), it.into()))
                .collect(),
            joint: self.joint.clone(),
            travel: BVec3::from(['x', 'y', 'z'].map(|axis| travel.contains(axis))),
            turn,
            applied: self.applied.unwrap_or(true),
        })
    }
}

impl IkText {
    pub fn build(&self, builder: &Builder) -> Result<GraphIk> {
        let chain = match (&self.aim, &self.two_bone) {
            (Some(joints), None) if self.pole.is_none() && self.pelvis.is_none() => {
                joints.iter().try_for_each(|(_, weight)| check_weight(weight))?;
                let limit = self.limit_degrees.unwrap_or(180.0);
                if !(0.0..=180.0).contains(&limit) {
                    return Err(Error::malformed("`limit_degrees` must be from 0 to 180"));
                }
                let forward = self.forward.map_or(Ok(Vec3::Z), |it| direction("forward", it))?;
                IkChain::Aim { joints: joints.clone(), forward, limit: limit.to_radians() }
            }
            (None, Some(joints)) if self.forward.is_none() && self.limit_degrees.is_none() => {
                let miscounted = |_| Error::malformed("`two_bone` takes three joints");
                let pole = self.pole.map(|pole| direction("pole", pole)).transpose()?;
                IkChain::TwoBone {
                    joints: joints.clone().try_into().map_err(miscounted)?,
                    pole: pole.map(Pole::Direction),
                    pelvis: self.pelvis.clone(),
                }
            }
            _ => {
                return Err(Error::malformed(
                    "give it either `aim`, which may have `forward` and `limit_degrees`, \
                     or `two_bone`, which may have `pole` and `pelvis`",
                ));
            }
        };
        let weight = build_weight(self.weight, &self.weight_by, builder)?;
        Ok(GraphIk { name: self.name.as_str().into(), chain, weight })
    }
}

fn direction(field: &str, numbers: [f32; 3]) -> Result<Vec3> {
    let unusable = || Error::malformed(format_args!("`{field}` is not a direction"));
    Vec3::from(numbers).try_normalize().ok_or_else(unusable)
}

fn check_weight(weight: &f32) -> Result<()> {
    if (0.0..=1.0).contains(weight) {
        return Ok(());
    }
    Err(Error::malformed(format_args!("the weight {weight} is not from 0 to 1")))
}

fn build_weight(value: Option<f32>, by: &Option<String>, builder: &Builder) -> Result<GraphWeight> {
    value.iter().try_for_each(check_weight)?;
    Ok(GraphWeight { value: value.unwrap_or(1.0), parameter: builder.parameter(by.as_deref())? })
}
