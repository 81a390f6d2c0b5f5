//! Collision shapes that are made from a file's meshes, each of them once.

use std::sync::Arc;

use glam::Affine3A;
use smallvec::SmallVec;

use crate::base::{budget::Budget, error::Result, hash::FastMap};
use crate::geometry::collision::CollisionMesh;
use crate::scene::{Collider, Geometry, Mesh};

/// What to make of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fit {
    Triangles,
    Hull,
    /// A hull around each connected piece.
    HullOfEachPiece,
    /// The box around it, along the axes.
    Bounds,
    /// For a mesh that is a box at any angle.
    Box,
    Sphere,
    Capsule,
}

type Geometries = SmallVec<[Arc<Geometry>; 2]>;
/// A fit, and the address of each geometry.
type Key = (Fit, SmallVec<[usize; 2]>);

#[derive(Default)]
pub(crate) struct MeshShapes {
    /// The geometry is kept, so that no other takes its address.
    made: FastMap<Key, (Geometries, Vec<Collider>)>,
}

impl MeshShapes {
    /// Colliders with default settings for one mesh; none if it has no triangles.
    pub fn fit<'a>(
        &mut self,
        fit: Fit,
        geometries: impl IntoIterator<Item = &'a Arc<Geometry>>,
        budget: &Budget,
    ) -> Result<Vec<Collider>> {
        let geometries: Geometries = geometries.into_iter().cloned().collect();
        let key = (fit, geometries.iter().map(|it| Arc::as_ptr(it).addr()).collect());
        if !self.made.contains_key(&key) {
            let mut mesh = CollisionMesh::default();
            for geometry in &geometries {
                add_within_budget(&mut mesh, geometry, Affine3A::IDENTITY, budget)?;
            }
            self.made.insert(key.clone(), (geometries, fit.apply(mesh)));
        }
        let colliders = &self.made[&key].1;
        budget.spend(1, size_of_val(&**colliders) + size_of_val(&*key.1))?;
        Ok(colliders.clone())
    }

    pub fn fit_mesh(&mut self, fit: Fit, mesh: &Mesh, budget: &Budget) -> Result<Vec<Collider>> {
        self.fit(fit, mesh.primitives.iter().map(|primitive| &primitive.geometry), budget)
    }
}

/// Adds `geometry` to `mesh`, and counts what that takes.
pub(crate) fn add_within_budget(
    mesh: &mut CollisionMesh,
    geometry: &Geometry,
    pose: Affine3A,
    budget: &Budget,
) -> Result<()> {
    budget.spend(1, 16 + 4 * geometry.corners().len() + size_of_val(geometry.positions()))?;
    mesh.add_geometry(geometry, pose);
    Ok(())
}

impl Fit {
    pub fn apply(self, mesh: CollisionMesh) -> Vec<Collider> {
        let collider = match self {
            Self::Triangles => mesh.into_triangles().map(Collider::new),
            Self::Hull => mesh.into_hull().map(Collider::new),
            Self::HullOfEachPiece => return mesh.into_hulls().map(Collider::new).collect(),
            Self::Bounds => mesh.aligned_box(),
            Self::Box => mesh.turned_box(),
            Self::Sphere => mesh.sphere(),
            Self::Capsule => mesh.capsule(),
        };
        collider.into_iter().collect()
    }
}
