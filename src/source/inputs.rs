//! The files on disk that an output is made from, and that it must therefore not replace.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub files: Vec<PathBuf>,
    /// Every file below these counts, except packs, which are often written there.
    pub folders: Vec<PathBuf>,
}
