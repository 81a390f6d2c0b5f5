//! Moving a live placement on to another model, or a new version of its own.

use std::{any::TypeId, collections::VecDeque, sync::Arc};

use hecs::{Entity, EntityBuilder, World};

use super::{
    overrides::materials_for_new_nodes,
    scenes::{pass_on_to_nested, scene_changes_for},
    write_state::{GameChanges, StateWriter, despawn_removed},
};
use crate::base::{hash::FastMap, pose::Transform64};
use crate::prefab::shared::Shared;
use crate::prefab::{
    Prefab,
    compile::Compiled,
    components::{TransformAttachment, overrides::AppliedOverrides, socket::leave_socket},
    instance::{
        PrefabInstance,
        change_log::Event,
        changes::{
            EntityState, Parent,
            baseline::{Baseline, SceneChanges, SceneEntity},
            is_tracked,
            paths::Target,
        },
        edits::SlotState,
        hidden::{Hidden, Reason, set_hidden},
        record::{Entities, InstanceRecord, ModelInWorld, NodeMark},
    },
    tree::Tree,
};
use crate::systems::node_edits::take_in_edits;

/// For pairs of prefabs, which slots of the one take the place of which of the other.
#[derive(Default)]
pub(super) struct SlotMatches {
    /// Each entry holds its two prefabs, so that their addresses are not used again.
    known: FastMap<[*const Compiled; 2], ([Prefab; 2], Matches)>,
}

type Matches = Vec<Option<usize>>;

impl SlotMatches {
    /// For each slot of `new`, the slot of `old` at the same path of names.
    pub fn between(&mut self, old: &Prefab, new: &Prefab) -> &[Option<usize>] {
        let entry = self.known.entry([old, new].map(|prefab| Arc::as_ptr(&prefab.0)));
        &entry
            .or_insert_with(|| ([old.clone(), new.clone()], match_slots(&old.0.tree, &new.0.tree)))
            .1
    }
}

/// Siblings that share a name pair up in order.
fn match_slots(old: &Tree, new: &Tree) -> Matches {
    fn identity(tree: &Tree, slot: usize) -> (&str, bool) {
        (tree.name(slot), tree.is_node(slot))
    }
    let mut unmatched = FastMap::<_, VecDeque<usize>>::default();
    for slot in 0..old.len() {
        unmatched.entry((old.parent(slot), identity(old, slot))).or_default().push_back(slot);
    }
    let mut matches = Matches::with_capacity(new.len());
    for slot in 0..new.len() {
        let old_parent = new.parent(slot).map_or(Some(None), |parent| matches[parent].map(Some));
        matches.push(
            old_parent
                .and_then(|parent| unmatched.get_mut(&(parent, identity(new, slot)))?.pop_front()),
        );
    }
    matches
}

/// Makes the placement at `root` one of `new`. Matched nodes keep their entity and what the game
/// changed; the others come or go. Edits must have been taken in.
pub(super) fn replace(
    world: &mut World,
    writer: &mut StateWriter,
    root: Entity,
    new: &Prefab,
    matches: &[Option<usize>],
) {
    let mut changes = writer.game_changes(world, root, matches.iter().flatten().copied());
    let Ok(old) = world.remove_one::<PrefabInstance>(root) else { return };
    old.record.retire();
    let old_scene = world.remove_one::<SceneChanges>(root).ok();
    let old_overrides = world.remove_one::<AppliedOverrides>(root).ok();
    let old_baseline = Baseline::new(&old.record, None, old_scene.as_ref());

    let entities = entities_for(world, &old, old_baseline, &new.0.tree, matches);
    let record =
        Shared::new(InstanceRecord::new(root, &ModelInWorld::new(new, &old.record.log), entities));
    let scene = scene_changes_for(world, writer, &record);
    let overrides = materials_for_new_nodes(world, writer.assets, &record, old_overrides);
    let baseline = Baseline::new(&record, overrides.as_ref(), scene.as_ref());

    let pose = world.get::<&Transform64>(root).map_or(Transform64::IDENTITY, |pose| *pose);
    let mut instance = PrefabInstance::new(record.clone(), old.pose_fingerprint);
    record.log.post(root, Event::Placed);
    for (slot, (&matched, &entity)) in matches.iter().zip(record.entities()).enumerate() {
        if entity == Entity::DANGLING {
            instance.set_state(slot, SlotState::Despawned);
            continue;
        }
        let was = matched.filter(|&was| old.record.entities()[was] == entity);
        let game = was.and_then(|was| changes.remove(&was)).unwrap_or_else(GameChanges::default);
        let wanted = writer.state_over(world, baseline, slot, game);
        let is_at_rest = is_at_rest(world, &record, slot, &wanted);
        let mut builder = EntityBuilder::new();
        if is_at_rest || was.is_none() {
            leave_socket(world, entity);
            builder.add(TransformAttachment::at_rest(slot as u32, &record));
            builder.add(Transform64(pose.0 * new.0.tree.rests[slot]));
        }
        match was {
            Some(was) => update_rule_components(
                world,
                writer,
                (&old.record, was),
                (&record, slot),
                &mut builder,
            ),
            None => add_all_components(&record, slot, &mut builder),
        }
        let _ = world.insert(entity, builder.build());
        writer.write_node(world, &record, slot, &wanted);
        hide_as_the_model_does(world, &new.0, slot, entity);
        if !is_at_rest {
            if let Ok(attachment) = world.query_one_mut::<&mut TransformAttachment>(entity) {
                attachment.bind(slot, &record);
            }
            record.touch(slot as u32);
        }
    }

    despawn_removed(world, baseline);
    let mut survives = vec![false; old.record.tree().len()];
    matches.iter().flatten().for_each(|&was| survives[was] = true);
    for (&entity, _) in old.record.entities().iter().zip(survives).filter(|(_, it)| !it).rev() {
        let _ = world.despawn(entity);
    }
    let _ = world.insert(root, (instance, new.clips().clone()));
    if let Some(overrides) = overrides {
        let _ = world.insert_one(root, overrides);
    }
    pass_on_to_nested(world, &record, matches, old_scene, scene);
    // Nested models may have come, gone or changed.
    writer.changed_a_model = true;
    take_in_edits(world);
}

/// The entity of each new slot: the old one, a new one, or `DANGLING` where the game despawned it.
fn entities_for(
    world: &mut World,
    old: &PrefabInstance,
    old_baseline: Baseline,
    tree: &Tree,
    matches: &[Option<usize>],
) -> Entities {
    let mut entities = Vec::<Entity>::with_capacity(tree.len());
    for (slot, &matched) in matches.iter().enumerate() {
        let parent = tree.parent(slot);
        let survivor = matched.and_then(|was| old.at(was)).filter(|&node| world.contains(node));
        // The new baseline decides anew on what a scene had despawned.
        let is_new = matched.is_none_or(|was| old_baseline.is_despawned(was));
        let has_parent = parent.is_none_or(|parent| entities[parent] != Entity::DANGLING);
        entities.push(match survivor {
            Some(entity) => entity,
            None if has_parent && is_new => world.spawn((NodeMark,)),
            None => Entity::DANGLING,
        });
    }
    entities.into()
}

fn is_at_rest(world: &World, record: &InstanceRecord, slot: usize, state: &EntityState) -> bool {
    let parent = Parent { target: Target::of_live(world, record.parent_of(slot)), socket: None };
    state.world_pose.is_none()
        && state.parent == Some(parent)
        && state.local == Some(record.tree().locals[slot])
}

/// What the game has shown is given back later in the stage.
fn hide_as_the_model_does(world: &mut World, prefab: &Compiled, slot: usize, entity: Entity) {
    let hidden = prefab.columns.value::<Hidden>(slot);
    for reason in [Reason::Visibility, Reason::ShadowsOnly, Reason::CoarserLevel] {
        set_hidden(world, entity, reason, hidden.is_some_and(|hidden| hidden.has(reason)));
    }
}

/// Whether a column is a note of ours, and not a component to give a node as it is.
fn is_note(id: TypeId) -> bool {
    id == TypeId::of::<SceneEntity>() || id == TypeId::of::<Hidden>()
}

fn add_all_components(record: &InstanceRecord, slot: usize, builder: &mut EntityBuilder) {
    for (column, row) in record.prefab.0.columns.at(slot) {
        if !is_note(column.info().id()) {
            column.add_to(row, record.root, builder);
        }
    }
}

/// Follows the file with the components from rules that are not saved, and so cannot be compared.
/// One that the game removed stays away, and one whose rule sees the same node stays as it is.
fn update_rule_components(
    world: &mut World,
    writer: &StateWriter,
    (old, was): (&InstanceRecord, usize),
    (new, slot): (&InstanceRecord, usize),
    builder: &mut EntityBuilder,
) {
    let (entity, old_prefab, new_prefab) = (new.entities()[slot], &old.prefab.0, &new.prefab.0);
    let is_untracked = |id: TypeId| {
        !is_tracked(id)
            && !is_note(id)
            && !writer.types().values().any(|saved| saved.component_type() == id)
    };
    for (column, row) in new_prefab.columns.at(slot) {
        let id = column.info().id();
        if !is_untracked(id) {
            continue;
        }
        let has = world.entity(entity).is_ok_and(|it| it.component_types().any(|own| own == id));
        let is_due = match old_prefab.columns.find(id, was) {
            Some(_) => {
                has && new_prefab.rules.input_differs(
                    id,
                    old_prefab.node(was),
                    new_prefab.node(slot),
                )
            }
            None => !has,
        };
        if is_due {
            column.add_to(row, new.root, builder);
        }
    }
    for (column, _) in old_prefab.columns.at(was) {
        let id = column.info().id();
        if is_untracked(id) && new_prefab.columns.find(id, slot).is_none() {
            column.remove_from(world, entity);
        }
    }
}
