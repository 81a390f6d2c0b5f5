//! The models that node rules nest in a model. The cache cannot tell that a rule has
//! changed, so each run applies the rules again.

use std::any::TypeId;

use super::plan::Plan;
use crate::assets::Assets;
use crate::base::{error::Result, path::AssetPath};
use crate::formats::stored::{Stored, model::read_nodes};
use crate::prefab::components::sg_mesh::ModelRef;
use crate::scene::{Node, SceneBundle, Texture};
use crate::source::bytes::Bytes;

pub(super) fn nested_by_rules(
    assets: &mut Assets,
    path: &AssetPath,
    plan: &Plan,
    content: &Bytes,
) -> Result<Vec<AssetPath>> {
    let nodes = nodes_of(assets, path, plan, content)?;
    let rules = assets.rules.read().clone();
    let paths = rules.nested_models(&nodes).into_iter().filter_map(|mesh| match mesh.model() {
        ModelRef::Key(key) => Some(key.path.clone()),
        ModelRef::Handle(handle) => assets.path(handle),
    });
    let mut paths: Vec<_> = paths.collect();
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}

/// Empty if the file is no model.
fn nodes_of(
    assets: &mut Assets,
    path: &AssetPath,
    plan: &Plan,
    content: &Bytes,
) -> Result<Vec<Node>> {
    if content.processing().is_some() && content.starts_with(&SceneBundle::KIND.magic) {
        return read_nodes(content, path, &assets.0.config.limits);
    }
    let may_be_model = match plan {
        // Such as one of Unreal's, whose extension a model may have too.
        _ if content.starts_with(&Texture::KIND.magic) => false,
        Plan::CopyScene => true,
        Plan::Save(savers) => {
            savers.iter().any(|saver| saver.asset_type().id == TypeId::of::<SceneBundle>())
        }
        Plan::Copy | Plan::CopyWithDependencies(_) => false,
    };
    if !may_be_model {
        return Ok(Vec::new());
    }
    // A file that ships as it is may fail to load here, and then nests nothing.
    let bundle = assets.load::<SceneBundle>(path);
    Ok(assets.block_on(&bundle).map(|()| assets[&bundle].nodes.clone()).unwrap_or_default())
}
