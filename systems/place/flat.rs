//! Reloads and overrides for flat placements.

use std::sync::Arc;

use hecs::{Entity, Satisfies, With, Without, World};

use super::overrides::{
    choose_hidden, choose_materials, choose_shown, count_loaded, report_errors,
};
use crate::assets::Assets;
use crate::base::hash::FastMap;
use crate::prefab::{
    components::{AnimationClips, Animator, Overrides, OverridesError, sg_mesh::Placed},
    instance::{
        PrefabInstance,
        change_log::{ChangeLog, Event},
        changes::read::PendingNodes,
        flat::{FlatDraws, FlatInstance, FlatOverrides},
    },
    shared::Shared,
};

/// Moves each flat placement on to its model's newest version.
pub(super) fn follow_reloads(world: &mut World, assets: &Assets, log: &ChangeLog) {
    let (mut need_nodes, mut held_poses) = (Vec::new(), Vec::new());
    let mut shared = FastMap::default();
    type Parts<'a> = (&'a Placed, &'a mut FlatInstance, Option<&'a mut AnimationClips>);
    for (entity, (placed, instance, clips), is_animated) in
        world.query_mut::<(Entity, Parts, Satisfies<&Animator>)>()
    {
        let Some(new) = assets.get(placed.prefab()).filter(|new| !new.is(&instance.prefab)) else {
            continue;
        };
        if !is_animated {
            held_poses
                .extend(Some(instance.held_pose()).filter(|it| !it.is_empty()).zip(Some(entity)));
        }
        let prefab = shared.entry(placed.prefab().id()).or_insert_with(|| Shared::new(new.clone()));
        *instance = FlatInstance::new(prefab.clone());
        log.post(entity, Event::Placed);
        if let Some(clips) = clips {
            *clips = new.clips().clone();
        }
        if !new.0.can_be_flat() {
            need_nodes.push(entity);
        }
    }
    for entity in need_nodes {
        let _ = world.remove_one::<FlatInstance>(entity);
    }
    for (pose, entity) in held_poses {
        let _ = world.insert_one(entity, PendingNodes(pose));
    }
}

/// Reads the `Overrides` of flat placements; writes what those draw.
pub(super) fn apply_overrides(world: &mut World, assets: &Assets) {
    type Unneeded<'a> = Without<With<Entity, &'a FlatOverrides>, (&'a FlatInstance, &'a Overrides)>;
    for entity in world.query_mut::<Unneeded>().into_iter().collect::<Vec<_>>() {
        let _ = world.remove_one::<FlatOverrides>(entity);
        if !world.satisfies::<(&PrefabInstance, &Overrides)>(entity) {
            let _ = world.remove_one::<OverridesError>(entity);
        }
    }
    let mut due = Vec::new();
    type Placement<'a> = (Entity, &'a FlatInstance, &'a Overrides, Option<&'a FlatOverrides>);
    for (entity, FlatInstance { prefab, .. }, overrides, applied) in world.query_mut::<Placement>()
    {
        let materials_loaded = count_loaded(assets, overrides);
        if applied.is_some_and(|applied| {
            applied.prefab.as_ptr() == Arc::as_ptr(&prefab.0)
                && applied.materials_loaded == materials_loaded
                && applied.overrides == *overrides
        }) {
            continue;
        }
        let mut errors = Vec::new();
        let materials = choose_materials(assets, &prefab.0, overrides, &mut errors);
        let hidden = choose_hidden(&prefab.0, overrides, &mut errors);
        let mut list = prefab.0.flat_draws().list.clone();
        list.retain(|draw| !hidden[draw.slot as usize]);
        for draw in &mut list {
            draw.shaded.material =
                *materials.get(&(draw.slot as usize)).unwrap_or(&draw.shaded.material);
        }
        let shown = choose_shown(&prefab.0, overrides, &mut errors);
        let mut hidden_nodes = prefab.0.hidden_nodes();
        hidden_nodes.retain(|&slot| !shown.contains(&(slot as usize)));
        let draws = FlatDraws::new(&prefab.0, list, hidden_nodes);
        let (overrides, prefab) = (overrides.clone(), Arc::downgrade(&prefab.0));
        due.push((entity, FlatOverrides { draws, overrides, prefab, materials_loaded }, errors));
    }
    for (entity, applied, errors) in due {
        let _ = world.insert_one(entity, applied);
        report_errors(world, entity, errors);
    }
}
