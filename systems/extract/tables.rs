//! The tables, and the bookkeeping that keeps their rows pointing at each other.

use std::fmt;

use glam::DVec3;
use hecs::Entity;
use smallvec::SmallVec;

use super::{
    rows::{MatrixRow, MeshRow, RowStyle},
    skeleton_set::{Skeleton, SkeletonSet},
    space::Space,
    steps::Steps,
    table::Table,
};
use crate::base::hash::FastMap;
use crate::prefab::components::{MeshSkin, ShadedGeometry};
use crate::scene::{Material, instance_data::InstanceData};
use crate::store::AssetId;

/// In place of a transform row.
pub(super) const NO_ROW: u32 = u32::MAX;
/// In place of a mesh row.
const NOT_DRAWN: u32 = u32::MAX;
/// In place of a mesh row, for a transform row that nothing uses.
const FREE: u32 = u32::MAX - 1;

/// What a world draws, as flat arrays. [`tables`](super::tables) returns it.
///
/// Only [`meshes`](Self::meshes) and [`layers`](Self::layers) are packed. In the others a row stays where it is for as long as
/// it is in use, and the rows that no mesh names may be left over from earlier.
pub struct Tables {
    /// The world pose, relative to the [origin](Self::origin), of each entity that is drawn, and of
    /// the placement of each skin.
    pub transforms: Table<MatrixRow>,
    /// A row for each entity that is drawn, in no order. The last takes the place of one that goes.
    pub meshes: Table<MeshRow>,
    /// For each skin of each placement, the matrices from the mesh's space to the placement's.
    pub joints: Table<MatrixRow>,
    /// The weights of each morphed mesh.
    pub weights: Table<f32>,
    /// The [render layers](crate::scene::DrawFlags::layers) of each row of [`meshes`](Self::meshes).
    pub layers: Table<u32>,
    /// The default, and then a row for each entity that has the component. [`MeshRow::instance`]
    /// names a mesh's.
    pub instances: Table<InstanceData>,
    pub(super) origin: DVec3,
    /// Whether the meshes of coarser authored levels have rows.
    pub(super) has_coarser_levels: bool,
    /// By mesh row.
    pub(super) draws: Vec<Draw>,
    /// The mesh row of each transform row.
    pub(super) mesh_rows: Vec<u32>,
    /// The translation of each transform row in the world. `None` until the spatial index starts.
    pub(super) translations: Option<Vec<DVec3>>,
    /// Empty until the spatial index starts.
    pub(super) steps: Steps,
    /// Whether the pose of each transform row mirrors.
    pub(super) mirrors: Vec<bool>,
    /// No transform row before this one is free.
    first_free: usize,
    /// The entity whose `MorphWeights` each morphed transform row uses.
    pub(super) morphed: FastMap<u32, Entity>,
    pub(super) skeletons: SkeletonSet,
    joint_space: Space,
    weight_space: Space,
}

/// What a mesh row was made from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Draw {
    pub entity: Entity,
    /// The entity's own transform row.
    pub row: u32,
    /// In its flat placement; [`NO_SLOT`](crate::prefab::tree::NO_SLOT) for an entity that draws itself.
    pub slot: u32,
    pub shaded: ShadedGeometry,
    pub skin: Option<MeshSkin>,
}

#[inline(always)]
pub(super) fn new_mesh(
    transform: u32,
    shaded: ShadedGeometry,
    style: RowStyle,
    mirrors: bool,
) -> MeshRow {
    MeshRow {
        transform,
        geometry: shaded.geometry.index(),
        material: shaded.material.index(),
        flags: style.flags | if mirrors { MeshRow::MIRRORED } else { 0 },
        ..MeshRow::default()
    }
}

impl Tables {
    /// The point of the world that the transforms are relative to, as of the last extract stage.
    /// Subtract it from your camera's position.
    pub fn origin(&self) -> DVec3 {
        self.origin
    }

    /// The entity that a row of [`meshes`](Self::meshes) draws, as for picking. For a flat placement,
    /// that is the placement.
    pub fn entity(&self, mesh_row: usize) -> Option<Entity> {
        self.draws.get(mesh_row).map(|draw| draw.entity)
    }

    pub(super) fn new() -> Self {
        let mut instances = Table::new();
        instances.push(InstanceData::DEFAULT);
        Self {
            layers: Table::new(),
            instances,
            has_coarser_levels: false,
            transforms: Table::new(),
            meshes: Table::new(),
            joints: Table::new(),
            weights: Table::new(),
            origin: DVec3::ZERO,
            draws: Vec::new(),
            mesh_rows: Vec::new(),
            translations: None,
            steps: Steps::default(),
            morphed: FastMap::default(),
            skeletons: SkeletonSet::default(),
            mirrors: Vec::new(),
            first_free: 0,
            joint_space: Space::default(),
            weight_space: Space::default(),
        }
    }

    /// The lowest free transform row, or the table's length.
    #[inline(always)]
    pub(super) fn find_free(&mut self) -> usize {
        let taken = self.mesh_rows[self.first_free..].iter().take_while(|&&mesh| mesh != FREE);
        self.first_free += taken.count();
        self.first_free
    }

    /// The lowest free row, so that the table stays short.
    #[inline(always)]
    pub(super) fn add_transform(&mut self) -> u32 {
        let row = self.find_free();
        self.first_free = row + 1;
        if row == self.mesh_rows.len() {
            self.mesh_rows.push(NOT_DRAWN);
            self.mirrors.push(false);
            self.transforms.push(MatrixRow([[0.0; 4]; 3]));
        } else {
            self.mesh_rows[row] = NOT_DRAWN;
        }
        row as u32
    }

    /// Also removes its mesh.
    #[inline]
    pub(super) fn remove_transform(&mut self, row: u32) {
        self.free_transform(row);
        self.trim_transforms();
    }

    /// Like [`remove_transform`](Self::remove_transform), for a caller that trims once at the end.
    #[inline(always)]
    pub(super) fn free_transform(&mut self, row: u32) {
        self.undraw(row);
        self.mesh_rows[row as usize] = FREE;
        self.first_free = self.first_free.min(row as usize);
    }

    /// Drops the free rows at the table's end.
    #[inline]
    pub(super) fn trim_transforms(&mut self) {
        let unused = self.mesh_rows.iter().rev().take_while(|&&mesh| mesh == FREE).count();
        let length = self.mesh_rows.len() - unused;
        self.first_free = self.first_free.min(length);
        self.mesh_rows.truncate(length);
        self.mirrors.truncate(length);
        self.transforms.truncate(length);
    }

    /// Notes whether the pose of a transform row mirrors.
    #[inline(always)]
    pub(super) fn set_mirroring(&mut self, row: u32, mirrors: bool) {
        if std::mem::replace(&mut self.mirrors[row as usize], mirrors) != mirrors {
            self.update_mirroring(row);
        }
    }

    /// Sets the flags and layers of the mesh of a transform row, which must have one.
    #[inline]
    pub(super) fn set_style(&mut self, row: u32, style: RowStyle) {
        let index = self.mesh_rows[row as usize];
        let mesh = self.meshes[index as usize];
        let flags = mesh.flags & MeshRow::MIRRORED | style.flags;
        self.meshes.set(index, MeshRow { flags, ..mesh });
        if self.layers.set(index, style.layers) {
            // The spatial index watches only the mesh rows.
            self.meshes.mark(index as usize);
        }
    }

    /// Sets the material of the mesh of a transform row, which must have one.
    pub(super) fn set_material(&mut self, row: u32, material: AssetId<Material>) {
        let index = self.mesh_rows[row as usize] as usize;
        if std::mem::replace(&mut self.draws[index].shaded.material, material) != material {
            self.meshes.mark(index);
            self.edit_mesh(row, |mesh| mesh.material = material.index());
        }
    }

    #[cold]
    fn update_mirroring(&mut self, row: u32) {
        self.edit_mesh(row, |_| {});
    }

    /// Changes the mesh of a transform row, if it has one, and sees whether that is mirrored now.
    #[inline]
    fn edit_mesh(&mut self, row: u32, edit: impl FnOnce(&mut MeshRow)) {
        let index = self.mesh_rows[row as usize];
        let Some(mut mesh) = self.meshes.get(index as usize).copied() else { return };
        edit(&mut mesh);
        // A mesh whose skin has just changed still names the rows of the old one.
        let joint = self.joints.get(mesh.first_joint as usize).filter(|_| mesh.joint_count > 0);
        let mirrored = self.mirrors.get(mesh.transform as usize).is_some_and(|&it| it)
            != joint.is_some_and(MatrixRow::mirrors);
        mesh.flags = mesh.flags & !MeshRow::MIRRORED | if mirrored { MeshRow::MIRRORED } else { 0 };
        self.meshes.set(index, mesh);
    }

    /// Adds or updates the mesh of `draw.row`, whose weights are those of the entity `morphed_by`.
    #[inline]
    pub(super) fn draw(&mut self, draw: Draw, style: RowStyle, morphed_by: Option<Entity>) {
        match self.mesh_rows[draw.row as usize] {
            NOT_DRAWN => self.add_mesh(draw, style),
            index => self.update_mesh(index, draw, style, morphed_by.is_some()),
        }
        if let Some(owner) = morphed_by {
            self.morphed.insert(draw.row, owner);
        }
    }

    #[inline(always)]
    pub(super) fn add_mesh(&mut self, draw: Draw, style: RowStyle) {
        self.mesh_rows[draw.row as usize] = self.draws.len() as u32;
        self.draws.push(draw);
        self.layers.push(style.layers);
        self.meshes.push(new_mesh(draw.row, draw.shaded, style, self.mirrors[draw.row as usize]));
        if draw.skin.is_some() {
            self.change_skin(draw.row, None, draw.skin);
        }
    }

    fn update_mesh(&mut self, index: u32, draw: Draw, style: RowStyle, is_morphed: bool) {
        let (row, before) = (draw.row, std::mem::replace(&mut self.draws[index as usize], draw));
        self.set_style(row, style);
        if before != draw {
            // The row may stay the same, and the spatial index still needs to see whose it is.
            self.meshes.mark(index as usize);
            self.change_skin(row, before.skin, draw.skin);
            self.edit_mesh(row, |mesh| {
                mesh.geometry = draw.shaded.geometry.index();
                mesh.material = draw.shaded.material.index();
                if draw.skin.is_none() {
                    mesh.transform = row;
                    mesh.first_joint = 0;
                    mesh.joint_count = 0;
                }
            });
        }
        if !is_morphed {
            self.unmorph(row);
        }
    }

    /// Removes the mesh of a transform row, if it has one.
    #[inline(always)]
    fn undraw(&mut self, row: u32) {
        let index = self.mesh_rows[row as usize];
        if index == NOT_DRAWN {
            return;
        }
        if !self.weights.is_empty() || !self.morphed.is_empty() {
            self.unmorph(row);
        }
        let skin = self.draws[index as usize].skin;
        let last = self.draws.len() - 1;
        if index as usize != last {
            self.draws[index as usize] = self.draws[last];
            self.meshes.copy_row(last, index as usize);
            self.layers.copy_row(last, index as usize);
            self.mesh_rows[self.draws[last].row as usize] = index;
        }
        self.draws.truncate(last);
        self.meshes.truncate(last);
        self.layers.truncate(last);
        self.mesh_rows[row as usize] = NOT_DRAWN;
        if skin.is_some() {
            self.change_skin(row, skin, None);
        }
    }

    pub(super) fn set_weights(&mut self, row: u32, weights: &[f32]) {
        let mesh = self.meshes[self.mesh_rows[row as usize] as usize];
        let mut rows = mesh.first_weight..mesh.first_weight + mesh.weight_count;
        if rows.len() != weights.len() {
            self.weight_space.give_back(&mut self.weights, rows);
            rows = self.weight_space.take(&mut self.weights, weights.len());
            self.edit_mesh(row, |mesh| {
                mesh.first_weight = rows.start;
                mesh.weight_count = weights.len() as u32;
            });
        }
        for (index, &weight) in rows.zip(weights) {
            self.weights.set(index, weight);
        }
    }

    fn unmorph(&mut self, row: u32) {
        if !self.morphed.is_empty() {
            self.morphed.remove(&row);
        }
        if self.meshes[self.mesh_rows[row as usize] as usize].weight_count > 0 {
            self.set_weights(row, &[]);
        }
    }

    /// Moves a transform row from one skeleton's users to another's.
    fn change_skin(&mut self, row: u32, from: Option<MeshSkin>, to: Option<MeshSkin>) {
        if from == to {
            return;
        }
        if let Some(skin) = from {
            self.leave_skeleton(row, skin);
        }
        let Some(MeshSkin { skin, placement }) = to else { return };
        match self.skeletons.find(placement, skin) {
            Some(skeleton) => {
                skeleton.users.push(row);
                skeleton.given = None;
            }
            None => {
                let (transform, users) = (self.add_transform(), SmallVec::from_slice(&[row]));
                let skeleton = Skeleton { skin, transform, joints: 0..0, users, given: None };
                self.skeletons.add(placement, skeleton);
            }
        }
        self.skeletons.pose_again(placement);
    }

    fn leave_skeleton(&mut self, row: u32, MeshSkin { skin, placement }: MeshSkin) {
        let Some(Skeleton { users, .. }) = self.skeletons.find(placement, skin) else { return };
        if let Some(user) = users.iter().rposition(|&user| user == row) {
            users.swap_remove(user);
        }
        if users.is_empty()
            && let Some(unused) = self.skeletons.remove(placement, skin)
        {
            self.joint_space.give_back(&mut self.joints, unused.joints);
            self.remove_transform(unused.transform);
        }
    }

    /// Gives a skeleton this many rows of joints.
    pub(super) fn fit_joints(&mut self, skeleton: &mut Skeleton, count: usize) {
        if skeleton.joints.len() != count {
            self.joint_space.give_back(&mut self.joints, skeleton.joints.clone());
            skeleton.joints = self.joint_space.take(&mut self.joints, count);
        }
    }

    /// If the meshes of a posed skeleton need no writing, as long as its first joint mirrors or not
    /// as it did, whether it did.
    #[inline]
    pub(super) fn settled_mirroring(&self, skeleton: &Skeleton) -> Option<bool> {
        let (is_posed, joints, mirrors) = skeleton.given.as_ref()?;
        (*is_posed && *joints == skeleton.joints)
            .then(|| *mirrors != self.mirrors[skeleton.transform as usize])
    }

    /// Writes the meshes of a skeleton that has just been computed. Unless it `is_posed`, as when
    /// its placement is gone, each is drawn at its own pose.
    pub(super) fn point_users_at(&mut self, skeleton: &mut Skeleton, is_posed: bool) {
        let joints = &self.joints[skeleton.joints.start as usize..skeleton.joints.end as usize];
        let mirrors = self.mirrors[skeleton.transform as usize]
            != joints.first().is_some_and(MatrixRow::mirrors);
        let given = Some((is_posed, skeleton.joints.clone(), mirrors));
        if skeleton.given == given {
            return;
        }
        skeleton.given = given;
        for &user in &skeleton.users {
            self.edit_mesh(user, |mesh| {
                mesh.transform = if is_posed { skeleton.transform } else { user };
                mesh.first_joint = skeleton.joints.start;
                mesh.joint_count = skeleton.joints.len() as u32;
            });
        }
    }
}

impl fmt::Debug for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tables").field("meshes", &self.meshes.len()).finish_non_exhaustive()
    }
}
