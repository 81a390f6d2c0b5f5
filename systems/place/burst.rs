//! Placing a burst of new entities by column.
//!
//! hecs adds components to one entity at a time, and finds each column anew for each. A batch is
//! several times as fast, but it replaces all of an entity's components. So it can serve only the
//! entities whose components are all ours, as those of scenery mostly are.

use std::sync::Arc;

use hecs::{Archetype, Bundle, ColumnBatchBuilder, ColumnBatchType, Component, Entity, World};

use super::pass::PLACEMENTS_PER_CHUNK;
use crate::base::pose::Transform64;
use crate::platform::simd::prefetch_before;
use crate::prefab::{
    Prefab,
    components::{AnimationClips, Flat, SGMesh, sg_mesh::Placed},
    instance::{
        PrefabInstance,
        change_log::{ChangeLog, Event},
        flat::FlatInstance,
        spawn::{instantiate, reserve_nodes},
    },
    shared::Shared,
};
use crate::store::Handle;
use crate::systems::entity_column::EntityColumn;

/// Fewer placements of one model are not worth a batch.
const LEAST_PLACEMENTS: usize = 32;
/// The world's free ids are set aside and put back, which must cost less than the batches save.
const MOST_FREE_IDS_PER_PLACEMENT: usize = 4;

/// The entities that have nothing but an `SGMesh` and a `Transform64`, or those and [`Flat`].
pub(super) struct Burst {
    is_flat: bool,
    by_model: Vec<Vec<Entity>>,
}

/// Some placements of one model, ready to get their components.
struct Chunk<'a> {
    entities: &'a [Entity],
    handle: &'a Handle<Prefab>,
    prefab: Prefab,
    /// One for each entity, unless they are flat.
    instances: Vec<PrefabInstance>,
}

impl Burst {
    /// `model_of` numbers the models. `None` if the entities are too few.
    #[inline]
    pub fn find(
        world: &World,
        is_flat: bool,
        mut model_of: impl FnMut(&SGMesh) -> u32,
    ) -> Option<Self> {
        let is_wanted = |archetype: &&Archetype| {
            archetype.len() as usize >= LEAST_PLACEMENTS
                && archetype.component_types().len() == 2 + usize::from(is_flat)
                && archetype.satisfies::<(&SGMesh, &Transform64)>()
                && archetype.has::<Flat>() == is_flat
        };
        let archetype = world.archetypes().find(is_wanted)?;
        if world.freelist().len() > MOST_FREE_IDS_PER_PLACEMENT * archetype.len() as usize {
            return None;
        }
        let (entities, mut by_model) = (EntityColumn::of(world, archetype), Vec::<Vec<_>>::new());
        let mut rows = 0..0;
        for run in archetype.get::<&SGMesh>()?.chunk_by(SGMesh::is_clone_of) {
            let model = model_of(&run[0]) as usize;
            if model >= by_model.len() {
                by_model.resize_with(model + 1, Vec::new);
            }
            rows = rows.end..rows.end + run.len();
            by_model[model].extend(rows.clone().map(|row| entities.at(row)));
        }
        // Rows that are taken from the end leave no gaps for hecs to fill. Placements with nodes are not
        // reversed, so that queries give them in the same order as when they are built one by one.
        if is_flat {
            by_model.iter_mut().for_each(|entities| entities.reverse());
        }
        Some(Self { is_flat, by_model })
    }

    /// Builds the placements whose model `loaded` gives. Any that it leaves out stay as they are.
    pub fn build<'a>(
        &self,
        world: &mut World,
        log: &Arc<ChangeLog>,
        loaded: impl Fn(usize) -> Option<(&'a Handle<Prefab>, Prefab)>,
    ) {
        let (mut chunks, mut roots) = (Vec::new(), Vec::new());
        for (model, entities) in self.by_model.iter().enumerate() {
            let loaded = (entities.len() >= LEAST_PLACEMENTS).then(|| loaded(model)).flatten();
            let loaded = loaded.filter(|(_, prefab)| !self.is_flat || prefab.0.can_be_flat());
            let Some((handle, prefab)) = loaded else { continue };
            if !self.is_flat && entities.len() > PLACEMENTS_PER_CHUNK {
                reserve_nodes(world, &prefab, entities.len());
            }
            for entities in entities.chunks(PLACEMENTS_PER_CHUNK) {
                let mut instances = Vec::new();
                if !self.is_flat {
                    let poses = world.view_mut::<&Transform64>();
                    roots.clear();
                    roots.extend(entities.iter().map(|&it| (it, *poses.get(it).expect(BARE))));
                    drop(poses);
                    instances = instantiate(world, &prefab, &roots);
                }
                chunks.push(Chunk { entities, handle, prefab: prefab.clone(), instances });
            }
        }
        if chunks.is_empty() {
            return;
        }

        let count = chunks.iter().map(|chunk| chunk.entities.len() as u32).sum();
        type WithNodes = (SGMesh, Transform64, AnimationClips, Placed, PrefabInstance);
        type Flattened = (SGMesh, Transform64, AnimationClips, Placed, Flat, FlatInstance);
        let types = match self.is_flat {
            true => reserve::<Flattened>(world, count),
            false => reserve::<WithNodes>(world, count),
        };
        // hecs would search the free ids for each entity of a batch.
        world.flush();
        let free_ids: Vec<_> = world.freelist().collect();
        world.set_freelist(&[]);
        for chunk in chunks {
            chunk.replace_components(world, log, types.clone());
        }
        world.set_freelist(&free_ids);
    }
}

/// Makes room for this many entities with the components `B`, and returns the types of their batches.
fn reserve<B: Bundle + 'static>(world: &mut World, count: u32) -> ColumnBatchType {
    world.reserve::<B>(count);
    let mut types = ColumnBatchType::new();
    types.add_bundle::<B>();
    types
}

const BARE: &str = "the entities of a burst have a mesh and a pose";
const TYPED: &str = "the batch has a placement's types";

impl Chunk<'_> {
    fn replace_components(self, world: &mut World, log: &Arc<ChangeLog>, types: ColumnBatchType) {
        let Self { entities, handle, prefab, mut instances } = self;
        let batch = types.into_batch(entities.len() as u32);
        {
            let mut meshes = batch.writer::<SGMesh>().expect(TYPED);
            let mut poses = batch.writer::<Transform64>().expect(TYPED);
            let mut placed = batch.writer::<Placed>().expect(TYPED);
            let mut old = world.view_mut::<(&mut SGMesh, &Transform64)>();
            for (index, &entity) in entities.iter().enumerate() {
                let (mesh, pose) = old.get_mut(entity).expect(BARE);
                match instances.get_mut(index) {
                    Some(it) => it.stamp = PrefabInstance::stamp_for(entity, log, Some(mesh)),
                    // Flat ones come from the column's end.
                    None => prefetch_before(pose, 2048),
                }
                let _ = placed.push(Placed::new(mesh.clone(), handle));
                let _ = poses.push(*pose);
                let _ = meshes.push(mesh.take());
            }
        }
        fill(&batch, entities.iter().map(|_| prefab.clips().clone()));
        if instances.is_empty() {
            fill(&batch, entities.iter().map(|_| Flat));
            Shared::new(prefab).with_shares_mut(entities.len(), |prefab| {
                fill(&batch, entities.iter().map(|_| FlatInstance::new(prefab.clone())));
            });
            if log.is_followed() {
                log.post_all(entities.iter().copied(), Event::Placed);
            }
        } else {
            fill(&batch, instances.into_iter());
        }
        world.spawn_column_batch_at(entities, batch.build().expect("every column is written"));
    }
}

#[inline]
fn fill<C: Component>(batch: &ColumnBatchBuilder, values: impl Iterator<Item = C>) {
    let mut column = batch.writer::<C>().expect(TYPED);
    values.for_each(|value| drop(column.push(value)));
}
