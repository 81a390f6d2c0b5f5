//! Nodes and what is attached to them: cameras, lights, skins and scenes.

use std::{collections::BTreeMap, f32::consts::FRAC_PI_2, ops::RangeInclusive};

use glam::Mat4;

use super::{
    extras, label, mesh,
    object::Object,
    output::{FINITE, FRACTION, NOT_NEGATIVE, Output, POSITIVE, Usage},
    pointers::Animated,
    reshape::CoarserLevels,
};
use crate::formats::gltf::{
    extensions::{LIGHTS, LOD, OWN, VISIBILITY},
    own::OwnNode,
};
use crate::import::warnings::kept;
use crate::scene::{
    Camera, DrawFlags, Light, LightKind, Node, OmissionKind, Projection, SceneBundle, ValueProperty,
};

/// As an `f32`, half of π is a little more than the most that glTF allows.
pub(super) const CONE_ANGLE: RangeInclusive<f32> = 0.0..=FRAC_PI_2.next_down();

/// The far plane of an orthographic camera that has none.
const FAR: f32 = 1e6;

/// Also gives `root` the cameras and the lights. Each node has its own, for clips to point at.
pub(super) fn nodes(
    bundle: &SceneBundle,
    levels: &BTreeMap<usize, CoarserLevels>,
    animated: &Animated,
    root: &mut Object,
    out: &mut Output,
) -> Vec<Object> {
    let mut children = vec![Vec::new(); bundle.nodes.len()];
    for (index, node) in bundle.nodes.iter().enumerate() {
        if let Some(parent) = node.parent {
            children[parent].push(index);
        }
    }
    let (mut nodes, mut cameras, mut lights) = (Vec::new(), Vec::new(), Vec::new());
    for (index, node) in bundle.nodes.iter().enumerate() {
        let part = &label("node", index, &node.name);
        let mut object = Object::named(&node.name);
        object.set_list("children", &children[index]);
        object.set_unless("translation", node.local.translation.to_array(), [0.0; 3]);
        let rotation = node.local.rotation.to_array().map(|number| number.clamp(-1.0, 1.0));
        object.set_unless("rotation", rotation, [0.0, 0.0, 0.0, 1.0]);
        object.set_unless("scale", node.local.scale.to_array(), [1.0; 3]);
        if let Some(mesh) = node.mesh {
            object.set("mesh", mesh);
            object.set_some("skin", node.skin);
            object.set_list("weights", &mesh::weights(&node.weights, &bundle.meshes[mesh]));
        }
        if let Some(own) = node.camera {
            object.set("camera", cameras.len());
            cameras.push(camera(own, &node.name, part, out));
        }
        if let Some(own) = node.light {
            out.extend(&mut object, LIGHTS, Object::of("light", lights.len()));
            let strength = animated.strength(index, ValueProperty::LightColor, own.color);
            lights.push(light(own, strength, node, part, out));
        }
        let hidden = node.hidden || (node.draw.shadows_only && node.mesh.is_some());
        if hidden || animated.drives(index, ValueProperty::Visible) {
            out.extend(&mut object, VISIBILITY, Object::of("visible", !hidden));
        }
        add_own(&mut object, node, part, out);
        extras::add(&mut object, &node.extras, part, out);
        if let Some(CoarserLevels { nodes, coverage }) = levels.get(&index) {
            out.extend(&mut object, LOD, Object::of("ids", nodes));
            extras::add_member(&mut object, ("MSFT_screencoverage", coverage), part, out);
        }
        nodes.push(object);
    }
    root.set_list("cameras", &cameras);
    if !lights.is_empty() {
        out.extend(root, LIGHTS, Object::of("lights", lights));
    }
    nodes
}

fn add_own(object: &mut Object, node: &Node, part: &str, out: &mut Output) {
    let disabled = node.colliders.first().filter(|collider| !collider.enabled);
    let own = OwnNode {
        draw: node.draw,
        detail: node.detail.filter(|_| node.mesh.is_some()),
        disabled_collider: disabled.map(|collider| (collider.layers, collider.mask)),
    };
    if own.draw != DrawFlags::DEFAULT && node.mesh.is_some() {
        let cause = "glTF has no settings for shadows and no render layers";
        out.warnings.omit(kept(OmissionKind::Lighting, cause, part));
    }
    if own.disabled_collider.is_some() {
        let cause = "glTF cannot switch a collider off, so it collides with nothing";
        out.warnings.omit(kept(OmissionKind::Physics, cause, part).with_visible(false));
    }
    if own != OwnNode::default() {
        out.extend(object, OWN, own);
    }
}

fn camera(camera: Camera, name: &str, part: &str, out: &mut Output) -> Object {
    if camera.fixed_side.is_some() {
        let cause = "glTF's orthographic cameras cannot follow the shape of the viewport";
        out.warnings.seen(OmissionKind::Other, cause, part);
    }
    let mut lens = Object::default();
    let mut set = |key: &str, value, range| {
        let value = out.clamp(value, range, OmissionKind::Other, format_args!("{part}: {key}"));
        lens.set(key, value);
        value
    };
    let mut far = camera.far.filter(|far| far.is_finite());
    let (kind, near_range) = match camera.projection {
        Projection::Perspective { fov_y, aspect } => {
            set("yfov", fov_y, POSITIVE);
            aspect.map(|aspect| set("aspectRatio", aspect, POSITIVE));
            ("perspective", POSITIVE)
        }
        Projection::Orthographic { half_width, half_height } => {
            for (key, size) in [("xmag", half_width), ("ymag", half_height)] {
                set(key, size, if size < 0.0 { FINITE } else { POSITIVE });
            }
            if far.is_none() {
                far = Some(f32::INFINITY);
            }
            ("orthographic", NOT_NEGATIVE)
        }
    };
    let near = set("znear", camera.near, *near_range.start()..=f32::MAX / 4.0);
    if let Some(far) = far {
        let nearest = (near * 1.0001).max(2e-6);
        set("zfar", far, nearest..=if far.is_finite() { f32::MAX } else { nearest.max(FAR) });
    }
    Object::named(name).with("type", kind).with(kind, lens)
}

/// `strength` moves from its colour into its intensity.
fn light(light: Light, strength: f32, node: &Node, part: &str, out: &mut Output) -> Object {
    let mut object = Object::named(&node.name);
    // The importer keeps a light's JSON if that has extras.
    if let Some(source) = extras::extensions(&node.extras).take_object(LIGHTS) {
        object.set_some("extras", source.get("extras"));
        if source.get("extensions").is_some() {
            out.warnings.seen(
                OmissionKind::Lighting,
                "the extensions of lights are left out",
                part,
            );
        }
    }
    let mut clamp = |key: &str, value, range| {
        out.clamp(value, range, OmissionKind::Lighting, format_args!("{part}: {key}"))
    };
    let color = light.color.map(|number| clamp("color", number / strength, FRACTION));
    object.set_unless("color", color, [1.0; 3]);
    object.set("intensity", clamp("intensity", light.intensity * strength, NOT_NEGATIVE));
    let range = light.range.filter(|range| range.is_finite());
    object.set_some("range", range.map(|range| clamp("range", range, POSITIVE)));
    let kind = match light.kind {
        LightKind::Directional => "directional",
        LightKind::Point => "point",
        LightKind::Spot { inner_angle, outer_angle } => {
            let outer = clamp("outerConeAngle", outer_angle, *POSITIVE.start()..=*CONE_ANGLE.end());
            let inner = clamp("innerConeAngle", inner_angle, 0.0..=outer.next_down());
            object.set("spot", Object::of("innerConeAngle", inner).with("outerConeAngle", outer));
            "spot"
        }
    };
    object.with("type", kind)
}

pub(super) fn skins(bundle: &SceneBundle, out: &mut Output) -> Vec<Object> {
    let skins = bundle.skins.iter().map(|skin| {
        let matrices = skin.inverse_binds.iter().flat_map(|&it| Mat4::from(it).to_cols_array());
        let matrices = out.floats(Usage::InverseBinds, &Vec::from_iter(matrices), 16);
        Object::named(&skin.name).with("joints", &skin.joints).with("inverseBindMatrices", matrices)
    });
    skins.collect()
}

pub(super) fn scenes(bundle: &SceneBundle, out: &mut Output) -> Vec<Object> {
    let scenes = bundle.scenes.iter().enumerate().map(|(index, scene)| {
        let mut object = Object::named(&scene.name);
        object.set_list("nodes", &scene.roots);
        extras::add(&mut object, &scene.extras, &label("scene", index, &scene.name), out);
        object
    });
    scenes.collect()
}
