//! The files on disk behind some sources. An output that is made from them must not replace one.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub files: Vec<PathBuf>,
    /// Every file below these counts, except packs, which are often written there.
    pub folders: Vec<PathBuf>,
}
