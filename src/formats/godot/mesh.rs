//! Mesh resources, and the bundle's meshes that they make with each choice of materials.

use std::sync::{Arc, OnceLock};

use glam::Affine3A;

use super::{
    Importer,
    document::{Fields, Link},
    files::{Found, Target},
    material::Paint,
    primitives, surface,
    tree::Item,
};
use crate::base::{error::Result, path::AssetPath};
use crate::geometry::shapes;
use crate::load::request::Request;
use crate::scene::{Geometry, Node, Primitive, SceneBundle, Semantic};
use crate::store::Asset;

/// A mesh with its own materials.
#[derive(Default)]
pub(super) struct Shape {
    pub name: String,
    pub parts: Vec<Part>,
    pub weights: Vec<f32>,
}

pub(super) struct Part {
    geometry: Arc<Geometry>,
    /// Vertex colours multiply any material here; in Godot, only those that ask for them.
    uncolored: OnceLock<Arc<Geometry>>,
    paint: Option<Paint>,
}

impl Part {
    pub fn new(geometry: Arc<Geometry>, paint: Option<Paint>) -> Self {
        Self { geometry, uncolored: OnceLock::new(), paint }
    }

    fn geometry(&self, colored: bool) -> Arc<Geometry> {
        if colored || self.geometry.colors(0).is_none() {
            return self.geometry.clone();
        }
        let strip = || {
            let mut geometry = Geometry::clone(&self.geometry);
            geometry.remove_attribute(&Semantic::Color(0));
            Arc::new(geometry)
        };
        self.uncolored.get_or_init(strip).clone()
    }
}

impl Importer<'_> {
    /// The bundle's mesh for `shape`, with `overrides` in place of its parts' own materials.
    pub fn mesh(
        &mut self,
        shape: &Arc<Shape>,
        overrides: &[Option<Paint>],
    ) -> Result<Option<usize>> {
        if shape.parts.is_empty() {
            return Ok(None);
        }
        self.builder.reserve(1, size_of_val(&*shape.weights))?;
        let mut primitives = Vec::with_capacity(shape.parts.len());
        for (index, part) in shape.parts.iter().enumerate() {
            let paint = overrides.get(index).copied().flatten().or(part.paint);
            let paint = paint.unwrap_or_else(|| self.default_paint());
            primitives.push(Primitive::new(part.geometry(paint.colored), Some(paint.material)));
        }
        self.builder.add_mesh(&shape.name, &shape.weights, primitives).map(Some)
    }

    pub async fn mesh_instance(
        &mut self,
        item: &Item,
        node: usize,
        imported: Option<&Node>,
    ) -> Result<()> {
        let shape = match (item.field("mesh"), imported.and_then(|it| it.mesh), &item.origin) {
            (None, Some(mesh), Some(origin)) => Some(origin.model.meshes[mesh].clone()),
            _ => self.shape(item.link("mesh")).await?,
        };
        let Some(shape) = shape else { return Ok(()) };
        let mut overrides = Vec::new();
        for part in 0..shape.parts.len() {
            let link = item
                .link("material_override")
                .or(item.link(&format!("surface_material_override/{part}")));
            overrides.push(self.linked_material(link).await?);
        }
        if item.link("material_overlay").is_some() {
            self.builder.warnings.add_grouped("material overlays are left out", &item.name);
        }
        let given =
            imported.map(|it| &it.weights).filter(|it| !it.is_empty()).unwrap_or(&shape.weights);
        let targets = shape.parts.iter().take(1).flat_map(|part| &part.geometry.morph_targets);
        self.context
            .budget()
            .spend(targets.clone().map(|it| 32 + it.name.len()).sum::<usize>(), 1)?;
        let weights = targets.enumerate().map(|(index, target)| {
            item.float(
                &format!("blend_shapes/{}", target.name),
                given.get(index).copied().unwrap_or(0.0),
            )
        });
        self.builder.bundle.nodes[node].weights = weights.collect();
        self.builder.bundle.nodes[node].mesh = self.mesh(&shape, &overrides)?;
        Ok(())
    }

    pub async fn shape(&mut self, link: Option<Link>) -> Result<Option<Arc<Shape>>> {
        let Some(link) = link else { return Ok(None) };
        let (key, found) = match self.follow(&link).await? {
            Target::Imported(path) => ((path, 0), None),
            target => match self.expect_resource(target) {
                Some(found) => (found.key(), Some(found)),
                None => return Ok(None),
            },
        };
        if let Some(known) = self.shapes.get(&key) {
            return Ok(known.clone());
        }
        let shape = match &found {
            Some(found) => self.own_shape(found).await,
            None => self.imported_shape(&key.0).await,
        };
        // Damage in the file that is loading fails the load; in another, it is a warning.
        let shape = match key.0.same_file(self.context.path()) {
            true => Some(shape?),
            false => self.tolerate(shape, &key.0)?,
        };
        self.shapes.insert(key, shape.clone());
        Ok(shape)
    }

    pub async fn own_shape(&mut self, mesh: &Found) -> Result<Arc<Shape>> {
        let (mut parts, budget) = (Vec::new(), self.context.budget());
        if mesh.class() == "ArrayMesh" {
            for (index, fields) in mesh.list("_surfaces").iter().enumerate() {
                let geometry = surface::decode(fields, mesh, budget, &mut self.builder.warnings);
                let geometry =
                    geometry.map_err(|error| error.context(format_args!("surface {index}")))?;
                budget.spend(1, geometry.byte_size())?;
                parts.push(Part::new(
                    geometry.into(),
                    self.linked_material(mesh.link_in(fields, "material")).await?,
                ));
            }
        } else if let Some(geometry) = primitives::build(mesh, budget)? {
            budget.spend(1, geometry.byte_size())?;
            parts.push(Part::new(
                geometry.into(),
                self.linked_material(mesh.link("material")).await?,
            ));
        } else {
            self.builder.warnings.add_grouped("meshes of other classes are left out", mesh.class());
        }
        Ok(Arc::new(Shape { name: mesh.name().into(), parts, weights: Vec::new() }))
    }

    /// An OBJ file, all of which Godot makes one mesh.
    async fn imported_shape(&mut self, path: &AssetPath) -> Result<Arc<Shape>> {
        let bundle =
            self.context.load_value::<SceneBundle>(Request::new(path).data_optional()).await?;
        let settings = self.import_settings(path).await?;
        let place = Affine3A::from_translation(settings.vector("offset_mesh", [0.0; 3]).into())
            * Affine3A::from_scale(settings.vector("scale_mesh", [1.0; 3]).into());
        if place != Affine3A::IDENTITY {
            self.spend_on_copy(&bundle)?;
        }
        let meshes = self.adopt(&bundle, path, &settings).await?;
        let parts = meshes.iter().flat_map(|mesh| &mesh.parts).map(|part| {
            match place == Affine3A::IDENTITY {
                true => Part::new(part.geometry.clone(), part.paint),
                false => Part::new(
                    shapes::transformed(Geometry::clone(&part.geometry), place).into(),
                    part.paint,
                ),
            }
        });
        Ok(Arc::new(Shape {
            name: path.stem().into(),
            parts: parts.collect(),
            weights: Vec::new(),
        }))
    }
}
