use serde::{Deserialize, Serialize};

/// A camera, looking along its node's -Z with +Y up. A component of that node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Camera {
    /// How it projects.
    pub projection: Projection,
    /// Distance to the near plane.
    pub near: f32,
    /// Distance to the far plane; `None` for no far plane.
    pub far: Option<f32>,
}

impl Camera {
    /// A camera that sees from `near` to `far`.
    pub fn new(projection: Projection, near: f32, far: Option<f32>) -> Self {
        Self { projection, near, far }
    }
}

/// The shape of a [`Camera`]'s view.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Projection {
    /// A frustum.
    Perspective {
        /// Vertical field of view, in radians.
        fov_y: f32,
        /// Width over height; `None` for the viewport's.
        aspect: Option<f32>,
    },
    /// A box.
    Orthographic {
        /// Half the view's width.
        half_width: f32,
        /// Half the view's height.
        half_height: f32,
    },
}
