//! What layers and IK chains have in common: a name, a weight, and who defined them.

use std::sync::Arc;

use crate::base::error::Result;
use crate::scene::{character::unit_weight, graph::GraphWeight, saved::animator::Origin};

/// Names that were looked up in the placed model; `None` until they are, and after any change.
pub(crate) type Resolved<T> = Option<Result<T>>;

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub name: Arc<str>,
    pub origin: Origin,
    /// The weight that the game has set, which outlasts reloads of the graph.
    pub given_weight: Option<f32>,
    pub graph_weight: GraphWeight,
    /// The value of the parameter of `graph_weight`, or 1.
    pub factor: f32,
}

impl Default for Part {
    fn default() -> Self {
        Self {
            name: Arc::default(),
            origin: Origin::Code,
            given_weight: None,
            graph_weight: GraphWeight { value: 1.0, parameter: None },
            factor: 1.0,
        }
    }
}

impl Part {
    /// One that the game asks for before anything defines it.
    pub fn undefined(name: &str) -> Self {
        Self { name: name.into(), origin: Origin::Undefined, ..Self::default() }
    }

    #[inline]
    pub fn weight(&self) -> f32 {
        unit_weight(self.given_weight.unwrap_or(self.graph_weight.value) * self.factor)
    }

    pub fn set_weight(&mut self, weight: f32) {
        self.given_weight = Some(unit_weight(weight));
    }

    /// For one that is added from code, which may be a copy of one that a graph defined.
    pub fn make_the_games_own(&mut self) {
        if self.origin == Origin::Graph {
            self.given_weight = Some(self.weight());
        }
        *self =
            Self { name: self.name.clone(), given_weight: self.given_weight, ..Self::default() };
    }

    /// Takes a graph's definition. Returns false if it has one from code, which comes first.
    pub fn define_by_graph(&mut self, weight: GraphWeight) -> bool {
        if self.origin == Origin::Code {
            return false;
        }
        self.origin = Origin::Graph;
        self.graph_weight = weight;
        self.factor = 1.0;
        true
    }
}
