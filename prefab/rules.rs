//! The user's ways of turning nodes into components.

use std::sync::Arc;

use hecs::Component;
use parking_lot::RwLock;

use super::columns::Columns;
use crate::base::error::Result;
use crate::scene::Node;

type Rule = Arc<dyn Fn(&Node, u32, &mut Columns) -> Result<()> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Rules(Vec<Rule>);

pub(crate) type SharedRules = Arc<RwLock<Rules>>;

impl Rules {
    pub fn add<C: Component + Clone>(
        &mut self,
        rule: impl Fn(&Node) -> Result<Option<C>> + Send + Sync + 'static,
    ) {
        self.0.push(Arc::new(move |node, slot, columns| {
            rule(node)?.into_iter().for_each(|component| columns.put(slot, component));
            Ok(())
        }));
    }

    pub(super) fn apply(
        &self,
        node: &Node,
        slot: u32,
        columns: &mut Columns,
        warnings: &mut Vec<String>,
    ) {
        let errors = self.0.iter().filter_map(|rule| rule(node, slot, columns).err());
        warnings.extend(errors.map(|error| format!("node {:?}: extras: {error}", node.name)));
    }
}
