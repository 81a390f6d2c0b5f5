//! What a key holds of each file that went into a result.

use xxhash_rust::xxh3::xxh3_128;

use super::Cache;
use crate::base::{
    error::{Error, ErrorKind},
    hash::FastMap,
    path::AssetPath,
    stable_id::StableId,
};
use crate::load::{
    context::LoadContext,
    read_log::{content_hash, settings_hash},
};
use crate::platform::locks::Mutex;
use crate::ship::walk::is_skipped_by_default;
use crate::source::Sidecar;

pub(super) type KnownFingerprints = Mutex<FastMap<AssetPath, Fingerprint>>;

/// What a load finds at a path.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Fingerprint {
    Missing,
    Unreadable(ErrorKind),
    /// The hash of the content. For a sidecar it is that of the settings, since the id shapes no
    /// result.
    File(u128),
    /// The hash of the names below it.
    Folder(u128),
    /// The path is an id, or another spelling, of this one.
    StandsFor(AssetPath),
}

impl Fingerprint {
    pub fn of_file(hash: Option<u128>) -> Self {
        hash.map_or(Self::Missing, Self::File)
    }

    pub fn file_hash(&self) -> Option<u128> {
        if let Self::File(hash) = self { Some(*hash) } else { None }
    }

    /// `None` if the error says nothing about the file.
    fn of_error(error: &Error) -> Option<Self> {
        match error.kind() {
            _ if error.is_transient() => None,
            ErrorKind::Cancelled => None,
            ErrorKind::NotFound => Some(Self::Missing),
            kind => Some(Self::Unreadable(kind)),
        }
    }
}

impl Cache {
    /// Whether there is a file or a folder at `path`.
    pub async fn has_input(&self, path: &AssetPath, context: &LoadContext) -> bool {
        let found = self.fingerprint(path, context).await;
        !matches!(found, Some(Fingerprint::Missing | Fingerprint::Unreadable(_)))
    }

    /// `None` if the source cannot tell just now. The path does not become an input of the load.
    pub(super) async fn fingerprint(
        &self,
        path: &AssetPath,
        context: &LoadContext,
    ) -> Option<Fingerprint> {
        let known = self.fingerprints.as_ref();
        if let Some(found) = known.and_then(|known| known.lock().get(path).cloned()) {
            return Some(found);
        }
        let found = self.read_fingerprint(path, context).await?;
        if let Some(known) = known {
            known.lock().insert(path.clone(), found.clone());
        }
        Some(found)
    }

    async fn read_fingerprint(
        &self,
        path: &AssetPath,
        context: &LoadContext,
    ) -> Option<Fingerprint> {
        let pipeline = context.pipeline();
        if let Some(Ok(id)) = StableId::in_path(path) {
            return match pipeline.locate(id).await {
                Ok(file) => Some(Fingerprint::StandsFor(file)),
                Err(error) => Fingerprint::of_error(&error),
            };
        }
        if let Some(file) = path.file().strip_suffix(Sidecar::SUFFIX) {
            return match pipeline.sidecar(&path.with_file(file)) {
                Ok(sidecar) => Some(Fingerprint::of_file(settings_hash(&sidecar.settings))),
                Err(error) => Fingerprint::of_error(&error),
            };
        }
        let unread = match context.peek(path).await {
            Ok(bytes) => return Some(Fingerprint::File(content_hash(&bytes))),
            Err(error) => Fingerprint::of_error(&error)?,
        };
        match pipeline.mounts.list(path).await {
            Ok(mut files) => {
                files.retain(|it| {
                    !is_skipped_by_default(it.file()) && !self.is_cache_file(it.file())
                });
                return Some(Fingerprint::Folder(xxh3_128(format!("{files:?}").as_bytes())));
            }
            Err(error) if error.is_transient() => return None,
            Err(_) => {}
        }
        if unread != Fingerprint::Missing {
            return Some(unread);
        }
        match pipeline.mounts.respelled(path, false).await {
            Ok(other) => Some(other.map_or(unread, Fingerprint::StandsFor)),
            Err(error) => Fingerprint::of_error(&error),
        }
    }
}
