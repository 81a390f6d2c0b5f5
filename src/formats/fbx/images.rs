//! The images of a material, with their mapping and the options that an MTL file gives them.

use std::borrow::Cow;

use glam::{Vec2, Vec3};
use ufbx::MaterialMap;

use super::nodes::{rotation, vector};
use crate::base::{hash::FastMap, path::AssetPath};
use crate::geometry::polygons::uv_transform;
use crate::import::{
    TextureSet, Warnings, search,
    surface::{Channel, FLAT_NORMAL, Formula, Mapping},
    textures::Bump,
};
use crate::scene::{Omission, OmissionKind, TextureRole, Wrap};
use crate::source::bytes::Bytes;

/// Adds the first of some files that exists, as [`TextureSet::add_first_of`] does.
pub(crate) type AddImage<'a> =
    dyn Fn(&mut TextureSet, &str, Vec<AssetPath>, TextureRole) -> usize + 'a;

/// Where one material's images come from and go to.
pub(super) struct Images<'a> {
    pub material: &'a ufbx::Material,
    pub model: &'a AssetPath,
    pub textures: &'a mut TextureSet,
    pub embedded: &'a mut FastMap<usize, Bytes>,
    pub add_image: &'a AddImage<'a>,
    /// The names of those that have been added.
    pub used: Vec<String>,
}

/// The file behind a map, which may be under layers or shader nodes.
pub(super) fn file(map: &MaterialMap) -> Option<&ufbx::Texture> {
    let texture = map.texture.as_ref().filter(|_| map.texture_enabled)?;
    texture.file_textures.first().map(|file| &**file)
}

fn is_from_mtl(texture: &ufbx::Texture) -> bool {
    texture.element.scene.metadata.file_format == ufbx::FileFormat::Obj
}

fn path_of(texture: &ufbx::Texture) -> Cow<'_, str> {
    let paths = [&texture.relative_filename, &texture.absolute_filename, &texture.filename];
    let path = paths.into_iter().find(|path| !path.is_empty()).unwrap_or(&texture.element.name);
    if is_from_mtl(texture) {
        // The OBJ importer hands paths to the parser escaped.
        return percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    }
    Cow::Borrowed(path)
}

pub(super) fn file_name(texture: &ufbx::Texture) -> String {
    search::file_name(&path_of(texture)).to_owned()
}

/// An option of a map in an MTL file, without its dash.
pub(super) fn option<'a>(file: &'a ufbx::Texture, name: &str) -> Option<&'a ufbx::Prop> {
    file.element.props.find_prop(name).filter(|_| is_from_mtl(file))
}

/// The first two numbers of an option, with `default` for those that it lacks.
fn option_pair(file: &ufbx::Texture, name: &str, default: Vec2) -> Vec2 {
    let Some(option) = option(file, name) else { return default };
    let has_one = option.flags.has_any(ufbx::PropFlags::VALUE_REAL);
    let ufbx::Vec4 { x, y, .. } = option.value_vec4;
    Vec2::new(x as f32, if has_one { default.y } else { y as f32 })
}

/// The channel that `-imfchan` chooses.
pub(super) fn chosen_channel(file: &ufbx::Texture) -> Option<Channel> {
    Some(match &*option(file, "imfchan")?.value_str {
        "r" => Channel::At(0),
        "g" => Channel::At(1),
        "b" => Channel::At(2),
        "m" | "a" => Channel::At(3),
        _ => Channel::Luminance,
    })
}

impl Images<'_> {
    /// The colour that `file` gives, or `fallback` if it is missing.
    pub fn color(&mut self, file: &ufbx::Texture, fallback: Vec3) -> [Formula; 3] {
        [0, 1, 2].map(|at| {
            let channel = chosen_channel(file).unwrap_or(Channel::At(at));
            self.texel(file, TextureRole::Color, channel, fallback[at])
        })
    }

    /// The number that `file` gives, in `channel` unless it chooses one itself.
    pub fn number(&mut self, file: &ufbx::Texture, channel: Channel, fallback: f32) -> Formula {
        self.texel(file, TextureRole::Data, chosen_channel(file).unwrap_or(channel), fallback)
    }

    /// The texels of a normal map, which are made from `file` if that holds heights.
    pub fn normal(&mut self, file: &ufbx::Texture) -> [Formula; 3] {
        let image = self.add(file, TextureRole::Normal);
        self.textures.mark_bump_map(image, Bump::HeightsIfGrey);
        Formula::image(image, self.mapping(file), FLAT_NORMAL)
    }

    pub fn texel(
        &mut self,
        file: &ufbx::Texture,
        role: TextureRole,
        channel: Channel,
        fallback: f32,
    ) -> Formula {
        let role = match option(file, "colorspace").map(|it| &*it.value_str) {
            Some("srgb") => TextureRole::Color,
            Some("linear" | "raw") => TextureRole::Data,
            _ => role,
        };
        let [base, gain] = option_pair(file, "mm", Vec2::Y).to_array();
        let texel = Formula::texel(self.add(file, role), channel, self.mapping(file), 0.0);
        (texel * gain + base).or(fallback)
    }

    /// Names the material's textures that were not added.
    pub fn warn_of_unused(&self, warnings: &mut Warnings) {
        for input in &self.material.textures {
            let files = input.texture.file_textures.iter().map(|file| file_name(file));
            let procedural = input.texture.file_textures.is_empty();
            let unused = files.filter(|name| !self.used.contains(name));
            for name in unused.chain(procedural.then(|| input.texture.element.name.to_string())) {
                let material = &self.material.element.name;
                let input = &input.material_prop;
                let part = format!("material {material:?}: {input} map {name:?}");
                let cause = "maps of other inputs are left out";
                let omission = Omission::new(OmissionKind::Material, cause, &part);
                warnings.add_as(format_args!("{part} is left out"), omission);
            }
        }
    }

    fn add(&mut self, file: &ufbx::Texture, role: TextureRole) -> usize {
        let name = &file_name(file);
        self.used.push(name.clone());
        if !file.content.is_empty() {
            let content = self.embedded.entry(file.content.as_ptr().addr());
            let content = content.or_insert_with(|| file.content.to_vec().into());
            return self.textures.add_embedded(name, content.clone(), role);
        }
        let paths = search::image_candidates(self.model, self.model.join(&path_of(file)));
        (self.add_image)(self.textures, name, paths, role)
    }

    fn mapping(&self, file: &ufbx::Texture) -> Mapping {
        let ufbx::Transform { translation, rotation: turn, scale } = file.uv_transform;
        let offset = option_pair(file, "o", vector(translation).truncate().as_vec2());
        let scale = option_pair(file, "s", vector(scale).truncate().as_vec2());
        let clamps = option(file, "clamp").is_some_and(|option| option.value_int != 0);
        let mut mapping = Mapping {
            uv_set: self.uv_set(&file.uv_set).unwrap_or(0),
            transform: uv_transform(offset, rotation(turn).to_scaled_axis().z as f32, scale),
            ..Mapping::default()
        };
        mapping.sampler.wrap = [file.wrap_u, file.wrap_v].map(|wrap| {
            if clamps || wrap == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat }
        });
        mapping
    }

    /// The number of the set with this name, on the first mesh that uses the material.
    fn uv_set(&self, name: &str) -> Option<u32> {
        let mut users = self.material.element.connections_src.iter();
        let mesh = users.find_map(|user| ufbx::as_node(&user.dst)?.mesh.as_ref())?;
        Some(mesh.uv_sets.iter().position(|set| set.name == name)? as u32)
    }
}
