//! Passing `Visibility`, `DrawFlags` and `InstanceData` down to all that hangs from their entities.
//!
//! An entity that has one of the three is a *source*. Each update compares the sources with what they
//! were, and works down from those that changed until it reaches entities that stay as they are.

use std::{cell::RefCell, sync::Arc};

use hecs::{Entity, Or, PreparedQuery, PreparedView, Satisfies, With, World};

use super::dependents::Dependents;
use crate::base::hash::FastMap;
use crate::prefab::{
    components::TransformAttachment,
    instance::{
        PrefabInstance,
        change_log::ChangeLog,
        flat::{FlatInstance, FlatOverrides},
        follower::{Follower, Hint, News, Topic},
        record::NodeMark,
    },
};
use crate::scene::{DrawFlags, instance_data::InstanceData, visibility::Visibility};

/// How an entity is drawn, beside its pose and its material.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::systems) struct Appearance {
    pub is_hidden: bool,
    pub flags: DrawFlags,
    /// Its row in the table of `InstanceData`; 0 for the default.
    pub data_row: u32,
}

impl Appearance {
    pub const PLAIN: Self = Self { is_hidden: false, flags: DrawFlags::DEFAULT, data_row: 0 };

    /// For an entity that hangs from one with the appearance `outer`.
    #[inline]
    pub fn within(self, outer: Self) -> Self {
        Self {
            is_hidden: self.is_hidden || outer.is_hidden,
            flags: self.flags.within(outer.flags),
            data_row: if self.data_row == 0 { outer.data_row } else { self.data_row },
        }
    }
}

/// An entity that is a source or hangs from one, or once did.
struct Known {
    entity: Entity,
    /// What its own components say.
    own: Appearance,
    whole: Appearance,
    /// The flags for its children. A node keeps its own for its mesh and its nested model.
    passed_flags: DrawFlags,
    /// The last update that saw it as a source, or 0 if it is none now.
    seen: u32,
}

impl Known {
    fn new(entity: Entity) -> Self {
        let plain = Appearance::PLAIN;
        Self { entity, own: plain, whole: plain, passed_flags: plain.flags, seen: 0 }
    }
}

#[derive(Default)]
pub(in crate::systems) struct Appearances {
    /// By entity id, an index into `known`, or `u32::MAX`.
    indices: Vec<u32>,
    known: Vec<Known>,
    sources: Vec<Entity>,
    /// Counts the updates, from 1.
    update: u32,
    /// The row of each entity that has `InstanceData`.
    data_rows: FastMap<Entity, u32>,
    free_data_rows: Vec<u32>,
    /// Sorted pairs of a parent and a child that no model's tree leads to.
    loose: Vec<(Entity, Entity)>,
    /// The revision of the dependents that `loose` was made from.
    loose_revision: Option<u64>,
    placements: Follower,
    hints: Vec<Hint>,
    due: Vec<Entity>,
    /// Sorted gear on hidden nodes of flat placements. It has no node entity to get that from, so it
    /// counts as a hidden source.
    hidden_gear: Vec<Entity>,
    /// The entities whose appearance has changed since the extract stage last emptied this.
    pub changed: Vec<Entity>,
    /// Sorted nodes that clips need a `Visibility` added to or removed from, which the animate stage
    /// cannot do. They count as if it had.
    pub due_from_clips: Vec<(Entity, Option<Visibility>)>,
}

type Sources<'a> = With<
    (Entity, Option<&'a Visibility>, Option<&'a DrawFlags>, Satisfies<&'a InstanceData>),
    Or<Or<&'a Visibility, &'a DrawFlags>, &'a InstanceData>,
>;
type Links = (
    Option<&'static TransformAttachment>,
    Option<&'static PrefabInstance>,
    Satisfies<&'static NodeMark>,
);
type Carriers = (&'static FlatInstance, Option<&'static FlatOverrides>);

thread_local! {
    /// A plain view allocates each time it is made.
    static LINKS: RefCell<PreparedQuery<Links>> = RefCell::default();
    static CARRIERS: RefCell<PreparedQuery<Carriers>> = RefCell::default();
}

impl Appearances {
    /// As of the last update.
    #[inline]
    pub fn of(&self, entity: Entity) -> Appearance {
        self.get(entity).map_or(Appearance::PLAIN, |known| known.whole)
    }

    /// Whether any source has had a say in its appearance.
    pub fn knows(&self, entity: Entity) -> bool {
        self.get(entity).is_some()
    }

    pub fn has_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    /// The row for an entity's own `InstanceData`.
    #[inline]
    pub fn data_row(&self, entity: Entity) -> Option<u32> {
        self.data_rows.get(&entity).copied()
    }

    /// How many rows the table of `InstanceData` needs.
    pub fn data_row_count(&self) -> u32 {
        (1 + self.data_rows.len() + self.free_data_rows.len()) as u32
    }

    #[inline]
    fn get(&self, entity: Entity) -> Option<&Known> {
        let index = *self.indices.get(entity.id() as usize)?;
        self.known.get(index as usize).filter(|known| known.entity == entity)
    }

    /// It takes the place of any earlier entity with the same id.
    #[inline]
    fn get_or_add(&mut self, entity: Entity) -> &mut Known {
        let id = entity.id() as usize;
        if id >= self.indices.len() {
            self.indices.resize(id + 1, u32::MAX);
        }
        if self.indices[id] == u32::MAX {
            self.indices[id] = self.known.len() as u32;
            self.known.push(Known::new(entity));
        }
        let known = &mut self.known[self.indices[id] as usize];
        if known.entity != entity {
            *known = Known::new(entity);
        }
        known
    }

    pub(super) fn update(&mut self, world: &World, log: &Arc<ChangeLog>, order: &Dependents) {
        let had_sources = self.has_sources();
        self.find_hidden_gear(world, order);
        self.read_sources(world);
        if !had_sources && !self.has_sources() {
            return;
        }
        LINKS.with_borrow_mut(|links| {
            let mut links = links.query(world);
            let links = links.view();
            self.read_parents(&links, order);
            self.read_placements(world, &links, log);
            self.settle(&links, log.has_tables());
        });
        if !self.has_sources() {
            self.placements = Follower::default();
        }
    }

    fn find_hidden_gear(&mut self, world: &World, order: &Dependents) {
        self.hidden_gear.clear();
        let mut runs = order.gear_of_flats().peekable();
        if runs.peek().is_none() {
            return;
        }
        CARRIERS.with_borrow_mut(|carriers| {
            let mut carriers = carriers.query(world);
            let carriers = carriers.view();
            for (placement, slot, gear) in runs {
                if let Some((flat, overrides)) = carriers.get(placement)
                    && flat.hides_slot(flat.draws(overrides), slot)
                {
                    self.hidden_gear.extend(gear);
                }
            }
        });
        self.hidden_gear.sort_unstable();
    }

    /// Lists as due the sources that are new, gone or different.
    fn read_sources(&mut self, world: &World) {
        self.update = self.update.checked_add(1).unwrap_or(1);
        let (count_before, mut kept) = (self.sources.len(), 0);
        let of_clips = std::mem::take(&mut self.due_from_clips);
        let gear = std::mem::take(&mut self.hidden_gear);
        for (entity, visibility, flags, has_data) in world.query::<Sources>().iter() {
            let at = of_clips.binary_search_by_key(&entity, |entry| entry.0);
            let visibility = at.map_or(visibility.copied(), |at| of_clips[at].1);
            let visibility =
                gear.binary_search(&entity).map_or(visibility, |_| Some(Visibility::Hidden));
            kept += usize::from(self.read_source(entity, visibility, flags, has_data));
        }
        let of_gear = gear.iter().map(|&gear| (gear, Some(Visibility::Hidden)));
        for (entity, visibility) in of_gear.chain(of_clips.iter().copied()) {
            if world.contains(entity) && self.get(entity).is_none_or(|it| it.seen != self.update) {
                kept += usize::from(self.read_source(entity, visibility, None, false));
            }
        }
        (self.due_from_clips, self.hidden_gear) = (of_clips, gear);
        if kept < count_before {
            self.remove_unseen_sources();
        }
    }

    /// Returns whether it was a source before.
    #[inline(always)]
    fn read_source(
        &mut self,
        entity: Entity,
        visibility: Option<Visibility>,
        flags: Option<&DrawFlags>,
        has_data: bool,
    ) -> bool {
        let update = self.update;
        let known = self.get_or_add(entity);
        let (is_new, before) = (std::mem::replace(&mut known.seen, update) == 0, known.own);
        let own = Appearance {
            is_hidden: visibility == Some(Visibility::Hidden),
            flags: flags.copied().unwrap_or_default(),
            data_row: match has_data == (before.data_row != 0) {
                true => before.data_row,
                false if has_data => self.add_data_row(entity),
                false => self.remove_data_row(entity),
            },
        };
        if own != before {
            self.get_or_add(entity).own = own;
            self.due.push(entity);
        }
        if is_new {
            self.sources.push(entity);
        }
        !is_new
    }

    fn remove_unseen_sources(&mut self) {
        let mut sources = std::mem::take(&mut self.sources);
        sources.retain(|&entity| {
            let seen = self.get(entity).map(|known| known.seen);
            if seen == Some(self.update) {
                return true;
            }
            self.remove_data_row(entity);
            if seen.is_some() {
                let known = self.get_or_add(entity);
                (known.own, known.seen) = (Appearance::PLAIN, 0);
                self.due.push(entity);
            }
            false
        });
        self.sources = sources;
    }

    fn add_data_row(&mut self, entity: Entity) -> u32 {
        let row = self.free_data_rows.pop().unwrap_or_else(|| self.data_row_count());
        self.data_rows.insert(entity, row);
        row
    }

    /// Returns the default's row.
    fn remove_data_row(&mut self, entity: Entity) -> u32 {
        self.free_data_rows.extend(self.data_rows.remove(&entity));
        0
    }

    /// Lists as due what may have another parent than before, or has lost its own.
    fn read_parents(&mut self, links: &PreparedView<Links>, order: &Dependents) {
        if self.loose_revision.replace(order.revision()) != Some(order.revision()) {
            self.due.extend(self.loose.drain(..).map(|(_, child)| child));
            for (parent, members) in order.groups() {
                self.loose.extend(members.map(|child| (parent, child)));
            }
            // A node that has lost its attachment cannot tell which slot it has.
            for (placement, slot, node) in order.reparented_nodes() {
                let Some((_, Some(instance), _)) = links.get(placement) else { continue };
                let record = &instance.record;
                if record.entities().get(slot) == Some(&node) {
                    let children = record.tree().children(slot);
                    self.loose.extend(children.map(|child| (node, record.entities()[child])));
                }
            }
            self.loose.sort_unstable();
            self.due.extend(self.loose.iter().map(|&(_, child)| child));
        }
        for (parent, members) in order.groups() {
            if parent != Entity::DANGLING && !links.contains(parent) {
                self.due.extend(members);
            }
        }
    }

    /// Lists as due the nodes of each new or reloaded placement that any source bears on.
    fn read_placements(
        &mut self,
        world: &World,
        links: &PreparedView<Links>,
        log: &Arc<ChangeLog>,
    ) {
        let mut hints = std::mem::take(&mut self.hints);
        let was_following = self.placements.has_started();
        let news =
            self.placements.read(Some(log), Topic::Placements, world.len() as usize, &mut hints);
        if news != News::Complete && was_following {
            let mut placements = world.query::<With<Entity, &PrefabInstance>>();
            hints.extend(placements.iter().map(|placement| (placement, 0..0)));
        }
        for &(placement, _) in &hints {
            let Some((_, Some(instance), _)) = links.get(placement) else { continue };
            let nodes = instance.record.entities();
            if nodes.iter().chain([&placement]).any(|&entity| self.get(entity).is_some()) {
                self.due.extend(nodes.iter().rev());
            }
        }
        self.hints = hints;
    }

    /// Works out each entity that is due, and makes the children due of one that has changed.
    fn settle(&mut self, links: &PreparedView<Links>, has_tables: bool) {
        while let Some(entity) = self.due.pop() {
            let Some((attachment, instance, is_node)) = links.get(entity) else { continue };
            let outer = attachment.map_or(Appearance::PLAIN, |it| self.passed_to(links, it));
            let plain = Known::new(entity);
            let before = self.get(entity).unwrap_or(&plain);
            let whole = before.own.within(outer);
            let passed_flags = if is_node { outer.flags } else { whole.flags };
            if (whole, passed_flags) == (before.whole, before.passed_flags) {
                continue;
            }
            let known = self.get_or_add(entity);
            (known.whole, known.passed_flags) = (whole, passed_flags);
            if has_tables {
                self.changed.push(entity);
            }

            if let Some((slot, record)) = attachment.and_then(TransformAttachment::node) {
                self.due.extend(record.tree().children(slot).map(|it| record.entities()[it]));
            }
            if let Some(PrefabInstance { record, .. }) = instance {
                self.due.extend(record.tree().tops().map(|top| record.entities()[top]));
            }
            let loose = &self.loose[self.loose.partition_point(|&(parent, _)| parent < entity)..];
            let loose = loose.iter().take_while(|&&(parent, _)| parent == entity);
            self.due.extend(loose.map(|&(_, child)| child));
        }
    }

    /// What the entity with this attachment gets from its parent.
    fn passed_to(
        &self,
        links: &PreparedView<Links>,
        attachment: &TransformAttachment,
    ) -> Appearance {
        let parent = attachment.parent();
        let Some(known) = self.get(parent).filter(|_| links.contains(parent)) else {
            return Appearance::PLAIN;
        };
        let is_part_of_parent = attachment
            .node()
            .is_some_and(|(slot, record)| record.root == parent || !record.tree().is_node(slot));
        match is_part_of_parent {
            true => known.whole,
            false => Appearance { flags: known.passed_flags, ..known.whole },
        }
    }
}
