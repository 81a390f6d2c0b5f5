//! Sidecars and stable ids, as loads see them.

use std::any::TypeId;

use super::{context::LoadContext, pipeline::Pipeline};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
    stable_id::StableId,
};
use crate::platform::{asset_folder::UNKNOWN_ID_ADVICE, blocking::MAY_BLOCK, interrupt};
use crate::scene::{SceneBundle, Texture};
use crate::source::{ReadObserver, Sidecar, bytes::Bytes, retry::retrying};

impl Pipeline {
    /// The file's sidecar; an empty one if it has none.
    pub fn sidecar(&self, file: &AssetPath) -> Result<Sidecar> {
        let found =
            (!self.config.ignore_sidecars).then(|| self.mounts.sidecar(file)).transpose()?;
        Ok(found.flatten().unwrap_or_default())
    }

    pub async fn locate(&self, id: StableId) -> Result<AssetPath> {
        let found = self.mounts.locate(id, !self.config.ignore_sidecars).await?;
        found.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format_args!("no file has this id{UNKNOWN_ID_ADVICE}"))
        })
    }
}

impl LoadContext {
    /// Fetches this load's own sidecar, for the calls that cannot await it.
    pub(super) async fn fetch_sidecar(&self) {
        if !self.pipeline().config.ignore_sidecars && self.0.fetched_sidecar.get().is_none() {
            let read = || self.pipeline().mounts.fetch_sidecar(self.path());
            let sidecar = Box::pin(retrying(|| self.0.tracker.is_cancelled(), read)).await;
            self.0.fetched_sidecar.get_or_init(|| Box::new(sidecar.map(Option::unwrap_or_default)));
        }
    }

    /// Whether to fetch the sidecar side by side with the file.
    pub(super) fn fetches_sidecar_with_file(&self) -> bool {
        let is_any = |types: [TypeId; 2]| types.contains(&self.0.asset_type.id);
        if MAY_BLOCK {
            // These always read their settings. Another type blocks its worker if it does.
            is_any([TypeId::of::<SceneBundle>(), TypeId::of::<Texture>()])
                && self.pipeline().mounts.has_server_for(self.path())
        } else {
            // These never do.
            !is_any([TypeId::of::<Bytes>(), TypeId::of::<String>()])
        }
    }

    pub(crate) fn sidecar_of(&self, file: &AssetPath) -> Result<Sidecar> {
        let path = file.with_file(&Sidecar::name_for(file.file()));
        self.record_use(&path);
        let tracker = self.0.tracker.clone();
        let is_cancelled = move || tracker.is_cancelled();
        let sidecar = match self.0.fetched_sidecar.get() {
            Some(fetched) if file == self.path() => Result::clone(fetched),
            _ => interrupt::with_cancel_check(is_cancelled, || self.pipeline().sidecar(file)),
        };
        #[cfg(feature = "ship")]
        if let Ok(sidecar) = &sidecar
            && self.pipeline().is_processing()
        {
            self.pipeline().reads.note(&path, super::read_log::settings_hash(&sidecar.settings));
        }
        sidecar.inspect_err(|error| {
            if error.is_transient() {
                self.0.sidecar_error.get_or_init(|| (file.clone(), error.clone()));
            }
        })
    }

    /// The file that this load's path names, with the same label, if that path is an id.
    pub(super) async fn file_of_id(&self) -> Result<Option<AssetPath>> {
        let Some(id) = StableId::in_path(self.path()).transpose()? else { return Ok(None) };
        let file = self.pipeline().locate(id).await.inspect_err(|_| {
            // Any new file may have this id, so reload when a listing changes.
            for root in &self.pipeline().mounts.roots() {
                self.record_use(root);
            }
        })?;
        self.record_use(&file.with_file(&Sidecar::name_for(file.file())));
        Ok(Some(file.with_label(self.path().label().unwrap_or_default())))
    }
}
