//! PNG, JPEG, WebP, Radiance HDR, BMP and TGA.

use std::io::Cursor;

use image::{
    ColorType, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult,
};

use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
};
use crate::scene::{Texture, TextureFormat, TextureRole};

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    // Two letters are all the signature that BMP has.
    image::guess_format(bytes)
        .is_ok_and(|format| format.reading_enabled() && format != ImageFormat::Bmp)
}

pub(super) fn decode(bytes: &[u8], role: TextureRole, budget: &Budget) -> Result<Texture> {
    let codec = codec(bytes)?;
    if codec == ImageFormat::Jpeg && !jpeg_is_whole(bytes) {
        return Err(cut_short());
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), codec);
    let mut allowed = image::Limits::no_limits();
    allowed.max_alloc = Some(budget.limits.decoded_bytes);
    reader.limits(allowed);
    let decoder = reader.into_decoder().map_err(convert_error)?;

    let (width, height) = decoder.dimensions();
    let floats = codec == ImageFormat::Hdr;
    let format = if floats { TextureFormat::Rgba32Float } else { TextureFormat::Rgba8 };
    if width == 0 || height == 0 {
        return Err(Error::malformed("the image has no pixels"));
    }
    budget.limits.check_image(width, height)?;
    budget.spend(format.image_bytes(width, height).max(decoder.total_bytes()), 1)?;

    let pixels = match decoder.color_type() {
        _ if floats => DynamicImage::from_decoder(decoder)
            .map(|image| bytemuck::cast_slice(&image.into_rgba32f()).to_vec()),
        ColorType::Rgb8 => widened(decoder, |[r, g, b]| [r, g, b, 255]),
        ColorType::L8 => widened(decoder, |[grey]| [grey, grey, grey, 255]),
        _ => DynamicImage::from_decoder(decoder).map(|image| image.into_rgba8().into_raw()),
    };
    Ok(Texture::new(width, height, format, role, pixels.map_err(convert_error)?))
}

/// Decodes into the end of an RGBA buffer, and widens from its start. A second buffer, as `image`
/// would use, takes about as long to map as a plain texture does to decode.
fn widened<const N: usize>(
    decoder: impl ImageDecoder,
    widen: impl Fn([u8; N]) -> [u8; 4],
) -> ImageResult<Vec<u8>> {
    const RUN: usize = 1024;
    let count = decoder.total_bytes() as usize / N;
    let mut pixels = vec![0; count * 4];
    let start = count * (4 - N);
    decoder.read_image(&mut pixels[start..])?;
    let mut narrow = [[0; N]; RUN];
    for first in (0..count).step_by(RUN) {
        let narrow = &mut narrow[..RUN.min(count - first)];
        narrow.copy_from_slice(&pixels[start..].as_chunks().0[first..][..narrow.len()]);
        for (wide, &pixel) in pixels.as_chunks_mut().0[first..].iter_mut().zip(&*narrow) {
            *wide = widen(pixel);
        }
    }
    Ok(pixels)
}

fn codec(bytes: &[u8]) -> Result<ImageFormat> {
    // TGA has no signature, but few values are valid for its palette flag, type and depth.
    let tga = matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..])
        && matches!(bytes.get(16), Some(8 | 15 | 16 | 24 | 32));
    match image::guess_format(bytes) {
        Ok(format) if format.reading_enabled() => Ok(format),
        _ if tga => Ok(ImageFormat::Tga),
        _ if bytes.starts_with(b"#?RGBE") => Ok(ImageFormat::Hdr),
        Ok(format) => Err(Error::unsupported(format_args!("{format:?} images are not supported"))),
        Err(_) => Err(Error::malformed("not an image in any known format")),
    }
}

/// Whether the markers lead to the end of the image. The decoder would fill a missing rest in grey.
fn jpeg_is_whole(mut rest: &[u8]) -> bool {
    loop {
        rest = match rest {
            [] => return false,
            [0xFF, 0xD9, ..] => return true,
            // A segment with a length, which may hold a thumbnail's markers.
            [0xFF, 0xC0..=0xCF | 0xDA..=0xFE, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default()
            }
            [_, after @ ..] => {
                &after[after.iter().position(|&byte| byte == 0xFF).unwrap_or(after.len())..]
            }
        };
    }
}

fn cut_short() -> Error {
    Error::malformed("the image is cut short")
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
