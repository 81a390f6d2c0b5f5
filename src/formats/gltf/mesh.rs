//! Meshes. Each set of vertices is decoded once, in a task of its own, for all that draw from it.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;

use super::{
    Builder,
    accessor::File,
    draco,
    draw_call::{DrawCall, Mode, build_geometries},
    extensions::{DRACO, VARIANTS},
    json::{self, Attributes, Int, each},
    vertices::Vertices,
};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
};
use crate::import::Warnings;
use crate::load::context::LoadContext;
use crate::scene::{Geometry, Material, Mesh, Omission, OmissionKind, Primitive, Topology};

/// Meshes whose geometry is being decoded.
pub(super) struct Meshes {
    meshes: Vec<Mesh>,
    /// For each primitive in turn, its task and its place in that task's result.
    places: Vec<(usize, usize)>,
    tasks: Vec<BoxFuture<'static, Result<Vec<Arc<Geometry>>>>>,
}

/// The primitives that share their vertices.
struct Group {
    /// The mesh and primitive that errors name.
    first: (usize, usize),
    vertices: Vertices,
    draw_calls: Vec<DrawCall>,
}

#[derive(PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    attributes: &'a Attributes,
    targets: &'a [Attributes],
    target_names: Vec<String>,
    draco: Option<draco::Extension>,
}

/// A group, indices, mode and the UV set for tangents: equal keys make equal geometry.
type DrawCallKey = (usize, Option<usize>, Mode, Option<u32>);

struct MeshPlanner<'a> {
    file: &'a File<'a>,
    materials: &'a [Material<usize>],
    groups: Vec<Group>,
    group_of: FastMap<GroupKey<'a>, usize>,
    draw_call_of: FastMap<DrawCallKey, usize>,
    places: Vec<(usize, usize)>,
    warnings: &'a mut Warnings,
    placeholder: Arc<Geometry>,
}

impl Meshes {
    /// The builder must have its materials.
    pub fn start(file: &File, builder: &mut Builder, context: &LoadContext) -> Result<Self> {
        let mut planner = MeshPlanner {
            file,
            materials: &builder.bundle.materials,
            groups: Vec::new(),
            group_of: FastMap::default(),
            draw_call_of: FastMap::default(),
            places: Vec::new(),
            warnings: &mut builder.warnings,
            placeholder: Arc::default(),
        };
        let meshes = each("mesh", &file.document.meshes, |i, mesh| planner.mesh(i, mesh))?;
        let tasks = planner.groups.into_iter().map(|Group { first, vertices, draw_calls }| {
            let budget = file.budget.clone();
            let task = context.spawn_steps(async move {
                let drawn = match vertices.decode(&budget) {
                    Ok(all) => build_geometries(all, draw_calls, &budget).await,
                    Err(error) => Err(error),
                };
                let (mesh, primitive) = first;
                drawn.map_err(|error| {
                    error.context(format_args!("mesh {mesh}: primitive {primitive}"))
                })
            });
            task.boxed()
        });
        Ok(Self { meshes, places: planner.places, tasks: tasks.collect() })
    }

    pub async fn finish(mut self) -> Result<Vec<Mesh>> {
        let mut decoded = Vec::with_capacity(self.tasks.len());
        for task in self.tasks {
            decoded.push(task.await?);
        }
        let primitives = self.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives);
        for (primitive, (task, place)) in primitives.zip(self.places) {
            primitive.geometry = decoded[task][place].clone();
        }
        Ok(self.meshes)
    }
}

impl<'a> MeshPlanner<'a> {
    fn mesh(&mut self, index: usize, mesh: &'a json::Mesh) -> Result<Mesh> {
        let extras = mesh.extensions.with_extras(mesh.extras);
        // Not in the spec's schema, but where every exporter puts them.
        let target_names: Vec<String> =
            extras.get("targetNames").ok().flatten().unwrap_or_default();
        let primitives = each("primitive", &mesh.primitives, |i, primitive| {
            self.primitive((index, i), primitive, &target_names)
        })?;
        Ok(Mesh {
            name: mesh.name.clone().unwrap_or_default(),
            primitives: primitives.into_iter().flatten().collect(),
            weights: mesh.weights.clone().unwrap_or_default(),
            extras,
        })
    }

    fn primitive(
        &mut self,
        at: (usize, usize),
        primitive: &'a json::Primitive,
        target_names: &[String],
    ) -> Result<Option<Primitive>> {
        let file = self.file;
        let mode = Mode::new(primitive.mode)?;
        let mut warn = |warning: &str| {
            let part = format!("mesh {}: primitive {}", at.0, at.1);
            let omission =
                Omission::new(OmissionKind::Geometry, warning, &part).with_visible(false);
            self.warnings.add_as(format_args!("{part}: {warning}"), omission);
        };
        let Some(&Int(positions)) = primitive.attributes.get("POSITION") else {
            warn("it has no positions and is left out");
            return Ok(None);
        };
        let draco = primitive.extensions.get::<draco::Extension>(DRACO)?;
        // Draco has its own indices, which make a list even where a strip was encoded.
        let (indices, mode) = match draco {
            Some(_) if mode.topology() == Topology::Triangles => {
                (None, Mode::List(Topology::Triangles))
            }
            Some(_) => return Err(Error::malformed("Draco holds only triangles")),
            None => (primitive.indices.0, mode),
        };
        let counted =
            json::item("accessor", &file.document.accessors, indices.unwrap_or(positions))?;
        match mode.usable(counted.count.0) {
            _ if draco.is_some() => {}
            0 => {
                warn("it draws nothing and is left out");
                return Ok(None);
            }
            usable if usable < counted.count.0 => warn("its last line or triangle is incomplete"),
            _ => {}
        }
        let planned = Primitive {
            geometry: self.placeholder.clone(),
            material: primitive.material.0,
            variants: variants(primitive)?,
            extras: primitive.extensions.with_extras(primitive.extras),
        };
        let tangents = planned.tangent_uv_set(self.materials);

        let targets = primitive.targets.as_deref().unwrap_or_default();
        let target_names = &target_names[..targets.len().min(target_names.len())];
        file.budget.spend(target_names.iter().map(String::len).sum::<usize>(), 2)?;
        let key = GroupKey {
            attributes: &primitive.attributes,
            targets,
            target_names: target_names.to_vec(),
            draco: draco.clone(),
        };
        let group = *self.group_of.entry(key).or_insert(self.groups.len());
        if group == self.groups.len() {
            let vertices =
                Vertices::new(file, &primitive.attributes, targets, target_names, draco)?;
            self.groups.push(Group { first: at, vertices, draw_calls: Vec::new() });
        }
        let draw_calls = &mut self.groups[group].draw_calls;
        let key = (group, indices, mode, tangents);
        let draw_call = *self.draw_call_of.entry(key).or_insert(draw_calls.len());
        if draw_call == draw_calls.len() {
            let indices = indices.map(|indices| file.accessor_of(indices, 1));
            let indices = indices.transpose().map_err(|error| error.context("indices"))?;
            draw_calls.push(DrawCall { indices, mode, tangents });
        }
        self.places.push((group, draw_call));
        Ok(Some(planned))
    }
}

fn variants(primitive: &json::Primitive) -> Result<Vec<(usize, usize)>> {
    #[derive(Deserialize)]
    struct Mappings {
        mappings: Vec<Mapping>,
    }

    #[derive(Deserialize)]
    struct Mapping {
        material: Int,
        variants: Vec<Int>,
    }

    let mappings = primitive.extensions.get::<Mappings>(VARIANTS)?.into_iter();
    let pairs = mappings.flat_map(|all| all.mappings).flat_map(|Mapping { material, variants }| {
        variants.into_iter().map(move |variant| (variant.0, material.0))
    });
    Ok(pairs.collect())
}

/// The names of the material variants.
pub(super) fn variant_names(document: &json::Document) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Variants {
        #[serde(default)]
        variants: Vec<Variant>,
    }

    #[derive(Deserialize)]
    struct Variant {
        name: Option<String>,
    }

    let variants = document.extensions.get::<Variants>(VARIANTS)?.into_iter();
    let variants = variants.flat_map(|all| all.variants);
    Ok(variants.map(|variant| variant.name.unwrap_or_default()).collect())
}
