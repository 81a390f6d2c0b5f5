//! The geometry, materials and shapes that a saved scene names or holds, as parts of a bundle.

use std::sync::Arc;

use serde::Deserialize;

use super::nested::Gatherer;
use crate::base::{
    error::{Error, Result},
    exact_json::Reader,
    hash::FastMap,
};
use crate::formats::saved::embedded::{Decoded, decode_all};
use crate::load::{record::AssetKey, request::Request};
use crate::scene::{
    Geometry, Material, SavedScene, SceneBundle, SceneTexture, Texture, TextureSettings,
    saved::{
        assets::{AssetRef, EmbeddedAsset},
        colliders::CollidersPatch,
    },
};
use crate::store::Handle;

pub(super) struct SavedAssets<'a, 'b> {
    pub gatherer: &'a mut Gatherer<'b>,
    embedded: Vec<Embedded>,
    /// Each by the text of its reference.
    geometries: FastMap<String, Arc<Geometry>>,
    materials: FastMap<String, usize>,
    textures: FastMap<String, usize>,
}

#[derive(Clone)]
enum Embedded {
    Geometry(Arc<Geometry>),
    Material(Box<Material<AssetRef>>),
    Texture(Arc<Texture>),
    Shape(crate::scene::ColliderShape),
    /// Of the asset at this path.
    Edit(String),
    Other,
}

/// Where an asset comes from.
enum Origin {
    File(Request),
    Scene(Embedded),
}

fn wrong_kind() -> Error {
    Error::malformed("the scene's asset is of another kind")
}

impl<'a, 'b> SavedAssets<'a, 'b> {
    /// Takes the scene's own assets out of the bundle's extras.
    pub fn take(bundle: &mut SceneBundle, gatherer: &'a mut Gatherer<'b>) -> Result<Self> {
        let mut list = Vec::<EmbeddedAsset>::new();
        if let Some(json) = bundle.extras.extension(SavedScene::ASSETS_EXTENSION)? {
            list = Vec::deserialize(Reader::new(&json, &[])).map_err(Error::malformed)?;
            bundle.extras = Default::default();
        }
        let embedded = decode_all(&list, &gatherer.budget.limits)?.into_iter().map(|it| match it {
            Decoded::Geometry(geometry) => Embedded::Geometry(geometry),
            Decoded::Material(material) => Embedded::Material(Box::new(material.clone())),
            Decoded::Texture(texture) => Embedded::Texture(texture),
            Decoded::Shape(shape) => Embedded::Shape(shape.clone()),
            Decoded::Edit(AssetRef::Path(path) | AssetRef::WithSettings { path, .. }, _) => {
                Embedded::Edit(path.to_string())
            }
            _ => Embedded::Other,
        });
        let (geometries, materials, textures) = Default::default();
        Ok(Self { embedded: embedded.collect(), gatherer, geometries, materials, textures })
    }

    /// The paths of the files' assets that the scene edits.
    pub fn edited(&self) -> impl Iterator<Item = &str> {
        self.embedded.iter().filter_map(|it| match it {
            Embedded::Edit(path) => Some(&**path),
            _ => None,
        })
    }

    fn origin(&self, asset: &AssetRef) -> Origin {
        match asset.clone() {
            AssetRef::Path(path) => Origin::File(path.into()),
            AssetRef::WithSettings { path, settings } => {
                Origin::File(AssetKey { path, settings }.into_request())
            }
            AssetRef::Embedded(index) => {
                Origin::Scene(self.embedded.get(index).cloned().unwrap_or(Embedded::Other))
            }
        }
    }

    /// `patch`, with the shapes that it names among the scene's assets.
    pub fn with_shapes(&self, mut patch: CollidersPatch) -> CollidersPatch {
        for collider in patch.each_mut() {
            if let Some(Embedded::Shape(shape)) =
                collider.asset.and_then(|it| self.embedded.get(it))
            {
                collider.shape = Some(shape.clone());
            }
        }
        patch
    }

    pub fn geometry(&mut self, asset: &AssetRef) -> Result<Arc<Geometry>> {
        let key = format!("{asset:?}");
        if let Some(known) = self.geometries.get(&key) {
            return Ok(known.clone());
        }
        let geometry = match self.origin(asset) {
            Origin::Scene(Embedded::Geometry(geometry)) => geometry,
            Origin::Scene(_) => return Err(wrong_kind()),
            Origin::File(request) => {
                let handle = self.gatherer.load::<Geometry>(request)?;
                Arc::new(self.gatherer.assets[&handle].clone())
            }
        };
        geometry.validate()?;
        Ok(self.geometries.entry(key).or_insert(geometry).clone())
    }

    /// Adds the material to `bundle`, once, and returns its index.
    pub fn material(&mut self, asset: &AssetRef, bundle: &mut SceneBundle) -> Result<usize> {
        let key = format!("{asset:?}");
        if let Some(&known) = self.materials.get(&key) {
            return Ok(known);
        }
        let material = match self.origin(asset) {
            Origin::Scene(Embedded::Material(material)) => {
                with_indices(&material, |texture| match self.origin(texture) {
                    Origin::Scene(Embedded::Texture(pixels)) => {
                        Ok(self.add_texture(format!("{texture:?}"), bundle, |_| {
                            SceneTexture::new("", pixels)
                        }))
                    }
                    Origin::Scene(_) => Err(wrong_kind()),
                    Origin::File(request) => {
                        let handle = self.gatherer.load(request)?;
                        self.loaded_texture(&handle, bundle)
                    }
                })?
            }
            Origin::Scene(_) => return Err(wrong_kind()),
            Origin::File(request) => {
                let handle = self.gatherer.load::<Material>(request)?;
                let material = self.gatherer.assets[&handle].clone();
                with_indices(&material, |texture| self.loaded_texture(texture, bundle))?
            }
        };
        self.materials.insert(key, bundle.materials.len());
        bundle.materials.push(material);
        Ok(bundle.materials.len() - 1)
    }

    fn loaded_texture(
        &mut self,
        handle: &Handle<Texture>,
        bundle: &mut SceneBundle,
    ) -> Result<usize> {
        self.gatherer.wait_for(handle)?;
        let path = self.gatherer.assets.path(handle);
        let role = self.gatherer.assets[handle].role;
        let name = path.as_ref().map_or(String::new(), ToString::to_string);
        let key = if path.is_some() { format!("{name} {role:?}") } else { format!("{handle:?}") };
        let origin =
            path.filter(|it| it.label().is_none()).map(|it| (it, TextureSettings::new(role)));
        Ok(self.add_texture(key, bundle, |gatherer| {
            let mut texture = SceneTexture::new(name, gatherer.assets[handle].clone());
            texture.origin = origin;
            texture
        }))
    }

    fn add_texture(
        &mut self,
        key: String,
        bundle: &mut SceneBundle,
        make: impl FnOnce(&Gatherer) -> SceneTexture,
    ) -> usize {
        *self.textures.entry(key).or_insert_with(|| {
            bundle.textures.push(make(self.gatherer));
            bundle.textures.len() - 1
        })
    }
}

fn with_indices<T>(
    material: &Material<T>,
    mut index_of: impl FnMut(&T) -> Result<usize>,
) -> Result<Material<usize>> {
    let indices = material.textures.iter().map(|binding| index_of(&binding.texture));
    let mut indices = indices.collect::<Result<Vec<_>>>()?.into_iter();
    Ok(material.map_textures(|_| indices.next().unwrap_or_default()))
}
