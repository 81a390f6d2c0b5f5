//! One number of a material, as arithmetic over constants and the texels of images.

use std::{
    array,
    ops::{Add, Div, Mul, Sub},
    sync::Arc,
};

use crate::scene::{Sampler, UvTransform};

/// One channel of a material's input. Arithmetic on constants is done at once, and a texel takes in
/// the constants that scale or shift it.
#[derive(Clone, Debug)]
pub(crate) enum Formula {
    Constant(f32),
    Texel(Texel),
    Operation(Arc<(Operator, Formula, Formula)>),
}

/// One channel of an image, decoded as the image's colour space says, times `scale` plus `bias`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Texel {
    /// The image's index in the texture set.
    pub image: usize,
    pub channel: Channel,
    pub mapping: Mapping,
    pub scale: f32,
    pub bias: f32,
    /// The whole result if the image is missing or damaged.
    pub fallback: f32,
}

/// What a [`Texel`] takes from a pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Channel {
    /// 0 to 3 for red, green, blue and alpha.
    At(usize),
    /// The same, but never decoded from sRGB.
    Stored(usize),
    Luminance,
    /// Alpha if any pixel of the image is not opaque, and else the luminance.
    Opacity,
}

/// How an image lies on a mesh.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Mapping {
    pub uv_set: u32,
    pub transform: UvTransform,
    pub sampler: Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Add,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
}

impl Operator {
    pub fn apply(self, a: f32, b: f32) -> f32 {
        match self {
            Self::Add => a + b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Power => a.max(0.0).powf(b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
        }
    }
}

impl Formula {
    /// One channel of `image`, or `fallback` if that is missing.
    pub fn texel(image: usize, channel: Channel, mapping: Mapping, fallback: f32) -> Self {
        Self::Texel(Texel { image, channel, mapping, scale: 1.0, bias: 0.0, fallback })
    }

    /// The first `N` channels of `image`.
    pub fn image<const N: usize>(image: usize, mapping: Mapping, fallback: [f32; N]) -> [Self; N] {
        array::from_fn(|at| Self::texel(image, Channel::At(at), mapping, fallback[at]))
    }

    pub fn constants<const N: usize>(values: [f32; N]) -> [Self; N] {
        values.map(Self::Constant)
    }

    pub fn as_constant(&self) -> Option<f32> {
        if let Self::Constant(value) = *self { Some(value) } else { None }
    }

    /// A texel that gives `fallback` if its image is missing. Any other formula stays as it is.
    pub fn or(self, fallback: f32) -> Self {
        match self {
            Self::Texel(texel) => Self::Texel(Texel { fallback, ..texel }),
            other => other,
        }
    }

    /// One minus this, as from glossiness to roughness.
    pub fn inverted(self) -> Self {
        self * -1.0 + 1.0
    }

    /// This where `share` is 0, and `other` where it is 1.
    pub fn mix(self, other: Self, share: Self) -> Self {
        match share.as_constant() {
            Some(share) => self * (1.0 - share) + other * share,
            None => (other - self.clone()) * share + self,
        }
    }

    pub fn luminance([red, green, blue]: [Self; 3]) -> Self {
        match (&red, &green, &blue) {
            (Self::Constant(r), Self::Constant(g), Self::Constant(b)) if r == g && g == b => red,
            _ => red * 0.2126 + green * 0.7152 + blue * 0.0722,
        }
    }

    pub fn with(self, operator: Operator, other: impl Into<Self>) -> Self {
        use {Formula::Constant, Operator::*};
        match (operator, self, other.into()) {
            (_, Constant(a), Constant(b)) => Constant(operator.apply(a, b)),
            (Add | Multiply, a @ Constant(_), b) => b.with(operator, a),
            (Divide, a, Constant(b)) => a * b.recip(),
            (Multiply, _, Constant(0.0)) => Constant(0.0),
            (Add, a, Constant(0.0)) | (Multiply | Power, a, Constant(1.0)) => a,
            (Add, Self::Texel(it), Constant(b)) => {
                Self::Texel(Texel { bias: it.bias + b, fallback: it.fallback + b, ..it })
            }
            (Multiply, Self::Texel(it), Constant(b)) => {
                let [scale, bias, fallback] = [it.scale, it.bias, it.fallback].map(|a| a * b);
                Self::Texel(Texel { scale, bias, fallback, ..it })
            }
            (_, a, b) => Self::Operation(Arc::new((operator, a, b))),
        }
    }
}

impl From<f32> for Formula {
    fn from(value: f32) -> Self {
        Self::Constant(value)
    }
}

impl<T: Into<Self>> Add<T> for Formula {
    type Output = Self;

    fn add(self, other: T) -> Self {
        self.with(Operator::Add, other)
    }
}

impl<T: Into<Self>> Sub<T> for Formula {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.with(Operator::Add, other.into().with(Operator::Multiply, -1.0))
    }
}

impl<T: Into<Self>> Mul<T> for Formula {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        self.with(Operator::Multiply, other)
    }
}

impl<T: Into<Self>> Div<T> for Formula {
    type Output = Self;

    fn div(self, other: T) -> Self {
        self.with(Operator::Divide, other)
    }
}

/// `formulas` with each texel replaced by what `replace` makes of it.
pub(crate) fn replace_texels(
    formulas: &[Formula; 4],
    mut replace: impl FnMut(&Texel) -> Formula,
) -> [Formula; 4] {
    /// Formulas share their parts, so each operation is remembered by its address.
    type Known = crate::base::hash::FastMap<usize, Formula>;

    fn visit(
        at: &Formula,
        replace: &mut dyn FnMut(&Texel) -> Formula,
        known: &mut Known,
    ) -> Formula {
        let operation = match at {
            Formula::Constant(_) => return at.clone(),
            Formula::Texel(texel) => return replace(texel),
            Formula::Operation(operation) => operation,
        };
        let address = Arc::as_ptr(operation).addr();
        if !known.contains_key(&address) {
            let (operator, a, b) = &**operation;
            let replaced = visit(a, replace, known).with(*operator, visit(b, replace, known));
            known.insert(address, replaced);
        }
        known[&address].clone()
    }

    let mut known = Known::default();
    formulas.each_ref().map(|formula| visit(formula, &mut replace, &mut known))
}

/// The texels that `formulas` read.
pub(super) fn texels_of(formulas: &[Formula; 4]) -> Vec<Texel> {
    let mut texels = Vec::new();
    replace_texels(formulas, |&texel| {
        texels.push(texel);
        Formula::Texel(texel)
    });
    texels
}
