//! UsdPreviewSurface networks.

use std::rc::Rc;

use openusd::sdf::{AssetPath, Path, Value};
use rustc_hash::FxHashMap;

use super::{
    prim::{Prim, floats, text},
    stage_error,
    walk::Importer,
};
use crate::base::error::Result;
use crate::geometry::polygons;
use crate::import::ChannelSource;
use crate::scene::{
    AlphaMode, Clearcoat, Material, TextureBinding, TextureRole, TextureSlot, UvTransform, Wrap,
};

/// The longest chain of connections that is followed; this also ends a cycle.
const MAX_CONNECTIONS: usize = 32;

/// The surface's address, the sets that its textures use, the colour's bits and two flags.
pub(super) type MaterialKey = (usize, Vec<u32>, [u32; 4], [bool; 2]);

/// The surface at each material's path; `None` is for prims that are bound to no material.
pub(super) type Surfaces = FxHashMap<Option<Path>, Rc<Surface>>;

/// A material without the parts that depend on the mesh.
pub(super) struct Surface {
    material: Material<usize>,
    /// For each of the material's textures, the primvar that it is sampled with.
    uv_primvars: Vec<Option<String>>,
    /// The attribute that gives the base colour, if a mesh's own does.
    pub color_primvar: Option<String>,
}

/// What a mesh adds to a [`Surface`].
pub(super) struct MeshAppearance<'a> {
    pub double_sided: bool,
    pub uv_sets: &'a [String],
    /// The base colour, in place of the surface's.
    pub tint: Option<[f32; 4]>,
    pub blends: bool,
}

/// Where an input gets its value.
#[derive(Default)]
struct Input {
    value: Option<Value>,
    /// The shader that it is connected to, its id and the output's name.
    shader: Option<(Prim, String, String)>,
}

impl Input {
    fn of(prim: &Prim, name: &str) -> Result<Self> {
        let mut input = Self::default();
        let mut prim = prim.clone();
        let mut name = name.to_owned();
        for _ in 0..MAX_CONNECTIONS {
            let Some(attribute) = prim.attribute(&name) else { break };
            input.value = prim.value(&name)?.or(input.value);
            let connections = attribute.connections().map_err(stage_error)?;
            let Some((path, port)) = connections.first().and_then(Path::split_property) else {
                break;
            };
            prim = Prim::new(prim.usd.stage(), path)?;
            name = port.to_owned();
            if let Some(output) = name.strip_prefix("outputs:").filter(|_| prim.has("info:id")) {
                let id = prim.text("info:id")?.unwrap_or_default();
                // MaterialX has the same nodes under longer names.
                input.shader =
                    Some((prim, id.trim_start_matches("ND_").to_owned(), output.to_owned()));
                break;
            }
        }
        Ok(input)
    }

    fn shader(&self, id: &str) -> Option<&Prim> {
        self.shader.as_ref().filter(|shader| shader.1.starts_with(id)).map(|shader| &shader.0)
    }
}

/// The numbers of an input, as far as it has them, and `default` for the rest.
fn constant<const N: usize>(prim: &Prim, name: &str, default: [f32; N]) -> Result<[f32; N]> {
    Ok(filled(Input::of(prim, name)?.value, default))
}

fn filled<const N: usize>(value: Option<Value>, mut default: [f32; N]) -> [f32; N] {
    for (slot, it) in default.iter_mut().zip(value.map(floats).unwrap_or_default()) {
        *slot = it;
    }
    default
}

/// An input of the surface: a factor, times a texture if it has one.
struct SurfaceInput<const N: usize> {
    factor: [f32; N],
    map: Option<TextureInput>,
    primvar: Option<String>,
}

struct TextureInput {
    shader: Prim,
    file: AssetPath,
    /// The channel that a scalar output gives; `None` for all colours.
    channel: Option<usize>,
    /// For each channel of the input, whether the texture's is taken from 1.
    inverted: [bool; 3],
}

impl Importer<'_> {
    /// The material at `path`; with none, one that shows the display colour.
    pub fn surface(&mut self, path: Option<&Path>) -> Result<Rc<Surface>> {
        let key = path.cloned();
        if let Some(known) = self.surfaces.get(&key) {
            return Ok(known.clone());
        }
        // Each instance has its own path to a material of the prototype.
        let shared = path.map(|path| self.stage.prim(path).prim_in_prototype()).transpose();
        let surface = match shared.map_err(stage_error)?.flatten() {
            Some(prim) if Some(prim.path()) != path => self.surface(Some(prim.path()))?,
            _ => Rc::new(self.read_surface(path)?),
        };
        self.surfaces.insert(key, surface.clone());
        Ok(surface)
    }

    pub fn material(&mut self, surface: &Rc<Surface>, appearance: MeshAppearance) -> Result<usize> {
        let set_of = |name: &Option<String>| {
            appearance.uv_sets.iter().position(|set| Some(set) == name.as_ref())
        };
        let sets: Vec<_> =
            surface.uv_primvars.iter().map(|name| set_of(name).unwrap_or(0) as u32).collect();
        let mut color = surface.material.base_color;
        if let Some([r, g, b, a]) = appearance.tint {
            color = [r, g, b, a * color[3]];
        }
        let blends = appearance.blends || appearance.tint.is_some_and(|tint| tint[3] < 1.0);
        let key = (
            Rc::as_ptr(surface).addr(),
            sets.clone(),
            color.map(f32::to_bits),
            [appearance.double_sided, blends],
        );
        if let Some(known) = self.builder.find_material(&key) {
            return Ok(known);
        }
        let mut material = surface.material.clone();
        material.base_color = color;
        material.double_sided = appearance.double_sided;
        if blends && material.alpha_mode == AlphaMode::Opaque {
            material.alpha_mode = AlphaMode::Blend;
        }
        for (binding, set) in material.textures.iter_mut().zip(sets) {
            binding.uv_set = set;
        }
        self.builder.add_material(key, material)
    }

    fn read_surface(&mut self, path: Option<&Path>) -> Result<Surface> {
        let base_color = [0.5, 0.5, 0.5, 1.0];
        let mut surface = Surface {
            material: Material { base_color, metallic: 0.0, roughness: 0.5, ..Material::default() },
            uv_primvars: Vec::new(),
            color_primvar: Some("primvars:displayColor".into()),
        };
        let Some(path) = path else { return Ok(surface) };
        let prim = Prim::new(self.stage, path.clone())?;
        surface.material.name = prim.name().into();
        for output in ["outputs:surface", "outputs:mtlx:surface"] {
            if let Some(shader) = Input::of(&prim, output)?.shader("UsdPreviewSurface") {
                self.read_preview(shader, &mut surface).map_err(|error| shader.error(error))?;
                return Ok(surface);
            }
        }
        self.builder
            .warnings
            .add_grouped("materials with no UsdPreviewSurface show the display colour", path);
        Ok(surface)
    }

    fn read_preview(&mut self, shader: &Prim, surface: &mut Surface) -> Result<()> {
        let color = self.surface_input(shader, "diffuseColor", [0.18; 3])?;
        let opacity = self.surface_input(shader, "opacity", [1.0])?;
        let roughness = self.surface_input(shader, "roughness", [0.5])?;
        let metallic = self.surface_input(shader, "metallic", [0.0])?;
        let emissive = self.surface_input(shader, "emissiveColor", [0.0; 3])?;
        let occlusion = self.surface_input(shader, "occlusion", [1.0])?;
        let normal = self.surface_input(shader, "normal", [0.0, 0.0, 1.0])?;
        let [r, g, b] = color.factor;
        let [alpha] = opacity.factor;
        let material = &mut surface.material;
        material.base_color = [r, g, b, alpha];
        material.emissive = emissive.factor;
        [material.roughness] = roughness.factor;
        [material.metallic] = metallic.factor;
        material.alpha_mode = match constant(shader, "inputs:opacityThreshold", [0.0])? {
            [cutoff] if cutoff > 0.0 => AlphaMode::Mask(cutoff),
            _ if alpha < 1.0 || opacity.map.is_some() => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        };
        surface.color_primvar = color.primvar.map(|name| format!("primvars:{name}"));
        fn rgb(map: &Option<TextureInput>) -> [Option<&TextureInput>; 4] {
            [map.as_ref(), map.as_ref(), map.as_ref(), None]
        }
        let [r, g, b, _] = rgb(&color.map);
        let slots = [
            (TextureSlot::BaseColor, [r, g, b, opacity.map.as_ref()]),
            (
                TextureSlot::MetallicRoughness,
                [None, roughness.map.as_ref(), metallic.map.as_ref(), None],
            ),
            (TextureSlot::Normal, rgb(&normal.map)),
            (TextureSlot::Occlusion, [occlusion.map.as_ref(), None, None, None]),
            (TextureSlot::Emissive, rgb(&emissive.map)),
        ];
        for (slot, maps) in slots {
            self.bind_maps(slot, maps, surface)?;
        }
        let coat = self.surface_input(shader, "clearcoat", [0.0])?;
        let coat_roughness = self.surface_input(shader, "clearcoatRoughness", [0.01])?;
        let [factor] = coat.factor;
        let [roughness] = coat_roughness.factor;
        if factor > 0.0 {
            surface.material.clearcoat = Some(Clearcoat { factor, roughness });
            self.bind_maps(TextureSlot::Clearcoat, [coat.map.as_ref(), None, None, None], surface)?;
            let maps = [None, coat_roughness.map.as_ref(), None, None];
            self.bind_maps(TextureSlot::ClearcoatRoughness, maps, surface)?;
        }
        [surface.material.ior] = constant(shader, "inputs:ior", [1.5])?;
        for name in ["inputs:displacement", "inputs:useSpecularWorkflow"] {
            let input = Input::of(shader, name)?;
            if input.shader.is_some() || filled(input.value, [0.0]) != [0.0] {
                self.builder
                    .warnings
                    .add_grouped(format_args!("{name} is left out"), shader.path());
            }
        }
        Ok(())
    }

    fn surface_input<const N: usize>(
        &mut self,
        shader: &Prim,
        name: &str,
        default: [f32; N],
    ) -> Result<SurfaceInput<N>> {
        let mut input = Input::of(shader, &format!("inputs:{name}"))?;
        let mut surface_input =
            SurfaceInput { factor: filled(input.value.take(), default), map: None, primvar: None };
        let Some((source, id, output)) = input.shader else { return Ok(surface_input) };
        if id.starts_with("UsdPrimvarReader") {
            surface_input.factor = constant(&source, "inputs:fallback", surface_input.factor)?;
            surface_input.primvar = Input::of(&source, "inputs:varname")?.value.and_then(text);
            if name != "diffuseColor" && surface_input.primvar.as_deref() != Some("displayOpacity")
            {
                self.builder
                    .warnings
                    .add_grouped("primvars feed only the colour of a material", source.path());
            }
            return Ok(surface_input);
        }
        let file = Input::of(&source, "inputs:file")?.value.and_then(Value::try_as_asset_path);
        let Some(file) = file.filter(|file| id.starts_with("UsdUVTexture") && !file.is_empty())
        else {
            self.builder.warnings.add_grouped(
                format_args!("{id} shaders that read no image are left out"),
                source.path(),
            );
            return Ok(surface_input);
        };
        if file.asset_path().contains("<UDIM>") {
            self.builder
                .warnings
                .add_grouped("UDIM tiles after the first are left out", source.path());
        }
        let channel = ["r", "g", "b", "a"].iter().position(|known| *known == output);
        let scale = constant(&source, "inputs:scale", [1.0; 4])?;
        let bias = constant(&source, "inputs:bias", [0.0; 4])?;
        let mut inverted = [false; 3];
        for (index, factor) in surface_input.factor.iter_mut().enumerate() {
            let scale = scale[channel.unwrap_or(index)];
            let bias = bias[channel.unwrap_or(index)];
            *factor = scale.abs();
            inverted[index] = scale < 0.0;
            // A normal map's bias only centres it, and `1 - x` is an inversion.
            if name != "normal" && bias != (-scale).max(0.0) {
                self.builder
                    .warnings
                    .add_grouped("the bias of textures is left out", source.path());
            }
        }
        surface_input.map = Some(TextureInput { shader: source, file, channel, inverted });
        Ok(surface_input)
    }

    /// Binds one texture whose channels come from `maps`. It is sampled as the first of them is.
    fn bind_maps(
        &mut self,
        slot: TextureSlot,
        maps: [Option<&TextureInput>; 4],
        surface: &mut Surface,
    ) -> Result<()> {
        let Some(first) = maps.iter().flatten().next() else { return Ok(()) };
        let is_colour = |index| index < 3 && slot.role() != TextureRole::Data;
        let recipe = [0, 1, 2, 3].map(|index| {
            let map = maps[index]?;
            let own = if is_colour(index) { index } else { 0 };
            let texture = self.files.image(&map.file, slot.role(), &mut self.builder.textures);
            Some(ChannelSource {
                inverted: map.inverted[own],
                ..ChannelSource::new(texture, map.channel.unwrap_or(own))
            })
        });
        let Some(texture) = self.builder.textures.pack(slot, recipe) else { return Ok(()) };
        let mut binding = TextureBinding::new(slot, texture);
        for (wrap, name) in binding.sampler.wrap.iter_mut().zip(["inputs:wrapS", "inputs:wrapT"]) {
            *wrap = match Input::of(&first.shader, name)?.value.and_then(text).as_deref() {
                Some("clamp" | "black") => Wrap::Clamp,
                Some("mirror") => Wrap::Mirror,
                _ => Wrap::Repeat,
            };
        }
        let mut coordinates = Input::of(&first.shader, "inputs:st")?;
        if let Some(transform) = coordinates.shader("UsdTransform2d") {
            binding.transform = uv_transform(transform)?;
            coordinates = Input::of(transform, "inputs:in")?;
        }
        let reader = coordinates.shader("UsdPrimvarReader");
        let name = reader.map(|reader| Input::of(reader, "inputs:varname")).transpose()?;
        surface.uv_primvars.push(name.and_then(|name| name.value).and_then(text));
        surface.material.textures.push(binding);
        Ok(())
    }
}

/// The same transform for coordinates whose V points down.
fn uv_transform(shader: &Prim) -> Result<UvTransform> {
    let scale = constant(shader, "inputs:scale", [1.0; 2])?;
    let rotation = constant(shader, "inputs:rotation", [0.0])?[0].to_radians();
    let offset = constant(shader, "inputs:translation", [0.0; 2])?;
    Ok(polygons::uv_transform(offset.into(), rotation, scale.into()))
}
