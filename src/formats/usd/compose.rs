//! Composing a stage before it is read.
//!
//! openusd opens a layer when a prim first needs it, and then goes over all its layers again, which
//! takes time as the square of their number. So past the first few, the layers that prims ask for
//! are deferred, and then opened together: one batch for each level of files.

use std::collections::BTreeSet;

use openusd::{
    sdf::{AbstractData, FieldKey, Path, Specifier, Value},
    usd::Stage,
};

use super::{
    UsdSettings,
    files::Files,
    instances::twin_of_nested_instance,
    stage_error,
    walk::{PRIM_BYTES, check_depth},
};
use crate::base::{error::Result, hash::FastSet};
use crate::load::context::LoadContext;

/// Opens the layers that the stage needs, and selects the variants of `settings`. Returns a warning
/// for each of those that no prim has.
pub(super) fn compose(
    stage: &Stage,
    files: &Files,
    settings: &UsdSettings,
    context: &LoadContext,
) -> Result<Vec<String>> {
    let mut unused: BTreeSet<_> = settings.variants.keys().collect();
    while files.has_arcs() || !unused.is_empty() {
        visit_prims(stage, files, settings, &mut unused, context)?;
        let batch = files.take_deferred()?;
        if batch.is_empty() {
            break;
        }
        open_together(stage, &files.root(), batch)?;
    }
    let warn =
        |key| format!("no prim has the variant {:?} in the set {key:?}", settings.variants[key]);
    Ok(unused.into_iter().map(warn).collect())
}

/// Composes the prims, but for those below one that waits for a layer.
fn visit_prims<'a>(
    stage: &Stage,
    files: &Files,
    settings: &'a UsdSettings,
    unused: &mut BTreeSet<&'a String>,
    context: &LoadContext,
) -> Result<()> {
    let mut pending = stage.prim("/").children().map_err(stage_error)?;
    let mut visits = 0;
    let mut prototypes = FastSet::default();
    let first = files.opened();
    // Parents come first, because a variant decides which children there are.
    while let Some(prim) = pending.pop() {
        visits += 1;
        context.limits().check_nodes(visits)?;
        context.budget().afford(visits, PRIM_BYTES)?;
        context.check_cancelled()?;
        files.check()?;
        check_depth(prim.path().prim_element_count().saturating_sub(1))?;
        files.defer_if_many(first);
        let waiting = files.deferrals();
        let is_defined = prim.specifier().map_err(stage_error)? == Some(Specifier::Def);
        if files.deferrals() == waiting {
            settings.select_at(&prim, unused)?;
        }
        if files.deferrals() > waiting {
            continue;
        }
        let prim = twin_of_nested_instance(&prim)?
            .filter(|_| settings.variants.is_empty())
            .unwrap_or(prim);
        // A selection may set any prim apart from the other instances of its prototype.
        if settings.variants.is_empty() {
            if !is_defined || !prim.is_active().map_err(stage_error)? {
                continue;
            }
            let prototype = prim.prototype().map_err(stage_error)?;
            if prototype.is_some_and(|prototype| !prototypes.insert(prototype)) {
                continue;
            }
        }
        pending.extend(prim.children().map_err(stage_error)?);
    }
    Ok(())
}

/// openusd opens sublayers together, and keeps them when they are taken out again. Either edit
/// also makes it forget the prims that it composed without them.
fn open_together(stage: &Stage, root: &str, layers: Vec<String>) -> Result<()> {
    let own = sublayers(stage.root_layer().data());
    set_sublayers(stage, root, [&own[..], &layers].concat())?;
    set_sublayers(stage, root, own)
}

pub(super) fn sublayers(data: &dyn AbstractData) -> Vec<String> {
    let list = data.try_field(&Path::abs_root(), FieldKey::SubLayers.as_str());
    match list.ok().flatten().as_deref() {
        Some(Value::StringVec(list)) => list.clone(),
        _ => Vec::new(),
    }
}

pub(super) fn set_sublayers(stage: &Stage, root: &str, layers: Vec<String>) -> Result<()> {
    let mut layer = stage.layer_mut(root).ok_or_else(|| stage_error("the root layer is gone"))?;
    let edited = layer.edit(|edit| edit.pseudo_root_mut().map(|mut it| it.set_sublayers(layers)));
    drop(layer);
    // An edit takes effect at the next query.
    stage.layer_count();
    edited.map(drop).map_err(stage_error)
}
