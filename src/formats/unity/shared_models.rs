//! The models that recent loads have imported. A pack often has one FBX file with a prefab for each
//! of its meshes, and each would import all of it again.

use std::{collections::VecDeque, sync::Arc};

use super::model::Model;
use crate::base::path::AssetPath;
use crate::platform::locks::Mutex;
use crate::source::bytes::Bytes;

const MAX_MODELS: usize = 8;

/// The most recently used come last.
#[derive(Default)]
pub(super) struct SharedModels(Mutex<VecDeque<SharedModel>>);

#[derive(Clone)]
pub(super) struct SharedModel {
    pub path: AssetPath,
    /// The model's file and its `.meta` file.
    pub files: [Bytes; 2],
    pub model: Arc<Model>,
    /// What its import counted against the limit on decoded bytes.
    pub cost: u64,
}

impl SharedModels {
    /// The model at `path`, if it was imported from these very `files`.
    pub fn find(&self, path: &AssetPath, files: &[Bytes; 2]) -> Option<SharedModel> {
        let known = self.0.lock().iter().find(|known| known.path == *path).cloned();
        known.filter(|known| known.files == *files)
    }

    pub fn keep(&self, model: SharedModel) {
        let mut all = self.0.lock();
        all.retain(|known| known.path != model.path);
        all.push_back(model);
        if all.len() > MAX_MODELS {
            all.pop_front();
        }
    }
}
