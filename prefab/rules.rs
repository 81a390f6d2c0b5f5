//! The user's ways of turning nodes into components.

use std::{any::TypeId, sync::Arc};

use hecs::Component;

use super::columns::Columns;
use crate::base::error::Result;
use crate::platform::locks::RwLock;
use crate::scene::{DetailLevel, Node};

type Apply = dyn Fn(&Node, u32, &mut Columns) -> Result<()> + Send + Sync;

struct Rule {
    apply: Box<Apply>,
    component_type: TypeId,
    /// The key of the extras, if that is all that the rule reads.
    extras_key: Option<String>,
}

/// The rules at one moment. They are only ever added to. Cloning is cheap.
#[derive(Clone, Default)]
pub(crate) struct Rules(Arc<Vec<Arc<Rule>>>);

pub(crate) type SharedRules = Arc<RwLock<Rules>>;

impl Rules {
    pub fn add<C: Component + Clone>(
        &mut self,
        extras_key: Option<&str>,
        rule: impl Fn(&Node) -> Result<Option<C>> + Send + Sync + 'static,
    ) {
        let apply = Box::new(move |node: &Node, slot, columns: &mut Columns| {
            if let Some(component) = rule(node)? {
                columns.put(slot, component);
            }
            Ok(())
        });
        let extras_key = extras_key.map(str::to_owned);
        let rule = Rule { apply, component_type: TypeId::of::<C>(), extras_key };
        Arc::make_mut(&mut self.0).push(Arc::new(rule));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn apply(
        &self,
        node: &Node,
        slot: u32,
        columns: &mut Columns,
        warnings: &mut Vec<String>,
    ) {
        let errors = self.0.iter().filter_map(|rule| (rule.apply)(node, slot, columns).err());
        warnings.extend(errors.map(|error| format!("node {:?}: extras: {error}", node.name)));
    }

    /// Whether the rules for a component see any difference between two versions of a node. The
    /// components themselves cannot be compared. Indices do not count, as any export shifts them.
    pub fn input_differs(&self, component_type: TypeId, old: &Node, new: &Node) -> bool {
        let without_indices = |node: &Node| {
            let zero = |index: Option<usize>| index.map(|_| 0);
            Node {
                parent: zero(node.parent),
                mesh: zero(node.mesh),
                skin: zero(node.skin),
                detail: node.detail.map(|detail| DetailLevel { group: 0, ..detail }),
                ..node.clone()
            }
        };
        let mut rules = self.0.iter().filter(|rule| rule.component_type == component_type);
        rules.any(|rule| match &rule.extras_key {
            Some(key) => old.extras.get::<serde_json::Value>(key) != new.extras.get(key),
            None => without_indices(old) != without_indices(new),
        })
    }
}
