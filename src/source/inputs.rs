//! The files on disk that an output is made from, and that it must therefore not replace.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use same_file::Handle;

use super::{FolderSource, pack::layout::PACK};
use crate::base::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub files: Vec<PathBuf>,
    /// Every file below these counts, except packs, which are often written there.
    pub folders: Vec<PathBuf>,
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
pub(crate) fn resolve(path: &Path) -> Option<PathBuf> {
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

pub(crate) fn overwrites(output: &Path, input: impl std::fmt::Display) -> Error {
    let cause =
        format_args!("writing it would replace its own input {input}; choose another output");
    Error::new(ErrorKind::Io, cause).context(output.display())
}

/// Whether the file at `path` begins with `start`.
pub(crate) fn starts_with(path: &Path, start: &[u8]) -> bool {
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
