//! A clip's curves, laid out for sampling eight nodes at once. The keys are the clip's own.

use std::sync::Arc;

use glam::Vec4;

use super::{
    binding::{Curve, NodeCurves},
    key_arcs::{ArcFactors, KeyArcs},
    pose::{RestPose, set_lane, without_noise},
    sample::Span,
};
use crate::platform::simd::{F32x8, LANES, Lanes, Simd};
use crate::scene::Interpolation;

/// The curves of one group of a pose.
pub(crate) struct GroupTracks {
    pub index: u32,
    pub translation: Option<Track<3>>,
    pub rotation: Option<Track<4>>,
    pub scale: Option<Track<3>>,
}

/// One property of eight nodes. With `N` of 4 it is a rotation.
pub(crate) struct Track<const N: usize> {
    /// A bit for each lane that has a curve.
    pub driven: u8,
    /// 1 in those lanes, and 0 in the others.
    pub mask: Lanes,
    /// The key times that most of the curves share. `None` if `rows` is one constant value.
    timeline: Option<u32>,
    interpolation: Interpolation,
    /// The values of those curves, side by side. A lane that never changes repeats its value, and
    /// one with no curve its rest value.
    rows: Vec<[Lanes; N]>,
    /// For `rows`, if they are rotations that are interpolated linearly.
    arcs: KeyArcs,
    /// The curves with other key times, which are sampled one by one, each with its lane.
    separate: Vec<(usize, Curve)>,
}

impl GroupTracks {
    /// For curves in the order of their slots.
    pub fn of(nodes: &[NodeCurves], rest: &RestPose) -> Vec<Self> {
        let of_group = |nodes: &[NodeCurves]| {
            let index = nodes[0].slot / LANES;
            let rest = &rest.groups[index];
            Self {
                index: index as u32,
                translation: Track::of(nodes, |node| &node.translation, rest.translation),
                rotation: Track::of(nodes, |node| &node.rotation, rest.rotation),
                scale: Track::of(nodes, |node| &node.scale, rest.scale),
            }
        };
        nodes.chunk_by(|a, b| a.slot / LANES == b.slot / LANES).map(of_group).collect()
    }
}

impl<const N: usize> Track<N> {
    /// `None` if none of the nodes has a curve for the property.
    fn of(
        nodes: &[NodeCurves],
        property: impl Fn(&NodeCurves) -> &Option<Curve>,
        rest: [Lanes; N],
    ) -> Option<Self> {
        let (mut driven, mut mask, mut constant) = (0, Lanes::default(), rest);
        let mut separate = Vec::new();
        for node in nodes {
            let (lane, Some(curve)) = (node.slot % LANES, property(node)) else { continue };
            driven |= 1 << lane;
            mask.0[lane] = 1.0;
            match constant_value(curve) {
                Some(value) => set_lane(&mut constant, lane, normalized(value)),
                None => separate.push((lane, curve.clone())),
            }
        }
        let keys_of = |curve: &Curve| (curve.timeline, curve.interpolation);
        let sharing = |keys| separate.iter().filter(|(_, curve)| keys_of(curve) == keys).count();
        let commonest = separate.iter().map(|(_, it)| keys_of(it)).max_by_key(|&it| sharing(it));
        // One curve alone takes eight times its memory, which is too much for a long one.
        let are_short = separate.iter().all(|(_, curve)| curve.values.len() <= 256 * N);
        let shared = commonest.filter(|&keys| are_short || sharing(keys) > 1);
        let interpolation = shared.map_or(Interpolation::Step, |(_, interpolation)| interpolation);
        let packed: Vec<_> =
            separate.extract_if(.., |(_, curve)| Some(keys_of(curve)) == shared).collect();
        let mut rows = pack(&packed, interpolation, constant);
        let has_arcs = N == 4 && interpolation == Interpolation::Linear;
        let arcs = if has_arcs { KeyArcs::of(&rows) } else { KeyArcs::default() };
        // Only now, since the noise may decide which way half a turn goes.
        if N == 4 && interpolation != Interpolation::CubicSpline {
            for lanes in rows.as_flattened_mut() {
                lanes.0 = lanes.0.map(without_noise);
            }
        }
        let timeline = shared.map(|(timeline, _)| timeline);
        (driven != 0).then_some(Self {
            driven,
            mask,
            timeline,
            interpolation,
            rows,
            arcs,
            separate,
        })
    }

    /// The values at the cursor's time. Rotations are of unit length.
    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, cursor: &mut Cursor) -> [S::F32x8; N] {
        let value = match self.timeline {
            Some(timeline) => {
                cursor.go_to(timeline);
                self.sample_rows(simd, &cursor.span, &cursor.factors)
            }
            None => load(simd, &self.rows[0]),
        };
        if self.separate.is_empty() {
            return value;
        }
        let mut lanes = store(value);
        self.sample_separate(cursor, &mut lanes);
        load(simd, &lanes)
    }

    #[inline(always)]
    fn sample_rows<S: Simd>(&self, simd: S, span: &Span, factors: &ArcFactors) -> [S::F32x8; N] {
        let (key, fraction) = (span.key, span.fraction);
        match self.interpolation {
            Interpolation::Linear if fraction > 0.0 && N == 4 => {
                self.arcs.sample(simd, &self.rows, key, factors)
            }
            Interpolation::Linear if fraction > 0.0 => {
                let (from, to) = (load(simd, &self.rows[key]), load(simd, &self.rows[key + 1]));
                interpolate(simd, from, to, simd.splat(fraction))
            }
            Interpolation::Linear | Interpolation::Step => load(simd, &self.rows[key]),
            Interpolation::CubicSpline => {
                let mut value = load(simd, &self.rows[3 * key + 1]);
                if fraction > 0.0 {
                    let [leaving, arriving, next] = span.spline_weights();
                    let rows = &self.rows[3 * key + 2..3 * key + 5];
                    for (i, value) in value.iter_mut().enumerate() {
                        let change = (simd.load(&rows[2][i]) - *value) * simd.splat(next)
                            + simd.load(&rows[0][i]) * simd.splat(leaving)
                            + simd.load(&rows[1][i]) * simd.splat(arriving);
                        *value = *value + change;
                    }
                }
                if N == 4 { normalize(simd, value) } else { value }
            }
        }
    }

    #[inline(never)]
    fn sample_separate(&self, cursor: &mut Cursor, lanes: &mut [Lanes; N]) {
        for (lane, Curve { values, timeline, interpolation }) in &self.separate {
            cursor.go_to(*timeline);
            let span = cursor.span;
            let value = match N {
                4 => Vec4::from(span.rotation(*interpolation, values)),
                _ => span.vector(*interpolation, values).extend(0.0),
            };
            set_lane(lanes, *lane, std::array::from_fn(|i| value[i]));
        }
    }
}

/// The value of a curve that has the same one at all times.
fn constant_value<const N: usize>(curve: &Curve) -> Option<[f32; N]> {
    let rows = curve.values.as_chunks::<N>().0;
    if curve.interpolation != Interpolation::CubicSpline {
        return rows.iter().all(|row| *row == rows[0]).then_some(rows[0]);
    }
    let flat_key = [[0.0; N], rows[1], [0.0; N]];
    rows.chunks(3).all(|key| key == flat_key).then_some(rows[1])
}

/// A rotation at unit length. Any other value stays as it is.
fn normalized<const N: usize>(value: [f32; N]) -> [f32; N] {
    if N != 4 {
        return value;
    }
    let unit = Vec4::from_slice(&value).normalize_or(Vec4::W);
    std::array::from_fn(|i| unit[i])
}

/// Lays curves with the same key times side by side. The other lanes hold `constant`.
fn pack<const N: usize>(
    curves: &[(usize, Curve)],
    interpolation: Interpolation,
    constant: [Lanes; N],
) -> Vec<[Lanes; N]> {
    let is_spline = interpolation == Interpolation::CubicSpline;
    let count = curves.first().map_or(1, |(_, curve)| curve.values.len() / N);
    let row = |index: usize| {
        let is_tangent = is_spline && index % 3 != 1;
        let mut row = if is_tangent { [Lanes::default(); N] } else { constant };
        for (lane, curve) in curves {
            let value = curve.values.as_chunks::<N>().0[index];
            // A spline is normalized after it is sampled.
            set_lane(&mut row, *lane, if is_spline { value } else { normalized(value) });
        }
        row
    };
    (0..count).map(row).collect()
}

/// A time in a clip. It remembers its place in the last timeline, which most tracks share.
pub(crate) struct Cursor<'a> {
    timelines: &'a [Arc<[f32]>],
    time: f32,
    /// The one that the next two are for.
    timeline: u32,
    span: Span,
    factors: ArcFactors,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(timelines: &'a [Arc<[f32]>], time: f32) -> Self {
        Self {
            timelines,
            time,
            timeline: u32::MAX,
            span: Span::default(),
            factors: ArcFactors::default(),
        }
    }

    #[inline(always)]
    fn go_to(&mut self, timeline: u32) {
        if self.timeline != timeline {
            self.seek(timeline);
        }
    }

    #[inline(never)]
    fn seek(&mut self, timeline: u32) {
        self.timeline = timeline;
        self.span = Span::at(&self.timelines[timeline as usize], self.time);
        self.factors = ArcFactors::at(self.span.fraction);
    }
}

#[inline(always)]
pub(super) fn load<S: Simd, const N: usize>(simd: S, lanes: &[Lanes; N]) -> [S::F32x8; N] {
    let mut vectors = [simd.splat(0.0); N];
    for i in 0..N {
        vectors[i] = simd.load(&lanes[i]);
    }
    vectors
}

#[inline(always)]
pub(super) fn store<V: F32x8, const N: usize>(vectors: [V; N]) -> [Lanes; N] {
    let mut lanes = [Lanes::default(); N];
    for i in 0..N {
        lanes[i] = vectors[i].to_lanes();
    }
    lanes
}

#[inline(always)]
pub(super) fn dot<V: F32x8, const N: usize>(a: [V; N], b: [V; N]) -> V {
    let mut sum = a[0] * b[0];
    for i in 1..N {
        sum = a[i].mul_add(b[i], sum);
    }
    sum
}

/// A rotation of no length, or of one that overflows, becomes the identity.
#[inline(always)]
pub(super) fn normalize<S: Simd, const N: usize>(
    simd: S,
    mut rotation: [S::F32x8; N],
) -> [S::F32x8; N] {
    let length = dot(rotation, rotation).sqrt();
    // 1 for a usable length, and otherwise NaN.
    let is_usable = length * (simd.splat(1.0) / length);
    for (i, component) in rotation.iter_mut().enumerate() {
        *component = is_usable.if_positive(*component / length, simd.splat(f32::from(i == 3)));
    }
    rotation
}

/// The share `t` of the way between two values: straight, or for unit rotations along the shorter
/// arc at constant speed, to within a millionth.
#[inline(always)]
pub(super) fn interpolate<S: Simd, const N: usize>(
    simd: S,
    mut from: [S::F32x8; N],
    to: [S::F32x8; N],
    t: S::F32x8,
) -> [S::F32x8; N] {
    if N != 4 {
        for i in 0..N {
            from[i] = (to[i] - from[i]).mul_add(t, from[i]);
        }
        return from;
    }
    let (one, dot) = (simd.splat(1.0), dot(from, to));
    let (cos, left) = (dot.times_sign_of(dot), one - t);
    let (from_share, to_share) = if cos.less_than(simd.splat(0.9)) == 0 {
        (sine_ratio::<S, 4>(simd, left, cos), sine_ratio::<S, 4>(simd, t, cos))
    } else {
        // The series is slow to converge for a wide angle, so take it for half the angle.
        let half_cos = ((one + cos) * simd.splat(0.5)).sqrt();
        let divisor = half_cos + half_cos;
        (
            sine_ratio::<S, 7>(simd, left + left, half_cos) / divisor,
            sine_ratio::<S, 7>(simd, t + t, half_cos) / divisor,
        )
    };
    let to_share = to_share.times_sign_of(dot);
    for i in 0..N {
        from[i] = to[i].mul_add(to_share, from[i] * from_share);
    }
    from
}

/// sin(tθ) / sin θ, as a series in cos θ - 1.
#[inline(always)]
fn sine_ratio<S: Simd, const TERMS: usize>(simd: S, t: S::F32x8, cos: S::F32x8) -> S::F32x8 {
    let one = simd.splat(1.0);
    let (square, x) = (t * t, cos - one);
    let mut sum = one;
    for term in 0..TERMS {
        let i = (TERMS - term) as f32;
        let ratio = (square - simd.splat(i * i)) * (x * simd.splat(1.0 / (i * (2.0 * i + 1.0))));
        sum = ratio.mul_add(sum, one);
    }
    t * sum
}
