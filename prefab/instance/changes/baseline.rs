//! The state that a node has before the game changes it: what its model gives it, then the
//! placement's `Overrides`, then what placed scenes say of it.

use std::sync::Arc;

use hecs::{Component, Entity, Or, World};
use serde_json::value::RawValue;

use super::{
    Changes, EntityState, NodeChanges, Parent, Playing,
    paths::Target,
    read::{PendingNodes, StateReader},
};
use crate::base::{error::Result, format::from_body, hash::FastMap, pose::LocalPose};
use crate::load::record::AssetKey;
use crate::prefab::shared::Shared;
use crate::prefab::{
    components::{
        Animator, MeshSkin, MorphWeights, SGMesh, Socket, TransformAttachment,
        overrides::AppliedOverrides, sg_mesh::Placed,
    },
    instance::{
        PrefabInstance,
        flat::FlatInstance,
        record::{InstanceRecord, RecordId},
    },
    rules::Rules,
};
use crate::scene::{
    Node,
    saved::{assets::AssetRef, entity::SavedEntity},
    visibility::Visibility,
};

/// A prefab's column for the nodes of a scene, with all that the scene says of each. A node loses
/// it once that has been applied.
#[derive(Clone)]
pub(crate) struct SceneEntity(pub Arc<SavedEntity>);

/// Adds the rules that turn the nodes of a scene's bundle back into its entities.
pub(crate) fn add_scene_rules(rules: &mut Rules) {
    fn saved(node: &Node) -> Result<Option<SavedEntity>> {
        match node.extras.extensions_json() {
            Some(json) if json.contains(SavedEntity::EXTENSION) => {
                let json = node.extras.extension::<Box<RawValue>>(SavedEntity::EXTENSION)?;
                json.map(|json| from_body("scene", json.get())).transpose()
            }
            _ => Ok(None),
        }
    }
    rules.add(None, |node| Ok(saved(node)?.map(|entity| SceneEntity(Arc::new(entity)))));
    // A node cannot say that its model has settings, and the model must load with the scene.
    rules.add(None, |node| {
        let entity = node.model.is_none().then(|| saved(node).ok()?).flatten();
        Ok(entity.and_then(|SavedEntity { model, settings, .. }| match model? {
            AssetRef::Path(path) => Some(SGMesh::of_key(AssetKey { path, settings })),
            _ => None,
        }))
    });
}

/// On a node that is a placement itself: what the scenes around it say of its nodes, the outermost
/// scene last.
#[derive(Clone, Default)]
pub(crate) struct InheritedChanges(pub Arc<[NodeChanges]>);

/// On a placement: what scenes say of its nodes. That is its own model, if that is a scene, and
/// then those around it.
#[derive(Default)]
pub(crate) struct SceneChanges {
    /// What it was worked out for.
    pub record: RecordId,
    pub inherited: Option<InheritedChanges>,
    /// In the order in which they apply.
    pub by_slot: FastMap<usize, Vec<Changes>>,
    /// What each slot that is a placement inherits.
    pub nested: FastMap<usize, InheritedChanges>,
}

/// The baselines of one placement's nodes.
#[derive(Clone, Copy)]
pub(crate) struct Baseline<'a> {
    pub record: &'a Shared<InstanceRecord>,
    overrides: Option<&'a AppliedOverrides>,
    scene: Option<&'a SceneChanges>,
}

impl<'a> Baseline<'a> {
    /// What was worked out for earlier nodes of the placement does not count.
    pub fn new(
        record: &'a Shared<InstanceRecord>,
        overrides: Option<&'a AppliedOverrides>,
        scene: Option<&'a SceneChanges>,
    ) -> Self {
        let is_current = |made_for: &RecordId| *made_for == record.id();
        Self {
            record,
            overrides: overrides.filter(|it| is_current(&it.record)),
            scene: scene.filter(|scene| is_current(&scene.record)),
        }
    }

    /// What scenes say of a slot.
    pub fn scene_changes(&self, slot: usize) -> &'a [Changes] {
        self.scene.and_then(|scene| scene.by_slot.get(&slot)).map_or(&[], Vec::as_slice)
    }

    /// The slots of which scenes say anything.
    pub fn scene_slots(&self) -> impl Iterator<Item = usize> + use<'a> {
        self.scene.into_iter().flat_map(|scene| scene.by_slot.keys().copied())
    }

    pub fn is_despawned(&self, slot: usize) -> bool {
        self.scene_changes(slot).iter().any(|changes| changes.despawned)
    }

    /// The slot's state by its prefab alone.
    fn prefab_state(&self, reader: &mut StateReader, slot: usize) -> EntityState {
        fn cloned<C: Component + Clone>(record: &InstanceRecord, slot: usize) -> Option<C> {
            record.prefab.0.columns.value::<C>(slot).cloned()
        }
        let record = &**self.record;
        let skin = cloned::<MeshSkin>(record, slot);
        let mut state = EntityState {
            name: cloned(record, slot),
            parent: Some(Parent::entity(record.parent_of(slot))),
            local: Some(record.tree().locals[slot]),
            weights: cloned(record, slot),
            shaded: cloned(record, slot),
            skin: skin.map(|skin| (skin.skin, Target::entity(record.root))),
            light: cloned(record, slot),
            camera: cloned(record, slot),
            colliders: cloned(record, slot),
            extras: cloned(record, slot),
            model: cloned(record, slot),
            flat: cloned(record, slot),
            visibility: cloned(record, slot),
            draw_flags: cloned(record, slot),
            instance_data: cloned(record, slot),
            overrides: cloned(record, slot),
            animator: cloned(record, slot).map(Playing),
            ..EntityState::default()
        };
        if let Some(Socket { placement, node, local }) = cloned(record, slot) {
            state.parent = Some(Parent { target: Target::entity(placement), socket: Some(node) });
            state.local = Some(local);
        }
        for (key, saved_type) in reader.types {
            let value = record.prefab.0.columns.value_of(saved_type.component_type(), slot);
            reader.add_component(&mut state, key, value.and_then(|it| saved_type.encode(it)));
        }
        state
    }

    pub fn state(&self, reader: &mut StateReader, slot: usize) -> EntityState {
        let mut state = self.prefab_state(reader, slot);
        if let Some(shaded) = &mut state.shaded
            && let Some(&material) = self.overrides.and_then(|it| it.materials.get(&slot))
        {
            shaded.material = material;
        }
        if self.overrides.is_some_and(|it| it.shown.contains(&slot)) {
            state.visibility = Some(Visibility::Shown);
        }
        self.scene_changes(slot).iter().for_each(|changes| changes.apply(&mut state));
        let world = reader.world;
        reader.resolve_targets(&mut state, |placement| has_final_nodes(world, placement));
        state
    }

    /// What the game has changed about the node in `slot`, whose state is `now`. What clips have
    /// done to it is no change: its placement's `Animator` does that again.
    pub fn changes(
        &self,
        reader: &mut StateReader,
        instance: &PrefabInstance,
        slot: usize,
        now: &EntityState,
    ) -> Changes {
        let (world, base) = (reader.world, self.state(reader, slot));
        let mut now = now.clone();
        reader.resolve_targets(&mut now, |placement| has_final_nodes(world, placement));
        if world.satisfies::<&Animator>(self.record.root) {
            let is_in_socket = now.parent.as_ref().is_some_and(|parent| parent.socket.is_some());
            let local = now.local.as_mut().filter(|_| !is_in_socket);
            undo_animation(instance, slot, local, now.weights.as_mut());
            if let Some(driven) = instance.record.driven.get() {
                driven.lock().undo(slot, &mut now);
            }
        }
        if goes_with_parent(world, instance, slot) {
            now.world_pose = None;
        }
        Changes::between(&base, &now)
    }
}

/// Whether the node's parent was despawned since the last update, which will despawn the node too.
fn goes_with_parent(world: &World, instance: &PrefabInstance, slot: usize) -> bool {
    let parent = instance.record.tree().parent(slot).and_then(|parent| instance.at(parent));
    parent.is_some_and(|parent| {
        let attachment = world.get::<&TransformAttachment>(instance.record.entities()[slot]);
        !world.contains(parent) && attachment.is_ok_and(|it| it.parent() == parent)
    })
}

/// Whether the entity's nodes, if it has any, are those of the model that its `SGMesh` names.
pub(crate) fn has_wanted_model(world: &World, entity: Entity) -> bool {
    let Ok(entity) = world.entity(entity) else { return true };
    match (entity.get::<&SGMesh>(), entity.get::<&Placed>()) {
        (Some(wanted), Some(placed)) => {
            *wanted == placed.mesh && entity.satisfies::<Or<&PrefabInstance, &FlatInstance>>()
        }
        (None, None) => true,
        _ => false,
    }
}

/// Whether a path through this entity leads where it will when all that was saved is restored.
pub(crate) fn has_final_nodes(world: &World, entity: Entity) -> bool {
    has_wanted_model(world, entity) && !world.satisfies::<&PendingNodes>(entity)
}

/// Takes the clips' work off copies of a node's pose and weights, which leaves what the game did.
fn undo_animation(
    instance: &PrefabInstance,
    slot: usize,
    mut local: Option<&mut LocalPose>,
    mut weights: Option<&mut MorphWeights>,
) {
    if let Some(writes) = instance.edits.as_ref().and_then(|edits| edits.layered.as_ref()) {
        if let Some(local) = &mut local {
            writes.undo_pose(slot, local, &instance.record.tree().locals[slot]);
        }
        if let Some(weights) = &mut weights {
            writes.undo_weights(slot, weights);
        }
    }
    for binding in instance.edits.iter().flat_map(|edits| &edits.drivers) {
        if let Ok(at) = binding.nodes.binary_search_by_key(&slot, |node| node.slot)
            && let Some(local) = &mut local
        {
            binding.nodes[at].return_to_rest(local, &instance.record.tree().locals[slot]);
        }
        if let Ok(at) = binding.morphs.binary_search_by_key(&slot, |morph| morph.slot)
            && let Some(weights) = &mut weights
        {
            binding.morphs[at].return_to_rest(weights);
        }
    }
}
