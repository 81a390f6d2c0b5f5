//! One frame's placing: finding the entities that need nodes, and building those of each model together.

use std::cmp::Reverse;

use hecs::{Entity, Or, Satisfies, Without, World};
use rustc_hash::FxHashMap;

use super::{
    Placed,
    waiting::{Requested, clear_request, fail, wait_for_model},
};
use crate::assets::Assets;
use crate::base::{
    error::{Error, ErrorKind},
    pose::Transform64,
};
use crate::load::request::Priority;
use crate::prefab::{
    Prefab,
    attachment::TransformAttachment,
    instance::PrefabInstance,
    instantiate::instantiate,
    link::NodeMark,
    remove::remove_now,
    sg_mesh::{ModelRef, PlacementError, SGMesh},
};
use crate::store::Handle;

/// An entity whose `SGMesh` is not the one placed.
#[derive(Clone, Copy)]
struct Candidate {
    entity: Entity,
    priority: Priority,
    /// Its place in the list of models.
    model: u32,
    /// A nested model is a part of what was just built, and cannot wait.
    nested: bool,
    /// Whether it has a request, an error or nodes from before.
    has_past: bool,
}

struct Model {
    mesh: SGMesh,
    /// Unless it is not loaded.
    prefab: Option<Handle<Prefab>>,
    /// Whether a placement of it waits for its turn, for which it must stay loaded.
    awaited: bool,
}

/// Kept from frame to frame, for the capacity of its lists and for the awaited models.
#[derive(Default)]
pub(super) struct Pass {
    models: Vec<Model>,
    known: FxHashMap<ModelRef, u32>,
    due: Vec<Candidate>,
    unloaded: Vec<Candidate>,
}

type Past<'a> = Or<Or<&'a Requested, &'a PlacementError>, &'a PrefabInstance>;
type Standing<'a> =
    (Entity, &'a SGMesh, Option<&'a Priority>, Satisfies<&'a NodeMark>, Satisfies<Past<'a>>);

impl Pass {
    pub fn begin(&mut self) {
        // Nothing is released before the survey has taken new handles.
        self.models.clear();
    }

    pub fn end(&mut self) {
        self.known.clear();
        self.models.retain(|model| model.awaited);
    }

    pub fn has_work(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn survey_new(&mut self, world: &mut World, assets: &Assets) {
        for standing in world.query_mut::<Without<Standing, &Placed>>() {
            self.consider(standing, assets);
        }
    }

    pub fn survey_swaps(&mut self, world: &mut World, assets: &Assets) {
        type Waits<'a> = Satisfies<Or<&'a Requested, &'a PlacementError>>;
        let mut swapped_back = Vec::new();
        for (standing, placed, has_nodes, waits) in
            world.query_mut::<(Standing, &Placed, Satisfies<&PrefabInstance>, Waits)>()
        {
            if !has_nodes || *standing.1 != placed.mesh {
                self.consider(standing, assets);
            } else if waits {
                swapped_back.push(standing.0);
            }
        }
        swapped_back.into_iter().for_each(|entity| clear_request(world, entity));
    }

    fn consider(
        &mut self,
        (entity, mesh, priority, nested, has_past): (
            Entity,
            &SGMesh,
            Option<&Priority>,
            bool,
            bool,
        ),
        assets: &Assets,
    ) {
        let model = self.model_of(mesh, assets);
        let list = if self.models[model as usize].prefab.is_some() {
            &mut self.due
        } else {
            &mut self.unloaded
        };
        list.push(Candidate {
            entity,
            priority: priority.copied().unwrap_or_default(),
            model,
            nested,
            has_past,
        });
    }

    fn model_of(&mut self, mesh: &SGMesh, assets: &Assets) -> u32 {
        let next = self.models.len() as u32;
        // Placements mostly come in runs of one model.
        if self.models.last().is_some_and(|last| last.mesh == *mesh) {
            return next - 1;
        }
        if let Some(&known) = self.known.get(&mesh.0) {
            return known;
        }
        let handle = match &mesh.0 {
            ModelRef::Key(key) => assets.peek(key.clone().into_request()),
            ModelRef::Handle(handle) => Some(handle.clone()),
        };
        let prefab = handle.filter(|handle| assets.get(handle).is_some());
        self.models.push(Model { mesh: mesh.clone(), prefab, awaited: false });
        self.known.insert(mesh.0.clone(), next);
        next
    }

    /// Gives requests, or errors, to the entities whose model is not loaded. Returns whether it
    /// added a request.
    pub fn request_unloaded(&mut self, world: &mut World, assets: &Assets, budget: usize) -> bool {
        /// What a new request costs, in nodes.
        const REQUEST_COST: usize = 16;

        // Past the budget, one request for each model is enough to start its load.
        let (mut allowed, mut requested) = (budget / REQUEST_COST, false);
        self.unloaded.sort_by_key(|candidate| Reverse(candidate.priority));
        for candidate in self.unloaded.drain(..) {
            let first =
                !std::mem::replace(&mut self.models[candidate.model as usize].awaited, true);
            if (first || allowed > 0 || candidate.has_past)
                && wait_for_model(world, assets, candidate.entity)
            {
                (allowed, requested) = (allowed.saturating_sub(1), true);
            }
        }
        requested
    }

    /// Builds the placements that are due, as far as the budget goes. Returns whether their nodes
    /// name further models.
    pub fn build(
        &mut self,
        world: &mut World,
        assets: &Assets,
        budget: usize,
        spent: &mut usize,
    ) -> bool {
        if budget < usize::MAX {
            self.keep_to_budget(world, assets, budget, spent);
        }
        self.due.sort_by_key(|candidate| candidate.model);
        let mut nests = false;
        for run in self.due.chunk_by(|a, b| a.model == b.model) {
            let Some(handle) = &self.models[run[0].model as usize].prefab else { continue };
            let prefab = &assets[handle];
            let (mut placements, mut meshes) =
                (Vec::with_capacity(run.len()), Vec::with_capacity(run.len()));
            for candidate in run {
                if let Some((pose, mesh)) = prepare(world, candidate, prefab) {
                    placements.push((candidate.entity, pose));
                    meshes.push(mesh);
                }
            }
            let instances = instantiate(world, prefab, &placements);
            for ((&(entity, _), instance), mesh) in placements.iter().zip(instances).zip(meshes) {
                let placed = Placed { mesh, prefab: handle.clone() };
                let _ = world.insert(entity, (instance, prefab.clips().clone(), placed));
            }
            nests |= !placements.is_empty() && prefab.0.columns.of::<SGMesh>().next().is_some();
        }
        self.due.clear();
        nests
    }

    fn keep_to_budget(&mut self, world: &World, assets: &Assets, budget: usize, spent: &mut usize) {
        self.due.sort_by_key(|candidate| Reverse((candidate.nested, candidate.priority)));
        let fitting = self.due.iter().take_while(|candidate| {
            let old = candidate
                .has_past
                .then(|| world.get::<&PrefabInstance>(candidate.entity).ok())
                .flatten();
            let new =
                self.models[candidate.model as usize].prefab.as_ref().map(|prefab| &assets[prefab]);
            let cost: usize = old
                .as_ref()
                .map(|old| old.prefab())
                .into_iter()
                .chain(new)
                .map(Prefab::entity_count)
                .sum();
            let fits = *spent == 0 || *spent + cost <= budget || candidate.nested;
            *spent += if fits { cost } else { 0 };
            fits
        });
        for waiting in self.due.drain(fitting.count()..) {
            self.models[waiting.model as usize].awaited = true;
        }
    }
}

/// Clears the way for an entity's new nodes. Returns its pose, and a clone of its own `SGMesh`, so
/// that comparing the two is comparing pointers.
fn prepare(
    world: &mut World,
    candidate: &Candidate,
    prefab: &Prefab,
) -> Option<(Transform64, SGMesh)> {
    let entity = candidate.entity;
    if candidate.nested && is_nested_in(world, entity, prefab) {
        fail(world, entity, Error::new(ErrorKind::Cycle, "the model is nested in itself"), true);
        return None;
    }
    if candidate.has_past {
        clear_request(world, entity);
        if let Ok(old) = world.remove_one::<PrefabInstance>(entity) {
            remove_now(world, old);
        }
    }
    // It may have gone with an outer model that was swapped just now.
    let (pose, mesh) = world.query_one_mut::<(Option<&Transform64>, &SGMesh)>(entity).ok()?;
    let (pose, mesh) = (pose.copied(), mesh.clone());
    if pose.is_none() {
        world.insert_one(entity, Transform64::IDENTITY).ok()?;
    }
    Some((pose.unwrap_or_default(), mesh))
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
