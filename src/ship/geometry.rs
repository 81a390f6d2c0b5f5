//! The steps that the settings ask for on a geometry, in their order.

use std::{borrow::Cow, sync::Arc};

use glam::{Vec3, Vec4};

use super::ProcessSettings;
use crate::base::{error::Result, hash::FastMap};
use crate::formats::stored::{
    geometry::GeometryJson,
    write::{
        codecs::turn_triangles,
        container::{BlobWriter, Effort},
        vertices,
    },
};
use crate::geometry::seams::Seams;
use crate::scene::{Geometry, SceneBundle, Semantic, Topology};

/// Tangents that are made from quantised vertices may differ by more than 5°, whose cosine this is,
/// on [`MOST_CHANGED_AREA`] of the surface. Beyond that they are stored.
const SAME_TANGENT: f32 = 0.996;
const MOST_CHANGED_AREA: f64 = 0.01;

/// Writes the geometries of one file.
pub(super) struct GeometryWriter<'a> {
    settings: &'a ProcessSettings,
    /// `None` unless the settings quantise.
    seams: Option<Seams>,
    /// The most that a material scales the texture coordinates of each geometry by.
    uv_scales: FastMap<*const Geometry, f32>,
}

impl<'a> GeometryWriter<'a> {
    /// `geometry` must be valid.
    pub fn for_geometry(geometry: &Geometry, settings: &'a ProcessSettings) -> Self {
        let seams = settings.quantize.then(|| Seams::of_geometry(geometry));
        Self { settings, seams, uv_scales: FastMap::default() }
    }

    /// `bundle` must be valid.
    pub fn for_model(bundle: &SceneBundle, settings: &'a ProcessSettings) -> Self {
        let mut uv_scales = FastMap::default();
        for primitive in bundle.meshes.iter().flat_map(|mesh| &mesh.primitives) {
            let variants = primitive.variants.iter().map(|(_, material)| material);
            let materials = primitive.material.iter().chain(variants);
            let bindings = materials.flat_map(|&material| &bundle.materials[material].textures);
            let scales = bindings.flat_map(|binding| binding.transform.scale).map(f32::abs);
            let most = uv_scales.entry(Arc::as_ptr(&primitive.geometry)).or_insert(1.0);
            *most = scales.fold(*most, f32::max);
        }
        Self { settings, seams: settings.quantize.then(|| Seams::of_model(bundle)), uv_scales }
    }

    pub fn write(&self, source: &Geometry, blob: &mut BlobWriter) -> Result<GeometryJson> {
        let mut tangents_from =
            (blob.effort == Effort::Small).then(|| tangent_set(source)).flatten();
        let mut geometry = Cow::Borrowed(source);
        if self.settings.weld {
            geometry.to_mut().weld()?;
        }
        if self.settings.optimize {
            geometry.to_mut().optimize_order()?;
        }
        let mut grids = None;
        if let Some(seams) = &self.seams {
            let uv_scale = self.uv_scales.get(&std::ptr::from_ref(source)).copied().unwrap_or(1.0);
            grids = Some(geometry.to_mut().quantize(seams, uv_scale));
            if let Some(set) = tangents_from {
                // Making them here also makes any splits of vertices that a load would.
                let mut remade = Geometry::clone(&geometry);
                remade.remake_tangents(set)?;
                if has_like_tangents(&geometry, &remade) {
                    geometry = Cow::Owned(remade);
                } else {
                    tangents_from = None;
                }
            }
        }
        if tangents_from.is_some() {
            geometry.to_mut().remove_attribute(&Semantic::Tangent);
        }
        if self.settings.optimize && geometry.topology == Topology::Triangles {
            let Geometry { indices, lods, .. } = geometry.to_mut();
            let of_lods = lods.iter_mut().map(|lod| &mut lod.indices);
            indices.iter_mut().chain(of_lods).for_each(turn_triangles);
        }
        Ok(GeometryJson { tangents_from, ..vertices::write(&geometry, grids.as_deref(), blob) })
    }
}

/// The texture coordinates from which a load can make exactly the geometry's tangents.
fn tangent_set(geometry: &Geometry) -> Option<u32> {
    if geometry.topology != Topology::Triangles || geometry.corners().len() == 0 {
        return None;
    }
    geometry.tangents()?;
    (0..4).filter(|&set| geometry.uvs(set).is_some()).find(|&set| {
        let mut remade = geometry.clone();
        remade.remake_tangents(set).is_ok() && remade == *geometry
    })
}

/// Both have tangents, and the same triangles in the same order.
fn has_like_tangents(old: &Geometry, new: &Geometry) -> bool {
    let Some((old_tangents, new_tangents)) = old.tangents().zip(new.tangents()) else {
        return false;
    };
    let positions = old.positions();
    let (mut total, mut changed) = (0.0, 0.0);
    for (old, new) in old.triangles().zip(new.triangles()) {
        let [a, b, c] = old.map(|vertex| Vec3::from(positions[vertex as usize]).as_dvec3());
        let area = (b - a).cross(c - a).length();
        for (old, new) in old.into_iter().zip(new) {
            let old = Vec4::from(old_tangents[old as usize]);
            let new = Vec4::from(new_tangents[new as usize]);
            total += area;
            if old.w != new.w || old.truncate().dot(new.truncate()) < SAME_TANGENT {
                changed += area;
            }
        }
    }
    changed <= MOST_CHANGED_AREA * total
}
