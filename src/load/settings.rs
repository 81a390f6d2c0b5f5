//! The settings that a load reads, and the record of which types it has read.

use std::{any::TypeId, sync::OnceLock};

use smallvec::SmallVec;

use super::context::LoadContext;
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    path::AssetPath,
    settings::{Settings, SettingsSet, SettingsType},
};
use crate::platform::locks::Mutex;
use crate::source::Sidecar;

#[derive(Default)]
pub(super) struct SettingsUse {
    /// The settings of the file's sidecar, which is not looked for until they are needed.
    sidecar: OnceLock<Result<SettingsSet>>,
    /// Each type that was read, and whether it is baked into the asset when that is packed.
    read: Mutex<SmallVec<[(SettingsType, bool); 2]>>,
}

/// For each file, the settings types that are baked into each asset loaded from it. An asset is
/// keyed by its type and its request's settings. Only a processor's `Assets` keeps this.
pub(crate) type BakedSettings =
    FastMap<AssetPath, FastMap<(TypeId, SettingsSet), Vec<SettingsType>>>;

/// Stands among the files of a load for an asset of `file` that has baked settings. It passes with
/// those to each load that awaits the asset, which so knows its own from what others have loaded.
pub(crate) fn baked_mark(file: &AssetPath, type_id: TypeId, settings: &SettingsSet) -> AssetPath {
    file.with_label(&format!("{type_id:?} {settings:?}"))
}

impl LoadContext {
    /// The request's settings, over those of the file's [`Sidecar`], over those of the `Assets`,
    /// over the defaults.
    ///
    /// # Errors
    /// [`Malformed`](crate::ErrorKind::Malformed) if the sidecar is broken, or gives `S` a key or a
    /// value that it cannot have.
    pub fn settings<S: Settings>(&self) -> Result<S> {
        self.read_settings(true)
    }

    /// Like [`settings`](Self::settings), for settings that are applied again when the packed
    /// asset loads. A packed game may therefore ask for other values.
    pub(crate) fn unbaked_settings<S: Settings>(&self) -> Result<S> {
        self.read_settings(false)
    }

    fn read_settings<S: Settings>(&self, baked: bool) -> Result<S> {
        let mut read = self.0.settings.read.lock();
        match read.iter_mut().find(|(known, _)| known.key == S::KEY) {
            Some((_, was_baked)) => *was_baked |= baked,
            None => read.push((SettingsType::of::<S>(), baked)),
        }
        drop(read);
        let layers = self.settings_layers()?;
        SettingsSet::resolve(&layers)
            .map_err(|error| in_sidecar::<S>(error, self.path(), layers[1]))
    }

    /// The settings of the `Assets`, of the sidecar and of the request, in that order.
    pub(super) fn settings_layers(&self) -> Result<[&SettingsSet; 3]> {
        let read = || Ok(self.sidecar_of(self.path())?.settings);
        let of_file = self.0.settings.sidecar.get_or_init(read).as_ref().map_err(Error::clone)?;
        Ok([&self.0.pipeline.config.settings, of_file, &self.0.key.settings])
    }

    /// The settings that a plain request for `file` gets.
    #[cfg(feature = "ship")]
    pub(crate) fn settings_of<S: Settings>(&self, file: &AssetPath) -> Result<S> {
        let of_file = self.sidecar_of(file)?.settings;
        SettingsSet::resolve(&[&self.pipeline().config.settings, &of_file])
            .map_err(|error| in_sidecar::<S>(error, file, &of_file))
    }

    /// Refuses a key of `of_file` that looks like a misspelling of one of the types that were `read`.
    pub(crate) fn refuse_mistyped(
        &self,
        file: &AssetPath,
        of_file: &SettingsSet,
        read: &[SettingsType],
    ) -> Result<()> {
        let checked = of_file.refuse_mistyped(read, &self.0.pipeline.config.settings_keys);
        checked.map_err(|error| error.context(Sidecar::name_for(file.file())))
    }

    /// Runs when the loader and the transformers have read all the settings that they will.
    pub(super) fn finish_settings(&self) -> Result<()> {
        let read = std::mem::take(&mut *self.0.settings.read.lock());
        if let Some(baked) = self.0.pipeline.baked_settings.get() {
            let types = read.iter().filter(|(_, baked)| *baked).map(|(kind, _)| *kind);
            let asset = (self.0.asset_type.id, self.0.key.settings.clone());
            baked.lock().entry(self.path().clone()).or_default().insert(asset, types.collect());
            if read.iter().any(|(_, baked)| *baked)
                && let Some(active) = self.0.pipeline.table.lock().active_load_of(&self.0.tracker)
            {
                active.add_file(baked_mark(
                    self.path(),
                    self.0.asset_type.id,
                    &self.0.key.settings,
                ));
            }
        }
        match self.0.settings.sidecar.get() {
            Some(Ok(of_file)) if of_file.json().is_some() => {
                let read: Vec<_> = read.iter().map(|(kind, _)| *kind).collect();
                self.refuse_mistyped(self.path(), of_file, &read)
            }
            _ => Ok(()),
        }
    }
}

/// Names the sidecar of `file` in the error, if its settings are invalid by themselves.
fn in_sidecar<S: Settings>(error: Error, file: &AssetPath, of_file: &SettingsSet) -> Error {
    match SettingsSet::resolve::<S>(&[of_file]) {
        Ok(_) => error,
        Err(error) => error.context(Sidecar::name_for(file.file())),
    }
}
