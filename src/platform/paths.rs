//! What a path on disk leads to, so that no output replaces one of its own inputs.

use std::path::{Component, Path, PathBuf};

use same_file::Handle;

pub(crate) fn is_folder(path: &Path) -> bool {
    path.is_dir()
}

pub(crate) fn is_link(path: &Path) -> bool {
    path.is_symlink()
}

pub(crate) fn exists(path: &Path) -> bool {
    path.exists()
}

/// A path that still names the same file after the working folder changes, if that file exists.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// The file that a write to some path would replace.
pub(crate) struct ReplacedFile {
    /// Absolute, with all links followed.
    pub path: PathBuf,
    /// `None` if it cannot be opened.
    handle: Option<Handle>,
}

impl ReplacedFile {
    /// `None` if the write would make a new file. Writing makes missing folders, so `new/../a`
    /// replaces `a`.
    pub fn by_writing_to(output: &Path) -> Option<Self> {
        let mut path = PathBuf::new();
        for part in std::path::absolute(output).ok()?.components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
                path = path.canonicalize().unwrap_or(path);
            }
        }
        path.is_file().then(|| Self { handle: Handle::from_path(&path).ok(), path })
    }

    /// Whether `other` names this file, by any path or link.
    pub fn is_at(&self, other: &Path) -> bool {
        other == self.path || Handle::from_path(other).is_ok_and(|it| Some(it) == self.handle)
    }

    /// Whether it may have a second name that following symbolic links does not reveal.
    pub fn may_have_hard_links(&self) -> bool {
        #[cfg(unix)]
        return self.path.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::nlink(&it) > 1);
        #[cfg(not(unix))]
        true
    }
}
