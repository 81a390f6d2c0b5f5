//! What value channels have written to one placement, and what was there before.

use super::changes::EntityState;
use crate::base::hash::FastMap;
use crate::scene::{
    Material, ValueProperty,
    value_fields::{Numbers, ValueFields},
    visibility::Visibility,
};
use crate::store::{AssetId, Handle};

/// The animate stage undoes all of this in each frame, and then writes what is driven now. Each list
/// with slots is in their rising order.
#[derive(Default)]
pub(crate) struct DrivenValues {
    /// The properties of lights and cameras, as they were before.
    pub fields: Vec<(u32, ValueProperty, Numbers)>,
    /// The slots that clips show or hide, each with whether it is shown.
    pub shown: Vec<(u32, bool)>,
    /// The `Visibility` that those nodes had before; `None` for one that has it only for the clips.
    pub own_visibility: Vec<(u32, Option<Visibility>)>,
    /// In rising order of `curves_of`.
    pub copies: Vec<MaterialCopy>,
    /// The index in `copies` of what each slot draws.
    pub materials: Vec<(u32, usize)>,
    /// By slot, the copies that nodes were left with when their `Animator` was removed.
    left_behind: FastMap<u32, Handle<Material>>,
}

/// A placement's own material, which takes the clips' values in place of the shared `original`.
pub(crate) struct MaterialCopy {
    /// The index among the model's materials of the one whose curves it takes.
    pub curves_of: u32,
    pub original: Handle<Material>,
    /// The revision of `original` that `rest` and `copy` were made from.
    pub revision: Option<u64>,
    /// A clone of `original` to read from, since reading a property may add a layer.
    pub rest: Material,
    pub copy: Handle<Material>,
    /// What `copy` has in place of the original's values.
    pub values: Vec<(ValueProperty, Numbers)>,
    /// Whether a slot has drawn it in this frame.
    pub is_used: bool,
}

/// The entry for a slot, in a list that is in their rising order.
pub(crate) fn index_of<T>(list: &[(u32, T)], slot: usize) -> Option<usize> {
    list.binary_search_by_key(&slot, |entry| entry.0 as usize).ok()
}

impl DrivenValues {
    /// The copy that a slot is to draw.
    pub fn copy_at(&self, slot: usize) -> Option<&MaterialCopy> {
        Some(&self.copies[self.materials[index_of(&self.materials, slot)?].1])
    }

    /// The material that `drawn` stands in for, if it is the slot's copy; otherwise `drawn`.
    pub fn original_of(&self, slot: usize, drawn: AssetId<Material>) -> AssetId<Material> {
        self.copy_at(slot).filter(|it| it.copy.id() == drawn).map_or(drawn, |it| it.original.id())
    }

    /// Changes the `Visibility` that a slot returns to. Returns whether clips drive that.
    pub fn set_own_visibility(&mut self, slot: usize, visibility: Visibility) -> bool {
        let at = index_of(&self.own_visibility, slot);
        at.map(|at| self.own_visibility[at].1 = Some(visibility)).is_some()
    }

    /// Takes the clips' work off the state of the node in `slot`.
    pub fn undo(&self, slot: usize, state: &mut EntityState) {
        if let Some(shaded) = &mut state.shaded {
            shaded.material = self.original_of(slot, shaded.material);
        }
        if let Some(at) = index_of(&self.own_visibility, slot) {
            state.visibility = self.own_visibility[at].1;
        }
        let from_slot = &self.fields[self.fields.partition_point(|it| (it.0 as usize) < slot)..];
        for &(_, property, earlier) in from_slot.iter().take_while(|it| it.0 as usize == slot) {
            if let Some(light) = &mut state.light {
                light.set_numbers(property, earlier);
            }
            if let Some(camera) = &mut state.camera {
                camera.set_numbers(property, earlier);
            }
        }
    }

    /// Has all that was written count as the game's own from now on.
    pub fn leave_as_they_stand(&mut self) {
        let mut left_behind = std::mem::take(&mut self.left_behind);
        let drawn = self.materials.iter().map(|&(slot, at)| (slot, self.copies[at].copy.clone()));
        left_behind.extend(drawn);
        *self = Self { left_behind, ..Self::default() };
    }
}
