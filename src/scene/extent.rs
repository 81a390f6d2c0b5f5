//! Boxes that hold a geometry's vertices in any pose.

use crate::base::bounds::Aabb;

/// Where one geometry's vertices can lie in its own space, with morph weights from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Extent {
    pub all: Option<Aabb>,
    /// Each joint that pulls on any vertices, with those.
    pub by_joint: Vec<(usize, Aabb)>,
    /// Those that no joint pulls on.
    pub unweighted: Option<Aabb>,
    pub skinnable: bool,
}

pub(crate) fn grow(bounds: &mut Option<Aabb>, by: Aabb) {
    *bounds = Some(bounds.map_or(by, |bounds| bounds.union(by)));
}
