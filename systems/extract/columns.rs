//! Seeing which entities began or ceased to draw, or draw something else, by comparing the world's
//! columns with last frame's copies of them.

use std::{iter::repeat, ops::Range};

use hecs::{Archetype, Entity, Or, World};

use crate::base::pose::Transform64;
use crate::platform::simd::with_widest;
use crate::prefab::{
    components::{MeshSkin, MorphWeights, ShadedGeometry},
    instance::hidden::Hidden,
};
use crate::systems::entity_column::EntityColumn;

/// Rows are compared this many at a time, with no branch for each.
const CHUNK: usize = 256;

#[derive(Default)]
pub(super) struct ColumnCopies {
    /// By the index of the archetype. hecs never removes one.
    archetypes: Vec<Option<Box<ArchetypeCopy>>>,
    /// The ids of entities that are no longer in the row that they had. They may be in another.
    pub left: Vec<u32>,
}

/// The columns of one archetype; those that it lacks are empty.
#[derive(Default)]
struct ArchetypeCopy {
    ids: Vec<u32>,
    shaded: Vec<ShadedGeometry>,
    /// For each whole chunk of `shaded`, the value of its rows if they all have the same. Props come in
    /// such runs, and then a frame need not read the copy.
    uniform: Vec<Option<ShadedGeometry>>,
    skins: Vec<MeshSkin>,
    hidden: Vec<Hidden>,
}

impl ColumnCopies {
    /// Has every row count as changed in the next comparison.
    pub fn forget(&mut self) {
        for copy in self.archetypes.iter_mut().flatten() {
            self.left.append(&mut copy.ids);
            **copy = ArchetypeCopy::default();
        }
    }

    /// Adds to `changed` each entity that draws or has morph weights, and whose row differs.
    pub fn compare(&mut self, world: &World, changed: &mut Vec<Entity>) {
        for (index, archetype) in world.archetypes().enumerate() {
            if index == self.archetypes.len() {
                let matters =
                    archetype.satisfies::<Or<Or<&ShadedGeometry, &Hidden>, &MorphWeights>>();
                self.archetypes
                    .push((matters && archetype.has::<Transform64>()).then(Box::default));
            }
            if let Some(copy) = &mut self.archetypes[index] {
                copy.compare(world, archetype, &mut self.left, changed);
            }
        }
    }
}

impl ArchetypeCopy {
    fn compare(
        &mut self,
        world: &World,
        archetype: &Archetype,
        left: &mut Vec<u32>,
        changed: &mut Vec<Entity>,
    ) {
        let ids = archetype.ids();
        if ids.is_empty() && self.ids.is_empty() {
            return;
        }
        let (shaded, skins) = (archetype.get::<&ShadedGeometry>(), archetype.get::<&MeshSkin>());
        let (shaded, skins) = (shaded.as_deref().unwrap_or(&[]), skins.as_deref().unwrap_or(&[]));
        let hidden = archetype.get::<&Hidden>();
        let hidden = hidden.as_deref().unwrap_or(&[]);
        let mut report = |row| changed.push(EntityColumn::of(world, archetype).at(row));

        let common = ids.len().min(self.ids.len());
        for start in (0..common).step_by(CHUNK) {
            let rows = start..common.min(start + CHUNK);
            let draws_the_same = with_widest(
                #[inline(always)]
                || match self.uniform.get(start / CHUNK) {
                    Some(Some(value)) => same_draws(repeat(value), &shaded[rows.clone()]),
                    _ if shaded.is_empty() => true,
                    _ => same_draws(self.shaded[rows.clone()].iter(), &shaded[rows.clone()]),
                },
            );
            if draws_the_same
                && self.ids[rows.clone()] == ids[rows.clone()]
                && same(&self.skins, skins, &rows)
                && same(&self.hidden, hidden, &rows)
            {
                continue;
            }
            for row in rows {
                let old_id = self.ids[row];
                if update(&mut self.ids, ids, row)
                    | update(&mut self.shaded, shaded, row)
                    | update(&mut self.skins, skins, row)
                    | update(&mut self.hidden, hidden, row)
                {
                    left.push(old_id);
                    report(row);
                }
            }
            if let Some(uniform) = self.uniform.get_mut(start / CHUNK) {
                *uniform = only_value(&self.shaded[start..start + CHUNK]);
            }
        }
        left.extend(self.ids.drain(common..).rev());
        (common..ids.len()).for_each(report);
        fit(&mut self.ids, ids);
        fit(&mut self.shaded, shaded);
        self.uniform.truncate(common / CHUNK);
        let new_chunks = self.shaded.chunks_exact(CHUNK).skip(self.uniform.len());
        self.uniform.extend(new_chunks.map(only_value));
        fit(&mut self.skins, skins);
        fit(&mut self.hidden, hidden);
    }
}

fn only_value(rows: &[ShadedGeometry]) -> Option<ShadedGeometry> {
    rows.first().copied().filter(|first| same_draws(repeat(first), rows))
}

/// It compiles to whole vectors.
#[inline(always)]
fn same_draws<'a>(
    copy: impl Iterator<Item = &'a ShadedGeometry>,
    column: &[ShadedGeometry],
) -> bool {
    let bits = copy.zip(column).fold([0; 2], |[geometry, material], (old, new)| {
        [
            geometry | old.geometry.differing_bits(new.geometry),
            material | old.material.differing_bits(new.material),
        ]
    });
    bits == [0; 2]
}

#[inline(always)]
fn same<T: PartialEq>(copy: &[T], column: &[T], rows: &Range<usize>) -> bool {
    let Some((copy, column)) = copy.get(rows.clone()).zip(column.get(rows.clone())) else {
        return true;
    };
    copy.iter().zip(column).fold(true, |same, (old, new)| same & (old == new))
}

/// Returns whether the row differed.
#[inline]
fn update<T: PartialEq + Clone>(copy: &mut [T], column: &[T], row: usize) -> bool {
    copy.get_mut(row)
        .zip(column.get(row))
        .is_some_and(|(old, new)| std::mem::replace(old, new.clone()) != *new)
}

/// Gives the copy the column's length.
fn fit<T: Clone>(copy: &mut Vec<T>, column: &[T]) {
    copy.truncate(column.len());
    copy.extend_from_slice(&column[copy.len()..]);
}
