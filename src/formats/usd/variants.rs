//! Choosing variants.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use openusd::{
    pcp::VariantFallbackMap,
    sdf::{self, Value},
    usd::Prim,
};
use serde::{Deserialize, Serialize};

use super::stage_error;
use crate::base::{error::Result, settings::Settings};

/// How a USD file is imported.
///
/// ```
/// # use hecs_assets::*;
/// let settings = UsdSettings::default()
///     .with_variant("lod", "low")
///     .with_variant_at("/Garage/Car", "paint", "red");
/// let request = Request::new("garage.usdz").with_settings(&settings);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UsdSettings {
    /// The variant to select in each set, in place of the file's choice. A key is a set's name,
    /// which holds wherever that variant exists, or `/Prim/Path.set`, which wins at that prim.
    pub variants: BTreeMap<String, String>,
}

impl Settings for UsdSettings {
    const KEY: &'static str = "usd";
}

impl UsdSettings {
    /// These settings, selecting `variant` in every set called `set` that has it.
    #[must_use]
    pub fn with_variant(mut self, set: &str, variant: &str) -> Self {
        self.variants.insert(set.to_owned(), variant.to_owned());
        self
    }

    /// These settings, selecting `variant` in one prim's set.
    #[must_use]
    pub fn with_variant_at(self, prim: &str, set: &str, variant: &str) -> Self {
        self.with_variant(&format!("{prim}.{set}"), variant)
    }

    /// For the sets in which the file selects nothing.
    pub(super) fn fallbacks(&self) -> VariantFallbackMap {
        let add = |map: VariantFallbackMap, (set, variant)| map.add(set, [variant]);
        self.variants.iter().fold(VariantFallbackMap::new(), add)
    }

    /// Authors the selections at one prim, and takes the keys of those that it has out of `unused`.
    pub(super) fn select_at(&self, prim: &Prim, unused: &mut BTreeSet<&String>) -> Result<()> {
        let prefix = format!("{}.", prim.path());
        let everywhere = self.variants.keys().map(|key| (key, key.as_str()));
        let here = self.variants.keys().filter_map(|key| Some((key, key.strip_prefix(&prefix)?)));
        let choices = everywhere.map(|it| (it, false)).chain(here.map(|it| (it, true)));
        for ((key, set), is_named) in choices {
            if select(prim, set, &self.variants[key], is_named)? {
                unused.remove(key);
            }
        }
        Ok(())
    }
}

/// Whether the prim has this variant. If not, its selection stays.
fn select(prim: &Prim, set: &str, variant: &str, even_unselected: bool) -> Result<bool> {
    let before = prim.variant_sets().get_all_variant_selections().map_err(stage_error)?;
    let author = |selections| {
        // Nothing can be overridden inside an instance.
        let ancestors: Vec<_> = prim.path().ancestors_below_root().skip(1).collect();
        for above in ancestors.into_iter().rev().map(|path| prim.stage().prim(path)) {
            if above.is_instance().map_err(stage_error)? {
                let over = prim.stage().override_prim(above.path()).map_err(stage_error)?;
                over.set_instanceable(false).map_err(stage_error)?;
            }
        }
        let over = prim.stage().override_prim(prim.path()).map_err(stage_error)?;
        let key = sdf::FieldKey::VariantSelection.as_str();
        over.set_metadata(key, Value::VariantSelectionMap(selections)).map_err(stage_error)
    };
    let changed = match before.iter().find(|(name, _)| name == set) {
        None if !even_unselected => return Ok(false),
        old => old.is_none_or(|(_, old)| old != variant),
    };
    if changed {
        let mut own = root_selections(prim);
        own.insert(set.to_owned(), variant.to_owned());
        author(own)?;
    }
    let mark = format!("{{{set}={variant}}}");
    let specs = prim.prim_stack().map_err(stage_error)?;
    let exists = specs.iter().any(|(_, path)| path.as_str().ends_with(&mark));
    if changed && !exists {
        author(before.into_iter().collect())?;
    }
    Ok(exists)
}

fn root_selections(prim: &Prim) -> HashMap<String, String> {
    let layer = prim.stage().root_layer();
    let field = layer.data().try_field(prim.path(), sdf::FieldKey::VariantSelection.as_str());
    let value = field.ok().flatten().map(|value| value.into_owned());
    value.and_then(Value::try_as_variant_selection_map).unwrap_or_default()
}
