//! Turning from one rotation key to the next, eight nodes at once.
//!
//! The share of each key is sin(tθ) / sin θ, a series in cos θ - 1. Its factors depend only on the
//! time, so all the tracks of a clip share them; and θ only on the keys, so it is known ahead.

use glam::Vec4;

use super::tracks::{dot, load};
use crate::platform::simd::{F32x8, LANES, Lanes, Simd};

/// Down to this cos θ, five terms are exact to a millionth. A wider angle is halved, and gets all.
const NARROW: f32 = 0.9;
const NARROW_TERMS: usize = 5;
const TERMS: usize = 8;

/// The series' factors for `1 - t` and `t`, and then for twice those.
#[derive(Default)]
pub(super) struct ArcFactors([Vec4; TERMS]);

impl ArcFactors {
    #[inline]
    pub fn at(t: f32) -> Self {
        let shares = Vec4::new(1.0 - t, t, 2.0 - 2.0 * t, 2.0 * t);
        let mut factors = [shares; TERMS];
        for term in 1..TERMS {
            let i = term as f32;
            let ratio = (shares * shares - i * i) * (1.0 / (i * (2.0 * i + 1.0)));
            factors[term] = factors[term - 1] * ratio;
        }
        Self(factors)
    }

    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, series: usize, terms: usize, x: S::F32x8) -> S::F32x8 {
        let mut sum = simd.splat(self.0[terms - 1][series]);
        for factors in self.0[..terms - 1].iter().rev() {
            sum = sum.mul_add(x, simd.splat(factors[series]));
        }
        sum
    }
}

/// The angles between the keys of one track. It is empty if they are all narrow.
#[derive(Default)]
pub(super) struct KeyArcs(Vec<WideArc>);

struct WideArc {
    /// cos (θ / 2) - 1.
    x: Lanes,
    /// 1 / (2 cos (θ / 2)), negated where the shorter arc leads to the negated key.
    scale: Lanes,
}

impl KeyArcs {
    /// `keys` are unit quaternions.
    pub fn of<const N: usize>(keys: &[[Lanes; N]]) -> Self {
        let dots = keys.windows(2).map(|pair| {
            let of_lane =
                |lane: usize| (0..N).map(|i| pair[0][i].0[lane] * pair[1][i].0[lane]).sum();
            std::array::from_fn::<f32, LANES, _>(of_lane)
        });
        if dots.clone().flatten().all(|dot| dot.abs() >= NARROW) {
            return Self::default();
        }
        let half_cos = |dot: f32| (0.5 + 0.5 * dot.abs()).sqrt();
        let arc = |dots: [f32; LANES]| WideArc {
            x: Lanes(dots.map(|dot| half_cos(dot) - 1.0)),
            scale: Lanes(dots.map(|dot| (0.5 / half_cos(dot)).copysign(dot))),
        };
        Self(dots.map(arc).collect())
    }

    /// The rotation between `key` and the next, along the shorter arc at constant speed.
    #[inline(always)]
    pub fn sample<S: Simd, const N: usize>(
        &self,
        simd: S,
        keys: &[[Lanes; N]],
        key: usize,
        factors: &ArcFactors,
    ) -> [S::F32x8; N] {
        let (mut from, to) = (load(simd, &keys[key]), load(simd, &keys[key + 1]));
        let (from_share, to_share);
        if let Some(arc) = self.0.get(key) {
            let (x, scale) = (simd.load(&arc.x), simd.load(&arc.scale));
            from_share = factors.sum(simd, 2, TERMS, x) * scale.times_sign_of(scale);
            to_share = factors.sum(simd, 3, TERMS, x) * scale;
        } else {
            let dot = dot(from, to);
            let x = dot.times_sign_of(dot) - simd.splat(1.0);
            from_share = factors.sum(simd, 0, NARROW_TERMS, x);
            to_share = factors.sum(simd, 1, NARROW_TERMS, x).times_sign_of(dot);
        }
        for i in 0..N {
            from[i] = to[i].mul_add(to_share, from[i] * from_share);
        }
        from
    }
}

#[cfg(test)]
mod tests {
    use glam::{DQuat, DVec3, Quat};

    use super::*;
    use crate::animation::tracks::store;
    use crate::platform::simd::{Portable, with_simd};

    fn between<S: Simd>(simd: S, keys: [Quat; 2], t: f32) -> Quat {
        let keys = keys.map(|key| key.to_array().map(|number| Lanes([number; LANES])));
        let found = KeyArcs::of(&keys).sample(simd, &keys, 0, &ArcFactors::at(t));
        Quat::from_array(store(found).map(|lanes| lanes.0[7]))
    }

    #[test]
    fn keys_at_any_angle_are_joined_at_constant_speed_with_any_instructions() {
        let (start, axis) = (DQuat::from_rotation_x(0.7), DVec3::new(1.0, 2.0, 3.0).normalize());
        let turned = |degrees: f64| start * DQuat::from_axis_angle(axis, degrees.to_radians());
        for degrees in (0..180).map(f64::from) {
            for (t, sign) in [(0.1, 1.0), (0.3, -1.0), (0.5, 1.0), (0.85, -1.0)] {
                let keys = [start.as_quat(), turned(degrees).as_quat() * sign];
                let expected = turned(degrees * f64::from(t)).as_quat();
                for found in [with_simd!(between(keys, t)), between(Portable, keys, t)] {
                    assert!(found.abs_diff_eq(expected, 1e-6), "{degrees} {t}");
                }
            }
        }
    }
}
