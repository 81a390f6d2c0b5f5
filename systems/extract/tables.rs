//! The tables, and the books that keep their rows pointing at each other.

use std::{fmt, ops::Range};

use glam::{DAffine3, DVec3};
use hecs::Entity;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    rows::{MatrixRow, MeshRow},
    space::Space,
    table::Table,
};
use crate::prefab::components::{MeshSkin, ShadedGeometry};
use crate::scene::Skin;
use crate::store::AssetId;

/// In place of a mesh row.
const NOT_DRAWN: u32 = u32::MAX;

/// What a world draws, as four flat arrays. [`tables`](super::tables) returns it.
///
/// Only [`meshes`](Self::meshes) is packed. In the others a row stays where it is for as long as
/// it is in use, and the rows that no mesh names may be left over from earlier.
pub struct Tables {
    /// The world pose, relative to the [origin](Self::origin), of each placement, each of its
    /// nodes, and each entity of your own that is drawn.
    pub transforms: Table<MatrixRow>,
    /// A row for each entity that is drawn, in no order. The last takes the place of one that goes.
    pub meshes: Table<MeshRow>,
    /// For each skin of each placement, the matrices from the mesh's space to the placement's.
    pub joints: Table<MatrixRow>,
    /// The weights of each morphed mesh.
    pub weights: Table<f32>,
    pub(super) origin: DVec3,
    /// By mesh row.
    pub(super) draws: Vec<Draw>,
    /// The mesh row of each transform row.
    mesh_rows: Vec<u32>,
    /// The entity whose `MorphWeights` each morphed transform row uses.
    pub(super) morphed: FxHashMap<u32, Entity>,
    /// By placement.
    pub(super) skeletons: FxHashMap<Entity, SmallVec<[Skeleton; 1]>>,
    /// The placements that have a skeleton to compute.
    pub(super) unposed: Vec<Entity>,
    transform_space: Space,
    pub(super) joint_space: Space,
    weight_space: Space,
}

/// What a mesh row was made from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Draw {
    pub entity: Entity,
    /// `None` for an entity of the user's.
    pub placement: Option<Entity>,
    /// The entity's own transform row.
    pub row: u32,
    pub shaded: ShadedGeometry,
    pub skin: Option<MeshSkin>,
}

/// One skin of one placement.
pub(super) struct Skeleton {
    pub skin: AssetId<Skin>,
    pub joints: Range<u32>,
    /// The transform rows of the entities that it poses.
    pub users: SmallVec<[u32; 4]>,
    pub stale: bool,
}

impl Tables {
    /// The point of the world that the transforms are relative to, as of the last extract stage.
    /// Subtract it from your camera's position.
    pub fn origin(&self) -> DVec3 {
        self.origin
    }

    /// The entity that a row of [`meshes`](Self::meshes) draws, as for picking.
    pub fn entity(&self, mesh_row: usize) -> Option<Entity> {
        self.draws.get(mesh_row).map(|draw| draw.entity)
    }

    pub(super) fn new(origin: DVec3) -> Self {
        Self {
            transforms: Table::new(),
            meshes: Table::new(),
            joints: Table::new(),
            weights: Table::new(),
            origin,
            draws: Vec::new(),
            mesh_rows: Vec::new(),
            morphed: FxHashMap::default(),
            skeletons: FxHashMap::default(),
            unposed: Vec::new(),
            transform_space: Space::default(),
            joint_space: Space::default(),
            weight_space: Space::default(),
        }
    }

    pub(super) fn add_transforms(&mut self, count: usize) -> Range<u32> {
        let rows = self.transform_space.take(&mut self.transforms, count);
        self.mesh_rows.resize(self.transforms.len(), NOT_DRAWN);
        rows
    }

    /// Also removes their meshes.
    pub(super) fn remove_transforms(&mut self, rows: Range<u32>) {
        rows.clone().rev().for_each(|row| self.undraw(row));
        self.transform_space.give_back(&mut self.transforms, rows);
    }

    #[inline]
    pub(super) fn set_pose(&mut self, row: u32, pose: &DAffine3) {
        if self.transforms.set(row, MatrixRow::new(pose, self.origin)) {
            self.edit_mesh(row, |_| {});
        }
    }

    /// Changes the mesh of a transform row, if it has one, and sees whether that is mirrored now.
    #[inline]
    pub(super) fn edit_mesh(&mut self, row: u32, edit: impl FnOnce(&mut MeshRow)) {
        let index = self.mesh_rows[row as usize];
        let Some(mut mesh) = self.meshes.get(index as usize).copied() else { return };
        edit(&mut mesh);
        // A skinned mesh may still name the row of a placement that has just gone.
        let mirrors =
            |table: &[MatrixRow], row: u32| table.get(row as usize).is_some_and(MatrixRow::mirrors);
        let mirrored = mirrors(&self.transforms, mesh.transform)
            != (mesh.joint_count > 0 && mirrors(&self.joints, mesh.first_joint));
        mesh.flags = if mirrored { MeshRow::MIRRORED } else { 0 };
        self.meshes.set(index, mesh);
    }

    /// Adds or updates the mesh of `draw.row`, whose weights are those of the entity `morphed_by`.
    pub(super) fn draw(&mut self, draw: Draw, morphed_by: Option<Entity>) {
        let (row, mut index) = (draw.row, self.mesh_rows[draw.row as usize]);
        let before = self.draws.get(index as usize).copied();
        if before.is_none() {
            index = self.draws.len() as u32;
            self.mesh_rows[row as usize] = index;
            self.draws.push(draw);
            self.meshes.resize(index + 1);
        }
        if before != Some(draw) {
            self.draws[index as usize] = draw;
            self.change_skin(row, before.and_then(|before| before.skin), draw.skin);
            self.edit_mesh(row, |mesh| {
                mesh.geometry = draw.shaded.geometry.index();
                mesh.material = draw.shaded.material.index();
                if draw.skin.is_none() {
                    (mesh.transform, mesh.first_joint, mesh.joint_count) = (row, 0, 0);
                }
            });
        }
        match morphed_by {
            Some(owner) => drop(self.morphed.insert(row, owner)),
            None => self.unmorph(row),
        }
    }

    /// Removes the mesh of a transform row, if it has one.
    pub(super) fn undraw(&mut self, row: u32) {
        let index = self.mesh_rows[row as usize];
        if index == NOT_DRAWN {
            return;
        }
        self.unmorph(row);
        let gone = self.draws.swap_remove(index as usize);
        self.change_skin(row, gone.skin, None);
        self.mesh_rows[row as usize] = NOT_DRAWN;
        if let Some(moved) = self.draws.get(index as usize) {
            self.mesh_rows[moved.row as usize] = index;
            self.meshes.set(index, self.meshes[self.draws.len()]);
        }
        self.meshes.resize(self.draws.len() as u32);
    }

    pub(super) fn set_weights(&mut self, row: u32, weights: &[f32]) {
        let mesh = self.meshes[self.mesh_rows[row as usize] as usize];
        let mut rows = mesh.first_weight..mesh.first_weight + mesh.weight_count;
        if rows.len() != weights.len() {
            self.weight_space.give_back(&mut self.weights, rows);
            rows = self.weight_space.take(&mut self.weights, weights.len());
            let place = (rows.start, weights.len() as u32);
            self.edit_mesh(row, |mesh| (mesh.first_weight, mesh.weight_count) = place);
        }
        for (index, &weight) in rows.zip(weights) {
            self.weights.set(index, weight);
        }
    }

    fn unmorph(&mut self, row: u32) {
        if self.morphed.remove(&row).is_some() {
            self.set_weights(row, &[]);
        }
    }

    /// Moves a transform row from one skeleton's users to another's.
    fn change_skin(&mut self, row: u32, from: Option<MeshSkin>, to: Option<MeshSkin>) {
        if from == to {
            return;
        }
        if let Some(from) = from
            && let Some(skeletons) = self.skeletons.get_mut(&from.placement)
            && let Some(at) = skeletons.iter().position(|skeleton| skeleton.skin == from.skin)
        {
            let users = &mut skeletons[at].users;
            users.iter().rposition(|&user| user == row).map(|user| users.swap_remove(user));
            if users.is_empty() {
                self.joint_space.give_back(&mut self.joints, skeletons.swap_remove(at).joints);
            }
            if skeletons.is_empty() {
                self.skeletons.remove(&from.placement);
            }
        }
        let Some(MeshSkin { skin, placement }) = to else { return };
        let skeletons = self.skeletons.entry(placement).or_default();
        let at = skeletons.iter().position(|skeleton| skeleton.skin == skin).unwrap_or_else(|| {
            skeletons.push(Skeleton { skin, joints: 0..0, users: SmallVec::new(), stale: false });
            skeletons.len() - 1
        });
        skeletons[at].users.push(row);
        self.unpose(placement);
    }

    /// Has a placement's skeletons computed again.
    #[inline]
    pub(super) fn unpose(&mut self, placement: Entity) {
        let mut fresh = false;
        for skeleton in self.skeletons.get_mut(&placement).into_iter().flatten() {
            fresh |= !std::mem::replace(&mut skeleton.stale, true);
        }
        self.unposed.extend(fresh.then_some(placement));
    }
}

impl fmt::Debug for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tables").field("meshes", &self.meshes.len()).finish_non_exhaustive()
    }
}
