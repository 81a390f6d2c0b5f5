//! Instanced meshes and foliage: a child node for each instance.

use glam::{DAffine3, DMat4};

use super::actor::Component;
use crate::base::{
    error::{Error, Result},
    pose::LocalPose,
};
use crate::formats::unreal::{
    Importer,
    mesh::{Look, Model},
    pose::SPACE,
};
use crate::import::reader::Reader;
use crate::scene::Node;

impl Importer<'_> {
    pub(super) async fn add_instances(
        &mut self,
        component: &Component,
        model: &Model,
        node: usize,
        look: &Look<'_>,
    ) -> Result<()> {
        let parts = self.parts(model, look).await?;
        for source in component.sources.iter().rev() {
            let data = source.read()?.rest.rest();
            self.builder.count_bytes(data.len(), 1)?;
            let Some((size, instances)) = find_instances(data) else { continue };
            for (number, instance) in instances.chunks(size).enumerate() {
                let Some(matrix) = matrix(instance, size) else { continue };
                let pose = LocalPose::from_affine(SPACE.affine(matrix));
                let child = self.builder.add_node(Node::new(
                    format!("{}_{number}", model.name),
                    Some(node),
                    pose,
                ))?;
                self.add_parts(model, &parts, child, None, look)?;
            }
            return Ok(());
        }
        Err(Error::malformed("its instances are not found"))
    }
}

/// The size of an instance, and their array in what a component writes after its properties.
///
/// What comes before the array changes with most releases. It is known by its own start: the size
/// of a matrix, a count that fits, and a matrix. Old files have four more floats in an instance.
fn find_instances(data: &[u8]) -> Option<(usize, &[u8])> {
    let mut empty = None;
    for start in 0..data.len() {
        let mut array = Reader::new(&data[start..]);
        let Ok(size @ (64 | 80 | 128)) = array.u32() else { continue };
        match (size as usize, array.counted(size)) {
            (size, Ok([])) => empty = Some((size, &data[..0])),
            (size, Ok(all)) if matrix(all, size).is_some() => return Some((size, all)),
            _ => {}
        }
    }
    empty
}

fn matrix(instance: &[u8], size: usize) -> Option<DAffine3> {
    let matrix = DMat4::from_cols_array(&Reader::new(instance).reals(size == 128).ok()?);
    let is_affine = matrix.row(3).abs_diff_eq(glam::DVec4::W, 1e-3);
    (is_affine && matrix.is_finite()).then(|| DAffine3::from_mat4(matrix))
}
