//! FBX, and OBJ with its MTL files. ufbx parses both into one kind of scene, which is mapped here.

mod attributes;
mod clip;
mod deformers;
#[cfg(feature = "fbx")]
mod loader;
mod material;
mod material_set;
mod mesh;
mod nodes;
#[cfg(feature = "fbx")]
mod numbers;
pub(super) mod parse;

#[cfg(feature = "fbx")]
pub(super) use loader::FbxLoader;
pub(super) use material_set::MaterialSet;
#[cfg(feature = "unity")]
pub(super) use parse::{Convention, HELPER_NAMES};

use self::material::{Find, Images};
use crate::base::{budget::Budget, error::Result, path::AssetPath};
use crate::import::textures::TextureSet;
use crate::load::context::LoadContext;
use crate::scene::{Clip, SceneBundle};

/// A parsed file.
pub(super) struct Document {
    pub scene: ufbx::SceneRoot,
    /// The smoothing group of each face with three or more corners, mesh after mesh; or empty.
    pub smoothing_groups: Vec<u32>,
    /// Whether a mesh with several groups of faces gets a child node for each.
    pub splits_groups: bool,
    pub warnings: Vec<String>,
}

impl Document {
    /// The length of the file's unit.
    pub fn metres(&self) -> f64 {
        Some(self.scene.settings.unit_meters).filter(|unit| unit.is_normal()).map_or(1.0, f64::abs)
    }

    /// Everything but materials and clips, with lengths multiplied by `metres`. A primitive's
    /// material is an index for [`add_material`](Self::add_material).
    pub fn shapes(&self, metres: f64, budget: &Budget) -> Result<SceneBundle> {
        nodes::convert(self, metres, budget)
    }

    /// The takes, for the nodes that [`shapes`](Self::shapes) makes.
    pub fn clips(
        &self,
        metres: f64,
        budget: &Budget,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Clip>> {
        clip::convert_all(&self.scene, metres, budget, warnings)
    }

    /// Each material's name, and the file name of its colour texture.
    #[cfg(feature = "unity")]
    pub fn materials(&self) -> impl Iterator<Item = (&str, Option<String>)> {
        self.scene.materials.iter().map(|it| (&*it.element.name, material::color_file(it)))
    }

    /// Returns the index in `set`. Images are looked for near `model`.
    pub fn add_material(
        &self,
        index: usize,
        model: &AssetPath,
        find: &Find,
        set: &mut MaterialSet,
    ) -> usize {
        material::convert(&self.scene.materials[index], Images { model, set, find })
    }

    pub async fn into_bundle(self, context: &LoadContext) -> Result<SceneBundle> {
        // Materials come first, so that their images decode beside the rest.
        let mut materials = MaterialSet::new(context);
        for index in 0..self.scene.materials.len() {
            self.add_material(index, context.path(), &TextureSet::first_of, &mut materials);
        }
        let mut bundle = self.shapes(self.metres(), context.budget())?;
        context.check_cancelled()?;
        let clips = self.clips(self.metres(), context.budget(), &mut bundle.warnings)?;
        bundle.clips = clips.into_iter().map(Into::into).collect();
        drop(self);
        for primitive in bundle.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
            primitive.material.get_or_insert_with(|| materials.matte());
        }
        materials.finish(&mut bundle).await;
        Ok(bundle)
    }
}
