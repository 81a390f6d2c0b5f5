//! A material or a chain of its instances, approximated by a PBR material.

mod expressions;
mod functions;
mod graph;
mod inputs;
mod surface;
mod value;

use std::collections::BTreeMap;

use glam::Vec4;

use self::{
    graph::{Graph, Linked},
    inputs::Inputs,
    value::GraphValue,
};
use super::{
    Importer,
    content::{Export, Reference},
    properties::{Object, Properties},
    stand_ins,
};
use crate::base::error::{Error, ErrorKind, Result};
use crate::scene::TextureRole;

/// How deep functions that call functions are opened.
const MAX_CALLS: usize = 16;

/// A switch is the number 0 or 1.
enum Parameter {
    Number(f32),
    Color(Vec4),
    Texture(Reference),
}

/// The values that instances give, each with its name, by that name in lower case.
type Parameters = BTreeMap<String, (String, Parameter)>;

/// What a chain of instances says. The nearest one that sets something wins.
#[derive(Default)]
struct MaterialChain {
    name: String,
    /// The file of its first link.
    file: String,
    parameters: Parameters,
    two_sided: Option<bool>,
    blend_mode: Option<String>,
    shading_model: Option<String>,
    cutoff: Option<f32>,
    inputs: Inputs,
    /// What the indices in the inputs' texels stand for.
    images: Vec<(Reference, TextureRole)>,
    /// Why the chain could not be followed to its end.
    error: Option<Error>,
}

impl Importer<'_> {
    /// The index of a material, or of the engine's default if there is none.
    pub(super) async fn material(&mut self, reference: Option<&Reference>) -> Result<usize> {
        let key = reference.map(Reference::key).unwrap_or_default();
        if let Some(known) = self.builder.find_material(&key) {
            return Ok(known);
        }
        let mut chain = MaterialChain::default();
        if let Some(reference) = reference
            && let Err(error) = self.follow_chain(reference, &mut chain).await
        {
            self.context.budget().afford(0, 0)?;
            chain.error = Some(error);
            let linked = Linked::default();
            let mut graph = Graph::new(None, &chain.parameters, &linked);
            chain.inputs = Inputs::by_names(&mut graph);
            chain.images = graph.images;
        }
        self.add_material(key, chain)
    }

    /// Follows an instance up to the material that it is made from.
    async fn follow_chain(&mut self, first: &Reference, chain: &mut MaterialChain) -> Result<()> {
        let mut link = first.clone();
        for depth in 0.. {
            self.context.limits().check_nesting(depth)?;
            // An instance that a blueprint made while it ran has a number for its name.
            if chain.name.is_empty()
                && link.export().is_none_or(|it| {
                    it.package.outer(it.index) == 0 || it.class() != "MaterialInstanceDynamic"
                })
            {
                chain.name = link.name().into_owned();
            }
            let asset = match (self.files.open(&link).await, stand_ins::material(&link)) {
                (Err(error), Some(defaults)) if error.kind() == ErrorKind::NotFound => {
                    stand_ins::note(&link, &mut self.builder.warnings);
                    chain.stand_in(defaults);
                    break;
                }
                (asset, _) => asset?,
            };
            if chain.file.is_empty() {
                chain.file = asset.file().to_owned();
            }
            match self
                .add_link(&asset, chain)
                .await
                .map_err(|it| it.in_file(&asset.package.path))?
            {
                Some(parent) => link = parent,
                None => break,
            }
        }
        match chain.inputs.has_layers {
            true => Err(chain
                .error
                .take()
                .unwrap_or(Error::unsupported("it is made of layers or functions"))),
            false => Ok(()),
        }
    }

    /// Reads one material or instance of the chain, and returns its parent.
    async fn add_link(
        &mut self,
        asset: &Export,
        chain: &mut MaterialChain,
    ) -> Result<Option<Reference>> {
        let Object { class, properties, .. } = asset.read()?;
        // From 5.1, what only the editor needs is an object of its own.
        let editor = properties.get("EditorOnlyData").filter(|&object| object > 0);
        let editor = editor.map(|object| Object::read(&asset.package, object)).transpose()?;
        let editor = editor.as_ref().map_or(&properties, |editor| &editor.properties);
        if class == "Material" {
            chain.add_settings(&properties, |_| true);
            let is_bundled = properties.flag("bUseMaterialAttributes") == Some(true);
            return self.add_graph(asset, editor, is_bundled, chain).await.map(|()| None);
        } else if !class.contains("MaterialInstance") {
            return Err(Error::malformed(format_args!("a {class} is not a material")));
        }
        let overrides = properties.nested("BasePropertyOverrides")?;
        let is_set = |name: &str| overrides.flag(&format!("bOverride_{name}")) == Some(true);
        chain.add_settings(&overrides, is_set);
        chain.add_parameters(asset, &properties, editor)?;
        self.builder.count_bytes(chain.parameters.len(), 64)?;
        let parent = properties.get("Parent").and_then(|parent| asset.reference(parent));
        parent.map(Some).ok_or_else(|| Error::malformed("the instance has no parent"))
    }

    /// Works out the graph, and again each time that it turns out to need more files.
    async fn add_graph(
        &mut self,
        material: &Export,
        pins: &Properties<'_>,
        is_bundled: bool,
        chain: &mut MaterialChain,
    ) -> Result<()> {
        let mut linked = Linked::default();
        let mut failures = Vec::new();
        for _ in 0..MAX_CALLS {
            let mut graph = Graph::new(Some(&material.package), &chain.parameters, &linked);
            chain.inputs = Inputs::of_graph(&mut graph, pins, is_bundled);
            let Graph { wanted, images, stand_ins, work, .. } = graph;
            self.builder.count_bytes(work, 1)?;
            chain.images = images;
            for reference in &stand_ins {
                stand_ins::note(reference, &mut self.builder.warnings);
            }
            if wanted.is_empty() {
                break;
            }
            for reference in wanted {
                let opened = self.files.open(&reference).await;
                if !reference.package_name().starts_with("/Engine/") {
                    failures.extend(opened.as_ref().err().cloned());
                }
                linked.insert(reference.key(), opened.ok());
            }
        }
        chain.error = failures.into_iter().next();
        Ok(())
    }
}

impl MaterialChain {
    fn add_settings(&mut self, from: &Properties, is_set: impl Fn(&str) -> bool) {
        let name = |name| is_set(name).then(|| from.name(name).unwrap_or_default().into_owned());
        self.blend_mode = self.blend_mode.take().or(name("BlendMode"));
        self.shading_model = self.shading_model.take().or(name("ShadingModel"));
        let two_sided = is_set("TwoSided").then(|| from.flag("TwoSided") == Some(true));
        self.two_sided = self.two_sided.or(two_sided);
        let cutoff = from.get("OpacityMaskClipValue").filter(|_| is_set("OpacityMaskClipValue"));
        self.cutoff = self.cutoff.or(cutoff);
    }

    fn add_parameters(
        &mut self,
        asset: &Export,
        own: &Properties,
        editor: &Properties,
    ) -> Result<()> {
        let mut add = |entries: Vec<Properties>,
                       value: &dyn Fn(&Properties) -> Option<Parameter>| {
            for entry in entries {
                let name =
                    entry.nested("ParameterInfo")?.name("Name").or(entry.name("ParameterName"));
                if let (Some(name), Some(value)) = (name, value(&entry)) {
                    self.parameters
                        .entry(name.to_lowercase())
                        .or_insert((name.into_owned(), value));
                }
            }
            Ok::<_, Error>(())
        };
        add(own.struct_array("ScalarParameterValues")?, &|it| {
            Some(Parameter::Number(it.get("ParameterValue").unwrap_or(0.0)))
        })?;
        add(own.struct_array("VectorParameterValues")?, &|it| {
            Some(Parameter::Color(it.get::<[f32; 4]>("ParameterValue").unwrap_or_default().into()))
        })?;
        add(own.struct_array("TextureParameterValues")?, &|it| {
            asset.reference(it.get("ParameterValue")?).map(Parameter::Texture)
        })?;
        for switches in [own.nested("StaticParametersRuntime")?, editor.nested("StaticParameters")?]
        {
            add(switches.struct_array("StaticSwitchParameters")?, &|it| {
                let value = Parameter::Number((it.flag("Value") == Some(true)).into());
                (it.flag("bOverride") == Some(true)).then_some(value)
            })?;
        }
        Ok(())
    }

    /// Ends the chain in a plain material of the engine's.
    fn stand_in(&mut self, (grey, roughness): (f32, f32)) {
        for (pin, name, default) in
            [("BaseColor", "color", grey), ("Roughness", "roughness", roughness)]
        {
            let value = match self.parameters.get(name) {
                Some((_, Parameter::Color(color))) => GraphValue::vector(*color, 3),
                Some((_, Parameter::Number(number))) => GraphValue::number(*number),
                _ => GraphValue::number(default),
            };
            self.inputs.values.insert(pin, value);
        }
    }
}
