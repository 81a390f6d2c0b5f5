//! Merging a long stack of sublayers. openusd looks for each prim in every layer of the stack, so
//! layers that each add a few prims take time as the square of their number.

use std::collections::BTreeMap;

use openusd::{
    sdf::{self, AbstractData, FieldKey, ListOp, Path, SpecType, Specifier, Value},
    usd::Stage,
};

use super::{
    compose::{set_sublayers, sublayers},
    files::Files,
    prim::numbers,
    stage_error,
};
use crate::base::{
    error::Result,
    hash::{FastMap, FastSet},
};
use crate::scene::OmissionKind;

/// Shorter stacks are left as they are.
const MIN_LAYERS: usize = 32;
/// Merging is given up unless it makes the stack this many times shorter.
const MIN_GAIN: usize = 4;

const CHILDREN: [&str; 2] = ["primChildren", "propertyChildren"];

struct Spec {
    kind: SpecType,
    fields: BTreeMap<String, Value>,
}

type Specs = FastMap<Path, Spec>;

/// Replaces the root's sublayers with fewer that compose to the same stage, if there are many.
/// Returns the warnings about the layers that it replaced.
pub(super) fn shorten_stack(stage: &Stage, files: &Files) -> Result<Vec<(String, OmissionKind)>> {
    let stack = stage.layer_stack();
    let root = files.root();
    let rate = codes_per_second(stage.root_layer().data());
    let is_plain = |it: &String| stage.layer(it).is_some_and(|layer| is_plain(layer.data(), rate));
    if stack.len() < MIN_LAYERS || !stack.iter().all(is_plain) {
        return Ok(Vec::new());
    }
    // From the weakest layer to the strongest, which is the order of a prim's children.
    let mut runs = Vec::<Specs>::new();
    for identifier in stack.iter().rev().filter(|it| **it != root) {
        let anchor = |asset: &str| files.as_named_by_root(asset, identifier);
        let Some(specs) = stage.layer(identifier).and_then(|it| read(it.data(), &anchor)) else {
            return Ok(Vec::new());
        };
        let fits = |run: &&mut Specs| {
            specs.iter().all(|(path, spec)| run.get(path).is_none_or(|it| it.can_take(spec)))
        };
        match runs.last_mut().filter(fits) {
            Some(run) => {
                for (path, spec) in specs {
                    add(run, path, spec);
                }
            }
            None => runs.push(specs),
        }
    }
    if runs.len() * MIN_GAIN > stack.len() {
        return Ok(Vec::new());
    }
    let warnings = files.warnings(stage)?;
    set_sublayers(stage, &root, Vec::new())?;
    for run in runs {
        let inserted = stage.insert_layer(&root, 0, layer(run, rate)?, Default::default());
        inserted.map_err(stage_error)?;
    }
    Ok(warnings)
}

fn metadata(data: &dyn AbstractData, key: FieldKey) -> Option<Value> {
    Some(data.try_field(&Path::abs_root(), key.as_str()).ok()??.into_owned())
}

fn codes_per_second(data: &dyn AbstractData) -> f64 {
    let keys = [FieldKey::TimeCodesPerSecond, FieldKey::FramesPerSecond];
    keys.into_iter().find_map(|key| numbers(metadata(data, key)?).pop()).unwrap_or(24.0)
}

/// Whether a layer has the stage's times, and neither relocates prims nor computes its sublayers.
fn is_plain(data: &dyn AbstractData, rate: f64) -> bool {
    let shifts = matches!(
        metadata(data, FieldKey::SubLayerOffsets),
        Some(Value::LayerOffsetVec(offsets)) if !offsets.iter().all(|it| it.is_identity())
    );
    let has_samples = || data.spec_paths().iter().any(|it| data.has_field(it, "timeSamples"));
    let has_times = || has_samples() || data.spec_paths().iter().any(|it| has_arcs(data, it));
    !shifts
        && metadata(data, FieldKey::LayerRelocates).is_none()
        && !sublayers(data).iter().any(|asset| asset.starts_with('`'))
        && (codes_per_second(data) == rate || !has_times())
}

/// An arc scales the times behind it by its own layer's rate.
fn has_arcs(data: &dyn AbstractData, path: &Path) -> bool {
    [FieldKey::References, FieldKey::Payload].iter().any(|key| data.has_field(path, key.as_str()))
}

/// `None` if the layer has a value that cannot move to another layer.
fn read(data: &dyn AbstractData, anchor: &dyn Fn(&str) -> Option<String>) -> Option<Specs> {
    let specs = data.spec_paths().into_iter().map(|path| {
        let kind = data.spec_type(&path)?;
        let mut fields = BTreeMap::new();
        for key in data.list_fields(&path)? {
            if key == FieldKey::Clips.as_str() {
                return None;
            }
            // Only the root layer's metadata counts.
            if kind != SpecType::PseudoRoot || matches!(&*key, "primChildren" | "primOrder") {
                let mut value = data.get_field(&path, &key).ok()?.into_owned();
                move_assets(&mut value, anchor)?;
                fields.insert(key, value);
            }
        }
        Some((path, Spec { kind, fields }))
    });
    specs.collect()
}

/// Passes the asset paths in `value` through `anchor`.
fn move_assets(value: &mut Value, anchor: &dyn Fn(&str) -> Option<String>) -> Option<()> {
    fn items<T: Default + Clone + PartialEq>(list: &mut ListOp<T>) -> impl Iterator<Item = &mut T> {
        let own = [&mut list.explicit_items, &mut list.added_items, &mut list.prepended_items];
        let rest = [&mut list.appended_items, &mut list.deleted_items, &mut list.ordered_items];
        own.into_iter().chain(rest).flatten()
    }
    let file = |path: &mut String| anchor(path).map(|moved| *path = moved);
    let asset = |path: &mut sdf::AssetPath| anchor(path).map(|moved| *path = moved.into());
    match value {
        Value::AssetPath(path) => asset(path),
        Value::AssetPathVec(paths) => paths.iter_mut().try_for_each(asset),
        Value::Payload(arc) => file(&mut arc.asset_path),
        Value::PayloadListOp(list) => items(list).try_for_each(|arc| file(&mut arc.asset_path)),
        Value::ReferenceListOp(list) => items(list).try_for_each(|arc| file(&mut arc.asset_path)),
        Value::TimeSamples(all) => all.iter_mut().try_for_each(|it| move_assets(&mut it.1, anchor)),
        _ => Some(()),
    }
}

impl Spec {
    /// Whether one spec can say what this one and a stronger one say together.
    fn can_take(&self, stronger: &Self) -> bool {
        let is_prim = matches!(self.kind, SpecType::Prim | SpecType::PseudoRoot);
        let orders = ["primOrder", "propertyOrder"];
        let fits = |(key, own): (&String, &Value)| match (&**key, stronger.fields.get(key)) {
            // An order applies to the children that there are so far.
            (key, _) if orders.contains(&key) => false,
            ("primChildren" | "propertyChildren" | "specifier" | "typeName", _) if is_prim => true,
            ("default", other) => other.is_some() || !stronger.fields.contains_key("timeSamples"),
            ("timeSamples", other) => other.is_some() || !stronger.fields.contains_key("default"),
            // Lists and dictionaries are composed, not replaced.
            (_, other) => other.is_none_or(|other| other == own),
        };
        self.kind == stronger.kind
            && (is_prim || matches!(self.kind, SpecType::Attribute | SpecType::Relationship))
            && self.fields.iter().all(fits)
    }
}

/// Adds a stronger opinion. A child's name is repeated until the layer is made.
fn add(run: &mut Specs, path: Path, stronger: Spec) {
    let spec = run.entry(path).or_insert(Spec { kind: stronger.kind, fields: BTreeMap::new() });
    for (key, value) in stronger.fields {
        match (spec.fields.get_mut(&key), value) {
            (Some(Value::TokenVec(names)), Value::TokenVec(more)) if CHILDREN.contains(&&*key) => {
                names.extend(more);
            }
            (Some(_), Value::Specifier(Specifier::Over)) => {}
            (_, value) => drop(spec.fields.insert(key, value)),
        }
    }
}

fn layer(specs: Specs, codes_per_second: f64) -> Result<sdf::Layer> {
    let mut layer = sdf::Layer::new_anonymous("merged");
    let edited = layer.edit(|edit| {
        for (path, Spec { kind, fields }) in specs {
            if kind != SpecType::PseudoRoot {
                edit.data_mut().create_spec(path.clone(), kind);
            }
            for (key, mut value) in fields {
                if let (Value::TokenVec(names), true) = (&mut value, CHILDREN.contains(&&*key)) {
                    let mut seen = FastSet::default();
                    names.retain(|name| seen.insert(name.clone()));
                }
                edit.data_mut().set_field(&path, &key, value);
            }
        }
        edit.set_time_codes_per_second(codes_per_second)
    });
    edited.map(|_| layer).map_err(stage_error)
}
