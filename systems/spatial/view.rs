//! What a camera or a light sees.

use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, DVec4};

use super::{box_tree::Plane, ray::Ray};
use crate::base::{bounds::Aabb, pose::Transform64};
use crate::scene::{Camera, Projection};

/// The volume that one pass draws, which rows it wants, and how it chooses their levels of detail.
/// It is cheap to make: make one for each pass in each frame.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub(super) planes: [Plane; 6],
    pub(super) layers: u32,
    pub(super) is_for_shadows: bool,
    pub(super) detail: Detail,
    /// With no scale.
    pose: DAffine3,
    projection: DMat4,
    size: [u32; 2],
}

/// All that the choice of levels depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Detail {
    pub eye: DVec3,
    pub is_perspective: bool,
    /// The share of the view's height that one metre covers; in perspective, at one metre.
    pub share_of_a_metre: f64,
    /// In pixels.
    pub height: f64,
    pub pixel_error: f64,
    pub range_scale: f64,
    /// 1 plus the hysteresis.
    pub lag: f64,
}

impl View {
    /// A view from `pose`, looking along its -Z with +Y up, onto a target of `size` pixels. The
    /// pose's scale is ignored.
    ///
    /// `projection` takes the view's space to clip space, with +Y up and depth from 0 to 1. The
    /// depth may be reversed, and there need be no far plane.
    pub fn new(pose: &Transform64, projection: DMat4, size: [u32; 2]) -> Self {
        let [x, y, z] = [pose.x_axis, pose.y_axis, pose.z_axis].map(DVec3::normalize);
        let pose = DAffine3::from_mat3_translation(DMat3::from_cols(x, y, z), pose.translation);
        let to_clip = projection * DMat4::from_mat3(pose.matrix3.inverse());
        let [x, y, z, w] = [0, 1, 2, 3].map(|index| to_clip.row(index));
        let planes = [w + x, w - x, w + y, w - y, z, w - z].map(|plane| {
            Plane::new(plane.with_w(plane.w - plane.truncate().dot(pose.translation)))
        });
        let divisor = projection.row(3);
        let is_perspective = divisor.z != 0.0;
        let divisor = if is_perspective { divisor.z } else { divisor.w };
        let detail = Detail {
            eye: pose.translation,
            is_perspective,
            share_of_a_metre: (0.5 * projection.y_axis.y / divisor).abs(),
            height: size[1].into(),
            pixel_error: 1.0,
            range_scale: 1.0,
            lag: 1.1,
        };
        Self { planes, layers: u32::MAX, is_for_shadows: false, detail, pose, projection, size }
    }

    /// The view of a [`Camera`] at `pose`, onto a target of `size` pixels.
    pub fn from_camera(camera: &Camera, pose: &Transform64, size: [u32; 2]) -> Self {
        let (near, far) = (f64::from(camera.near), camera.far.map_or(f64::INFINITY, f64::from));
        let viewport = f64::from(size[0]) / f64::from(size[1]);
        let rows = match camera.projection_for(viewport as f32) {
            Projection::Perspective { fov_y, aspect } => {
                let aspect = aspect.map_or(viewport, f64::from);
                let spread = (0.5 * f64::from(fov_y)).tan();
                // A near plane through the eye would give all points one depth.
                let near = near.max(1e-9);
                // Depth is 1 at the near plane, and 0 at the far one.
                let factor = near / (far - near);
                let depth = DVec4::new(0.0, 0.0, factor, near * (1.0 + factor));
                [DVec4::X / (spread * aspect), DVec4::Y / spread, depth, DVec4::NEG_Z]
            }
            Projection::Orthographic { half_width, half_height } => {
                // Depth is 0 at the near plane, and 1 at the far one.
                let depth = DVec4::new(0.0, 0.0, -1.0, -near) / (far - near).min(1e30);
                [
                    DVec4::X / f64::from(half_width),
                    DVec4::Y / f64::from(half_height),
                    depth,
                    DVec4::W,
                ]
            }
        };
        Self::new(pose, DMat4::from_cols(rows[0], rows[1], rows[2], rows[3]).transpose(), size)
    }

    /// This view, seeing only the rows in one of these render layers. Default: all.
    #[must_use]
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// This view, for a shadow map that `camera` will sample: it sees the rows that cast shadows,
    /// with those that do nothing else. It chooses levels as `camera` does, so that a mesh is not
    /// shadowed by another level of itself.
    #[must_use]
    pub fn for_shadows(self, camera: &Self) -> Self {
        Self { is_for_shadows: true, detail: camera.detail, ..self }
    }

    /// This view, choosing the coarsest generated level whose [error](crate::scene::Lod::error)
    /// covers less than this many pixels. 0 always chooses the full geometry. Default: 1.
    #[must_use]
    pub fn with_pixel_error(mut self, pixels: f32) -> Self {
        self.detail.pixel_error = pixels.into();
        self
    }

    /// This view, changing [authored levels](crate::scene::DetailLevel) at this many times the
    /// distance that their file gives. Default: 1.
    #[must_use]
    pub fn with_range_scale(mut self, factor: f32) -> Self {
        self.detail.range_scale = factor.into();
        self
    }

    /// This view, keeping a level until the distance has passed the point of change by this share,
    /// so that nothing flickers there. Default: 0.1.
    #[must_use]
    pub fn with_hysteresis(mut self, share: f32) -> Self {
        self.detail.lag = 1.0 + f64::from(share.max(0.0));
        self
    }

    /// Whether a box reaches inside each of the view's six planes. This is the test that
    /// [`cull`](crate::spatial::cull) makes, so it serves for lights and effects too.
    #[inline]
    pub fn sees(&self, bounds: &Aabb) -> bool {
        self.planes.iter().all(|plane| plane.reaches(bounds))
    }

    /// The ray through a point of the target, in pixels from its top left corner. It runs from the
    /// near plane to the far one, and meets what the view draws: its layers, and no back face of a
    /// single-sided material.
    pub fn ray(&self, pixel: impl Into<[f64; 2]>) -> Ray {
        let share = DVec2::from(pixel.into()) / DVec2::from(self.size.map(f64::from));
        let [x, y, z, w] = [0, 1, 2, 3].map(|index| self.projection.row(index));
        // The ray is the line in which two planes meet, and ends where it meets those of the depth.
        let across = x - w * (2.0 * share.x - 1.0);
        let down = y - w * (1.0 - 2.0 * share.y);
        let direction = across.truncate().cross(down.truncate());
        let direction = (direction / -direction.z).normalize();
        let planes = DMat3::from_cols(across.truncate(), down.truncate(), DVec3::Z).transpose();
        let start = planes.inverse() * DVec3::new(-across.w, -down.w, 0.0);
        let (mut near, mut far) = (f64::NEG_INFINITY, f64::INFINITY);
        for plane in [z, w - z] {
            let slope = plane.truncate().dot(direction);
            let distance = -plane.dot(start.extend(1.0)) / slope;
            if slope > 0.0 {
                near = near.max(distance);
            } else if slope < 0.0 {
                far = far.min(distance);
            }
        }
        let origin = self.pose.transform_point3(start + direction * near);
        Ray::new(origin, self.pose.transform_vector3(direction))
            .with_max_distance(far - near)
            .with_layers(self.layers)
            .skipping_back_faces()
    }
}

impl Detail {
    /// The share of the view's height that one metre covers at this distance.
    #[inline]
    pub fn share_at(&self, distance: f64) -> f64 {
        if self.is_perspective { self.share_of_a_metre / distance } else { self.share_of_a_metre }
    }
}
