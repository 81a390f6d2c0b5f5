use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::base::settings::Settings;
use crate::store::Asset;

/// Pixels in a format that a GPU samples, rows from the top, tightly packed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Texture {
    /// The width of the largest level, in pixels.
    pub width: u32,
    /// The height of the largest level, in pixels.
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
        let srgb = role == TextureRole::Color && format.can_be_srgb();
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

    /// The bytes of all levels; of the first, if the CPU copy has been dropped.
    pub(crate) fn pixel_bytes(&self) -> u64 {
        let first =
            self.format.image_bytes(self.width, self.height).saturating_mul(self.layers.into());
        first.max(self.levels.iter().map(|level| level.len() as u64).sum())
    }

    /// The width and height of a mip level, in pixels.
    pub fn level_size(&self, level: usize) -> [u32; 2] {
        [self.width, self.height].map(|side| (side >> level.min(31)).max(1))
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
    /// Four little-endian `f16` a pixel.
    Rgba16Float,
    /// Four little-endian normalised `u16` a pixel.
    Rgba16,
    /// One byte a pixel.
    R8,
    /// Two bytes a pixel.
    Rg8,
    /// Three mantissas of 9 bits that share an exponent of 5.
    Rgb9e5,
    /// Three unsigned floats, of 11, 11 and 10 bits.
    Rg11b10Float,
    /// RGB with one bit of alpha.
    Bc1,
    /// RGB with four bits of alpha.
    Bc2,
    /// RGBA.
    Bc3,
    /// One channel.
    Bc4,
    /// Two channels.
    Bc5,
    /// RGB, as unsigned floats.
    Bc6h,
    /// RGBA, finer than [`Bc3`](Self::Bc3) at the same size.
    Bc7,
    /// RGB. ETC1 is a subset of it.
    Etc2Rgb8,
    /// RGBA.
    Etc2Rgba8,
    /// One channel.
    EacR11,
    /// Two channels.
    EacRg11,
    /// RGBA, of low dynamic range.
    Astc4x4,
    /// RGBA, of low dynamic range.
    Astc6x6,
    /// RGBA, of low dynamic range.
    Astc8x8,
}

impl TextureFormat {
    /// The width and height of a block, in pixels: 1 by 1 unless the format is compressed.
    pub fn block_size(self) -> [u32; 2] {
        [self.block().0; 2]
    }

    /// The bytes in one block.
    pub fn block_bytes(self) -> u32 {
        self.block().1
    }

    /// The bytes in one image of this size. Blocks at the edges count in full.
    pub fn image_bytes(self, width: u32, height: u32) -> u64 {
        let (side, bytes) = self.block();
        let blocks = u64::from(width.div_ceil(side)) * u64::from(height.div_ceil(side));
        blocks.saturating_mul(bytes.into())
    }

    /// Whether GPUs have an sRGB form of this format.
    pub fn can_be_srgb(self) -> bool {
        use TextureFormat::*;
        matches!(self, Rgba8 | Bc1 | Bc2 | Bc3 | Bc7 | Etc2Rgb8 | Etc2Rgba8)
            || matches!(self, Astc4x4 | Astc6x6 | Astc8x8)
    }

    /// A block's side and its bytes.
    fn block(self) -> (u32, u32) {
        use TextureFormat::*;
        match self {
            R8 => (1, 1),
            Rg8 => (1, 2),
            Rgba8 | Rgb9e5 | Rg11b10Float => (1, 4),
            Rgba16 | Rgba16Float => (1, 8),
            Rgba32Float => (1, 16),
            Bc1 | Bc4 | Etc2Rgb8 | EacR11 => (4, 8),
            Bc2 | Bc3 | Bc5 | Bc6h | Bc7 | Etc2Rgba8 | EacRg11 | Astc4x4 => (4, 16),
            Astc6x6 => (6, 16),
            Astc8x8 => (8, 16),
        }
    }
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

/// Decodes one sRGB channel.
pub(crate) fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// The linear value of each sRGB byte.
pub(crate) static SRGB_TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|byte| srgb_to_linear(byte as f32 / 255.0)));

/// How an image is loaded as a [`Texture`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TextureSettings {
    /// What the image holds, which decides its colour space.
    pub role: TextureRole,
    /// The block formats that the GPU samples, in any order. A Basis Universal image is transcoded
    /// to the one that suits it best, or else to [`TextureFormat::Rgba8`].
    pub formats: Vec<TextureFormat>,
}

impl TextureSettings {
    /// The settings for an image that holds `role`.
    pub fn new(role: TextureRole) -> Self {
        Self { role, ..Self::default() }
    }

    /// These settings, for a GPU that samples `formats`.
    #[must_use]
    pub fn with_formats(self, formats: impl IntoIterator<Item = TextureFormat>) -> Self {
        Self { formats: formats.into_iter().collect(), ..self }
    }
}

impl Settings for TextureSettings {
    const KEY: &'static str = "texture";
}
