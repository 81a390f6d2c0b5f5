//! Giving nodes the materials that their placement's `Overrides` ask for, and hiding nodes.

use hecs::{Entity, Or, With, Without, World};

use super::write_state::set;
use crate::assets::Assets;
use crate::base::{
    error::Error,
    hash::{FastMap, FastSet},
    near::not_among,
};
use crate::load::state::LoadState;
use crate::prefab::shared::Shared;
use crate::prefab::{
    compile::Compiled,
    components::{
        Overrides, OverridesError, ShadedGeometry, Socket, TransformAttachment,
        overrides::AppliedOverrides,
    },
    instance::{
        PrefabInstance,
        hidden::{Hidden, Reason, set_hidden, take_drawing_components},
        record::InstanceRecord,
    },
};
use crate::scene::{Light, Material, visibility::Visibility};
use crate::store::{AssetId, Handle};

/// On an entity that is hidden for [`Reason::Waiting`].
struct Waiting;

/// Reads `Overrides`; writes the `ShadedGeometry` and `Light` of their placements' nodes. Runs
/// after placing.
pub(super) fn apply_overrides(world: &mut World, assets: &Assets) {
    type Unplaced<'a> = Without<With<Entity, &'a AppliedOverrides>, &'a PrefabInstance>;
    for entity in world.query_mut::<Unplaced>().into_iter().collect::<Vec<_>>() {
        let _ = world.remove_one::<AppliedOverrides>(entity);
        let _ = world.remove_one::<OverridesError>(entity);
    }
    type Showing<'a> = (Entity, &'a Hidden, Or<&'a ShadedGeometry, &'a Light>);
    let showing = world.query_mut::<Showing>().into_iter();
    let showing = showing.filter(|(_, hidden, it)| it.left().is_some() || hidden.hides_all());
    for entity in showing.map(|(entity, ..)| entity).collect::<Vec<_>>() {
        take_drawing_components(world, entity);
    }
    // Each round reaches one level further into nested models.
    loop {
        let due = outdated(world, assets);
        if due.is_empty() {
            return;
        }
        due.iter().for_each(|record| apply(world, assets, record));
    }
}

fn outdated(world: &mut World, assets: &Assets) -> Vec<Shared<InstanceRecord>> {
    type Placement<'a> = (
        &'a PrefabInstance,
        Option<&'a Overrides>,
        Option<&'a Hidden>,
        Option<&'a AppliedOverrides>,
    );
    type Concerned<'a> = Or<Or<&'a Overrides, &'a Hidden>, &'a AppliedOverrides>;
    let none = Overrides::new();
    let placements = world.query_mut::<With<Placement, Concerned>>().into_iter();
    let due = placements.filter(|&(instance, overrides, hidden, applied)| {
        let is_hidden = hidden.is_some_and(Hidden::hides_all);
        if overrides.is_none() && applied.is_none() {
            return is_hidden;
        }
        let overrides = overrides.unwrap_or(&none);
        !applied.is_some_and(|applied| {
            applied.record == instance.record.id()
                && applied.hides_all == Some(is_hidden)
                && applied.materials_loaded == count_loaded(assets, overrides)
                && applied.overrides == *overrides
        })
    });
    due.map(|(instance, ..)| instance.record.clone()).collect()
}

fn named_materials(overrides: &Overrides) -> impl Iterator<Item = &Handle<Material>> {
    overrides.materials.iter().chain(&overrides.node_materials).map(|(_, material)| material)
}

pub(super) fn count_loaded(assets: &Assets, overrides: &Overrides) -> usize {
    named_materials(overrides).filter(|&material| assets.get(material).is_some()).count()
}

/// Whether no material of the placement's overrides is still loading.
pub(super) fn has_all_materials(world: &World, assets: &Assets, placement: Entity) -> bool {
    world.get::<&Overrides>(placement).ok().is_none_or(|overrides| {
        named_materials(&overrides).all(|material| assets.state(material) != LoadState::Pending)
    })
}

fn apply(world: &mut World, assets: &Assets, record: &Shared<InstanceRecord>) {
    let (root, compiled) = (record.root, &*record.prefab.0);
    let overrides = world.get::<&Overrides>(root).ok().map(|it| Overrides::clone(&it));
    let hides_all = world.query_one_mut::<&Hidden>(root).is_ok_and(Hidden::hides_all);
    let old = world.remove_one::<AppliedOverrides>(root).ok();
    let old = old.filter(|old| old.record == record.id()).unwrap_or_default();
    let is_needed = overrides.is_some() || hides_all;
    let mut errors = Vec::new();
    let mut new = with_materials(assets, record, overrides.unwrap_or_default(), &mut errors);

    for (slot, own) in compiled.columns.of::<ShadedGeometry>() {
        let [before, after] =
            [&old, &new].map(|it| *it.materials.get(&slot).unwrap_or(&own.material));
        if before != after {
            change_material(world, (record, slot), before, after);
        }
    }
    for &slot in old.shown.symmetric_difference(&new.shown) {
        let wanted = Visibility::shown_if(new.shown.contains(&slot));
        if !record.driven.get().is_some_and(|it| it.lock().set_own_visibility(slot, wanted))
            && let Ok(visibility) = world.query_one_mut::<&mut Visibility>(record.entities()[slot])
        {
            *visibility = wanted;
        }
    }
    let mut hidden = choose_hidden(compiled, &new.overrides, &mut errors);
    if hides_all {
        hidden.fill(true);
    }
    new.hides_all = Some(hides_all);
    new.hides_any = hidden.contains(&true);
    if new.hides_any || old.hides_any {
        for (&node, hide) in record.entities().iter().zip(hidden) {
            set_hidden(world, node, Reason::Placement, hide);
        }
    }

    report_errors(world, root, errors);
    set(world, root, is_needed.then_some(new));
}

/// Leaves the first error on the placement, or takes an earlier one away.
pub(super) fn report_errors(world: &mut World, placement: Entity, errors: Vec<Error>) {
    let error = errors.into_iter().next();
    if let Some(error) = &error {
        log::error!("overrides of {placement:?}: {error}");
    }
    set(world, placement, error.map(OverridesError));
}

/// Whether each slot is hidden. Adds an error for each name that the model lacks.
pub(super) fn choose_hidden(
    compiled: &Compiled,
    overrides: &Overrides,
    errors: &mut Vec<Error>,
) -> Vec<bool> {
    let named = overrides.hidden.iter().flat_map(|node| named_slots(compiled, node, errors));
    compiled.below_any(&named.map(|slot| slot as u32).collect::<Vec<_>>())
}

/// The slots that the model hides and the overrides show. Adds an error for each name that it lacks.
pub(super) fn choose_shown(
    compiled: &Compiled,
    overrides: &Overrides,
    errors: &mut Vec<Error>,
) -> FastSet<usize> {
    let named = overrides.shown.iter().flat_map(|node| named_slots(compiled, node, errors));
    named.filter(|&slot| compiled.columns.value(slot) == Some(&Visibility::Hidden)).collect()
}

/// A node whose material is not `before` has it from the game, and keeps it.
fn change_material(
    world: &mut World,
    (record, slot): (&InstanceRecord, usize),
    before: AssetId<Material>,
    after: AssetId<Material>,
) {
    type Drawing<'a> = (Option<&'a mut ShadedGeometry>, Option<&'a mut Hidden>);
    let Ok((shown, hidden)) = world.query_one_mut::<Drawing>(record.entities()[slot]) else {
        return;
    };
    let shaded = shown.or(hidden.and_then(|hidden| hidden.shaded.as_mut()));
    let unanimated =
        |drawn| record.driven.get().map_or(drawn, |it| it.lock().original_of(slot, drawn));
    if let Some(shaded) = shaded.filter(|shaded| unanimated(shaded.material) == before) {
        shaded.material = after;
    }
}

/// The materials for the nodes of a placement that is being reloaded or swapped. The next
/// [`apply_overrides`] does the rest.
pub(super) fn materials_for_new_nodes(
    world: &World,
    assets: &Assets,
    record: &Shared<InstanceRecord>,
    old: Option<AppliedOverrides>,
) -> Option<AppliedOverrides> {
    let overrides = world.get::<&Overrides>(record.root).ok().map(|it| Overrides::clone(&it));
    if overrides.is_none() && old.is_none() {
        return None;
    }
    let new = with_materials(assets, record, overrides.unwrap_or_default(), &mut Vec::new());
    Some(AppliedOverrides { hides_any: old.is_some_and(|old| old.hides_any), ..new })
}

fn with_materials(
    assets: &Assets,
    record: &Shared<InstanceRecord>,
    overrides: Overrides,
    errors: &mut Vec<Error>,
) -> AppliedOverrides {
    AppliedOverrides {
        materials: choose_materials(assets, &record.prefab.0, &overrides, errors),
        materials_loaded: count_loaded(assets, &overrides),
        shown: choose_shown(&record.prefab.0, &overrides, errors),
        record: record.id(),
        overrides,
        ..AppliedOverrides::default()
    }
}

/// Each slot whose material is not its model's own. Adds an error for each name that the model lacks.
pub(super) fn choose_materials(
    assets: &Assets,
    compiled: &Compiled,
    overrides: &Overrides,
    errors: &mut Vec<Error>,
) -> FastMap<usize, AssetId<Material>> {
    let model = &compiled.model;
    let name_of =
        |material: &Handle<Material>| assets.get(material).map_or("", |material| &material.name);
    let variant = overrides.variant.as_ref().and_then(|wanted| {
        let found = model.variants.iter().position(|variant| variant == wanted);
        if found.is_none() {
            errors.push(not_among("variant", wanted, model.variants.iter().map(String::as_str)));
        }
        found
    });
    for (wanted, _) in &overrides.materials {
        let names = model.materials.iter().map(name_of);
        if !model.file.has_material(wanted) && !names.clone().any(|name| name == wanted) {
            errors.push(not_among("material", wanted, names));
        }
    }
    let loaded = |(_, material): &&(String, Handle<Material>)| assets.get(material).is_some();
    let by_name = overrides.materials.iter().filter(loaded);
    let by_name: FastMap<_, _> = by_name.map(|(name, material)| (&**name, material.id())).collect();
    let mut by_slot = FastMap::default();
    for (node, material) in overrides.node_materials.iter().filter(loaded) {
        let mut done = 0;
        for top in named_slots(compiled, node, errors) {
            let end = compiled.tree.end(top);
            by_slot.extend((top.max(done)..end).map(|slot| (slot, material.id())));
            done = done.max(end);
        }
    }

    let mut materials = FastMap::default();
    for &drawn in &compiled.drawn {
        let (slot, primitive) = (drawn.slot as usize, compiled.primitive(drawn));
        let of_variant = primitive.variants.iter().find(|mapping| Some(mapping.0) == variant);
        let own = of_variant.map_or(&primitive.material, |mapping| &model.materials[mapping.1]);
        let material = by_slot.get(&slot).or(by_name.get(name_of(own))).map_or(own.id(), |id| *id);
        if material != primitive.material.id() {
            materials.insert(slot, material);
        }
    }
    materials
}

/// The nodes with this name or at this path, in rising order. Adds an error if there is none.
fn named_slots(compiled: &Compiled, node: &str, errors: &mut Vec<Error>) -> Vec<usize> {
    errors.extend(compiled.tree.require(node).err());
    compiled.tree.find_all(node).collect()
}

/// Hides these entities and the gear in their sockets, and shows those that waited until now.
pub(super) fn hide_waiting(world: &mut World, entities: Vec<Entity>) {
    let waiting = with_all_they_carry(world, entities);
    let before: Vec<_> = world.query_mut::<With<Entity, &Waiting>>().into_iter().collect();
    for entity in before.into_iter().filter(|entity| !waiting.contains(entity)) {
        let _ = world.remove_one::<Waiting>(entity);
        set_hidden(world, entity, Reason::Waiting, false);
    }
    for entity in waiting {
        if !world.satisfies::<&Waiting>(entity) {
            let _ = world.insert_one(entity, Waiting);
            set_hidden(world, entity, Reason::Waiting, true);
        }
    }
}

fn with_all_they_carry(world: &mut World, mut entities: Vec<Entity>) -> FastSet<Entity> {
    let (mut all, mut gear) = (FastSet::default(), FastMap::<_, Vec<_>>::default());
    if !entities.is_empty() {
        for (entity, socket) in world.query_mut::<(Entity, &Socket)>() {
            gear.entry(socket.placement).or_default().push(entity);
        }
    }
    while let Some(entity) = entities.pop() {
        if !all.insert(entity) {
            continue;
        }
        entities.extend(gear.remove(&entity).unwrap_or_default());
        let attachment = world.query_one_mut::<&TransformAttachment>(entity).ok();
        if let Some((slot, record)) = attachment.and_then(TransformAttachment::node) {
            entities.extend(record.tree().children(slot).map(|child| record.entities()[child]));
        }
    }
    all
}
