//! Triplanar materials. Each triangle gets the texture coordinates of the plane that it faces most.

use std::sync::Arc;

use glam::{DAffine3, DVec2, DVec3, Vec2, Vec3};

use super::{Importer, document::Fields, kept};
use crate::base::{error::Result, hash::FastMap};
use crate::scene::{Attribute, Geometry, OmissionKind, Semantic, Topology};
use crate::store::Asset;

/// A projection in world space needs a copy for each node, so larger geometry keeps to its own space.
const MAX_CORNERS_IN_WORLD: usize = 30_000;

/// A face whose normal has this much along one axis shows one plane's texture alone.
const ALIGNED: f64 = 0.999;

/// By the address of the geometry, the material, and the bits of the pose.
pub(super) type Projections = FastMap<(usize, usize, [u64; 12]), Projection>;

pub(super) struct Projection {
    /// Keeps the address from being used again.
    _source: Arc<Geometry>,
    result: Arc<Geometry>,
    is_exact: bool,
}

impl Importer<'_> {
    /// `geometry` as `material` needs it, on a node with this `pose` in the scene.
    pub fn projected(
        &mut self,
        geometry: &Arc<Geometry>,
        material: usize,
        pose: Option<DAffine3>,
    ) -> Result<Arc<Geometry>> {
        let source = self.material_sources.get(&material).filter(|it| {
            it.flag("uv1_triplanar", false) && geometry.topology == Topology::Triangles
        });
        let has_maps = self.builder.textures.slots_of(material).next().is_some();
        let Some(source) = source.filter(|_| has_maps) else { return Ok(geometry.clone()) };
        let in_world = source.flag("uv1_world_triplanar", false);
        let pose = pose.filter(|_| in_world && geometry.corners().len() <= MAX_CORNERS_IN_WORLD);
        let is_in_place = pose.is_some() == in_world;
        let pose = pose.unwrap_or_default();
        let key = (Arc::as_ptr(geometry).addr(), material, pose.to_cols_array().map(f64::to_bits));
        if !self.projections.contains_key(&key) {
            let vertex_bytes = geometry.byte_size() / geometry.vertex_count().max(1);
            self.builder.budget.afford(geometry.corners().len(), 2 * vertex_bytes + 8)?;
            let (result, is_exact) = project(geometry, source, pose)?;
            self.builder.count_bytes(1, result.byte_size())?;
            self.projections.insert(
                key,
                Projection { _source: geometry.clone(), result: result.into(), is_exact },
            );
        }
        if !(is_in_place && self.projections[&key].is_exact) {
            self.note_triplanar();
        }
        Ok(self.projections[&key].result.clone())
    }

    pub fn note_triplanar(&mut self) {
        let cause = "effects of materials are left out";
        self.builder.warnings.omit(kept(OmissionKind::Material, cause, "uv1_triplanar"));
    }
}

/// Also returns whether Godot would blend the planes nowhere.
fn project(
    geometry: &Geometry,
    material: &impl Fields,
    pose: DAffine3,
) -> Result<(Geometry, bool)> {
    let scale = Vec3::from(material.vector("uv1_scale", [1.0; 3])).as_dvec3();
    let offset = Vec3::from(material.vector("uv1_offset", [0.0; 3])).as_dvec3();
    let mut result = geometry.gathered(&Vec::from_iter(geometry.triangles().flatten()));
    let mut uvs = Vec::with_capacity(result.vertex_count());
    let mut is_exact = true;
    for triangle in result.positions().as_chunks::<3>().0 {
        let [a, b, c] = triangle.map(|point| pose.transform_point3(Vec3::from(point).as_dvec3()));
        let facing = (b - a).cross(c - a).normalize_or(DVec3::Y).abs();
        is_exact &= facing.max_element() > ALIGNED;
        for point in [a, b, c] {
            let at = point * scale + offset;
            let uv = match facing.max_position() {
                0 => DVec2::new(-at.z, -at.y),
                1 => DVec2::new(at.x, at.z),
                _ => DVec2::new(at.x, -at.y),
            };
            // The material's bindings scale and move these again.
            let uv = ((uv - offset.truncate()) / scale.truncate()).as_vec2();
            uvs.push(if uv.is_finite() { uv } else { Vec2::ZERO }.to_array());
        }
    }
    result.remove_attribute(&Semantic::Tangent);
    result.set_attribute(Attribute::new(Semantic::TexCoord(0), uvs));
    result.weld()?;
    Ok((result, is_exact))
}
