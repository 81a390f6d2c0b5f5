//! The sources of a running `Assets`, and what they say of their files.

use super::Assets;
use crate::base::{error::Result, path::AssetPath};
use crate::source::{Sidecar, Source, retry::retrying_blocking};

impl Assets {
    /// Adds a source while running, as [`AssetsBuilder::source`](crate::AssetsBuilder::source)
    /// does. What is in use stays until it is reloaded; what only the
    /// [cache](Self::set_cache_budget) keeps of that name is let go.
    pub fn mount(&self, name: &str, source: impl Source) {
        self.requester.0.mounts.mount(name, source);
        self.sources_changed(name);
    }

    /// Takes away the source that was added last under this name. The effect on loaded assets is
    /// that of [`mount`](Self::mount).
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if no source has this name.
    pub fn unmount(&self, name: &str) -> Result<()> {
        self.requester.0.mounts.unmount(name)?;
        self.sources_changed(name);
        Ok(())
    }

    fn sources_changed(&self, name: &str) {
        self.requester.0.table.lock().source_changed(name);
        #[cfg(feature = "watch")]
        if let Err(error) = self.watch_mounted_folders() {
            log::error!("{error}");
        }
    }

    /// The id and import settings of a file; empty if it has no sidecar. It is read at the call,
    /// which also waits out the retries after a transient error.
    ///
    /// # Errors
    /// [`Malformed`](crate::ErrorKind::Malformed) if it is damaged, or the source's own error. In a
    /// browser, `Unsupported` until it has been fetched, which this call or a load of the file starts.
    pub fn sidecar(&self, file: impl Into<AssetPath>) -> Result<Sidecar> {
        let file = file.into();
        retrying_blocking(|| self.requester.0.sidecar(&file))
    }

    /// Applies a patch to the [`Pack`](crate::source::Pack) that is mounted as `name`, and reloads
    /// what it changes, placements included.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if no pack is mounted under this name, and the
    /// errors of [`Pack::with_patch`](crate::source::Pack::with_patch). Nothing has changed then.
    #[cfg(feature = "pack")]
    pub fn mount_patch(&self, name: &str, patch: &crate::formats::pack::Patch) -> Result<()> {
        let pipeline = &self.requester.0;
        let changed = patch.names()?;
        pipeline
            .mounts
            .replace(name, "pack", |pack: &crate::formats::pack::Pack| pack.with_patch(patch))?;
        let mut table = pipeline.table.lock();
        let changed_files = table.changed_files();
        for entry in &changed {
            let path = match entry.contains("://") {
                true => AssetPath::new(entry),
                false => AssetPath::from_parts(Some(name), entry, None),
            };
            changed_files.add(&path);
            changed_files.add_listings(&path);
        }
        Ok(())
    }

    /// The files that went into an asset, or into its failed load.
    #[cfg(feature = "ship")]
    pub(crate) fn files_of(&self, id: crate::store::UntypedId) -> Vec<AssetPath> {
        let table = self.requester.0.table.lock();
        table.get(id).map(|record| record.files().to_vec()).unwrap_or_default()
    }
}
