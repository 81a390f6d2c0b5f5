//! Finding the slots and the materials that a clip's value channels drive.

use std::{cell::OnceCell, collections::BTreeMap, sync::Arc};

use crate::animation::{
    binding::Curve,
    values::{MaterialUser, ValueCurves},
};
use crate::assets::Assets;
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    near::not_among,
};
use crate::prefab::{Prefab, compile::Compiled};
use crate::scene::{Clip, ValueChannel};
use crate::systems::animate::targets::NodeFinder;

/// `timeline` gives the index of a list of key times in the binding. Adds an error to `missing` for
/// each channel whose target the model lacks.
pub(in crate::systems::animate) fn bind_values<'a>(
    (prefab, clip): (&Prefab, &'a Clip),
    nodes: &NodeFinder,
    assets: &Assets,
    mut timeline: impl FnMut(&'a Arc<[f32]>) -> u32,
    missing: &mut Vec<Error>,
) -> Result<Option<Box<ValueCurves>>> {
    let (mut of_nodes, mut of_materials) = (BTreeMap::new(), BTreeMap::new());
    let materials = MaterialFinder { prefab: &prefab.0, assets, by_name: OnceCell::new() };
    let (tree, mut checked) = (&prefab.0.tree, Default::default());
    for (index, channel) in clip.value_channels.iter().enumerate() {
        let part = format_args!("clip {:?}: value channel {index}", clip.name);
        channel.validate_among(&mut checked).map_err(|error| error.context(part))?;
        let ValueChannel { target, target_name: name, property, interpolation, times, values } =
            channel;
        let curve = Curve {
            values: values.clone(),
            timeline: timeline(times),
            interpolation: *interpolation,
        };
        if property.is_of_material() {
            let found = materials.find(*target, name, nodes.is_own);
            if found.is_empty() && !nodes.is_own {
                add_missing(missing, || not_among("material", name, materials.names()));
            }
            of_materials
                .extend(found.into_iter().map(|it| ((it as u32, *property), curve.clone())));
        } else if let Some(node) = nodes.find(*target, name) {
            of_nodes.extend(tree.slot_of(node).map(|slot| ((slot as u32, *property), curve)));
        } else {
            add_missing(missing, || {
                not_among("node", name, (0..tree.len()).map(|it| tree.name(it)))
            });
        }
    }
    if of_nodes.is_empty() && of_materials.is_empty() {
        return Ok(None);
    }
    Ok(Some(Box::new(ValueCurves {
        users: users(&prefab.0, of_materials.keys().map(|key| key.0)),
        of_nodes: of_nodes.into_iter().collect(),
        of_materials: of_materials.into_iter().collect(),
    })))
}

/// Only the first error is shown, so the others need no search for near names.
fn add_missing(missing: &mut Vec<Error>, error: impl FnOnce() -> Error) {
    missing.push(missing.first().cloned().unwrap_or_else(error));
}

struct MaterialFinder<'a> {
    prefab: &'a Compiled,
    assets: &'a Assets,
    by_name: OnceCell<FastMap<&'a str, Vec<usize>>>,
}

impl<'a> MaterialFinder<'a> {
    fn name(&self, index: usize) -> Option<&'a str> {
        Some(&self.assets.get(self.prefab.model.materials.get(index)?)?.name)
    }

    fn names(&self) -> impl Iterator<Item = &'a str> {
        (0..self.prefab.model.materials.len()).map(|index| self.name(index).unwrap_or_default())
    }

    /// Indices into the model's materials. Its own clips go by the index in the file, as do
    /// channels with no name. Any other drives all the materials with its name.
    fn find(&self, file_index: usize, name: &str, is_own: bool) -> Vec<usize> {
        let index = self.prefab.model.material_at(file_index);
        let by_index = index.filter(|&index| self.name(index) == Some(name));
        // An own clip's index can be wrong for a placement that keeps its old version after a reload.
        if name.is_empty() || (is_own && by_index == index) {
            return by_index.into_iter().collect();
        }
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = FastMap::<_, Vec<_>>::default();
            for (index, name) in self.names().enumerate() {
                by_name.entry(name).or_default().push(index);
            }
            by_name
        });
        by_name.get(name).cloned().unwrap_or_default()
    }
}

/// The slots that may draw each of these materials.
fn users(prefab: &Compiled, materials: impl Iterator<Item = u32>) -> Vec<(u32, Vec<MaterialUser>)> {
    let mut users: BTreeMap<_, Vec<_>> = materials.map(|index| (index, Vec::new())).collect();
    if users.is_empty() {
        return Vec::new();
    }
    for &drawn in &prefab.drawn {
        let primitive = prefab.primitive(drawn);
        let node = prefab.tree.slot_of(prefab.tree.nodes[drawn.slot as usize] as usize);
        let of_variants = primitive.variants.iter().map(|&(_, material)| material);
        let indices = primitive.material_index.into_iter().chain(of_variants);
        for index in indices.clone() {
            let Some(list) = users.get_mut(&(index as u32)) else { continue };
            if list.last().is_none_or(|last: &MaterialUser| last.slot != drawn.slot) {
                list.push(MaterialUser {
                    slot: drawn.slot,
                    node_slot: node.unwrap_or(drawn.slot as usize),
                    is_default: primitive.material_index == Some(index),
                    choices: indices.clone().map(|it| prefab.model.materials[it].id()).collect(),
                });
            }
        }
    }
    users.into_iter().collect()
}
