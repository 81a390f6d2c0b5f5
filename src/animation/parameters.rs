//! The values of a graph's parameters, for one animator.

use std::sync::Arc;

use crate::scene::AnimationGraph;

#[derive(Clone, Debug, Default)]
pub(crate) struct Parameters {
    /// The graph's parameters in its order, and then those that were set but that it lacks.
    values: Vec<Value>,
    /// Whether one was added, or the graph changed, since the names were last checked.
    pub are_unchecked: bool,
}

#[derive(Clone, Debug)]
struct Value {
    name: Arc<str>,
    number: f32,
    /// Whether the game set it. If not, a reload gives it the graph's new default.
    was_set: bool,
}

impl Parameters {
    /// Those that the game has set.
    pub fn given(&self) -> impl Iterator<Item = (&str, f32)> {
        let given = self.values.iter().filter(|value| value.was_set);
        given.map(|value| (&*value.name, value.number))
    }

    pub fn set(&mut self, name: &str, number: f32) {
        match self.values.iter_mut().find(|value| *value.name == *name) {
            Some(value) => {
                value.number = number;
                value.was_set = true;
            }
            None => {
                self.values.push(Value { name: name.into(), number, was_set: true });
                self.are_unchecked = true;
            }
        }
    }

    /// Takes what the game has set in `other`, unless it has set that here too.
    pub fn inherit(&mut self, other: &Self) {
        for (name, number) in other.given() {
            if !self.given().any(|(own, _)| own == name) {
                self.set(name, number);
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<f32> {
        self.values.iter().find(|value| *value.name == *name).map(|value| value.number)
    }

    /// The one with this index in the graph.
    #[inline]
    pub fn at(&self, index: usize) -> f32 {
        self.values[index].number
    }

    /// The names that were set, and that the graph lacks.
    pub fn unknown(&self, graph: &AnimationGraph) -> impl Iterator<Item = &str> {
        self.values.iter().skip(graph.parameters.len()).map(|value| &*value.name)
    }

    /// Carries the values over to a new version of the graph, by their names.
    pub fn follow_reload(&mut self, graph: &AnimationGraph) {
        let mut given = std::mem::take(&mut self.values);
        given.retain(|value| value.was_set);
        for parameter in &graph.parameters {
            let (name, number) = (parameter.name.clone(), parameter.default);
            let own = given.extract_if(.., |value| value.name == name).next();
            self.values.push(own.unwrap_or(Value { name, number, was_set: false }));
        }
        self.values.append(&mut given);
        self.are_unchecked = true;
    }

    pub fn clear_triggers(&mut self, graph: &AnimationGraph) {
        for (value, parameter) in self.values.iter_mut().zip(&graph.parameters) {
            if parameter.is_trigger {
                value.number = 0.0;
            }
        }
    }
}
