//! Asking the rules which models they nest, without compiling a prefab.

use super::{columns::Columns, components::SGMesh, rules::Rules};
use crate::scene::Node;

impl Rules {
    /// The models that the rules nest in any of `nodes`.
    pub fn nested_models(&self, nodes: &[Node]) -> Vec<SGMesh> {
        let mut columns = Columns::default();
        for (slot, node) in (0..).zip(nodes) {
            self.apply(node, slot, &mut columns, &mut Vec::new());
        }
        columns.of::<SGMesh>().map(|(_, mesh)| mesh.clone()).collect()
    }
}
