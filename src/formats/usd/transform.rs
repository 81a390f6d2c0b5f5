//! A prim's stack of transform ops, at rest and over time.

use std::ops::Mul;

use glam::{DAffine3, DQuat, DVec3};

use super::prim::{Prim, Samples, affine, numbers, quaternion};
use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
    pose::LocalPose,
};

/// A clip has only poses to interpolate, so a turn gets a key after this many degrees.
const DEGREES_PER_KEY: f64 = 4.0;
const MAX_KEYS_PER_INTERVAL: f64 = 4096.0;
/// Each key takes every op, so the time is their product. Tools write a dozen.
const MAX_OPS: usize = 64;

#[derive(Default)]
pub(super) struct Ops {
    /// The outermost first.
    ops: Vec<Op>,
    /// Whether the parents' transforms do not apply.
    pub resets: bool,
}

struct Op {
    /// `translate`, `rotateXYZ` and so on.
    kind: String,
    inverted: bool,
    rest: Vec<f64>,
    samples: Samples<Vec<f64>>,
}

impl Ops {
    pub fn read(prim: &Prim, budget: &Budget) -> Result<Self> {
        let mut stack = Self::default();
        let order = prim.texts("xformOpOrder")?;
        if order.len() > MAX_OPS {
            let cause = format_args!("it has more than {MAX_OPS} transform ops");
            return Err(Error::new(ErrorKind::TooLarge, cause));
        }
        for entry in order {
            if entry == "!resetXformStack!" {
                stack = Self { resets: true, ..Self::default() };
                continue;
            }
            let name = entry.trim_start_matches("!invert!");
            let samples = prim.samples(name)?.into_iter();
            budget.afford(samples.len(), 64 * (1 + stack.ops.len()))?;
            let op = Op {
                kind: name.split(':').nth(1).unwrap_or_default().to_owned(),
                inverted: name.len() < entry.len(),
                rest: prim.numbers(name)?,
                samples: samples.map(|(time, value)| (time, numbers(value))).collect(),
            };
            // An op with no value does nothing.
            if op.rest.is_empty() {
                continue;
            }
            let fits = |value: &[f64]| op.matrix(value).is_some_and(|matrix| matrix.is_finite());
            if !(fits(&op.rest) && op.samples.iter().all(|(_, value)| fits(value))) {
                return Err(Error::malformed(format_args!("{entry} gives no transform")));
            }
            stack.ops.push(op);
        }
        Ok(stack)
    }

    pub fn rest(&self) -> DAffine3 {
        self.ops.iter().filter_map(|op| op.matrix(&op.rest)).fold(DAffine3::IDENTITY, Mul::mul)
    }

    pub fn at(&self, time: f64) -> DAffine3 {
        self.ops
            .iter()
            .filter_map(|op| op.matrix(&op.value_at(time)))
            .fold(DAffine3::IDENTITY, Mul::mul)
    }

    /// The times at which poses must be taken for straight lines and arcs to follow the ops.
    pub fn key_times(&self) -> impl Iterator<Item = f64> {
        let mut times: Vec<_> = self.ops.iter().flat_map(|op| &op.samples).map(|s| s.0).collect();
        times.sort_by(f64::total_cmp);
        times.dedup();
        (0..times.len()).flat_map(move |key| {
            let from = times[key];
            let to = times[(key + 1).min(times.len() - 1)];
            // One orientation with only a scale inside it moves along an arc by itself.
            let turns = self.ops.iter().enumerate().filter(|(index, op)| {
                op.kind != "orient" || self.ops[index + 1..].iter().any(|op| op.kind != "scale")
            });
            let degrees: f64 = turns.map(|(_, op)| op.degrees_between(from, to)).sum();
            let steps = (degrees / DEGREES_PER_KEY).ceil().clamp(1.0, MAX_KEYS_PER_INTERVAL);
            (0..steps as u32).map(move |step| from + (to - from) * f64::from(step) / steps)
        })
    }
}

impl Op {
    fn matrix(&self, value: &[f64]) -> Option<DAffine3> {
        let axis = |letter| DVec3::AXES.get("XYZ".find(letter)?).copied();
        let along = |prefix| self.kind.strip_prefix(prefix)?.chars().next().and_then(axis);
        let matrix = match (self.kind.as_str(), value) {
            ("translate", &[x, y, z]) => DAffine3::from_translation(DVec3::new(x, y, z)),
            ("scale", &[x, y, z]) => DAffine3::from_scale(DVec3::new(x, y, z)),
            ("orient", _) => DAffine3::from_quat(quaternion(value.try_into().ok()?)),
            ("transform", _) => affine(value.try_into().ok()?),
            (kind, &[one]) if kind.starts_with("translate") => {
                DAffine3::from_translation(along("translate")? * one)
            }
            (kind, &[one]) if kind.starts_with("scale") => {
                DAffine3::from_scale(DVec3::ONE + along("scale")? * (one - 1.0))
            }
            (_, &[degrees]) => DAffine3::from_axis_angle(along("rotate")?, degrees.to_radians()),
            // The angles are always listed as X, Y, Z; the letters say which turn comes first.
            (kind, &[x, y, z]) => {
                let turns = kind.strip_prefix("rotate")?.chars().rev().map(|letter| {
                    let degrees = axis(letter)?.dot(DVec3::new(x, y, z));
                    Some(DQuat::from_axis_angle(axis(letter)?, degrees.to_radians()))
                });
                DAffine3::from_quat(turns.product::<Option<DQuat>>()?)
            }
            _ => return None,
        };
        Some(if self.inverted { matrix.inverse() } else { matrix })
    }

    fn value_at(&self, time: f64) -> Vec<f64> {
        let next = self.samples.partition_point(|sample| sample.0 <= time);
        let Some((start, from)) = self.samples.get(next.saturating_sub(1)) else {
            return self.rest.clone();
        };
        let Some((end, to)) = self.samples.get(next).filter(|_| *start < time) else {
            return from.clone();
        };
        let share = (time - start) / (end - start);
        if let (Ok(from), Ok(to)) = (from[..].try_into(), to[..].try_into()) {
            let turned = quaternion(from).slerp(quaternion(to), share);
            return vec![turned.w, turned.x, turned.y, turned.z];
        }
        from.iter().zip(to).map(|(from, to)| from + (to - from) * share).collect()
    }

    fn degrees_between(&self, from: f64, to: f64) -> f64 {
        let is_turn = self.kind == "orient" || self.kind.starts_with("rotate");
        if self.samples.len() < 2 || !is_turn {
            return 0.0;
        }
        let from = self.value_at(from);
        let to = self.value_at(to);
        match (from[..].try_into(), to[..].try_into()) {
            (Ok(from), Ok(to)) => quaternion(from).angle_between(quaternion(to)).to_degrees(),
            _ => from.iter().zip(to).map(|(from, to)| (to - from).abs()).sum(),
        }
    }
}

/// `matrix` as a pose, without the shear that is only rounding.
pub(super) fn pose(matrix: DAffine3) -> LocalPose {
    let pose = LocalPose::from_affine(matrix);
    let sheared = pose.shear.abs().max_element() > 1e-12 * pose.scale.abs().max_element();
    LocalPose { shear: if sheared { pose.shear } else { DVec3::ZERO }, ..pose }
}
