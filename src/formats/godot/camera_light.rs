//! Cameras and lights. Godot's look along -Z, as glTF's do.

use super::{document::Fields, tree::Item};
use crate::scene::{Camera, Light, LightKind, Projection};

pub(super) fn camera(item: &Item) -> Camera {
    let projection = if item.int("projection", 0) == 1 {
        let half = item.float("size", 1.0) / 2.0;
        Projection::Orthographic { half_width: half, half_height: half }
    } else {
        // If the width is kept, the angle is the horizontal one: in a square view it is both.
        let aspect = (item.int("keep_aspect", 1) == 0).then_some(1.0);
        Projection::Perspective { fov_y: item.float("fov", 75.0).to_radians(), aspect }
    };
    Camera::new(projection, item.float("near", 0.05), Some(item.float("far", 4000.0)))
}

pub(super) fn light(item: &Item) -> Light {
    let (kind, range) = match &*item.class {
        "OmniLight3D" => (LightKind::Point, Some(item.float("omni_range", 5.0))),
        "SpotLight3D" => {
            let outer_angle = item.float("spot_angle", 45.0).min(90.0).to_radians();
            (LightKind::Spot { inner_angle: 0.0, outer_angle }, Some(item.float("spot_range", 5.0)))
        }
        _ => (LightKind::Directional, None),
    };
    let [r, g, b, _] = item.linear_color("light_color", [1.0; 4]);
    Light { kind, color: [r, g, b], intensity: item.float("light_energy", 1.0), range }
}
