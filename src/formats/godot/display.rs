//! How a geometry instance is drawn: its shadows, its render layers and its visibility range.

use std::{collections::BTreeSet, ops::Range};

use glam::Vec3;

use super::{
    document::{Fields, Value},
    emit::EmittedNodes,
    tree::Item,
};
use crate::base::{bounds::Aabb, hash::FastMap};
use crate::import::levels::MeshBounds;
use crate::scene::{DetailLevel, DetailRange, DrawFlags, SceneBundle};

/// An item's properties, over the `mesh_instance/…` options that its model was imported with.
struct Instance<'a>(&'a Item);

impl Fields for Instance<'_> {
    fn field(&self, key: &str) -> Option<&Value> {
        let option = || self.0.imported()?.1.options.field(&format!("mesh_instance/{key}"));
        self.0.field(key).or_else(option)
    }
}

/// The flags for a value of Godot's `ShadowCastingSetting`.
pub(super) fn shadow_flags(setting: i64) -> DrawFlags {
    match setting {
        0 => DrawFlags::NO_SHADOW,
        3 => DrawFlags::SHADOWS_ONLY,
        _ => DrawFlags::DEFAULT,
    }
}

/// The flags of `item`, which are `imported` where it sets none.
pub(super) fn draw_flags(item: &Item, imported: DrawFlags) -> DrawFlags {
    let item = Instance(item);
    let flags =
        item.field("cast_shadow").map_or(imported, |_| shadow_flags(item.int("cast_shadow", 1)));
    flags.with_layers(item.int("layers", imported.layers.into()) as u32)
}

/// The distances between which `item` is shown by its own range. 0 stands for no limit.
fn own_range(item: &Item) -> [f32; 2] {
    let distance = |key| Instance(item).float(key, 0.0);
    ["visibility_range_begin", "visibility_range_end"]
        .map(distance)
        .map(|it| if it.is_finite() { it.max(0.0) } else { 0.0 })
}

/// Turns visibility ranges into levels of detail. `drawn` has each item that draws, with the nodes
/// besides its own that draw for it.
pub(super) fn assign_levels(
    emitted: &EmittedNodes,
    drawn: &[(usize, Range<usize>)],
    bundle: &mut SceneBundle,
) {
    let items = &emitted.tree.items;
    // An item with a visibility parent is shown while the camera is too near for that parent.
    let mut stand_ins = Vec::<Option<usize>>::with_capacity(items.len());
    for (index, item) in items.iter().enumerate() {
        let path = item.text("visibility_parent").filter(|path| !path.is_empty());
        let own = path.and_then(|path| emitted.tree.find(index, path));
        stand_ins.push(own.or(item.parent.and_then(|parent| stand_ins[parent])));
    }
    let stand_in = |index: usize| {
        let far = stand_ins[index].filter(|&far| far != index)?;
        Some((far, own_range(&items[far])[0])).filter(|(_, begin)| *begin > 0.0)
    };
    let ranged: Vec<_> = drawn
        .iter()
        .filter(|(index, _)| own_range(&items[*index]) != [0.0; 2] || stand_in(*index).is_some())
        .collect();
    if ranged.is_empty() {
        return;
    }
    let centres = centres(emitted, drawn, bundle);
    // Siblings' levels are numbered by where they begin. Positive floats sort as their bits do.
    let mut begins = FastMap::<_, BTreeSet<u32>>::default();
    for (index, _) in &ranged {
        let begin = own_range(&items[*index])[0];
        begins.entry(items[*index].parent).or_default().extend([0, begin.to_bits()]);
    }
    let begins: FastMap<_, Vec<_>> =
        begins.into_iter().map(|(parent, all)| (parent, all.into_iter().collect())).collect();
    for (index, copies) in ranged {
        let [min, end] = own_range(&items[*index]);
        let far = stand_in(*index);
        let ends = Some(end).filter(|&end| end > 0.0).into_iter().chain(far.map(|far| far.1));
        let range = DetailRange::Distance { min, max: ends.reduce(f32::min) };
        // With no range of its own it is measured where its parent is, so that the two take turns.
        let anchor = far.filter(|_| [min, end] == [0.0; 2]).map_or(*index, |far| far.0);
        let Some((own, group)) = emitted.nodes[*index].zip(emitted.nodes[anchor]) else { continue };
        let level = begins[&items[*index].parent].partition_point(|&it| it < min.to_bits());
        let center = centres.get(&anchor).copied().unwrap_or_default();
        for node in copies.clone().chain([own]) {
            let node = &mut bundle.nodes[node];
            let detail = DetailLevel::new(group, level as u32, range).with_center(center);
            node.detail = node.mesh.map(|_| detail);
        }
    }
}

/// For each item that draws, the centre of the box around that, to which Godot measures.
fn centres(
    emitted: &EmittedNodes,
    drawn: &[(usize, Range<usize>)],
    bundle: &SceneBundle,
) -> FastMap<usize, Vec3> {
    let mut measured = MeshBounds::default();
    let mut of_node = |node: usize| measured.of(&bundle.meshes[bundle.nodes[node].mesh?]);
    let centres = drawn.iter().filter_map(|(index, copies)| {
        let own = of_node(emitted.nodes[*index]?);
        let copies = copies.clone().filter_map(|copy| {
            Some(of_node(copy)?.transformed(&bundle.nodes[copy].local.to_affine()))
        });
        let Aabb { min, max } = copies.chain(own).reduce(Aabb::union)?;
        Some((*index, min.midpoint(max).as_vec3()))
    });
    centres.collect()
}
