//! Moving a live placement on to a new version of its model.

use std::{collections::VecDeque, sync::Arc};

use hecs::{Entity, EntityBuilder, World};
use rustc_hash::FxHashMap;

use super::{
    Prefab,
    animation::mixer::undo_animation,
    attachment::TransformAttachment,
    edits::SlotState,
    instance::PrefabInstance,
    link::{Link, NodeMark},
    tree::Tree,
};
use crate::base::pose::{LocalPose, Transform64};

/// For each slot of `new`, the slot of `old` at the same path of names. Siblings that share a name
/// pair up in order.
pub(crate) fn match_slots(old: &Prefab, new: &Prefab) -> Vec<Option<usize>> {
    fn identity(tree: &Tree, slot: usize) -> (&str, bool) {
        (tree.name(slot), tree.is_node(slot))
    }
    let (old, new) = (&old.0.tree, &new.0.tree);
    let mut unmatched = FxHashMap::<_, VecDeque<usize>>::default();
    for slot in 0..old.len() {
        unmatched.entry((old.parent(slot), identity(old, slot))).or_default().push_back(slot);
    }
    let mut matches: Vec<Option<usize>> = Vec::with_capacity(new.len());
    for slot in 0..new.len() {
        let old_parent = new.parent(slot).map_or(Some(None), |parent| matches[parent].map(Some));
        matches.push(
            old_parent
                .and_then(|parent| unmatched.get_mut(&(parent, identity(new, slot)))?.pop_front()),
        );
    }
    matches
}

/// Makes the placement at `root` one of `new`. Matched nodes keep their entity and all that the
/// user did to them; the others come or go. Edits must have been taken in.
pub(crate) fn replace(world: &mut World, root: Entity, new: &Prefab, matches: &[Option<usize>]) {
    let Ok(old) = world.remove_one::<PrefabInstance>(root) else { return };
    old.link.retire();
    undo_animation(world, &old);
    let (tree, link) = (&new.0.tree, Link::new(root, new, &old.link.inbox));
    let (mut entities, mut gone) = (Vec::new(), Vec::<bool>::new());
    let mut kept = vec![false; old.link.tree().len()];
    for (slot, &matched) in matches.iter().enumerate() {
        let entity = match matched {
            Some(was) => {
                old.at(was).filter(|&entity| world.contains(entity)).inspect(|_| kept[was] = true)
            }
            None => tree
                .parent(slot)
                .is_none_or(|parent| !gone[parent])
                .then(|| world.spawn((NodeMark,))),
        };
        gone.push(entity.is_none());
        entities.push(entity.unwrap_or(Entity::DANGLING));
    }
    link.set_entities(entities.into());

    let mut instance = PrefabInstance::new(link.clone(), old.applied);
    let mut builder = EntityBuilder::new();
    for (slot, (&matched, &entity)) in matches.iter().zip(link.entities()).enumerate() {
        if gone[slot] {
            instance.set_state(slot, SlotState::Gone);
            continue;
        }
        let state = matched.map_or(SlotState::AtRest, |was| old.state(was));
        if state != SlotState::Loose {
            builder.add(Transform64(old.applied.0 * tree.rests[slot]));
        }
        match matched.filter(|_| state != SlotState::AtRest) {
            Some(was) => {
                instance.set_state(slot, state);
                carry_over(world, entity, (was, &old), (slot, &link));
            }
            None => drop(builder.add(TransformAttachment::at_rest(slot as u32, &link))),
        }
        new.0.columns.at(slot).for_each(|(column, row)| column.add_to(row, root, &mut builder));
        for (column, _) in matched.into_iter().flat_map(|was| old.prefab().0.columns.at(was)) {
            if !builder.component_types().any(|id| id == column.info().id()) {
                column.remove_from(world, entity);
            }
        }
        let _ = world.insert(entity, builder.build());
    }
    for (&entity, _) in old.link.entities().iter().zip(kept).filter(|(_, kept)| !kept).rev() {
        let _ = world.despawn(entity);
    }
    let _ = world.insert(root, (instance, new.clips().clone()));
}

/// Rebinds an edited node's attachment. What the user left at rest takes the new rest value.
fn carry_over(
    world: &mut World,
    entity: Entity,
    (was, old): (usize, &PrefabInstance),
    (slot, link): (usize, &Arc<Link>),
) {
    let Ok(attachment) = world.query_one_mut::<&mut TransformAttachment>(entity) else { return };
    if old.state(was) == SlotState::Posed {
        fn pick<T: PartialEq>(edited: T, before: T, after: T) -> T {
            if edited == before { after } else { edited }
        }
        let (edited, before, after) =
            (*attachment.local(), old.link.tree().locals[was], link.tree().locals[slot]);
        *attachment.local_mut() = LocalPose {
            translation: pick(edited.translation, before.translation, after.translation),
            rotation: pick(edited.rotation, before.rotation, after.rotation),
            scale: pick(edited.scale, before.scale, after.scale),
            shear: pick(edited.shear, before.shear, after.shear),
        };
    }
    attachment.bind(slot, link);
}
