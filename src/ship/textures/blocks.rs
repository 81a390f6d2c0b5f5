//! Block compression.

use std::borrow::Cow;

use block_compression::{BC7Settings, CompressionVariant, encode::compress_rgba8};

use crate::base::error::{Error, Result};
use crate::scene::{ColorSpace, Texture, TextureFormat};

impl Texture {
    /// This [`Rgba8`](TextureFormat::Rgba8) texture in BC1, BC3, BC4, BC5 or BC7. Its sides must be
    /// multiples of 4, as GPUs demand.
    ///
    /// # Errors
    /// `Unsupported` for any other format or sides, and `Malformed` if the levels do not have the
    /// texture's size.
    pub fn compressed(&self, format: TextureFormat) -> Result<Self> {
        self.check_levels()?;
        let refusal =
            |cause: &str| Error::unsupported(format_args!("not compressed to {format:?}: {cause}"));
        let opaque = || self.levels[0].iter().skip(3).step_by(4).all(|&alpha| alpha == u8::MAX);
        let variant = match format {
            _ if self.format != TextureFormat::Rgba8 => return Err(refusal("it is not Rgba8")),
            _ if !(self.width | self.height).is_multiple_of(4) => {
                return Err(refusal("its sides are not multiples of 4"));
            }
            TextureFormat::Bc1 => CompressionVariant::BC1,
            TextureFormat::Bc3 => CompressionVariant::BC3,
            TextureFormat::Bc4 => CompressionVariant::BC4,
            TextureFormat::Bc5 => CompressionVariant::BC5,
            TextureFormat::Bc7 if opaque() => {
                CompressionVariant::BC7(BC7Settings::opaque_very_fast())
            }
            TextureFormat::Bc7 => CompressionVariant::BC7(BC7Settings::alpha_very_fast()),
            _ => return Err(refusal("there is no encoder for it")),
        };
        let levels = self.levels.iter().enumerate().map(|(level, pixels)| {
            let [width, height] = self.level_size(level);
            let layers = pixels.as_chunks().0.chunks(width as usize * height as usize);
            layers.flat_map(|layer| compress_image(variant, layer, width, height)).collect()
        });
        let color_space = if format.can_be_srgb() { self.color_space } else { ColorSpace::Linear };
        Ok(Self { format, color_space, levels: levels.collect(), ..*self })
    }
}

/// A block that reaches past the image repeats its edge.
fn compress_image(
    variant: CompressionVariant,
    pixels: &[[u8; 4]],
    width: u32,
    height: u32,
) -> Vec<u8> {
    let [wide, high] = [width, height].map(|side| side.next_multiple_of(4));
    let padded: Cow<[[u8; 4]]> = if [wide, high] == [width, height] {
        pixels.into()
    } else {
        let at = |x: u32, y: u32| {
            pixels[y.min(height - 1) as usize * width as usize + x.min(width - 1) as usize]
        };
        (0..high).flat_map(|y| (0..wide).map(move |x| at(x, y))).collect()
    };
    let mut blocks = vec![0; variant.blocks_byte_size(wide, high)];
    compress_rgba8(variant, padded.as_flattened(), &mut blocks, wide, high, wide * 4);
    blocks
}
