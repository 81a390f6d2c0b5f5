use std::{collections::BTreeMap, path::Path};

use super::walk::is_ours_or_hidden;
use crate::base::{error::Result, stable_id::StableId};
use crate::source::{FolderSource, Sidecar, Source, ids::shared_id};

/// Gives each file below `folder` that has no id a new one, in its sidecar, and returns their paths.
/// Hidden files are left alone. If a sidecar is broken, or two files have one id, nothing is written.
pub fn write_sidecars(folder: impl AsRef<Path>) -> Result<Vec<String>> {
    let source = FolderSource::new(folder.as_ref());
    let mut files = smol::block_on(source.list(""))?;
    files.retain(|file| !is_ours_or_hidden(file));
    files.sort_unstable();
    let (mut owners, mut missing) = (BTreeMap::new(), Vec::new());
    for file in &files {
        let sidecar = source.sidecar(file)?.unwrap_or_default();
        match sidecar.id.map(|id| (id, owners.insert(id, file))) {
            Some((id, Some(other))) => return Err(shared_id(id, other, file)),
            Some(_) => {}
            None => missing.push((file.clone(), sidecar)),
        }
    }
    for (file, sidecar) in &mut missing {
        sidecar.id = Some(StableId::random());
        super::save(folder.as_ref().join(Sidecar::name_for(file)), sidecar)?;
    }
    Ok(missing.into_iter().map(|(file, _)| file).collect())
}
