//! `KHR_materials_pbrSpecularGlossiness`, converted to metallic-roughness: texel by texel where
//! textures call for it.

use std::sync::Arc;

use glam::{Vec3, Vec4};
use serde::Deserialize;

use super::{
    Builder,
    images::Images,
    json::{Color, TextureInfo},
};
use crate::base::{budget::Budget, error::Result, hash::FastMap};
use crate::import::{Warnings, texture_files::restore_pixels};
use crate::load::context::LoadContext;
use crate::scene::{
    Material, Omission, OmissionKind, SRGB_TO_LINEAR, SceneBundle, SceneTexture, Texture,
    TextureBinding, TextureFormat, TextureRole, TextureSlot as Slot,
};

pub(super) const NAME: &str = "KHR_materials_pbrSpecularGlossiness";

/// What every dielectric reflects, seen head on.
const DIELECTRIC: f32 = 0.04;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Extension<'a> {
    diffuse_factor: Option<Color>,
    diffuse_texture: Option<TextureInfo<'a>>,
    specular_factor: Option<Color>,
    glossiness_factor: Option<f32>,
    specular_glossiness_texture: Option<TextureInfo<'a>>,
}

/// A surface in the extension's terms.
#[derive(Clone, Copy)]
pub(super) struct SpecularGlossiness {
    diffuse: Vec4,
    /// With the glossiness last.
    specular: Vec4,
    has_specular_texture: bool,
}

impl Extension<'_> {
    /// Until [`convert`], the two textures are kept in the base colour and metallic-roughness
    /// slots.
    pub fn bind(
        &self,
        images: &mut Images,
        builder: &mut Builder,
        textures: &mut Vec<TextureBinding<usize>>,
    ) -> SpecularGlossiness {
        let mut bind = |slot, info: &Option<TextureInfo>| {
            let binding =
                info.as_ref().and_then(|info| images.bind(builder, Slot::BaseColor, info));
            textures.extend(binding.map(|binding| TextureBinding { slot, ..binding }));
        };
        bind(Slot::BaseColor, &self.diffuse_texture);
        bind(Slot::MetallicRoughness, &self.specular_glossiness_texture);
        let specular = Vec3::from(self.specular_factor.map_or([1.0; 3], Color::rgb));
        SpecularGlossiness {
            diffuse: self.diffuse_factor.map_or(Vec4::ONE, |color| color.0.into()),
            specular: specular.extend(self.glossiness_factor.unwrap_or(1.0)),
            has_specular_texture: self.specular_glossiness_texture.is_some(),
        }
    }
}

impl SpecularGlossiness {
    /// The base colour, metalness and roughness that scatter and reflect as much light.
    fn solve(self) -> (Vec4, f32, f32) {
        let brightness = |color: Vec3| (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt();
        let specular = self.specular.truncate();
        let scattered =
            self.diffuse.truncate() * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);
        // With base colour c and metalness m: scattered = c (1 - m), and
        // specular = DIELECTRIC (1 - m) + c m. Eliminating c leaves a quadratic in m.
        let b = brightness(scattered) + brightness(specular) - 2.0 * DIELECTRIC;
        let c = DIELECTRIC - brightness(specular);
        let root = ((b * b - 4.0 * DIELECTRIC * c).sqrt() - b) / (2.0 * DIELECTRIC);
        let metallic = if c < 0.0 { root.clamp(0.0, 1.0) } else { 0.0 };
        // The two equations, added up, give c without a division.
        let reflected = if c < 0.0 { specular - DIELECTRIC * (1.0 - metallic) } else { Vec3::ZERO };
        let color = (scattered + reflected).clamp(Vec3::ZERO, Vec3::ONE);
        (color.extend(self.diffuse.w), metallic, 1.0 - self.specular.w)
    }

    fn set_factors(self, material: &mut Material<usize>) {
        let (color, metallic, roughness) = self.solve();
        material.base_color = color.into();
        material.metallic = metallic;
        material.roughness = roughness;
    }

    /// The base colour and metallic-roughness textures, the size of the larger source.
    fn bake(self, sources: [Option<Arc<Texture>>; 2], [width, height]: [u32; 2]) -> [Texture; 2] {
        let [mut colors, mut metals] =
            [(); 2].map(|()| Vec::with_capacity(4 * width as usize * height as usize));
        let byte = |fraction: f32| (fraction * 255.0).round() as u8;
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            let [diffuse, specular] = sources.each_ref().map(|source| {
                source.as_ref().map_or(Vec4::ONE, |source| texel(source, [x, y], [width, height]))
            });
            let diffuse = self.diffuse * diffuse;
            let specular = self.specular * specular;
            let (color, metallic, roughness) = Self { diffuse, specular, ..self }.solve();
            colors.extend([to_srgb(color.x), to_srgb(color.y), to_srgb(color.z), byte(color.w)]);
            metals.extend([255, byte(roughness), byte(metallic), 255]);
        }
        [(TextureRole::Color, colors), (TextureRole::Data, metals)]
            .map(|(role, pixels)| Texture::new(width, height, TextureFormat::Rgba8, role, pixels))
    }
}

fn to_srgb(linear: f32) -> u8 {
    let above = SRGB_TO_LINEAR.partition_point(|&step| step < linear).clamp(1, 255);
    (above - usize::from(linear - SRGB_TO_LINEAR[above - 1] < SRGB_TO_LINEAR[above] - linear)) as u8
}

/// The texel of `texture` that covers the pixel `at` of an image of `size`.
fn texel(texture: &Texture, at: [u32; 2], size: [u32; 2]) -> Vec4 {
    let own = [texture.width, texture.height].map(u64::from);
    let [x, y] = [0, 1].map(|axis| u64::from(at[axis]) * own[axis] / u64::from(size[axis]));
    let [r, g, b, a] = texture.levels[0].as_chunks().0[(y * own[0] + x) as usize];
    Vec3::from([r, g, b].map(|byte| SRGB_TO_LINEAR[usize::from(byte)])).extend(f32::from(a) / 255.0)
}

/// Converts the materials that have a `SpecularGlossiness`, once the bundle has its textures.
pub(super) async fn convert(
    glosses: Vec<Option<SpecularGlossiness>>,
    bundle: &mut SceneBundle,
    budget: &Budget,
    context: &LoadContext,
) -> Result<()> {
    const SLOTS: [Slot; 2] = [Slot::BaseColor, Slot::MetallicRoughness];
    let mut warnings = Warnings::default();
    let mut bakes = Vec::new();
    let mut bake_of = FastMap::default();
    for (index, (material, gloss)) in bundle.materials.iter_mut().zip(glosses).enumerate() {
        let Some(mut gloss) = gloss else { continue };
        let bindings = SLOTS.map(|slot| material.texture(slot).cloned());
        let sources =
            bindings.each_ref().map(|binding| Some(&bundle.textures[binding.as_ref()?.texture]));
        let aligned = match &bindings {
            [Some(a), Some(b)] => (a.uv_set, a.transform) == (b.uv_set, b.transform),
            [_, specular] => specular.is_some() || !gloss.has_specular_texture,
        };
        let varies = bindings[1].is_some() || gloss.specular.truncate().max_element() > DIELECTRIC;
        let readable = sources.iter().flatten().all(|s| s.texture.format.is_readable());
        if !aligned || varies && !readable {
            let part = format!("material {index}: its specular colour");
            let cause = "the textures cannot be combined";
            let omission = Omission::new(OmissionKind::Material, cause, &part);
            warnings.add_as(format_args!("{part} is left out: {cause}"), omission);
            material.textures.retain(|binding| binding.slot != Slot::MetallicRoughness);
            gloss.specular = Vec3::splat(DIELECTRIC).extend(gloss.specular.w.min(0.5));
            gloss.set_factors(material);
            continue;
        }
        let area = |source: &&&SceneTexture| source.texture.pixel_bytes();
        let largest = sources.iter().flatten().max_by_key(area).filter(|_| varies);
        let (Some(largest), Some(template)) = (largest, bindings.iter().flatten().next()) else {
            gloss.set_factors(material);
            continue;
        };
        let factors =
            [gloss.diffuse, gloss.specular].map(|factor| factor.to_array().map(f32::to_bits));
        let key = (bindings.each_ref().map(|binding| Some(binding.as_ref()?.texture)), factors);
        let bake = *bake_of.entry(key).or_insert(bakes.len());
        if bake == bakes.len() {
            let name = largest.name.clone();
            let size = [largest.texture.width, largest.texture.height];
            budget.spend(TextureFormat::Rgba8.image_bytes(size[0], size[1]), 2)?;
            let mut sources = [None, None];
            for (source, binding) in sources.iter_mut().zip(&bindings) {
                let Some(binding) = binding else { continue };
                let entry = &mut bundle.textures[binding.texture];
                restore_pixels(context, entry).await?;
                *source = Some(match entry.texture.format {
                    TextureFormat::Rgba8 => entry.texture.clone(),
                    _ => {
                        budget.afford(entry.texture.bytes_in(TextureFormat::Rgba8), 1)?;
                        Arc::new(entry.texture.converted(TextureFormat::Rgba8)?)
                    }
                });
            }
            bakes.push((name, context.spawn(move || gloss.bake(sources, size))));
        }
        material.textures.retain(|binding| !SLOTS.contains(&binding.slot));
        let baked = SLOTS.into_iter().zip(bundle.textures.len() + 2 * bake..);
        material.textures.extend(baked.map(|(slot, texture)| TextureBinding {
            slot,
            texture,
            ..*template
        }));
    }
    warnings.append_to(bundle);
    for (name, task) in bakes {
        bundle.textures.extend(task.await.map(|texture| SceneTexture::new(&name, texture)));
    }
    Ok(())
}
