//! Scenes that are placed as models: what they say of their entities, and of the nodes of those.

use std::sync::Arc;

use hecs::{Entity, With, World};

use super::{
    replace::{SlotMatches, replace},
    write_state::{StateWriter, despawn_removed, report, set},
};
use crate::base::{
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::prefab::shared::Shared;
use crate::prefab::{
    components::{SGMesh, TransformAttachment, overrides::AppliedOverrides},
    instance::{
        PrefabInstance,
        changes::{
            Change, Changes, NodeChanges, Parent,
            baseline::{Baseline, InheritedChanges, SceneChanges, SceneEntity, has_wanted_model},
        },
        record::InstanceRecord,
    },
    tree::Tree,
};
use crate::save::from_file::FromFile;
use crate::scene::saved::HAS_SCENES;
use crate::systems::node_edits::take_in_edits;

/// Reads the new nodes of placed scenes, and the placements that inherit changes from a scene;
/// writes what the scenes say of them. Runs after placing, and before a save's changes are made.
pub(super) fn apply_scenes(world: &mut World, writer: &mut StateWriter) {
    if !HAS_SCENES {
        return;
    }
    // Each round reaches one level further into nested models.
    loop {
        let due = outdated(world);
        if due.is_empty() {
            return;
        }
        due.into_iter().for_each(|placement| update(world, writer, placement));
        take_in_edits(world);
    }
}

fn outdated(world: &mut World) -> Vec<Entity> {
    let mut due = Vec::new();
    type NewNode<'a> = With<(Entity, Option<&'a TransformAttachment>), &'a SceneEntity>;
    let new = world.query_mut::<NewNode>().into_iter();
    let new: Vec<_> = new.map(|(node, it)| (node, it.and_then(|it| it.placement()))).collect();
    for (node, placement) in new.into_iter().rev() {
        let _ = world.remove_one::<SceneEntity>(node);
        due.extend(placement);
    }
    type Inheriting<'a> =
        (Entity, &'a InheritedChanges, &'a PrefabInstance, Option<&'a SceneChanges>);
    let inheriting = world.query_mut::<Inheriting>().into_iter();
    let inheriting = inheriting.filter(|(_, inherited, instance, scene)| {
        !scene.is_some_and(|scene| {
            scene.record == instance.record.id()
                && scene.inherited.as_ref().is_some_and(|seen| Arc::ptr_eq(&seen.0, &inherited.0))
        })
    });
    let inheriting: Vec<_> = inheriting.map(|(entity, ..)| entity).collect();
    due.extend(inheriting.into_iter().filter(|&entity| has_wanted_model(world, entity)));
    due.sort_unstable();
    due.dedup();
    due
}

/// Gives a placement's nodes the baselines that the scenes now ask for.
fn update(world: &mut World, writer: &mut StateWriter, placement: Entity) {
    let Ok(record) = world.get::<&PrefabInstance>(placement).map(|it| it.record.clone()) else {
        return;
    };
    let (old_slots, despawned_any) = {
        let old = world.get::<&SceneChanges>(placement).ok();
        let old = Baseline::new(&record, None, old.as_deref());
        (Vec::from_iter(old.scene_slots()), old.scene_slots().any(|slot| old.is_despawned(slot)))
    };
    if despawned_any {
        // A node may have to come back, and a placement's list of entities never changes.
        let (prefab, mut matches) = (&record.prefab, SlotMatches::default());
        return replace(world, writer, placement, prefab, matches.between(prefab, prefab));
    }
    let scene = scene_changes_for(world, writer, &record);
    let mut slots = old_slots;
    slots.extend(scene.iter().flat_map(|scene| scene.by_slot.keys()));
    slots.sort_unstable();
    slots.dedup();

    let mut changes = writer.game_changes(world, placement, slots.iter().copied());
    let overrides = world.remove_one::<AppliedOverrides>(placement).ok();
    let baseline = Baseline::new(&record, overrides.as_ref(), scene.as_ref());
    for slot in slots {
        let game = changes.remove(&slot).unwrap_or_default();
        let wanted = writer.state_over(world, baseline, slot, game);
        writer.write_node(world, &record, slot, &wanted);
    }
    despawn_removed(world, baseline);
    set(world, placement, overrides);
    let same_slots: Vec<_> = (0..record.tree().len()).map(Some).collect();
    let old = world.remove_one::<SceneChanges>(placement).ok();
    pass_on_to_nested(world, &record, &same_slots, old, scene);
}

/// What its own model, and the scenes around it, say of the nodes of `record`. `None` if no scene is
/// involved.
pub(super) fn scene_changes_for(
    world: &mut World,
    writer: &StateWriter,
    record: &Shared<InstanceRecord>,
) -> Option<SceneChanges> {
    let inherited = world.get::<&InheritedChanges>(record.root).ok().map(|it| (*it).clone());
    let (prefab, tree) = (&record.prefab, record.tree());
    let mut entities = prefab.0.columns.of::<SceneEntity>().peekable();
    if !HAS_SCENES || (inherited.is_none() && entities.peek().is_none()) {
        return None;
    }
    let mut by_slot = FastMap::<_, Vec<_>>::default();
    let mut nested = FastMap::<_, Vec<_>>::default();
    let sibling =
        |index| tree.slot_of(index).map_or(Entity::DANGLING, |slot| record.entities()[slot]);
    let file = FromFile::of_placed_scene(writer.assets, prefab, &sibling);
    for (slot, SceneEntity(saved)) in entities {
        let (mut own, mut nodes) = file.entity(saved);
        // The scene's bundle has given the node its pose.
        if own.world_pose.set().is_some() {
            (own.parent, own.local, own.world_pose) = Default::default();
        }
        prepare(&mut own, writer, record.root);
        nodes.iter_mut().for_each(|node| prepare(&mut node.changes, writer, record.root));
        by_slot.entry(slot).or_default().push(own);
        if !nodes.is_empty() {
            nested.insert(slot, nodes);
        }
    }
    for NodeChanges { path, changes } in inherited.iter().flat_map(|inherited| &*inherited.0) {
        let nests = |slot| {
            prefab.0.columns.value::<SGMesh>(slot).is_some()
                || by_slot
                    .get(&slot)
                    .is_some_and(|all| all.iter().any(|it| it.model.set().is_some()))
        };
        match tree.follow(path) {
            Some((slot, rest)) if rest.is_empty() => {
                by_slot.entry(slot).or_default().push(changes.clone())
            }
            Some((slot, path)) if nests(slot) => {
                nested
                    .entry(slot)
                    .or_default()
                    .push(NodeChanges { path, changes: changes.clone() });
            }
            _ => report(world, record.root, tree.lacks(path)),
        }
    }
    despawn_subtrees(tree, &mut by_slot);
    let nested = nested.into_iter().map(|(slot, all)| (slot, InheritedChanges(all.into())));
    Some(SceneChanges { record: record.id(), inherited, by_slot, nested: nested.collect() })
}

/// A node that a scene removes takes its subtree along, as one that a model drops does, except for
/// the nodes that a scene gives another parent.
fn despawn_subtrees(tree: &Tree, by_slot: &mut FastMap<usize, Vec<Changes>>) {
    let removed = by_slot.iter().filter(|(_, all)| all.iter().any(|changes| changes.despawned));
    let mut removed: Vec<_> = removed.map(|(&slot, _)| slot).collect();
    while let Some(slot) = removed.pop() {
        for child in tree.children(slot) {
            let all = by_slot.entry(child).or_default();
            if all.iter().all(|changes| changes.parent.is_same() && !changes.despawned) {
                all.push(Changes { despawned: true, ..Changes::default() });
                removed.push(child);
            }
        }
    }
}

/// Fits changes from a scene's file for use as a baseline in the placement `scene`.
fn prepare(changes: &mut Changes, writer: &StateWriter, scene: Entity) {
    // The scene's world is its placement's space.
    if let Change::Set(pose) = std::mem::take(&mut changes.world_pose) {
        changes.parent = Change::Set(Parent::entity(scene));
        changes.local = Change::to(&Some(LocalPose::from_affine(pose.0)));
    }
    // Otherwise `5` in the file and `5.0` from the component would count as the game's change.
    for (key, value) in &mut changes.components {
        if let Some((value, saved_type)) = value.as_mut().zip(writer.types().get(key))
            && let Ok(normal) = saved_type.normalize(value)
        {
            *value = normal;
        }
    }
}

/// Tells the nested placements of `record` what they inherit now, and keeps `new` on the placement.
/// `matches` has the slot of `old` for each slot of `record`.
pub(super) fn pass_on_to_nested(
    world: &mut World,
    record: &InstanceRecord,
    matches: &[Option<usize>],
    old: Option<SceneChanges>,
    new: Option<SceneChanges>,
) {
    let inheriting_before: FastSet<_> = old.iter().flat_map(|old| old.nested.keys()).collect();
    for (slot, matched) in matches.iter().enumerate() {
        let inherited = new.as_ref().and_then(|new| new.nested.get(&slot)).cloned();
        if inherited.is_some() || matched.is_some_and(|was| inheriting_before.contains(&was)) {
            let _ = world.insert_one(record.entities()[slot], inherited.unwrap_or_default());
        }
    }
    set(world, record.root, new);
}
