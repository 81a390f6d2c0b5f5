//! Colliders: from shape nodes, mesh libraries, CSG primitives, and the hints and import options of
//! models.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, EulerRot, Vec2, Vec3};

use super::{
    Importer,
    csg::CsgTrees,
    document::{Fields, ResourceRef, Value},
    files::ResolvedResource,
    tree::{Item, Tree},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    pose::LocalPose,
};
use crate::geometry::{collision::CollisionMesh, polygons::Polygons};
use crate::import::mesh_shapes::{Fit, MeshShapes};
use crate::scene::{Collider, ColliderShape, HeightField, Mesh, OmissionKind};

/// The classes whose children give them shapes.
pub(super) const BODIES: [&str; 7] = [
    "AnimatableBody3D",
    "Area3D",
    "CharacterBody3D",
    "PhysicalBone3D",
    "RigidBody3D",
    "StaticBody3D",
    "VehicleBody3D",
];

/// `collider` with the layers and the mask that `owner` sets.
pub(super) fn in_layers_of(owner: &impl Fields, collider: Collider) -> Collider {
    let layers = owner.int("collision_layer", collider.layers.into()) as u32;
    let mask = owner.int("collision_mask", collider.mask.into()) as u32;
    collider.with_layers(layers, mask)
}

/// A collider with Godot's defaults: the first layer, colliding with that alone.
fn collider(shape: ColliderShape) -> Collider {
    Collider::new(shape).with_layers(1, 1)
}

impl Importer<'_> {
    /// Gives `node` the colliders of the item `index`.
    pub async fn add_colliders(
        &mut self,
        tree: &Tree,
        index: usize,
        node: usize,
        csg: &CsgTrees,
    ) -> Result<()> {
        let item = &tree.items[index];
        let colliders = if let Some((_, imported)) = item.imported() {
            imported.colliders.iter().map(|it| in_layers_of(item, it.clone())).collect()
        } else if let Some(top) = csg.tops.get(&index) {
            if !csg.is_plain(*top) {
                // The top has the triangles of the whole tree.
                return Ok(());
            }
            self.csg_node(item, &tree.items[*top]).await?
        } else if matches!(&*item.class, "CollisionShape3D" | "CollisionPolygon3D") {
            self.shape_node(tree, item).await?
        } else {
            return Ok(());
        };
        self.builder.count_bytes(1, size_of_val(&*colliders))?;
        self.builder.nodes_mut()[node].colliders = colliders;
        Ok(())
    }

    /// The colliders of a `CollisionShape3D` or a `CollisionPolygon3D`.
    async fn shape_node(&mut self, tree: &Tree, item: &Item) -> Result<Vec<Collider>> {
        let shapes = match &*item.class {
            "CollisionPolygon3D" => {
                let half = item.float("depth", 1.0) / 2.0;
                prisms(item.numbers("polygon"), [-half, half], self.context.budget())?
            }
            _ => Vec::from_iter(self.shape(item.reference("shape")).await?),
        };
        // A scene that is one shape is meant to be put below a body.
        let body = item.parent.map_or(item, |parent| &tree.items[parent]);
        let is_used = item.parent.is_none()
            || BODIES.contains(&&*body.class)
            || body.imported().is_some_and(|(_, node)| !node.colliders.is_empty());
        let place = |shape| Collider {
            trigger: &*body.class == "Area3D",
            enabled: is_used && !item.flag("disabled", false),
            ..in_layers_of(body, shape)
        };
        Ok(shapes.into_iter().map(place).collect())
    }

    /// The shapes of a mesh library's item, which are listed each before its pose.
    pub async fn tile_shapes(
        &mut self,
        library: &ResolvedResource,
        id: u16,
    ) -> Result<Vec<Collider>> {
        let mut colliders = Vec::new();
        for pair in library.list(&format!("item/{id}/shapes")).chunks(2) {
            let (document, value) = (library.document.clone(), pair[0].clone());
            let reference = value.is_reference().then_some(ResourceRef { document, value });
            let Some(shape) = self.shape(reference).await? else { continue };
            let pose = pair.get(1).and_then(Value::as_transform).unwrap_or_default();
            colliders.push(moved(shape, pose));
        }
        Ok(colliders)
    }

    /// Reads a shape resource once.
    async fn shape(&mut self, reference: Option<ResourceRef>) -> Result<Option<Collider>> {
        let Some(found) = self.resource(reference).await? else { return Ok(None) };
        if let Some(known) = self.shapes.get(&found.key()) {
            return Ok(known.clone());
        }
        let shape = self.read_shape(&found).map_err(|error| error.context(found.class()));
        // Damage in the file that is loading fails the load; in another, it is a warning.
        let shape = match found.document.path.same_file(self.context.path()) {
            true => shape?,
            false => self.tolerate(shape, &found.document.path)?.flatten(),
        };
        self.shapes.insert(found.key(), shape.clone());
        Ok(shape)
    }

    fn read_shape(&mut self, from: &ResolvedResource) -> Result<Option<Collider>> {
        let points = |key| {
            let rows = from.numbers(key).as_chunks::<3>().0;
            rows.iter().map(|row| row.map(|number| number as f32))
        };
        let (radius, height) = (from.float("radius", 0.5), from.float("height", 2.0));
        let mut offset = LocalPose::IDENTITY;
        let shape = match from.class() {
            "BoxShape3D" => {
                let doubled = from.vector("extents", [0.5; 3]).map(|half| 2.0 * half);
                Some(ColliderShape::box_of_size(from.vector("size", doubled)))
            }
            "SphereShape3D" => Some(ColliderShape::Sphere { radius: radius.abs() }),
            "CapsuleShape3D" => Some(ColliderShape::capsule_of_height(radius, height)),
            "CylinderShape3D" => Some(ColliderShape::tapered_cylinder([radius; 2], height)),
            "ConvexPolygonShape3D" => {
                let points: Arc<[_]> = points("points").collect();
                (!points.is_empty()).then_some(ColliderShape::ConvexHull(points))
            }
            "ConcavePolygonShape3D" => {
                let corners: Vec<_> = points("data").map(Vec3::from).collect();
                let mut mesh = CollisionMesh::default();
                // Godot's front faces are clockwise.
                for &[a, b, c] in corners.as_chunks().0 {
                    mesh.add_triangle([a, c, b]);
                }
                mesh.into_triangles()
            }
            "HeightMapShape3D" => height_map(from, self.context.budget())?,
            "WorldBoundaryShape3D" => {
                let [x, y, z, distance] = from.vector("plane", [0.0, 1.0, 0.0, 0.0]).map(f64::from);
                let (normal, length) = DVec3::new(x, y, z).normalize_and_length();
                offset.rotation = DQuat::from_rotation_arc(DVec3::Y, normal);
                offset.translation = normal * distance / length;
                (length > 0.0).then_some(ColliderShape::HalfSpace)
            }
            "SeparationRayShape3D" => {
                let half_height = from.float("length", 1.0).abs() / 2.0;
                offset.rotation = DQuat::from_rotation_arc(DVec3::Y, DVec3::Z);
                offset.translation.z = half_height.into();
                Some(ColliderShape::Capsule { radius: 0.0, half_height })
            }
            class => {
                self.builder.warnings.unseen(
                    OmissionKind::Physics,
                    "shapes of other classes are left out",
                    class,
                );
                None
            }
        };
        let Some(shape) = shape else { return Ok(None) };
        shape.validate()?;
        self.builder.count_bytes(1, shape.shared_bytes())?;
        Ok(Some(collider(shape).with_offset(offset)))
    }

    /// The colliders of a CSG node, whose tree's top is `root`. No node of that tree cuts another,
    /// so the shapes of its nodes together are the tree's.
    async fn csg_node(&mut self, item: &Item, root: &Item) -> Result<Vec<Collider>> {
        if !root.flag("use_collision", false) {
            return Ok(Vec::new());
        }
        let radius = item.float("radius", 0.5);
        let one = |shape| vec![collider(shape)];
        let shapes = match &*item.class {
            "CSGBox3D" => one(ColliderShape::box_of_size(item.vector("size", [1.0; 3]))),
            "CSGSphere3D" => one(ColliderShape::Sphere { radius: radius.abs() }),
            "CSGCylinder3D" => {
                let top = if item.flag("cone", false) { 0.0 } else { radius };
                one(ColliderShape::tapered_cylinder([top, radius], item.float("height", 2.0)))
            }
            "CSGPolygon3D" => {
                let square = [0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0];
                let outline =
                    item.field("polygon").map_or(&square[..], |_| item.numbers("polygon"));
                prisms(outline, [-item.float("depth", 1.0), 0.0], self.context.budget())?
            }
            "CSGMesh3D" => {
                let mesh = self.mesh_resource(item.reference("mesh")).await?;
                let parts = mesh.iter().flat_map(|mesh| &mesh.parts).map(|part| &part.geometry);
                let shapes = self.mesh_shapes.fit(Fit::Triangles, parts, self.context.budget())?;
                shapes.into_iter().map(|it| it.with_layers(1, 1)).collect()
            }
            _ => Vec::new(),
        };
        Ok(shapes.into_iter().map(|shape| in_layers_of(root, shape)).collect())
    }
}

/// `collider`, placed by `pose` after its own offset.
pub(super) fn moved(collider: Collider, pose: DAffine3) -> Collider {
    if pose == DAffine3::IDENTITY {
        return collider;
    }
    let offset = LocalPose::from_affine(pose * collider.offset.to_affine());
    collider.with_offset(offset)
}

/// Its samples are 1 apart. Godot leaves out the heights if they are its default, which is flat.
fn height_map(from: &ResolvedResource, budget: &Budget) -> Result<Option<ColliderShape>> {
    let count = |key| u32::try_from(from.int(key, 2)).map_err(Error::malformed);
    let (columns, rows) = (count("map_width")?, count("map_depth")?);
    if columns.min(rows) < 2 {
        return Ok(None);
    }
    let samples = u64::from(columns) * u64::from(rows);
    budget.afford(samples, 4)?;
    let heights = match from.numbers("map_data") {
        [] => vec![0.0; samples as usize],
        given => given.iter().map(|&height| height as f32).collect(),
    };
    let size = Vec2::new((columns - 1) as f32, (rows - 1) as f32);
    Ok(Some(ColliderShape::HeightField(Arc::new(HeightField::new(columns, rows, heights, size)))))
}

/// An `outline` in XY, drawn out between two values of Z: one hull if it is convex, or else one for
/// each of its triangles.
fn prisms(outline: &[f64], ends: [f32; 2], budget: &Budget) -> Result<Vec<Collider>> {
    let points: Vec<_> =
        outline.as_chunks().0.iter().map(|&[x, y]| [x as f32, y as f32, 0.0]).collect();
    if points.len() < 3 {
        return Ok(Vec::new());
    }
    budget.spend(points.len(), size_of::<Collider>() + 6 * size_of::<Vec3>())?;
    let prism = |corners: &[[f32; 3]]| {
        let points = corners.iter().flat_map(|&[x, y, _]| ends.map(|z| [x, y, z]));
        collider(ColliderShape::ConvexHull(points.collect()))
    };
    let at = |index: usize| Vec3::from(points[index % points.len()]);
    let turns = (0..points.len()).map(|i| (at(i + 1) - at(i)).cross(at(i + 2) - at(i + 1)).z);
    if turns.clone().all(|turn| turn >= 0.0) || turns.clone().all(|turn| turn <= 0.0) {
        return Ok(vec![prism(&points)]);
    }
    let polygon = Polygons {
        corners: (0..points.len() as u32).collect(),
        face_sizes: Some(vec![points.len() as u32].into()),
        points: (&points[..]).into(),
        ..Polygons::default()
    };
    let mut colliders = Vec::new();
    for (_, face) in polygon.build(budget, &mut Vec::new())? {
        let corners = face.triangles().map(|it| it.map(|at| face.positions()[at as usize]));
        colliders.extend(corners.map(|corners| prism(&corners)));
    }
    Ok(colliders)
}

/// The colliders that Godot makes for a model's `mesh` on import: by the `hint` in a name, or by
/// its node's `options`, whose lengths are scaled by `scale`.
pub(super) fn generated(
    mesh: &Mesh,
    hint: Option<&str>,
    options: &Value,
    scale: f64,
    shapes: &mut MeshShapes,
    budget: &Budget,
) -> Result<Vec<Collider>> {
    let mut fitted = |fit| shapes.fit_mesh(fit, mesh, budget);
    let mut colliders = match hint {
        Some("col" | "colonly") => fitted(Fit::Triangles)?,
        Some("convcol" | "convcolonly" | "rigid") => fitted(Fit::Hull)?,
        _ => Vec::new(),
    };
    for collider in &mut colliders {
        collider.mask = 1;
    }
    if !options.flag("generate/physics", false) {
        return Ok(colliders);
    }
    let vector = |key| Vec3::from(options.vector(key, [0.0; 3])).as_dvec3();
    let angles = vector("primitive/rotation").map(f64::to_radians);
    let rotation = DQuat::from_euler(EulerRot::YXZ, angles.y, angles.x, angles.z);
    let offset = LocalPose::from_trs(vector("primitive/position") * scale, rotation, [1.0; 3]);
    let primitive = |shape| vec![Collider::new(shape).with_offset(offset)];
    let scale = scale as f32;
    let radius = options.float("primitive/radius", 1.0) * scale;
    let height = options.float("primitive/height", 1.0) * scale;
    let made = match options.int("physics/shape_type", 2) {
        1 => fitted(Fit::Hull)?,
        3 => {
            let size = Vec3::from(options.vector("primitive/size", [2.0; 3])) * scale;
            primitive(ColliderShape::box_of_size(size))
        }
        4 => primitive(ColliderShape::Sphere { radius: radius.abs() }),
        5 => primitive(ColliderShape::tapered_cylinder([radius; 2], height)),
        6 => primitive(ColliderShape::capsule_of_height(radius, height)),
        // The triangles also stand for a convex decomposition, which only approximates them.
        _ => fitted(Fit::Triangles)?,
    };
    let [layers, mask] = ["physics/layer", "physics/mask"].map(|key| options.int(key, 1) as u32);
    let trigger = options.int("physics/body_type", 0) == 2;
    colliders.extend(made.into_iter().map(|it| it.with_layers(layers, mask).with_trigger(trigger)));
    Ok(colliders)
}
