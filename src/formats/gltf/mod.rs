//! glTF 2.0, as JSON or GLB.

mod accessor;
mod animation;
mod buffers;
mod container;
mod draco;
mod draw_call;
mod extensions;
mod gloss;
mod image_light;
mod images;
mod instancing;
mod json;
mod levels;
mod material;
mod mesh;
mod meshopt;
mod nodes;
mod numbers;
mod own;
mod physics;
mod pointers;
mod uri;
mod vertices;
#[cfg(feature = "ship")]
pub(crate) mod write;

use self::{
    accessor::File,
    animation::Clips,
    container::Container,
    images::Images,
    json::{Document, each, within},
    mesh::Meshes,
};
use crate::base::error::{Error, Result};
use crate::import::SceneBuilder;
use crate::load::{context::LoadContext, loader::Loader};
use crate::platform::steps::pause;
use crate::scene::SceneBundle;
use crate::source::bytes::Bytes;

/// About the most that one object of the JSON, which may be two bytes, takes once it is parsed.
const OBJECT_BYTES: usize = 512;
/// A material in the bundle, in the arena, and its record as an asset.
const MATERIAL_BYTES: usize = 2048;

/// A material's key is its index in the file.
type Builder = SceneBuilder<usize>;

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
        match import(&text, binary.clone(), context).await {
            Err(error) if error.cause().contains("duplicate field") => {
                import(&json::with_last_of_each_key(&text, context.budget())?, binary, context)
                    .await
            }
            result => result,
        }
    }
}

async fn import(text: &str, binary: Option<Bytes>, context: &LoadContext) -> Result<SceneBundle> {
    let budget = context.budget().clone();
    budget.afford(memchr::memchr_iter(b'{', text.as_bytes()).count(), OBJECT_BYTES)?;
    pause().await;
    let document = &Document::parse(text)?;
    pause().await;
    numbers::check(text)?;
    pause().await;
    budget.limits.check_nodes(document.nodes.len())?;
    budget.spend(document.materials.len(), MATERIAL_BYTES)?;
    let mut builder = Builder::new(context);
    builder.textures.keep_unused();
    extensions::check(document, &mut builder.warnings)?;
    builder.bundle.variants = mesh::variant_names(document)?;
    builder.bundle.extras = document.own_extras();
    let own: own::OwnFile = document.extensions.get(extensions::OWN)?.unwrap_or_default();
    builder.bundle.graphs = own.graphs;
    let views = buffers::views(document, binary, &budget, context).await?;
    let file = &File { document, views, budget };

    let mut images = Images::new(file, context);
    let glosses = each("material", &document.materials, |index, source| {
        let (material, gloss) = material::material(source, &mut images, &mut builder)?;
        builder.add_material(index, material)?;
        Ok(gloss)
    })?;
    // Other workers decode while this one reads the rest. Geometry goes first, since making a large
    // mesh's tangents takes longer than decoding any one image.
    let meshes = Meshes::start(file, &mut builder, context)?;
    images.start_all(&mut builder);
    image_light::read(file, &images, own.sky.as_ref(), &mut builder)?;
    read_hierarchy(file, &mut builder).await?;
    context.set_progress(0.25);
    // Meshes and skins keep their indices in the file, so equal ones are not merged.
    builder.bundle.meshes = meshes.finish().await?;
    physics::apply(file, &mut builder)?;
    if !own.plain_names {
        builder.add_colliders_by_name()?;
    }
    levels::apply(file, &mut builder)?;
    own::apply_to_nodes(document, builder.nodes_mut())?;
    context.set_progress(0.5);
    images.finish(&mut builder).await;
    let mut bundle = builder.finish().await;
    if let Some((environment, sky)) = bundle.environment.as_mut().zip(own.sky) {
        environment.irradiance = sky.irradiance;
    }
    gloss::convert(glosses, &mut bundle, &file.budget, context).await?;
    pause().await;
    bundle.validate()?;
    Ok(bundle)
}

/// Validates a bundle whose materials do not point at its textures yet.
fn validate_before_images(bundle: &mut SceneBundle) -> Result<()> {
    let materials = bundle.materials.iter_mut();
    let bindings = Vec::from_iter(materials.map(|it| std::mem::take(&mut it.textures)));
    let result = bundle.validate();
    for (material, bindings) in bundle.materials.iter_mut().zip(bindings) {
        material.textures = bindings;
    }
    result
}

/// Nodes, and all that refers to them.
async fn read_hierarchy(file: &File<'_>, builder: &mut Builder) -> Result<()> {
    let document = file.document;
    let mut nodes = nodes::nodes(document, &file.budget)?;
    let instances = instancing::expand(file, &mut nodes)?;
    builder.add_nodes(nodes)?;
    builder.bundle.scenes = document.scenes.iter().map(nodes::scene).collect();
    builder.bundle.default_scene = document.scene.0.unwrap_or(0);
    builder.bundle.skins = each("skin", &document.skins, |_, skin| nodes::skin(file, skin))?;
    pause().await;
    let animations = document.parse_animations()?;
    let mut clips = Clips::new(file, &builder.bundle.nodes, &instances);
    let mut pointers = pointers::Pointers::new(file);
    for (index, animation) in animations.iter().enumerate() {
        pause().await;
        let clip = clips.clip(index, animation, &mut pointers, &mut builder.warnings);
        builder.add_clip(clip.map_err(within("clip", index))?);
    }
    Ok(())
}
