//! The terms on which one load asks for another: who pays for it, and whether it needs the data.

use std::{any::TypeId, sync::Arc};

use super::{
    context::LoadContext,
    passing_errors,
    record::ActiveLoad,
    request::Request,
    table::{Table, results::LoadOutput},
    tracker::LoadTracker,
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::store::{Asset, Value, downcast, id::AssetType};

/// The default is a plain request: all the data, within the limits of the asset's own load.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requirements {
    /// A value whose CPU copy was dropped will do, and so will a bundle with such textures.
    pub data_optional: bool,
    /// The budgets of the models that want the image. The first pays for decoding it.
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

    /// What a load that starts now runs on.
    pub(super) fn for_run(&self) -> Self {
        let budgets = self.budget().cloned().into_iter().collect();
        Self { data_optional: self.data_optional, budgets }
    }

    pub(super) fn budget(&self) -> Option<&Budget> {
        self.budgets.first()
    }

    /// An error if the model that pays is past its limit.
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

impl Table {
    /// Starts a load over if its result, which was made on the terms `ran_on`, does not serve a
    /// request that has joined since. Returns whether it did.
    pub(super) fn restart_if_insufficient(
        &mut self,
        tracker: &LoadTracker,
        ran_on: &Requirements,
        result: &mut Result<Value>,
        output: &LoadOutput,
    ) -> bool {
        let lacks_data = ran_on.data_optional
            && (output.lacks_data
                || output.dependencies.follows.is_some_and(|id| self.is_cpu_copy_dropped(id)));
        let Some(ActiveLoad { requirements, depth, .. }) = self.active_load_of(tracker) else {
            return false;
        };
        if result.is_err() && ran_on.check_budget().is_err() {
            let wanted_plainly = requirements.budgets.is_empty();
            requirements.budgets.retain(|budget| budget.check_parent().is_ok());
            if requirements.budgets.is_empty() && !wanted_plainly {
                // The image is not at fault, and a cancelled load starts again at the next request.
                *result = Err(Error::cancelled());
                return false;
            }
        } else if !lacks_data || requirements.data_optional {
            return false;
        }
        let (requirements, depth) = (std::mem::take(requirements), *depth);
        self.abort_load(tracker.id);
        self.begin_load(tracker.id, depth);
        if let Some(active) = self.active_load(tracker.id) {
            active.requirements = requirements;
        }
        self.requeue(tracker.id);
        true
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
        let records = &self.0.pipeline.table.lock().records;
        let record = records.find(TypeId::of::<T>(), &request.key).and_then(|id| records.get(id));
        record.is_some_and(|it| it.value.is_some() && it.error.is_none() && it.active.is_none())
    }

    /// Loads a value for this load alone. The shared asset at that path stays as it is.
    pub(crate) async fn load_copy<T: Asset>(&self, request: Request) -> Result<Arc<T>> {
        let (own, path) = (&self.0.tracker, request.key.path.clone());
        // With this load's id and serial, what it reads is recorded as read by this load.
        let tracker = Arc::new(LoadTracker::new(own.id, path.clone(), own.serial));
        let active = ActiveLoad::new(tracker, self.0.depth + 1);
        let context =
            Self::new(self.0.pipeline.clone(), AssetType::of::<T>(), request.key, &active);
        let copy = passing_errors::produce(&context).await.map_err(|error| error.in_file(&path));
        copy.map(downcast).inspect_err(|error| self.note_passing_error(error))
    }
}
