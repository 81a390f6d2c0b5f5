use std::{cmp::Reverse, sync::Arc};

use hecs::{Entity, Satisfies, With, Without, World};
use rustc_hash::FxHashMap;

use crate::assets::Assets;
use crate::base::{
    error::{Error, ErrorKind},
    pose::Transform64,
};
use crate::load::{
    request::{AssetRequest, Priority},
    ticket::LoadState,
};
use crate::prefab::{
    Prefab,
    attachment::TransformAttachment,
    components::AnimationClips,
    edits::take_in_edits,
    instance::PrefabInstance,
    instantiate::instantiate,
    link::NodeMark,
    remove::{rehome, remove_now, remove_retired},
    replace::{match_slots, replace},
    sg_mesh::{ModelRef, PlacementError, SGMesh},
    site::with_state,
};
use crate::store::Handle;

/// On an entity whose nodes are those of this `SGMesh`.
struct Placed {
    mesh: SGMesh,
    prefab: Handle<Prefab>,
}

/// On an entity whose `AssetRequest` we added for this `SGMesh`.
struct Requested(SGMesh);

#[derive(Default)]
struct Placer {
    budget: Option<usize>,
    /// The revision of the prefab store when placements were last compared with it.
    prefabs_seen: u64,
}

/// Limits the nodes that one [`place`](super::place) spawns and despawns in this world together.
/// Placements wait their turn, the highest [`Priority`] first, and come and go whole; so one that is
/// larger than the budget has a frame to itself. With `None`, the default, nothing waits.
/// `world.clear()` resets it.
pub fn set_placement_budget(world: &mut World, nodes: Option<usize>) {
    with_state(world, |_, placer: &mut Placer| placer.budget = nodes);
}

/// A placement whose model is loaded.
struct Due {
    entity: Entity,
    priority: Priority,
    /// Its place in the list of models.
    model: usize,
}

/// Reads `SGMesh`es; writes their nodes, `PrefabInstance`s, requests and errors. Returns whether it
/// added a request.
pub(super) fn place_models(world: &mut World, assets: &Assets) -> bool {
    with_state(world, |world, placer: &mut Placer| {
        take_in_edits(world);
        rehome(world);
        let revision = assets.store_revision::<Prefab>();
        if std::mem::replace(&mut placer.prefabs_seen, revision) != revision {
            follow_reloads(world, assets);
        }
        forget_removed(world);
        let mut pass = Pass::default();
        pass.survey(world, assets, true);
        // Removing comes first, to free its rows; under a budget it leaves placing half.
        let budget = placer.budget.unwrap_or(usize::MAX);
        let mut spent =
            remove_retired(world, if pass.due.is_empty() { budget } else { budget / 2 });
        loop {
            let nests = pass.build(world, assets, budget, &mut spent);
            if !nests {
                return pass.requested;
            }
            pass.survey(world, assets, false);
        }
    })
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
            let _ = world.remove_one::<AnimationClips>(entity);
        }
    }
}

fn clear_request(world: &mut World, entity: Entity) {
    let _ = world.remove::<(Requested, AssetRequest)>(entity);
    let _ = world.remove_one::<PlacementError>(entity);
}

/// Moves each placement on to its model's newest version.
fn follow_reloads(world: &mut World, assets: &Assets) {
    let placements = world.query_mut::<(Entity, &Placed, &PrefabInstance)>().into_iter();
    let outdated = placements.filter_map(|(entity, placed, instance)| {
        let (old, new) = (instance.prefab(), assets.get(&placed.prefab)?);
        (!old.is(new)).then(|| (entity, old.clone(), new))
    });
    let outdated: Vec<_> = outdated.collect();
    let mut matches = FxHashMap::default();
    for (entity, old, new) in &outdated {
        let pair = (Arc::as_ptr(&old.0), Arc::as_ptr(&new.0));
        replace(world, *entity, new, matches.entry(pair).or_insert_with(|| match_slots(old, new)));
    }
}

/// One frame's placing.
#[derive(Default)]
struct Pass {
    /// The loaded models that are asked for, and where each `SGMesh` stands among them.
    models: Vec<(SGMesh, Handle<Prefab>)>,
    known: FxHashMap<ModelRef, Option<usize>>,
    due: Vec<Due>,
    requested: bool,
}

impl Pass {
    /// Finds the entities whose `SGMesh` is not the one placed. Those whose model is loaded become
    /// due; the others get a request, or an error.
    fn survey(&mut self, world: &mut World, assets: &Assets, swaps_too: bool) {
        let (mut unloaded, mut settled) = (Vec::new(), Vec::new());
        let mut consider = |entity, mesh: &SGMesh, priority: Option<&Priority>| match self
            .model_of(mesh, assets)
        {
            Some(model) => self.due.push(Due {
                entity,
                priority: priority.copied().unwrap_or_default(),
                model,
            }),
            None => unloaded.push(entity),
        };
        for (entity, mesh, priority) in
            world.query_mut::<Without<(Entity, &SGMesh, Option<&Priority>), &Placed>>()
        {
            consider(entity, mesh, priority);
        }
        if swaps_too {
            type Waits<'a> = Satisfies<hecs::Or<&'a Requested, &'a PlacementError>>;
            type Current<'a> = (
                Entity,
                &'a SGMesh,
                &'a Placed,
                Option<&'a Priority>,
                Satisfies<&'a PrefabInstance>,
                Waits<'a>,
            );
            for (entity, mesh, placed, priority, has_nodes, waits) in world.query_mut::<Current>() {
                if !has_nodes || *mesh != placed.mesh {
                    consider(entity, mesh, priority);
                } else if waits {
                    // Swapped back before the other model came.
                    settled.push(entity);
                }
            }
        }
        settled.into_iter().for_each(|entity| clear_request(world, entity));
        unloaded
            .into_iter()
            .for_each(|entity| self.requested |= wait_for_model(world, assets, entity));
    }

    fn model_of(&mut self, mesh: &SGMesh, assets: &Assets) -> Option<usize> {
        // Placements mostly come in runs of one model.
        if self.models.last().is_some_and(|(last, _)| last == mesh) {
            return Some(self.models.len() - 1);
        }
        if let Some(&known) = self.known.get(&mesh.0) {
            return known;
        }
        let handle = match &mesh.0 {
            ModelRef::Key(key) => assets.peek(key.clone().into_request()),
            ModelRef::Handle(handle) => Some(handle.clone()),
        };
        let model = handle.filter(|handle| assets.get(handle).is_some()).map(|handle| {
            self.models.push((mesh.clone(), handle));
            self.models.len() - 1
        });
        self.known.insert(mesh.0.clone(), model);
        model
    }

    /// Builds the placements that are due, as far as the budget goes. Returns whether their nodes
    /// name further models.
    fn build(
        &mut self,
        world: &mut World,
        assets: &Assets,
        budget: usize,
        spent: &mut usize,
    ) -> bool {
        let mut due = std::mem::take(&mut self.due);
        if budget < usize::MAX {
            due.sort_by_key(|due| Reverse(due.priority));
            let fit = due.iter().take_while(|due| {
                let old = world
                    .get::<&PrefabInstance>(due.entity)
                    .map_or(0, |old| old.prefab().entity_count());
                let cost = old + assets[&self.models[due.model].1].entity_count();
                // A nested model is a part of what was just built, and cannot wait.
                let fits = *spent == 0
                    || *spent + cost <= budget
                    || world.satisfies::<&NodeMark>(due.entity);
                *spent += if fits { cost } else { 0 };
                fits
            });
            let fit = fit.count();
            for waiting in due.drain(fit..) {
                // Its request keeps the model loaded until its turn.
                self.requested |= wait_for_model(world, assets, waiting.entity);
            }
        }
        due.sort_by_key(|due| due.model);
        let mut nests = false;
        for run in due.chunk_by(|a, b| a.model == b.model) {
            let handle = &self.models[run[0].model].1;
            let prefab = &assets[handle];
            let placements: Vec<_> =
                run.iter().filter_map(|due| prepare(world, due.entity, prefab)).collect();
            for (&(entity, _), instance) in
                placements.iter().zip(instantiate(world, prefab, &placements))
            {
                // A clone of the entity's own, so that comparing them is comparing pointers.
                let Ok(mesh) = world.query_one_mut::<&SGMesh>(entity).cloned() else { continue };
                let _ = world.insert(
                    entity,
                    (instance, prefab.clips().clone(), Placed { mesh, prefab: handle.clone() }),
                );
            }
            nests |= !placements.is_empty() && prefab.0.columns.of::<SGMesh>().next().is_some();
        }
        nests
    }
}

/// Clears the way for an entity's new nodes, and returns it with its pose.
fn prepare(world: &mut World, entity: Entity, prefab: &Prefab) -> Option<(Entity, Transform64)> {
    type History<'a> = hecs::Or<
        hecs::Or<&'a Requested, &'a PlacementError>,
        hecs::Or<&'a PrefabInstance, &'a NodeMark>,
    >;
    // It may have gone with an outer model that was swapped just now.
    let (pose, has_history) =
        world.query_one_mut::<(Option<&Transform64>, Satisfies<History>)>(entity).ok()?;
    let pose = pose.copied();
    if has_history {
        if is_nested_in(world, entity, prefab) {
            fail(
                world,
                entity,
                Error::new(ErrorKind::Cycle, "the model is nested in itself"),
                true,
            );
            return None;
        }
        clear_request(world, entity);
        if let Ok(old) = world.remove_one::<PrefabInstance>(entity) {
            remove_now(world, old);
        }
    }
    if pose.is_none() {
        world.insert_one(entity, Transform64::IDENTITY).ok()?;
    }
    Some((entity, pose.unwrap_or_default()))
}

/// Whether `entity` is a node that `prefab` gives an `SGMesh`, or lies in a placement on such a node.
fn is_nested_in(world: &World, entity: Entity, prefab: &Prefab) -> bool {
    let link_of = |node: Entity| {
        let attachment = world.get::<&TransformAttachment>(node).ok()?;
        let (slot, link) =
            attachment.node().filter(|(slot, link)| link.entities()[*slot] == node)?;
        link.prefab.0.columns.has::<SGMesh>(slot).then(|| link.clone())
    };
    std::iter::successors(link_of(entity), |link| link_of(link.root))
        .any(|link| link.prefab.is(prefab))
}

/// Sees that an entity has a request for its `SGMesh`, and an error if that has failed. Returns
/// whether it added the request.
fn wait_for_model(world: &mut World, assets: &Assets, entity: Entity) -> bool {
    type Waiter<'a> = (
        &'a SGMesh,
        Option<&'a Requested>,
        Option<&'a AssetRequest>,
        Satisfies<&'a PlacementError>,
    );
    let Ok((mesh, requested, request, failed)) = world.query_one_mut::<Waiter>(entity) else {
        return false;
    };
    let current = requested.is_some_and(|requested| requested.0 == *mesh);
    let (state, stale_request) = match (&mesh.0, request.filter(|_| current)) {
        (ModelRef::Handle(handle), _) => (assets.state(handle), requested.is_some()),
        (_, Some(request)) => (
            request.handle.as_ref().map_or(LoadState::Pending, |handle| assets.state(handle)),
            false,
        ),
        (ModelRef::Key(key), None) => {
            let request =
                (AssetRequest::new::<Prefab>(key.clone().into_request()), Requested(mesh.clone()));
            let _ = world.remove_one::<PlacementError>(entity);
            return world.insert(entity, request).is_ok();
        }
    };
    if stale_request {
        clear_request(world, entity);
    }
    match state {
        // The load stage has logged it.
        LoadState::Failed(error) => fail(world, entity, error, false),
        _ if failed => drop(world.remove_one::<PlacementError>(entity)),
        _ => {}
    }
    false
}

fn fail(world: &mut World, entity: Entity, error: Error, log: bool) {
    if !world.query_one_mut::<&PlacementError>(entity).is_ok_and(|known| known.0 == error) {
        if log {
            log::error!("{error}");
        }
        let _ = world.insert_one(entity, PlacementError(error));
    }
}
