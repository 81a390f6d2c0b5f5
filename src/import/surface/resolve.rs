//! From the formulas of a material to factors and textures, once the images are loaded.

use futures::{FutureExt, future::BoxFuture};

use super::{
    Maps, SlotInput,
    bake::{Baked, Program, common_mapping, fits_mapping},
    channels_read,
    formula::{Channel, Formula, Mapping, Texel, replace_texels, texels_of},
    is_unbounded, set_factor,
};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
};
use crate::import::{Warnings, pixels::Pixels, texture_files::restore_pixels};
use crate::load::context::LoadContext;
use crate::scene::{
    AlphaMode, ColorSpace, Material, OmissionKind, SceneTexture, TextureBinding, TextureRole,
    TextureSlot,
};

/// Binds and bakes the textures of one model.
pub(in crate::import) struct Resolver<'a> {
    context: &'a LoadContext,
    /// `None` for an image that is missing. Baked textures are appended.
    images: &'a mut Vec<Option<SceneTexture>>,
    warnings: &'a mut Warnings,
    /// The images whose pixels were needed; `None` for one that cannot be read.
    pixels: FastMap<usize, Option<Pixels>>,
    /// The index among `images` of each program's texture, by the program's text.
    baked: FastMap<String, usize>,
    /// The index, the name and the task of each texture that is being baked.
    baking: Vec<(usize, String, BoxFuture<'static, Baked>)>,
}

impl<'a> Resolver<'a> {
    pub fn new(
        context: &'a LoadContext,
        images: &'a mut Vec<Option<SceneTexture>>,
        warnings: &'a mut Warnings,
    ) -> Self {
        let (pixels, baked, baking) = Default::default();
        Self { context, images, warnings, pixels, baked, baking }
    }

    /// Gives `material` the factors and the bindings for `maps`.
    pub async fn resolve(&mut self, material: &mut Material<usize>, maps: &Maps) {
        for &SlotInput { slot, ref channels, strength } in &maps.inputs {
            let mut channels =
                replace_texels(channels, |texel| match self.images.get(texel.image) {
                    Some(Some(_)) => Formula::Texel(*texel),
                    _ => texel.fallback.into(),
                });
            let is_base = slot == TextureSlot::BaseColor;
            if is_base && maps.may_be_opaque && self.is_opaque(&channels[3]).await {
                channels[3] = 1.0.into();
                material.alpha_mode = AlphaMode::Opaque;
            }
            let Some((texture, mapping)) = self.texture_for(material, slot, channels).await else {
                continue;
            };
            let Mapping { uv_set, transform, sampler } = mapping;
            let uv_set = maps.uv_sets.get(uv_set as usize).copied().unwrap_or(uv_set);
            material.textures.push(TextureBinding {
                slot,
                texture,
                uv_set,
                transform,
                sampler,
                strength,
            });
        }
    }

    /// The index of a texture that holds `channels` as they are, for `TextureSet::combine_channels`. `None` if
    /// it cannot be made.
    pub async fn pack(&mut self, channels: [Formula; 4], role: TextureRole) -> Option<usize> {
        let channels = self.with_plain_channels(&channels).await;
        let first = *texels_of(&channels).first()?;
        // Colours of more than 8 bits are linear, and are not copied as they are.
        let colors = texels_of(&channels).into_iter().filter(|it| it.channel != Channel::Stored(3));
        let copies_linear = colors.map(|it| it.image).any(|image| self.is_linear_color(image));
        let channels = replace_texels(&channels, |&texel| match texel.channel {
            Channel::Stored(at) if copies_linear => {
                Formula::Texel(Texel { channel: Channel::At(at), ..texel })
            }
            _ => Formula::Texel(texel),
        });
        let program = Program::new(&channels, &first.mapping, role).map(|mut program| {
            program.marks_srgb = role == TextureRole::Color;
            program.encodes_srgb = program.marks_srgb && copies_linear;
            program
        });
        self.start(program, &channels)
    }

    /// Waits for the baked textures, and scales the emission of the `materials` that use one.
    pub async fn finish(self, materials: &mut [Material<usize>]) {
        let mut factors = FastMap::default();
        for (index, name, task) in self.baking {
            let (texture, factor) = task.await;
            self.images[index] = Some(SceneTexture::new(name, texture));
            factors.insert(index, factor);
        }
        for material in materials {
            let emission = material.texture(TextureSlot::Emissive);
            if let Some(factor) = emission.and_then(|binding| factors.get(&binding.texture)) {
                material.emissive =
                    std::array::from_fn(|at| (material.emissive[at] * factor[at]).min(f32::MAX));
            }
        }
    }

    /// Sets the factors of `slot`, and returns the texture that they multiply, if one is needed.
    async fn texture_for(
        &mut self,
        material: &mut Material<usize>,
        slot: TextureSlot,
        mut channels: [Formula; 4],
    ) -> Option<(usize, Mapping)> {
        if let (TextureSlot::BaseColor, Formula::Texel(red)) = (slot, &channels[0])
            && material.alpha_mode != AlphaMode::Opaque
            && channels[3].as_constant().is_some()
        {
            // To see whether the image has an alpha of its own, which must not show.
            self.read(red.image).await.ok();
        }
        if self.image_as_it_is(material, slot, &channels).is_none() {
            channels = self.with_plain_channels(&channels).await;
        }
        if let Some(texel) = self.image_as_it_is(material, slot, &channels) {
            take_factors(material, slot, channels);
            return Some((texel.image, texel.mapping));
        }
        let mapping = common_mapping(&channels);
        if !fits_mapping(&channels, &mapping) {
            let cause = "maps that lie differently on the mesh are combined in one texture";
            self.warnings.seen(OmissionKind::Material, cause, &material.name);
        }
        let fallbacks = replace_texels(&channels, |texel| texel.fallback.into());
        let rest = take_factors(material, slot, channels);
        if rest.iter().all(|formula| formula.as_constant().is_some()) {
            return None;
        }
        let program = Program::new(&rest, &mapping, slot.role()).map(|mut program| {
            let is_linear = |formula: &Formula| match formula {
                Formula::Texel(texel) => {
                    !self.is_srgb(texel.image) && !self.is_linear_color(texel.image)
                }
                _ => false,
            };
            // Colours that were loaded as plain numbers stay linear, and lose nothing.
            program.encodes_srgb =
                slot.role() == TextureRole::Color && !rest[..3].iter().all(is_linear);
            program.marks_srgb = program.encodes_srgb;
            program.normalizes = slot == TextureSlot::Emissive;
            program
        });
        let texture = self.start(program, &rest);
        if texture.is_none() {
            take_factors(material, slot, fallbacks);
        }
        Some((texture?, mapping))
    }

    /// A texel of the one image that gives `channels` with nothing but the factors of `slot`.
    fn image_as_it_is(
        &self,
        material: &Material<usize>,
        slot: TextureSlot,
        channels: &[Formula; 4],
    ) -> Option<Texel> {
        let read = channels_read(slot);
        let first = channels[read.clone()].iter().find_map(|formula| match formula {
            Formula::Texel(texel) => Some(*texel),
            _ => None,
        })?;
        let is_srgb = self.is_srgb(first.image);
        let fits = |channel: usize| match &channels[channel] {
            Formula::Texel(texel) => {
                (texel.image, texel.mapping) == (first.image, first.mapping)
                    && texel.channel == Channel::At(channel)
                    && is_product(texel, slot, channel)
                    && (!is_srgb || channel == 3 || slot.role() == TextureRole::Color)
            }
            Formula::Constant(_) if (slot, channel) == (TextureSlot::BaseColor, 3) => {
                // An image that cannot be read is given the benefit of the doubt.
                material.alpha_mode == AlphaMode::Opaque
                    || self.pixels.get(&first.image).is_some_and(|pixels| {
                        pixels.as_ref().is_none_or(|it| it.uniform_value(3) == Some(1.0))
                    })
            }
            Formula::Constant(value) => *value <= 0.0 && slot.role() != TextureRole::Normal,
            Formula::Operation(_) => false,
        };
        read.into_iter().all(fits).then_some(first)
    }

    fn is_srgb(&self, image: usize) -> bool {
        self.images[image].as_ref().is_some_and(|it| it.texture.color_space == ColorSpace::Srgb)
    }

    fn is_linear_color(&self, image: usize) -> bool {
        let role = self.images[image].as_ref().map(|it| it.texture.role);
        role == Some(TextureRole::Color) && !self.is_srgb(image)
    }

    /// Whether `alpha` is at least 1 at every texel.
    async fn is_opaque(&mut self, alpha: &Formula) -> bool {
        let mut channels = Formula::constants([1.0; 4]);
        channels[3] = alpha.clone();
        for texel in texels_of(&channels) {
            if self.read(texel.image).await.is_err() {
                return false;
            }
        }
        let channels = self.with_plain_channels(&channels).await;
        let [.., alpha] = replace_texels(&channels, |texel| {
            let uniform = match (&self.pixels[&texel.image], texel.channel) {
                (Some(pixels), Channel::At(channel)) => pixels.uniform_value(channel),
                _ => None,
            };
            uniform.map_or(Formula::Texel(*texel), |it| (it * texel.scale + texel.bias).into())
        });
        alpha.as_constant().is_some_and(|alpha| alpha >= 0.999)
    }

    /// Makes the pixels of `image` ready.
    async fn read(&mut self, image: usize) -> Result<()> {
        if self.pixels.get(&image).is_some_and(Option::is_some) {
            return Ok(());
        }
        let Some(Some(entry)) = self.images.get_mut(image) else {
            return Err(Error::malformed("it is missing"));
        };
        let restored = restore_pixels(self.context, entry).await;
        let pixels = restored.and_then(|()| Pixels::new(&entry.texture, self.context.budget()));
        self.pixels.insert(image, pixels.as_ref().ok().cloned());
        pixels.map(drop)
    }

    /// `channels` with only red, green, blue or alpha read from each image, and with the fallback
    /// for each image whose pixels cannot be read.
    async fn with_plain_channels(&mut self, channels: &[Formula; 4]) -> [Formula; 4] {
        for texel in texels_of(channels) {
            if let Err(error) = self.read(texel.image).await
                && let Some(Some(image)) = self.images.get(texel.image)
            {
                self.warnings.failed(format_args!("image {:?}", image.name), &error);
            }
        }
        replace_texels(channels, |&texel| {
            let Some(Some(pixels)) = self.pixels.get(&texel.image) else {
                return texel.fallback.into();
            };
            let at = |channel| Formula::Texel(Texel { channel: Channel::At(channel), ..texel });
            match texel.channel {
                Channel::At(4..) | Channel::Stored(4..) => texel.fallback.into(),
                Channel::At(_) | Channel::Stored(_) => Formula::Texel(texel),
                Channel::Opacity if pixels.uniform_value(3) != Some(1.0) => at(3),
                _ if pixels.is_grey() => at(0),
                _ => Formula::luminance([at(0), at(1), at(2)]),
            }
        })
    }

    /// Starts to bake `channels`, and returns the texture's index. `None` after a warning.
    fn start(&mut self, program: Result<Program>, channels: &[Formula; 4]) -> Option<usize> {
        let mut images = FastMap::default();
        let mut names = Vec::new();
        for Texel { image, .. } in texels_of(channels) {
            let name = &self.images[image].as_ref()?.name;
            if images.insert(image, self.pixels.get(&image)?.clone()?).is_none() {
                names.push(name.clone());
            }
        }
        names.dedup();
        let name = names.join(" + ");
        let started = program.and_then(|program| {
            let key = format!("{program:?}");
            if let Some(&index) = self.baked.get(&key) {
                return Ok(index);
            }
            let size = program.size(&images);
            let count = u64::from(size[0]) * u64::from(size[1]);
            // One that does not fit is only left out, so it must not overdraw the budget.
            self.context.budget().afford(count, 4)?;
            self.context.budget().spend(count, 4)?;
            let task = self.context.spawn(move || program.bake(&images, size));
            self.baking.push((self.images.len(), name.clone(), task.boxed()));
            self.baked.insert(key, self.images.len());
            self.images.push(None);
            Ok(self.images.len() - 1)
        });
        started.inspect_err(|it| self.warnings.failed(format_args!("image {name:?}"), it)).ok()
    }
}

/// Whether `texel` is its image times a number that the factor of this channel can hold.
fn is_product(texel: &Texel, slot: TextureSlot, channel: usize) -> bool {
    let has_factor = slot.role() != TextureRole::Normal && slot != TextureSlot::Occlusion;
    let fits = texel.scale >= 0.0 && (texel.scale <= 1.0 || is_unbounded(slot, channel));
    texel.bias == 0.0 && (texel.scale == 1.0 || has_factor && fits)
}

/// Moves what it can of `channels` into the factors of `slot`, and returns the rest.
pub(super) fn take_factors(
    material: &mut Material<usize>,
    slot: TextureSlot,
    channels: [Formula; 4],
) -> [Formula; 4] {
    let mut channel = 0;
    channels.map(|formula| {
        let (factor, rest) = match formula {
            Formula::Constant(value) => (value, formula),
            Formula::Texel(texel) if is_product(&texel, slot, channel) => {
                (texel.scale, Formula::Texel(Texel { scale: 1.0, ..texel }))
            }
            other => (1.0, other),
        };
        set_factor(material, slot, channel, factor);
        channel += 1;
        rest
    })
}
