//! The optional parts of a [`Material`](super::Material), each with the meanings and defaults of
//! its `KHR_materials_*` extension.

use serde::{Deserialize, Serialize};

/// Highlights that are stretched along a direction, as on brushed metal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Anisotropy {
    /// From 0 to 1.
    pub strength: f32,
    /// The direction, in radians counter-clockwise from the tangent.
    pub rotation: f32,
}

/// A clear layer on top, such as lacquer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Clearcoat {
    /// From 0 to 1.
    pub factor: f32,
    /// The roughness of the layer.
    pub roughness: f32,
}

/// Light that scatters through a thin surface, such as a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DiffuseTransmission {
    /// The share of diffuse light that passes.
    pub factor: f32,
    /// Its tint.
    pub color: [f32; 3],
}

impl Default for DiffuseTransmission {
    fn default() -> Self {
        Self { factor: 0.0, color: [1.0; 3] }
    }
}

/// A thin film whose hue changes with the angle of view.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Iridescence {
    /// From 0 to 1.
    pub factor: f32,
    /// The film's index of refraction.
    pub ior: f32,
    /// In nanometres, where its texture is 0 and where it is 1 or absent.
    pub thickness: [f32; 2],
}

impl Default for Iridescence {
    fn default() -> Self {
        Self { factor: 0.0, ior: 1.3, thickness: [100.0, 400.0] }
    }
}

/// The glow of cloth at grazing angles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Sheen {
    /// Black for none.
    pub color: [f32; 3],
    /// The roughness of the sheen.
    pub roughness: f32,
}

/// The reflection of a dielectric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Specular {
    /// Its strength, from 0 to 1.
    pub factor: f32,
    /// Its tint, seen head on.
    pub color: [f32; 3],
}

impl Default for Specular {
    fn default() -> Self {
        Self { factor: 1.0, color: [1.0; 3] }
    }
}

/// The medium behind a transmitting surface.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Volume {
    /// In the mesh's space; 0 for a thin wall.
    pub thickness: f32,
    /// The distance in the world after which white light has `attenuation_color`; `None` for a
    /// medium that absorbs nothing.
    pub attenuation_distance: Option<f32>,
    /// What is left of white light at that distance.
    pub attenuation_color: [f32; 3],
}

impl Default for Volume {
    fn default() -> Self {
        Self { thickness: 0.0, attenuation_distance: None, attenuation_color: [1.0; 3] }
    }
}
