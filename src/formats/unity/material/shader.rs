//! What the source of a project's own shader says about its materials. No shader is run.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::base::{error::Result, hash::FastMap};
use crate::formats::unity::{importer::Importer, object::Reference};
use crate::import::warnings::is_fatal;

/// A JSON value with its share of a map, against the few bytes of its text.
const JSON_GROWTH: usize = 16;

#[derive(Debug, Default)]
pub(in super::super) struct Shader {
    /// What the editor calls each property. A material also keeps those of its earlier shaders.
    pub labels: FastMap<String, String>,
    /// Each of these is `None` where the material decides.
    pub blends: Option<bool>,
    pub masks: Option<bool>,
    /// 0 if no side is culled, 1 for the front and 2 for the back.
    pub culled_side: Option<f32>,
    pub is_unlit: bool,
    pub is_graph: bool,
    /// Whether it glows only with the keyword `_EMISSION`.
    pub has_emission_keyword: bool,
    /// Whether its materials may hold the pipeline's settings, which it does not declare.
    pub has_hidden_settings: bool,
}

impl Shader {
    /// Reads ShaderLab: the block `Properties`, and the first of each render state.
    fn of_text(source: &str) -> Self {
        let lines =
            || source.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
        let state = |name: &str| {
            lines().find_map(|line| {
                let mut words = line.split_whitespace();
                words.find(|word| word.eq_ignore_ascii_case(name))?;
                Some(words.next()?.to_ascii_lowercase())
            })
        };
        let properties = lines().take_while(|line| !line.starts_with("SubShader"));
        let is_surface = source.contains("#pragma surface");
        let has_alpha = lines().any(|line| {
            line.starts_with("#pragma surface")
                && line.contains(" alpha")
                && !line.contains("alphatest")
        });
        let lowercase = source.to_ascii_lowercase().replace("lighting off", "");
        let has_own_includes = lines().any(|line| {
            line.starts_with("#include")
                && !["UnityCG.cginc", "/Core.hlsl"].iter().any(|it| line.contains(it))
        });
        Self {
            labels: properties.filter_map(property).collect(),
            blends: match lines().find_map(|line| line.strip_prefix("Blend ")).map(str::trim) {
                Some(factors) if factors.starts_with('[') => None,
                Some(factors) => {
                    Some(!["Off", "off", "One Zero"].iter().any(|it| factors.starts_with(it)))
                }
                None => Some(has_alpha),
            },
            masks: (source.contains("\"TransparentCutout\"") || source.contains("alphatest:"))
                .then_some(true),
            culled_side: match state("Cull").as_deref() {
                Some("off") => Some(0.0),
                Some("front") => Some(1.0),
                Some("back") | None => Some(2.0),
                Some(_) => None,
            }
            // An outline or a second side is a pass of its own.
            .filter(|&side| side != 1.0 || lowercase.matches("pass").count() < 2 && !is_surface),
            is_unlit: source.contains("#pragma fragment")
                && !is_surface
                && !has_own_includes
                && !lowercase.contains("light"),
            has_emission_keyword: source.contains("_EMISSION"),
            ..Self::default()
        }
    }

    /// Reads a shader graph: JSON objects one after another, or in old files as texts inside one.
    fn of_graph(source: &[u8]) -> Self {
        let mut shader = Self { is_graph: true, ..Self::default() };
        for object in
            serde_json::Deserializer::from_slice(source).into_iter::<Json>().map_while(Result::ok)
        {
            shader.add_graph_object(object["m_Type"].as_str().unwrap_or_default(), &object);
            let old =
                ["m_SerializedProperties", "m_SerializableNodes"].map(|key| object[key].as_array());
            for inner in old.into_iter().flatten().flatten() {
                let fields =
                    inner["JSONnodeData"].as_str().and_then(|it| serde_json::from_str(it).ok());
                let class = inner["typeInfo"]["fullName"].as_str().unwrap_or_default();
                shader.add_graph_object(class, &fields.unwrap_or_default());
            }
        }
        shader
    }

    fn add_graph_object(&mut self, class: &str, fields: &Json) {
        let text = |key: &str| fields[key].as_str().filter(|text| !text.is_empty());
        self.is_unlit |= class.ends_with("UnlitSubTarget") || class.ends_with("UnlitMasterNode");
        if class.ends_with("ShaderProperty") {
            let name = text("m_OverrideReferenceName").or(text("m_DefaultReferenceName"));
            self.labels
                .extend(name.zip(text("m_Name")).map(|(name, label)| (name.into(), label.into())));
        } else if class.contains(".HighDefinition.") || fields["m_AllowMaterialOverride"] == true {
            self.has_hidden_settings = true;
        } else if let Some(surface) = fields["m_SurfaceType"].as_i64() {
            self.blends = Some(surface == 1);
            self.masks = fields["m_AlphaClip"].as_bool();
            let side = fields["m_RenderFace"].as_f64().map_or(2.0, |side| side as f32);
            self.culled_side = Some(if fields["m_TwoSided"] == true { 0.0 } else { side });
        }
    }
}

/// The name and the label in a line such as `[MainTexture] _Albedo ("Paint", 2D) = "white" {}`.
fn property(line: &str) -> Option<(String, String)> {
    let (mut rest, mut role) = (
        line.rsplit_once("Properties")
            .filter(|it| !it.0.contains('"') || it.0.contains("Shader"))
            .map_or(line, |it| it.1),
        None,
    );
    rest = rest.trim_start_matches(['{', ' ', '\t']);
    while let Some((attribute, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
        role = role.or(matches!(attribute, "MainTexture" | "MainColor").then_some("Albedo"));
        rest = after.trim_start();
    }
    let (name, rest) = rest.split_once('(')?;
    let label = rest.trim_start().strip_prefix('"')?.split('"').next()?;
    // A label may go on to explain its channels: `Albedo (RGB)`.
    Some((name.trim().into(), role.or(label.split('(').next())?.into()))
}

impl Importer {
    /// The source of a shader, if it is in the project's own folders and can be read.
    pub async fn shader(&mut self, shader: Option<&Reference>) -> Result<Option<Arc<Shader>>> {
        let Some(&Reference::Guid(guid, _)) = shader else { return Ok(None) };
        if !self.shaders.contains_key(&guid) {
            let path = self.project.find_in_likely_folders(guid).await?;
            let mut shader = None;
            if let Some(path) =
                path.filter(|it| it.has_extension("shader") || it.has_extension("shadergraph"))
            {
                let source = match self.project.read(path.clone()).await {
                    Err(error) if is_fatal(&error) => return Err(error),
                    source => source.unwrap_or_default(),
                };
                self.budget().spend(source.len(), 1)?;
                self.budget().afford(source.len(), JSON_GROWTH)?;
                shader = Some(match path.has_extension("shader") {
                    true => Shader::of_text(&String::from_utf8_lossy(&source)),
                    false => {
                        Shader::of_graph(source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&source))
                    }
                });
            }
            self.shaders.insert(guid, shader.filter(|it| !it.labels.is_empty()).map(Arc::new));
        }
        Ok(self.shaders[&guid].clone())
    }
}
