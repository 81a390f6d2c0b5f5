//! The KTX2 container: mips, arrays and cube maps, as they are or through Basis Universal.

use std::io::Read;

use ktx2::{ColorModel, Format, Header, Level, SupercompressionScheme, TransferFunction};

use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::scene::{ColorSpace, Texture, TextureFormat, TextureSettings};

pub(super) const SIGNATURE: &[u8] = b"\xABKTX 20\xBB\r\n\x1A\n";

pub(super) type File<'a> = ktx2::Reader<&'a [u8]>;

pub(super) fn decode(bytes: &[u8], settings: &TextureSettings, budget: &Budget) -> Result<Texture> {
    let file = File::new(bytes).map_err(|error| match error {
        ktx2::ParseError::UnexpectedEnd => Error::malformed("the KTX2 file is cut short"),
        error => Error::malformed(error).context("KTX2 header"),
    })?;
    let header = file.header();
    let width = header.pixel_width;
    let height = header.pixel_height.max(1);
    budget.limits.check_image(width, height)?;
    let layers = count_layers(&header)?;
    let shape = |format| {
        let plain = Texture::new(width, height, format, settings.role, Vec::new());
        let linear = file.transfer_function() == Some(TransferFunction::Linear);
        let color_space = if linear { ColorSpace::Linear } else { plain.color_space };
        let levels = vec![Vec::new(); file.levels().len()];
        let cube = header.face_count == 6;
        let texture = Texture { layers, cube, color_space, levels, ..plain };
        let sizes = (0..texture.levels.len()).map(|level| level_bytes(&texture, format, level));
        budget.spend(sizes.fold(0, u64::saturating_add), 1).map(|()| texture)
    };
    match (header.format, file.color_model()) {
        #[cfg(feature = "basisu")]
        (None, Some(ColorModel::ETC1S | ColorModel::UASTC)) => {
            super::basis::transcode(&file, settings, budget, shape)
        }
        #[cfg(not(feature = "basisu"))]
        (None, Some(ColorModel::ETC1S | ColorModel::UASTC)) => {
            Err(Error::unsupported("Basis Universal images need the cargo feature `basisu`"))
        }
        (None, _) => Err(Error::unsupported("the KTX2 file has no Vulkan, ETC1S or UASTC format")),
        (Some(stored), _) => copy_levels(&file, stored, shape(format_of(stored)?)?),
    }
}

/// Array layers times faces, after checking the header's dimensions.
fn count_layers(header: &Header) -> Result<u32> {
    let &Header { pixel_width: width, pixel_height: height, face_count, level_count, .. } = header;
    if header.pixel_depth > 1 {
        return Err(Error::unsupported("3D textures are not supported"));
    }
    let cause = if face_count != 1 && (face_count != 6 || width != height) {
        format!("{face_count} faces of {width}x{height} pixels are not a cube")
    } else if level_count > u32::BITS - width.max(height).leading_zeros() {
        format!("{level_count} mip levels are too many for {width}x{height} pixels")
    } else if let Some(layers) = header.layer_count.max(1).checked_mul(face_count) {
        return Ok(layers);
    } else {
        format!("{} cubes are too many", header.layer_count)
    };
    Err(Error::malformed(cause))
}

/// The size of all layers of one level of `texture`, were it in `format`.
pub(super) fn level_bytes(texture: &Texture, format: TextureFormat, level: usize) -> u64 {
    let [width, height] = texture.level_size(level);
    format.image_bytes(width, height).saturating_mul(texture.layers.into())
}

fn copy_levels(file: &File, stored: Format, mut texture: Texture) -> Result<Texture> {
    let no_alpha = matches!(stored, Format::R8G8B8_UNORM | Format::R8G8B8_SRGB);
    for (index, level) in file.levels().enumerate() {
        let size = level_bytes(&texture, texture.format, index);
        let mut pixels = inflate(file, index, &level, if no_alpha { size / 4 * 3 } else { size })?;
        if no_alpha {
            pixels = pixels.as_chunks().0.iter().flat_map(|&[r, g, b]| [r, g, b, 255]).collect();
        } else if matches!(stored, Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB) {
            for pixel in pixels.chunks_exact_mut(4) {
                pixel.swap(0, 2);
            }
        }
        texture.levels[index] = pixels;
    }
    Ok(texture)
}

/// A level without its supercompression, which must come to `size` bytes.
pub(super) fn inflate(file: &File, index: usize, level: &Level, size: u64) -> Result<Vec<u8>> {
    let damaged =
        |cause: &dyn std::fmt::Display| Error::malformed(format_args!("level {index}: {cause}"));
    let bytes = match file.header().supercompression_scheme {
        None => level.data.to_vec(),
        Some(SupercompressionScheme::Zstandard) => {
            let stream = ruzstd::decoding::StreamingDecoder::new(level.data);
            let mut stream = stream.map_err(|error| damaged(&error))?.take(size + 1);
            let mut bytes = Vec::with_capacity(size as usize + 1);
            stream.read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
            bytes
        }
        Some(SupercompressionScheme::ZLIB) => {
            miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(level.data, size as usize)
                .map_err(|error| damaged(&error))?
        }
        Some(scheme) => {
            return Err(Error::unsupported(format_args!("{scheme:?} does not suit this format")));
        }
    };
    if bytes.len() as u64 != size {
        return Err(damaged(&format_args!("it does not hold the {size} bytes of its pixels")));
    }
    Ok(bytes)
}

fn format_of(stored: Format) -> Result<TextureFormat> {
    use {Format as F, TextureFormat::*};
    Ok(match stored {
        F::R8G8B8A8_UNORM | F::R8G8B8A8_SRGB | F::B8G8R8A8_UNORM | F::B8G8R8A8_SRGB => Rgba8,
        F::R8G8B8_UNORM | F::R8G8B8_SRGB => Rgba8,
        F::R8_UNORM => R8,
        F::R8G8_UNORM => Rg8,
        F::R16G16B16A16_UNORM => Rgba16,
        F::R16G16B16A16_SFLOAT => Rgba16Float,
        F::R32G32B32A32_SFLOAT => Rgba32Float,
        F::E5B9G9R9_UFLOAT_PACK32 => Rgb9e5,
        F::B10G11R11_UFLOAT_PACK32 => Rg11b10Float,
        F::BC1_RGB_UNORM_BLOCK | F::BC1_RGB_SRGB_BLOCK => Bc1,
        F::BC1_RGBA_UNORM_BLOCK | F::BC1_RGBA_SRGB_BLOCK => Bc1,
        F::BC2_UNORM_BLOCK | F::BC2_SRGB_BLOCK => Bc2,
        F::BC3_UNORM_BLOCK | F::BC3_SRGB_BLOCK => Bc3,
        F::BC4_UNORM_BLOCK => Bc4,
        F::BC5_UNORM_BLOCK => Bc5,
        F::BC6H_UFLOAT_BLOCK => Bc6h,
        F::BC7_UNORM_BLOCK | F::BC7_SRGB_BLOCK => Bc7,
        F::ETC2_R8G8B8_UNORM_BLOCK | F::ETC2_R8G8B8_SRGB_BLOCK => Etc2Rgb8,
        F::ETC2_R8G8B8A8_UNORM_BLOCK | F::ETC2_R8G8B8A8_SRGB_BLOCK => Etc2Rgba8,
        F::EAC_R11_UNORM_BLOCK => EacR11,
        F::EAC_R11G11_UNORM_BLOCK => EacRg11,
        F::ASTC_4x4_UNORM_BLOCK | F::ASTC_4x4_SRGB_BLOCK => Astc4x4,
        F::ASTC_6x6_UNORM_BLOCK | F::ASTC_6x6_SRGB_BLOCK => Astc6x6,
        F::ASTC_8x8_UNORM_BLOCK | F::ASTC_8x8_SRGB_BLOCK => Astc8x8,
        _ => {
            return Err(Error::unsupported(format_args!("the format {stored:?} is not supported")));
        }
    })
}
