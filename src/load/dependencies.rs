//! The handles by which one asset keeps others.

use crate::base::hash::FastMap;
use crate::store::{UntypedHandle, UntypedId};

/// The assets that one asset keeps loaded.
#[derive(Default)]
pub(crate) struct Dependencies {
    /// What its loader requested. These take on its priority.
    pub loads: Vec<UntypedHandle>,
    /// Its sub-assets, or the assets that it was put together from.
    pub parts: Vec<UntypedHandle>,
    /// What the user declared. These outlast a reload.
    pub declared: Vec<UntypedHandle>,
    /// The sub-asset that each label names.
    pub labels: FastMap<String, UntypedId>,
    /// The asset whose value this one shares, as an alias does.
    pub alias_of: Option<UntypedId>,
}

impl Dependencies {
    pub fn handles(&self) -> impl Iterator<Item = &UntypedHandle> {
        self.loads.iter().chain(&self.parts).chain(&self.declared)
    }
}
