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
    /// For an orthographic camera, the side that stays as it is while the other follows the
    /// viewport's proportions. With `None`, both stay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_side: Option<ViewSide>,
}

/// One of the two sides of a [`Camera`]'s view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ViewSide {
    /// From left to right.
    Width,
    /// From bottom to top.
    Height,
}

impl Camera {
    /// A camera that sees from `near` to `far`.
    pub fn new(projection: Projection, near: f32, far: Option<f32>) -> Self {
        Self { projection, near, far, fixed_side: None }
    }

    /// Its projection onto a viewport whose width over its height is `aspect`. A perspective one
    /// then has an `aspect` of its own.
    pub fn projection_for(&self, aspect: f32) -> Projection {
        match (self.projection, self.fixed_side) {
            (Projection::Perspective { fov_y, aspect: own }, _) => {
                Projection::Perspective { fov_y, aspect: own.or(Some(aspect)) }
            }
            (Projection::Orthographic { half_width, .. }, Some(ViewSide::Width)) => {
                Projection::Orthographic { half_width, half_height: half_width / aspect }
            }
            (Projection::Orthographic { half_height, .. }, Some(ViewSide::Height)) => {
                Projection::Orthographic { half_width: half_height * aspect, half_height }
            }
            (fixed, None) => fixed,
        }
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
