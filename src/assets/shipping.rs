//! Sidecars, patches, and the components that saved scenes keep.

use hecs::Component;
use serde::{Serialize, de::DeserializeOwned};

use super::Assets;
use crate::base::{error::Result, path::AssetPath};
use crate::prefab::saved::SavedType;
use crate::source::Sidecar;

impl Assets {
    /// The id and import settings of a file; empty if it has no sidecar. It is read at the call.
    pub fn sidecar(&self, file: impl Into<AssetPath>) -> Result<Sidecar> {
        self.requester.0.sidecar(&file.into())
    }

    /// Keeps the component `C` in [saved scenes](crate::scene::SavedScene), under `key`, on
    /// placements and on their nodes. An `Entity` within it is not mapped.
    pub fn add_saved_component<C: Component + Serialize + DeserializeOwned>(&self, key: &str) {
        self.saved_types.write().insert(key.to_owned(), SavedType::of::<C>());
    }

    /// Applies a patch to the [`Pack`](crate::source::Pack) that is mounted as `name`, and reloads
    /// what it changes, placements included. After an error, nothing has changed.
    #[cfg(feature = "pack")]
    pub fn mount_patch(&self, name: &str, patch: &crate::source::Patch) -> Result<()> {
        let (pipeline, changed) = (&self.requester.0, patch.names()?);
        pipeline
            .mounts
            .replace(name, "pack", |pack: &crate::source::Pack| pack.with_patch(patch))?;
        let stale = &mut pipeline.table.lock().stale;
        for entry in &changed {
            let path = match entry.contains("://") {
                true => AssetPath::new(entry),
                false => AssetPath::from_parts(Some(name), entry, None),
            };
            stale.add(&path);
            stale.add_listings(&path);
        }
        Ok(())
    }

    /// The files that went into an asset, or into its failed load.
    #[cfg(feature = "ship")]
    pub(crate) fn files_of(&self, id: crate::store::UntypedId) -> Vec<AssetPath> {
        let table = self.requester.0.table.lock();
        table.records.get(id).map(|record| record.files.to_vec()).unwrap_or_default()
    }
}
