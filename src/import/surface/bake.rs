//! Evaluating the formulas of one slot at every texel of a new texture.

use std::sync::{Arc, LazyLock};

use glam::{Affine2, Vec2};

use super::formula::{Channel, Formula, Mapping, Operator, Texel, texels_of};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
};
use crate::import::pixels::Pixels;
use crate::scene::{ColorSpace, SRGB_TO_LINEAR, Texture, TextureFormat, TextureRole, Wrap};

/// The most steps that one texel may take. Real materials need a few dozen.
const MAX_STEPS: usize = 512;
/// An image that tiles within the baked texture enlarges it up to this side.
const MAX_TILED_SIDE: u32 = 2048;

/// The sRGB byte for each of 2^14 even steps of linear light.
static LINEAR_TO_SRGB: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let borders: Vec<_> = SRGB_TO_LINEAR.windows(2).map(|it| (it[0] + it[1]) / 2.0).collect();
    let steps = (0..1 << 14).map(|step| step as f32 / 16383.0);
    steps.map(|linear| borders.partition_point(|&border| border < linear) as u8).collect()
});

/// Formulas as a list of steps, each of which fills one row of numbers.
#[derive(Debug)]
pub(super) struct Program {
    steps: Vec<Step>,
    /// The step for each channel. A channel with none is 1.
    outputs: [Option<usize>; 4],
    role: TextureRole,
    /// Whether red, green and blue are written as sRGB.
    pub encodes_srgb: bool,
    /// Whether they are sRGB in the end: by that, or because they were copied as such.
    pub marks_srgb: bool,
    /// Whether each channel is divided by its largest value, which may then exceed 1.
    pub normalizes: bool,
}

#[derive(Debug)]
enum Step {
    Constant(f32),
    Read(Read),
    Operation(Operator, usize, usize),
}

#[derive(Debug)]
struct Read {
    image: usize,
    channel: Channel,
    scale: f32,
    bias: f32,
    /// From the baked texture's coordinates to the image's.
    to_image: Affine2,
    wrap: [Wrap; 2],
}

/// A baked texture, and what each of its channels is to be multiplied by.
pub(super) type Baked = (Texture, [f32; 4]);

/// The mapping that a texture of these `formulas` gets: that of the image which tiles least.
pub(super) fn common_mapping(formulas: &[Formula; 4]) -> Mapping {
    let tiling = |it: &Mapping| (it.transform.scale[0] * it.transform.scale[1]).abs();
    let mappings = texels_of(formulas).into_iter().map(|texel| texel.mapping);
    mappings.min_by(|a, b| tiling(a).total_cmp(&tiling(b))).unwrap_or_default()
}

/// Whether one texture with `mapping` can hold all of `formulas`, however often it repeats.
pub(super) fn fits_mapping(formulas: &[Formula; 4], mapping: &Mapping) -> bool {
    texels_of(formulas).iter().all(|texel| {
        let tiles = to_image(texel, mapping).matrix2.to_cols_array();
        texel.mapping.uv_set == mapping.uv_set
            && tiles.iter().all(|count| (count - count.round()).abs() < 1e-3)
    })
}

fn to_image(texel: &Texel, baked: &Mapping) -> Affine2 {
    let own = &texel.mapping;
    let relative = own.transform.to_affine() * baked.transform.to_affine().inverse();
    if own.transform == baked.transform || !relative.is_finite() {
        Affine2::IDENTITY
    } else {
        relative
    }
}

impl Program {
    /// The texels of `formulas` must name plain channels. Constants are left to the material's
    /// factors, which a normal map does not have.
    pub fn new(formulas: &[Formula; 4], mapping: &Mapping, role: TextureRole) -> Result<Self> {
        let mut program = Self {
            steps: Vec::new(),
            outputs: [None; 4],
            role,
            encodes_srgb: false,
            marks_srgb: false,
            normalizes: false,
        };
        let mut known = FastMap::default();
        program.outputs = formulas.each_ref().map(|formula| {
            let is_baked = formula.as_constant().is_none() || role == TextureRole::Normal;
            is_baked.then(|| program.add(formula, mapping, &mut known))
        });
        if program.steps.len() > MAX_STEPS {
            return Err(Error::unsupported(format_args!(
                "it takes over {MAX_STEPS} steps a texel"
            )));
        }
        Ok(program)
    }

    /// Returns the step that computes `formula`. `known` has those of operations, by address.
    fn add(
        &mut self,
        formula: &Formula,
        mapping: &Mapping,
        known: &mut FastMap<usize, usize>,
    ) -> usize {
        let step = match formula {
            &Formula::Constant(value) => Step::Constant(value),
            Formula::Texel(texel @ Texel { image, channel, scale, bias, .. }) => Step::Read(Read {
                image: *image,
                channel: *channel,
                scale: *scale,
                bias: *bias,
                to_image: to_image(texel, mapping),
                wrap: texel.mapping.sampler.wrap,
            }),
            Formula::Operation(operation) => {
                let address = Arc::as_ptr(operation).addr();
                if let Some(&step) = known.get(&address) {
                    return step;
                }
                let (operator, a, b) = &**operation;
                let [a, b] = [a, b].map(|operand| self.add(operand, mapping, known));
                known.insert(address, self.steps.len());
                Step::Operation(*operator, a, b)
            }
        };
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// The size that keeps the detail of each image. Smaller ones give their nearest texel.
    pub fn size(&self, images: &FastMap<usize, Pixels>) -> [u32; 2] {
        let mut size = [1; 2];
        for step in &self.steps {
            let Step::Read(read) = step else { continue };
            let own = images[&read.image].size();
            let texels = Vec2::new(own[0] as f32, own[1] as f32);
            let axes = [read.to_image.matrix2.x_axis, read.to_image.matrix2.y_axis];
            for (side, axis) in size.iter_mut().zip(axes) {
                let wanted = (axis * texels).length().round() as u32;
                *side = wanted.min(MAX_TILED_SIDE.max(own[0]).max(own[1])).max(*side);
            }
        }
        size
    }

    pub fn bake(&self, images: &FastMap<usize, Pixels>, size: [u32; 2]) -> Baked {
        let mut factors = [1.0; 4];
        if self.normalizes {
            let mut peaks = [0.0_f32; 4];
            self.for_each_row(images, size, |_, channel, row| {
                peaks[channel] = row.iter().copied().fold(peaks[channel], f32::max);
            });
            factors = std::array::from_fn(|at| self.outputs[at].map_or(1.0, |_| peaks[at]));
        }
        let width = size[0] as usize;
        let mut pixels = vec![[u8::MAX; 4]; width * size[1] as usize];
        self.for_each_row(images, size, |y, channel, row| {
            let unit = factors[channel].recip();
            let pixels = pixels[y * width..].iter_mut().zip(row);
            if self.encodes_srgb && channel < 3 {
                let table = &*LINEAR_TO_SRGB;
                for (pixel, value) in pixels {
                    pixel[channel] = table[((value * unit * 16383.0 + 0.5) as usize).min(16383)];
                }
            } else {
                for (pixel, value) in pixels {
                    pixel[channel] = (value * unit * 255.0 + 0.5) as u8;
                }
            }
        });
        let format = TextureFormat::Rgba8;
        let mut texture =
            Texture::new(size[0], size[1], format, self.role, pixels.into_flattened());
        texture.color_space = if self.marks_srgb { ColorSpace::Srgb } else { ColorSpace::Linear };
        (texture, factors)
    }

    /// Calls `take` with each row's number, each channel that has a formula, and its values.
    fn for_each_row(
        &self,
        images: &FastMap<usize, Pixels>,
        size: [u32; 2],
        mut take: impl FnMut(usize, usize, &[f32]),
    ) {
        let mut rows = vec![vec![0.0; size[0] as usize]; self.steps.len()];
        for y in 0..size[1] {
            for (index, step) in self.steps.iter().enumerate() {
                let (earlier, rest) = rows.split_at_mut(index);
                let row = &mut rest[0];
                match *step {
                    Step::Constant(value) => row.fill(value),
                    Step::Read(ref read) => read.fill(row, &images[&read.image], y, size),
                    Step::Operation(operator, a, b) => {
                        for ((value, &a), &b) in row.iter_mut().zip(&earlier[a]).zip(&earlier[b]) {
                            *value = operator.apply(a, b);
                        }
                    }
                }
            }
            for (channel, output) in self.outputs.iter().enumerate() {
                if let Some(step) = *output {
                    take(y as usize, channel, &rows[step]);
                }
            }
        }
    }
}

impl Read {
    /// Fills the row `y` of a texture of `size`.
    fn fill(&self, row: &mut [f32], image: &Pixels, y: u32, size: [u32; 2]) {
        let own = image.size();
        let reader = match self.channel {
            Channel::At(channel) => image.channel(channel),
            Channel::Stored(channel) => image.stored_channel(channel),
            Channel::Luminance | Channel::Opacity => unreachable!("these are resolved first"),
        };
        if own == size && self.to_image == Affine2::IDENTITY {
            for (value, index) in row.iter_mut().zip(y as usize * size[0] as usize..) {
                *value = reader.at(index) * self.scale + self.bias;
            }
            return;
        }
        let v = (y as f32 + 0.5) / size[1] as f32;
        for (x, value) in row.iter_mut().enumerate() {
            let at =
                self.to_image.transform_point2(Vec2::new((x as f32 + 0.5) / size[0] as f32, v));
            let [x, y] = [0, 1].map(|axis| nearest(at[axis], self.wrap[axis], own[axis]));
            *value = reader.at(y * own[0] as usize + x) * self.scale + self.bias;
        }
    }
}

/// The texel that covers a coordinate, along a side of so many texels.
fn nearest(coordinate: f32, wrap: Wrap, side: u32) -> usize {
    let inside = match wrap {
        Wrap::Repeat => coordinate - coordinate.floor(),
        Wrap::Mirror => 1.0 - (coordinate.rem_euclid(2.0) - 1.0).abs(),
        Wrap::Clamp => coordinate,
    };
    ((inside * side as f32) as usize).min(side as usize - 1)
}
