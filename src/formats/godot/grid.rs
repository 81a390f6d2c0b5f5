//! GridMap and MultiMesh: one node for each copy of a shared mesh.

use std::collections::BTreeSet;

use glam::{DAffine3, DMat3, DVec3};

use super::{
    Importer,
    display::shadow_flags,
    document::{Fields, Value},
    files::ResolvedResource,
    physics::{in_layers_of, moved},
    tree::Item,
};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    pose::LocalPose,
};
use crate::scene::{Node, OmissionKind};

impl Importer<'_> {
    pub async fn grid_map(&mut self, grid: &Item, node: usize) -> Result<()> {
        let Some(library) = self.resource(grid.reference("mesh_library")).await? else {
            return Ok(());
        };
        let size =
            grid.numbers("cell_size").try_into().map_or(DVec3::splat(2.0), DVec3::from_array);
        let centred =
            ["cell_center_x", "cell_center_y", "cell_center_z"].map(|key| grid.flag(key, true));
        let offset = DVec3::from_array(centred.map(|centred| if centred { 0.5 } else { 0.0 }));
        let scale = f64::from(grid.float("cell_scale", 1.0));
        let mut tiles = FastMap::default();
        // Each cell is three 16-bit coordinates in two integers, then its item and orientation.
        let cells = grid.field("data").unwrap_or(&Value::Nil).numbers("cells").as_chunks().0;
        self.context.budget().spend(1, size_of_val(cells))?;
        for cell in cells {
            let [low, high, content] = cell.map(|integer| integer as i64);
            let id = content as u16;
            if let std::collections::hash_map::Entry::Vacant(new) = tiles.entry(id) {
                new.insert(self.tile(&library, id).await?);
            }
            let Some(tile) = &tiles[&id] else { continue };
            let at = DVec3::from_array([low, low >> 16, high].map(|it| f64::from(it as i16)));
            let place = DAffine3::from_mat3_translation(
                orientation(content >> 16 & 31) * scale,
                (at + offset) * size,
            );
            let local = LocalPose::from_affine(place * tile.local.to_affine());
            let colliders =
                tile.colliders.iter().map(|it| in_layers_of(grid, it.clone())).collect();
            self.builder.add_node(Node { parent: Some(node), local, colliders, ..tile.clone() })?;
        }
        Ok(())
    }

    /// A library by itself shows each of its items at the origin.
    pub async fn library_nodes(&mut self, library: &ResolvedResource) -> Result<()> {
        let keys = library.resource().properties.keys();
        let ids =
            keys.filter_map(|key| key.strip_prefix("item/")?.strip_suffix("/mesh")?.parse().ok());
        for id in ids.collect::<BTreeSet<u16>>() {
            if let Some(tile) = self.tile(library, id).await? {
                self.builder.add_node(tile)?;
            }
        }
        Ok(())
    }

    async fn tile(&mut self, library: &ResolvedResource, id: u16) -> Result<Option<Node>> {
        let key = |property| format!("item/{id}/{property}");
        if library.field(&key("name")).or(library.field(&key("mesh"))).is_none() {
            self.builder.warnings.unseen(
                OmissionKind::Missing,
                "cells whose item is not in the mesh library",
                id,
            );
        }
        let shapes = self.tile_shapes(library, id).await?;
        let mesh = match self.mesh_resource(library.reference(&key("mesh"))).await? {
            Some(mesh_resource) => self.mesh(&mesh_resource, &[])?,
            None if shapes.is_empty() => return Ok(None),
            None => None,
        };
        // The node stands where the mesh does, while shapes are given in the cell's space.
        let pose = library.transform(&key("mesh_transform")).unwrap_or_default();
        let pose = if mesh.is_some() { pose } else { DAffine3::IDENTITY };
        let undo = Some(pose.inverse()).filter(DAffine3::is_finite).unwrap_or_default();
        let colliders = shapes.into_iter().map(|shape| moved(shape, undo)).collect();
        let draw = shadow_flags(library.int(&key("mesh_cast_shadow"), 1));
        let local = LocalPose::from_affine(pose);
        let node = Node::new(library.text(&key("name")).unwrap_or_default(), None, local);
        Ok(Some(Node { mesh, draw, colliders, ..node }))
    }

    pub async fn multi_mesh(
        &mut self,
        found: Option<ResolvedResource>,
        node: usize,
        material: Option<usize>,
    ) -> Result<()> {
        let Some(found) = found else { return Ok(()) };
        let Some(mesh_resource) = self.mesh_resource(found.reference("mesh")).await? else {
            return Ok(());
        };
        let mesh = self.mesh(&mesh_resource, &vec![material; mesh_resource.parts.len()])?;
        let name = self.builder.bundle.nodes[node].name.clone();
        let extra =
            ["use_colors", "use_custom_data"].iter().filter(|key| found.flag(key, false)).count();
        if extra > 0 {
            self.builder.warnings.seen(
                OmissionKind::Material,
                "the colours and custom data of MultiMesh instances are left out",
                &name,
            );
        }
        let is_flat = found.int("transform_format", 0) == 0;
        let rows = found.numbers("buffer").chunks_exact(if is_flat { 8 } else { 12 } + 4 * extra);
        let count = found.int("instance_count", 0).max(0) as usize;
        if rows.len() == 0 && count > 0 {
            self.builder.warnings.seen(
                OmissionKind::Script,
                "MultiMesh instances that only a script places are left out",
                &name,
            );
        } else if rows.len() < count {
            return Err(Error::malformed(format_args!(
                "its buffer holds {} of {count} instances",
                rows.len()
            )));
        }
        let visible = usize::try_from(found.int("visible_instance_count", -1)).unwrap_or(count);
        for (index, row) in rows.take(count.min(visible)).enumerate() {
            // The rows of a matrix of three by four.
            let column = |at: usize| {
                DVec3::new(
                    row[at],
                    row[at + 4],
                    if is_flat { f64::from(at == 2) } else { row[at + 8] },
                )
            };
            let local = LocalPose::from_affine(DAffine3::from_cols(
                column(0),
                column(1),
                column(2),
                column(3),
            ));
            self.builder.add_node(Node {
                mesh,
                ..Node::new(format!("{name}_{index}"), Some(node), local)
            })?;
        }
        Ok(())
    }
}

/// The 24 ways to turn a cube: one of six first turns, then up to three quarters around Z.
fn orientation(index: i64) -> DMat3 {
    let x = DVec3::X;
    let y = DVec3::Y;
    let z = DVec3::Z;
    let (second, third) =
        [(y, z), (z, -y), (-y, -z), (-z, y), (y, x), (-y, x)][(index / 4 % 6) as usize];
    let first = DMat3::from_cols(second.cross(third), second, third);
    (0..index % 4).fold(first, |turn, _| DMat3::from_cols(y, -x, z) * turn)
}
