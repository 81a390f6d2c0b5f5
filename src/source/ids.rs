//! Finding the file that has an id, in a source that keeps ids in sidecars alone.

use super::{Sidecar, Source, retry::retrying};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
    stable_id::StableId,
};
use crate::platform::blocking::{MAY_BLOCK, with_downloads};

/// What the last scan of one source's sidecars found.
#[derive(Default)]
pub(super) struct IdIndex(FastMap<StableId, Vec<String>>);

impl IdIndex {
    /// Scans again if the id is unknown, in conflict, or no longer where it was.
    pub async fn find(&mut self, source: &impl Source, id: StableId) -> Result<Option<String>> {
        if let Some([file]) = self.0.get(&id).map(Vec::as_slice)
            && id_of(source, file).await? == Some(id)
        {
            return Ok(Some(file.clone()));
        }
        self.scan(source).await?;
        match self.0.get(&id).map(Vec::as_slice) {
            Some([first, second, ..]) => Err(shared_id(id, first, second)),
            found => Ok(found.and_then(<[_]>::first).cloned()),
        }
    }

    async fn scan(&mut self, source: &impl Source) -> Result<()> {
        // Stays empty if the scan fails, because a partial index could hide two files with one id.
        self.0.clear();
        let mut found = Self::default();
        let mut names = match retrying(|| false, || source.list("")).await {
            Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::NotFound) => {
                return Ok(());
            }
            listed => listed?,
        };
        names.sort_unstable();
        let present: FastSet<_> = names.iter().map(String::as_str).collect();
        let files = names.iter().filter_map(|name| name.strip_suffix(Sidecar::SUFFIX));
        let files: Vec<_> = files.filter(|file| present.contains(file)).collect();
        if !MAY_BLOCK {
            // Side by side, and not one round trip after the other.
            with_downloads(|| files.iter().for_each(|file| drop(source.sidecar(file)))).await;
        }
        for file in files {
            if let Some(id) = id_of(source, file).await? {
                found.0.entry(id).or_default().push(file.to_owned());
            }
        }
        *self = found;
        Ok(())
    }
}

/// The id in the sidecar of `file`. A damaged sidecar is skipped, so that it does not hide the ids
/// of all other files. A transient error is returned, because that sidecar may hold the id.
async fn id_of(source: &impl Source, file: &str) -> Result<Option<StableId>> {
    match retrying(|| false, || with_downloads(|| source.sidecar(file))).await {
        Ok(sidecar) => Ok(sidecar.and_then(|sidecar| sidecar.id)),
        Err(error) if error.is_transient() => Err(error),
        Err(error) => {
            log::warn!("{error}");
            Ok(None)
        }
    }
}

pub(crate) fn shared_id(id: StableId, first: &str, second: &str) -> Error {
    Error::malformed(format_args!(
        "{first} and {second} both have the id {id}; delete the sidecar of the copy"
    ))
}
