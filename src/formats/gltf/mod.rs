//! glTF 2.0, as JSON or GLB.

mod accessor;
mod animation;
mod buffers;
mod container;
mod draco;
mod drawing;
mod extensions;
mod gloss;
mod images;
mod instancing;
mod json;
mod material;
mod mesh;
mod meshopt;
mod nodes;
mod numbers;
mod uri;
mod vertices;

use self::{
    accessor::File,
    animation::Clips,
    container::Container,
    images::Images,
    json::{Document, each},
    mesh::Meshes,
};
use crate::base::error::{Error, Result};
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::SceneBundle;

/// About the most that one object of the JSON, which may be two bytes, takes once it is parsed.
const OBJECT_BYTES: usize = 512;
/// A material in the bundle, in the arena, and its record as an asset.
const MATERIAL_BYTES: usize = 2048;

pub(super) struct GltfLoader;

impl Loader for GltfLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["gltf", "glb", "vrm"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        container::recognizes(bytes)
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let Container { json, binary } = Container::open(context.bytes().await?)?;
        let text = json.text().map_err(|error: Error| error.context("neither GLB nor JSON"))?;
        let budget = context.budget().clone();
        budget.afford(memchr::memchr_iter(b'{', text.as_bytes()).count(), OBJECT_BYTES)?;
        let document = &Document::parse(&text)?;
        numbers::check(&text)?;
        budget.limits.check_nodes(document.nodes.len())?;
        budget.spend(document.materials.len(), MATERIAL_BYTES)?;
        let mut bundle = SceneBundle {
            warnings: extensions::check(document)?,
            variants: mesh::variant_names(document)?,
            extras: document.extensions.with_extras(document.extras),
            ..SceneBundle::default()
        };
        let views = buffers::views(document, binary, &budget, context).await?;
        let file = &File { document, views, budget };

        // Images and geometry decode on other workers while this one reads the rest.
        let mut images = Images::new(file, context);
        let materials = each("material", &document.materials, |_, source| {
            material::material(source, &mut images)
        })?;
        let glosses;
        (bundle.materials, glosses) = materials.into_iter().unzip();
        images.start_the_rest();
        let meshes = Meshes::start(file, &mut bundle, context)?;
        read_hierarchy(file, &mut bundle)?;
        context.set_progress(0.25);
        bundle.meshes = meshes.finish().await?;
        context.set_progress(0.5);
        images.finish(&mut bundle).await;
        gloss::convert(glosses, &mut bundle, &file.budget, context).await?;
        bundle.validate()?;
        Ok(bundle)
    }
}

/// Nodes, and all that refers to them.
fn read_hierarchy(file: &File, bundle: &mut SceneBundle) -> Result<()> {
    let document = file.document;
    bundle.nodes = nodes::nodes(document)?;
    let instances = instancing::expand(file, &mut bundle.nodes)?;
    bundle.scenes = document.scenes.iter().map(nodes::scene).collect();
    bundle.default_scene = document.scene.0.unwrap_or(0);
    bundle.skins = each("skin", &document.skins, |_, skin| nodes::skin(file, skin))?;
    let mut clips = Clips::new(file, &bundle.nodes, &instances);
    bundle.clips =
        each("clip", &document.animations, |i, each| clips.clip(i, each, &mut bundle.warnings))?;
    Ok(())
}
