//! Loading a file that was processed for a pack: it gives what the loose file would, or an error.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use super::{context::LoadContext, registry::AnyTransformer};
use crate::base::error::{Error, ErrorKind, Result};
use crate::source::{Sidecar, bytes::Bytes, processing::Processing};

impl LoadContext {
    /// What was done to this load's own file, if that has been read and was processed.
    pub(crate) fn processing(&self) -> Option<&Processing> {
        self.0.bytes.get()?.processing()
    }

    /// An error if `bytes`, this load's own, were processed for another type or other settings.
    pub(super) fn check_processing(&self, bytes: &Bytes) -> Result<()> {
        let Some(processing) = bytes.processing() else { return Ok(()) };
        let asset_type = self.0.asset_type;
        let is_for_this_type = asset_type.to_string() == processing.saved_as || {
            let loaders = self.0.pipeline.registry.read().loaders_for(asset_type.id);
            loaders.iter().any(|loader| loader.recognizes(bytes))
        };
        // A transformer that reads the file expects the file itself.
        if !is_for_this_type || self.0.loader_returned.load(Relaxed) {
            return Err(not_the_file(self.path().file(), processing));
        }
        for import in &processing.imports {
            let unmet = match import.file {
                None => import.settings.first_unmet(&self.settings_layers()?, &import.sidecar),
                Some(_) => {
                    let layers = [&self.0.pipeline.config.settings, &import.sidecar];
                    import.settings.first_unmet(&layers, &import.sidecar)
                }
            };
            if let Some(unmet) = unmet {
                let sidecar =
                    Sidecar::name_for(import.file.as_deref().unwrap_or(self.path().file()));
                let cause = format_args!(
                    "{unmet}; put that into the \"settings\" of {sidecar}, and pack again"
                );
                return Err(Error::new(ErrorKind::Processed, cause));
            }
        }
        Ok(())
    }

    /// Those of `transformers`, which are for this load's own type, that have not run on it yet.
    pub(super) fn not_yet_run(
        &self,
        transformers: Vec<Arc<dyn AnyTransformer>>,
    ) -> Result<Vec<Arc<dyn AnyTransformer>>> {
        let Some(processing) = self.processing() else { return Ok(transformers) };
        let mut have_run: Vec<_> = processing.transformers.iter().enumerate().collect();
        let (mut left, mut last) = (Vec::new(), None);
        for transformer in transformers {
            let (name, version) = (transformer.name(), transformer.version());
            let Some(found) = have_run.iter().position(|(_, (known, _))| *known == name) else {
                left.push(transformer);
                continue;
            };
            let (place, &(_, packed_version)) = have_run.remove(found);
            let cause = if version != packed_version {
                format!("version {packed_version} of the transformer {name}, not version {version}")
            } else if !left.is_empty() || last > Some(place) {
                format!("the transformer {name} in another place among the transformers")
            } else {
                last = Some(place);
                continue;
            };
            let cause = format_args!(
                "it was packed with {cause}; pack again with the game's transformers, in their order"
            );
            return Err(Error::new(ErrorKind::Processed, cause));
        }
        Ok(left)
    }
}

/// Says that the bytes of `file` itself did not ship.
pub(super) fn not_the_file(file: &str, processing: &Processing) -> Error {
    let cause = format_args!(
        "it was packed as a {}, without its own bytes; to ship those, put \"process\": \
         {{\"verbatim\": true}} into the \"settings\" of {}, and pack again",
        processing.saved_as,
        Sidecar::name_for(file),
    );
    Error::new(ErrorKind::Processed, cause)
}
