//! What the spatial index reads of the tables, beyond their public rows.

use glam::{DAffine3, DMat3, DVec3};
use hecs::{Entity, World};

use super::{
    row_set::RowSet,
    rows::{MatrixRow, MeshRow},
    steps::{Step, Steps},
    table::bits_differ,
    tables::Tables,
};
use crate::platform::simd::prefetch;
use crate::prefab::{
    components::{ShadedGeometry, TransformAttachment},
    instance::flat::FlatInstance,
    tree::NO_SLOT,
};
use crate::scene::{DetailLevel, DrawFlags};

/// The node of a model that a mesh row draws.
pub(in crate::systems) struct RowNode {
    pub placement: Entity,
    /// In the file.
    pub index: usize,
    pub detail: Option<DetailLevel>,
}

/// All of a mesh row that decides whether a view draws it, and in which batch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::systems) struct RowLook {
    pub shaded: ShadedGeometry,
    pub flags: DrawFlags,
    pub is_hidden: bool,
    pub is_mirrored: bool,
    pub is_coarser_level: bool,
    /// Whether it belongs to an authored level of detail, the finest included.
    pub is_authored_level: bool,
    /// Whether it is skinned or morphed.
    pub is_deformed: bool,
}

/// The rows of each table that have changed since the index last asked.
#[derive(Default)]
pub(in crate::systems) struct ChangedRows {
    pub transforms: RowSet,
    pub meshes: RowSet,
    pub joints: RowSet,
    pub weights: RowSet,
    /// Of the changed transforms.
    pub steps: Steps,
}

impl ChangedRows {
    pub fn is_clear(&self) -> bool {
        [&self.transforms, &self.meshes, &self.joints, &self.weights].map(RowSet::is_clear)
            == [true; 4]
    }
}

impl Tables {
    /// Replaces `changed`. It leaves the renderer's changes as they are. The first call gives only
    /// those that the renderer has not taken.
    pub(in crate::systems) fn take_changes_for_index(&mut self, changed: &mut ChangedRows) {
        self.transforms.take_changes_for_index(&mut changed.transforms);
        self.meshes.take_changes_for_index(&mut changed.meshes);
        self.joints.take_changes_for_index(&mut changed.joints);
        self.weights.take_changes_for_index(&mut changed.weights);
        changed.steps.clear();
        std::mem::swap(&mut changed.steps, &mut self.steps);
    }

    /// The pose of a transform row in the world, with its translation in full precision.
    #[inline]
    pub(in crate::systems) fn world_pose(&self, transform: u32) -> DAffine3 {
        let [x, y, z] = self.transforms[transform as usize].0;
        let column = |index: usize| DVec3::new(x[index].into(), y[index].into(), z[index].into());
        let matrix3 = DMat3::from_cols(column(0), column(1), column(2));
        let translation = self.translations().get(transform as usize).copied();
        DAffine3 { matrix3, translation: translation.unwrap_or(DVec3::NAN) }
    }

    /// By transform row. It ends with the last row that has had a pose.
    #[inline]
    pub(in crate::systems) fn translations(&self) -> &[DVec3] {
        self.translations.as_deref().unwrap_or(&[])
    }

    /// Starts loading what a write or a read of a row's pose touches.
    #[inline(always)]
    pub(in crate::systems) fn prefetch_pose(&self, transform: u32) {
        let row = transform as usize..=transform as usize;
        prefetch(self.transforms.get(row.clone()).unwrap_or(&[]));
        prefetch(self.translations().get(row).unwrap_or(&[]));
    }

    /// Keeps a translation in `f64`. A move that is too small to change
    /// the row, as far from the origin, counts as a change too.
    #[inline(always)]
    pub(super) fn keep_translation(&mut self, transform: u32, translation: &DVec3) {
        let kept = self.translations().get(transform as usize);
        if kept.is_none_or(|kept| bits_differ(kept, translation)) {
            self.note_translation(transform, translation);
        }
    }

    /// This and the next stay out of the loop that writes poses, in which most rows rest.
    #[inline(never)]
    fn note_translation(&mut self, transform: u32, &new: &DVec3) {
        let Some(translations) = &mut self.translations else { return };
        let row = transform as usize;
        if row >= translations.len() {
            translations.resize(row + 1, DVec3::NAN);
        }
        let old = std::mem::replace(&mut translations[row], new);
        self.transforms.mark(row);
        self.note_step(Step::of_translation(transform, old, new));
    }

    #[inline(never)]
    pub(super) fn note_step(&mut self, step: Step) {
        self.steps.push(step, self.transforms.len());
    }

    /// The transform row that belongs to a mesh row alone. It stays when the mesh row moves.
    #[inline]
    pub(in crate::systems) fn own_transform(&self, mesh_row: u32) -> u32 {
        self.draws[mesh_row as usize].row
    }

    /// The mesh row whose own transform row this is.
    #[inline]
    pub(in crate::systems) fn mesh_row_of(&self, transform: u32) -> Option<u32> {
        let row = self.mesh_rows.get(transform as usize).copied();
        row.filter(|&row| (row as usize) < self.draws.len())
    }

    #[inline]
    pub(in crate::systems) fn look_of(&self, mesh_row: u32, is_authored_level: bool) -> RowLook {
        let (mesh, draw) = (&self.meshes[mesh_row as usize], &self.draws[mesh_row as usize]);
        RowLook {
            shaded: draw.shaded,
            flags: DrawFlags {
                casts_shadow: mesh.flags & MeshRow::NO_SHADOW == 0,
                shadows_only: mesh.flags & MeshRow::SHADOWS_ONLY != 0,
                layers: self.layers[mesh_row as usize],
            },
            is_hidden: mesh.flags & MeshRow::HIDDEN != 0,
            is_mirrored: mesh.is_mirrored(),
            is_coarser_level: mesh.flags & MeshRow::COARSER_LEVEL != 0,
            is_authored_level,
            is_deformed: mesh.joint_count > 0
                || mesh.weight_count > 0
                || mesh.transform != draw.row,
        }
    }

    /// `None` for an entity of the user's own.
    pub(in crate::systems) fn node_of(&self, world: &World, mesh_row: u32) -> Option<RowNode> {
        let draw = &self.draws[mesh_row as usize];
        if draw.slot != NO_SLOT {
            let prefab = &world.get::<&FlatInstance>(draw.entity).ok()?.prefab;
            let index = *prefab.0.tree.nodes.get(draw.slot as usize)? as usize;
            let detail = prefab.0.node(draw.slot as usize).detail;
            return Some(RowNode { placement: draw.entity, index, detail });
        }
        let attachment = world.get::<&TransformAttachment>(draw.entity).ok()?;
        let (slot, record) = attachment.node()?;
        let (index, detail) =
            (record.tree().nodes[slot] as usize, record.prefab.0.node(slot).detail);
        Some(RowNode { placement: record.root, index, detail })
    }

    /// The morph weights and the joints of a mesh row.
    #[inline]
    pub(in crate::systems) fn deformation(&self, mesh: &MeshRow) -> (&[f32], &[MatrixRow]) {
        let rows = |first: u32, count: u32| first as usize..(first + count) as usize;
        (
            self.weights.get(rows(mesh.first_weight, mesh.weight_count)).unwrap_or(&[]),
            self.joints.get(rows(mesh.first_joint, mesh.joint_count)).unwrap_or(&[]),
        )
    }

    #[inline]
    pub(in crate::systems) fn shaded(&self, mesh_row: u32) -> ShadedGeometry {
        self.draws[mesh_row as usize].shaded
    }
}
