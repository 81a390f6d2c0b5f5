//! Phong, Lambert, MTL and the tools' PBR materials, as metallic-roughness ones.

use std::borrow::Cow;

use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;
use ufbx::{MaterialMap, ShaderType};

use super::nodes::{rotation, vector};
use crate::base::path::AssetPath;
use crate::geometry::polygons::uv_transform;
use crate::import::{ChannelSource, TextureSet, Warnings, search};
use crate::scene::{AlphaMode, Material, TextureBinding, TextureRole, TextureSlot, Wrap};
use crate::source::bytes::Bytes;

/// Adds the first of some files that exists, as [`TextureSet::add_first_of`] does.
pub(crate) type AddImage<'a> =
    dyn Fn(&mut TextureSet, &str, Vec<AssetPath>, TextureRole) -> usize + 'a;

/// Where a material's images come from and go to.
pub(super) struct Images<'a> {
    pub model: &'a AssetPath,
    pub textures: &'a mut TextureSet,
    pub embedded: &'a mut FxHashMap<usize, Bytes>,
    pub add_image: &'a AddImage<'a>,
}

fn number(map: &MaterialMap) -> Option<f32> {
    map.has_value.then_some(map.value_vec4.x as f32)
}

fn color(map: &MaterialMap) -> Option<Vec3> {
    let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
    let rgb = if map.value_components == 1 { [x; 3] } else { [x, y, z] };
    map.has_value.then(|| rgb.map(|channel| channel as f32).into())
}

/// The file behind a map, which may be under layers or shader nodes.
fn file(map: &MaterialMap) -> Option<&ufbx::Texture> {
    let texture = map.texture.as_ref().filter(|_| map.texture_enabled)?;
    texture.file_textures.first().map(|file| &**file)
}

fn path_of(texture: &ufbx::Texture) -> Cow<'_, str> {
    let paths = [&texture.relative_filename, &texture.absolute_filename, &texture.filename];
    let path = paths.into_iter().find(|path| !path.is_empty()).unwrap_or(&texture.element.name);
    match texture.element.scene.metadata.file_format {
        // The OBJ importer hands paths to the parser escaped.
        ufbx::FileFormat::Obj => percent_encoding::percent_decode_str(path).decode_utf8_lossy(),
        _ => Cow::Borrowed(path),
    }
}

fn file_name(texture: &ufbx::Texture) -> String {
    search::file_name(&path_of(texture)).to_owned()
}

#[cfg(feature = "unity")]
pub(super) fn color_file(material: &ufbx::Material) -> Option<String> {
    file(&material.pbr.base_color).map(file_name)
}

/// The material's values, without its textures.
pub(super) fn untextured(from: &ufbx::Material) -> Material<usize> {
    let pbr = &from.pbr;
    let alpha = opacity(from).clamp(0.0, 1.0);
    let tint = color(&pbr.base_color).unwrap_or(Vec3::ONE);
    let emission = color(&pbr.emission_color).unwrap_or_default();
    Material {
        name: from.element.name.to_string(),
        base_color: (tint * number(&pbr.base_factor).unwrap_or(1.0)).extend(alpha).into(),
        metallic: number(&pbr.metalness).unwrap_or(0.0).clamp(0.0, 1.0),
        roughness: roughness(from).clamp(0.0, 1.0),
        emissive: (emission * number(&pbr.emission_factor).unwrap_or(1.0)).into(),
        alpha_mode: if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
        double_sided: from.features.double_sided.enabled,
        unlit: from.features.unlit.enabled,
        ..Material::default()
    }
}

/// Binds the textures of `from` to its [`untextured`] `material`.
pub(super) fn textured(
    from: &ufbx::Material,
    mut material: Material<usize>,
    mut images: Images,
    warnings: &mut Warnings,
) -> Material<usize> {
    let pbr = &from.pbr;
    let base = file(&pbr.base_color);
    let emission = file(&pbr.emission_color);
    let opacity_map = [&pbr.opacity, &from.fbx.transparency_color, &from.fbx.transparency_factor];
    let opacity_map = opacity_map.into_iter().find_map(file);
    let normal = file(&pbr.normal_map).or(file(&from.fbx.bump));
    let occlusion = file(&pbr.ambient_occlusion);
    let metal = file(&pbr.metalness);
    let rough = file(&pbr.roughness);
    let gloss = file(&pbr.glossiness);

    // A texture takes the place of the value that it is connected to.

    if base.is_some() {
        material.base_color[..3].fill(number(&pbr.base_factor).unwrap_or(1.0));
    }
    if opacity_map.is_some() {
        material.base_color[3] = 1.0;
        material.alpha_mode = AlphaMode::Blend;
    }
    if emission.is_some() {
        material.emissive = [number(&pbr.emission_factor).unwrap_or(1.0); 3];
    }
    material.metallic = metal.map_or(material.metallic, |_| 1.0);
    material.roughness = rough.or(gloss).map_or(material.roughness, |_| 1.0);

    let mut add = |file: Option<_>, role| file.map(|file| images.add(file, role));
    let rgb =
        |texture: Option<usize>| [0, 1, 2].map(|at| texture.map(|it| ChannelSource::new(it, at)));
    let color = add(base, TextureRole::Color);
    // An opacity map that is the colour's own file means that file's alpha.
    let alpha = match color.filter(|_| base.map(file_name) == opacity_map.map(file_name)) {
        Some(color) => Some(ChannelSource::new(color, 3)),
        None => rgb(add(opacity_map, TextureRole::Data))[0],
    };
    let [green, ..] = rgb(add(rough.or(gloss), TextureRole::Data));
    let green = green.map(|source| ChannelSource { inverted: rough.is_none(), ..source });
    let [blue, ..] = rgb(add(metal, TextureRole::Data));
    let [r, g, b] = rgb(color);
    let mut inputs = Vec::new();
    for (slot, file) in [
        (TextureSlot::Normal, normal),
        (TextureSlot::Occlusion, occlusion),
        (TextureSlot::Emissive, emission),
    ] {
        let texture = file.map(|file| images.add(file, slot.role()));
        if let (TextureSlot::Normal, Some(texture)) = (slot, texture) {
            images.textures.mark_bump_map(texture);
        }
        inputs.push((slot, file, texture));
    }
    for (slot, file, recipe) in [
        (TextureSlot::BaseColor, base.or(opacity_map), [r, g, b, alpha]),
        (TextureSlot::MetallicRoughness, rough.or(gloss).or(metal), [None, green, blue, None]),
    ] {
        inputs.push((slot, file, images.textures.pack(slot, recipe)));
    }
    let bound =
        inputs.into_iter().filter_map(|(slot, file, it)| Some(binding(from, file?, slot, it?)));
    material.textures = bound.collect();

    let used = [base, opacity_map, normal, occlusion, emission, metal, rough.or(gloss)];
    let used = used.map(|file| file.map(file_name));
    for input in &from.textures {
        let files = input.texture.file_textures.iter().map(|file| file_name(file));
        let procedural = input.texture.file_textures.is_empty();
        let unused = files.filter(|name| !used.iter().flatten().any(|used| used == name));
        for name in unused.chain(procedural.then(|| input.texture.element.name.to_string())) {
            let material = &from.element.name;
            let input = &input.material_prop;
            warnings.add(format_args!("material {material:?}: {input} map {name:?} is left out"));
        }
    }
    material
}

fn roughness(from: &ufbx::Material) -> f32 {
    let props = &from.element.props;
    let given = number(&from.pbr.roughness);
    // An MTL file's exponent runs to 1000, where FBX's runs to 100.
    let exponent = props.find_prop("Ns").filter(|_| props.find_prop("Pr").is_none());
    let of_exponent = exponent.map(|exponent| 1.0 - (exponent.value_vec4.x.max(0.0) / 1e3).sqrt());
    of_exponent.map(|roughness| roughness as f32).or(given).unwrap_or(1.0)
}

fn opacity(from: &ufbx::Material) -> f32 {
    let property = |name| from.element.props.find_prop(name).map(|it| it.value_vec4.x as f32);
    if let Some(opacity) = color(&from.pbr.opacity) {
        return opacity.max_element();
    }
    let transparency = match from.shader_type {
        ShaderType::WavefrontMtl => property("Tr").unwrap_or(0.0),
        _ => property("Opacity").map(|opacity| 1.0 - opacity).unwrap_or_else(|| {
            let tint = color(&from.fbx.transparency_color).unwrap_or(Vec3::ONE);
            number(&from.fbx.transparency_factor).unwrap_or(0.0) * tint.element_sum() / 3.0
        }),
    };
    // Exporters disagree on whether 1 is opaque or clear. No artist wants an invisible surface, so
    // full transparency is read as opaque.
    if transparency >= 1.0 { 1.0 } else { 1.0 - transparency }
}

fn binding(
    material: &ufbx::Material,
    file: &ufbx::Texture,
    slot: TextureSlot,
    index: usize,
) -> TextureBinding<usize> {
    let mut binding = TextureBinding::new(slot, index);
    let pair = |v| vector(v).truncate().as_vec2();
    let ufbx::Transform { translation, rotation: uv_rotation, scale } = file.uv_transform;
    let mut offset = pair(translation);
    let mut scale = pair(scale);
    let mut clamps = [file.wrap_u, file.wrap_v].map(|wrap| wrap == ufbx::WrapMode::Clamp);
    if material.shader_type == ShaderType::WavefrontMtl {
        let option = |name| file.element.props.find_prop(name);
        let pair = |option: &ufbx::Prop, unset: f32| {
            let only_u = option.flags.has_any(ufbx::PropFlags::VALUE_REAL);
            let ufbx::Vec4 { x, y, .. } = option.value_vec4;
            Vec2::new(x as f32, if only_u { unset } else { y as f32 })
        };
        offset = option("o").map_or(Vec2::ZERO, |option| pair(option, 0.0));
        scale = option("s").map_or(Vec2::ONE, |option| pair(option, 1.0));
        clamps = [option("clamp").is_some_and(|option| option.value_int != 0); 2];
        let strength = option("bm").filter(|_| slot == TextureSlot::Normal);
        binding.strength = strength.map_or(1.0, |option| option.value_vec4.x as f32);
    }
    binding.transform =
        uv_transform(offset, rotation(uv_rotation).to_scaled_axis().z as f32, scale);
    binding.sampler.wrap = clamps.map(|clamps| if clamps { Wrap::Clamp } else { Wrap::Repeat });
    binding.uv_set = uv_set(material, &file.uv_set).unwrap_or(0);
    binding
}

/// The number of the set with this name, on the first mesh that uses the material.
fn uv_set(material: &ufbx::Material, name: &str) -> Option<u32> {
    let mut users = material.element.connections_src.iter();
    let mesh = users.find_map(|user| ufbx::as_node(&user.dst)?.mesh.as_ref())?;
    Some(mesh.uv_sets.iter().position(|set| set.name == name)? as u32)
}

impl Images<'_> {
    fn add(&mut self, file: &ufbx::Texture, role: TextureRole) -> usize {
        let name = &file_name(file);
        if !file.content.is_empty() {
            let content = self.embedded.entry(file.content.as_ptr().addr());
            let content = content.or_insert_with(|| file.content.to_vec().into());
            return self.textures.add_embedded(name, content.clone(), role);
        }
        let paths = search::image_candidates(self.model, self.model.join(&path_of(file)));
        (self.add_image)(self.textures, name, paths, role)
    }
}
