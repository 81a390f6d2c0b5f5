use serde::{Deserialize, Serialize};

use crate::base::settings::Settings;
use crate::store::Asset;

/// Pixels in a format that a GPU samples, rows from the top, tightly packed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Texture {
    /// Of the largest level, in pixels.
    pub width: u32,
    /// Of the largest level, in pixels.
    pub height: u32,
    /// Images in each level: 1, or the length of an array, times 6 for a cube map.
    pub layers: u32,
    /// Whether each six layers are the faces +X, -X, +Y, -Y, +Z, -Z of a cube.
    pub cube: bool,
    /// How the bytes encode pixels.
    pub format: TextureFormat,
    /// What the pixels hold.
    pub role: TextureRole,
    /// How to read the colour channels.
    pub color_space: ColorSpace,
    /// The bytes of each mip level, largest first; within one, layer after layer.
    pub levels: Vec<Vec<u8>>,
}

impl Texture {
    /// One image with no mips. It is sRGB if it holds colours in a format that can be.
    pub fn new(
        width: u32,
        height: u32,
        format: TextureFormat,
        role: TextureRole,
        pixels: Vec<u8>,
    ) -> Self {
        let srgb = role == TextureRole::Color && format != TextureFormat::Rgba32Float;
        let color_space = if srgb { ColorSpace::Srgb } else { ColorSpace::Linear };
        Self {
            width,
            height,
            layers: 1,
            cube: false,
            format,
            role,
            color_space,
            levels: vec![pixels],
        }
    }
}

impl Asset for Texture {
    fn byte_size(&self) -> usize {
        size_of::<Self>() + self.levels.iter().map(Vec::len).sum::<usize>()
    }
}

/// How a [`Texture`]'s bytes encode pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TextureFormat {
    /// Four bytes a pixel.
    Rgba8,
    /// Four native-endian `f32` a pixel.
    Rgba32Float,
}

/// What a [`Texture`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TextureRole {
    /// Colours; sRGB unless they are floats.
    #[default]
    Color,
    /// Tangent-space normals; linear.
    Normal,
    /// Any other numbers; linear.
    Data,
}

/// The transfer function of a [`Texture`]'s colour channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ColorSpace {
    /// The sampler must decode them.
    Srgb,
    /// They are used as they are.
    Linear,
}

/// How an image is loaded as a [`Texture`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TextureSettings {
    /// What the image holds, which decides its colour space.
    pub role: TextureRole,
}

impl TextureSettings {
    /// The settings for an image that holds `role`.
    pub fn new(role: TextureRole) -> Self {
        Self { role }
    }
}

impl Settings for TextureSettings {
    const KEY: &'static str = "texture";
}
