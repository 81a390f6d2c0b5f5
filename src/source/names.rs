//! The one rule for names: the exact name, else the single one that differs from it only in letter
//! case or in Unicode composition. Windows ignores the first, and macOS both.

use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
};
use crate::platform::text::folded;

/// The names of some files and of their folders, by their [`folded`] forms. A folder's name ends in
/// a slash.
#[derive(Debug, Default)]
pub(crate) struct Spellings(FastMap<String, FastSet<String>>);

impl Spellings {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut all = Self::default();
        for file in files {
            all.insert(file);
        }
        all
    }

    pub fn insert(&mut self, file: &str) {
        let folders = file.rmatch_indices('/').map(|(at, _)| &file[..=at]);
        for name in [file].into_iter().chain(folders) {
            // A known name has its folders already.
            if !self.0.entry(folded(name).into_owned()).or_default().insert(name.to_owned()) {
                break;
            }
        }
    }

    /// The names that differ from `name` at most in case and composition.
    pub fn like(&self, name: &str) -> Vec<String> {
        self.0.get(&*folded(name)).into_iter().flatten().cloned().collect()
    }

    /// The name that stands for `name`, if that itself is not there.
    #[cfg(feature = "usd")]
    pub fn instead_of(&self, name: &str) -> Result<Option<String>> {
        choose(name, self.like(name))
    }
}

/// The one of `spellings` that stands for `name`. `None` if there is none, or if `name` is one.
pub(crate) fn choose(name: &str, mut spellings: Vec<String>) -> Result<Option<String>> {
    spellings.sort_unstable();
    spellings.dedup();
    if spellings.iter().any(|spelling| spelling == name) {
        return Ok(None);
    }
    if spellings.len() > 1 {
        let cause = format_args!(
            "nothing has exactly this name, and several differ from it only in letter case or \
             Unicode composition: {}; use one of these names, or keep only one of them",
            spellings.join(", ")
        );
        return Err(Error::new(ErrorKind::Io, cause));
    }
    Ok(spellings.pop())
}
