//! PNG, JPEG, WebP, Radiance HDR, BMP and TGA.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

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
    let decoder = reader.into_decoder().map_err(explain)?;

    let (width, height) = decoder.dimensions();
    let floats = codec == ImageFormat::Hdr;
    let format = if floats { TextureFormat::Rgba32Float } else { TextureFormat::Rgba8 };
    if width == 0 || height == 0 {
        return Err(Error::malformed("the image has no pixels"));
    }
    budget.limits.check_image(width, height)?;
    budget.spend(format.image_bytes(width, height).max(decoder.total_bytes()), 1)?;

    let image = DynamicImage::from_decoder(decoder).map_err(explain)?;
    let pixels =
        if floats { bytemuck::cast_slice(&image.into_rgba32f()).to_vec() } else { rgba8(image) };
    Ok(Texture::new(width, height, format, role, pixels))
}

/// The two commonest layouts are widened here: `image` takes several times as long over them.
fn rgba8(image: DynamicImage) -> Vec<u8> {
    let pixels: Vec<[u8; 4]> = match image {
        DynamicImage::ImageRgb8(rgb) => {
            rgb.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 255]).collect()
        }
        DynamicImage::ImageLuma8(grey) => grey.iter().map(|&v| [v, v, v, 255]).collect(),
        other => return other.into_rgba8().into_raw(),
    };
    pixels.into_flattened()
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

fn explain(error: ImageError) -> Error {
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
