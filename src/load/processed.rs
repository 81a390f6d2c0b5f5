//! Loading a file that was processed for a pack: it gives what the loose file would, or an error.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{
    context::LoadContext,
    registry::{AnyTransformer, Registry},
};
use crate::base::error::{Error, ErrorKind, Result};
use crate::source::{
    Sidecar,
    bytes::Bytes,
    processing::{LoadedBy, Processing, transformer_key},
};
use crate::store::id::AssetType;

impl LoadContext {
    /// What was done to this load's own file, if that has been read and was processed.
    pub(crate) fn processing(&self) -> Option<&Processing> {
        self.0.bytes.get()?.processing()
    }

    /// An error if `bytes`, this load's own, were processed for another type or other settings.
    pub(super) fn check_processing(&self, bytes: &Bytes) -> Result<()> {
        let Some(processing) = bytes.processing() else { return Ok(()) };
        let is_for_this_type = {
            let registry = self.0.pipeline.registry.read();
            let wanted = self.0.asset_type.id;
            registry.loaders_for(wanted).iter().any(|loader| loader.recognizes(bytes))
                || registry.type_by_extension(processing).is_some_and(|saved| saved.id == wanted)
        };
        // A transformer that reads the file expects the file itself.
        if !is_for_this_type || self.0.loader_returned.load(Relaxed) {
            return Err(self.own_bytes_not_packed(self.path().file(), bytes));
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
        let mut packed: Vec<_> = processing.transformers.iter().enumerate().collect();
        let mut to_run = Vec::new();
        let mut last_place = None;
        for transformer in transformers {
            let name = transformer.name();
            let version = transformer.version();
            let key = transformer_key(&name);
            let Some(found) = packed.iter().position(|(_, (known, _))| *known == key) else {
                to_run.push(transformer);
                continue;
            };
            let (place, &(_, packed_version)) = packed.remove(found);
            if version != packed_version {
                return Err(packed_with(format_args!(
                    "version {packed_version} of the transformer {name}, not version {version}"
                )));
            }
            if !to_run.is_empty() || last_place > Some(place) {
                return Err(packed_with(format_args!(
                    "the transformer {name} in another place among the transformers"
                )));
            }
            last_place = Some(place);
        }
        // A default name changes with the type's name, and may with the compiler. So a transformer
        // that looks new may be a packed one that is left over, and would then run twice.
        if let Some(new) = to_run.first()
            && !packed.is_empty()
        {
            return Err(packed_with(format_args!(
                "a transformer that the game lacks, or that is its {} under another name",
                new.name()
            )));
        }
        Ok(to_run)
    }

    /// The error for asking for the content of `file`, of which a saver has made `bytes`.
    pub(super) fn own_bytes_not_packed(&self, file: &str, bytes: &Bytes) -> Error {
        let registry = self.0.pipeline.registry.read();
        let mut loaders = registry.loaders_of_origin(true).chain(registry.loaders_of_origin(false));
        let recognized = loaders.find(|loader| loader.recognizes(bytes)).map(|it| it.makes());
        let saved = recognized.or_else(|| registry.type_by_extension(bytes.processing()?));
        let saved = match saved {
            Some(saved) => format!("as a {saved}"),
            None => "in a form that no loader's `recognizes` accepts".to_owned(),
        };
        let cause = format_args!(
            "it was packed {saved}, without its own bytes; to ship those, put \"process\": \
             {{\"verbatim\": true}} into the \"settings\" of {}, and pack again",
            Sidecar::name_for(file),
        );
        Error::new(ErrorKind::Processed, cause)
    }
}

fn packed_with(what: fmt::Arguments) -> Error {
    let cause = format_args!(
        "it was packed with {what}; pack again with the game's transformers, in their order"
    );
    Error::new(ErrorKind::Processed, cause)
}

impl Registry {
    /// The type that a processed file was saved as, if its extension tells.
    fn type_by_extension(&self, processing: &Processing) -> Option<AssetType> {
        self.only_type_of(processing.loaded_by.as_ref()?)
    }

    /// `None` if such loaders make no type, or several.
    fn only_type_of(&self, loaded_by: &LoadedBy) -> Option<AssetType> {
        let is_same = |extension: &&str| extension.eq_ignore_ascii_case(&loaded_by.extension);
        let loaders = self.loaders_of_origin(loaded_by.built_in);
        let mut types =
            loaders.filter(|loader| loader.extensions().iter().any(is_same)).map(|it| it.makes());
        let first = types.next()?;
        types.all(|other| other.id == first.id).then_some(first)
    }

    /// What lets a game tell that `path` was saved as `saved`, if an extension can.
    #[cfg(feature = "ship")]
    pub fn loaded_by(
        &self,
        path: &crate::base::path::AssetPath,
        saved: AssetType,
    ) -> Option<LoadedBy> {
        for built_in in [true, false] {
            let loaders = self.loaders_of_origin(built_in);
            let extensions = loaders.flat_map(|loader| loader.extensions());
            for extension in extensions.filter(|it| **it != "*" && path.has_extension(it)) {
                let loaded_by = LoadedBy { extension: extension.to_ascii_lowercase(), built_in };
                if self.only_type_of(&loaded_by).is_some_and(|only| only.id == saved.id) {
                    return Some(loaded_by);
                }
            }
        }
        None
    }
}
