//! One frame's placing: finding the entities that need nodes, and building those of each model together.

use std::{cmp::Reverse, sync::Arc};

use hecs::{Entity, Or, Satisfies, With, Without, World};

use super::{
    build::{Build, Candidate},
    burst::Burst,
    kept_nodes::WantsFlat,
    queue::{Queue, Queued},
    replace::SlotMatches,
    waiting::{Requested, clear_request, wait_for_model},
    write_state::StateWriter,
};
use crate::assets::Assets;
use crate::base::{hash::FastMap, pose::Transform64};
use crate::load::request::Priority;
use crate::prefab::{
    Prefab,
    components::{
        Flat, PlacementError, SGMesh,
        sg_mesh::{ModelRef, Placed},
    },
    instance::{
        PrefabInstance, change_log::ChangeLog, flat::FlatInstance, record::NodeMark,
        spawn::reserve_nodes,
    },
};
use crate::store::Handle;

/// Placements are built this many at a time, so that their lists stay in the cache.
pub(super) const PLACEMENTS_PER_CHUNK: usize = 1024;

struct Model {
    mesh: SGMesh,
    /// Unless it is not loaded.
    prefab: Option<Handle<Prefab>>,
    /// Whether a placement has asked for its load in this frame.
    awaited: bool,
}

/// Kept from frame to frame, for its queue and the capacity of its lists.
#[derive(Default)]
pub(super) struct Pass {
    models: Vec<Model>,
    known: FastMap<ModelRef, u32>,
    due: Vec<Candidate>,
    unloaded: Vec<Candidate>,
    queue: Queue,
}

type Instance<'a> = Or<&'a PrefabInstance, &'a FlatInstance>;
type Waits<'a> = Or<&'a Requested, &'a PlacementError>;
type PlacementQuery<'a> = (
    Entity,
    &'a SGMesh,
    Option<&'a Priority>,
    Satisfies<&'a Transform64>,
    (Satisfies<&'a NodeMark>, Satisfies<Or<Waits<'a>, Instance<'a>>>, Satisfies<WantsFlat<'a>>),
);

impl Pass {
    pub fn begin(&mut self, world: &mut World) {
        self.queue.follow_changes(world);
    }

    pub fn end(&mut self) {
        self.known.clear();
        self.models.clear();
    }

    pub fn has_work(&self) -> bool {
        !self.due.is_empty() || !self.queue.is_empty()
    }

    /// Builds the new placements that come in a [`Burst`], if their models are loaded.
    pub fn build_bursts(&mut self, world: &mut World, assets: &Assets, log: &Arc<ChangeLog>) {
        for is_flat in [false, true] {
            let Some(burst) = Burst::find(world, is_flat, |mesh| self.model_of(mesh, assets))
            else {
                continue;
            };
            burst.build(world, log, |model| {
                let handle = self.models[model].prefab.as_ref()?;
                Some((handle, assets[handle].with_current_rules()))
            });
        }
    }

    pub fn find_new(&mut self, world: &mut World, assets: &Assets) {
        for placement in world.query_mut::<Without<PlacementQuery, Or<&Placed, &Queued>>>() {
            self.consider(placement, assets);
        }
    }

    /// Finds the placements whose `SGMesh` or `Flat` has changed. Of those at rest that have nodes,
    /// it reads only `unchecked`.
    pub fn find_swaps(
        &mut self,
        world: &mut World,
        assets: &Assets,
        log: &Arc<ChangeLog>,
        unchecked: &[Entity],
    ) {
        type IsFlat<'a> = (&'a FlatInstance, &'a Flat);
        type Settled<'a> = Or<Without<&'a PrefabInstance, WantsFlat<'a>>, IsFlat<'a>>;
        type Idle<'a> =
            Without<With<(Entity, &'a SGMesh, &'a Placed), Settled<'a>>, Or<Waits<'a>, &'a Queued>>;
        let mut changed = Vec::new();
        for &entity in unchecked {
            type Placement<'a> =
                (&'a mut PrefabInstance, Option<(&'a SGMesh, &'a mut Placed)>, Satisfies<Idle<'a>>);
            match world.query_one_mut::<Placement>(entity) {
                Ok((_, Some((mesh, placed)), is_idle)) if *mesh != placed.mesh => {
                    changed.extend(is_idle.then_some(entity));
                }
                Ok((instance, Some((mesh, placed)), _)) => {
                    placed.mesh = mesh.clone();
                    instance.stamp = PrefabInstance::stamp_for(entity, log, Some(mesh));
                }
                Ok((instance, None, _)) => {
                    instance.stamp = PrefabInstance::stamp_for(entity, log, None);
                }
                Err(_) => {}
            }
        }
        type IdleFlat<'a> = With<Idle<'a>, IsFlat<'a>>;
        let flats = world.query_mut::<With<(&SGMesh, &Placed), IdleFlat>>().into_iter();
        if flats.fold(0, |bits, (mesh, placed)| bits | (mesh.address() ^ placed.mesh.address()))
            != 0
        {
            for (entity, mesh, placed) in
                world.query_mut::<With<(Entity, &SGMesh, &mut Placed), IdleFlat>>()
            {
                if *mesh != placed.mesh {
                    changed.push(entity);
                } else if !mesh.is_clone_of(&placed.mesh) {
                    placed.mesh = mesh.clone();
                }
            }
        }

        let mut swapped_back = Vec::new();
        type Others<'a> = (
            Entity,
            &'a SGMesh,
            &'a Placed,
            Satisfies<Settled<'a>>,
            Option<&'a PrefabInstance>,
            Satisfies<Waits<'a>>,
        );
        for (entity, mesh, placed, is_settled, instance, waits) in
            world.query_mut::<Without<Others, Or<Idle, &Queued>>>()
        {
            let has_instance =
                is_settled || instance.is_some_and(|it| !it.prefab().0.can_be_flat());
            if !has_instance || *mesh != placed.mesh {
                changed.push(entity);
            } else if waits {
                swapped_back.push(entity);
            }
        }
        swapped_back.into_iter().for_each(|entity| clear_request(world, entity));
        for entity in changed {
            if let Ok(placement) = world.query_one_mut::<PlacementQuery>(entity) {
                self.consider(placement, assets);
            }
        }
    }

    #[inline]
    fn consider(&mut self, placement: <PlacementQuery as hecs::Query>::Item<'_>, assets: &Assets) {
        let (entity, mesh, priority, has_pose, (nested, needs_cleanup, is_flat)) = placement;
        let model = self.model_of(mesh, assets);
        let is_clone = mesh.is_clone_of(&self.models[model as usize].mesh);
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
            needs_cleanup,
            is_flat,
            is_ready: has_pose && is_clone && !nested && !needs_cleanup,
        });
    }

    #[inline]
    fn model_of(&mut self, mesh: &SGMesh, assets: &Assets) -> u32 {
        // Placements mostly come in runs of one model.
        match self.models.last() {
            Some(last) if last.mesh.is_clone_of(mesh) || last.mesh == *mesh => {
                self.models.len() as u32 - 1
            }
            _ => self.look_up_model(mesh, assets),
        }
    }

    fn look_up_model(&mut self, mesh: &SGMesh, assets: &Assets) -> u32 {
        let next = self.models.len() as u32;
        if let Some(&known) = self.known.get(mesh.model()) {
            return known;
        }
        let handle = match mesh.model() {
            ModelRef::Key(key) => assets.peek(key.as_ref().clone().into_request()),
            ModelRef::Handle(handle) => Some(handle.clone()),
        };
        let prefab = handle.filter(|handle| assets.get(handle).is_some());
        self.models.push(Model { mesh: mesh.clone(), prefab, awaited: false });
        self.known.insert(mesh.model().clone(), next);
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
            if (first || allowed > 0 || candidate.needs_cleanup)
                && wait_for_model(world, assets, candidate.entity)
            {
                (allowed, requested) = (allowed.saturating_sub(1), true);
            }
        }
        requested
    }

    /// Builds the placements that are due. Returns whether their nodes name further models.
    pub fn build(
        &mut self,
        world: &mut World,
        writer: &mut StateWriter,
        log: &Arc<ChangeLog>,
    ) -> bool {
        self.due.sort_by_key(|candidate| candidate.model);
        let (mut nests, mut matches) = (false, SlotMatches::default());
        for run in self.due.chunk_by(|a, b| a.model == b.model) {
            let Model { mesh: wanted, prefab: Some(handle), .. } =
                &self.models[run[0].model as usize]
            else {
                continue;
            };
            let prefab = &writer.assets[handle].with_current_rules();
            if run.len() > PLACEMENTS_PER_CHUNK {
                reserve_nodes(world, prefab, run.iter().filter(|it| !it.is_flat).count());
            }
            let build = Build { wanted, handle, prefab, log };
            for chunk in run.chunks(PLACEMENTS_PER_CHUNK) {
                nests |= build.chunk(world, writer, chunk, &mut matches);
            }
        }
        self.due.clear();
        nests
    }

    /// Leaves as due only what the budget allows, taking those that have waited into account, and
    /// puts the others in the queue.
    pub fn keep_to_budget(
        &mut self,
        world: &mut World,
        assets: &Assets,
        budget: usize,
        spent: &mut usize,
    ) {
        if budget == usize::MAX && self.queue.is_empty() {
            return;
        }
        let mut new = std::mem::take(&mut self.due);
        new.sort_by_key(|candidate| Reverse((candidate.nested, candidate.priority)));
        let mut new = new.into_iter().peekable();
        loop {
            let queued = self.queue.first(world);
            let goes_first = |candidate: &Candidate| {
                candidate.nested || queued.is_none_or(|(_, priority)| candidate.priority > priority)
            };
            let (entity, model, must_fit) = match (new.peek().filter(|it| goes_first(it)), queued) {
                (Some(candidate), _) => {
                    let model = self.models[candidate.model as usize].prefab.clone();
                    (candidate.entity, model, candidate.nested)
                }
                (None, Some((entity, _))) => (entity, Queue::model_of(world, entity), false),
                (None, None) => break,
            };
            let old = world.get::<&PrefabInstance>(entity).map(|old| old.prefab().entity_count());
            let is_flat =
                |model: &Prefab| world.satisfies::<WantsFlat>(entity) && model.0.can_be_flat();
            let model = model.map(|model| &assets[&model]);
            let cost = old.unwrap_or(0)
                + model.map_or(0, |it| if is_flat(it) { 1 } else { it.entity_count() });
            if *spent > 0 && *spent + cost > budget && !must_fit {
                break;
            }
            *spent += cost;
            if let Some(candidate) = new.next_if(goes_first) {
                self.due.push(candidate);
            } else {
                let _held = self.queue.remove_first(world);
                if let Ok(placement) = world.query_one_mut::<PlacementQuery>(entity) {
                    self.consider(placement, assets);
                }
            }
        }
        for candidate in new {
            let Model { mesh, prefab, .. } = &self.models[candidate.model as usize];
            if let Some(prefab) = prefab {
                self.queue.add(world, candidate.entity, candidate.priority, mesh, prefab);
            }
        }
    }
}
