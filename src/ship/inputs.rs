//! Which files on disk a processor reads.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use same_file::Handle;

use super::Processor;
use crate::base::error::{Error, ErrorKind, Result};
use crate::formats::{
    pack::{Pack, layout::PACK},
    project::Project,
};
use crate::source::{FolderSource, inputs::Inputs};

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

impl Inputs {
    /// An error if `output` is one of the inputs, by any path or link.
    pub fn refuse_output(&self, output: &Path) -> Result<()> {
        match self.find(output) {
            Some(input) => Err(overwrites(output, input.display())),
            None => Ok(()),
        }
    }

    fn find(&self, output: &Path) -> Option<PathBuf> {
        let output = resolve(output).filter(|output| output.is_file())?;
        let handle = Handle::from_path(&output).ok();
        let is_output = |input: &PathBuf| {
            *input == output || Handle::from_path(input).is_ok_and(|it| Some(it) == handle)
        };
        if let Some(input) = self.files.iter().find(|input| is_output(input)) {
            return Some(input.clone());
        }
        if is_pack(&output) {
            return None;
        }
        let mut folders = self.folders.iter().filter_map(|folder| folder.canonicalize().ok());
        folders.find_map(|folder| {
            if output.starts_with(&folder) {
                return Some(output.clone());
            }
            let files = may_have_hard_links(&output).then(|| FolderSource::new(&folder).walk(""));
            files?.ok()?.files.iter().map(|file| folder.join(file)).find(is_output)
        })
    }
}

/// Where a write to `path` lands. Writing makes missing folders, so `new/../a` is `a`.
pub(super) fn resolve(path: &Path) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).ok()?.components() {
        if part == std::path::Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Some(resolved)
}

pub(super) fn overwrites(output: &Path, input: impl std::fmt::Display) -> Error {
    let cause =
        format_args!("writing it would replace its own input {input}; choose another output");
    Error::new(ErrorKind::Io, cause).context(output.display())
}

/// Whether the file at `path` begins with `start`.
pub(super) fn starts_with(path: &Path, start: &[u8]) -> bool {
    let mut found = vec![0; start.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut found)).is_ok()
        && found == start
}

fn is_pack(path: &Path) -> bool {
    starts_with(path, &PACK.magic)
}

#[cfg(unix)]
fn may_have_hard_links(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| std::os::unix::fs::MetadataExt::nlink(&metadata) > 1)
}

#[cfg(not(unix))]
fn may_have_hard_links(_: &Path) -> bool {
    true
}
