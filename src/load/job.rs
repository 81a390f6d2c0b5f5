//! What a worker does for one load: follow an alias, look up a label, or run a loader.

use std::{
    any::TypeId,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{
    context::LoadContext,
    folder::Folder,
    placeholder::reject_placeholder_file,
    registry::{AnyLoader, Loaders, best_by_name},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    near::near_names,
};
use crate::platform::{blocking::MAY_BLOCK, steps::pause};
use crate::store::{UntypedHandle, Value};

/// Makes the value of one load, transformers included.
pub(super) async fn produce(context: &LoadContext) -> Result<Value> {
    let load = &*context.0;
    load.pipeline.config.limits.check_nesting(load.depth)?;
    load.requirements.check_budget()?;
    let mut target = load.pipeline.table.lock().alias_target(context.path());
    if target.is_none() {
        target = context.file_of_id().await?;
    }
    let target = match target {
        Some(target) => target,
        None => {
            let result = produce_from_file(context).await;
            let Some(target) = load.respelled.get() else { return result };
            context.record_use(target);
            target.clone()
        }
    };
    let mut request = load.key.at(target).into_request();
    request.requirements = load.requirements.clone();
    become_alias_of(context, context.request(load.asset_type, request, true)).await
}

async fn produce_from_file(context: &LoadContext) -> Result<Value> {
    let load = &*context.0;
    let loaders = load.pipeline.registry.read().loaders_for(load.asset_type.id);
    let takes_labels = |(loader, _): (&Arc<dyn AnyLoader>, _)| loader.takes_labels();
    if let Some(label) = context.path().label()
        && !best_by_name(&loaders, context.path()).is_some_and(takes_labels)
    {
        return find_part(context, label).await;
    }
    let loaded = async { run(context, choose(context, &loaders).await?).await }.await;
    let value = loaded.map_err(|error| match (error.kind(), load.bytes.get()) {
        (ErrorKind::Malformed | ErrorKind::Unsupported | ErrorKind::NoLoader, Some(bytes)) => {
            reject_placeholder_file(bytes).err().unwrap_or(error)
        }
        _ => error,
    })?;
    load.loader_returned.store(true, Relaxed);
    if !MAY_BLOCK && context.has_transformers(load.asset_type.id) {
        context.fetch_sidecar().await;
    }
    pause().await;
    let value = context.transform_whole(value).await?;
    context.transform_parts().await?;
    context.finish_settings()?;
    load.processed_error.get().cloned().map_or(Ok(value), Err)
}

/// Runs a loader. A built-in importer carries on without a file that is missing, so it is failed
/// here if a file only gave a transient error. A user's loader decides for itself.
async fn run(context: &LoadContext, loader: &Arc<dyn AnyLoader>) -> Result<Value> {
    let is_built_in = || context.0.pipeline.registry.read().is_built_in(loader);
    // The other loaders read their file before their settings, and the sidecar comes with the file.
    if !MAY_BLOCK && (!is_built_in() || context.0.asset_type.id == TypeId::of::<Folder>()) {
        context.fetch_sidecar().await;
    }
    let result = loader.load(context).await;
    match context.transient_error(&result) {
        Some(error) if is_built_in() => Err(error),
        _ => result,
    }
}

/// Makes this load's asset share the value of `target`, now and when that changes.
async fn become_alias_of(context: &LoadContext, target: UntypedHandle) -> Result<Value> {
    let value = std::future::poll_fn(|task| target.0.poll(task.waker())).await?;
    let dependencies = &mut context.0.output.lock().dependencies;
    dependencies.alias_of = Some(target.id());
    dependencies.loads.push(target);
    Ok(value)
}

/// Loads a `#label` by loading the whole file. If the label is a sub-asset's first name, storing
/// that sub-asset ends this load. If it is a further name, this asset becomes an alias.
async fn find_part(context: &LoadContext, label: &str) -> Result<Value> {
    let load = &*context.0;
    let file = context.path().with_label("");
    let whole_type = match load.pipeline.guess(&file) {
        Ok(guess) => guess,
        // A packed model keeps its extension, whose importer may not be in this build.
        Err(error) => {
            let bytes = context
                .bytes_as_shipped()
                .await
                .map_err(|unread| if unread.is_transient() { unread } else { error.clone() })?;
            load.pipeline.registry.read().recognize(&bytes).ok_or(error)?
        }
    };
    let whole = context.request(whole_type, load.key.at(file).into_request(), true);
    std::future::poll_fn(|task| whole.0.poll(task.waker())).await?;
    let part = {
        let table = &mut *load.pipeline.table.lock();
        let dependencies = table.get(whole.id()).and_then(|record| record.dependencies());
        let labels = dependencies.map(|dependencies| &dependencies.labels);
        let Some(&part) = labels.and_then(|labels| labels.get(label)) else {
            let near = near_names(
                label,
                labels.into_iter().flat_map(|labels| labels.keys()).map(String::as_str),
            );
            return Err(Error::new(
                ErrorKind::NotFound,
                format_args!("the file has no label {label:?}{near}"),
            ));
        };
        let found = table.get(part).ok_or_else(Error::cancelled)?.asset_type();
        let wanted = load.asset_type;
        if found.id != wanted.id {
            return Err(Error::new(
                ErrorKind::WrongType,
                format_args!("this label is a {found}, not a {wanted}"),
            ));
        }
        if table.is_cpu_copy_dropped(part) {
            table.reload_cpu_copy(part);
        }
        table.hold(part).ok_or_else(Error::cancelled)?
    };
    if part.id() == load.tracker.id {
        // The whole has given this asset its value, and this run's result will be discarded.
        return Err(Error::cancelled());
    }
    become_alias_of(context, part).await
}

/// Picks the loader by the file's content if there are several, and else by its extension.
async fn choose<'a>(context: &LoadContext, loaders: &'a Loaders) -> Result<&'a Arc<dyn AnyLoader>> {
    let by_name = best_by_name(loaders, context.path()).map(|(loader, _)| loader);
    let by_content = match (loaders.len(), by_name) {
        (0, _) | (1, Some(_)) => None,
        _ => {
            let bytes = context.bytes_as_shipped().await?;
            by_name.into_iter().chain(loaders.iter().rev()).find(|loader| loader.recognizes(&bytes))
        }
    };
    let load = &*context.0;
    by_content.or(by_name).ok_or_else(|| {
        load.pipeline.registry.read().mismatch(load.asset_type, loaders, context.path())
    })
}
