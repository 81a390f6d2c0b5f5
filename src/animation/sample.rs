//! The value of a curve at a time, as glTF defines it.

use std::ops::{Add, Mul};

use glam::{Quat, Vec3A, Vec4};

use crate::scene::{Channel, Interpolation, Property, ValueChannel};

/// Where a time lies among keys. Curves with the same key times share one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Span {
    /// The last key that is not after the time, or else the first.
    pub key: usize,
    /// The share of the way to the next key. It is 0 before the first key and after the last.
    pub fraction: f32,
    /// The time from the key to the next.
    seconds: f32,
}

impl Span {
    /// `times` rise, and are not empty.
    #[inline(always)]
    pub fn at(times: &[f32], time: f32) -> Self {
        let last = times.len() - 1;
        if time >= times[last] {
            return Self { key: last, fraction: 0.0, seconds: 0.0 };
        }
        if time.is_nan() || time < times[0] {
            return Self { key: 0, fraction: 0.0, seconds: 0.0 };
        }
        let key = key_before(times, time).min(last - 1);
        let seconds = times[key + 1] - times[key];
        Self { key, fraction: (time - times[key]) / seconds, seconds }
    }

    /// The weights in a cubic spline of the key's out-tangent, and of the next key's in-tangent and
    /// value. The key's own value has the weight that the last leaves of 1.
    #[inline]
    pub fn spline_weights(self) -> [f32; 3] {
        let Self { fraction: t, seconds, .. } = self;
        let left = 1.0 - t;
        [seconds * t * left * left, -seconds * t * t * left, t * t * (3.0 - 2.0 * t)]
    }

    /// `read` gives the curve's nth value, counting tangents; `mix` goes straight between two.
    #[inline(always)]
    fn value<T: Add<Output = T> + Mul<f32, Output = T>>(
        self,
        interpolation: Interpolation,
        read: impl Fn(usize) -> T,
        mix: impl Fn(T, T, f32) -> T,
    ) -> T {
        let Self { key, fraction: t, .. } = self;
        match interpolation {
            Interpolation::Linear if t > 0.0 => mix(read(key), read(key + 1), t),
            Interpolation::Linear | Interpolation::Step => read(key),
            Interpolation::CubicSpline if t > 0.0 => {
                let [leaving, arriving, next] = self.spline_weights();
                read(3 * key + 1) * (1.0 - next)
                    + read(3 * key + 2) * leaving
                    + read(3 * key + 3) * arriving
                    + read(3 * key + 4) * next
            }
            Interpolation::CubicSpline => read(3 * key + 1),
        }
    }

    #[inline]
    pub fn vector(self, interpolation: Interpolation, values: &[f32]) -> Vec3A {
        let rows = values.as_chunks::<3>().0;
        self.value(interpolation, |i| Vec3A::from_array(rows[i]), |a, b, t| a + (b - a) * t)
    }

    /// Of unit length, whether or not the keys are.
    #[inline]
    pub fn rotation(self, interpolation: Interpolation, values: &[f32]) -> Quat {
        let rows = values.as_chunks::<4>().0;
        let raw = self.value(interpolation, |i| Quat::from_array(rows[i]), slerp);
        Quat::from_vec4(Vec4::from(raw).normalize_or(Vec4::W))
    }

    /// One of the `width` numbers of a value.
    #[inline]
    pub fn number(
        self,
        interpolation: Interpolation,
        values: &[f32],
        width: usize,
        i: usize,
    ) -> f32 {
        self.value(interpolation, |row| values[row * width + i], |a, b, t| a + (b - a) * t)
    }
}

/// The last key that is not after `time`, which lies within `times`.
#[inline(always)]
fn key_before(times: &[f32], time: f32) -> usize {
    /// Counting this many takes no longer than a guess, and no branch can go wrong.
    const FEW: usize = 40;
    if times.len() <= FEW {
        return times[1..].iter().map(|&key_time| u32::from(key_time <= time)).sum::<u32>()
            as usize;
    }
    // Baked keys are evenly spaced. This goes through 32 bits, whose conversions are single instructions.
    let last = times.len() - 1;
    let keys_per_second = last as u32 as f32 / (times[last] - times[0]);
    let key = (((time - times[0]) * keys_per_second) as u32 as usize).min(last - 1);
    if times[key] <= time && time < times[key + 1] {
        return key;
    }
    times.partition_point(|&key_time| key_time <= time).max(1) - 1
}

/// Along the shorter arc at constant speed, as exact as `f32` is.
#[inline]
pub(crate) fn slerp(from: Quat, to: Quat, t: f32) -> Quat {
    let dot = from.dot(to);
    let cos = dot.abs().min(1.0);
    let shares = Vec4::new(1.0 - t, t, 0.0, 0.0);
    let shares = if cos > 0.9 {
        // sin(tθ) / sin θ as a series in cos θ - 1. Each term is under a twentieth of the last.
        let (squares, x) = (shares * shares, cos - 1.0);
        let ratio = |i: f32| (squares - i * i) * (x * (1.0 / (i * (2.0 * i + 1.0))));
        shares * (1.0 + ratio(1.0) * (1.0 + ratio(2.0) * (1.0 + ratio(3.0) * (1.0 + ratio(4.0)))))
    } else {
        let angle = cos.acos();
        Vec4::new((shares.x * angle).sin(), (t * angle).sin(), 0.0, 0.0) / (1.0 - cos * cos).sqrt()
    };
    from * shares.x + to * shares.y.copysign(dot)
}

impl Channel {
    /// The value at `time`, as [`width`](Self::width) numbers. Before the first key it is the
    /// first, and after the last the last. A channel whose values do not fit its keys has none.
    ///
    /// ```
    /// # use hecs_assets::scene::*;
    /// let values = [0.0, 0.0, 0.0, 4.0, 0.0, 0.0];
    /// let slide = Channel::new(0, "door", Property::Translation, Interpolation::Linear, [0.0, 2.0], values);
    /// assert_eq!(slide.sample(0.5).collect::<Vec<_>>(), [1.0, 0.0, 0.0]);
    /// ```
    pub fn sample(&self, time: f32) -> impl ExactSizeIterator<Item = f32> + use<'_> {
        let (interpolation, width) = (self.interpolation, self.width());
        let span = (width > 0 && !self.times[0].is_nan()).then(|| Span::at(&self.times, time));
        let rotation = span
            .filter(|_| self.property == Property::Rotation && width == 4)
            .map(|span| span.rotation(interpolation, &self.values).to_array());
        (0..width).map(move |i| match rotation {
            Some(rotation) => rotation[i],
            None => span.map_or(0.0, |span| span.number(interpolation, &self.values, width, i)),
        })
    }
}

impl ValueChannel {
    /// The value at `time`, as [`Channel::sample`] gives it.
    pub fn sample(&self, time: f32) -> impl ExactSizeIterator<Item = f32> + use<'_> {
        let has_keys = self.fits_keys() && self.times.first().is_some_and(|first| !first.is_nan());
        let span = has_keys.then(|| Span::at(&self.times, time));
        let width = if has_keys { self.property.width() } else { 0 };
        (0..width).map(move |i| {
            span.map_or(0.0, |span| span.number(self.interpolation, &self.values, width, i))
        })
    }
}

#[cfg(test)]
mod tests {
    use glam::{DQuat, DVec3};

    use super::*;

    fn weight(interpolation: Interpolation, times: &[f32], values: &[f32], time: f32) -> f32 {
        let channel = Channel::new(0, "", Property::Weights, interpolation, times, values);
        channel.sample(time).next().unwrap()
    }

    #[test]
    fn a_step_holds_until_the_next_key_and_the_ends_clamp() {
        let at = |time| weight(Interpolation::Step, &[1.0, 2.0, 9.0], &[3.0, 5.0, 7.0], time);
        let times = [f32::NAN, 0.0, 1.99, 2.0, 8.0, 9.0, 99.0];
        assert_eq!(times.map(at), [3.0, 3.0, 3.0, 5.0, 5.0, 7.0, 7.0]);
    }

    #[test]
    fn few_keys_and_many_are_found_whether_evenly_spaced_or_not() {
        for (count, power) in [(2, 1), (39, 1), (39, 2), (200, 1), (200, 2)] {
            let times: Vec<_> = (0..count).map(|key: u32| key.pow(power) as f32).collect();
            for (key, pair) in times.windows(2).enumerate() {
                let found = [pair[0], pair[0].midpoint(pair[1])].map(|it| Span::at(&times, it));
                assert_eq!(found.map(|it| (it.key, it.fraction)), [(key, 0.0), (key, 0.5)]);
            }
        }
    }

    #[test]
    fn two_keys_at_one_time_make_a_jump() {
        let (times, values) = ([0.0, 1.0, 1.0, 2.0], [0.0, 2.0, 10.0, 20.0]);
        let at = |time| weight(Interpolation::Linear, &times, &values, time);
        assert_eq!([0.5, 1.0, 1.5].map(at), [1.0, 10.0, 15.0]);
    }

    #[test]
    fn a_spline_reproduces_the_cubic_that_gave_its_tangents() {
        // t³ from 1 to 3; the tangents that face outwards must not matter.
        let values = [99.0, 1.0, 3.0, 27.0, 27.0, 99.0];
        let at = |time| weight(Interpolation::CubicSpline, &[1.0, 3.0], &values, time);
        assert_eq!([0.0, 1.5, 2.0, 2.5, 4.0].map(at), [1.0, 3.375, 8.0, 15.625, 27.0]);
    }

    #[test]
    fn slerp_turns_at_constant_speed_along_the_shorter_arc() {
        let (start, axis) = (DQuat::from_rotation_x(0.7), DVec3::new(1.0, 2.0, 3.0).normalize());
        let turned = |degrees: f64| start * DQuat::from_axis_angle(axis, degrees.to_radians());
        for degrees in (0..180).map(f64::from) {
            for (t, sign) in [(0.1, 1.0), (0.3, -1.0), (0.5, 1.0), (0.85, -1.0)] {
                let found = slerp(start.as_quat(), turned(degrees).as_quat() * sign, t as f32);
                assert!(found.abs_diff_eq(turned(degrees * t).as_quat(), 5e-7), "{degrees} {t}");
            }
        }
    }

    #[test]
    fn rotations_come_out_of_unit_length_whatever_the_keys() {
        let keys = [0.0, 0.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0];
        let turn = Channel::new(0, "", Property::Rotation, Interpolation::Step, [0.0, 1.0], keys);
        assert_eq!(turn.sample(0.0).collect::<Vec<_>>(), [0.0, 0.0, 0.0, 1.0]);
        assert_eq!(turn.sample(1.0).collect::<Vec<_>>(), [0.0, 1.0, 0.0, 0.0]);
    }
}
