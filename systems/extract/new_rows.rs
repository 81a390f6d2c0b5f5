//! Giving rows to many new entities that draw the same mesh.

use hecs::Entity;

use super::{
    rows::{MatrixRow, RowStyle},
    tables::{Draw, Tables, new_mesh},
};
use crate::base::pose::Transform64;
use crate::platform::simd::{Simd, prefetch_room};
use crate::prefab::components::ShadedGeometry;

/// A mesh with no skin and no morph weights.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct RigidMesh {
    /// As [`Draw::slot`].
    pub slot: u32,
    pub shaded: ShadedGeometry,
    pub style: RowStyle,
}

impl Tables {
    /// Gives each of `entities` the rows of `mesh`, and tells `note` its transform row.
    #[inline(always)]
    pub(super) fn add_rigid(
        &mut self,
        simd: impl Simd,
        mesh: RigidMesh,
        mut entities: &[(Entity, &Transform64)],
        mut note: impl FnMut(Entity, u32),
    ) {
        let RigidMesh { slot, shaded, style } = mesh;
        let draw = |entity, row| Draw { entity, row, slot, shaded, skin: None };
        // Gaps are filled a row at a time, and the rest is appended a column at a time.
        while let [(entity, pose), rest @ ..] = entities
            && (rest.is_empty() || self.find_free() < self.mesh_rows.len())
        {
            let row = self.add_transform();
            self.set_first_pose(simd, row, pose);
            self.add_mesh(draw(*entity, row), style);
            note(*entity, row);
            entities = rest;
        }
        if entities.is_empty() {
            return;
        }
        let (first, first_mesh) = (self.mesh_rows.len() as u32, self.draws.len() as u32);
        let count = entities.len() as u32;
        self.mesh_rows.extend(first_mesh..first_mesh + count);
        self.append_poses(simd, entities);
        let rows = entities.iter().zip(first..first + count);
        self.draws.extend(rows.clone().map(|(&(entity, _), row)| draw(entity, row)));
        self.layers.extend(entities.iter().map(|_| style.layers));
        let mirrors = self.mirrors[first as usize..].iter().zip(first..first + count);
        self.meshes.extend(mirrors.map(|(&mirrors, row)| new_mesh(row, shaded, style, mirrors)));
        // The next batch of a burst would wait for each of these in turn.
        prefetch_room(&self.transforms, entities.len());
        prefetch_room(&self.draws, entities.len());
        prefetch_room(&self.meshes, entities.len());
        rows.for_each(|(&(entity, _), row)| note(entity, row));
    }

    /// Like [`set_pose`](Self::set_pose), for a row that has no mesh yet.
    #[inline(always)]
    fn set_first_pose(&mut self, simd: impl Simd, row: u32, pose: &Transform64) {
        if self.has_index() {
            return self.set_pose_with(simd, row, pose);
        }
        let new = MatrixRow::rows_of(simd, pose, self.offset(simd));
        self.transforms.unmarked_mut()[row as usize] = bytemuck::cast(new);
        self.transforms.mark(row as usize);
        self.mirrors[row as usize] = pose.matrix3.determinant() < 0.0;
    }

    /// Adds a row for each at the table's end.
    #[inline(always)]
    fn append_poses(&mut self, simd: impl Simd, entities: &[(Entity, &Transform64)]) {
        let (first, offset) = (self.transforms.len(), self.offset(simd));
        self.transforms.extend(entities.iter().map(|_| MatrixRow([[0.0; 4]; 3])));
        self.mirrors.resize(self.transforms.len(), false);
        let rows =
            self.transforms.unmarked_mut()[first..].iter_mut().zip(&mut self.mirrors[first..]);
        for ((row, mirrors), (_, pose)) in rows.zip(entities) {
            *row = bytemuck::cast(MatrixRow::rows_of(simd, pose, offset));
            *mirrors = pose.matrix3.determinant() < 0.0;
        }
        if self.has_index() {
            for (row, (_, pose)) in (first as u32..).zip(entities) {
                self.keep_translation(row, &pose.translation);
            }
        }
    }
}
