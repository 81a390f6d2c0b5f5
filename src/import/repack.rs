//! Textures for formats that let any channel of any image feed an input, where glTF's materials
//! want opacity beside the base colour, and roughness in green beside metalness in blue.

use std::{collections::hash_map::Entry, ops::Deref, ops::DerefMut};

use rustc_hash::FxHashMap;

use super::textures::{TextureSet, restore_pixels};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::load::context::LoadContext;
use crate::scene::{
    Material, SceneBundle, SceneTexture, Texture, TextureBinding, TextureFormat, TextureRole,
    TextureSlot,
};

/// A channel of a texture of the set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub texture: usize,
    /// 0 to 3 for red to alpha.
    pub channel: usize,
    /// What it is multiplied by, in 255ths.
    pub scale: u8,
    /// Whether it is then taken from 1.
    pub inverted: bool,
}

impl Source {
    pub fn new(texture: usize, channel: usize) -> Self {
        Self { texture, channel, scale: u8::MAX, inverted: false }
    }
}

/// Where red, green, blue and alpha come from. A channel with no source is 1.
pub(crate) type Recipe = [Option<Source>; 4];

/// The indices of recipes start here, past any of the set's own.
const FIRST_RECIPE: usize = usize::MAX / 2;

/// A [`TextureSet`] that can also make textures out of its images' channels.
pub(crate) struct Repacker {
    set: TextureSet,
    context: LoadContext,
    recipes: Vec<(Recipe, TextureRole)>,
    known: FxHashMap<(Recipe, TextureRole), usize>,
}

impl Deref for Repacker {
    type Target = TextureSet;

    fn deref(&self) -> &TextureSet {
        &self.set
    }
}

impl DerefMut for Repacker {
    fn deref_mut(&mut self) -> &mut TextureSet {
        &mut self.set
    }
}

impl Repacker {
    pub fn new(context: &LoadContext) -> Self {
        let (recipes, known) = Default::default();
        Self { set: TextureSet::new(context), context: context.clone(), recipes, known }
    }

    /// The index, for a `Material<usize>`, of a texture for `slot` that follows `recipe`. An image
    /// that has the right layout already is used as it is. `None` if there is no source.
    pub fn repacked(&mut self, slot: TextureSlot, recipe: Recipe) -> Option<usize> {
        let first = recipe.iter().flatten().next()?.texture;
        let read = match slot {
            TextureSlot::MetallicRoughness => 1..3,
            TextureSlot::Occlusion | TextureSlot::Clearcoat => 0..1,
            TextureSlot::ClearcoatRoughness => 1..2,
            // A base colour with no source of alpha is opaque, or scales the image's own.
            _ => 0..3 + usize::from(recipe[3].is_some()),
        };
        if read.into_iter().all(|channel| recipe[channel] == Some(Source::new(first, channel))) {
            return Some(first);
        }
        let index = self.known.entry((recipe, slot.role())).or_insert_with(|| {
            self.recipes.push((recipe, slot.role()));
            FIRST_RECIPE + self.recipes.len() - 1
        });
        Some(*index)
    }

    /// As [`TextureSet::finish`]. Images that served only as sources are not kept.
    pub async fn finish(self, bundle: &mut SceneBundle) {
        // The set renumbers only what materials use, so each source gets a material for the while.
        let (count, mut waiting) = (bundle.materials.len(), Vec::new());
        for (index, material) in bundle.materials.iter_mut().enumerate() {
            let made = material.textures.extract_if(.., |bound| bound.texture >= FIRST_RECIPE);
            waiting.extend(made.map(|binding| (index, binding)));
        }
        for source in self.recipes.iter().flat_map(|(recipe, _)| recipe) {
            let bind = |source: Source| TextureBinding::new(TextureSlot::BaseColor, source.texture);
            let textures = source.map(bind).into_iter().collect();
            bundle.materials.push(Material { textures, ..Material::default() });
        }
        self.set.finish(bundle).await;
        let stand_ins = bundle.materials.split_off(count);

        let mut made = Vec::new();
        for ((recipe, role), stand_ins) in self.recipes.iter().zip(stand_ins.chunks(4)) {
            let mut restored = Ok(());
            for binding in stand_ins.iter().flat_map(|material| &material.textures) {
                let entry = &mut bundle.textures[binding.texture];
                restored = restored.and(restore_pixels(&self.context, entry).await);
            }
            let loaded = [0, 1, 2, 3].map(|channel| {
                let entry = &bundle.textures[stand_ins[channel].textures.first()?.texture];
                Some((entry, recipe[channel]?))
            });
            let mut names: Vec<_> = loaded.iter().flatten().map(|(it, _)| &*it.name).collect();
            names.dedup();
            let name = names.join(" + ");
            made.push(
                match restored.and_then(|()| combine(loaded, *role, self.context.budget())) {
                    Ok(texture) => texture.map(|texture| {
                        bundle.textures.push(SceneTexture::new(name, texture));
                        bundle.textures.len() - 1
                    }),
                    Err(error) => {
                        bundle.warnings.push(format!("image {name:?} is left out: {error}"));
                        None
                    }
                },
            );
        }
        for (material, binding) in waiting {
            if let Some(texture) = made[binding.texture - FIRST_RECIPE] {
                bundle.materials[material].textures.push(TextureBinding { texture, ..binding });
            }
        }
        drop_unused(bundle);
    }
}

/// As large as the largest source; smaller ones give their nearest texel.
fn combine(
    sources: [Option<(&SceneTexture, Source)>; 4],
    role: TextureRole,
    budget: &Budget,
) -> Result<Option<Texture>> {
    let images = sources.iter().flatten().map(|(entry, _)| &entry.texture);
    if images.clone().any(|image| image.format != TextureFormat::Rgba8) {
        return Err(Error::unsupported("only 8-bit uncompressed channels can be rearranged"));
    }
    let sizes = images.map(|image| [image.width, image.height]);
    let Some([width, height]) = sizes.reduce(|a, b| [a[0].max(b[0]), a[1].max(b[1])]) else {
        return Ok(None);
    };
    let (columns, rows) = (width as usize, height as usize);
    // One that does not fit is only left out, so it must not overdraw the budget.
    budget.afford(columns * rows, 4).and_then(|()| budget.spend(columns * rows, 4))?;
    let mut pixels = vec![[u8::MAX; 4]; columns * rows];
    for (channel, source) in sources.into_iter().enumerate() {
        let Some((SceneTexture { texture, .. }, source)) = source else { continue };
        let (texels, stride) = (texture.levels[0].as_chunks::<4>().0, texture.width as usize);
        let across: Vec<_> = (0..columns).map(|x| x * stride / columns).collect();
        let mask = if source.inverted { u8::MAX } else { 0 };
        let table: [u8; 256] =
            std::array::from_fn(|it| ((it * usize::from(source.scale) + 127) / 255) as u8 ^ mask);
        for (y, row) in pixels.chunks_mut(columns.max(1)).enumerate() {
            let from = &texels[y * texture.height as usize / rows * stride..];
            for (pixel, &x) in row.iter_mut().zip(&across) {
                pixel[channel] = table[usize::from(from[x][source.channel])];
            }
        }
    }
    Ok(Some(Texture::new(width, height, TextureFormat::Rgba8, role, pixels.into_flattened())))
}

fn drop_unused(bundle: &mut SceneBundle) {
    let (all, mut places) = (std::mem::take(&mut bundle.textures), FxHashMap::default());
    for binding in bundle.materials.iter_mut().flat_map(|material| &mut material.textures) {
        if let Entry::Vacant(place) = places.entry(binding.texture) {
            place.insert(bundle.textures.len());
            bundle.textures.push(all[binding.texture].clone());
        }
        binding.texture = places[&binding.texture];
    }
}
