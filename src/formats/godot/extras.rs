//! What a node says beyond what is imported, as JSON: metadata, groups, its script's fields, and
//! the settings of classes that only a game or its renderer can act on.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use serde_json::{Map, Value as Json, json};

use super::{
    Importer, ResourceKey,
    document::{Document, MAX_DEPTH, ResourceRef, VALUE_BYTES, Value},
    files::{ResolvedResource, Target},
    tree::Item,
};
use crate::base::{error::Result, hash::FastMap, path::AssetPath};
use crate::scene::{Extras, OmissionKind, TextureRole};

pub(super) type Members = Map<String, Json>;

/// The commonest properties of the engine's own, which an instance may change beside a script's.
const ENGINE_PROPERTIES: [&str; 12] = [
    "collision_layer",
    "collision_mask",
    "material_override",
    "mesh",
    "position",
    "rotation",
    "scale",
    "script",
    "top_level",
    "transform",
    "unique_name_in_owner",
    "visible",
];

/// How deep resources are written out inside each other.
const MAX_RESOURCE_DEPTH: usize = 12;

const IMAGES: [&str; 11] =
    ["bmp", "dds", "exr", "hdr", "jpeg", "jpg", "ktx", "png", "svg", "tga", "webp"];

#[derive(Default)]
pub(super) struct ExtrasState {
    /// The members of the file's own extras.
    pub of_file: Members,
    script_names: FastMap<AssetPath, String>,
    /// The resources that are being written out, each inside the one before.
    open: Vec<ResourceKey>,
    /// That of a texture in the property that is being written out.
    role: TextureRole,
}

/// What becomes of a reference to another file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OtherFiles {
    Named,
    /// Textures, meshes and materials are loaded, and other resources are written out.
    Loaded,
}

/// Adds a member. If metadata has taken its `key`, that gets a `_` before it.
pub(super) fn insert_beside(members: &mut Members, key: &str, value: Json) {
    let mut key = key.to_owned();
    while members.contains_key(&key) {
        key.insert(0, '_');
    }
    members.insert(key, value);
}

/// The extras of a model's node, with those that a scene gives it over them.
pub(super) fn merged(of_model: &Extras, of_scene: &Extras) -> Extras {
    let members = |extras: &Extras| serde_json::from_str::<Members>(extras.json()?).ok();
    let Some(added) = members(of_scene) else { return of_model.clone() };
    let mut all = members(of_model).unwrap_or_default();
    all.extend(added);
    Extras::new(Some(&Json::Object(all).to_string()), of_model.extensions_json())
}

/// How the texture in the property `key` is sampled.
fn role_of(key: &str) -> TextureRole {
    let has = |words: &[&str]| key.split(['_', '/']).any(|word| words.contains(&word));
    match key {
        _ if has(&["normal"]) => TextureRole::Normal,
        _ if has(&["orm", "heightmap", "mask", "refraction", "flowmap", "rim", "density"]) => {
            TextureRole::Data
        }
        _ => TextureRole::Color,
    }
}

/// A property with the file that its references belong to.
type Property<'a> = (&'a str, &'a Arc<Document>, &'a Value);

/// Each of the item's properties once, with the value that counts.
fn properties(item: &Item) -> FastMap<&str, Property<'_>> {
    let all = item.layers().flat_map(|(document, properties)| {
        properties.iter().map(move |(key, value)| (&**key, (&**key, document, value)))
    });
    all.collect()
}

fn sorted<'a>(properties: impl Iterator<Item = Property<'a>>) -> Vec<Property<'a>> {
    let mut all = Vec::from_iter(properties);
    all.sort_unstable_by_key(|property| property.0);
    all
}

impl Importer<'_> {
    /// The item's metadata, its groups, and its script's name and fields.
    pub async fn authored_extras(&mut self, item: &Item) -> Result<Members> {
        let count = item.layers().map(|(_, properties)| properties.len()).sum::<usize>();
        self.builder.count_bytes(count, 8)?;
        let all = properties(item);
        let metadata = all.values().filter_map(|&(key, document, value)| {
            Some((
                key.strip_prefix("metadata/").filter(|it| !it.starts_with('_'))?,
                document,
                value,
            ))
        });
        let mut members = self.members(sorted(metadata), OtherFiles::Named).await?;

        let mut groups: Vec<_> = item.entries().flat_map(|entry| &entry.groups).collect();
        groups.sort_unstable();
        groups.dedup();
        if !groups.is_empty() {
            self.builder.count_bytes(1, groups.iter().map(|it| VALUE_BYTES + it.len()).sum())?;
            insert_beside(&mut members, "groups", json!(groups));
        }
        if let Some(script) = item.reference("script") {
            let name = self.script_name(&script, &item.name).await;
            let mut keys = Vec::new();
            for entry in item.entries() {
                if entry.properties.contains_key("script") {
                    keys.extend(entry.script_keys.iter());
                } else {
                    // An instance's changes do not say which of them are the script's.
                    let is_engines =
                        |key: &str| key.contains('/') || ENGINE_PROPERTIES.contains(&key);
                    keys.extend(entry.properties.keys().filter(|key| !is_engines(key)));
                }
            }
            let keys = keys.into_iter().filter(|key| !key.starts_with("metadata/"));
            let fields = sorted(keys.filter_map(|key| all.get(&**key).copied()));
            let fields = self.members(fields, OtherFiles::Named).await?;
            insert_beside(&mut members, "scripts", json!([name]));
            insert_beside(&mut members, &name, fields.into());
        }
        Ok(members)
    }

    /// The properties that the item's class gives it.
    pub async fn settings(&mut self, item: &Item, files: OtherFiles) -> Result<Json> {
        let mut all = properties(item);
        for key in item.entries().flat_map(|entry| &entry.script_keys) {
            all.remove(&**key);
        }
        let is_drawn = &*item.class == "SoftBody3D";
        let is_setting = |key: &str| {
            !matches!(key, "transform" | "script")
                && !(is_drawn
                    && (key == "mesh"
                        || key.starts_with("material_")
                        || key.starts_with("surface_")))
                && !key.starts_with("metadata/")
                && !key.starts_with("libraries")
        };
        let own = sorted(all.into_values().filter(|property| is_setting(property.0)));
        Ok(self.members(own, files).await?.into())
    }

    /// The properties of `resource` that `wanted` accepts.
    pub async fn resource_members(
        &mut self,
        resource: &ResolvedResource,
        wanted: impl Fn(&str) -> bool,
        files: OtherFiles,
    ) -> Result<Members> {
        let open = &mut self.extras.open;
        if open.len() >= MAX_RESOURCE_DEPTH || open.contains(&resource.key()) {
            return Ok(Members::new());
        }
        open.push(resource.key());
        let all = resource.resource().properties.iter().filter(|(key, _)| wanted(key));
        let all = sorted(all.map(|(key, value)| (&**key, &resource.document, value)));
        let members = self.members(all, files).await;
        self.extras.open.pop();
        members
    }

    async fn members(&mut self, all: Vec<Property<'_>>, files: OtherFiles) -> Result<Members> {
        let mut members = Members::new();
        for (key, document, value) in all {
            self.builder.count_bytes(1, key.len())?;
            self.extras.role = role_of(key);
            members.insert(key.to_owned(), self.json(document, value, files).await?);
        }
        Ok(members)
    }

    /// The script's `class_name`, or else the stem of its file. One inside the scene has its node's.
    async fn script_name(&mut self, script: &ResourceRef, node: &str) -> String {
        let external = script.external();
        let part = external.map_or(node, |external| &external.path);
        let omission = super::kept(OmissionKind::Script, "scripts are not run", part);
        self.builder.warnings.omit(omission.with_visible(false));
        let Some(external) = external else { return node.to_owned() };
        let path = self.files.path(&script.document.path, external);
        if !self.extras.script_names.contains_key(&path) {
            let code = self.context.read(&path).await.unwrap_or_default();
            let code = String::from_utf8_lossy(&code);
            let lines = code.lines().map(|line| line.split('#').next().unwrap_or_default());
            let mut words = lines.flat_map(str::split_whitespace);
            let declared = words.find(|&word| word == "class_name").and_then(|_| words.next());
            let name = format!("{:.256}", declared.unwrap_or(path.stem()));
            self.extras.script_names.insert(path.clone(), name);
        }
        self.extras.script_names[&path].clone()
    }

    /// Converts a value to JSON. Each copy counts against the budget, since in a binary scene any
    /// number of properties can share one value.
    pub fn json<'a>(
        &'a mut self,
        document: &'a Arc<Document>,
        value: &'a Value,
        files: OtherFiles,
    ) -> BoxFuture<'a, Result<Json>> {
        self.nested_json(document, value, files, 0)
    }

    fn nested_json<'a>(
        &'a mut self,
        document: &'a Arc<Document>,
        value: &'a Value,
        files: OtherFiles,
        depth: usize,
    ) -> BoxFuture<'a, Result<Json>> {
        async move {
            let budget = self.context.budget();
            budget.spend(1, VALUE_BYTES)?;
            Ok(match value {
                // Lists in resources in lists would multiply their depths.
                _ if depth * self.extras.open.len() > MAX_DEPTH => Json::Null,
                Value::Nil | Value::Bytes(_) => Json::Null,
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
                        list.push(self.nested_json(document, item, files, depth + 1).await?);
                    }
                    list.into()
                }
                Value::Map(entries) => {
                    let mut members = Members::new();
                    for (key, entry) in &**entries {
                        budget.spend(1, key.len())?;
                        let entry = self.nested_json(document, entry, files, depth + 1).await?;
                        members.insert(key.to_string(), entry);
                    }
                    members.into()
                }
                Value::Internal(_) | Value::External(_) => {
                    let reference =
                        ResourceRef { document: document.clone(), value: value.clone() };
                    self.reference_json(reference, files).boxed().await?
                }
            })
        }
        .boxed()
    }

    async fn reference_json(&mut self, reference: ResourceRef, files: OtherFiles) -> Result<Json> {
        if let Some(external) = reference.external() {
            let path = self.files.path(&reference.document.path, external);
            let is_wanted = ["tres", "res", "material", "mesh", "obj"].iter().chain(&IMAGES);
            if files == OtherFiles::Named || !is_wanted.into_iter().any(|it| path.has_extension(it))
            {
                self.builder.count_bytes(1, path.file().len())?;
                return Ok(json!({ "file": path.file() }));
            }
        }
        let found = match self.follow(&reference).await? {
            Target::Imported(path) if path.has_extension("obj") => {
                return self.mesh_json(reference).await;
            }
            Target::Imported(_) => return self.texture_json(&reference).await,
            target => self.expect_resource(target),
        };
        let Some(found) = found else { return Ok(Json::Null) };
        match found.class() {
            "ImageTexture" | "GradientTexture1D" | "GradientTexture2D" | "NoiseTexture2D" => {
                self.texture_json(&reference).await
            }
            "StandardMaterial3D" | "ORMMaterial3D"
                if self.extras.open.len() < MAX_RESOURCE_DEPTH =>
            {
                // It may be the next pass of itself.
                if self.extras.open.contains(&found.key()) {
                    return Ok(Json::Null);
                }
                let index = self.material(Some(found)).await?;
                Ok(index.map_or(Json::Null, |it| json!({ "material": format!("Material{it}") })))
            }
            class if super::primitives::is_mesh(class) && self.extras.open.len() < 2 => {
                self.mesh_json(reference).await
            }
            class => {
                let is_data = |key: &str| !matches!(key, "script/source" | "code");
                let mut members = self.resource_members(&found, is_data, files).await?;
                members.insert("class".into(), class.into());
                Ok(members.into())
            }
        }
    }

    async fn texture_json(&mut self, reference: &ResourceRef) -> Result<Json> {
        let image = self.image(reference, self.extras.role).await?;
        let label = image.and_then(|image| self.builder.textures.keep(image.index));
        Ok(label.map_or(Json::Null, |label| json!({ "texture": label })))
    }

    async fn mesh_json(&mut self, reference: ResourceRef) -> Result<Json> {
        let Some(resource) = self.mesh_resource(Some(reference)).await? else {
            return Ok(Json::Null);
        };
        let mesh = self.mesh(&resource, &[])?;
        Ok(mesh.map_or(Json::Null, |mesh| self.builder.mesh_json(mesh)))
    }
}
