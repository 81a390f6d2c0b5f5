//! Mesh resources, and the bundle's meshes that they make with each choice of materials.

use std::sync::Arc;

use glam::{Affine3A, DAffine3};

use super::{
    Importer,
    document::{Fields, ResourceRef},
    files::{ResolvedResource, Target},
    primitives, surface,
    tree::Item,
};
use crate::base::{error::Result, path::AssetPath};
use crate::geometry::shapes;
use crate::load::request::Request;
use crate::scene::{Geometry, Node, OmissionKind, Primitive, SceneBundle};
use crate::store::Asset;

/// A mesh with its own materials.
#[derive(Default)]
pub(super) struct MeshResource {
    pub name: String,
    pub parts: Vec<MeshSurface>,
    pub weights: Vec<f32>,
}

pub(super) struct MeshSurface {
    pub geometry: Arc<Geometry>,
    pub material: Option<usize>,
}

impl MeshSurface {
    pub fn new(geometry: Arc<Geometry>, material: Option<usize>) -> Self {
        Self { geometry, material }
    }
}

impl Importer<'_> {
    /// The bundle's mesh for `mesh_resource`, with `overrides` in place of its parts' own
    /// materials.
    pub fn mesh(
        &mut self,
        mesh_resource: &Arc<MeshResource>,
        overrides: &[Option<usize>],
    ) -> Result<Option<usize>> {
        self.mesh_at(mesh_resource, overrides, None)
    }

    /// The bundle's mesh for `mesh_resource` as `item` draws it, whose pose in the scene is `pose`.
    pub async fn mesh_of_item(
        &mut self,
        item: &Item,
        mesh_resource: &Arc<MeshResource>,
        pose: DAffine3,
    ) -> Result<Option<usize>> {
        let mut materials = Vec::new();
        for (index, part) in mesh_resource.parts.iter().enumerate() {
            let reference = item
                .reference("material_override")
                .or(item.reference(&format!("surface_material_override/{index}")));
            let material = self.referenced_material(reference).await?.or(part.material);
            materials.push(self.faded(item, material).await?);
        }
        if item.reference("material_overlay").is_some() {
            self.builder.warnings.seen(
                OmissionKind::Material,
                "material overlays are left out",
                &item.name,
            );
        }
        self.mesh_at(mesh_resource, &materials, Some(pose))
    }

    fn mesh_at(
        &mut self,
        mesh_resource: &Arc<MeshResource>,
        overrides: &[Option<usize>],
        pose: Option<DAffine3>,
    ) -> Result<Option<usize>> {
        if mesh_resource.parts.is_empty() {
            return Ok(None);
        }
        self.builder.count_bytes(1, size_of_val(&*mesh_resource.weights))?;
        let mut primitives = Vec::with_capacity(mesh_resource.parts.len());
        for (index, part) in mesh_resource.parts.iter().enumerate() {
            let material = overrides.get(index).copied().flatten().or(part.material);
            let material = material.unwrap_or_else(|| self.default_material());
            let geometry = self.projected(&part.geometry, material, pose)?;
            primitives.push(Primitive::new(geometry, Some(material)));
        }
        self.builder.add_mesh(&mesh_resource.name, &mesh_resource.weights, primitives).map(Some)
    }

    pub async fn mesh_instance(
        &mut self,
        item: &Item,
        node: usize,
        pose: DAffine3,
        imported: Option<&Node>,
    ) -> Result<()> {
        let mesh_resource =
            match (item.field("mesh"), imported.and_then(|it| it.mesh), &item.origin) {
                (None, Some(mesh), Some(origin)) => Some(origin.model.meshes[mesh].clone()),
                _ => self.mesh_resource(item.reference("mesh")).await?,
            };
        let Some(mesh_resource) = mesh_resource else { return Ok(()) };
        let given = imported
            .map(|it| &it.weights)
            .filter(|it| !it.is_empty())
            .unwrap_or(&mesh_resource.weights);
        let targets =
            mesh_resource.parts.iter().take(1).flat_map(|part| &part.geometry.morph_targets);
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
        let mesh = self.mesh_of_item(item, &mesh_resource, pose).await?;
        self.builder.bundle.nodes[node].mesh = mesh;
        Ok(())
    }

    pub async fn mesh_resource(
        &mut self,
        reference: Option<ResourceRef>,
    ) -> Result<Option<Arc<MeshResource>>> {
        let Some(reference) = reference else { return Ok(None) };
        let (key, found) = match self.follow(&reference).await? {
            Target::Imported(path) => ((path, 0), None),
            target => match self.expect_resource(target) {
                Some(found) => (found.key(), Some(found)),
                None => return Ok(None),
            },
        };
        if let Some(known) = self.mesh_resources.get(&key) {
            return Ok(known.clone());
        }
        let mesh_resource = match &found {
            Some(found) => self.read_mesh_resource(found).await,
            None => self.read_imported_mesh(&key.0).await,
        };
        // Damage in the file that is loading fails the load; in another, it is a warning.
        let mesh_resource = if key.0.same_file(self.context.path()) {
            Some(mesh_resource?)
        } else {
            self.tolerate(mesh_resource, &key.0)?
        };
        self.mesh_resources.insert(key, mesh_resource.clone());
        Ok(mesh_resource)
    }

    pub async fn read_mesh_resource(
        &mut self,
        mesh: &ResolvedResource,
    ) -> Result<Arc<MeshResource>> {
        let mut parts = Vec::new();
        let budget = self.context.budget();
        if mesh.class() == "ArrayMesh" {
            if mesh.field("surfaces/0").is_some() {
                return Err(super::older_version());
            }
            for (index, fields) in mesh.list("_surfaces").iter().enumerate() {
                let geometry = surface::decode(fields, mesh, budget, &mut self.builder.warnings);
                let geometry =
                    geometry.map_err(|error| error.context(format_args!("surface {index}")))?;
                budget.spend(1, geometry.byte_size())?;
                parts.push(MeshSurface::new(
                    geometry.into(),
                    self.referenced_material(mesh.reference_in(fields, "material")).await?,
                ));
            }
        } else if let Some(geometry) = primitives::build(mesh, budget)? {
            budget.spend(1, geometry.byte_size())?;
            parts.push(MeshSurface::new(
                geometry.into(),
                self.referenced_material(mesh.reference("material")).await?,
            ));
        } else {
            self.builder.warnings.seen(
                OmissionKind::Geometry,
                "meshes of other classes are left out",
                mesh.class(),
            );
        }
        Ok(Arc::new(MeshResource { name: mesh.name().into(), parts, weights: Vec::new() }))
    }

    /// Reads an OBJ file, which Godot imports as one mesh.
    async fn read_imported_mesh(&mut self, path: &AssetPath) -> Result<Arc<MeshResource>> {
        let bundle =
            self.context.load_value::<SceneBundle>(Request::new(path).data_optional()).await?;
        let settings = self.import_settings(path).await?;
        let place = Affine3A::from_translation(settings.vector("offset_mesh", [0.0; 3]).into())
            * Affine3A::from_scale(settings.vector("scale_mesh", [1.0; 3]).into());
        if place != Affine3A::IDENTITY {
            self.reserve_copy(&bundle)?;
        }
        let meshes = self.merge_model(&bundle, path, &settings).await?;
        let parts = meshes.iter().flat_map(|mesh| &mesh.parts).map(|part| {
            if place == Affine3A::IDENTITY {
                MeshSurface::new(part.geometry.clone(), part.material)
            } else {
                MeshSurface::new(
                    shapes::transformed(Geometry::clone(&part.geometry), place).into(),
                    part.material,
                )
            }
        });
        Ok(Arc::new(MeshResource {
            name: path.stem().into(),
            parts: parts.collect(),
            weights: Vec::new(),
        }))
    }
}
