use serde::{Deserialize, Serialize};

/// A punctual light, shining along its node's -Z. A component of that node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Light {
    /// Its shape.
    pub kind: LightKind,
    /// Linear RGB.
    pub color: [f32; 3],
    /// Lux for a directional light, otherwise candela.
    pub intensity: f32,
    /// Distance past which it has no effect.
    pub range: Option<f32>,
}

impl Light {
    /// A white light of intensity 1 and unlimited range.
    pub fn new(kind: LightKind) -> Self {
        Self { kind, color: [1.0; 3], intensity: 1.0, range: None }
    }
}

/// The shape of a [`Light`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LightKind {
    /// Parallel rays.
    Directional,
    /// Rays in all directions.
    Point,
    /// A cone.
    Spot {
        /// Radians from the axis at which it starts to fade.
        inner_angle: f32,
        /// Radians from the axis at which it ends.
        outer_angle: f32,
    },
}
