//! `ShaderMaterial`: no shader is run, but its modes and the parameters with usual names are read.

use super::{
    Importer,
    document::{Fields, Properties, Value},
    extras::OtherFiles,
    files::{ResolvedResource, Target},
    material::default_grey,
};
use crate::base::error::Result;
use crate::import::{
    parameter_names::{Input, find_parameter},
    surface::{FLAT_NORMAL, Formula, Mapping, Surface},
};
use crate::scene::{AlphaMode, Extras, OmissionKind, TextureRole, TextureSlot, UvTransform};

/// What a shader's code says without being run.
#[derive(Default)]
pub(super) struct Shader {
    modes: Vec<String>,
    writes_alpha: bool,
    cuts_alpha: bool,
    /// The uniforms whose defaults are plain numbers.
    defaults: Properties,
}

impl Shader {
    fn scan(code: &str) -> Self {
        let lines = code.lines().map(|line| line.split("//").next().unwrap_or_default());
        let code = Vec::from_iter(lines).join(" ");
        let code: String =
            code.split("*/").map(|part| part.split("/*").next().unwrap_or_default()).collect();
        let mut shader = Self::default();
        for statement in code.split([';', '{', '}']).map(str::trim) {
            let (left, right) = statement.split_once('=').unwrap_or((statement, ""));
            if let Some(modes) = statement.strip_prefix("render_mode") {
                shader.modes.extend(modes.split(',').map(|mode| mode.trim().to_owned()));
            } else if left.starts_with("uniform ") {
                let name = left.split(':').next().and_then(|it| it.split_whitespace().last());
                shader.defaults.extend(name.map(Into::into).zip(constant(right)));
            }
            let written =
                left.trim_end_matches([' ', '\t', '*', '+', '-']).rsplit([' ', '\t', ')']).next();
            let written = written.filter(|_| !right.is_empty()).unwrap_or_default();
            shader.writes_alpha |= written == "ALPHA";
            shader.cuts_alpha |= written == "ALPHA_SCISSOR_THRESHOLD";
        }
        shader
    }

    fn has_mode(&self, mode: &str) -> bool {
        self.modes.iter().any(|known| known == mode)
    }
}

/// The value of `0.5`, `vec3(1.0)` or `vec4(1, 0, 0, 1)`.
fn constant(text: &str) -> Option<Value> {
    let Some((class, arguments)) = text.trim().split_once('(') else {
        return text.trim().parse().ok().map(Value::Float);
    };
    let width = class.trim().strip_prefix("vec")?.parse::<usize>().ok()?.min(4);
    let numbers = arguments.trim_end_matches(')').split(',').map(|it| it.trim().parse().ok());
    let numbers: Vec<f64> = numbers.collect::<Option<_>>()?;
    Some(Value::Numbers(numbers.into_iter().cycle().take(width).collect()))
}

/// The name of the parameter that a material's property sets.
pub(super) fn parameter_name(key: &str) -> Option<&str> {
    key.strip_prefix("shader_parameter/").or(key.strip_prefix("shader_param/"))
}

impl Importer<'_> {
    async fn shader(&mut self, material: &ResolvedResource) -> Result<Shader> {
        let Some(reference) = material.reference("shader") else { return Ok(Shader::default()) };
        let found = match self.follow(&reference).await? {
            Target::Imported(path) => {
                let code = self.context.read(&path).await.unwrap_or_default();
                self.builder.count_bytes(code.len(), 8)?;
                return Ok(Shader::scan(&String::from_utf8_lossy(&code)));
            }
            target => self.expect_resource(target),
        };
        let Some(found) = found else { return Ok(Shader::default()) };
        let code = found.text("code").unwrap_or_default();
        self.builder.count_bytes(code.len(), 8)?;
        let mut shader = Shader::scan(code);
        // A visual shader has its modes as properties.
        shader.modes.extend(found.flag("flags/unshaded", false).then(|| "unshaded".into()));
        shader.modes.extend((found.int("modes/cull", 0) == 2).then(|| "cull_disabled".into()));
        // Each is a node and its port, twice. The output is node 0, and alpha is its port 1.
        let connections = found.numbers("nodes/fragment/connections").as_chunks::<4>().0;
        shader.writes_alpha |= connections.iter().any(|it| it[2..] == [0.0, 1.0]);
        Ok(shader)
    }

    /// A material of any class but the standard ones.
    pub async fn shader_material(&mut self, found: &ResolvedResource) -> Result<Surface> {
        let reference = found.reference("shader");
        let external = reference.as_ref().and_then(|it| it.external());
        let part = external.map_or(found.document.path.as_str(), |shader| &shader.path);
        let cause = format!("a {} and its shader are left out", found.class());
        self.builder.warnings.seen(OmissionKind::Material, cause, part);

        let shader = self.shader(found).await?;
        let mut values = shader.defaults.clone();
        let mut textures = Vec::new();
        for (key, value) in &found.resource().properties {
            match parameter_name(key) {
                Some(name) if value.is_reference() => textures.push((name, &**key)),
                Some(name) if *value != Value::Nil => {
                    drop(values.insert(name.into(), value.clone()))
                }
                _ => {}
            }
        }
        let named = |input, fits: fn(&Value) -> bool| {
            let fitting = values.iter().filter(|it| fits(it.1));
            find_parameter(input, fitting.map(|(name, _)| (&**name, ()))).map(|it| it.0)
        };
        let number = |input| Some(values.float(named(input, |it| it.number().is_some())?, 0.0));
        let color = |input| {
            let name = named(input, |it| matches!(it, Value::Numbers(all) if all.len() > 2))?;
            let [red, green, blue] = values.vector(name, [1.0; 3]);
            Some(values.linear_color(name, [red, green, blue, 1.0]))
        };
        let scale = values.vector("uv1_scale", values.vector("uv_scale", [1.0; 2]));
        let offset = values.vector("uv1_offset", values.vector("uv_offset", [0.0; 2]));
        let transform = UvTransform { offset, rotation: 0.0, scale };
        let mapping = Mapping { transform, ..Mapping::default() };
        let [x, y, z] = FLAT_NORMAL;
        let mut maps = [const { None }; 7];
        for (map, (input, role, fallback)) in maps.iter_mut().zip([
            (Input::BaseColor, TextureRole::Color, [1.0; 4]),
            (Input::Normal, TextureRole::Normal, [x, y, z, 1.0]),
            (Input::Emission, TextureRole::Color, [0.0; 4]),
            (Input::Packed, TextureRole::Data, [1.0, 1.0, 0.0, 1.0]),
            (Input::Occlusion, TextureRole::Data, [1.0; 4]),
            (Input::Roughness, TextureRole::Data, [1.0; 4]),
            (Input::Metallic, TextureRole::Data, [0.0; 4]),
        ]) {
            if let Some((_, key)) = find_parameter(input, textures.iter().copied()) {
                *map = Some(self.texels(found.reference(key), role, mapping, fallback).await?);
            }
        }
        let [albedo, normal, emission, packed, occlusion, roughness, metal] = maps;

        let mut surface = Surface::new(default_grey(found.name()));
        let tint = color(Input::BaseColor);
        if albedo.is_some() || tint.is_some() {
            surface.set(
                TextureSlot::BaseColor,
                albedo.unwrap_or(Formula::constants([1.0; 4])),
                1.0,
            );
            surface.tint(tint.unwrap_or([1.0; 4]));
            surface.set_roughness_and_metal(1.0.into(), 0.0.into());
        }
        surface.tint([1.0, 1.0, 1.0, number(Input::Opacity).unwrap_or(1.0)]);
        if let Some(normal) = normal {
            surface.set(TextureSlot::Normal, normal, number(Input::NormalStrength).unwrap_or(1.0));
        }
        let glow = color(Input::Emission);
        if emission.is_some() || glow.is_some() {
            let texels = emission.clone().unwrap_or(Formula::constants([1.0; 4]));
            // Beside a map, black is what a converted standard material adds to it.
            let glow =
                glow.filter(|it| emission.is_none() || it[..3] != [0.0; 3]).unwrap_or([1.0; 4]);
            let strength = number(Input::EmissionStrength).unwrap_or(1.0);
            let emitted = [0, 1, 2].map(|at| texels[at].clone() * (glow[at] * strength));
            surface.set_color(TextureSlot::Emissive, emitted);
        }
        let channel = |own: Option<[Formula; 4]>, at: usize| {
            own.map(|[red, ..]| red).or(packed.as_ref().map(|it| it[at].clone()))
        };
        let scaled = |texel: Option<Formula>, input, default: f32| match texel {
            Some(texel) => texel * number(input).unwrap_or(1.0),
            None => number(input).unwrap_or(default).into(),
        };
        let roughness = scaled(channel(roughness, 1), Input::Roughness, surface.material.roughness);
        let metal = scaled(channel(metal, 2), Input::Metallic, surface.material.metallic);
        surface.set_roughness_and_metal(roughness, metal);
        surface.set_occlusion(channel(occlusion, 0).unwrap_or(1.0.into()), 1.0);

        let material = &mut surface.material;
        material.unlit = shader.has_mode("unshaded");
        material.double_sided = shader.has_mode("cull_disabled");
        material.alpha_mode = match (shader.cuts_alpha, shader.writes_alpha) {
            (true, _) => AlphaMode::Mask(number(Input::AlphaCutoff).unwrap_or(0.5)),
            (_, true) => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        };
        surface.geometry_use.shows_back = shader.has_mode("cull_front");
        let is_wanted = |key: &str| key != "shader" || external.is_some();
        let settings = self.resource_members(found, is_wanted, OtherFiles::Named).await?;
        surface.material.extras = Extras::from_members(settings);
        Ok(surface)
    }
}
