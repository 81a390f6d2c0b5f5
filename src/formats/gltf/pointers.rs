//! The targets of `KHR_animation_pointer` other than poses and morph weights.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;

use super::{
    accessor::File,
    extensions::LIGHTS,
    gloss,
    json::{Color, Int},
};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
};
use crate::scene::{Interpolation, TextureSlot, ValueChannel, ValueProperty};

const EMISSIVE_STRENGTH: &str = "KHR_materials_emissive_strength";

/// The keys of one sampler.
#[derive(Clone)]
pub(super) struct Keys {
    pub interpolation: Interpolation,
    pub times: Arc<[f32]>,
    pub values: Arc<[f32]>,
}

/// Makes the value channels of one clip after another.
pub(super) struct Pointers<'a> {
    file: &'a File<'a>,
    /// The nodes that have each camera and each light; listed at the first use.
    users: Option<FastMap<(&'static str, usize), Vec<usize>>>,
    channels: Vec<ValueChannel>,
    /// By material, the curves of its emissive factor and strength, which we hold as their product.
    emission: BTreeMap<usize, [Option<Keys>; 2]>,
}

impl<'a> Pointers<'a> {
    pub fn new(file: &'a File<'a>) -> Self {
        Self { file, users: None, channels: Vec::new(), emission: BTreeMap::new() }
    }

    /// Adds the channels for `pointer`. Returns whether it points at something that they can drive.
    pub fn add(&mut self, pointer: &str, keys: impl FnOnce() -> Result<Keys>) -> Result<bool> {
        let document = self.file.document;
        let below_lights = pointer.strip_prefix("/extensions/KHR_lights_punctual");
        let steps: Vec<_> = below_lights.unwrap_or(pointer).split('/').collect();
        let ["", list, index, path @ ..] = &steps[..] else { return Ok(false) };
        let Ok(index) = index.parse::<usize>() else { return Ok(false) };
        let (nodes, property) = match (*list, path) {
            ("materials", _) if index < document.materials.len() => {
                return self.add_of_material(index, path, keys);
            }
            ("nodes", ["extensions", "KHR_node_visibility", "visible"])
                if index < document.nodes.len() =>
            {
                (vec![index], Some(ValueProperty::Visible))
            }
            ("cameras", [_, key]) => (self.users("cameras", index)?, camera_property(key)),
            ("lights", [.., key]) => (self.users("lights", index)?, light_property(key)),
            _ => return Ok(false),
        };
        let Some(property) = property.filter(|_| !nodes.is_empty()) else { return Ok(false) };
        let keys = keys()?;
        for node in nodes {
            let name = document.nodes[node].name.as_deref().unwrap_or_default();
            self.push(node, name, property, keys.clone())?;
        }
        Ok(true)
    }

    /// The channels that were added since the last call.
    pub fn take_channels(&mut self) -> Result<Vec<ValueChannel>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Strength {
            emissive_strength: Option<f32>,
        }

        for (index, curves) in std::mem::take(&mut self.emission) {
            let material = &self.file.document.materials[index];
            let strength = material.extensions.get::<Strength>(EMISSIVE_STRENGTH)?;
            let strength = strength.and_then(|it| it.emissive_strength).unwrap_or(1.0);
            let factor = material.emissive_factor.map_or([0.0; 3], Color::rgb);
            let keys = match curves {
                [Some(factor), Some(strength)] => self.product(factor, strength)?,
                [Some(keys), None] => {
                    self.mapped(&keys, 3, |rgb| rgb.iter().map(|it| it * strength).collect())?
                }
                [None, Some(keys)] => {
                    self.mapped(&keys, 1, |by| factor.map(|it| it * by[0]).into())?
                }
                [None, None] => continue,
            };
            self.push_of_material(index, ValueProperty::Emissive, keys)?;
        }
        Ok(std::mem::take(&mut self.channels))
    }

    fn add_of_material(
        &mut self,
        index: usize,
        path: &[&str],
        keys: impl FnOnce() -> Result<Keys>,
    ) -> Result<bool> {
        match path {
            // That model is converted to ours, partly pixel by pixel.
            ["extensions", gloss::NAME, _] => return Ok(false),
            ["emissiveFactor"] => self.emission.entry(index).or_default()[0] = Some(keys()?),
            [.., "emissiveStrength"] => self.emission.entry(index).or_default()[1] = Some(keys()?),
            ["pbrMetallicRoughness", "baseColorFactor"] => {
                let keys = keys()?;
                let color = self.mapped(&keys, 4, |rgba| rgba[..3].into())?;
                self.push_of_material(index, ValueProperty::BaseColor, color)?;
                let alpha = self.mapped(&keys, 4, |rgba| rgba[3..].into())?;
                self.push_of_material(index, ValueProperty::Opacity, alpha)?;
            }
            _ => match material_property(path) {
                Some(property) => self.push_of_material(index, property, keys()?)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn push_of_material(
        &mut self,
        index: usize,
        property: ValueProperty,
        keys: Keys,
    ) -> Result<()> {
        let name = self.file.document.materials[index].name.as_deref().unwrap_or_default();
        self.push(index, name, property, keys)
    }

    fn push(
        &mut self,
        target: usize,
        name: &str,
        property: ValueProperty,
        keys: Keys,
    ) -> Result<()> {
        self.file.budget.spend(1, size_of::<ValueChannel>() + name.len())?;
        self.channels.push(keys.into_channel(target, name, property));
        Ok(())
    }

    /// `keys` with each value of `width` numbers changed by `change`, which must be linear so that
    /// it suits tangents too.
    fn mapped(
        &self,
        keys: &Keys,
        width: usize,
        change: impl Fn(&[f32]) -> Vec<f32>,
    ) -> Result<Keys> {
        keys.check_width(width)?;
        self.file.budget.spend(keys.values.len(), 3 * 4)?;
        Ok(Keys { values: keys.values.chunks(width).flat_map(change).collect(), ..keys.clone() })
    }

    /// A colour times a strength. Two lines multiply to a curve, so keys are added between theirs.
    fn product(&self, color: Keys, strength: Keys) -> Result<Keys> {
        const STEPS: u8 = 8;
        color.check_width(3)?;
        strength.check_width(1)?;
        let mut times = [&*color.times, &*strength.times].concat();
        self.file.budget.spend(times.len(), 16 * (1 + usize::from(STEPS)))?;
        times.sort_by(f32::total_cmp);
        times.dedup();
        let between = times.windows(2).flat_map(|pair| {
            let (from, to) = (pair[0], pair[1]);
            let at = move |step| from + (to - from) * f32::from(step) / f32::from(STEPS);
            // The last is the moment before a step.
            (0..STEPS).map(at).map(move |time| time.min(to.next_down())).chain([to.next_down()])
        });
        let times: Arc<[f32]> = between.chain(times.last().copied()).collect();
        let color = color.into_channel(0, "", ValueProperty::Emissive);
        let strength = strength.into_channel(0, "", ValueProperty::LightIntensity);
        color.validate_among(&mut Default::default())?;
        strength.validate_among(&mut Default::default())?;
        let values = times.iter().flat_map(|&time| {
            let strength: f32 = strength.sample(time).sum();
            color.sample(time).map(move |it| it * strength)
        });
        Ok(Keys { interpolation: Interpolation::Linear, values: values.collect(), times })
    }

    fn users(&mut self, list: &'static str, index: usize) -> Result<Vec<usize>> {
        #[derive(Deserialize)]
        struct NodeLight {
            light: Int,
        }

        if self.users.is_none() {
            let mut users = FastMap::<_, Vec<_>>::default();
            for (at, node) in self.file.document.nodes.iter().enumerate() {
                let light =
                    node.extensions.get::<NodeLight>(LIGHTS)?.map(|it| ("lights", it.light.0));
                for key in light.into_iter().chain(node.camera.0.map(|it| ("cameras", it))) {
                    users.entry(key).or_default().push(at);
                }
            }
            self.users = Some(users);
        }
        Ok(self.users.as_ref().and_then(|all| all.get(&(list, index))).cloned().unwrap_or_default())
    }
}

impl Keys {
    fn into_channel(self, target: usize, name: &str, property: ValueProperty) -> ValueChannel {
        ValueChannel::new(target, name, property, self.interpolation, self.times, self.values)
    }

    fn check_width(&self, width: usize) -> Result<()> {
        let rows = if self.interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        let (numbers, keys) = (self.values.len(), self.times.len());
        if numbers == keys * rows * width {
            return Ok(());
        }
        let cause = format_args!("{numbers} numbers do not fit {keys} keys of {width} each");
        Err(Error::malformed(cause))
    }
}

fn camera_property(key: &str) -> Option<ValueProperty> {
    Some(match key {
        "yfov" => ValueProperty::CameraFovY,
        "aspectRatio" => ValueProperty::CameraAspect,
        "xmag" => ValueProperty::CameraHalfWidth,
        "ymag" => ValueProperty::CameraHalfHeight,
        "znear" => ValueProperty::CameraNear,
        "zfar" => ValueProperty::CameraFar,
        _ => return None,
    })
}

fn light_property(key: &str) -> Option<ValueProperty> {
    Some(match key {
        "color" => ValueProperty::LightColor,
        "intensity" => ValueProperty::LightIntensity,
        "range" => ValueProperty::LightRange,
        "innerConeAngle" => ValueProperty::LightInnerAngle,
        "outerConeAngle" => ValueProperty::LightOuterAngle,
        _ => return None,
    })
}

/// No two of the Khronos extensions use the same key, so the end of the path decides.
fn material_property(path: &[&str]) -> Option<ValueProperty> {
    use ValueProperty::*;
    Some(match path {
        [.., texture, "extensions", "KHR_texture_transform", key] => match *key {
            "offset" => TextureOffset(slot(texture)?),
            "rotation" => TextureRotation(slot(texture)?),
            "scale" => TextureScale(slot(texture)?),
            _ => return None,
        },
        [.., texture, "scale" | "strength"] => TextureStrength(slot(texture)?),
        [.., "alphaCutoff"] => AlphaCutoff,
        [.., "metallicFactor"] => Metallic,
        [.., "roughnessFactor"] => Roughness,
        [.., "ior"] => Ior,
        [.., "transmissionFactor"] => Transmission,
        [.., "dispersion"] => Dispersion,
        [.., "thicknessFactor"] => Thickness,
        [.., "attenuationDistance"] => AttenuationDistance,
        [.., "attenuationColor"] => AttenuationColor,
        [.., "diffuseTransmissionFactor"] => DiffuseTransmission,
        [.., "diffuseTransmissionColorFactor"] => DiffuseTransmissionColor,
        [.., "specularFactor"] => Specular,
        [.., "specularColorFactor"] => SpecularColor,
        [.., "clearcoatFactor"] => Clearcoat,
        [.., "clearcoatRoughnessFactor"] => ClearcoatRoughness,
        [.., "sheenColorFactor"] => SheenColor,
        [.., "sheenRoughnessFactor"] => SheenRoughness,
        [.., "iridescenceFactor"] => Iridescence,
        [.., "iridescenceIor"] => IridescenceIor,
        [.., "iridescenceThicknessMinimum"] => IridescenceMinThickness,
        [.., "iridescenceThicknessMaximum"] => IridescenceMaxThickness,
        [.., "anisotropyStrength"] => Anisotropy,
        [.., "anisotropyRotation"] => AnisotropyRotation,
        _ => return None,
    })
}

fn slot(key: &str) -> Option<TextureSlot> {
    match key {
        "baseColorTexture" | "diffuseTexture" => Some(TextureSlot::BaseColor),
        "metallicRoughnessTexture" => Some(TextureSlot::MetallicRoughness),
        "normalTexture" => Some(TextureSlot::Normal),
        "occlusionTexture" => Some(TextureSlot::Occlusion),
        "emissiveTexture" => Some(TextureSlot::Emissive),
        _ => super::material::slot_in_extension(key),
    }
}
