//! Materials. Other shaders than Standard and URP's mostly name their properties as those do.

use glam::Vec2;
use rustc_hash::FxHashMap;

use super::{
    importer::Importer,
    model::is_model,
    object::Reference,
    project::{self, Guid, meta_of},
    yaml::Yaml,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::geometry::polygons::uv_transform;
use crate::import::ChannelSource;
use crate::scene::{
    AlphaMode, Filter, Material, Sampler, TextureBinding, TextureSlot, Wrap, srgb_to_linear,
};

pub(super) const CLASS: u32 = 21;
/// The id of the material in a `.mat` file.
pub(super) const MAIN_ID: i64 = 2_100_000;

const URP_LIT: Guid = 0x933532a4fcc9baf4fa0491de14d08ed7;
const URP_SIMPLE_LIT: Guid = 0x8d2bb70cbf9db8d4da26e15b26e74248;
const URP_UNLIT: Guid = 0x650dd9526735d5b46b79224bc6e94025;

/// A material's properties by name, with those of the materials that it is a variant of.
#[derive(Default)]
struct Properties {
    name: String,
    shader: Option<Reference>,
    keywords: Vec<String>,
    values: FxHashMap<String, Yaml>,
}

impl Properties {
    /// Adds what is not set yet.
    fn inherit(&mut self, fields: &Yaml) {
        for (_, list) in fields["m_SavedProperties"].members() {
            // `name: value` since 2017; before, `first` and `second`, under `data` at first.
            for entry in list.items().iter().chain(list.members().iter().map(|(_, entry)| entry)) {
                let (name, value) = match entry.members() {
                    [(name, value)] => (name.as_str(), value),
                    _ => (entry["first"]["name"].text(), &entry["second"]),
                };
                self.values.entry(name.to_owned()).or_insert_with(|| value.clone());
            }
        }
    }

    fn number(&self, name: &str) -> Option<f32> {
        self.values.get(name)?.number().map(|number| number as f32)
    }

    fn color(&self, name: &str) -> Option<[f32; 4]> {
        Some(self.values.get(name)?.floats(["r", "g", "b", "a"], 1.0))
    }

    fn has_keyword(&self, keyword: &str) -> bool {
        self.keywords.iter().any(|known| known == keyword)
    }

    fn has_texture(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|value| value["m_Texture"].id() != 0)
    }

    fn built_in_shader(&self) -> Option<i64> {
        self.shader.as_ref()?.built_in()
    }

    /// Whether it uses URP's property names. A material keeps the properties of its earlier
    /// shaders.
    fn is_scriptable(&self) -> bool {
        self.built_in_shader().is_none() && self.values.contains_key("_BaseColor")
    }

    fn alpha_mode(&self) -> AlphaMode {
        let is = |name, value| self.number(name) == Some(value);
        let (masks, blends) = match self.built_in_shader() {
            Some(10750 | 30) => (false, true),
            Some(10751 | 51) => (true, false),
            _ if self.is_scriptable() => (is("_AlphaClip", 1.0), is("_Surface", 1.0)),
            _ => (is("_Mode", 1.0), is("_Mode", 2.0) || is("_Mode", 3.0)),
        };
        match (masks, blends) {
            (_, true) => AlphaMode::Blend,
            (true, _) => AlphaMode::Mask(self.number("_Cutoff").unwrap_or(0.5)),
            _ => AlphaMode::Opaque,
        }
    }

    /// `mapped` tells whether smoothness comes from a texture.
    fn smoothness(&self, mapped: bool) -> f32 {
        let standard = if mapped { "_GlossMapScale" } else { "_Glossiness" };
        let name = if self.is_scriptable() { "_Smoothness" } else { standard };
        self.number(name)
            .or(self.number("_Smoothness"))
            .unwrap_or(f32::from(mapped))
            .clamp(0.0, 1.0)
    }

    fn is_metallic(&self) -> bool {
        self.built_in_shader() != Some(45) && self.number("_WorkflowMode") != Some(0.0)
    }

    fn untextured(&self) -> Material<usize> {
        let scriptable = self.is_scriptable();
        let tint = self.color(if scriptable { "_BaseColor" } else { "_Color" });
        // The unlit shaders with a texture have no colour.
        let tint = tint.filter(|_| !matches!(self.built_in_shader(), Some(10750..=10752)));
        let [r, g, b, alpha] = tint.unwrap_or([1.0; 4]);
        let [r, g, b] = [r, g, b].map(srgb_to_linear);
        let emission = self.color("_EmissionColor").filter(|_| self.has_keyword("_EMISSION"));
        let [emission @ .., _] = emission.unwrap_or_default();
        let metallic = self.number("_Metallic").filter(|_| self.is_metallic());
        Material {
            name: self.name.clone(),
            base_color: [r, g, b, alpha],
            metallic: metallic.unwrap_or(0.0).clamp(0.0, 1.0),
            roughness: 1.0 - self.smoothness(false),
            emissive: if scriptable { emission } else { emission.map(srgb_to_linear) },
            alpha_mode: self.alpha_mode(),
            double_sided: self.built_in_shader().is_none() && self.number("_Cull") == Some(0.0),
            unlit: matches!(self.built_in_shader(), Some(10750..=10755))
                || matches!(self.shader, Some(Reference::Guid(URP_UNLIT, _))),
            ..Material::default()
        }
    }

    fn is_known(&self) -> bool {
        matches!(self.built_in_shader(), Some(45 | 46 | 10750..=10755))
            || matches!(self.shader, Some(Reference::Guid(URP_LIT | URP_SIMPLE_LIT | URP_UNLIT, _)))
    }
}

impl Importer {
    /// Returns a material's index in the bundle. If it cannot be read, warns and gives the default.
    pub async fn material(&mut self, reference: Option<&Reference>) -> Result<usize> {
        let Some(reference) = reference.filter(|it| it.built_in().is_none()) else {
            return Ok(self.builder.default_material());
        };
        if let Some(known) = self.builder.find_material(reference) {
            return Ok(known);
        }
        let read = self.read_material(reference).await;
        Ok(match self.builder.warnings.tolerate("a material", read)? {
            Some(index) => index,
            None => self.builder.use_default_material_for(reference.clone()),
        })
    }

    async fn read_material(&mut self, reference: &Reference) -> Result<usize> {
        let (path, id) = self.locate(reference).await?;
        if !is_model(&path) {
            let properties = self.properties(path.clone(), id).await?;
            return self.convert_material(reference, &properties, &path).await;
        }
        let model = self.model(&path).await.map_err(|error| error.in_file(&path))?;
        let index = match reference {
            Reference::InModel(_, index) => Some(index),
            _ => model.material_ids.get(&id),
        };
        // The editor makes up a material for faces that have none.
        if index.is_none() && model.has_faces_without_material {
            return Ok(self.builder.use_default_material_for(reference.clone()));
        }
        let absent = Error::new(ErrorKind::NotFound, format_args!("it has no material {id}"));
        let index = *index.ok_or(absent.in_file(&path))?;
        let project = &self.project;
        model.document.add_material(
            index,
            reference.clone(),
            &path,
            &|textures, name, paths, role| project.add_image(textures, name, paths, role),
            &mut self.builder,
        )
    }

    async fn properties(&mut self, mut path: AssetPath, mut id: i64) -> Result<Properties> {
        let mut properties = Properties::default();
        for depth in 0.. {
            self.project.context.limits().check_nesting(depth)?;
            let fields =
                self.fields(&path, id, CLASS).await.map_err(|error| error.in_file(&path))?;
            if depth == 0 {
                let old = fields["m_ShaderKeywords"].text().split_whitespace();
                let lists = ["m_ValidKeywords", "m_ShaderKeywords"].map(|key| fields[key].items());
                let keywords = lists.into_iter().flatten().map(Yaml::text).chain(old);
                properties.keywords = keywords.map(Into::into).collect();
                properties.name = fields["m_Name"].text().into();
                properties.shader = Reference::parse(&fields["m_Shader"], &path);
            }
            properties.inherit(&fields);
            let Some(parent) = Reference::parse(&fields["m_Parent"], &path) else { break };
            let parent = self.locate(&parent).await;
            let Some(parent) = self.builder.warnings.tolerate("a material's parent", parent)?
            else {
                break;
            };
            (path, id) = parent;
        }
        Ok(properties)
    }

    async fn convert_material(
        &mut self,
        key: &Reference,
        from: &Properties,
        path: &AssetPath,
    ) -> Result<usize> {
        let name = &from.name;
        if !from.is_known() {
            self.builder
                .warnings
                .add_grouped("shaders are left out, and only common properties read", name);
        }
        let mut fallback = from.untextured();
        let mut material = fallback.clone();
        let names = ["_BaseMap", "_BaseColorMap", "_MainTex"];
        let names = if from.is_scriptable() { &names[..] } else { &names[2..] };
        let base =
            names.iter().find(|name| from.values.contains_key(**name)).unwrap_or(&"_MainTex");
        let normal = if from.has_texture("_BumpMap") { "_BumpMap" } else { "_NormalMap" };
        let gloss = if from.is_metallic() { "_MetallicGlossMap" } else { "_SpecGlossMap" };
        let inputs = [
            (TextureSlot::BaseColor, *base, ""),
            (TextureSlot::MetallicRoughness, gloss, ""),
            (TextureSlot::Normal, normal, "_BumpScale"),
            (TextureSlot::Occlusion, "_OcclusionMap", "_OcclusionStrength"),
            (TextureSlot::Emissive, "_EmissionMap", ""),
        ];
        // The base map's tiling is that of all maps.
        let tiling = |key: &str, default| {
            from.values.get(*base).map_or([default; 2], |it| it[key].floats(["x", "y"], default))
        };
        let offset = Vec2::from(tiling("m_Offset", 0.0));
        let scale = Vec2::from(tiling("m_Scale", 1.0));
        let transform = uv_transform(offset, 0.0, scale);

        for (slot, property, strength) in inputs {
            let is_dark = slot == TextureSlot::Emissive && material.emissive == [0.0; 3];
            let texture = from.values.get(property).filter(|_| !is_dark);
            let texture = texture.and_then(|it| Reference::parse(&it["m_Texture"], path));
            let Some(texture) = texture else { continue };
            if slot == TextureSlot::Emissive {
                fallback.emissive = [0.0; 3];
            }
            let bound = self.binding(slot, &texture).await;
            let what = format!("material {name:?}: {property}");
            let Some(bound) = self.builder.warnings.tolerate(&what, bound)? else { continue };
            let strength = from.number(strength).unwrap_or(1.0);
            material.textures.push(TextureBinding { transform, strength, ..bound });
        }
        self.repack(from, &mut material);

        let is_used = |name: &str| names.contains(&name) || inputs.iter().any(|it| it.1 == name);
        let mut unused: Vec<_> =
            from.values.keys().filter(|name| from.has_texture(name) && !is_used(name)).collect();
        unused.sort_unstable();
        for property in unused {
            self.builder.warnings.add(format_args!("material {name:?}: {property} is left out"));
        }
        let index = self.builder.add_material(key.clone(), material)?;
        self.builder.set_fallback(index, &fallback);
        Ok(index)
    }

    /// Packs the maps as glTF has them. Unity has metalness in red, smoothness in an alpha channel,
    /// and occlusion in green.
    fn repack(&mut self, from: &Properties, material: &mut Material<usize>) {
        use TextureSlot::{BaseColor, MetallicRoughness, Occlusion};
        let mut take = |slot| material.textures.extract_if(.., |it| it.slot == slot).next();
        let gloss = take(MetallicRoughness);
        let occlusion = take(Occlusion);
        let in_base = from.number("_SmoothnessTextureChannel") == Some(1.0);
        let smoothness_map =
            if in_base { material.texture(BaseColor).cloned() } else { gloss.clone() };
        material.roughness = smoothness_map.as_ref().map_or(material.roughness, |_| 1.0);
        let scale = (from.smoothness(true) * 255.0).round() as u8;
        let smoothness_map = smoothness_map.filter(|_| scale > 0);
        let metal = gloss.filter(|_| from.is_metallic());
        material.metallic = metal.as_ref().map_or(material.metallic, |_| 1.0);
        let source = |of: &Option<TextureBinding<usize>>, at| {
            Some(ChannelSource::new(of.as_ref()?.texture, at))
        };
        let rough = source(&smoothness_map, 3).map(|source| ChannelSource {
            scale,
            inverted: true,
            ..source
        });
        let inputs = [
            (MetallicRoughness, [None, rough, source(&metal, 0), None], metal.or(smoothness_map)),
            (Occlusion, [source(&occlusion, 1), None, None, None], occlusion),
        ];
        for (slot, recipe, template) in inputs {
            let made = self.builder.textures.pack(slot, recipe).zip(template);
            material.textures.extend(made.map(|(texture, template)| TextureBinding {
                slot,
                texture,
                ..template
            }));
        }
    }

    async fn binding(
        &mut self,
        slot: TextureSlot,
        texture: &Reference,
    ) -> Result<TextureBinding<usize>> {
        let (&Reference::Guid(guid, _), None) = (texture, texture.built_in()) else {
            return Err(Error::unsupported("the texture is no image file"));
        };
        let (path, meta) = project::open(&mut self.project, guid, meta_of).await?;
        let meta = Yaml::parse(&meta.text()?, 1, self.budget())
            .map_err(|error| error.in_file(&meta_of(&path)))?;
        let textures = &mut self.builder.textures;
        let index = self.project.add_image(textures, path.file(), vec![path.clone()], slot.role());
        if slot == TextureSlot::Normal {
            textures.mark_bump_map(index);
        }
        let sampler = sampler(&meta["TextureImporter"]["textureSettings"]);
        Ok(TextureBinding { sampler, ..TextureBinding::new(slot, index) })
    }
}

fn sampler(settings: &Yaml) -> Sampler {
    let wrap =
        ["wrapU", "wrapV"].map(|key| match settings[key].or(&settings["wrapMode"]).integer() {
            Some(1) => Wrap::Clamp,
            Some(2 | 3) => Wrap::Mirror,
            _ => Wrap::Repeat,
        });
    let filter =
        if settings["filterMode"].text() == "0" { Filter::Nearest } else { Filter::Linear };
    Sampler { wrap, mag_filter: filter, min_filter: filter, mip_filter: Some(filter) }
}
