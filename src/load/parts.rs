//! The sub-assets that a load makes, and the transformers that they and their whole go through.

use std::{any::TypeId, sync::Arc};

use super::{context::LoadContext, table::results::Part};
use crate::base::error::Result;
use crate::store::{Asset, Handle, UntypedHandle, Value, downcast, id::AssetType};

impl LoadContext {
    /// Adds a sub-asset, which others can then request as `file#label`.
    pub fn add<T: Asset>(&self, label: &str, value: T) -> Handle<T> {
        self.add_part(label, Arc::new(value), Vec::new(), false)
    }

    /// Gives a sub-asset a further label, such as its name beside its index. A label that is taken
    /// keeps its meaning.
    pub fn add_label<T: Asset>(&self, label: &str, part: &Handle<T>) {
        self.0.output.lock().dependencies.labels.entry(label.to_owned()).or_insert(part.into());
    }

    /// Like [`add`](Self::add), for a value that others may share and that holds `dependencies`.
    pub(crate) fn add_shared<T: Asset + Clone>(
        &self,
        label: &str,
        value: Arc<T>,
        dependencies: Vec<UntypedHandle>,
    ) -> Handle<T> {
        let type_id = TypeId::of::<T>();
        let transformed =
            self.0.transformed_early.lock().contains(&type_id) || !self.has_transformers(type_id);
        let value = if transformed { value } else { Arc::new(Arc::unwrap_or_clone(value)) };
        self.add_part(label, value, dependencies, transformed)
    }

    /// Adds a sub-asset. Unless it is `transformed` already, `value` must not be shared.
    fn add_part<T: Asset>(
        &self,
        label: &str,
        value: Arc<T>,
        dependencies: Vec<UntypedHandle>,
        transformed: bool,
    ) -> Handle<T> {
        let key = self.0.key.at(self.path().with_label(label));
        let key = Some(key).filter(|key| key.path != *self.path());
        let handle = Handle::new(self.0.pipeline.table.lock().reserve(AssetType::of::<T>(), key));
        self.add_label(label, &handle);
        self.0.output.lock().parts.push(Part {
            handle: handle.clone().into(),
            value,
            dependencies,
            transformed,
        });
        handle
    }

    /// Keeps an asset that exists as a dependency of this one.
    pub(crate) fn hold(&self, handle: UntypedHandle) {
        self.0.output.lock().dependencies.parts.push(handle);
    }

    /// The value that the sub-asset `label` has from an earlier load.
    pub(crate) fn previous<T: Asset>(&self, label: &str) -> Option<Arc<T>> {
        let key = self.0.key.at(self.path().with_label(label));
        let table = self.0.pipeline.table.lock();
        table.value(table.find(TypeId::of::<T>(), &key)?).cloned().map(downcast)
    }

    /// Runs the transformers on this load's own asset, except those that ran when it was packed.
    pub(super) async fn transform_whole(&self, mut value: Value) -> Result<Value> {
        let transformers = self.0.pipeline.registry.read().transformers_for(self.0.asset_type.id);
        let (built_in, added) = transformers.into_iter().partition(|each| each.is_built_in());
        for transformer in [built_in, self.not_yet_run(added)?].into_iter().flatten() {
            value = transformer.transform(value, self).await?;
        }
        Ok(value)
    }

    async fn transform(&self, type_id: TypeId, mut value: Value) -> Result<Value> {
        let transformers = self.0.pipeline.registry.read().transformers_for(type_id);
        for transformer in transformers {
            value = transformer.transform(value, self).await?;
        }
        Ok(value)
    }

    pub(crate) fn has_transformers(&self, type_id: TypeId) -> bool {
        self.transformer_count(type_id) > 0
    }

    pub(crate) fn transformer_count(&self, type_id: TypeId) -> usize {
        self.0.pipeline.registry.read().transformers_for(type_id).len()
    }

    /// Runs the transformers on a sub-asset before it is added, for a loader that needs their
    /// result. The loader must do so for all its sub-assets of that type.
    pub(crate) async fn transform_early<T: Asset>(&self, value: T) -> Result<Arc<T>> {
        self.0.transformed_early.lock().insert(TypeId::of::<T>());
        self.transform(TypeId::of::<T>(), Arc::new(value)).await.map(downcast)
    }

    pub(super) async fn transform_parts(&self) -> Result<()> {
        let parts = std::mem::take(&mut self.0.output.lock().parts);
        for mut part in parts {
            if !part.transformed {
                part.value = self.transform(part.handle.id().type_id, part.value).await?;
            }
            self.0.output.lock().parts.push(part);
        }
        Ok(())
    }
}
