//! A flat placement cannot show changes to its nodes, so one that has any keeps its nodes.

use hecs::{Entity, Or, With, Without, World};

use super::write_state::StateWriter;
use crate::prefab::{
    components::{Animator, Flat},
    instance::{
        PrefabInstance,
        changes::{baseline::InheritedChanges, read::PendingNodes},
        flat::FlatInstance,
    },
};

/// On a placement whose [`Flat`] is set aside, until that or the model is removed.
pub(super) struct KeepsNodes;

/// Matches the placements that are to be flat, if their model allows it.
pub(super) type WantsFlat<'a> = Without<&'a Flat, &'a KeepsNodes>;

/// Runs before placements are built, when the edits of nodes have been taken in.
pub(super) fn keep_changed_nodes(world: &mut World, writer: &StateWriter) {
    let outdated = world.query_mut::<Without<With<Entity, &KeepsNodes>, &Flat>>();
    for entity in outdated.into_iter().collect::<Vec<_>>() {
        let _ = world.remove_one::<KeepsNodes>(entity);
    }

    // With an animator, the new nodes get their pose from that.
    type Unanimated<'a> =
        Without<(Entity, &'a FlatInstance), Or<&'a Flat, Or<&'a Animator, &'a PendingNodes>>>;
    let held = world.query_mut::<Unanimated>().into_iter();
    for (entity, pose) in Vec::from_iter(held.map(|(entity, it)| (entity, it.held_pose()))) {
        if !pose.is_empty() {
            let _ = world.insert_one(entity, PendingNodes(pose));
        }
    }

    type MayHaveChanges<'a> = Or<&'a PrefabInstance, Or<&'a PendingNodes, &'a InheritedChanges>>;
    let due = world.query_mut::<With<Entity, (WantsFlat, MayHaveChanges)>>();
    for entity in due.into_iter().collect::<Vec<_>>() {
        if has_changes(world, writer, entity) {
            let _ = world.remove_one::<FlatInstance>(entity);
            let _ = world.insert_one(entity, KeepsNodes);
        }
    }
}

fn has_changes(world: &World, writer: &StateWriter, placement: Entity) -> bool {
    let inherits = world.get::<&InheritedChanges>(placement).is_ok_and(|it| !it.0.is_empty());
    let game_has_changed = |instance: &PrefabInstance| {
        let slots = 0..instance.record.tree().len();
        // A model that cannot be flat is not compared, since that would happen in every frame.
        instance.prefab().0.can_be_flat()
            && (slots.clone().any(|slot| instance.at(slot).is_none())
                || !writer.game_changes(world, placement, slots).is_empty())
    };
    inherits
        || world.satisfies::<&PendingNodes>(placement)
        || world.get::<&PrefabInstance>(placement).is_ok_and(|it| game_has_changed(&it))
}
