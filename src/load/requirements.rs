//! What one load requires of another: whether it needs the pixels, and whose memory budget the
//! decoding counts against.

use std::{any::TypeId, sync::Arc};

use super::{
    context::LoadContext, request::Request, table::queue::Job, tracker::LoadTracker,
    transient_errors,
};
use crate::base::{budget::Budget, error::Result};
use crate::store::{Asset, downcast, id::AssetType};

/// The default is a plain request: all the data, within the limits of the asset's own load.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requirements {
    /// A value whose CPU copy was dropped will do, and so will a bundle with such textures.
    pub data_optional: bool,
    /// The budgets of the models that want the image. Decoding it counts against the first.
    budgets: Vec<Budget>,
}

impl Requirements {
    /// Merges in another request for the same load, so that the result serves both.
    pub(super) fn join(&mut self, other: Self) {
        self.data_optional &= other.data_optional;
        if other.budgets.is_empty() {
            self.budgets.clear();
        } else if !self.budgets.is_empty() {
            self.budgets.extend(other.budgets);
        }
    }

    /// The requirements for a load that starts now.
    pub(super) fn for_run(&self) -> Self {
        let budgets = self.budget().cloned().into_iter().collect();
        Self { data_optional: self.data_optional, budgets }
    }

    pub(super) fn budget(&self) -> Option<&Budget> {
        self.budgets.first()
    }

    /// Forgets the budgets of models that are past their limit. Returns whether any request is left
    /// that the load could still serve.
    pub(super) fn remove_exhausted_budgets(&mut self) -> bool {
        let has_plain_request = self.budgets.is_empty();
        self.budgets.retain(|budget| budget.check_parent().is_ok());
        has_plain_request || !self.budgets.is_empty()
    }

    /// An error if the model whose budget is used is past its limit.
    pub(super) fn check_budget(&self) -> Result<()> {
        self.budget().map_or(Ok(()), Budget::check_parent)
    }
}

impl Request {
    /// Does not bring back a CPU copy that was dropped.
    pub(crate) fn data_optional(mut self) -> Self {
        self.requirements.data_optional = true;
        self
    }

    /// If this starts a load, that load spends from `budget`, which is a [`Budget::child`].
    pub(crate) fn paid_from(mut self, budget: Budget) -> Self {
        self.requirements.budgets = vec![budget];
        self
    }
}

impl LoadContext {
    /// Whether all who asked for this asset can do with textures that have no pixels.
    pub(crate) fn is_data_optional(&self) -> bool {
        self.0.requirements.data_optional
    }

    /// Says that this asset holds a texture with no pixels, so a plain request loads it again.
    pub(crate) fn mark_lacking_data(&self) {
        self.0.output.lock().lacks_data = true;
    }

    /// Whether the asset has loaded without an error, and is not loading again.
    pub(crate) fn is_loaded<T: Asset>(&self, request: &Request) -> bool {
        let table = self.0.pipeline.table.lock();
        let record = table.find(TypeId::of::<T>(), &request.key).and_then(|id| table.get(id));
        record.is_some_and(|it| it.value().is_some() && it.error().is_none() && !it.is_loading())
    }

    /// Loads a value for this load alone. The shared asset at that path stays as it is.
    pub(crate) async fn load_copy<T: Asset>(&self, request: Request) -> Result<Arc<T>> {
        let own = &self.0.tracker;
        let path = request.key.path.clone();
        // With this load's id and serial, what it reads is recorded as read by this load.
        let tracker = Arc::new(LoadTracker::new(own.id, path.clone(), own.serial));
        let job = Job {
            asset_type: AssetType::of::<T>(),
            key: request.key,
            tracker,
            depth: self.0.depth + 1,
            requirements: Requirements::default(),
        };
        let context = Self::new(self.0.pipeline.clone(), job);
        let copy = transient_errors::produce(&context).await.map_err(|error| error.in_file(&path));
        copy.map(downcast).inspect_err(|error| self.note_transient_error(error))
    }
}
