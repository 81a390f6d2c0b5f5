//! Giving an entity a state: the one way in which saves, reloads, swaps and scenes change entities.

use std::{collections::BTreeMap, sync::Arc};

use hecs::{Component, Entity, EntityBuilder, World};

use crate::assets::Assets;
use crate::base::{
    error::{Error, ErrorKind, Printable},
    hash::FastMap,
};
use crate::prefab::{
    components::{
        MeshSkin, RestoreError, ShadedGeometry, Socket, TransformAttachment,
        overrides::AppliedOverrides,
        socket::{AppliedSocket, FoundIn, leave_socket},
    },
    instance::{
        PrefabInstance,
        changes::{
            Change, Changes, EntityState, Parent, Playing,
            baseline::{Baseline, SceneChanges, has_final_nodes},
            paths::Target,
            read::{HeldAssets, PendingChanges, StateReader, Unclaimed},
            saved_type::{SavedTypes, SavedValue},
        },
        hidden::{Hidden, take_drawing_components},
        record::InstanceRecord,
    },
};
use crate::scene::Light;

/// What the game changed about a node, with the animator that it changed that from.
#[derive(Default)]
pub(super) struct GameChanges {
    changes: Changes,
    base_animator: Option<Playing>,
}

/// Writes states for one round of the place stage.
pub(super) struct StateWriter<'a> {
    pub assets: &'a Assets,
    types: Arc<SavedTypes>,
    /// Whether any entity was written, which may have requested assets.
    pub has_written: bool,
    /// Whether any entity's `SGMesh` was.
    pub changed_a_model: bool,
    /// Whether an entity that its parent cannot pose may be attached now. A parent cycle must close
    /// in one frame, or the part of it that is attached first would move.
    pub closes_cycles: bool,
}

impl<'a> StateWriter<'a> {
    pub fn new(assets: &'a Assets) -> Self {
        let types = assets.saved_types.read().clone();
        Self { assets, types, has_written: false, changed_a_model: false, closes_cycles: false }
    }

    pub fn types(&self) -> &SavedTypes {
        &self.types
    }

    /// What the game has changed about these slots of a placement, for those that it has changed.
    pub fn game_changes(
        &self,
        world: &World,
        placement: Entity,
        slots: impl Iterator<Item = usize>,
    ) -> FastMap<usize, GameChanges> {
        type Placement<'a> =
            (&'a PrefabInstance, Option<&'a AppliedOverrides>, Option<&'a SceneChanges>);
        let (mut query, mut changed) =
            (world.query_one::<Placement>(placement), FastMap::default());
        let Ok((instance, overrides, scene)) = query.get() else { return changed };
        let baseline = Baseline::new(&instance.record, overrides, scene);
        let mut reader = StateReader::new(world, &self.types);
        for slot in slots {
            let Some(Ok(node)) = instance.at(slot).map(|node| world.entity(node)) else { continue };
            let now = reader.state(node);
            let mut changes = baseline.changes(&mut reader, instance, slot, &now);
            if !changes.is_empty() {
                self.hold_assets(&mut changes);
                let base_animator =
                    now.animator.and_then(|_| baseline.state(&mut reader, slot).animator);
                changed.insert(slot, GameChanges { changes, base_animator });
            }
        }
        changed
    }

    /// The game may have given a node a part of the model that is about to be replaced.
    fn hold_assets(&self, changes: &mut Changes) {
        let shaded = changes.shaded.set().copied().unwrap_or_default();
        let ids = [
            shaded.geometry.map(|id| id.untyped()),
            shaded.material.map(|id| id.untyped()),
            changes.skin.set().map(|(id, _)| id.untyped()),
        ];
        changes.held.extend(ids.into_iter().flatten().filter_map(|id| self.assets.hold(id)));
    }

    /// A node's new baseline with the game's changes over it.
    pub fn state_over(
        &self,
        world: &mut World,
        baseline: Baseline,
        slot: usize,
        GameChanges { mut changes, base_animator }: GameChanges,
    ) -> EntityState {
        let entity = baseline.record.entities()[slot];
        let mut state = baseline.state(&mut StateReader::new(world, &self.types), slot);
        // Every animator changes as it plays, so that must not hide a new one from the file.
        if changes.animator.set().is_some()
            && base_animator.is_some()
            && base_animator != state.animator
        {
            changes.animator = Change::Same;
        }
        changes.apply(&mut state);
        set(world, entity, (!changes.held.is_empty()).then_some(HeldAssets(changes.held)));
        state
    }

    /// Makes these changes to an entity as it is now.
    pub fn apply(&mut self, world: &mut World, entity: Entity, changes: &Changes) {
        if changes.despawned {
            return world.despawn(entity).unwrap_or(());
        }
        let Ok(entity_ref) = world.entity(entity) else { return };
        let mut wanted = StateReader::new(world, &self.types).state(entity_ref);
        changes.apply(&mut wanted);
        if !changes.held.is_empty() {
            let HeldAssets(mut held) = world.remove_one(entity).unwrap_or(HeldAssets(Vec::new()));
            held.extend_from_slice(&changes.held);
            let _ = world.insert_one(entity, HeldAssets(held));
        }
        self.write(world, entity, &wanted, None);
    }

    pub fn write_node(
        &mut self,
        world: &mut World,
        record: &InstanceRecord,
        slot: usize,
        wanted: &EntityState,
    ) {
        self.write(world, record.entities()[slot], wanted, Some((record, slot)));
    }

    /// Writes the components that differ from `wanted`. What cannot be written yet is left in the
    /// entity's [`PendingChanges`].
    fn write(
        &mut self,
        world: &mut World,
        entity: Entity,
        wanted: &EntityState,
        node: Option<(&InstanceRecord, usize)>,
    ) {
        let _ = world.remove_one::<PendingChanges>(entity);
        let Ok(entity_ref) = world.entity(entity) else { return };
        let now = StateReader::new(world, &self.types).state(entity_ref);
        let mut pending = Changes::default();
        self.has_written = true;
        self.changed_a_model |= now.model != wanted.model || now.flat != wanted.flat;

        update(world, entity, &now.name, &wanted.name);
        update(world, entity, &now.weights, &wanted.weights);
        update(world, entity, &now.camera, &wanted.camera);
        // Not compared: that would read every triangle, and keep an old copy of shapes that are equal.
        if now.colliders.is_some() || wanted.colliders.is_some() {
            set(world, entity, wanted.colliders.clone());
        }
        update(world, entity, &now.extras, &wanted.extras);
        update(world, entity, &now.model, &wanted.model);
        update(world, entity, &now.flat, &wanted.flat);
        update(world, entity, &now.visibility, &wanted.visibility);
        update(world, entity, &now.draw_flags, &wanted.draw_flags);
        update(world, entity, &now.instance_data, &wanted.instance_data);
        update(world, entity, &now.overrides, &wanted.overrides);
        if now.animator != wanted.animator {
            set(world, entity, wanted.animator.clone().map(|Playing(animator)| animator));
        }
        self.write_drawing(world, entity, (&now, wanted), &mut pending);
        if (&now.parent, now.local, now.world_pose)
            != (&wanted.parent, wanted.local, wanted.world_pose)
        {
            self.write_parent(world, entity, wanted, &mut pending);
        }
        if now.components != wanted.components {
            self.write_components(world, entity, (&now, wanted), node, &mut pending);
        }
        if !pending.is_empty() {
            let _ = world.insert_one(entity, PendingChanges(pending));
        }
    }

    fn write_drawing(
        &self,
        world: &mut World,
        entity: Entity,
        (now, wanted): (&EntityState, &EntityState),
        pending: &mut Changes,
    ) {
        if (now.shaded, now.light, &now.skin) == (wanted.shaded, wanted.light, &wanted.skin) {
            return;
        }
        let mut shaded = wanted.shaded;
        if shaded != now.shaded && shaded.is_some_and(|shaded| !self.is_loaded(shaded)) {
            pending.shaded = Change::to(&shaded);
            shaded = now.shaded.filter(|&shaded| self.is_loaded(shaded));
        }
        match &wanted.skin {
            None => set::<MeshSkin>(world, entity, None),
            Some((skin, target)) => match resolve(world, target) {
                Some(placement) if self.assets.get(*skin).is_some() => {
                    set(world, entity, Some(MeshSkin { skin: *skin, placement }));
                }
                _ => pending.skin = Change::to(&wanted.skin),
            },
        }
        set::<ShadedGeometry>(world, entity, shaded);
        set::<Light>(world, entity, wanted.light);
        if let Ok(hidden) = world.query_one_mut::<&mut Hidden>(entity) {
            hidden.shaded = None;
            hidden.light = None;
            take_drawing_components(world, entity);
        }
    }

    fn is_loaded(&self, shaded: ShadedGeometry) -> bool {
        self.assets.get(shaded.geometry).is_some() && self.assets.get(shaded.material).is_some()
    }

    fn write_parent(
        &self,
        world: &mut World,
        entity: Entity,
        wanted: &EntityState,
        pending: &mut Changes,
    ) {
        leave_socket(world, entity);
        if let Some(pose) = wanted.world_pose {
            let _ = world.insert_one(entity, pose);
        }
        let Some(parent) = &wanted.parent else {
            return set::<TransformAttachment>(world, entity, None);
        };
        let local = wanted.local.unwrap_or_default();
        let found = self.parent_entity(world, parent, wanted.world_pose.is_some());
        if let (Some(placement), Some(node)) = (found, &parent.socket) {
            let socket = Socket::new(placement, node).with_local(local);
            return AppliedSocket { socket, parent: placement, found_in: FoundIn::Nothing }
                .insert(world, entity);
        }
        if found.is_none() {
            pending.parent = Change::to(&wanted.parent);
            pending.local = Change::to(&wanted.local);
            pending.world_pose = Change::to(&wanted.world_pose);
        }
        // While it waits it follows nothing, so a node outlasts the despawning of its old parent.
        let parent = found.unwrap_or(Entity::DANGLING);
        match world.query_one_mut::<&mut TransformAttachment>(entity) {
            Ok(attachment) => {
                attachment.set_parent(parent);
                *attachment.local_mut() = local;
            }
            Err(_) => set(world, entity, Some(TransformAttachment::new(parent, local))),
        }
    }

    /// The entity to follow, unless that must wait. `keeps_pose` says that it will give no pose.
    fn parent_entity(&self, world: &World, parent: &Parent, keeps_pose: bool) -> Option<Entity> {
        let entity = resolve(world, &parent.target)?;
        let is_ready = match parent.socket {
            _ if !keeps_pose || !world.contains(entity) => true,
            Some(_) => has_final_nodes(world, entity),
            None => self.closes_cycles,
        };
        is_ready.then_some(entity)
    }

    fn write_components(
        &self,
        world: &mut World,
        entity: Entity,
        (now, wanted): (&EntityState, &EntityState),
        node: Option<(&InstanceRecord, usize)>,
        pending: &mut Changes,
    ) {
        let Unclaimed(mut unclaimed) = world.remove_one(entity).unwrap_or_default();
        for key in now.components.keys().filter(|key| !wanted.components.contains_key(*key)) {
            unclaimed.remove(key);
            if let Some(saved_type) = self.types.get(key) {
                saved_type.remove(world, entity);
            }
        }
        let differs =
            |(key, value): &(&String, &SavedValue)| now.components.get(*key) != Some(value);
        for (key, value) in wanted.components.iter().filter(differs) {
            unclaimed.remove(key);
            let named = value.entities.iter().map(|target| resolve(world, target));
            match named.collect::<Option<Vec<_>>>() {
                Some(_)
                    if node.is_some_and(|node| self.clone_from_prefab(world, node, key, value)) => {
                }
                Some(named) => {
                    self.insert_component(world, entity, (key, value), named, &mut unclaimed)
                }
                None => drop(pending.components.insert(key.clone(), Some(value.clone()))),
            }
        }
        if !unclaimed.is_empty() {
            let _ = world.insert_one(entity, Unclaimed(unclaimed));
        }
    }

    /// If `value` is the prefab's own, clones that, which also has the fields that are not saved.
    fn clone_from_prefab(
        &self,
        world: &mut World,
        (record, slot): (&InstanceRecord, usize),
        key: &str,
        value: &SavedValue,
    ) -> bool {
        let Some(saved_type) = self.types.get(key) else { return false };
        let found = record.prefab.0.columns.find(saved_type.component_type(), slot);
        let Some((column, row)) = found else { return false };
        if !saved_type
            .encode(column.value(row))
            .is_some_and(|own| own.is_ok_and(|own| own == *value))
        {
            return false;
        }
        let mut builder = EntityBuilder::new();
        column.add_to(row, record.root, &mut builder);
        world.insert(record.entities()[slot], builder.build()).is_ok()
    }

    fn insert_component(
        &self,
        world: &mut World,
        entity: Entity,
        (key, value): (&String, &SavedValue),
        named: Vec<Entity>,
        unclaimed: &mut BTreeMap<String, SavedValue>,
    ) {
        let error = match self.types.get(key) {
            Some(saved_type) => match saved_type.insert(world, entity, &value.json, &named) {
                Ok(()) => return,
                Err(error) => {
                    // Otherwise the model's own value would be saved in its place.
                    saved_type.remove(world, entity);
                    Error::malformed(error)
                }
            },
            None => Error::new(ErrorKind::NotFound, "no type is registered for it"),
        };
        report(world, entity, error.context(format_args!("saved component {key:?}")));
        let entities = named.into_iter().map(Target::entity).collect();
        unclaimed.insert(key.clone(), SavedValue { json: value.json.clone(), entities });
    }

    /// Whether any of these changes, which had to wait, can be made now.
    pub fn can_continue(&self, world: &World, pending: &Changes) -> bool {
        let keeps_pose = pending.world_pose.set().is_some();
        let mut shaded = None;
        pending.shaded.apply(&mut shaded);
        let is_resolved = |target| resolve(world, target).is_some();
        pending.parent.set().is_some_and(|it| self.parent_entity(world, it, keeps_pose).is_some())
            || shaded.is_some_and(|shaded| self.is_loaded(shaded))
            || pending.skin.set().is_some_and(|(skin, placement)| {
                self.assets.get(*skin).is_some() && is_resolved(placement)
            })
            || pending.components.values().flatten().any(|it| it.entities.iter().all(is_resolved))
    }
}

/// Despawns the nodes that scenes have removed. This comes after writing the others, which would
/// otherwise see that their parent is gone.
pub(super) fn despawn_removed(world: &mut World, baseline: Baseline) {
    for slot in baseline.scene_slots().filter(|&slot| baseline.is_despawned(slot)) {
        let _ = world.despawn(baseline.record.entities()[slot]);
        baseline.record.touch(slot as u32);
    }
}

/// The entity that a target names, `DANGLING` if that is gone, or `None` if it is still to come.
pub(super) fn resolve(world: &World, target: &Target) -> Option<Entity> {
    let entity = target.resolve(world, |placement| has_final_nodes(world, placement))?;
    Some(Target::of_live(world, entity).entity)
}

/// Logs what could not be restored, and leaves the first such error on the entity.
pub(super) fn report(world: &mut World, entity: Entity, error: Error) {
    log::warn!("restoring {entity:?}: {}", Printable(&error.to_string()));
    if !world.satisfies::<&RestoreError>(entity) {
        let _ = world.insert_one(entity, RestoreError(error));
    }
}

fn update<C: Component + Clone + PartialEq>(
    world: &mut World,
    entity: Entity,
    now: &Option<C>,
    wanted: &Option<C>,
) {
    if now != wanted {
        set(world, entity, wanted.clone());
    }
}

/// Inserts a component, or with `None` removes it.
pub(super) fn set<C: Component>(world: &mut World, entity: Entity, component: Option<C>) {
    match component {
        Some(component) => drop(world.insert_one(entity, component)),
        None => drop(world.remove_one::<C>(entity)),
    }
}
