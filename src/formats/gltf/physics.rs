//! Colliders from `KHR_physics_rigid_bodies` over `KHR_implicit_shapes`, and from
//! `OMI_physics_body` over `OMI_physics_shape` or the earlier `OMI_collider`.

use glam::{Affine3A, Vec3};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Builder,
    accessor::File,
    extensions::{IMPLICIT_SHAPES, OMI_BODY, OMI_COLLIDER, OMI_SHAPE, PHYSICS, RIGID_BODIES},
    json::{self, OptionalIndex, each, item},
    nodes::children,
};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
};
use crate::geometry::collision::CollisionMesh;
use crate::import::{
    Warnings,
    mesh_shapes::{Fit, MeshShapes, add_within_budget},
};
use crate::scene::{Collider, ColliderShape, OmissionKind, SceneBundle};

/// What any of the extensions holds on the document.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lists {
    #[serde(alias = "colliders")]
    shapes: Vec<Value>,
    collision_filters: Vec<Filter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    collision_systems: Vec<String>,
    collide_with_systems: Option<Vec<String>>,
    not_collide_with_systems: Vec<String>,
}

impl Filter {
    fn systems(&self) -> impl Iterator<Item = &String> {
        let others = self.collide_with_systems.iter().flatten();
        self.collision_systems.iter().chain(others).chain(&self.not_collide_with_systems)
    }
}

/// Followed by a number from 1 to 32, it names the system of that layer; by 0, that of no layer.
pub(super) const LAYER_PREFIX: &str = "layer_";

/// The bit of a system whose name gives its layer.
fn numbered_layer(system: &str) -> Option<u32> {
    let number: u32 = system.strip_prefix(LAYER_PREFIX)?.parse().ok()?;
    (number <= 32).then(|| (1_u64 << number >> 1) as u32)
}

/// The numbers of a shape of any type.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Measures {
    size: Option<[f32; 3]>,
    /// Half of `size`, in `OMI_collider`.
    extents: Option<[f32; 3]>,
    size_x: Option<f32>,
    size_z: Option<f32>,
    radius: Option<f32>,
    radius_top: Option<f32>,
    radius_bottom: Option<f32>,
    height: Option<f32>,
    mesh: OptionalIndex,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    collider: Option<ShapeUse>,
    trigger: Option<ShapeUse>,
    /// In the first drafts of `OMI_physics_body`, whose shapes are on its children.
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShapeUse {
    geometry: Option<Geometry>,
    #[serde(alias = "collider")]
    shape: OptionalIndex,
    collision_filter: OptionalIndex,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Geometry {
    shape: OptionalIndex,
    mesh: OptionalIndex,
    node: OptionalIndex,
    convex_hull: bool,
}

/// The lists that the nodes of one extension refer to.
struct Library {
    shapes: Vec<Vec<Collider>>,
    /// The layers and the mask of each filter.
    filters: Vec<(u32, u32)>,
}

struct Reader<'a> {
    file: &'a File<'a>,
    bundle: &'a SceneBundle,
    warnings: &'a mut Warnings,
    meshes: MeshShapes,
    subtrees: FastMap<(usize, Fit), Vec<Collider>>,
}

/// Gives the nodes their colliders. The bundle must have its meshes.
pub(super) fn apply(file: &File, builder: &mut Builder) -> Result<()> {
    let document = file.document;
    let has_physics = |node: &json::Node| PHYSICS.iter().any(|name| node.extensions.has(name));
    if !document.nodes.iter().any(has_physics) {
        return Ok(());
    }
    super::validate_before_images(&mut builder.bundle)?;
    let mut reader = Reader {
        file,
        bundle: &builder.bundle,
        warnings: &mut builder.warnings,
        meshes: MeshShapes::default(),
        subtrees: FastMap::default(),
    };
    let khronos = reader.library(IMPLICIT_SHAPES, RIGID_BODIES)?;
    let omi = reader.library(OMI_SHAPE, OMI_BODY)?;
    let first_omi = reader.library(OMI_COLLIDER, OMI_COLLIDER)?;
    let bodies = each("node", &document.nodes, |_, node| node.extensions.get::<Body>(OMI_BODY))?;
    let colliders = each("node", &document.nodes, |index, node| {
        // A file that has both says the same in each.
        if let Some(body) = node.extensions.get(RIGID_BODIES)? {
            return reader.body(&body, &khronos);
        }
        let mut colliders = match &bodies[index] {
            Some(body) => reader.body(body, &omi)?,
            None => Vec::new(),
        };
        let mut owners = [Some(index), reader.bundle.nodes[index].parent].into_iter().flatten();
        let in_trigger =
            owners.any(|it| bodies[it].as_ref().is_some_and(|body| body.r#type == "trigger"));
        for (name, library) in [(OMI_SHAPE, &omi), (OMI_COLLIDER, &first_omi)] {
            if let Some(shape) = node.extensions.get(name)?.filter(|_| colliders.is_empty()) {
                colliders = reader.colliders(&shape, in_trigger, library)?;
            }
        }
        Ok(colliders)
    })?;
    for (node, colliders) in builder.nodes_mut().iter_mut().zip(colliders) {
        node.colliders = colliders;
    }
    Ok(())
}

impl Reader<'_> {
    fn library(&mut self, of_shapes: &str, of_filters: &str) -> Result<Library> {
        let document = self.file.document;
        let lists = |name| document.extensions.get::<Lists>(name).map(Option::unwrap_or_default);
        let shapes = each("shape", &lists(of_shapes)?.shapes, |_, it| self.shape(it, of_shapes));
        Ok(Library {
            shapes: shapes.map_err(|error| error.context(of_shapes))?,
            filters: self.layers_and_masks(&lists(of_filters)?.collision_filters),
        })
    }

    /// The first layer is for colliders that are in no system. Each system gets the next, unless
    /// the names of all give their layers.
    fn layers_and_masks(&mut self, filters: &[Filter]) -> Vec<(u32, u32)> {
        let are_numbered =
            filters.iter().flat_map(Filter::systems).all(|it| numbered_layer(it).is_some());
        let mut layer_of = FastMap::<String, u32>::default();
        let mut bit = |system: &String| {
            numbered_layer(system).filter(|_| are_numbered).unwrap_or_else(|| {
                let next = layer_of.len() as u32 + 1;
                1 << (*layer_of.entry(system.clone()).or_insert(next)).min(31)
            })
        };
        let mut bits = |systems: &[String]| systems.iter().fold(0, |bits, it| bits | bit(it));
        let convert = |filter: &Filter| {
            let systems = &filter.collision_systems;
            let layers = if systems.is_empty() { 1 } else { bits(systems) };
            let allowed = filter.collide_with_systems.as_deref().map_or(u32::MAX, &mut bits);
            (layers, allowed & !bits(&filter.not_collide_with_systems))
        };
        let converted = filters.iter().map(convert).collect();
        if layer_of.len() > 31 {
            let warning = "the collision systems from the 31st on share the last layer";
            self.warnings.add_whole(OmissionKind::Physics, warning, false);
        }
        converted
    }

    fn shape(&mut self, json: &Value, extension: &str) -> Result<Vec<Collider>> {
        let kind = json["type"].as_str().unwrap_or_default();
        // The first drafts have the numbers beside the type.
        let given = Measures::deserialize(json.get(kind).unwrap_or(json));
        let given = given.map_err(Error::malformed)?;
        let is_khronos = extension == IMPLICIT_SHAPES;
        let radius = given.radius.unwrap_or(if is_khronos { 0.25 } else { 0.5 });
        let radii = [given.radius_top, given.radius_bottom].map(|it| it.unwrap_or(radius));
        let height = |omi: f32| given.height.unwrap_or(if is_khronos { 0.5 } else { omi });
        let shape = match kind {
            "box" => {
                let doubled = given.extents.map(|half| half.map(|it| 2.0 * it));
                ColliderShape::box_of_size(given.size.or(doubled).unwrap_or([1.0; 3]))
            }
            "sphere" => ColliderShape::Sphere { radius: given.radius.unwrap_or(0.5).abs() },
            // The drafts that have one radius count the caps in the height.
            "capsule" if given.radius.is_some() || extension == OMI_COLLIDER => {
                ColliderShape::capsule_of_height(radius, height(2.0))
            }
            "capsule" => ColliderShape::tapered_capsule(radii, height(1.0)),
            "cylinder" => ColliderShape::tapered_cylinder(radii, height(2.0)),
            "plane" => match given.size_x.zip(given.size_z) {
                Some((x, z)) => ColliderShape::box_of_size(Vec3::new(x, 0.0, z)),
                None => ColliderShape::HalfSpace,
            },
            "convex" | "hull" | "trimesh" | "mesh" => {
                let mesh = given.mesh.0.ok_or_else(|| Error::malformed("it names no mesh"))?;
                let is_convex = matches!(kind, "convex" | "hull");
                let colliders =
                    self.mesh(mesh, if is_convex { Fit::Hull } else { Fit::Triangles })?;
                let trigger = json["isTrigger"] == true;
                return Ok(colliders.into_iter().map(|it| it.with_trigger(trigger)).collect());
            }
            other => {
                self.warnings.unseen(
                    OmissionKind::Physics,
                    "collision shapes of other types are left out",
                    other,
                );
                return Ok(Vec::new());
            }
        };
        self.file.budget.spend(1, shape.shared_bytes())?;
        Ok(vec![Collider::new(shape).with_trigger(json["isTrigger"] == true)])
    }

    fn body(&mut self, body: &Body, library: &Library) -> Result<Vec<Collider>> {
        let mut colliders = Vec::new();
        for (shape, trigger) in [(&body.collider, false), (&body.trigger, true)] {
            if let Some(shape) = shape {
                colliders.append(&mut self.colliders(shape, trigger, library)?);
            }
        }
        Ok(colliders)
    }

    fn colliders(&mut self, of: &ShapeUse, trigger: bool, from: &Library) -> Result<Vec<Collider>> {
        let geometry = of.geometry.unwrap_or(Geometry { shape: of.shape, ..Geometry::default() });
        let fit = if geometry.convex_hull { Fit::Hull } else { Fit::Triangles };
        let mut colliders = match (geometry.shape.0, geometry.mesh.0, geometry.node.0) {
            (Some(shape), ..) => item("shape", &from.shapes, shape)?.clone(),
            (_, Some(mesh), _) => self.mesh(mesh, fit)?,
            (.., Some(node)) => self.subtree(node, fit)?,
            // A compound trigger, whose parts are nodes with triggers of their own.
            _ => Vec::new(),
        };
        let filter = of.collision_filter.0.map(|it| item("collision filter", &from.filters, it));
        let (layers, mask) = filter.transpose()?.copied().unwrap_or((1, u32::MAX));
        for collider in &mut colliders {
            collider.layers = layers;
            collider.mask = mask;
            collider.trigger |= trigger;
        }
        Ok(colliders)
    }

    fn mesh(&mut self, index: usize, fit: Fit) -> Result<Vec<Collider>> {
        self.meshes.fit_mesh(fit, item("mesh", &self.bundle.meshes, index)?, &self.file.budget)
    }

    /// One shape for the meshes of the node `top` and of all below it, in that node's space.
    fn subtree(&mut self, top: usize, fit: Fit) -> Result<Vec<Collider>> {
        let (file, bundle) = (self.file, self.bundle);
        if children(item("node", &file.document.nodes, top)?).next().is_none() {
            return bundle.nodes[top].mesh.map_or(Ok(Vec::new()), |mesh| self.mesh(mesh, fit));
        }
        if let Some(known) = self.subtrees.get(&(top, fit)) {
            return Ok(known.clone());
        }
        let mut all = CollisionMesh::default();
        let mut pending = vec![(top, Affine3A::IDENTITY)];
        while let Some((index, pose)) = pending.pop() {
            file.budget.spend(1, size_of_val(&pose))?;
            let mesh = bundle.nodes[index].mesh.map(|mesh| &bundle.meshes[mesh]);
            for primitive in mesh.into_iter().flat_map(|mesh| &mesh.primitives) {
                add_within_budget(&mut all, &primitive.geometry, pose, &file.budget)?;
            }
            for child in children(&file.document.nodes[index]) {
                let local = bundle.nodes[child].local.to_affine().as_affine3a();
                pending.push((child, pose * local));
            }
        }
        Ok(self.subtrees.entry((top, fit)).or_insert(fit.apply(all)).clone())
    }
}
