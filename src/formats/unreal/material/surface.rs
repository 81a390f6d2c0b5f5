//! From the values of a material's inputs to our material, and to what is said of the rest.

use serde_json::{Map, json};

use super::{
    MaterialChain, Parameter,
    inputs::Motion,
    value::{COORDINATES, GraphValue, Quality},
};
use crate::base::error::{ErrorKind, Result};
use crate::formats::unreal::{Importer, content::Reference, extras::file_json, values::widened};
use crate::import::{
    TextureSet, Warnings,
    geometry_use::VertexColors,
    surface::{Channel, Formula, Operator, Surface, Texel, replace_texels},
    warnings::failure,
};
use crate::scene::{
    AlphaMode, Clip, Extras, Interpolation, Material, Omission, OmissionKind, TextureRole,
    TextureSlot, ValueChannel, ValueProperty,
};

/// The opacity of a surface that adds an unknown light, and so must not hide what is behind it.
const FAINT: f32 = 0.1;

impl Importer<'_> {
    pub(super) fn add_material(&mut self, key: String, mut chain: MaterialChain) -> Result<usize> {
        let textures = &mut self.builder.textures;
        let first_image = textures.next_index();
        let (mut surface, simplified) = chain.surface(textures);
        textures.note_place(first_image, &self.builder.warnings);
        if chain.report(&simplified, &mut self.builder.warnings) {
            surface.material.extras = chain.parameters_as_extras();
        }
        let material = surface.material.clone();
        let index = self.builder.add_surface(key, surface)?;
        for motion in &chain.inputs.motions {
            if let Some(channel) = motion_channel(motion, index, &material) {
                self.builder.count_bytes(channel.values.len(), 8)?;
                let name = format!("{} {}", chain.name, motion.pin);
                let clip = Clip { looping: true, autoplay: true, ..Clip::new(name, Vec::new()) };
                self.builder.add_clip(clip.with_value_channel(channel));
            }
        }
        Ok(index)
    }
}

impl MaterialChain {
    fn blend_mode(&self) -> &str {
        self.blend_mode.as_deref().and_then(|it| it.rsplit('_').next()).unwrap_or_default()
    }

    /// Also returns the inputs that are not as their graph has them.
    fn surface(&mut self, textures: &mut TextureSet) -> (Surface, Vec<&'static str>) {
        let alpha_mode = match self.blend_mode() {
            "" | "Opaque" => AlphaMode::Opaque,
            "Masked" => AlphaMode::Mask(self.cutoff.unwrap_or(0.3333)),
            _ => AlphaMode::Blend,
        };
        let adds_light = self.blend_mode() == "Additive";
        let has_no_shading =
            self.shading_model.as_deref().is_some_and(|it| it.ends_with("MSM_Unlit"));
        // One that shades itself by its normal looks more like a lit surface than a flat one.
        let unlit = has_no_shading && !self.inputs.is_shaded;
        let values = &mut self.inputs.values;
        if has_no_shading && let Some(emission) = values.remove("EmissiveColor") {
            values.insert("BaseColor", emission);
            self.inputs.motions.retain(|it| it.pin != "BaseColor");
            for motion in self.inputs.motions.iter_mut().filter(|it| it.pin == "EmissiveColor") {
                motion.pin = "BaseColor";
            }
        }
        let opacity_pin = opacity_pin(alpha_mode);
        let names = [
            ("BaseColor", "base colour"),
            ("Normal", "normal"),
            ("EmissiveColor", "emission"),
            ("Metallic", "metalness"),
            ("Roughness", "roughness"),
            ("AmbientOcclusion", "occlusion"),
            (opacity_pin, "opacity"),
        ];
        let mut simplified = Vec::new();
        let mut is_opacity_guessed = self.error.is_some();
        let [color, normal, emission, metal, roughness, occlusion, opacity] =
            names.map(|(pin, name)| {
                let value = values.get(pin)?;
                let quality = usable_quality(value, pin == "BaseColor");
                if quality != Quality::Exact {
                    simplified.push(name);
                }
                // A guess at a number is more often wrong than right, so those take their defaults.
                let is_used = quality >= Quality::Close || matches!(pin, "BaseColor" | "Normal");
                is_opacity_guessed |= pin == opacity_pin && !is_used;
                is_used.then_some(value)
            });

        let mut surface = Surface::new(Material {
            name: self.name.clone(),
            double_sided: self.two_sided == Some(true),
            alpha_mode,
            unlit,
            ..Material::default()
        });
        let tints = color.is_some_and(|value| value.uses_vertex_colors);
        surface.geometry_use.vertex_colors = VertexColors::tint_if(tints);
        let mut bind = |value: Option<&GraphValue>, default: f32, missing: Option<f32>| {
            let Some(value) = value else { return Formula::constants([default; 4]) };
            let channels = with_images(value, &self.images, textures);
            channels.map(|it| match (it.as_constant(), missing) {
                (Some(number), _) if !number.is_finite() => default.into(),
                (_, Some(missing)) => it.or(missing),
                _ => it,
            })
        };
        let [red, green, blue, _] = bind(color, 0.5, None);
        let mut alpha = match (opacity, &red) {
            // With no graph to go by, the opacity is likeliest in the base colour's texture.
            (None, &Formula::Texel(texel)) if is_opacity_guessed => {
                Formula::texel(texel.image, Channel::At(3), texel.mapping, 1.0)
            }
            _ => bind(opacity, 1.0, Some(1.0))[0].clone(),
        };
        if adds_light {
            let brightest =
                red.clone().with(Operator::Max, green.clone()).with(Operator::Max, blue.clone());
            let is_known = color.is_some_and(GraphValue::is_known);
            alpha =
                alpha * if is_known { brightest.with(Operator::Min, 1.0) } else { FAINT.into() };
        }
        surface.set_base_color([red, green, blue], alpha);
        if let Some(normal) = normal.filter(|it| it.mapping.is_some()) {
            let [x, y, z, _] = bind(Some(normal), 0.0, None);
            surface.set_normal_vector(TextureSlot::Normal, [x, y * -1.0, z]);
        }
        let [red, green, blue, _] = bind(emission, 0.0, Some(0.0));
        surface.set_color(TextureSlot::Emissive, [red, green, blue]);
        let [roughness, ..] = bind(roughness, 0.5, Some(0.5));
        let [metal, ..] = bind(metal, 0.0, Some(0.0));
        surface.set_roughness_and_metal(roughness, metal);
        let [occlusion, ..] = bind(occlusion, 1.0, Some(1.0));
        surface.set_occlusion(occlusion, 1.0);
        surface.material.base_color = surface.material.base_color.map(|channel| channel.min(1.0));
        (surface, simplified)
    }

    /// Warns of what is left out, and returns whether there is anything.
    fn report(&self, simplified: &[&str], warnings: &mut Warnings) -> bool {
        let name = &self.name;
        let seen = |cause: &str, part: &str| Omission {
            file: self.file.clone(),
            ..Omission::new(OmissionKind::Material, cause, part)
        };
        if let Some(error) = &self.error {
            let omission = match error.kind() {
                ErrorKind::Unsupported => {
                    seen("materials that are made of layers are guessed at", name)
                }
                _ => failure(format_args!("material {name:?}"), error),
            };
            warnings
                .add_as(format_args!("material {name:?} is not read in full: {error}"), omission);
        } else if !simplified.is_empty() {
            let inputs = simplified.join(", ");
            warnings.add_as(
                format_args!("material {name:?}: the graph of its {inputs} is simplified"),
                seen("material graphs are simplified", &format!("{name}: {inputs}")),
            );
        }
        let offset = self.inputs.values.get("WorldPositionOffset");
        let moves = offset.is_some_and(|it| {
            it.quality != Quality::Exact
                || it.as_constant().is_none_or(|it| it.truncate() != glam::Vec3::ZERO)
        });
        if moves {
            warnings.omit(seen("materials do not move vertices", name));
        }
        let has_other_blend = matches!(self.blend_mode(), "Additive" | "Modulate");
        if has_other_blend {
            warnings.omit(seen("materials that add or multiply are blended by alpha", name));
        }
        self.error.is_some() || !simplified.is_empty() || moves || has_other_blend
    }

    /// For a game that has a shader of its own for this material.
    fn parameters_as_extras(&self) -> Extras {
        let each = self.parameters.values().map(|(name, value)| {
            let value = match value {
                Parameter::Number(number) => json!(widened(*number)),
                Parameter::Color(color) => json!(color.to_array().map(widened)),
                Parameter::Texture(texture) => file_json(texture),
            };
            (name.clone(), value)
        });
        let all: Map<_, _> = each.collect();
        Extras::from_members(
            (!all.is_empty()).then(|| ("parameters".into(), all.into())).into_iter().collect(),
        )
    }
}

fn opacity_pin(mode: AlphaMode) -> &'static str {
    match mode {
        AlphaMode::Opaque => "",
        AlphaMode::Blend => "Opacity",
        AlphaMode::Mask(_) => "OpacityMask",
    }
}

/// The quality of `value` as an input of ours, which cannot draw patterns from coordinates, and
/// takes vertex colours only as a tint.
fn usable_quality(value: &GraphValue, may_tint: bool) -> Quality {
    let mut is_usable = may_tint || !value.uses_vertex_colors;
    replace_texels(&value.channels, |texel| {
        is_usable &= texel.image != COORDINATES;
        Formula::Texel(*texel)
    });
    if is_usable { value.quality } else { value.quality.min(Quality::Guess) }
}

/// The channels of `value`, whose images start to load.
fn with_images(
    value: &GraphValue,
    images: &[(Reference, TextureRole)],
    textures: &mut TextureSet,
) -> [Formula; 4] {
    replace_texels(&value.channels, |texel| match images.get(texel.image) {
        Some((texture, role)) => {
            let image =
                textures.add_first_of(texture.package_name(), texture.files("uasset"), *role);
            Formula::Texel(Texel { image, ..*texel })
        }
        None => texel.fallback.into(),
    })
}

/// `None` if the motion changes nothing that is seen.
fn motion_channel(
    motion: &Motion,
    index: usize,
    material: &Material<usize>,
) -> Option<ValueChannel> {
    let (property, most) = match motion.pin {
        "BaseColor" => (ValueProperty::BaseColor, 1.0),
        "EmissiveColor" => (ValueProperty::Emissive, f32::MAX),
        "Metallic" => (ValueProperty::Metallic, 1.0),
        "Roughness" => (ValueProperty::Roughness, 1.0),
        pin if pin == opacity_pin(material.alpha_mode) => (ValueProperty::Opacity, 1.0),
        _ => return None,
    };
    let width = property.width();
    let numbers = motion.values.iter().flat_map(|value| value.to_array().into_iter().take(width));
    let values: Vec<_> = numbers.map(|number| number.clamp(0.0, most)).collect();
    let times = motion.times.clone();
    let moves = values.chunks(width).any(|key| *key != values[..width]);
    moves.then(|| {
        ValueChannel::new(index, &material.name, property, Interpolation::Linear, times, values)
    })
}
