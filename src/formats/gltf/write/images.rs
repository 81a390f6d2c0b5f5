//! Textures: their images as PNG or JPEG, and their samplers.

use std::cell::Cell;

use glam::Vec4;
use gltf::json::texture as gl;
use image::{ExtendedColorType, ImageEncoder, codecs::png::PngEncoder};

use super::{
    ImageFiles, label,
    object::Object,
    output::{Output, Usage},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    hash::{FastMap, FastSet},
};
use crate::import::{Warnings, textures::go_without};
use crate::scene::{
    ColorSpace, Filter, OmissionKind, Sampler, SceneBundle, Texture, TextureBinding, TextureFormat,
    TextureRole, TextureSettings, TextureSlot, Wrap, texels::normal_z,
};

const PNG: &str = "image/png";

#[derive(Default)]
pub(super) struct Textures {
    images: Vec<Object>,
    samplers: Vec<Object>,
    textures: Vec<Object>,
    /// By name and buffer view. A file that serves in two roles is one image.
    image_of_file: FastMap<(String, usize), usize>,
    /// By the bundle's texture and the slot that it is in.
    image_in_slot: FastMap<(usize, TextureSlot), usize>,
    sampler_of: FastMap<Sampler, usize>,
    texture_of: FastMap<(usize, Sampler), usize>,
}

impl Textures {
    /// Writes the images. The materials go without those that cannot be decoded.
    pub fn new(bundle: &mut SceneBundle, files: ImageFiles, out: &mut Output) -> Result<Self> {
        let mut slots = vec![Vec::new(); bundle.textures.len()];
        let mut seen = FastSet::default();
        for binding in bundle.materials.iter().flat_map(|material| &material.textures) {
            if seen.insert((binding.texture, binding.slot)) {
                slots[binding.texture].push(Some(binding.slot));
            }
        }
        let mut all = Self::default();
        for (index, (entry, slots)) in bundle.textures.iter().zip(slots).enumerate() {
            let (texture, part) = (&*entry.texture, &label("image", index, &entry.name));
            if !texture.format.is_readable() {
                let cause = "ETC2, EAC and ASTC images cannot be decoded, and are left out";
                out.warnings.seen(OmissionKind::Material, cause, part);
                continue;
            }
            texture.check_levels().map_err(|error| error.context(part))?;
            let file = files(entry);
            let mut image_in = FastMap::default();
            for slot in if slots.is_empty() { vec![None] } else { slots } {
                let space = space_in(slot, texture);
                let image = match (image_in.get(&space), &file) {
                    (Some(&image), _) => image,
                    (_, Some(file)) if let Some(kind) = kind_if_same(file, texture, space, out) => {
                        all.add_image(&entry.name, file, kind, out)
                    }
                    _ => {
                        let file = encode(texture, space, part, &mut out.warnings)?;
                        all.add_image(&entry.name, &file, PNG, out)
                    }
                };
                image_in.insert(space, image);
                match slot {
                    Some(slot) => drop(all.image_in_slot.insert((index, slot), image)),
                    // Extras may name it, and readers load only the images of textures.
                    None => drop(all.texture_with(image, Sampler::default())),
                }
            }
        }
        for material in &mut bundle.materials {
            for binding in std::mem::take(&mut material.textures) {
                match all.image_in_slot.contains_key(&(binding.texture, binding.slot)) {
                    true => material.textures.push(binding),
                    false => go_without(material, binding.slot),
                }
            }
        }
        Ok(all)
    }

    fn add_image(&mut self, name: &str, file: &[u8], kind: &str, out: &mut Output) -> usize {
        let view = out.view(Usage::Image, file, 1);
        *self.image_of_file.entry((name.to_owned(), view)).or_insert_with(|| {
            self.images.push(Object::named(name).with("bufferView", view).with("mimeType", kind));
            self.images.len() - 1
        })
    }

    /// Adds an image that no material uses, from pixels in `Rgba8` or `Rgba16`.
    pub fn add_pixels(&mut self, name: &str, pixels: &Texture, out: &mut Output) -> Result<usize> {
        Ok(self.add_image(name, &png(pixels, &pixels.levels[0])?, PNG, out))
    }

    /// The index of the file's texture for a binding of one of the bundle's materials.
    pub fn texture(&mut self, binding: &TextureBinding<usize>) -> usize {
        self.texture_with(self.image_in_slot[&(binding.texture, binding.slot)], binding.sampler)
    }

    fn texture_with(&mut self, image: usize, sampler: Sampler) -> usize {
        *self.texture_of.entry((image, sampler)).or_insert_with(|| {
            let sampler = *self.sampler_of.entry(sampler).or_insert_with(|| {
                self.samplers.push(self::sampler(sampler));
                self.samplers.len() - 1
            });
            self.textures.push(Object::of("source", image).with("sampler", sampler));
            self.textures.len() - 1
        })
    }

    pub fn finish(self, root: &mut Object) {
        root.set_list("images", &self.images);
        root.set_list("samplers", &self.samplers);
        root.set_list("textures", &self.textures);
    }
}

/// In glTF the slot says how an image is read. One that reads only alpha takes the image as it is.
fn space_in(slot: Option<TextureSlot>, texture: &Texture) -> ColorSpace {
    use TextureSlot::{DiffuseTransmission, SheenRoughness, Specular};
    let role = match slot {
        None | Some(DiffuseTransmission | Specular | SheenRoughness) => texture.role,
        Some(slot) => slot.role(),
    };
    if role == TextureRole::Color { ColorSpace::Srgb } else { ColorSpace::Linear }
}

/// The media type of `file`, if it is a PNG or a JPEG that gives `texture` when it is read in
/// `space`. An importer or a transformer may have changed the pixels since.
fn kind_if_same(
    file: &[u8],
    texture: &Texture,
    space: ColorSpace,
    out: &Output,
) -> Option<&'static str> {
    let kind = match file {
        [0x89, b'P', b'N', b'G', ..] => PNG,
        [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
        _ => return None,
    };
    let role = if space == ColorSpace::Srgb { TextureRole::Color } else { TextureRole::Data };
    let budget = Budget::new(out.budget.limits);
    let decoded = crate::import::image::decode(file, &TextureSettings::new(role), &budget).ok()?;
    let form = |it: &Texture| (it.width, it.height, it.format, it.color_space);
    (form(&decoded) == form(texture) && decoded.levels[0] == texture.levels[0]).then_some(kind)
}

/// A PNG of the largest level of the first layer, with 16 bits if the texture has more than 8.
fn encode(
    texture: &Texture,
    space: ColorSpace,
    part: &str,
    warnings: &mut Warnings,
) -> Result<Vec<u8>> {
    let Texture { width, height, format, role, color_space, .. } = *texture;
    if texture.layers > 1 {
        warnings.seen(OmissionKind::Material, "glTF's images have only one layer", part);
    }
    if texture.levels.len() > 1 {
        warnings.unseen(OmissionKind::Material, "glTF's images have no mips", part);
    }
    let pixels = &texture.levels[0][..format.image_bytes(width, height) as usize];
    if format == TextureFormat::Rgba8 && color_space == space {
        return png(texture, pixels);
    }
    let is_clamped = Cell::new(false);
    let convert = |mut texel: Vec4| {
        if role == TextureRole::Normal && format.channels() == 2 {
            texel = if format == TextureFormat::Bc5Signed { texel * 0.5 + 0.5 } else { texel };
            texel.z = normal_z(texel, false);
        }
        let clamped = texel.clamp(Vec4::ZERO, Vec4::ONE);
        is_clamped.set(is_clamped.get() || !clamped.abs_diff_eq(texel, 0.01));
        if color_space == space { clamped } else { space.encode(color_space.decode(clamped)) }
    };
    let is_deep = format.widened() != Some(TextureFormat::Rgba8);
    let first = Texture::new(width, height, format, role, pixels.to_vec());
    let converted = first
        .mapped(if is_deep { TextureFormat::Rgba16 } else { TextureFormat::Rgba8 }, convert)?;
    if is_clamped.get() {
        warnings.seen(OmissionKind::Material, "pixels outside 0 to 1 are clamped", part);
    }
    png(&converted, &converted.levels[0])
}

/// `pixels` have the size of `texture`, and its format, which is `Rgba8` or `Rgba16`.
fn png(texture: &Texture, pixels: &[u8]) -> Result<Vec<u8>> {
    let opaque: Vec<[u8; 3]>;
    let (pixels, color) = match pixels.as_chunks::<4>().0 {
        _ if texture.format == TextureFormat::Rgba16 => (pixels, ExtendedColorType::Rgba16),
        rgba if rgba.iter().all(|pixel| pixel[3] == u8::MAX) => {
            opaque = rgba.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
            (opaque.as_flattened(), ExtendedColorType::Rgb8)
        }
        _ => (pixels, ExtendedColorType::Rgba8),
    };
    let mut file = Vec::new();
    let encoder = PngEncoder::new(&mut file);
    encoder.write_image(pixels, texture.width, texture.height, color).map_err(Error::malformed)?;
    Ok(file)
}

fn sampler(sampler: Sampler) -> Object {
    let filter = |filter, mips| match (filter, mips) {
        (Filter::Nearest, None) => gl::NEAREST,
        (Filter::Linear, None) => gl::LINEAR,
        (Filter::Nearest, Some(Filter::Nearest)) => gl::NEAREST_MIPMAP_NEAREST,
        (Filter::Nearest, Some(Filter::Linear)) => gl::NEAREST_MIPMAP_LINEAR,
        (Filter::Linear, Some(Filter::Nearest)) => gl::LINEAR_MIPMAP_NEAREST,
        (Filter::Linear, Some(Filter::Linear)) => gl::LINEAR_MIPMAP_LINEAR,
    };
    let mut object = Object::of("magFilter", filter(sampler.mag_filter, None));
    object.set("minFilter", filter(sampler.min_filter, sampler.mip_filter));
    for (key, wrap) in ["wrapS", "wrapT"].into_iter().zip(sampler.wrap) {
        let code = match wrap {
            Wrap::Repeat => gl::REPEAT,
            Wrap::Mirror => gl::MIRRORED_REPEAT,
            Wrap::Clamp => gl::CLAMP_TO_EDGE,
        };
        object.set_unless(key, code, gl::REPEAT);
    }
    object
}
