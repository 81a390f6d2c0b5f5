use serde::{Deserialize, Serialize};

/// Gives a collider to each node that matches it, made from the node's mesh. List rules in
/// [`ModelSettings`](super::ModelSettings), or call [`SceneBundle::add_colliders`](super::SceneBundle::add_colliders).
///
/// A node takes the first rule that matches. Rules pass over nodes that have colliders already, are
/// skinned, or are a coarser level of detail.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// let settings = ModelSettings::default()
///     .with_collider_rule(ColliderRule::new("*_proxy", ColliderFit::ConvexHull).without_mesh())
///     .with_collider_rule(ColliderRule::new("*", ColliderFit::TriangleMesh));
/// let level = SGMesh::new("level.glb").with_settings(&settings);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ColliderRule {
    /// The names of the nodes. A `*` stands for any text. Default: `*`.
    pub nodes: String,
    /// The shape to make. Default: [`TriangleMesh`](ColliderFit::TriangleMesh).
    pub fit: ColliderFit,
    /// As [`Collider::layers`](super::Collider::layers). Default: 1.
    pub layers: u32,
    /// As [`Collider::mask`](super::Collider::mask). Default: all.
    pub mask: u32,
    /// As [`Collider::trigger`](super::Collider::trigger). Default: `false`.
    pub trigger: bool,
    /// With `false`, the node loses its mesh, and only collides. Default: `true`.
    pub keep_mesh: bool,
}

/// The shape that is made from a mesh. Each holds all of the mesh's triangles, as they are with no morph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ColliderFit {
    /// The smallest box along the node's axes.
    Box,
    /// A sphere about the centre of that box.
    Sphere,
    /// A capsule along the node's Y axis, through that centre.
    Capsule,
    /// A cylinder along the node's Y axis, through that centre.
    Cylinder,
    /// The convex hull.
    ConvexHull,
    /// The triangles themselves.
    TriangleMesh,
    /// None, so that later rules pass over the node.
    Nothing,
}

impl ColliderRule {
    /// A solid collider of this `fit`, for the nodes whose names match `nodes`.
    pub fn new(nodes: impl Into<String>, fit: ColliderFit) -> Self {
        Self {
            nodes: nodes.into(),
            fit,
            layers: 1,
            mask: u32::MAX,
            trigger: false,
            keep_mesh: true,
        }
    }

    /// This rule, for colliders in `layers` that collide with those of `mask`.
    #[must_use]
    pub fn with_layers(self, layers: u32, mask: u32) -> Self {
        Self { layers, mask, ..self }
    }

    /// This rule, for triggers or for solids.
    #[must_use]
    pub fn with_trigger(self, trigger: bool) -> Self {
        Self { trigger, ..self }
    }

    /// This rule, for meshes that are only there to collide with, and are not to be drawn.
    #[must_use]
    pub fn without_mesh(self) -> Self {
        Self { keep_mesh: false, ..self }
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        let Some((start, others)) = self.nodes.split_once('*') else { return self.nodes == name };
        let (middle, end) = others.rsplit_once('*').unwrap_or(("", others));
        let between = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        between.is_some_and(|between| {
            middle
                .split('*')
                .try_fold(between, |rest, part| Some(rest.split_once(part)?.1))
                .is_some()
        })
    }
}

impl Default for ColliderRule {
    fn default() -> Self {
        Self::new("*", ColliderFit::TriangleMesh)
    }
}
