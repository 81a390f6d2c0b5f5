//! The rows of flat placements. Nothing tells of their moves, so each is looked at in every frame.

mod sorted;

use hecs::{Entity, Or, With, Without, World};
use smallvec::SmallVec;

use self::sorted::{Model, Posed, Sorted};
use super::{
    drawn_assets::DrawnAssets,
    new_rows::RigidMesh,
    poses::BATCH,
    rows::RowStyle,
    skeleton_set::GroupHint,
    tables::{Draw, NO_ROW, Tables},
};
use crate::animation::matrices_f64::PaddedAffine;
use crate::assets::Assets;
use crate::base::pose::Transform64;
use crate::platform::simd::{Simd, prefetch, with_simd};
use crate::prefab::{
    components::{Animator, MeshSkin, ShadedGeometry},
    instance::{
        flat::{FlatDraw, FlatDraws, FlatInstance, FlatOverrides},
        hidden::Hidden,
    },
};
use crate::systems::propagate::appearance::{Appearance, Appearances};

#[derive(Default)]
pub(super) struct FlatRows {
    /// By entity id.
    known: Vec<Known>,
    /// By entity id, for those that have no [`only_row`](Known::only_row).
    parts: Vec<Parts>,
    /// How many placements are known.
    count: usize,
}

/// All that a frame reads of a prop.
#[derive(Clone, Copy)]
struct Known {
    entity: Entity,
    /// Of the [`FlatDraws`] that its rows were made from.
    serial: u32,
    /// Its transform row, if it is one mesh at the placement's own pose. Otherwise [`NO_ROW`].
    only_row: u32,
}

const UNUSED: Known = Known { entity: Entity::DANGLING, serial: 0, only_row: NO_ROW };

/// The rows of any other placement, and what they were written from.
#[derive(Clone, Default)]
struct Parts {
    pose_fingerprint: u64,
    /// Of its pose.
    revision: Option<u32>,
    /// Whether clips show and hide its nodes, so that the hidden ones have rows too.
    blinks: bool,
    /// Whether any of its rows names a material that clips drive.
    has_own_materials: bool,
    skeletons: GroupHint,
    /// The transform row of each of its draws, or [`NO_ROW`].
    rows: SmallVec<[u32; 2]>,
}

/// What the rows are written to and from.
pub(super) struct Context<'a> {
    pub tables: &'a mut Tables,
    pub watched: &'a mut DrawnAssets,
    pub assets: &'a Assets,
    pub appearances: &'a Appearances,
}

type Placement<'a> = (Entity, &'a Transform64, &'a FlatInstance, Option<&'a FlatOverrides>);

/// One placement, with what it draws.
#[derive(Clone, Copy)]
struct Flat<'a> {
    entity: Entity,
    pose: &'a Transform64,
    instance: &'a FlatInstance,
    draws: &'a FlatDraws,
}

impl<'a> Flat<'a> {
    #[inline(always)]
    fn new((entity, pose, instance, overrides): Placement<'a>) -> Self {
        Self { entity, pose, instance, draws: instance.draws(overrides) }
    }

    #[inline(always)]
    fn style(&self, draw: &FlatDraw, outer: Appearance) -> RowStyle {
        let is_hidden = self.instance.hides(self.draws, draw);
        let own = Appearance { is_hidden, flags: draw.flags, data_row: 0 };
        RowStyle::new(own.within(outer), draw.is_coarser_level)
    }
}

/// Writes the rows of placements that are new, draw something else now, or are no props.
#[inline(always)]
fn update_each(
    simd: impl Simd,
    flats: &mut FlatRows,
    context: &mut Context,
    placements: &[Posed],
    models: &[Model],
) {
    let mut index = 0;
    while let Some((&(entity, pose), &Some((instance, overrides)))) =
        placements.get(index).zip(models.get(index))
    {
        let flat = Flat::new((entity, pose, instance, overrides));
        if let Some(draw) = flat.draws.only_plain_draw().filter(|_| instance.pose.is_none()) {
            index +=
                flats.add_props(simd, context, flat, draw, &placements[index..], &models[index..]);
        } else {
            flats.update_parts(simd, context, flat);
            index += 1;
        }
    }
}

impl FlatRows {
    /// `None` if it is new, or draws something else now.
    #[inline(always)]
    fn known_as(&self, flat: Flat) -> Option<&Known> {
        let known = self.known.get(flat.entity.id() as usize);
        known.filter(|known| known.entity == flat.entity && known.serial == flat.draws.serial)
    }

    pub fn update(&mut self, world: &World, context: &mut Context) {
        type Shown<'a> = Without<Placement<'a>, &'a Hidden>;
        type Bare<'a> = (Entity, &'a Transform64, &'a FlatInstance);
        let mut shown = world.query::<Shown>();
        let seen = shown.iter().len();
        if seen == 0 && self.count == 0 {
            return;
        }
        // Another core may have posed these.
        for instance in world.query::<With<&FlatInstance, &Animator>>().iter() {
            instance.pose.iter().for_each(|pose| prefetch(std::slice::from_ref(&**pose)));
        }
        // Apart, so that the loop over the many with no overrides has no test for them.
        let mut plain = world.query::<Without<Bare, Or<&Hidden, &FlatOverrides>>>();
        let mut overridden = world.query::<With<Shown, &FlatOverrides>>();
        let mut sorted = Sorted::new();
        for batch in plain.iter_batched(BATCH as u32) {
            let batch = batch.map(|(entity, pose, instance)| (entity, pose, instance, None));
            self.update_batch(context, &mut sorted, batch);
        }
        for batch in overridden.iter_batched(BATCH as u32) {
            self.update_batch(context, &mut sorted, batch);
        }
        // A view allocates, and something may blink in every frame.
        for &entity in &context.appearances.changed {
            if self.known.get(entity.id() as usize).is_some_and(|known| known.entity == entity)
                && let Ok(placement) = world.query_one::<Without<Placement, &Hidden>>(entity).get()
            {
                self.write_styles(context, Flat::new(placement));
            }
        }
        if seen == self.count {
            return;
        }
        let shown = shown.view();
        for id in (0..self.known.len()).rev() {
            if seen == self.count {
                break;
            }
            if !shown.contains(self.known[id].entity) {
                self.remove(context.tables, id as u32);
            }
        }
    }

    fn update_batch<'a>(
        &mut self,
        context: &mut Context,
        sorted: &mut Sorted<'a>,
        batch: impl Iterator<Item = Placement<'a>>,
    ) {
        let (props, others) = sorted.fill(&self.known, batch);
        if props > 0 {
            context.tables.set_poses(&sorted.props[..props]);
        }
        if others > 0 {
            self.update_others(context, &sorted.others[..others], &sorted.models);
        }
    }

    #[inline(never)]
    fn update_others(&mut self, context: &mut Context, placements: &[Posed], models: &[Model]) {
        with_simd!(update_each(self, context, placements, models));
    }

    /// Has every placement's rows made again.
    pub fn forget_rows(&mut self) {
        self.known.iter_mut().for_each(|known| known.serial = UNUSED.serial);
    }

    /// Has every pose written again.
    pub fn forget_poses(&mut self) {
        self.parts.iter_mut().for_each(|parts| parts.pose_fingerprint = 0);
    }

    #[inline]
    pub fn remove(&mut self, tables: &mut Tables, id: u32) {
        let known = self.known.get_mut(id as usize).filter(|it| it.entity != Entity::DANGLING);
        let Some(known) = known else { return };
        self.count -= 1;
        match std::mem::replace(known, UNUSED).only_row {
            NO_ROW => {
                let rows = std::mem::take(&mut self.parts[id as usize].rows);
                let rows = rows.iter().rev().filter(|&&row| row != NO_ROW);
                rows.for_each(|&row| tables.remove_transform(row));
            }
            row => tables.remove_transform(row),
        }
    }

    /// Gives a row to `first`, whose only draw is `draw`, in place of any that it had; and to the new
    /// props like it that follow it in `placements`. Returns how many got one.
    #[inline(always)]
    fn add_props(
        &mut self,
        simd: impl Simd,
        Context { tables, watched, assets, appearances }: &mut Context,
        first: Flat,
        draw: &FlatDraw,
        placements: &[Posed],
        models: &[Model],
    ) -> usize {
        self.remove(tables, first.entity.id());
        watched.is_loaded(draw.shaded, assets);
        let (outer, serial) = (appearances.of(first.entity), first.draws.serial);
        let mesh =
            RigidMesh { slot: draw.slot, shaded: draw.shaded, style: first.style(draw, outer) };
        let is_alike = |&(&(entity, _), model): &(&Posed, &Model)| {
            self.known.get(entity.id() as usize).is_none_or(|it| it.entity == Entity::DANGLING)
                && model.is_some_and(|(instance, overrides)| {
                    instance.draws_serial(overrides) == serial && instance.pose.is_none()
                })
                && appearances.of(entity) == outer
        };
        let count = 1 + placements[1..].iter().zip(&models[1..]).take_while(is_alike).count();
        tables.add_rigid(simd, mesh, &placements[..count], |entity, only_row| {
            self.remember(Known { entity, serial, only_row });
        });
        count
    }

    #[inline(always)]
    fn remember(&mut self, known: Known) {
        let id = known.entity.id() as usize;
        if id >= self.known.len() {
            self.known.resize(id + 1, UNUSED);
        }
        self.known[id] = known;
        self.count += 1;
    }

    #[inline(always)]
    fn update_parts(&mut self, simd: impl Simd, context: &mut Context, flat: Flat) {
        let has_parts = self.known_as(flat).is_some_and(|known| known.only_row == NO_ROW);
        let id = flat.entity.id() as usize;
        let blinks = !flat.instance.driven_visibility().is_empty();
        let is_new = !has_parts || self.parts[id].blinks != blinks;
        if is_new {
            self.remove(context.tables, flat.entity.id());
            self.add_parts(context, flat, blinks);
        }
        let (parts, fingerprint) = (&mut self.parts[id], flat.pose.fingerprint());
        let revision = flat.instance.revision();
        let is_posed_anew = is_new || parts.revision != revision;
        if is_posed_anew || parts.pose_fingerprint != fingerprint {
            (parts.pose_fingerprint, parts.revision) = (fingerprint, revision);
            write_poses(simd, context.tables, parts, flat, is_posed_anew);
        }
        let has_own_materials = flat.instance.driven().is_some_and(|it| !it.materials.is_empty());
        if is_posed_anew && (has_own_materials || parts.has_own_materials) {
            parts.has_own_materials = has_own_materials;
            write_materials(context, parts, flat);
        }
        if blinks && is_posed_anew {
            self.write_styles(context, flat);
        }
    }

    #[inline(never)]
    fn add_parts(&mut self, context: &mut Context, flat: Flat, blinks: bool) {
        let Context { tables, watched, assets, appearances } = context;
        let (entity, outer) = (flat.entity, appearances.of(flat.entity));
        let add_row = |draw: &FlatDraw| {
            if (draw.is_hidden && !blinks) || (draw.is_coarser_level && !tables.has_coarser_levels)
            {
                return NO_ROW;
            }
            watched.is_loaded(draw.shaded, assets);
            let skin = draw.skin.map(|skin| MeshSkin { skin, placement: entity });
            let (row, style) = (tables.add_transform(), flat.style(draw, outer));
            tables.draw(
                Draw { entity, row, slot: draw.slot, shaded: draw.shaded, skin },
                style,
                None,
            );
            row
        };
        let (id, rows) = (entity.id() as usize, flat.draws.list.iter().map(add_row).collect());
        if id >= self.parts.len() {
            self.parts.resize_with(id + 1, Parts::default);
        }
        self.parts[id] = Parts { rows, blinks, ..Parts::default() };
        self.remember(Known { entity, serial: flat.draws.serial, only_row: NO_ROW });
    }

    fn write_styles(&self, context: &mut Context, flat: Flat) {
        let (id, outer) = (flat.entity.id() as usize, context.appearances.of(flat.entity));
        let rows = match &self.known[id].only_row {
            &NO_ROW => &self.parts[id].rows[..],
            row => std::slice::from_ref(row),
        };
        for (draw, &row) in flat.draws.list.iter().zip(rows).filter(|(_, row)| **row != NO_ROW) {
            context.tables.set_style(row, flat.style(draw, outer));
        }
    }
}

fn write_materials(context: &mut Context, parts: &Parts, flat: Flat) {
    for (draw, &row) in flat.draws.list.iter().zip(&parts.rows).filter(|(_, row)| **row != NO_ROW) {
        let copy = flat.instance.driven().and_then(|it| it.copy_at(draw.slot as usize));
        let material = copy.map_or(draw.shaded.material, |it| it.copy.id());
        let shaded = ShadedGeometry { material, ..draw.shaded };
        context.watched.is_loaded(shaded, context.assets);
        context.tables.set_material(row, material);
    }
}

#[inline(always)]
fn write_poses(
    simd: impl Simd,
    tables: &mut Tables,
    parts: &mut Parts,
    flat: Flat,
    is_posed_anew: bool,
) {
    let Flat { entity, pose, instance, draws } = flat;
    let drawn = draws.list.iter().zip(&parts.rows).filter(|(_, row)| **row != NO_ROW);
    let nodes = instance.pose.as_ref().map_or(&[][..], |pose| &pose.nodes);
    for (draw, _) in drawn.clone().filter(|(draw, _)| draw.skin.is_none()) {
        prefetch(nodes.get(draw.slot as usize..=draw.slot as usize).unwrap_or(&[]));
    }
    let placement = PaddedAffine::from(&pose.0);
    for (draw, &row) in drawn {
        if draw.is_at_origin && parts.revision.is_none() {
            tables.set_pose_with(simd, row, pose);
        } else if draw.skin.is_none() {
            let node = placement.times(simd, &instance.slot_pose(draw.slot as usize));
            tables.set_pose_with(simd, row, &Transform64(node.to_affine()));
        }
        if let Some(slot) = draw.weights_slot.filter(|_| is_posed_anew) {
            tables.set_weights(row, instance.slot_weights(slot as usize));
        }
    }
    if draws.has_skins {
        tables.skeletons.pose_again_near(entity, &mut parts.skeletons);
    }
}
