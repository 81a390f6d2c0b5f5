//! The images of one model, which decode in parallel while its importer goes on.

use std::{collections::BTreeMap, fmt};

use futures::{FutureExt, TryFutureExt, future::BoxFuture};

use super::{
    Warnings, height_map, image,
    packing::{self, ChannelSource, Channels},
    pixels::Pixels,
    search,
    surface::{Maps, Resolver},
    texture_files::{file_settings, load_first, restore_pixels},
};
use crate::base::{
    error::Result,
    hash::{FastMap, FastSet},
    path::AssetPath,
};
use crate::load::{context::LoadContext, request::Request};
use crate::scene::{
    Material, Omission, OmissionKind, SceneBundle, SceneTexture, Texture, TextureRole,
    TextureSettings, TextureSlot,
};
use crate::source::bytes::Bytes;

/// The images of one model: [`SceneBuilder::textures`](super::SceneBuilder::textures).
///
/// Each way to add an image starts decoding it, and returns its index for a
/// [`TextureBinding`](crate::scene::TextureBinding). None fails: an image that cannot be loaded
/// becomes a warning when the scene is finished. A file or an embedded image that is added again in
/// the same role gets the same index. Images that no material uses are not kept.
pub struct TextureSet {
    context: LoadContext,
    entries: Vec<Entry>,
    /// By name, length and role.
    embedded: FastMap<(String, usize, TextureRole), (Bytes, usize)>,
    files: FastMap<(Vec<AssetPath>, TextureRole), usize>,
    packed: FastMap<(Channels, TextureRole), usize>,
    keeps_unused: bool,
    /// The images that extras name, each with a name that no other of them has.
    kept: BTreeMap<usize, String>,
    kept_names: FastSet<String>,
    /// The file and the node that first asked for an image, where the importer has said so.
    places: FastMap<usize, (String, String)>,
    /// The inputs that wait for these images, each with the index of its material.
    pub(super) maps: Vec<(usize, Maps)>,
}

enum Entry {
    Image { name: String, loading: BoxFuture<'static, Result<SceneTexture>>, bump: Option<Bump> },
    Packed(Channels, TextureRole),
}

/// What an image that stands for a normal map may hold instead.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bump {
    /// Tools put both normal and height maps into a "bump" input. Only the latter are grey.
    HeightsIfGrey,
    Heights,
}

impl TextureSet {
    pub(crate) fn new(context: &LoadContext) -> Self {
        Self {
            context: context.clone(),
            entries: Vec::new(),
            embedded: FastMap::default(),
            files: FastMap::default(),
            packed: FastMap::default(),
            keeps_unused: false,
            kept: BTreeMap::new(),
            kept_names: FastSet::default(),
            places: FastMap::default(),
            maps: Vec::new(),
        }
    }

    /// Keeps every image, in the order in which it was added, whether or not a material uses it.
    pub(crate) fn keep_unused(&mut self) {
        self.keeps_unused = true;
    }

    /// Keeps the image `index` whether or not a material uses it, and returns its label.
    pub(crate) fn keep(&mut self, index: usize) -> Option<String> {
        let Entry::Image { name, .. } = self.entries.get(index)? else { return None };
        let name = self.kept.entry(index).or_insert_with(|| {
            let mut name = name.clone();
            while name.is_empty() || !self.kept_names.insert(name.clone()) {
                name = format!("{name}@{index}");
            }
            name
        });
        Some(format!("Texture/{name}"))
    }

    /// Gives the images from the index `first` on the place where `warnings` is, in case they fail.
    pub(crate) fn note_place(&mut self, first: usize, warnings: &Warnings) {
        for index in first..self.entries.len() {
            self.places.entry(index).or_insert_with(|| warnings.place());
        }
    }

    /// The slots of the material `index` that wait for images.
    pub(crate) fn slots_of(&self, index: usize) -> impl Iterator<Item = TextureSlot> {
        let place = self.maps.binary_search_by_key(&index, |maps| maps.0).ok();
        place.into_iter().flat_map(|place| self.maps[place].1.slots())
    }

    /// The index that the next image gets.
    pub(crate) fn next_index(&self) -> usize {
        self.entries.len()
    }

    /// Waits for one image, and returns its width and height if it loaded.
    pub(crate) async fn size(&mut self, index: usize) -> Option<[u32; 2]> {
        let Entry::Image { loading, .. } = self.entries.get_mut(index)? else { return None };
        let result = (&mut *loading).await;
        let size = result.as_ref().ok().map(|image| [image.texture.width, image.texture.height]);
        *loading = std::future::ready(result).boxed();
        size
    }

    /// Adds the image file that the model names as `written`, relative to its own folder.
    ///
    /// Files often hold paths from the artist's machine. So if it is not there, its file name is
    /// looked for beside the model, then in `textures/`, `Textures/` and `{model's name}.fbm/`.
    pub fn find(&mut self, written: &str, role: TextureRole) -> usize {
        let model = self.context.path();
        let paths = search::image_candidates(model, model.join(written));
        self.add_first_of(search::file_name(written), paths, role)
    }

    /// Adds the image file at `path`. Models that use the same file share one texture.
    pub fn add_file(&mut self, name: &str, path: AssetPath, role: TextureRole) -> usize {
        self.add_first_of(name, vec![path], role)
    }

    /// Adds the first of `paths` that loads.
    pub(crate) fn add_first_of(
        &mut self,
        name: &str,
        paths: Vec<AssetPath>,
        role: TextureRole,
    ) -> usize {
        let key = (paths, role);
        if let Some(&index) = self.files.get(&key) {
            return index;
        }
        let mut loading =
            load_first(self.context.clone(), name.to_owned(), key.0.clone(), role).boxed();
        self.files.insert(key, self.entries.len());
        // Polling once sends the first request, so that the image starts to load now.
        match (&mut loading).now_or_never() {
            Some(result) => self.push(name, std::future::ready(result)),
            None => self.push(name, loading),
        }
    }

    /// Adds an encoded image, such as a PNG, from inside the model's file.
    pub fn add_embedded(&mut self, name: &str, bytes: Bytes, role: TextureRole) -> usize {
        let key = (name.to_owned(), bytes.len(), role);
        if let Some((known, index)) = self.embedded.get(&key)
            && (known.as_ptr() == bytes.as_ptr() || *known == bytes)
        {
            return *index;
        }
        self.embedded.insert(key, (bytes.clone(), self.entries.len()));
        self.add_encoded(name, bytes, role)
    }

    /// Like [`add_embedded`](Self::add_embedded), with a new index for each call.
    pub(crate) fn add_encoded(&mut self, name: &str, bytes: Bytes, role: TextureRole) -> usize {
        let settings = image::settings_for(&bytes, &self.context);
        let budget = self.context.budget().clone();
        let is_for_packing = self.context.pipeline().is_processing();
        let own_name = name.to_owned();
        let decoding = self.context.spawn_steps(async move {
            let settings = TextureSettings { role, ..settings? };
            let texture = image::decode_in_steps(&bytes, &settings, &budget).await?;
            let encoded =
                is_for_packing.then(|| (bytes::Bytes::from_owner(bytes), texture.fingerprint()));
            Ok(SceneTexture { encoded, ..SceneTexture::new(own_name, texture) })
        });
        self.push(name, decoding)
    }

    /// Adds the first of `entries` that `read` finds in an archive, under the name that it returns.
    pub(crate) fn add_first_in_archive<E>(
        &mut self,
        name: &str,
        entries: impl IntoIterator<Item = E>,
        role: TextureRole,
        read: impl Fn(E) -> Result<(String, Bytes)>,
    ) -> usize {
        let mut errors = Vec::new();
        for entry in entries {
            match read(entry) {
                Ok((name, bytes)) => return self.add_embedded(&name, bytes, role),
                Err(error) => errors.push(error),
            }
        }
        self.add_decoded(name, Err(search::most_relevant_error(errors)))
    }

    /// Adds an image that the importer has decoded itself, or the reason why it could not.
    pub fn add_decoded(&mut self, name: &str, texture: Result<Texture>) -> usize {
        let entry = texture.map(|texture| SceneTexture::new(name, texture));
        self.push(name, std::future::ready(entry))
    }

    /// Adds the image that `decode` makes, on any free worker.
    pub(crate) fn add_with(
        &mut self,
        name: &str,
        decode: impl FnOnce() -> Result<Texture> + Send + 'static,
    ) -> usize {
        let own_name = name.to_owned();
        let decoding = self.context.spawn(decode);
        self.push(name, decoding.map_ok(|texture| SceneTexture::new(own_name, texture)))
    }

    /// Adds a texture of another bundle.
    pub(crate) fn add_from_bundle(&mut self, entry: &SceneTexture) -> usize {
        match &entry.origin {
            Some((path, settings)) => self.add_file(&entry.name, path.clone(), settings.role),
            None => self.push(&entry.name, std::future::ready(Ok(entry.clone()))),
        }
    }

    /// Adds a texture for `slot` whose red, green, blue and alpha come from channels of the set's
    /// images. A channel with no source, or a missing one, is 1.
    ///
    /// An image that has the right layout already is used as it is. Returns `None` if there is no
    /// source at all.
    pub fn combine_channels(
        &mut self,
        slot: TextureSlot,
        channels: [Option<ChannelSource>; 4],
    ) -> Option<usize> {
        let first = channels.iter().flatten().next()?.texture;
        if packing::is_packed_already(slot, &channels, first) {
            return Some(first);
        }
        let index = self.packed.entry((channels, slot.role())).or_insert_with(|| {
            self.entries.push(Entry::Packed(channels, slot.role()));
            self.entries.len() - 1
        });
        Some(*index)
    }

    /// Makes a normal map of the image `index` if it holds heights.
    pub(crate) fn mark_bump_map(&mut self, index: usize, kind: Bump) {
        if let Entry::Image { bump, .. } = &mut self.entries[index] {
            *bump = Some(kind);
        }
    }

    /// Whether this file is loaded as a texture, so that no read is needed to know that it exists.
    pub(crate) fn is_loaded(&self, path: &AssetPath) -> bool {
        let roles = [TextureRole::Color, TextureRole::Normal, TextureRole::Data];
        roles.into_iter().flat_map(|role| file_settings(&self.context, role)).any(|settings| {
            self.context.is_loaded::<Texture>(&Request::new(path).with_settings(&settings))
        })
    }

    /// Waits for one image, and returns whether it loaded.
    pub(crate) async fn wait_for(&mut self, index: usize) -> bool {
        let Entry::Image { loading, .. } = &mut self.entries[index] else { return true };
        let result = (&mut *loading).await;
        let loaded = result.is_ok();
        *loading = std::future::ready(result).boxed();
        loaded
    }

    /// Waits for one image, and returns its pixels. `None`, after a warning, if it failed.
    pub(super) async fn pixels(
        &mut self,
        index: usize,
        warnings: &mut Warnings,
    ) -> Option<std::sync::Arc<Texture>> {
        let Entry::Image { name, loading, .. } = &mut self.entries[index] else { return None };
        let mut result = (&mut *loading).await;
        if let Ok(image) = &mut result
            && let Err(error) = restore_pixels(&self.context, image).await
        {
            result = Err(error);
        }
        *loading = std::future::ready(result.clone()).boxed();
        let image =
            result.inspect_err(|error| warnings.failed(format_args!("image {name:?}"), error));
        image.ok().map(|image| image.texture)
    }

    fn push(
        &mut self,
        name: &str,
        loading: impl Future<Output = Result<SceneTexture>> + Send + 'static,
    ) -> usize {
        let name = name.to_owned();
        self.entries.push(Entry::Image { name, loading: loading.boxed(), bump: None });
        self.entries.len() - 1
    }

    /// Waits for the images, puts them in the bundle, and points its materials at them. An image
    /// that failed becomes a warning, and the materials go without it.
    pub(crate) async fn finish(mut self, bundle: &mut SceneBundle) {
        let mut warnings = Warnings::default();
        let mut textures = self.load_images(&mut warnings).await;
        #[cfg(feature = "ship")]
        for (bytes, index) in self.embedded.values() {
            // For export, which compares the pixels themselves, and so needs no fingerprint.
            if let Some(texture) = &mut textures[*index] {
                texture.encoded.get_or_insert_with(|| (bytes::Bytes::from_owner(bytes.clone()), 0));
            }
        }
        let is_missing: Vec<_> = textures.iter().map(Option::is_none).collect();
        let mut resolver = Resolver::new(&self.context, &mut textures, &mut warnings);
        let mut packed = FastMap::default();
        for (index, entry) in self.entries.iter_mut().enumerate() {
            if let &mut Entry::Packed(channels, role) = entry {
                let formulas = channels.map(|it| it.map_or(1.0.into(), ChannelSource::formula));
                let lacks_blue =
                    channels[2].is_some_and(|it| is_missing.get(it.texture) != Some(&false));
                packed.insert(index, (resolver.pack(formulas, role).await, lacks_blue));
            }
        }
        for material in &mut bundle.materials {
            for binding in &mut material.textures {
                let Some(&(texture, lacks_blue)) = packed.get(&binding.texture) else { continue };
                binding.texture = texture.unwrap_or(binding.texture);
                if lacks_blue && binding.slot == TextureSlot::MetallicRoughness {
                    material.metallic = 0.0;
                }
            }
        }
        for (material, maps) in &self.maps {
            resolver.resolve(&mut bundle.materials[*material], maps).await;
        }
        resolver.finish(&mut bundle.materials).await;
        warnings.append_to(bundle);

        // A label finds the image that extras mean, and not one that was baked from it.
        for (index, texture) in textures.iter_mut().enumerate() {
            let Some(SceneTexture { name, .. }) = texture else { continue };
            match self.kept.get(&index) {
                Some(kept) => name.clone_from(kept),
                None if self.kept_names.contains(name) => *name = format!("{name}@{index}"),
                None => {}
            }
        }
        let mut new_indices = vec![None; textures.len()];
        let mut keep = |index: usize| {
            if let Some(texture) = textures.get_mut(index)?.take() {
                new_indices[index] = Some(bundle.textures.len());
                bundle.textures.push(texture);
            }
            new_indices[index]
        };
        if self.keeps_unused {
            for index in 0..self.entries.len() {
                keep(index);
            }
        }
        for material in &mut bundle.materials {
            // Labels count textures in the order of first use, a material's packed ones last.
            material.textures.sort_by_key(|binding| binding.texture >= self.entries.len());
            for mut binding in std::mem::take(&mut material.textures) {
                match keep(binding.texture) {
                    Some(index) => {
                        binding.texture = index;
                        material.textures.push(binding);
                    }
                    None => go_without(material, binding.slot),
                }
            }
        }
        for index in self.kept.into_keys() {
            keep(index);
        }
    }

    /// Returns one item for each entry: `None` for an image that failed, and for a packed texture.
    async fn load_images(&mut self, warnings: &mut Warnings) -> Vec<Option<SceneTexture>> {
        let mut waiting = Vec::new();
        for entry in &mut self.entries {
            if let Entry::Image { loading, .. } = entry {
                waiting.push(loading);
            }
        }
        let mut results = futures::future::join_all(waiting).await.into_iter();
        let mut textures = vec![None; self.entries.len()];
        for (index, (entry, texture)) in self.entries.iter_mut().zip(&mut textures).enumerate() {
            let Entry::Image { name, bump, .. } = entry else { continue };
            let Some(result) = results.next() else { break };
            let result = match (result, *bump) {
                (Ok(image), Some(bump)) => as_normal_map(&self.context, image, bump).await,
                (other, _) => other.map(Some),
            };
            match result {
                Ok(None) => {
                    let flat = Omission::new(OmissionKind::Material, "flat height maps", &name);
                    let warning = format_args!("the height map {name:?} is left out: it is flat");
                    warnings.add_as(warning, flat.with_visible(false));
                }
                Ok(image) => *texture = image,
                Err(error) => {
                    let (file, node) = self.places.get(&index).cloned().unwrap_or_default();
                    warnings.set_place(&file, &node);
                    warnings.failed(format_args!("image {name:?}"), &error);
                    warnings.set_place("", "");
                }
            }
        }
        textures
    }
}

impl fmt::Debug for TextureSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextureSet").field("len", &self.entries.len()).finish_non_exhaustive()
    }
}

/// Adjusts a material whose map for `slot` is missing. Its factor is only the most that the map
/// could give, and by itself would make the whole surface glow or turn it to metal.
pub(crate) fn go_without(material: &mut Material<usize>, slot: TextureSlot) {
    match slot {
        TextureSlot::Emissive => material.emissive = [0.0; 3],
        TextureSlot::MetallicRoughness => material.metallic = 0.0,
        _ => {}
    }
}

/// `image`, or the normals of its heights. `None` if those are flat.
async fn as_normal_map(
    context: &LoadContext,
    mut image: SceneTexture,
    bump: Bump,
) -> Result<Option<SceneTexture>> {
    restore_pixels(context, &mut image).await?;
    match Pixels::new(&image.texture, context.budget()) {
        Ok(pixels) if bump == Bump::Heights || pixels.is_grey() => {
            let normals = height_map::normal_map(&pixels, context.budget())?;
            Ok(normals.map(|normals| SceneTexture::new(image.name, normals)))
        }
        Err(error) if bump == Bump::Heights => Err(error),
        _ => Ok(Some(image)),
    }
}
