//! PNG, JPEG, WebP, Radiance HDR, BMP and TGA.

use std::io::Cursor;

use bytemuck::Pod;
use image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult};

use super::{check_size, cut_short, lacks};
use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
};
use crate::platform::pages::prepare_to_fill;
use crate::scene::{Texture, TextureFormat, TextureRole};

/// Few images have more bytes of pixels than this for each byte of their file.
const USUAL_GROWTH: usize = 512;

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    // Two letters are all the signature that BMP has.
    image::guess_format(bytes)
        .is_ok_and(|format| format.reading_enabled() && format != ImageFormat::Bmp)
}

pub(super) fn decode(bytes: &[u8], role: TextureRole, budget: &Budget) -> Result<Texture> {
    let codec = codec(bytes)?;
    #[cfg(feature = "jpeg")]
    let bytes = &*match codec {
        ImageFormat::Jpeg => super::jpeg::whole(bytes, budget)?,
        _ => bytes.into(),
    };
    let mut reader = ImageReader::with_format(Cursor::new(bytes), codec);
    let mut allowed = image::Limits::no_limits();
    allowed.max_alloc = Some(budget.limits.decoded_bytes);
    reader.limits(allowed);
    let decoder = reader.into_decoder().map_err(convert_error)?;

    let (width, height) = decoder.dimensions();
    let color_type = decoder.color_type();
    let format = match color_type.bytes_per_pixel() / color_type.channel_count() {
        1 => TextureFormat::Rgba8,
        2 => TextureFormat::Rgba16,
        _ => TextureFormat::Rgba32Float,
    };
    check_size(width, height, budget)?;
    budget.spend(format.image_bytes(width, height).max(decoder.total_bytes()), 1)?;

    let mut pixels = vec![0; format.image_bytes(width, height) as usize];
    // A file that is cut short must not cost all the memory that its header claims.
    prepare_to_fill(pixels.as_ptr(), pixels.len().min(bytes.len().saturating_mul(USUAL_GROWTH)));
    let into = &mut pixels[..];
    let read = match color_type {
        ColorType::Rgba8 | ColorType::Rgba32F => decoder.read_image(into),
        ColorType::La8 => {
            widen_into(decoder, into, |[grey, alpha]: [u8; 2]| [grey, grey, grey, alpha])
        }
        ColorType::Rgb8 => widen_into(decoder, into, |[r, g, b]: [u8; 3]| [r, g, b, 255]),
        ColorType::L8 => widen_into(decoder, into, |[grey]: [u8; 1]| [grey, grey, grey, 255]),
        ColorType::L16 => widen_16_into(decoder, into, |[grey]| [grey, grey, grey, u16::MAX]),
        ColorType::La16 => widen_16_into(decoder, into, |[grey, alpha]| [grey, grey, grey, alpha]),
        ColorType::Rgb16 => widen_16_into(decoder, into, |[r, g, b]| [r, g, b, u16::MAX]),
        ColorType::Rgba16 => widen_16_into(decoder, into, |rgba| rgba),
        ColorType::Rgb32F => {
            widen_into(decoder, into, |[r, g, b]: [[u8; 4]; 3]| [r, g, b, 1.0_f32.to_ne_bytes()])
        }
        other => return Err(Error::unsupported(format_args!("it has {other:?} pixels"))),
    };
    read.map_err(convert_error)?;
    Ok(Texture::new(width, height, format, role, pixels))
}

/// Decodes into the end of `pixels`, an RGBA buffer, and widens from its start. A second buffer, as `image`
/// would use, takes about as long to map as a plain texture does to decode.
fn widen_into<Narrow: Pod, Wide: Pod>(
    decoder: impl ImageDecoder,
    pixels: &mut [u8],
    widen: impl Fn(Narrow) -> Wide,
) -> ImageResult<()> {
    const RUN: usize = 1024;
    let count = decoder.total_bytes() as usize / size_of::<Narrow>();
    let start = count * (size_of::<Wide>() - size_of::<Narrow>());
    decoder.read_image(&mut pixels[start..])?;
    let mut narrow = [Narrow::zeroed(); RUN];
    for first in (0..count).step_by(RUN) {
        let narrow = &mut narrow[..RUN.min(count - first)];
        let source = &pixels[start + first * size_of::<Narrow>()..][..size_of_val(narrow)];
        bytemuck::cast_slice_mut(narrow).copy_from_slice(source);
        let wide: &mut [Wide] = bytemuck::cast_slice_mut(pixels);
        for (wide, &pixel) in wide[first..].iter_mut().zip(&*narrow) {
            *wide = widen(pixel);
        }
    }
    Ok(())
}

fn widen_16_into<const N: usize>(
    decoder: impl ImageDecoder,
    into: &mut [u8],
    widen: impl Fn([u16; N]) -> [u16; 4],
) -> ImageResult<()>
where
    [u16; N]: Pod,
{
    widen_into(decoder, into, |pixel| widen(pixel).map(u16::to_le_bytes))
}

fn codec(bytes: &[u8]) -> Result<ImageFormat> {
    // TGA has no signature, but few values are valid for its palette flag, type and depth.
    let tga = matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..])
        && matches!(bytes.get(16), Some(8 | 15 | 16 | 24 | 32));
    match image::guess_format(bytes) {
        Ok(ImageFormat::Jpeg) if !cfg!(feature = "jpeg") => lacks("JPEG"),
        Ok(ImageFormat::WebP) if !cfg!(feature = "webp") => lacks("WebP"),
        Ok(format) if format.reading_enabled() => Ok(format),
        _ if tga => Ok(ImageFormat::Tga),
        _ if bytes.starts_with(b"#?RGBE") => Ok(ImageFormat::Hdr),
        Ok(format) => Err(Error::unsupported(format_args!("{format:?} images are not supported"))),
        Err(_) => Err(Error::malformed("not an image in any known format")),
    }
}

fn convert_error(error: ImageError) -> Error {
    match error {
        ImageError::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            cut_short()
        }
        ImageError::Limits(_) => {
            Error::new(ErrorKind::TooLarge, "the image is past Limits::decoded_bytes")
        }
        ImageError::Unsupported(error) => Error::unsupported(error),
        error => Error::malformed(error),
    }
}
