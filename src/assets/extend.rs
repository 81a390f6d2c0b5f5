//! Adding loaders, transformers and sources.

use super::Assets;
use crate::load::{
    loader::{Loader, Transformer},
    registry::TransformerId,
};
use crate::source::Source;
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
        let (asset_type, table) = (AssetType::of::<T::Asset>(), self.requester.0.table.lock());
        let loaded = table.records.iter().filter(|(id, record)| {
            id.type_id == asset_type.id && record.value.is_some() && !record.files.is_empty()
        });
        let mut missed: Vec<_> = loaded.filter_map(|(_, record)| record.path().cloned()).collect();
        drop(table);
        if !missed.is_empty() {
            missed.sort_unstable();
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

    /// Adds a source while running, as [`AssetsBuilder::source`](crate::AssetsBuilder::source)
    /// does. What has loaded stays until it is reloaded.
    pub fn mount(&self, name: &str, source: impl Source) {
        self.requester.0.mounts.mount(name, source);
        #[cfg(feature = "watch")]
        if let Err(error) = self.watch_new_folders() {
            log::error!("{error}");
        }
    }
}
