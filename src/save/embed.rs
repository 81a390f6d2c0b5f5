//! Naming assets in a scene's file, and copying into it those that were made in code.

use std::sync::Arc;

use crate::assets::Assets;
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
};
use crate::formats::{
    saved::embedded::to_text,
    stored::colliders,
    stored::write::{self, colliders::take_colliders, container::BlobWriter},
};
use crate::load::record::AssetKey;
use crate::prefab::{Prefab, model::Model};
use crate::scene::{
    AnimationGraph, ColliderShape, Material,
    saved::assets::{AssetRef, EmbeddedAsset, EmbeddedMesh, EmbeddedModel, EmbeddedPrimitive},
};
use crate::store::{Asset, UntypedId, Value, downcast};

pub(super) struct AssetNames<'a> {
    pub assets: &'a Assets,
    pub embedded: Vec<EmbeddedAsset>,
    by_id: FastMap<UntypedId, AssetRef>,
    /// A prefab that is placed may have no id any more.
    by_model: FastMap<*const Model, AssetRef>,
    /// The index of each embedded shape, by the address of its data.
    by_shape: FastMap<usize, usize>,
}

impl From<AssetKey> for AssetRef {
    fn from(AssetKey { path, settings }: AssetKey) -> Self {
        match settings.json() {
            Some(_) => Self::WithSettings { path, settings },
            None => Self::Path(path),
        }
    }
}

impl<'a> AssetNames<'a> {
    pub fn new(assets: &'a Assets) -> Self {
        Self {
            assets,
            embedded: Vec::new(),
            by_id: FastMap::default(),
            by_model: FastMap::default(),
            by_shape: FastMap::default(),
        }
    }

    pub fn was_freed(&self, id: UntypedId) -> bool {
        !self.by_id.contains_key(&id) && self.assets.0.table.lock().get(id).is_none()
    }

    /// The asset's path, or else its place among the embedded ones.
    pub fn name(&mut self, id: UntypedId) -> Result<AssetRef> {
        if let Some(known) = self.by_id.get(&id) {
            return Ok(known.clone());
        }
        let key = self.assets.0.table.lock().get(id).and_then(|record| record.key().cloned());
        let name = match key {
            Some(key) => key.into(),
            None => self.embed(id)?,
        };
        self.by_id.insert(id, name.clone());
        Ok(name)
    }

    pub fn prefab(&mut self, prefab: &Prefab) -> Result<AssetRef> {
        if let Some(origin) = &prefab.0.origin {
            return Ok(origin.clone().into());
        }
        let address = Arc::as_ptr(&prefab.0.model);
        if let Some(known) = self.by_model.get(&address) {
            return Ok(known.clone());
        }
        let model = self.model(&prefab.0.model)?;
        let name = self.add(EmbeddedAsset::Model(Box::new(model)));
        self.by_model.insert(address, name.clone());
        Ok(name)
    }

    /// Validates a shape. If it has data that others may share, returns its place among the
    /// embedded assets.
    pub fn shape(&mut self, shape: &ColliderShape) -> Result<Option<usize>> {
        let address = shape.shared_address();
        if let Some(&known) = address.and_then(|address| self.by_shape.get(&address)) {
            return Ok(Some(known));
        }
        shape.validate().map_err(|error| error.context("a collider"))?;
        let Some(address) = address else { return Ok(None) };
        self.by_shape.insert(address, self.embedded.len());
        self.embedded.push(EmbeddedAsset::Shape(shape.clone()));
        Ok(Some(self.embedded.len() - 1))
    }

    fn add(&mut self, asset: EmbeddedAsset) -> AssetRef {
        self.embedded.push(asset);
        AssetRef::Embedded(self.embedded.len() - 1)
    }

    /// Adds the edited value of the asset with this key.
    pub fn add_edit(&mut self, id: UntypedId, key: AssetKey, value: Value) -> Result<()> {
        self.embed_value(id, value)?;
        self.add(EmbeddedAsset::Edit { of: key.into(), value: self.embedded.len() - 1 });
        Ok(())
    }

    fn embed(&mut self, id: UntypedId) -> Result<AssetRef> {
        let table = self.assets.0.table.lock();
        if table.is_cpu_copy_dropped(id) {
            return Err(cannot("its CPU copy was dropped, and it has no file to be read from"));
        }
        // The newest value, which the arena may not have yet.
        let value = table.value(id).cloned();
        drop(table);
        let unset =
            || cannot("it is reserved and has no value yet, or belongs to another `Assets`");
        self.embed_value(id, value.ok_or_else(unset)?)
    }

    fn embed_value(&mut self, id: UntypedId, value: Value) -> Result<AssetRef> {
        fn typed<T: Asset>(id: UntypedId, value: &Value) -> Option<Arc<T>> {
            id.typed::<T>().map(|_| downcast(value.clone()))
        }
        // Not compressed, so that a build with no features reads it.
        let blob = BlobWriter::uncompressed();
        let asset = if let Some(prefab) = typed::<Prefab>(id, &value) {
            return self.prefab(&prefab);
        } else if let Some(material) = typed::<Material>(id, &value) {
            EmbeddedAsset::Material(Box::new(self.material(&material)?))
        } else if let Some(texture) = typed(id, &value) {
            EmbeddedAsset::Texture(to_text(&write::texture_file(&texture, blob)?))
        } else if let Some(geometry) = typed(id, &value) {
            EmbeddedAsset::Geometry(to_text(&write::geometry_file(&geometry, blob)?))
        } else if let Some(skin) = typed(id, &value) {
            EmbeddedAsset::Skin(to_text(&write::skin_file(&skin, blob)?))
        } else if let Some(clip) = typed(id, &value) {
            EmbeddedAsset::Clip(to_text(&write::clip_file(&clip, blob)?))
        } else if let Some(graph) = typed::<AnimationGraph>(id, &value) {
            let copy = || cannot("it is a copy of a loaded animation graph; follow the loaded one");
            EmbeddedAsset::Graph(graph.text.as_deref().ok_or_else(copy)?.to_owned())
        } else {
            return Err(cannot("a scene cannot hold its type"));
        };
        Ok(self.add(asset))
    }

    fn material(&mut self, material: &Material) -> Result<Material<AssetRef>> {
        for binding in &material.textures {
            self.name((&binding.texture).into())?;
        }
        Ok(material.map_textures(|texture| self.by_id[&texture.into()].clone()))
    }

    fn model(&mut self, model: &Model) -> Result<EmbeddedModel> {
        let mut saved = EmbeddedModel {
            nodes: model.nodes.to_vec(),
            roots: model.scenes.get(model.default_scene).map(|scene| scene.roots.clone()),
            variants: model.variants.to_vec(),
            extras: model.extras.clone(),
            ..EmbeddedModel::default()
        };
        let mut blob = BlobWriter::uncompressed();
        let collision = take_colliders(&mut saved.nodes, &mut blob);
        if !collision.is_empty() {
            saved.collision = Some(to_text(&blob.finish(colliders::KIND, &collision)?));
        }
        for mesh in model.meshes.iter() {
            let mut primitives = Vec::new();
            for primitive in &mesh.primitives {
                if primitive.material_index.is_none() {
                    saved.default_material = Some(self.name((&primitive.material).into())?);
                }
                primitives.push(EmbeddedPrimitive {
                    geometry: self.name((&primitive.geometry).into())?,
                    material: primitive.material_index,
                    variants: primitive.variants.clone(),
                });
            }
            saved.meshes.push(EmbeddedMesh { primitives, weights: mesh.weights.to_vec() });
        }
        for material in &model.materials {
            saved.materials.push(self.name(material.into())?);
        }
        for (name, texture) in &model.textures {
            saved.textures.push((name.clone(), self.name(texture.into())?));
        }
        if let Some(environment) = &model.environment {
            saved.environment = Some(environment.with_cube(self.name((&environment.cube).into())?));
        }
        for (skin, _) in model.skins.iter() {
            saved.skins.push(self.name(skin.into())?);
        }
        for (_, clip) in model.clips.iter() {
            saved.clips.push(self.name(clip.into())?);
        }
        Ok(saved)
    }
}

fn cannot(cause: &str) -> Error {
    let cause = format_args!("an asset that was made in code cannot be saved: {cause}");
    Error::new(ErrorKind::NotFound, cause)
}
