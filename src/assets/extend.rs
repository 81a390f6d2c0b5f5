//! Adding loaders, transformers and saved components.

use std::sync::Arc;

use hecs::Component;
use serde::{Serialize, de::DeserializeOwned};

use super::Assets;
use crate::load::{
    loader::{Loader, Transformer},
    registry::TransformerId,
};
use crate::prefab::instance::changes::saved_type::SavedTypeOf;
use crate::store::id::AssetType;

impl Assets {
    /// Adds a loader, for the loads that start from now on.
    pub fn add_loader(&self, loader: impl Loader) {
        self.requester.0.registry.write().add_loader(loader);
    }

    /// Adds a transformer, to run after those that its type has already. Assets that were loaded
    /// before keep their value until they are reloaded, and a logged warning names them.
    pub fn add_transformer<T: Transformer>(&self, transformer: T) -> TransformerId {
        let id = self.requester.0.registry.write().add_transformer(transformer);
        let asset_type = AssetType::of::<T::Asset>();
        let types = [asset_type.id, self.requester.0.registry.read().finished(asset_type).id];
        let table = self.requester.0.table.lock();
        let loaded = table.iter().filter(|(id, record)| {
            types.contains(&id.type_id) && record.value().is_some() && !record.files().is_empty()
        });
        let mut missed: Vec<_> = loaded.filter_map(|(_, record)| record.path().cloned()).collect();
        drop(table);
        if !missed.is_empty() {
            missed.sort_unstable();
            missed.dedup();
            log::warn!(
                "a new transformer for {asset_type} missed what was loaded before it: {missed:?}"
            );
        }
        id
    }

    /// Takes a transformer away. Returns whether it was there.
    pub fn remove_transformer(&self, id: TransformerId) -> bool {
        self.requester.0.registry.write().remove_transformer(id)
    }

    /// Keeps the component `C` in [saved scenes](crate::scene::SavedScene), under `key`, on
    /// placements and on their nodes. An `Entity` within it is mapped to the one that takes its place.
    /// What you change about such a component also outlasts a reload that changes it too.
    pub fn add_saved_component<C: Component + Serialize + DeserializeOwned>(&self, key: &str) {
        let saved_type = Arc::new(SavedTypeOf::<C>::new());
        Arc::make_mut(&mut self.saved_types.write()).insert(key.to_owned(), saved_type);
    }
}
