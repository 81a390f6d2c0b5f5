//! Quantising rows of floats to 16 bits, and back.

use crate::scene::{CodeRange, Quantized};

impl<const N: usize> Quantized<N> {
    /// `None` if there are no rows, or a value is not finite.
    pub fn new(rows: &[[f32; N]]) -> Option<Self> {
        if rows.is_empty() || !rows.as_flattened().iter().all(|value| value.is_finite()) {
            return None;
        }
        let ranges: [_; N] = std::array::from_fn(|axis| {
            let values = rows.iter().map(|row| row[axis]);
            // Adding zero turns -0 into 0, which is what it decodes to.
            let min = values.clone().fold(f32::MAX, f32::min) + 0.0;
            CodeRange { min, max: values.fold(f32::MIN, f32::max) + 0.0 }
        });
        let codes = |row: &[f32; N]| std::array::from_fn(|axis| ranges[axis].encode(row[axis]));
        Some(Self { ranges, rows: rows.iter().map(codes).collect() })
    }

    /// The rows, each value within half a step of what it was.
    pub fn to_floats(&self) -> Vec<[f32; N]> {
        let floats =
            |row: &[u16; N]| std::array::from_fn(|axis| self.ranges[axis].decode(row[axis]));
        self.rows.iter().map(floats).collect()
    }
}
