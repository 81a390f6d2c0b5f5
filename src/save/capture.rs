//! Choosing the entities to save, and finding what the game changed about each.

use std::sync::Arc;

use hecs::{Entity, EntityRef, Or, World};

use super::to_file::ToFile;
use crate::assets::Assets;
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
    path::AssetPath,
    pose::Transform64,
};
use crate::prefab::shared::Shared;
use crate::prefab::{
    components::{
        Animator, Colliders, SGMesh, ShadedGeometry, TransformAttachment,
        overrides::AppliedOverrides, sg_mesh::Placed,
    },
    instance::{
        PrefabInstance,
        change_log::ChangeLog,
        changes::{
            Change, Changes, EntityState, NodeChanges,
            baseline::{Baseline, SceneChanges},
            read::{PendingChanges, PendingNodes, StateReader, Unclaimed},
        },
        edits::SlotState,
        flat::FlatInstance,
        hidden::Hidden,
        record::{InstanceRecord, NodeMark},
    },
};
use crate::scene::{Camera, Light, Material, SavedScene, saved::entity::Step};

impl SavedScene {
    /// The entities of `world` that have a model, a [`ShadedGeometry`], a [`Light`], a [`Camera`], [`Colliders`] or
    /// a [saved component](Assets::add_saved_component), and all that those are attached to or name
    /// in their saved components. Of a model's nodes, only what the game changed is saved.
    ///
    /// Assets are named by their paths. Those that have none, and those that the game has
    /// [edited](Assets::edit), are copied into the scene.
    ///
    /// # Errors
    ///
    /// - [`Malformed`](ErrorKind::Malformed) if a saved component cannot be serialized, or would not
    ///   be read back, or if a collider or an asset that was made in code is not valid.
    /// - [`NotFound`](ErrorKind::NotFound) if an asset that was made in code has no data to copy: it
    ///   is only reserved, or its CPU copy was dropped.
    pub fn capture(world: &World, assets: &Assets) -> Result<Self> {
        type Drawn<'a> = Or<Or<&'a ShadedGeometry, &'a Light>, Or<&'a Camera, &'a Hidden>>;
        type Placement<'a> = Or<&'a SGMesh, &'a PrefabInstance>;
        type Restored<'a> = Or<&'a Unclaimed, &'a PendingChanges>;
        let types = assets.saved_types.read().clone();
        let chosen = world.iter().filter(|entity| {
            !entity.has::<NodeMark>()
                && (entity.satisfies::<Or<Or<Drawn, Placement>, Or<Restored, &Colliders>>>()
                    || types.values().any(|saved_type| saved_type.is_on(*entity)))
        });
        Capture::run(world, assets, chosen.map(|entity| entity.entity()).collect(), true)
    }

    /// Like [`capture`](Self::capture), for these entities alone. One whose parent is not among them
    /// is saved at its pose in the world, and any other entity that a component names comes back as
    /// `Entity::DANGLING`.
    ///
    /// # Errors
    ///
    /// As for [`capture`](Self::capture).
    pub fn capture_only(
        world: &World,
        assets: &Assets,
        entities: impl IntoIterator<Item = Entity>,
    ) -> Result<Self> {
        Capture::run(world, assets, entities.into_iter().collect(), false)
    }

    /// Refers by id to each file that has one, so that the scene survives its renaming.
    /// A file whose sidecar is damaged or cannot be read keeps its path, which still loads it.
    pub fn use_ids(&mut self, assets: &Assets) {
        let mut known = FastMap::default();
        self.map_paths(|path| {
            let id = *known.entry(path.clone()).or_insert_with(|| assets.sidecar(path).ok()?.id);
            id.map_or(path.clone(), |id| {
                AssetPath::from(id).with_label(path.label().unwrap_or_default())
            })
        });
    }
}

impl Material {
    /// This material as its file holds it, for `ship::save`.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if one of its textures lives in memory only.
    pub fn with_paths(&self, assets: &Assets) -> Result<Material<AssetPath>> {
        if let Some(binding) =
            self.textures.iter().find(|binding| assets.path(&binding.texture).is_none())
        {
            let cause = format_args!("its {:?} texture lives in memory only", binding.slot);
            return Err(Error::new(ErrorKind::NotFound, cause));
        }
        Ok(self.map_textures(|texture| assets.path(texture).expect("checked above")))
    }
}

/// An entity that is not a node, with all that is to be saved of it.
pub(super) struct CapturedEntity {
    pub entity: Entity,
    pub changes: Changes,
    /// Of an entity that `Prefab::place` made, which has no `SGMesh`.
    pub placed_directly: Option<Shared<InstanceRecord>>,
    pub nodes: Vec<CapturedNode>,
}

pub(super) struct CapturedNode {
    /// The placement that it is a node of, which may be nested, and the path from there.
    pub placement: Entity,
    pub path: Vec<Step>,
    /// `DANGLING` for one that is gone, or is not placed yet.
    pub entity: Entity,
    pub changes: Changes,
}

/// Each live node of the captured placements, with its placement's record and its slot there.
pub(super) type NodeSlots = FastMap<Entity, (Shared<InstanceRecord>, usize)>;

struct Capture<'a> {
    world: &'a World,
    reader: StateReader<'a>,
    log: Option<Arc<ChangeLog>>,
    slots: NodeSlots,
    /// For each entity whose parents have been followed, whether it is among its own.
    in_cycle: FastMap<Entity, bool>,
}

impl<'a> Capture<'a> {
    /// With `follows_references`, the entities that those of `due` name are saved too.
    fn run(
        world: &World,
        assets: &Assets,
        mut due: Vec<Entity>,
        follows_references: bool,
    ) -> Result<SavedScene> {
        let types = assets.saved_types.read().clone();
        let mut capture = Capture {
            world,
            reader: StateReader::new(world, &types),
            log: ChangeLog::find(world),
            slots: NodeSlots::default(),
            in_cycle: FastMap::default(),
        };
        let (mut captured, mut seen) = (Vec::new(), FastSet::default());
        while let Some(entity) = due.pop() {
            let Ok(entity) = world.entity(entity) else { continue };
            if entity.has::<NodeMark>() || !seen.insert(entity.entity()) {
                continue;
            }
            let next = capture.entity(entity);
            if let Some(error) = capture.reader.error.take() {
                return Err(error.context(format_args!("{:?}", next.entity)));
            }
            if follows_references {
                let all = next.nodes.iter().map(|node| &node.changes).chain([&next.changes]);
                due.extend(all.flat_map(Changes::targets).map(|target| target.entity));
            }
            captured.push(next);
        }
        captured.sort_by_key(|each| each.entity.id());
        ToFile::new(world, assets, &types, &captured, &capture.slots).scene(&captured)
    }

    fn entity(&mut self, entity: EntityRef<'a>) -> CapturedEntity {
        let mut changes = Changes::between(&EntityState::default(), &self.reader.state(entity));
        self.keep_pose_in_cycle(entity.entity(), &mut changes);
        let is_direct = !entity.has::<SGMesh>() && !entity.has::<Placed>();
        let instance = entity.get::<&PrefabInstance>().filter(|_| is_direct);
        let mut nodes = Vec::new();
        // Parents come first, so that a node has its saved model before that model's nodes change.
        let mut placements = std::collections::VecDeque::from([entity]);
        while let Some(placement) = placements.pop_front() {
            if placement.has::<SGMesh>() || !placement.has::<Placed>() {
                self.add_nodes(placement, &mut nodes, |nested| placements.push_back(nested));
            }
        }
        let placed_directly = instance.map(|instance| instance.record.clone());
        CapturedEntity { entity: entity.entity(), changes, placed_directly, nodes }
    }

    /// Adds the changed nodes of one placement, and tells `nested` of those that are placements.
    fn add_nodes(
        &mut self,
        placement: EntityRef,
        nodes: &mut Vec<CapturedNode>,
        mut nested: impl FnMut(EntityRef<'a>),
    ) {
        let root = placement.entity();
        let instance = placement.get::<&PrefabInstance>();
        // One that was moved to another entity or world is about to get fresh nodes.
        let is_own =
            |it: &PrefabInstance| self.log.as_ref().is_some_and(|log| it.belongs_to(root, log));
        if let Some(instance) = instance.filter(|instance| is_own(instance)) {
            let (overrides, scene) =
                (placement.get::<&AppliedOverrides>(), placement.get::<&SceneChanges>());
            let baseline = Baseline::new(&instance.record, overrides.as_deref(), scene.as_deref());
            for (slot, &entity) in instance.record.entities().iter().enumerate() {
                let changes = match self.world.entity(entity) {
                    Ok(node) => {
                        self.slots.insert(entity, (instance.record.clone(), slot));
                        if node.satisfies::<Or<Or<&PrefabInstance, &FlatInstance>, &PendingNodes>>()
                        {
                            nested(node);
                        }
                        let now = self.reader.state(node);
                        let mut changes = baseline.changes(&mut self.reader, &instance, slot, &now);
                        if instance.state(slot) == SlotState::Reparented && self.is_in_cycle(entity)
                        {
                            changes.parent = Change::to(&now.parent);
                            changes.local = Change::to(&now.local);
                        }
                        self.keep_pose_in_cycle(entity, &mut changes);
                        changes
                    }
                    Err(_) => Changes {
                        despawned: self.was_despawned(baseline, slot),
                        ..Changes::default()
                    },
                };
                if !changes.is_empty() {
                    let path = instance.record.tree().path_to(slot);
                    nodes.push(CapturedNode { placement: root, path, entity, changes });
                }
            }
        }
        let flat = placement.get::<&FlatInstance>().filter(|_| !placement.has::<Animator>());
        let pending = placement.get::<&PendingNodes>().map(|pending| pending.0.clone());
        let unplaced = pending.or_else(|| flat.map(|flat| flat.held_pose()));
        for NodeChanges { path, changes } in unplaced.into_iter().flatten() {
            nodes.push(CapturedNode { placement: root, path, entity: Entity::DANGLING, changes });
        }
    }

    /// For a node that is gone, whether a save must say so. One that goes with its parent need not,
    /// unless a scene may have given it another parent.
    fn was_despawned(&self, baseline: Baseline, slot: usize) -> bool {
        let tree = baseline.record.tree();
        let is_gone = |slot: usize| !self.world.contains(baseline.record.entities()[slot]);
        let goes_with_parent = tree.parent(slot).is_some_and(is_gone)
            && baseline.scene_changes(slot).iter().all(|changes| changes.parent.is_same());
        !baseline.is_despawned(slot) && !goes_with_parent
    }

    /// An entity in a parent cycle keeps its last pose, which nothing else can give back.
    fn keep_pose_in_cycle(&mut self, entity: Entity, changes: &mut Changes) {
        if changes.parent.set().is_some()
            && self.is_in_cycle(entity)
            && let Ok(pose) = self.world.get::<&Transform64>(entity)
        {
            changes.world_pose = Change::Set(*pose);
        }
    }

    fn is_in_cycle(&mut self, entity: Entity) -> bool {
        let (mut chain, mut next) = (Vec::new(), Some(entity));
        while let Some(each) = next.filter(|each| !self.in_cycle.contains_key(each)) {
            self.in_cycle.insert(each, false);
            chain.push(each);
            next = self.world.get::<&TransformAttachment>(each).ok().map(|it| it.parent());
        }
        if let Some(start) = chain.iter().position(|&each| Some(each) == next) {
            self.in_cycle.extend(chain[start..].iter().map(|&each| (each, true)));
        }
        self.in_cycle[&entity]
    }
}
