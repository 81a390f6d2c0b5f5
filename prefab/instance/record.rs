//! What the nodes of one placement share.

use std::{
    cell::UnsafeCell,
    mem::ManuallyDrop,
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use hecs::{Entity, World};
use smallvec::SmallVec;

use super::{
    change_log::{ChangeLog, Event},
    driven::DrivenValues,
};
use crate::platform::locks::Mutex;
use crate::prefab::{
    Prefab,
    shared::{Room, Shared, shareable},
    tree::Tree,
};

/// Tells a placement's entities from those that the user attached, by archetype.
#[derive(Clone, Copy)]
pub(crate) struct NodeMark;

/// A prop of one or two nodes needs no allocation for them.
pub(crate) type Entities = SmallVec<[Entity; 2]>;

/// What the records of placements that are built together have in common.
pub(crate) struct ModelInWorld {
    pub prefab: Prefab,
    pub log: Arc<ChangeLog>,
    /// Never 0, and never used again.
    serial: u64,
}

shareable!(ModelInWorld);

impl ModelInWorld {
    pub fn new(prefab: &Prefab, log: &Arc<ChangeLog>) -> Shared<Self> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
        let serial = NEXT_SERIAL.fetch_add(1, Relaxed);
        Shared::new(Self { prefab: prefab.clone(), log: log.clone(), serial })
    }
}

/// Tells a record from all others, and keeps nothing loaded. The default is no record's.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct RecordId {
    model: u64,
    root: u32,
}

/// A placement's entities, by slot. Nodes are spawned with a pointer to their record, so the list is
/// filled while that is shared. A `OnceLock` would add a tenth to the time of spawning a prop.
struct NodeList(UnsafeCell<Entities>);

// SAFETY: it is written only through `entities_to_fill`, whose caller rules out any other use.
#[allow(unsafe_code)]
unsafe impl Sync for NodeList {}

/// One version of one placement. Each node's attachment points here, and so needs no copy of its
/// parent or rest pose. It keeps the model's assets loaded until the last node is gone.
pub(crate) struct InstanceRecord {
    pub root: Entity,
    pub model: Shared<ModelInWorld>,
    entities: NodeList,
    /// Whether its nodes are about to be despawned, so that their edits need not be posted.
    retired: AtomicBool,
    /// Made by the first clip with value channels. Its materials last as long as the nodes do.
    pub driven: OnceLock<Box<Mutex<DrivenValues>>>,
}

shareable!(InstanceRecord);

impl Deref for InstanceRecord {
    type Target = ModelInWorld;

    #[inline]
    fn deref(&self) -> &ModelInWorld {
        &self.model
    }
}

impl InstanceRecord {
    #[inline(always)]
    pub fn new(root: Entity, model: &Shared<ModelInWorld>, entities: Entities) -> Self {
        Self {
            root,
            model: model.clone(),
            entities: NodeList(entities.into()),
            retired: AtomicBool::new(false),
            driven: OnceLock::new(),
        }
    }

    #[inline]
    pub fn id(&self) -> RecordId {
        RecordId { model: self.serial, root: self.root.id() }
    }

    /// # Safety
    ///
    /// While the result lives, nothing else may use this record's entities.
    #[allow(unsafe_code, clippy::mut_from_ref)]
    #[inline]
    pub unsafe fn entities_to_fill(&self) -> &mut [Entity] {
        unsafe { &mut *self.entities.0.get() }
    }

    /// By slot.
    #[allow(unsafe_code)]
    #[inline]
    pub fn entities(&self) -> &[Entity] {
        // SAFETY: whoever fills the list sees to it that this is not called meanwhile.
        unsafe { &*self.entities.0.get() }
    }

    #[inline]
    pub fn tree(&self) -> &Tree {
        &self.prefab.0.tree
    }

    /// The parent that the prefab gives this slot.
    #[inline]
    pub fn parent_of(&self, slot: usize) -> Entity {
        self.tree().parent(slot).map_or(self.root, |parent| self.entities()[parent])
    }

    #[inline]
    pub fn touch(&self, slot: u32) {
        if !self.retired.load(Relaxed) {
            self.post_touched(slot);
        }
    }

    /// Out of line, so that dropping a retired node saves no registers.
    #[inline(never)]
    fn post_touched(&self, slot: u32) {
        self.log.post(self.root, Event::Touched(slot));
    }

    /// Returns whether it was live until now.
    pub fn retire(&self) -> bool {
        // Only the owner of its instance calls this, so it needs no atomic exchange.
        let was_live = !self.retired.load(Relaxed);
        self.retired.store(true, Relaxed);
        was_live
    }
}

/// The memory of the records whose nodes a world has despawned, for its next ones. Like hecs's
/// columns, it keeps what the largest number of placements took.
#[derive(Default)]
pub(crate) struct SpareRecords(pub Vec<Room<InstanceRecord>>);

impl SpareRecords {
    /// Lends `work` those of the world, whose [`ChangeLog`] is on `owner`.
    pub fn lend<R>(
        world: &mut World,
        owner: Entity,
        work: impl FnOnce(&mut World, &mut Self) -> R,
    ) -> R {
        let mut spare =
            world.query_one_mut::<&mut Self>(owner).map(std::mem::take).unwrap_or_default();
        let result = work(world, &mut spare);
        if let Ok(place) = world.query_one_mut::<&mut Self>(owner) {
            *place = spare;
        }
        result
    }
}

/// An instance's share of its record. Dropping it retires the record.
pub(crate) struct OwnedRecord(ManuallyDrop<Shared<InstanceRecord>>);

impl OwnedRecord {
    #[inline]
    pub fn new(record: Shared<InstanceRecord>) -> Self {
        Self(ManuallyDrop::new(record))
    }
}

impl Deref for OwnedRecord {
    type Target = Shared<InstanceRecord>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for OwnedRecord {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is its last use. A clone would cost two atomic operations.
        #[allow(unsafe_code)]
        let record = unsafe { ManuallyDrop::take(&mut self.0) };
        match record.retire() {
            true => ChangeLog::post_retired(record),
            false => record.log.post(record.root, Event::Removed),
        }
    }
}
