//! Value channels, as `KHR_animation_pointer`.

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::{
    animation::Target,
    curve::{Column, Curve},
    label,
    material::{self, Owner},
    nodes::CONE_ANGLE,
    output::{FINITE, FRACTION, NOT_NEGATIVE, Output, POSITIVE},
};
use crate::base::{
    error::Result,
    hash::{FastMap, FastSet},
};
use crate::formats::gltf::extensions::{LIGHTS, TEXTURE_TRANSFORM, VISIBILITY};
use crate::scene::{
    Clip, OmissionKind, Projection, SceneBundle,
    ValueProperty::{self, *},
    value_fields::ValueFields,
};

/// Stands for an endless distance that a clip drives, since a pointer needs a number to point at.
const ENDLESS: f32 = 1e9;

/// What the clips drive through pointers. The file must have all of that, even at its default.
pub(super) struct Animated {
    /// Each with the index of its material or its node.
    driven: FastSet<(usize, ValueProperty)>,
    /// The highest number of each colour that is driven.
    peaks: FastMap<(usize, ValueProperty), f32>,
    /// For each node, the indices that its camera and its light get.
    cameras_and_lights: Vec<[usize; 2]>,
}

impl Animated {
    /// Also gives materials, lights and cameras the optional parts that are driven.
    pub fn prepare(bundle: &mut SceneBundle) -> Self {
        fn has(fields: Option<&mut impl ValueFields>, property: ValueProperty, unset: f32) -> bool {
            let Some(field) = fields.and_then(|it| it.field(property)) else { return false };
            if field[0].is_nan() {
                field[0] = unset;
            }
            true
        }

        let (mut driven, mut peaks) = (FastSet::default(), FastMap::default());
        for channel in bundle.clips.iter().flat_map(|clip| &clip.value_channels) {
            let (target, property) = (channel.target, channel.property);
            let unset = match property {
                LightRange | CameraFar | AttenuationDistance => ENDLESS,
                _ => channel.sample(0.0).next().unwrap_or(0.0),
            };
            let exists = if property.is_of_material() {
                has(Some(&mut bundle.materials[target]), property, unset)
            } else {
                let node = &mut bundle.nodes[target];
                property == Visible
                    || has(node.light.as_mut(), property, unset)
                    || has(node.camera.as_mut(), property, unset)
            };
            if exists {
                driven.insert((target, property));
            }
            if matches!(property, Emissive | LightColor) {
                let peak = peaks.entry((target, property)).or_insert(0.0_f32);
                Curve::of_values(channel).mapped(1.0, |value| {
                    *peak = peak.max(value);
                    value
                });
            }
        }
        let counts = bundle.nodes.iter().scan([0, 0], |counts, node| {
            let before = *counts;
            counts[0] += usize::from(node.camera.is_some());
            counts[1] += usize::from(node.light.is_some());
            Some(before)
        });
        Self { driven, peaks, cameras_and_lights: counts.collect() }
    }

    pub fn drives(&self, target: usize, property: ValueProperty) -> bool {
        self.driven.contains(&(target, property))
    }

    /// What a colour that is `rest` at rest is divided by, so that it never passes 1.
    pub fn strength(&self, target: usize, property: ValueProperty, rest: [f32; 3]) -> f32 {
        let numbers = rest.into_iter().chain(self.peaks.get(&(target, property)).copied());
        numbers.filter(|number| number.is_finite()).fold(1.0, f32::max)
    }
}

/// A pointer, the range of its values, and what ours are multiplied by.
type Place = (String, RangeInclusive<f32>, f32);

/// The curves of the clip's value channels. Those whose target lacks the property do nothing, and
/// are passed over.
pub(super) fn curves(
    bundle: &SceneBundle,
    clip: &Clip,
    animated: &Animated,
    out: &mut Output,
) -> Result<BTreeMap<Target, Curve>> {
    let mut curves = BTreeMap::new();
    // By material, the curves of the colour and of the alpha, which glTF holds as one.
    let mut base_colors = BTreeMap::<usize, [Option<Curve>; 2]>::new();
    for channel in clip.value_channels.iter().filter(|it| animated.drives(it.target, it.property)) {
        let (target, property) = (channel.target, channel.property);
        let curve = Curve::of_values(channel);
        if property == Visible {
            let pointer = format!("/nodes/{target}/extensions/{VISIBILITY}/visible");
            curves.insert(Target::Switch(pointer), curve.switched());
            continue;
        }
        let place = match property.is_of_material() {
            true => in_material(bundle, target, property, animated),
            false => in_node(bundle, target, property, animated),
        };
        let part = format!("clip {:?}: {property:?} of {}", clip.name, channel.target_name);
        let Some((pointer, range, factor)) = place else {
            out.warnings.seen(OmissionKind::Animation, "glTF has no such value to animate", part);
            continue;
        };
        let curve = curve.mapped(factor, |value| {
            out.clamp(value, range.clone(), OmissionKind::Animation, &part)
        });
        match property {
            BaseColor => base_colors.entry(target).or_default()[0] = Some(curve),
            Opacity => base_colors.entry(target).or_default()[1] = Some(curve),
            _ => drop(curves.insert(Target::Pointer(pointer), curve)),
        }
    }
    for (index, [color, alpha]) in base_colors {
        let material = &bundle.materials[index];
        let part = label("material", index, &material.name) + ": baseColorFactor";
        let rest =
            material.base_color.map(|it| out.clamp(it, FRACTION, OmissionKind::Material, &part));
        let column = |at: usize| match (at, &color, &alpha) {
            (0..3, Some(color), _) => Column::Of(color, at),
            (3, _, Some(alpha)) => Column::Of(alpha, 0),
            _ => Column::Constant(rest[at]),
        };
        let pointer = format!("/materials/{index}/pbrMetallicRoughness/baseColorFactor");
        curves
            .insert(Target::Pointer(pointer), Curve::join(&[0, 1, 2, 3].map(column), &out.budget)?);
    }
    Ok(curves)
}

fn in_material(
    bundle: &SceneBundle,
    index: usize,
    property: ValueProperty,
    animated: &Animated,
) -> Option<Place> {
    let pointer = |owner: Owner, path: &str| match owner {
        Owner::Material => format!("/materials/{index}/{path}"),
        Owner::Pbr => format!("/materials/{index}/pbrMetallicRoughness/{path}"),
        Owner::Extension(name) => format!("/materials/{index}/extensions/{name}/{path}"),
    };
    let of_texture = |slot, path: &str, range| {
        let (owner, key) = material::texture_place(slot);
        Some((pointer(owner, &format!("{key}/{path}")), range, 1.0))
    };
    let of_transform =
        |slot, key| of_texture(slot, &format!("extensions/{TEXTURE_TRANSFORM}/{key}"), FINITE);
    match property {
        BaseColor | Opacity => Some((pointer(Owner::Pbr, "baseColorFactor"), FRACTION, 1.0)),
        Emissive => {
            let strength = animated.strength(index, Emissive, bundle.materials[index].emissive);
            Some((pointer(Owner::Material, "emissiveFactor"), FRACTION, strength.recip()))
        }
        TextureOffset(slot) => of_transform(slot, "offset"),
        TextureRotation(slot) => of_transform(slot, "rotation"),
        TextureScale(slot) => of_transform(slot, "scale"),
        TextureStrength(slot) => {
            material::strength_place(slot).and_then(|(key, range)| of_texture(slot, key, range))
        }
        _ => {
            let factor = material::FACTORS.iter().find(|factor| factor.0 == property)?;
            Some((pointer(factor.1, factor.2), factor.3.clone(), 1.0))
        }
    }
}

fn in_node(
    bundle: &SceneBundle,
    index: usize,
    property: ValueProperty,
    animated: &Animated,
) -> Option<Place> {
    let node = &bundle.nodes[index];
    let [camera, light] = animated.cameras_and_lights[index];
    let of_light = |path, range, factor| {
        Some((format!("/extensions/{LIGHTS}/lights/{light}/{path}"), range, factor))
    };
    let of_camera = |key, range| {
        let kind = match node.camera?.projection {
            Projection::Perspective { .. } => "perspective",
            Projection::Orthographic { .. } => "orthographic",
        };
        Some((format!("/cameras/{camera}/{kind}/{key}"), range, 1.0))
    };
    let strength = node.light.map_or(1.0, |it| animated.strength(index, LightColor, it.color));
    match property {
        LightColor => of_light("color", FRACTION, strength.recip()),
        LightIntensity => of_light("intensity", NOT_NEGATIVE, strength),
        LightRange => of_light("range", POSITIVE, 1.0),
        LightInnerAngle => of_light("spot/innerConeAngle", CONE_ANGLE, 1.0),
        LightOuterAngle => of_light("spot/outerConeAngle", CONE_ANGLE, 1.0),
        CameraFovY => of_camera("yfov", POSITIVE),
        CameraAspect => of_camera("aspectRatio", POSITIVE),
        CameraHalfWidth => of_camera("xmag", FINITE),
        CameraHalfHeight => of_camera("ymag", FINITE),
        CameraNear => of_camera("znear", POSITIVE),
        CameraFar => of_camera("zfar", POSITIVE),
        _ => None,
    }
}
