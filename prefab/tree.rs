//! A prefab's hierarchy as flat arrays. Each entity of a placement has a slot, and slots are in
//! depth-first order: parents come first, and a subtree is a range.

use std::sync::OnceLock;

use glam::DAffine3;

use super::{
    by_index::ByIndex,
    components::{Name, name::Names},
    instance::changes::paths::PathIndex,
};
use crate::animation::{joints::Skeleton, pose::RestPose};
use crate::base::{error::Result, hash::FastMap, near::not_among, pose::LocalPose};
use crate::prefab::shared::Shared;

/// In place of a slot: the placing entity as a parent, or a node that is not placed.
pub(crate) const NO_SLOT: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Tree {
    pub parents: Vec<u32>,
    /// The slot after each subtree.
    pub ends: Vec<u32>,
    pub locals: Vec<LocalPose>,
    /// The rest poses in the placement's space.
    pub rests: Vec<DAffine3>,
    /// Whether it is one slot, which rests at the placement's own pose. Most props are.
    pub is_one_slot_at_origin: bool,
    /// By the file's node.
    pub names: Shared<Names>,
    /// The file's node; a primitive's entity has its parent's.
    pub nodes: Vec<u32>,
    /// By the file's node.
    slots: ByIndex<u32>,
    rest_pose: OnceLock<RestPose>,
    by_name: OnceLock<FastMap<Name, Vec<u32>>>,
    pub(super) path_index: OnceLock<PathIndex>,
}

impl Tree {
    /// `slots` must name no slot yet.
    pub(super) fn new(slots: ByIndex<u32>, names: Shared<Names>) -> Self {
        Self { slots, names, ..Self::default() }
    }

    /// Appends a slot, the first for `node` or else a primitive of it. Call [`close`](Self::close) last.
    pub fn push(&mut self, node: usize, parent: u32, local: LocalPose) -> u32 {
        let (slot, matrix) = (self.len() as u32, local.to_affine());
        self.rests.push(self.rests.get(parent as usize).map_or(matrix, |above| *above * matrix));
        self.parents.push(parent);
        self.ends.push(slot + 1);
        self.locals.push(local);
        self.nodes.push(node as u32);
        if self.slot_of(node).is_none() {
            self.slots.set(node, slot);
        }
        slot
    }

    pub fn close(&mut self) {
        self.is_one_slot_at_origin = self.rests == [DAffine3::IDENTITY];
        for slot in (0..self.len()).rev() {
            if let Some(parent) = self.parent(slot) {
                self.ends[parent] = self.ends[parent].max(self.ends[slot]);
            }
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.parents.len()
    }

    #[inline]
    pub fn parent(&self, slot: usize) -> Option<usize> {
        Some(self.parents[slot]).filter(|&parent| parent != NO_SLOT).map(|parent| parent as usize)
    }

    /// `locals` as animation reads them, made when a clip first plays.
    #[inline]
    pub fn rest_pose(&self) -> &RestPose {
        self.rest_pose.get_or_init(|| RestPose::of(&self.locals))
    }

    pub fn skeleton(&self) -> Skeleton<'_> {
        let Self { parents, locals, rests, .. } = self;
        Skeleton { parents, locals, rests, rest_pose: self.rest_pose() }
    }

    pub fn name(&self, slot: usize) -> &str {
        self.names.text(self.nodes[slot] as usize)
    }

    #[inline]
    pub fn end(&self, slot: usize) -> usize {
        self.ends[slot] as usize
    }

    #[inline]
    pub fn slot_of(&self, node: usize) -> Option<usize> {
        self.slots.get(node).filter(|&&slot| slot != NO_SLOT).map(|&slot| slot as usize)
    }

    /// Whether the slot is a node's own, and not one of its primitives'.
    pub fn is_node(&self, slot: usize) -> bool {
        self.slot_of(self.nodes[slot] as usize) == Some(slot)
    }

    pub fn children(&self, slot: usize) -> impl Iterator<Item = usize> {
        let within = move |child: usize| Some(child).filter(|&child| child < self.end(slot));
        std::iter::successors(within(slot + 1), move |&child| within(self.end(child)))
    }

    /// The slots whose parent is the placement.
    pub fn tops(&self) -> impl Iterator<Item = usize> {
        let within = |top: usize| Some(top).filter(|&top| top < self.len());
        std::iter::successors(within(0), move |&top| within(self.end(top)))
    }

    /// The nodes with this name, in rising order.
    fn named(&self, name: &str) -> &[u32] {
        #[allow(clippy::mutable_key_type, reason = "a name's count changes, and its text does not")]
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = FastMap::<_, Vec<_>>::default();
            for slot in (0..self.len()).filter(|&slot| self.is_node(slot)) {
                by_name
                    .entry(self.names.get(self.nodes[slot] as usize))
                    .or_default()
                    .push(slot as u32);
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The first node with this name, or else at the end of this path of names.
    pub fn find(&self, name_or_path: &str) -> Option<usize> {
        self.find_all(name_or_path).next()
    }

    /// Every node with this name, or else at the end of this path of names, in rising order.
    pub fn find_all(&self, name_or_path: &str) -> impl Iterator<Item = usize> {
        let named = self.named(name_or_path);
        let path = name_or_path.rsplit_once('/').filter(|_| named.is_empty());
        let at_path = path.into_iter().flat_map(|(above, last)| self.at_path(above, last));
        named.iter().map(|&slot| slot as usize).chain(at_path)
    }

    fn at_path(&self, above: &str, last: &str) -> impl Iterator<Item = usize> {
        let ends_path = move |slot: &usize| {
            let mut ancestors =
                std::iter::successors(self.parent(*slot), |&slot| self.parent(slot));
            above.rsplit('/').all(|name| ancestors.next().is_some_and(|it| self.name(it) == name))
        };
        // Each prop of a kit may have a `Door`, so search only below the path's rarest name.
        let names = above.split('/').chain([last]);
        let rarest = names.map(|name| self.named(name)).min_by_key(|slots| slots.len());
        let mut untried = self.named(last);
        rarest.unwrap_or_default().iter().flat_map(move |&top| {
            let end = self.ends[top as usize];
            let rest = &untried[untried.partition_point(|&slot| slot < top)..];
            let (within, after) = rest.split_at(rest.partition_point(|&slot| slot < end));
            untried = after;
            within.iter().map(|&slot| slot as usize).filter(ends_path)
        })
    }

    /// Like [`find`](Self::find), with an error that lists the nearest names.
    pub fn require(&self, name_or_path: &str) -> Result<usize> {
        let names = (0..self.len()).map(|slot| self.name(slot));
        self.find(name_or_path).ok_or_else(|| not_among("node", name_or_path, names))
    }

    pub fn byte_size(&self) -> usize {
        let per_slot = 3 * size_of::<u32>() + size_of::<(LocalPose, DAffine3)>();
        self.len() * per_slot + self.slots.len() * size_of::<u32>()
    }
}
