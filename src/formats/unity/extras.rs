//! What an object says beyond what is imported, as JSON: its tag and layer, its scripts' fields, and
//! the settings of components that only a game or its renderer can act on.

use futures::{FutureExt, future::BoxFuture};
use serde_json::{Map, Value as Json, json};

use super::{
    binary::UNREAD_REFERENCES,
    component::{self, ANIMATION, ANIMATOR, OtherComponent, SCRIPT, TERRAIN, TERRAIN_COLLIDER},
    field::{Field, Origin},
    importer::Importer,
    material, mesh,
    model::is_model,
    object::{Ids, Object, Reference},
    script::{FieldType, Script},
    texture,
    yaml::Yaml,
};
use crate::base::{error::Result, hash::FastMap, path::AssetPath};
use crate::import::warnings::kept;
use crate::scene::{Extras, OmissionKind, TextureRole};

pub(super) type Members = Map<String, Json>;

pub(super) const COMPONENTS_LEFT_OUT: &str = "components and settings are left out";
pub(super) const SCRIPTS_LEFT_OUT: &str = "scripts are left out";

/// How deep assets are written out inside each other.
const MAX_ASSET_DEPTH: usize = 4;
/// A larger asset, such as a font with its glyphs, is only named. Each node would have a copy.
const MAX_ASSET_BYTES: usize = 16 << 10;
/// About what one value takes in the text of extras.
const JSON_BYTES: usize = 16;
const IMAGES: [&str; 10] = ["bmp", "dds", "exr", "hdr", "jpeg", "jpg", "png", "psd", "tga", "tif"];

/// What becomes of a reference to an asset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum OtherFiles {
    Named,
    /// Textures, meshes and materials are loaded, and assets of scripts are written out.
    Loaded,
}

#[derive(Default)]
pub(super) struct ExtrasState {
    /// The members of the file's own extras.
    pub of_file: Members,
    /// Each with the length of its text.
    assets: FastMap<(Reference, OtherFiles), (Json, usize)>,
    /// Those of objects that refer to no other, which all instances share: by the addresses of their
    /// components' fields, their tag and their layer.
    shared: FastMap<(Vec<usize>, String, u8), Extras>,
    depth: usize,
}

/// Where the objects that fields refer to have gone.
#[derive(Clone, Copy, Default)]
pub(super) struct Nodes<'a> {
    pub owner: usize,
    pub of_objects: &'a [Option<usize>],
}

/// A number, if that is how the editor would write one. Lists of integers in hexadecimal are not.
fn scalar(text: &str) -> Json {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_padded = digits.len() > 1 && digits.starts_with('0') && !digits.starts_with("0.");
    let is_real = text.contains('.') || text.contains("e-") || text.contains("e+");
    match (text.parse::<i64>(), text.parse::<u64>(), text.parse::<f64>()) {
        _ if is_padded || text.starts_with('+') => text.into(),
        (Ok(number), ..) => number.into(),
        (_, Ok(number), _) => number.into(),
        (.., Ok(number)) if is_real && number.is_finite() => number.into(),
        _ => text.into(),
    }
}

/// Converts fields whose assets are known already.
struct Writer<'a> {
    importer: &'a Importer,
    script: &'a Script,
    files: OtherFiles,
    nodes: Nodes<'a>,
    refers_to_nodes: bool,
}

impl Writer<'_> {
    fn json(&mut self, field: &Field, own: FieldType) -> Result<Json> {
        let budget = self.importer.budget();
        budget.spend(1, JSON_BYTES + field.text().len())?;
        let integers = match own {
            FieldType::Integers(width) => field.integers(width),
            FieldType::Bools => field.integers(1),
            _ => matches!(field, Field::Integers(_)).then(|| field.integers(1)).flatten(),
        };
        if let Some(integers) = integers {
            budget.spend(integers.iter().len(), size_of::<Json>())?;
            let item = |number: i128| match own {
                FieldType::Bools => Json::from(number != 0),
                _ => json!(number),
            };
            return Ok(integers.iter().map(item).collect());
        }
        Ok(match field {
            Field::Null if own == FieldType::String => "".into(),
            Field::Null | Field::Integers(_) => Json::Null,
            Field::Text(text) => match (own, &**text) {
                (FieldType::String, text) => text.into(),
                (FieldType::Bool, flag @ ("0" | "1")) => (flag == "1").into(),
                (_, text) => scalar(text),
            },
            Field::List(items) => {
                let item = match own {
                    FieldType::Bools => FieldType::Bool,
                    FieldType::Integers(_) => FieldType::Other,
                    other => other,
                };
                items.iter().map(|field| self.json(field, item)).collect::<Result<_>>()?
            }
            Field::Map(fields) => {
                let mut members = Members::new();
                for (key, field) in fields.iter().filter(|(key, field)| is_data(key, field)) {
                    budget.spend(1, key.len())?;
                    members.insert(key.to_string(), self.json(field, self.script.type_of(key))?);
                }
                members.into()
            }
            Field::Asset(reference) => {
                let known = self.importer.extras.assets.get(&(reference.clone(), self.files));
                let Some((json, length)) = known else { return Ok(Json::Null) };
                budget.spend(*length, 1)?;
                json.clone()
            }
            Field::Object(distance) => {
                self.refers_to_nodes = true;
                let object = self.nodes.owner.checked_add_signed(*distance);
                let node = object.and_then(|object| *self.nodes.of_objects.get(object)?);
                let Some(node) = node else { return Ok(Json::Null) };
                let name = &self.importer.builder.bundle.nodes[node].name;
                budget.spend(name.len(), 1)?;
                json!({ "node": name, "index": node })
            }
        })
    }
}

fn is_data(key: &str, field: &Field) -> bool {
    match key {
        "m_Script" | "m_EditorClassIdentifier" | "serializedVersion" | UNREAD_REFERENCES => false,
        "m_Name" => !field.text().is_empty(),
        _ => true,
    }
}

impl Importer {
    /// Gives `node` the extras of `object` and the members `more`, and reports its components.
    /// `is_in_game` is false for what only the editor shows.
    pub async fn add_extras(
        &mut self,
        node: usize,
        object: &Object,
        nodes: Nodes<'_>,
        more: Option<Members>,
        is_in_game: bool,
    ) -> Result<()> {
        let mut components = Vec::new();
        for component in object.components().filter(|component| !component.is_implied) {
            let script = self.script_of(component).await?;
            let files = self.report(component, &script, is_in_game);
            components.push((component, script, files));
        }
        if components.is_empty() && object.tag.is_empty() && object.layer == 0 && more.is_none() {
            return Ok(());
        }
        let addresses = components.iter().map(|it| it.0.fields.address()).collect();
        let key = (addresses, object.tag.clone(), object.layer);
        let mut is_shared = more.is_none() && object.extras.is_empty();
        if let Some(known) = self.extras.shared.get(&key).filter(|_| is_shared) {
            self.builder.nodes_mut()[node].extras = known.clone();
            return Ok(());
        }

        let of_model = object.extras.json().and_then(|json| serde_json::from_str(json).ok());
        let mut members: Members = of_model.unwrap_or_default();
        members.extend(more.unwrap_or_default());
        members.extend(self.tag_and_layer(object).await?);
        let (mut scripts, mut repeats) = (Vec::new(), FastMap::default());
        for (component, script, files) in &components {
            let name = match repeats.entry(&script.name).and_modify(|it| *it += 1).or_insert(1) {
                1 => script.name.clone(),
                repeat => format!("{}#{repeat}", script.name),
            };
            let (json, refers_to_nodes) =
                self.json(&component.fields, script, *files, nodes).await?;
            is_shared &= !refers_to_nodes;
            scripts.extend((component.class == SCRIPT).then(|| name.clone()));
            members.insert(name, json);
        }
        if !scripts.is_empty() {
            members.insert("scripts".into(), scripts.into());
        }
        let extras = Extras::from_members(members);
        if is_shared {
            self.extras.shared.insert(key, extras.clone());
        }
        self.builder.nodes_mut()[node].extras = extras;
        Ok(())
    }

    /// For a component of the engine's own, a script that has only its class's name.
    async fn script_of(&mut self, component: &OtherComponent) -> Result<std::sync::Arc<Script>> {
        match component.class {
            SCRIPT => self.script(&component.fields).await,
            _ => Ok(Script::named(&component.class_name).into()),
        }
    }

    /// Says what of `component` does not come over, and returns whether to load its assets.
    fn report(
        &mut self,
        component: &OtherComponent,
        script: &Script,
        is_in_game: bool,
    ) -> OtherFiles {
        let warnings = &mut self.builder.warnings;
        let (cause, (kind, is_seen)) = match (component.class, script.draws) {
            (ANIMATION | ANIMATOR | TERRAIN | TERRAIN_COLLIDER, _) => return OtherFiles::Named,
            (SCRIPT, None) => (SCRIPTS_LEFT_OUT, (OmissionKind::Script, false)),
            (SCRIPT, Some(kind)) => (COMPONENTS_LEFT_OUT, (kind, true)),
            _ => (COMPONENTS_LEFT_OUT, component::purpose(&script.name)),
        };
        warnings.omit(kept(kind, cause, &script.name).with_visible(is_seen && is_in_game));
        if !component.fields[UNREAD_REFERENCES].text().is_empty() {
            let cause = "fields that are saved by reference in a binary file are left out";
            warnings.unseen(OmissionKind::Script, cause, &script.name);
        }
        if is_seen { OtherFiles::Loaded } else { OtherFiles::Named }
    }

    async fn tag_and_layer(&mut self, object: &Object) -> Result<Members> {
        let mut members = Members::new();
        if !object.tag.is_empty() {
            members.insert("tag".into(), object.tag.clone().into());
        }
        if object.layer != 0 {
            members.insert("layer".into(), object.layer.into());
            let name = self.layer_name(object.layer).await?;
            members.extend(name.map(|name| ("layer_name".into(), name.into())));
        }
        Ok(members)
    }

    /// Returns `fields` as JSON, and whether they refer to nodes.
    async fn json(
        &mut self,
        fields: &Field,
        script: &Script,
        files: OtherFiles,
        nodes: Nodes<'_>,
    ) -> Result<(Json, bool)> {
        let mut assets = Vec::new();
        fields.collect_assets(&mut assets);
        for asset in assets.into_iter().filter(|&it| Some(it) != fields["m_Script"].asset()) {
            self.prepare_asset(asset, files).await?;
        }
        let mut writer = Writer { importer: self, script, files, nodes, refers_to_nodes: false };
        Ok((writer.json(fields, FieldType::Other)?, writer.refers_to_nodes))
    }

    /// The name and the JSON of an object of `file` that is on no game object.
    pub async fn settings_json(
        &mut self,
        mut component: OtherComponent,
        fields: &Yaml,
        file: &AssetPath,
        files: OtherFiles,
    ) -> Result<(String, Json)> {
        component.set_fields(fields, &Origin { file, ids: &Ids::default(), owner: 0 });
        let script = self.script_of(&component).await?;
        let (json, _) = self.json(&component.fields, &script, files, Nodes::default()).await?;
        Ok((script.name.clone(), json))
    }

    /// Any value of `file` as JSON.
    pub async fn value_json(
        &mut self,
        value: &Yaml,
        file: &AssetPath,
        files: OtherFiles,
    ) -> Result<Json> {
        let field = Field::new(value, &Origin { file, ids: &Ids::default(), owner: 0 });
        Ok(self.json(&field, &Script::default(), files, Nodes::default()).await?.0)
    }

    fn prepare_asset<'a>(
        &'a mut self,
        asset: &'a Reference,
        files: OtherFiles,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            let key = (asset.clone(), files);
            if self.extras.assets.contains_key(&key) {
                return Ok(());
            }
            let mut json = self.asset_name(asset).await?;
            // An asset that leads back to itself is only named there.
            self.extras.assets.insert(key.clone(), (json.clone(), json.to_string().len()));
            if files == OtherFiles::Loaded && self.extras.depth < MAX_ASSET_DEPTH {
                self.extras.depth += 1;
                let loaded = self.loaded_asset(asset).await;
                self.extras.depth -= 1;
                let loaded = self.builder.warnings.tolerate("an asset of a component", loaded)?;
                json = loaded.flatten().unwrap_or(json);
                let length = json.to_string().len();
                self.extras.assets.insert(key, (json, length));
            }
            Ok(())
        }
        .boxed()
    }

    /// The file of an asset, if that is in the project's own folders.
    async fn asset_file(&mut self, asset: &Reference) -> Result<Option<AssetPath>> {
        match asset {
            _ if asset.built_in().is_some() => Ok(None),
            &Reference::Guid(guid, _) => self.project.find_in_likely_folders(guid).await,
            _ => Ok(Some(self.locate(asset).await?.0)),
        }
    }

    pub async fn asset_name(&mut self, asset: &Reference) -> Result<Json> {
        let id = asset.id();
        Ok(match (self.asset_file(asset).await?, asset) {
            (Some(path), _) => json!({ "file": path.file(), "id": id }),
            (_, Reference::Guid(guid, _)) if asset.built_in().is_none() => {
                json!({ "guid": format!("{guid:032x}"), "id": id })
            }
            _ => json!({ "built_in": id }),
        })
    }

    /// `None` for an asset of a kind that is not loaded.
    async fn loaded_asset(&mut self, asset: &Reference) -> Result<Option<Json>> {
        let id = asset.id();
        let class = match self.asset_file(asset).await? {
            None if asset.built_in().is_some() => mesh::is_built_in(id).then_some(mesh::CLASS),
            Some(path) if IMAGES.iter().any(|it| path.has_extension(it)) => Some(texture::CLASS),
            Some(path) if is_model(&path) => {
                let model = self.model(&path).await.map_err(|error| error.in_file(&path))?;
                let as_mesh = model.mesh_ids.get(&id).map(|_| mesh::CLASS);
                as_mesh.or(model.material_ids.get(&id).map(|_| material::CLASS))
            }
            Some(path) if path.has_extension("asset") || matches!(asset, Reference::InFile(..)) => {
                let file = self.file(&path).await.map_err(|error| error.in_file(&path))?;
                let Some(entry) = file.entry(id) else { return Ok(None) };
                if entry.class == SCRIPT && entry.body.len() <= MAX_ASSET_BYTES {
                    let fields = file.unchecked_fields(entry, self.budget());
                    let fields = fields.map_err(|error| error.in_file(&path))?;
                    let script = OtherComponent::new(SCRIPT, "");
                    let json = self.settings_json(script, &fields, &path, OtherFiles::Loaded);
                    return Ok(Some(json.await?.1));
                }
                Some(entry.class)
            }
            // The id of a file's main object starts with its class.
            _ => u32::try_from(id / 100_000).ok(),
        };
        Ok(match class {
            Some(texture::CLASS | texture::SPRITE) => self.texture_json(asset).await?,
            Some(material::CLASS) => {
                let index = self.material(Some(asset)).await?;
                Some(json!({ "material": format!("Material{index}") }))
            }
            Some(mesh::CLASS) => match self.mesh(asset).await? {
                Some(data) => {
                    let index = self.add_mesh(&data, &[]).await?;
                    Some(self.builder.mesh_json(index))
                }
                None => None,
            },
            _ => None,
        })
    }

    /// Loads a texture that no material of ours may use, and names it.
    pub async fn texture_json(&mut self, texture: &Reference) -> Result<Option<Json>> {
        let image = self.image(texture, TextureRole::Color).await?.index;
        Ok(self.builder.textures.keep(image).map(|label| json!({ "texture": label })))
    }
}
