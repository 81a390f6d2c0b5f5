//! Colliders, as `KHR_physics_rigid_bodies` over `KHR_implicit_shapes`.

use super::{
    extras, label,
    object::Object,
    output::{Output, Usage},
};
use crate::base::hash::{FastMap, FastSet};
use crate::formats::gltf::{
    extensions::{IMPLICIT_SHAPES, OMI_BODY, RIGID_BODIES},
    physics::LAYER_PREFIX,
};
use crate::geometry::collider_scale::triangles_of;
use crate::scene::{Collider, ColliderShape, OmissionKind, SceneBundle};

/// Each node has one collider at most, with no offset. What else a glTF source says of its bodies,
/// such as their motion, materials and joints, is kept.
pub(super) fn add_colliders(
    bundle: &SceneBundle,
    nodes: &mut [Object],
    meshes: &mut Vec<Object>,
    root: &mut Object,
    out: &mut Output,
) {
    let mut all = bundle.nodes.iter().flat_map(|node| &node.colliders);
    // A collider with no filter is in no system, so either all have one or none does.
    let has_filters = all.any(|collider| filter_bits(collider) != (1, u32::MAX));
    let mut lists = Lists::default();
    for (index, (node, object)) in bundle.nodes.iter().zip(nodes).enumerate() {
        let mut kept = extras::extensions(&node.extras);
        if let Some(mut body) = kept.take_object(OMI_BODY) {
            body.0.retain(|key, _| key != "collider" && key != "trigger");
            add_unless_empty(object, OMI_BODY, body, out);
        }
        let mut body = kept.take_object(RIGID_BODIES).unwrap_or_default();
        let solid = body.take_object("collider").unwrap_or_default();
        let trigger = body.take_object("trigger").unwrap_or_default();
        body.set_some("trigger", trigger.get("nodes").map(|parts| Object::of("nodes", parts)));
        if let Some(collider) = node.colliders.first()
            && let Some(geometry) =
                lists.geometry(&collider.shape, &label("node", index, &node.name), meshes, out)
        {
            let mut shape = Object::of("geometry", geometry);
            shape.set_some("collisionFilter", has_filters.then(|| lists.filter(collider)));
            shape.set_some(
                "physicsMaterial",
                solid.get("physicsMaterial").filter(|_| !collider.trigger),
            );
            body.set(if collider.trigger { "trigger" } else { "collider" }, shape);
        }
        add_unless_empty(object, RIGID_BODIES, body, out);
    }
    let mut kept = extras::extensions(&bundle.extras).take_object(RIGID_BODIES).unwrap_or_default();
    kept.0.remove("collisionFilters");
    kept.set_list("collisionFilters", &lists.filters);
    add_unless_empty(root, RIGID_BODIES, kept, out);
    if !lists.shapes.is_empty() {
        out.extend(root, IMPLICIT_SHAPES, Object::of("shapes", lists.shapes));
    }
}

fn add_unless_empty(object: &mut Object, name: &str, extension: Object, out: &mut Output) {
    if let Some(json) =
        serde_json::value::to_raw_value(&extension).ok().filter(|_| !extension.is_empty())
    {
        extras::declare_inner_extensions(&json, out);
        out.extend(object, name, json);
    }
}

/// The layers and the mask in the file.
fn filter_bits(collider: &Collider) -> (u32, u32) {
    if collider.enabled { (collider.layers, collider.mask) } else { (0, 0) }
}

#[derive(Default)]
struct Lists {
    shapes: Vec<Object>,
    filters: Vec<Object>,
    /// By its JSON.
    shape_of: FastMap<String, usize>,
    filter_of: FastMap<(u32, u32), usize>,
    /// By the address of a shape's data.
    mesh_of: FastMap<Option<usize>, Option<usize>>,
}

impl Lists {
    fn filter(&mut self, collider: &Collider) -> usize {
        let systems = |bits: u32| {
            let numbers = (1..=32).filter(|number| bits >> (number - 1) & 1 == 1);
            Vec::from_iter(numbers.map(|number| format!("{LAYER_PREFIX}{number}")))
        };
        let (layers, mask) = filter_bits(collider);
        *self.filter_of.entry((layers, mask)).or_insert_with(|| {
            let mut filter = Object::of("collisionSystems", [format!("{LAYER_PREFIX}0")]);
            filter.set_list("collisionSystems", &systems(layers));
            match mask.count_ones() {
                1..=16 => filter.set_list("collideWithSystems", &systems(mask)),
                _ => filter.set_list("notCollideWithSystems", &systems(!mask)),
            }
            self.filters.push(filter);
            self.filters.len() - 1
        })
    }

    fn geometry(
        &mut self,
        shape: &ColliderShape,
        part: &str,
        meshes: &mut Vec<Object>,
        out: &mut Output,
    ) -> Option<Object> {
        let round = |radius: f32, half_height: f32| {
            let sizes = Object::of("radiusTop", radius).with("radiusBottom", radius);
            sizes.with("height", 2.0 * half_height)
        };
        let (kind, sizes) = match *shape {
            ColliderShape::Box { half_extents: half } if half.y == 0.0 => {
                let sizes = Object::of("sizeX", 2.0 * half.x).with("sizeZ", 2.0 * half.z);
                ("plane", sizes.with("doubleSided", true))
            }
            ColliderShape::Box { half_extents } => ("box", Object::of("size", 2.0 * half_extents)),
            ColliderShape::Sphere { radius } => ("sphere", Object::of("radius", radius)),
            ColliderShape::Capsule { radius, half_height } => {
                ("capsule", round(radius, half_height))
            }
            ColliderShape::Cylinder { radius, half_height } => {
                ("cylinder", round(radius, half_height))
            }
            ColliderShape::HalfSpace => ("plane", Object::default()),
            _ => {
                let mesh = self.mesh_of.entry(shape.shared_address()).or_insert_with(|| {
                    meshes.push(mesh(shape, part, out)?);
                    Some(meshes.len() - 1)
                });
                let mut geometry = Object::of("mesh", (*mesh)?);
                geometry.set_unless(
                    "convexHull",
                    matches!(shape, ColliderShape::ConvexHull(_)),
                    false,
                );
                return Some(geometry);
            }
        };
        let shape = Object::of("type", kind).with(kind, sizes);
        let index = self.shape_of.entry(serde_json::to_string(&shape).ok()?).or_insert_with(|| {
            self.shapes.push(shape);
            self.shapes.len() - 1
        });
        Some(Object::of("shape", *index))
    }
}

/// The mesh of a hull, a triangle mesh or a height field. No node draws it.
fn mesh(shape: &ColliderShape, part: &str, out: &mut Output) -> Option<Object> {
    let (positions, indices) = match shape {
        ColliderShape::TriangleMesh(mesh) => (mesh.positions.clone(), mesh.triangles.concat()),
        ColliderShape::HeightField(field) => {
            let cause = "glTF has no height fields, so they become triangles";
            out.warnings.unseen(OmissionKind::Physics, cause, part);
            let mesh = triangles_of(field);
            (mesh.positions, mesh.triangles.into_flattened())
        }
        ColliderShape::ConvexHull(points) => {
            let mut seen = FastSet::default();
            let is_new = |point: &&[f32; 3]| seen.insert(point.map(|it| (it + 0.0).to_bits()));
            let points = Vec::from_iter(points.iter().filter(is_new).copied());
            let count = points.len() as u32;
            if count < 3 {
                let cause = "hulls of fewer than three points are left out";
                out.warnings.unseen(OmissionKind::Physics, cause, part);
                return None;
            }
            // Readers take the hull of the corners, so any triangles that use each point will do.
            (points, (0..count.next_multiple_of(3)).map(|corner| corner % count).collect())
        }
        _ => return None,
    };
    let attributes =
        Object::of("POSITION", out.floats(Usage::Positions, positions.as_flattened(), 3));
    let primitive = Object::of("attributes", attributes).with("indices", out.indices(&indices));
    Some(Object::named("collider").with("primitives", [primitive]))
}
