use std::{
    fmt,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use hecs::Entity;

use super::new_parents;
use crate::base::pose::LocalPose;
use crate::prefab::{instance::record::InstanceRecord, shared::Shared};

/// An entity's parent, and its pose relative to it. Each node has one; give one to an entity of
/// your own, or to a placement, and it follows that parent too. The propagate stage computes the
/// entity's `Transform64` from it.
///
/// Edit, overwrite, remove or exchange it; each is noticed. An entity whose parent is dead, or that is
/// part of a parent cycle, keeps its last world pose.
///
/// ```
/// # use hecs_assets::*;
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::new("assets"));
/// let ship = world.spawn((Transform64::from_xyz(10.0, 0.0, 0.0),));
/// let flag = world.spawn((TransformAttachment::new(ship, LocalPose::from_xyz(0.0, 4.0, 0.0)),));
/// world.get::<&mut TransformAttachment>(flag)?.local_mut().translation.y += 1.0;
/// systems::update(&mut world, &mut assets);
/// assert_eq!(world.get::<&Transform64>(flag)?.translation.to_array(), [10.0, 5.0, 0.0]);
/// # Ok::<(), hecs::ComponentError>(())
/// ```
///
/// It takes 16 bytes: a node shares its prefab's rest pose, and allocates one of its own when it is
/// first edited.
#[derive(Clone)]
pub struct TransformAttachment(Repr);

enum Repr {
    /// A node as its model has it, by its slot.
    Rest(u32, Shared<InstanceRecord>),
    /// With a stamp that the propagate stage gives to one that is not a node's. It lies outside the
    /// box, so that an attachment at rest is checked without following a pointer.
    Own(AtomicU32, Box<Own>),
}

/// The stamp of an attachment that the propagate stage has not seen.
const UNSTAMPED: u32 = u32::MAX;
/// The bit of a stamp that an edit sets.
const EDITED: u32 = 1 << 31;

impl Repr {
    fn own(own: Own) -> Self {
        Self::Own(AtomicU32::new(UNSTAMPED), Box::new(own))
    }
}

impl Clone for Repr {
    fn clone(&self) -> Self {
        new_parents::add_one();
        match self {
            Self::Rest(slot, record) => Self::Rest(*slot, record.clone()),
            Self::Own(_, own) => Self::own(Own::clone(own)),
        }
    }
}

struct Own {
    parent: Entity,
    local: LocalPose,
    node: Option<(u32, Shared<InstanceRecord>)>,
    /// Whether the placement has been told of an edit that it has not yet looked at.
    posted: bool,
    /// Whether it is as a [`Socket`](crate::Socket) made it, and so goes when that does.
    from_socket: bool,
}

/// A copy is the user's own, whatever the original was made for.
impl Clone for Own {
    fn clone(&self) -> Self {
        Self { node: self.node.clone(), from_socket: false, ..*self }
    }
}

impl TransformAttachment {
    /// At `local`, relative to `parent`.
    pub fn new(parent: Entity, local: LocalPose) -> Self {
        new_parents::add_one();
        let own = Own { parent, local, node: None, posted: false, from_socket: false };
        Self(Repr::own(own))
    }

    /// The entity that this one follows. For a model's top nodes, that is the placement.
    #[inline]
    pub fn parent(&self) -> Entity {
        match &self.0 {
            Repr::Rest(slot, record) => record.parent_of(*slot as usize),
            Repr::Own(_, own) => own.parent,
        }
    }

    /// The pose relative to the parent.
    #[inline]
    pub fn local(&self) -> &LocalPose {
        match &self.0 {
            Repr::Rest(slot, record) => &record.tree().locals[*slot as usize],
            Repr::Own(_, own) => &own.local,
        }
    }

    /// The pose relative to the parent, for changing.
    #[inline]
    pub fn local_mut(&mut self) -> &mut LocalPose {
        &mut self.edit().local
    }

    /// Follows `parent` from now on, at the same local pose. A node still goes with its own
    /// placement when that is despawned. To keep the pose in the world, call
    /// [`hierarchy::attach`](crate::hierarchy::attach).
    pub fn set_parent(&mut self, parent: Entity) {
        new_parents::add_one();
        // The index of children may have read an earlier edit of this frame already.
        self.own().posted = false;
        self.edit().parent = parent;
    }

    /// For a model's node, the placement that it belongs to.
    pub fn placement(&self) -> Option<Entity> {
        self.node().map(|(_, record)| record.root)
    }

    /// For a model's node, or a primitive of it, the node's index in the file.
    pub fn node_index(&self) -> Option<usize> {
        self.node().map(|(slot, record)| record.tree().nodes[slot] as usize)
    }

    /// Stamps repeat after this many. Twice as many fit.
    pub(crate) const STAMP_CYCLE: u32 = EDITED / 2;

    /// Its stamp. If it has none, or was edited, this is larger than any.
    #[inline]
    pub(crate) fn stamp_or_more(&mut self) -> u32 {
        match &mut self.0 {
            Repr::Own(stamp, _) => *stamp.get_mut(),
            Repr::Rest(..) => UNSTAMPED,
        }
    }

    /// Its stamp, and whether it was edited since the last call.
    #[inline]
    pub(crate) fn take_stamp(&mut self) -> (Option<u32>, bool) {
        if let Repr::Rest(..) = self.0 {
            // A copy of a node's, on an entity of the user's.
            self.own();
        }
        let Repr::Own(stamp, _) = &mut self.0 else { unreachable!("replaced above") };
        let stamp = stamp.get_mut();
        match *stamp {
            UNSTAMPED => (None, true),
            clean if clean & EDITED == 0 => (Some(clean), false),
            _ => {
                *stamp &= !EDITED;
                (Some(*stamp), true)
            }
        }
    }

    /// Its stamp, if it was not edited since that was [taken](Self::take_stamp).
    #[inline]
    pub(crate) fn stamp(&self) -> Option<u32> {
        let Repr::Own(stamp, _) = &self.0 else { return None };
        Some(stamp.load(Relaxed)).filter(|stamp| stamp & EDITED == 0)
    }

    pub(crate) fn set_stamp(&self, new: u32) {
        if let Repr::Own(stamp, _) = &self.0 {
            stamp.store(new, Relaxed);
        }
    }

    pub(crate) fn for_socket(parent: Entity, local: LocalPose) -> Self {
        let mut attachment = Self::new(parent, local);
        attachment.own().from_socket = true;
        attachment
    }

    /// Whether a socket made it, and nobody has edited it since.
    #[inline]
    pub(crate) fn is_from_socket(&self) -> bool {
        matches!(&self.0, Repr::Own(_, own) if own.from_socket)
    }

    #[inline]
    pub(crate) fn at_rest(slot: u32, record: &Shared<InstanceRecord>) -> Self {
        Self(Repr::Rest(slot, record.clone()))
    }

    #[inline]
    pub(crate) fn node(&self) -> Option<(usize, &Shared<InstanceRecord>)> {
        match &self.0 {
            Repr::Rest(slot, record) => Some((*slot as usize, record)),
            Repr::Own(_, own) => own.node.as_ref().map(|(slot, record)| (*slot as usize, record)),
        }
    }

    /// Makes this the attachment of a node, whatever it was made for, and hears its next edit.
    /// Returns whether it has a parent and pose of its own.
    pub(crate) fn bind(&mut self, slot: usize, record: &Shared<InstanceRecord>) -> bool {
        if !self.node().is_some_and(|(own_slot, own)| own_slot == slot && own.ptr_eq(record)) {
            self.own().node = Some((slot as u32, record.clone()));
        }
        let Repr::Own(_, own) = &mut self.0 else { return false };
        own.posted = false;
        true
    }

    /// The local pose, for a caller that tells the placement itself.
    #[inline]
    pub(crate) fn local_unposted(&mut self) -> &mut LocalPose {
        match self.0 {
            Repr::Own(_, ref mut own) => &mut own.local,
            Repr::Rest(..) => &mut self.own().local,
        }
    }

    #[inline]
    fn edit(&mut self) -> &mut Own {
        if let Repr::Own(stamp, _) = &mut self.0 {
            *stamp.get_mut() |= EDITED;
        }
        let own = self.own();
        own.from_socket = false;
        if let (false, Some((slot, record))) = (own.posted, &own.node) {
            own.posted = true;
            record.touch(*slot);
        }
        own
    }

    #[inline]
    fn own(&mut self) -> &mut Own {
        if let Repr::Rest(slot, record) = &self.0 {
            let node = Some((*slot, record.clone()));
            self.0 = Repr::own(Own {
                parent: self.parent(),
                local: *self.local(),
                node,
                posted: false,
                from_socket: false,
            });
        }
        match &mut self.0 {
            Repr::Own(_, own) => own,
            Repr::Rest(..) => unreachable!("replaced above"),
        }
    }
}

/// This is how a placement hears that a node was despawned, or its attachment replaced.
impl Drop for TransformAttachment {
    #[inline]
    fn drop(&mut self) {
        if let Some((slot, record)) = self.node() {
            record.touch(slot as u32);
        }
    }
}

impl fmt::Debug for TransformAttachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TransformAttachment")
            .field("parent", &self.parent())
            .field("local", self.local())
            .finish()
    }
}
