//! Godot 4 scenes and resources, as text and binary.
//!
//! Each file becomes a [`Document`](document::Document). Scenes are composed into one tree of
//! items, with their instances expanded, and that tree becomes the bundle.

mod animation;
mod binary;
mod camera_light;
mod classes;
mod compressed;
mod csg;
mod display;
mod document;
mod emit;
mod extras;
mod files;
mod gradient;
mod grid;
mod layout;
mod material;
mod mesh;
mod model;
mod noise;
mod numbers;
mod packed_scene;
mod physics;
mod primitives;
mod project;
mod shader;
mod skeleton;
mod sky;
mod sprite;
mod surface;
mod text;
mod texture;
mod tree;
mod triplanar;

use std::sync::Arc;

use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::import::{ProjectIndex, SceneBuilder, mesh_shapes::MeshShapes, warnings::kept};
use crate::load::{context::LoadContext, loader::Loader, registry::Registry};
use crate::scene::{Channel, Collider, Extras, SceneBundle, TextureRole};
use crate::source::bytes::Bytes;
use document::Document;

pub(super) fn register(registry: &mut Registry) {
    registry.add_loader(GodotLoader(project::new_index()));
}

struct GodotLoader(Arc<ProjectIndex>);

impl Loader for GodotLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["tscn", "escn", "scn", "tres", "res", "mesh", "meshlib"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        let start = crate::platform::text::start_of(bytes, 64);
        binary::recognizes(bytes)
            || ["[gd_scene", "[gd_resource"].iter().any(|tag| start.trim_start().starts_with(tag))
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let mut importer = Importer {
            context,
            files: files::Files::new(context, &self.0).await,
            builder: SceneBuilder::new(context),
            scenes: Default::default(),
            mesh_resources: FastMap::default(),
            images: FastMap::default(),
            bones: FastMap::default(),
            shapes: FastMap::default(),
            mesh_shapes: MeshShapes::default(),
            extras: Default::default(),
            material_sources: FastMap::default(),
            sprites: Default::default(),
            projections: Default::default(),
            csg_meshes: FastMap::default(),
            track_channels: FastMap::default(),
        };
        let document = parse(&context.bytes().await?, context.path().clone(), context)?;
        importer.import(document.into()).await?;
        importer.builder.bundle.extras = Extras::from_members(importer.extras.of_file);
        Ok(importer.builder.finish().await)
    }
}

/// A file, and the index of a resource in it. In an imported model, the index is a material's.
type ResourceKey = (AssetPath, usize);

/// The state of one load. Each module adds the methods for its part.
struct Importer<'a> {
    context: &'a LoadContext,
    files: files::Files,
    builder: SceneBuilder<ResourceKey>,
    scenes: tree::Scenes,
    /// The mesh resources that have been read; `None` for one that could not be.
    mesh_resources: FastMap<ResourceKey, Option<Arc<mesh::MeshResource>>>,
    /// The texture index of each `Image` resource in each role.
    images: FastMap<(ResourceKey, TextureRole), usize>,
    /// For the item of each skeleton that a skin uses.
    bones: FastMap<usize, skeleton::Bones>,
    /// The shape resources that have been read; `None` for one that is empty or could not be.
    shapes: FastMap<ResourceKey, Option<Collider>>,
    mesh_shapes: MeshShapes,
    extras: extras::ExtrasState,
    /// The resource of each material that has one.
    material_sources: FastMap<usize, files::ResolvedResource>,
    sprites: sprite::Sprites,
    projections: triplanar::Projections,
    /// The CSG trees that have been evaluated.
    csg_meshes: FastMap<csg::TreeKey, Arc<mesh::MeshResource>>,
    /// The channel of each 3D track, whose keys all instances share.
    track_channels: FastMap<animation::TrackKey, Option<Channel>>,
}

fn parse(bytes: &Bytes, path: AssetPath, context: &LoadContext) -> Result<Document> {
    if binary::recognizes(bytes) {
        return binary::parse(bytes, path, context.budget());
    }
    text::parse(&bytes.text()?, path, context.budget())
}

fn older_version() -> Error {
    Error::unsupported("saved by Godot 3 or earlier: open and save the project in Godot 4")
}
