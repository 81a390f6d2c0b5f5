//! What a prim draws: its geometry, shared between instances, with its materials.

use std::{f32::consts::FRAC_PI_2, rc::Rc, sync::Arc};

use glam::{Affine3A, Quat};
use openusd::sdf::Path;

use super::{
    material::{MeshAppearance, Surface},
    mesh::{self, BuiltMesh, Primvar},
    prim::Prim,
    stage_error,
    walk::{Importer, Inherited},
};
use crate::base::{error::Result, hash::FastMap};
use crate::geometry::{polygons::Rate, shapes};
use crate::import::warnings::of_mesh;
use crate::scene::{Geometry, Omission, OmissionKind, Primitive};
use crate::store::Asset;

const SEGMENTS: u32 = 32;

/// A prim in its prototype if it has one, the primvar that colours each subset, and whether
/// skinned.
type GeometryKey = (Path, Vec<Option<String>>, bool);

#[derive(Default)]
pub(super) struct Meshes {
    geometry: FastMap<GeometryKey, Rc<BuiltMesh>>,
    /// Implicit shapes, by their type, axis and the bits of their measures.
    shapes: FastMap<(String, String, [u32; 3]), Rc<BuiltMesh>>,
}

impl Importer<'_> {
    pub fn draw(
        &mut self,
        prim: &Prim,
        kind: &str,
        node: usize,
        inherited: &Inherited,
    ) -> Result<()> {
        let subsets = if kind == "Mesh" { material_subsets(prim)? } else { Vec::new() };
        let mut surfaces = vec![
            self.surface(inherited.bindings.material(&self.instances.stage_path(prim.path())))?,
        ];
        for subset in &subsets {
            let mut bindings = inherited.bindings.clone();
            bindings.extend(subset)?;
            surfaces
                .push(self.surface(bindings.material(&self.instances.stage_path(subset.path())))?);
        }
        let built = match kind {
            "Mesh" | "Points" => self.geometry(prim, kind, &subsets, &surfaces, inherited)?,
            _ => match self.shape(prim, kind)? {
                Some(shape) => shape,
                None => {
                    self.builder.warnings.seen(
                        OmissionKind::Geometry,
                        format_args!("{kind} prims are left out"),
                        prim.path(),
                    );
                    return Ok(());
                }
            },
        };
        let double_sided = prim.number("doubleSided")?.map_or(kind == "Plane", |flag| flag != 0.0);
        let mut primitives = Vec::new();
        for (subset, geometry) in &built.parts {
            let surface = &surfaces[*subset];
            let mut appearance =
                MeshAppearance { double_sided, uv_sets: &built.uv_sets, ..Default::default() };
            if let Some(name) = &surface.color_primvar {
                let colors = geometry.colors(0);
                appearance.blends =
                    colors.is_some_and(|all| all.iter().any(|color| color[3] < 1.0));
                (appearance.tint, appearance.tint_states) = match colors {
                    Some(_) => (Some([1.0; 4]), Vec::new()),
                    None => {
                        self.read_over_time(prim, |_, it| constant_color(it, name, inherited))?
                    }
                };
            }
            primitives
                .push(Primitive::new(geometry.clone(), Some(self.material(surface, appearance)?)));
        }
        if built.parts.is_empty() {
            return Ok(());
        }
        let mesh = self.builder.add_mesh(prim.name(), &[], primitives)?;
        self.builder.bundle.nodes[node].mesh = Some(mesh);
        let deforms = |geometry: &Geometry| {
            geometry.influences().next().is_some() || !geometry.morph_targets.is_empty()
        };
        if deforms(&built.parts[0].1) {
            self.defer_skinning(prim, node, inherited)?;
        } else if prim.has("primvars:skel:jointIndices") {
            self.builder.warnings.seen(
                OmissionKind::Animation,
                "only meshes with a skeleton, in a SkelRoot, are posed",
                prim.path(),
            );
        }
        Ok(())
    }

    pub fn geometry(
        &mut self,
        prim: &Prim,
        kind: &str,
        subsets: &[Prim],
        surfaces: &[Rc<Surface>],
        inherited: &Inherited,
    ) -> Result<Rc<BuiltMesh>> {
        let shared = prim.usd.prim_in_prototype().map_err(stage_error)?;
        let colors = surfaces.iter().map(|surface| surface.color_primvar.clone()).collect();
        let skinned = inherited.in_skel_root && inherited.skeleton.is_some();
        let key = (shared.as_ref().map_or(prim.path(), |it| it.path()).clone(), colors, skinned);
        if let Some(built) = self.meshes.geometry.get(&key) {
            return Ok(built.clone());
        }
        let mut warnings = Vec::new();
        let source =
            mesh::MeshSource { prim, subsets, colors: &key.1, skin: skinned.then_some(inherited) };
        let mut built = match kind {
            "Points" => source.points(self.context.budget())?,
            _ => source.polygons(self.context.budget(), &mut warnings)?,
        };
        if prim.varies("points")? {
            self.builder.warnings.seen(
                OmissionKind::Animation,
                "points are not animated",
                prim.path(),
            );
        }
        for warning in warnings {
            let omission = of_mesh(&warning, prim.path());
            self.builder.warnings.omit(Omission { cause: warning, ..omission });
        }
        for (_, geometry) in &mut built.parts {
            self.space.geometry(Arc::make_mut(geometry));
        }
        Ok(self.meshes.geometry.entry(key).or_insert(Rc::new(built)).clone())
    }

    fn shape(&mut self, prim: &Prim, kind: &str) -> Result<Option<Rc<BuiltMesh>>> {
        let Some(measures) = measures(prim, kind)? else { return Ok(None) };
        let axis = prim.text("axis")?.unwrap_or_default();
        let key = (kind.to_owned(), axis, measures.map(f32::to_bits));
        if let Some(built) = self.meshes.shapes.get(&key) {
            return Ok(Some(built.clone()));
        }
        let [a, b, c] = measures;
        let axis = key.1.as_str();
        let shape = match kind {
            "Cube" => shapes::cuboid(measures),
            "Sphere" => shapes::sphere(a, SEGMENTS, SEGMENTS / 2),
            "Plane" if axis == "X" => shapes::plane([b, a], [1, 1]),
            "Plane" => shapes::plane([a, b], [1, 1]),
            "Capsule" | "Capsule_1" => shapes::capsule([a, b], c, SEGMENTS, SEGMENTS / 4),
            _ => shapes::cylinder([a, b], c, SEGMENTS),
        };
        let turn = match axis {
            _ if kind == "Cube" => Quat::IDENTITY,
            "X" => Quat::from_rotation_z(-FRAC_PI_2),
            "Y" => Quat::IDENTITY,
            _ => Quat::from_rotation_x(FRAC_PI_2),
        };
        let exact =
            Affine3A::from_cols_array(&Affine3A::from_quat(turn).to_cols_array().map(f32::round));
        let mut shape = shapes::transformed(shape, exact);
        self.space.geometry(&mut shape);
        self.context.budget().spend(1, shape.byte_size())?;
        let built = BuiltMesh { parts: vec![(0, Arc::new(shape))], uv_sets: vec!["st".into()] };
        Ok(Some(self.meshes.shapes.entry(key).or_insert(Rc::new(built)).clone()))
    }
}

/// The sides of an implicit shape, or its top radius, bottom radius and height. `None` if `kind` is
/// not one.
pub(super) fn measures(prim: &Prim, kind: &str) -> Result<Option<[f32; 3]>> {
    let measure = |name, default| prim.number(name).map(|it| it.map_or(default, |it| it as f32));
    let tapered = |radius, height| -> Result<_> {
        let radius = measure("radius", radius)?;
        Ok([
            measure("radiusTop", radius)?,
            measure("radiusBottom", radius)?,
            measure("height", height)?,
        ])
    };
    Ok(Some(match kind {
        "Cube" => [measure("size", 2.0)?; 3],
        "Sphere" => [measure("radius", 1.0)?; 3],
        "Plane" => [measure("width", 2.0)?, measure("length", 2.0)?, 0.0],
        "Cone" => [0.0, measure("radius", 1.0)?, measure("height", 2.0)?],
        "Cylinder" | "Cylinder_1" => tapered(1.0, 2.0)?,
        "Capsule" | "Capsule_1" => tapered(0.5, 1.0)?,
        _ => return Ok(None),
    }))
}

fn material_subsets(mesh: &Prim) -> Result<Vec<Prim>> {
    let mut subsets = Vec::new();
    for child in mesh.usd.children().map_err(stage_error)? {
        let child = Prim::new(mesh.usd.stage(), child.path().clone())?;
        if child.properties().any(|name| name.starts_with("material:binding"))
            && child.type_name()? == "GeomSubset"
            && child.text("elementType")?.is_none_or(|elements| elements == "face")
            && child.usd.is_active().map_err(stage_error)?
        {
            subsets.push(child);
        }
    }
    Ok(subsets)
}

/// The colour primvar `name` with the display opacity, where they do not vary over the prim.
fn constant_color(prim: &Prim, name: &str, inherited: &Inherited) -> Result<Option<[f32; 4]>> {
    let first = |name: &str| -> Result<_> {
        let primvar = Primvar::read(&inherited.owner(prim, name)?, name)?;
        Ok(primvar.filter(|it| it.rate == Rate::Constant).map(|it| it.row(0).to_vec()))
    };
    let color = first(name)?;
    let opacity = first("primvars:displayOpacity")?;
    let alpha = opacity.as_ref().and_then(|row| row.first().copied());
    Ok(match color.as_deref() {
        Some(&[r, g, b, ..]) => Some([r, g, b, alpha.unwrap_or(1.0)]),
        _ => alpha.map(|alpha| [0.5, 0.5, 0.5, alpha]),
    })
}
