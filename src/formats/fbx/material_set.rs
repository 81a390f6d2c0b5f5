//! The materials of a model while their images decode.

use rustc_hash::FxHashMap;

use crate::import::repack::Repacker;
use crate::load::context::LoadContext;
use crate::scene::{Material, SceneBundle, SceneTexture, TextureFormat, TextureRole, TextureSlot};
use crate::source::bytes::Bytes;

pub(crate) struct MaterialSet {
    pub textures: Repacker,
    pub warnings: Vec<String>,
    /// One copy of each embedded image, by its address in a document that outlives this.
    pub(super) embedded: FxHashMap<usize, Bytes>,
    materials: Vec<Material<usize>>,
    fallbacks: Vec<Material<usize>>,
    matte: Option<usize>,
}

impl MaterialSet {
    pub fn new(context: &LoadContext) -> Self {
        let (warnings, embedded, materials, fallbacks, matte) = Default::default();
        Self { textures: Repacker::new(context), warnings, embedded, materials, fallbacks, matte }
    }

    /// Returns the material's index. `fallback` has the values for the inputs whose textures turn
    /// out to be missing, without which the surface would be all metal, or glow white.
    pub fn add(&mut self, material: Material<usize>, fallback: Material<usize>) -> usize {
        self.materials.push(material);
        self.fallbacks.push(fallback);
        self.materials.len() - 1
    }

    /// For faces that have no material. glTF's default is metal, which no artist meant.
    pub fn matte(&mut self) -> usize {
        let matte = || Material { metallic: 0.0, roughness: 0.5, ..Material::default() };
        let index = self.matte.unwrap_or_else(|| self.add(matte(), matte()));
        *self.matte.insert(index)
    }

    pub async fn finish(mut self, bundle: &mut SceneBundle) {
        bundle.materials = self.materials;
        bundle.warnings.append(&mut self.warnings);
        self.textures.finish(bundle).await;
        let heights: Vec<_> = bundle.textures.iter().map(is_height_map).collect();
        for (entry, _) in bundle.textures.iter().zip(&heights).filter(|(_, height)| **height) {
            bundle.warnings.push(format!("the height map {:?} is left out", entry.name));
        }
        for (material, fallback) in bundle.materials.iter_mut().zip(self.fallbacks) {
            material.textures.retain(|binding| !heights[binding.texture]);
            if material.texture(TextureSlot::BaseColor).is_none() {
                material.base_color = fallback.base_color;
            }
            if material.texture(TextureSlot::MetallicRoughness).is_none() {
                (material.metallic, material.roughness) = (fallback.metallic, fallback.roughness);
            }
            if material.texture(TextureSlot::Emissive).is_none() {
                material.emissive = fallback.emissive;
            }
        }
    }
}

/// Tools put both normal and height maps under "bump", so only the pixels tell them apart.
fn is_height_map(SceneTexture { texture, .. }: &SceneTexture) -> bool {
    let pixels = texture.levels.first().map_or(&[][..], |level| level.as_chunks::<4>().0);
    let mut samples = pixels.iter().step_by(pixels.len() / 1021 + 1);
    texture.role == TextureRole::Normal
        && texture.format == TextureFormat::Rgba8
        && samples.all(|&[r, g, b, _]| r.abs_diff(g).max(g.abs_diff(b)) < 8)
}
