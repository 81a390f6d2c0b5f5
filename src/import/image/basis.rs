//! Transcoding ETC1S and UASTC to what the GPU samples.

use basisu::{DecodeFlags, SourceFormat, TargetFormat, Transcoder};
use ktx2::{ColorModel, Header, LevelIndex};

use super::ktx::{File, inflate, level_bytes};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::scene::{Texture, TextureFormat, TextureRole, TextureSettings};

type Target = (TextureFormat, TargetFormat);

const ASTC: Target = (TextureFormat::Astc4x4, TargetFormat::Astc4x4Rgba);
const BC1: Target = (TextureFormat::Bc1, TargetFormat::Bc1Rgb);
const BC3: Target = (TextureFormat::Bc3, TargetFormat::Bc3Rgba);
const BC5: Target = (TextureFormat::Bc5, TargetFormat::Bc5Rg);
const BC7: Target = (TextureFormat::Bc7, TargetFormat::Bc7Rgba);
const EAC_RG: Target = (TextureFormat::EacRg11, TargetFormat::EacRg11);
const ETC_RGB: Target = (TextureFormat::Etc2Rgb8, TargetFormat::Etc1Rgb);
const ETC_RGBA: Target = (TextureFormat::Etc2Rgba8, TargetFormat::Etc2Rgba);
const RG: Target = (TextureFormat::Rg8, TargetFormat::Rgba32);
const RGBA: Target = (TextureFormat::Rgba8, TargetFormat::Rgba32);

/// `shape` gives the texture in a format, within the limits and with empty levels.
pub(super) fn transcode(
    file: &File,
    settings: &TextureSettings,
    budget: &Budget,
    shape: impl Fn(TextureFormat) -> Result<Texture>,
) -> Result<Texture> {
    let inflated;
    let mut bytes = file.data();
    if file.color_model() == Some(ColorModel::UASTC)
        && file.header().supercompression_scheme.is_some()
    {
        inflated = without_supercompression(file, &shape(TextureFormat::Astc4x4)?)?;
        bytes = &inflated;
    }
    let damaged = |_| Error::malformed("the Basis Universal data is damaged");
    let transcoder = Transcoder::new(bytes).map_err(damaged)?;
    if transcoder.is_video() {
        return Err(Error::unsupported("Basis Universal video is not supported"));
    }
    let (format, target) = choose(file, &transcoder, settings);
    let mut texture = shape(format)?;
    if format == TextureFormat::Rg8 {
        budget.afford(level_bytes(&texture, TextureFormat::Rgba8, 0), 1)?;
    }
    let faces = file.header().face_count;
    for (level, pixels) in (0..).zip(&mut texture.levels) {
        for image in 0..texture.layers {
            let mut image = transcoder
                .transcode_image(level, image / faces, image % faces, target, DecodeFlags::NONE)
                .map_err(|error| damaged(error).context(format_args!("level {level}")))?;
            if format == TextureFormat::Rg8 {
                image = image.as_chunks().0.iter().flat_map(|&[x, _, _, y]| [x, y]).collect();
            }
            if pixels.is_empty() { *pixels = image } else { pixels.append(&mut image) }
        }
        pixels.shrink_to_fit();
    }
    Ok(texture)
}

/// First comes the format that the source is a subset of, then those that lose the least.
fn choose(file: &File, transcoder: &Transcoder, settings: &TextureSettings) -> Target {
    let etc1s = transcoder.source_format() == SourceFormat::Etc1s;
    // Two channels of data are stored as grey and alpha: GGG in ETC1S, RRRG in UASTC.
    let last_channel = file.basic_dfd().and_then(|dfd| dfd.sample_information.last());
    let pair = settings.role != TextureRole::Color
        && last_channel.is_some_and(|sample| sample.channel_type == if etc1s { 4 } else { 5 });
    let ranked: &[Target] = match (etc1s, transcoder.has_alpha()) {
        _ if pair => &[BC5, EAC_RG],
        (true, false) => &[ETC_RGB, BC7, BC1, ASTC, ETC_RGBA, BC3],
        (true, true) => &[ETC_RGBA, BC7, BC3, ASTC],
        (false, false) => &[ASTC, BC7, ETC_RGB, ETC_RGBA, BC1, BC3],
        (false, true) => &[ASTC, BC7, ETC_RGBA, BC3],
    };
    // Direct3D and WebGPU take block formats only if the largest level is whole blocks.
    let (width, height) = transcoder.base_dimensions();
    let whole = width.is_multiple_of(4) && height.is_multiple_of(4);
    let best = ranked.iter().find(|(format, _)| whole && settings.formats.contains(format));
    best.copied().unwrap_or(if pair { RG } else { RGBA })
}

/// The same UASTC file with plain levels. The transcoder would inflate a level once for each of its
/// layers, and to whatever size the file claims.
fn without_supercompression(file: &File, blocks: &Texture) -> Result<Vec<u8>> {
    let mut header = Header { supercompression_scheme: None, ..file.header() };
    let descriptor = &file.data()[header.index.dfd_byte_offset as usize..]
        [..header.index.dfd_byte_length as usize];
    let mut bytes = vec![0; Header::LENGTH + blocks.levels.len() * LevelIndex::LENGTH];
    header.index.dfd_byte_offset = bytes.len() as u32;
    header.index.kvd_byte_offset = 0;
    header.index.kvd_byte_length = 0;
    bytes[..Header::LENGTH].copy_from_slice(&header.as_bytes());
    bytes.extend(descriptor);
    for (index, level) in file.levels().enumerate() {
        let size = level_bytes(blocks, blocks.format, index);
        let byte_offset = bytes.len() as u64;
        let entry = LevelIndex { byte_offset, byte_length: size, uncompressed_byte_length: size };
        bytes[Header::LENGTH + index * LevelIndex::LENGTH..][..LevelIndex::LENGTH]
            .copy_from_slice(&entry.as_bytes());
        bytes.append(&mut inflate(file, index, &level, size)?);
    }
    Ok(bytes)
}
