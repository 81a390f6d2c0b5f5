//! StandardMaterial3D and ORMMaterial3D.

use super::{
    Importer,
    document::{Fields, ResourceRef, Value},
    files::{ResolvedResource, Target},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::import::ChannelSource;
use crate::scene::{
    AlphaMode, Clearcoat, Filter, Material, Sampler, Texture, TextureBinding, TextureFormat,
    TextureRole, TextureSlot, UvTransform, Wrap,
};

/// The properties that switch on something that a glTF material lacks.
const EFFECTS: [&str; 14] = [
    "anisotropy_enabled",
    "backlight_enabled",
    "billboard_mode",
    "blend_mode",
    "clearcoat_texture",
    "detail_enabled",
    "distance_fade_mode",
    "heightmap_enabled",
    "next_pass",
    "proximity_fade_enabled",
    "refraction_enabled",
    "rim_enabled",
    "subsurf_scatter_enabled",
    "uv1_triplanar",
];

/// A material of the bundle.
#[derive(Clone, Copy)]
pub(super) struct MaterialRef {
    pub material: usize,
    /// Whether it shows vertex colours.
    pub uses_vertex_colors: bool,
}

/// What Godot draws with where there is no material.
fn default_grey(name: &str) -> Material<usize> {
    let name = name.into();
    let base_color = [0.6, 0.6, 0.6, 1.0];
    Material { name, base_color, metallic: 0.2, roughness: 0.8, ..Material::default() }
}

impl Importer<'_> {
    pub fn default_material(&mut self) -> MaterialRef {
        MaterialRef {
            material: self.builder.default_material_or(|| default_grey("")),
            uses_vertex_colors: false,
        }
    }

    pub async fn referenced_material(
        &mut self,
        reference: Option<ResourceRef>,
    ) -> Result<Option<MaterialRef>> {
        let found = self.resource(reference).await?;
        self.material(found).await
    }

    pub async fn material(
        &mut self,
        found: Option<ResolvedResource>,
    ) -> Result<Option<MaterialRef>> {
        let Some(found) = found else { return Ok(None) };
        let uses_vertex_colors = found.flag("vertex_color_use_as_albedo", false);
        if let Some(material) = self.builder.find_material(&found.key()) {
            return Ok(Some(MaterialRef { material, uses_vertex_colors }));
        }
        let material = match found.class() {
            "StandardMaterial3D" | "ORMMaterial3D" => self.standard(&found).await?,
            class => {
                let shader = if let Some(&Value::External(at)) = found.field("shader") {
                    found.document.externals.get(at)
                } else {
                    None
                };
                let part = shader.map_or(found.document.path.as_str(), |shader| &shader.path);
                self.builder
                    .warnings
                    .add_grouped(format_args!("a {class} and its shader are left out"), part);
                default_grey(found.name())
            }
        };
        Ok(Some(MaterialRef {
            material: self.builder.add_material(found.key(), material)?,
            uses_vertex_colors,
        }))
    }

    async fn standard(&mut self, found: &ResolvedResource) -> Result<Material<usize>> {
        let effects =
            EFFECTS.iter().filter(|it| found.flag(it, false) || found.reference(it).is_some());
        for effect in effects {
            self.builder.warnings.add_grouped("effects of materials are left out", effect);
        }
        let mut material = Material {
            name: found.name().into(),
            base_color: found.linear_color("albedo_color", [1.0; 4]),
            metallic: found.float("metallic", 0.0),
            roughness: found.float("roughness", 1.0),
            alpha_mode: match found.int("transparency", 0) {
                0 => AlphaMode::Opaque,
                2 | 3 => AlphaMode::Mask(found.float("alpha_scissor_threshold", 0.5)),
                _ => AlphaMode::Blend,
            },
            double_sided: found.int("cull_mode", 0) != 0,
            clearcoat: found.flag("clearcoat_enabled", false).then(|| Clearcoat {
                factor: found.float("clearcoat", 1.0),
                roughness: found.float("clearcoat_roughness", 0.5),
            }),
            unlit: found.int("shading_mode", 1) == 0,
            ..Material::default()
        };
        let mut maps = vec![(
            TextureSlot::BaseColor,
            self.texture(found, "albedo_texture", TextureRole::Color).await?,
        )];
        if found.flag("normal_enabled", false) {
            maps.push((
                TextureSlot::Normal,
                self.texture(found, "normal_texture", TextureRole::Normal).await?,
            ));
        }
        if found.flag("emission_enabled", false) {
            let texture = self.texture(found, "emission_texture", TextureRole::Color).await?;
            // By default the colour is added to the texture, and is then left black.
            let adds = texture.is_some() && found.int("emission_operator", 0) == 0;
            let [r, g, b, _] =
                if adds { [1.0; 4] } else { found.linear_color("emission", [0.0; 4]) };
            material.emissive =
                [r, g, b].map(|it| it * found.float("emission_energy_multiplier", 1.0));
            maps.push((TextureSlot::Emissive, texture));
        }
        let [occlusion, roughness, metallic] =
            match self.texture(found, "orm_texture", TextureRole::Data).await? {
                Some(texture) => {
                    material.metallic = 1.0;
                    material.roughness = 1.0;
                    [0, 1, 2].map(|channel| Some(ChannelSource::new(texture, channel)))
                }
                None => [
                    self.channel(found, "ao").await?,
                    self.channel(found, "roughness").await?,
                    self.channel(found, "metallic").await?,
                ],
            };
        let occlusion = occlusion.filter(|_| found.flag("ao_enabled", false));
        let recipes = [
            (TextureSlot::MetallicRoughness, [None, roughness, metallic, None]),
            (TextureSlot::Occlusion, [occlusion, None, None, None]),
        ];
        maps.extend(recipes.map(|(slot, recipe)| (slot, self.builder.textures.pack(slot, recipe))));
        material
            .textures
            .extend(maps.into_iter().filter_map(|(slot, it)| Some(binding(found, slot, it?))));
        Ok(material)
    }

    async fn channel(
        &mut self,
        material: &ResolvedResource,
        input: &str,
    ) -> Result<Option<ChannelSource>> {
        // The fifth choice is the mean of a grey image's channels, which is any of them.
        let channel = material.int(&format!("{input}_texture_channel"), 0).rem_euclid(4) as usize;
        let texture =
            self.texture(material, &format!("{input}_texture"), TextureRole::Data).await?;
        Ok(texture.map(|texture| ChannelSource::new(texture, channel)))
    }

    async fn texture(
        &mut self,
        material: &ResolvedResource,
        key: &str,
        role: TextureRole,
    ) -> Result<Option<usize>> {
        let Some(reference) = material.reference(key) else { return Ok(None) };
        let texture = match self.follow(&reference).await? {
            Target::Imported(path) => {
                return Ok(Some(self.builder.textures.add_file(path.file(), path.clone(), role)));
            }
            target => self.expect_resource(target),
        };
        let Some(texture) = texture else { return Ok(None) };
        if texture.class() != "ImageTexture" {
            self.builder
                .warnings
                .add_grouped("textures of other classes are left out", texture.class());
            return Ok(None);
        }
        let Some(image) = self.resource(texture.reference("image")).await? else { return Ok(None) };
        let add = || {
            let decoded =
                pixels(image.field("data").unwrap_or(&Value::Nil), role, self.context.budget());
            self.builder.textures.add_decoded(texture.name(), decoded)
        };
        Ok(Some(*self.images.entry((image.key(), role)).or_insert_with(add)))
    }
}

fn binding(
    material: &ResolvedResource,
    slot: TextureSlot,
    texture: usize,
) -> TextureBinding<usize> {
    let on_second = match slot {
        TextureSlot::Occlusion => material.flag("ao_on_uv2", false),
        TextureSlot::Emissive => material.flag("emission_on_uv2", false),
        _ => false,
    };
    let set = if on_second { "uv2" } else { "uv1" };
    let offset = material.vector(&format!("{set}_offset"), [0.0; 2]);
    let scale = material.vector(&format!("{set}_scale"), [1.0; 2]);
    // Nearest and linear in turn: plain, with mipmaps, and anisotropic.
    let mode = material.int("texture_filter", 3);
    let filter = if mode % 2 == 0 { Filter::Nearest } else { Filter::Linear };
    let wrap = [if material.flag("texture_repeat", true) { Wrap::Repeat } else { Wrap::Clamp }; 2];
    TextureBinding {
        slot,
        texture,
        uv_set: on_second.into(),
        transform: UvTransform { offset, rotation: 0.0, scale },
        sampler: Sampler {
            wrap,
            mag_filter: filter,
            min_filter: filter,
            mip_filter: (mode > 1).then_some(Filter::Linear),
        },
        strength: if slot == TextureSlot::Normal {
            material.float("normal_scale", 1.0)
        } else {
            1.0
        },
    }
}

/// The largest level of an image that is stored in a scene or a resource.
fn pixels(image: &Value, role: TextureRole, budget: &Budget) -> Result<Texture> {
    type Widen = fn(&[u8]) -> [u8; 4];
    let (size, widen): (usize, Widen) = match image.text("format").unwrap_or_default() {
        "Lum8" => (1, |it| [it[0], it[0], it[0], 255]),
        "LumAlpha8" => (2, |it| [it[0], it[0], it[0], it[1]]),
        "Red8" => (1, |it| [it[0], 0, 0, 255]),
        "RedGreen" => (2, |it| [it[0], it[1], 0, 255]),
        "RGB8" => (3, |it| [it[0], it[1], it[2], 255]),
        "RGBA8" => (4, |it| [it[0], it[1], it[2], it[3]]),
        format => return Err(Error::unsupported(format_args!("pixel format {format:?}"))),
    };
    let [width, height] =
        ["width", "height"].map(|key| image.int(key, 0).clamp(0, u32::MAX.into()) as u32);
    budget.limits.check_image(width, height)?;
    let texels = image.bytes("data").chunks_exact(size);
    let count = width as usize * height as usize;
    if count == 0 || texels.len() < count {
        return Err(Error::malformed(format_args!(
            "it has {} pixels for {width} by {height}",
            texels.len()
        )));
    }
    budget.spend(count, 4)?;
    Ok(Texture::new(
        width,
        height,
        TextureFormat::Rgba8,
        role,
        texels.take(count).flat_map(widen).collect(),
    ))
}
