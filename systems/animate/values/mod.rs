//! Writing what value channels drive: materials, lights, cameras and visibility.
//!
//! Few placements have any, so this is a pass of its own over those alone. For each, it undoes the
//! last frame's writes and then makes this frame's, so what no clip drives any more is as it was.

mod bind;
mod materials;
mod nodes;

use std::cell::RefCell;

use hecs::{Entity, PreparedQuery, World};

pub(super) use self::bind::bind_values;
use self::{
    materials::MaterialDriver,
    nodes::{NodeValues, Nodes},
};
use crate::animation::{stack::Stack, values::ValueKey};
use crate::assets::Assets;
use crate::prefab::{
    components::Animator,
    instance::{
        PrefabInstance,
        driven::{DrivenValues, index_of},
        flat::{FlatInstance, FlatOverrides},
    },
};
use crate::scene::{ValueProperty, visibility::Visibility};
use crate::systems::state::WorldState;

#[derive(Default)]
pub(super) struct ValueState {
    /// The placements whose clips had value channels in the last frame.
    driven: Vec<Entity>,
    /// The rest is scratch.
    due: Vec<Entity>,
    keys: Vec<ValueKey>,
    shown: Vec<(u32, bool)>,
    own_visibility: Vec<(u32, Option<Visibility>)>,
    materials: MaterialDriver,
}

/// The nodes whose `Visibility` is to be added or removed.
type VisibilityChanges = Vec<(Entity, Option<Visibility>)>;

type Placement = (
    Option<&'static Animator>,
    Option<&'static PrefabInstance>,
    Option<&'static mut FlatInstance>,
    Option<&'static FlatOverrides>,
);

thread_local! {
    /// A plain view allocates each time it is made.
    static QUERIES: RefCell<(PreparedQuery<Placement>, PreparedQuery<NodeValues>)> =
        RefCell::default();
}

fn stack_of(animator: &Animator) -> Stack<'_> {
    let layers = animator.character.as_deref().map_or(&[][..], |it| &it.layers);
    Stack { base: &animator.player, layers }
}

impl ValueState {
    /// Whether the last frame wrote anything, which this one may have to undo.
    #[inline]
    pub fn has_driven(&self) -> bool {
        !self.driven.is_empty()
    }

    /// Runs when all the animators have advanced. Returns whether it shows or hides other node
    /// entities than in the last frame.
    pub fn drive(&mut self, world: &World, assets: &Assets, state: &WorldState) -> bool {
        let mut due = std::mem::take(&mut self.due);
        due.append(&mut self.driven);
        for (entity, animator) in world.query::<(Entity, &Animator)>().iter() {
            if animator.character.as_ref().is_some_and(|character| character.drives_values) {
                self.driven.push(entity);
            }
        }
        due.extend(&self.driven);
        due.sort_unstable();
        due.dedup();

        let (mut changes, mut shows_or_hides) = (VisibilityChanges::new(), false);
        QUERIES.with_borrow_mut(|(placements, nodes)| {
            let (mut placements, mut nodes) = (placements.query(world), nodes.query(world));
            let (mut placements, mut view) = (placements.view(), nodes.view());
            for entity in due.drain(..) {
                let Some((animator, instance, flat, overrides)) = placements.get_mut(entity) else {
                    continue;
                };
                let stack = animator.map(stack_of);
                if let Some((stack, flat)) = stack.zip(flat) {
                    self.drive_flat(stack, flat, overrides, assets);
                } else if let Some(instance) =
                    instance.filter(|it| it.belongs_to(entity, &state.log))
                {
                    let record = &*instance.record;
                    let driven = &mut *record.driven.get_or_init(Box::default).lock();
                    let Some(stack) = stack else {
                        driven.leave_as_they_stand();
                        continue;
                    };
                    let nodes = &mut Nodes { view: &mut view, record };
                    shows_or_hides |= self.drive_nodes(stack, nodes, driven, &mut changes);
                    self.drive_materials(stack, nodes, driven, assets);
                }
            }
        });
        self.due = due;
        assets.stage_materials(&mut self.materials.changes);
        if !changes.is_empty() {
            // Of the changes to one node since the last place stage, the newest counts.
            let all = &mut state.appearances.lock().due_from_clips;
            changes.append(all);
            changes.sort_by_key(|change| change.0);
            changes.dedup_by_key(|change| change.0);
            *all = changes;
        }
        shows_or_hides
    }

    /// Drives lights, cameras and visibility. Returns whether the last differs from before.
    fn drive_nodes(
        &mut self,
        stack: Stack,
        nodes: &mut Nodes,
        driven: &mut DrivenValues,
        changes: &mut VisibilityChanges,
    ) -> bool {
        for (slot, property, earlier) in driven.fields.drain(..) {
            nodes.set_numbers(slot, property, earlier);
        }
        self.shown.clear();
        self.own_visibility.clear();
        stack.list_values(|curves| &curves.of_nodes, &mut self.keys);
        for &key @ (slot, property) in &self.keys {
            if property == ValueProperty::Visible {
                let known = index_of(&driven.own_visibility, slot as usize);
                let own = known.map(|at| driven.own_visibility[at].1);
                let own = own.unwrap_or_else(|| nodes.visibility(slot));
                if let Some(is_shown) = is_shown(stack, slot, own != Some(Visibility::Hidden)) {
                    nodes.set_visibility(slot, Some(Visibility::shown_if(is_shown)), changes);
                    self.shown.push((slot, is_shown));
                    self.own_visibility.push((slot, own));
                }
            } else if let Some(earlier) = nodes.numbers(slot, property)
                && let Some(blended) = stack.blend_value(key, slot as usize, earlier)
            {
                nodes.set_numbers(slot, property, blended);
                driven.fields.push((slot, property, earlier));
            }
        }
        for &(slot, own) in &driven.own_visibility {
            if index_of(&self.shown, slot as usize).is_none() {
                nodes.set_visibility(slot, own, changes);
            }
        }
        driven.own_visibility.clone_from(&self.own_visibility);
        self.store_shown(driven)
    }

    fn drive_materials(
        &mut self,
        stack: Stack,
        nodes: &mut Nodes,
        driven: &mut DrivenValues,
        assets: &Assets,
    ) {
        for &(slot, _) in &driven.materials {
            if let Some(material) = nodes.material(slot) {
                *material = driven.original_of(slot as usize, *material);
            }
        }
        let model = &nodes.record.prefab.0.model;
        self.materials.drive(stack, (model, assets), driven, |slot| nodes.material(slot).copied());
        for &(slot, at) in &driven.materials {
            if let Some(material) = nodes.material(slot) {
                *material = driven.copies[at].copy.id();
            }
        }
    }

    /// A flat placement has no lights or cameras, so only its materials and visibility are driven.
    fn drive_flat(
        &mut self,
        stack: Stack,
        FlatInstance { prefab, pose, .. }: &mut FlatInstance,
        overrides: Option<&FlatOverrides>,
        assets: &Assets,
    ) {
        let Some(pose) = pose else { return };
        let driven = pose.driven.get_or_insert_default();
        let draws = overrides.map_or_else(|| prefab.0.flat_draws(), |it| &it.draws);
        stack.list_values(|curves| &curves.of_nodes, &mut self.keys);
        let slots = self.keys.iter().filter(|key| key.1 == ValueProperty::Visible);
        self.shown.clear();
        self.shown.extend(slots.filter_map(|&(slot, _)| {
            Some((slot, is_shown(stack, slot, !draws.hides_node(slot))?))
        }));
        let had_materials = !driven.materials.is_empty();
        self.materials.drive(stack, (&prefab.0.model, assets), driven, |slot| {
            let at = draws.list.binary_search_by_key(&slot, |draw| draw.slot).ok()?;
            Some(draws.list[at].shaded.material)
        });
        if self.store_shown(driven) || had_materials || !driven.materials.is_empty() {
            pose.revision = pose.revision.wrapping_add(1);
        }
    }

    /// Returns whether `driven` showed or hid other slots until now.
    fn store_shown(&self, driven: &mut DrivenValues) -> bool {
        let differs = driven.shown != self.shown;
        driven.shown.clone_from(&self.shown);
        differs
    }
}

/// Whether a slot is shown, if a clip reaches it.
fn is_shown(stack: Stack, slot: u32, is_shown_at_rest: bool) -> Option<bool> {
    let rest = [f32::from(is_shown_at_rest), 0.0, 0.0];
    Some(stack.blend_value((slot, ValueProperty::Visible), slot as usize, rest)?[0] >= 0.5)
}
