//! Saved fields as JSON: a blueprint's variables, and the settings of what only a game or its
//! renderer can act on.

use futures::{FutureExt, future::BoxFuture};
use serde_json::{Map, Value as Json, json};

use super::{
    Importer,
    content::{Export, Reference},
    mesh::Look,
    texture,
    values::{Fields, VALUE_BYTES, Value},
};
use crate::base::{
    error::{ErrorKind, Result},
    hash::{FastMap, FastSet},
};
use crate::import::warnings::is_fatal;
use crate::scene::TextureRole;

pub(super) type Members = Map<String, Json>;

/// How deep values and objects are written out inside each other.
const MAX_DEPTH: usize = 40;

#[derive(Default)]
pub(super) struct ExtrasState {
    /// The names of the current level's actors' nodes, by the actors' own names.
    pub labels: FastMap<String, String>,
    /// The objects that are being written out, each inside the one before.
    open: FastSet<String>,
    /// What each loaded asset became, and about how many bytes that is.
    loaded: FastMap<String, (Json, usize)>,
}

/// What becomes of a reference to another file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OtherFiles {
    Named,
    /// Textures, meshes and materials are loaded, and particle systems are written out.
    Loaded,
}

/// An asset's name in Unreal, and the likeliest place of its file.
pub(super) fn file_json(reference: &Reference) -> Json {
    let files = reference.files("uasset");
    json!({ "asset": reference.package_name(), "file": files.first().map(|it| it.file()) })
}

impl Importer<'_> {
    /// The fields that `wanted` accepts.
    pub(super) async fn members(
        &mut self,
        fields: &Fields,
        wanted: impl Fn(&str, &Value) -> bool,
        files: OtherFiles,
    ) -> Result<Members> {
        let mut own = Fields::default();
        own.0.extend(
            fields
                .0
                .iter()
                .filter(|(key, it)| wanted(key, it))
                .map(|(key, it)| (key.clone(), it.clone())),
        );
        self.members_at(&own, files, 0).await
    }

    async fn members_at(
        &mut self,
        fields: &Fields,
        files: OtherFiles,
        depth: usize,
    ) -> Result<Members> {
        let mut members = Members::new();
        for (key, value) in &fields.0 {
            self.builder.count_bytes(1, key.len())?;
            members.insert(key.to_string(), self.json(value, files, depth + 1).await?);
        }
        Ok(members)
    }

    /// Each copy counts against the budget, since any number of actors can share a template.
    fn json<'a>(
        &'a mut self,
        value: &'a Value,
        files: OtherFiles,
        depth: usize,
    ) -> BoxFuture<'a, Result<Json>> {
        async move {
            let budget = self.context.budget();
            budget.spend(1, VALUE_BYTES)?;
            Ok(match value {
                _ if depth > MAX_DEPTH => Json::Null,
                Value::None => Json::Null,
                Value::Bool(flag) => (*flag).into(),
                Value::Int(number) => (*number).into(),
                Value::Float(number) => (*number).into(),
                Value::Text(text) => budget.spend(text.len(), 1).map(|()| (**text).into())?,
                Value::Numbers(all) => {
                    budget.spend(all.len(), VALUE_BYTES).map(|()| (**all).into())?
                }
                Value::List(items) => {
                    let mut list = Vec::with_capacity(items.len());
                    for item in &**items {
                        list.push(self.json(item, files, depth + 1).await?);
                    }
                    list.into()
                }
                Value::Struct(fields) => {
                    self.members_at(fields, files, depth).boxed().await?.into()
                }
                Value::Object(reference) => {
                    self.reference_json(reference, files, depth).boxed().await?
                }
            })
        }
        .boxed()
    }

    async fn reference_json(
        &mut self,
        reference: &Reference,
        files: OtherFiles,
        depth: usize,
    ) -> Result<Json> {
        let name = reference.name();
        self.builder
            .count_bytes(1, 4 * VALUE_BYTES + 3 * (name.len() + reference.package_name().len()))?;
        if reference.outer_name() == "PersistentLevel" {
            return Ok(
                json!({ "node": self.extras.labels.get(&*name).map_or(&*name, String::as_str) }),
            );
        }
        match reference {
            Reference::Export(export) => {
                let class = export.class();
                if class.contains("Component") || export.package.outer(export.index) == 0 {
                    let key = if class.contains("Component") { "node" } else { "object" };
                    Ok(json!({ key: name.trim_end_matches("_GEN_VARIABLE") }))
                } else if class.starts_with("MaterialInstance") && files == OtherFiles::Loaded {
                    self.material_json(reference).await
                } else {
                    self.object_json(export, files, depth).await
                }
            }
            _ if reference.package_name().starts_with("/Script/") => Ok(json!({ "class": name })),
            _ if files == OtherFiles::Named => Ok(file_json(reference)),
            _ => {
                let key = reference.key();
                if !self.extras.loaded.contains_key(&key) {
                    // This stands for it where it refers to itself.
                    self.extras.loaded.insert(key.clone(), (file_json(reference), 0));
                    let loaded = self.asset_json(reference, depth).await?;
                    let size = loaded.to_string().len();
                    self.extras.loaded.insert(key.clone(), (loaded, size));
                }
                let (loaded, size) = &self.extras.loaded[&key];
                self.builder.count_bytes(*size, 2).map(|()| loaded.clone())
            }
        }
    }

    /// An object inside another, with its class.
    async fn object_json(
        &mut self,
        export: &Export,
        files: OtherFiles,
        depth: usize,
    ) -> Result<Json> {
        let fields = Fields::of(export, self.context.budget());
        let fields =
            self.builder.warnings.tolerate(format!("object {:?}", export.name()), fields)?;
        let key = Reference::Export(export.clone()).key();
        let Some(fields) = fields.filter(|_| self.extras.open.insert(key.clone())) else {
            return Ok(Json::Null);
        };
        let members = self.members_at(&fields, files, depth + 1).await;
        self.extras.open.remove(&key);
        let mut members = members?;
        members.insert("class".into(), export.class().into());
        Ok(members.into())
    }

    async fn material_json(&mut self, reference: &Reference) -> Result<Json> {
        Ok(json!({ "material": format!("Material{}", self.material(Some(reference)).await?) }))
    }

    async fn asset_json(&mut self, reference: &Reference, depth: usize) -> Result<Json> {
        let asset = match self.files.open(reference).await {
            Ok(asset) => asset,
            Err(error) if is_fatal(&error) => return Err(error),
            // The game is told its name, and may have its own, as it must for the engine's.
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && reference.package_name().starts_with("/Engine/") =>
            {
                return Ok(file_json(reference));
            }
            Err(error) => {
                self.builder.warnings.failed(format_args!("asset {:?}", reference.name()), &error);
                return Ok(file_json(reference));
            }
        };
        match &*asset.class() {
            "Material" | "MaterialInstanceConstant" => self.material_json(reference).await,
            "StaticMesh" => {
                let Some(model) = self.model(reference).await? else {
                    return Ok(file_json(reference));
                };
                let parts =
                    self.parts(&model, &Look { forced_level: Some(0), ..Look::default() }).await?;
                let primitives = parts.into_iter().flat_map(|part| part.primitives);
                let mesh = self.builder.add_mesh(&model.name, &[], primitives)?;
                Ok(self.builder.mesh_json(mesh))
            }
            "ParticleSystem" => self.object_json(&asset, OtherFiles::Loaded, depth).await,
            "NiagaraSystem" => {
                // Its emitters are programs. What they draw with is data.
                let mut renderers = Vec::new();
                for export in asset.package.exports().map(|index| asset.at(index)) {
                    if export.class().ends_with("RendererProperties") {
                        renderers.push(self.object_json(&export, OtherFiles::Loaded, depth).await?);
                    }
                }
                let mut system = file_json(reference);
                system["renderers"] = renderers.into();
                Ok(system)
            }
            class if texture::CLASSES.contains(&class) => {
                let textures = &mut self.builder.textures;
                let paths = vec![asset.package.path.clone()];
                let image =
                    textures.add_first_of(reference.package_name(), paths, TextureRole::Color);
                textures.note_place(image, &self.builder.warnings);
                self.files.close(&asset.package);
                Ok(json!({ "texture": textures.keep(image) }))
            }
            _ => Ok(json!({ "asset": reference.package_name(), "file": asset.file() })),
        }
    }
}
