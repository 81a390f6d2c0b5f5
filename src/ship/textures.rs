//! Mips and block compression.

use std::borrow::Cow;

use block_compression::{BC7Settings, CompressionVariant, encode::compress_rgba8};
use glam::Vec4;

use super::{ProcessSettings, TextureEncoding};
use crate::base::error::{Error, Result};
use crate::scene::{ColorSpace, Texture, TextureFormat, TextureRole, srgb_to_linear};

/// A step that does not apply to this texture is a warning.
pub(super) fn process<'a>(
    texture: &'a Texture,
    settings: &ProcessSettings,
    warn: &mut dyn FnMut(String),
) -> Result<Cow<'a, Texture>> {
    texture.check_levels()?;
    let mut texture = Cow::Borrowed(texture);
    if settings.mips && texture.levels.len() == 1 {
        texture.to_mut().generate_mips().unwrap_or_else(|error| warn(error.to_string()));
    }
    let alpha = || texture.levels[0].iter().skip(3).step_by(4).any(|&alpha| alpha < u8::MAX);
    let format = match settings.textures {
        _ if texture.format.block_size() != [1, 1] => return Ok(texture),
        TextureEncoding::Pixels | TextureEncoding::Source => return Ok(texture),
        TextureEncoding::Bc1 if alpha() => TextureFormat::Bc3,
        TextureEncoding::Bc1 => TextureFormat::Bc1,
        TextureEncoding::Bc7 => TextureFormat::Bc7,
    };
    Ok(texture
        .compressed(format)
        .map_err(|error| warn(error.to_string()))
        .map_or(texture, Cow::Owned))
}

impl Texture {
    /// Replaces the levels below the first with all that halving it gives. Colours are averaged in
    /// linear light and by their alpha, and normals keep their length. The format must be
    /// [`Rgba8`](TextureFormat::Rgba8) or [`Rgba32Float`](TextureFormat::Rgba32Float).
    pub fn generate_mips(&mut self) -> Result<()> {
        self.check_levels()?;
        let format = self.format;
        if !matches!(format, TextureFormat::Rgba8 | TextureFormat::Rgba32Float) {
            return Err(Error::unsupported(format_args!("no mips are made for {format:?}")));
        }
        self.levels.truncate(1);
        let (texel, srgb) = (format.block_bytes() as usize, self.color_space == ColorSpace::Srgb);
        let linear: [f32; 256] = std::array::from_fn(|byte| match byte as f32 / 255.0 {
            value if !srgb => value,
            value => srgb_to_linear(value),
        });
        let read = |bytes: &[u8]| match *bytes {
            [r, g, b, a] => {
                let [r, g, b] = [r, g, b].map(|byte| linear[usize::from(byte)]);
                Vec4::new(r, g, b, f32::from(a) / 255.0)
            }
            _ => Vec4::from_array(bytemuck::pod_read_unaligned(bytes)),
        };
        for level in 1..=self.width.max(self.height).ilog2() as usize {
            let [above, size] =
                [level - 1, level].map(|level| self.level_size(level).map(|side| side as usize));
            let mut bytes = Vec::with_capacity(size[0] * size[1] * texel * self.layers as usize);
            for layer in self.levels[level - 1].chunks(above[0] * above[1] * texel) {
                for [x, y] in (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| [x, y])) {
                    // Along an odd side, neighbours share the texel between them.
                    let span = |at: usize, axis: usize| {
                        at * above[axis] / size[axis]..((at + 1) * above[axis]).div_ceil(size[axis])
                    };
                    let places = span(y, 1).flat_map(|y| span(x, 0).map(move |x| y * above[0] + x));
                    let mean =
                        self.mean(places.map(|place| read(&layer[place * texel..][..texel])));
                    match format {
                        TextureFormat::Rgba8 => bytes.extend(to_bytes(mean, srgb)),
                        _ => bytes.extend(bytemuck::bytes_of(&mean.to_array())),
                    }
                }
            }
            self.levels.push(bytes);
        }
        Ok(())
    }

    fn mean(&self, texels: impl Iterator<Item = Vec4>) -> Vec4 {
        let (count, sum, weighted) = texels
            .fold((0.0, Vec4::ZERO, Vec4::ZERO), |(count, sum, weighted), texel| {
                (count + 1.0, sum + texel, weighted + texel * texel.w)
            });
        let mean = sum / count;
        match self.role {
            TextureRole::Color if sum.w > 0.0 => (weighted / sum.w).with_w(mean.w),
            TextureRole::Normal => {
                ((mean.truncate() * 2.0 - 1.0).normalize_or(glam::Vec3::Z) * 0.5 + 0.5)
                    .extend(mean.w)
            }
            _ => mean,
        }
    }

    /// This [`Rgba8`](TextureFormat::Rgba8) texture in BC1, BC3, BC4, BC5 or BC7. Its sides must be
    /// multiples of 4, as GPUs demand.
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

    fn check_levels(&self) -> Result<()> {
        let fits = |(level, bytes): (usize, &Vec<u8>)| {
            let [width, height] = self.level_size(level);
            bytes.len() as u64
                == self.format.image_bytes(width, height).saturating_mul(self.layers.into())
        };
        let some = ![self.width, self.height, self.layers].contains(&0) && !self.levels.is_empty();
        let valid = some && self.levels.iter().enumerate().all(fits);
        valid
            .then_some(())
            .ok_or_else(|| Error::malformed("the texture's levels do not have its size"))
    }
}

fn to_bytes(texel: Vec4, srgb: bool) -> [u8; 4] {
    let encode = |value: f32| match value {
        _ if !srgb => value,
        ..=0.003_130_8 => value * 12.92,
        _ => 1.055 * value.powf(1.0 / 2.4) - 0.055,
    };
    [encode(texel.x), encode(texel.y), encode(texel.z), texel.w]
        .map(|value| (value * 255.0).round() as u8)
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
