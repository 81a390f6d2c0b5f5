//! Mips, by a box filter. Packing makes them, and a load makes them again for another role.

use glam::Vec4;

use crate::base::error::{Error, Result};
use crate::scene::{ColorSpace, SRGB_TO_LINEAR, Texture, TextureFormat, TextureRole};

impl Texture {
    /// Replaces the levels below the first with all that halving it gives. Colours are averaged in
    /// linear light and by their alpha, and normals keep their length. The format must be
    /// [`Rgba8`](TextureFormat::Rgba8) or [`Rgba32Float`](TextureFormat::Rgba32Float).
    ///
    /// # Errors
    /// `Unsupported` for any other format, and `Malformed` if the levels do not have the texture's
    /// size.
    pub fn generate_mips(&mut self) -> Result<()> {
        self.check_levels()?;
        let format = self.format;
        if !matches!(format, TextureFormat::Rgba8 | TextureFormat::Rgba32Float) {
            return Err(Error::unsupported(format_args!("no mips are made for {format:?}")));
        }
        self.levels.truncate(1);
        let (texel, srgb) = (format.block_bytes() as usize, self.color_space == ColorSpace::Srgb);
        let linear =
            if srgb { *SRGB_TO_LINEAR } else { std::array::from_fn(|byte| byte as f32 / 255.0) };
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

    /// An error unless each level has the size that the format and the sides give it.
    pub(crate) fn check_levels(&self) -> Result<()> {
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
