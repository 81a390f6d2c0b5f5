//! The user's saved components as JSON, with the entities that they name kept apart.

use std::{
    any::{Any, TypeId},
    cell::RefCell,
    collections::BTreeMap,
    marker::PhantomData,
    sync::Arc,
};

use hecs::{Component, Entity, EntityRef, World};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Result, Value};

use super::paths::Target;
use crate::base::{
    exact_json::{Reader, Writer, entity_marker},
    hash::FastMap,
};
use crate::platform::locks::Mutex;

/// The registered types, by key.
pub(crate) type SavedTypes = BTreeMap<String, Arc<dyn SavedType>>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SavedValue {
    /// Its entity markers index `entities`.
    pub json: Value,
    pub entities: Vec<Target>,
}

/// A component type that the user has registered for saving.
pub(crate) trait SavedType: Send + Sync {
    fn component_type(&self) -> TypeId;
    fn is_on(&self, entity: EntityRef) -> bool;
    fn read(&self, entity: EntityRef) -> Option<Result<SavedValue>>;
    /// `None` if `component` has another type.
    fn encode(&self, component: &dyn Any) -> Option<Result<SavedValue>>;
    /// `value` as the type itself writes it, which a file that was typed in need not.
    fn normalize(&self, value: &SavedValue) -> Result<SavedValue>;
    /// `named` are the entities that the markers of `json` stand for.
    fn insert(
        &self,
        world: &mut World,
        entity: Entity,
        json: &Value,
        named: &[Entity],
    ) -> Result<()>;
    fn remove(&self, world: &mut World, entity: Entity);
}

pub(crate) struct SavedTypeOf<C> {
    /// For each type within a `C` that has written a large number, whether that is an `Entity`.
    is_entity: Mutex<FastMap<&'static str, bool>>,
    component: PhantomData<fn() -> C>,
}

impl<C: Component + Serialize + DeserializeOwned> SavedTypeOf<C> {
    pub fn new() -> Self {
        Self { is_entity: Mutex::default(), component: PhantomData }
    }

    fn encode_value(&self, component: &C) -> Result<SavedValue> {
        let entities = RefCell::new(Vec::new());
        let mark_entity = |type_name, bits| {
            let entity = Entity::from_bits(bits)?;
            self.writes_entity(component, type_name).then(|| {
                entities.borrow_mut().push(Target::entity(entity));
                entity_marker(entities.borrow().len() - 1)
            })
        };
        let json = Writer::new(&mark_entity).write(component)?;
        Ok(SavedValue { json, entities: entities.into_inner() })
    }

    /// An `Entity` serializes as a plain `u64`, and a transparent wrapper hides its type. What tells
    /// it from a number is that it cannot be read back from a small one, which has no generation.
    fn writes_entity(&self, component: &C, type_name: &'static str) -> bool {
        *self.is_entity.lock().entry(type_name).or_insert_with(|| {
            let read_with = |replacement: u64| {
                let replace = |name, bits| {
                    (name == type_name && Entity::from_bits(bits).is_some())
                        .then(|| replacement.into())
                };
                C::deserialize(Reader::new(&Writer::new(&replace).write(component)?, &[]))
            };
            let most = u64::from(u32::MAX);
            type_name.ends_with(std::any::type_name::<Entity>())
                || (read_with(most).is_err() && read_with(most + 1).is_ok())
        })
    }

    fn decode(json: &Value, named: impl Iterator<Item = u64>) -> Result<C> {
        C::deserialize(Reader::new(json, &Vec::from_iter(named)))
    }
}

impl<C: Component + Serialize + DeserializeOwned> SavedType for SavedTypeOf<C> {
    fn component_type(&self) -> TypeId {
        TypeId::of::<C>()
    }

    fn is_on(&self, entity: EntityRef) -> bool {
        entity.has::<C>()
    }

    fn read(&self, entity: EntityRef) -> Option<Result<SavedValue>> {
        entity.get::<&C>().map(|component| self.encode_value(&component))
    }

    fn encode(&self, component: &dyn Any) -> Option<Result<SavedValue>> {
        component.downcast_ref().map(|component| self.encode_value(component))
    }

    fn normalize(&self, value: &SavedValue) -> Result<SavedValue> {
        // Each stand-in has the index of its target as its id.
        let stand_ins = (0..value.entities.len() as u64).map(|index| 1 << 32 | index);
        let mut normal = self.encode_value(&Self::decode(&value.json, stand_ins)?)?;
        for target in &mut normal.entities {
            let original = value.entities.get(target.entity.id() as usize);
            *target = original.cloned().unwrap_or(Target::entity(Entity::DANGLING));
        }
        Ok(normal)
    }

    fn insert(
        &self,
        world: &mut World,
        entity: Entity,
        json: &Value,
        named: &[Entity],
    ) -> Result<()> {
        let component = Self::decode(json, named.iter().map(|entity| entity.to_bits().get()))?;
        let _ = world.insert_one(entity, component);
        Ok(())
    }

    fn remove(&self, world: &mut World, entity: Entity) {
        let _ = world.remove_one::<C>(entity);
    }
}
