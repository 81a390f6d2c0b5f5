//! Following the entities: which rows to look at this frame, and what to write there.

use std::{cell::RefCell, ops::Range, sync::Arc};

use glam::{DAffine3, DVec3};
use hecs::{Entity, PreparedQuery, PreparedView, Satisfies, Without, World};
use rustc_hash::FxHashMap;

use super::{
    borrowed::BorrowedAssets,
    rows::MatrixRow,
    tables::{Draw, Tables},
};
use crate::assets::Assets;
use crate::base::pose::Transform64;
use crate::prefab::{
    components::{MeshSkin, MorphWeights, ShadedGeometry},
    instance::{PrefabInstance, journal::Happening, record::NodeMark, site::Inbox},
};
use crate::scene::Skin;

/// The mesh rows that are compared with their entities each frame, in turn.
const AUDITED_PER_FRAME: usize = 256;

type Look = (&'static ShadedGeometry, Option<&'static MeshSkin>, Satisfies<&'static MorphWeights>);

type Queries = (
    PreparedQuery<&'static Transform64>,
    PreparedQuery<&'static PrefabInstance>,
    PreparedQuery<Look>,
    PreparedQuery<&'static MorphWeights>,
);

thread_local! {
    /// A plain view allocates each time it is made.
    static QUERIES: RefCell<Queries> = RefCell::default();
}

struct Views<'a> {
    poses: PreparedView<'a, &'static Transform64>,
    instances: PreparedView<'a, &'static PrefabInstance>,
    looks: PreparedView<'a, Look>,
    weights: PreparedView<'a, &'static MorphWeights>,
    assets: &'a Assets,
}

/// A world's tables, with what they have rows for.
pub(super) struct Feed {
    pub tables: Tables,
    inbox: Arc<Inbox>,
    notes: Vec<(Entity, Happening)>,
    placements: FxHashMap<Entity, Block>,
    /// The user's drawn entities, each with its transform row and the frame that last saw it.
    own: FxHashMap<Entity, (u32, u64)>,
    frame: u64,
    /// The revision of the skin store when all skeletons were last computed.
    skins_seen: u64,
    /// The drawn nodes that have no row, as when the user has moved one to another entity.
    unaccounted: isize,
    next_audited: usize,
    borrowed: BorrowedAssets,
    /// Whether the next frame must read every placement again.
    pub must_read_all: bool,
}

/// The transform rows of a placement: its own, then one for each slot.
struct Block {
    rows: Range<u32>,
    /// The frame in which all of it was last read.
    read: u64,
}

impl Feed {
    pub fn new(world: &World, inbox: Arc<Inbox>, origin: DVec3) -> Self {
        inbox.journal.open();
        for instance in &mut world.query::<&PrefabInstance>() {
            instance.record.note(Happening::Built);
        }
        Self {
            tables: Tables::new(origin),
            inbox,
            notes: Vec::new(),
            placements: FxHashMap::default(),
            own: FxHashMap::default(),
            frame: 0,
            skins_seen: 0,
            unaccounted: 0,
            next_audited: 0,
            borrowed: BorrowedAssets::default(),
            must_read_all: false,
        }
    }

    /// While `removals_wait`, the world has nodes that rightly have no rows.
    pub fn follow(&mut self, world: &World, assets: &Assets, origin: DVec3, removals_wait: bool) {
        self.frame += 1;
        self.follow_borrowed_assets(assets);
        QUERIES.with_borrow_mut(|(poses, instances, looks, weights)| {
            let (mut poses, mut instances) = (poses.query(world), instances.query(world));
            let (mut looks, mut weights) = (looks.query(world), weights.query(world));
            let views = Views {
                poses: poses.view(),
                instances: instances.view(),
                looks: looks.view(),
                weights: weights.view(),
                assets,
            };
            let moved = std::mem::replace(&mut self.tables.origin, origin) != origin;
            self.follow_journal(&views);
            self.follow_own(world, assets);
            if std::mem::take(&mut self.must_read_all)
                || moved
                || (!removals_wait && self.miscounts(world))
            {
                self.read_all(&views);
            }
            if !removals_wait {
                self.unaccounted = self.surplus(world);
            }
            self.audit(&views);
            self.follow_weights(&views);
            self.pose_skeletons(world, assets, &views);
        });
    }

    /// Removes the rows whose geometry or material has been freed, before its index is used again.
    pub fn follow_borrowed_assets(&mut self, assets: &Assets) {
        let (freed, any_arrived) = self.borrowed.take_changes(assets);
        self.must_read_all |= any_arrived;
        if !freed.is_empty() {
            let draws = self.tables.draws.iter().filter(|draw| freed.contains(&draw.shaded));
            let rows: Vec<_> = draws.map(|draw| draw.row).collect();
            rows.into_iter().for_each(|row| self.tables.undraw(row));
        }
    }

    fn follow_journal(&mut self, views: &Views) {
        let mut notes = std::mem::take(&mut self.notes);
        self.inbox.journal.take(&mut notes);
        // Removing comes first, so that the rows are used again.
        let built = || notes.iter().filter(|note| note.1 == Happening::Built).map(|note| note.0);
        for root in built().rev() {
            if let Some(block) = self.placements.remove(&root) {
                self.tables.remove_transforms(block.rows);
                self.tables.unpose(root);
            }
        }
        for (root, instance) in built().filter_map(|root| Some((root, views.instances.get(root)?)))
        {
            if instance.is_at_home(root, &self.inbox) {
                self.placements.entry(root).or_insert_with(|| Block {
                    rows: self.tables.add_transforms(1 + instance.record.tree().len()),
                    read: 0,
                });
            }
        }
        for (root, happening) in notes.drain(..) {
            let Some(block) = self.placements.get_mut(&root) else { continue };
            let Some(instance) = views.instance(root, block) else { continue };
            match happening {
                _ if block.read == self.frame => {}
                Happening::Posed(slots) => views.pose(instance, block, slots, &mut self.tables),
                _ => views.read(instance, block, self.frame, &mut self.tables, &mut self.borrowed),
            }
        }
        self.notes = notes;
    }

    /// Nothing tells of the user's own entities, so each is compared with its rows.
    fn follow_own(&mut self, world: &World, assets: &Assets) {
        let (tables, mut seen) = (&mut self.tables, 0);
        let mut query = world.query::<Without<(Entity, &Transform64, Look), &NodeMark>>();
        for (entity, pose, (&shaded, skin, morphed)) in &mut query {
            if !self.borrowed.is_loaded(shaded, assets) {
                continue;
            }
            let (row, frame) =
                self.own.entry(entity).or_insert_with(|| (tables.add_transforms(1).start, 0));
            (*frame, seen) = (self.frame, seen + 1);
            tables.set_pose(*row, pose);
            let draw = Draw { entity, placement: None, row: *row, shaded, skin: skin.copied() };
            tables.draw(draw, morphed.then_some(entity));
        }
        if seen < self.own.len() {
            for (_, (row, _)) in self.own.extract_if(|_, (_, frame)| *frame != self.frame) {
                tables.remove_transforms(row..row + 1);
            }
        }
    }

    /// By how many the drawn nodes outnumber their rows. It reads no entity.
    fn surplus(&self, world: &World) -> isize {
        let drawn = world
            .archetypes()
            .filter(|archetype| archetype.has::<ShadedGeometry>() && archetype.has::<NodeMark>());
        let nodes: usize = drawn.map(|archetype| archetype.len() as usize).sum();
        (nodes + self.own.len()) as isize - self.tables.meshes.len() as isize
    }

    /// Whether the user has added a `ShadedGeometry` to a node, or removed one, and not said so.
    fn miscounts(&self, world: &World) -> bool {
        self.surplus(world) != self.unaccounted
    }

    fn read_all(&mut self, views: &Views) {
        for (&root, block) in &mut self.placements {
            if let Some(instance) = views.instance(root, block) {
                views.read(instance, block, self.frame, &mut self.tables, &mut self.borrowed);
            }
        }
    }

    /// Finds, sooner or later, the components of nodes that the user overwrote and did not say so.
    fn audit(&mut self, views: &Views) {
        for _ in 0..AUDITED_PER_FRAME.min(self.tables.draws.len()) {
            self.next_audited = (self.next_audited + 1) % self.tables.draws.len().max(1);
            let Some(draw) = self.tables.draws.get(self.next_audited) else { return };
            let look = views.looks.get(draw.entity);
            if look.is_none_or(|(shaded, skin, _)| {
                (*shaded, skin.copied()) != (draw.shaded, draw.skin)
            }) && let Some(root) = draw.placement
                && let Some(block) = self.placements.get_mut(&root)
                && let Some(instance) = views.instance(root, block)
            {
                views.read(instance, block, self.frame, &mut self.tables, &mut self.borrowed);
            }
        }
    }

    fn follow_weights(&mut self, views: &Views) {
        let morphed = std::mem::take(&mut self.tables.morphed);
        for (&row, &owner) in &morphed {
            self.tables.set_weights(row, views.weights.get(owner).map_or(&[], |weights| weights));
        }
        self.tables.morphed = morphed;
    }

    fn pose_skeletons(&mut self, world: &World, assets: &Assets, views: &Views) {
        let tables = &mut self.tables;
        let mut skeletons = std::mem::take(&mut tables.skeletons);
        let revision = assets.store_revision::<Skin>();
        if std::mem::replace(&mut self.skins_seen, revision) != revision {
            tables.unposed.extend(skeletons.keys());
        }
        while let Some(root) = tables.unposed.pop() {
            let placed = self.placements.get(&root);
            let placed = placed.and_then(|block| Some((block, views.instance(root, block)?)));
            for skeleton in skeletons.get_mut(&root).into_iter().flatten() {
                skeleton.stale = false;
                let posed = placed.zip(assets.get(skeleton.skin));
                let count = posed.map_or(0, |(_, skin)| skin.joints.len());
                if skeleton.joints.len() != count {
                    tables.joint_space.give_back(&mut tables.joints, skeleton.joints.clone());
                    skeleton.joints = tables.joint_space.take(&mut tables.joints, count);
                }
                if let Some(((_, instance), skin)) = posed {
                    let rows = skeleton.joints.clone();
                    let write =
                        |(row, matrix)| _ = tables.joints.set(row, MatrixRow::from_affine(&matrix));
                    match instance.joints(skeleton.skin) {
                        Some(ready) => rows.zip(ready.iter().copied()).for_each(write),
                        None => rows.zip(instance.joint_matrices(world, skin)).for_each(write),
                    }
                }
                for &user in &skeleton.users {
                    tables.edit_mesh(user, |mesh| {
                        mesh.transform = posed.map_or(user, |((block, _), _)| block.rows.start);
                        (mesh.first_joint, mesh.joint_count) =
                            (skeleton.joints.start, count as u32);
                    });
                }
            }
        }
        tables.skeletons = skeletons;
    }
}

impl Views<'_> {
    /// The instance that `block` was made for, unless the user has taken it away and kept it.
    fn instance(&self, root: Entity, block: &Block) -> Option<&PrefabInstance> {
        self.instances.get(root).filter(|instance| {
            instance.record.root == root && instance.record.tree().len() + 1 == block.rows.len()
        })
    }

    /// Writes the transforms of the placement and of these slots.
    fn pose(
        &self,
        instance: &PrefabInstance,
        block: &Block,
        slots: Range<u32>,
        tables: &mut Tables,
    ) {
        tables.set_pose(block.rows.start, &instance.applied);
        let (first, slots) = (block.rows.start + 1, slots.start as usize..slots.end as usize);
        for slot in slots {
            let pose: Option<DAffine3> = match instance.edits {
                // The product is what the node holds, and is cheaper than finding the node.
                None => Some(instance.applied.0 * instance.record.tree().rests[slot]),
                Some(_) => instance.at(slot).and_then(|node| Some(self.poses.get(node)?.0)),
            };
            pose.inspect(|pose| tables.set_pose(first + slot as u32, pose));
        }
        tables.unpose(instance.record.root);
    }

    /// Writes all the rows of a placement.
    fn read(
        &self,
        instance: &PrefabInstance,
        block: &mut Block,
        frame: u64,
        tables: &mut Tables,
        borrowed: &mut BorrowedAssets,
    ) {
        block.read = frame;
        let tree = instance.record.tree();
        self.pose(instance, block, 0..tree.len() as u32, tables);
        let mut of_model = instance.prefab().0.columns.of::<ShadedGeometry>().peekable();
        for (slot, row) in (block.rows.start + 1..block.rows.end).enumerate() {
            let own = of_model.next_if(|(drawn, _)| *drawn == slot).map(|(_, shaded)| shaded);
            let look = instance.at(slot).and_then(|node| Some((node, self.looks.get(node)?)));
            let look = look.filter(|(_, (shaded, ..))| {
                Some(*shaded) == own || borrowed.is_loaded(**shaded, self.assets)
            });
            let Some((entity, (&shaded, skin, morphed))) = look else {
                tables.undraw(row);
                continue;
            };
            let of_node = || {
                let node = instance.at(tree.parent(slot).filter(|_| !tree.is_node(slot))?)?;
                self.weights.get(node).map(|_| node)
            };
            let placement = Some(instance.record.root);
            let draw = Draw { entity, placement, row, shaded, skin: skin.copied() };
            tables.draw(draw, morphed.then_some(entity).or_else(of_node));
        }
    }
}
