//! Godot 4 scenes and resources, as text and binary.
//!
//! Each file becomes a [`Document`](document::Document). Scenes are composed into one tree of
//! items, with their instances expanded, and that tree becomes the bundle.

mod binary;
mod compressed;
mod document;
mod emit;
mod files;
mod grid;
mod layout;
mod material;
mod mesh;
mod model;
mod numbers;
mod optics;
mod packed_scene;
mod primitives;
mod project;
mod skeleton;
mod surface;
mod text;
mod tree;

use crate::base::{
    error::{Error, Result},
    path::AssetPath,
};
use crate::import::repack::Repacker;
use crate::load::{context::LoadContext, loader::Loader, registry::Registry};
use crate::scene::SceneBundle;
use crate::source::bytes::Bytes;
use document::Document;

pub(super) fn register(registry: &mut Registry) {
    registry.add_loader(GodotLoader);
    registry.add_loader(project::IndexLoader);
}

struct GodotLoader;

impl Loader for GodotLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["tscn", "escn", "scn", "tres", "res", "mesh", "meshlib"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(64)]).0;
        binary::recognizes(bytes)
            || ["[gd_scene", "[gd_resource"].iter().any(|tag| start.trim_start().starts_with(tag))
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let mut importer = Importer {
            context,
            files: files::Files::new(context).await,
            textures: Repacker::new(context),
            bundle: SceneBundle::default(),
            left_out: Default::default(),
            scenes: Default::default(),
            meshes: Default::default(),
            materials: Default::default(),
            bones: Default::default(),
            drawn: 0,
        };
        let document = parse(&context.bytes().await?, context.path().clone(), context)?;
        importer.import(document.into()).await?;
        let Importer { mut bundle, textures, left_out, .. } = importer;
        bundle.warnings.extend(left_out.into_warnings());
        textures.finish(&mut bundle).await;
        Ok(bundle)
    }
}

/// The state of one load. Each module adds the methods for its part.
struct Importer<'a> {
    context: &'a LoadContext,
    files: files::Files,
    textures: Repacker,
    bundle: SceneBundle,
    left_out: crate::import::omissions::Omissions,
    scenes: tree::Scenes,
    meshes: mesh::Meshes,
    materials: material::Materials,
    /// For the item of each skeleton that a skin uses.
    bones: rustc_hash::FxHashMap<usize, skeleton::Bones>,
    /// How many primitives the nodes draw, each of which becomes an entity.
    drawn: usize,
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
