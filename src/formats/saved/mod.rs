//! Our text formats: saved scenes and materials.

pub(crate) mod embedded;

use std::path::Path;

use serde::Serialize;

use crate::base::{
    error::{Error, ErrorKind, Result},
    exact_json::Writer,
    format::{from_json, from_json_with_version, to_json},
    limits::Limits,
    path::AssetPath,
    pose::LocalPose,
};
use crate::load::{context::LoadContext, loader::Loader, registry::Registry, request::Request};
use crate::platform::atomic_file;
use crate::scene::{
    Extras, Material, Node, SavedScene, SceneBundle, TextureSettings,
    saved::{HAS_SCENES, assets::AssetRef, entity::SavedEntity},
};
use crate::source::bytes::Bytes;

pub(super) fn register(registry: &mut Registry) {
    registry.add_loader(MaterialLoader);
    registry.add_loader(SceneLoader);
    registry.add_loader(SceneAsModelLoader);
}

impl SavedScene {
    /// Reads a `.scene` file that lies outside the asset sources, such as a player's save. Its
    /// paths stay as they were saved.
    ///
    /// # Errors
    ///
    /// - [`Malformed`](crate::ErrorKind::Malformed) if it is damaged, or has an unknown key.
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) if a newer release wrote it.
    /// - [`TooLarge`](crate::ErrorKind::TooLarge) if the assets in it are past the default limits.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        Self::read(&bytes.into(), &Limits::default())
    }

    fn read(bytes: &Bytes, limits: &Limits) -> Result<Self> {
        let (mut scene, version) = from_json_with_version::<Self>("scene", &bytes.text()?)?;
        if version == 1 {
            scene.upgrade_from_version_1();
        }
        limits.check_nodes(scene.len())?;
        embedded::decode_all(&scene.assets, limits).map_err(|error| error.context("the scene"))?;
        Ok(scene)
    }

    /// The bytes of its `.scene` file, for a game that keeps its saves somewhere of its own.
    ///
    /// # Errors
    ///
    /// [`Malformed`](crate::ErrorKind::Malformed) if a part of it cannot be written as JSON.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        // One entry a line, for version control.
        fn list(
            name: &str,
            entries: impl Iterator<Item = serde_json::Result<impl Serialize>>,
        ) -> Result<String> {
            let lines = entries.map(|entry| serde_json::to_string(&entry?));
            let lines = lines.collect::<Result<Vec<_>, _>>().map_err(Error::malformed)?;
            Ok(format!("{name:?}: [\n    {}\n  ]", lines.join(",\n    ")))
        }
        let mut lists = list("entities", self.entities.iter().map(Ok))?;
        if !self.assets.is_empty() {
            let assets = self.assets.iter().map(|asset| Writer::new(&|_, _| None).write(asset));
            lists += &format!(",\n  {}", list("assets", assets)?);
        }
        Ok(to_json("scene", &Self::default())?.replace("\"entities\": []", &lists).into_bytes())
    }

    /// Writes its `.scene` file, whole or not at all. If `path` is a link, the file behind it is
    /// replaced, and a file that is replaced keeps its permissions.
    ///
    /// # Errors
    ///
    /// Those of [`to_bytes`](Self::to_bytes), and those of the file system, with the path.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        atomic_file::write(path.as_ref(), &self.to_bytes()?)
    }
}

pub(crate) fn parse_material(bytes: &Bytes) -> Result<Material<AssetPath>> {
    from_json("material", &bytes.text()?)
}

struct SceneLoader;

impl Loader for SceneLoader {
    type Asset = SavedScene;

    fn extensions(&self) -> &[&str] {
        &["scene", "*"]
    }

    async fn load(&self, context: &LoadContext) -> Result<SavedScene> {
        let bytes = context.bytes().await?;
        if !HAS_SCENES {
            return Err(lacks_feature());
        }
        read_scene(&bytes, context)
    }
}

fn read_scene(bytes: &Bytes, context: &LoadContext) -> Result<SavedScene> {
    let mut scene = SavedScene::read(bytes, context.limits())?;
    scene.map_paths(|path| path.or_in_source_of(context.path()));
    Ok(scene)
}

fn lacks_feature() -> Error {
    Error::new(ErrorKind::NoLoader, "scene and material files need the cargo feature `scenes`")
}

struct SceneAsModelLoader;

impl Loader for SceneAsModelLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["scene"]
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let bytes = context.bytes().await?;
        if !HAS_SCENES {
            return Err(lacks_feature());
        }
        let SavedScene { entities, assets } = read_scene(&bytes, context)?;
        let nodes = entities.iter().map(node_of).collect::<Result<_>>()?;
        let mut bundle = SceneBundle { nodes, ..SceneBundle::default() };
        if !assets.is_empty() {
            let assets = Writer::new(&|_, _| None).write(&assets).map_err(Error::malformed)?;
            bundle.extras = as_extension(SavedScene::ASSETS_EXTENSION, &assets)?;
        }
        Ok(bundle)
    }
}

fn node_of(entity: &SavedEntity) -> Result<Node> {
    let parent = entity.parent.as_ref().filter(|_| entity.world_pose.is_none());
    let pose = entity.world_pose.map(|pose| LocalPose::from_affine(pose.0)).or(entity.whole_pose());
    let name = entity.name.as_deref().unwrap_or_default();
    let mut node = Node::new(name, parent.and_then(|it| it.entity), pose.unwrap_or_default());
    // With settings, the model comes from a rule over the extension.
    if let (Some(AssetRef::Path(model)), None) = (&entity.model, entity.settings.json()) {
        node.model = Some(model.clone());
    }
    let said_by_node = SavedEntity {
        name: entity.name.clone(),
        model: node.model.clone().map(AssetRef::Path),
        pose: entity.pose,
        matrix: entity.matrix,
        parent: parent.filter(|parent| parent.node.is_empty()).cloned(),
        ..SavedEntity::default()
    };
    if *entity != said_by_node {
        node.extras = as_extension(SavedEntity::EXTENSION, entity)?;
    }
    Ok(node)
}

fn as_extension(name: &str, value: &impl Serialize) -> Result<Extras> {
    let json = serde_json::to_string(value).map_err(Error::malformed)?;
    Ok(Extras::new(None, Some(&format!("{{{name:?}:{json}}}"))))
}

struct MaterialLoader;

impl Loader for MaterialLoader {
    type Asset = Material;

    fn extensions(&self) -> &[&str] {
        &["material"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Material> {
        let bytes = context.bytes().await?;
        if !HAS_SCENES {
            return Err(lacks_feature());
        }
        let material = parse_material(&bytes)?;
        let mut roles = material.textures.iter().map(|binding| binding.slot.role());
        Ok(material.map_textures(|path| {
            // A model's texture has its role from the model.
            let role = roles.next().filter(|_| path.label().is_none()).unwrap_or_default();
            let request = Request::new(path.or_in_source_of(context.path()));
            context.load(request.with_settings(&TextureSettings::new(role)).data_optional())
        }))
    }
}
