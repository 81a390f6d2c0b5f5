//! Textures as image files: the file that one was decoded from, or PNG for each of its levels.

use image::{
    ExtendedColorType, ImageEncoder,
    codecs::png::{CompressionType, FilterType, PngEncoder},
};

use super::{ProcessSettings, TextureEncoding};
use crate::base::{budget::Budget, limits::Limits};
use crate::formats::stored::{
    texture::TextureJson,
    write::{
        self,
        container::{BlobWriter, Effort},
    },
};
use crate::import::image::{decode, feature_for, is_ktx};
use crate::scene::{Texture, TextureFormat, TextureSettings};

/// PNG, JPEG and WebP: a default build reads them, and encoding their pixels again gains little.
fn is_compact(file: &[u8]) -> bool {
    use image::ImageFormat::{Jpeg, Png, WebP};
    matches!(image::guess_format(file), Ok(Jpeg | Png | WebP))
}

/// Whether a load makes exactly `texture` of `file`.
pub(super) fn decodes_to(file: &[u8], texture: &Texture, limits: &Limits) -> bool {
    let decoded = decode(file, &TextureSettings::new(texture.role), &Budget::new(*limits));
    decoded.is_ok_and(|decoded| decoded == *texture)
}

/// Whether `file` ships in place of `texture`, which is what it decodes to.
pub(super) fn is_kept(
    file: &[u8],
    texture: &Texture,
    settings: &ProcessSettings,
    warn: &mut dyn FnMut(String),
) -> bool {
    let gets_mips = settings.mips && texture.levels.len() == 1;
    if !settings.textures.keeps_pixels_small() || (gets_mips && !is_ktx(file)) {
        return false;
    }
    if settings.textures == TextureEncoding::Source || is_compact(file) || is_ktx(file) {
        return true;
    }
    if settings.textures == TextureEncoding::Portable && feature_for(file).is_some() {
        return false;
    }
    let mut trial = BlobWriter::with_effort(Effort::Small);
    write_levels(texture, None, &mut trial);
    let is_smaller = trial.size() > (file.len() + file.len() / 20) as u64;
    if let Some(feature) = feature_for(file).filter(|_| is_smaller) {
        warn(format!(
            "it ships in its own format, so the game needs the cargo feature `{feature}`; \
             the texture encoding \"Portable\" does not"
        ));
    }
    is_smaller
}

/// Writes `texture` with an image file for each level, if it has plain pixels of 8 bits. `first` is
/// a file that decodes to its first level.
pub(super) fn write_levels(
    texture: &Texture,
    first: Option<&[u8]>,
    blob: &mut BlobWriter,
) -> TextureJson {
    let first = first.filter(|file| is_compact(file));
    let is_tiny = texture.levels[0].len() <= 256;
    if texture.format != TextureFormat::Rgba8 || texture.layers != 1 || is_tiny {
        return write::texture(texture, blob);
    }
    let levels = (0..texture.levels.len()).map(|level| match first {
        Some(file) if level == 0 => blob.verbatim(file),
        _ => blob.verbatim(&encode_png(&texture.levels[level], texture.level_size(level))),
    });
    let levels = levels.collect();
    let description = Texture { levels: Vec::new(), ..*texture };
    TextureJson { levels, levels_are_files: true, ..write::texture(&description, blob) }
}

/// A PNG with only the channels that the pixels need.
fn encode_png(rgba: &[u8], [width, height]: [u32; 2]) -> Vec<u8> {
    let pixels = rgba.as_chunks::<4>().0;
    let is_opaque = pixels.iter().all(|pixel| pixel[3] == u8::MAX);
    let is_grey = pixels.iter().all(|&[r, g, b, _]| r == g && g == b);
    let (color, channels): (_, &[usize]) = match (is_grey, is_opaque) {
        (true, true) => (ExtendedColorType::L8, &[0]),
        (true, false) => (ExtendedColorType::La8, &[0, 3]),
        (false, true) => (ExtendedColorType::Rgb8, &[0, 1, 2]),
        (false, false) => (ExtendedColorType::Rgba8, &[0, 1, 2, 3]),
    };
    let mut samples = Vec::with_capacity(pixels.len() * channels.len());
    for pixel in pixels {
        for &channel in channels {
            samples.push(pixel[channel]);
        }
    }
    let mut file = Vec::new();
    PngEncoder::new_with_quality(&mut file, CompressionType::Fast, FilterType::Adaptive)
        .write_image(&samples, width, height, color)
        .expect("the samples have the image's size, and memory takes any write");
    deflated_again(&file).unwrap_or(file)
}

/// The same PNG, compressed well. The PNG library's own higher levels use whichever deflate the
/// build has chosen, whose bytes may depend on the CPU.
fn deflated_again(png: &[u8]) -> Option<Vec<u8>> {
    /// The signature and the `IHDR` chunk, and the `IEND` chunk.
    const START_BYTES: usize = 33;
    const END_BYTES: usize = 12;

    let (start, rest) = png.split_at_checked(START_BYTES)?;
    let (mut chunks, end) = rest.split_last_chunk::<END_BYTES>()?;
    let mut stream = Vec::new();
    while let Some((length, rest)) = chunks.split_first_chunk::<4>() {
        let (data, rest) =
            rest.strip_prefix(b"IDAT")?.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        stream.extend_from_slice(data);
        chunks = rest.get(4..)?;
    }
    let rows = miniz_oxide::inflate::decompress_to_vec_zlib(&stream).ok()?;
    let stream = miniz_oxide::deflate::compress_to_vec_zlib(&rows, 6);
    let length = i32::try_from(stream.len()).ok()?.to_be_bytes();
    let chunk = [&b"IDAT"[..], &stream[..]].concat();
    let checksum = crc32(&chunk).to_be_bytes();
    Some([start, &length[..], &chunk[..], &checksum[..], &end[..]].concat())
}

fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    !bytes.iter().fold(u32::MAX, |crc, &byte| (0..8_u8).fold(crc ^ u32::from(byte), shift))
}
