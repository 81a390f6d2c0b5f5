//! Cameras and lights. Godot's look along -Z, as glTF's do.

use std::f32::consts::PI;

use glam::Vec4;

use super::{document::Fields, tree::Item};
use crate::import::lights::{UNIT_STRENGTH, color_of_temperature};
use crate::scene::{Camera, Light, LightKind, Projection, ViewSide};

/// `aspect` is the width of the project's window over its height.
pub(super) fn camera(item: &Item, aspect: f32) -> Camera {
    let projection = if item.int("projection", 0) == 1 {
        let [half_width, half_height] =
            half_sides(item, aspect).map(|share| share * item.float("size", 1.0));
        Projection::Orthographic { half_width, half_height }
    } else {
        let fov_y = fov_y(item.float("fov", 75.0), keeps_width(item).then_some(aspect));
        Projection::Perspective { fov_y, aspect: None }
    };
    let mut camera =
        Camera::new(projection, item.float("near", 0.05), Some(item.float("far", 4000.0)));
    if let Projection::Orthographic { .. } = projection {
        camera.fixed_side =
            Some(if keeps_width(item) { ViewSide::Width } else { ViewSide::Height });
    }
    camera
}

/// Whether the camera's `size` and `fov` are horizontal. By default they are vertical.
pub(super) fn keeps_width(item: &Item) -> bool {
    item.int("keep_aspect", 1) == 0
}

/// Half the width and half the height of an orthographic view whose `size` is 1.
pub(super) fn half_sides(item: &Item, aspect: f32) -> [f32; 2] {
    if keeps_width(item) { [0.5, 0.5 / aspect] } else { [0.5 * aspect, 0.5] }
}

/// The vertical angle in radians. With an `aspect`, `degrees` is the horizontal angle of such a view.
pub(super) fn fov_y(degrees: f32, aspect: Option<f32>) -> f32 {
    let angle = degrees.to_radians();
    aspect.map_or(angle, |aspect| 2.0 * ((angle / 2.0).tan() / aspect).atan())
}

/// `None` for a light that does not shine in the game, or takes light away.
pub(super) fn light(item: &Item, has_physical_units: bool) -> Option<Light> {
    let is_for_sky_only = item.int("sky_mode", 0) == 2;
    if item.flag("editor_only", false) || item.flag("light_negative", false) || is_for_sky_only {
        return None;
    }
    let (kind, range) = match &*item.class {
        "OmniLight3D" => (LightKind::Point, Some(item.float("omni_range", 5.0))),
        "SpotLight3D" => {
            let outer_angle = item.float("spot_angle", 45.0).min(90.0).to_radians();
            (LightKind::Spot { inner_angle: 0.0, outer_angle }, Some(item.float("spot_range", 5.0)))
        }
        _ => (LightKind::Directional, None),
    };
    let unit = unit_intensity(item, has_physical_units);
    let color = Vec4::from(item.linear_color("light_color", [1.0; 4])).truncate();
    let color = color * color_of_temperature(item.float("light_temperature", 6500.0));
    Some(Light {
        kind,
        color: color.into(),
        intensity: item.float("light_energy", 1.0) * unit,
        range,
    })
}

/// The lux or candela of the light at an energy of 1.
pub(super) fn unit_intensity(item: &Item, has_physical_units: bool) -> f32 {
    // The property in physical units, its default, and the solid angle that Godot spreads it over.
    let (key, default, spread) = match &*item.class {
        "OmniLight3D" => ("light_intensity_lumens", 1000.0, 4.0 * PI),
        "SpotLight3D" => ("light_intensity_lumens", 1000.0, PI),
        _ => ("light_intensity_lux", 100_000.0, 1.0),
    };
    // Godot saves the physical properties only while a project uses them.
    let is_physical = has_physical_units || item.field(key).is_some();
    if is_physical { item.float(key, default) / spread } else { UNIT_STRENGTH }
}
