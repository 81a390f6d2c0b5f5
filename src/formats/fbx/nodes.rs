//! The hierarchy, with its cameras, lights and user properties.

use glam::{DQuat, DVec3};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value, json};
use ufbx::{LightType, PropFlags, PropType};

use super::{
    Document, deformers,
    mesh::{self, Group},
};
use crate::base::{budget::Budget, error::Result, pose::LocalPose};
use crate::scene::{
    Camera, Extras, Light, LightKind, Mesh, Node, Primitive, Projection, SceneBundle,
};
use crate::store::Asset;

/// A node's index in the bundle. The parser's first node is a root of its own making.
pub(super) fn index_of(node: &ufbx::Node) -> Option<usize> {
    (node.element.typed_id as usize).checked_sub(1)
}

pub(super) fn vector(v: ufbx::Vec3) -> DVec3 {
    DVec3::new(v.x, v.y, v.z)
}

pub(super) fn rotation(q: ufbx::Quat) -> DQuat {
    DQuat::from_xyzw(q.x, q.y, q.z, q.w)
}

pub(super) fn convert(document: &Document, metres: f64, budget: &Budget) -> Result<SceneBundle> {
    let scene = &*document.scene;
    budget.limits.check_nodes(scene.nodes.len().saturating_sub(1))?;
    let mut bundle = SceneBundle { warnings: document.warnings.clone(), ..SceneBundle::default() };
    warn_of_the_rest(scene, &mut bundle.warnings);
    let nodes = || scene.nodes.iter().skip(1);
    bundle.nodes = nodes().map(|from| node(from, metres, &mut bundle.warnings)).collect();
    let coarse = coarse_levels(scene);
    let shapes = mesh::convert_all(document, metres, budget, &mut bundle.warnings)?;

    // Instances share a mesh if they also have the same materials.
    let mut meshes = FxHashMap::default();
    for (index, from) in nodes().enumerate().filter(|(index, _)| !coarse.contains(index)) {
        let Some(source) = &from.mesh else { continue };
        let shape = &shapes[source.element.typed_id as usize];
        let materials = from.materials.iter().map(|material| material.element.typed_id as usize);
        let parts = shape.groups.iter().map(|group| group.parts.len()).sum::<usize>();
        budget.spend(parts, size_of::<Primitive>())?;
        budget.spend(shape.groups.len(), 4 * deformers::keyframes(source).count())?;
        let key = (source.element.typed_id, materials.collect::<Vec<_>>());
        let first = *meshes.entry(key).or_insert_with_key(|(_, materials)| {
            let first = bundle.meshes.len();
            bundle.meshes.extend(shape.groups.iter().map(|group| mesh(group, source, materials)));
            first
        });
        if let [_] = shape.groups[..] {
            bundle.nodes[index].mesh = Some(first);
            if let Some(skin) = deformers::skin(source, index, shape.has_loose_points, metres) {
                budget.spend(1, skin.byte_size())?;
                bundle.nodes[index].skin = Some(bundle.skins.len());
                bundle.skins.push(skin.into());
            }
            continue;
        }
        for (offset, group) in shape.groups.iter().enumerate() {
            let child = Node::new(&*group.name, Some(index), LocalPose::IDENTITY);
            bundle.add_node_within(child.with_mesh(first + offset), budget)?;
        }
    }
    Ok(bundle)
}

fn mesh(group: &Group, source: &ufbx::Mesh, materials: &[usize]) -> Mesh {
    let parts = group.parts.iter();
    let primitives = parts
        .map(|(slot, geometry)| Primitive::new(geometry.clone(), materials.get(*slot).copied()));
    Mesh {
        name: group.name.clone(),
        primitives: primitives.collect(),
        weights: deformers::keyframes(source).map(|(_, key)| key.effective_weight as f32).collect(),
        ..Mesh::default()
    }
}

fn node(from: &ufbx::Node, metres: f64, warnings: &mut Vec<String>) -> Node {
    let local = &from.local_transform;
    let translation = vector(local.translation) * metres;
    let local = LocalPose::from_trs(translation, rotation(local.rotation), vector(local.scale));
    let name = &*from.element.name;
    Node {
        camera: from.camera.as_ref().map(|from| camera(from, metres)),
        light: from.light.as_ref().and_then(|from| light(from, name, warnings)),
        extras: extras(from),
        ..Node::new(name, from.parent.as_ref().and_then(|parent| index_of(parent)), local)
    }
}

fn camera(from: &ufbx::Camera, metres: f64) -> Camera {
    let length = |length: f64| (length * metres) as f32;
    let projection = match from.projection_mode {
        ufbx::ProjectionMode::Perspective => Projection::Perspective {
            fov_y: from.field_of_view_deg.y.to_radians() as f32,
            aspect: Some(from.aspect_ratio as f32).filter(|aspect| aspect.is_normal()),
        },
        ufbx::ProjectionMode::Orthographic => Projection::Orthographic {
            half_width: length(from.orthographic_size.x / 2.0),
            half_height: length(from.orthographic_size.y / 2.0),
        },
    };
    let far = Some(length(from.far_plane)).filter(|&far| far > 0.0);
    Camera::new(projection, length(from.near_plane), far)
}

fn light(from: &ufbx::Light, name: &str, warnings: &mut Vec<String>) -> Option<Light> {
    let half = |degrees: f64| (degrees.to_radians() / 2.0) as f32;
    let kind = match from.type_ {
        LightType::Point => LightKind::Point,
        LightType::Directional => LightKind::Directional,
        LightType::Spot => LightKind::Spot {
            inner_angle: half(from.inner_angle.min(from.outer_angle)),
            outer_angle: half(from.outer_angle),
        },
        LightType::Area | LightType::Volume => {
            warnings.push(format!("the area or volume light {name:?} is left out"));
            return None;
        }
    };
    let intensity = if from.cast_light { from.intensity as f32 } else { 0.0 };
    Some(Light { color: vector(from.color).as_vec3().into(), intensity, ..Light::new(kind) })
}

fn extras(node: &ufbx::Node) -> Extras {
    let own = node.element.props.props.iter();
    let own = own.filter(|property| property.flags.has_any(PropFlags::USER_DEFINED));
    let mut members: Map<_, _> = own
        .map(|property| {
            let ufbx::Vec4 { x, y, z, w } = property.value_vec4;
            let value = match property.type_ {
                PropType::Boolean => json!(property.value_int != 0),
                PropType::Integer => json!(property.value_int),
                PropType::ColorWithAlpha => json!([x, y, z, w]),
                _ if property.flags.has_any(PropFlags::VALUE_VEC3) => json!([x, y, z]),
                _ if property.flags.has_any(PropFlags::VALUE_REAL) => json!(x),
                _ => json!(&*property.value_str),
            };
            (property.name.to_string(), value)
        })
        .collect();
    if !node.visible {
        members.insert("visible".into(), false.into());
    }
    let json = (!members.is_empty()).then(|| Value::Object(members).to_string());
    Extras::new(json.as_deref(), None)
}

/// The nodes in and below every level of a LOD group but its first.
fn coarse_levels(scene: &ufbx::Scene) -> FxHashSet<usize> {
    let groups = scene.lod_groups.iter().flat_map(|group| &group.element.instances);
    let mut open: Vec<_> = groups.flat_map(|group| (&group.children).into_iter().skip(1)).collect();
    let mut coarse = FxHashSet::default();
    while let Some(node) = open.pop() {
        if index_of(node).is_some_and(|index| coarse.insert(index)) {
            open.extend(&node.children);
        }
    }
    coarse
}

fn warn_of_the_rest(scene: &ufbx::Scene, warnings: &mut Vec<String>) {
    let kinds = [
        (scene.nurbs_surfaces.len(), "NURBS surfaces"),
        (scene.nurbs_curves.len() + scene.line_curves.len(), "curves"),
        (scene.procedural_geometries.len(), "procedural geometries"),
        (scene.cache_deformers.len(), "geometry caches"),
        (scene.constraints.len(), "constraints"),
        (scene.characters.len(), "character rigs"),
        (scene.stereo_cameras.len(), "stereo camera rigs"),
        (scene.audio_clips.len(), "audio clips"),
        (scene.lod_groups.len(), "the coarser levels of LOD groups"),
    ];
    let found = kinds.into_iter().filter(|(count, _)| *count > 0);
    warnings.extend(found.map(|(count, kind)| format!("{kind} are left out ({count})")));
}
