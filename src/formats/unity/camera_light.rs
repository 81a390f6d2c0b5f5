//! Lights and cameras.

use glam::Vec3;

use super::{
    field::Field,
    object::{Assignment, Object},
    script::HDRP_LIGHT,
};
use crate::import::lights::{UNIT_STRENGTH, color_of_temperature};
use crate::scene::{Camera, Light, LightKind, Projection, ViewSide, srgb_to_linear};

/// A `Light` component.
#[derive(Clone, Debug, Default)]
pub(super) struct LightComponent {
    pub disabled: bool,
    /// What a model's file gave, which counts unless `kind` is set.
    pub imported: Option<Light>,
    kind: Option<u8>,
    color: [f64; 3],
    uses_temperature: bool,
    kelvin: Option<f64>,
    intensity: f32,
    range: f32,
    /// The width and height of a rectangle, or first the radius of a disc.
    area: [f64; 2],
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
            "m_UseColorTemperature" => self.uses_temperature = !assignment.is_off(),
            "m_ColorTemperature" => self.kelvin = assignment.value.number(),
            "m_Intensity" => assignment.number(&mut self.intensity),
            "m_AreaSize" => self.area = assignment.numbers(["x", "y"], self.area),
            "m_Range" => assignment.number(&mut self.range),
            "m_InnerSpotAngle" => assignment.number(&mut self.angles[0]),
            "m_SpotAngle" => assignment.number(&mut self.angles[1]),
            _ => {}
        }
    }

    /// The area in square metres that shines, if it is an area light of HDRP's. `hdrp` are the fields
    /// of the script that HDRP adds beside each light.
    pub fn shining_area(&self, hdrp: Option<&Field>) -> Option<f32> {
        let hdrp = hdrp?;
        let [width, height] = [("m_ShapeWidth", 0), ("m_ShapeHeight", 1)].map(|(key, axis)| {
            hdrp[key].float().filter(|&it| it > 0.0).unwrap_or(self.area[axis] as f32)
        });
        match self.kind? {
            4 => Some(std::f32::consts::PI * width * width),
            3 => Some(width * height),
            2 if hdrp["m_PointlightHDType"].text() == "1" => Some(width * height),
            _ => None,
        }
    }

    /// `None` for an area light that only baking uses, and for a tube.
    pub fn light(&self, hdrp: Option<&Field>) -> Option<Light> {
        let [inner, outer_angle] = self.angles.map(|degrees| degrees.to_radians() / 2.0);
        let percent = hdrp.and_then(|it| it["m_InnerSpotPercent"].float()).filter(|&it| it >= 0.0);
        let inner = percent.map_or(inner, |percent| outer_angle * percent / 100.0);
        let area = self.shining_area(hdrp);
        let kind = match self.kind {
            _ if area.is_some() => {
                LightKind::Spot { inner_angle: 0.0, outer_angle: std::f32::consts::FRAC_PI_2 }
            }
            // A cone, a pyramid or a box.
            Some(0 | 5 | 6) => LightKind::Spot { inner_angle: inner.min(outer_angle), outer_angle },
            Some(1) => LightKind::Directional,
            Some(2) => LightKind::Point,
            _ => return self.imported,
        };
        // HDRP saves lux and candela, and for an area candela per square metre.
        let unit = if hdrp.is_some() { area.unwrap_or(1.0) } else { UNIT_STRENGTH };
        let color = Vec3::from(self.color.map(|channel| srgb_to_linear(channel as f32)));
        let kelvin = self.kelvin.filter(|_| self.uses_temperature);
        let warmth = kelvin.map_or(Vec3::ONE, |kelvin| color_of_temperature(kelvin as f32));
        Some(Light {
            kind,
            color: (color * warmth).into(),
            intensity: (self.intensity * unit).min(f32::MAX),
            range: Some(self.range).filter(|&range| kind != LightKind::Directional && range > 0.0),
        })
    }
}

impl Object {
    /// Whether its light's intensity is in lux or candela already, as HDRP's is.
    pub fn has_physical_light(&self) -> bool {
        self.script(HDRP_LIGHT).is_some()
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
        let camera = Camera::new(projection, self.near, Some(self.far).filter(|&far| far > 0.0));
        Camera { fixed_side: self.orthographic.then_some(ViewSide::Height), ..camera }
    }
}
