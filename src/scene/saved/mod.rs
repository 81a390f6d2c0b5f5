//! A saved scene as plain data. `docs/saved-scenes.md` describes the file.

pub(crate) mod animator;
pub(crate) mod assets;
pub(crate) mod colliders;
pub(crate) mod entity;
pub(crate) mod patch;

use serde::{Deserialize, Serialize};

use self::{
    assets::{AssetKind, AssetRef, EmbeddedAsset},
    entity::SavedEntity,
};
use crate::base::{
    error::{Error, Result},
    exact_json,
    path::AssetPath,
};
use crate::store::Asset;

/// Whether scenes load as assets. Where this is false, only a program that reads one itself links
/// the code for them.
pub(crate) const HAS_SCENES: bool = cfg!(feature = "scenes");

/// A world's placements and other entities: which model each has, where, and what the game changed
/// about it. It names files and nodes by their paths, so it outlives a new export of a model. Only
/// assets that were made in code are held in it.
///
/// A `.scene` file loads as this, to be [spawned](Self::spawn) as entities of your own. It is a
/// model too, which an [`SGMesh`](crate::SGMesh) places whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct SavedScene {
    pub(crate) entities: Vec<SavedEntity>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "exact_json::serialize")]
    pub(crate) assets: Vec<EmbeddedAsset>,
}

#[derive(Deserialize)]
#[serde(rename = "SavedScene")]
struct Unchecked {
    entities: Vec<SavedEntity>,
    #[serde(default, with = "exact_json")]
    assets: Vec<EmbeddedAsset>,
}

impl TryFrom<Unchecked> for SavedScene {
    type Error = Error;

    fn try_from(Unchecked { entities, assets }: Unchecked) -> Result<Self> {
        let mut scene = Self { entities, assets };
        scene.validate().map(|()| scene)
    }
}

impl Asset for SavedScene {
    fn byte_size(&self) -> usize {
        let nodes = self.entities.iter().map(|entity| size_of_val(&*entity.nodes));
        let assets = self.assets.iter().map(EmbeddedAsset::byte_size);
        size_of::<Self>() + size_of_val(&*self.entities) + nodes.chain(assets).sum::<usize>()
    }
}

impl SavedScene {
    /// The extension of a placed scene's extras that holds its embedded assets.
    pub(crate) const ASSETS_EXTENSION: &str = "HECS_saved_assets";

    /// The number of entities that it spawns, their nodes aside.
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    /// Whether it spawns nothing.
    pub fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }

    /// Replaces the path of each asset that it refers to.
    pub fn map_paths(&mut self, mut rename: impl FnMut(&AssetPath) -> AssetPath) {
        let mut visit = |asset: &mut AssetRef, _| {
            if let Some(path) = asset.path_mut() {
                *path = rename(path);
            }
        };
        self.entities.iter_mut().for_each(|entity| entity.visit_refs(&mut visit));
        self.assets.iter_mut().for_each(|asset| asset.visit_refs(&mut visit));
        for asset in &mut self.assets {
            if let EmbeddedAsset::Model(model) = asset {
                for path in model.nodes.iter_mut().flat_map(|node| &mut node.model) {
                    *path = rename(path);
                }
            }
        }
    }

    /// Version 1 had no markers in components, and an empty name was no name.
    pub(crate) fn upgrade_from_version_1(&mut self) {
        for entity in &mut self.entities {
            entity.name.take_if(|name| name.is_empty());
            let of_nodes = entity.nodes.iter_mut().flat_map(|node| node.components.values_mut());
            entity.components.values_mut().chain(of_nodes).for_each(exact_json::escape_all);
        }
    }

    fn validate(&mut self) -> Result<()> {
        let count = self.len();
        let mut kinds = Vec::new();
        for (index, asset) in self.assets.iter_mut().enumerate() {
            check_refs(&kinds, |visit| asset.visit_refs(visit))
                .map_err(|error| error.context(format_args!("asset {index}")))?;
            kinds.push(asset.kind());
        }
        for (index, entity) in self.entities.iter_mut().enumerate() {
            check_entity(entity, count)
                .and_then(|()| check_refs(&kinds, |visit| entity.visit_refs(visit)))
                .map_err(|error| error.context(format_args!("entity {index}")))?;
        }
        Ok(())
    }
}

/// Checks that each embedded asset that `walk` visits is among `kinds`, and of the right kind.
fn check_refs(kinds: &[AssetKind], walk: impl FnOnce(assets::VisitRef)) -> Result<()> {
    let mut result = Ok(());
    walk(&mut |asset, kind| match *asset {
        AssetRef::Embedded(index) if kinds.get(index) != Some(&kind) => {
            result = Err(Error::malformed(format_args!("there is no {kind:?} at asset {index}")));
        }
        _ => {}
    });
    result
}

fn check_entity(entity: &SavedEntity, count: usize) -> Result<()> {
    let refuse = |cause: &str| Err(Error::malformed(cause));
    if !entity.path.is_empty() || entity.removed {
        return refuse("only a node can have \"path\" or \"removed\"");
    }
    if entity.nodes.iter().any(|node| !node.nodes.is_empty()) {
        return refuse("a node cannot have \"nodes\"; give each its whole path");
    }
    if entity.geometry.is_some() != entity.material.is_some() {
        return refuse("\"geometry\" and \"material\" need each other");
    }
    for each in entity.nodes.iter().chain([entity]) {
        if each.socket.is_some() && each.parent.is_none() {
            return refuse("a socket needs a parent");
        }
        if let Some(colliders) = &each.colliders {
            if colliders.added.iter().any(|it| it.shape.is_some() == it.asset.is_some()) {
                return refuse("a collider that is added needs either \"shape\" or \"asset\"");
            }
            for shape in colliders.each().filter_map(|collider| collider.shape.as_ref()) {
                shape.validate().map_err(|error| error.context("a collider"))?;
            }
        }
        if let Some(anchor) = each.anchors().find(|anchor| anchor.entity >= Some(count)) {
            let role = if each.parent.as_ref() == Some(anchor) { "parent" } else { "entity" };
            let index = anchor.entity.unwrap_or_default();
            return refuse(&format!("{role} {index} is out of range (there are {count})"));
        }
    }
    Ok(())
}
