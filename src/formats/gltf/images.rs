//! Textures: which image each one takes, and how it is sampled.

use gltf::json::texture as gl;
use serde::Deserialize;

use super::{
    Builder,
    accessor::File,
    extensions::{IMAGE_SOURCES, TEXTURE_TRANSFORM},
    json::{self, Int, OptionalIndex, TextureInfo, Uri, item},
    uri::{Location, is_data, locate},
};
use crate::base::{
    error::{Error, Result},
    hash::{FastMap, FastSet},
};

use crate::import::TextureSet;
use crate::load::context::LoadContext;
use crate::scene::{Filter, Sampler, TextureBinding, TextureRole, TextureSlot, UvTransform, Wrap};

/// The file's images, each decoding from [`Self::start_all`] on.
pub(super) struct Images<'a> {
    file: &'a File<'a>,
    context: &'a LoadContext,
    names: Vec<String>,

    /// The index in the texture set of an image in a role.
    started: FastMap<(usize, TextureRole), usize>,
    /// Until `finish`, the texture index of a binding points into this list.
    uses: Vec<TextureUse>,
    use_of: FastMap<(usize, TextureRole), usize>,
}

/// A texture in a role.
struct TextureUse {
    role: TextureRole,
    image: usize,
    /// The images to fall back on, the best last.
    fallbacks: Vec<usize>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Transform {
    offset: Option<[f32; 2]>,
    rotation: Option<f32>,
    scale: Option<[f32; 2]>,
    tex_coord: Option<Int>,
}

impl<'a> Images<'a> {
    pub fn new(file: &'a File, context: &'a LoadContext) -> Self {
        Self {
            file,
            context,
            names: names(&file.document.images),
            started: FastMap::default(),
            uses: Vec::new(),
            use_of: FastMap::default(),
        }
    }

    /// `None`, with a warning, if `info` leads to no image.
    pub fn bind(
        &mut self,
        builder: &mut Builder,
        slot: TextureSlot,
        info: &TextureInfo,
    ) -> Option<TextureBinding<usize>> {
        let texture = info.index.0?;
        let binding = self.binding(slot, texture, info);
        binding.inspect_err(|error| leave_out(builder, texture, error)).ok()
    }

    fn binding(
        &mut self,
        slot: TextureSlot,
        texture: usize,
        info: &TextureInfo,
    ) -> Result<TextureBinding<usize>> {
        let document = self.file.document;
        let sampler = item("texture", &document.textures, texture)?.sampler.0;
        let sampler =
            sampler.map(|index| item("sampler", &document.samplers, index)).transpose()?;
        let transform: Transform = info.extensions.get(TEXTURE_TRANSFORM)?.unwrap_or_default();
        Ok(TextureBinding {
            slot,
            texture: self.use_texture(texture, slot.role())?,
            uv_set: transform.tex_coord.or(info.tex_coord.0.map(Int)).map_or(0, Int::code),
            transform: UvTransform {
                offset: transform.offset.unwrap_or([0.0; 2]),
                rotation: transform.rotation.unwrap_or(0.0),
                scale: transform.scale.unwrap_or([1.0; 2]),
            },
            sampler: sampler.map(self::sampler).unwrap_or_default(),
            strength: info.scale.or(info.strength).unwrap_or(1.0),
        })
    }

    fn use_texture(&mut self, index: usize, role: TextureRole) -> Result<usize> {
        if let Some(&known) = self.use_of.get(&(index, role)) {
            return Ok(known);
        }
        let mut fallbacks = sources(&self.file.document.textures[index])?;
        for &image in &fallbacks {
            item("image", &self.names, image)?;
        }
        let image = fallbacks.pop().ok_or_else(|| Error::malformed("it has no image to read"))?;
        self.use_of.insert((index, role), self.uses.len());
        self.uses.push(TextureUse { role, image, fallbacks });
        Ok(self.uses.len() - 1)
    }

    fn start(&mut self, builder: &mut Builder, index: usize, role: TextureRole) -> usize {
        if let Some(&known) = self.started.get(&(index, role)) {
            return known;
        }
        let set_index = self.add_to(&mut builder.textures, index, role);
        self.started.insert((index, role), set_index);
        set_index
    }

    /// Adds the image `index` of the file to `textures`, and returns its index there.
    pub fn add_to(&self, textures: &mut TextureSet, index: usize, role: TextureRole) -> usize {
        let image = &self.file.document.images[index];
        let name = &self.names[index];
        let location = match (image.buffer_view.0, &image.uri) {
            (Some(view), _) => self.file.view(view).map(Location::Inline),
            (None, Some(Uri(uri))) => locate(uri, self.context.path()),
            (None, None) => Err(Error::malformed("it has neither a URI nor a buffer view")),
        };
        match location {
            Ok(Location::Inline(bytes)) => textures.add_embedded(name, bytes, role),
            Ok(Location::Files(paths)) => textures.add_first_of(name, paths, role),
            Err(error) => textures.add_decoded(name, Err(error)),
        }
    }

    /// Starts the images that materials have asked for. Those of the other textures start as
    /// colours: an extension that only the user knows may refer to them.
    pub fn start_all(&mut self, builder: &mut Builder) {
        let used: FastSet<_> = self.use_of.keys().map(|(texture, _)| *texture).collect();
        let asked_for: FastSet<_> = self.uses.iter().map(|it| it.image).collect();
        for (index, texture) in self.file.document.textures.iter().enumerate() {
            let best = sources(texture).ok().and_then(|mut sources| sources.pop());
            if !used.contains(&index)
                && best.is_some_and(|image| !asked_for.contains(&image))
                && let Err(error) = self.use_texture(index, TextureRole::Color)
            {
                leave_out(builder, index, &error);
            }
        }
        for index in 0..self.uses.len() {
            self.start(builder, self.uses[index].image, self.uses[index].role);
        }
    }

    /// Picks the best image of each texture that loads, and points the builder's materials at it.
    pub async fn finish(mut self, builder: &mut Builder) {
        let mut set_indices = Vec::new();
        for TextureUse { role, image, mut fallbacks } in std::mem::take(&mut self.uses) {
            let mut set_index = self.start(builder, image, role);
            while let Some(fallback) = fallbacks.pop()
                && !builder.textures.wait_for(set_index).await
            {
                set_index = self.start(builder, fallback, role);
            }
            set_indices.push(set_index);
        }
        for binding in
            builder.bundle.materials.iter_mut().flat_map(|material| &mut material.textures)
        {
            binding.texture = set_indices[binding.texture];
        }
    }
}

fn leave_out(builder: &mut Builder, texture: usize, error: &Error) {
    builder.warnings.failed(format_args!("texture {texture}"), error);
}

/// The images of `texture` that this build decodes, the best last.
fn sources(texture: &json::Texture) -> Result<Vec<usize>> {
    #[derive(Deserialize)]
    struct Source {
        #[serde(default)]
        source: OptionalIndex,
    }

    let mut images = Vec::from_iter(texture.source.0);
    for name in IMAGE_SOURCES.iter().rev() {
        images.extend(texture.extensions.get::<Source>(name)?.and_then(|other| other.source.0));
    }
    Ok(images)
}

/// A different name for each image: its own, else its file's, else its index.
fn names(images: &[json::Image]) -> Vec<String> {
    let mut taken = FastSet::default();
    let names = images.iter().enumerate().map(|(i, image)| {
        let file = image.uri.as_ref().map(|uri| &*uri.0).filter(|uri| !is_data(uri));
        let file = file.map(|uri| percent_encoding::percent_decode_str(uri).decode_utf8_lossy());
        let given = image.name.clone().filter(|name| !name.is_empty()).or(file.map(Into::into));
        let mut name = given.unwrap_or_else(|| format!("image {i}"));
        while !taken.insert(name.clone()) {
            name = format!("{name} ({i})");
        }
        name
    });
    names.collect()
}

fn sampler(sampler: &json::Sampler) -> Sampler {
    let code = |index: OptionalIndex| index.0.map_or(0, |code| Int(code).code());
    let wrap = |index| match code(index) {
        gl::CLAMP_TO_EDGE => Wrap::Clamp,
        gl::MIRRORED_REPEAT => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    let filters = |index| match code(index) {
        gl::NEAREST => (Filter::Nearest, None),
        gl::LINEAR => (Filter::Linear, None),
        gl::NEAREST_MIPMAP_NEAREST => (Filter::Nearest, Some(Filter::Nearest)),
        gl::NEAREST_MIPMAP_LINEAR => (Filter::Nearest, Some(Filter::Linear)),
        gl::LINEAR_MIPMAP_NEAREST => (Filter::Linear, Some(Filter::Nearest)),
        _ => (Filter::Linear, Some(Filter::Linear)),
    };
    let (mag_filter, _) = filters(sampler.mag_filter);
    let (min_filter, mip_filter) = filters(sampler.min_filter);
    Sampler { wrap: [sampler.wrap_s, sampler.wrap_t].map(wrap), mag_filter, min_filter, mip_filter }
}
