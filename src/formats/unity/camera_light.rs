//! Lights and cameras.

use super::object::Assignment;
use crate::scene::{Camera, Light, LightKind, Projection, srgb_to_linear};

/// A `Light` component.
#[derive(Clone, Debug, Default)]
pub(super) struct LightComponent {
    pub disabled: bool,
    /// What a model's file gave, which counts unless `kind` is set.
    pub imported: Option<Light>,
    kind: Option<u8>,
    color: [f64; 3],
    intensity: f32,
    range: f32,
    /// Across the whole cone, in degrees: inner and outer.
    angles: [f32; 2],
}

impl LightComponent {
    pub fn imported(light: Light) -> Self {
        Self { imported: Some(light), ..Self::default() }
    }

    pub fn set(&mut self, assignment: &Assignment) {
        match assignment.field {
            "m_Enabled" => self.disabled = assignment.is_off(),
            "m_Type" => self.kind = assignment.value.integer(),
            "m_Color" => self.color = assignment.numbers(["r", "g", "b"], self.color),
            "m_Intensity" => assignment.number(&mut self.intensity),
            "m_Range" => assignment.number(&mut self.range),
            "m_InnerSpotAngle" => assignment.number(&mut self.angles[0]),
            "m_SpotAngle" => assignment.number(&mut self.angles[1]),
            _ => {}
        }
    }

    /// `None` for an area light.
    pub fn light(&self) -> Option<Light> {
        let [inner, outer_angle] = self.angles.map(|degrees| degrees.to_radians() / 2.0);
        let kind = match self.kind {
            Some(0) => LightKind::Spot { inner_angle: inner.min(outer_angle), outer_angle },
            Some(1) => LightKind::Directional,
            Some(2) => LightKind::Point,
            _ => return self.imported,
        };
        Some(Light {
            kind,
            color: self.color.map(|channel| srgb_to_linear(channel as f32)),
            // At 1, Unity shows a white surface as white, which takes π lux.
            intensity: self.intensity * std::f32::consts::PI,
            range: Some(self.range).filter(|&range| kind != LightKind::Directional && range > 0.0),
        })
    }
}

/// A `Camera` component.
#[derive(Clone, Debug, Default)]
pub(super) struct CameraComponent {
    pub disabled: bool,
    orthographic: bool,
    degrees: f32,
    half_height: f32,
    near: f32,
    far: f32,
}

impl CameraComponent {
    pub fn imported(camera: Camera) -> Self {
        let component =
            Self { near: camera.near, far: camera.far.unwrap_or(0.0), ..Self::default() };
        match camera.projection {
            Projection::Perspective { fov_y, .. } => {
                Self { degrees: fov_y.to_degrees(), ..component }
            }
            Projection::Orthographic { half_height, .. } => {
                Self { orthographic: true, half_height, ..component }
            }
        }
    }

    pub fn set(&mut self, assignment: &Assignment) {
        match assignment.field {
            "m_Enabled" => self.disabled = assignment.is_off(),
            "orthographic" => self.orthographic = !assignment.is_off(),
            "orthographic size" => assignment.number(&mut self.half_height),
            "field of view" => assignment.number(&mut self.degrees),
            "near clip plane" => assignment.number(&mut self.near),
            "far clip plane" => assignment.number(&mut self.far),
            _ => {}
        }
    }

    pub fn camera(&self) -> Camera {
        let Self { half_height, .. } = *self;
        let projection = if self.orthographic {
            // Unity takes the width from the screen.
            Projection::Orthographic { half_width: half_height * 16.0 / 9.0, half_height }
        } else {
            Projection::Perspective { fov_y: self.degrees.to_radians(), aspect: None }
        };
        Camera::new(projection, self.near, Some(self.far).filter(|&far| far > 0.0))
    }
}
