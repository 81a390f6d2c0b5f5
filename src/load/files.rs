//! The files that went into an asset.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::{hash::FastMap, path::AssetPath};

/// A finished list with more entries than this is shared instead of copied.
const MAX_OWN_ENTRIES: usize = 8;

/// Each part and each label of a model is made from all the model's files, so a long list is
/// shared and not copied.
#[derive(Clone, Default)]
pub(crate) struct Files {
    own: SmallVec<[AssetPath; 1]>,
    shared: Vec<Arc<[AssetPath]>>,
}

/// The result of one test for each shared list, by the list's address.
pub(crate) type MatchCache = FastMap<*const AssetPath, bool>;

impl Files {
    pub fn of(file: AssetPath) -> Self {
        Self { own: SmallVec::from_buf([file]), shared: Vec::new() }
    }

    pub fn push(&mut self, file: AssetPath) {
        self.own.push(file);
    }

    pub fn include(&mut self, other: &Self) {
        self.own.extend(other.own.iter().cloned());
        self.shared.extend(other.shared.iter().cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.shared.is_empty()
    }

    /// Removes repeats, and makes the list cheap to clone and to include.
    pub fn compact(&mut self) {
        self.own.sort_unstable();
        self.own.dedup();
        self.shared.sort_unstable_by_key(|list| list.as_ptr());
        self.shared.dedup_by_key(|list| list.as_ptr());
        if self.own.len() + self.shared.len() > MAX_OWN_ENTRIES {
            *self = Self { own: SmallVec::new(), shared: vec![self.to_vec().into()] };
        }
    }

    /// Sorted, each once.
    pub fn to_vec(&self) -> Vec<AssetPath> {
        let shared = self.shared.iter().flat_map(|list| list.iter());
        let mut files: Vec<_> = self.own.iter().chain(shared).cloned().collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Whether `test` holds for any file. With `cache`, a shared list is tested only once.
    pub fn any(&self, test: impl Fn(&AssetPath) -> bool, cache: &mut MatchCache) -> bool {
        self.own.iter().any(&test)
            || self
                .shared
                .iter()
                .any(|list| *cache.entry(list.as_ptr()).or_insert_with(|| list.iter().any(&test)))
    }
}
