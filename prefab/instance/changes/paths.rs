//! Naming nodes by paths of names, which outlive a new export of their model.

use hecs::{Entity, World};

use crate::base::{error::Error, hash::FastMap, near::not_among};
use crate::prefab::{
    instance::PrefabInstance,
    tree::{NO_SLOT, Tree},
};
use crate::scene::saved::entity::Step;

/// A node below this depth is named by [`Step::Deep`].
const LONGEST_PATH: usize = 32;

/// An entity, or the node at the end of a path from it. One that is gone is `Entity::DANGLING`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Target {
    pub entity: Entity,
    pub path: Vec<Step>,
}

impl Target {
    pub fn entity(entity: Entity) -> Self {
        Self { entity, path: Vec::new() }
    }

    /// `entity`, or `DANGLING` if that is gone.
    pub fn of_live(world: &World, entity: Entity) -> Self {
        Self::entity(if world.contains(entity) { entity } else { Entity::DANGLING })
    }

    /// The entity that it names, which may be gone. `None` while `is_final` is false of a placement
    /// on the way.
    pub fn resolve(&self, world: &World, is_final: impl Fn(Entity) -> bool) -> Option<Entity> {
        let (mut entity, mut path) = (self.entity, self.path.clone());
        while !path.is_empty() {
            if world.contains(entity) && !is_final(entity) {
                return None;
            }
            let Ok(instance) = world.get::<&PrefabInstance>(entity) else {
                return Some(Entity::DANGLING);
            };
            let Some((slot, rest)) = instance.record.tree().follow(&path) else {
                return Some(Entity::DANGLING);
            };
            (entity, path) = (instance.record.entities()[slot], rest);
        }
        Some(entity)
    }
}

/// The nodes of a tree by name.
#[derive(Default)]
pub(crate) struct PathIndex(FastMap<Box<str>, Namesakes>);

#[derive(Default)]
struct Namesakes {
    /// In rising order.
    slots: Vec<u32>,
    /// Pairs of a parent and a slot, in rising order.
    by_parent: Vec<(u32, u32)>,
}

impl PathIndex {
    fn of(tree: &Tree) -> Self {
        let mut index = Self::default();
        for slot in (0..tree.len()).filter(|&slot| tree.is_node(slot)) {
            let namesakes = index.0.entry(tree.name(slot).into()).or_default();
            namesakes.slots.push(slot as u32);
            namesakes.by_parent.push((tree.parents[slot], slot as u32));
        }
        index.0.values_mut().for_each(|namesakes| namesakes.by_parent.sort_unstable());
        index
    }
}

impl Tree {
    fn namesakes(&self, name: &str) -> Option<&Namesakes> {
        self.path_index.get_or_init(|| PathIndex::of(self)).0.get(name)
    }

    /// The children of `parent` with this name, each after its parent's slot.
    fn children_named(&self, parent: u32, name: &str) -> &[(u32, u32)] {
        let all = self.namesakes(name).map_or(&[][..], |namesakes| &namesakes.by_parent);
        &all[all.partition_point(|it| it.0 < parent)..all.partition_point(|it| it.0 <= parent)]
    }

    /// The path from a placement to one of its slots.
    pub(crate) fn path_to(&self, slot: usize) -> Vec<Step> {
        if let Some(node) = self.parent(slot).filter(|_| !self.is_node(slot)) {
            let mut path = self.path_to(node);
            path.push(Step::Primitive { primitive: slot - node - 1 });
            return path;
        }
        let upwards = std::iter::successors(Some(slot), |&slot| self.parent(slot));
        if upwards.clone().nth(LONGEST_PATH).is_some() {
            let all = self.namesakes(self.name(slot)).map_or(&[][..], |it| &it.slots);
            let earlier = all.partition_point(|&other| (other as usize) < slot);
            return vec![Step::Deep { deep: (self.name(slot).to_owned(), earlier) }];
        }
        let step = |slot: usize| {
            let siblings = self.children_named(self.parents[slot], self.name(slot));
            Step::child(self.name(slot), siblings.partition_point(|it| (it.1 as usize) < slot))
        };
        let mut path: Vec<_> = upwards.map(step).collect();
        path.reverse();
        path
    }

    /// The path to `slot`, and on from there by `inner` into the model that is nested there.
    pub(crate) fn path_through(&self, slot: usize, inner: &[Step]) -> Vec<Step> {
        let mut path = self.path_to(slot);
        let joint = path.len();
        path.extend_from_slice(inner);
        // The nested model's top nodes count after the node's own children.
        if let Some((name, earlier)) = inner.first().and_then(as_child) {
            path[joint] = Step::child(name, earlier + self.children_named(slot as u32, name).len());
        }
        path
    }

    /// Follows `path` as far as this tree goes. Returns the slot there, and the rest of the path,
    /// which starts at the model that is nested in that slot. `None` if no step can be taken.
    pub(crate) fn follow(&self, path: &[Step]) -> Option<(usize, Vec<Step>)> {
        let mut at = NO_SLOT;
        for (taken, step) in path.iter().enumerate() {
            if let Some(next) = self.step(at, step) {
                at = next;
                continue;
            }
            let mut rest = path[taken..].to_vec();
            if let Some((name, earlier)) = as_child(step) {
                rest[0] = Step::child(name, earlier - self.children_named(at, name).len());
            }
            return (at != NO_SLOT).then_some((at as usize, rest));
        }
        (at != NO_SLOT).then_some((at as usize, Vec::new()))
    }

    fn step(&self, from: u32, step: &Step) -> Option<u32> {
        match step {
            Step::Primitive { primitive } => {
                let slot = (from as usize).checked_add(*primitive)?.checked_add(1)?;
                let is_own = self.parents.get(slot) == Some(&from) && !self.is_node(slot);
                is_own.then_some(slot as u32)
            }
            Step::Deep { deep: (name, earlier) } if from == NO_SLOT => {
                self.namesakes(name)?.slots.get(*earlier).copied()
            }
            _ => {
                let (name, earlier) = as_child(step)?;
                self.children_named(from, name).get(earlier).map(|child| child.1)
            }
        }
    }

    /// Says that this model has nothing at the end of `path`.
    pub(crate) fn lacks(&self, path: &[Step]) -> Error {
        let name = |step: &Step| match step {
            Step::First(name) | Step::Nth(name, _) | Step::Deep { deep: (name, _) } => name.clone(),
            Step::Primitive { primitive } => format!("Primitive{primitive}"),
        };
        let wanted = path.iter().map(name).collect::<Vec<_>>().join("/");
        not_among("node", &wanted, (0..self.len()).map(|slot| self.name(slot)))
    }
}

fn as_child(step: &Step) -> Option<(&str, usize)> {
    match step {
        Step::First(name) => Some((name, 0)),
        Step::Nth(name, earlier) => Some((name, *earlier)),
        Step::Primitive { .. } | Step::Deep { .. } => None,
    }
}
