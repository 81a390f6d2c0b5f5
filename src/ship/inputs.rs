//! Which files on disk a processor reads.

use std::path::{Path, PathBuf};

use super::Processor;
use crate::base::error::Result;
use crate::source::{
    Pack, Project,
    inputs::{Inputs, overwrites, resolve, starts_with},
    pack::layout::PACK,
};

impl Processor {
    /// The folders, projects, packs and archives behind its sources.
    pub(super) fn inputs(&self) -> Inputs {
        let mounts = &self.assets.0.mounts;
        let folders = mounts.local_folders().into_iter().map(|(_, folder)| absolute(&folder));
        let files = self.origin.path.iter().cloned().collect();
        let mut inputs = Inputs { files, folders: folders.collect() };
        mounts.for_each_source(|source| {
            if let Some(project) = source.downcast_ref::<Project>() {
                inputs.files.extend(project.paths());
                inputs.files.extend_from_slice(&project.gathered_from.files);
                inputs.folders.extend_from_slice(&project.gathered_from.folders);
            }
            if let Some(pack) = source.downcast_ref::<Pack>() {
                inputs.files.extend(paths_of(pack));
            }
            #[cfg(feature = "unity")]
            if let Some(package) = source.downcast_ref::<crate::source::UnityPackageSource>() {
                inputs.files.extend(package.path.clone());
            }
        });
        inputs
    }
}

impl Inputs {
    /// Notes a file that ships. A pack in a source folder is an input only if it does.
    pub(super) fn note_shipped(&mut self, file: &str, content: &[u8]) {
        if content.starts_with(&PACK.magic) {
            self.files.extend(self.folders.iter().map(|folder| folder.join(file)));
        }
    }
}

/// An error if `output` is the pack that a patch is made for, or one of its patches.
pub(super) fn refuse_base_as_output(base: &Pack, output: &Path) -> Result<()> {
    Inputs { files: paths_of(base).collect(), folders: Vec::new() }.refuse_output(output)?;
    // One that was not opened by its path is known by its header, which holds its digest.
    let target = resolve(output).unwrap_or_else(|| output.into());
    let mut unnamed = base.archives().iter().filter(|archive| archive.path().is_none());
    if unnamed.any(|archive| starts_with(&target, bytemuck::bytes_of(&archive.header))) {
        return Err(overwrites(output, "(the pack or patch that it is a patch of)"));
    }
    Ok(())
}

fn paths_of(pack: &Pack) -> impl Iterator<Item = PathBuf> {
    pack.archives().iter().filter_map(|archive| archive.path()).map(Into::into)
}

/// A path that still names the same file after the working folder changes.
pub(super) fn absolute(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
