//! Keeping each entity's nodes those of its `SGMesh`.

use std::sync::Arc;

use hecs::{Bundle, Entity, With, Without, World};

use super::{
    flat,
    kept_nodes::{KeepsNodes, keep_changed_nodes},
    pass::Pass,
    removal::{Backlog, rebuild_moved_instances},
    replace::{SlotMatches, replace},
    waiting::{Requested, clear_request},
    write_state::StateWriter,
};
use crate::assets::Assets;
use crate::base::pose::Transform64;
use crate::prefab::{
    Prefab,
    components::{AnimationClips, PlacementError, SGMesh, sg_mesh::Placed},
    instance::{PrefabInstance, change_log::ChangeLog, flat::FlatInstance, spawn::instantiate},
};
use crate::store::Handle;
use crate::systems::{node_edits::take_in_edits, state::WorldState};

#[derive(Default)]
pub(in crate::systems) struct PlaceState {
    pub budget: Option<usize>,
    /// The revision of the prefab store when placements were last compared with it.
    prefabs_seen: u64,
    pass: Pass,
    backlog: Backlog,
}

/// Limits the nodes that one [`place`](crate::systems::place) spawns and despawns in this world together.
/// Placements wait their turn, the highest [`Priority`](crate::Priority) first, and come and go whole; so one that is
/// larger than the budget has a frame to itself. With `None`, the default, nothing waits.
/// `world.clear()` resets it, and [`clear`](crate::systems::clear) keeps it.
pub fn set_placement_budget(world: &mut World, nodes: Option<usize>) {
    WorldState::of(world).place.lock().budget = nodes;
}

/// Makes room for this many more placements of a loaded model, and touches the memory. Otherwise
/// the placement that overflows an archetype waits while hecs copies all of it.
///
/// `extra` stands for your own components on the placing entities, beside `SGMesh` and
/// `Transform64`. Models whose nodes have the same components share their room, so reserve for all
/// of them at once, with the largest.
pub fn reserve(
    world: &mut World,
    assets: &Assets,
    model: &Handle<Prefab>,
    placements: usize,
    extra: impl Bundle + Clone,
) {
    let Some(prefab) = &assets.get(model).map(Prefab::with_current_rules) else { return };
    let mesh = SGMesh::from(model.clone());
    let spawn = |_| {
        let root = world.spawn(extra.clone());
        let _ = world.insert(root, (mesh.clone(), Transform64::IDENTITY));
        (root, Transform64::IDENTITY)
    };
    let roots: Vec<_> = (0..placements).map(spawn).collect();
    for (&(root, _), instance) in roots.iter().zip(instantiate(world, prefab, &roots)) {
        let placed = Placed::new(mesh.clone(), model);
        let _ = world.insert(root, (instance, prefab.clips().clone(), placed));
    }
    roots.into_iter().rev().for_each(|(root, _)| Prefab::despawn(world, root));
}

/// Reads `SGMesh`es; writes their nodes, `PrefabInstance`s, requests and errors. Returns whether it
/// added a request. `spent` counts the nodes that this frame has placed and removed.
pub(super) fn place_models(world: &mut World, writer: &mut StateWriter, spent: &mut usize) -> bool {
    let assets = writer.assets;
    let world_state = WorldState::of(world);
    let (log, state) = (&world_state.log, &mut *world_state.place.lock());
    take_in_edits(world);
    let unchecked = unchecked_instances(world, log);
    rebuild_moved_instances(world, log, &unchecked);
    let revision = assets.store_revision::<Prefab>();
    if std::mem::replace(&mut state.prefabs_seen, revision) != revision {
        follow_reloads(world, writer);
        flat::follow_reloads(world, assets, log);
    }
    forget_removed(world);
    keep_changed_nodes(world, writer);
    let (pass, budget) = (&mut state.pass, state.budget.unwrap_or(usize::MAX));
    pass.begin(world);
    pass.find_swaps(world, assets, log, &unchecked);
    // Removing comes first, to free its rows; under a budget it leaves placing half.
    if budget == usize::MAX {
        *spent += state.backlog.remove(world, log, budget);
        pass.build_bursts(world, assets, log);
    }
    pass.find_new(world, assets);
    if budget != usize::MAX && *spent == 0 {
        let for_removing = if pass.has_work() { budget / 2 } else { budget };
        *spent += state.backlog.remove(world, log, for_removing);
    }
    let mut requested = false;
    loop {
        pass.keep_to_budget(world, assets, budget, spent);
        requested |= pass.request_unloaded(world, assets, budget);
        if !pass.build(world, writer, log) {
            pass.end();
            return requested;
        }
        pass.find_new(world, assets);
    }
}

/// The placements with nodes that may have been moved to another entity or world, or given another
/// `SGMesh`. It is all that an idle frame of this stage reads of them.
fn unchecked_instances(world: &mut World, log: &Arc<ChangeLog>) -> Vec<Entity> {
    let difference = |entity, mesh: Option<&SGMesh>, instance: &PrefabInstance| {
        instance.stamp ^ PrefabInstance::stamp_for(entity, log, mesh)
    };
    // Mostly there are none, and a loop with no branch shows that in half the time.
    let with_mesh = world.query_mut::<(Entity, &SGMesh, &PrefabInstance)>().into_iter();
    let bits =
        with_mesh.fold(0, |bits, (entity, mesh, it)| bits | difference(entity, Some(mesh), it));
    let others = world.query_mut::<Without<(Entity, &PrefabInstance), &SGMesh>>().into_iter();
    if others.fold(bits, |bits, (entity, it)| bits | difference(entity, None, it)) == 0 {
        return Vec::new();
    }
    let all = world.query_mut::<(Entity, Option<&SGMesh>, &PrefabInstance)>().into_iter();
    all.filter(|&(entity, mesh, it)| difference(entity, mesh, it) != 0).map(|it| it.0).collect()
}

/// Takes the model from the entities that have lost their `SGMesh`.
fn forget_removed(world: &mut World) {
    type Ours<'a> = hecs::Or<hecs::Or<&'a Placed, &'a Requested>, &'a PlacementError>;
    let entities: Vec<_> =
        world.query_mut::<Without<With<Entity, Ours>, &SGMesh>>().into_iter().collect();
    for entity in entities {
        clear_request(world, entity);
        if world.remove_one::<Placed>(entity).is_ok() {
            let _ = world.remove_one::<PrefabInstance>(entity);
            let _ = world.remove_one::<FlatInstance>(entity);
            let _ = world.remove_one::<AnimationClips>(entity);
            let _ = world.remove_one::<KeepsNodes>(entity);
        }
    }
}

/// Moves each placement on to its model's newest version.
fn follow_reloads(world: &mut World, writer: &mut StateWriter) {
    let placements = world.query_mut::<(Entity, &Placed, &PrefabInstance)>().into_iter();
    let outdated = placements.filter_map(|(entity, placed, instance)| {
        let (old, new) = (instance.prefab(), writer.assets.get(placed.prefab())?);
        (!old.is(new)).then(|| (entity, old.clone(), new.with_current_rules()))
    });
    let outdated: Vec<_> = outdated.collect();
    let mut matches = SlotMatches::default();
    for (entity, old, new) in &outdated {
        replace(world, writer, *entity, new, matches.between(old, new));
    }
}
