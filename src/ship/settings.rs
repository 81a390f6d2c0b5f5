use serde::{Deserialize, Serialize};

use crate::base::settings::Settings;
use crate::formats::stored::write::container::Effort;

/// What the built-in savers do to an asset. By default they change nothing, so a pack holds exactly
/// what the importers made. Meshlets and LODs are import settings, and are stored if they are
/// there.
///
/// Give these to the processor's `Assets` for all files, or put them in a file's sidecar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProcessSettings {
    /// Ships the file as it is, whatever its type. The game then needs its importer, and the files
    /// that it reads must be named as entries.
    pub verbatim: bool,
    /// Merges equal vertices.
    pub weld: bool,
    /// Orders triangles for the GPU's vertex cache, and vertices by first use.
    pub optimize: bool,
    /// Rounds vertices and the keys of a model's clips, so that they take fewer bits. They load as
    /// floats again.
    ///
    /// Along each axis, a position moves by at most 1/65,535 of its geometry's longest side, and
    /// not at all where another surface may meet it. A texture coordinate moves by at most 1/32,768
    /// of the texture, and a normal turns by less than a degree.
    pub quantize: bool,
    /// How far [`quantize`](Self::quantize) may move the tip of a joint, as a share of the rig's
    /// size: the longest chain from the topmost animated node to a tip, at rest. The default is
    /// 0.0001, or 0.2 mm in 2 m. With 0, clips stay exact.
    pub clip_error: f32,
    /// Gives a texture that has one level all its mips.
    pub mips: bool,
    /// Makes the mips keep the coverage of an alpha test. A base colour gets this by itself from a
    /// material whose alpha mode is `Mask`; set it for an image that only the game's code cuts out.
    pub alpha_tested: bool,
    /// The form of textures.
    pub textures: TextureEncoding,
    /// Whether size or the time to load comes first. Neither loses anything.
    pub compression: Compression,
}

impl Default for ProcessSettings {
    fn default() -> Self {
        Self {
            verbatim: false,
            weld: false,
            optimize: false,
            quantize: false,
            clip_error: 1e-4,
            mips: false,
            alpha_tested: false,
            textures: TextureEncoding::default(),
            compression: Compression::default(),
        }
    }
}

impl ProcessSettings {
    /// The settings that suit a kind of device.
    ///
    /// ```
    /// # use hecs_assets::{*, ship::*};
    /// let builder = Assets::builder().settings(&ProcessSettings::preset(Preset::Web));
    /// ```
    pub fn preset(preset: Preset) -> Self {
        let (textures, mips) = match preset {
            Preset::Desktop => (TextureEncoding::Bc, true),
            Preset::Mobile => (TextureEncoding::Basis, true),
            Preset::Web => (TextureEncoding::Portable, false),
        };
        Self { weld: true, optimize: true, quantize: true, mips, textures, ..Self::default() }
    }

    pub(super) fn effort(&self) -> Effort {
        let is_slow_anyway =
            self.textures.keeps_pixels_small() || self.textures == TextureEncoding::Basis;
        match self.compression {
            Compression::Auto if is_slow_anyway => Effort::Small,
            Compression::Small => Effort::Small,
            Compression::Auto | Compression::Fast => Effort::Fast,
        }
    }
}

/// A kind of device, for [`ProcessSettings::preset`]. Each welds, optimises and quantises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// The fastest loads: BC textures with mips.
    Desktop,
    /// Little GPU memory on any device: Basis Universal textures with mips. The game needs the
    /// feature `basisu`.
    Mobile,
    /// The smallest download: images stay PNG, JPEG or WebP, and have no mips.
    Web,
}

/// What stored models and textures are compressed for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// `Fast` where textures are ready for the GPU, as pixels and BC are, and else `Small`.
    #[default]
    Auto,
    /// Loads at about the speed of a disk.
    Fast,
    /// Adds prediction and deflate. Tangents that an importer made are made again at each load.
    Small,
}

impl Settings for ProcessSettings {
    const KEY: &'static str = "process";
}

/// The form in which textures ship. A KTX2 file always stays as it is, to be transcoded for the
/// device that loads it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TextureEncoding {
    /// Exact and small. PNG, JPEG and WebP stay as they are, also within a model. Other images
    /// become PNG, unless their own file is smaller.
    #[default]
    Lossless,
    /// Like [`Lossless`](Self::Lossless), but AVIF, DDS, EXR and TIFF are always converted, so that
    /// the game needs no feature for them. A browser build cannot read AVIF.
    Portable,
    /// Decoded and lossless: large, but quick to load on any device.
    Pixels,
    /// Images stay as they are, also within a model, and are decoded when they load.
    Source,
    /// BC1, or BC3 for an image with alpha: an eighth or a quarter of the memory, for desktop GPUs.
    Bc1,
    /// BC7: a quarter of the memory, for desktop GPUs.
    Bc7,
    /// The BC format that suits each image, for desktop GPUs: BC7 for colours, BC5 for normals, and
    /// BC4 or BC5 for data of which only red, or red and green, are used. The renderer must compute
    /// a normal's Z from its X and Y.
    Bc,
    /// Basis Universal (UASTC), for every GPU. It is transcoded when it loads, to one of the game's
    /// [`TextureSettings::formats`](crate::scene::TextureSettings::formats), so the game needs the
    /// feature `basisu`. Normals have only X and Y, as with [`Bc`](Self::Bc).
    Basis,
}

impl TextureEncoding {
    /// Whether textures keep their exact pixels, in the form of image files.
    pub(super) fn keeps_pixels_small(self) -> bool {
        matches!(self, Self::Lossless | Self::Portable | Self::Source)
    }
}
