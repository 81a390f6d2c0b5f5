//! Keeping the tables in step with the entities: which rows to look at, and what to write there.

use std::{cell::Cell, ops::Range};

use glam::DVec3;
use hecs::{Entity, PreparedQuery, With, Without, World};

use super::{
    columns::ColumnCopies,
    entities::{DrawnEntities, Look, Views},
    flat::{Context, FlatRows},
    skeletons::SkeletonWriter,
    tables::Tables,
};
use crate::assets::Assets;
use crate::base::pose::Transform64;
use crate::prefab::{
    components::{MorphWeights, TransformAttachment},
    instance::{
        PrefabInstance,
        change_log::{ChangeLog, TableNews},
        flat::FlatInstance,
        follower::{Hint, WHOLE_PLACEMENT},
        record::NodeMark,
    },
};
use crate::scene::instance_data::InstanceData;
use crate::systems::state::WorldState;

#[derive(Default)]
struct Queries {
    poses: PreparedQuery<&'static Transform64>,
    instances: PreparedQuery<&'static PrefabInstance>,
    attachments: PreparedQuery<With<&'static TransformAttachment, &'static NodeMark>>,
    flats: PreparedQuery<&'static FlatInstance>,
    looks: PreparedQuery<Look>,
    weights: PreparedQuery<&'static MorphWeights>,
}

thread_local! {
    /// A plain view allocates each time it is made. These cannot live in the world: they are not `Send`.
    /// They are taken out while in use, since a lent pool may run another world's stage here.
    static QUERIES: Cell<Queries> = Cell::default();
}

/// A world's tables, with what they have rows for.
pub(in crate::systems) struct TableUpdater {
    columns: ColumnCopies,
    entities: DrawnEntities,
    flats: FlatRows,
    /// The slots that have new poses. The change log has the list between updates.
    posed: Vec<Hint>,
    /// This frame's new or reloaded placements, if the spatial index has started.
    placed: Vec<Entity>,
    /// This frame's entities whose rows differ from the copies.
    changed: Vec<Entity>,
    skeletons: SkeletonWriter,
}

impl TableUpdater {
    pub fn new() -> Self {
        let entities = DrawnEntities::new();
        Self {
            columns: ColumnCopies::default(),
            entities,
            flats: FlatRows::default(),
            posed: Vec::new(),
            placed: Vec::new(),
            changed: Vec::new(),
            skeletons: SkeletonWriter::default(),
        }
    }

    pub fn tables(&mut self) -> &mut Tables {
        &mut self.entities.tables
    }

    pub fn update(&mut self, world: &World, assets: &Assets, state: &WorldState, origin: DVec3) {
        let appearances = &mut *state.appearances.lock();
        self.entities.start_frame();
        self.follow_assets(assets);
        if std::mem::replace(&mut self.tables().origin, origin) != origin {
            self.forget_poses();
        }
        self.read_log(&state.log);
        let (mut queries, threads) = (QUERIES.take(), state.threads.lock().clone());
        {
            let (mut poses, mut instances) =
                (queries.poses.query(world), queries.instances.query(world));
            let (mut looks, mut weights) =
                (queries.looks.query(world), queries.weights.query(world));
            let mut attachments = queries.attachments.query(world);
            let mut flats = queries.flats.query(world);
            let views = Views {
                flats: flats.view(),
                assets,
                appearances,
                world,
                detached_primitives: Default::default(),
                poses: poses.view(),
                instances: instances.view(),
                attachments: attachments.view(),
                looks: looks.view(),
                weights: weights.view(),
                has_weights: world.query::<&MorphWeights>().iter().next().is_some(),
            };
            self.follow_columns(&views);
            self.follow_poses(&views);
            self.follow_appearances(&views);
            self.placed.drain(..).for_each(|it| self.entities.mark_rows_of(&views, it));
            let DrawnEntities { tables, assets: watched, .. } = &mut self.entities;
            self.flats.update(world, &mut Context { tables, watched, assets, appearances });
            self.follow_weights(&views);
            self.skeletons.pose(&mut self.entities.tables, &views, &threads);
        }
        QUERIES.set(queries);
        state.log.return_posed(std::mem::take(&mut self.posed), 0);
        appearances.changed.clear();
    }

    /// Gives rows to the meshes of coarser authored levels too, from the next update on.
    pub fn add_coarser_levels(&mut self) {
        self.tables().has_coarser_levels = true;
        self.columns.forget();
        self.flats.forget_rows();
    }

    /// Has the next update write every pose again.
    fn forget_poses(&mut self) {
        self.columns.forget();
        self.flats.forget_poses();
        self.tables().skeletons.pose_all_again();
    }

    /// Has the tables keep each translation in `f64`, from the next update on.
    pub fn keep_translations(&mut self) {
        self.tables().translations = Some(Vec::new());
        self.forget_poses();
    }

    /// Removes the rows whose geometry or material has been freed, before its index is used again.
    pub fn follow_assets(&mut self, assets: &Assets) {
        let (freed, any_arrived) = self.entities.assets.take_changes(assets);
        if any_arrived {
            self.columns.forget();
        }
        if !freed.is_empty() {
            let draws = self.tables().draws.iter().filter(|draw| freed.contains(&draw.shaded));
            let ids: Vec<_> = draws.map(|draw| draw.entity.id()).collect();
            for id in ids {
                self.entities.remove(id);
                self.flats.remove(&mut self.entities.tables, id);
            }
        }
    }

    fn read_log(&mut self, log: &ChangeLog) {
        self.posed = log.take_posed();
        log.take_table_news(|TableNews { placed, removed, leaving }| {
            self.posed.extend(placed.iter().map(|&placement| (placement, WHOLE_PLACEMENT)));
            if self.entities.tables.has_coarser_levels {
                self.placed.extend_from_slice(placed);
            }
            let skeletons = &mut self.entities.tables.skeletons;
            if !skeletons.is_empty() {
                let posed = self.posed.iter().map(|hint| &hint.0);
                posed.chain(removed).for_each(|&placement| skeletons.pose_again(placement));
            }
            leaving.into_iter().flatten().for_each(|record| self.entities.retire(record));
        });
    }

    fn follow_columns(&mut self, views: &Views) {
        self.columns.compare(views.world, &mut self.changed);
        // Removing comes first, so that the rows are used again.
        self.entities.remove_unless_drawing(views, &self.columns.left);
        self.columns.left.clear();
        self.entities.read_all(views, &self.changed);
        self.changed.clear();
    }

    fn follow_poses(&mut self, views: &Views) {
        // Looking a node up costs over twice as much as passing it in its column.
        let most = self.entities.tables.draws.len() / 2;
        let count = |slots: &Range<u32>| if *slots == WHOLE_PLACEMENT { 1 } else { slots.len() };
        let add = |sum, (_, slots): &Hint| Some(sum + count(slots)).filter(|&sum| sum <= most);
        if self.posed.len() > most || self.posed.iter().try_fold(0, add).is_none() {
            self.posed.clear();
            return self.entities.follow_column::<()>(views);
        }
        self.entities.follow_poses(views, &self.posed);
        self.posed.clear();
        // Nothing tells of the poses of the user's own entities.
        self.entities.follow_column::<Without<(), &NodeMark>>(views);
    }

    fn follow_appearances(&mut self, views: &Views) {
        let appearances = views.appearances;
        for &entity in appearances.changed.iter().filter(|&&it| views.looks.contains(it)) {
            self.entities.read(views, entity);
        }
        if appearances.has_sources() {
            let instances = &mut self.tables().instances;
            instances.resize(appearances.data_row_count());
            for (entity, &data) in views.world.query::<(Entity, &InstanceData)>().iter() {
                if let Some(row) = appearances.data_row(entity) {
                    instances.set(row, data);
                }
            }
        }
    }

    fn follow_weights(&mut self, views: &Views) {
        let tables = self.tables();
        let morphed = std::mem::take(&mut tables.morphed);
        for (&row, &owner) in &morphed {
            tables.set_weights(row, views.weights.get(owner).map_or(&[], |weights| weights));
        }
        tables.morphed = morphed;
    }
}
