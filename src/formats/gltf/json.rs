//! The document, borrowed from its text, with only the fields that are read.
//!
//! `gltf::json::Root` would not do: it rounds poses to `f32`, refuses empty scenes, pointer
//! channels and integers written as `1.0`, drops most morph attributes, and builds a `Value` for
//! every accessor's bounds. Its leaf types and constants serve as they are.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use gltf::json::{accessor::Type, animation, camera, material::AlphaMode, validation::Checked};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use super::{container::unsupported_version, extensions::Extensions};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::scene::Extras;

/// A count or an index, which the spec lets be written as `100.0` or `1e2` too.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Int(pub usize);

/// An index that may be absent. Some exporters write `null` or `-1` for that.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct OptionalIndex(pub Option<usize>);

impl<'de> Deserialize<'de> for OptionalIndex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Option::<f64>::deserialize(deserializer)? {
            None | Some(-1.0) => Ok(Self(None)),
            Some(number) => to_index(number).map(|index| Self(Some(index))),
        }
    }
}

impl<'de> Deserialize<'de> for Int {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        to_index(f64::deserialize(deserializer)?).map(Self)
    }
}

fn to_index<E: de::Error>(number: f64) -> Result<usize, E> {
    let to_index = number as usize;
    let wrong = || E::invalid_value(de::Unexpected::Float(number), &"a whole number from 0");
    (to_index as f64 == number).then_some(to_index).ok_or_else(wrong)
}

impl Int {
    /// As an OpenGL constant.
    pub fn code(self) -> u32 {
        self.0.try_into().unwrap_or(u32::MAX)
    }
}

/// The item that another part of the document refers to.
pub(super) fn item<'a, T>(kind: &str, items: &'a [T], index: usize) -> Result<&'a T> {
    items.get(index).ok_or_else(|| {
        let count = items.len();
        Error::malformed(format_args!("{kind} index {index} is out of range (there are {count})"))
    })
}

/// Converts all `items`; an error names the one that failed.
pub(super) fn each<T, U>(
    kind: &str,
    items: impl IntoIterator<Item = T>,
    mut convert: impl FnMut(usize, T) -> Result<U>,
) -> Result<Vec<U>> {
    let items = items.into_iter().enumerate();
    items.map(|(i, item)| convert(i, item).map_err(within(kind, i))).collect()
}

pub(super) fn within(kind: &str, index: impl fmt::Display) -> impl FnOnce(Error) -> Error {
    move |error| error.context(format_args!("{kind} {index}"))
}

pub(super) type Raw<'a> = Option<&'a RawValue>;
pub(super) type Attributes = BTreeMap<String, Int>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a glTF document")]
pub(super) struct Document<'a> {
    asset: Option<Asset>,
    pub extensions_used: Vec<String>,
    pub extensions_required: Vec<String>,
    pub buffers: Vec<Buffer<'a>>,
    pub buffer_views: Vec<View<'a>>,
    pub accessors: Vec<Accessor>,
    pub meshes: Vec<Mesh<'a>>,
    pub materials: Vec<Material<'a>>,
    pub textures: Vec<Texture<'a>>,
    pub images: Vec<Image<'a>>,
    pub samplers: Vec<Sampler>,
    pub nodes: Vec<Node<'a>>,
    pub cameras: Vec<camera::Camera>,
    pub skins: Vec<Skin>,
    /// For [`parse_animations`](Self::parse_animations).
    animations: Raw<'a>,
    pub scenes: Vec<Scene<'a>>,
    pub scene: OptionalIndex,
    pub extensions: Extensions<'a>,
    pub extras: Raw<'a>,
    #[serde(skip)]
    text: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        /// What every version has in common.
        #[derive(Deserialize)]
        struct Header {
            asset: Asset,
        }

        // Some exporters pad a GLB's JSON with zeros.
        let text = text.trim_end_matches(['\0', ' ']);
        let document: Self = serde_json::from_str(text).or_else(|error| {
            if let Ok(Header { asset }) = serde_json::from_str(text) {
                asset.check()?;
            }
            let cause = if error.is_eof() { "the JSON is truncated" } else { "not valid glTF" };
            Err(Error::malformed(error).context(cause))
        })?;
        let asset = document.asset.as_ref();
        asset.ok_or_else(|| Error::malformed("not glTF: the JSON has no \"asset\""))?.check()?;
        Ok(Self { text, ..document })
    }

    /// They are half of a character's JSON, so they are parsed last, while its images are decoded.
    pub fn parse_animations(&self) -> Result<Vec<Animation<'a>>> {
        #[derive(Deserialize)]
        struct InDocument<'a> {
            #[serde(borrow)]
            animations: Vec<Animation<'a>>,
        }

        serde_json::from_str(self.animations.map_or("[]", RawValue::get))
            // An error must give its line in the file.
            .or_else(|_| serde_json::from_str(self.text).map(|it: InDocument| it.animations))
            .map_err(|error| Error::malformed(error).context("not valid glTF"))
    }

    /// The file's extras, with its `asset` among the extensions if that has a copyright or extras.
    pub fn own_extras(&self) -> Extras {
        let asset = self.asset.as_ref().filter(|it| it.copyright.is_some() || it.extras.is_some());
        let asset = asset.and_then(|asset| serde_json::value::to_raw_value(asset).ok());
        self.extensions.with_extras_and(self.extras, asset.as_deref().map(|asset| ("asset", asset)))
    }
}

/// The document with only the last value of each key that an object has twice, as the
/// specification advises.
pub(super) fn with_last_of_each_key(text: &str, budget: &Budget) -> Result<String> {
    budget.afford(text.len(), size_of::<serde_json::Value>())?;
    let document = serde_json::from_str::<serde_json::Value>(text.trim_end_matches('\0'));
    Ok(document.map_err(|error| Error::malformed(error).context("not valid glTF"))?.to_string())
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asset {
    /// Text, by the spec, but a number in some files.
    version: Option<serde_json::Value>,
    #[serde(skip_serializing)]
    min_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copyright: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extras: Option<serde_json::Value>,
}

impl Asset {
    fn check(&self) -> Result<()> {
        // Only version 1.0 could leave its number out.
        let version = self.version.as_ref().map_or("1.0".to_owned(), ToString::to_string);
        match (version.trim_matches('"'), self.min_version.as_deref()) {
            (version, _) if version.split('.').next() != Some("2") => {
                Err(unsupported_version(version))
            }
            (_, None | Some("2.0" | "2")) => Ok(()),
            (_, Some(least)) => Err(unsupported_version(least)),
        }
    }
}

/// Borrowed unless it has escapes: a data URI may be most of the file.
#[derive(Deserialize)]
pub(super) struct Uri<'a>(#[serde(borrow)] pub Cow<'a, str>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Buffer<'a> {
    pub uri: Option<Uri<'a>>,
    pub byte_length: Int,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct View<'a> {
    pub buffer: Int,
    #[serde(default)]
    pub byte_offset: Int,
    pub byte_length: Int,
    #[serde(default)]
    pub byte_stride: OptionalIndex,
    #[serde(default)]
    pub extensions: Extensions<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Accessor {
    #[serde(default)]
    pub buffer_view: OptionalIndex,
    #[serde(default)]
    pub byte_offset: Int,
    pub component_type: Int,
    #[serde(default)]
    pub normalized: bool,
    pub count: Int,
    #[serde(rename = "type")]
    pub shape: Checked<Type>,
    pub sparse: Option<Box<Sparse>>,
}

#[derive(Deserialize)]
pub(super) struct Sparse {
    pub count: Int,
    pub indices: SparsePart,
    pub values: SparsePart,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SparsePart {
    pub buffer_view: Int,
    #[serde(default)]
    pub byte_offset: Int,
    #[serde(default)]
    pub component_type: Int,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Mesh<'a> {
    pub name: Option<String>,
    pub primitives: Vec<Primitive<'a>>,
    pub weights: Option<Vec<f32>>,
    pub extensions: Extensions<'a>,
    pub extras: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Primitive<'a> {
    pub attributes: Attributes,
    pub indices: OptionalIndex,
    pub material: OptionalIndex,
    pub mode: Option<Int>,
    pub targets: Option<Vec<Attributes>>,
    pub extensions: Extensions<'a>,
    pub extras: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Material<'a> {
    pub name: Option<String>,
    pub pbr_metallic_roughness: Option<Pbr<'a>>,
    pub normal_texture: Option<TextureInfo<'a>>,
    pub occlusion_texture: Option<TextureInfo<'a>>,
    pub emissive_texture: Option<TextureInfo<'a>>,
    pub emissive_factor: Option<Color>,
    pub alpha_mode: Option<Checked<AlphaMode>>,
    pub alpha_cutoff: Option<f32>,
    pub double_sided: Option<bool>,
    pub extensions: Extensions<'a>,
    pub extras: Raw<'a>,
}

/// RGB or RGBA: exporters mix the two up.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<f32>")]
pub(super) struct Color(pub [f32; 4]);

impl TryFrom<Vec<f32>> for Color {
    type Error = &'static str;

    fn try_from(numbers: Vec<f32>) -> Result<Self, Self::Error> {
        match *numbers {
            [r, g, b] => Ok(Self([r, g, b, 1.0])),
            [r, g, b, a] => Ok(Self([r, g, b, a])),
            _ => Err("a colour has three or four numbers"),
        }
    }
}

impl Color {
    pub fn rgb(self) -> [f32; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Pbr<'a> {
    pub base_color_factor: Option<Color>,
    pub base_color_texture: Option<TextureInfo<'a>>,
    pub metallic_factor: Option<f32>,
    pub roughness_factor: Option<f32>,
    pub metallic_roughness_texture: Option<TextureInfo<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct TextureInfo<'a> {
    pub index: OptionalIndex,
    pub tex_coord: OptionalIndex,
    pub scale: Option<f32>,
    pub strength: Option<f32>,
    pub extensions: Extensions<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Texture<'a> {
    pub source: OptionalIndex,
    pub sampler: OptionalIndex,
    pub extensions: Extensions<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Image<'a> {
    pub name: Option<String>,
    pub uri: Option<Uri<'a>>,
    pub buffer_view: OptionalIndex,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Sampler {
    pub mag_filter: OptionalIndex,
    pub min_filter: OptionalIndex,
    pub wrap_s: OptionalIndex,
    pub wrap_t: OptionalIndex,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Node<'a> {
    pub name: Option<String>,
    pub children: Option<Vec<Int>>,
    pub matrix: Option<Box<[f64; 16]>>,
    pub translation: Option<[f64; 3]>,
    pub rotation: Option<[f64; 4]>,
    pub scale: Option<[f64; 3]>,
    pub mesh: OptionalIndex,
    pub skin: OptionalIndex,
    pub camera: OptionalIndex,
    pub weights: Option<Vec<f32>>,
    pub extensions: Extensions<'a>,
    pub extras: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Skin {
    pub name: Option<String>,
    pub joints: Vec<Int>,
    pub inverse_bind_matrices: OptionalIndex,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Animation<'a> {
    pub name: Option<String>,
    pub channels: Vec<Channel<'a>>,
    pub samplers: Vec<AnimationSampler>,
    pub extensions: Extensions<'a>,
    pub extras: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub(super) struct Channel<'a> {
    pub sampler: Int,
    pub target: Target<'a>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub(super) struct Target<'a> {
    #[serde(default)]
    pub node: OptionalIndex,
    pub path: Checked<animation::Property>,
    #[serde(default)]
    pub extensions: Extensions<'a>,
}

/// An animation's sampler.
#[derive(Deserialize)]
pub(super) struct AnimationSampler {
    pub input: Int,
    pub output: Int,
    pub interpolation: Option<Checked<animation::Interpolation>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Scene<'a> {
    pub name: Option<String>,
    pub nodes: Option<Vec<Int>>,
    pub extensions: Extensions<'a>,
    pub extras: Raw<'a>,
}
