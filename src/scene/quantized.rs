//! Vertex attributes in fewer bits. Each encoding is idempotent: encoding what was decoded gives
//! the same codes again, so data that is saved many times loses precision once.

use serde::{Deserialize, Serialize};

/// Rows of floats as `u16` over the box around them: positions, or texture coordinates.
///
/// ```
/// # use hecs_assets::scene::Quantized;
/// let uvs = Quantized::new(&[[0.0, 2.0], [0.25, 3.0], [1.0, 4.0]]).unwrap();
/// assert_eq!(uvs.rows, [[0, 0], [16384, 32768], [65535, 65535]]);
/// assert_eq!(uvs.to_floats()[2], [1.0, 4.0]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Quantized<const N: usize> {
    /// What the codes of each component stand for.
    pub ranges: [CodeRange; N],
    /// The codes.
    pub rows: Vec<[u16; N]>,
}

/// The values of the codes 0 and 65,535, between which the others lie evenly.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeRange {
    /// The lowest value.
    pub min: f32,
    /// The highest value.
    pub max: f32,
}

const STEPS: f64 = u16::MAX as f64;

impl CodeRange {
    /// The nearest code.
    pub fn encode(self, value: f32) -> u16 {
        let min = f64::from(self.min);
        let max = f64::from(self.max);
        // An empty range gives NaN, which casts to 0.
        let nearest = |value: f32| ((f64::from(value) - min) / (max - min) * STEPS).round() as u16;
        // Where floats lie further apart than codes, a tie can decode to the next code's float.
        nearest(self.decode(nearest(value)))
    }

    /// The value of a code. The ends are exact.
    pub fn decode(self, code: u16) -> f32 {
        let share = f64::from(code) / STEPS;
        (f64::from(self.min) * (1.0 - share) + f64::from(self.max) * share) as f32
    }
}

/// A direction as a point on an unfolded octahedron, within one degree. A zero vector becomes +Z.
pub fn encode_octahedral(direction: [f32; 3]) -> [i8; 2] {
    let nearest = |[x, y, z]: [f32; 3]| {
        let length = x.abs() + y.abs() + z.abs();
        let point = [x / length * 127.0, y / length * 127.0];
        (if z < 0.0 { fold_lower_half(point) } else { point }).map(|value| value.round() as i8)
    };
    // The square's edges hold each direction twice; this settles on one of the two.
    nearest(decode_octahedral(nearest(direction)))
}

/// The unit vector that [`encode_octahedral`] stands for.
pub fn decode_octahedral(code: [i8; 2]) -> [f32; 3] {
    let point = code.map(|value| f32::from(value.max(-127)));
    let z = 127.0 - point[0].abs() - point[1].abs();
    let [x, y] = if z < 0.0 { fold_lower_half(point) } else { point };
    glam::Vec3::new(x, y, z).normalize().to_array()
}

/// Mirrors a point of the square in the edge of the diamond that holds the upper half.
fn fold_lower_half([x, y]: [f32; 2]) -> [f32; 2] {
    let signed = |size: f32, like: f32| if like < 0.0 { 0.0 - size } else { size };
    [signed(127.0 - y.abs(), x), signed(127.0 - x.abs(), y)]
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn every_octahedral_code_settles_at_once_and_keeps_its_direction() {
        for code in (0..=u16::MAX).map(|bits| bits.to_le_bytes().map(|byte| byte as i8)) {
            let direction = decode_octahedral(code);
            let again = encode_octahedral(direction);
            assert_eq!(decode_octahedral(again), direction);
            assert_eq!(encode_octahedral(decode_octahedral(again)), again);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn directions_stay_within_a_degree(direction in [-1.0f32..1.0, -1.0f32..1.0, -1.0f32..1.0]) {
            let again = glam::Vec3::from(decode_octahedral(encode_octahedral(direction)));
            prop_assert!(again.angle_between(direction.into()).to_degrees() < 1.0);
        }

        #[test]
        fn boxes_are_idempotent_near_and_far(
            centre in prop::sample::select(vec![0.0f32, 1.0, -300.0, 1e6, 1e30]),
            offsets in prop::collection::vec(-2.0f32..2.0, 1..200),
        ) {
            let rows: Vec<_> = offsets.iter().map(|offset| [centre + offset]).collect();
            let once = Quantized::new(&rows).unwrap();
            for (row, again) in rows.iter().zip(once.to_floats()) {
                prop_assert!((row[0] - again[0]).abs() <= 4.0 / 65535.0);
            }
            prop_assert_eq!(Quantized::new(&once.to_floats()), Some(once));
        }
    }
}
