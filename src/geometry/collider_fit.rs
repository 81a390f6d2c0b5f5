//! Colliders that are fitted to meshes, one at a time or by rules.

use std::sync::Arc;

use glam::{Vec3, Vec3Swizzles};

use crate::base::{budget::Budget, error::Result, hash::FastMap, limits::Limits, pose::LocalPose};
use crate::scene::{Collider, ColliderFit, ColliderRule, ColliderShape, Geometry, SceneBundle};

impl Collider {
    /// A solid collider around the triangles of `geometries`, in their space. It has its own copy of
    /// what it needs. `None` if they have no triangle, as after `drop_cpu_copy`.
    pub fn fitted<'a>(
        fit: ColliderFit,
        geometries: impl IntoIterator<Item = &'a Geometry>,
    ) -> Option<Self> {
        match fit {
            ColliderFit::Nothing => return None,
            ColliderFit::TriangleMesh => {
                return ColliderShape::triangles_of(geometries).map(Self::new);
            }
            ColliderFit::ConvexHull => return ColliderShape::hull_of(geometries).map(Self::new),
            _ => {}
        }
        let mut corners = Vec::new();
        for geometry in geometries {
            let positions = geometry.positions();
            let used = geometry.triangles().flatten().filter_map(|at| positions.get(at as usize));
            corners.extend(used.map(|&corner| Vec3::from(corner)));
        }
        let min = corners.iter().copied().reduce(Vec3::min)?;
        let max = corners.iter().copied().reduce(Vec3::max)?;
        let (center, half_extents) = (min.midpoint(max), (max - min) / 2.0);
        let largest = |measure: &dyn Fn(Vec3) -> f32| {
            corners.iter().map(|&corner| measure(corner - center)).fold(0.0, f32::max)
        };
        let shape = match fit {
            ColliderFit::Sphere => ColliderShape::Sphere { radius: largest(&Vec3::length) },
            ColliderFit::Cylinder => ColliderShape::Cylinder {
                radius: largest(&|point| point.xz().length()),
                half_height: half_extents.y,
            },
            ColliderFit::Capsule => {
                let radius = largest(&|point| point.xz().length());
                let cap_height =
                    |point: Vec3| (radius * radius - point.xz().length_squared()).max(0.0).sqrt();
                let half_height = largest(&|point| point.y.abs() - cap_height(point));
                ColliderShape::Capsule { radius, half_height }
            }
            _ => ColliderShape::Box { half_extents },
        };
        let offset = LocalPose { translation: center.as_dvec3(), ..LocalPose::IDENTITY };
        Some(Self::new(shape).with_offset(offset))
    }
}

impl SceneBundle {
    /// Gives its nodes the colliders that `rules` make from their meshes. Nodes with the same
    /// geometry share one shape. For a loaded model, list the rules in its
    /// [`ModelSettings`](crate::scene::ModelSettings) instead.
    ///
    /// # Errors
    /// [`TooLarge`](crate::ErrorKind::TooLarge) if the shapes would be past the default [`Limits`].
    pub fn add_colliders(&mut self, rules: &[ColliderRule]) -> Result<()> {
        self.add_colliders_within(rules, &Budget::new(Limits::default()))
    }

    pub(crate) fn add_colliders_within(
        &mut self,
        rules: &[ColliderRule],
        budget: &Budget,
    ) -> Result<()> {
        /// The most that a shape takes for a corner of a triangle: a position and an index.
        const BYTES_PER_CORNER: usize = 16;

        let mut by_mesh = FastMap::<_, Result<Option<Collider>>>::default();
        let mut by_geometry = FastMap::<_, Result<Option<Collider>>>::default();
        for node in &mut self.nodes {
            let Some(rule) = rules.iter().find(|rule| rule.matches(&node.name)) else { continue };
            let Some((index, mesh)) = node.mesh.and_then(|at| Some((at, self.meshes.get(at)?)))
            else {
                continue;
            };
            if node.skin.is_some() || node.is_coarser_level() {
                continue;
            }
            if node.colliders.is_empty() && rule.fit != ColliderFit::Nothing {
                let fitted = by_mesh.entry((index, rule.fit)).or_insert_with(|| {
                    let geometries = mesh.primitives.iter().map(|primitive| &primitive.geometry);
                    let addresses: Vec<_> = geometries.clone().map(Arc::as_ptr).collect();
                    let fitted = by_geometry.entry((addresses, rule.fit)).or_insert_with(|| {
                        let corners: usize = geometries.clone().map(|it| it.corners().len()).sum();
                        budget.spend(corners, BYTES_PER_CORNER)?;
                        Ok(Collider::fitted(rule.fit, geometries.map(|geometry| &**geometry)))
                    });
                    fitted.clone()
                });
                let in_layers = |it: Collider| it.with_layers(rule.layers, rule.mask);
                node.colliders
                    .extend(fitted.clone()?.map(|it| in_layers(it).with_trigger(rule.trigger)));
            }
            if !rule.keep_mesh {
                node.mesh = None;
                node.weights.clear();
            }
        }
        Ok(())
    }
}
