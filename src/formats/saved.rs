//! Our text formats: saved scenes and materials.

use crate::base::{
    error::{Error, Result},
    format::from_json,
    path::AssetPath,
};
use crate::load::{context::LoadContext, loader::Loader, registry::Registry, request::Request};
use crate::scene::{
    Extras, Material, Node, SavedScene, SceneBundle, TextureSettings, saved::SavedEntity,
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
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        from_json("scene", &bytes.into().text()?)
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
        let mut scene = SavedScene::from_bytes(context.bytes().await?)?;
        context.limits().check_nodes(scene.len())?;
        scene.map_paths(|path| path.or_in_source_of(context.path()));
        Ok(scene)
    }
}

struct SceneAsModelLoader;

impl Loader for SceneAsModelLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["scene"]
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let nodes = SceneLoader.load(context).await?.entities.into_iter().map(node_of);
        Ok(SceneBundle { nodes: nodes.collect::<Result<_>>()?, ..SceneBundle::default() })
    }
}

fn node_of(entity: SavedEntity) -> Result<Node> {
    let parent = entity.parent.as_ref();
    let mut node = Node::new(&entity.name, parent.map(|parent| parent.entity), entity.local());
    // With settings, the model comes from a rule over the extension.
    node.model = entity.model.clone().filter(|_| entity.settings.json().is_none());
    let plain = entity.settings.json().is_none()
        && parent.is_none_or(|parent| parent.node.is_empty())
        && (entity.socket.is_none() && entity.overrides.is_none())
        && (entity.nodes.is_empty() && entity.components.is_empty());
    if !plain {
        let json = serde_json::to_string(&entity).map_err(Error::malformed)?;
        node.extras = Extras::new(None, Some(&format!("{{{:?}:{json}}}", SavedEntity::EXTENSION)));
    }
    Ok(node)
}

struct MaterialLoader;

impl Loader for MaterialLoader {
    type Asset = Material;

    fn extensions(&self) -> &[&str] {
        &["material"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Material> {
        let material = parse_material(&context.bytes().await?)?;
        let mut roles = material.textures.iter().map(|binding| binding.slot.role());
        Ok(material.map_textures(|path| {
            // A model's texture has its role from the model.
            let role = roles.next().filter(|_| path.label().is_none()).unwrap_or_default();
            let request = Request::new(path.or_in_source_of(context.path()));
            context.load(request.with_settings(&TextureSettings::new(role)).data_optional())
        }))
    }
}
