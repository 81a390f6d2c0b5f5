//! A material's properties, and what its shader makes of them. Other shaders than Standard, URP's
//! and HDRP's mostly name their properties as those do.

use std::sync::Arc;

use super::{shader::Shader, usual_names::Sort};
use crate::base::hash::FastMap;
use crate::formats::unity::{object::Reference, project::Guid, yaml::Yaml};
use crate::import::{
    geometry_use::{GeometryUse, VertexColors},
    parameter_names::Input,
};
use crate::scene::{AlphaMode, Material, srgb_to_linear};

/// The ids of built-in shaders.
pub(super) const STANDARD_SPECULAR: i64 = 45;
pub(super) const STANDARD: i64 = 46;
pub(super) const AUTODESK_INTERACTIVE: i64 = 47;

const TRANSPARENT_QUEUE: i32 = 3000;

const URP_LIT: Guid = 0x933532a4fcc9baf4fa0491de14d08ed7;
const URP_SIMPLE_LIT: Guid = 0x8d2bb70cbf9db8d4da26e15b26e74248;
const URP_UNLIT: Guid = 0x650dd9526735d5b46b79224bc6e94025;
const URP_PARTICLES: [Guid; 3] = [
    0xb7839dad95683814aa64166edc107ae2,
    0x8516d7a69675844a7a0b7095af7c46af,
    0x0406db5a14f94604a8c57ccfbc9f3b46,
];
const HDRP_LIT: Guid = 0x6e4ae4064600d784cac1e41a9e6f2e59;
const HDRP_UNLIT: Guid = 0xc4edd00ff2db5b24391a4fcb1762e459;

/// Whether a built-in shader is one of the old "Diffuse" ones, which reflect nothing.
fn is_matte(shader: i64) -> bool {
    matches!(shader, 2 | 7 | 30 | 31 | 51 | 52 | 10703 | 10704)
}

/// A material's properties by name, with those of the materials that it is a variant of.
#[derive(Default)]
pub(in super::super) struct Properties {
    pub name: String,
    pub shader: Option<Reference>,
    /// What the source of a project's own shader says.
    pub source: Option<Arc<Shader>>,
    /// When it is drawn; -1 if its shader decides.
    pub queue: i32,
    pub keywords: Vec<String>,
    pub values: FastMap<String, Yaml>,
}

impl Properties {
    /// Adds what is not set yet.
    pub fn inherit(&mut self, fields: &Yaml) {
        for (_, list) in fields["m_SavedProperties"].members() {
            // `name: value` since 2017; before, and in binary files, `first` and `second`, under `data` at first.
            for entry in list.items().iter().chain(list.members().iter().map(|(_, entry)| entry)) {
                let (name, value) = match entry.members() {
                    [(name, value)] => (name.as_str(), value),
                    _ => (entry["first"]["name"].or(&entry["first"]).text(), &entry["second"]),
                };
                self.values.entry(name.to_owned()).or_insert_with(|| value.clone());
            }
        }
    }

    pub fn number(&self, name: &str) -> Option<f32> {
        self.values.get(name)?.number().map(|number| number as f32)
    }

    pub fn color(&self, name: &str) -> Option<[f32; 4]> {
        Some(self.values.get(name)?.floats(["r", "g", "b", "a"], 1.0))
    }

    pub fn has_keyword(&self, keyword: &str) -> bool {
        self.keywords.iter().any(|known| known == keyword)
    }

    pub fn has_texture(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|value| value["m_Texture"].id() != 0)
    }

    pub fn built_in_shader(&self) -> Option<i64> {
        self.shader.as_ref()?.built_in()
    }

    /// Whether it uses URP's property names. A material keeps the properties of its earlier
    /// shaders.
    pub fn is_scriptable(&self) -> bool {
        // URP copies its base map to `_MainTex`, so one that is only there is another shader's.
        let has_old_map = self.is_custom()
            && self.has_texture("_MainTex")
            && self.values.contains_key("_BaseMap")
            && !self.has_texture("_BaseMap");
        self.built_in_shader().is_none() && self.values.contains_key("_BaseColor") && !has_old_map
    }

    /// Whether its shader is none of the editor's or the pipelines' own.
    pub fn is_custom(&self) -> bool {
        self.built_in_shader().is_none() && !self.is_known()
    }

    fn shader_guid(&self) -> Option<Guid> {
        if let Some(Reference::Guid(guid, _)) = self.shader { Some(guid) } else { None }
    }

    /// Whether it uses HDRP's property names.
    pub fn is_high_definition(&self) -> bool {
        match self.shader_guid() {
            Some(HDRP_LIT | HDRP_UNLIT) => true,
            Some(URP_LIT | URP_SIMPLE_LIT | URP_UNLIT) => false,
            _ => self.is_scriptable() && self.values.contains_key("_SurfaceType"),
        }
    }

    /// A colour that the editor shows in sRGB, as linear RGBA.
    pub fn linear_color(&self, name: &str) -> Option<[f32; 4]> {
        let [red, green, blue, alpha] = self.color(name)?;
        Some([srgb_to_linear(red), srgb_to_linear(green), srgb_to_linear(blue), alpha])
    }

    pub fn tint(&self) -> [f32; 4] {
        let name = match (self.shader_guid(), self.built_in_shader()) {
            // The unlit shaders with a texture have no colour.
            (_, Some(10750..=10752)) => return [1.0; 4],
            (Some(HDRP_UNLIT), _) => "_UnlitColor",
            // The old shaders for particles double their tint.
            (_, Some(200 | 203)) => {
                let tint =
                    self.color("_TintColor").unwrap_or([0.5; 4]).map(|it| (2.0 * it).min(1.0));
                return [
                    srgb_to_linear(tint[0]),
                    srgb_to_linear(tint[1]),
                    srgb_to_linear(tint[2]),
                    tint[3],
                ];
            }
            _ if self.is_scriptable() => "_BaseColor",
            _ if self.values.contains_key("_Color") => "_Color",
            _ => self.usual(Input::BaseColor, Sort::Color).unwrap_or("_Color"),
        };
        self.linear_color(name).unwrap_or([1.0; 4])
    }

    /// The properties that may hold the base colour's map, the likeliest first.
    pub fn base_maps(&self) -> &'static [&'static str] {
        match self.shader_guid() {
            Some(HDRP_UNLIT) => &["_UnlitColorMap", "_MainTex"],
            _ if self.is_high_definition() => &["_BaseColorMap", "_BaseMap", "_MainTex"],
            _ if self.is_scriptable() => &["_BaseMap", "_BaseColorMap", "_MainTex"],
            _ => &["_MainTex"],
        }
    }

    pub fn emission(&self) -> [f32; 3] {
        let color = match self.has_keyword("_EMISSION") {
            _ if self.is_custom() && (self.source.is_some() || !self.is_high_definition()) => {
                self.usual_emission()
            }
            _ if self.is_high_definition() => self.color("_EmissiveColor"),
            true if self.is_scriptable() => self.color("_EmissionColor"),
            true => self.linear_color("_EmissionColor"),
            false => None,
        };
        let [color @ .., _] = color.unwrap_or_default();
        color
    }

    /// The metalness where no map gives it.
    pub fn metal(&self) -> f32 {
        if self.built_in_shader().is_some_and(is_matte) {
            return 0.0;
        }
        let value = self
            .number("_Metallic")
            .or(self.usual_number(Input::Metallic))
            .unwrap_or(0.0)
            .clamp(0.0, 1.0);
        // The built-in shaders declare it `[Gamma]`.
        let is_gamma = matches!(self.built_in_shader(), Some(STANDARD | AUTODESK_INTERACTIVE));
        if is_gamma { srgb_to_linear(value) } else { value }
    }

    /// `mapped` tells whether smoothness comes from a texture.
    pub fn smoothness(&self, mapped: bool) -> f32 {
        let standard = if mapped { "_GlossMapScale" } else { "_Glossiness" };
        let name = if self.is_scriptable() { "_Smoothness" } else { standard };
        if self.built_in_shader().is_some_and(is_matte) {
            return 0.0;
        }
        let usual = || {
            self.usual_number(Input::Smoothness)
                .or(self.usual_number(Input::Roughness).map(|it| 1.0 - it))
        };
        self.number(name)
            .or(self.number("_Smoothness"))
            .or_else(|| usual().filter(|_| !mapped))
            .unwrap_or(f32::from(mapped))
            .clamp(0.0, 1.0)
    }

    /// Whether it has a specular colour in place of a metalness.
    pub fn is_specular(&self) -> bool {
        match self.built_in_shader() {
            Some(shader) => shader == STANDARD_SPECULAR,
            None => self.number("_WorkflowMode") == Some(0.0) && !self.is_high_definition(),
        }
    }

    fn alpha_mode(&self) -> AlphaMode {
        let is = |name, value| self.number(name) == Some(value);
        let is_high_definition = self.is_high_definition();
        let (masks, blends) = match self.built_in_shader() {
            Some(30..=34 | 200..=209 | 10720..=10723 | 10750 | 10753 | 10770) => (false, true),
            Some(50..=54 | 10751) => (true, false),
            _ if is_high_definition => (is("_AlphaCutoffEnable", 1.0), is("_SurfaceType", 1.0)),
            _ if self.is_scriptable() => (is("_AlphaClip", 1.0), is("_Surface", 1.0)),
            _ => (is("_Mode", 1.0), is("_Mode", 2.0) || is("_Mode", 3.0)),
        };
        let cutoff = self.number(if is_high_definition { "_AlphaCutoff" } else { "_Cutoff" });
        let cutoff = cutoff.or(self.usual_number(Input::AlphaCutoff));
        let source = self.source.as_deref();
        let is_late = self.is_custom() && self.queue >= TRANSPARENT_QUEUE;
        let masks = source.and_then(|it| it.masks).unwrap_or(masks);
        let blends = source.and_then(|it| it.blends).unwrap_or(blends || is_late);
        match (masks, blends) {
            (_, true) => AlphaMode::Blend,
            (true, _) => AlphaMode::Mask(cutoff.unwrap_or(0.5)),
            _ => AlphaMode::Opaque,
        }
    }

    /// 0 if no side is culled, 1 for the front and 2 for the back.
    fn culled_side(&self) -> f32 {
        let side = match self.built_in_shader() {
            Some(200..=209 | 10720..=10723 | 10753 | 10770) => Some(0.0),
            Some(_) => None,
            None if !self.is_high_definition() => self.number("_Cull").or(self.number("_CullMode")),
            None if self.number("_DoubleSidedEnable") == Some(1.0) => Some(0.0),
            None => self.number("_CullMode"),
        };
        self.source.as_ref().and_then(|it| it.culled_side).or(side).unwrap_or(2.0)
    }

    /// The material without its colours and maps.
    pub fn modes(&self) -> Material<usize> {
        Material {
            name: self.name.clone(),
            alpha_mode: self.alpha_mode(),
            double_sided: self.culled_side() == 0.0,
            unlit: matches!(
                self.built_in_shader(),
                Some(200..=209 | 211 | 10720..=10723 | 10750..=10755 | 10770)
            ) || self.source.as_ref().is_some_and(|it| it.is_unlit)
                || matches!(self.shader_guid(), Some(URP_UNLIT | HDRP_UNLIT)),
            ..Material::default()
        }
    }

    pub fn geometry_use(&self) -> GeometryUse {
        // The built-in shaders for particles, sprites and the UI.
        let is_built_in =
            matches!(self.built_in_shader(), Some(200..=211 | 10720..=10723 | 10753 | 10770));
        let has_keyword = self.keywords.iter().any(|keyword| {
            matches!(&*keyword.replace('_', ""), "VERTEXCOLOR" | "VERTEXCOLORS" | "VERTEXCOLORON")
        });
        let tints = is_built_in
            || self.shader_guid().is_some_and(|guid| URP_PARTICLES.contains(&guid))
            || has_keyword && !self.is_known();
        GeometryUse {
            vertex_colors: VertexColors::tint_if(tints),
            shows_back: self.culled_side() == 1.0,
        }
    }

    pub fn is_known(&self) -> bool {
        let known = [URP_LIT, URP_SIMPLE_LIT, URP_UNLIT, HDRP_LIT, HDRP_UNLIT];
        matches!(
            self.built_in_shader(),
            Some(STANDARD_SPECULAR..=AUTODESK_INTERACTIVE | 10750..=10755)
        ) || self.built_in_shader().is_some_and(is_matte)
            || self.shader_guid().is_some_and(|guid| known.contains(&guid))
    }
}
