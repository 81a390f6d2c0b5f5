//! Letting several threads write node components, each thread those of other placements.

use std::sync::Arc;

use hecs::{Entity, PreparedView};

use crate::prefab::{
    components::{MorphWeights, TransformAttachment},
    instance::{PrefabInstance, change_log::ChangeLog, edits::Edits},
    tree::Tree,
};

/// What animation writes, for all the nodes of a world.
pub(super) struct NodeViews<'w> {
    attachments: PreparedView<'w, &'static mut TransformAttachment>,
    morphs: PreparedView<'w, &'static mut MorphWeights>,
    log: &'w Arc<ChangeLog>,
}

/// A placement, with the right to write its nodes.
pub(super) struct Placement<'a> {
    views: &'a NodeViews<'a>,
    instance: &'a mut PrefabInstance,
}

/// The components of one placement's nodes, by slot.
pub(super) struct Nodes<'a> {
    views: &'a NodeViews<'a>,
    entities: &'a [Entity],
}

impl<'w> NodeViews<'w> {
    /// `log` is that of the views' world.
    pub fn new(
        attachments: PreparedView<'w, &'static mut TransformAttachment>,
        morphs: PreparedView<'w, &'static mut MorphWeights>,
        log: &'w Arc<ChangeLog>,
    ) -> Self {
        Self { attachments, morphs, log }
    }

    /// `None` if the instance was made for another entity or world, and so has no nodes here.
    #[inline]
    pub fn of<'a>(
        &'a self,
        entity: Entity,
        instance: &'a mut PrefabInstance,
    ) -> Option<Placement<'a>> {
        instance.belongs_to(entity, self.log).then_some(Placement { views: self, instance })
    }
}

impl Placement<'_> {
    #[inline]
    pub fn instance(&self) -> &PrefabInstance {
        self.instance
    }

    /// Its nodes, its model's tree, and its record of edits, which is made if need be.
    #[inline]
    pub fn split(&mut self) -> (Nodes<'_>, &Tree, &mut Edits) {
        self.instance.edits_mut();
        let PrefabInstance { record, edits, .. } = &mut *self.instance;
        let nodes = Nodes { views: self.views, entities: record.entities() };
        (nodes, record.tree(), edits.as_mut().expect("made above"))
    }
}

// SAFETY: the views hold their columns uniquely, and lend components only here. A node is spawned
// for one placement, and no other instance that is at home in that world lists it. `Nodes` borrows
// that instance uniquely, and each component borrows `Nodes` uniquely.
#[allow(unsafe_code)]
impl Nodes<'_> {
    #[inline]
    pub fn attachment(&mut self, slot: usize) -> Option<&mut TransformAttachment> {
        unsafe { self.views.attachments.get_unchecked(self.entities[slot]) }
    }

    #[inline]
    pub fn morph_weights(&mut self, slot: usize) -> Option<&mut MorphWeights> {
        unsafe { self.views.morphs.get_unchecked(self.entities[slot]) }
    }
}
