//! The components that are the same in every placement, kept ready to be cloned into batches.

use std::any::{Any, TypeId};

use hecs::{
    ColumnBatchBuilder, ColumnBatchType, Component, Entity, EntityBuilder, TypeInfo, World,
};
use smallvec::SmallVec;

use super::{
    components::{MeshSkin, TransformAttachment},
    instance::record::NodeMark,
};
use crate::base::{hash::FastMap, pose::Transform64};

/// The values of one component type, for the slots that have it.
pub(crate) trait Column: Any + Send + Sync {
    fn info(&self) -> TypeInfo;
    /// In rising order, one for each value.
    fn slots(&self) -> &[u32];
    fn value(&self, row: usize) -> &dyn Any;
    /// Appends the values at `rows` to `batch`, once for each of `placements`.
    fn write(&self, rows: &[u32], placements: &[(Entity, Transform64)], batch: &ColumnBatchBuilder);
    fn add_to(&self, row: usize, placement: Entity, builder: &mut EntityBuilder);
    fn remove_from(&self, world: &mut World, entity: Entity);
}

struct Values<C> {
    slots: Vec<u32>,
    values: Vec<C>,
}

/// The value as `placement` has it. The test of the type is decided at compile time.
#[inline]
fn for_placement<C: Component + Clone>(value: &C, placement: Entity) -> C {
    let mut value = value.clone();
    if let Some(skin) = <dyn Any>::downcast_mut::<MeshSkin>(&mut value) {
        skin.placement = placement;
    }
    value
}

impl<C: Component + Clone> Column for Values<C> {
    fn info(&self) -> TypeInfo {
        TypeInfo::of::<C>()
    }

    fn slots(&self) -> &[u32] {
        &self.slots
    }

    fn value(&self, row: usize) -> &dyn Any {
        &self.values[row]
    }

    fn write(
        &self,
        rows: &[u32],
        placements: &[(Entity, Transform64)],
        batch: &ColumnBatchBuilder,
    ) {
        let mut writer = batch.writer::<C>().expect("the batch has its group's types");
        for &(placement, _) in placements {
            for &row in rows {
                let _ = writer.push(for_placement(&self.values[row as usize], placement));
            }
        }
    }

    fn add_to(&self, row: usize, placement: Entity, builder: &mut EntityBuilder) {
        builder.add(for_placement(&self.values[row], placement));
    }

    fn remove_from(&self, world: &mut World, entity: Entity) {
        let _ = world.remove_one::<C>(entity);
    }
}

#[derive(Default)]
pub(crate) struct Columns(Vec<(TypeId, Box<dyn Column>)>);

/// The slots that land in one archetype.
pub(crate) struct Group {
    pub slots: Vec<u32>,
    /// Each of its columns, with the row there of each of its slots.
    pub columns: Vec<(usize, Vec<u32>)>,
    pub batch_type: ColumnBatchType,
    /// Of all its components.
    pub types: Vec<TypeId>,
}

impl Columns {
    /// Gives `slot` a component, or replaces it. Slots must come in rising order.
    pub fn put<C: Component + Clone>(&mut self, slot: u32, value: C) {
        let id = TypeId::of::<C>();
        if id == TypeId::of::<Transform64>() || id == TypeId::of::<TransformAttachment>() {
            return;
        }
        let at = self.0.iter().position(|entry| entry.0 == id).unwrap_or_else(|| {
            self.0.push((id, Box::new(Values::<C> { slots: Vec::new(), values: Vec::new() })));
            self.0.len() - 1
        });
        let column: &mut Values<C> =
            <dyn Any>::downcast_mut(&mut *self.0[at].1).expect("listed by its type");
        if column.slots.pop_if(|last| *last == slot).is_some() {
            column.values.pop();
        }
        column.slots.push(slot);
        column.values.push(value);
    }

    /// The slots that have a `C`, each with it.
    pub fn of<C: Component>(&self) -> impl Iterator<Item = (usize, &C)> {
        let column =
            self.0.iter().find_map(|entry| <dyn Any>::downcast_ref::<Values<C>>(&*entry.1));
        column
            .into_iter()
            .flat_map(|column| column.slots.iter().map(|&slot| slot as usize).zip(&column.values))
    }

    /// The column of this type, and the row of `slot` there, if it has such a component.
    pub fn find(&self, type_id: TypeId, slot: usize) -> Option<(&dyn Column, usize)> {
        let (_, column) = self.0.iter().find(|entry| entry.0 == type_id)?;
        Some((&**column, column.slots().binary_search(&(slot as u32)).ok()?))
    }

    pub fn value_of(&self, type_id: TypeId, slot: usize) -> Option<&dyn Any> {
        self.find(type_id, slot).map(|(column, row)| column.value(row))
    }

    pub fn value<C: Component>(&self, slot: usize) -> Option<&C> {
        self.value_of(TypeId::of::<C>(), slot)?.downcast_ref()
    }

    pub fn get(&self, index: usize) -> &dyn Column {
        &*self.0[index].1
    }

    /// The columns that have a value for `slot`, each with its row.
    pub fn at(&self, slot: usize) -> impl Iterator<Item = (&dyn Column, usize)> {
        self.0.iter().filter_map(move |(_, column)| {
            Some((&**column, column.slots().binary_search(&(slot as u32)).ok()?))
        })
    }

    /// `withholds` says whether a slot is spawned without its component of some type.
    pub fn groups(&self, slots: usize, withholds: impl Fn(usize, TypeId) -> bool) -> Vec<Group> {
        let mut groups = Vec::<Group>::new();
        let mut by_columns = FastMap::<SmallVec<[usize; 8]>, usize>::default();
        let mut next_rows = vec![0; self.0.len()];
        for slot in 0..slots as u32 {
            let mut columns = SmallVec::new();
            for (index, (id, column)) in self.0.iter().enumerate() {
                if column.slots().get(next_rows[index]) == Some(&slot) {
                    next_rows[index] += 1;
                    columns.extend((!withholds(slot as usize, *id)).then_some(index));
                }
            }
            let group = *by_columns.entry(columns).or_insert_with_key(|columns| {
                groups.push(self.empty_group(columns));
                groups.len() - 1
            });
            groups[group].slots.push(slot);
            for (column, rows) in &mut groups[group].columns {
                rows.push(next_rows[*column] as u32 - 1);
            }
        }
        groups
    }

    fn empty_group(&self, columns: &[usize]) -> Group {
        let own = [
            TypeInfo::of::<Transform64>(),
            TypeInfo::of::<TransformAttachment>(),
            TypeInfo::of::<NodeMark>(),
        ];
        let (mut batch_type, mut types) = (ColumnBatchType::new(), Vec::new());
        for info in columns.iter().map(|&column| self.get(column).info()).chain(own) {
            batch_type.add_dynamic(info);
            types.push(info.id());
        }
        let columns = columns.iter().map(|&column| (column, Vec::new())).collect();
        Group { slots: Vec::new(), columns, batch_type, types }
    }

    pub fn byte_size(&self) -> usize {
        // With its slot in the column, and its row in a group.
        self.0
            .iter()
            .map(|(_, column)| column.slots().len() * (column.info().layout().size() + 8))
            .sum()
    }
}
