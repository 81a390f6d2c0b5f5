//! FBX, and OBJ with its MTL files. ufbx parses both into one kind of scene, which is mapped here.

mod attributes;
mod clip;
mod deformers;
mod display;
mod images;
mod light;
#[cfg(feature = "fbx")]
mod loader;
pub(super) mod material;
mod mesh;
mod moved_skins;
mod nodes;
#[cfg(feature = "fbx")]
mod numbers;
pub(super) mod parse;
mod values;

#[cfg(feature = "fbx")]
pub(super) use loader::FbxLoader;

#[cfg(feature = "unity")]
pub(super) use parse::{Convention, HELPER_NAMES};

use std::hash::Hash;

use self::images::{AddImage, Images};
use crate::base::{error::Result, hash::FastMap, path::AssetPath};
use crate::import::{
    SceneBuilder, TextureSet, Warnings,
    geometry_use::{GeometryUse, VertexColors},
};
use crate::load::context::LoadContext;
use crate::platform::locks::Mutex;
use crate::scene::SceneBundle;
use crate::source::bytes::Bytes;

/// A parsed file.
pub(super) struct Document {
    pub scene: ufbx::SceneRoot,
    /// The smoothing group of each face with three or more corners, mesh after mesh; or empty.
    pub smoothing_groups: Vec<u32>,
    /// Whether a mesh with several groups of faces gets a child node for each.
    pub splits_groups: bool,
    pub warnings: Warnings,
    /// Whether all materials have an opacity of 0, which is then not believed.
    is_all_clear: bool,
    /// One copy of each embedded image, by its address in `scene`.
    embedded_images: Mutex<FastMap<usize, Bytes>>,
}

impl Document {
    /// The length of the file's unit.
    pub fn metres(&self) -> f64 {
        Some(self.scene.settings.unit_meters).filter(|unit| unit.is_normal()).map_or(1.0, f64::abs)
    }

    /// Everything but materials and clips, with lengths multiplied by `metres`. A primitive's
    /// material is an index for [`add_material`](Self::add_material). Here `hidden` is set on every
    /// invisible node, and says nothing of its children.
    #[cfg(feature = "unity")]
    pub async fn hierarchy(&mut self, metres: f64, context: &LoadContext) -> Result<SceneBundle> {
        let mut builder = self.new_builder(context);
        nodes::convert(self, metres, context.budget(), &mut builder)?;
        let invisible = display::invisible_nodes(&self.scene);
        for (node, invisible) in builder.nodes_mut().iter_mut().zip(invisible) {
            node.hidden = invisible;
        }
        Ok(builder.finish().await)
    }

    /// A builder that starts with the parser's warnings.
    fn new_builder(&mut self, context: &LoadContext) -> SceneBuilder<usize> {
        let mut builder = SceneBuilder::new(context);
        builder.warnings = std::mem::take(&mut self.warnings);
        builder
    }

    /// The takes with no value channels, for the nodes that the document is converted to.
    #[cfg(feature = "unity")]
    pub fn clips(
        &self,
        metres: f64,
        context: &LoadContext,
        warnings: &mut Warnings,
    ) -> Result<Vec<crate::scene::Clip>> {
        clip::convert_all(&self.scene, metres, context.budget(), warnings, None)
    }

    /// Each material's name, and the file name of its colour texture.
    #[cfg(feature = "unity")]
    pub fn materials(&self) -> impl Iterator<Item = (&str, Option<String>)> {
        self.scene.materials.iter().map(|it| (&*it.element.name, material::color_file(it)))
    }

    /// Adds the document's material `index` as `key`, and returns its index in `builder`. Images
    /// are looked for near `model`.
    pub fn add_material<K: Eq + Hash>(
        &self,
        index: usize,
        key: K,
        model: &AssetPath,
        add_image: &AddImage,
        builder: &mut SceneBuilder<K>,
    ) -> Result<usize> {
        let mut images = Images {
            material: &self.scene.materials[index],
            model,
            textures: &mut builder.textures,
            embedded: &mut self.embedded_images.lock(),
            add_image,
            used: Vec::new(),
        };
        let surface = material::surface(&mut images, self.is_all_clear);
        images.warn_of_unused(&mut builder.warnings);
        builder.add_surface(key, surface)
    }

    fn add_clips(&self, context: &LoadContext, builder: &mut SceneBuilder<usize>) -> Result<()> {
        let mut warnings = Warnings::default();
        let read_values: clip::ReadValues =
            &mut |take| values::channels(self, take, builder, context);
        let (metres, budget) = (self.metres(), context.budget());
        let clips =
            clip::convert_all(&self.scene, metres, budget, &mut warnings, Some(read_values))?;
        builder.warnings.merge(warnings);
        clips.into_iter().for_each(|clip| builder.add_clip(clip));
        Ok(())
    }

    pub async fn into_bundle(mut self, context: &LoadContext) -> Result<SceneBundle> {
        // Materials come first, so that they keep their indices and their images decode meanwhile.
        let mut builder = self.new_builder(context);
        for index in 0..self.scene.materials.len() {
            self.add_material(
                index,
                index,
                context.path(),
                &TextureSet::add_first_of,
                &mut builder,
            )?;
            if material::is_undefined(&self.scene.materials[index]) {
                // As on faces with no material, the vertex colours are all that there is to show.
                let tinted = GeometryUse { vertex_colors: VertexColors::Tint, shows_back: false };
                builder.set_geometry_use(index, tinted);
            }
        }
        nodes::convert(&self, self.metres(), context.budget(), &mut builder)?;
        for node in display::hide_subtrees(&self.scene, &mut builder.bundle) {
            builder.hide_mesh(node);
        }
        builder.add_colliders_by_name()?;
        context.check_cancelled()?;
        self.add_clips(context, &mut builder)?;
        moved_skins::follow_mesh_nodes(&self.scene, self.metres(), &mut builder)?;
        drop(self);
        let mut meshes = std::mem::take(&mut builder.bundle.meshes);
        for primitive in meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
            primitive.material.get_or_insert_with(|| builder.default_material());
        }
        builder.bundle.meshes = meshes;
        Ok(builder.finish().await)
    }
}
